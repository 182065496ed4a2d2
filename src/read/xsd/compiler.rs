//! Resolves the names in the raw schemas, and compiles each component once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use xsd_parser::models::schema::QName;
use xsd_parser::models::schema::xs::{self, RedefineContent, SchemaContent};

use super::attributes::AttributeSet;
use super::document::Document;
use super::graph::Graph;
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::read::model::{
    Content, ContentModel, ElementId, Model, Name, Particle, Pattern, Preset, Process, Term, Type, TypeId,
    XSD_NAMESPACE,
};

const XSD_11_TYPES: [&str; 5] = ["anyAtomicType", "dateTimeStamp", "dayTimeDuration", "yearMonthDuration", "error"];
const MAX_NESTED: usize = 256;

/// XSD's symbol spaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Type,
    Element,
    Attribute,
    Group,
    AttributeGroup,
}

#[derive(Clone, Copy)]
pub enum Raw<'a> {
    Simple(&'a xs::SimpleBaseType),
    Complex(&'a xs::ComplexBaseType),
    Element(&'a xs::ElementType),
    Attribute(&'a xs::AttributeType),
    Group(&'a xs::GroupType),
    AttributeGroup(&'a xs::AttributeGroupType),
}

impl<'a> Raw<'a> {
    fn parts(self) -> (Kind, &'a Option<String>, &'a Option<String>) {
        match self {
            Self::Simple(raw) => (Kind::Type, &raw.id, &raw.name),
            Self::Complex(raw) => (Kind::Type, &raw.id, &raw.name),
            Self::Element(raw) => (Kind::Element, &raw.id, &raw.name),
            Self::Attribute(raw) => (Kind::Attribute, &raw.id, &raw.name),
            Self::Group(raw) => (Kind::Group, &raw.id, &raw.name),
            Self::AttributeGroup(raw) => (Kind::AttributeGroup, &raw.id, &raw.name),
        }
    }
}

/// A component at the top of a file.
#[derive(Clone)]
pub struct Definition<'a> {
    pub name: Name,
    pub raw: Raw<'a>,
    pub site: Site<'a>,
    /// The definition that this one redefines.
    original: Option<usize>,
}

/// An element of an XSD file, for resolving names and placing errors.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub document: &'a Document,
    pub id: &'a Option<String>,
    /// The definition that it stands in.
    pub definition: usize,
}

impl<'a> Site<'a> {
    pub fn at(self, id: &'a Option<String>) -> Self {
        Self { id, ..self }
    }

    pub fn error(self, reason: impl std::fmt::Display) -> Error {
        self.document.error(self.id, reason)
    }

    pub fn preset(self, default: &Option<String>, fixed: &Option<String>) -> Option<Preset> {
        let text = fixed.as_ref().or(default.as_ref())?.clone();
        Some(Preset { text, is_fixed: fixed.is_some(), prefixes: self.document.prefixes(self.id) })
    }

    /// The name of a local element or attribute.
    pub fn local_name(self, name: &Option<String>, form: xs::FormChoiceType) -> Result<Name> {
        let local = name.as_deref().ok_or_else(|| self.error("a declaration needs a name or a ref"))?;
        let namespace = if form == xs::FormChoiceType::Qualified { self.document.namespace.clone() } else { "".into() };
        Ok(Name { namespace, local: local.into() })
    }
}

/// Element content, before substitution groups are known.
#[derive(Clone)]
pub struct Particles<'a> {
    pub particle: Particle,
    pub mixed: bool,
    pub site: Option<Site<'a>>,
}

pub struct Compiler<'a> {
    pub model: Model,
    graph: &'a Graph,
    pub definitions: Vec<Definition<'a>>,
    names: HashMap<(Kind, Name), usize>,
    /// What each definition has become.
    pub type_ids: HashMap<usize, TypeId>,
    pub element_ids: HashMap<usize, ElementId>,
    pub groups: HashMap<usize, Term>,
    pub attribute_groups: HashMap<usize, AttributeSet>,
    /// Types that have an id but no content yet. An element needs only the id, so types may recurse.
    waiting: HashMap<TypeId, (Raw<'a>, Site<'a>)>,
    /// The definitions being compiled, to catch one that rests on itself.
    under_way: Vec<(Kind, usize)>,
    pub particles: HashMap<TypeId, Particles<'a>>,
    /// Each substitution group's head and its direct members.
    pub members: HashMap<ElementId, Vec<ElementId>>,
    pub presets: Vec<(ElementId, Site<'a>)>,
    pub patterns: HashMap<&'a str, Pattern>,
}

pub fn compile(graph: &Graph) -> Result<Model> {
    let any_content = Particles { particle: Particle::anything(Process::Lax), mixed: true, site: None };
    let mut compiler = Compiler {
        model: Model::new(),
        graph,
        definitions: Vec::new(),
        names: HashMap::new(),
        type_ids: HashMap::new(),
        element_ids: HashMap::new(),
        groups: HashMap::new(),
        attribute_groups: HashMap::new(),
        waiting: HashMap::new(),
        under_way: Vec::new(),
        particles: HashMap::from([(Model::ANY_TYPE, any_content)]),
        members: HashMap::new(),
        presets: Vec::new(),
        patterns: HashMap::new(),
    };
    graph.documents.iter().try_for_each(|document| compiler.register(document))?;
    compiler.compile_definitions()?;
    compiler.build_content_models()?;
    compiler.check_presets()?;
    compiler.choose_prefixes();
    Ok(compiler.model)
}

impl<'a> Compiler<'a> {
    fn register(&mut self, document: &'a Document) -> Result<()> {
        for content in &document.schema.content {
            let raw = match content {
                SchemaContent::SimpleType(raw) => Raw::Simple(raw),
                SchemaContent::ComplexType(raw) => Raw::Complex(raw),
                SchemaContent::Element(raw) => Raw::Element(raw),
                SchemaContent::Attribute(raw) => Raw::Attribute(raw),
                SchemaContent::Group(raw) => Raw::Group(raw),
                SchemaContent::AttributeGroup(raw) => Raw::AttributeGroup(raw),
                SchemaContent::Redefine(redefine) => {
                    for content in &redefine.content {
                        let raw = match content {
                            RedefineContent::SimpleType(raw) => Raw::Simple(raw),
                            RedefineContent::ComplexType(raw) => Raw::Complex(raw),
                            RedefineContent::Group(raw) => Raw::Group(raw),
                            RedefineContent::AttributeGroup(raw) => Raw::AttributeGroup(raw),
                            RedefineContent::Annotation(_) => continue,
                        };
                        self.define(document, raw, true)?;
                    }
                    continue;
                }
                _ => continue,
            };
            self.define(document, raw, false)?;
        }
        Ok(())
    }

    fn define(&mut self, document: &'a Document, raw: Raw<'a>, redefines: bool) -> Result<()> {
        let (kind, id, name) = raw.parts();
        let site = Site { document, id, definition: self.definitions.len() };
        let name = site.local_name(name, xs::FormChoiceType::Qualified)?;
        let original = self.names.get(&(kind, name.clone())).copied();
        match original {
            None if redefines => return Err(site.error(format!("there is no {} to redefine", Quoted(&name.local)))),
            Some(earlier) if !redefines && std::ptr::eq(self.definitions[earlier].site.document, document) => {
                return Err(site.error(format!("{} is defined twice", Quoted(&name.local))));
            }
            // Schema sets often hold two copies of a file such as xmldsig's. The first counts.
            Some(_) if !redefines => return Ok(()),
            _ if kind == Kind::Type && self.model.named_types.get(&name).is_some_and(|&id| Model::is_builtin(id)) => {
                return Ok(());
            }
            _ => {}
        }
        if kind == Kind::Type {
            let type_id = self.new_type(raw, site, name.to_string());
            self.type_ids.insert(site.definition, type_id);
            self.model.named_types.insert(name.clone(), type_id);
        }
        self.names.insert((kind, name.clone()), site.definition);
        self.definitions.push(Definition { name, raw, site, original });
        Ok(())
    }

    fn compile_definitions(&mut self) -> Result<()> {
        for index in 0..self.definitions.len() {
            let Definition { name, raw, site, .. } = self.definitions[index].clone();
            match raw {
                Raw::Element(_) => {
                    let element = self.global_element(index)?;
                    self.model.global_elements.insert(name, element);
                }
                Raw::Attribute(raw) => {
                    let attribute = self.attribute(raw, name.clone(), site)?;
                    self.model.global_attributes.insert(name, attribute);
                }
                Raw::Group(_) => drop(self.group(index)?),
                Raw::AttributeGroup(_) => drop(self.attribute_group(index)?),
                Raw::Simple(_) | Raw::Complex(_) => {}
            }
        }
        let mut next = 0;
        while next < self.model.types.len() {
            self.complete(TypeId(next), None)?;
            next += 1;
        }
        Ok(())
    }

    pub fn new_type(&mut self, raw: Raw<'a>, site: Site<'a>, key: String) -> TypeId {
        let id = TypeId(self.model.types.len());
        self.model.types.push(Type { key, ..Type::default() });
        self.waiting.insert(id, (raw, site.at(raw.parts().1)));
        id
    }

    /// A type with its content, compiled now if need be. `user` is what rests on it.
    pub fn complete(&mut self, id: TypeId, user: Option<Site<'a>>) -> Result<&Type> {
        if let Some(user) = user.filter(|_| self.under_way.contains(&(Kind::Type, id.0))) {
            return Err(user.error("the type is derived from itself"));
        }
        if let Some((raw, site)) = self.waiting.remove(&id) {
            let key = self.model.type_of(id).key.clone();
            let compiled = self.within(Kind::Type, id.0, site, |compiler| match raw {
                Raw::Complex(raw) => compiler.complex_type(id, raw, site),
                Raw::Simple(raw) => compiler.simple_type(raw, site),
                _ => Ok(Type::default()),
            })?;
            if let Some((base, _)) = compiled.base.filter(|&(base, _)| !Model::is_builtin(base) && !compiled.is_simple)
            {
                self.model.types[base.0].derived.push(id);
            }
            self.model.types[id.0] = Type { key, ..compiled };
        }
        Ok(self.model.type_of(id))
    }

    /// Runs `compile` for a component that must not rest on itself.
    pub fn within<T>(
        &mut self,
        kind: Kind,
        index: usize,
        site: Site<'a>,
        compile: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.under_way.contains(&(kind, index)) {
            return Err(site.error("this definition refers to itself"));
        }
        if self.under_way.len() >= MAX_NESTED {
            return Err(site.error(format!("definitions rest on one another past the limit of {MAX_NESTED} levels")));
        }
        self.under_way.push((kind, index));
        compile(self).inspect(|_| self.under_way.truncate(self.under_way.len() - 1))
    }

    pub fn is_defined(&self, kind: Kind, name: Name) -> bool {
        self.names.contains_key(&(kind, name))
    }

    /// The definition that a reference names. Within a redefinition, its own name means the original.
    pub fn find(&self, kind: Kind, qname: &QName, site: Site<'a>) -> Result<usize> {
        let name = site.document.resolve(qname);
        let enclosing = &self.definitions[site.definition];
        let original = enclosing.original.filter(|_| enclosing.name == name && enclosing.raw.parts().0 == kind);
        original
            .or_else(|| self.names.get(&(kind, name.clone())).copied())
            .ok_or_else(|| site.error(self.undefined(kind, &name)))
    }

    pub fn find_type(&self, qname: &QName, site: Site<'a>) -> Result<TypeId> {
        self.model
            .named_types
            .get(&site.document.resolve(qname))
            .map_or_else(|| self.find_base(qname, site), |&id| Ok(id))
    }

    pub fn find_base(&self, qname: &QName, site: Site<'a>) -> Result<TypeId> {
        match self.model.named_types.get(&site.document.resolve(qname)) {
            Some(&id) if Model::is_builtin(id) => Ok(id),
            _ => Ok(self.type_ids[&self.find(Kind::Type, qname, site)?]),
        }
    }

    fn undefined(&self, kind: Kind, name: &Name) -> String {
        let what = format!(
            "the {} {}",
            heck::AsTitleCase(format!("{kind:?}")).to_string().to_lowercase(),
            Quoted(&name.local)
        );
        let namespace = Name::describe_namespace(&name.namespace);
        if &*name.namespace == XSD_NAMESPACE && XSD_11_TYPES.contains(&&*name.local) {
            return format!("{what} is XSD 1.1, which is not supported");
        }
        if let Some(importer) = self.graph.missing.get(&*name.namespace) {
            return format!(
                "{what} is in {namespace}, whose XSD was not found; nothing is fetched, so put that file beside {}",
                importer.display()
            );
        }
        let defined = self.definitions.iter().filter(|other| other.raw.parts().0 == kind).map(|other| &other.name);
        let candidates = defined.chain(self.model.named_types.keys().filter(|_| kind == Kind::Type));
        let nearest = suggestion(
            &name.local,
            candidates.filter(|other| other.namespace == name.namespace).map(|other| &*other.local),
        );
        format!("{what} is not defined in {namespace}{nearest}")
    }

    fn build_content_models(&mut self) -> Result<()> {
        for index in 0..self.model.types.len() {
            let Some(Particles { particle, mixed, site: Some(site) }) = self.particles.get(&TypeId(index)) else {
                continue;
            };
            let content = ContentModel::new(particle, *mixed, &|head| self.substitutes(head))
                .map_err(|reason| site.error(reason))?;
            self.model.types[index].content = Content::Elements(Arc::new(content));
        }
        Ok(())
    }

    fn check_presets(&self) -> Result<()> {
        for &(element, site) in &self.presets {
            let element = self.model.element(element);
            let simple = self.model.type_of(element.type_id).text();
            let simple = simple
                .ok_or_else(|| site.error("an element that holds no text cannot have a default or fixed value"))?;
            super::attributes::check_preset(simple, element.preset.as_ref(), site)?;
        }
        Ok(())
    }

    /// Takes the prefix that the first file to have one gives each namespace.
    fn choose_prefixes(&mut self) {
        let used: HashSet<&str> = self.graph.documents.iter().map(|document| &*document.namespace).collect();
        for document in self.graph.documents.iter().rev() {
            let declared = document.prefixes(&document.schema.id);
            let mut declared: Vec<(&String, &String)> =
                declared.iter().filter(|(prefix, uri)| !prefix.is_empty() && used.contains(uri.as_str())).collect();
            declared.sort();
            for (prefix, uri) in declared {
                self.model.prefixes.entry(uri.clone()).or_insert_with(|| prefix.clone());
            }
        }
    }
}
