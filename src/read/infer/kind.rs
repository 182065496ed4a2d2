//! Infers a conservative type from the values seen at one element or attribute.

use heck::ToSnakeCase;
use serde::{Deserialize, Serialize};

use crate::value::{Capacity, ColumnType, Converter};

/// Words in the names of values that look like numbers but are identifiers.
const IDENTIFIER_WORDS: [&str; 21] = [
    "zip",
    "zipcode",
    "postal",
    "postcode",
    "plz",
    "phone",
    "telephone",
    "fax",
    "mobile",
    "code",
    "version",
    "iban",
    "account",
    "sku",
    "ean",
    "gtin",
    "isbn",
    "upc",
    "ver",
    "release",
    "revision",
];
/// Final words that mark a name as numeric despite a word from [`IDENTIFIER_WORDS`], as in `accountBalance`.
const MEASURE_WORDS: [&str; 8] = ["amount", "balance", "count", "price", "quantity", "size", "total", "year"];
/// The maximum digits on either side of a decimal point. Every engine can store this many.
const MAX_DIGITS: usize = 18;
/// Any longer value is text.
pub(super) const MAX_BYTES: usize = 48;

/// Part of the stored catalog: the serialised names never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    Integer,
    Decimal,
    Boolean,
    Date,
    DateTime,
    /// A date and time with no zone.
    LocalDateTime,
    Text,
}

impl ValueKind {
    /// Widens the kind of the values seen so far to include `text`.
    #[inline]
    pub fn note(known: &mut Option<Self>, text: &str) {
        if *known != Some(Self::Text) {
            *known = Self::joined(*known, Some(Self::of(text)));
        }
    }

    /// The narrowest kind that includes both. `None` means that no value has been seen.
    pub(super) fn joined(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (None, only) | (only, None) => only,
            _ if first == second => first,
            (Some(Self::Integer | Self::Decimal), Some(Self::Integer | Self::Decimal)) => Some(Self::Decimal),
            (Some(Self::DateTime | Self::LocalDateTime), Some(Self::DateTime | Self::LocalDateTime)) => {
                Some(Self::DateTime)
            }
            _ => Some(Self::Text),
        }
    }

    /// Adjusts the kind for a local name: numbers under a name such as `zip` are text.
    pub fn under_name(self, name: &str) -> Self {
        if !matches!(self, Self::Integer | Self::Decimal) {
            return self;
        }
        let name = name.to_snake_case();
        let is_measure = name.rsplit('_').next().is_some_and(|last| MEASURE_WORDS.contains(&last));
        let is_identifier =
            |word: &str| IDENTIFIER_WORDS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
        if name.split('_').any(is_identifier) && !is_measure { Self::Text } else { self }
    }

    pub fn column_type(self) -> ColumnType {
        match self {
            Self::Integer => ColumnType::BigInt,
            Self::Decimal => ColumnType::Numeric,
            Self::Boolean => ColumnType::Boolean,
            Self::Date => ColumnType::Date,
            Self::DateTime => ColumnType::Timestamp,
            Self::LocalDateTime => ColumnType::LocalTimestamp,
            Self::Text => ColumnType::Text,
        }
    }

    /// `00417`, `+5` and ` 5` are text, since a numeric column would not preserve them.
    fn of(text: &str) -> Self {
        let is_exactly = |column: ColumnType| {
            let converter = Converter { zone: jiff::tz::TimeZone::UTC, capacity: Capacity::UNLIMITED };
            let mut warning = None;
            converter.convert(text, column, &mut warning).is_ok() && warning.is_none()
        };
        match text {
            _ if text.len() > MAX_BYTES => Self::Text,
            "true" | "false" => Self::Boolean,
            _ if text.get(4..5) != Some("-") => Self::of_number(text),
            _ if text.len() == 10 && is_exactly(ColumnType::Date) => Self::Date,
            _ if !is_exactly(ColumnType::Timestamp) => Self::Text,
            _ if text.rsplit('T').next().is_some_and(|time| time.contains(['Z', '+', '-'])) => Self::DateTime,
            _ => Self::LocalDateTime,
        }
    }

    fn of_number(text: &str) -> Self {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let are_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let is_whole = |part: &str| are_digits(part) && (part == "0" || !part.starts_with('0'));
        match unsigned.split_once('.') {
            None if is_whole(unsigned) && text != "-0" && text.parse::<i64>().is_ok() => Self::Integer,
            Some((whole, fraction)) if is_whole(whole) && are_digits(fraction) => {
                let fits = whole.len() <= MAX_DIGITS && (1..=MAX_DIGITS).contains(&fraction.len());
                if fits { Self::Decimal } else { Self::Text }
            }
            _ => Self::Text,
        }
    }
}
