//! The facets of a simple type, its bases' included.

use std::cmp::Ordering;
use std::sync::Arc;

use indexmap::IndexMap;

use super::primitive::Primitive;
use super::simple::Variety;
use super::{Pattern, Scope, SimpleType, WhiteSpace};
use crate::problem::{Quoted, Violation, some_of};
use crate::value::Decimal;

/// One end of a range.
#[derive(Debug, Clone)]
pub struct Limit {
    pub text: String,
    pub inclusive: bool,
    /// Its sign and its digits on either side of the point, if it is a decimal number.
    digits: Option<(bool, String, String)>,
}

impl Limit {
    pub fn new(text: String, inclusive: bool) -> Self {
        let digits = Decimal::parse(&text).map(|own| (own.negative, own.whole.to_owned(), own.fraction.to_owned()));
        Self { text, inclusive, digits }
    }

    #[inline]
    pub(super) fn number(&self) -> Option<Decimal<'_>> {
        self.digits.as_ref().map(|(negative, whole, fraction)| Decimal { negative: *negative, whole, fraction })
    }
}

/// What one step of restriction may say.
pub enum Facet<'a> {
    Length(usize),
    MinLength(usize),
    MaxLength(usize),
    TotalDigits(usize),
    FractionDigits(usize),
    WhiteSpace(WhiteSpace),
    Lower(Limit),
    Upper(Limit),
    /// A value must match one of them.
    Patterns(Vec<Pattern>),
    Enumeration(Vec<(&'a str, Scope<'a>)>),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Facets {
    pub length: Option<usize>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub total_digits: Option<usize>,
    pub fraction_digits: Option<usize>,
    pub lower: Option<Limit>,
    pub upper: Option<Limit>,
    patterns: Vec<Arc<[Pattern]>>,
    /// The key of each value, and the value as written.
    enumeration: Option<Arc<IndexMap<String, String, rustc_hash::FxBuildHasher>>>,
}

impl Facets {
    /// Whether they pass every string of so many bytes, which are not none.
    #[inline]
    pub fn admit_any_text_of(&self, bytes: usize) -> bool {
        let limits_values = self.enumeration.is_some() || !self.patterns.is_empty() || self.length.is_some();
        !limits_values
            && self.min_length.is_none_or(|least| least <= 1)
            && self.max_length.is_none_or(|most| bytes <= most)
    }

    /// The least and greatest value of an integer type, if both are known and of moderate size.
    pub fn integer_range(&self) -> Option<(i128, i128)> {
        if let Some(values) = &self.enumeration {
            let numbers: Vec<i128> = values.keys().map(|key| key.parse().ok()).collect::<Option<_>>()?;
            return numbers.iter().copied().min().zip(numbers.iter().copied().max());
        }
        let by_digits =
            self.total_digits.and_then(|digits| 10_i128.checked_pow(digits.try_into().ok()?)).map(|power| power - 1);
        let end = |limit: &Option<Limit>, inward: i128| {
            let limit = limit.as_ref()?;
            limit.text.parse::<i128>().ok()?.checked_add(if limit.inclusive { 0 } else { inward })
        };
        let least = end(&self.lower, 1).into_iter().chain(by_digits.map(|most| -most)).max();
        least.zip(end(&self.upper, -1).into_iter().chain(by_digits).min())
    }
}

