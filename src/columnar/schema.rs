//! Column types as Arrow and Parquet hold them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use crate::value::{Capacity, ColumnType};

/// Most readers take no wider decimal.
const MAX_PRECISION: u32 = 38;
const DEFAULT_SCALE: u32 = 18;
/// The key of a field's metadata.
const PATH: &str = "xml_path";

pub const CAPACITY: Capacity = Capacity {
    engine: "Parquet",
    digits: |column| {
        let (precision, scale) = decimal_size(column);
        (precision - scale, scale)
    },
    ..Capacity::UNLIMITED
};

/// The precision and the scale that an exact number gets.
fn decimal_size(column: ColumnType) -> (u32, u32) {
    match column {
        ColumnType::Decimal(precision @ ..=MAX_PRECISION, scale) if scale <= MAX_PRECISION => {
            (precision.max(scale).max(1), scale)
        }
        ColumnType::Decimal(_, scale) => (MAX_PRECISION, scale.min(DEFAULT_SCALE)),
        ColumnType::Whole => (MAX_PRECISION, 0),
        _ => (MAX_PRECISION, DEFAULT_SCALE),
    }
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub column_type: ColumnType,
    /// Where its values stand in the documents.
    pub path: Option<String>,
}

#[derive(Debug, Clone)]
pub struct TableSchema {
    pub name: String,
    pub arrow: SchemaRef,
}

impl TableSchema {
    pub fn new(name: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        let field = |Column { name, column_type, path }: Column| {
            let metadata: HashMap<String, String> = path.map(|path| (PATH.to_owned(), path)).into_iter().collect();
            Field::new(name, data_type(column_type), true).with_metadata(metadata)
        };
        let fields: Vec<Field> = columns.into_iter().map(field).collect();
        Self { name: name.to_owned(), arrow: Arc::new(Schema::new(fields)) }
    }

    /// For a table whose values are not from XML.
    pub fn plain(name: &str, columns: &[(&str, ColumnType)]) -> Self {
        Self::new(
            name,
            columns.iter().map(|&(name, column_type)| Column { name: name.to_owned(), column_type, path: None }),
        )
    }
}

fn data_type(column_type: ColumnType) -> DataType {
    match column_type {
        ColumnType::Text | ColumnType::Varchar(_) => DataType::Utf8,
        ColumnType::Integer => DataType::Int32,
        ColumnType::BigInt => DataType::Int64,
        ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => {
            let (precision, scale) = decimal_size(column_type);
            DataType::Decimal128(precision as u8, scale as i8)
        }
        ColumnType::Double => DataType::Float64,
        ColumnType::Boolean => DataType::Boolean,
        ColumnType::Date => DataType::Date32,
        ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        ColumnType::Binary | ColumnType::Checksum => DataType::Binary,
    }
}
