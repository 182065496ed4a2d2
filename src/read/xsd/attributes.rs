//! Compiles attribute declarations, attribute groups and attribute wildcards.

use xsd_parser::models::schema::xs::{self, AttributeGroupTypeContent, AttributeUseType};

use super::compiler::{AttributeSet, Component, Raw, SymbolSpace, XsdCompiler, XsdSite};
use super::elements::wildcard;
use crate::error::Result;
use crate::read::model::{AttributeUse, Name, SimpleType};

#[derive(Clone, Copy)]
pub enum AttributeItem<'a> {
    Attribute(&'a xs::AttributeType),
    Group(&'a xs::AttributeGroupType),
    Any(&'a xs::AnyAttribute),
}

impl<'a> XsdCompiler<'a> {
    pub fn attribute(&mut self, raw: &'a xs::AttributeType, name: Name, site: XsdSite<'a>) -> Result<AttributeUse> {
        let simple = match (&raw.type_, &raw.simple_type) {
            (None, None) => SimpleType::string().clone(),
            (named, anonymous) => self.simple_part(named.as_ref(), anonymous.as_ref(), site)?.1,
        };
        let preset = site.preset(&raw.default, &raw.fixed);
        site.check_constraint(&simple, preset.as_ref())?;
        Ok(AttributeUse { name, simple, required: false, value_constraint: preset })
    }

    fn attribute_use(&mut self, raw: &'a xs::AttributeType, site: XsdSite<'a>) -> Result<AttributeUse> {
        let declared = match &raw.ref_ {
            None => {
                let name =
                    site.local_name(&raw.name, raw.form.unwrap_or(site.document.schema.attribute_form_default))?;
                self.attribute(raw, name, site)?
            }
            Some(qname) => {
                let name = site.document.resolve(qname);
                // The attributes of the xml: namespace are known even if xml.xsd is not at hand.
                match self.model.global_attributes.get(&name) {
                    Some(builtin) if !self.is_defined(SymbolSpace::Attribute, name.clone()) => builtin.clone(),
                    _ => match self.definitions[self.find(SymbolSpace::Attribute, qname, site)?].clone() {
                        Component { raw: Raw::Attribute(global), site, .. } => self.attribute(global, name, site)?,
                        _ => return Err(site.error("this is not an attribute")),
                    },
                }
            }
        };
        let preset = site.preset(&raw.default, &raw.fixed);
        site.check_constraint(&declared.simple, preset.as_ref())?;
        let required = raw.use_ == AttributeUseType::Required;
        Ok(AttributeUse { required, value_constraint: preset.or(declared.value_constraint), ..declared })
    }

    pub fn attribute_group(&mut self, index: usize) -> Result<AttributeSet> {
        if let Some(set) = self.attribute_groups.get(&index) {
            return Ok(set.clone());
        }
        let Component { raw, site, .. } = self.definitions[index];
        let Raw::AttributeGroup(raw) = raw else { return Err(site.error("this is not an attribute group")) };
        let items = raw.content.iter().filter_map(|content| match content {
            AttributeGroupTypeContent::Attribute(raw) => Some(AttributeItem::Attribute(raw)),
            AttributeGroupTypeContent::AttributeGroup(raw) => Some(AttributeItem::Group(raw)),
            AttributeGroupTypeContent::AnyAttribute(raw) => Some(AttributeItem::Any(raw)),
            AttributeGroupTypeContent::Annotation(_) => None,
        });
        let items: Vec<AttributeItem<'a>> = items.collect();
        let mut set = self.with_cycle_check(SymbolSpace::AttributeGroup, index, site, |compiler| {
            compiler.attribute_set(&items, site)
        })?;
        // A prohibition applies only when it appears directly in a restriction.
        set.uses.retain(|_, attribute| attribute.is_some());
        self.attribute_groups.insert(index, set.clone());
        Ok(set)
    }

    pub fn attribute_set(&mut self, items: &[AttributeItem<'a>], site: XsdSite<'a>) -> Result<AttributeSet> {
        let mut set = AttributeSet::default();
        for &item in items {
            let more = match item {
                AttributeItem::Attribute(raw) => {
                    let attribute = self.attribute_use(raw, site.at(&raw.id))?;
                    let is_allowed = raw.use_ != AttributeUseType::Prohibited;
                    set.uses.insert(attribute.name.clone(), is_allowed.then_some(attribute));
                    None
                }
                AttributeItem::Group(raw) => {
                    let site = site.at(&raw.id);
                    let qname =
                        raw.ref_.as_ref().ok_or_else(|| site.error("an attribute group within a type needs a ref"))?;
                    let group = self.attribute_group(self.find(SymbolSpace::AttributeGroup, qname, site)?)?;
                    set.uses.extend(group.uses);
                    group.wildcard
                }
                AttributeItem::Any(raw) => Some(wildcard(&raw.namespace, &raw.process_contents, site)),
            };
            set.wildcard = match (set.wildcard, more) {
                (Some(earlier), Some(local)) if matches!(item, AttributeItem::Any(_)) => {
                    Some(local.combine(&earlier, |a, b| a & b))
                }
                (Some(earlier), Some(more)) => Some(earlier.combine(&more, |a, b| a & b)),
                (earlier, more) => earlier.or(more),
            };
        }
        Ok(set)
    }
}
