//! A row's version, in a form that outlasts its row and the type of its column.

use std::cmp::Ordering;

use crate::error::{Error, Result};
use crate::shape::plan::ColumnId;
use crate::table::validity::time_value;
use crate::value::time::{MICROS_PER_SECOND, SECONDS_PER_DAY};
use crate::value::{ColumnType, Converter, Decimal, Row, Value};

/// A number in its canonical spelling, where a time is its microseconds since 1970. The default is no version, which is
/// older than any other. The ledger stores the spelling.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Version(Option<Box<str>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'a> {
    Absent,
    NegativeInfinity,
    Finite(Decimal<'a>),
    Infinity,
    /// PostgreSQL too sorts NaN after every number.
    NotANumber,
}

impl Version {
    /// The first of a row's `columns` that is not NULL.
    pub fn of_row(columns: &[ColumnId], values: Row<'_>) -> Self {
        values.first_of(columns).map_or_else(Self::default, Self::of)
    }

    /// A value that is neither a number nor a time is no version.
    pub fn of(value: Value<'_>) -> Self {
        let spelling = match value {
            Value::Date(days) => (i128::from(days) * i128::from(SECONDS_PER_DAY * MICROS_PER_SECOND)).to_string(),
            Value::Timestamp(micros) => micros.to_string(),
            Value::Integer(_) | Value::Decimal(_) | Value::Double(_) => value.to_string(),
            Value::Null | Value::Text(_) | Value::Boolean(_) | Value::Bytes(_) => return Self(None),
        };
        Self(Some(spelling.into()))
    }

    /// Reads what [`Self::as_text`] has given.
    pub fn parse(text: Option<&str>) -> Result<Self> {
        let version = Self(text.map(Box::from));
        match text {
            Some(text) if text != "NaN" && version.rank() == Rank::NotANumber => {
                Err(Error::damaged_ledger(format_args!("{text} is no version")))
            }
            _ => Ok(version),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The version as a value of the type that it was read from.
    pub fn to_value(&self, column_type: ColumnType, converter: &Converter) -> Value<'_> {
        let value = self.as_text().and_then(|text| match column_type {
            ColumnType::Date | ColumnType::Timestamp => text.parse().ok().map(|time| time_value(time, column_type)),
            _ => converter.convert(text, column_type, &mut None).ok(),
        });
        value.into()
    }

    pub fn is_absent(&self) -> bool {
        self.0.is_none()
    }

    fn rank(&self) -> Rank<'_> {
        match self.as_text() {
            None => Rank::Absent,
            Some("-INF") => Rank::NegativeInfinity,
            Some("INF") => Rank::Infinity,
            Some(text) => Decimal::parse(text).map_or(Rank::NotANumber, Rank::Finite),
        }
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_value_whatever_their_type() {
        let long = Decimal::parse("10.000000000000000000001").unwrap();
        let rising = [
            Value::Null,
            Value::Double(f64::NEG_INFINITY),
            Value::Integer(-10),
            Value::Double(9.5),
            Value::Integer(10),
            Value::Decimal(long),
            Value::Double(f64::INFINITY),
            Value::Double(f64::NAN),
        ];
        assert!(rising.map(Version::of).is_sorted_by(|lower, higher| lower < higher));
    }

    #[test]
    fn date_equals_the_timestamp_of_its_midnight() {
        assert_eq!(Version::of(Value::Date(1)), Version::of(Value::Timestamp(86_400_000_000)));
    }

    #[test]
    fn stored_text_must_be_a_number() {
        assert_eq!(Version::parse(Some("7")).unwrap(), Version::of(Value::Integer(7)));
        assert!(Version::parse(Some("seven")).is_err());
    }
}
