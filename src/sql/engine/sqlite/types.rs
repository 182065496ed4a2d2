//! The types of the columns that are made in SQLite.

use super::Sqlite;
use crate::shape::table::StoredColumn;
use crate::sql::engine::{Readable, Room, Types, standard};
use crate::sql::quote;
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

    /// 2,000 columns at most.
    fn room(&self, _: ColumnType) -> Room {
        Room { inline: 4, declared: 0 }
    }

    fn yields_to_text(&self, _: ColumnType) -> bool {
        false
    }

    /// The same affinity converts no value a second time, and none converts nothing.
    fn copy_type(&self, column: &StoredColumn) -> String {
        match column.column_type {
            _ if column.is_foreign => String::new(),
            ColumnType::Varchar(_) => "text".to_owned(),
            _ => column.declared.clone(),
        }
    }

    fn readable(&self, column: &StoredColumn) -> Readable {
        let plain = Readable::new(column, column.column_type, quote(&column.name));
        match column.column_type {
            // An instant is text in any notation, which the converter reads and reports on.
            ColumnType::Timestamp => Readable { read_as: ColumnType::Text, is_zoneless: true, ..plain },
            _ => plain,
        }
    }
}
