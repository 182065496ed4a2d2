//! Matches an element's children against its content model, one at a time.
//!
//! A state is the last matched node and the current repetition count of each particle above that node. Counting instead
//! of unrolling makes `maxOccurs="99999"` as cheap as `unbounded`. Nested repetitions can make the counts ambiguous, so
//! there may be several states at once.

use super::content::{ContentModel, ParticleNode, UNBOUNDED};

const MAX_STATES: usize = 1024;

#[derive(Debug, Clone, Default)]
pub struct Matcher {
    /// Each state is a node followed by `height` counts. For an `xs:all`, the nodes seen.
    states: Vec<u32>,
    next: Vec<u32>,
}

impl Matcher {
    pub fn reset(&mut self) {
        self.states.clear();
    }

    /// Advances to every one of `nodes` that may come next, and returns the index of the first.
    /// If none may, the state is unchanged.
    #[inline]
    pub fn step(&mut self, model: &ContentModel, nodes: impl Iterator<Item = usize>) -> Option<usize> {
        let mut found = None;
        self.next.clear();
        for (index, node) in nodes.enumerate() {
            if self.follow(model, node) {
                found = found.or(Some(index));
            }
        }
        if found.is_some() && model.is_unordered {
            self.states.resize(model.nodes.len(), 0);
            self.states[self.next[0] as usize] += 1;
        } else if found.is_some() {
            std::mem::swap(&mut self.states, &mut self.next);
            if self.states.len() > model.height + 1 {
                self.prune(model);
            }
        }
        found
    }

    /// [`Self::step`] for one node.
    #[inline(always)]
    pub fn step_to(&mut self, model: &ContentModel, target: usize) -> bool {
        if !model.is_flat_sequence {
            return self.step_in_any_model(model, target);
        }
        let wanted = &model.nodes[target];
        let target = target as u32;
        match self.states.as_mut_slice() {
            [] if wanted.required_before == 0 => self.states.extend_from_slice(&[target, 1, 1]),
            [last, _, count] if *last == target && *count < wanted.occurs.max => {
                *count += u32::from(wanted.occurs.max != UNBOUNDED || *count < wanted.occurs.min);
            }
            [last, _, count] if *last < target && leads_to(&model.nodes[*last as usize], *count, wanted) => {
                *last = target;
                *count = 1;
            }
            [] | [_, _, _] => return false,
            _ => return self.step_in_any_model(model, target as usize),
        }
        true
    }

    #[inline(never)]
    fn step_in_any_model(&mut self, model: &ContentModel, target: usize) -> bool {
        match self.states.get_mut(target) {
            Some(seen) if model.is_unordered && *seen < model.nodes[target].occurs.max => {
                *seen += 1;
                true
            }
            _ => self.step(model, std::iter::once(target)).is_some(),
        }
    }

    /// Whether the element may end here.
    #[inline]
    pub fn is_complete(&self, model: &ContentModel) -> bool {
        if model.is_flat_sequence
            && let &[last, _, count] = self.states.as_slice()
        {
            let last = &model.nodes[last as usize];
            return count >= last.occurs.min && last.required_after == 0;
        }
        if self.states.is_empty() {
            return model.nodes[0].occurs.min == 0;
        }
        if model.is_unordered {
            return model.nodes.iter().zip(&self.states).skip(1).all(|(node, &seen)| seen >= node.occurs.min);
        }
        self.states.chunks_exact(model.height + 1).any(|state| {
            let mut path = model.path_to_root(state[0] as usize);
            path.all(|node| state[1 + node.depth] >= node.occurs.min && node.required_after == 0)
        })
    }

    /// Recovers from an error: continues as if `target` had been reached validly, leaving its ancestors room to repeat.
    pub fn jump(&mut self, model: &ContentModel, target: usize) {
        if !model.is_unordered {
            self.states.clear();
            self.states.resize(model.height + 1, 1);
            self.states[0] = target as u32;
            for node in model.path_to_root(target) {
                self.states[1 + node.depth] = node.occurs.min.clamp(1, node.occurs.max.max(2) - 1);
            }
        }
    }

    pub fn allows(&mut self, model: &ContentModel, node: usize) -> bool {
        self.follow(model, node)
    }

