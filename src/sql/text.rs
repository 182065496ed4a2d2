//! The SQL that all engines spell alike. MySQL sessions run with `ANSI_QUOTES` and `NO_BACKSLASH_ESCAPES`, so names
//! and strings are quoted in the standard way there too.

use crate::shape::table::{Part, Table, TableName};

/// A column's name, and the SQL for the value that it is given.
pub type Assignment = (String, String);

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn text_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn quoted_list<S: AsRef<str>>(names: &[S]) -> String {
    names.iter().map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// `1, 2, 3`, for an IN list.
pub fn id_list(ids: impl IntoIterator<Item = i64>) -> String {
    ids.into_iter().map(|id| id.to_string()).collect::<Vec<_>>().join(", ")
}

/// `"a" = 1, "b" = 2`, with `qualifier` before each name.
pub fn assignment_list(assignments: &[Assignment], qualifier: &str) -> String {
    let assign = |(column, value): &Assignment| format!("{qualifier}{} = {value}", quote(column));
    assignments.iter().map(assign).collect::<Vec<_>>().join(", ")
}

/// No statement if there are no clauses.
pub fn alter(table: &TableName, clauses: &[String]) -> Vec<String> {
    if clauses.is_empty() {
        return Vec::new();
    }
    vec![format!("ALTER TABLE {}\n  {}", table.sql(), clauses.join(",\n  "))]
}

impl TableName {
    pub fn sql(&self) -> String {
        self.schema.iter().chain([&self.name]).map(|name| quote(name)).collect::<Vec<_>>().join(".")
    }
}

impl Part {
    /// An INSERT of those of `values` that this part has a column for.
    pub fn insert_select(&self, values: &[Assignment], from: &str) -> String {
        let (names, expressions): (Vec<String>, Vec<&str>) = values
            .iter()
            .filter(|(name, _)| self.column(name).is_some())
            .map(|(name, sql)| (quote(name), sql.as_str()))
            .unzip();
        format!("INSERT INTO {} ({})\nSELECT {}\n{from}", self.name.sql(), names.join(", "), expressions.join(", "))
    }
}

impl Table {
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

    /// A column of [`Self::joined`]. If the table lacks it, the database refuses the statement and names the column.
    pub fn at(&self, alias: &str, name: &str) -> String {
        format!("{}.{}", Self::alias(alias, self.find(name).map_or(0, |(part, _)| part)), quote(name))
    }

    /// The same for a column that only some tables have, and whose absence means NULL.
    pub fn at_or_null(&self, alias: &str, name: &str) -> String {
        if self.column(name).is_some() { self.at(alias, name) } else { "NULL".to_owned() }
    }
}
