//! SQLite's expressions and statements.

use super::connection::as_real;
use super::{Sqlite, order};
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::engine::{Expressions, Statements, standard};
use crate::sql::{Assignment, quote};
use crate::value::{ColumnType, Value};

impl Expressions for Sqlite {
    fn literal(&self, value: Value<'_>) -> String {
        match value {
            Value::Text(text) if text.contains('\0') => format!("CAST(X'{}' AS text)", Value::Bytes(text.as_bytes())),
            // SQLite's own reading of a long numeral may be off by one bit.
            Value::Double(number) if number.is_finite() => format!("xmlstage_real('{number:e}')"),
            Value::Double(number) if number.is_infinite() => format!("{}e999", number.signum()),
            Value::Decimal(number) if number.to_integer().is_none() && as_real(number).is_none() => {
                format!("'{number}'")
            }
            Value::Date(_) => format!("'{value}'"),
            Value::Timestamp(micros) => format!("'{}'", standard::timestamp_text(micros)),
            _ => standard::literal(value),
        }
    }

    fn read(&self, stored: &str, _: &StoredColumn) -> String {
        stored.to_owned()
    }

    fn copy(&self, stored: &str, _: &StoredColumn) -> String {
        stored.to_owned()
    }

    fn write(&self, ours: &str, _: &StoredColumn) -> String {
        ours.to_owned()
    }

    fn parsed_for(&self, text: &str, _: &StoredColumn) -> String {
        text.to_owned()
    }

    fn collated(&self, ours: &str, _: &StoredColumn) -> String {
        ours.to_owned()
    }

    /// An instant is text, often with a T and a Z.
    fn ordered(&self, stored: &str, column: &StoredColumn) -> String {
        match column.column_type {
            ColumnType::Timestamp => format!("rtrim(replace({stored}, 'T', ' '), 'Z')"),
            _ => stored.to_owned(),
        }
    }

    fn sort_key(&self, expression: &str, column_type: ColumnType) -> String {
        if order::needs_key(column_type) { order::key(expression) } else { expression.to_owned() }
    }

    fn is_at_least(&self, expression: &str, floor: &str, column_type: ColumnType) -> String {
        if order::needs_key(column_type) {
            order::is_at_least(expression, floor)
        } else {
            format!("{expression} >= {floor}")
        }
    }

    /// A Julian day is exact only to the millisecond, so two more are read.
    fn is_not_before(&self, time: &str, floor: &str) -> String {
        format!(
            "{time} IS NOT NULL AND (typeof({time}) <> 'text' OR coalesce(julianday({time}) >= julianday({floor}) - 2e-8, 1))"
        )
    }

    fn equals_exactly(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let near = format!("{stored} = {ours}");
        if column.is_foreign || !column.column_type.is_text() {
            return near;
        }
        format!("{near} AND {near} COLLATE BINARY")
    }

    fn equals_copy(&self, stored: &str, copy: &str, column: &StoredColumn) -> String {
        self.equals_exactly(stored, copy, column)
    }

    fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        self.equals_exactly(stored, ours, column)
    }

    fn would_change(&self, _: &str, _: &StoredColumn) -> Option<String> {
        None
    }

    fn grouping_key(&self, ours: &str, _: &StoredColumn) -> String {
        ours.to_owned()
    }

    fn comparable(&self, column: &StoredColumn, _: &StoredColumn) -> String {
        quote(&column.name)
    }

    /// A bare VALUES list would have the whole table read.
    fn is_among_tuples(&self, columns: &[String], tuples: &[Vec<String>]) -> String {
        format!("({}) IN (SELECT * FROM (VALUES {}))", columns.join(", "), standard::tuple_list(tuples))
    }
}

impl Statements for Sqlite {
    fn update(&self, table: &TableName, assignments: &[Assignment], from: &str, condition: &str) -> String {
        standard::update_from(table, assignments, from, condition)
    }

    fn delete(&self, table: &TableName, condition: &str) -> String {
        format!("DELETE FROM {} WHERE {condition}", table.sql())
    }

    /// A DELETE takes no join, and not every table has row ids.
    fn delete_matched(&self, table: &TableName, identity: &[String], from: &str, condition: &str) -> String {
        let list = |spell: fn(String) -> String| {
            identity.iter().map(|name| spell(quote(name))).collect::<Vec<String>>().join(", ")
        };
        let (own, matched) = (list(|name| format!("{name} COLLATE BINARY")), list(|name| format!("m.{name}")));
        format!(
            "DELETE FROM {0} WHERE ({own}) IN (SELECT {matched} FROM {from}\nJOIN {0} AS m ON {condition})",
            table.sql()
        )
    }

    fn overriding_identity(&self) -> &'static str {
        ""
    }

    fn truncate(&self, table: &TableName) -> String {
        self.clear(table)
    }

    fn clear(&self, table: &TableName) -> String {
        format!("DELETE FROM {}", table.sql())
    }

    fn analyze(&self, _: &TableName, _: &[&str]) -> Option<String> {
        None
    }

    fn expect_indexes(&self, _: bool, _: bool) -> Option<String> {
        None
    }

    fn refresh_statistics(&self, _: &TableName) -> Option<String> {
        None
    }

    fn allow_hash_joins(&self) -> Option<&'static str> {
        None
    }

    fn commit_asynchronously(&self) -> Option<&'static str> {
        None
    }

    fn check_deferred_constraints(&self) -> Option<&'static str> {
        None
    }

    /// There is one writer anyway.
    fn for_update(&self) -> &'static str {
        ""
    }

    fn prepare_source(&self) -> Option<&'static str> {
        None
    }

    fn begin_snapshot(&self) -> &'static [&'static str] {
        &["BEGIN"]
    }

    /// A snapshot covers the schema too.
    fn lock_for_snapshot(&self, _: &TableName, _: bool) -> Option<String> {
        None
    }
}
