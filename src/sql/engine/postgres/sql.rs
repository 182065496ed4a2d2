//! PostgreSQL's expressions and statements.

use super::{Postgres, composite};
use crate::sql::engine::declared::DeclaredType;
use crate::sql::engine::{Expressions, Savepoint, SessionStatements, Statements, standard};
use crate::sql::{Assignment, Ident, Sql};
use crate::table::{Collation, ColumnLimit, StoredColumn, TableName};
use crate::value::{ColumnType, Value};

/// Types that have no `=` operator, or one that compares areas.
const WITHOUT_EQUALITY: [&str; 9] = ["json", "jsonpath", "xml", "point", "path", "polygon", "box", "circle", "line"];

impl Expressions for Postgres {
    fn literal(&self, value: Value<'_>) -> Sql {
        match value {
            Value::Double(number) if !number.is_finite() => sql!("{}::float8", standard::quoted(number)),
            Value::Bytes(_) => sql!("{}::bytea", standard::quoted(format!("\\x{value}"))),
            _ => standard::literal(value),
        }
    }

    fn read(&self, stored: &Sql, column: &StoredColumn) -> Sql {
        if column.collation.is_some() {
            sql!("CAST({stored} AS text) COLLATE \"default\"", stored)
        } else if column.is_foreign {
            sql!("CAST({stored} AS text)", stored)
        } else {
            stored.clone()
        }
    }

    fn copy(&self, stored: &Sql, column: &StoredColumn) -> Sql {
        self.read(stored, column)
    }

    fn write(&self, value: &Sql, column: &StoredColumn) -> Sql {
        if column.is_foreign { self.cast_text(value, column) } else { value.clone() }
    }

    fn cast_text(&self, text: &Sql, column: &StoredColumn) -> Sql {
        sql!("CAST({text} AS {})", standard::declared_type(column), text)
    }

    fn collated(&self, value: &Sql, column: &StoredColumn) -> Sql {
        if let Some(Collation::Nondeterministic(name)) = &column.collation {
            sql!("{} COLLATE {}", self.write(value, column), Sql::unchecked(name))
        } else if column.limits.contains(&ColumnLimit::SinglePrecision) {
            sql!("CAST({value} AS real)", value)
        } else {
            self.write(value, column)
        }
    }

    fn ordered(&self, stored: &Sql, _: &StoredColumn) -> Sql {
        stored.clone()
    }

    fn sort_key(&self, expression: &Sql, _: ColumnType) -> Sql {
        expression.clone()
    }

    fn is_at_least(&self, expression: &Sql, floor: &Sql, _: ColumnType) -> Sql {
        sql!("{expression} >= {floor}", expression, floor)
    }

    fn is_not_before(&self, time: &Sql, floor: &Sql) -> Sql {
        sql!("{time} >= {floor}", time, floor)
    }

    fn equals_exactly(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        let word = DeclaredType::parse(&column.declared).word;
        let collated_equality = sql!("{stored} = {}", self.collated(value, column), stored);
        if column.declared.ends_with("[]") || WITHOUT_EQUALITY.contains(&word) {
            is_same_text(stored, value, column)
        } else if column.collation.is_some() || word.ends_with("citext") || word == "interval" {
            sql!("{collated_equality} AND {}", is_same_text(stored, value, column), collated_equality)
        } else {
            collated_equality
        }
    }

    fn equals_copy(&self, stored: &Sql, copy: &Sql, column: &StoredColumn) -> Sql {
        self.equals_exactly(stored, copy, column)
    }

    fn is_same(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        if column.column_type.is_text() {
            is_same_text(stored, value, column)
        } else {
            self.equals_exactly(stored, value, column)
        }
    }

    fn would_change(&self, value: &Sql, column: &StoredColumn) -> Option<Sql> {
        if !column.fields.is_empty() {
            return composite::would_change(value, column);
        }
        let lossless = Sql::unchecked(column.lossless_type.as_ref()?);
        let declared = standard::declared_type(column);
        let exact = sql!("CAST({value} AS {lossless})", value, lossless);
        // An array of domains refuses a long element in a literal, but truncates one in an array value.
        let given = if matches!(lossless.as_str(), "text[]" | "bpchar[]") { &exact } else { value };
        let differs = sql!(
            "CAST(CAST(CAST({given} AS {declared}) AS text) AS {lossless}) <> {exact}",
            given,
            declared,
            lossless,
            exact
        );
        // A bare number is in the column's own unit: 5 is five days for `interval day`.
        let is_interval = lossless.as_str() == "interval";
        Some(if is_interval { sql!("({differs} AND {value} !~ '^[+-]?[0-9]+$')", differs, value) } else { differs })
    }

