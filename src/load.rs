//! A load: one attempt to take in one file, and how far it got. The ledger stores these.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::problem::Problems;
use crate::shape::layout::Tally;
use crate::value::time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its rows are on their way, and do not count yet.
    #[default]
    Staging,
    Staged,
    Loaded,
    Skipped,
    Failed,
    /// It was loaded, and has been taken back.
    Undone,
    /// Only `check` and a dry run say this, and it is never stored.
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
    /// Why it failed or was skipped.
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
    /// Names the lock that its process holds while it is being staged.
    pub stager: Option<i64>,
    /// The staging tables may hold rows of it.
    pub in_staging: bool,
    /// Its staged rows' ids are within this range.
    pub ids: Range<i64>,
    pub tally: Tally,
}

impl Load {
    pub fn fail(&mut self, problems: Problems) {
        self.reason = problems.listed.first().map(|first| first.describe(&self.file_name));
        (self.status, self.problems, self.finished_at) = (Status::Failed, problems, Some(time::now()));
        (self.staged_rows, self.rejected_records) = (0, 0);
    }

    /// The feed of a load that has been admitted to one.
    pub fn feed(&self) -> Result<i64> {
        self.feed_id.ok_or_else(|| self.lacks("feed"))
    }

    /// Names the settings under which it was staged.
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

    pub fn skip(&mut self, reason: String) {
        (self.status, self.reason, self.finished_at) = (Status::Skipped, Some(reason), Some(time::now()));
        (self.staged_rows, self.rejected_records, self.problems) = (0, 0, Problems::default());
    }
}
