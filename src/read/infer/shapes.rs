//! What a feed's files have shown so far. It is stored, and only ever grows.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Kind;
use super::scan::{ANY_NAMESPACE, Scan, Seen};
use crate::read::model::Name;

/// Which elements share a shape. Stored as the name, and then a NUL and the parent's if that matters.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Place {
    pub name: Name,
    pub parent: Option<Name>,
}

impl From<String> for Place {
    fn from(text: String) -> Self {
        let (name, parent) = text.split_once('\0').map_or((&*text, None), |(name, parent)| (name, Some(parent)));
        Self { name: name.to_owned().into(), parent: parent.map(|parent| parent.to_owned().into()) }
    }
}

impl From<Place> for String {
    fn from(Place { name, parent }: Place) -> Self {
        parent.map_or_else(|| name.to_string(), |parent| format!("{name}\0{parent}"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub attributes: IndexSet<Name>,
    /// Each child, and whether it repeats.
    pub children: IndexMap<Name, bool>,
    pub has_text: bool,
    /// It is running text, so the elements within it are markup and get no columns.
    pub is_markup: bool,
    /// Of the text and the attributes that have had a value under `infer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_kind: Option<Kind>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub attribute_kinds: IndexMap<Name, Kind>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub(super) roots: IndexSet<Name>,
    pub(super) shapes: IndexMap<Place, Shape>,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The elements that have stood in running text under `infer`.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    inline: IndexSet<Name>,
}

impl Shapes {
    /// The shapes with a scan taken in, or `None` if it shows nothing new.
    pub fn grown_by(&self, scan: &Scan) -> Option<Self> {
        let names = self.names_in(scan);
        let inline = self.new_inline_names(scan, &names);
        let is_inline = |&child: &usize| self.inline.contains(&names[child]) || inline.contains(&names[child]);
        let mut changed: IndexMap<Place, Shape> = IndexMap::new();
        let mut reached: IndexSet<usize> = scan.roots.iter().copied().collect();
        let mut next = 0;
        while let Some(&index) = reached.get_index(next) {
            next += 1;
            let seen = &scan.elements[index];
            let place = Place { name: names[seen.name].clone(), parent: seen.parent.map(|own| names[own].clone()) };
            let known = self.shapes.get(&place);
            let mut shape = known.cloned().unwrap_or_default();
            shape.add_values(seen, &names);
            // A title that is all in italics has no text of its own.
            let has_markup_only = shape.has_text && !seen.children.is_empty() && seen.children.keys().all(is_inline);
            shape.is_markup |= shape.children.is_empty() && (scan.is_running_text(seen) || has_markup_only);
            for (&child, sighting) in seen.children.iter().filter(|_| !shape.is_markup) {
                *shape.children.entry(names[child].clone()).or_default() |= sighting.repeats;
                reached.insert(sighting.element);
            }
            if known != Some(&shape) {
                changed.insert(place, shape);
            }
        }
        let roots = || scan.roots.iter().map(|&root| &names[scan.elements[root].name]);
        if changed.is_empty() && inline.is_empty() && roots().all(|root| self.roots.contains(root)) {
            return None;
        }
        let mut grown = self.clone();
        grown.roots.extend(roots().cloned());
        grown.shapes.extend(changed);
        grown.inline.extend(inline);
        for (namespace, prefix) in &scan.prefixes {
            grown.prefixes.entry(namespace.clone()).or_insert_with(|| prefix.clone());
        }
        Some(grown)
    }

    /// A column that is made for empty elements or attributes is text, whatever later values are.
    pub fn settle_kinds(&mut self) {
        for shape in self.shapes.values_mut() {
            if shape.children.is_empty() && shape.attributes.is_empty() {
                shape.text_kind.get_or_insert(Kind::Text);
            }
            for attribute in &shape.attributes {
                shape.attribute_kinds.entry(attribute.clone()).or_insert(Kind::Text);
            }
        }
    }

    fn new_inline_names(&self, scan: &Scan, names: &[Name]) -> IndexSet<Name> {
        let texts = scan.elements.iter().filter(|seen| scan.is_typed && scan.is_running_text(seen));
        let markup = texts.flat_map(|seen| seen.children.keys()).map(|&child| &names[child]);
        markup.filter(|&name| !self.inline.contains(name)).cloned().collect()
    }

    /// The scan's names. Where it ignored namespaces, an element is the known one with its local name.
    fn names_in(&self, scan: &Scan) -> Vec<Name> {
        let mut known: Option<HashMap<&str, &Name>> = None;
        let resolve = |name: &Name| {
            if &*name.namespace != ANY_NAMESPACE {
                return name.clone();
            }
            let known = known
                .get_or_insert_with(|| self.shapes.keys().rev().map(|own| (&*own.name.local, &own.name)).collect());
            known.get(&*name.local).map_or_else(|| Name::new("", &name.local), |&known| known.clone())
        };
        scan.names.iter().map(resolve).collect()
    }
}

impl Shape {
    fn add_values(&mut self, seen: &Seen, names: &[Name]) {
        self.has_text |= seen.with_text > 0;
        self.text_kind = Kind::joined(self.text_kind, seen.text_kind);
        for (&attribute, &kind) in &seen.attributes {
            let name = &names[attribute];
            self.attributes.insert(name.clone());
            let joined = Kind::joined(self.attribute_kinds.get(name).copied(), kind);
            self.attribute_kinds.extend(joined.map(|kind| (name.clone(), kind)));
        }
    }
}
