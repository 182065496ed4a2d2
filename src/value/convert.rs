//! Converts text to the value of a column. A conversion is either exact or fails with the reason.

use std::ops::RangeInclusive;

use jiff::tz::{AmbiguousOffset, TimeZone};

use super::time::{self, MICROS_PER_SECOND, Moment, MomentKind, SECONDS_PER_DAY};
use super::{ColumnType, Decimal, Repertoire, Value};
use crate::problem::{Quoted, Violation};

/// The years 1 to 9999, which every engine supports, as days since 1970-01-01.
pub const SUPPORTED_DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

/// The limits on values that differ between engines.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    pub engine: &'static str,
    pub infinity: bool,
    pub nan: bool,
    /// Whether text can contain the character U+0000.
    pub nul: bool,
    pub repertoire: Repertoire,
    /// The maximum number of digits before and after the point in a column of the given type.
    pub digits: fn(ColumnType) -> (u32, u32),
    /// The maximum size of a row's text in bytes, and the name of the setting that limits it.
    pub row_bytes: (usize, &'static str),
}

impl Capacity {
    pub const UNLIMITED: Self = Self {
        engine: "the database",
        infinity: true,
        nan: true,
        nul: true,
        repertoire: Repertoire::Unicode,
        digits: |_| (u32::MAX, u32::MAX),
        row_bytes: (1_000_000_000, "size of a row"),
    };

    #[inline]
    pub fn check_row(&self, bytes: usize) -> Result<(), Violation> {
        let (max, setting) = self.row_bytes;
        if bytes <= max {
            return Ok(());
        }
        let message = format!("the values have {bytes} bytes; the limit of {} is {max} ({setting})", self.engine);
        Err(Violation::new("limit", message))
    }
}

/// A warning about a value that was converted and loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CastWarning {
    SubMicrosecond,
    RepeatedHour,
}

impl CastWarning {
    pub fn to_violation(self, text: &str) -> Violation {
        let text = Quoted(text);
        match self {
            Self::SubMicrosecond => {
                Violation::new("microsecond", format!("{text}: digits past the microsecond are dropped"))
            }
            Self::RepeatedHour => Violation::new(
                "timezone",
                format!("{text} occurs twice as the clocks go back; the earlier instant is stored"),
            ),
        }
    }
}

/// Converts text in XSD notation to the column types of one engine.
#[derive(Debug, Clone)]
pub struct Converter {
    /// The time zone for timestamps that have no offset.
    pub zone: TimeZone,
    pub capacity: Capacity,
}

impl Converter {
    /// A quick test that passes most texts which a text column takes as they are.
    #[inline(always)]
    pub fn keeps_text(&self, text: &str, column: ColumnType) -> bool {
        let fits = match column {
            ColumnType::Text => true,
            ColumnType::Varchar(max) => text.len() <= max as usize,
            _ => false,
        };
        fits && matches!(self.capacity.repertoire, Repertoire::Unicode)
    }

