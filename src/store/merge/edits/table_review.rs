//! The context for reviewing an edit: a table that has rows, and whose mapping differs from the stored one.

use crate::error::Result;
use crate::shape::feed::Settings;
use crate::shape::plan::TablePlan;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::table::StoredTable;

pub struct TableReview<'a> {
    pub job: &'a Job<'a>,
    pub table: &'a TablePlan,
    /// The table as it is before this merge alters it.
    pub stored: StoredTable,
}

/// What the settings of earlier loads show, for a table whose mapping is not stored.
pub struct SettingsHistory {
    pub was_edited: bool,
    pub is_edited_now: bool,
    /// The hashes of the settings that had no `[tables]`.
    pub default_plans: Vec<String>,
}

impl TableReview<'_> {
    pub fn settings_history(&self, db: &mut Db) -> Result<SettingsHistory> {
        let Job { feed, settings, .. } = self.job;
        let earlier = feed.merged_settings(db)?;
        let differs = |(_, other): &(String, Settings)| {
            other.file.text != settings.file.text || other.keys().xsd != settings.keys().xsd
        };
        let default_plans = earlier.iter().filter(|(_, other)| !other.has_tables()).map(|(hash, _)| hash.clone());
        Ok(SettingsHistory {
            was_edited: earlier.iter().any(differs),
            is_edited_now: earlier.last().is_some_and(differs),
            default_plans: default_plans.collect(),
        })
    }

    /// Whether a stored row `m` meets a condition.
    pub fn has_row(&self, db: &mut Db, condition: &Sql) -> Result<bool> {
        db.exists(&sql!("SELECT 1 FROM {} WHERE {condition}", self.stored.joined("m"), condition))
    }
}
