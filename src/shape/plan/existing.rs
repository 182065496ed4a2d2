//! What a plan needs to know of the tables that a database already has.

use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::table::{ForeignKey, Index, StoredColumn, StoredTable, TableName, TablePart, Validity};

/// A table that the user created, which xmlstage never alters.
#[derive(Debug, Clone)]
pub struct UserTable {
    pub part: TablePart,
    /// The primary key and the unique indexes.
    pub keys: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    /// Whether a write reports the number of rows that it affected.
    pub counts_writes: bool,
}

impl UserTable {
    /// The primary key, if it is one column.
    pub fn id(&self) -> Option<&StoredColumn> {
        match self.keys.iter().find(|key| key.is_primary)?.columns.as_slice() {
            [only] => self.part.column(only),
            _ => None,
        }
    }

    /// The first column that an INSERT cannot leave out and for which `is_filled` is false.
    pub fn unfilled_column(&self, is_filled: impl Fn(&str) -> bool) -> Option<&str> {
        let required = self.part.columns.iter().filter(|column| column.is_required && !column.has_default);
        required.map(|column| column.name.as_str()).find(|name| !is_filled(name))
    }
}

pub fn find_column<'a>(table: &TableName, columns: &'a [StoredColumn], name: &str) -> Result<&'a StoredColumn, String> {
    let names = columns.iter().map(|column| column.name.as_str());
    column_index(format_args!("the table {table}"), names, name).map(|index| &columns[index])
}

/// Finds a column that a feed names, preferring a match in the same letter case. `owner` is for the error message.
pub fn column_index<'a>(
    owner: impl std::fmt::Display,
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
) -> Result<usize, String> {
    let exact = names.clone().position(|known| known == name);
    exact
        .or_else(|| names.clone().position(|known| known.eq_ignore_ascii_case(name)))
        .ok_or_else(|| format!("{owner} has no column {}{}", Quoted(name), suggestion(name, names)))
}

pub enum ExistingTable {
    /// No such table exists. Holds the names of the tables that do.
    Absent(Vec<String>),
    /// A managed table of this feed.
    Managed {
        table: StoredTable,
        has_rows: bool,
    },
    /// A managed table of the feed with this name.
    OtherFeed(String, StoredTable),
    User(UserTable),
    /// There is no database to ask.
    Unknown,
}

/// A table that a feed fills in the mode `upsert` or `scd2`.
#[derive(Debug, Clone)]
pub struct KeyedTable {
    pub key: Vec<String>,
    /// The mapped columns.
    pub columns: Vec<String>,
    /// Set for `scd2`.
    pub validity: Option<Validity>,
}

pub trait Database {
    fn table(&mut self, name: &TableName) -> Result<ExistingTable>;

    /// What the ledger knows of a table from the feeds that have filled it.
    fn keyed_table(&mut self, _name: &TableName) -> Result<Option<KeyedTable>> {
        Ok(None)
    }
}

/// Used to check a feed without a database.
pub struct NoDatabase;

impl Database for NoDatabase {
    fn table(&mut self, _: &TableName) -> Result<ExistingTable> {
        Ok(ExistingTable::Unknown)
    }
}

/// Used to plan a feed as for its first load.
pub struct EmptyDatabase;

impl Database for EmptyDatabase {
    fn table(&mut self, _: &TableName) -> Result<ExistingTable> {
        Ok(ExistingTable::Absent(Vec::new()))
    }
}
