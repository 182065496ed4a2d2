//! Tables as they are wanted, and as a database has them.

use std::fmt;

use super::{Bound, quote};
use crate::problem::{Quoted, Violation};
use crate::value::{ColumnType, Value};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

impl TableName {
    pub fn plain(name: &str) -> Self {
        Self { schema: None, name: name.to_owned() }
    }

    /// Reads `table` or `schema.table`.
    pub fn parse(text: &str) -> Self {
        match text.split_once('.') {
            Some((schema, name)) => Self { schema: Some(schema.to_owned()), name: name.to_owned() },
            None => Self::plain(text),
        }
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self { schema: self.schema.clone(), name: format!("{}{suffix}", self.name) }
    }

    /// The name of the part with this index: `NAME`, `NAME__2`, `NAME__3`.
    pub fn part(&self, index: usize) -> Self {
        if index == 0 { self.clone() } else { self.with_suffix(&format!("__{}", index + 1)) }
    }

    pub fn sql(&self) -> String {
        self.schema.iter().chain([&self.name]).map(|name| quote(name)).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(out, "{schema}."))?;
        out.write_str(&self.name)
    }
}

/// How a column compares its text, where that need not be byte for byte.
#[derive(Debug, Clone)]
pub enum Collation {
    Mysql {
        charset: String,
        name: String,
    },
    /// PostgreSQL's, by its name in SQL.
    Nondeterministic(String),
}

#[derive(Debug, Clone)]
pub struct StoredColumn {
    pub name: String,
    pub column_type: ColumnType,
    /// The type in the engine's own words.
    pub declared: String,
    /// It has a type that we do not model, such as `uuid`, so values go in and out as text.
    pub is_foreign: bool,
    pub(super) bounds: Vec<Bound>,
    pub(super) collation: Option<Collation>,
    /// For a foreign type that only the database can check: one that keeps all which this one would cut or round.
    pub(super) lossless_type: Option<String>,
    pub is_required: bool,
    /// The database fills it if an INSERT leaves it out.
    pub has_default: bool,
    /// The database always fills it.
    pub is_generated: bool,
}

impl StoredColumn {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            column_type,
            declared: String::new(),
            is_foreign: false,
            bounds: Vec::new(),
            collation: None,
            lossless_type: None,
            is_required: false,
            has_default: false,
            is_generated: false,
        }
    }

    /// The latest instant that the column holds and that is not after `micros`.
    pub fn floor(&self, micros: i64) -> i64 {
        self.bounds.iter().fold(micros, |micros, bound| {
            if let Bound::Tick(tick) = *bound { micros - micros.rem_euclid(tick) } else { micros }
        })
    }

    /// Whether the database gives its values back in lower case, whichever way they went in.
    pub fn folds_case(&self) -> bool {
        self.bounds.contains(&Bound::Uuid)
    }

    /// Checks a value of the column's type against its bounds.
    pub fn check(&self, value: Value<'_>) -> Result<(), Violation> {
        let Some(broken) = self.bounds.iter().find(|bound| !bound.holds(value)) else { return Ok(()) };
        let mut violation = self.unfit(value);
        if let Some(explanation) = broken.explanation() {
            violation.message += &format!(", which takes {explanation}");
        }
        Err(violation)
    }

    pub fn unfit(&self, value: Value<'_>) -> Violation {
        Violation::new("fit", format!("{} cannot be stored exactly as {}", Quoted(&value.to_string()), self.declared))
    }
}

/// One table of the database.
#[derive(Debug, Clone)]
pub struct Part {
    pub name: TableName,
    pub columns: Vec<StoredColumn>,
}

impl Part {
    pub fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// An INSERT of those of `values`, each a column's name and its SQL, that this part has a column for.
    pub fn insert_select(&self, values: &[(String, String)], from: &str) -> String {
        let (names, expressions): (Vec<String>, Vec<&str>) = values
            .iter()
            .filter(|(name, _)| self.column(name).is_some())
            .map(|(name, sql)| (quote(name), sql.as_str()))
            .unzip();
        format!("INSERT INTO {} ({})\nSELECT {}\n{from}", self.name.sql(), names.join(", "), expressions.join(", "))
    }
}

/// A table, spread over several where the engine's row cannot hold all its columns. No parts: it does not exist.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub parts: Vec<Part>,
}

impl Table {
    /// The columns that every part has, of those that the table has at all. The parts are joined on the first.
    pub const SHARED: [&str; 2] = ["_id", "_load_id"];

    /// A column, and the index of the first part that has it.
    pub fn find(&self, name: &str) -> Option<(usize, &StoredColumn)> {
        self.parts.iter().enumerate().find_map(|(index, part)| Some((index, part.column(name)?)))
    }

    pub fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.find(name).map(|(_, column)| column)
    }

    /// The alias of the part with this index, where the table's is `alias`.
    pub fn alias(alias: &str, part: usize) -> String {
        if part == 0 { alias.to_owned() } else { format!("{alias}_{}", part + 1) }
    }

    /// All the parts, for a FROM clause. A row that is older than a part has none in it.
    pub fn joined(&self, alias: &str) -> String {
        let clauses = self.parts.iter().enumerate().map(|(index, part)| match Self::alias(alias, index) {
            own if index == 0 => format!("{} AS {own}", part.name.sql()),
            own => format!(" LEFT JOIN {} AS {own} ON {own}._id = {alias}._id", part.name.sql()),
        });
        clauses.collect()
    }

    /// A column of [`Self::joined`], or NULL if there is none.
    pub fn at(&self, alias: &str, name: &str) -> String {
        self.find(name).map_or("NULL".to_owned(), |(part, _)| format!("{}.{}", Self::alias(alias, part), quote(name)))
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

/// A column, and the table and column that it refers to.
pub type ForeignKey = (String, TableName, String);

/// A table of ours as it should be. Its first column is `_id`.
#[derive(Debug, Clone)]
pub struct TableSpec {
    pub name: TableName,
    pub columns: Vec<(String, ColumnType)>,
    /// Whether `_id` is its primary key.
    pub has_primary_key: bool,
    pub indexes: Vec<Vec<String>>,
    pub foreign_keys: Vec<ForeignKey>,
}

impl TableSpec {
    pub fn new(name: TableName, columns: Vec<(String, ColumnType)>) -> Self {
        Self { name, columns, has_primary_key: true, indexes: Vec::new(), foreign_keys: Vec::new() }
    }
}
