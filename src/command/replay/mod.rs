//! The `replay` command: loads sample files into a temporary SQLite database, and compares the result with `expected/`.

mod expected;
mod tables;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use self::expected::Difference;
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::location::{Location, require_local};
use crate::read::input::FolderListing;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;

#[derive(Debug, Default, Serialize)]
pub struct Replayed {
    pub samples: usize,
    /// The files in `expected/` that the samples should match.
    pub expected: Vec<String>,
    pub differences: Vec<Difference>,
}

/// With `updates`, the files that differ are rewritten or removed.
pub fn replay(reading: &Reading, folder: &Path, updates: bool) -> Result<Replayed> {
    require_local(folder)?;
    let location = Location::Local(folder.to_owned());
    let samples = FolderListing::of(&location, &reading.options.selection, &["expected", "setup.sql"])?.files;
    if samples.is_empty() {
        return Err(Error::Usage(format!(
            "{} holds no .xml, .gz or .zip file to replay; name the samples' folder, and the feed with --feed",
            folder.display()
        )));
    }
    let scratch = tempfile::tempdir().map_err(Error::temporary_file)?;
    let url = DbUrl::Sqlite(scratch.path().join("replay.db"));
    run_setup_script(&url, &folder.join("setup.sql"))?;
    let mut report = Report::default();
    let options = LoadOptions { merge: true, has_deterministic_clock: true, ..LoadOptions::default() };
    let mut reading = reading.clone();
    reading.settings.stored.keys.db_schema = None;
    Loader::connect(&url, &reading, options)?.run(&samples, &mut report)?;

    let mut actual: BTreeMap<String, String> = tables::as_csv(&mut Db::connect(&url)?, &report)?;
    for file in report.files.iter_mut().filter(|file| !file.problems.is_empty()) {
        if let Some(problem) = file.problems.listed.iter().find(|problem| problem.violation.rule == "feed") {
            return Err(Error::Usage(problem.violation.message.clone()));
        }
        let name = Path::new(&file.path).file_name().unwrap_or_default().to_string_lossy();
        for problem in &mut file.problems.listed {
            problem.violation.hint = None;
        }
        let lines = file.problems.lines(&name).into_iter();
        let text: String = lines.map(|line| line.replace(&format!("{url}: "), "") + "\n").collect();
        actual.insert(expected::problems_file(&folder.join("expected"), &name), text);
    }
    let differences = expected::compare(&folder.join("expected"), &actual, updates)?;
    Ok(Replayed { samples: samples.len(), expected: actual.into_keys().collect(), differences })
}

fn run_setup_script(url: &DbUrl, script: &Path) -> Result<()> {
    let Some(text) = expected::read_text(script)? else { return Ok(()) };
    let blame_script =
        |cause: Error| Error::Usage(cause.to_string().replace(&url.to_string(), &script.to_string_lossy()));
    Db::connect(url)?.execute(&Sql::unchecked(text.replace("\r\n", "\n"))).map_err(blame_script)?;
    Ok(())
}
