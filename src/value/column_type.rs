//! Column types, and how two of them widen to one.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::problem::{Quoted, suggestion};

const TYPE_NAMES: [&str; 10] =
    ["text", "varchar", "integer", "bigint", "decimal", "double", "boolean", "date", "timestamp", "binary"];

/// Part of the stored catalog: the serialised names never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Text,
    /// At most this many characters.
    Varchar(u32),
    Integer,
    BigInt,
    /// Precision and scale.
    Decimal(u32, u32),
    /// A whole number of as many digits as the engine allows.
    Whole,
    /// The widest exact number of the engine.
    Numeric,
    Double,
    Boolean,
    Date,
    Timestamp,
    /// A date and time with no zone. Its values are stored as if they were in UTC.
    LocalTimestamp,
    Binary,
    /// The 32 bytes of a BLAKE3 hash.
    Checksum,
}

impl ColumnType {
    /// Parses a type as a feed or a flag spells it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let compact = text.replace(' ', "").to_ascii_lowercase();
        let (word, sizes) = compact.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((&compact, ""));
        let sizes: Option<Vec<u32>> = sizes.split_terminator(',').map(|size| size.parse().ok()).collect();
        Ok(match (word, sizes.as_deref()) {
            ("text", Some([])) => Self::Text,
            ("varchar", Some(&[length @ 1..=u32::MAX])) => Self::Varchar(length),
            ("integer", Some([])) => Self::Integer,
            ("bigint", Some([])) => Self::BigInt,
            ("decimal", Some([])) => Self::Numeric,
            ("decimal", Some(&[precision @ 1..=u32::MAX])) => Self::Decimal(precision, 0),
            ("decimal", Some(&[precision @ 1..=u32::MAX, scale])) if scale <= precision => {
                Self::Decimal(precision, scale)
            }
            ("double", Some([])) => Self::Double,
            ("boolean", Some([])) => Self::Boolean,
            ("date", Some([])) => Self::Date,
            ("timestamp", Some([])) => Self::Timestamp,
            ("binary", Some([])) => Self::Binary,
            _ => {
                let known =
                    "text, varchar(n), integer, bigint, decimal(p,s), double, boolean, date, timestamp and binary";
                return Err(format!("{} is no type; there are {known}{}", Quoted(text), suggestion(word, TYPE_NAMES)));
            }
        })
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Varchar(_))
    }

    pub fn is_exact_number(self) -> bool {
        matches!(self, Self::Integer | Self::BigInt | Self::Decimal(..) | Self::Whole | Self::Numeric)
    }

    /// The widest type whose values have the same text form as this type's.
    pub fn family(self) -> Self {
        match self {
            Self::Varchar(_) => Self::Text,
            Self::LocalTimestamp => Self::Timestamp,
            _ if self.is_exact_number() => Self::Numeric,
            _ => self,
        }
    }

    /// The narrowest type that holds every value of both types. Incompatible types widen to text.
    pub fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Varchar(a), Self::Varchar(b)) => Self::Varchar(a.max(b)),
            (Self::Integer | Self::BigInt, Self::Integer | Self::BigInt) => Self::BigInt,
            (Self::Timestamp | Self::LocalTimestamp, Self::Timestamp | Self::LocalTimestamp) => Self::Timestamp,
            _ if !self.is_exact_number() || !other.is_exact_number() => Self::Text,
            _ => match (self.digits(), other.digits()) {
                (Some((whole_a, scale_a)), Some((whole_b, scale_b))) => {
                    let scale = scale_a.max(scale_b);
                    Self::Decimal(whole_a.max(whole_b).saturating_add(scale), scale)
                }
                (Some((_, 0)), None) if other == Self::Whole => Self::Whole,
                (None, Some((_, 0))) if self == Self::Whole => Self::Whole,
                _ => Self::Numeric,
            },
        }
    }

    pub fn holds(self, other: Self) -> bool {
        self.widen(other) == self
    }

    /// The maximum number of digits before and after the decimal point, if the type limits them.
    fn digits(self) -> Option<(u32, u32)> {
        match self {
            Self::Integer => Some((10, 0)),
            Self::BigInt => Some((19, 0)),
            Self::Decimal(precision, scale) => Some((precision.saturating_sub(scale), scale)),
            _ => None,
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Varchar(length) => return write!(out, "varchar({length})"),
            Self::Decimal(precision, scale) => return write!(out, "decimal({precision},{scale})"),
            Self::Text => "text",
            Self::Integer => "integer",
            Self::BigInt => "bigint",
            Self::Whole => "whole number",
            Self::Numeric => "decimal",
            Self::Double => "double",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Timestamp | Self::LocalTimestamp => "timestamp",
            Self::Binary => "binary",
            Self::Checksum => "checksum",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::ColumnType::*;

    #[test]
    fn widening_keeps_room_for_both_sides() {
        for (a, b, wide) in [
            (Varchar(3), Varchar(8), Varchar(8)),
            (Varchar(3), Text, Text),
            (Integer, BigInt, BigInt),
            (Integer, Decimal(6, 2), Decimal(12, 2)),
            (Decimal(20, 0), Whole, Whole),
            (Decimal(6, 2), Whole, Numeric),
            (Integer, Double, Text),
            (Date, Timestamp, Text),
            (LocalTimestamp, Timestamp, Timestamp),
        ] {
            assert_eq!((a.widen(b), b.widen(a)), (wide, wide));
            assert!(wide.holds(a) && wide.holds(b));
        }
    }
}
