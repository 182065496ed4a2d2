//! Infers each element type's structure from the samples, in enough detail to write an XSD that accepts them.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};

use super::values::ValueStats;
use crate::read::model::{Name, XSD_NAMESPACE};
use crate::read::xml::{Context, Handler, Keep, Kept, Stop, Tag, lexical};
use crate::value::NullValues;

#[derive(Debug, Default)]
pub struct ChildUsage {
    pub repeats: bool,
    /// The child's text under this parent.
    pub text: ValueStats,
    /// The children that have appeared directly after this one.
    followers: BTreeSet<usize>,
}

/// The structure of all elements with one name, or with several names that share an `xsi:type`.
#[derive(Debug, Default)]
pub struct SampleShape {
    pub attributes: IndexMap<Name, ValueStats>,
    pub children: IndexMap<Name, ChildUsage>,
    /// The text of the occurrences with no children.
    pub text: ValueStats,
    /// Whether any occurrence has text other than white space.
    pub has_text: bool,
    pub is_nillable: bool,
    /// Whether an `xsi:type` names a built-in XSD type, so that only `anyType` accepts the element.
    pub is_untyped: bool,
    pub has_derived: bool,
}

impl SampleShape {
    /// Groups the children, in an order that all samples follow. Children in one group may repeat and appear in any
    /// order.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let reach = |start: usize| {
            let mut reached = IndexSet::from([start]);
            let mut next = 0;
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
struct GrammarFrame {
    shape: usize,
    /// The element's index among its parent's children.
    position: usize,
    is_nil: bool,
    text: String,
    seen: BTreeSet<usize>,
    last: Option<usize>,
}

#[derive(Default)]
pub struct Grammar {
    pub roots: IndexSet<Name>,
    pub shapes: IndexMap<Name, SampleShape>,
    /// The values of each namespace-qualified attribute, across all elements.
    pub qualified: IndexMap<Name, ValueStats>,
    /// Each `xsi:type`, and the shapes of the elements that name it.
    pub derived: IndexMap<Name, IndexSet<usize>>,
    pub prefixes: IndexMap<String, String>,
    /// Maps an element name to the name whose shape it shares.
    aliases: HashMap<Name, Name>,
    open: Vec<GrammarFrame>,
    null_values: NullValues,
}

impl Grammar {
    pub fn new(null_values: &NullValues) -> Self {
        Self { null_values: null_values.clone(), ..Self::default() }
    }

    /// The index of the shape of an element that has been seen.
    pub fn shape_of(&self, name: &Name) -> usize {
        self.shapes.get_index_of(self.aliases.get(name).unwrap_or(name)).unwrap_or_default()
    }

    /// A derived type has only one base. If elements with different names share an `xsi:type`, this returns an empty
    /// grammar that gives them one shape, with which to read the samples again.
    pub fn with_shared_shapes(&self) -> Option<Self> {
        let mut first: Vec<usize> = (0..self.shapes.len()).collect();
        for users in self.derived.values() {
            let joined: BTreeSet<usize> = users.iter().map(|&shape| first[shape]).collect();
            let lowest = joined.first().copied().unwrap_or_default();
            for shape in first.iter_mut().filter(|shape| joined.contains(shape)) {
                *shape = lowest;
            }
        }
        let names: Vec<&Name> = self.shapes.keys().collect();
        let shared = first.into_iter().enumerate().filter(|(shape, target)| shape != target);
        let aliases: HashMap<Name, Name> =
            shared.map(|(shape, target)| (names[shape].clone(), names[target].clone())).collect();
        (!aliases.is_empty()).then(|| Self { aliases, ..Self::new(&self.null_values) })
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
        let mut element = GrammarFrame { shape: entry.index(), ..GrammarFrame::default() };
        entry.or_default();
        self.note_prefix(tag.namespace, tag.prefix);
        if let Some(parent) = self.open.last_mut() {
            let children = &mut self.shapes[parent.shape].children;
            let entry = children.entry(name);
            element.position = entry.index();
            entry.or_default().repeats |= !parent.seen.insert(element.position);
            if let Some(previous) = parent.last.replace(element.position) {
                children[previous].followers.insert(element.position);
            }
        } else {
            self.roots.insert(name);
        }
        for attribute in tag.attributes() {
            let shape = &mut self.shapes[element.shape];
            let value = lexical::trim(attribute.value);
            match (attribute.is_xsi(), attribute.local) {
                (true, "nil") => {
                    shape.is_nillable = true;
                    element.is_nil = matches!(value, "true" | "1");
                }
                (true, "type") => {
                    let (prefix, local) = lexical::split_qname(value).unwrap_or_default();
                    match context.namespaces.resolve(prefix) {
                        Some(namespace) if namespace != XSD_NAMESPACE && !local.is_empty() => {
                            shape.has_derived = true;
                            self.derived.entry(Name::new(namespace, local)).or_default().insert(element.shape);
                            self.note_prefix(namespace, prefix);
                        }
                        _ => shape.is_untyped = true,
                    }
                }
                (true, _) => {}
                (false, _) => {
                    let name = Name::new(attribute.namespace, attribute.local);
                    shape.attributes.entry(name.clone()).or_default().note(attribute.value, &self.null_values);
                    if !attribute.namespace.is_empty() {
                        self.qualified.entry(name).or_default().note(attribute.value, &self.null_values);
                        self.note_prefix(attribute.namespace, attribute.prefix);
                    }
                }
            }
        }
        self.open.push(element);
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        if let Some(open) = self.open.last_mut() {
            self.shapes[open.shape].has_text |= !lexical::is_blank(text);
            open.text.extend(open.last.is_none().then_some(text));
        }
    }

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        if let Some(element) = self.open.pop().filter(|element| element.last.is_none() && !element.is_nil) {
            self.shapes[element.shape].text.note(&element.text, &self.null_values);
            if let Some(parent) = self.open.last() {
                self.shapes[parent.shape].children[element.position].text.note(&element.text, &self.null_values);
            }
        }
        Ok(())
    }
}

/// Whether an element's name says that it is a list of its child, as `lines` does of `line`.
pub fn is_list_of(parent: &str, child: &str) -> bool {
    let parent = parent.to_lowercase();
    let child = child.to_lowercase();
    let ending = parent.strip_prefix(&child).map(|rest| rest.trim_start_matches(['_', '-']));
    matches!(ending, Some("s" | "es" | "list" | "set"))
        || child.strip_suffix('y').is_some_and(|stem| parent == format!("{stem}ies"))
}
