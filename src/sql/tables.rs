//! The SQL for tables and their parts that is the same on all engines.

use std::fmt;

use super::text::{Fragment, Ident, Sql};
use crate::table::{StoredTable, TableName, TablePart};

/// A column's name, and the SQL for the value that it is given.
pub type Assignment = (String, Sql);

/// `"a" = 1, "b" = 2`, with `qualifier` before each name.
pub fn assignment_list(assignments: &[Assignment], qualifier: &'static str) -> Sql {
    Sql::list(
        assignments.iter().map(|(column, value)| sql!("{qualifier}{} = {value}", Ident(column), qualifier, value)),
    )
}

/// One ALTER TABLE statement, or none if there are no clauses.
pub fn alter(table: &TableName, clauses: &[Sql]) -> Vec<Sql> {
    if clauses.is_empty() {
        return Vec::new();
    }
    vec![sql!("ALTER TABLE {table}\n  {}", Sql::join(clauses, ",\n  "), table)]
}

impl Fragment for TableName {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Sql::join(self.schema.iter().chain([&self.name]).map(|name| Ident(name)), ".").spell(out)
    }
}

impl TablePart {
    /// An INSERT of the `values` that this part has a column for.
    pub fn insert_select(&self, values: &[Assignment], from: &Sql) -> Sql {
        let values = || values.iter().filter(|(name, _)| self.column(name).is_some());
        let names = Sql::idents(values().map(|(name, _)| name));
        let expressions = Sql::list(values().map(|(_, expression)| expression));
        sql!("INSERT INTO {} ({names})\nSELECT {expressions}\n{from}", self.name, names, expressions, from)
    }
}

impl StoredTable {
    /// The alias of the part with this index, where the table's is `alias`.
    pub fn alias(alias: impl Fragment, part: usize) -> Sql {
        if part == 0 { Sql::of(alias) } else { sql!("{alias}_{}", part + 1, alias) }
    }

    /// All the parts, for a FROM clause. A row that is older than a part has none in it.
    pub fn joined(&self, alias: impl Fragment) -> Sql {
        let clause = |(index, part): (usize, &TablePart)| match Self::alias(&alias, index) {
            first if index == 0 => sql!("{} AS {first}", part.name, first),
            next => sql!("LEFT JOIN {} AS {next} ON {next}._id = {alias}._id", part.name, next, alias),
        };
        Sql::join(self.parts.iter().enumerate().map(clause), " ")
    }

    /// A column of [`Self::joined`]. If the table lacks it, the database refuses the statement and names the column.
    pub fn at(&self, alias: impl Fragment, name: &str) -> Sql {
        sql!("{}.{}", Self::alias(alias, self.find(name).map_or(0, |(part, _)| part)), Ident(name))
    }

    /// Like [`Self::at`], for a column that only some tables have, and whose absence means NULL.
    pub fn at_or_null(&self, alias: impl Fragment, name: &str) -> Sql {
        if self.column(name).is_some() { self.at(alias, name) } else { Sql::of("NULL") }
    }
}
