//! A value of one type as a value of another: exactly, or with the reason why not.

use std::fmt::Write;

use jiff::fmt::rfc2822;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;

use super::convert::DAYS;
use super::time::{self, MICROS_PER_SECOND, SECONDS_PER_DAY};
use super::{ColumnType, Converter, Remark, Value};
use crate::problem::{Quoted, Violation};

/// The format of the dates in mail and RSS.
pub const RFC_2822: &str = "rfc2822";

/// How a vendor writes the values of a column, where that is not XSD's way.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Notation {
    /// Tried in order. Each is a strftime pattern or [`RFC_2822`].
    pub formats: Vec<String>,
    pub decimal_comma: bool,
}

impl Converter {
    /// `scratch` takes any text that the result is read from.
    #[inline]
    pub fn cast<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        notation: &Notation,
        scratch: &'a mut String,
        remark: &mut Option<Remark>,
    ) -> Result<Value<'a>, Violation> {
        use ColumnType as T;
        match (value, to) {
            (Value::Text(text), T::Text | T::Varchar(_) | T::Binary) => self.convert(text, to, remark),
            (Value::Null, _)
            | (Value::Integer(_), T::BigInt)
            | (Value::Boolean(_), T::Boolean)
            | (Value::Bytes(_), T::Binary | T::Checksum) => Ok(value),
            (Value::Double(number), T::Double) if number.is_finite() => Ok(value),
            (Value::Date(_), T::Date) | (Value::Timestamp(_), T::Timestamp) => Ok(value),
            (Value::Integer(number), T::Integer) if i32::try_from(number).is_ok() => Ok(value),
            (Value::Boolean(truth), T::Integer | T::BigInt) => Ok(Value::Integer(truth.into())),
            (Value::Decimal(number), T::Decimal(..) | T::Whole | T::Numeric)
                if self.decimal("", number, to).is_ok() =>
            {
                Ok(value)
            }
            _ => self.cast_through_text(value, to, notation, scratch, remark),
        }
    }

    /// Like [`Self::cast`] for a value from a database, which may hold what no document can.
    /// An instant that `is_zoneless` is the time on the clocks of the feed's zone.
    #[inline]
    pub fn carry<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        is_zoneless: bool,
        scratch: &'a mut String,
        remark: &mut Option<Remark>,
    ) -> Result<Value<'a>, Violation> {
        let unfit = |reason: String| Err(Violation::new("fit", reason));
        let day = match value {
            Value::Date(days) => days.into(),
            Value::Timestamp(micros) => micros.div_euclid(SECONDS_PER_DAY * MICROS_PER_SECOND),
            _ => 0,
        };
        match value {
            _ if !DAYS.contains(&day) => {
                unfit("the time is outside the years 1 to 9999, which a column holds".to_owned())
            }
            Value::Bytes(_) if to != ColumnType::Binary => unfit(format!("the value is bytes that are no valid {to}")),
            Value::Text(text) if !self.capacity.nul && to.is_text() && text.contains('\0') => {
                unfit(format!("{} has a NUL character, which {} cannot hold", Quoted(text), self.capacity.engine))
            }
            Value::Timestamp(micros) if is_zoneless && self.zone != TimeZone::UTC => {
                *scratch = time::date_time_of(micros).to_string();
                self.convert(scratch, to, remark)
            }
            _ => self
                .cast(value, to, &Notation::default(), scratch, remark)
                .map_err(|own| Violation { hint: None, ..own }),
        }
    }

    fn cast_through_text<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        notation: &Notation,
        text: &'a mut String,
        remark: &mut Option<Remark>,
    ) -> Result<Value<'a>, Violation> {
        text.clear();
        match value {
            Value::Text(raw) => text.push_str(raw.trim_ascii()),
            other => drop(write!(text, "{other}")),
        }
        let is_as_written = matches!(value, Value::Text(_) | Value::Integer(_));
        if !notation.formats.is_empty() && is_as_written {
            *text = reformat_by_any(text, &notation.formats, to)?;
        } else if notation.decimal_comma && is_as_written {
            if text.contains('.') {
                return Err(Violation::new(
                    "type",
                    format!("{} has a point, but the decimal mark is a comma", Quoted(text)),
                ));
            }
            *text = text.replace(',', ".");
        } else if to == ColumnType::Timestamp && text.is_ascii() && text.get(4..5) == Some("-") {
            // Besides XSD's notation: a date alone, a space for the T, and no seconds.
            match text.get(10..11) {
                None if text.len() == 10 => text.push_str("T00:00:00"),
                Some(" ") => text.replace_range(10..11, "T"),
                _ => {}
            }
            if text.len() == "2026-01-01T10:00".len() && text.get(13..14) == Some(":") {
                text.push_str(":00");
            }
        } else if to == ColumnType::Date
            && matches!(value, Value::Text(_))
            && let Some(moment) = time::Moment::parse(text, time::MomentKind::DateTime)
        {
            // The day as it was sent. 24:00:00 is the start of the next.
            let days = moment.days + moment.second_of_day / SECONDS_PER_DAY;
            if DAYS.contains(&days) {
                return Ok(Value::Date(days as i32));
            }
        }
        let text: &'a str = text;
        let converted = self.convert(text, to, remark).map_err(|violation| violation.requoted(text, value));
        converted.map_err(|violation| match (violation.rule.as_str(), to) {
            ("type", _) if text.is_empty() => violation.hint("--empty-as-null loads an empty value as NULL"),
            ("type", ColumnType::Date | ColumnType::Timestamp) => {
                violation.hint("format, in the column's mapping, takes a strftime pattern such as \"%d.%m.%Y\"")
            }
            ("type", _) if text.contains(',') => {
                violation.hint("decimal_mark = \",\", in the column's mapping, reads a decimal comma")
            }
            _ => violation,
        })
    }
}

