//! Moves a file to `done/` or `failed/`. Nothing is overwritten or lost.

use std::ffi::{OsStr, OsString};

use super::folder::DroppedFile;
use crate::error::Result;
use crate::ingest::FileReport;
use crate::load::Status;
use crate::location::{Location, MoveOutcome};
use crate::problem::Printable;

pub const DONE: &str = "done";
pub const FAILED: &str = "failed";
const ERRORS: &str = ".errors.txt";
const LONGEST_FILE_NAME: usize = 255;

/// Moves a file to `done/` or `failed/`, keeping its subfolders. `outcomes` has one report for the file, or one for
/// each archive member. Returns `false` if the file has changed since it was loaded: it stays, and is loaded again.
///
/// The file gets the first free name of `1.xml`, `1.ID.xml`, `1.ID.2.xml`… Its error report is written first, so that
/// a crash cannot leave the file without it.
pub fn move_file(file: &DroppedFile, outcomes: &[&FileReport]) -> Result<bool> {
    let from = &file.input.location;
    match from.info()? {
        None => return Ok(!from.is_taken()?),
        Some(present) if !present.is_same_version(&file.info) => return Ok(false),
        Some(_) => {}
    }
    let has_failed = outcomes.iter().any(|outcome| outcome.status == Status::Failed);
    let folder = filing_folder(from, &file.folder, if has_failed { FAILED } else { DONE });
    folder.create_folder()?;
    let load_id = outcomes.last().and_then(|outcome| outcome.load_id).unwrap_or(0);
    let lines = outcomes.iter().flat_map(|outcome| outcome.problems.lines(&outcome.path));
    let errors: Option<String> = has_failed.then(|| lines.map(|line| format!("{}\n", Printable(&line))).collect());
    let name = from.file_name();
    let max_length = LONGEST_FILE_NAME - errors.as_ref().map_or(0, |_| ERRORS.len());
    let mut attempt = u64::from(name.len() > max_length);
    loop {
        let to = folder.join(numbered(&name, load_id, attempt, max_length));
        let is_usable = match &errors {
            Some(errors) => !to.is_taken()? && to.with_suffix(ERRORS).write_new(errors.as_bytes())?,
            None => true,
        };
        match if is_usable { from.move_to(&to, &file.info)? } else { MoveOutcome::NameTaken } {
            MoveOutcome::NameTaken => attempt += 1,
            outcome => return Ok(outcome == MoveOutcome::Moved),
        }
    }
}

/// The folder in `done/` or `failed/` that corresponds to the folder of a file in `drop_folder`.
pub fn filing_folder(file: &Location, drop_folder: &Location, outcome: &str) -> Location {
    match file.parent() {
        Some(folder) if folder != *drop_folder => filing_folder(&folder, drop_folder, outcome).join(folder.file_name()),
        _ => drop_folder.join(outcome),
    }
}

/// Splits a name where a number is inserted, such as `1` and `.xml.gz`.
fn stem_and_ending(name: &str) -> (&str, &str) {
    let last = name.rfind('.').unwrap_or(name.len());
    let is_double = [".xml", ".tar"].iter().any(|inner| name[..last].to_ascii_lowercase().ends_with(inner));
    name.split_at(if is_double { last - ".xml".len() } else { last })
}

fn numbered(name: &OsStr, load_id: i64, attempt: u64, max_length: usize) -> OsString {
    let number = match attempt {
        0 => return name.to_owned(),
        1 => format!(".{load_id}"),
        _ => format!(".{load_id}.{attempt}"),
    };
    let name = name.to_string_lossy();
    let (stem, ending) = stem_and_ending(&name);
    let stem_length = stem.floor_char_boundary(max_length.saturating_sub(number.len() + ending.len()));
    format!("{}{number}{ending}", &stem[..stem_length]).into()
}

/// If `filed` is `name` with a number inserted, returns the load id in that number.
pub fn load_id_in(filed: &str, name: &str) -> Option<i64> {
    let (stem, ending) = stem_and_ending(name);
    let number = filed.strip_prefix(stem)?.strip_prefix('.')?.strip_suffix(ending)?;
    number.split('.').next()?.parse().ok()
}
