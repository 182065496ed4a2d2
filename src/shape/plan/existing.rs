//! What a plan needs to know of the tables that a database already has.

use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::shape::table::{ForeignKey, Index, Part, StoredColumn, Table, TableName};

/// A table that the user made. It is never altered.
#[derive(Debug, Clone)]
pub struct UserTable {
    pub part: Part,
    /// The primary key and the unique indexes.
    pub keys: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    /// A write says how many rows it took.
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

    /// A column that an INSERT cannot leave out, but that `is_filled` denies.
    pub fn unfilled(&self, is_filled: impl Fn(&str) -> bool) -> Option<&str> {
        let required = self.part.columns.iter().filter(|column| column.is_required && !column.has_default);
        required.map(|column| column.name.as_str()).find(|name| !is_filled(name))
    }
}

pub fn find_column<'a>(table: &TableName, columns: &'a [StoredColumn], name: &str) -> Result<&'a StoredColumn, String> {
    let names = columns.iter().map(|column| column.name.as_str());
    column_index(format_args!("the table {table}"), names, name).map(|index| &columns[index])
}

/// A column by its name in a feed, where letter case need not match. `owner` is what has the `names`.
pub fn column_index<'a>(
    owner: impl std::fmt::Display,
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
) -> Result<usize, String> {
    let exact = names.clone().position(|own| own == name);
    exact
        .or_else(|| names.clone().position(|own| own.eq_ignore_ascii_case(name)))
        .ok_or_else(|| format!("{owner} has no column {}{}", Quoted(name), suggestion(name, names)))
}

pub enum Existing {
    /// With the names of the tables that there are.
    Absent(Vec<String>),
    Ours {
        table: Table,
        has_rows: bool,
    },
    /// With the name of the feed that it belongs to.
    OtherFeeds(String, Table),
    Users(UserTable),
    /// There is no database to ask.
    Unknown,
}

pub trait Database {
    fn table(&mut self, name: &TableName) -> Result<Existing>;
}

/// For checking a feed by itself.
pub struct NoDatabase;

impl Database for NoDatabase {
    fn table(&mut self, _: &TableName) -> Result<Existing> {
        Ok(Existing::Unknown)
    }
}

/// For a plan as it would be for its first load.
pub struct EmptyDatabase;

impl Database for EmptyDatabase {
    fn table(&mut self, _: &TableName) -> Result<Existing> {
        Ok(Existing::Absent(Vec::new()))
    }
}
