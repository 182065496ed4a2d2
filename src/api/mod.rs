//! The library's public interface. Its types are apart from the inner ones, so that those can change.

mod changes;
pub mod cluster;
mod tables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

pub use self::changes::{Action, Change, Database, Diff, UndoOptions};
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
/// Its methods block until they are done. Warnings about a whole run are [`tracing`] events.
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

    /// Makes the calls that are under way on other threads end soon with an error, and all later ones too.
    /// What a load has not committed is rolled back.
    pub fn interrupt(&self) {
        self.reading.options.selection.interrupt.raise();
    }

    /// Validates files and folders, with no database. A bad file is no error: the report tells of it.
    pub fn check(&self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<Report, Error> {
        let inputs = paths(inputs);
        reported(|report| command::check(&self.reading, &inputs, report))
    }

    /// Loads files and folders into a SQLite path, a `postgres://` URL or a `mysql://` URL.
    ///
    /// A bad file is no error: the report tells of it. After an error, the files that were committed stay so, and
    /// loading them again skips them.
    pub fn load(&self, inputs: impl IntoIterator<Item: AsRef<Path>>, database: &str) -> Result<Report, Error> {
        let (inputs, options) = (paths(inputs), self.options);
        reported(|report| {
            let files = self.reading.files(&inputs)?;
            Loader::connect(&DbUrl::parse(database)?, &self.reading, options)?.run(&files, report)
        })
    }

    /// Reports what [`Self::load`] would do, with at most `limit` of its changes, and changes nothing.
    pub fn dry_run(
        &self,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
        database: &str,
        limit: u32,
    ) -> Result<Report, Error> {
        let (inputs, options) = (paths(inputs), self.options);
        reported(|report| {
            let files = self.reading.files(&inputs)?;
            command::dry_run(&DbUrl::parse(database)?, &self.reading, &files, options, limit, report)
        })
    }

    /// Loads a folder's samples into a temporary database, as `xmlstage replay` does, and returns how the result
    /// differs from the files in its `expected/`.
    pub fn replay(&self, folder: impl AsRef<Path>) -> Result<Vec<Difference>, Error> {
        let folder = folder.as_ref();
        let differences = run(|| replay::replay(&self.reading, folder, false))?.differences.into_iter();
        Ok(differences.map(|own| Difference { file: own.file.into(), diff: own.diff }).collect())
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
    command::on_own_thread(work).flatten().map_err(Error::of)
}

fn reported(work: impl FnOnce(&mut ingest::Report) -> error::Result<()> + Send) -> Result<Report, Error> {
    let mut report = ingest::Report::default();
    run(|| work(&mut report))?;
    let json = serde_json::to_string(&report).map_err(|cause| Error::of(error::Error::internal(cause)))?;
    let problem = |own: crate::problem::Problem| Problem {
        line: own.position.line,
        column: own.position.column,
        member: own.member,
        path: own.path,
        rule: own.violation.rule,
        message: own.violation.message,
    };
    let file = |own: ingest::FileReport| FileReport {
        path: own.path.into(),
        load_id: own.load_id,
        status: match own.status {
            load::Status::Valid => Status::Valid,
            load::Status::Loaded | load::Status::Undone => Status::Loaded,
            load::Status::Skipped => Status::Skipped,
            load::Status::Failed => Status::Failed,
            load::Status::Staging | load::Status::Staged => Status::Staged,
        },
        rejected_records: own.rejected_records,
        problem_count: own.problems.count,
        problems: own.problems.listed.into_iter().map(problem).collect(),
        warnings: own.warnings.into_iter().map(|warning| problem(warning.first)).collect(),
    };
    let changes = report.preview.into_iter().flat_map(|preview| preview.changes).map(Change::of).collect();
    Ok(Report { files: report.files.into_iter().map(file).collect(), tables: counts(report.tables), changes, json })
}

fn counts(tables: crate::changes::TableCounts) -> BTreeMap<String, Counts> {
    let tables = tables.into_iter().map(|(name, own)| {
        let crate::changes::Counts { inserted, updated, deleted, unchanged, stale } = own;
        (name, Counts { inserted, updated, deleted, unchanged, stale })
    });
    tables.collect()
}

/// What a load or a check did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// In the order in which they were taken.
    pub files: Vec<FileReport>,
    /// What became of the rows of each main table.
    pub tables: BTreeMap<String, Counts>,
    /// For a dry run, the first of the changes that it would make.
    pub changes: Vec<Change>,
    json: String,
}

impl Report {
    /// All that `--json` prints of the run, less its `seconds`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Whether no file failed and no record was set aside.
    pub fn is_clean(&self) -> bool {
        self.files.iter().all(|file| file.status != Status::Failed && file.rejected_records == 0)
    }
}

/// What became of one file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FileReport {
    /// As it was given, or within the folder that was.
    pub path: PathBuf,
    /// Its load's id, or for a skipped file that of the load which it repeats. A check and a dry run make no loads.
    pub load_id: Option<i64>,
    /// How far it got.
    pub status: Status,
    /// The records that `reject-record` set aside.
    pub rejected_records: u64,
    /// How many problems it has in all.
    pub problem_count: u64,
    /// The first 100 of them.
    pub problems: Vec<Problem>,
    /// The first occurrence of each thing that did not stop it.
    pub warnings: Vec<Problem>,
}

/// How far a file got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It passed a check or a dry run.
    Valid,
    /// It is in the staging tables, and waits to be merged.
    Staged,
    /// It is in the main tables.
    Loaded,
    /// Its content had been loaded before.
    Skipped,
    /// It was refused, and changed no main table.
    Failed,
}

/// Something that is wrong in a file, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// From 1; 0 if it is not known.
    pub line: u64,
    /// In characters from 1; 0 if it is not known.
    pub column: u64,
    /// The document within a zip archive.
    pub member: Option<String>,
    /// Such as `/orders/order/@number`.
    pub path: String,
    /// The rule that is broken, such as `maxLength`. This is the field for a program to match on.
    pub rule: String,
    /// For a person. Its wording may change.
    pub message: String,
}

/// What became of a table's rows, in distinct rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// New ones.
    pub inserted: u64,
    /// Those that had changed.
    pub updated: u64,
    /// Those that were removed or marked as deleted.
    pub deleted: u64,
    /// Those that were stored already.
    pub unchanged: u64,
    /// Those left out by a watermark or an older version.
    pub stale: u64,
}

/// A file in `expected/` that is not what the samples give.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// It may not exist.
    pub file: PathBuf,
    /// A short diff, for a person.
    pub diff: String,
}

/// What stops a whole run: a wrong feed, XSD or argument, or a failure of the database or the disk.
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
