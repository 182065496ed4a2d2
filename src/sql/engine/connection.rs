//! An open connection to one of the engines. The interface is synchronous.

use crate::error::Result;
use crate::table::{StoredColumn, TableName};
use crate::value::{Capacity, ColumnType, Rows};

/// A query's rows are passed to the callback in pages of about this size.
const PAGE_BYTES: usize = 1 << 20;

/// A column to write, and the index of its value in each row.
pub type ColumnBinding<'a> = (&'a StoredColumn, usize);

/// An implementation classifies every error as transient, a set-up error or a data error.
pub trait Connection: Send {
    /// The limits on the values that the database can store.
    fn capacity(&self) -> Capacity;
    /// Runs one statement, and returns the number of rows that it changed.
    fn execute(&mut self, sql: &str) -> Result<u64>;
    fn query(&mut self, sql: &str, collector: &mut PageCollector<'_>) -> Result<()>;
    /// The name and the type of each column of a query, which is not run.
    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>>;
    /// Writes rows by the engine's bulk path, and returns how many were inserted.
    fn insert(&mut self, table: &TableName, bindings: &[ColumnBinding<'_>], rows: &Rows) -> Result<u64>;
    /// Runs an INSERT of one row, and returns the value that the database gave its `key` column.
    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows>;
    fn begin(&mut self) -> Result<()>;
    fn end(&mut self, commit: bool) -> Result<()>;
    fn lock(&mut self, key: i64, wait: bool) -> Result<bool>;
    fn unlock(&mut self, key: i64) -> Result<()>;
}

/// Collects the values of a query into pages.
pub struct PageCollector<'a> {
    pub types: &'a [ColumnType],
    pub rows: Rows,
    pub on_page: &'a mut dyn FnMut(Rows) -> Result<()>,
}

impl PageCollector<'_> {
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        if self.rows.bytes() >= PAGE_BYTES { (self.on_page)(self.rows.take()) } else { Ok(()) }
    }
}

/// The rows of a query that gives one column and less than a page.
pub fn first_column(connection: &mut dyn Connection, sql: &str, column_type: ColumnType) -> Result<Rows> {
    let mut collector = PageCollector { types: &[column_type], rows: Rows::new(1), on_page: &mut |_| Ok(()) };
    connection.query(sql, &mut collector)?;
    Ok(collector.rows)
}
