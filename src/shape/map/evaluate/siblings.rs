//! Makes the sibling axes linear. Under a parent with many children, the siblings that a step can select are listed
//! once, and each row takes its part of that list.

use std::cell::Cell;
use std::cmp::Ordering;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::rc::Rc;

use super::index::{KeySearch, NodeRun, unless_faulty};
use super::{Access, EvalResult, Evaluator, Focus, Visit, VisitResult};
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Axis, Expr, Function, Predicate, Step};

/// Under a parent with fewer nodes, a walk costs less than a list.
const MIN_LISTED: usize = 32;

/// The children of one parent that pass a step's node test and its leading fixed predicates.
pub struct SiblingList {
    parent: usize,
    /// `None` if a predicate fails on some child, or the list is too long.
    nodes: Option<Rc<[usize]>>,
    accessed: Rc<Cell<Vec<Access>>>,
}

/// A sibling step, answered from a list for one context node.
pub struct ListedSiblings<'s> {
    pub parent: usize,
    all: Rc<[usize]>,
    /// The indexes in the tree that are on the axis.
    bounds: Range<usize>,
    /// The predicates that the list has not applied.
    pub predicates: &'s [Predicate],
}

impl ListedSiblings<'_> {
    pub fn on_axis(&self) -> NodeRun {
        NodeRun::of(self.all.clone()).within(&self.bounds)
    }
}

/// Splits a path into a sibling step, and stages that give each sibling its own items for every row.
pub fn sibling_path(expression: &Expr) -> Option<(&Step, &[Expr])> {
    let [Expr::Step(step @ Step { axis: Axis::FollowingSibling | Axis::PrecedingSibling, .. }), tail @ ..] =
        expression.stages()
    else {
        return None;
    };
    let is_local = |stage: &Expr| {
        let counts_context = stage.calls(Function::Position) || stage.calls(Function::Last);
        !stage.uses_current() && !counts_context && (stage.only_descends() || !stage.may_select_nodes())
    };
    let has_no_duplicates = tail.is_empty() || expression.is_ordered();
    (has_no_duplicates && tail.iter().all(is_local) && step.predicates.iter().all(Predicate::is_fixed))
        .then_some((step, tail))
}

impl<'e> Evaluator<'e> {
    /// Returns `None` if the axis must be walked.
    pub(super) fn listed_siblings<'s>(
        &mut self,
        step: &'s Step,
        context: usize,
    ) -> EvalResult<Option<ListedSiblings<'s>>> {
        let Node { parent, flags, .. } = *self.tree.node(context)?;
        let end = self.tree.node(parent)?.end;
        if context == 0 || flags.has_any(Flags::ATTRIBUTE) || self.is_selecting || end < parent + MIN_LISTED {
            return Ok(None);
        }
        let fixed = step.predicates.iter().take_while(|predicate| predicate.is_fixed()).count();
        let (applied, predicates) = step.predicates.split_at(fixed);
        let cache_key = self.cache_key(step, parent)?;
        if self.state.siblings.get(&cache_key).is_none_or(|list| list.parent != parent) {
            let list = self.list_siblings(step, applied, parent..end)?;
            self.state.siblings.insert(cache_key, list);
        }
        let Some(SiblingList { nodes: Some(all), accessed, .. }) = self.state.siblings.get(&cache_key) else {
            return Ok(None);
        };
        if !applied.is_empty() {
            self.state.accessed.push(Access::Shared(accessed.clone()));
        }
        let bounds = if step.axis == Axis::PrecedingSibling { parent..context } else { context + 1..end };
        Ok(Some(ListedSiblings { parent, all: all.clone(), bounds, predicates }))
    }

    /// `family` is the parent and all nodes within it.
    fn list_siblings(
        &mut self,
        step: &Step,
        predicates: &[Predicate],
        family: Range<usize>,
    ) -> EvalResult<SiblingList> {
        let before = self.state.accessed.len();
        let mut nodes = Vec::new();
        let children =
            |evaluator: &mut Self, visit: Visit<'_, 'e>| evaluator.siblings(step, family.start + 1..family.end, visit);
        let walk = unless_faulty(self.filter(predicates, &children, &mut |evaluator, item| {
            nodes.extend(item.node());
            evaluator.check_memory(size_of_val(nodes.as_slice())).map(Continue)
        }))?;
        let accessed = Rc::new(Cell::new(self.state.accessed.split_off(before)));
        Ok(SiblingList { parent: family.start, nodes: walk.map(|_| nodes.into()), accessed })
    }

    pub(super) fn visit_listed(
        &mut self,
        axis: Axis,
        listed: &ListedSiblings<'_>,
        visit: Visit<'_, 'e>,
    ) -> VisitResult {
        let mut run = listed.on_axis();
        let Some(first) = listed.predicates.first() else { return self.visit_nodes(run.nodes().iter(), visit) };
        let mut predicates = listed.predicates;
        if let Some(join) = first.join()
            && let Some(candidates) = self.join_candidates(join, listed.parent, &|| listed.all.to_vec())?
        {
            run = candidates.within(&listed.bounds);
        } else if matches!(first.expression(), Some(Expr::Call(Function::Last, _))) && !run.range.is_empty() {
            let farthest = if axis == Axis::PrecedingSibling { run.range.start } else { run.range.end - 1 };
            run.range = farthest..farthest + 1;
            predicates = &predicates[1..];
        }
        if axis == Axis::PrecedingSibling {
            self.filter_backwards(
                predicates,
                &|evaluator, visit| evaluator.visit_nodes(run.nodes().iter().rev(), visit),
                visit,
            )
        } else {
            self.filter(predicates, &|evaluator, visit| evaluator.visit_nodes(run.nodes().iter(), visit), visit)
        }
    }

    /// Answers `@id = preceding-sibling::a/@id` from an index. Returns `None` if the comparison has another form.
    pub(super) fn equals_some_sibling(&mut self, left: &Expr, right: &Expr, focus: &Focus) -> EvalResult<Option<bool>> {
        let form = sibling_path(right).map(|path| (left, path)).or_else(|| Some((right, sibling_path(left)?)));
        let (Some((other, (step, key))), Some(context)) = (form, focus.item.node()) else { return Ok(None) };
        let Some(listed) = self.listed_siblings(step, context)? else { return Ok(None) };
        let probes = self.values(other, focus)?;
        let search = KeySearch { anchor: listed.parent, nodes: &|| listed.all.to_vec(), key };
        let Some(candidates) = self.candidates(&search, &probes)? else { return Ok(None) };
        let flow = self.visit_nodes(candidates.within(&listed.bounds).nodes().iter(), &mut |evaluator, sibling| {
            evaluator.stream_path(key, &Focus::on(sibling), &mut |evaluator, item| {
                let Some(value) = evaluator.atomize(item)? else { return Ok(Continue(())) };
                for probe in &probes {
                    if evaluator.order(probe, &value)? == Some(Ordering::Equal) {
                        return Ok(Break(()));
                    }
                }
                Ok(Continue(()))
            })
        })?;
        Ok(Some(flow.is_break()))
    }
}
