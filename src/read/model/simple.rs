//! Simple types: how a text is normalised and checked, and which column type holds it.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::facets::{Facets, RangeLimit};
use super::primitive::{PrefixScope, Primitive};
use super::{ValueConstraint, XsdPattern};
use crate::problem::{Quoted, Violation};
use crate::read::xml::lexical;
use crate::value::time::MomentKind;
use crate::value::{ColumnType, Decimal};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhiteSpace {
    Preserve,
    Replace,
    Collapse,
}

/// A constraint added by one step of restriction.
pub enum Facet<'a> {
    Length(usize),
    MinLength(usize),
    MaxLength(usize),
    TotalDigits(usize),
    FractionDigits(usize),
    WhiteSpace(WhiteSpace),
    Lower(RangeLimit),
    Upper(RangeLimit),
    /// A value must match one of these patterns.
    Patterns(Vec<XsdPattern>),
    Enumeration(Vec<(&'a str, PrefixScope<'a>)>),
}

/// The lexical rule that a built-in type adds to its primitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LexicalRule {
    Any,
    Integer,
    Language,
    Token,
    Name,
    NcName,
}

/// Whether a type is derived from `xs:ID` or from `xs:IDREF`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdRole {
    Id,
    Reference,
}

#[derive(Debug, Clone)]
pub(super) enum Variety {
    Atomic(Primitive),
    List(Arc<SimpleType>),
    Union(Vec<Arc<SimpleType>>),
}

#[derive(Debug, Clone)]
pub struct SimpleType {
    /// The nearest built-in type, for messages.
    pub(super) label: &'static str,
    pub(super) variety: Variety,
    pub(super) lexical_rule: LexicalRule,
    pub(super) id_role: Option<IdRole>,
    pub(super) white_space: WhiteSpace,
    pub(super) facets: Facets,
    /// The column type that a scan found to fit all the values.
    pub(super) inferred: Option<ColumnType>,
    pub seen: SeenValues,
}

/// What a scan has seen among the values of an element or an attribute. Part of the stored catalog.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenValues {
    pub has_empty: bool,
    /// Some timestamp has an offset from UTC.
    pub has_offset: bool,
}

impl SeenValues {
    pub fn add(&mut self, other: Self) {
        self.has_empty |= other.has_empty;
        self.has_offset |= other.has_offset;
    }
}

