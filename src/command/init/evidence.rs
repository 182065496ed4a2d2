//! What the samples show of each path: how often it occurs, whether its values are unique, and which groups recur.
//!
//! Values are remembered by their hashes, and only so many.

use std::hash::{BuildHasher, Hash, RandomState};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::Values;
use crate::read::model::Name;
use crate::read::xml::{Context, Handler, Keep, Kept, Stop, Tag};
use crate::shape::layout::snake;

const MAX_PATHS: usize = 20_000;
/// Values in all, and groups on one path.
const MAX_VALUES: usize = 1_500_000;
const MAX_GROUPS: usize = 20_000;
const KEY_WORDS: [&str; 9] = ["id", "code", "number", "no", "nr", "num", "key", "uuid", "guid"];

/// The values of one attribute, or the texts on one path.
#[derive(Default)]
pub struct Spread {
    /// Those that are not empty.
    pub count: u64,
    pub longest: usize,
    /// These two are kept up only while the values could be a key.
    pub values: Values,
    pub has_spaces: bool,
    /// The most ancestors that two equal values had in common; 0 for two in different files.
    pub clash: Option<usize>,
    /// The number of the element that last had each value. `None` once they can be no key.
    last_seen: Option<FxHashMap<u64, u64>>,
    /// Some values could not be remembered.
    pub is_partial: bool,
}

impl Spread {
    pub fn distinct(&self) -> Option<usize> {
        self.last_seen.as_ref().map(FxHashMap::len)
    }
}

pub struct Node {
    pub name: Name,
    pub parent: Option<usize>,
    /// 1 for a root.
    pub depth: usize,
    pub count: u64,
    /// The elements within all its occurrences, and those themselves.
    pub bulk: u64,
    pub repeats: bool,
    pub children: IndexMap<Name, usize>,
    pub attributes: IndexMap<Name, Spread>,
    pub text: Spread,
    /// The hashes of the distinct contents of its first occurrences, and how many those were.
    pub contents: FxHashSet<u64>,
    pub sampled: u64,
    last_parent: u64,
}

struct Open {
    node: usize,
    number: u64,
    text: String,
    has_children: bool,
    /// The sum of the hashes of its attributes and children.
    content: u64,
}

#[derive(Default)]
pub struct Evidence {
    pub nodes: Vec<Node>,
    pub roots: IndexMap<Name, usize>,
    open: Vec<Open>,
    /// Open elements on paths that there is no room for.
    skipped: usize,
    elements: u64,
    remembered: usize,
    hasher: RandomState,
}

/// Whether a value's name says that it identifies the element `owner`: `id`, `number`, `orderNo`.
pub fn is_key_name(name: &str, owner: &str) -> bool {
    let (name, owner) = (snake(name), snake(owner));
    KEY_WORDS.contains(&name.strip_prefix(&owner).map_or(name.as_str(), |rest| rest.trim_start_matches('_')))
}

/// Whether it ends like the name of some key.
pub fn has_key_word(name: &str) -> bool {
    snake(name).rsplit('_').next().is_some_and(|word| KEY_WORDS.contains(&word))
}

