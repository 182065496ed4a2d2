//! The schema model of a feed's documents: element declarations, types, content models and facets.
//! An XSD and a scan of the files both produce this model, so later stages treat them alike.

mod alphabet;
mod builtin;
mod content;
mod facets;
mod identity;
mod matcher;
mod name;
mod pattern;
mod primitive;
mod simple;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use content::{ChildDeclaration, ContentModel, Occurs, Particle, ProcessContents, Term, UNBOUNDED, Wildcard};
pub use facets::RangeLimit;
pub use identity::{ConstraintKind, ConstraintPath, IdentityConstraint, PathNamespaces};
use indexmap::IndexMap;
pub use matcher::Matcher;
pub use name::Name;
pub use pattern::{END_GUARD, XsdPattern, explain_regex_error, translate_xpath_pattern};
pub use primitive::PrefixScope;
use serde::{Deserialize, Serialize};
pub use simple::{Facet, IdRole, SeenValues, SimpleType, WhiteSpace};

pub use crate::read::xml::XSD_NAMESPACE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ElementId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Derivation {
    Extension,
    Restriction,
}

/// XSD's `block` attribute: what may not be substituted for an element or a type.
#[derive(Debug, Clone, Copy, Default)]
pub struct BlockSet {
    pub extension: bool,
    pub restriction: bool,
    pub substitution: bool,
}

/// A `default` or `fixed` value.
#[derive(Debug, Clone)]
pub struct ValueConstraint {
    pub text: String,
    pub is_fixed: bool,
    /// The prefixes in scope at the declaration, in case the value is a QName.
    pub prefixes: Arc<HashMap<String, String>>,
}

#[derive(Debug, Clone)]
pub struct Element {
    pub name: Name,
    pub type_id: TypeId,
    pub nillable: bool,
    pub is_abstract: bool,
    pub value_constraint: Option<ValueConstraint>,
    pub block: BlockSet,
    pub constraints: Vec<IdentityConstraint>,
}

impl Element {
    pub fn new(name: Name, type_id: TypeId) -> Self {
        Self {
            name,
            type_id,
            nillable: false,
            is_abstract: false,
            value_constraint: None,
            block: BlockSet::default(),
            constraints: Vec::new(),
        }
    }

    #[inline]
    pub fn is_fixed(&self) -> bool {
        self.value_constraint.as_ref().is_some_and(|constraint| constraint.is_fixed)
    }
}

#[derive(Debug, Clone)]
pub struct AttributeUse {
    pub name: Name,
    pub simple: Arc<SimpleType>,
    pub required: bool,
    pub value_constraint: Option<ValueConstraint>,
}

#[derive(Debug, Clone, Default)]
pub enum Content {
    #[default]
    Empty,
    Simple(Arc<SimpleType>),
    Elements(Arc<ContentModel>),
}

/// A simple or complex type, including everything that it inherits.
#[derive(Debug, Clone, Default)]
pub struct Type {
    /// Identifies the type: its name or, for an anonymous type, the path of its declaration.
    pub key: String,
    pub base: Option<(TypeId, Derivation)>,
    /// The member types of a union, which `xsi:type` may name.
    pub members: Vec<TypeId>,
    /// The types derived directly from this one. Empty for the built-in types, which everything derives from.
    pub derived: Vec<TypeId>,
    pub is_simple: bool,
    pub is_abstract: bool,
    /// The whole content of an element of this type is one value: its text, or its inner XML. Any children that the type
    /// declares get rows as well, at whatever depth they stand.
    pub is_opaque: bool,
    pub block: BlockSet,
    pub attributes: Vec<AttributeUse>,
    pub any_attribute: Option<Wildcard>,
    pub content: Content,
    pub seen: SeenElements,
    /// The type shares its element's name with unlike types, so its table is named after this parent too.
    pub named_after: Option<Name>,
}

/// What a scan has seen among the elements of a type. Part of the stored catalog.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenElements {
    /// Some element that is not nil has no attributes, no text, and no children other than nil ones.
    pub has_empty: bool,
    /// Some element has both text and children.
    pub has_mixed: bool,
    pub has_xsi_type: bool,
}

impl SeenElements {
    pub fn add(&mut self, other: Self) {
        self.has_empty |= other.has_empty;
        self.has_mixed |= other.has_mixed;
        self.has_xsi_type |= other.has_xsi_type;
    }
}

impl Type {
    pub fn content_model(&self) -> Option<&ContentModel> {
        match &self.content {
            Content::Elements(model) => Some(model),
            _ => None,
        }
    }

    pub fn children(&self) -> &[ChildDeclaration] {
        self.content_model().map_or(&[], |model| &model.children)
    }

