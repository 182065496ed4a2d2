//! Simple types: how a text is normalised and checked, and the column that holds it.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::Preset;
use super::facets::Facets;
use super::primitive::Primitive;
use crate::problem::{Quoted, Violation};
use crate::read::xml::lexical;
use crate::value::time::MomentKind;
use crate::value::{ColumnType, Decimal};

/// Gives the namespace of a prefix, for values that are QNames.
pub type Scope<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhiteSpace {
    Preserve,
    Replace,
    Collapse,
}

/// The rules that built-in types add to their primitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Any,
    Integer,
    Language,
    Token,
    Name,
    NcName,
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
    pub(super) spelling: Spelling,
    pub(super) white_space: WhiteSpace,
    pub(super) facets: Facets,
    /// The column that a scan has found all its values to fit.
    pub(super) inferred: Option<ColumnType>,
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
            spelling: Spelling::Any,
            white_space,
            facets: Facets::default(),
            inferred: None,
        }
    }

    /// It checks nothing, and a blank text is NULL.
    pub fn inferred(column_type: ColumnType) -> Self {
        Self { inferred: Some(column_type), white_space: WhiteSpace::Collapse, ..Self::of(Primitive::String) }
    }

    #[inline]
    pub fn is_inferred(&self) -> bool {
        self.inferred.is_some()
    }

    pub fn list(item: Arc<Self>) -> Self {
        Self {
            label: "list",
            variety: Variety::List(item),
            white_space: WhiteSpace::Collapse,
            ..Self::of(Primitive::String)
        }
    }

    pub fn union(members: Vec<Arc<Self>>) -> Self {
        Self { label: "union", variety: Variety::Union(members), ..Self::of(Primitive::String) }
    }

    /// How many types a check may have to try, counted up to `most`.
    pub fn breadth(&self, most: usize) -> usize {
        match &self.variety {
            Variety::Atomic(_) => 1,
            Variety::List(item) => item.breadth(most),
            Variety::Union(members) => {
                members.iter().fold(1, |sum, member| if sum < most { sum + member.breadth(most - sum) } else { sum })
            }
        }
    }

    /// A quick test that passes most texts which are not empty, and need neither normalising nor a further check.
    #[inline]
    pub fn takes_as_it_is(&self, text: &str) -> bool {
        let is_string = matches!(self.variety, Variety::Atomic(Primitive::String)) && self.spelling == Spelling::Any;
        is_string
            && self.white_space == WhiteSpace::Preserve
            && !text.is_empty()
            && self.facets.admit_any_text_of(text.len())
    }

    /// Applies the white space facet. In a union that is the facet of the member that takes the text.
    #[inline]
    pub fn normalise<'a>(&self, text: &'a str, scope: Scope<'_>) -> Cow<'a, str> {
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
    pub fn check(&self, text: &str, scope: Scope<'_>) -> Result<(), Violation> {
        let invalid = |what: &str| Err(Violation::new("type", format!("{} is not a valid {what}", Quoted(text))));
        match &self.variety {
            Variety::Atomic(Primitive::Decimal) => match Decimal::parse(text).filter(|_| self.is_well_spelt(text)) {
                Some(number) => self.check_number(text, number)?,
                None => return invalid(self.label),
            },
            Variety::Atomic(primitive) if primitive.accepts(text, scope) && self.is_well_spelt(text) => {}
            Variety::Atomic(_) => return invalid(self.label),
            Variety::List(item) => text.split_ascii_whitespace().try_for_each(|word| item.check(word, scope))?,
            Variety::Union(members) if member_for(members, text, scope).is_some() => {}
            Variety::Union(_) => return invalid("value of any member of its union type"),
        }
        self.check_facets(text, scope)
    }

    /// Checks a normalised text against a `fixed` value, if the preset is one.
    pub fn check_fixed(&self, text: &str, preset: &Preset, scope: Scope<'_>) -> Result<(), Violation> {
        let own_scope = |prefix: &str| preset.prefixes.get(prefix).cloned();
        if !preset.is_fixed || self.key(text, scope) == self.key(&self.normalise(&preset.text, &own_scope), &own_scope)
        {
            return Ok(());
        }
        Err(Violation::new(
            "fixed",
            format!("{} is not the value that the XSD fixes, {}", Quoted(text), Quoted(&preset.text)),
        ))
    }

    fn is_well_spelt(&self, text: &str) -> bool {
        match self.spelling {
            Spelling::Any => true,
            Spelling::Integer => text.bytes().all(|byte| byte != b'.'),
            Spelling::Token => lexical::is_nmtoken(text),
            Spelling::Name => lexical::is_name(text),
            Spelling::NcName => lexical::is_ncname(text),
            Spelling::Language => text.split('-').enumerate().all(|(index, part)| {
                (1..=8).contains(&part.len())
                    && part.bytes().all(|byte| byte.is_ascii_alphabetic() || (index > 0 && byte.is_ascii_digit()))
            }),
        }
    }

    /// A text that equal values share.
    pub(super) fn key<'a>(&self, text: &'a str, scope: Scope<'_>) -> Option<Cow<'a, str>> {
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
            Primitive::Decimal if self.spelling == Spelling::Integer => self.integer_column(),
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

/// The first member of a union that takes `text`, and the text as it normalises it.
fn member_for<'m, 'a>(
    members: &'m [Arc<SimpleType>],
    text: &'a str,
    scope: Scope<'_>,
) -> Option<(&'m SimpleType, Cow<'a, str>)> {
    members
        .iter()
        .map(|member| (&**member, member.normalise(text, scope)))
        .find(|(member, text)| member.check(text, scope).is_ok())
}
