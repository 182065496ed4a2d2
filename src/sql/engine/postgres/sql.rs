//! PostgreSQL's expressions and statements.

use super::{Postgres, composite};
use crate::shape::table::{Bound, Collation, StoredColumn, TableName};
use crate::sql::engine::declared::Declared;
use crate::sql::engine::{Expressions, Statements, standard};
use crate::sql::{Assignment, quote, quoted_list};
use crate::value::{ColumnType, Value};

/// These have no `=`, or one that compares areas.
const WITHOUT_EQUALITY: [&str; 9] = ["json", "jsonpath", "xml", "point", "path", "polygon", "box", "circle", "line"];

impl Expressions for Postgres {
    fn literal(&self, value: Value<'_>) -> String {
        match value {
            Value::Double(number) if !number.is_finite() => format!("'{number}'::float8"),
            Value::Bytes(_) => format!("'\\x{value}'::bytea"),
            _ => standard::literal(value),
        }
    }

    fn read(&self, stored: &str, column: &StoredColumn) -> String {
        if column.collation.is_some() {
            format!("CAST({stored} AS text) COLLATE \"default\"")
        } else if column.is_foreign {
            format!("CAST({stored} AS text)")
        } else {
            stored.to_owned()
        }
    }

    fn copy(&self, stored: &str, column: &StoredColumn) -> String {
        self.read(stored, column)
    }

    fn write(&self, ours: &str, column: &StoredColumn) -> String {
        if column.is_foreign { self.parsed_for(ours, column) } else { ours.to_owned() }
    }

    fn parsed_for(&self, text: &str, column: &StoredColumn) -> String {
        format!("CAST({text} AS {})", column.declared)
    }

    fn collated(&self, ours: &str, column: &StoredColumn) -> String {
        if let Some(Collation::Nondeterministic(name)) = &column.collation {
            format!("{} COLLATE {name}", self.write(ours, column))
        } else if column.bounds.contains(&Bound::SinglePrecision) {
            format!("CAST({ours} AS real)")
        } else {
            self.write(ours, column)
        }
    }

    fn ordered(&self, stored: &str, _: &StoredColumn) -> String {
        stored.to_owned()
    }

    fn sort_key(&self, expression: &str, _: ColumnType) -> String {
        expression.to_owned()
    }

    fn is_at_least(&self, expression: &str, floor: &str, _: ColumnType) -> String {
        format!("{expression} >= {floor}")
    }

    fn is_not_before(&self, time: &str, floor: &str) -> String {
        format!("{time} >= {floor}")
    }

    fn equals_exactly(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let word = Declared::parse(&column.declared).word;
        let near = format!("{stored} = {}", self.collated(ours, column));
        if column.declared.ends_with("[]") || WITHOUT_EQUALITY.contains(&word) {
            is_same_text(stored, ours, column)
        } else if column.collation.is_some() || word.ends_with("citext") || word == "interval" {
            format!("{near} AND {}", is_same_text(stored, ours, column))
        } else {
            near
        }
    }

    fn equals_copy(&self, stored: &str, copy: &str, column: &StoredColumn) -> String {
        self.equals_exactly(stored, copy, column)
    }

    fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        if column.column_type.is_text() {
            is_same_text(stored, ours, column)
        } else {
            self.equals_exactly(stored, ours, column)
        }
    }

    fn would_change(&self, ours: &str, column: &StoredColumn) -> Option<String> {
        if !column.fields.is_empty() {
            return composite::would_change(ours, column);
        }
        let (declared, lossless) = (&column.declared, column.lossless_type.as_ref()?);
        let exact = format!("CAST({ours} AS {lossless})");
        // An array of domains refuses a long element that comes as a literal, but cuts one that comes in an array.
        let given = if matches!(lossless.as_str(), "text[]" | "bpchar[]") { &exact } else { ours };
        let differs = format!("CAST(CAST(CAST({given} AS {declared}) AS text) AS {lossless}) <> {exact}");
        // A bare number is in the column's own unit: 5 is five days for `interval day`.
        Some(if lossless == "interval" { format!("({differs} AND {ours} !~ '^[+-]?[0-9]+$')") } else { differs })
    }

    fn grouping_key(&self, ours: &str, column: &StoredColumn) -> String {
        self.collated(ours, column)
    }

    fn comparable(&self, column: &StoredColumn, other: &StoredColumn) -> String {
        let is_text = |own: &StoredColumn| own.column_type.is_text() && !own.is_foreign;
        let name = quote(&column.name);
        match (is_text(column), is_text(other)) {
            (true, false) => self.parsed_for(&name, other),
            (false, true) => format!("CAST({name} AS text)"),
            (true, true) | (false, false) => name,
        }
    }

    /// A plain list would become a chain of ORs.
    fn is_among_tuples(&self, columns: &[String], tuples: &[Vec<String>]) -> String {
        format!("({}) IN (VALUES {})", columns.join(", "), standard::tuple_list(tuples))
    }
}

/// Whether a stored value is the one that the text `ours` would become, whatever `=` overlooks for its type or collation.
fn is_same_text(stored: &str, ours: &str, column: &StoredColumn) -> String {
    if column.is_foreign {
        format!("CAST({stored} AS text) = CAST(CAST({ours} AS {}) AS text) COLLATE \"C\"", column.declared)
    } else if column.collation.is_some() {
        format!("{stored} = {ours} COLLATE \"C\"")
    } else {
        format!("{stored} = {ours}")
    }
}

impl Statements for Postgres {
    fn update(&self, table: &TableName, assignments: &[Assignment], from: &str, condition: &str) -> String {
        standard::update_from(table, assignments, from, condition)
    }

    fn delete(&self, table: &TableName, condition: &str) -> String {
        format!("DELETE FROM {} WHERE {condition}", table.sql())
    }

    fn delete_matched(&self, table: &TableName, _: &[String], from: &str, condition: &str) -> String {
        format!("DELETE FROM {} AS m USING {from}\nWHERE {condition}", table.sql())
    }

    fn overriding_identity(&self) -> &'static str {
        " OVERRIDING SYSTEM VALUE"
    }

    fn truncate(&self, table: &TableName) -> String {
        format!("TRUNCATE TABLE {}", table.sql())
    }

    fn clear(&self, table: &TableName) -> String {
        self.truncate(table)
    }

    fn analyze(&self, table: &TableName, columns: &[&str]) -> Option<String> {
        Some(format!("ANALYZE {} ({})", table.sql(), quoted_list(columns)))
    }

    /// With no index, one row count guessed too low would have a table scanned once for each row of another.
    fn expect_indexes(&self, has_indexes: bool, in_transaction: bool) -> Option<String> {
        let reach = if in_transaction { "LOCAL" } else { "SESSION" };
        Some(format!("SET {reach} enable_nestloop = {}", if has_indexes { "on" } else { "off" }))
    }

    fn refresh_statistics(&self, table: &TableName) -> Option<String> {
        Some(format!("ANALYZE {}", table.sql()))
    }

    fn allow_hash_joins(&self) -> Option<&'static str> {
        None
    }

    fn commit_asynchronously(&self) -> Option<&'static str> {
        Some("SET LOCAL synchronous_commit = off")
    }

    fn check_deferred_constraints(&self) -> Option<&'static str> {
        Some("SET CONSTRAINTS ALL IMMEDIATE")
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    fn prepare_source(&self) -> Option<&'static str> {
        None
    }

    fn begin_snapshot(&self) -> &'static [&'static str] {
        &["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"]
    }

    /// A rewritten table looks empty to an older snapshot. Unlike a query, LOCK does not take the snapshot yet.
    fn lock_for_snapshot(&self, table: &TableName, wait: bool) -> Option<String> {
        Some(format!("LOCK TABLE {} IN ACCESS SHARE MODE{}", table.sql(), if wait { "" } else { " NOWAIT" }))
    }
}
