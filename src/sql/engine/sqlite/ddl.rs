//! SQLite's DDL.

use super::Sqlite;
use crate::shape::table::{ForeignKey, StoredColumn, TableName};
use crate::sql::engine::{Definitions, Retyped, standard};
use crate::sql::{alter, quote, text_literal};
use crate::value::ColumnType;

impl Definitions for Sqlite {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/sqlite/0001_ledger.sql"),
            include_str!("../../../../migrations/sqlite/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/sqlite/0003_journal.sql"),
            include_str!("../../../../migrations/sqlite/0004_versions.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        ""
    }

    /// The `NULL` marks the end of the type, for [`edit_schema`].
    fn column_definition(&self, column: &StoredColumn) -> String {
        format!("{} NULL", standard::column_definition(column).trim_end())
    }

    /// Only this spelling makes the column SQLite's own row id.
    fn id_definition(&self, column: &StoredColumn) -> String {
        format!("{} integer PRIMARY KEY", quote(&column.name))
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
        let add = |column: &StoredColumn| alter(table, &[format!("ADD COLUMN {}", self.column_definition(column))]);
        columns.iter().flat_map(add).collect()
    }

    fn retype_columns(&self, table: &TableName, changes: &[Retyped]) -> Vec<String> {
        let mut statements = Vec::new();
        for Retyped { old, new } in changes {
            statements.extend(edit_schema(table, &self.column_definition(old), &self.column_definition(new)));
        }
        // An UPDATE casts every column of a row to its new type, in SQLite's own spelling. So one must do them all.
        let respell = |Retyped { old, .. }: &Retyped| {
            let name = quote(&old.name);
            format!("{name} = CASE WHEN {name} IS NOT NULL THEN {} END", as_text(&name, old.column_type))
        };
        let assignments: Vec<String> = changes.iter().filter(|change| change.becomes_text()).map(respell).collect();
        if !assignments.is_empty() {
            statements.push(format!("UPDATE {} SET {}", table.sql(), assignments.join(", ")));
        }
        statements
    }

    fn as_xsd_text(&self, value: &str, column_type: ColumnType) -> String {
        as_text(value, column_type)
    }

    fn add_primary_key(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }

    /// The table's name takes no schema here.
    fn create_index(&self, table: &TableName, name: &str, columns: &[&StoredColumn]) -> String {
        standard::create_index(&quote(&table.name), name, columns)
    }

    fn drop_outgrown_index(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }

    fn indexes_any_value(&self, _: &[ColumnType]) -> bool {
        true
    }

    fn add_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        let plain = self.column_definition(column);
        edit_schema(table, &plain, &format!("{plain} {}", standard::references(key)))
    }

    fn drop_foreign_key(&self, table: &TableName, column: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        let plain = self.column_definition(column);
        edit_schema(table, &format!("{plain} {}", standard::references(key)), &plain)
    }

    fn store_uncompressed(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }
}

/// A column's value in XSD's notation.
fn as_text(name: &str, column_type: ColumnType) -> String {
    match column_type {
        ColumnType::Boolean => standard::boolean_text(name),
        ColumnType::Timestamp => {
            format!("replace(CASE WHEN {name} LIKE '%.%' THEN rtrim({name}, '0') ELSE {name} END, ' ', 'T') || 'Z'")
        }
        _ => format!("xmlstage_text({name})"),
    }
}

/// SQLite cannot alter a column, and making the table anew would cost users their views and indexes.
/// So its stored definition is edited, as SQLite's manual describes for changes that leave the rows readable.
fn edit_schema(table: &TableName, old: &str, new: &str) -> Vec<String> {
    let (name, old, new) = (text_literal(&table.name), text_literal(old), text_literal(new));
    vec![
        "PRAGMA writable_schema = ON".to_owned(),
        format!("UPDATE sqlite_schema SET sql = replace(sql, {old}, {new}) WHERE type = 'table' AND name = {name}"),
        "PRAGMA writable_schema = RESET".to_owned(),
        // Any DDL makes other connections read the schema again.
        "CREATE VIEW xmlstage_schema_changed AS SELECT 1".to_owned(),
        "DROP VIEW xmlstage_schema_changed".to_owned(),
    ]
}
