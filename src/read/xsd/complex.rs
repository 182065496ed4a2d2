//! Compiles complex types, including what they inherit by extension or restriction.

use std::sync::Arc;

use indexmap::IndexMap;
use xsd_parser::models::schema::QName;
use xsd_parser::models::schema::xs::{
    self, ComplexBaseTypeContent, ComplexContentContent, ExtensionTypeContent, RestrictionTypeContent,
    SimpleContentContent,
};

use super::attributes::AttributeItem;
use super::compiler::{PendingContent, XsdCompiler, XsdSite};
use super::elements::{ModelGroup, block_set};
use crate::error::Result;
use crate::read::model::{AttributeUse, Content, Derivation, Model, Name, Particle, SimpleType, Term, Type, TypeId};

/// The parts that a complex type declares itself, whichever syntax it uses.
#[derive(Default)]
struct Body<'a> {
    base: Option<(&'a QName, &'a Option<String>)>,
    is_extension: bool,
    has_simple_content: bool,
    mixed: bool,
    group: Option<ModelGroup<'a>>,
    attributes: Vec<AttributeItem<'a>>,
    simple_type: Option<&'a xs::SimpleBaseType>,
    facets: Vec<&'a xs::Facet>,
}

/// Collects particles and attributes. A macro, since xsd-parser has a separate enum for each possible parent.
macro_rules! gather {
    ($body:ident, $contents:expr, $kind:ident, { $($more:tt)* }) => {
        for content in $contents {
            match content {
                $kind::Group(raw) => $body.group = Some(ModelGroup::Reference(raw)),
                $kind::Sequence(raw) => $body.group = Some(ModelGroup::Sequence(raw)),
                $kind::Choice(raw) => $body.group = Some(ModelGroup::Choice(raw)),
                $kind::All(raw) => $body.group = Some(ModelGroup::All(raw)),
                $kind::Attribute(raw) => $body.attributes.push(AttributeItem::Attribute(raw)),
                $kind::AttributeGroup(raw) => $body.attributes.push(AttributeItem::Group(raw)),
                $kind::AnyAttribute(raw) => $body.attributes.push(AttributeItem::Any(raw)),
                $($more)*
                _ => {}
            }
        }
    };
}

impl<'a> Body<'a> {
    fn of(raw: &'a xs::ComplexBaseType) -> Self {
        let mut body = Self { mixed: raw.mixed == Some(true), ..Self::default() };
        gather!(body, &raw.content, ComplexBaseTypeContent, {
            ComplexBaseTypeContent::SimpleContent(simple) => {
                body.has_simple_content = true;
                match simple.content.last() {
                    Some(SimpleContentContent::Extension(raw)) => body.extend(raw),
                    Some(SimpleContentContent::Restriction(raw)) => body.restrict(raw),
                    _ => {}
                }
            }
            ComplexBaseTypeContent::ComplexContent(complex) => {
                body.mixed = complex.mixed.unwrap_or(body.mixed);
                match complex.content.last() {
                    Some(ComplexContentContent::Extension(raw)) => body.extend(raw),
                    Some(ComplexContentContent::Restriction(raw)) => body.restrict(raw),
                    _ => {}
                }
            }
        });
        body
    }

    fn extend(&mut self, raw: &'a xs::ExtensionType) {
        self.base = Some((&raw.base, &raw.id));
        self.is_extension = true;
        gather!(self, &raw.content, ExtensionTypeContent, {});
    }

    fn restrict(&mut self, raw: &'a xs::RestrictionType) {
        self.base = Some((&raw.base, &raw.id));
        gather!(self, &raw.content, RestrictionTypeContent, {
            RestrictionTypeContent::SimpleType(raw) => self.simple_type = Some(raw),
            RestrictionTypeContent::Facet(facet) => self.facets.push(facet),
        });
    }
}

