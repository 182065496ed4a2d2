//! What a column of the user's would refuse or quietly change, though its [`crate::value::ColumnType`] holds it.

use std::sync::OnceLock;

use regex::Regex;

use super::json;
use crate::value::{Value, parse_double};

/// The spellings that a column reads as people mean them.
#[derive(Debug)]
pub struct Spelling {
    pattern: &'static str,
    description: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

impl Spelling {
    pub const fn new(pattern: &'static str, description: &'static str) -> Self {
        Self { pattern, description, compiled: OnceLock::new() }
    }

    fn matches(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&format!(r"\A(?:{})\z", self.pattern)).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text.trim_ascii()))
    }
}

impl PartialEq for Spelling {
    fn eq(&self, other: &Self) -> bool {
        self.pattern == other.pattern
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Bound {
    /// Of an integer, or of an instant's microseconds.
    Range(i64, i64),
    Bytes(usize),
    /// It pads a shorter value with zeros.
    ExactBytes(usize),
    /// SQLite turns a longer number into a double.
    FifteenDigits,
    SinglePrecision,
    /// Instants are multiples of this many microseconds.
    Tick(i64),
    /// It does not give back trailing spaces.
    Padded,
    /// It rounds to this many digits after the point.
    Places(usize),
    /// It rounds to this many zeros before the point.
    Zeros(usize),
    OneOf(Vec<String>),
    /// MySQL's `set`, which gives its members back once each and in the order of these labels.
    SomeOf(Vec<String>),
    Spelling(&'static Spelling),
    /// It keeps only the last of an object's members with one name, and may turn numbers into doubles.
    Json {
        has_exact_numbers: bool,
    },
    Uuid,
    /// SQLite turns text that looks like a number into one.
    NumericAffinity,
    /// MySQL's name for it.
    CharacterSet(String),
}

impl Bound {
    /// What the column takes, where its type does not make that plain.
    pub fn explanation(&self) -> Option<&'static str> {
        match self {
            Self::SomeOf(_) => Some("its own labels, once each and in their order"),
            Self::Spelling(spelling) => Some(spelling.description),
            Self::Json { has_exact_numbers: true } => Some("valid JSON with no name twice in an object"),
            Self::Json { .. } => {
                Some("valid JSON with no name twice in an object, and no number that a double would round")
            }
            _ => None,
        }
    }

    pub fn holds(&self, value: Value<'_>) -> bool {
        let places = |text: &str| {
            text.rsplit_once('.').map_or(0, |(_, rest)| {
                rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('0').len()
            })
        };
        match (self, value) {
            (Self::Range(least, most), Value::Integer(number) | Value::Timestamp(number)) => {
                (least..=most).contains(&&number)
            }
            (Self::Range(0, _), Value::Decimal(number)) => !number.negative,
            (Self::Bytes(most), Value::Text(text)) => text.len() <= *most,
            (Self::Bytes(most), Value::Bytes(bytes)) => bytes.len() <= *most,
            (Self::ExactBytes(length), Value::Bytes(bytes)) => bytes.len() == *length,
            (Self::FifteenDigits, Value::Decimal(number)) => {
                number.significant_digits() <= 15 || number.to_integer().is_some()
            }
            (Self::SinglePrecision, Value::Double(number)) => {
                !number.is_finite() || (number as f32).to_string().parse() == Ok(number)
            }
            (Self::Tick(micros), Value::Timestamp(instant)) => instant % micros == 0,
            (Self::Padded, Value::Text(text)) => !text.ends_with(' '),
            (Self::Places(most), Value::Text(_) | Value::Double(_)) => places(&value.to_string()) <= *most,
            (Self::Zeros(count), Value::Integer(_) | Value::Decimal(_)) => {
                value.to_string().bytes().rev().take(*count).all(|digit| digit == b'0')
            }
            (Self::OneOf(labels), Value::Text(text)) => labels.iter().any(|label| label == text),
            (Self::SomeOf(labels), Value::Text(text)) => {
                let mut later = labels.iter();
                text.is_empty() || text.split(',').all(|member| later.any(|label| label == member))
            }
            (Self::Spelling(spelling), Value::Text(text)) => spelling.matches(text),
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
