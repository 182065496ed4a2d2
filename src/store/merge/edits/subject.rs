//! A table with rows, whose mapping is not the stored one.

use crate::error::Result;
use crate::shape::feed::Settings;
use crate::shape::plan::{Plan, TablePlan};
use crate::shape::table::Table;
use crate::sql::db::Db;
use crate::store::ledger::Feed;
use crate::store::merge::delivery::Delivery;
use crate::value::Converter;

pub struct Review<'a> {
    pub feed: &'a Feed,
    pub plan: &'a Plan,
    pub table: &'a TablePlan,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub delivery: &'a Delivery<'a>,
    /// As it is before this merge alters it.
    pub stored: Table,
}

/// What the settings of earlier loads show, for a table whose mapping is not stored.
pub struct Past {
    pub was_edited: bool,
    pub is_edited_now: bool,
    /// The hashes of the settings that had no `[tables]`.
    pub default_plans: Vec<String>,
}

impl Review<'_> {
    pub fn past(&self, db: &mut Db) -> Result<Past> {
        let earlier = self.feed.merged_settings(db)?;
        let differs = |(_, other): &(String, Settings)| {
            other.file.text != self.settings.file.text || other.keys().xsd != self.settings.keys().xsd
        };
        let default_plans = earlier.iter().filter(|(_, other)| !other.has_tables()).map(|(hash, _)| hash.clone());
        Ok(Past {
            was_edited: earlier.iter().any(differs),
            is_edited_now: earlier.last().is_some_and(differs),
            default_plans: default_plans.collect(),
        })
    }

    /// Whether a stored row `m` meets a condition.
    pub fn has_row(&self, db: &mut Db, condition: &str) -> Result<bool> {
        Ok(db.integer(&format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", self.stored.joined("m")))?.is_some())
    }
}