impl<'a> XsdCompiler<'a> {
    pub fn complex_type(&mut self, id: TypeId, raw: &'a xs::ComplexBaseType, site: XsdSite<'a>) -> Result<Type> {
        let body = Body::of(raw);
        let (base_id, site) = match body.base {
            Some((qname, id)) => (self.find_base(qname, site.at(id))?, site.at(id)),
            None => (Model::ANY_TYPE, site),
        };
        let base = self.complete(base_id, Some(site))?.clone();
        let declared = self.attribute_set(&body.attributes, site)?;
        let mut attributes: IndexMap<Name, Option<AttributeUse>> =
            base.attributes.iter().map(|attribute| (attribute.name.clone(), Some(attribute.clone()))).collect();
        attributes.extend(declared.uses.into_iter().filter(|(_, attribute)| attribute.is_some() || !body.is_extension));
        let inherited = if body.is_extension { base.any_attribute } else { None };
        let any_attribute = match (declared.wildcard, inherited) {
            (Some(declared), Some(inherited)) => Some(declared.combine(&inherited, |a, b| a | b)),
            (declared, inherited) => declared.or(inherited),
        };
        let content = match body.has_simple_content {
            true => Content::Simple(self.simple_content(&body, base_id, site)?),
            false => self.complex_content(id, &body, base_id, site)?,
        };
        let block = match &raw.block {
            Some(xs::DerivationSetType::All) => block_set(&xs::BlockSetType::All),
            Some(xs::DerivationSetType::BlockSetItemList(list)) => {
                block_set(&xs::BlockSetType::BlockSetItemList(list.clone()))
            }
            None => block_set(&site.document.schema.block_default),
        };
        Ok(Type {
            base: Some((base_id, if body.is_extension { Derivation::Extension } else { Derivation::Restriction })),
            is_abstract: raw.abstract_,
            block,
            attributes: attributes.into_values().flatten().collect(),
            any_attribute,
            content,
            ..Type::default()
        })
    }

    fn simple_content(&mut self, body: &Body<'a>, base: TypeId, site: XsdSite<'a>) -> Result<Arc<SimpleType>> {
        let inherited = match (body.simple_type, &self.model.type_of(base).content) {
            (Some(raw), _) => self.simple_part(None, Some(raw), site)?.1,
            (None, Content::Simple(simple)) => simple.clone(),
            _ if self.particles.get(&base).is_some_and(|particles| particles.mixed) => SimpleType::string().clone(),
            _ => return Err(site.error("simple content needs a base type that holds text")),
        };
        if body.facets.is_empty() {
            Ok(inherited)
        } else {
            Ok(Arc::new(self.restricted(&inherited, &body.facets, site)?))
        }
    }

    /// Only records element content. The content model is built once all substitution groups are known.
    fn complex_content(&mut self, id: TypeId, body: &Body<'a>, base: TypeId, site: XsdSite<'a>) -> Result<Content> {
        let key = self.model.type_of(id).key.clone();
        let declared = match body.group {
            Some(group) => self.particle(group, &key, site)?.filter(|particle| !is_empty(particle)),
            None => None,
        };
        let inherited = if body.is_extension { self.particles.get(&base).cloned() } else { None };
        if let Content::Simple(simple) = &self.model.type_of(base).content
            && body.is_extension
        {
            return match declared {
                None => Ok(Content::Simple(simple.clone())),
                Some(_) => Err(site.error("a type that holds only text cannot be extended with elements")),
            };
        }
        let mixed = body.mixed || inherited.as_ref().is_some_and(|inherited| inherited.mixed);
        let inherited = inherited.map(|inherited| inherited.particle).filter(|particle| !is_empty(particle));
        let particle = match (inherited, declared) {
            (Some(first), Some(second)) if [&first, &second].iter().any(|part| matches!(part.term, Term::All(_))) => {
                return Err(site.error("extending an xs:all, or with one, is XSD 1.1, which is not supported"));
            }
            (Some(first), Some(second)) => Some(Particle::sequence(vec![first, second])),
            (first, second) => first.or(second).or(mixed.then(|| Particle::sequence(Vec::new()))),
        };
        self.particles.extend(particle.map(|particle| (id, PendingContent { particle, mixed, site: Some(site) })));
        Ok(Content::Empty)
    }
}

fn is_empty(particle: &Particle) -> bool {
    match &particle.term {
        Term::Sequence(parts) | Term::All(parts) => parts.is_empty(),
        Term::Choice(parts) => parts.is_empty() && particle.occurs.min == 0,
        _ => false,
    }
}
