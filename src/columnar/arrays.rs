//! Converts rows to Arrow arrays. Each value must already have its column's type.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, BooleanBuilder, PrimitiveBuilder, StringBuilder};
use arrow_array::types::{Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, ArrowPrimitiveType, RecordBatch};
use arrow_schema::{DataType, SchemaRef};

use crate::error::{Error, Result};
use crate::value::{ColumnValues, Decimal, Rows, Value};

pub fn to_batch(schema: &SchemaRef, rows: &Rows) -> Result<RecordBatch> {
    let mut arrays = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let mismatch = || Error::internal(format_args!("a value of {} is no {}", field.name(), field.data_type()));
        arrays.push(array(field.data_type(), rows.column(index)).ok_or_else(mismatch)?);
    }
    RecordBatch::try_new(schema.clone(), arrays).map_err(|cause| Error::internal(cause))
}

/// Returns `None` if a value has another type.
fn array(data_type: &DataType, values: ColumnValues<'_>) -> Option<ArrayRef> {
    match *data_type {
        DataType::Int32 => primitives::<Int32Type>(data_type, values, |value| value.as_integer()?.try_into().ok()),
        DataType::Int64 => primitives::<Int64Type>(data_type, values, Value::as_integer),
        DataType::Timestamp(..) => primitives::<TimestampMicrosecondType>(data_type, values, Value::as_integer),
        DataType::Date32 => primitives::<Date32Type>(data_type, values, |value| match value {
            Value::Date(days) => Some(days),
            _ => None,
        }),
        DataType::Float64 => primitives::<Float64Type>(data_type, values, |value| {
            if let Value::Double(number) = value { Some(number) } else { None }
        }),
        DataType::Decimal128(precision, scale) => {
            primitives::<Decimal128Type>(data_type, values, |value| match value {
                Value::Decimal(number) => unscaled(number, precision.into(), scale.try_into().ok()?),
                _ => None,
            })
        }
        DataType::Boolean => {
            let mut builder = BooleanBuilder::with_capacity(values.len());
            for value in values {
                match value {
                    Value::Null => builder.append_null(),
                    Value::Boolean(truth) => builder.append_value(truth),
                    _ => return None,
                }
            }
            Some(Arc::new(builder.finish()))
        }
        DataType::Utf8 => {
            let mut builder = StringBuilder::with_capacity(values.len(), addressable_bytes(&values)?);
            for value in values {
                match value {
                    Value::Null => builder.append_null(),
                    Value::Text(text) => builder.append_value(text),
                    _ => return None,
                }
            }
            Some(Arc::new(builder.finish()))
        }
        DataType::Binary => {
            let mut builder = BinaryBuilder::with_capacity(values.len(), addressable_bytes(&values)?);
            for value in values {
                match value {
                    Value::Null => builder.append_null(),
                    Value::Bytes(bytes) => builder.append_value(bytes),
                    _ => return None,
                }
            }
            Some(Arc::new(builder.finish()))
        }
        _ => None,
    }
}

fn primitives<'a, T: ArrowPrimitiveType>(
    data_type: &DataType,
    values: ColumnValues<'a>,
    native: impl Fn(Value<'a>) -> Option<T::Native>,
) -> Option<ArrayRef> {
    let mut builder = PrimitiveBuilder::<T>::with_capacity(values.len()).with_data_type(data_type.clone());
    for value in values {
        builder.append_option(if value.is_null() { None } else { Some(native(value)?) });
    }
    Some(Arc::new(builder.finish()))
}

/// The total size of the values, or `None` if an array's 32-bit offsets cannot address it.
fn addressable_bytes(values: &ColumnValues<'_>) -> Option<usize> {
    Some(values.bytes()).filter(|&bytes| i32::try_from(bytes).is_ok())
}

/// The number times ten to the power of `scale`, if it fits.
fn unscaled(number: Decimal<'_>, precision: usize, scale: usize) -> Option<i128> {
    if number.whole.len() + scale > precision {
        return None;
    }
    let padding = scale.checked_sub(number.fraction.len())?;
    let digits = number.whole.bytes().chain(number.fraction.bytes());
    let magnitude = digits.fold(0_i128, |sum, digit| sum * 10 + i128::from(digit - b'0')) * 10_i128.pow(padding as u32);
    Some(if number.negative { -magnitude } else { magnitude })
}