impl SimpleType {
    /// Narrows the type by a facet, or says why the facet cannot apply.
    pub fn restrict(&mut self, facet: Facet<'_>) -> Result<(), String> {
        let primitive = if let Variety::Atomic(primitive) = self.variety { Some(primitive) } else { None };
        let applies = match &facet {
            Facet::Length(_) | Facet::MinLength(_) | Facet::MaxLength(_) => match self.variety {
                Variety::Atomic(primitive) => primitive == Primitive::QName || primitive.length("").is_some(),
                Variety::List(_) => true,
                Variety::Union(_) => false,
            },
            Facet::TotalDigits(_) | Facet::FractionDigits(_) => primitive == Some(Primitive::Decimal),
            Facet::Lower(_) | Facet::Upper(_) => primitive.is_some_and(Primitive::is_ordered),
            Facet::WhiteSpace(_) | Facet::Patterns(_) | Facet::Enumeration(_) => true,
        };
        let invalid = |text: &str| format!("{} is not a valid {}", Quoted(text), self.label);
        match facet {
            _ if !applies => return Err(format!("this facet does not apply to the type {}", self.label)),
            Facet::Lower(ref limit) | Facet::Upper(ref limit)
                if primitive.is_some_and(|kind| !kind.accepts(&limit.text, &|_| None)) =>
            {
                return Err(invalid(&limit.text));
            }
            Facet::Length(length) => self.facets.length = Some(length),
            Facet::MinLength(length) => self.facets.min_length = Some(length),
            Facet::MaxLength(length) => self.facets.max_length = Some(length),
            Facet::TotalDigits(digits) => self.facets.total_digits = Some(digits),
            Facet::FractionDigits(digits) => self.facets.fraction_digits = Some(digits),
            Facet::WhiteSpace(rule) => self.white_space = rule,
            Facet::Lower(limit) => self.facets.lower = Some(limit),
            Facet::Upper(limit) => self.facets.upper = Some(limit),
            Facet::Patterns(patterns) => self.facets.patterns.push(patterns.into()),
            Facet::Enumeration(values) => {
                let entry = |(text, scope): (&str, Scope<'_>)| match self.key(&self.normalise(text, scope), scope) {
                    Some(key) => Ok((key.into_owned(), text.to_owned())),
                    None => Err(invalid(text)),
                };
                self.facets.enumeration = Some(Arc::new(values.into_iter().map(entry).collect::<Result<_, _>>()?));
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_facets(&self, text: &str, scope: Scope<'_>) -> Result<(), Violation> {
        self.check_length(text)?;
        if let Variety::Atomic(primitive) = self.variety
            && primitive != Primitive::Decimal
        {
            self.check_range(text, |limit| primitive.compare(text, &limit.text))?;
        }
        if let Some(values) = &self.facets.enumeration
            && !self.key(text, scope).is_some_and(|key| values.contains_key(&*key))
        {
            let allowed = some_of(values.values().map(|value| Quoted(value)));
            return broken("enumeration", text, format!("is not among the values that the XSD allows: {allowed}"));
        }
        match self.facets.patterns.iter().find(|choices| !choices.iter().any(|pattern| pattern.matches(text))) {
            Some(choices) => {
                broken("pattern", text, format!("does not match the XSD's pattern {}", some_of(choices.iter())))
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn check_length(&self, text: &str) -> Result<(), Violation> {
        let Facets { length: exact, min_length: least, max_length: most, .. } = self.facets;
        // Whatever is counted, there is no more of it than there are bytes.
        if exact.is_none() && least.is_none() && most.is_none_or(|most| text.len() <= most) {
            return Ok(());
        }
        let measured = match self.variety {
            Variety::Atomic(primitive) => primitive.length(text),
            _ => Some((text.split_ascii_whitespace().count(), "items")),
        };
        let Some((length, unit)) = measured else { return Ok(()) };
        let (rule, demand, bound) = match (exact, least, most) {
            (Some(exact), ..) if length != exact => ("length", "requires exactly", exact),
            (_, Some(least), _) if length < least => ("minLength", "requires at least", least),
            (.., Some(most)) if length > most => ("maxLength", "allows", most),
            _ => return Ok(()),
        };
        broken(rule, text, format!("has {length} {unit}; the XSD {demand} {bound}"))
    }

    /// The facets of a decimal number that [`Self::check_facets`] leaves out.
    #[inline]
    pub(super) fn check_number(&self, text: &str, number: Decimal<'_>) -> Result<(), Violation> {
        self.check_digits(text, number)?;
        self.check_range(text, |limit| Some(number.cmp(&limit.number()?)))
    }

    #[inline]
    fn check_digits(&self, text: &str, number: Decimal<'_>) -> Result<(), Violation> {
        let Facets { total_digits, fraction_digits, .. } = self.facets;
        match (total_digits, fraction_digits) {
            (_, Some(most)) if number.fraction.len() > most => broken(
                "fractionDigits",
                text,
                format!("has {} digits after the point; the XSD allows {most}", number.fraction.len()),
            ),
            (Some(most), _) if number.total_digits() > most => {
                broken("totalDigits", text, format!("has {} digits; the XSD allows {most}", number.total_digits()))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_range(&self, text: &str, compare: impl Fn(&Limit) -> Option<Ordering>) -> Result<(), Violation> {
        for (limit, inside) in [(&self.facets.lower, Ordering::Greater), (&self.facets.upper, Ordering::Less)] {
            let Some(limit) = limit else { continue };
            let order = compare(limit);
            if order != Some(inside) && !(limit.inclusive && order == Some(Ordering::Equal)) {
                let (rule, demand) = match (inside, limit.inclusive) {
                    (Ordering::Greater, true) => ("minInclusive", "at least"),
                    (Ordering::Greater, false) => ("minExclusive", "more than"),
                    (_, true) => ("maxInclusive", "at most"),
                    (_, false) => ("maxExclusive", "less than"),
                };
                return broken(rule, text, format!("is out of range; the XSD requires {demand} {}", limit.text));
            }
        }
        Ok(())
    }
}

#[cold]
fn broken(rule: &str, text: &str, reason: String) -> Result<(), Violation> {
    Err(Violation::new(rule, format!("{} {reason}", Quoted(text))))
}
