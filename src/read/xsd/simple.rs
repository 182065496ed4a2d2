//! Compiles simple types: restrictions with their facets, lists and unions.

use std::sync::Arc;

use xsd_parser::models::schema::QName;
use xsd_parser::models::schema::xs::{self, RestrictionContent, SimpleBaseTypeContent};

use super::compiler::{Raw, XsdCompiler, XsdSite};
use super::document::count;
use crate::error::Result;
use crate::problem::Quoted;
use crate::read::model::{
    Content, Derivation, Facet, Model, PrefixScope, RangeLimit, SimpleType, Type, TypeId, WhiteSpace, XsdPattern,
};
use crate::read::xml::lexical;

/// Nested unions can make the work of checking one value grow exponentially.
const MAX_MEMBERS: usize = 5000;

impl<'a> XsdCompiler<'a> {
    pub fn simple_type(&mut self, raw: &'a xs::SimpleBaseType, site: XsdSite<'a>) -> Result<Type> {
        let mut base = Model::ANY_SIMPLE_TYPE;
        let mut members = Vec::new();
        let simple = match raw.content.last() {
            Some(SimpleBaseTypeContent::Restriction(raw)) => {
                let site = site.at(&raw.id);
                let mut anonymous = None;
                let mut facets = Vec::new();
                for content in &raw.content {
                    match content {
                        RestrictionContent::SimpleType(raw) => anonymous = Some(raw),
                        RestrictionContent::Facet(facet) => facets.push(facet),
                        RestrictionContent::Annotation(_) => {}
                    }
                }
                let (id, inherited) = self.simple_part(raw.base.as_ref(), anonymous, site)?;
                base = id;
                self.restricted(&inherited, &facets, site)?
            }
            Some(SimpleBaseTypeContent::List(raw)) => SimpleType::list(
                self.simple_part(raw.item_type.as_ref(), raw.simple_type.as_deref(), site.at(&raw.id))?.1,
            ),
            Some(SimpleBaseTypeContent::Union(raw)) => {
                let named = raw.member_types.iter().flat_map(|list| &list.0).map(|qname| (Some(qname), None));
                let parts = named.chain(raw.simple_type.iter().map(|raw| (None, Some(raw))));
                let parts = parts.map(|(named, anonymous)| self.simple_part(named, anonymous, site.at(&raw.id)));
                let types: Vec<Arc<SimpleType>>;
                (members, types) = parts.collect::<Result<_>>()?;
                SimpleType::union(types)
            }
            _ => return Err(site.error("a simple type needs a restriction, a list or a union")),
        };
        if simple.member_count(MAX_MEMBERS) >= MAX_MEMBERS {
            return Err(site.error(format!("the union is past the limit of {MAX_MEMBERS} member types")));
        }
        let content = Content::Simple(Arc::new(simple));
        Ok(Type { base: Some((base, Derivation::Restriction)), members, is_simple: true, content, ..Type::default() })
    }

    /// The simple type that a declaration either names or defines inline.
    pub fn simple_part(
        &mut self,
        named: Option<&QName>,
        anonymous: Option<&'a xs::SimpleBaseType>,
        site: XsdSite<'a>,
    ) -> Result<(TypeId, Arc<SimpleType>)> {
        let id = match (named, anonymous) {
            (Some(qname), None) => self.find_base(qname, site)?,
            (None, Some(raw)) => self.new_type(Raw::Simple(raw), site, String::new()),
            _ => return Err(site.error("this needs either the name of a type or a simple type of its own")),
        };
        match self.complete(id, Some(site))? {
            Type { is_simple: true, content: Content::Simple(simple), .. } => Ok((id, simple.clone())),
            _ => Err(site.error("this needs a simple type, but names a complex one")),
        }
    }

    pub fn restricted(&mut self, base: &SimpleType, facets: &[&'a xs::Facet], site: XsdSite<'a>) -> Result<SimpleType> {
        use xs::Facet as F;
        let mut simple = base.clone();
        let mut patterns = Vec::new();
        let mut values = Vec::new();
        for &facet in facets {
            let is_inclusive = matches!(facet, F::MinInclusive(_) | F::MaxInclusive(_));
            let limit = |raw: &xs::FacetType| RangeLimit::new(lexical::trim(&raw.value).to_owned(), is_inclusive);
            let (raw, compiled) = match facet {
                F::Length(raw) => (raw, count(&raw.value).map(Facet::Length)),
                F::MinLength(raw) => (raw, count(&raw.value).map(Facet::MinLength)),
                F::MaxLength(raw) => (raw, count(&raw.value).map(Facet::MaxLength)),
                F::TotalDigits(raw) => (raw, count(&raw.value).map(Facet::TotalDigits)),
                F::FractionDigits(raw) => (raw, count(&raw.value).map(Facet::FractionDigits)),
                F::MinInclusive(raw) | F::MinExclusive(raw) => (raw, Ok(Facet::Lower(limit(raw)))),
                F::MaxInclusive(raw) | F::MaxExclusive(raw) => (raw, Ok(Facet::Upper(limit(raw)))),
                F::WhiteSpace(raw) => (raw, white_space(&raw.value).map(Facet::WhiteSpace)),
                F::Pattern(raw) => {
                    patterns.push(self.pattern(&raw.value).map_err(|reason| site.at(&raw.id).error(reason))?);
                    continue;
                }
                F::Enumeration(raw) => {
                    let prefixes = site.document.prefixes(&raw.id);
                    values.push((raw.value.as_str(), move |prefix: &str| prefixes.get(prefix).cloned()));
                    continue;
                }
                F::Assertion(_) | F::ExplicitTimezone(_) => {
                    return Err(site.error("this facet is XSD 1.1, which is not supported"));
                }
            };
            compiled.and_then(|facet| simple.restrict(facet)).map_err(|reason| site.at(&raw.id).error(reason))?;
        }
        let values: Vec<(&str, PrefixScope<'_>)> =
            values.iter().map(|(text, scope)| (*text, scope as PrefixScope<'_>)).collect();
        if !patterns.is_empty() {
            simple.restrict(Facet::Patterns(patterns)).map_err(|reason| site.error(reason))?;
        }
        if !values.is_empty() {
            simple.restrict(Facet::Enumeration(values)).map_err(|reason| site.error(reason))?;
        }
        Ok(simple)
    }

    /// Compiles each distinct pattern once.
    fn pattern(&mut self, source: &'a str) -> Result<XsdPattern, String> {
        if !self.patterns.contains_key(source) {
            self.patterns.insert(source, XsdPattern::new(source)?);
        }
        Ok(self.patterns[source].clone())
    }
}

fn white_space(text: &str) -> Result<WhiteSpace, String> {
    match lexical::trim(text) {
        "preserve" => Ok(WhiteSpace::Preserve),
        "replace" => Ok(WhiteSpace::Replace),
        "collapse" => Ok(WhiteSpace::Collapse),
        other => Err(format!("whiteSpace is {}; it must be preserve, replace or collapse", Quoted(other))),
    }
}
