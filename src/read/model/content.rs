//! Content models: which children a type has, how often, and in what order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ElementId, Name};

pub const UNBOUNDED: u32 = u32::MAX;
/// Nested group references can expand exponentially.
const MAX_PARTICLES: usize = 200_000;
const MAX_NESTED: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Occurs {
    pub min: u32,
    pub max: u32,
}

impl Occurs {
    pub const ONCE: Self = Self { min: 1, max: 1 };
    pub const ANY: Self = Self { min: 0, max: UNBOUNDED };
}

/// A wildcard's `processContents`: how the content that it matches is validated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProcessContents {
    Skip,
    Lax,
    Strict,
}

#[derive(Debug, Clone)]
pub struct Wildcard {
    /// The wildcard matches the namespaces that are not listed.
    pub negated: bool,
    pub namespaces: BTreeSet<String>,
    pub process: ProcessContents,
}

impl Wildcard {
    pub fn any(process: ProcessContents) -> Self {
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
    pub fn anything(process: ProcessContents) -> Self {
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

/// Everything that a content model declares for one element name.
#[derive(Debug, Clone)]
pub struct ChildDeclaration {
    pub name: Name,
    /// How often the child can occur in total, over all its places.
    pub occurs: Occurs,
    /// Each node that declares the child, with the declaration at that node. Never empty.
    pub places: Vec<(usize, ElementId)>,
}

impl ChildDeclaration {
    pub fn repeats(&self) -> bool {
        self.occurs.max > 1
    }
}

/// A particle of the tree. Nodes are stored in pre-order, so a node's descendants are the range up to `end`.
#[derive(Debug, Clone, Default)]
pub(super) struct ParticleNode {
    pub parent: Option<usize>,
    pub end: usize,
    pub depth: usize,
    /// `min` is 0 if the term can be empty.
    pub occurs: Occurs,
    pub is_sequence: bool,
    /// The numbers of required particles before and after this one in its sequence.
    pub required_before: usize,
    pub required_after: usize,
    /// The depth of the outermost particle that can start with this one.
    pub starts_from: usize,
}

#[derive(Debug, Clone, Default)]
pub struct ContentModel {
    pub mixed: bool,
    pub children: Vec<ChildDeclaration>,
    /// Each wildcard and its node.
    pub wildcards: Vec<(usize, Wildcard)>,
    pub(super) nodes: Vec<ParticleNode>,
    /// An `xs:all`: the nodes below the first may come in any order.
    pub(super) is_unordered: bool,
    /// One more than the depth of the deepest node.
    pub(super) height: usize,
    /// The model is a single non-repeating sequence of elements and wildcards. This common case has a fast path.
    pub(super) is_flat_sequence: bool,
    by_local_name: FxHashMap<Arc<str>, Vec<usize>>,
}

/// Returns the elements that may appear for a declaration: the element itself and its substitution group.
type Substitutes<'a> = &'a dyn Fn(ElementId) -> Vec<(Name, ElementId)>;

impl ContentModel {
    pub fn new(particle: &Particle, mixed: bool, substitutes: Substitutes<'_>) -> Result<Self, String> {
        let mut model = Self { mixed, ..Self::default() };
        for (child, occurs) in model.add(particle, None, substitutes)? {
            model.children[child].occurs = occurs;
        }
        for index in 0..model.nodes.len() {
            let node = &model.nodes[index];
            model.nodes[index].starts_from = match node.parent {
                Some(parent) if node.required_before == 0 => model.nodes[parent].starts_from,
                _ => node.depth,
            };
        }
        model.is_flat_sequence = model.height == 2 && model.nodes[0].is_sequence && model.nodes[0].occurs.max == 1;
        Ok(model)
    }

    /// Any text and any elements.
    pub fn anything(process: ProcessContents) -> Self {
        Self::new(&Particle::anything(process), true, &|_| Vec::new()).unwrap_or_default()
    }

    /// The index of a child. `guess` is tried first, and then its neighbours, since children mostly come in order.
    #[inline(always)]
    pub fn find(&self, namespace: &str, local: &str, guess: usize) -> Option<usize> {
        let has_name = |&index: &usize| self.children[index].name.is(namespace, local);
        let mut nearby = guess..self.children.len().min(guess + 6);
        nearby.find(has_name).or_else(|| self.with_local_name(local).iter().copied().find(has_name))
    }

    pub fn with_local_name(&self, local: &str) -> &[usize] {
        self.by_local_name.get(local).map_or(&[], Vec::as_slice)
    }

    /// Whether a child can stand between two occurrences of a sibling, as `b` can in the sequence `a*, b, a*`.
    pub fn can_separate_repeats(&self, child: &ChildDeclaration) -> bool {
        let is_around = |sibling: &ChildDeclaration, node: usize| {
            let places = || sibling.places.iter().map(|&(place, _)| place);
            places().any(|place| self.can_precede(place, node)) && places().any(|place| self.can_precede(node, place))
        };
        let mut scattered = self.children.iter().filter(|sibling| sibling.places.len() > 1);
        scattered.any(|sibling| child.places.iter().any(|&(node, _)| is_around(sibling, node)))
    }

    /// Whether a sequence has the node `first` in an earlier member than the node `second`.
    fn can_precede(&self, first: usize, second: usize) -> bool {
        first < second && self.path_to_root(first).find(|node| second < node.end).is_some_and(|node| node.is_sequence)
    }

    /// The node at `index`, followed by its ancestors up to the root.
    #[inline]
    pub(super) fn path_to_root(&self, index: usize) -> impl Iterator<Item = &ParticleNode> {
        std::iter::successors(Some(&self.nodes[index]), |node| Some(&self.nodes[node.parent?]))
    }

    /// Adds a particle's nodes, and returns how often each child occurs within it.
    fn add(
        &mut self,
        particle: &Particle,
        parent: Option<usize>,
        substitutes: Substitutes<'_>,
    ) -> Result<HashMap<usize, Occurs>, String> {
        let index = self.nodes.len();
        let depth = parent.map_or(0, |parent| self.nodes[parent].depth + 1);
        if index >= MAX_PARTICLES || depth >= MAX_NESTED {
            return Err(format!(
                "the content model is past the limit of {MAX_PARTICLES} particles or {MAX_NESTED} levels"
            ));
        }
        let is_sequence = matches!(particle.term, Term::Sequence(_));
        let occurs = particle.occurs;
        self.nodes.push(ParticleNode { parent, depth, occurs, is_sequence, ..ParticleNode::default() });
        self.height = self.height.max(depth + 1);
        let mut counts = match &particle.term {
            Term::Element(element) => {
                let members = substitutes(*element);
                let per_member = Occurs { min: u32::from(members.len() == 1), max: 1 };
                members.into_iter().map(|(name, member)| (self.place(name, index, member), per_member)).collect()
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
        let mut counts: HashMap<usize, Occurs> = HashMap::new();
        // The number of parts in which each child appears.
        let mut appearances: HashMap<usize, usize> = HashMap::new();
        for part in parts {
            members.push(self.nodes.len());
            for (child, more) in self.add(part, Some(group), substitutes)? {
                let merge = |sum: &mut Occurs| {
                    *sum = if is_choice {
                        Occurs { min: sum.min.min(more.min), max: sum.max.max(more.max) }
                    } else {
                        Occurs { min: sum.min.saturating_add(more.min), max: sum.max.saturating_add(more.max) }
                    };
                };
                counts.entry(child).and_modify(merge).or_insert(more);
                *appearances.entry(child).or_default() += 1;
            }
        }
        let required = members.iter().filter(|&&member| self.nodes[member].occurs.min > 0).count();
        let can_be_empty = if is_choice { required < members.len() } else { required == 0 };
        if can_be_empty {
            self.nodes[group].occurs.min = 0;
        }
        if is_choice {
            // A child that some branch lacks is optional.
            for (_, occurs) in counts.iter_mut().filter(|(child, _)| appearances[*child] < parts.len()) {
                occurs.min = 0;
            }
            return Ok(counts);
        }
        let mut before = 0;
        for member in members {
            let node = &mut self.nodes[member];
            node.required_before = before;
            before += usize::from(node.occurs.min > 0);
            node.required_after = required - before;
        }
        Ok(counts)
    }

    fn place(&mut self, name: Name, node: usize, element: ElementId) -> usize {
        let index = self.find(&name.namespace, &name.local, 0).unwrap_or_else(|| {
            self.by_local_name.entry(name.local.clone()).or_default().push(self.children.len());
            self.children.push(ChildDeclaration { name, occurs: Occurs::ONCE, places: Vec::new() });
            self.children.len() - 1
        });
        self.children[index].places.push((node, element));
        index
    }
}
