//! The facets of a simple type, including inherited ones, and the checks of values against them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use indexmap::IndexMap;

use super::XsdPattern;
use super::primitive::Primitive;
use crate::problem::{Quoted, Violation, abbreviated_list};
use crate::value::Decimal;

/// One end of a range.
#[derive(Debug, Clone)]
pub struct RangeLimit {
    pub text: String,
    pub inclusive: bool,
    /// The limit as `(is negative, whole digits, fraction digits)`, if it is a decimal number.
    digits: Option<(bool, String, String)>,
}

impl RangeLimit {
    pub fn new(text: String, inclusive: bool) -> Self {
        let digits =
            Decimal::parse(&text).map(|number| (number.negative, number.whole.to_owned(), number.fraction.to_owned()));
        Self { text, inclusive, digits }
    }

    #[inline]
    pub(super) fn number(&self) -> Option<Decimal<'_>> {
        self.digits.as_ref().map(|(negative, whole, fraction)| Decimal { negative: *negative, whole, fraction })
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Facets {
    pub length: Option<usize>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub total_digits: Option<usize>,
    pub fraction_digits: Option<usize>,
    pub lower: Option<RangeLimit>,
    pub upper: Option<RangeLimit>,
    /// One list for each step of restriction. A value must match a pattern from every list.
    pub patterns: Vec<Arc<[XsdPattern]>>,
    /// Maps each value's canonical key to the value as written.
    pub enumeration: Option<Arc<IndexMap<String, String, rustc_hash::FxBuildHasher>>>,
}

impl Facets {
    /// Whether the facets accept every non-empty string of this many bytes.
    #[inline]
    pub fn accept_any_text_of(&self, bytes: usize) -> bool {
        let limits_values = self.enumeration.is_some() || !self.patterns.is_empty() || self.length.is_some();
        !limits_values
            && self.min_length.is_none_or(|least| least <= 1)
            && self.max_length.is_none_or(|most| bytes <= most)
    }

    /// Whether the facets accept every number that is not negative, with these many digits before and after the point.
    #[inline]
    pub fn accept_any_number_of(&self, whole: usize, fraction: usize) -> bool {
        let is_below_all = |limit: &RangeLimit| {
            limit.number().is_some_and(|least| least.negative || (limit.inclusive && least.total_digits() == 0))
        };
        let is_above_all =
            |limit: &RangeLimit| limit.number().is_some_and(|most| !most.negative && most.whole.len() > whole);
        self.enumeration.is_none()
            && self.patterns.is_empty()
            && self.fraction_digits.is_none_or(|most| fraction <= most)
            && self.total_digits.is_none_or(|most| whole + fraction <= most)
            && self.lower.as_ref().is_none_or(is_below_all)
            && self.upper.as_ref().is_none_or(is_above_all)
    }

    /// The least and greatest value of an integer type, if both are known and of moderate size.
    pub fn integer_range(&self) -> Option<(i128, i128)> {
        if let Some(values) = &self.enumeration {
            let numbers: Vec<i128> = values.keys().map(|key| key.parse().ok()).collect::<Option<_>>()?;
            return numbers.iter().copied().min().zip(numbers.iter().copied().max());
        }
        let by_digits =
            self.total_digits.and_then(|digits| 10_i128.checked_pow(digits.try_into().ok()?)).map(|power| power - 1);
        let end = |limit: &Option<RangeLimit>, inward: i128| {
            let limit = limit.as_ref()?;
            limit.text.parse::<i128>().ok()?.checked_add(if limit.inclusive { 0 } else { inward })
        };
        let least = end(&self.lower, 1).into_iter().chain(by_digits.map(|most| -most)).max();
        least.zip(end(&self.upper, -1).into_iter().chain(by_digits).min())
    }

    /// `primitive` is `None` for a list or a union. `key` computes the canonical key of `text`.
    #[inline]
    pub fn check<'t>(
        &self,
        text: &str,
        primitive: Option<Primitive>,
        key: impl FnOnce() -> Option<Cow<'t, str>>,
    ) -> Result<(), Violation> {
        self.check_length(text, primitive)?;
        if let Some(primitive) = primitive
            && primitive != Primitive::Decimal
        {
            self.check_range(text, |limit| primitive.compare(text, &limit.text))?;
        }
        if let Some(values) = &self.enumeration
            && !key().is_some_and(|key| values.contains_key(&*key))
        {
            let allowed = abbreviated_list(values.values().map(|value| Quoted(value)));
            return violated("enumeration", text, format!("is not among the values that the XSD allows: {allowed}"));
        }
        match self.patterns.iter().find(|choices| !choices.iter().any(|pattern| pattern.matches(text))) {
            Some(choices) => violated(
                "pattern",
                text,
                format!("does not match the XSD's pattern {}", abbreviated_list(choices.iter())),
            ),
            None => Ok(()),
        }
    }

    #[inline]
    fn check_length(&self, text: &str, primitive: Option<Primitive>) -> Result<(), Violation> {
        let Self { length: exact, min_length: least, max_length: most, .. } = *self;
        // The length in any unit is at most the length in bytes.
        if exact.is_none() && least.is_none() && most.is_none_or(|most| text.len() <= most) {
            return Ok(());
        }
        let measured = match primitive {
            Some(primitive) => primitive.length(text),
            None => Some((text.split_ascii_whitespace().count(), "items")),
        };
        let Some((length, unit)) = measured else { return Ok(()) };
        let (rule, demand, bound) = match (exact, least, most) {
            (Some(exact), ..) if length != exact => ("length", "requires exactly", exact),
            (_, Some(least), _) if length < least => ("minLength", "requires at least", least),
            (.., Some(most)) if length > most => ("maxLength", "allows", most),
            _ => return Ok(()),
        };
        violated(rule, text, format!("has {length} {unit}; the XSD {demand} {bound}"))
    }

    /// Checks the facets of a decimal number that [`Self::check`] omits.
    #[inline]
    pub fn check_number(&self, text: &str, number: Decimal<'_>) -> Result<(), Violation> {
        if let Some(most) = self.fraction_digits
            && number.fraction.len() > most
        {
            let reason = format!("has {} digits after the point; the XSD allows {most}", number.fraction.len());
            return violated("fractionDigits", text, reason);
        }
        if let Some(most) = self.total_digits
            && number.total_digits() > most
        {
            let reason = format!("has {} digits; the XSD allows {most}", number.total_digits());
            return violated("totalDigits", text, reason);
        }
        self.check_range(text, |limit| Some(number.cmp(&limit.number()?)))
    }

    #[inline]
    fn check_range(&self, text: &str, compare: impl Fn(&RangeLimit) -> Option<Ordering>) -> Result<(), Violation> {
        for (limit, inside) in [(&self.lower, Ordering::Greater), (&self.upper, Ordering::Less)] {
            let Some(limit) = limit else { continue };
            let order = compare(limit);
            if order != Some(inside) && !(limit.inclusive && order == Some(Ordering::Equal)) {
                let (rule, demand) = match (inside, limit.inclusive) {
                    (Ordering::Greater, true) => ("minInclusive", "at least"),
                    (Ordering::Greater, false) => ("minExclusive", "more than"),
                    (_, true) => ("maxInclusive", "at most"),
                    (_, false) => ("maxExclusive", "less than"),
                };
                return violated(rule, text, format!("is out of range; the XSD requires {demand} {}", limit.text));
            }
        }
        Ok(())
    }
}

#[cold]
fn violated(rule: &str, text: &str, reason: String) -> Result<(), Violation> {
    Err(Violation::new(rule, format!("{} {reason}", Quoted(text))))
}
