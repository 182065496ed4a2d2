//! Compiles element declarations, substitution groups and the particles that hold them.

use xsd_parser::models::schema::MaxOccurs;
use xsd_parser::models::schema::xs::{self, ElementTypeContent, GroupTypeContent};

use super::compiler::{Component, Raw, SymbolSpace, XsdCompiler, XsdSite};
use crate::error::Result;
use crate::read::model::{
    BlockSet, Element, ElementId, Model, Name, Occurs, Particle, ProcessContents, Term, UNBOUNDED, Wildcard,
};

/// The four elements that group particles, which xsd-parser gives one type.
#[derive(Clone, Copy)]
pub enum ModelGroup<'a> {
    Reference(&'a xs::GroupType),
    Sequence(&'a xs::GroupType),
    Choice(&'a xs::GroupType),
    All(&'a xs::GroupType),
}

impl<'a> XsdCompiler<'a> {
    pub fn global_element(&mut self, index: usize) -> Result<ElementId> {
        if let Some(&id) = self.element_ids.get(&index) {
            return Ok(id);
        }
        let Component { name, raw, site, .. } = self.definitions[index].clone();
        let Raw::Element(raw) = raw else { return Err(site.error("this is not an element")) };
        let id =
            self.with_cycle_check(SymbolSpace::Element, index, site, |compiler| compiler.element(raw, name, "", site))?;
        self.element_ids.insert(index, id);
        Ok(id)
    }

    /// `owner` is the key of the type or group that contains a local element.
    fn element(&mut self, raw: &'a xs::ElementType, name: Name, owner: &str, site: XsdSite<'a>) -> Result<ElementId> {
        let head = raw.substitution_group.as_ref().and_then(|heads| heads.0.first());
        let head = head.map(|head| self.global_element(self.find(SymbolSpace::Element, head, site)?)).transpose()?;
        let anonymous = raw.content.iter().find_map(|content| match content {
            ElementTypeContent::SimpleType(raw) => Some(Raw::Simple(raw)),
            ElementTypeContent::ComplexType(raw) => Some(Raw::Complex(raw)),
            _ => None,
        });
        let type_id = match (&raw.type_, anonymous) {
            (Some(_), Some(_)) => return Err(site.error("an element has both a type attribute and a type of its own")),
            (Some(qname), None) => self.find_type(qname, site)?,
            (None, Some(anonymous)) => self.new_type(anonymous, site, format!("{owner}/{}", name.local)),
            (None, None) => head.map_or(Model::ANY_TYPE, |head| self.model.element(head).type_id),
        };
        let id = ElementId(self.model.elements.len());
        let preset = site.preset(&raw.default, &raw.fixed);
        self.element_sites.push((id, site));
        let block = block_set(raw.block.as_ref().unwrap_or(&site.document.schema.block_default));
        let nillable = raw.nillable == Some(true);
        self.model.elements.push(Element {
            name,
            type_id,
            nillable,
            is_abstract: raw.abstract_,
            value_constraint: preset,
            block,
            constraints: Vec::new(),
        });
        if let Some(head) = head {
            self.members.entry(head).or_default().push(id);
        }
        Ok(id)
    }

    /// The elements that may appear in place of `head`. Abstract ones are included, so that they are reported as such.
    pub fn substitutes(&self, head: ElementId) -> Vec<(Name, ElementId)> {
        let declared = self.model.element(head);
        let mut group = vec![head];
        let mut next = 0;
        while !declared.block.substitution
            && let Some(member) = group.get(next)
        {
            group.extend(self.members.get(member).into_iter().flatten());
            next += 1;
        }
        let members = group.into_iter().map(|id| (self.model.element(id), id));
        let allowed =
            members.filter(|(member, _)| self.model.derives(member.type_id, declared.type_id, declared.block));
        allowed.map(|(member, id)| (member.name.clone(), id)).collect()
    }

    pub fn group(&mut self, index: usize) -> Result<Term> {
        if let Some(term) = self.groups.get(&index) {
            return Ok(term.clone());
        }
        let Component { name, raw, site, .. } = self.definitions[index].clone();
        let Raw::Group(raw) = raw else { return Err(site.error("this is not a group")) };
        let mut parts = self.with_cycle_check(SymbolSpace::Group, index, site, |compiler| {
            compiler.parts(raw, &format!("group {name}"), site)
        })?;
        let term = parts.pop().map_or(Term::Sequence([].into()), |part| part.term);
        self.groups.insert(index, term.clone());
        Ok(term)
    }

    /// Returns `None` for a particle whose `maxOccurs` is 0.
    pub fn particle(&mut self, group: ModelGroup<'a>, owner: &str, site: XsdSite<'a>) -> Result<Option<Particle>> {
        let (ModelGroup::Reference(raw) | ModelGroup::Sequence(raw) | ModelGroup::Choice(raw) | ModelGroup::All(raw)) =
            group;
        let site = site.at(&raw.id);
        let Some(occurs) = occurs(raw.min_occurs, raw.max_occurs, site)? else { return Ok(None) };
        let term = match group {
            ModelGroup::Reference(_) => {
                let qname = raw.ref_.as_ref().ok_or_else(|| site.error("a group within a type needs a ref"))?;
                self.group(self.find(SymbolSpace::Group, qname, site)?)?
            }
            ModelGroup::Sequence(_) => Term::Sequence(self.parts(raw, owner, site)?.into()),
            ModelGroup::Choice(_) => Term::Choice(self.parts(raw, owner, site)?.into()),
            ModelGroup::All(_) => {
                let parts = self.parts(raw, owner, site)?;
                let is_single_element = |part: &Particle| part.occurs.max <= 1 && matches!(part.term, Term::Element(_));
                if occurs.max > 1 || !parts.iter().all(is_single_element) {
                    let reason = "an xs:all with repeats, wildcards or groups is XSD 1.1, which is not supported";
                    return Err(site.error(reason));
                }
                Term::All(parts.into())
            }
        };
        Ok(Some(Particle { occurs, term }))
    }

    fn parts(&mut self, raw: &'a xs::GroupType, owner: &str, site: XsdSite<'a>) -> Result<Vec<Particle>> {
        let mut parts = Vec::new();
        for content in &raw.content {
            parts.extend(match content {
                GroupTypeContent::Element(raw) => self.occurrence(raw, owner, site.at(&raw.id))?,
                GroupTypeContent::Any(raw) => {
                    let term = Term::Any(wildcard(&raw.namespace, &raw.process_contents, site));
                    occurs(raw.min_occurs, raw.max_occurs, site.at(&raw.id))?.map(|occurs| Particle { occurs, term })
                }
                GroupTypeContent::Group(raw) => self.particle(ModelGroup::Reference(raw), owner, site)?,
                GroupTypeContent::Sequence(raw) => self.particle(ModelGroup::Sequence(raw), owner, site)?,
                GroupTypeContent::Choice(raw) => self.particle(ModelGroup::Choice(raw), owner, site)?,
                GroupTypeContent::All(raw) => self.particle(ModelGroup::All(raw), owner, site)?,
                GroupTypeContent::Annotation(_) => None,
            });
        }
        Ok(parts)
    }

    /// Compiles a local element or an element reference into a particle.
    fn occurrence(&mut self, raw: &'a xs::ElementType, owner: &str, site: XsdSite<'a>) -> Result<Option<Particle>> {
        let Some(occurs) = occurs(raw.min_occurs, raw.max_occurs, site)? else { return Ok(None) };
        let id = match &raw.ref_ {
            Some(qname) => self.global_element(self.find(SymbolSpace::Element, qname, site)?)?,
            None => {
                let name = site.local_name(&raw.name, raw.form.unwrap_or(site.document.schema.element_form_default))?;
                self.element(raw, name, owner, site)?
            }
        };
        Ok(Some(Particle { occurs, term: Term::Element(id) }))
    }
}

fn occurs(min: usize, max: MaxOccurs, site: XsdSite<'_>) -> Result<Option<Occurs>> {
    let narrow = |count: usize| u32::try_from(count).unwrap_or(UNBOUNDED);
    match max {
        MaxOccurs::Bounded(0) => Ok(None),
        MaxOccurs::Bounded(max) if min > max => {
            Err(site.error(format!("minOccurs is {min}, but maxOccurs only {max}")))
        }
        MaxOccurs::Bounded(max) => Ok(Some(Occurs { min: narrow(min), max: narrow(max) })),
        MaxOccurs::Unbounded => Ok(Some(Occurs { min: narrow(min), max: UNBOUNDED })),
    }
}

pub fn wildcard(
    namespaces: &Option<xs::NamespaceListType>,
    process: &xs::ProcessContentsType,
    site: XsdSite<'_>,
) -> Wildcard {
    let process = match process {
        xs::ProcessContentsType::Skip => ProcessContents::Skip,
        xs::ProcessContentsType::Lax => ProcessContents::Lax,
        xs::ProcessContentsType::Strict => ProcessContents::Strict,
    };
    let target = site.document.namespace.to_string();
    match namespaces {
        None | Some(xs::NamespaceListType::Any) => Wildcard::any(process),
        Some(xs::NamespaceListType::Other) => {
            Wildcard { negated: true, namespaces: [target, String::new()].into(), process }
        }
        Some(xs::NamespaceListType::BasicNamespaceList(list)) => {
            let named = list.0.iter().filter_map(|item| match item {
                xs::BasicNamespaceListItemType::String(uri) => (!uri.is_empty()).then(|| uri.clone()),
                xs::BasicNamespaceListItemType::TargetNamespace => Some(target.clone()),
                xs::BasicNamespaceListItemType::Local => Some(String::new()),
            });
            Wildcard { negated: false, namespaces: named.collect(), process }
        }
    }
}

pub fn block_set(set: &xs::BlockSetType) -> BlockSet {
    let has = |item: xs::DerivationControlType| match set {
        xs::BlockSetType::All => true,
        xs::BlockSetType::BlockSetItemList(list) => list.0.contains(&item),
    };
    BlockSet {
        extension: has(xs::DerivationControlType::Extension),
        restriction: has(xs::DerivationControlType::Restriction),
        substitution: has(xs::DerivationControlType::Substitution),
    }
}
