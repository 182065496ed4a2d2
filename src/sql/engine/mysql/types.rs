//! The column types that xmlstage creates in MySQL, and how it reads the columns of a source.

use super::Mysql;
use crate::sql::engine::declared::DeclaredType;
use crate::sql::engine::{Expressions, ReadableColumn, RowSize, Types, standard};
use crate::sql::{Ident, Sql};
use crate::table::{ColumnLimit, StoredColumn};
use crate::value::ColumnType;

/// A longer `varchar` would take too much of the 65,535 bytes that a row may declare.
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
            ColumnType::Timestamp | ColumnType::LocalTimestamp => "datetime(6)".to_owned(),
            ColumnType::Binary => "longblob".to_owned(),
            ColumnType::Checksum => "binary(32)".to_owned(),
            _ => standard::type_name(physical),
        }
    }

    /// InnoDB moves a value out of the page only if its column is declared over 255 bytes.
    fn column_size(&self, physical: ColumnType) -> RowSize {
        let ColumnType::Varchar(length) = physical else { return RowSize { inline: 42, declared: 32 } };
        let bytes = 4 * length as usize + 2;
        RowSize { inline: if length < 64 { bytes.max(42) } else { 42 }, declared: bytes.max(32) }
    }

    fn falls_back_to_text(&self, physical: ColumnType) -> bool {
        matches!(physical, ColumnType::Varchar(11..))
    }

    /// Some servers make a `timestamp` NOT NULL unless they are told otherwise.
    fn copy_type(&self, column: &StoredColumn) -> String {
        let is_plain_text = column.column_type.is_text() && !column.is_foreign;
        format!("{} NULL", if is_plain_text { "longtext" } else { &column.declared })
    }

    fn readable(&self, column: &StoredColumn) -> ReadableColumn {
        let name = Sql::of(Ident(&column.name));
        let declared = DeclaredType::parse(&column.declared);
        // MySQL would print only six digits of a `float`, so it is selected as a `double`.
        let is_widened = column.limits.contains(&ColumnLimit::SinglePrecision);
        let (column_type, sql) = match declared.word {
            "bigint" if declared.is_unsigned() => (ColumnType::Decimal(20, 0), name),
            "bit" => (ColumnType::Decimal(20, 0), sql!("{name} + 0", name)),
            _ if is_widened => (ColumnType::Double, sql!("{name} + 0e0", name)),
            _ if column.is_foreign => (column.column_type, self.read(&name, column)),
            _ => (column.column_type, name),
        };
        ReadableColumn {
            is_opaque: SPATIAL.contains(&declared.word),
            is_zoneless: column_type == ColumnType::Timestamp && declared.word == "datetime",
            is_widened,
            ..ReadableColumn::new(column, column_type, sql)
        }
    }
}
