//! Resolves the names in the raw schemas, and compiles each component once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use xsd_parser::models::schema::QName;
use xsd_parser::models::schema::xs::{self, RedefineContent, SchemaContent};

use super::document::XsdDocument;
use super::graph::SchemaGraph;
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::read::model::{
    AttributeUse, Content, ContentModel, ElementId, Model, Name, Particle, ProcessContents, SimpleType, Term, Type,
    TypeId, ValueConstraint, Wildcard, XSD_NAMESPACE, XsdPattern,
};

const XSD_11_TYPES: [&str; 5] = ["anyAtomicType", "dateTimeStamp", "dayTimeDuration", "yearMonthDuration", "error"];
const MAX_NESTED: usize = 256;

/// XSD's symbol spaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SymbolSpace {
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
    fn parts(self) -> (SymbolSpace, &'a Option<String>, &'a Option<String>) {
        match self {
            Self::Simple(raw) => (SymbolSpace::Type, &raw.id, &raw.name),
            Self::Complex(raw) => (SymbolSpace::Type, &raw.id, &raw.name),
            Self::Element(raw) => (SymbolSpace::Element, &raw.id, &raw.name),
            Self::Attribute(raw) => (SymbolSpace::Attribute, &raw.id, &raw.name),
            Self::Group(raw) => (SymbolSpace::Group, &raw.id, &raw.name),
            Self::AttributeGroup(raw) => (SymbolSpace::AttributeGroup, &raw.id, &raw.name),
        }
    }
}

/// A top-level component of an XSD file.
#[derive(Clone)]
pub struct Component<'a> {
    pub name: Name,
    pub raw: Raw<'a>,
    pub site: XsdSite<'a>,
    /// The definition that this one redefines.
    original: Option<usize>,
}

/// A location in an XSD file, for resolving names and reporting errors.
#[derive(Clone, Copy)]
pub struct XsdSite<'a> {
    pub document: &'a XsdDocument,
    pub id: &'a Option<String>,
    /// The index of the enclosing top-level definition.
    pub definition: usize,
}

impl<'a> XsdSite<'a> {
    pub fn at(self, id: &'a Option<String>) -> Self {
        Self { id, ..self }
    }

    pub fn error(self, reason: impl std::fmt::Display) -> Error {
        self.document.error(self.id, reason)
    }

    pub fn preset(self, default: &Option<String>, fixed: &Option<String>) -> Option<ValueConstraint> {
        let text = fixed.as_ref().or(default.as_ref())?.clone();
        Some(ValueConstraint { text, is_fixed: fixed.is_some(), prefixes: self.document.prefixes(self.id) })
    }

