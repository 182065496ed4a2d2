//! The column types that xmlstage creates in SQLite, and how it reads the columns of a source.

use super::Sqlite;
use crate::sql::engine::{ReadableColumn, RowSize, Types, standard};
use crate::sql::{Ident, Sql};
use crate::table::StoredColumn;
use crate::value::ColumnType;

impl Types for Sqlite {
    fn physical(&self, wanted: ColumnType) -> ColumnType {
        match wanted {
            ColumnType::Decimal(..) | ColumnType::Whole => ColumnType::Numeric,
            _ => wanted,
        }
    }

    fn type_name(&self, physical: ColumnType) -> String {
        match physical {
            // No declared type means no affinity, so SQLite never turns a long number into a double.
            ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => String::new(),
            _ => standard::type_name(physical),
        }
    }

    /// SQLite limits only the number of columns, to 2,000. This nominal size keeps a table below that.
    fn column_size(&self, _: ColumnType) -> RowSize {
        RowSize { inline: 4, declared: 0 }
    }

    fn falls_back_to_text(&self, _: ColumnType) -> bool {
        false
    }

    /// A copy with the column's affinity is not converted again, and a copy with no affinity is never converted.
    fn copy_type(&self, column: &StoredColumn) -> String {
        match column.column_type {
            _ if column.is_foreign => String::new(),
            ColumnType::Varchar(_) => "text".to_owned(),
            _ => column.declared.clone(),
        }
    }

    fn readable(&self, column: &StoredColumn) -> ReadableColumn {
        let plain = ReadableColumn::new(column, column.column_type, Sql::of(Ident(&column.name)));
        match column.column_type {
            // A timestamp is text in any notation, which the converter reads and reports on.
            ColumnType::Timestamp => ReadableColumn { read_as: ColumnType::Text, is_zoneless: true, ..plain },
            _ => plain,
        }
    }
}
