//! The element structure seen in a feed's files so far. Shapes are stored, and only ever grow.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::ValueKind;
use super::scan::{ANY_NAMESPACE, ElementStats, FileScan};
use crate::read::model::Name;

/// Identifies the elements that share a shape. Stored as the name, then a NUL and the parent's name if there is one.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct ShapeKey {
    pub name: Name,
    pub parent: Option<Name>,
}

impl From<String> for ShapeKey {
    fn from(text: String) -> Self {
        let (name, parent) = text.split_once('\0').map_or((&*text, None), |(name, parent)| (name, Some(parent)));
        Self { name: name.to_owned().into(), parent: parent.map(|parent| parent.to_owned().into()) }
    }
}

impl From<ShapeKey> for String {
    fn from(key: ShapeKey) -> Self {
        let ShapeKey { name, parent } = key;
        parent.map_or_else(|| name.to_string(), |parent| format!("{name}\0{parent}"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ElementShape {
    pub attributes: IndexSet<Name>,
    /// Each child, and whether it repeats.
    pub children: IndexMap<Name, bool>,
    pub has_text: bool,
    /// The element is prose, so the elements within it are inline markup and get no columns.
    pub is_markup: bool,
    /// The kinds of the text and the attributes, for those that have had a value under `infer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_kind: Option<ValueKind>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub attribute_kinds: IndexMap<Name, ValueKind>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub(super) roots: IndexSet<Name>,
    pub(super) shapes: IndexMap<ShapeKey, ElementShape>,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The elements that have appeared in prose under `infer`.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    inline: IndexSet<Name>,
}

impl Shapes {
    /// Returns the shapes extended by a scan, or `None` if the scan shows nothing new.
    pub fn extended_by(&self, scan: &FileScan) -> Option<Self> {
        let names = self.names_in(scan);
        let inline = self.new_inline_names(scan, &names);
        let is_inline = |&child: &usize| self.inline.contains(&names[child]) || inline.contains(&names[child]);
        let mut changed: IndexMap<ShapeKey, ElementShape> = IndexMap::new();
        let mut reached: IndexSet<usize> = scan.roots.iter().copied().collect();
        let mut next = 0;
        while let Some(&index) = reached.get_index(next) {
            next += 1;
            let stats = &scan.elements[index];
            let parent = stats.parent.map(|parent| names[parent].clone());
            let key = ShapeKey { name: names[stats.name].clone(), parent };
            let known = self.shapes.get(&key);
            let mut shape = known.cloned().unwrap_or_default();
            shape.add_values(stats, &names);
            // Catches prose with no direct text, such as a title that is entirely in italics.
            let has_markup_only = shape.has_text && !stats.children.is_empty() && stats.children.keys().all(is_inline);
            shape.is_markup |= shape.children.is_empty() && (scan.is_prose(stats) || has_markup_only);
            if !shape.is_markup {
                for (&child, child_stats) in &stats.children {
                    *shape.children.entry(names[child].clone()).or_default() |= child_stats.repeats;
                    reached.insert(child_stats.element);
                }
            }
            if known != Some(&shape) {
                changed.insert(key, shape);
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

    /// Fixes the kind of elements and attributes that were always empty as text, whatever later values are.
    pub fn settle_kinds(&mut self) {
        for shape in self.shapes.values_mut() {
            if shape.children.is_empty() && shape.attributes.is_empty() {
                shape.text_kind.get_or_insert(ValueKind::Text);
            }
            for attribute in &shape.attributes {
                shape.attribute_kinds.entry(attribute.clone()).or_insert(ValueKind::Text);
            }
        }
    }

    fn new_inline_names(&self, scan: &FileScan, names: &[Name]) -> IndexSet<Name> {
        let texts = scan.elements.iter().filter(|stats| scan.is_typed && scan.is_prose(stats));
        let markup = texts.flat_map(|stats| stats.children.keys()).map(|&child| &names[child]);
        markup.filter(|&name| !self.inline.contains(name)).cloned().collect()
    }

    /// Resolves the scan's names. If namespaces were ignored, a name resolves to the known element with its local name.
    fn names_in(&self, scan: &FileScan) -> Vec<Name> {
        let mut known: Option<HashMap<&str, &Name>> = None;
        let resolve = |name: &Name| {
            if &*name.namespace != ANY_NAMESPACE {
                return name.clone();
            }
            let known = known
                .get_or_insert_with(|| self.shapes.keys().rev().map(|key| (&*key.name.local, &key.name)).collect());
            known.get(&*name.local).map_or_else(|| Name::new("", &name.local), |&known| known.clone())
        };
        scan.names.iter().map(resolve).collect()
    }
}

impl ElementShape {
    fn add_values(&mut self, stats: &ElementStats, names: &[Name]) {
        self.has_text |= stats.with_text > 0;
        self.text_kind = ValueKind::joined(self.text_kind, stats.text_kind);
        for (&attribute, &kind) in &stats.attributes {
            let name = &names[attribute];
            self.attributes.insert(name.clone());
            let joined = ValueKind::joined(self.attribute_kinds.get(name).copied(), kind);
            self.attribute_kinds.extend(joined.map(|kind| (name.clone(), kind)));
        }
    }
}
