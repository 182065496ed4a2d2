//! The places in a document that the mapper tells apart. A place is a chain of names from a root. What the plan wants
//! of it is worked out when a file first shows it, by matching the chain against the plan's patterns.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::site::{Site, Standing};
use crate::error::{Error, Result};
use crate::shape::layout::Layout;
use crate::shape::xpath::{Hop, Kind, NameTest, Pattern, Purpose};

/// Past this many, chains that the plan treats alike share a place.
const MAX_EXACT_PLACES: usize = 20_000;
const MAX_PLACES: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlaceId(u32);

impl PlaceId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The name of an element or an attribute, as a file has it.
#[derive(Debug, Clone, Copy, Default)]
pub struct SentName<'a> {
    pub prefix: &'a str,
    pub namespace: &'a str,
    pub local: &'a str,
}

/// A pattern, and what a node that has it means to the plan.
pub struct Watch {
    pub pattern: Pattern,
    /// How many of the pattern's hops lead to the element that a node is kept for.
    pub anchor: usize,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub enum Role {
    Keep(Purpose),
    /// It may be a row of the program with this index.
    Row(usize),
    /// A program's rows in and below it wait for the element so many levels above it.
    Wait(usize, usize),
    Ignored,
    /// A `from` of rows or of deletes names it.
    Named,
}

/// How far a chain has come along a watch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Progress {
    watch: usize,
    hops: usize,
    anchor_depth: usize,
}

/// All that the plan wants of the nodes in a place.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Wants {
    /// They are kept until the open element at this depth ends.
    pub kept_until: Option<usize>,
    /// The same for those below that are bound for an `_extra`.
    extra_until: Option<usize>,
    pub text: bool,
    /// A `text()` step can select the text of one that has no children.
    pub text_nodes: bool,
    pub inner_xml: bool,
    pub outer_xml: bool,
    pub extra: bool,
    pub is_ignored: bool,
    /// A `from` names them or one of their ancestors as its last step.
    is_within_from: bool,
    /// A `from` names them as any of its steps.
    is_step_of_from: bool,
    /// The programs that they may be rows of.
    pub rows: Vec<usize>,
    /// A program, and a depth that its rows here must wait for.
    pub waits: Vec<(usize, usize)>,
    progress: Vec<Progress>,
}

impl Wants {
    /// Whether no `from` and no `ignore` accounts for the elements.
    #[inline]
    pub fn is_stray(&self) -> bool {
        !(self.is_within_from || self.is_step_of_from || self.is_ignored)
    }
}

/// What tells a place from another, but for its path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Traits {
    pub kind: Kind,
    pub depth: usize,
    pub prefix: Box<str>,
    pub namespace: Box<str>,
    pub standing: Standing,
    pub wants: Wants,
}

#[derive(Clone)]
pub struct Place {
    pub traits: Traits,
    /// Of its local name.
    pub digest: u64,
    /// Neither its nodes nor any within them are of use.
    pub is_barren: bool,
    parent: Option<PlaceId>,
    path: Option<Arc<str>>,
    /// By their local names.
    children: FxHashMap<Arc<str>, Vec<PlaceId>>,
    /// The child that was found last, and the sibling that came after this place last. They foretell the next.
    last_child: Option<PlaceId>,
    follower: Option<PlaceId>,
    /// The place that counts the siblings of this name, and there the key of the last parent and its count.
    counter: PlaceId,
    count: (i64, u32),
}

pub fn digest_of(local: &str) -> u64 {
    FxBuildHasher.hash_one(local)
}

impl Traits {
    #[inline]
    pub fn passes(&self, test: &NameTest) -> bool {
        test.accepts(&self.standing.name) && !(self.standing.is_shadowed && test.is_unprefixed())
    }

    #[inline]
    fn is(&self, kind: Kind, name: SentName<'_>) -> bool {
        // An empty string points at no memory, which makes some processors slow at comparing it.
        let is_same = |own: &str, sent: &str| own.len() == sent.len() && (own.is_empty() || own == sent);
        self.kind == kind
            && *self.standing.name.local == *name.local
            && is_same(&self.prefix, name.prefix)
            && is_same(&self.namespace, name.namespace)
    }
}

#[derive(Clone)]
pub struct Places<'a> {
    /// `None` for a feed with loose paths.
    layout: Option<&'a Layout>,
    ignores_namespaces: bool,
    watches: Arc<[Watch]>,
    places: Vec<Place>,
    shared: HashMap<Traits, PlaceId>,
}

