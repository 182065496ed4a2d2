//! PostgreSQL's DDL.

use super::Postgres;
use crate::shape::table::{ForeignKey, StoredColumn, TableName};
use crate::sql::engine::{Definitions, Retyped, standard};
use crate::sql::{alter, quote};
use crate::value::ColumnType;

/// A little below the size of the largest entry that an index takes.
const MAX_INDEXED_BYTES: u64 = 2500;

impl Definitions for Postgres {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/postgres/0001_ledger.sql"),
            include_str!("../../../../migrations/postgres/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/postgres/0003_journal.sql"),
            include_str!("../../../../migrations/postgres/0004_versions.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        ""
    }

    fn column_definition(&self, column: &StoredColumn) -> String {
        standard::column_definition(column)
    }

    /// A key is built three times faster once the rows are in.
    fn id_definition(&self, column: &StoredColumn) -> String {
        standard::column_definition(column)
    }

    fn key_type(&self, column: &StoredColumn, _: usize) -> String {
        column.declared.clone()
    }

    fn hidden_key(&self) -> Option<&'static str> {
        None
    }

    fn table_options(&self) -> &'static str {
        ""
    }

    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<String> {
        standard::add_columns(table, columns)
    }

    fn retype_columns(&self, table: &TableName, changes: &[Retyped]) -> Vec<String> {
        let clause = |change: &Retyped| {
            let name = quote(&change.old.name);
            let clause = format!("ALTER COLUMN {name} TYPE {}", change.new.declared);
            if change.becomes_text() {
                format!("{clause} USING {}", as_text(&name, change.old.column_type))
            } else {
                clause
            }
        };
        alter(table, &changes.iter().map(clause).collect::<Vec<String>>())
    }

    fn as_xsd_text(&self, value: &str, column_type: ColumnType) -> String {
        as_text(value, column_type)
    }

    fn add_primary_key(&self, table: &TableName, name: &str) -> Option<String> {
        Some(format!("ALTER TABLE {} ADD CONSTRAINT {name} PRIMARY KEY (\"_id\")", table.sql()))
    }

    fn create_index(&self, table: &TableName, name: &str, columns: &[&StoredColumn]) -> String {
        standard::create_index(&table.sql(), name, columns)
    }

    fn drop_outgrown_index(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }

    fn indexes_any_value(&self, types: &[ColumnType]) -> bool {
        let bytes = |column_type: &ColumnType| match column_type {
            ColumnType::Text | ColumnType::Binary => u64::from(u32::MAX),
            ColumnType::Varchar(length) => 4 * u64::from(*length),
            _ => 32,
        };
        types.iter().map(bytes).sum::<u64>() <= MAX_INDEXED_BYTES
    }

    fn add_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        standard::add_foreign_key(table, key)
    }

    fn drop_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        alter(table, &[format!("DROP CONSTRAINT IF EXISTS {}", standard::foreign_key_name(table, key))])
    }

    fn store_uncompressed(&self, table: &TableName, column: &str) -> Option<String> {
        Some(format!("ALTER TABLE {} ALTER COLUMN {} SET STORAGE EXTERNAL", table.sql(), quote(column)))
    }
}

/// A column's value in XSD's notation.
fn as_text(name: &str, column_type: ColumnType) -> String {
    match column_type {
        ColumnType::Timestamp => {
            let in_utc = format!("to_char({name} AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US')");
            format!("{} || 'Z'", standard::without_trailing_zeros(&in_utc))
        }
        ColumnType::Date => format!("to_char({name}, 'YYYY-MM-DD')"),
        ColumnType::Decimal(..) | ColumnType::Numeric => format!("trim_scale({name})::text"),
        // A cast to numeric would round to 15 digits; the text has them all.
        ColumnType::Double => format!("replace({name}::text::numeric::text, 'Infinity', 'INF')"),
        _ => format!("{name}::text"),
    }
}
