//! Dates, times and durations in expressions: reading them, computing with them, and writing them in XSD notation.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::atom::Atom;
use super::{EvalError, EvalResult, fault};
use crate::problem::{Quoted, Violation};
use crate::shape::xpath::{Number, Operator};
use crate::value::time::{self, Moment, MomentKind, NANOS_PER_SECOND, SECONDS_PER_DAY};
use crate::value::{ColumnType, Converter, Notation, SUPPORTED_DAYS, Value, normalize_timestamp};

const NANOS_PER_DAY: i128 = NANOS_PER_SECOND * SECONDS_PER_DAY as i128;
/// Over twenty thousand years, so any two dates are less far apart.
const MAX_DURATION: i128 = 8_000_000 * NANOS_PER_DAY;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TimeKind {
    DateTime,
    Date,
    Duration,
}

impl fmt::Display for TimeKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::DateTime => "xs:dateTime",
            Self::Date => "xs:date",
            Self::Duration => "xs:dayTimeDuration",
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Time {
    pub kind: TimeKind,
    /// The length of a duration, or else the time since 1970 in UTC. A date is the start of its day.
    pub nanos: i128,
    /// The seconds east of UTC that a dateTime is written with.
    offset: Option<i64>,
    /// The offset is that of the feed's time zone, and changes with the clocks.
    is_in_feed_zone: bool,
}

impl Time {
    /// Reads a date or a dateTime as a cast to such a column does.
    pub fn parse(text: &str, kind: TimeKind, converter: &Converter) -> EvalResult<Self> {
        let invalid = || EvalError::from(Violation::new("type", format!("{} is not a valid {kind}", Quoted(text))));
        let mut scratch = String::new();
        let mut cast =
            |to: ColumnType| match converter.cast(Value::Text(text), to, &Notation::default(), &mut scratch, &mut None)
            {
                Ok(Value::Date(days)) => Ok(i128::from(days) * NANOS_PER_DAY),
                Ok(Value::Timestamp(micros)) => Ok(i128::from(micros) * 1000),
                Err(violation) if violation.rule != "type" => Err(violation.into()),
                _ => Err(invalid()),
            };
        let plain = |nanos: i128| Self { kind, nanos, offset: None, is_in_feed_zone: false };
        match kind {
            TimeKind::Date => cast(ColumnType::Date).map(plain),
            TimeKind::DateTime => {
                let micros = cast(ColumnType::Timestamp)?;
                let mut written = text.trim_ascii().to_owned();
                normalize_timestamp(&mut written);
                let Moment { offset, fraction, .. } =
                    Moment::parse(&written, MomentKind::DateTime).ok_or_else(invalid)?;
                let past_micros: i128 = format!("{fraction:0<9}")[6..9].parse().map_err(|_| invalid())?;
                let is_in_feed_zone = offset.is_none() && converter.zone != TimeZone::UTC;
                Self { offset, is_in_feed_zone, ..plain(0) }.at(micros + past_micros, converter)
            }
            TimeKind::Duration => match time::parse_duration(text.trim_ascii()).ok_or_else(invalid)? {
                (0, nanos) => plain(0).at(nanos, converter),
                _ => {
                    Err(Violation::new("type", format!("{} has months or years, whose length varies", Quoted(text)))
                        .into())
                }
            },
        }
    }

    /// A value of the same kind and zone, at another time.
    fn at(mut self, nanos: i128, converter: &Converter) -> EvalResult<Self> {
        self.nanos = if self.kind == TimeKind::Date { nanos - nanos.rem_euclid(NANOS_PER_DAY) } else { nanos };
        let day = i64::try_from(nanos.div_euclid(NANOS_PER_DAY)).map_err(|_| out_of_range())?;
        let is_in_range =
            if self.kind == TimeKind::Duration { nanos.abs() <= MAX_DURATION } else { SUPPORTED_DAYS.contains(&day) };
        if !is_in_range {
            return Err(out_of_range());
        }
        if self.is_in_feed_zone {
            let instant = Timestamp::from_nanosecond(nanos).unwrap_or(Timestamp::MAX);
            // XSD's offsets are whole minutes.
            self.offset = Some(i64::from(converter.zone.to_offset(instant).seconds()) / 60 * 60);
        }
        Ok(self)
    }

    fn duration(nanos: i128, converter: &Converter) -> EvalResult<Self> {
        Self { kind: TimeKind::Duration, nanos, offset: None, is_in_feed_zone: false }.at(nanos, converter)
    }