impl<'a> Places<'a> {
    pub const DOCUMENT: PlaceId = PlaceId(0);

    pub fn new(layout: Option<&'a Layout>, ignores_namespaces: bool, watches: Vec<Watch>) -> Self {
        let mut places =
            Self { layout, ignores_namespaces, watches: watches.into(), places: Vec::new(), shared: HashMap::new() };
        let start = (0..places.watches.len()).map(|watch| Progress { watch, hops: 0, anchor_depth: 0 });
        let wants = places.settle(Wants { progress: start.collect(), ..Wants::default() }, 0);
        let standing = Standing::document(if layout.is_some() { Site::Document } else { Site::Outside });
        places.add(
            Traits { kind: Kind::Element, depth: 0, prefix: "".into(), namespace: "".into(), standing, wants },
            None,
        );
        places
    }

    #[inline]
    pub fn get(&self, place: PlaceId) -> &Place {
        &self.places[place.0 as usize]
    }

    #[inline]
    fn get_mut(&mut self, place: PlaceId) -> &mut Place {
        &mut self.places[place.0 as usize]
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The place of a child or an attribute.
    #[inline]
    pub fn find(&mut self, parent: PlaceId, kind: Kind, name: SentName<'_>) -> Result<PlaceId> {
        let foretold = self.get(parent).last_child.and_then(|last| self.get(last).follower);
        match foretold.filter(|&place| self.get(place).traits.is(kind, name)) {
            Some(place) => Ok(*self.get_mut(parent).last_child.insert(place)),
            None => self.search(parent, kind, name),
        }
    }

    /// Counts an element among the children of its name that the parent with this key has.
    #[inline]
    pub fn count(&mut self, place: PlaceId, parent_key: i64) -> u32 {
        let count = &mut self.get_mut(self.get(place).counter).count;
        *count = (parent_key, if count.0 == parent_key { count.1.saturating_add(1) } else { 1 });
        count.1
    }

    /// Before each file, whose keys may be those of an earlier one.
    pub fn reset_counts(&mut self) {
        self.places.iter_mut().for_each(|place| place.count = (0, 0));
    }

    /// Such as `/a/b/@c`. That of a shared place starts with `//`.
    pub fn path(&mut self, place: PlaceId) -> Arc<str> {
        if let Some(path) = &self.get(place).path {
            return path.clone();
        }
        let chain = std::iter::successors(Some(place), |&own| self.get(own).parent);
        let step = |own: PlaceId| {
            let Place { traits, parent, .. } = self.get(own);
            let (slashes, at) = (if parent.is_some() { "/" } else { "//" }, traits.kind == Kind::Attribute);
            format!("{slashes}{}{}", if at { "@" } else { "" }, traits.standing.name.local)
        };
        let steps: Vec<String> = chain.filter(|&own| own != Self::DOCUMENT).map(step).collect();
        let path: String = steps.into_iter().rev().collect();
        self.get_mut(place).path.insert(path.into()).clone()
    }

    fn search(&mut self, parent: PlaceId, kind: Kind, name: SentName<'_>) -> Result<PlaceId> {
        let mut alike = self.get(parent).children.get(name.local).into_iter().flatten().copied();
        let place = match alike.find(|&place| self.get(place).traits.is(kind, name)) {
            Some(place) => place,
            None if self.places.len() < MAX_EXACT_PLACES => self.add_child(parent, self.derive(parent, kind, name)),
            None => return self.share(self.derive(parent, kind, name)),
        };
        if let Some(last) = self.get_mut(parent).last_child.replace(place) {
            self.get_mut(last).follower = Some(place);
        }
        Ok(place)
    }

    fn add(&mut self, traits: Traits, parent: Option<PlaceId>) -> PlaceId {
        let (id, wants) = (PlaceId(self.places.len() as u32), &traits.wants);
        let is_used = wants.kept_until.or(wants.extra_until).is_some() || !wants.rows.is_empty();
        self.places.push(Place {
            is_barren: !is_used && wants.progress.is_empty(),
            digest: digest_of(&traits.standing.name.local),
            traits,
            parent,
            path: None,
            children: FxHashMap::default(),
            last_child: None,
            follower: None,
            counter: id,
            count: (0, 0),
        });
        id
    }

    fn add_child(&mut self, parent: PlaceId, traits: Traits) -> PlaceId {
        let (name, kind) = (traits.standing.name.clone(), traits.kind);
        let counts_along = |own: &Traits| own.kind == kind && (own.standing.name == name || self.layout.is_none());
        let mut alike = self.get(parent).children.get(&name.local).into_iter().flatten().copied();
        let counter = alike.find(|&other| counts_along(&self.get(other).traits));
        let place = self.add(traits, Some(parent));
        self.get_mut(place).counter = counter.unwrap_or(place);
        self.get_mut(parent).children.entry(name.local).or_default().push(place);
        place
    }

    fn share(&mut self, traits: Traits) -> Result<PlaceId> {
        if let Some(&place) = self.shared.get(&traits) {
            return Ok(place);
        }
        if self.places.len() >= MAX_PLACES {
            return Err(Error::Data(format!(
                "the names in the files are past the limit of {MAX_PLACES} for a mapping"
            )));
        }
        let place = self.add(traits.clone(), None);
        self.shared.insert(traits, place);
        Ok(place)
    }

    fn derive(&self, parent: PlaceId, kind: Kind, name: SentName<'_>) -> Traits {
        let (parent, no_layout) = (&self.get(parent).traits, Layout::default());
        let standing = parent.standing.of_child(self.layout.unwrap_or(&no_layout), kind, name, self.ignores_namespaces);
        let extra_until = parent.wants.extra_until.filter(|_| !matches!(standing.site, Site::Row(_)));
        let mut wants = Wants {
            kept_until: extra_until.filter(|_| standing.site == Site::Outside),
            extra_until,
            is_ignored: parent.wants.is_ignored,
            is_within_from: parent.wants.is_within_from,
            waits: parent.wants.waits.clone(),
            ..Wants::default()
        };
        let (depth, prefix, namespace) = (parent.depth + 1, name.prefix.into(), name.namespace.into());
        let traits = Traits { kind, depth, prefix, namespace, standing, wants: Wants::default() };
        for &progress in &parent.wants.progress {
            let watch = &self.watches[progress.watch];
            let hop = &watch.pattern.0[progress.hops];
            if hop.is_deep && kind == Kind::Element {
                wants.progress.push(progress);
            }
            if hop.kind == kind && traits.passes(&hop.test) {
                wants.is_step_of_from |= matches!(watch.role, Role::Named);
                let anchor_depth = if progress.hops + 1 == watch.anchor { depth } else { progress.anchor_depth };
                wants.progress.push(Progress { hops: progress.hops + 1, anchor_depth, ..progress });
            }
        }
        Traits { wants: self.settle(wants, depth), ..traits }
    }

    /// Takes in the watches that a place at this depth has come to the end of.
    fn settle(&self, mut wants: Wants, depth: usize) -> Wants {
        let mut all = std::mem::take(&mut wants.progress);
        all.sort_unstable();
        all.dedup_by_key(|progress| (progress.watch, progress.hops));
        let lower = |until: &mut Option<usize>, depth: usize| *until = Some(until.map_or(depth, |own| own.min(depth)));
        for progress in all {
            let (watch, anchor) = (&self.watches[progress.watch], progress.anchor_depth);
            match (watch.pattern.0.get(progress.hops), watch.role) {
                (Some(Hop { kind: Kind::Text, .. }), role) => {
                    lower(&mut wants.kept_until, anchor);
                    wants.text = true;
                    wants.text_nodes |= matches!(role, Role::Keep(Purpose::Node));
                    wants.progress.push(progress);
                }
                (Some(_), _) => wants.progress.push(progress),
                (None, Role::Keep(Purpose::Node | Purpose::TextRun)) => lower(&mut wants.kept_until, anchor),
                (None, Role::Keep(Purpose::InnerXml)) => wants.inner_xml = true,
                (None, Role::Keep(Purpose::OuterXml)) => wants.outer_xml = true,
                (None, Role::Keep(Purpose::Extra)) => {
                    lower(&mut wants.extra_until, anchor);
                    wants.extra = true;
                }
                (None, Role::Row(program)) => wants.rows.push(program),
                (None, Role::Wait(program, levels)) => wants.waits.push((program, depth.saturating_sub(levels))),
                (None, Role::Ignored) => wants.is_ignored = true,
                (None, Role::Named) => wants.is_within_from = true,
            }
        }
        wants.rows.dedup();
        wants.waits.sort_unstable();
        wants.waits.dedup_by_key(|&mut (program, _)| program);
        wants
    }
}
