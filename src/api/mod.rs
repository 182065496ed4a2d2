//! The library's public interface. The public types are separate from the internal ones, so that those can change.

pub mod cluster;
mod database;
mod tables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

pub use self::database::{Action, Change, Database, Diff, Overview, UndoOptions};
pub use self::tables::{ArrowStream, Table};
use crate::command::replay;
use crate::destination::database::{LoadOptions, Loader};
use crate::destination::parquet::RowState;
use crate::ingest::Reading;
use crate::limits::Limits;
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::sql::engine::DbUrl;
use crate::{cli, command, error, ingest, load};

/// How to read a vendor's files and which tables to fill, checked and ready to use.
///
/// An input or an output may be a URL, as on the command line. The methods block until they are done. Warnings about a whole run are [`tracing`] events.
pub struct Feed {
    reading: Reading,
    options: LoadOptions,
    row_state: RowState,
}

impl Feed {
    /// Reads a `feed.toml`, and the XSD that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Some(path.as_ref()), Keys::default())
    }

    /// A feed with the default tables of an XSD.
    pub fn with_xsd(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(None, Keys { xsd: vec![path.as_ref().to_owned()], ..Keys::default() })
    }

    /// A feed with the default tables of whatever its files hold. Every value is text.
    pub fn without_xsd() -> Result<Self, Error> {
        Self::new(None, Keys::default())
    }

    /// A feed from flags of `xmlstage load`, such as `["--preset=camt", "--recursive"]`: `--feed`, the feed keys, the
    /// limits, `--force`, `--retry-rejects`, `--since` and the two `--allow-mass` flags.
    pub fn from_flags(flags: impl IntoIterator<Item: Into<OsString>>) -> Result<Self, Error> {
        let flags = flags.into_iter().map(Into::into).collect();
        run(|| cli::parse_flags(flags)).map(|(reading, options)| Self { reading, options, row_state: RowState::Merged })
    }

    fn new(file: Option<&Path>, keys: Keys) -> Result<Self, Error> {
        run(|| {
            Reading::new(Settings::new(file, StoredSettings { keys, ..StoredSettings::default() })?, Limits::default())
        })
        .map(|reading| Self {
            reading,
            options: LoadOptions { merge: true, ..LoadOptions::default() },
            row_state: RowState::Merged,
        })
    }

    /// Makes running calls on other threads, and all later calls, end soon with an error. Uncommitted work is rolled
    /// back.
    pub fn interrupt(&self) {
        self.reading.options.selection.interrupt.raise();
    }

    /// Validates files and folders without a database. A bad file is listed in the report, and is not an error.
    pub fn check(&self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<Report, Error> {
        let inputs = paths(inputs);
        reported(|report| command::check(&self.reading, &self.reading.files(&inputs)?, report))
    }

    /// Loads files and folders into a SQLite path, a `postgres://` URL or a `mysql://` URL.
    ///
    /// A bad file is listed in the report, and is not an error. After an error, the files that were committed stay
    /// committed, and loading them again skips them.
    pub fn load(&self, inputs: impl IntoIterator<Item: AsRef<Path>>, database: &str) -> Result<Report, Error> {
        let inputs = paths(inputs);
        reported(|report| {
            let files = self.reading.files(&inputs)?;
            Loader::connect(&DbUrl::parse(database)?, &self.reading, self.options)?.run(&files, report)
        })
    }

    /// Reports what [`Self::load`] would do, with at most `limit` of its changes, and changes nothing.
    pub fn dry_run(
        &self,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
        database: &str,
        limit: u32,
    ) -> Result<Report, Error> {
        let inputs = paths(inputs);
        reported(|report| {
            let files = self.reading.files(&inputs)?;
            command::dry_run(&DbUrl::parse(database)?, &self.reading, &files, self.options, limit, report)
        })
    }

    /// Loads a folder's samples into a temporary database, as `xmlstage replay` does, and returns how the result
    /// differs from the files in its `expected/`.
    pub fn replay(&self, folder: impl AsRef<Path>) -> Result<Vec<Difference>, Error> {
        let folder = folder.as_ref();
        let differences = run(|| replay::replay(&self.reading, folder, false))?.differences.into_iter();
        Ok(differences.map(|found| Difference { file: found.file.into(), diff: found.diff }).collect())
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Feed").finish_non_exhaustive()
    }
}

fn paths(inputs: impl IntoIterator<Item: AsRef<Path>>) -> Vec<PathBuf> {
    inputs.into_iter().map(|path| path.as_ref().to_owned()).collect()
}

fn run<T: Send>(work: impl FnOnce() -> error::Result<T> + Send) -> Result<T, Error> {
    command::on_dedicated_thread(work).flatten().map_err(Error::of)
}

