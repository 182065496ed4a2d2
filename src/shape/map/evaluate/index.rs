//! Hash indexes on lists of nodes, by which a join takes constant time for each row.
//!
//! An index only narrows the candidates. The predicate is still evaluated on each of them, so neither a collision nor
//! the lack of an index changes a result.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::rc::Rc;

use super::atom::Atom;
use super::times::TimeKind;
use super::{CacheKey, EvalError, EvalResult, Evaluator, Focus, Item, Visit, VisitResult};
use crate::shape::xpath::{Expr, JoinCondition, Predicate};

/// Shorter lists are scanned.
const MIN_INDEXED: usize = 8;

/// A part of a shared list of nodes in document order.
#[derive(Clone)]
pub struct NodeRun {
    pub list: Rc<[usize]>,
    pub range: Range<usize>,
}

impl NodeRun {
    pub fn of(list: Rc<[usize]>) -> Self {
        Self { range: 0..list.len(), list }
    }

    pub fn nodes(&self) -> &[usize] {
        &self.list[self.range.clone()]
    }

    /// The nodes whose indexes in the tree are in `bounds`.
    pub fn within(self, bounds: &Range<usize>) -> Self {
        let position = |bound: usize| self.range.start + self.nodes().partition_point(|&node| node < bound);
        Self { range: position(bounds.start)..position(bounds.end.max(bounds.start)), ..self }
    }
}

/// The type as which a comparison reads both its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum KeyKind {
    Text,
    Number,
    Time(TimeKind),
}

/// The index of the nodes under one anchor node.
pub struct KeyIndex {
    anchor: usize,
    /// `None` if some key cannot be read as the index's type.
    entries: Option<IndexEntries>,
}

struct IndexEntries {
    /// In ascending order.
    hashes: Vec<u64>,
    /// The node of each hash.
    nodes: Rc<[usize]>,
}

/// A search for the nodes that have a key.
pub struct KeySearch<'s> {
    /// The node whose descendants are searched. It determines `nodes`.
    pub anchor: usize,
    pub nodes: &'s dyn Fn() -> Vec<usize>,
    /// The stages of the path from a node to its keys.
    pub key: &'s [Expr],
}

fn kind_of(atom: &Atom) -> Option<KeyKind> {
    match atom {
        Atom::Untyped(_) | Atom::Text(_) => Some(KeyKind::Text),
        Atom::Number(_) => Some(KeyKind::Number),
        Atom::Time(time) => Some(KeyKind::Time(time.kind)),
        Atom::Boolean(_) => None,
    }
}