    fn grouping_key(&self, value: &Sql, column: &StoredColumn) -> Sql {
        self.collated(value, column)
    }

    fn comparable(&self, column: &StoredColumn, other: &StoredColumn) -> Sql {
        let is_text = |column: &StoredColumn| column.column_type.is_text() && !column.is_foreign;
        let name = Sql::of(Ident(&column.name));
        match (is_text(column), is_text(other)) {
            (true, false) => self.cast_text(&name, other),
            (false, true) => sql!("CAST({name} AS text)", name),
            (true, true) | (false, false) => name,
        }
    }

    /// A plain list would become a chain of ORs.
    fn is_among_tuples(&self, columns: &[Sql], tuples: &[Vec<Sql>]) -> Sql {
        sql!("({}) IN (VALUES {})", Sql::list(columns), standard::tuple_list(tuples))
    }
}

/// The condition that `stored` is exactly what the text `value` would become, even where `=` ignores differences.
fn is_same_text(stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
    if column.is_foreign {
        sql!("CAST({stored} AS text) = CAST({} AS text) COLLATE \"C\"", Postgres.cast_text(value, column), stored)
    } else if column.collation.is_some() {
        sql!("{stored} = {value} COLLATE \"C\"", stored, value)
    } else {
        sql!("{stored} = {value}", stored, value)
    }
}

impl Statements for Postgres {
    fn limited(&self, query: &Sql, rows: u64) -> Sql {
        standard::limited(query, rows)
    }

    fn savepoint(&self, name: &'static str) -> Savepoint {
        standard::savepoint(name)
    }

    fn session(&self) -> SessionStatements {
        SessionStatements {
            allow_hash_joins: None,
            commit_asynchronously: Some("SET LOCAL synchronous_commit = off"),
            check_deferred_constraints: Some("SET CONSTRAINTS ALL IMMEDIATE"),
            prepare_source: None,
            begin_snapshot: &["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"],
        }
    }

    fn update(&self, table: &TableName, assignments: &[Assignment], from: &Sql, condition: &Sql) -> Sql {
        standard::update_from(table, assignments, from, condition)
    }

    fn delete(&self, table: &TableName, condition: &Sql) -> Sql {
        sql!("DELETE FROM {table} WHERE {condition}", table, condition)
    }

    fn delete_matched(&self, table: &TableName, _: &[String], from: &Sql, condition: &Sql) -> Sql {
        sql!("DELETE FROM {table} AS m USING {from}\nWHERE {condition}", table, from, condition)
    }

    fn overriding_identity(&self) -> &'static str {
        " OVERRIDING SYSTEM VALUE"
    }

    fn truncate(&self, table: &TableName) -> Sql {
        sql!("TRUNCATE TABLE {table}", table)
    }

    fn clear(&self, table: &TableName) -> Sql {
        self.truncate(table)
    }

    fn analyze(&self, table: &TableName, columns: &[&str]) -> Option<Sql> {
        Some(sql!("ANALYZE {table} ({})", Sql::idents(columns), table))
    }

    /// Without an index, one underestimated row count would make a nested loop scan a table once for each outer row.
    fn expect_indexes(&self, has_indexes: bool, in_transaction: bool) -> Option<Sql> {
        let scope = if in_transaction { "LOCAL" } else { "SESSION" };
        Some(sql!("SET {scope} enable_nestloop = {}", if has_indexes { "on" } else { "off" }, scope))
    }

    fn refresh_statistics(&self, table: &TableName) -> Option<Sql> {
        Some(sql!("ANALYZE {table}", table))
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    /// A rewritten table looks empty to an older snapshot. Unlike a query, LOCK does not take the snapshot yet.
    fn lock_for_snapshot(&self, table: &TableName, wait: bool) -> Option<Sql> {
        Some(sql!("LOCK TABLE {table} IN ACCESS SHARE MODE{}", if wait { "" } else { " NOWAIT" }, table))
    }
}