    #[inline]
    pub fn convert<'a>(
        &self,
        text: &'a str,
        column: ColumnType,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        if self.keeps_text(text, column) { Ok(Value::Text(text)) } else { self.parse(text, column, warning) }
    }

    fn parse<'a>(
        &self,
        text: &'a str,
        column: ColumnType,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'a>, Violation> {
        if column.is_text() && !matches!(self.capacity.repertoire, Repertoire::Unicode) {
            let max = if let ColumnType::Varchar(max) = column { Some(max) } else { None };
            self.capacity.repertoire.check(text, max)?;
        }
        if matches!(column, ColumnType::Integer | ColumnType::BigInt)
            && let Ok(number) = text.parse::<i32>()
        {
            return Ok(Value::Integer(number.into()));
        }
        let invalid = || Violation::new("type", format!("{} is not a valid {column}", Quoted(text)));
        match column {
            ColumnType::Text => Ok(Value::Text(text)),
            ColumnType::Varchar(max) => match text.chars().count() {
                length if length > max as usize => Err(Violation::new(
                    "maxLength",
                    format!("{} has {length} characters; the column holds {max}", Quoted(text)),
                )),
                _ => Ok(Value::Text(text)),
            },
            ColumnType::Integer | ColumnType::BigInt => Decimal::parse(text)
                .filter(|number| number.fraction.is_empty())
                .ok_or_else(invalid)?
                .to_integer()
                .filter(|&number| column == ColumnType::BigInt || i32::try_from(number).is_ok())
                .map(Value::Integer)
                .ok_or_else(|| unfit(text, format!("is out of range for {column}"))),
            ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric => {
                self.decimal(text, Decimal::parse(text).ok_or_else(invalid)?, column)
            }
            ColumnType::Double => self.double(text, parse_double(text).ok_or_else(invalid)?),
            ColumnType::Boolean => parse_boolean(text).map(Value::Boolean).ok_or_else(invalid),
            ColumnType::Date => {
                let days = Moment::parse(text, MomentKind::Date).ok_or_else(invalid)?.days;
                SUPPORTED_DAYS
                    .contains(&days)
                    .then_some(Value::Date(days as i32))
                    .ok_or_else(|| year_out_of_range(text))
            }
            ColumnType::Timestamp | ColumnType::LocalTimestamp => {
                self.instant(text, Moment::parse(text, MomentKind::DateTime).ok_or_else(invalid)?, warning)
            }
            ColumnType::Binary => Ok(Value::Bytes(text.as_bytes())),
            ColumnType::Checksum => Err(invalid()),
        }
    }

    pub(super) fn decimal<'a>(
        &self,
        text: &str,
        number: Decimal<'a>,
        column: ColumnType,
    ) -> Result<Value<'a>, Violation> {
        let declared = match column {
            ColumnType::Decimal(precision, scale) => (precision.saturating_sub(scale), scale),
            ColumnType::Whole => (u32::MAX, 0),
            _ => (u32::MAX, u32::MAX),
        };
        for ((before, after), holder) in
            [(declared, "the column"), ((self.capacity.digits)(column), self.capacity.engine)]
        {
            for (digits, max, side) in [(number.whole.len(), before, "before"), (number.fraction.len(), after, "after")]
            {
                if digits > max as usize {
                    return Err(unfit(text, format!("has {digits} digits {side} the point; {holder} holds {max}")));
                }
            }
        }
        Ok(Value::Decimal(number))
    }

    fn double(&self, text: &str, number: f64) -> Result<Value<'static>, Violation> {
        let is_zero =
            || !text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E')).any(|byte| matches!(byte, b'1'..=b'9'));
        if (number.is_infinite() && !text.ends_with("INF")) || (number == 0.0 && !is_zero()) {
            return Err(unfit(text, "is out of range for double".to_owned()));
        }
        if (number.is_infinite() && !self.capacity.infinity) || (number.is_nan() && !self.capacity.nan) {
            return Err(unfit(text, format!("is a double that {} cannot hold", self.capacity.engine)));
        }
        Ok(Value::Double(number))
    }

    fn instant(
        &self,
        text: &str,
        moment: Moment<'_>,
        warning: &mut Option<CastWarning>,
    ) -> Result<Value<'static>, Violation> {
        if !SUPPORTED_DAYS.contains(&moment.days) {
            return Err(year_out_of_range(text));
        }
        let local = moment.days * SECONDS_PER_DAY + moment.second_of_day;
        let offset = match moment.offset {
            Some(offset) => offset,
            None if self.zone == TimeZone::UTC => 0,
            None => i64::from(
                match self.zone.to_ambiguous_timestamp(time::date_time_of(local * MICROS_PER_SECOND)).offset() {
                    AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
                    AmbiguousOffset::Fold { before, .. } => {
                        *warning = Some(CastWarning::RepeatedHour);
                        before.seconds()
                    }
                    AmbiguousOffset::Gap { .. } => {
                        let zone = self.zone.iana_name().unwrap_or("the feed's time zone");
                        let message = format!("{} does not exist in {zone}: the clocks skip it", Quoted(text));
                        return Err(Violation::new("timezone", message)
                            .hint("--timezone takes a fixed offset too, such as +01:00"));
                    }
                },
            ),
        };
        if !SUPPORTED_DAYS.contains(&(local - offset).div_euclid(SECONDS_PER_DAY)) {
            return Err(year_out_of_range(text));
        }
        if moment.fraction.len() > 6 {
            *warning = Some(CastWarning::SubMicrosecond);
        }
        let digits = moment.fraction.bytes().zip([100_000, 10_000, 1000, 100, 10, 1]);
        let micros: i64 = digits.map(|(digit, unit)| i64::from(digit - b'0') * unit).sum();
        Ok(Value::Timestamp((local - offset) * MICROS_PER_SECOND + micros))
    }
}

fn unfit(text: &str, reason: String) -> Violation {
    Violation::new("fit", format!("{} {reason}", Quoted(text)))
}

fn year_out_of_range(text: &str) -> Violation {
    unfit(text, "is outside the years 1 to 9999, which a column holds".to_owned())
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// Reads the lexical form of `xs:double`, which spells the special values in one way only.
pub fn parse_double(text: &str) -> Option<f64> {
    let is_numeral = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
    (is_numeral || matches!(text, "INF" | "-INF" | "NaN")).then(|| text.parse().ok())?
}
