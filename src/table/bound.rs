//! Limits on a user table's column: values that it would refuse or silently change, though they fit its column type.

use std::sync::OnceLock;

use regex::Regex;

use super::json;
use crate::value::{Value, parse_double};

/// The text formats that a column parses unambiguously.
#[derive(Debug)]
pub struct TextFormat {
    pattern: &'static str,
    description: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

impl TextFormat {
    pub const fn new(pattern: &'static str, description: &'static str) -> Self {
        Self { pattern, description, compiled: OnceLock::new() }
    }

    fn matches(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&format!(r"\A(?:{})\z", self.pattern)).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text.trim_ascii()))
    }
}

impl PartialEq for TextFormat {
    fn eq(&self, other: &Self) -> bool {
        self.pattern == other.pattern
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ColumnLimit {
    /// The range of an integer, or of a timestamp's microseconds.
    Range(i64, i64),
    Bytes(usize),
    /// The column pads a shorter value with zeros.
    ExactBytes(usize),
    /// SQLite turns a longer number into a double.
    FifteenDigits,
    SinglePrecision,
    /// Timestamps are multiples of this many microseconds.
    TimePrecision(i64),
    /// The column does not return trailing spaces.
    Padded,
    /// The column rounds to this many digits after the point.
    DecimalPlaces(usize),
    /// The column rounds to this many zeros before the point.
    NegativeScale(usize),
    OneOf(Vec<String>),
    /// MySQL's `set`, which returns its members once each and in the order of these labels.
    SetOf(Vec<String>),
    Format(&'static TextFormat),
    /// The column keeps only the last of an object's members with one name, and may turn numbers into doubles.
    Json {
        has_exact_numbers: bool,
    },
    Uuid,
    /// SQLite turns text that looks like a number into one.
    NumericAffinity,
    /// The column's character set, by its MySQL name.
    CharacterSet(String),
}

impl ColumnLimit {
    /// Describes the values that the column accepts, where its type does not make that clear.
    pub fn explanation(&self) -> Option<&'static str> {
        match self {
            Self::SetOf(_) => Some("its own labels, once each and in their order"),
            Self::Format(spelling) => Some(spelling.description),
            Self::Json { has_exact_numbers: true } => Some("valid JSON with no name twice in an object"),
            Self::Json { .. } => {
                Some("valid JSON with no name twice in an object, and no number that a double would round")
            }
            _ => None,
        }
    }

    pub fn accepts(&self, value: Value<'_>) -> bool {
        let places = |text: &str| {
            text.rsplit_once('.').map_or(0, |(_, rest)| {
                rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('0').len()
            })
        };
        match (self, value) {
            (Self::Range(min, max), Value::Integer(number) | Value::Timestamp(number)) => {
                (min..=max).contains(&&number)
            }
            (Self::Range(0, _), Value::Decimal(number)) => !number.negative,
            (Self::Bytes(max), Value::Text(text)) => text.len() <= *max,
            (Self::Bytes(max), Value::Bytes(bytes)) => bytes.len() <= *max,
            (Self::ExactBytes(length), Value::Bytes(bytes)) => bytes.len() == *length,
            (Self::FifteenDigits, Value::Decimal(number)) => {
                number.significant_digits() <= 15 || number.to_integer().is_some()
            }
            (Self::SinglePrecision, Value::Double(number)) => {
                !number.is_finite() || (number as f32).to_string().parse() == Ok(number)
            }
            (Self::TimePrecision(micros), Value::Timestamp(instant)) => instant % micros == 0,
            (Self::Padded, Value::Text(text)) => !text.ends_with(' '),
            (Self::DecimalPlaces(max), Value::Text(_) | Value::Double(_)) => places(&value.to_string()) <= *max,
            (Self::NegativeScale(count), Value::Integer(_) | Value::Decimal(_)) => {
                value.to_string().bytes().rev().take(*count).all(|digit| digit == b'0')
            }
            (Self::OneOf(labels), Value::Text(text)) => labels.iter().any(|label| label == text),
            (Self::SetOf(labels), Value::Text(text)) => {
                let mut later = labels.iter();
                text.is_empty() || text.split(',').all(|member| later.any(|label| label == member))
            }
            (Self::Format(spelling), Value::Text(text)) => spelling.matches(text),
            (Self::Json { has_exact_numbers }, Value::Text(text)) => json::survives(text, *has_exact_numbers),
            (Self::Uuid, Value::Text(text)) => {
                text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                    && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
            }
            (Self::NumericAffinity, Value::Text(text)) => {
                parse_double(text.trim()).is_none()
                    || text.parse::<i64>().is_ok_and(|number| number.to_string() == text)
            }
            (Self::CharacterSet(name), Value::Text(text)) => match name.as_str() {
                "utf8" | "utf8mb3" | "ucs2" => text.chars().all(|c| c <= '\u{FFFF}'),
                "ascii" => text.is_ascii(),
                name => {
                    encoding_rs::Encoding::for_label(name.as_bytes()).is_none_or(|encoding| !encoding.encode(text).2)
                }
            },
            _ => true,
        }
    }
}
