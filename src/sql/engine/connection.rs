//! An open connection to one of the engines. The interface is synchronous.

use crate::error::Result;
use crate::shape::table::{StoredColumn, TableName};
use crate::value::{Capacity, ColumnType, Rows};

/// A query's rows are handed on in batches of about this size.
const PAGE_BYTES: usize = 1 << 20;

/// A column to write, and the index of its value in each row.
pub type Binding<'a> = (&'a StoredColumn, usize);

/// Each error is sorted by the engine into one that passes, one of the set-up or one of the data.
pub trait Connection: Send {
    /// What the database can hold.
    fn capacity(&self) -> Capacity;
    /// Runs one statement, and returns the number of rows that it changed.
    fn execute(&mut self, sql: &str) -> Result<u64>;
    fn query(&mut self, sql: &str, pager: &mut Pager<'_>) -> Result<()>;
    /// The name and the type of each column of a query, which is not run.
    fn describe(&mut self, sql: &str) -> Result<Vec<(String, String)>>;
    /// Writes rows by the engine's bulk path, and returns how many it took.
    fn insert(&mut self, table: &TableName, targets: &[Binding<'_>], rows: &Rows) -> Result<u64>;
    /// Runs an INSERT of one row, and returns the value that the database gave its `key` column.
    fn insert_returning(&mut self, sql: &str, key: &StoredColumn) -> Result<Rows>;
    fn begin(&mut self) -> Result<()>;
    fn end(&mut self, commit: bool) -> Result<()>;
    fn lock(&mut self, key: i64, wait: bool) -> Result<bool>;
    fn unlock(&mut self, key: i64) -> Result<()>;
}

/// Collects the values of a query into batches.
pub struct Pager<'a> {
    pub types: &'a [ColumnType],
    pub rows: Rows,
    pub each: &'a mut dyn FnMut(Rows) -> Result<()>,
}

impl Pager<'_> {
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        if self.rows.bytes() >= PAGE_BYTES { (self.each)(self.rows.take()) } else { Ok(()) }
    }
}

/// The rows of a query that gives one column and less than a page.
pub fn first_column(connection: &mut dyn Connection, sql: &str, column_type: ColumnType) -> Result<Rows> {
    let mut pager = Pager { types: &[column_type], rows: Rows::new(1), each: &mut |_| Ok(()) };
    connection.query(sql, &mut pager)?;
    Ok(pager.rows)
}
