//! What the samples show of the values in one place, and the cautious type that follows from it.

use crate::shape::layout::snake;
use crate::value::{Capacity, ColumnType, Converter};

/// Words in the names of values that look like numbers but are not.
const LABELS: [&str; 19] = [
    "zip", "postal", "postcode", "plz", "phone", "fax", "mobile", "code", "version", "iban", "account", "sku", "ean",
    "gtin", "isbn", "upc", "ver", "release", "revision",
];
const MAX_DIGITS: usize = 18;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Decimal,
    Boolean,
    Date,
    DateTime,
    Text,
}

impl Kind {
    /// Only a spelling that the type's own would give back counts: `00417`, `+5` and ` 5` are text.
    fn of(text: &str) -> Self {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
        let are_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_number = are_digits(whole)
            && (whole == "0" || !whole.starts_with('0'))
            && fraction.is_none_or(are_digits)
            && unsigned.len() <= MAX_DIGITS
            && text != "-0";
        let is_exactly = |column: ColumnType| {
            let (converter, mut remark) =
                (Converter { zone: jiff::tz::TimeZone::UTC, capacity: Capacity::UNLIMITED }, None);
            converter.convert(text, column, &mut remark).is_ok() && remark.is_none()
        };
        match text {
            _ if is_number => fraction.map_or(Self::Integer, |_| Self::Decimal),
            "true" | "false" => Self::Boolean,
            _ if text.len() == 10 && is_exactly(ColumnType::Date) => Self::Date,
            _ if text.get(10..11) == Some("T") && is_exactly(ColumnType::Timestamp) => Self::DateTime,
            _ => Self::Text,
        }
    }

    fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Integer | Self::Decimal, Self::Integer | Self::Decimal) => Self::Decimal,
            _ => Self::Text,
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Values {
    kind: Option<Kind>,
    /// In characters.
    pub longest: usize,
}

impl Values {
    pub fn note(&mut self, text: &str) {
        if text.len() > self.longest {
            self.longest = self.longest.max(text.chars().count());
        }
        if self.kind != Some(Kind::Text) {
            let own = Kind::of(text);
            self.kind = Some(self.kind.map_or(own, |known| known.or(own)));
        }
    }

    /// For values with this local name.
    pub fn kind(&self, name: &str) -> Kind {
        match self.kind {
            Some(Kind::Integer | Kind::Decimal) if snake(name).split('_').any(|word| LABELS.contains(&word)) => {
                Kind::Text
            }
            kind => kind.unwrap_or(Kind::Text),
        }
    }

    /// At least twice the longest value, rounded up to 10, 20, 50, 100 and so on.
    pub fn max_length(&self) -> usize {
        let mut steps = (1..18_u32)
            .flat_map(|power| [1, 2, 5].map(|digit: usize| digit.saturating_mul(10_usize.saturating_pow(power))));
        steps.find(|&length| length >= 2 * self.longest).unwrap_or(usize::MAX)
    }
}
