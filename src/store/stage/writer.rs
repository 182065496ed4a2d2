//! Writes batches of rows, making each staging table when it gets its first.

use std::collections::HashMap;

use crate::error::Result;
use crate::shape::layout::{self, SYSTEM_COLUMNS};
use crate::shape::shred::Batch;
use crate::shape::table::Table;
use crate::store::db::{Db, Lock};
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::store::ledger::rejects::NewRejects;
use crate::value::Rows;

pub struct Writer<'a> {
    feed: &'a Feed,
    tables: HashMap<usize, Table>,
}

impl<'a> Writer<'a> {
    pub fn new(feed: &'a Feed) -> Self {
        Self { feed, tables: HashMap::new() }
    }

    /// Each batch commits by itself: staged rows count only once the ledger says so.
    pub fn write(&mut self, db: &mut Db, batch: Batch) -> Result<()> {
        match batch {
            Batch::Rows(table, rows) => self.write_rows(db, table, &rows),
            Batch::Rejects(records) => {
                let mut rejects = NewRejects::new();
                records.iter().for_each(|record| {
                    rejects.push(
                        record.load_id,
                        record.ordinal,
                        &record.problems,
                        record.xml.as_deref(),
                        record.parent_id,
                    )
                });
                db.async_commit_transaction(|db| rejects.save(db))
            }
        }
    }

    fn write_rows(&mut self, db: &mut Db, index: usize, rows: &Rows) -> Result<()> {
        let layout = &self.feed.catalog.layout.tables[index];
        let is_filled = |column: usize| rows.iter().any(|row| !row.get(SYSTEM_COLUMNS.len() + column).is_null());
        let is_ready = |table: &Table| {
            [layout::Table::TYPE, layout::Table::EXTRA]
                .into_iter()
                .all(|column| table.column(&layout.columns[column].name).is_some() || !is_filled(column))
        };
        if !self.tables.get(&index).is_some_and(is_ready) {
            let table =
                db.locked(Lock::Feed(&self.feed.name), |db| evolve::ensure_staging(db, self.feed, layout, is_filled))?;
            self.tables.insert(index, table);
        }
        let names: Vec<&str> = SYSTEM_COLUMNS
            .iter()
            .map(|&(name, _)| name)
            .chain(layout.columns.iter().map(|column| column.name.as_str()))
            .collect();
        db.async_commit_transaction(|db| db.insert(&self.tables[&index], &names, rows))
    }
}