    /// Checks that a `default` or `fixed` value is valid for its type.
    pub fn check_constraint(self, simple: &SimpleType, preset: Option<&ValueConstraint>) -> Result<()> {
        let Some(preset) = preset else { return Ok(()) };
        let scope = |prefix: &str| preset.prefixes.get(prefix).cloned();
        let checked = simple.check(&simple.normalise(&preset.text, &scope), &scope);
        checked.map_err(|violation| self.error(format!("the default or fixed value {}", violation.message)))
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
pub struct PendingContent<'a> {
    pub particle: Particle,
    pub mixed: bool,
    pub site: Option<XsdSite<'a>>,
}

#[derive(Clone, Default)]
pub struct AttributeSet {
    /// The value is `None` for a prohibited attribute.
    pub uses: IndexMap<Name, Option<AttributeUse>>,
    pub wildcard: Option<Wildcard>,
}

pub struct XsdCompiler<'a> {
    pub model: Model,
    graph: &'a SchemaGraph,
    pub definitions: Vec<Component<'a>>,
    names: HashMap<(SymbolSpace, Name), usize>,
    /// The compiled form of each definition, by its index.
    pub type_ids: HashMap<usize, TypeId>,
    pub element_ids: HashMap<usize, ElementId>,
    pub groups: HashMap<usize, Term>,
    pub attribute_groups: HashMap<usize, AttributeSet>,
    /// Types that have an id but no content yet. An element needs only the id, so types may recurse.
    pending_types: HashMap<TypeId, (Raw<'a>, XsdSite<'a>)>,
    /// The definitions being compiled, for detecting cycles.
    in_progress: Vec<(SymbolSpace, usize)>,
    pub particles: HashMap<TypeId, PendingContent<'a>>,
    /// Each substitution group's head and its direct members.
    pub members: HashMap<ElementId, Vec<ElementId>>,
    pub element_sites: Vec<(ElementId, XsdSite<'a>)>,
    pub patterns: HashMap<&'a str, XsdPattern>,
}

pub fn compile(graph: &SchemaGraph) -> Result<Model> {
    let any_content = PendingContent { particle: Particle::anything(ProcessContents::Lax), mixed: true, site: None };
    let mut compiler = XsdCompiler {
        model: Model::new(),
        graph,
        definitions: Vec::new(),
        names: HashMap::new(),
        type_ids: HashMap::new(),
        element_ids: HashMap::new(),
        groups: HashMap::new(),
        attribute_groups: HashMap::new(),
        pending_types: HashMap::new(),
        in_progress: Vec::new(),
        particles: HashMap::from([(Model::ANY_TYPE, any_content)]),
        members: HashMap::new(),
        element_sites: Vec::new(),
        patterns: HashMap::new(),
    };
    graph.documents.iter().try_for_each(|document| compiler.register(document))?;
    compiler.compile_definitions()?;
    compiler.build_content_models()?;
    compiler.check_value_constraints()?;
    compiler.compile_identity_rules()?;
    compiler.choose_prefixes();
    Ok(compiler.model)
}

impl<'a> XsdCompiler<'a> {
    fn register(&mut self, document: &'a XsdDocument) -> Result<()> {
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

    fn define(&mut self, document: &'a XsdDocument, raw: Raw<'a>, redefines: bool) -> Result<()> {
        let (kind, id, name) = raw.parts();
        let site = XsdSite { document, id, definition: self.definitions.len() };
        let name = site.local_name(name, xs::FormChoiceType::Qualified)?;
        let original = self.names.get(&(kind, name.clone())).copied();
        match original {
            None if redefines => return Err(site.error(format!("there is no {} to redefine", Quoted(&name.local)))),
            Some(earlier) if !redefines && std::ptr::eq(self.definitions[earlier].site.document, document) => {
                return Err(site.error(format!("{} is defined twice", Quoted(&name.local))));
            }
            Some(earlier) if !redefines => return self.check_copy(earlier, site, &name),
            _ if kind == SymbolSpace::Type
                && self.model.named_types.get(&name).is_some_and(|&id| Model::is_builtin(id)) =>
            {
                return Ok(());
            }
            _ => {}
        }
        if kind == SymbolSpace::Type {
            let type_id = self.new_type(raw, site, name.to_string());
            self.type_ids.insert(site.definition, type_id);
            self.model.named_types.insert(name.clone(), type_id);
        }
        self.names.insert((kind, name.clone()), site.definition);
        self.definitions.push(Component { name, raw, site, original });
        Ok(())
    }

    /// One schema set often contains two copies of a file such as xmldsig's, and the first definition wins. Between two
    /// XSDs of a feed the definitions must be equal, or one vendor's files would be read with the other's types.
    fn check_copy(&self, earlier: usize, site: XsdSite<'a>, name: &Name) -> Result<()> {
        let mut first = &self.definitions[earlier];
        while let Some(redefined) = first.original {
            first = &self.definitions[redefined];
        }
        let XsdSite { document, id, .. } = first.site;
        if document.origin == site.document.origin || document.fingerprint(id) == site.document.fingerprint(site.id) {
            return Ok(());
        }
        Err(site.error(format!(
            "{} is defined differently at {}; a feed's XSDs share their names, so rename one of the two, \
             or use separate feeds",
            Quoted(&name.local),
            document.place(id)
        )))
    }

    fn compile_definitions(&mut self) -> Result<()> {
        for index in 0..self.definitions.len() {
            let Component { name, raw, site, .. } = self.definitions[index].clone();
            match raw {
                Raw::Element(_) => {
                    let element = self.global_element(index)?;
                    self.model.global_elements.insert(name, element);
                }
                Raw::Attribute(raw) => {
                    let attribute = self.attribute(raw, name.clone(), site)?;
                    self.model.global_attributes.insert(name, attribute);
                }
                Raw::Group(_) => {
                    self.group(index)?;
                }
                Raw::AttributeGroup(_) => {
                    self.attribute_group(index)?;
                }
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

    pub fn new_type(&mut self, raw: Raw<'a>, site: XsdSite<'a>, key: String) -> TypeId {
        let id = TypeId(self.model.types.len());
        self.model.types.push(Type { key, ..Type::default() });
        self.pending_types.insert(id, (raw, site.at(raw.parts().1)));
        id
    }

    /// Returns a type, compiling its content first if necessary. `user` is the location that depends on the type.
    pub fn complete(&mut self, id: TypeId, user: Option<XsdSite<'a>>) -> Result<&Type> {
        if let Some(user) = user
            && self.in_progress.contains(&(SymbolSpace::Type, id.0))
        {
            return Err(user.error("the type is derived from itself"));
        }
        if let Some((raw, site)) = self.pending_types.remove(&id) {
            let key = self.model.type_of(id).key.clone();
            let compiled = self.with_cycle_check(SymbolSpace::Type, id.0, site, |compiler| match raw {
                Raw::Complex(raw) => compiler.complex_type(id, raw, site),
                Raw::Simple(raw) => compiler.simple_type(raw, site),
                _ => Ok(Type::default()),
            })?;
            if !compiled.is_simple
                && let Some((base, _)) = compiled.base
                && !Model::is_builtin(base)
            {
                self.model.types[base.0].derived.push(id);
            }
            self.model.types[id.0] = Type { key, ..compiled };
        }
        Ok(self.model.type_of(id))
    }

    /// Runs `compile` for a component, and fails if the component depends on itself.
    pub fn with_cycle_check<T>(
        &mut self,
        kind: SymbolSpace,
        index: usize,
        site: XsdSite<'a>,
        compile: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.in_progress.contains(&(kind, index)) {
            return Err(site.error("this definition refers to itself"));
        }
        if self.in_progress.len() >= MAX_NESTED {
            return Err(site.error(format!("definitions rest on one another past the limit of {MAX_NESTED} levels")));
        }
        self.in_progress.push((kind, index));
        let compiled = compile(self)?;
        self.in_progress.pop();
        Ok(compiled)
    }

    pub fn is_defined(&self, kind: SymbolSpace, name: Name) -> bool {
        self.names.contains_key(&(kind, name))
    }

    /// The definition that a reference names. Within a redefinition, its own name means the original.
    pub fn find(&self, kind: SymbolSpace, qname: &QName, site: XsdSite<'a>) -> Result<usize> {
        let name = site.document.resolve(qname);
        let enclosing = &self.definitions[site.definition];
        let refers_to_itself = enclosing.name == name && enclosing.raw.parts().0 == kind;
        match enclosing.original {
            Some(original) if refers_to_itself => Ok(original),
            _ => self.names.get(&(kind, name.clone())).copied().ok_or_else(|| site.error(self.undefined(kind, &name))),
        }
    }

    pub fn find_type(&self, qname: &QName, site: XsdSite<'a>) -> Result<TypeId> {
        let named = self.model.named_types.get(&site.document.resolve(qname));
        named.map_or_else(|| self.find_base(qname, site), |&id| Ok(id))
    }

    pub fn find_base(&self, qname: &QName, site: XsdSite<'a>) -> Result<TypeId> {
        match self.model.named_types.get(&site.document.resolve(qname)) {
            Some(&id) if Model::is_builtin(id) => Ok(id),
            _ => Ok(self.type_ids[&self.find(SymbolSpace::Type, qname, site)?]),
        }
    }

    fn undefined(&self, kind: SymbolSpace, name: &Name) -> String {
        let kind_name = heck::AsTitleCase(format!("{kind:?}")).to_string().to_lowercase();
        let what = format!("the {kind_name} {}", Quoted(&name.local));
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
        let types = (kind == SymbolSpace::Type).then(|| self.model.named_types.keys());
        let candidates = defined.chain(types.into_iter().flatten()).filter(|other| other.namespace == name.namespace);
        let nearest = suggestion(&name.local, candidates.map(|other| &*other.local));
        format!("{what} is not defined in {namespace}{nearest}")
    }

    fn build_content_models(&mut self) -> Result<()> {
        for index in 0..self.model.types.len() {
            let Some(PendingContent { particle, mixed, site: Some(site) }) = self.particles.get(&TypeId(index)) else {
                continue;
            };
            let content = ContentModel::new(particle, *mixed, &|head| self.substitutes(head))
                .map_err(|reason| site.error(reason))?;
            self.model.types[index].content = Content::Elements(Arc::new(content));
        }
        Ok(())
    }

    fn check_value_constraints(&self) -> Result<()> {
        let elements = self.element_sites.iter().map(|&(element, site)| (self.model.element(element), site));
        for (element, site) in elements.filter(|(element, _)| element.value_constraint.is_some()) {
            let simple = self.model.type_of(element.type_id).text();
            let simple = simple
                .ok_or_else(|| site.error("an element that holds no text cannot have a default or fixed value"))?;
            site.check_constraint(simple, element.value_constraint.as_ref())?;
        }
        Ok(())
    }

    /// Gives each namespace the prefix from the first file that declares one for it.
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
