//! The validity intervals of a type-2 dimension's versions, and which version answers for a given time.
//!
//! A time is a count of microseconds since 1970. A date counts as its midnight in UTC.

use serde::{Deserialize, Serialize};

use super::bound::ColumnLimit;
use super::column::StoredColumn;
use crate::error::Result;
use crate::problem::Violation;
use crate::value::time::{self, MICROS_PER_SECOND, SECONDS_PER_DAY};
use crate::value::{ColumnType, Converter, Decimal, Notation, Value};

pub const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * MICROS_PER_SECOND;
/// 9999-01-01. A version that ends then or later is open, whatever the table's `open_end` is.
const FAR_FUTURE: i64 = 2_932_532 * MICROS_PER_DAY;
/// 9999-12-31, for an open version whose end must not be NULL.
pub const LAST_DAY: i64 = 2_932_896 * MICROS_PER_DAY;
/// 1900-01-01.
const PLACEHOLDER_START: i64 = -25_567 * MICROS_PER_DAY;

/// The columns that say when each row of a table is in force. The ledger stores this as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validity {
    pub valid_from: String,
    pub valid_to: String,
    pub is_current: Option<String>,
    /// What an open version has in `valid_to`, if not NULL.
    pub open_end: Option<i64>,
    /// Whether the bounds are dates or timestamps.
    pub time_type: ColumnType,
}

impl Validity {
    pub fn has_column(&self, name: &str) -> bool {
        name == self.valid_from || name == self.valid_to || Some(name) == self.is_current.as_deref()
    }

    /// The earliest `valid_to` that means an open version.
    pub fn open_from(&self) -> i64 {
        self.open_end.map_or(FAR_FUTURE, |end| end.min(FAR_FUTURE))
    }

    /// Reads stored bounds. A NULL bound is no limit.
    pub fn interval(&self, from: Value<'_>, to: Value<'_>) -> Interval {
        let to = instant(to).filter(|&to| to < self.open_from());
        Interval { from: instant(from).unwrap_or(i64::MIN), to: to.unwrap_or(Interval::OPEN) }
    }

    /// Calls `visit` with a time in the form that a bound's column takes.
    pub fn with_value<T>(&self, time: Option<i64>, column: &StoredColumn, visit: impl FnOnce(Value<'_>) -> T) -> T {
        let Some(time) = time else { return visit(Value::Null) };
        if column.column_type.is_text() {
            visit(Value::Text(&time_value(time, self.time_type).to_string()))
        } else {
            visit(time_value(time, column.column_type))
        }
    }

    /// The time that a fact's `as_of` value stands for. Dates and timestamps are converted in the converter's zone.
    pub fn time_of(&self, as_of: Value<'_>, converter: &Converter) -> Result<Option<i64>, Violation> {
        if let (Value::Timestamp(micros), ColumnType::Date) = (as_of, self.time_type) {
            return Ok(Some(local_day(micros, converter)));
        }
        let mut scratch = String::new();
        converter.cast(as_of, self.time_type, &Notation::default(), &mut scratch, &mut None).map(instant)
    }
}

/// The day on which an instant falls in the converter's zone.
pub fn local_day(micros: i64, converter: &Converter) -> i64 {
    let local = jiff::Timestamp::from_microsecond(micros).map(|time| converter.zone.to_datetime(time));
    let local = local.map_or(micros, time::micros_of);
    local - local.rem_euclid(MICROS_PER_DAY)
}

/// A time as a date if `column_type` is one, and otherwise as a timestamp.
pub fn time_value(time: i64, column_type: ColumnType) -> Value<'static> {
    match column_type {
        // The days in 64 bits of microseconds fit 32 bits.
        ColumnType::Date => Value::Date(time.div_euclid(MICROS_PER_DAY) as i32),
        _ => Value::Timestamp(time),
    }
}

