//! A model from the documents themselves, for feeds with no XSD. Every value is text.

mod scan;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

pub use scan::{Root, Scan, roots, scan};

use crate::read::model::{
    AttributeUse, Content, ContentModel, Element, ElementId, Model, Name, Occurs, Particle, Process, SimpleType, Term,
    Type, TypeId,
};

/// All that has been seen of the elements with one name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Shape {
    attributes: IndexSet<Name>,
    /// Each child, and whether it repeats.
    children: IndexMap<Name, bool>,
    has_text: bool,
    /// It is running text, so the elements within it are markup and get no columns.
    is_markup: bool,
}

/// What a feed's files have shown so far. It is stored, and only ever grows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    roots: IndexSet<Name>,
    shapes: IndexMap<Name, Shape>,
    prefixes: BTreeMap<String, String>,
}

impl Shapes {
    /// The shapes with a scan taken in, or `None` if it shows nothing new.
    pub fn grown_by(&self, scan: &Scan) -> Option<Self> {
        let names = self.names_in(scan);
        let mut changed: IndexMap<&Name, Shape> = IndexMap::new();
        let mut reached: IndexSet<usize> = scan.roots.iter().copied().collect();
        let mut next = 0;
        while let Some(&index) = reached.get_index(next) {
            next += 1;
            let (name, seen) = (&names[index], &scan.elements[index]);
            let known = self.shapes.get(name);
            let mut shape = known.cloned().unwrap_or_default();
            shape.has_text |= seen.with_text > 0;
            shape.attributes.extend(seen.attributes.iter().map(|&attribute| names[attribute].clone()));
            shape.is_markup |= shape.children.is_empty() && scan.is_running_text(seen);
            for (&child, sighting) in seen.children.iter().filter(|_| !shape.is_markup) {
                *shape.children.entry(names[child].clone()).or_default() |= sighting.repeats;
                reached.insert(child);
            }
            if known != Some(&shape) {
                changed.insert(name, shape);
            }
        }
        let roots = || scan.roots.iter().map(|&root| &names[root]);
        if changed.is_empty() && roots().all(|root| self.roots.contains(root)) {
            return None;
        }
        let mut grown = self.clone();
        grown.roots.extend(roots().cloned());
        grown.shapes.extend(changed.into_iter().map(|(name, shape)| (name.clone(), shape)));
        for (namespace, prefix) in &scan.prefixes {
            grown.prefixes.entry(namespace.clone()).or_insert_with(|| prefix.clone());
        }
        Some(grown)
    }

    /// The scan's names. Where it ignored namespaces, an element is the known one with its local name.
    fn names_in(&self, scan: &Scan) -> Vec<Name> {
        let mut known: Option<HashMap<&str, &Name>> = None;
        let resolve = |name: &Name| {
            if &*name.namespace != scan::ANY_NAMESPACE {
                return name.clone();
            }
            let known =
                known.get_or_insert_with(|| self.shapes.keys().rev().map(|name| (&*name.local, name)).collect());
            known.get(&*name.local).map_or_else(|| Name::new("", &name.local), |&known| known.clone())
        };
        scan.names.iter().map(resolve).collect()
    }

    /// A model in which children come in any order and nothing is required.
    pub fn model(&self) -> Model {
        let mut model = Model::new();
        model.is_inferred = true;
        model.prefixes.extend(self.prefixes.clone());
        let markup = Arc::new(ContentModel::anything(Process::Skip));
        for (name, shape) in &self.shapes {
            let attribute = |name: &Name| AttributeUse {
                name: name.clone(),
                simple: SimpleType::string().clone(),
                required: false,
                preset: None,
            };
            let content = match shape {
                Shape { is_markup: true, .. } => Content::Elements(markup.clone()),
                Shape { children, .. } if !children.is_empty() => {
                    Content::Elements(Arc::new(self.content_model(shape)))
                }
                Shape { has_text: false, attributes, .. } if !attributes.is_empty() => Content::Empty,
                _ => Content::Simple(SimpleType::string().clone()),
            };
            model.elements.push(Element { nillable: true, ..Element::new(name.clone(), TypeId(model.types.len())) });
            model.types.push(Type {
                attributes: shape.attributes.iter().map(attribute).collect(),
                content,
                is_opaque: shape.is_markup,
                ..Type::default()
            });
        }
        model.global_elements = self
            .roots
            .iter()
            .filter_map(|root| Some((root.clone(), ElementId(self.shapes.get_index_of(root)?))))
            .collect();
        model
    }

    fn content_model(&self, shape: &Shape) -> ContentModel {
        let parts = shape.children.iter().filter_map(|(name, &repeats)| {
            let occurs = if repeats { Occurs::ANY } else { Occurs { min: 0, max: 1 } };
            Some(Particle { occurs, term: Term::Element(ElementId(self.shapes.get_index_of(name)?)) })
        });
        let all = Particle { occurs: Occurs::ONCE, term: Term::All(parts.collect()) };
        let itself =
            |id: ElementId| self.shapes.get_index(id.0).map(|(name, _)| (name.clone(), id)).into_iter().collect();
        // A scan stops at a limit far below the size at which a content model is refused.
        ContentModel::new(&all, shape.has_text, &itself).unwrap_or_else(|_| ContentModel::anything(Process::Skip))
    }
}
