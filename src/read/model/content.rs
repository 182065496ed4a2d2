//! Content models: which children a type has, how often, and in what order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ElementId, Name};

pub const UNBOUNDED: u32 = u32::MAX;
/// Groups that refer to groups can multiply without end.
const MAX_PARTICLES: usize = 200_000;
const MAX_NESTED: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Occurs {
    pub min: u32,
    pub max: u32,
}

impl Occurs {
    pub const ONCE: Self = Self { min: 1, max: 1 };
    pub const ANY: Self = Self { min: 0, max: UNBOUNDED };
}

/// How what a wildcard matches is validated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Process {
    Skip,
    Lax,
    Strict,
}

#[derive(Debug, Clone)]
pub struct Wildcard {
    /// It matches the namespaces that are not listed.
    pub negated: bool,
    pub namespaces: BTreeSet<String>,
    pub process: Process,
}

impl Wildcard {
    pub fn any(process: Process) -> Self {
        Self { negated: true, namespaces: BTreeSet::new(), process }
    }

    pub fn allows(&self, namespace: &str) -> bool {
        self.namespaces.contains(namespace) != self.negated
    }

    /// The union (`|`) or intersection (`&`) of two wildcards, processed as this one is.
    pub fn combine(&self, other: &Self, operator: fn(bool, bool) -> bool) -> Self {
        let negated = operator(self.negated, other.negated);
        let is_listed = |namespace: &&String| operator(self.allows(namespace), other.allows(namespace)) != negated;
        Self {
            negated,
            namespaces: self.namespaces.union(&other.namespaces).filter(is_listed).cloned().collect(),
            process: self.process,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Particle {
    pub occurs: Occurs,
    pub term: Term,
}

impl Particle {
    pub fn anything(process: Process) -> Self {
        Self { occurs: Occurs::ANY, term: Term::Any(Wildcard::any(process)) }
    }

    pub fn sequence(parts: Vec<Self>) -> Self {
        Self { occurs: Occurs::ONCE, term: Term::Sequence(parts.into()) }
    }
}

#[derive(Debug, Clone)]
pub enum Term {
    Element(ElementId),
    Any(Wildcard),
    Sequence(Arc<[Particle]>),
    Choice(Arc<[Particle]>),
    All(Arc<[Particle]>),
}

/// All that a content model says of one name.
#[derive(Debug, Clone)]
pub struct Child {
    pub name: Name,
    /// How often it can occur in all, wherever it stands.
    pub occurs: Occurs,
    /// Each node at which it may stand, and its declaration there. Never empty.
    pub places: Vec<(usize, ElementId)>,
}

impl Child {
    pub fn repeats(&self) -> bool {
        self.occurs.max > 1
    }
}

/// A particle of the tree. Nodes stand in pre-order, so those below one are a range.
#[derive(Debug, Clone)]
pub(super) struct Node {
    pub parent: Option<usize>,
    pub end: usize,
    pub depth: usize,
    /// `min` is 0 if the term can be empty.
    pub occurs: Occurs,
    pub is_sequence: bool,
    /// How many required particles precede it in its sequence, and how many follow.
    pub required_before: usize,
    pub required_after: usize,
    /// The depth of the outermost particle that can start with it.
    pub starts_from: usize,
}

#[derive(Debug, Clone, Default)]
pub struct ContentModel {
    pub mixed: bool,
    pub children: Vec<Child>,
    /// Each wildcard and its node.
    pub wildcards: Vec<(usize, Wildcard)>,
    pub(super) nodes: Vec<Node>,
    /// An `xs:all`: the nodes below the first may come in any order.
    pub(super) is_unordered: bool,
    /// One more than the depth of the deepest node.
    pub(super) height: usize,
    /// One sequence of elements and wildcards, which occurs once at most. It is the usual model, and has a quick path.
    pub(super) is_flat_sequence: bool,
    by_local_name: FxHashMap<Arc<str>, Vec<usize>>,
}

/// Gives the elements that may stand for a declaration: itself, and its substitution group.
type Substitutes<'a> = &'a dyn Fn(ElementId) -> Vec<(Name, ElementId)>;

impl ContentModel {
    pub fn new(particle: &Particle, mixed: bool, substitutes: Substitutes<'_>) -> Result<Self, String> {
        let mut model = Self { mixed, ..Self::default() };
        for (child, occurs) in model.add(particle, None, substitutes)? {
            model.children[child].occurs = occurs;
        }
        for index in 0..model.nodes.len() {
            let node = &model.nodes[index];
            let starts_parent = node.parent.filter(|_| node.required_before == 0);
            model.nodes[index].starts_from = starts_parent.map_or(node.depth, |parent| model.nodes[parent].starts_from);
        }
        model.is_flat_sequence = model.height == 2 && model.nodes[0].is_sequence && model.nodes[0].occurs.max == 1;
        Ok(model)
    }

    /// Any text and any elements.
    pub fn anything(process: Process) -> Self {
        Self::new(&Particle::anything(process), true, &|_| Vec::new()).unwrap_or_default()
    }

    /// The index of a child. `guess` is tried first, and then its neighbours, since children mostly come in order.
    #[inline(always)]
    pub fn find(&self, namespace: &str, local: &str, guess: usize) -> Option<usize> {
        let is_it = |&index: &usize| self.children[index].name.is(namespace, local);
        (guess..self.children.len().min(guess + 6))
            .find(is_it)
            .or_else(|| self.with_local_name(local).iter().copied().find(is_it))
    }

    pub fn with_local_name(&self, local: &str) -> &[usize] {
        self.by_local_name.get(local).map_or(&[], Vec::as_slice)
    }

    /// Adds a particle's nodes, and returns how often each child occurs within it.
    fn add(
        &mut self,
        particle: &Particle,
        parent: Option<usize>,
        substitutes: Substitutes<'_>,
    ) -> Result<HashMap<usize, Occurs>, String> {
        let (index, depth) = (self.nodes.len(), parent.map_or(0, |parent| self.nodes[parent].depth + 1));
        if index >= MAX_PARTICLES || depth >= MAX_NESTED {
            return Err(format!(
                "the content model is past the limit of {MAX_PARTICLES} particles or {MAX_NESTED} levels"
            ));
        }
        let is_sequence = matches!(particle.term, Term::Sequence(_));
        let occurs = particle.occurs;
        self.nodes.push(Node {
            parent,
            end: 0,
            depth,
            occurs,
            is_sequence,
            required_before: 0,
            required_after: 0,
            starts_from: 0,
        });
        self.height = self.height.max(depth + 1);
        let mut counts = match &particle.term {
            Term::Element(element) => {
                let members = substitutes(*element);
                let each = Occurs { min: u32::from(members.len() == 1), max: 1 };
                members.into_iter().map(|(name, member)| (self.place(name, index, member), each)).collect()
            }
            Term::Any(wildcard) => {
                self.wildcards.push((index, wildcard.clone()));
                HashMap::new()
            }
            Term::All(_) if parent.is_some() => return Err("xs:all must be the whole of a content model".to_owned()),
            Term::Sequence(parts) | Term::Choice(parts) | Term::All(parts) => {
                self.is_unordered |= matches!(particle.term, Term::All(_));
                self.add_group(index, parts, matches!(particle.term, Term::Choice(_)), substitutes)?
            }
        };
        self.nodes[index].end = self.nodes.len();
        for count in counts.values_mut() {
            *count = Occurs { min: count.min.saturating_mul(occurs.min), max: count.max.saturating_mul(occurs.max) };
        }
        Ok(counts)
    }

    fn add_group(
        &mut self,
        group: usize,
        parts: &[Particle],
        is_choice: bool,
        substitutes: Substitutes<'_>,
    ) -> Result<HashMap<usize, Occurs>, String> {
        let mut members = Vec::new();
        // With each count goes the number of parts in which the child stands.
        let mut counts: HashMap<usize, (Occurs, usize)> = HashMap::new();
        for part in parts {
            members.push(self.nodes.len());
            for (child, more) in self.add(part, Some(group), substitutes)? {
                let merge = |(sum, parts): &mut (Occurs, usize)| {
                    *parts += 1;
                    *sum = match is_choice {
                        true => Occurs { min: sum.min.min(more.min), max: sum.max.max(more.max) },
                        false => {
                            Occurs { min: sum.min.saturating_add(more.min), max: sum.max.saturating_add(more.max) }
                        }
                    };
                };
                counts.entry(child).and_modify(merge).or_insert((more, 1));
            }
        }
        let required = members.iter().filter(|&&member| self.nodes[member].occurs.min > 0).count();
        if if is_choice { required < members.len() } else { required == 0 } {
            self.nodes[group].occurs.min = 0;
        }
        let mut before = 0;
        for member in members.into_iter().filter(|_| !is_choice) {
            let node = &mut self.nodes[member];
            node.required_before = before;
            before += usize::from(node.occurs.min > 0);
            node.required_after = required - before;
        }
        let settle = |(occurs, stands_in): (Occurs, usize)| {
            if is_choice && stands_in < parts.len() { Occurs { min: 0, ..occurs } } else { occurs }
        };
        Ok(counts.into_iter().map(|(child, count)| (child, settle(count))).collect())
    }

    fn place(&mut self, name: Name, node: usize, element: ElementId) -> usize {
        let index = self.find(&name.namespace, &name.local, 0).unwrap_or_else(|| {
            self.by_local_name.entry(name.local.clone()).or_default().push(self.children.len());
            self.children.push(Child { name, occurs: Occurs::ONCE, places: Vec::new() });
            self.children.len() - 1
        });
        self.children[index].places.push((node, element));
        index
    }
}
