//! Casts values between types. A cast is either exact or fails with the reason.

use std::fmt::Write;

use jiff::tz::TimeZone;

use super::convert::SUPPORTED_DAYS;
use super::time::{self, MICROS_PER_SECOND, SECONDS_PER_DAY};
use super::{CastWarning, ColumnType, Converter, Decimal, TimeFormat, Value};
use crate::problem::{Quoted, Violation};

/// How a vendor writes a column's values, where that differs from XSD notation.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Notation {
    /// Date and time formats, which are tried in order.
    pub formats: Vec<TimeFormat>,
    pub decimal_comma: bool,
}

impl Converter {
    /// A quick test that passes most values which a cast leaves as they are.
    #[inline(always)]
    pub fn keeps(&self, value: Value<'_>, to: ColumnType) -> bool {
        use ColumnType as T;
        match value {
            Value::Null => true,
            Value::Text(text) => self.keeps_text(text, to),
            Value::Integer(number) => {
                matches!(to, T::BigInt) || (matches!(to, T::Integer) && i32::try_from(number).is_ok())
            }
            Value::Decimal(number) => {
                matches!(to, T::Decimal(..) | T::Whole | T::Numeric) && self.decimal("", number, to).is_ok()
            }
            Value::Double(number) => matches!(to, T::Double) && number.is_finite(),
            Value::Boolean(_) => matches!(to, T::Boolean),
            Value::Date(_) => matches!(to, T::Date),
            Value::Timestamp(_) => matches!(to, T::Timestamp | T::LocalTimestamp),
            Value::Bytes(_) => matches!(to, T::Binary | T::Checksum),
        }
    }

    /// `scratch` holds any intermediate text that the result borrows from.
    #[inline]
    pub fn cast<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        notation: &Notation,
        scratch: &'a mut String,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        use ColumnType as T;
        match (value, to) {
            _ if self.keeps(value, to) => Ok(value),
            (Value::Text(text), T::Text | T::Varchar(_) | T::Binary) => self.convert(text, to, warning),
            (Value::Boolean(truth), T::Integer | T::BigInt) => Ok(Value::Integer(truth.into())),
            _ => self.cast_through_text(value, to, notation, scratch, warning),
        }
    }

    /// Casts text that [`Self::convert`] has refused to a type that the user chose. Blank text is NULL.
    #[cold]
    pub fn cast_to_chosen<'a>(
        &self,
        text: &'a str,
        to: ColumnType,
        scratch: &'a mut String,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        if !to.is_text() && text.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        // A cast to a date would drop a time of day, which the default tables have no column for.
        let cast = match to {
            ColumnType::Date => self.convert(text.trim_ascii(), to, warning),
            _ => self.cast(Value::Text(text), to, &Notation::default(), scratch, warning),
        };
        cast.map_err(|violation| {
            violation.hint("--type, or [types] in the feed, chose this type for every place that shares the column")
        })
    }

    /// Like [`Self::cast`], for a value from a database, which may hold values that no XML document can. If
    /// `is_zoneless`, a timestamp is read as local time in the feed's zone.
    #[inline]
    pub fn cast_from_database<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        is_zoneless: bool,
        scratch: &'a mut String,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        let unfit = |reason: String| Err(Violation::new("fit", reason));
        let day = match value {
            Value::Date(days) => days.into(),
            Value::Timestamp(micros) => micros.div_euclid(SECONDS_PER_DAY * MICROS_PER_SECOND),
            _ => 0,
        };
        match value {
            _ if !SUPPORTED_DAYS.contains(&day) => {
                unfit("the time is outside the years 1 to 9999, which a column holds".to_owned())
            }
            Value::Bytes(_) if to != ColumnType::Binary => unfit(format!("the value is bytes that are no valid {to}")),
            Value::Text(text) if !self.capacity.nul && to.is_text() && text.contains('\0') => {
                unfit(format!("{} has a NUL character, which {} cannot hold", Quoted(text), self.capacity.engine))
            }
            Value::Timestamp(micros) if is_zoneless && self.zone != TimeZone::UTC => {
                *scratch = time::date_time_of(micros).to_string();
                self.convert(scratch, to, warning)
            }
            _ => self
                .cast(value, to, &Notation::default(), scratch, warning)
                .map_err(|violation| Violation { hint: None, ..violation }),
        }
    }

    fn cast_through_text<'a>(
        &self,
        value: Value<'a>,
        to: ColumnType,
        notation: &Notation,
        text: &'a mut String,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        text.clear();
        match value {
            Value::Text(raw) => text.push_str(raw.trim_ascii()),
            other => write!(text, "{other}").expect("writing to a string cannot fail"),
        }
        let is_source_text = matches!(value, Value::Text(_) | Value::Integer(_));
        if !notation.formats.is_empty() && is_source_text {
            *text = apply_formats(text, &notation.formats, to)?;
        } else if notation.decimal_comma && is_source_text {
            if text.contains('.') {
                return Err(Violation::new(
                    "type",
                    format!("{} has a point, but the decimal mark is a comma", Quoted(text)),
                ));
            }
            *text = text.replace(',', ".");
        } else if to.family() == ColumnType::Timestamp {
            normalize_timestamp(text);
        } else if to == ColumnType::Date
            && matches!(value, Value::Text(_))
            && let Some(days) = local_date(text)
        {
            return Ok(Value::Date(days));
        }
        if matches!(to, ColumnType::Decimal(..) | ColumnType::Numeric)
            && let Some(plain) = Decimal::without_exponent(text)
        {
            *text = plain;
        }
        let text: &'a str = text;
        let converted = self.convert(text, to, warning).map_err(|violation| violation.requoted(text, value));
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

/// Rewrites common timestamp variants in XSD notation: a date alone, a space for the `T`, and a time with no seconds.
pub fn normalize_timestamp(text: &mut String) {
    const DATE: usize = "2026-01-01".len();
    const HOURS: usize = "2026-01-01T10".len();
    const MINUTES: usize = "2026-01-01T10:00".len();
    if !text.is_ascii() || text.get(4..5) != Some("-") {
        return;
    }
    let is_zone_or_end = |rest: &str| rest.is_empty() || rest.starts_with(['Z', '+', '-']);
    match text.get(DATE..) {
        Some("") => text.push_str("T00:00:00"),
        Some(rest) if rest.starts_with(' ') => text.replace_range(DATE..=DATE, "T"),
        _ => {}
    }
    if text.get(HOURS..=HOURS) == Some(":") && text.get(MINUTES..).is_some_and(is_zone_or_end) {
        text.insert_str(MINUTES, ":00");
    }
}

/// The local date of a timestamp as written, where 24:00:00 starts the next day. Returns `None` if the text has no time
/// of day.
fn local_date(text: &str) -> Option<i32> {
    if !text.contains(':') {
        return None;
    }
    let mut text = text.to_owned();
    normalize_timestamp(&mut text);
    let moment = time::Moment::parse(&text, time::MomentKind::DateTime)?;
    let days = moment.days + moment.second_of_day / SECONDS_PER_DAY;
    SUPPORTED_DAYS.contains(&days).then_some(days as i32)
}

fn apply_formats(text: &str, formats: &[TimeFormat], to: ColumnType) -> Result<String, Violation> {
    let mut causes = Vec::new();
    for format in formats {
        match format.to_xsd(text, to) {
            Ok(written) => return Ok(written),
            Err(cause) => causes.push(format!("{}: {cause}", Quoted(format.source()))),
        }
    }
    Err(Violation::new("type", format!("{} does not match the format {}", Quoted(text), causes.join("; nor "))))
}
