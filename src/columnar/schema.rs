//! Maps column types to Arrow and Parquet types.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use crate::value::{Capacity, ColumnType};

/// Most readers do not support wider decimals.
const MAX_PRECISION: u32 = 38;
const MAX_SCALE: u32 = 18;
/// A decimal with no size starts at this scale, and grows if its values need more. The product of two decimals has the
/// sum of their scales, which would leave two digits before the point at [`MAX_SCALE`].
const INITIAL_SCALE: i8 = 6;
/// The key of the field metadata that holds a column's XML path.
const PATH: &str = "xml_path";

pub const CAPACITY: Capacity = Capacity {
    engine: "Parquet",
    digits: |column| {
        let (precision, scale) = decimal_size(column);
        (precision - scale, scale)
    },
    ..Capacity::UNLIMITED
};

/// The greatest precision and scale of an exact number in Parquet.
fn decimal_size(column: ColumnType) -> (u32, u32) {
    match column {
        ColumnType::Decimal(precision @ ..=MAX_PRECISION, scale) if scale <= MAX_PRECISION => {
            (precision.max(scale).max(1), scale)
        }
        ColumnType::Decimal(_, scale) => (MAX_PRECISION, scale.min(MAX_SCALE)),
        ColumnType::Whole => (MAX_PRECISION, 0),
        _ => (MAX_PRECISION, MAX_SCALE),
    }
}

#[derive(Debug, Clone)]
pub struct ParquetColumn {
    pub name: String,
    pub column_type: ColumnType,
    /// The XML path of the column's values.
    pub path: Option<String>,
}

#[derive(Debug, Clone)]
pub struct TableSchema {
    pub name: String,
    pub arrow: SchemaRef,
}

impl TableSchema {
    pub fn new(name: &str, columns: impl IntoIterator<Item = ParquetColumn>) -> Self {
        let field = |ParquetColumn { name, column_type, path }: ParquetColumn| {
            let metadata: HashMap<String, String> = path.map(|path| (PATH.to_owned(), path)).into_iter().collect();
            Field::new(name, data_type(column_type), true).with_metadata(metadata)
        };
        let fields: Vec<Field> = columns.into_iter().map(field).collect();
        Self { name: name.to_owned(), arrow: Arc::new(Schema::new(fields)) }
    }

    /// The schema of a table whose values do not come from XML.
    pub fn plain(name: &str, columns: &[(&str, ColumnType)]) -> Self {
        let column =
            |&(name, column_type): &(&str, _)| ParquetColumn { name: name.to_owned(), column_type, path: None };
        Self::new(name, columns.iter().map(column))
    }
}

fn data_type(column_type: ColumnType) -> DataType {
    match column_type {
        ColumnType::Text | ColumnType::Varchar(_) => DataType::Utf8,
        ColumnType::Integer => DataType::Int32,
        ColumnType::BigInt => DataType::Int64,
        ColumnType::Numeric => DataType::Decimal128(MAX_PRECISION as u8, INITIAL_SCALE),
        ColumnType::Decimal(..) | ColumnType::Whole => {
            let (precision, scale) = decimal_size(column_type);
            DataType::Decimal128(precision as u8, scale as i8)
        }
        ColumnType::Double => DataType::Float64,
        ColumnType::Boolean => DataType::Boolean,
        ColumnType::Date => DataType::Date32,
        ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        ColumnType::LocalTimestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        ColumnType::Binary | ColumnType::Checksum => DataType::Binary,
    }
}