/// A flag as a boolean, as 1 or 0 in a column of numbers or bits, or as `Y` or `N` in one of text.
pub fn flag_value(is_set: bool, column: &StoredColumn) -> Value<'static> {
    match column.column_type {
        ColumnType::Boolean => Value::Boolean(is_set),
        ColumnType::Integer | ColumnType::BigInt => Value::Integer(is_set.into()),
        _ if column.declared.to_lowercase().starts_with("bit") && column.column_type.is_text() => {
            Value::Text(if is_set { "1" } else { "0" })
        }
        text if text.is_text() => Value::Text(if is_set { "Y" } else { "N" }),
        _ => Decimal::parse(if is_set { "1" } else { "0" }).map_or(Value::Null, Value::Decimal),
    }
}

/// The time of a date, a timestamp or the ISO 8601 text of either.
#[inline]
pub fn instant(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Date(days) => Some(i64::from(days).saturating_mul(MICROS_PER_DAY)),
        Value::Timestamp(micros) => Some(micros),
        Value::Text(text) => {
            let zoned = text.parse::<jiff::Timestamp>().map(|time| time.as_microsecond());
            zoned.or_else(|_| text.trim_end_matches('Z').parse().map(time::micros_of)).ok()
        }
        _ => None,
    }
}

/// The start of a placeholder: 1900-01-01, or the first midnight that the column holds.
pub fn placeholder_start(valid_from: &StoredColumn) -> i64 {
    valid_from.limits.iter().fold(PLACEHOLDER_START, |start, limit| match *limit {
        ColumnLimit::Range(min, _) if min > start => (min.div_euclid(MICROS_PER_DAY) + 1) * MICROS_PER_DAY,
        _ => start,
    })
}

/// The times from `from` up to, but not including, `to`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub from: i64,
    pub to: i64,
}

impl Interval {
    /// The end of a current version.
    pub const OPEN: i64 = i64::MAX;

    pub fn contains(self, time: i64) -> bool {
        self.from <= time && time < self.to
    }

    pub fn is_empty(self) -> bool {
        self.to <= self.from
    }

    pub fn is_open(self) -> bool {
        self.to == Self::OPEN
    }
}

/// Which of a key's versions answers for a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InForce<T> {
    One(T),
    /// The stored versions overlap.
    Several,
    /// No version is in force. Holds the last one before the time, or else the first.
    Nearest(T),
    NoVersions,
}

/// `versions` are sorted by their intervals.
#[inline]
pub fn in_force<T: Copy>(versions: &[(Interval, T)], time: i64) -> InForce<T> {
    let mut covering = versions.iter().filter(|(interval, _)| interval.contains(time));
    match (covering.next(), covering.next()) {
        (Some(&(_, only)), None) => InForce::One(only),
        (Some(_), Some(_)) => InForce::Several,
        (None, _) => {
            let mut lasting = versions.iter().filter(|(interval, _)| !interval.is_empty());
            let earlier = lasting.clone().rfind(|(interval, _)| interval.from <= time);
            let nearest = earlier.or_else(|| lasting.next()).or(versions.last());
            nearest.map_or(InForce::NoVersions, |&(_, version)| InForce::Nearest(version))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_the_days_that_the_manual_names() {
        let days = [FAR_FUTURE, LAST_DAY, PLACEHOLDER_START].map(|time| time_value(time, ColumnType::Date).to_string());
        assert_eq!(days, ["9999-01-01", "9999-12-31", "1900-01-01"]);
    }

    #[test]
    fn version_includes_its_start_but_not_its_end() {
        let versions = [(10, 20, 'a'), (20, 30, 'b'), (35, 35, 'x'), (40, 60, 'c'), (50, 70, 'd')];
        let versions = versions.map(|(from, to, name)| (Interval { from, to }, name));
        for (time, expected) in [
            (9, InForce::Nearest('a')),
            (10, InForce::One('a')),
            (20, InForce::One('b')),
            (30, InForce::Nearest('b')),
            (35, InForce::Nearest('b')),
            (55, InForce::Several),
            (70, InForce::Nearest('d')),
        ] {
            assert_eq!(in_force(&versions, time), expected, "{time}");
        }
        assert_eq!(in_force::<char>(&[], 0), InForce::NoVersions);
    }
}
