//! A load is one attempt to ingest one file, with its status. The ledger stores loads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::problem::Problems;
use crate::shape::layout::Tally;
use crate::value::time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The rows are being staged, and do not count yet.
    #[default]
    Staging,
    Staged,
    Loaded,
    Skipped,
    Failed,
    /// The load was merged, and later undone.
    Undone,
    /// The file passed `check` or a dry run. This status is never stored.
    Valid,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Staging => "staging",
            Self::Staged => "staged",
            Self::Loaded => "loaded",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Undone => "undone",
            Self::Valid => "valid",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Load {
    pub id: i64,
    /// Unknown for a file with no readable root.
    pub feed_id: Option<i64>,
    pub file_name: String,
    pub file_path: String,
    pub file_size: u64,
    pub file_modified: Option<i64>,
    pub content_hash: Option<String>,
    pub status: Status,
    /// Why the load failed or was skipped.
    pub reason: Option<String>,
    pub problems: Problems,
    pub staged_rows: u64,
    pub rejected_records: u64,
    pub started_at: i64,
    pub staged_at: Option<i64>,
    pub finished_at: Option<i64>,
    pub settings_hash: Option<String>,
    /// The first load that had this content.
    pub repeat_of: Option<i64>,
    /// The load whose rejected records this one loads.
    pub retry_of: Option<i64>,
    /// The id of the lock that the staging process holds.
    pub stager: Option<i64>,
    /// The staging tables may hold rows of this load.
    pub in_staging: bool,
    /// The range that contains the ids of the staged rows.
    pub ids: Range<i64>,
    pub tally: Tally,
}

impl Load {
    pub fn fail(&mut self, problems: Problems) {
        self.reason = problems.listed.first().map(|first| first.describe(&self.file_name));
        self.end_without_rows(Status::Failed, problems);
    }

    pub fn skip(&mut self, reason: String) {
        self.reason = Some(reason);
        self.end_without_rows(Status::Skipped, Problems::default());
    }

    fn end_without_rows(&mut self, status: Status, problems: Problems) {
        self.status = status;
        self.problems = problems;
        self.finished_at = Some(time::now());
        self.staged_rows = 0;
        self.rejected_records = 0;
    }

    /// The feed of a load that has been admitted to one.
    pub fn feed(&self) -> Result<i64> {
        self.feed_id.ok_or_else(|| self.lacks("feed"))
    }

    /// The hash of the settings under which the load was staged.
    pub fn settings(&self) -> Result<&str> {
        self.settings_hash.as_deref().ok_or_else(|| self.lacks("settings"))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::damaged_ledger(format!("{} has no {what}", self.title()))
    }

    /// `load 7 (orders.xml)`, for messages.
    pub fn title(&self) -> String {
        format!("load {} ({})", self.id, self.file_name)
    }
}
