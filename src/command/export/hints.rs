//! Column metadata that only the feed has: XML paths, and on SQLite the sizes of decimals.

use std::collections::HashMap;

use crate::columnar::ParquetColumn;
use crate::destination::database::planning;
use crate::error::Result;
use crate::shape::described::default_tables;
use crate::shape::feed::Settings;
use crate::shape::layout::Tally;
use crate::sql::db::Db;
use crate::store::ledger::Feed;

/// Keyed by table name and column name.
pub struct Hints(HashMap<(String, String), ParquetColumn>);

impl Hints {
    /// Uses the settings of each feed's last load.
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

    pub fn get(&self, table: &str, column: &str) -> Option<&ParquetColumn> {
        self.0.get(&(table.to_owned(), column.to_owned()))
    }

    fn add(&mut self, table: String, column: ParquetColumn) {
        self.0.insert((table, column.name.clone()), column);
    }

    fn add_default(&mut self, feed: &Feed, settings: &Settings) {
        let mut layout = feed.catalog.layout.clone();
        let tally = Tally::all_filled(&layout);
        for (_, mut table) in default_tables(&mut layout, settings, &tally) {
            for (name, column_type) in table.spec.columns {
                self.add(
                    table.spec.name.to_string(),
                    ParquetColumn { path: table.origins.remove(&name), name, column_type },
                );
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
            for (id, column) in table.columns.iter_enumerated() {
                let path = if settings.file.is_for_sync() { None } else { table.paths_of(id) };
                let column =
                    ParquetColumn { name: column.name().to_owned(), column_type: column.stored.column_type, path };
                for name in table.history.iter().map(|history| &history.name).chain([&table.name]) {
                    self.add(name.to_string(), column.clone());
                }
            }
        }
        Ok(())
    }
}
