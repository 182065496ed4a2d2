//! XSD's primitive types: which texts they accept, and when two values are equal or ordered.

use std::borrow::Cow;
use std::cmp::Ordering;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::read::xml::lexical;
use crate::value::time::{Moment, MomentKind, NANOS_PER_SECOND, SECONDS_PER_DAY, days_from_civil, parse_duration};
use crate::value::{Decimal, parse_boolean, parse_double};

/// Resolves a prefix to its namespace, for values that are QNames.
pub type PrefixScope<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    String,
    AnyUri,
    Boolean,
    Decimal,
    Float,
    Double,
    Duration,
    Moment(MomentKind),
    HexBinary,
    Base64Binary,
    QName,
}

impl Primitive {
    #[inline]
    pub fn accepts(self, text: &str, scope: PrefixScope<'_>) -> bool {
        match self {
            Self::String | Self::AnyUri => true,
            Self::Decimal => Decimal::parse(text).is_some(),
            Self::Moment(notation) => Moment::parse(text, notation).is_some(),
            Self::Float | Self::Double => parse_double(text).is_some(),
            _ => self.key(text, scope).is_some(),
        }
    }

    /// A canonical text that equal values share, or `None` if `text` is not a value of this type.
    pub fn key<'a>(self, text: &'a str, scope: PrefixScope<'_>) -> Option<Cow<'a, str>> {
        Some(Cow::Owned(match self {
            Self::String | Self::AnyUri => return Some(Cow::Borrowed(text)),
            Self::Boolean => return Some(Cow::Borrowed(if parse_boolean(text)? { "true" } else { "false" })),
            Self::Decimal => Decimal::parse(text)?.to_string(),
            Self::Float | Self::Double => format!("{:e}", self.real(text)? + 0.0),
            Self::Duration => format!("{:?}", parse_duration(text)?),
            Self::Moment(notation) => {
                let moment = Moment::parse(text, notation)?;
                format!("{}.{}:{}", moment.seconds(0), moment.fraction, moment.offset.is_some())
            }
            Self::HexBinary if text.len().is_multiple_of(2) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                text.to_ascii_lowercase()
            }
            Self::HexBinary => return None,
            Self::Base64Binary => Some(text.replace(' ', "")).filter(|compact| STANDARD.decode(compact).is_ok())?,
            Self::QName => {
                let (prefix, local) = lexical::split_qname(text)?;
                format!("{{{}}}{local}", scope(prefix).or(prefix.is_empty().then(String::new))?)
            }
        }))
    }

    /// A byte that tells the types apart, since values of different primitive types are never equal.
    pub fn tag(self) -> u8 {
        match self {
            Self::String => 0,
            Self::AnyUri => 1,
            Self::Boolean => 2,
            Self::Decimal => 3,
            Self::Float => 4,
            Self::Double => 5,
            Self::Duration => 6,
            Self::HexBinary => 7,
            Self::Base64Binary => 8,
            Self::QName => 9,
            Self::Moment(kind) => 10 + kind as u8,
        }
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Decimal | Self::Float | Self::Double | Self::Duration | Self::Moment(_))
    }

    /// `None` where XSD leaves two values unordered.
    pub fn compare(self, a: &str, b: &str) -> Option<Ordering> {
        match self {
            Self::Decimal => Some(Decimal::parse(a)?.cmp(&Decimal::parse(b)?)),
            Self::Float | Self::Double if a == b => Some(Ordering::Equal),
            Self::Float | Self::Double => self.real(a)?.partial_cmp(&self.real(b)?),
            Self::Moment(notation) => Moment::parse(a, notation)?.compare(&Moment::parse(b, notation)?),
            Self::Duration => compare_durations(parse_duration(a)?, parse_duration(b)?),
            _ => None,
        }
    }

    /// The length of a valid value as the length facets measure it, and its unit.
    pub fn length(self, text: &str) -> Option<(usize, &'static str)> {
        match self {
            Self::String | Self::AnyUri => Some((text.chars().count(), "characters")),
            Self::HexBinary => Some((text.len() / 2, "bytes")),
            Self::Base64Binary => {
                Some((text.bytes().filter(|byte| !matches!(byte, b' ' | b'=')).count() * 3 / 4, "bytes"))
            }
            _ => None,
        }
    }

    fn real(self, text: &str) -> Option<f64> {
        parse_double(text).map(|number| if self == Self::Float { f64::from(number as f32) } else { number })
    }
}

/// Two durations are ordered only if they compare alike from each of the four starting months that XSD specifies.
fn compare_durations(a: (i64, i128), b: (i64, i128)) -> Option<Ordering> {
    let [first, rest @ ..] = [(1696, 9), (1697, 2), (1903, 3), (1903, 7)].map(|(year, month)| {
        let end = |(months, nanos): (i64, i128)| {
            i128::from(days_from_civil(year, month + months, 1)) * i128::from(SECONDS_PER_DAY) * NANOS_PER_SECOND
                + nanos
        };
        end(a).cmp(&end(b))
    });
    rest.iter().all(|&order| order == first).then_some(first)
}
