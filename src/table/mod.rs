//! Describes tables: as they exist in a database, and as a plan specifies them.

mod bound;
mod column;
pub mod composite;
mod json;
pub mod validity;

use std::fmt;

pub use bound::{ColumnLimit, TextFormat};
pub use column::{Collation, StoredColumn};
pub use validity::{InForce, Interval, Validity};

use crate::error::{Error, Result};
use crate::value::ColumnType;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    pub fn plain(name: &str) -> Self {
        Self { schema: None, name: name.to_owned() }
    }

    /// Parses `table` or `schema.table`.
    pub fn parse(text: &str) -> Self {
        match text.split_once('.') {
            Some((schema, name)) => Self { schema: Some(schema.to_owned()), name: name.to_owned() },
            None => Self::plain(text),
        }
    }

    /// Whether two names can mean one table. A name need not have its schema, or the table's letter case.
    pub fn may_be(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name)
            && (self.schema.is_none() || other.schema.is_none() || self.schema == other.schema)
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self { schema: self.schema.clone(), name: format!("{}{suffix}", self.name) }
    }

    /// The name of the part with this index: `NAME`, `NAME__2`, `NAME__3`.
    pub fn part(&self, index: usize) -> Self {
        if index == 0 { self.clone() } else { self.with_suffix(&format!("__{}", index + 1)) }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(out, "{schema}."))?;
        out.write_str(&self.name)
    }
}

/// One physical table of the database.
#[derive(Debug, Clone)]
pub struct TablePart {
    pub name: TableName,
    pub columns: Vec<StoredColumn>,
}

impl TablePart {
    pub fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.iter().find(|column| column.name == name)
    }
}

/// A logical table, split into several parts if the engine's row cannot hold all its columns. A table that does not
/// exist has no parts.
#[derive(Debug, Clone, Default)]
pub struct StoredTable {
    pub parts: Vec<TablePart>,
}

impl StoredTable {
    /// The columns that are in every part, if the table has them at all. The parts are joined on the first of them.
    pub const SHARED: [&str; 2] = ["_id", "_load_id"];

    /// The part that every row is in.
    pub fn first(&self) -> Result<&TablePart> {
        self.parts.first().ok_or_else(|| Error::internal("a table is used before it is made"))
    }

    /// A column, and the index of the first part that has it.
    pub fn find(&self, name: &str) -> Option<(usize, &StoredColumn)> {
        self.parts.iter().enumerate().find_map(|(index, part)| Some((index, part.column(name)?)))
    }

    pub fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.find(name).map(|(_, column)| column)
    }

    pub fn columns(&self) -> impl Iterator<Item = &StoredColumn> {
        self.parts.iter().flat_map(|part| &part.columns)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Index {
    pub name: String,
    pub is_primary: bool,
    pub is_unique: bool,
    pub columns: Vec<String>,
}

/// One column of a foreign key.
#[derive(Debug, Clone)]
pub struct ForeignKey {
    pub column: String,
    /// The referenced table, in which `key` is the referenced column.
    pub table: TableName,
    pub key: String,
}

/// The desired definition of a managed table, whose first column is `_id`.
#[derive(Debug, Clone)]
pub struct TableSpec {
    pub name: TableName,
    pub columns: Vec<(String, ColumnType)>,
    /// Whether `_id` is the primary key.
    pub has_primary_key: bool,
    pub indexes: Vec<Vec<String>>,
    pub foreign_keys: Vec<ForeignKey>,
}

impl TableSpec {
    pub fn new(name: TableName, columns: Vec<(String, ColumnType)>) -> Self {
        Self { name, columns, has_primary_key: true, indexes: Vec::new(), foreign_keys: Vec::new() }
    }
}
