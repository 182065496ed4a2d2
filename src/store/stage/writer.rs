//! Writes batches of rows, making each staging table when it gets its first.

use std::collections::HashMap;

use super::log;
use crate::error::{Error, Result};
use crate::rows::rejects::reject_rows;
use crate::shape::layout::{self, SYSTEM_COLUMNS};
use crate::shape::sink::Rejected;
use crate::shape::table::Table;
use crate::sql::db::{Db, Lock};
use crate::store::ledger::{Feed, members, rejects};
use crate::store::{evolve, privacy};
use crate::value::Rows;

/// Rows for one table. Indexes are those of the layout.
pub enum Parcel {
    Elements(usize, Rows),
    SourceRows(usize, Rows),
    LogPieces(Rows),
    Rejects(Vec<Rejected>),
    Members(Rows),
}

impl Parcel {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Elements(_, rows) | Self::SourceRows(_, rows) | Self::LogPieces(rows) | Self::Members(rows) => {
                rows.bytes()
            }
            Self::Rejects(_) => 0,
        }
    }
}

pub struct Writer<'a> {
    feed: &'a Feed,
    /// By their names.
    tables: HashMap<&'a str, Table>,
    log: Option<Table>,
}

impl<'a> Writer<'a> {
    pub fn new(feed: &'a Feed) -> Self {
        Self { feed, tables: HashMap::new(), log: None }
    }

    /// Each parcel commits by itself: staged rows count only once the ledger says so.
    pub fn write(&mut self, db: &mut Db, parcel: Parcel) -> Result<()> {
        match parcel {
            Parcel::Elements(table, rows) => self.write_elements(db, table, &rows),
            Parcel::SourceRows(source, rows) => self.write_source_rows(db, source, &rows),
            Parcel::LogPieces(pieces) => self.write_log(db, &pieces),
            Parcel::Members(rows) => db.async_commit_transaction(|db| members::save(db, &rows)),
            Parcel::Rejects(records) => db.async_commit_transaction(|db| rejects::save(db, &reject_rows(&records))),
        }
    }

    fn write_elements(&mut self, db: &mut Db, index: usize, rows: &Rows) -> Result<()> {
        let (feed, layout) = (self.feed, &self.feed.catalog.layout.tables[index]);
        let is_filled = |column: usize| rows.iter().any(|row| !row.get(SYSTEM_COLUMNS.len() + column).is_null());
        let is_ready = |table: &Table| {
            [layout::Table::TYPE, layout::Table::EXTRA]
                .into_iter()
                .all(|column| table.column(&layout.columns[column].name).is_some() || !is_filled(column))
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
        let (feed, source) = (self.feed, &self.feed.catalog.layout.sources[index]);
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
                let table = db.table(&log::log_name(self.feed))?;
                privacy::restrict_table(db, self.feed, &table)?;
                none.insert(table)
            }
        };
        if table.parts.is_empty() {
            return Err(Error::Database(format!("the table {} was dropped during the load", log::log_name(self.feed))));
        }
        db.async_commit_transaction(|db| db.insert(table, &log::COLUMNS.map(|(name, _)| name), pieces))
    }
}

/// `own` are the names of the values that follow [`SYSTEM_COLUMNS`].
fn insert<'n>(db: &mut Db, table: &Table, own: impl Iterator<Item = &'n str>, rows: &Rows) -> Result<()> {
    let names: Vec<&str> = SYSTEM_COLUMNS.iter().map(|&(name, _)| name).chain(own).collect();
    db.async_commit_transaction(|db| db.insert(table, &names, rows))
}
