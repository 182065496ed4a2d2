//! Profiles each path in the samples: how often it occurs, whether its values are unique, and which groups of values
//! recur.
//!
//! Only hashes of values are kept, and their number is limited.

use std::hash::{BuildHasher, Hash, RandomState};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::ValueStats;
use crate::read::model::Name;
use crate::read::xml::{Context, Handler, Keep, Kept, Stop, Tag};
use crate::shape::layout::snake;
use crate::value::NullValues;

const MAX_PATHS: usize = 20_000;
/// The most hashes kept in total.
const MAX_VALUES: usize = 1_500_000;
/// The most distinct element contents kept for one path.
const MAX_GROUPS: usize = 20_000;
const KEY_WORDS: [&str; 9] = ["id", "code", "number", "no", "nr", "num", "key", "uuid", "guid"];

/// Statistics on the values of one attribute, or on the text at one path.
#[derive(Default)]
pub struct ValueProfile {
    /// The number of non-empty values.
    pub count: u64,
    pub longest: usize,
    /// `values` and `has_spaces` are updated only while the values could be a key.
    pub values: ValueStats,
    pub has_spaces: bool,
    /// The most ancestors that two equal values had in common: 0 if they were in different files, `None` if all values
    /// differ.
    pub duplicate_depth: Option<usize>,
    /// For each value's hash, the number of the last element that had it. `None` once the values cannot be a key.
    last_seen: Option<FxHashMap<u64, u64>>,
    /// Whether some values were not tracked because of [`MAX_VALUES`].
    pub is_partial: bool,
}

impl ValueProfile {
    pub fn distinct(&self) -> Option<usize> {
        self.last_seen.as_ref().map(FxHashMap::len)
    }
}

pub struct PathNode {
    pub name: Name,
    pub parent: Option<usize>,
    /// 1 for a root.
    pub depth: usize,
    pub count: u64,
    /// The number of elements in all its occurrences, including the occurrences themselves.
    pub subtree_size: u64,
    pub repeats: bool,
    pub children: IndexMap<Name, usize>,
    pub attributes: IndexMap<Name, ValueProfile>,
    pub text: ValueProfile,
    /// The distinct content hashes of the first `sampled` occurrences.
    pub contents: FxHashSet<u64>,
    pub sampled: u64,
    last_parent: u64,
}

struct ProfiledElement {
    node: usize,
    number: u64,
    text: String,
    has_children: bool,
    /// The sum of the hashes of its attributes and children.
    content: u64,
}

#[derive(Default)]
pub struct Evidence {
    pub nodes: Vec<PathNode>,
    pub roots: IndexMap<Name, usize>,
    open: Vec<ProfiledElement>,
    /// The number of open elements that are ignored because of [`MAX_PATHS`].
    skipped: usize,
    elements: u64,
    stored_hashes: usize,
    hasher: RandomState,
    null_values: NullValues,
}

/// Whether a value's name says that it identifies the element `owner`: `id`, `number`, `orderNo`.
pub fn is_key_name(name: &str, owner: &str) -> bool {
    let name = snake(name);
    let owner = snake(owner);
    KEY_WORDS.contains(&name.strip_prefix(&owner).map_or(name.as_str(), |rest| rest.trim_start_matches('_')))
}

/// Whether the last word of a name is typical of keys.
pub fn has_key_word(name: &str) -> bool {
    snake(name).rsplit('_').next().is_some_and(|word| KEY_WORDS.contains(&word))
}

impl Evidence {
    pub fn new(null_values: &NullValues) -> Self {
        Self { null_values: null_values.clone(), ..Self::default() }
    }

