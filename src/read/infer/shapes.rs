//! The element structure seen in a feed's files so far. Shapes are stored, and only ever grow.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::places::is_list_of;
use super::scan::{ANY_NAMESPACE, ElementStats, FileScan, ValueStats};
use super::{InferenceRules, RowsInProse, ValueKind};
use crate::read::model::{Name, SeenElements, SeenValues};

/// Identifies the elements that share a shape. Stored as the name, then a NUL and the parent's name if there is one.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct ShapeKey {
    pub name: Name,
    pub parent: Option<Name>,
}

impl ShapeKey {
    pub fn child(parent: &Name, name: &Name, rules: &InferenceRules) -> Self {
        Self { name: name.clone(), parent: rules.folds.then(|| parent.clone()) }
    }

    /// The key that an element has at any depth of running text. No element can have this parent's name.
    pub fn in_prose(name: &Name, rules: &InferenceRules) -> Self {
        Self::child(&Name::new("", "#prose"), name, rules)
    }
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
    /// Each child, and whether it repeats or otherwise cannot be folded.
    pub children: IndexMap<Name, bool>,
    pub has_text: bool,
    /// The element is prose, so the elements within it are inline markup and get no columns.
    pub is_markup: bool,
    /// The children of prose, if some of them may get rows.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub markup: IndexSet<Name>,
    /// The kinds of the text and the attributes, for those that have had a value under `infer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_kind: Option<ValueKind>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub attribute_kinds: IndexMap<Name, ValueKind>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen: SeenElements,
    #[serde(default, skip_serializing_if = "is_default")]
    pub seen_text: SeenValues,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub seen_attributes: IndexMap<Name, SeenValues>,
    /// Which of the tables for its name the element has. Decided once, when the element first needs a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<TableGroup>,
}

/// The uses of a name that share a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TableGroup {
    /// The table has the element's name alone.
    Main,
    /// The table is named after this parent too.
    Under(Name),
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shapes {
    pub(super) roots: IndexSet<Name>,
    pub(super) shapes: IndexMap<ShapeKey, ElementShape>,
    pub(super) prefixes: BTreeMap<String, String>,
    /// The elements that have appeared in prose under `infer`.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    inline: IndexSet<Name>,
    /// Under a written plan, the local names of all elements within prose, which have no shapes.
    #[serde(default, skip_serializing_if = "IndexSet::is_empty")]
    pub names_in_prose: IndexSet<String>,
    /// Release 0.2 started the feed, so the rules that would move its values to other tables or types do not apply.
    #[serde(default = "is_missing_before_release_3")]
    pub is_from_release_2: bool,
}

fn is_missing_before_release_3() -> bool {
    true
}

/// Works out the shapes that one scan adds or changes.
struct ShapeUpdate<'a> {
    known: &'a Shapes,
    scan: &'a FileScan,
    rules: &'a InferenceRules,
    /// The resolved name for each of the scan's names.
    names: Vec<Name>,
    /// The elements that appear in prose for the first time.
    new_inline: IndexSet<Name>,
    new_in_prose: IndexSet<String>,
    changed: IndexMap<ShapeKey, ElementShape>,
}

impl Shapes {
    /// Returns the shapes extended by a scan, or `None` if the scan shows nothing new.
    pub fn extended_by(&self, scan: &FileScan, rules: &InferenceRules) -> Option<Self> {
        let names = self.names_in(scan);
        let new_inline = if rules.folds { self.new_inline_names(scan, &names) } else { IndexSet::new() };
        let mut update = ShapeUpdate {
            known: self,
            scan,
            rules,
            names,
            new_inline,
            new_in_prose: IndexSet::new(),
            changed: IndexMap::new(),
        };
        update.add_all();
        let ShapeUpdate { names, new_inline, new_in_prose, changed, .. } = update;
        let roots = || scan.roots.iter().map(|&root| &names[scan.elements[root].name]);
        let has_new_names = !new_inline.is_empty() || !new_in_prose.is_empty();
        if changed.is_empty() && !has_new_names && roots().all(|root| self.roots.contains(root)) {
            return None;
        }
        let mut grown = self.clone();
        grown.roots.extend(roots().cloned());
        grown.shapes.extend(changed);
        grown.inline.extend(new_inline);
        grown.names_in_prose.extend(new_in_prose);
        for (namespace, prefix) in &scan.prefixes {
            grown.prefixes.entry(namespace.clone()).or_insert_with(|| prefix.clone());
        }
        Some(grown)
    }

    /// Makes the decisions that wait for all files of a run, and that later runs keep.
    pub fn settle(&mut self, rules: &InferenceRules) {
        if rules.has_types {
            self.settle_kinds();
        }
        if rules.folds && rules.tells_places_apart && !self.is_from_release_2 {
            self.assign_tables(rules);
        }
    }