fn to_json(value: &impl serde::Serialize) -> Result<String, Error> {
    serde_json::to_string(value).map_err(|cause| Error::of(error::Error::internal(cause)))
}

fn reported(work: impl FnOnce(&mut ingest::Report) -> error::Result<()> + Send) -> Result<Report, Error> {
    let mut report = ingest::Report::default();
    run(|| work(&mut report))?;
    let json = to_json(&report)?;
    let problem = |problem: crate::problem::Problem| Problem {
        line: problem.position.line,
        column: problem.position.column,
        member: problem.member,
        path: problem.path,
        rule: problem.violation.rule,
        message: problem.violation.message,
    };
    let file = |file: ingest::FileReport| FileReport {
        path: file.path.into(),
        load_id: file.load_id,
        status: match file.status {
            load::Status::Valid => Status::Valid,
            load::Status::Loaded | load::Status::Undone => Status::Loaded,
            load::Status::Skipped => Status::Skipped,
            load::Status::Failed => Status::Failed,
            load::Status::Staging | load::Status::Staged => Status::Staged,
        },
        rejected_records: file.rejected_records,
        problem_count: file.problems.count,
        problems: file.problems.listed.into_iter().map(problem).collect(),
        warnings: file.warnings.into_iter().map(|warning| problem(warning.first)).collect(),
    };
    let changes = report.preview.into_iter().flat_map(|preview| preview.changes).map(Change::of).collect();
    Ok(Report { files: report.files.into_iter().map(file).collect(), tables: counts(report.tables), changes, json })
}

fn counts(tables: crate::changes::TableCounts) -> BTreeMap<String, Counts> {
    let tables = tables.into_iter().map(|(name, counts)| {
        let crate::changes::Counts { inserted, updated, deleted, unchanged, stale } = counts;
        (name, Counts { inserted, updated, deleted, unchanged, stale })
    });
    tables.collect()
}

/// What a load or a check did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The files in the order in which they were processed.
    pub files: Vec<FileReport>,
    /// The row counts for each main table.
    pub tables: BTreeMap<String, Counts>,
    /// For a dry run, the first of the changes that it would make.
    pub changes: Vec<Change>,
    json: String,
}

impl Report {
    /// The report as `--json` prints it, without `seconds`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Whether no file failed and no record was rejected.
    pub fn is_clean(&self) -> bool {
        self.files.iter().all(|file| file.status != Status::Failed && file.rejected_records == 0)
    }
}

/// The outcome for one file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileReport {
    /// The path as it was given, or the path within a given folder.
    pub path: PathBuf,
    /// The load id, or for a skipped file the id of the load that it duplicates. A check and a dry run create no loads.
    pub load_id: Option<i64>,
    /// How far the file got.
    pub status: Status,
    /// How many records `reject-record` rejected.
    pub rejected_records: u64,
    /// The total number of problems.
    pub problem_count: u64,
    /// The first 100 problems.
    pub problems: Vec<Problem>,
    /// The first occurrence of each warning.
    pub warnings: Vec<Problem>,
}

/// How far a file got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The file passed a check or a dry run.
    Valid,
    /// The file is in the staging tables, and waits to be merged.
    Staged,
    /// The file is in the main tables.
    Loaded,
    /// The file's content had been loaded before.
    Skipped,
    /// The file was refused, and changed no main table.
    Failed,
}

/// Something that is wrong in a file, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The line, counted from 1, or 0 if unknown.
    pub line: u64,
    /// The column in characters, counted from 1, or 0 if unknown.
    pub column: u64,
    /// The document within a zip archive.
    pub member: Option<String>,
    /// The path of the node, such as `/orders/order/@number`.
    pub path: String,
    /// The rule that is broken, such as `maxLength`. This is the field for a program to match on.
    pub rule: String,
    /// A human-readable message, whose wording may change.
    pub message: String,
}

/// The changes to a table, counted in distinct rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// New rows.
    pub inserted: u64,
    /// Rows that had changed.
    pub updated: u64,
    /// Rows that were removed or marked as deleted.
    pub deleted: u64,
    /// Rows that were stored already.
    pub unchanged: u64,
    /// Rows left out because of a watermark or an older version.
    pub stale: u64,
}

/// A file in `expected/` that is not what the samples give.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The expected file, which may not exist.
    pub file: PathBuf,
    /// A short, human-readable diff.
    pub diff: String,
}

/// An error that stops a whole run: a wrong feed, XSD or argument, or a failure of the database, the disk or the
/// network.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_transient: bool,
}

impl Error {
    fn of(cause: error::Error) -> Self {
        Self { is_transient: cause.is_transient(), message: cause.to_string() }
    }

    /// Whether trying again may help.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }
}
