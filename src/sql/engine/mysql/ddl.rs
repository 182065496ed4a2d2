//! MySQL's DDL.

use super::Mysql;
use crate::shape::table::{ForeignKey, StoredColumn, TableName};
use crate::sql::engine::{Definitions, Retyped, standard};
use crate::sql::{alter, quote};
use crate::value::ColumnType;

impl Definitions for Mysql {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/mysql/0001_ledger.sql"),
            include_str!("../../../../migrations/mysql/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/mysql/0003_journal.sql"),
            include_str!("../../../../migrations/mysql/0004_versions.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        "SET NAMES utf8mb4;\nSET SESSION sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES';\n"
    }

    fn column_definition(&self, column: &StoredColumn) -> String {
        standard::column_definition(column)
    }

    fn id_definition(&self, column: &StoredColumn) -> String {
        format!("{} PRIMARY KEY", standard::column_definition(column))
    }

    /// A primary key has at most 3,072 bytes, and no long type.
    fn key_type(&self, column: &StoredColumn, key_columns: usize) -> String {
        let share = 700 / key_columns.max(1) as u32;
        match column.column_type {
            ColumnType::Binary => format!("varbinary({share})"),
            text if text.is_text() && !ColumnType::Varchar(share).holds(text) => format!("varchar({share})"),
            _ => column.declared.clone(),
        }
    }

    /// `SELECT *` does not show it.
    fn hidden_key(&self) -> Option<&'static str> {
        self.requires_primary_key.then_some("\"_row\" bigint NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY")
    }

    /// MySQL and MariaDB each run one of the two comments, for their own name of the exact collation.
    fn table_options(&self) -> &'static str {
        " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 \
         /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */"
    }

    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<String> {
        standard::add_columns(table, columns)
    }

    fn retype_columns(&self, table: &TableName, changes: &[Retyped]) -> Vec<String> {
        let clauses = changes.iter().map(|change| format!("MODIFY {}", standard::column_definition(&change.new)));
        let mut statements = alter(table, &clauses.collect::<Vec<String>>());
        for Retyped { old, .. } in changes.iter().filter(|change| change.becomes_text()) {
            let name = quote(&old.name);
            statements.extend(
                as_xsd(&name, old.column_type)
                    .map(|respelt| format!("UPDATE {} SET {name} = {respelt} WHERE {name} IS NOT NULL", table.sql())),
            );
        }
        statements
    }

    fn as_xsd_text(&self, value: &str, column_type: ColumnType) -> String {
        let text = format!("CAST({value} AS char)");
        as_xsd(&text, column_type).unwrap_or(text)
    }

    fn add_primary_key(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }

    /// An index has at most 3,072 bytes, so it takes the start of each text.
    fn create_index(&self, table: &TableName, name: &str, columns: &[&StoredColumn]) -> String {
        let share = (640 / columns.len().max(1) as u32).min(255);
        let parts = columns.iter().map(|column| match column.column_type {
            ColumnType::Text | ColumnType::Binary => format!("{}({share})", quote(&column.name)),
            ColumnType::Varchar(length) => format!("{}({})", quote(&column.name), length.min(share)),
            _ => quote(&column.name),
        });
        format!("CREATE INDEX {name} ON {} ({})", table.sql(), parts.collect::<Vec<_>>().join(", "))
    }

    /// MySQL would go on indexing the whole column, which a long text does not allow.
    fn drop_outgrown_index(&self, table: &TableName, name: &str) -> Option<String> {
        Some(format!("DROP INDEX {name} ON {}", table.sql()))
    }

    fn indexes_any_value(&self, _: &[ColumnType]) -> bool {
        true
    }

    fn add_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        standard::add_foreign_key(table, key)
    }

    fn drop_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<String> {
        alter(table, &[format!("DROP FOREIGN KEY {}", standard::foreign_key_name(table, key))])
    }

    fn store_uncompressed(&self, _: &TableName, _: &str) -> Option<String> {
        None
    }
}

/// The text that MODIFY has made of a value, in XSD's notation. `None` if it is in that already.
fn as_xsd(name: &str, old: ColumnType) -> Option<String> {
    let trimmed = standard::without_trailing_zeros(name);
    match old {
        ColumnType::Boolean => Some(standard::boolean_text(name)),
        ColumnType::Timestamp => Some(format!("concat(replace({trimmed}, ' ', 'T'), 'Z')")),
        ColumnType::Decimal(_, 1..) => Some(trimmed),
        _ => None,
    }
}