    fn hash(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    fn node(&mut self, name: Name) -> Option<usize> {
        let parent = self.open.last().map(|open| open.node);
        let next = self.nodes.len();
        let known = parent.map_or(&mut self.roots, |parent| &mut self.nodes[parent].children);
        if let Some(&node) = known.get(&name) {
            return Some(node);
        } else if next >= MAX_PATHS {
            return None;
        }
        known.insert(name.clone(), next);
        self.nodes.push(PathNode {
            name,
            parent,
            depth: self.open.len() + 1,
            count: 0,
            subtree_size: 0,
            repeats: false,
            children: IndexMap::new(),
            attributes: IndexMap::new(),
            text: ValueProfile::default(),
            contents: FxHashSet::default(),
            sampled: 0,
            last_parent: 0,
        });
        Some(next)
    }

    /// Records an attribute of the innermost open element, or its text.
    fn note(&mut self, attribute: Option<Name>, value: &str) {
        let Some(element) = self.open.last() else { return };
        let hash = self.hash(value);
        let row = self.open.iter().rposition(|open| self.nodes[open.node].repeats);
        let node = &mut self.nodes[element.node];
        let name = attribute.as_ref().unwrap_or(&node.name).local.clone();
        let profile = attribute.map_or(&mut node.text, |name| node.attributes.entry(name).or_default());
        if value.is_empty() || self.null_values.contains(value) {
            return;
        }
        if profile.count == 0 {
            profile.last_seen = Some(FxHashMap::default());
        }
        profile.count += 1;
        profile.longest = profile.longest.max(value.len());
        let Some(last_seen) = &mut profile.last_seen else { return };
        profile.values.note(value, &self.null_values);
        profile.has_spaces |= value.contains(char::is_whitespace);
        match last_seen.get_mut(&hash) {
            Some(last) => {
                let shared = self.open.iter().take_while(|open| open.number <= *last).count();
                let is_deeper = Some(shared) > profile.duplicate_depth;
                *last = element.number;
                profile.duplicate_depth = profile.duplicate_depth.max(Some(shared));
                // A value that two rows under one parent share rules out a key.
                if is_deeper && row.is_some_and(|row| shared >= row) && !has_key_word(&name) {
                    self.stored_hashes -= last_seen.len();
                    profile.last_seen = None;
                }
            }
            None if self.stored_hashes < MAX_VALUES => {
                last_seen.insert(hash, element.number);
                self.stored_hashes += 1;
            }
            None => profile.is_partial = true,
        }
    }
}

impl Handler for Evidence {
    fn start(&mut self, tag: &Tag<'_>, _: &Context) -> Result<Keep, Stop> {
        self.elements += 1;
        let index = if self.skipped == 0 { self.node(Name::new(tag.namespace, tag.local)) } else { None };
        let Some(index) = index else {
            self.skipped += 1;
            return Ok(Keep::Nothing);
        };
        let node = &mut self.nodes[index];
        node.count += 1;
        if let Some(parent) = self.open.last_mut() {
            parent.has_children = true;
            node.repeats |= std::mem::replace(&mut node.last_parent, parent.number) == parent.number;
        }
        let attributes = || tag.attributes().filter(|attribute| !attribute.is_xsi());
        let hashes = attributes().map(|attribute| self.hash((attribute.local, attribute.value)));
        let content = hashes.fold(0, u64::wrapping_add);
        self.open.push(ProfiledElement {
            node: index,
            number: self.elements,
            text: String::new(),
            has_children: false,
            content,
        });
        for attribute in attributes() {
            self.note(Some(Name::new(attribute.namespace, attribute.local)), attribute.value);
        }
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        let Some(open) = self.open.last_mut() else { return };
        // In mixed content, one piece of text is enough to show that there is any.
        if !open.has_children || (open.text.trim_ascii().is_empty() && !text.trim_ascii().is_empty()) {
            open.text.push_str(text);
        }
    }

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        if self.skipped > 0 {
            self.skipped -= 1;
            return Ok(());
        }
        let text = self.open.last_mut().map(|open| std::mem::take(&mut open.text)).unwrap_or_default();
        self.note(None, text.trim_ascii());
        let Some(element) = self.open.pop() else { return Ok(()) };
        let content = element.content.wrapping_add(self.hash(text.trim_ascii()));
        let named = self.hash((&self.nodes[element.node].name.local, content));
        if let Some(parent) = self.open.last_mut() {
            parent.content = parent.content.wrapping_add(named);
        }
        let node = &mut self.nodes[element.node];
        node.subtree_size += self.elements - element.number + 1;
        if node.attributes.len() + node.children.len() > 1
            && node.contents.len() < MAX_GROUPS
            && self.stored_hashes < MAX_VALUES
        {
            self.stored_hashes += usize::from(node.contents.insert(content));
            node.sampled += 1;
        }
        Ok(())
    }
}
