//! Typed values and column types: the one model that XML and all three engines are mapped to.

mod binary;
mod cast;
mod cell;
mod checksum;
mod column_type;
mod convert;
mod decimal;
mod null_values;
mod page;
mod page_cache;
mod repertoire;
mod rows;
mod spool;
pub mod time;
mod time_format;

use std::fmt;

pub use binary::{decode_base64, decode_hex};
pub use cast::{Notation, normalize_timestamp};
pub use checksum::{Checksum, Digest, digest};
pub use column_type::ColumnType;
pub use convert::{Capacity, CastWarning, Converter, SUPPORTED_DAYS, parse_boolean, parse_double};
pub use decimal::Decimal;
pub use null_values::NullValues;
pub use page::Page;
pub use page_cache::PageCache;
pub use repertoire::Repertoire;
pub use rows::{ColumnIndex, ColumnValues, MAX_RETAINED_BYTES, OpenRow, Row, Rows, RowsEnd};
pub use spool::{Cursor, Spool};
pub use time_format::TimeFormat;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Text(&'a str),
    Integer(i64),
    Decimal(Decimal<'a>),
    Double(f64),
    Boolean(bool),
    /// Days since 1970-01-01.
    Date(i32),
    /// Microseconds since 1970-01-01T00:00:00Z.
    Timestamp(i64),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Returns the bytes if there are exactly `LENGTH` of them, as in a checksum.
    pub fn as_array<const LENGTH: usize>(self) -> Option<[u8; LENGTH]> {
        if let Self::Bytes(bytes) = self { bytes.try_into().ok() } else { None }
    }

    pub fn as_integer(self) -> Option<i64> {
        match self {
            Self::Integer(number) | Self::Timestamp(number) => Some(number),
            _ => None,
        }
    }

    /// Compares two numbers of any length, or two times. Returns `None` for any other pair.
    pub fn compare(self, other: Value<'_>) -> Option<std::cmp::Ordering> {
        let micros = |value: Value<'_>| match value {
            Value::Date(days) => Some(i128::from(days) * i128::from(time::SECONDS_PER_DAY * time::MICROS_PER_SECOND)),
            Value::Timestamp(micros) => Some(micros.into()),
            _ => None,
        };
        match (self, other) {
            (Self::Double(left), Value::Double(right)) => left.partial_cmp(&right),
            (Self::Date(_) | Self::Timestamp(_), _) => Some(micros(self)?.cmp(&micros(other)?)),
            _ => Some(Decimal::parse(&self.to_string())?.cmp(&Decimal::parse(&other.to_string())?)),
        }
    }

    /// The approximate size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 16,
        }
    }

    pub fn count(count: u64) -> Self {
        Self::Integer(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The canonical form: each value has exactly one representation, which is valid XSD notation.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => Ok(()),
            Self::Text(text) => out.write_str(text),
            Self::Integer(number) => number.fmt(out),
            Self::Decimal(number) => number.fmt(out),
            Self::Double(f64::INFINITY) => out.write_str("INF"),
            Self::Double(f64::NEG_INFINITY) => out.write_str("-INF"),
            // Adding zero turns -0 into 0.
            Self::Double(number) => (number + 0.0).fmt(out),
            Self::Boolean(truth) => truth.fmt(out),
            Self::Date(days) => time::date_of(days).fmt(out),
            Self::Timestamp(micros) => write!(out, "{}Z", time::date_time_of(micros)),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
        }
    }
}
