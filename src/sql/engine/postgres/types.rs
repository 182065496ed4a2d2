//! The column types that xmlstage creates in PostgreSQL, and how it reads the columns of a source.

use super::Postgres;
use crate::sql::engine::{Expressions, ReadableColumn, RowSize, Types, standard};
use crate::sql::{Ident, Sql};
use crate::table::StoredColumn;
use crate::value::ColumnType;

const MAX_VARCHAR: u32 = 10_485_760;

impl Types for Postgres {
    fn physical(&self, wanted: ColumnType) -> ColumnType {
        match wanted {
            ColumnType::Varchar(length) if length > MAX_VARCHAR => ColumnType::Text,
            ColumnType::Decimal(1001.., _) | ColumnType::Whole => ColumnType::Numeric,
            _ => wanted,
        }
    }

    fn type_name(&self, physical: ColumnType) -> String {
        match physical {
            ColumnType::Timestamp => "timestamptz".to_owned(),
            ColumnType::LocalTimestamp => "timestamp without time zone".to_owned(),
            ColumnType::Binary | ColumnType::Checksum => "bytea".to_owned(),
            _ => standard::type_name(physical),
        }
    }

    /// Values of up to 24 bytes stay in the row, and are aligned.
    fn column_size(&self, physical: ColumnType) -> RowSize {
        RowSize { inline: if physical == ColumnType::Checksum { 36 } else { 28 }, declared: 0 }
    }

    fn falls_back_to_text(&self, _: ColumnType) -> bool {
        false
    }

    /// A copy in a user-defined type would keep that type from being dropped.
    fn copy_type(&self, column: &StoredColumn) -> String {
        if column.column_type.is_text() { "text".to_owned() } else { column.declared.clone() }
    }

    fn readable(&self, column: &StoredColumn) -> ReadableColumn {
        let name = Sql::of(Ident(&column.name));
        let declared = column.declared.as_str();
        let (column_type, sql) = match declared {
            "money" => (ColumnType::Numeric, sql!("CAST({name} AS numeric)", name)),
            // A cast would add a mask to every address.
            "inet" => (column.column_type, sql!("abbrev({name})", name)),
            _ if column.is_foreign => (column.column_type, self.read(&name, column)),
            _ => (column.column_type, name),
        };
        let is_zoneless = column_type == ColumnType::Timestamp && declared.ends_with("without time zone");
        ReadableColumn { is_zoneless, ..ReadableColumn::new(column, column_type, sql) }
    }
}
