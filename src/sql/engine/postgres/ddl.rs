//! PostgreSQL's DDL.

use super::Postgres;
use crate::sql::engine::{Definitions, TypeChange, standard};
use crate::sql::{Ident, Sql, alter};
use crate::table::{ForeignKey, StoredColumn, TableName};
use crate::value::ColumnType;

/// A little below the size of the largest entry that an index accepts.
const MAX_INDEXED_BYTES: u64 = 2500;

impl Definitions for Postgres {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/postgres/0001_ledger.sql"),
            include_str!("../../../../migrations/postgres/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/postgres/0003_journal.sql"),
            include_str!("../../../../migrations/postgres/0004_versions.sql"),
            include_str!("../../../../migrations/postgres/0005_observations.sql"),
            include_str!("../../../../migrations/postgres/0006_replays.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        ""
    }

    fn column_definition(&self, column: &StoredColumn) -> Sql {
        standard::column_definition(column)
    }

    /// The primary key is added later, since it builds three times faster after the rows are loaded.
    fn id_definition(&self, column: &StoredColumn) -> Sql {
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

    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<Sql> {
        standard::add_columns(table, columns)
    }

    fn retype_columns(&self, table: &TableName, changes: &[TypeChange]) -> Vec<Sql> {
        let clause = |change: &TypeChange| {
            let name = Sql::of(Ident(&change.old.name));
            let clause = sql!("ALTER COLUMN {name} TYPE {}", standard::declared_type(&change.new), name);
            if change.becomes_text() {
                sql!("{clause} USING {}", self.as_xsd_text(&name, change.old.column_type), clause)
            } else {
                clause
            }
        };
        alter(table, &changes.iter().map(clause).collect::<Vec<Sql>>())
    }

    fn as_xsd_text(&self, value: &Sql, column_type: ColumnType) -> Sql {
        match column_type {
            ColumnType::Timestamp => {
                let in_utc = sql!("to_char({value} AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US')", value);
                sql!("{} || 'Z'", standard::without_trailing_zeros(&in_utc))
            }
            ColumnType::Date => sql!("to_char({value}, 'YYYY-MM-DD')", value),
            ColumnType::Decimal(..) | ColumnType::Numeric => sql!("trim_scale({value})::text", value),
            // A cast to numeric would round to 15 digits; the text has them all.
            ColumnType::Double => sql!("replace({value}::text::numeric::text, 'Infinity', 'INF')", value),
            _ => sql!("{value}::text", value),
        }
    }

    fn add_primary_key(&self, table: &TableName, name: Ident<'_>) -> Option<Sql> {
        Some(sql!("ALTER TABLE {table} ADD CONSTRAINT {name} PRIMARY KEY (\"_id\")", table, name))
    }

    fn create_index(&self, table: &TableName, name: Ident<'_>, columns: &[&StoredColumn]) -> Sql {
        standard::create_index(table, name, columns)
    }

    fn drop_index_before_widening(&self, _: &TableName, _: Ident<'_>) -> Option<Sql> {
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

    fn add_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        standard::add_foreign_key(table, key)
    }

    fn drop_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        alter(table, &[sql!("DROP CONSTRAINT IF EXISTS {}", standard::foreign_key_name(table, key))])
    }

    fn store_uncompressed(&self, table: &TableName, column: &str) -> Option<Sql> {
        Some(sql!("ALTER TABLE {table} ALTER COLUMN {} SET STORAGE EXTERNAL", Ident(column), table))
    }
}