fn reformat_by_any(text: &str, formats: &[String], to: ColumnType) -> Result<String, Violation> {
    let mut causes = Vec::new();
    for format in formats {
        match reformat(text, format, to) {
            Ok(written) => return Ok(written),
            Err(cause) => causes.push(format!("{}: {cause}", Quoted(format))),
        }
    }
    Err(Violation::new("type", format!("{} does not match the format {}", Quoted(text), causes.join("; nor "))))
}

/// A time written in a format, in XSD's notation.
fn reformat(text: &str, format: &str, to: ColumnType) -> Result<String, String> {
    if format == RFC_2822 {
        let time = rfc2822::parse(text).map_err(|cause| cause.to_string())?;
        if to == ColumnType::Date {
            return Ok(time.date().to_string());
        }
        return check_mail_zone(text).map(|()| time.timestamp().to_string());
    }
    let parts = strtime::parse(format, text).map_err(|cause| cause.to_string())?;
    check_year(text, format, &parts)?;
    let written = match (to, parts.timestamp().is_some() || parts.offset().is_some(), parts.iana_time_zone()) {
        (ColumnType::Date, ..) => parts.to_date().map(|date| date.to_string()),
        (_, true, _) => parts.to_timestamp().map(|instant| instant.to_string()),
        (.., Some(_)) => parts.to_zoned_datetime().map(|zoned| zoned.timestamp().to_string()),
        _ => parts.to_datetime().map(|time| time.to_string()),
    };
    written.map_err(|cause| cause.to_string())
}

/// jiff reads a zone name that the RFC does not define as UTC, which would move the time in silence.
fn check_mail_zone(text: &str) -> Result<(), String> {
    const DEFINED: [&str; 12] = ["UT", "UTC", "GMT", "Z", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT"];
    let before_comment = text.split_once('(').map_or(text, |(before, _)| before);
    match before_comment.split_ascii_whitespace().next_back() {
        Some(zone) if !zone.starts_with(['+', '-']) && !DEFINED.iter().any(|own| own.eq_ignore_ascii_case(zone)) => {
            Err(format!("it defines no zone {}; replace() in the path can put an offset in its place", Quoted(zone)))
        }
        _ => Ok(()),
    }
}

/// jiff takes fewer digits than a field has, so `26` would be the year 26, and `2605111` by `%Y%m%d` a day in 2605.
/// The year, with any numbers that touch it, must stand in the text as the pattern would write it.
fn check_year(text: &str, format: &str, parts: &BrokenDownTime) -> Result<(), String> {
    const NUMBERS: [&str; 10] = ["%Y", "%G", "%m", "%d", "%j", "%V", "%H", "%I", "%M", "%S"];
    let format = format.replace("%%", " ").replace("%F", "%Y-%m-%d");
    let Some(year) = format.find("%Y").or_else(|| format.find("%G")) else { return Ok(()) };
    let (mut start, mut end) = (year, year);
    while NUMBERS.iter().any(|number| format[..start].ends_with(number)) {
        start -= 2;
    }
    while NUMBERS.iter().any(|number| format[end..].starts_with(number)) {
        end += 2;
    }
    let digits = &format[start..end];
    match parts.to_string(digits) {
        Ok(written) if text.contains(&written) => Ok(()),
        _ => Err(format!("{digits} needs all its digits, four of them for the year; %y reads a year of two")),
    }
}
