//! MySQL's DDL.

use super::Mysql;
use crate::sql::engine::{Definitions, TypeChange, standard};
use crate::sql::{Ident, Sql, alter};
use crate::table::{ForeignKey, StoredColumn, TableName};
use crate::value::ColumnType;

impl Definitions for Mysql {
    fn migrations(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../migrations/mysql/0001_ledger.sql"),
            include_str!("../../../../migrations/mysql/0002_retries_and_edits.sql"),
            include_str!("../../../../migrations/mysql/0003_journal.sql"),
            include_str!("../../../../migrations/mysql/0004_versions.sql"),
            include_str!("../../../../migrations/mysql/0005_observations.sql"),
            include_str!("../../../../migrations/mysql/0006_replays.sql"),
        ]
    }

    fn script_preamble(&self) -> &'static str {
        "SET NAMES utf8mb4;\nSET SESSION sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES';\n"
    }

    fn column_definition(&self, column: &StoredColumn) -> Sql {
        standard::column_definition(column)
    }

    fn id_definition(&self, column: &StoredColumn) -> Sql {
        sql!("{} PRIMARY KEY", standard::column_definition(column))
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

    /// The column is invisible, so `SELECT *` does not show it.
    fn hidden_key(&self) -> Option<&'static str> {
        self.requires_primary_key.then_some("\"_row\" bigint NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY")
    }

    /// MySQL and MariaDB each run one of the two comments, for their own name of the exact collation.
    fn table_options(&self) -> &'static str {
        " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 \
         /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */"
    }

    fn add_columns(&self, table: &TableName, columns: &[StoredColumn]) -> Vec<Sql> {
        standard::add_columns(table, columns)
    }

    fn retype_columns(&self, table: &TableName, changes: &[TypeChange]) -> Vec<Sql> {
        let clauses = changes.iter().map(|change| sql!("MODIFY {}", standard::column_definition(&change.new)));
        let mut statements = alter(table, &clauses.collect::<Vec<Sql>>());
        for TypeChange { old, .. } in changes.iter().filter(|change| change.becomes_text()) {
            let name = Sql::of(Ident(&old.name));
            statements.extend(to_xsd_notation(&name, old.column_type).map(|converted| {
                sql!("UPDATE {table} SET {name} = {converted} WHERE {name} IS NOT NULL", table, name, converted)
            }));
        }
        statements
    }

    fn as_xsd_text(&self, value: &Sql, column_type: ColumnType) -> Sql {
        let text = sql!("CAST({value} AS char)", value);
        to_xsd_notation(&text, column_type).unwrap_or(text)
    }

    fn add_primary_key(&self, _: &TableName, _: Ident<'_>) -> Option<Sql> {
        None
    }

    /// An index has at most 3,072 bytes, so it covers only a prefix of each text.
    fn create_index(&self, table: &TableName, name: Ident<'_>, columns: &[&StoredColumn]) -> Sql {
        let share = (640 / columns.len().max(1) as u32).min(255);
        let parts = columns.iter().map(|column| match column.column_type {
            ColumnType::Text | ColumnType::Binary => sql!("{}({share})", Ident(&column.name), share),
            ColumnType::Varchar(length) => sql!("{}({})", Ident(&column.name), length.min(share)),
            _ => Sql::of(Ident(&column.name)),
        });
        sql!("CREATE INDEX {name} ON {table} ({})", Sql::list(parts), name, table)
    }

    /// MySQL would go on indexing the whole column, which a long text does not allow.
    fn drop_index_before_widening(&self, table: &TableName, name: Ident<'_>) -> Option<Sql> {
        Some(sql!("DROP INDEX {name} ON {table}", name, table))
    }

    fn indexes_any_value(&self, _: &[ColumnType]) -> bool {
        true
    }

    fn add_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        standard::add_foreign_key(table, key)
    }

    fn drop_foreign_key(&self, table: &TableName, _: &StoredColumn, key: &ForeignKey) -> Vec<Sql> {
        alter(table, &[sql!("DROP FOREIGN KEY {}", standard::foreign_key_name(table, key))])
    }

    fn store_uncompressed(&self, _: &TableName, _: &str) -> Option<Sql> {
        None
    }
}

/// Converts MySQL's text for a value of type `old` to XSD notation. `None` if the two notations agree.
fn to_xsd_notation(text: &Sql, old: ColumnType) -> Option<Sql> {
    let trimmed = standard::without_trailing_zeros(text);
    match old {
        ColumnType::Boolean => Some(standard::boolean_text(text)),
        ColumnType::Timestamp => Some(sql!("concat(replace({trimmed}, ' ', 'T'), 'Z')", trimmed)),
        ColumnType::Decimal(_, 1..) => Some(trimmed),
        _ => None,
    }
}
