//! Writes batches of rows to the staging tables, and creates each table on its first batch.

use std::collections::HashMap;

use super::log;
use crate::error::{Error, Result};
use crate::rows::rejects::reject_rows;
use crate::shape::layout::SYSTEM_COLUMNS;
use crate::shape::sink::RejectedRecord;
use crate::sql::db::{Db, Lock};
use crate::store::ledger::{Feed, members, rejects};
use crate::store::table_names::log_name;
use crate::store::{evolve, privacy};
use crate::table::StoredTable;
use crate::value::Rows;

/// Rows for one table. An index refers to the layout's tables or sources.
pub enum StagingBatch {
    Elements(usize, Rows),
    SourceRows(usize, Rows),
    LogPieces(Rows),
    Rejects(Vec<RejectedRecord>),
    Members(Rows),
}

impl StagingBatch {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Elements(_, rows) | Self::SourceRows(_, rows) | Self::LogPieces(rows) | Self::Members(rows) => {
                rows.bytes()
            }
            Self::Rejects(_) => 0,
        }
    }
}

pub struct StagingWriter<'a> {
    feed: &'a Feed,
    /// Keyed by table name.
    tables: HashMap<&'a str, StoredTable>,
    log: Option<StoredTable>,
}

impl<'a> StagingWriter<'a> {
    pub fn new(feed: &'a Feed) -> Self {
        Self { feed, tables: HashMap::new(), log: None }
    }

    /// Each batch commits separately, since staged rows count only after the ledger marks their load `staged`.
    pub fn write(&mut self, db: &mut Db, batch: StagingBatch) -> Result<()> {
        match batch {
            StagingBatch::Elements(table, rows) => self.write_elements(db, table, &rows),
            StagingBatch::SourceRows(source, rows) => self.write_source_rows(db, source, &rows),
            StagingBatch::LogPieces(pieces) => self.write_log(db, &pieces),
            StagingBatch::Members(rows) => db.async_commit_transaction(|db| members::save(db, &rows)),
            StagingBatch::Rejects(records) => {
                db.async_commit_transaction(|db| rejects::save(db, &reject_rows(&records)))
            }
        }
    }

    fn write_elements(&mut self, db: &mut Db, index: usize, rows: &Rows) -> Result<()> {
        let feed = self.feed;
        let layout = &feed.catalog.layout.tables[index];
        let is_filled = |column: usize| rows.iter().any(|row| !row.get(SYSTEM_COLUMNS.len() + column).is_null());
        let is_ready = |table: &StoredTable| {
            let mut on_demand = layout.columns.iter().enumerate().filter(|(_, column)| column.on_demand);
            on_demand.all(|(index, column)| table.column(&column.name).is_some() || !is_filled(index))
        };
        let name = layout.staging_name.as_str();
        if !self.tables.get(name).is_some_and(is_ready) {
            let table = db.locked(Lock::Feed(&feed.name), |db| evolve::ensure_staging(db, feed, layout, is_filled))?;
            privacy::restrict_table(db, feed, &table)?;
            self.tables.insert(name, table);
        }
        insert(db, &self.tables[name], layout.columns.iter().map(|column| column.name.as_str()), rows)
    }

    fn write_source_rows(&mut self, db: &mut Db, index: usize, rows: &Rows) -> Result<()> {
        let feed = self.feed;
        let source = &feed.catalog.layout.sources[index];
        let name = source.staging_name.as_str();
        if !self.tables.contains_key(name) {
            let table = db.locked(Lock::Feed(&feed.name), |db| evolve::ensure_source_staging(db, feed, source))?;
            privacy::restrict_table(db, feed, &table)?;
            self.tables.insert(name, table);
        }
        insert(db, &self.tables[name], source.present_columns().map(|column| column.staging_name.as_str()), rows)
    }

    fn write_log(&mut self, db: &mut Db, pieces: &Rows) -> Result<()> {
        let table = match &mut self.log {
            Some(table) => table,
            none => {
                let table = db.table(&log_name(self.feed))?;
                privacy::restrict_table(db, self.feed, &table)?;
                none.insert(table)
            }
        };
        if table.parts.is_empty() {
            return Err(Error::Database(format!("the table {} was dropped during the load", log_name(self.feed))));
        }
        db.async_commit_transaction(|db| db.insert(table, &log::COLUMNS.map(|(name, _)| name), pieces))
    }
}

/// `columns` names the values that follow [`SYSTEM_COLUMNS`]. The table may lack an on-demand column that no row fills.
fn insert<'n>(db: &mut Db, table: &StoredTable, columns: impl Iterator<Item = &'n str>, rows: &Rows) -> Result<()> {
    let names: Vec<&str> = SYSTEM_COLUMNS.iter().map(|&(name, _)| name).chain(columns).collect();
    db.async_commit_transaction(|db| db.insert_present(table, &names, rows))
}
