//! Converts values to and from SQLite's storage classes.

use rusqlite::types::{ToSqlOutput, Value as Owned, ValueRef};

use crate::sql::engine::standard::{parse, timestamp_text};
use crate::table::StoredColumn;
use crate::value::{ColumnType, Decimal, Value};

/// The double that converts back to `number` exactly, if `number` has at most 15 significant digits.
pub fn as_real(number: Decimal<'_>) -> Option<f64> {
    (number.significant_digits() <= 15).then(|| number.to_string().parse::<f64>().ok())?.filter(|real| real.is_normal())
}

#[inline]
pub fn encode<'a>(value: Value<'a>, column: &StoredColumn) -> ToSqlOutput<'a> {
    let text = |text: String| ToSqlOutput::Owned(Owned::Text(text));
    ToSqlOutput::Borrowed(match value {
        Value::Null => ValueRef::Null,
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        _ if column.column_type.is_text() => return text(value.to_string()),
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Decimal(number) => {
            match number.to_integer().map(ValueRef::Integer).or_else(|| as_real(number).map(ValueRef::Real)) {
                Some(short) => short,
                None => return text(number.to_string()),
            }
        }
        // SQLite would store NULL. Only `convert` reaches this case, since a load refuses NaN.
        Value::Double(number) if number.is_nan() => ValueRef::Text(b"NaN"),
        Value::Double(number) => ValueRef::Real(number),
        Value::Boolean(truth) => ValueRef::Integer(truth.into()),
        Value::Date(_) => return text(value.to_string()),
        Value::Timestamp(micros) => return text(timestamp_text(micros)),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
    })
}

#[inline]
pub fn decode<'a>(stored: ValueRef<'a>, wanted: ColumnType, scratch: &'a mut String) -> Value<'a> {
    *scratch = match (stored, wanted) {
        (ValueRef::Null, _) => return Value::Null,
        (ValueRef::Text(bytes), _) => {
            return str::from_utf8(bytes).map_or(Value::Bytes(bytes), |text| parse(text, wanted));
        }
        (ValueRef::Blob(bytes), _) => return Value::Bytes(bytes),
        (ValueRef::Integer(number), ColumnType::Integer | ColumnType::BigInt) => return Value::Integer(number),
        (ValueRef::Real(number), ColumnType::Double) => return Value::Double(number),
        (ValueRef::Integer(number), _) => number.to_string(),
        (ValueRef::Real(number), _) => Value::Double(number).to_string(),
    };
    parse(scratch, wanted)
}