impl Evidence {
    fn hash(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    fn node(&mut self, name: Name) -> Option<usize> {
        let (parent, next) = (self.open.last().map(|open| open.node), self.nodes.len());
        let known = parent.map_or(&mut self.roots, |parent| &mut self.nodes[parent].children);
        if let Some(&node) = known.get(&name) {
            return Some(node);
        } else if next >= MAX_PATHS {
            return None;
        }
        known.insert(name.clone(), next);
        self.nodes.push(Node {
            name,
            parent,
            depth: self.open.len() + 1,
            count: 0,
            bulk: 0,
            repeats: false,
            children: IndexMap::new(),
            attributes: IndexMap::new(),
            text: Spread::default(),
            contents: FxHashSet::default(),
            sampled: 0,
            last_parent: 0,
        });
        Some(next)
    }

    /// Notes an attribute of the innermost open element, or its text.
    fn note(&mut self, attribute: Option<Name>, value: &str) {
        let (Some(own), hash) = (self.open.last(), self.hash(value)) else { return };
        let row = self.open.iter().rposition(|open| self.nodes[open.node].repeats);
        let node = &mut self.nodes[own.node];
        let name = attribute.as_ref().unwrap_or(&node.name).local.clone();
        let spread = attribute.map_or(&mut node.text, |name| node.attributes.entry(name).or_default());
        if value.is_empty() {
            return;
        }
        if spread.count == 0 {
            spread.last_seen = Some(FxHashMap::default());
        }
        (spread.count, spread.longest) = (spread.count + 1, spread.longest.max(value.len()));
        let Some(last_seen) = &mut spread.last_seen else { return };
        spread.values.note(value);
        spread.has_spaces |= value.contains(char::is_whitespace);
        match last_seen.get_mut(&hash) {
            Some(last) => {
                let shared = self.open.iter().take_while(|open| open.number <= *last).count();
                let is_news = Some(shared) > spread.clash;
                (*last, spread.clash) = (own.number, spread.clash.max(Some(shared)));
                // Two rows under one parent have the value.
                if is_news && row.is_some_and(|row| shared >= row) && !has_key_word(&name) {
                    self.remembered -= last_seen.len();
                    spread.last_seen = None;
                }
            }
            None if self.remembered < MAX_VALUES => {
                last_seen.insert(hash, own.number);
                self.remembered += 1;
            }
            None => spread.is_partial = true,
        }
    }
}

impl Handler for Evidence {
    fn start(&mut self, tag: &Tag<'_>, _: &Context) -> Result<Keep, Stop> {
        self.elements += 1;
        let Some(index) = (self.skipped == 0).then(|| self.node(Name::new(tag.namespace, tag.local))).flatten() else {
            self.skipped += 1;
            return Ok(Keep::Nothing);
        };
        let node = &mut self.nodes[index];
        node.count += 1;
        if let Some(parent) = self.open.last_mut() {
            parent.has_children = true;
            node.repeats |= std::mem::replace(&mut node.last_parent, parent.number) == parent.number;
        }
        let attributes = || tag.attributes().filter(|attribute| !attribute.is_for_validators());
        let content = attributes().fold(0_u64, |sum, own| sum.wrapping_add(self.hash((own.local, own.value))));
        self.open.push(Open { node: index, number: self.elements, text: String::new(), has_children: false, content });
        attributes().for_each(|own| self.note(Some(Name::new(own.namespace, own.local)), own.value));
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        // One piece of the text among children is enough to show that there is some.
        let is_wanted = |open: &&mut Open| {
            !open.has_children || (open.text.trim_ascii().is_empty() && !text.trim_ascii().is_empty())
        };
        self.open.last_mut().filter(is_wanted).into_iter().for_each(|open| open.text.push_str(text));
    }

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        if self.skipped > 0 {
            self.skipped -= 1;
            return Ok(());
        }
        let text = self.open.last_mut().map(|open| std::mem::take(&mut open.text)).unwrap_or_default();
        self.note(None, text.trim_ascii());
        let Some(own) = self.open.pop() else { return Ok(()) };
        let content = own.content.wrapping_add(self.hash(text.trim_ascii()));
        let named = self.hash((&self.nodes[own.node].name.local, content));
        self.open.last_mut().into_iter().for_each(|parent| parent.content = parent.content.wrapping_add(named));
        let node = &mut self.nodes[own.node];
        node.bulk += self.elements - own.number + 1;
        if node.attributes.len() + node.children.len() > 1
            && node.contents.len() < MAX_GROUPS
            && self.remembered < MAX_VALUES
        {
            self.remembered += usize::from(node.contents.insert(content));
            node.sampled += 1;
        }
        Ok(())
    }
}
