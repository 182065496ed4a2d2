//! A database that has been loaded: its status, the changes of its loads, their undo, and its export.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use super::{Counts, Error, Report, counts, reported, run, to_json};
use crate::location::Location;
use crate::sql::engine::DbUrl;
use crate::store::journal;
use crate::{changes, cli, command};

/// A database that feeds have been loaded into. Each call connects anew, and blocks until it is done.
pub struct Database(DbUrl);

impl Database {
    /// A SQLite path, a `postgres://` URL or a `mysql://` URL.
    pub fn new(url: &str) -> Result<Self, Error> {
        run(|| DbUrl::parse(url)).map(Self)
    }

    /// What the load with this id changed, as `xmlstage diff` shows it, with at most `limit` of its changes.
    pub fn diff(&self, load_id: i64, limit: u32) -> Result<Diff, Error> {
        self.diff_of(Some(load_id), limit)
    }

    /// Like [`Self::diff`], for the last load that is in the main tables.
    pub fn last_diff(&self, limit: u32) -> Result<Diff, Error> {
        self.diff_of(None, limit)
    }

    fn diff_of(&self, load_id: Option<i64>, limit: u32) -> Result<Diff, Error> {
        let diff = run(|| command::diff(&self.0, load_id, limit))?;
        let json = to_json(&diff)?;
        let changes = diff.preview.changes.into_iter().map(Change::of).collect();
        Ok(Diff { load_id: diff.load_id, tables: counts(diff.tables), changes, json })
    }

    /// Undoes a load, as `xmlstage undo` does, and returns the ids of the undone loads, newest first. After an error,
    /// nothing has changed.
    pub fn undo(&self, load_id: i64, options: UndoOptions) -> Result<Vec<i64>, Error> {
        let undone = run(|| command::undo(&self.0, load_id, options.0))?;
        Ok(undone.loads.iter().map(|load| load.id).collect())
    }

    /// Undoes a load and the later ones, and loads the later files again, as `xmlstage undo --replay` does. Returns the
    /// ids of the undone loads, newest first, and the report of the files. After an error, the same call finishes.
    pub fn undo_and_replay(&self, load_id: i64, options: UndoOptions) -> Result<(Vec<i64>, Report), Error> {
        let mut undone = command::Undone::default();
        let report =
            reported(|report| command::undo_and_replay(&self.0, load_id, options.0.force, &mut undone, report))?;
        Ok((undone.loads.iter().map(|load| load.id).collect(), report))
    }

    /// The recent loads, as `xmlstage status` shows them with these flags, such as `["--check", "--max-age=26h"]`.
    pub fn status(&self, flags: impl IntoIterator<Item: Into<OsString>>) -> Result<Overview, Error> {
        let flags = flags.into_iter().map(Into::into).collect();
        let overview = run(|| command::overview(&self.0, &cli::parse_status_flags(flags)?))?;
        Ok(Overview { json: to_json(&overview)?, alerts: overview.alerts.unwrap_or_default() })
    }

    /// Writes the main tables as Parquet to a folder or a bucket, as `xmlstage export` does: those of the feed with this
    /// `name`, or all. With `replace`, an earlier run's files in `out` are removed.
    pub fn export(&self, out: impl AsRef<Path>, name: Option<&str>, replace: bool) -> Result<Report, Error> {
        let out = out.as_ref();
        reported(|report| command::export(&self.0, name, &Location::parse(out)?, replace, report))
    }
}

/// Hides the password.
impl fmt::Debug for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Database").field(&self.0.to_string()).finish()
    }
}

/// What an undo may do besides reverting the given load. By default, nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct UndoOptions(journal::UndoOptions);

impl UndoOptions {
    /// Undoes the feed's later loads too.
    #[must_use]
    pub fn and_later(self) -> Self {
        Self(journal::UndoOptions { and_later: true, ..self.0 })
    }

    /// Overwrites what others have changed in the load's rows since.
    #[must_use]
    pub fn force(self) -> Self {
        Self(journal::UndoOptions { force: true, ..self.0 })
    }
}

/// What a load has changed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diff {
    /// The load's id.
    pub load_id: i64,
    /// The row counts for each main table.
    pub tables: BTreeMap<String, Counts>,
    /// Some of the changed rows, with a share for each table and action.
    pub changes: Vec<Change>,
    json: String,
}

impl Diff {
    /// The changes as `xmlstage diff --json` prints them.
    pub fn json(&self) -> &str {
        &self.json
    }
}

/// The state of a database's feeds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Overview {
    /// What `--check` has found that needs attention. Empty without that flag.
    pub alerts: Vec<String>,
    json: String,
}

impl Overview {
    /// The loads, counts and watermarks as `xmlstage status --json` prints them.
    pub fn json(&self) -> &str {
        &self.json
    }
}

/// One changed row. Values are keyed by column name, and are text in XSD notation, or `None` for NULL.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The main table.
    pub table: String,
    /// What was done to the row.
    pub action: Action,
    /// The columns that identify the row. A parent's columns are named `TABLE.COLUMN`.
    pub key: BTreeMap<String, Option<String>>,
    /// The mapped values before the load. Empty for a new row.
    pub old: BTreeMap<String, Option<String>>,
    /// The mapped values after the load. Empty for a deleted row.
    pub new: BTreeMap<String, Option<String>>,
}

/// What a load did to a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// The row is new.
    Insert,
    /// Some of the row's values have changed.
    Update,
    /// The row was removed, or marked as deleted.
    Delete,
}

impl Change {
    pub(super) fn of(change: changes::Change) -> Self {
        let text = |value: serde_json::Value| match value {
            serde_json::Value::Null => None,
            serde_json::Value::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        let texts = |row: Option<changes::NamedValues>| {
            row.into_iter().flatten().map(|(name, value)| (name, text(value))).collect()
        };
        let action = match change.action {
            changes::Action::Insert => Action::Insert,
            changes::Action::Update => Action::Update,
            changes::Action::Delete => Action::Delete,
        };
        Self {
            table: change.table,
            action,
            key: texts(Some(change.key)),
            old: texts(change.old),
            new: texts(change.new),
        }
    }
}