    /// Multiplies or divides a duration, to the nearest nanosecond.
    fn scaled(self, operator: Operator, factor: &Atom, converter: &Converter) -> EvalResult<Self> {
        let exact = Number::of_wide_integer(self.nanos).apply(operator, &factor.to_number()?)?;
        Self::duration(exact.to_wide_integer().ok_or_else(out_of_range)?, converter)
    }
}

fn out_of_range() -> EvalError {
    fault("a time or a duration is outside the years 1 to 9999")
}

/// Applies an operator to operands of which at least one is a time.
pub fn calculate(left: &Atom, operator: Operator, right: &Atom, converter: &Converter) -> EvalResult<Atom> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let is_duration = |time: Time| time.kind == TimeKind::Duration;
    let time = match (left.as_time(), operator, right.as_time()) {
        (Some(left), Add, Some(right)) if is_duration(right) => left.at(left.nanos + right.nanos, converter),
        (Some(left), Add, Some(right)) if is_duration(left) => right.at(left.nanos + right.nanos, converter),
        (Some(left), Subtract, Some(right)) if is_duration(right) => left.at(left.nanos - right.nanos, converter),
        (Some(left), Subtract, Some(right)) if left.kind == right.kind => {
            Time::duration(left.nanos - right.nanos, converter)
        }
        (Some(left), Divide, Some(right)) if is_duration(left) && is_duration(right) => {
            let [left, right] = [left.nanos, right.nanos].map(Number::of_wide_integer);
            return Ok(left.apply(Divide, &right)?.into());
        }
        (Some(left), Multiply | Divide, None) if is_duration(left) => left.scaled(operator, right, converter),
        (None, Multiply, Some(right)) if is_duration(right) => right.scaled(operator, left, converter),
        // A minus sign is parsed as a subtraction from zero.
        (None, Subtract, Some(right)) if is_duration(right) && matches!(left, Atom::Number(zero) if zero.is_zero()) => {
            Time::duration(-right.nanos, converter)
        }
        _ => {
            let message = format!("this operator does not take {} and {}", left.kind_name(), right.kind_name());
            let hint = "a time takes + or - with an xs:dayTimeDuration(…), and - with a time of its own type";
            Err(Violation::new("expression", message).hint(hint).into())
        }
    };
    Ok(time?.into())
}

/// XSD's canonical notation.
impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let local = self.nanos + i128::from(self.offset.unwrap_or(0)) * NANOS_PER_SECOND;
        let day = time::date_of(i32::try_from(local.div_euclid(NANOS_PER_DAY)).map_err(|_| fmt::Error)?);
        match self.kind {
            TimeKind::Date => day.fmt(out),
            TimeKind::Duration => write_duration(self.nanos, out),
            TimeKind::DateTime => {
                let (hours, minutes, seconds, fraction) = clock_of(local.rem_euclid(NANOS_PER_DAY));
                write!(out, "{day}T{hours:02}:{minutes:02}:{seconds:02}{fraction}")?;
                match self.offset.map(|seconds| seconds / 60) {
                    None => Ok(()),
                    Some(0) => out.write_str("Z"),
                    Some(east) => {
                        write!(out, "{}{:02}:{:02}", if east < 0 { '-' } else { '+' }, east.abs() / 60, east.abs() % 60)
                    }
                }
            }
        }
    }
}

/// Splits less than a day into hours, minutes, seconds, and the fraction with its point.
fn clock_of(nanos: i128) -> (i128, i128, i128, String) {
    let seconds = nanos / NANOS_PER_SECOND;
    let fraction = format!(".{:09}", nanos % NANOS_PER_SECOND);
    (seconds / 3600, seconds / 60 % 60, seconds % 60, fraction.trim_end_matches('0').trim_end_matches('.').to_owned())
}

fn write_duration(nanos: i128, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let part = |count: i128, unit: char| if count > 0 { format!("{count}{unit}") } else { String::new() };
    let (hours, minutes, seconds, fraction) = clock_of(nanos.abs() % NANOS_PER_DAY);
    let mut clock = part(hours, 'H') + &part(minutes, 'M');
    if seconds > 0 || !fraction.is_empty() || nanos == 0 {
        clock += &format!("{seconds}{fraction}S");
    }
    let sign = if nanos < 0 { "-" } else { "" };
    let separator = if clock.is_empty() { "" } else { "T" };
    write!(out, "{sign}P{}{separator}{clock}", part(nanos.abs() / NANOS_PER_DAY, 'D'))
}