    /// The names of the elements that may come next, for a message.
    pub fn expected<'m>(&mut self, model: &'m ContentModel) -> Vec<&'m str> {
        let named =
            model.children.iter().flat_map(|child| child.places.iter().map(|&(node, _)| (node, &*child.name.local)));
        let wild = model.wildcards.iter().map(|&(node, _)| (node, "an element that the wildcard allows"));
        let mut names: Vec<&str> =
            named.chain(wild).filter(|&(node, _)| self.follow(model, node)).map(|(_, name)| name).collect();
        names.dedup();
        names
    }

    /// Adds to `next` every way of reaching `target`.
    #[inline]
    fn follow(&mut self, model: &ContentModel, target: usize) -> bool {
        let before = self.next.len();
        let nodes = &model.nodes;
        let next = &mut self.next;
        if model.is_unordered {
            let has_room = self.states.get(target).copied().unwrap_or(0) < nodes[target].occurs.max;
            next.extend(has_room.then_some(target as u32));
            return has_room;
        }
        // Particles that continue keep their counts. Every particle that is entered starts at 1.
        let mut reach = |kept: &[u32], repeated: Option<u32>| {
            let end = next.len() + model.height + 1;
            next.push(target as u32);
            next.extend(kept.iter().copied().chain(repeated));
            next.resize(end, 1);
        };
        let starts_from = nodes[target].starts_from;
        if self.states.is_empty() && starts_from == 0 {
            reach(&[], None);
        }
        for state in self.states.chunks_exact(model.height + 1) {
            let mut index = state[0] as usize;
            let counts = &state[1..];
            loop {
                let node = &nodes[index];
                let count = counts[node.depth];
                if (index..node.end).contains(&target) && starts_from <= node.depth && count < node.occurs.max {
                    let is_counted = node.occurs.max != UNBOUNDED || count < node.occurs.min;
                    reach(&counts[..node.depth], Some(count + u32::from(is_counted)));
                }
                let Some(parent) = node.parent else { break };
                if count < node.occurs.min {
                    break;
                }
                if nodes[parent].is_sequence
                    && (node.end..nodes[parent].end).contains(&target)
                    && starts_from <= node.depth
                {
                    let sibling = model.path_to_root(target).find(|ancestor| ancestor.depth == node.depth);
                    if sibling.is_some_and(|sibling| leads_to(node, count, sibling)) {
                        reach(&counts[..node.depth], None);
                    }
                }
                if node.required_after > 0 {
                    break;
                }
                index = parent;
            }
        }
        self.next.len() > before
    }

    /// Drops each state whose continuations are all possible from another state too.
    #[cold]
    fn prune(&mut self, model: &ContentModel) {
        let width = model.height + 1;
        let covers = |a: &[u32], b: &[u32]| {
            a[0] == b[0]
                && model.path_to_root(a[0] as usize).all(|node| {
                    let count = a[1 + node.depth];
                    let other = b[1 + node.depth];
                    if node.occurs.max == UNBOUNDED {
                        count >= other
                    } else {
                        count == other || (node.occurs.min..other).contains(&count)
                    }
                })
        };
        let mut kept: Vec<&[u32]> = Vec::new();
        for state in self.states.chunks_exact(width) {
            if kept.len() < MAX_STATES && !kept.iter().any(|other| covers(other, state)) {
                kept.retain(|other| !covers(state, other));
                kept.push(state);
            }
        }
        self.states = kept.concat();
    }
}

/// Whether `later` may follow `last`, an earlier member of the same sequence that has occurred `count` times.
#[inline]
fn leads_to(last: &ParticleNode, count: u32, later: &ParticleNode) -> bool {
    count >= last.occurs.min && later.required_before == last.required_before + usize::from(last.occurs.min > 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::read::model::{ElementId, Name, Occurs, Particle, Term};

    const LETTERS: [&str; 3] = ["a", "b", "c"];

    fn particle() -> impl Strategy<Value = Particle> {
        let occurs = || {
            (0..3_u32, 0..3_u32)
                .prop_map(|(min, more)| Occurs { min, max: if more == 2 { UNBOUNDED } else { (min + more).max(1) } })
        };
        let leaf = (occurs(), 0..3_usize)
            .prop_map(|(occurs, letter)| Particle { occurs, term: Term::Element(ElementId(letter)) });
        leaf.prop_recursive(3, 10, 3, move |inner| {
            (occurs(), any::<bool>(), prop::collection::vec(inner, 1..4)).prop_map(|(occurs, is_choice, parts)| {
                Particle {
                    occurs,
                    term: if is_choice { Term::Choice(parts.into()) } else { Term::Sequence(parts.into()) },
                }
            })
        })
    }

    fn regex_of(particle: &Particle) -> String {
        let joined = |parts: &[Particle], separator| parts.iter().map(regex_of).collect::<Vec<_>>().join(separator);
        let term = match &particle.term {
            Term::Element(id) => LETTERS[id.0].to_owned(),
            Term::Choice(parts) => joined(parts, "|"),
            Term::Sequence(parts) => joined(parts, ""),
            _ => unreachable!(),
        };
        let max = if particle.occurs.max == UNBOUNDED { String::new() } else { particle.occurs.max.to_string() };
        format!("(?:{term}){{{},{max}}}", particle.occurs.min)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn matcher_agrees_with_a_regular_expression(particle in particle(), words in prop::collection::vec("[abc]{0,6}|[ab]{0,8}|a{0,9}", 60)) {
            let model = ContentModel::new(&particle, false, &|id| vec![(Name::new("", LETTERS[id.0]), id)]).unwrap();
            let regex = regex::Regex::new(&format!("^{}$", regex_of(&particle))).unwrap();
            for word in words {
                let mut matcher = Matcher::default();
                let follows = word.chars().all(|letter| {
                    let child = model.find("", &letter.to_string(), 0).map(|index| &model.children[index]);
                    child.and_then(|child| matcher.step(&model, child.places.iter().map(|place| place.0))).is_some()
                });
                prop_assert_eq!(follows && matcher.is_complete(&model), regex.is_match(&word), "{} on {}", regex, word);
                for child in model.children.iter().filter(|_| regex.is_match(&word)) {
                    let count = word.matches(&*child.name.local).count() as u32;
                    prop_assert!((child.occurs.min..=child.occurs.max).contains(&count));
                }
            }
        }
    }
}
