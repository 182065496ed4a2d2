//! A table's watermark: the columns that it follows, and where the window of fresh rows starts.

use jiff::{Span, SpanRelativeTo};

use super::ColumnId;
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::value::time::{MICROS_PER_SECOND, SECONDS_PER_DAY};
use crate::value::{ColumnType, Converter, Decimal, Notation, Row, Value};

/// Numbers are held in units of 10^-9.
const SCALE: usize = 9;
const MICROS_PER_DAY: i128 = (SECONDS_PER_DAY * MICROS_PER_SECOND) as i128;

/// A time or a number, in a form that can be compared and subtracted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatermarkValue(i128);

impl WatermarkValue {
    pub const DAY: Self = Self(MICROS_PER_DAY);

    /// `None` for a number with too many digits before or after the point.
    pub fn of(value: Value<'_>) -> Option<Self> {
        let scaled = |number: Decimal<'_>| {
            let size: i128 = format!("{}{:0<SCALE$}", number.whole, number.fraction).parse().ok()?;
            (number.fraction.len() <= SCALE).then_some(if number.negative { -size } else { size })
        };
        Some(Self(match value {
            Value::Timestamp(micros) => micros.into(),
            Value::Date(days) => i128::from(days) * MICROS_PER_DAY,
            Value::Integer(number) => i128::from(number) * 10_i128.pow(SCALE as u32),
            Value::Decimal(number) => scaled(number)?,
            Value::Double(_) => scaled(Decimal::parse(&value.to_string())?)?,
            _ => return None,
        }))
    }

    pub fn minus(self, distance: Self) -> Self {
        Self(self.0.saturating_sub(distance.0))
    }

    /// Whether a time is more than a day after `now`.
    pub fn is_far_ahead_of(self, now: i64) -> bool {
        self.0 > i128::from(now) + MICROS_PER_DAY
    }
}

#[derive(Debug)]
pub struct Watermark {
    /// A row's value is that of the first column that is not NULL.
    pub columns: Vec<ColumnId>,
    pub column_type: ColumnType,
    pub start: Option<WatermarkValue>,
    pub lookback: WatermarkValue,
    /// The value of `--since`, which overrides the stored watermarks.
    pub since: Option<WatermarkValue>,
}

impl Watermark {
    pub fn is_time(&self) -> bool {
        matches!(self.column_type, ColumnType::Date | ColumnType::Timestamp)
    }

    /// The watermark value of a row that the row builder has checked.
    pub fn value_of_row(&self, values: Row<'_>) -> Result<WatermarkValue> {
        let level = values.first_of(&self.columns).and_then(WatermarkValue::of);
        level.ok_or_else(|| Error::internal("a row has no watermark value"))
    }

    /// The start of the window, given the stored watermark. Rows below it are stale.
    pub fn floor(&self, mark: Option<WatermarkValue>) -> Option<WatermarkValue> {
        match self.since {
            Some(since) => Some(since.minus(self.lookback)),
            None => mark.map(|mark| mark.minus(self.lookback)).max(self.start),
        }
    }

    /// Parses a watermark value, as stored or as a user writes it.
    pub fn parse_value(&self, text: &str, converter: &Converter) -> Result<WatermarkValue, String> {
        let kind = if self.column_type == ColumnType::Date && text.len() <= 10 {
            ColumnType::Date
        } else if self.is_time() {
            ColumnType::Timestamp
        } else {
            ColumnType::Numeric
        };
        let mut scratch = String::new();
        let value = converter
            .cast(Value::Text(text), kind, &Notation::default(), &mut scratch, &mut None)
            .map_err(|violation| violation.message)?;
        WatermarkValue::of(value).ok_or_else(|| format!("{} has too many digits for a watermark", Quoted(text)))
    }

    /// Parses a `lookback`.
    pub fn parse_lookback(&self, text: &str, converter: &Converter) -> Result<WatermarkValue, String> {
        let micros = || {
            Some(WatermarkValue(
                text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_micros(),
            ))
        };
        let distance = if self.is_time() { micros() } else { self.parse_value(text, converter).ok() };
        let kind =
            if self.is_time() { "a length of time such as \"10m\", \"2h\" or \"1d\"" } else { "a number of 0 or more" };
        distance.filter(|distance| distance.0 >= 0).ok_or_else(|| format!("{} is not {kind}", Quoted(text)))
    }

    /// The least value of the columns' type that is not below `level`, in canonical form.
    pub fn text(&self, level: WatermarkValue) -> String {
        let rounded_up = |unit: i128| level.0.div_euclid(unit) + i128::from(level.0.rem_euclid(unit) > 0);
        match self.column_type {
            ColumnType::Timestamp => Value::Timestamp(level.0.try_into().unwrap_or(i64::MIN)).to_string(),
            ColumnType::Date => Value::Date(rounded_up(MICROS_PER_DAY).try_into().unwrap_or(i32::MIN)).to_string(),
            ColumnType::Integer | ColumnType::BigInt | ColumnType::Whole => {
                rounded_up(10_i128.pow(SCALE as u32)).to_string()
            }
            _ => {
                let digits = format!("{:0>SCALE$}", level.0.unsigned_abs());
                let (whole, fraction) = digits.split_at(digits.len() - SCALE);
                let text = format!("{}{whole}.{fraction}", if level.0 < 0 { "-" } else { "" });
                Decimal::parse(&text).unwrap_or_default().to_string()
            }
        }
    }

    /// The type that can hold the text of any watermark value.
    pub fn floor_type(&self) -> ColumnType {
        match self.column_type {
            ColumnType::Integer | ColumnType::BigInt => ColumnType::BigInt,
            ColumnType::Decimal(..) | ColumnType::Whole => ColumnType::Numeric,
            other => other,
        }
    }
}
