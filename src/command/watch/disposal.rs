//! Moves a file to `done/` or `failed/`. Nothing is overwritten or deleted.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::folder::{DONE, DroppedFile, FAILED, Fingerprint};
use crate::ingest::FileReport;
use crate::load::Status;
use crate::problem::Printable;

const ERRORS: &str = ".errors.txt";
const LONGEST_FILE_NAME: usize = 255;

/// Moves a file to `done/` or `failed/`, keeping its subfolders. `outcomes` has one report for the file, or one for
/// each archive member. A file that has changed since it was loaded stays, and is loaded again later.
pub fn move_file(file: &DroppedFile, outcomes: &[&FileReport]) -> io::Result<()> {
    let Some((folder, name)) = file.path.parent().zip(file.path.file_name()) else { return Ok(()) };
    if !file.is_unchanged() {
        return Ok(());
    }
    let has_failed = outcomes.iter().any(|outcome| outcome.status == Status::Failed);
    let mut destination = file.folder.join(if has_failed { FAILED } else { DONE });
    destination.extend(folder.strip_prefix(&file.folder).map_err(io::Error::other)?);
    fs::create_dir_all(&destination)
        .map_err(|cause| io::Error::other(format!("cannot make the folder {}: {cause}", destination.display())))?;
    let load_id = outcomes.last().and_then(|outcome| outcome.load_id).unwrap_or(0);
    let lines = outcomes.iter().flat_map(|outcome| outcome.problems.lines(&outcome.path));
    let errors: Option<String> = has_failed.then(|| lines.map(|line| format!("{}\n", Printable(&line))).collect());
    let moved = match move_into(&file.path, &destination, name, load_id, errors.as_deref()) {
        Err(cause) if cause.kind() == ErrorKind::NotFound && !file.path.exists() => return Ok(()),
        moved => moved?,
    };
    // The file may have been replaced between the check and the move. If so, move it back.
    if Fingerprint::of(&moved).is_some_and(|found| found != file.fingerprint) {
        move_into(&moved, folder, name, load_id, None)?;
    }
    Ok(())
}

/// Moves a file to the first free name of `1.xml`, `1.ID.xml`, `1.ID.2.xml`… The error report is written first, so that
/// a crash cannot leave the file without it.
fn move_into(from: &Path, folder: &Path, name: &OsStr, load_id: i64, errors: Option<&str>) -> io::Result<PathBuf> {
    let max_length = LONGEST_FILE_NAME - errors.map_or(0, |_| ERRORS.len());
    let mut attempt: u64 = u64::from(name.len() > max_length);
    loop {
        let to = folder.join(numbered(name, load_id, attempt, max_length));
        let is_free = fs::symlink_metadata(&to).is_err();
        let moved =
            is_free.then(|| errors.map_or(Ok(()), |errors| write_errors(&to, errors)).and_then(|()| rename(from, &to)));
        match moved {
            Some(Ok(())) => return Ok(to),
            Some(Err(cause)) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
            _ => attempt += 1,
        }
    }
}

fn numbered(name: &OsStr, load_id: i64, attempt: u64, max_length: usize) -> OsString {
    let number = match attempt {
        0 => return name.to_owned(),
        1 => format!(".{load_id}"),
        _ => format!(".{load_id}.{attempt}"),
    };
    let name = name.to_string_lossy();
    let last = name.rfind('.').unwrap_or(name.len());
    let is_double = [".xml", ".tar"].iter().any(|inner| name[..last].to_ascii_lowercase().ends_with(inner));
    let ending = if is_double { last - ".xml".len() } else { last };
    let (stem, ending) = name.split_at(ending);
    let stem_length = stem.floor_char_boundary(max_length.saturating_sub(number.len() + ending.len()));
    format!("{}{number}{ending}", &stem[..stem_length]).into()
}

/// Writes a file's error report, unless a run that ended before the move has left an identical one.
fn write_errors(file: &Path, errors: &str) -> io::Result<()> {
    let mut path = file.as_os_str().to_owned();
    path.push(ERRORS);
    if fs::read(&path).is_ok_and(|written| written == errors.as_bytes()) {
        return Ok(());
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut report = builder.tempfile_in(file.parent().unwrap_or(Path::new(".")))?;
    report.write_all(errors.as_bytes())?;
    report.persist_noclobber(path)?;
    Ok(())
}

/// Unlike `fs::rename`, this fails if `to` exists.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = TempPath::try_from_path(from)?;
    source.disable_cleanup(true);
    source.persist_noclobber(to).map_err(|refusal| refusal.error)
}
