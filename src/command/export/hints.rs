//! What a feed knows of its columns that a database does not: their XML paths, and on SQLite the sizes of decimals.

use std::collections::HashMap;

use crate::columnar::Column;
use crate::destination::database::planning;
use crate::error::Result;
use crate::shape::described::default_tables;
use crate::shape::feed::Settings;
use crate::shape::layout::Tally;
use crate::sql::db::Db;
use crate::store::ledger::Feed;

/// By the names of the table and of the column.
pub struct Hints(HashMap<(String, String), Column>);

impl Hints {
    /// Each feed is taken as it was last loaded.
    pub fn of(db: &mut Db, feeds: &[Feed]) -> Result<Self> {
        let mut hints = Self(HashMap::new());
        for feed in feeds {
            match feed.merged_settings(db)?.pop() {
                Some((_, settings)) if settings.has_tables() => hints.add_written(db, feed, &settings)?,
                Some((_, settings)) => hints.add_default(feed, &settings),
                None => {}
            }
        }
        Ok(hints)
    }

    pub fn get(&self, table: &str, column: &str) -> Option<&Column> {
        self.0.get(&(table.to_owned(), column.to_owned()))
    }

    fn add(&mut self, table: String, column: Column) {
        self.0.insert((table, column.name.clone()), column);
    }

    fn add_default(&mut self, feed: &Feed, settings: &Settings) {
        let mut layout = feed.catalog.layout.clone();
        let tally = Tally::filling_all(&layout);
        for (_, mut table) in default_tables(&mut layout, settings, &tally) {
            for (name, column_type) in table.spec.columns {
                self.add(table.spec.name.to_string(), Column { path: table.origins.remove(&name), name, column_type });
            }
        }
    }

    fn add_written(&mut self, db: &mut Db, feed: &Feed, settings: &Settings) -> Result<()> {
        let plan = match planning::trial_plan(db, feed, &feed.catalog.layout, settings) {
            Err(error) if !error.is_transient() => {
                tracing::warn!(
                    "the columns of the feed {} get no XML paths, since it no longer fits the database: {error}",
                    feed.name
                );
                return Ok(());
            }
            other => other?,
        };
        for table in &plan.tables {
            for (index, column) in table.columns.iter().enumerate() {
                let path = table.paths_of(index).filter(|_| !settings.file.is_for_sync());
                let column = Column { name: column.name().to_owned(), column_type: column.stored.column_type, path };
                for name in table.history.iter().map(|history| &history.name).chain([&table.name]) {
                    self.add(name.to_string(), column.clone());
                }
            }
        }
        Ok(())
    }
}
