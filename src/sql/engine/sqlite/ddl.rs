//! SQLite's DDL.

use super::Sqlite;
use crate::sql::engine::{Definitions, TypeChange, standard};
use crate::sql::{Ident, Literal, Sql, alter};
use crate::table::{ForeignKey, StoredColumn, TableName};
use crate::value::ColumnType;

impl Definitions for Sqlite {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/sqlite/0001_ledger.sql"),
            include_str!("../../../../migrations/sqlite/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/sqlite/0003_journal.sql"),
            include_str!("../../../../migrations/sqlite/0004_versions.sql"),
            include_str!("../../../../migrations/sqlite/0005_observations.sql"),
            include_str!("../../../../migrations/sqlite/0006_replays.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        ""
    }

    /// The `NULL` marks the end of the type, for [`edit_schema`].
    fn column_definition(&self, column: &StoredColumn) -> Sql {
        let separator = (!column.declared.is_empty()).then_some(" ");
        sql!("{}{separator}{} NULL", Ident(&column.name), standard::declared_type(column), separator)
    }

    /// Only this spelling makes the column SQLite's own row id.
    fn id_definition(&self, column: &StoredColumn) -> Sql {
        sql!("{} integer PRIMARY KEY", Ident(&column.name))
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
        let add = |column: &StoredColumn| alter(table, &[sql!("ADD COLUMN {}", self.column_definition(column))]);
        columns.iter().flat_map(add).collect()
    }

    fn retype_columns(&self, table: &TableName, changes: &[TypeChange]) -> Vec<Sql> {
        let mut statements = Vec::new();
        for TypeChange { old, new } in changes {
            statements.extend(edit_schema(table, &self.column_definition(old), &self.column_definition(new)));
        }
        // An UPDATE casts every column of a row to its new type, in SQLite's notation, so one UPDATE must convert all.
        let convert = |TypeChange { old, .. }: &TypeChange| {
            let name = Sql::of(Ident(&old.name));
            sql!("{name} = CASE WHEN {name} IS NOT NULL THEN {} END", self.as_xsd_text(&name, old.column_type), name)
        };
        let assignments: Vec<Sql> = changes.iter().filter(|change| change.becomes_text()).map(convert).collect();
        if !assignments.is_empty() {
            statements.push(sql!("UPDATE {table} SET {}", Sql::list(assignments), table));
        }
        statements
    }

    fn as_xsd_text(&self, value: &Sql, column_type: ColumnType) -> Sql {
        match column_type {
            ColumnType::Boolean => standard::boolean_text(value),
            ColumnType::Timestamp => {
                sql!(
                    "replace(CASE WHEN {value} LIKE '%.%' THEN rtrim({value}, '0') ELSE {value} END, ' ', 'T') || 'Z'",
                    value
                )
            }
            _ => sql!("xmlstage_text({value})", value),
        }
    }

    fn add_primary_key(&self, _: &TableName, _: Ident<'_>) -> Option<Sql> {
        None
    }

    /// CREATE INDEX does not allow a schema in the table's name.
    fn create_index(&self, table: &TableName, name: Ident<'_>, columns: &[&StoredColumn]) -> Sql {
        standard::create_index(&TableName::plain(&table.name), name, columns)
    }

    fn drop_index_before_widening(&self, _: &TableName, _: Ident<'_>) -> Option<Sql> {
        None
    }

    fn indexes_any_value(&self, _: &[ColumnType]) -> bool {
        true
    }

    fn add_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        let plain = self.column_definition(column);
        edit_schema(table, &plain, &sql!("{plain} {}", standard::references(key), plain))
    }

    fn drop_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        let plain = self.column_definition(column);
        edit_schema(table, &sql!("{plain} {}", standard::references(key), plain), &plain)
    }

    fn store_uncompressed(&self, _: &TableName, _: &str) -> Option<Sql> {
        None
    }
}

/// SQLite cannot alter a column, and recreating the table would cost users their views and indexes.
/// So the table's stored definition is edited, as SQLite's manual describes for changes that leave the rows readable.
fn edit_schema(table: &TableName, old: &Sql, new: &Sql) -> Vec<Sql> {
    let name = Literal(&table.name);
    let old = Literal(old.as_str());
    let new = Literal(new.as_str());
    vec![
        sql!("PRAGMA writable_schema = ON"),
        sql!(
            "UPDATE sqlite_schema SET sql = replace(sql, {old}, {new}) WHERE type = 'table' AND name = {name}",
            old,
            new,
            name
        ),
        sql!("PRAGMA writable_schema = RESET"),
        // Any DDL makes other connections read the schema again.
        sql!("CREATE VIEW xmlstage_schema_changed AS SELECT 1"),
        sql!("DROP VIEW xmlstage_schema_changed"),
    ]
}