/// Turns a fault in the file's data into `None`, so that a scan meets it only if the expression really reads that far.
pub fn unless_faulty<T>(outcome: EvalResult<T>) -> EvalResult<Option<T>> {
    match outcome {
        Err(EvalError::Fault(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl<'e> Evaluator<'e> {
    /// Filters cached nodes, through an index if the first predicate is a join.
    pub(super) fn filter_cached(
        &mut self,
        cached: &Expr,
        predicates: &[Predicate],
        focus: &Focus,
        visit: Visit<'_, 'e>,
    ) -> VisitResult {
        let items = self.cached(cached, focus)?;
        let nodes = &|| items.iter().filter_map(Item::node).collect();
        if let Some(join) = predicates.first().and_then(Predicate::join)
            && items.len() >= MIN_INDEXED
            && cached.selects_nodes()
            && let Some(run) = self.join_candidates(join, focus.node()?, nodes)?
        {
            return self.filter(
                predicates,
                &|evaluator, visit| evaluator.visit_nodes(run.nodes().iter(), visit),
                visit,
            );
        }
        self.filter(predicates, &|evaluator, visit| evaluator.visit_all(&items, visit), visit)
    }

    pub(super) fn visit_nodes<'n>(
        &mut self,
        nodes: impl Iterator<Item = &'n usize>,
        visit: Visit<'_, 'e>,
    ) -> VisitResult {
        for &node in nodes {
            self.count_visit()?;
            if visit(self, Item::Node(node))?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    /// The nodes that may meet a join's condition for the current row, or `None` if all must be tried.
    pub(super) fn join_candidates(
        &mut self,
        join: &JoinCondition,
        anchor: usize,
        nodes: &dyn Fn() -> Vec<usize>,
    ) -> EvalResult<Option<NodeRun>> {
        let accessed = self.state.accessed.len();
        let probes = unless_faulty(self.values(&join.probe, &Focus::on(Item::Node(self.current))))?;
        self.state.accessed.truncate(accessed);
        let search = KeySearch { anchor, nodes, key: std::slice::from_ref(&join.key) };
        probes.map_or(Ok(None), |probes| self.candidates(&search, &probes))
    }

    /// The nodes that may have a key equal to one of `probes`, or `None` if all must be tried.
    pub(super) fn candidates(&mut self, search: &KeySearch<'_>, probes: &[Atom]) -> EvalResult<Option<NodeRun>> {
        let mut runs = Vec::new();
        for probe in probes {
            let Some(run) = self.candidates_for(search, probe)? else { return Ok(None) };
            runs.push(run);
        }
        if runs.len() == 1 {
            return Ok(runs.pop());
        }
        let mut nodes: Vec<usize> = runs.iter().flat_map(NodeRun::nodes).copied().collect();
        nodes.iter().try_for_each(|_| self.count_visit())?;
        nodes.sort_unstable();
        nodes.dedup();
        Ok(Some(NodeRun::of(nodes.into())))
    }

    fn candidates_for(&mut self, search: &KeySearch<'_>, probe: &Atom) -> EvalResult<Option<NodeRun>> {
        let Some(kind) = kind_of(probe) else { return Ok(None) };
        let cache_key: (CacheKey, KeyKind) = (self.cache_key(search.key, search.anchor)?, kind);
        if self.state.indexes.get(&cache_key).is_none_or(|index| index.anchor != search.anchor) {
            let accessed = self.state.accessed.len();
            let entries = unless_faulty(self.index_entries(search, kind))?.flatten();
            self.state.accessed.truncate(accessed);
            self.state.indexes.insert(cache_key, KeyIndex { anchor: search.anchor, entries });
        }
        let wanted = self.hash_as(probe, kind)?;
        let entries = self.state.indexes.get(&cache_key).and_then(|index| index.entries.as_ref());
        let (Some(IndexEntries { hashes, nodes }), Some(wanted)) = (entries, wanted) else { return Ok(None) };
        let range = hashes.partition_point(|&hash| hash < wanted)..hashes.partition_point(|&hash| hash <= wanted);
        Ok(Some(NodeRun { list: nodes.clone(), range }))
    }

    fn index_entries(&mut self, search: &KeySearch<'_>, kind: KeyKind) -> EvalResult<Option<IndexEntries>> {
        let mut entries: Vec<(u64, usize)> = Vec::new();
        for node in (search.nodes)() {
            let accessed = self.state.accessed.len();
            let flow = self.stream_path(search.key, &Focus::on(Item::Node(node)), &mut |evaluator, item| {
                let key =
                    evaluator.atomize(item)?.filter(|key| kind == KeyKind::Text || !evaluator.is_placeholder(key));
                let Some(key) = key else { return Ok(Continue(())) };
                let Some(hash) = evaluator.hash_as(&key, kind)? else { return Ok(Break(())) };
                entries.push((hash, node));
                evaluator.check_memory(size_of_val(entries.as_slice())).map(Continue)
            })?;
            self.state.accessed.truncate(accessed);
            if flow.is_break() {
                return Ok(None);
            }
        }
        entries.sort_unstable();
        entries.dedup();
        let (hashes, nodes): (Vec<u64>, Vec<usize>) = entries.into_iter().unzip();
        Ok(Some(IndexEntries { hashes, nodes: nodes.into() }))
    }

    /// Returns `None` if a comparison with a value of this kind would not read `atom` as that kind.
    fn hash_as(&self, atom: &Atom, kind: KeyKind) -> EvalResult<Option<u64>> {
        if atom.as_text().is_none() && kind_of(atom) != Some(kind) {
            return Ok(None);
        }
        let mut hasher = DefaultHasher::new();
        match kind {
            KeyKind::Text => atom.as_text().hash(&mut hasher),
            KeyKind::Number => atom.to_number()?.hash(&mut hasher),
            KeyKind::Time(kind) => atom.to_time(kind, self.converter)?.nanos.hash(&mut hasher),
        }
        Ok(Some(hasher.finish()))
    }

    pub(super) fn values(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Vec<Atom>> {
        let mut values = Vec::new();
        let mut bytes = 0;
        self.for_each_value(expression, focus, |evaluator, atom| {
            bytes += size_of::<Atom>() + atom.size();
            values.push(atom);
            evaluator.check_memory(bytes)
        })?;
        Ok(values)
    }
}
