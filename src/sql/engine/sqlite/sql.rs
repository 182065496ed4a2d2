//! SQLite's expressions and statements.

use super::values::as_real;
use super::{Sqlite, order};
use crate::sql::engine::{Expressions, Savepoint, SessionStatements, Statements, standard};
use crate::sql::{Assignment, Ident, Sql};
use crate::table::{StoredColumn, TableName};
use crate::value::{ColumnType, Value};

impl Expressions for Sqlite {
    fn literal(&self, value: Value<'_>) -> Sql {
        match value {
            Value::Text(text) if text.contains('\0') => {
                sql!("CAST({} AS text)", standard::literal(Value::Bytes(text.as_bytes())))
            }
            // SQLite's parsing of a long numeral may be off by one bit.
            Value::Double(number) if number.is_finite() => sql!("xmlstage_real('{}')", standard::literal(value)),
            Value::Double(number) if number.is_infinite() => Sql::of(if number > 0.0 { "1e999" } else { "-1e999" }),
            Value::Decimal(number) if number.to_integer().is_none() && as_real(number).is_none() => {
                standard::quoted(number)
            }
            Value::Date(_) => standard::quoted(value),
            Value::Timestamp(micros) => standard::quoted(standard::timestamp_text(micros)),
            _ => standard::literal(value),
        }
    }

    fn read(&self, stored: &Sql, _: &StoredColumn) -> Sql {
        stored.clone()
    }

    fn copy(&self, stored: &Sql, _: &StoredColumn) -> Sql {
        stored.clone()
    }

    fn write(&self, value: &Sql, _: &StoredColumn) -> Sql {
        value.clone()
    }

    fn cast_text(&self, text: &Sql, _: &StoredColumn) -> Sql {
        text.clone()
    }

    fn collated(&self, value: &Sql, _: &StoredColumn) -> Sql {
        value.clone()
    }

    /// A timestamp is stored as text, often with a `T` and a `Z`.
    fn ordered(&self, stored: &Sql, column: &StoredColumn) -> Sql {
        match column.column_type {
            ColumnType::Timestamp => sql!("rtrim(replace({stored}, 'T', ' '), 'Z')", stored),
            _ => stored.clone(),
        }
    }

    fn sort_key(&self, expression: &Sql, column_type: ColumnType) -> Sql {
        if order::needs_key(column_type) { order::key(expression) } else { expression.clone() }
    }

    fn is_at_least(&self, expression: &Sql, floor: &Sql, column_type: ColumnType) -> Sql {
        if order::needs_key(column_type) {
            order::is_at_least(expression, floor)
        } else {
            sql!("{expression} >= {floor}", expression, floor)
        }
    }

    /// A Julian day is exact only to the millisecond, so the floor is lowered by two milliseconds.
    fn is_not_before(&self, time: &Sql, floor: &Sql) -> Sql {
        sql!(
            "{time} IS NOT NULL
             AND (typeof({time}) <> 'text' OR coalesce(julianday({time}) >= julianday({floor}) - 2e-8, 1))",
            time,
            floor
        )
    }

    fn equals_exactly(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        let equality = sql!("{stored} = {value}", stored, value);
        if column.is_foreign || !column.column_type.is_text() {
            return equality;
        }
        sql!("{equality} AND {equality} COLLATE BINARY", equality)
    }

    fn equals_copy(&self, stored: &Sql, copy: &Sql, column: &StoredColumn) -> Sql {
        self.equals_exactly(stored, copy, column)
    }

    fn is_same(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        self.equals_exactly(stored, value, column)
    }

    fn would_change(&self, _: &Sql, _: &StoredColumn) -> Option<Sql> {
        None
    }

    fn grouping_key(&self, value: &Sql, _: &StoredColumn) -> Sql {
        value.clone()
    }

    fn comparable(&self, column: &StoredColumn, _: &StoredColumn) -> Sql {
        Sql::of(Ident(&column.name))
    }

    /// A bare VALUES list would cause a full table scan.
    fn is_among_tuples(&self, columns: &[Sql], tuples: &[Vec<Sql>]) -> Sql {
        sql!("({}) IN (SELECT * FROM (VALUES {}))", Sql::list(columns), standard::tuple_list(tuples))
    }
}

impl Statements for Sqlite {
    fn limited(&self, query: &Sql, rows: u64) -> Sql {
        standard::limited(query, rows)
    }

    fn savepoint(&self, name: &'static str) -> Savepoint {
        standard::savepoint(name)
    }

    fn session(&self) -> SessionStatements {
        SessionStatements {
            allow_hash_joins: None,
            commit_asynchronously: None,
            check_deferred_constraints: None,
            prepare_source: None,
            begin_snapshot: &["BEGIN"],
        }
    }

    fn update(&self, table: &TableName, assignments: &[Assignment], from: &Sql, condition: &Sql) -> Sql {
        standard::update_from(table, assignments, from, condition)
    }

    fn delete(&self, table: &TableName, condition: &Sql) -> Sql {
        sql!("DELETE FROM {table} WHERE {condition}", table, condition)
    }

    /// A DELETE cannot have a join, and not every table has row ids.
    fn delete_matched(&self, table: &TableName, identity: &[String], from: &Sql, condition: &Sql) -> Sql {
        let columns = Sql::list(identity.iter().map(|name| sql!("{} COLLATE BINARY", Ident(name))));
        let matched = Sql::list(identity.iter().map(|name| sql!("m.{}", Ident(name))));
        sql!(
            "DELETE FROM {table} WHERE ({columns}) IN (SELECT {matched} FROM {from}\nJOIN {table} AS m ON {condition})",
            table,
            columns,
            matched,
            from,
            condition
        )
    }

    fn overriding_identity(&self) -> &'static str {
        ""
    }

    fn truncate(&self, table: &TableName) -> Sql {
        self.clear(table)
    }

    fn clear(&self, table: &TableName) -> Sql {
        sql!("DELETE FROM {table}", table)
    }

    fn analyze(&self, _: &TableName, _: &[&str]) -> Option<Sql> {
        None
    }

    fn expect_indexes(&self, _: bool, _: bool) -> Option<Sql> {
        None
    }

    fn refresh_statistics(&self, _: &TableName) -> Option<Sql> {
        None
    }

    /// SQLite has only one writer at a time.
    fn for_update(&self) -> &'static str {
        ""
    }

    /// A snapshot covers the schema too.
    fn lock_for_snapshot(&self, _: &TableName, _: bool) -> Option<Sql> {
        None
    }
}
