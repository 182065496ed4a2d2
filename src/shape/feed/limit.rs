//! The value of `max_deleted` and `max_updated`.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::value::Decimal;

/// A share is held in millionths of a per cent, so that it compares exactly.
const PLACES: usize = 6;
const WHOLE: u64 = 100_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowLimit {
    Count(u64),
    /// A share of the stored rows in scope.
    Share(u64),
}

impl RowLimit {
    pub fn is_share(self) -> bool {
        matches!(self, Self::Share(_))
    }

    pub fn allows(self, rows: u64, stored: u64) -> bool {
        match self {
            Self::Count(max) => rows <= max,
            Self::Share(share) => u128::from(rows) * u128::from(WHOLE) <= u128::from(share) * u128::from(stored),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let Some(number) = text.strip_suffix('%') else { return text.parse().ok().map(Self::Count) };
        let number = Decimal::parse(number.trim_end())?.to_string();
        let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
        let share: u64 = format!("{whole}{fraction:0<PLACES$}").parse().ok()?;
        (fraction.len() <= PLACES && share <= WHOLE).then_some(Self::Share(share))
    }
}

/// Spells the limit as in a feed file.
impl fmt::Display for RowLimit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(max) => max.fmt(out),
            Self::Share(share) => write!(out, "\"{}%\"", share as f64 / (WHOLE / 100) as f64),
        }
    }
}

impl<'de> Deserialize<'de> for RowLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let limit = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(count) => count.try_into().ok().map(Self::Count),
            toml::Value::String(text) => Self::parse(text.trim()),
            _ => None,
        };
        limit.ok_or_else(|| {
            D::Error::custom("expected a count of rows such as 500, or a share up to 100% such as \"5%\"")
        })
    }
}
