//! Recognizes *joins*: predicates such as `[@id = current()/@ref]`, which search the same nodes for each row.

use super::{Axis, Comparison, Expr, Function, Predicate, Step};

/// The condition `key = probe`.
#[derive(Debug)]
pub struct JoinCondition {
    /// Depends on the item alone.
    pub key: Expr,
    /// Depends on the row alone.
    pub probe: Expr,
}

impl JoinCondition {
    /// Finds such an equality in a predicate, or among the operands of its `and`.
    pub(super) fn of(test: &Expr) -> Option<Self> {
        match test {
            Expr::And(operands) => operands.iter().find_map(Self::of),
            Expr::Compare(Comparison::Equal, pair) => {
                let [left, right] = &**pair;
                let is_join = |&(key, probe): &(&Expr, &Expr)| {
                    !key.uses_current() && probe.uses_current() && probe.ignores_context()
                };
                let (key, probe) = [(left, right), (right, left)].into_iter().find(is_join)?;
                Some(Self { key: key.clone(), probe: probe.clone().with_caches() })
            }
            _ => None,
        }
    }
}

impl Expr {
    fn ignores_context(&self) -> bool {
        match self {
            Self::Context | Self::Step(_) | Self::Call(Function::Position | Function::Last, _) => false,
            _ => self.operands().iter().all(Self::ignores_context),
        }
    }

    /// [`Self::with_caches`] for an expression that calls `current()`. Each search becomes a filter of cached nodes,
    /// which the evaluator may then index.
    pub(super) fn with_cached_searches(self) -> Self {
        let stages = self.stages();
        let counts_context = |stage: &Self| stage.calls(Function::Position) || stage.calls(Function::Last);
        let Some(last) = stages.iter().rposition(Self::uses_current).filter(|_| !stages.iter().any(counts_context))
        else {
            return self.with_cached_parts();
        };
        let mut head = stages[..last].to_vec();
        let mut tail = stages[last + 1..].to_vec();
        let search = match stages[last].clone() {
            Self::Step(step @ Step { axis: Axis::Child | Axis::Descendant, .. }) => cached_search(&mut head, step),
            Self::Filter(nodes, tests) if nodes.selects_nodes() && !nodes.uses_current() => {
                let levels = nodes.rise();
                head.extend(if nodes.is_absolute() { vec![Self::Root] } else { vec![Self::parent(); levels] });
                let searched = if nodes.is_absolute() { *nodes } else { nodes.raised(levels) };
                Self::Filter(Box::new(searched.cached()), tests).with_cached_tests()
            }
            other => other.with_cached_parts(),
        };
        if tail.first().is_some_and(|stage| stage.rise() > 0) && tail.iter().all(Self::selects_nodes) {
            tail = vec![Self::path(tail).with_caches()];
        } else {
            tail = tail.into_iter().map(Self::with_cached_tests).collect();
        }
        let head = (!head.is_empty()).then(|| Self::path(head).with_caches());
        Self::path(head.into_iter().chain([search]).chain(tail).collect())
    }
}

/// Rewrites the step that follows `head`. The last steps of `head` move into the search, so that one cache and one
/// index serve them all.
fn cached_search(head: &mut Vec<Expr>, mut step: Step) -> Expr {
    let fixed = step.predicates.iter().take_while(|predicate| predicate.is_fixed()).count();
    let tests = step.predicates.split_off(fixed);
    // A position counts among the children of one parent.
    let moved = match tests.iter().any(Predicate::is_positional) {
        true => 0,
        false => head.iter().rev().take_while(|stage| stage.only_descends() && !stage.uses_current()).count(),
    };
    let mut searched = head.split_off(head.len() - moved);
    searched.push(Expr::Step(step));
    Expr::Filter(Box::new(Expr::path(searched).cached()), tests).with_cached_tests()
}