    /// The type of the element's direct text, if any is allowed. Mixed content is a string.
    pub fn text(&self) -> Option<&SimpleType> {
        match &self.content {
            Content::Simple(simple) => Some(simple),
            Content::Elements(model) if model.mixed => Some(SimpleType::string()),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelOrigin {
    Xsd,
    /// A scan of the files with no assumptions: any element may later repeat, and every value is text.
    Scan,
    /// A scan of the files under `infer`.
    Inference,
}

#[derive(Debug, Clone)]
pub struct Model {
    pub types: Vec<Type>,
    pub elements: Vec<Element>,
    pub named_types: HashMap<Name, TypeId>,
    /// The elements that may be the root, or match a wildcard.
    pub global_elements: IndexMap<Name, ElementId>,
    pub global_attributes: HashMap<Name, AttributeUse>,
    /// A prefix for each namespace, to tell clashing names apart.
    pub prefixes: HashMap<String, String>,
    /// The names of the XSD's keys and unique constraints.
    pub key_names: Vec<Arc<str>>,
    /// Some element or attribute may hold an `xs:ID` or an `xs:IDREF`.
    pub has_ids: bool,
    pub origin: ModelOrigin,
    /// The model accepts any document, and validates nothing.
    pub is_unchecked: bool,
}

impl Model {
    pub const ANY_TYPE: TypeId = TypeId(0);
    pub const ANY_SIMPLE_TYPE: TypeId = TypeId(1);

    /// A model of the built-in types alone.
    pub fn new() -> Self {
        builtin::model().clone()
    }

    #[inline]
    pub fn has_xsd(&self) -> bool {
        self.origin == ModelOrigin::Xsd
    }

    /// Whether the validity of a value can depend on other values in its document.
    pub fn has_identity_rules(&self) -> bool {
        self.has_ids || !self.key_names.is_empty()
    }

    pub fn unchecked() -> Self {
        Self { is_unchecked: true, ..Self::new() }
    }

    /// Creates a model whose only element is a root with no content.
    pub fn of_bare_root(name: &Name) -> (Self, ElementId) {
        let mut model = Self::new();
        let root = ElementId(model.elements.len());
        model.elements.push(Element::new(name.clone(), TypeId(model.types.len())));
        model.types.push(Type::default());
        (model, root)
    }

    /// The global elements that no other element has as a child.
    pub fn top_elements(&self) -> Vec<ElementId> {
        let children = self.types.iter().flat_map(Type::children).flat_map(|child| &child.places);
        let used: HashSet<ElementId> = children.map(|&(_, id)| id).collect();
        let is_top =
            |id: &ElementId| !used.contains(id) && !self.type_of(self.element(*id).type_id).children().is_empty();
        self.global_elements.values().copied().filter(is_top).collect()
    }

    #[inline]
    pub fn type_of(&self, id: TypeId) -> &Type {
        &self.types[id.0]
    }

    #[inline]
    pub fn element(&self, id: ElementId) -> &Element {
        &self.elements[id.0]
    }

    pub fn is_builtin(id: TypeId) -> bool {
        id.0 < builtin::model().types.len()
    }

    /// The global element with this name, or failing that with this local name if namespaces are ignored.
    pub fn global_element(&self, namespace: &str, local: &str, ignore_namespaces: bool) -> Option<ElementId> {
        let by_local_name = || self.global_elements.iter().find(|(name, _)| *name.local == *local).map(|(_, id)| id);
        let exact = self.global_elements.get(&Name::new(namespace, local));
        if ignore_namespaces { exact.or_else(by_local_name).copied() } else { exact.copied() }
    }

    /// Whether `derived` is `base`, or derives from it by steps that neither `block` nor the base forbids.
    pub fn derives(&self, derived: TypeId, base: TypeId, block: BlockSet) -> bool {
        let base_block = self.type_of(base).block;
        let is_allowed = |step: Derivation| match step {
            Derivation::Extension => !block.extension && !base_block.extension,
            Derivation::Restriction => !block.restriction && !base_block.restriction,
        };
        let next = |&id: &TypeId| self.type_of(id).base.filter(|&(_, step)| is_allowed(step)).map(|(base, _)| base);
        std::iter::successors(Some(derived), next).any(|id| id == base)
            || (is_allowed(Derivation::Restriction)
                && self.type_of(base).members.iter().any(|&member| self.derives(derived, member, block)))
    }

    /// A type and all the derived types that `xsi:type` may substitute for it.
    pub fn with_derived_types(&self, id: TypeId) -> Vec<TypeId> {
        let mut family = vec![id];
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            family.extend(&self.type_of(member).derived);
            next += 1;
        }
        family
    }
}