impl SimpleType {
    pub fn string() -> &'static Arc<Self> {
        static STRING: LazyLock<Arc<SimpleType>> = LazyLock::new(|| Arc::new(SimpleType::of(Primitive::String)));
        &STRING
    }

    pub(super) fn of(primitive: Primitive) -> Self {
        let white_space = if primitive == Primitive::String { WhiteSpace::Preserve } else { WhiteSpace::Collapse };
        Self {
            label: "string",
            variety: Variety::Atomic(primitive),
            lexical_rule: LexicalRule::Any,
            id_role: None,
            white_space,
            facets: Facets::default(),
            inferred: None,
            seen: SeenValues::default(),
        }
    }

    /// Creates a type that checks nothing. In a column that is not text, blank text is NULL.
    pub fn scanned(column_type: ColumnType, seen: SeenValues) -> Self {
        let string = Self { seen, ..Self::of(Primitive::String) };
        match column_type {
            ColumnType::Text => string,
            _ => Self { inferred: Some(column_type), white_space: WhiteSpace::Collapse, ..string },
        }
    }

    #[inline]
    pub fn is_inferred(&self) -> bool {
        self.inferred.is_some()
    }

    pub fn list(item: Arc<Self>) -> Self {
        let white_space = WhiteSpace::Collapse;
        Self { label: "list", variety: Variety::List(item), white_space, ..Self::of(Primitive::String) }
    }

    pub fn union(members: Vec<Arc<Self>>) -> Self {
        Self { label: "union", variety: Variety::Union(members), ..Self::of(Primitive::String) }
    }

    #[inline]
    fn primitive(&self) -> Option<Primitive> {
        if let Variety::Atomic(primitive) = self.variety { Some(primitive) } else { None }
    }

    /// Whether the type is `xs:string` or a restriction of it.
    pub fn is_string(&self) -> bool {
        self.primitive() == Some(Primitive::String)
    }

    /// Narrows the type by a facet, or returns the reason that the facet cannot apply.
    pub fn restrict(&mut self, facet: Facet<'_>) -> Result<(), String> {
        let primitive = self.primitive();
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
                let entries = values.into_iter().map(|(text, scope)| {
                    let key = self.key(&self.normalise(text, scope), scope).ok_or_else(|| invalid(text))?.into_owned();
                    Ok((key, text.to_owned()))
                });
                self.facets.enumeration = Some(Arc::new(entries.collect::<Result<_, String>>()?));
            }
        }
        Ok(())
    }

    /// How many types a check may have to try, counted up to `most`.
    pub fn member_count(&self, most: usize) -> usize {
        match &self.variety {
            Variety::Atomic(_) => 1,
            Variety::List(item) => item.member_count(most),
            Variety::Union(members) => members
                .iter()
                .fold(1, |sum, member| if sum < most { sum + member.member_count(most - sum) } else { sum }),
        }
    }

    /// A fast test that passes most non-empty texts of string types that need neither normalising nor further checks.
    #[inline(always)]
    pub fn accepts_unchanged(&self, text: &str) -> bool {
        let is_string =
            matches!(self.variety, Variety::Atomic(Primitive::String)) && self.lexical_rule == LexicalRule::Any;
        is_string
            && !text.is_empty()
            && self.facets.accept_any_text_of(text.len())
            && (self.white_space == WhiteSpace::Preserve || text.bytes().all(|byte| byte > b' '))
    }

    /// As [`Self::accepts_unchanged`], for numbers with no sign.
    #[inline]
    pub fn accepts_number(&self, text: &str) -> bool {
        if !matches!(self.variety, Variety::Atomic(Primitive::Decimal)) {
            return false;
        }
        let whole = text.bytes().take_while(u8::is_ascii_digit).count();
        let fraction = match &text.as_bytes()[whole..] {
            [] => 0,
            [b'.', digits @ ..] if self.lexical_rule == LexicalRule::Any && digits.iter().all(u8::is_ascii_digit) => {
                digits.len()
            }
            _ => return false,
        };
        whole > 0 && self.facets.accept_any_number_of(whole, fraction)
    }

    /// Applies the white space facet. A union uses the facet of the member that accepts the text.
    #[inline]
    pub fn normalise<'a>(&self, text: &'a str, scope: PrefixScope<'_>) -> Cow<'a, str> {
        match (self.white_space, &self.variety) {
            (WhiteSpace::Preserve, Variety::Union(members)) => {
                member_for(members, text, scope).map_or(Cow::Borrowed(text), |(_, text)| text)
            }
            (WhiteSpace::Collapse, _) => lexical::collapse(text),
            (WhiteSpace::Replace, _) if text.contains(['\t', '\n', '\r']) => {
                Cow::Owned(text.replace(['\t', '\n', '\r'], " "))
            }
            _ => Cow::Borrowed(text),
        }
    }

    /// Checks a normalised text.
    #[inline]
    pub fn check(&self, text: &str, scope: PrefixScope<'_>) -> Result<(), Violation> {
        let invalid = |what: &str| Err(Violation::new("type", format!("{} is not a valid {what}", Quoted(text))));
        match &self.variety {
            Variety::Atomic(Primitive::Decimal) => match Decimal::parse(text) {
                Some(number) if self.matches_lexical_rule(text) => self.facets.check_number(text, number)?,
                _ => return invalid(self.label),
            },
            Variety::Atomic(primitive) if primitive.accepts(text, scope) && self.matches_lexical_rule(text) => {}
            Variety::Atomic(_) => return invalid(self.label),
            Variety::List(item) => text.split_ascii_whitespace().try_for_each(|word| item.check(word, scope))?,
            Variety::Union(members) if member_for(members, text, scope).is_some() => {}
            Variety::Union(_) => return invalid("value of any member of its union type"),
        }
        self.facets.check(text, self.primitive(), || self.key(text, scope))
    }

    /// Checks a normalised text against the constraint, if that is a `fixed` value.
    pub fn check_fixed(&self, text: &str, preset: &ValueConstraint, scope: PrefixScope<'_>) -> Result<(), Violation> {
        let xsd_scope = |prefix: &str| preset.prefixes.get(prefix).cloned();
        if !preset.is_fixed || self.key(text, scope) == self.key(&self.normalise(&preset.text, &xsd_scope), &xsd_scope)
        {
            return Ok(());
        }
        let message = format!("{} is not the value that the XSD fixes, {}", Quoted(text), Quoted(&preset.text));
        Err(Violation::new("fixed", message))
    }

    fn matches_lexical_rule(&self, text: &str) -> bool {
        match self.lexical_rule {
            LexicalRule::Any => true,
            LexicalRule::Integer => text.bytes().all(|byte| byte != b'.'),
            LexicalRule::Token => lexical::is_nmtoken(text),
            LexicalRule::Name => lexical::is_name(text),
            LexicalRule::NcName => lexical::is_ncname(text),
            LexicalRule::Language => text.split('-').enumerate().all(|(index, part)| {
                (1..=8).contains(&part.len())
                    && part.bytes().all(|byte| byte.is_ascii_alphabetic() || (index > 0 && byte.is_ascii_digit()))
            }),
        }
    }

    /// A canonical text that equal values share.
    pub(super) fn key<'a>(&self, text: &'a str, scope: PrefixScope<'_>) -> Option<Cow<'a, str>> {
        match &self.variety {
            Variety::Atomic(primitive) => primitive.key(text, scope),
            Variety::List(item) => {
                let keys: Option<Vec<Cow<'_, str>>> =
                    text.split_ascii_whitespace().map(|word| item.key(word, scope)).collect();
                Some(Cow::Owned(keys?.join("\0")))
            }
            Variety::Union(members) => {
                let (member, text) = member_for(members, text, scope)?;
                let key = member.key(&text, scope)?;
                Some(Cow::Owned(match member.variety {
                    Variety::Atomic(primitive) => format!("{primitive:?}:{key}"),
                    _ => key.into_owned(),
                }))
            }
        }
    }

    /// Appends the bytes by which identity constraints compare a normalised text: equal values of one primitive type
    /// share them. Returns `None` if the text is no value of this type.
    pub fn write_identity(&self, text: &str, scope: PrefixScope<'_>, out: &mut Vec<u8>) -> Option<()> {
        match &self.variety {
            Variety::Atomic(primitive) => {
                out.push(primitive.tag());
                out.extend(primitive.key(text, scope)?.as_bytes());
                // This byte occurs in no UTF-8 text.
                out.push(0xFF);
                Some(())
            }
            Variety::List(item) => {
                text.split_ascii_whitespace().try_for_each(|word| item.write_identity(word, scope, out))
            }
            Variety::Union(members) => {
                let (member, text) = member_for(members, text, scope)?;
                member.write_identity(&text, scope, out)
            }
        }
    }

    #[inline]
    pub fn may_have_ids(&self) -> bool {
        match &self.variety {
            Variety::Atomic(_) => self.id_role.is_some(),
            Variety::List(item) => item.may_have_ids(),
            Variety::Union(members) => members.iter().any(|member| member.may_have_ids()),
        }
    }

    /// Calls `visit` with each ID and each reference to an ID in a normalised text.
    pub fn for_each_id(&self, text: &str, scope: PrefixScope<'_>, visit: &mut dyn FnMut(IdRole, &str)) {
        match &self.variety {
            Variety::Atomic(_) => self.id_role.into_iter().for_each(|role| visit(role, text)),
            Variety::List(item) => text.split_ascii_whitespace().for_each(|word| item.for_each_id(word, scope, visit)),
            Variety::Union(members) => {
                if let Some((member, text)) = member_for(members, text, scope) {
                    member.for_each_id(&text, scope, visit);
                }
            }
        }
    }

    pub fn is_hex(&self) -> bool {
        matches!(self.variety, Variety::Atomic(Primitive::HexBinary))
    }

    pub fn column_type(&self) -> ColumnType {
        if let Some(inferred) = self.inferred {
            return inferred;
        }
        let Variety::Atomic(primitive) = self.variety else { return ColumnType::Text };
        let small = |number: usize| u32::try_from(number).ok();
        match primitive {
            Primitive::String | Primitive::AnyUri => {
                let most = self.facets.length.or(self.facets.max_length).and_then(small);
                most.map_or(ColumnType::Text, |most| ColumnType::Varchar(most.max(1)))
            }
            Primitive::Decimal if self.lexical_rule == LexicalRule::Integer => self.integer_column(),
            Primitive::Decimal => {
                match (self.facets.total_digits.and_then(small), self.facets.fraction_digits.and_then(small)) {
                    (Some(total), Some(fraction)) => {
                        ColumnType::Decimal(total.saturating_add(fraction).max(1), fraction)
                    }
                    _ => ColumnType::Numeric,
                }
            }
            Primitive::Float | Primitive::Double => ColumnType::Double,
            Primitive::Boolean => ColumnType::Boolean,
            Primitive::Moment(MomentKind::Date) => ColumnType::Date,
            Primitive::Moment(MomentKind::DateTime) => ColumnType::Timestamp,
            _ => ColumnType::Text,
        }
    }

    fn integer_column(&self) -> ColumnType {
        let Some((least, greatest)) = self.facets.integer_range() else {
            let limits =
                [&self.facets.lower, &self.facets.upper].map(|limit| Some(limit.as_ref()?.number()?.whole.len()));
            let digits = self.facets.total_digits.or(limits[0].zip(limits[1]).map(|(a, b)| a.max(b)));
            return digits
                .and_then(|digits| digits.try_into().ok())
                .map_or(ColumnType::Whole, |digits| ColumnType::Decimal(digits, 0));
        };
        if i32::try_from(least).is_ok() && i32::try_from(greatest).is_ok() {
            ColumnType::Integer
        } else if i64::try_from(least).is_ok() && i64::try_from(greatest).is_ok() {
            ColumnType::BigInt
        } else {
            ColumnType::Decimal(least.unsigned_abs().max(greatest.unsigned_abs()).ilog10() + 1, 0)
        }
    }
}

/// Returns the first member of a union that accepts `text`, and the text as that member normalises it.
fn member_for<'m, 'a>(
    members: &'m [Arc<SimpleType>],
    text: &'a str,
    scope: PrefixScope<'_>,
) -> Option<(&'m SimpleType, Cow<'a, str>)> {
    let mut candidates = members.iter().map(|member| (&**member, member.normalise(text, scope)));
    candidates.find(|(member, text)| member.check(text, scope).is_ok())
}
