//! `replay`: loads a folder's samples into a throwaway SQLite database, and compares the result with `expected/`.

mod expected;
mod tables;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;

use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::read::input::Listing;
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;

/// How a file in `expected/` differs from what the samples give.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub file: String,
    /// The first lines of a unified diff from the expected text to the actual one.
    pub diff: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Replayed {
    pub samples: usize,
    /// The files in `expected/` that the samples call for.
    pub expected: Vec<String>,
    pub differences: Vec<Difference>,
}

/// With `updates`, the files that differ are rewritten or removed.
pub fn replay(reading: &Reading, folder: &Path, updates: bool) -> Result<Replayed> {
    let listing = Listing::of(folder, &reading.options.selection, &["expected", "setup.sql"]);
    let samples = listing.map_err(|cause| Error::Usage(format!("cannot read {}: {cause}", folder.display())))?.files;
    if samples.is_empty() {
        return Err(Error::Usage(format!(
            "{} holds no .xml, .gz or .zip file to replay; name the samples' folder, and the feed with --feed",
            folder.display()
        )));
    }
    let scratch = tempfile::tempdir().map_err(Error::temporary_file)?;
    let url = DbUrl::Sqlite(scratch.path().join("replay.db"));
    set_up(&url, &folder.join("setup.sql"))?;
    let mut report = Report::default();
    let options = LoadOptions { merge: true, has_steady_clock: true, ..LoadOptions::default() };
    Loader::connect(&url, reading, options)?.run(&samples, &mut report)?;

    let mut actual: BTreeMap<String, String> = tables::as_csv(&mut Db::connect(&url)?, &report)?;
    for file in report.files.iter().filter(|file| !file.problems.is_empty()) {
        if let Some(problem) = file.problems.listed.iter().find(|problem| problem.violation.rule == "feed") {
            return Err(Error::Usage(problem.violation.message.clone()));
        }
        let name = Path::new(&file.path).file_name().unwrap_or_default().to_string_lossy();
        let lines = file.problems.lines(&name).into_iter().filter(|line| !line.starts_with("  hint: "));
        let text: String = lines.map(|line| line.replace(&format!("{url}: "), "") + "\n").collect();
        actual.insert(expected::problems_file(&folder.join("expected"), &name), text);
    }
    let differences = expected::compare(&folder.join("expected"), &actual, updates)?;
    Ok(Replayed { samples: samples.len(), expected: actual.into_keys().collect(), differences })
}

/// The text of a file that a person may have saved, if there is one.
fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            _ => Err(Error::Usage(format!("{} is not valid UTF-8; save it as UTF-8", path.display()))),
        },
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::Usage(format!("cannot read {}: {cause}", path.display()))),
    }
}

fn set_up(url: &DbUrl, script: &Path) -> Result<()> {
    let Some(sql) = read(script)? else { return Ok(()) };
    let wrong = |cause: Error| Error::Usage(cause.to_string().replace(&url.to_string(), &script.to_string_lossy()));
    Db::connect(url)?.execute(&sql.replace("\r\n", "\n")).map(drop).map_err(wrong)
}