    /// Fixes the kind of elements and attributes that were always empty as text, whatever later values are.
    fn settle_kinds(&mut self) {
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
        let texts = scan.elements.iter().filter(|stats| scan.is_prose(stats));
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

impl ShapeUpdate<'_> {
    fn add_all(&mut self) {
        let scan = self.scan;
        let mut reached: IndexSet<usize> = scan.roots.iter().copied().collect();
        let mut in_prose: IndexSet<usize> = IndexSet::new();
        let children = |stats: &ElementStats| stats.children.values().map(|child| child.element).collect::<Vec<_>>();
        let mut next = 0;
        while let Some(stats) = reached.get_index(next).map(|&index| &scan.elements[index]) {
            next += 1;
            let parent = stats.parent.map(|parent| self.names[parent].clone());
            let is_markup = self.add(ShapeKey { name: self.names[stats.name].clone(), parent }, stats);
            if !is_markup || self.records_markup() {
                reached.extend(children(stats));
            }
            if is_markup {
                in_prose.extend(children(stats));
            }
        }
        let mut next = 0;
        while let Some(stats) = in_prose.get_index(next).map(|&index| &scan.elements[index]) {
            next += 1;
            let name = &self.names[stats.name];
            if self.records_markup() {
                self.add(ShapeKey::in_prose(name, self.rules), stats);
            } else if self.rules.rows_in_prose == RowsInProse::Never
                && !self.known.names_in_prose.contains(&*name.local)
            {
                self.new_in_prose.insert(name.local.to_string());
            }
            in_prose.extend(children(stats));
        }
    }

    fn records_markup(&self) -> bool {
        self.rules.rows_in_prose != RowsInProse::Never && !self.known.is_from_release_2
    }

    /// Adds an element's statistics to a shape, and returns whether the shape is prose.
    fn add(&mut self, key: ShapeKey, stats: &ElementStats) -> bool {
        let known = self.changed.get(&key).or(self.known.shapes.get(&key));
        let mut shape = known.cloned().unwrap_or_default();
        self.add_values(&mut shape, stats);
        let is_inline =
            |&child: &usize| [&self.known.inline, &self.new_inline].iter().any(|set| set.contains(&self.names[child]));
        // Catches prose with no direct text, such as a title that is entirely in italics.
        let has_markup_only = shape.has_text && !stats.children.is_empty() && stats.children.keys().all(is_inline);
        shape.is_markup |= shape.children.is_empty() && (self.scan.is_prose(stats) || has_markup_only);
        if !shape.is_markup {
            self.add_children(&mut shape, &key.name, stats);
        } else if self.records_markup() {
            shape.markup.extend(stats.children.keys().map(|&child| self.names[child].clone()));
        }
        let is_markup = shape.is_markup;
        if known != Some(&shape) {
            self.changed.insert(key, shape);
        }
        is_markup
    }

    fn add_children(&self, shape: &mut ElementShape, name: &Name, stats: &ElementStats) {
        let keeps_lists = self.rules.keeps_lists && !self.known.is_from_release_2;
        for (&child, child_stats) in &stats.children {
            let child = &self.names[child];
            let is_listed = || keeps_lists && is_list_of(&name.local, &child.local);
            *shape.children.entry(child.clone()).or_insert_with(is_listed) |=
                child_stats.repeats || (keeps_lists && child_stats.separates);
        }
    }

    fn add_values(&self, shape: &mut ElementShape, stats: &ElementStats) {
        let is_leaf = shape.children.is_empty() && stats.children.is_empty();
        shape.has_text |= stats.with_text > 0 || (is_leaf && stats.has_spaces && self.keeps_blanks());
        shape.seen.add(stats.seen);
        shape.seen_text.add(self.seen_in(&stats.text));
        shape.text_kind = self.joined_kind(shape.text_kind, &stats.text);
        for (&attribute, values) in &stats.attributes {
            let name = &self.names[attribute];
            shape.attributes.insert(name.clone());
            let kind = self.joined_kind(shape.attribute_kinds.get(name).copied(), values);
            shape.attribute_kinds.extend(kind.map(|kind| (name.clone(), kind)));
            if !is_default(&self.seen_in(values)) {
                shape.seen_attributes.entry(name.clone()).or_default().add(self.seen_in(values));
            }
        }
    }

    /// Whether white space is a value that its column must hold as it is.
    fn keeps_blanks(&self) -> bool {
        !self.rules.empty_as_null && !self.known.is_from_release_2
    }

    /// A column that is not text takes a blank value as an empty one.
    fn seen_in(&self, values: &ValueStats) -> SeenValues {
        SeenValues { has_empty: values.seen.has_empty || values.has_blank, ..values.seen }
    }

    fn joined_kind(&self, known: Option<ValueKind>, values: &ValueStats) -> Option<ValueKind> {
        let needs_text = values.has_blank && self.rules.has_types && self.keeps_blanks();
        ValueKind::joined(known, if needs_text { Some(ValueKind::Text) } else { values.kind })
    }
}

impl ElementShape {
    /// Whether the element has a table even where it does not repeat.
    pub fn is_complex(&self) -> bool {
        !self.children.is_empty() || (!self.has_text && !self.attributes.is_empty())
    }
}
