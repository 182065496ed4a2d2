//! What the samples show of each element type: enough to write an XSD that accepts them.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};

use super::values::Values;
use crate::read::model::{Name, XSD_NAMESPACE};
use crate::read::xml::{Context, Handler, Keep, Kept, Stop, Tag, lexical};

#[derive(Debug, Default)]
pub struct Child {
    pub repeats: bool,
    /// Its text under this parent.
    pub text: Values,
    /// The children that have stood right after it.
    followers: BTreeSet<usize>,
}

/// All the elements of one name, or of several that share an `xsi:type`.
#[derive(Debug, Default)]
pub struct Shape {
    pub attributes: IndexMap<Name, Values>,
    pub children: IndexMap<Name, Child>,
    /// The text of the occurrences with no children.
    pub text: Values,
    /// Some occurrence has more than white space.
    pub has_words: bool,
    pub is_nillable: bool,
    /// Some `xsi:type` names one of XSD's own types, so nothing narrower than `anyType` will do.
    pub is_untyped: bool,
    pub has_derived: bool,
}

impl Shape {
    /// The children in an order that all samples keep. Those in one group come in any order, and as often as they like.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let reach = |start: usize| {
            let (mut reached, mut next) = (IndexSet::from([start]), 0);
            while let Some(&child) = reached.get_index(next) {
                reached.extend(&self.children[child].followers);
                next += 1;
            }
            reached
        };
        let reaches: Vec<IndexSet<usize>> = (0..self.children.len()).map(reach).collect();
        let mut groups: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for (child, reached) in reaches.iter().enumerate() {
            let first = reached.iter().copied().filter(|&other| reaches[other].contains(&child)).min();
            groups.entry(first.unwrap_or(child)).or_default().push(child);
        }
        groups.sort_by_key(|&first, _| std::cmp::Reverse(reaches[first].len()));
        groups.into_values().collect()
    }
}

#[derive(Default)]
struct Open {
    shape: usize,
    /// Its index among its parent's children.
    place: usize,
    is_nil: bool,
    text: String,
    seen: BTreeSet<usize>,
    last: Option<usize>,
}

#[derive(Default)]
pub struct Grammar {
    pub roots: IndexSet<Name>,
    pub shapes: IndexMap<Name, Shape>,
    /// Each attribute with a namespace, wherever it stands.
    pub qualified: IndexMap<Name, Values>,
    /// Each `xsi:type`, and the shapes of the elements that name it.
    pub derived: IndexMap<Name, IndexSet<usize>>,
    pub prefixes: IndexMap<String, String>,
    /// The name whose shape an element shares.
    aliases: HashMap<Name, Name>,
    open: Vec<Open>,
}

impl Grammar {
    /// The index of the shape of an element that has been seen.
    pub fn shape_of(&self, name: &Name) -> usize {
        self.shapes.get_index_of(self.aliases.get(name).unwrap_or(name)).unwrap_or_default()
    }

    /// A derived type has one base. So if elements of several names share one, this gives a grammar that takes them
    /// for alike, to read the samples again with.
    pub fn with_shared_shapes(&self) -> Option<Self> {
        let mut first: Vec<usize> = (0..self.shapes.len()).collect();
        for users in self.derived.values() {
            let joined: BTreeSet<usize> = users.iter().map(|&shape| first[shape]).collect();
            let lowest = joined.first().copied().unwrap_or_default();
            first.iter_mut().filter(|own| joined.contains(own)).for_each(|own| *own = lowest);
        }
        let names: Vec<&Name> = self.shapes.keys().collect();
        let shared = first.into_iter().enumerate().filter(|(own, other)| own != other);
        let aliases: HashMap<Name, Name> =
            shared.map(|(own, other)| (names[own].clone(), names[other].clone())).collect();
        (!aliases.is_empty()).then(|| Self { aliases, ..Self::default() })
    }

    fn note_prefix(&mut self, namespace: &str, prefix: &str) {
        if !prefix.is_empty() && !self.prefixes.contains_key(namespace) {
            self.prefixes.insert(namespace.to_owned(), prefix.to_owned());
        }
    }
}

impl Handler for Grammar {
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        let name = Name::new(tag.namespace, tag.local);
        let entry = self.shapes.entry(self.aliases.get(&name).unwrap_or(&name).clone());
        let mut own = Open { shape: entry.index(), ..Open::default() };
        entry.or_default();
        self.note_prefix(tag.namespace, tag.prefix);
        if let Some(parent) = self.open.last_mut() {
            let children = &mut self.shapes[parent.shape].children;
            let entry = children.entry(name);
            own.place = entry.index();
            entry.or_default().repeats |= !parent.seen.insert(own.place);
            parent.last.replace(own.place).into_iter().for_each(|last| _ = children[last].followers.insert(own.place));
        } else {
            self.roots.insert(name);
        }
        for attribute in tag.attributes() {
            let (shape, value) = (&mut self.shapes[own.shape], lexical::trim(attribute.value));
            match (attribute.is_for_validators(), attribute.local) {
                (true, "nil") => (shape.is_nillable, own.is_nil) = (true, matches!(value, "true" | "1")),
                (true, "type") => {
                    let (prefix, local) = lexical::split_qname(value).unwrap_or_default();
                    match context.namespaces.resolve(prefix).filter(|_| !local.is_empty()) {
                        None | Some(XSD_NAMESPACE) => shape.is_untyped = true,
                        Some(namespace) => {
                            shape.has_derived = true;
                            self.derived.entry(Name::new(namespace, local)).or_default().insert(own.shape);
                            self.note_prefix(namespace, prefix);
                        }
                    }
                }
                (true, _) => {}
                (false, _) => {
                    let name = Name::new(attribute.namespace, attribute.local);
                    shape.attributes.entry(name.clone()).or_default().note(attribute.value);
                    if !attribute.namespace.is_empty() {
                        self.qualified.entry(name).or_default().note(attribute.value);
                        self.note_prefix(attribute.namespace, attribute.prefix);
                    }
                }
            }
        }
        self.open.push(own);
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        if let Some(open) = self.open.last_mut() {
            self.shapes[open.shape].has_words |= !lexical::is_blank(text);
            open.text.extend(open.last.is_none().then_some(text));
        }
    }

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        if let Some(own) = self.open.pop().filter(|own| own.last.is_none() && !own.is_nil) {
            self.shapes[own.shape].text.note(&own.text);
            self.open
                .last()
                .into_iter()
                .for_each(|parent| self.shapes[parent.shape].children[own.place].text.note(&own.text));
        }
        Ok(())
    }
}

/// Whether an element's name says that it is a list of its child, as `lines` does of `line`.
pub fn is_list_of(parent: &str, child: &str) -> bool {
    let (parent, child) = (parent.to_lowercase(), child.to_lowercase());
    let ending = parent.strip_prefix(&child).map(|rest| rest.trim_start_matches(['_', '-']));
    matches!(ending, Some("s" | "es" | "list" | "set"))
        || child.strip_suffix('y').is_some_and(|stem| parent == format!("{stem}ies"))
}
