//! The types of the columns that are made in MySQL.

use super::Mysql;
use crate::shape::table::{Bound, StoredColumn};
use crate::sql::engine::declared::Declared;
use crate::sql::engine::{Expressions, Readable, Room, Types, standard};
use crate::sql::quote;
use crate::value::ColumnType;

/// Past this a `varchar` would take too much of the 65,535 bytes that a row may declare.
const MAX_VARCHAR: u32 = 4000;
const SPATIAL: [&str; 9] = [
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
    "geomcollection",
];

/// The precision and scale that a number gets. There are at most 65 digits, 30 of them after the point.
pub fn decimal_size(column: ColumnType) -> (u32, u32) {
    match column {
        ColumnType::Decimal(precision, scale) => {
            let kept = scale.min(30);
            ((precision.saturating_sub(scale).saturating_add(kept)).clamp(1, 65), kept)
        }
        ColumnType::Whole => (65, 0),
        _ => (65, 30),
    }
}

impl Types for Mysql {
    fn physical(&self, wanted: ColumnType) -> ColumnType {
        match wanted {
            ColumnType::Varchar(length) if length > MAX_VARCHAR => ColumnType::Text,
            ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => {
                let (precision, scale) = decimal_size(wanted);
                ColumnType::Decimal(precision, scale)
            }
            _ => wanted,
        }
    }

    fn type_name(&self, physical: ColumnType) -> String {
        match physical {
            ColumnType::Text => "longtext".to_owned(),
            ColumnType::Timestamp => "datetime(6)".to_owned(),
            ColumnType::Binary => "longblob".to_owned(),
            ColumnType::Checksum => "binary(32)".to_owned(),
            _ => standard::type_name(physical),
        }
    }

    /// InnoDB moves a value out of the page only if its column is declared over 255 bytes.
    fn room(&self, physical: ColumnType) -> Room {
        let ColumnType::Varchar(length) = physical else { return Room { inline: 42, declared: 32 } };
        let bytes = 4 * length as usize + 2;
        Room { inline: if length < 64 { bytes.max(42) } else { 42 }, declared: bytes.max(32) }
    }

    fn yields_to_text(&self, physical: ColumnType) -> bool {
        matches!(physical, ColumnType::Varchar(11..))
    }

    /// Some servers make a `timestamp` NOT NULL unless they are told otherwise.
    fn copy_type(&self, column: &StoredColumn) -> String {
        let is_plain_text = column.column_type.is_text() && !column.is_foreign;
        format!("{} NULL", if is_plain_text { "longtext" } else { &column.declared })
    }

    fn readable(&self, column: &StoredColumn) -> Readable {
        let (name, declared) = (quote(&column.name), Declared::parse(&column.declared));
        let is_widened = column.bounds.contains(&Bound::SinglePrecision);
        let (column_type, sql) = match declared.word {
            "bigint" if declared.is_unsigned() => (ColumnType::Decimal(20, 0), name),
            "bit" => (ColumnType::Decimal(20, 0), format!("{name} + 0")),
            _ if is_widened => (ColumnType::Double, format!("{name} + 0e0")),
            _ if column.is_foreign => (column.column_type, self.read(&name, column)),
            _ => (column.column_type, name),
        };
        Readable {
            is_opaque: SPATIAL.contains(&declared.word),
            is_zoneless: column_type == ColumnType::Timestamp && declared.word == "datetime",
            is_widened,
            ..Readable::new(column, column_type, sql)
        }
    }
}
