//! The changes that loads have made to tables, as counts and row by row.

use std::ops::AddAssign;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What a merge did to a table, in distinct rows.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub stale: u64,
}

impl Counts {
    pub fn changed(self) -> u64 {
        self.inserted + self.updated + self.deleted
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.inserted += more.inserted;
        self.updated += more.updated;
        self.deleted += more.deleted;
        self.unchanged += more.unchanged;
        self.stale += more.stale;
    }
}

/// Counts by table name. This is a stored format.
pub type TableCounts = IndexMap<String, Counts>;

/// Values by column name. A decimal is a string, since a JSON number may lose digits.
pub type NamedValues = IndexMap<String, serde_json::Value>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Insert,
    Update,
    Delete,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub table: String,
    pub action: Action,
    pub key: NamedValues,
    pub old: Option<NamedValues>,
    pub new: Option<NamedValues>,
}

/// Some of the changes that loads have made.
#[derive(Debug, Default, Serialize)]
pub struct Preview {
    pub changes: Vec<Change>,
    /// The total number of changes.
    pub change_count: u64,
}
