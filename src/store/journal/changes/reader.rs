//! Opens a table and its shadows to read one load's changes.

use super::row_query::RowQuery;
use crate::error::Result;
use crate::sql::db::Db;
use crate::store::journal::entry::{JournalEntry, TableEntry};
use crate::store::journal::shadow::{self, CopyKind};
use crate::table::{TableName, TablePart};

/// The load whose changes are read.
#[derive(Clone, Copy)]
pub struct DiffRequest<'a> {
    pub feed_id: i64,
    pub load_id: i64,
    pub entry: &'a JournalEntry,
    /// The maximum number of changes for each table and action.
    pub limit: usize,
}

pub struct ChangeReader<'a> {
    pub request: DiffRequest<'a>,
    pub table: &'a TableEntry,
    /// Empty if the table has been dropped.
    pub parts: Vec<TablePart>,
    pub shadows: Vec<TablePart>,
}

impl<'a> ChangeReader<'a> {
    /// `index` is the table's index in the journal entry.
    pub fn open(db: &mut Db, request: DiffRequest<'a>, index: usize) -> Result<Self> {
        let table = &request.entry.tables()[index];
        let mut parts = db.table(&TableName::parse(&table.name))?.parts;
        parts.truncate(if table.is_managed() { usize::MAX } else { 1 });
        Ok(Self { request, table, parts, shadows: shadow::open_all(db, &table.shadows)? })
    }

    pub fn copies(&self, kind: CopyKind) -> RowQuery<'_> {
        RowQuery::of_copies(&self.shadows, kind, &(self.request.load_id..=self.request.load_id))
    }
}
