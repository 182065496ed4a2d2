//! The fast path for most columns: a *route* is a path that only descends, by names and ordinals.

use super::{EvalResult, Evaluator};
use crate::shape::map::path_table::hash_name;
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step};

pub struct RouteStep {
    is_attribute: bool,
    test: NameTest,
    /// The hash of the test's local name, which rules out most nodes cheaply.
    name_hash: Option<u64>,
    ordinal: Option<u64>,
}

/// Returns `None` if the expression is not a route.
pub fn route_of(expression: &Expr) -> Option<Vec<RouteStep>> {
    match expression {
        Expr::Context => Some(Vec::new()),
        Expr::Path { stages, .. } => stages.iter().map(route_step).collect(),
        step => Some(vec![route_step(step)?]),
    }
}

fn route_step(stage: &Expr) -> Option<RouteStep> {
    let Expr::Step(Step { axis: axis @ (Axis::Child | Axis::Attribute), test: NodeTest::Name(test, _), predicates }) =
        stage
    else {
        return None;
    };
    let ordinal = match predicates.as_slice() {
        [] => None,
        [Predicate::Ordinal(ordinal)] => Some(*ordinal),
        _ => return None,
    };
    Some(RouteStep {
        is_attribute: matches!(axis, Axis::Attribute),
        test: test.clone(),
        name_hash: test.local.as_deref().map(hash_name),
        ordinal,
    })
}

impl Evaluator<'_> {
    /// Visits the nodes at the end of a route from a row's element, which is complete.
    pub fn follow(
        &mut self,
        route: &[RouteStep],
        context: usize,
        visit: &mut impl FnMut(&mut Self, usize) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let Some((step, rest)) = route.split_first() else { return visit(self, context) };
        let mut index = context + 1;
        let last = self.tree.node(context)?.end;
        while index < last {
            let &Node { flags, path, position, end, .. } = self.tree.node(index)?;
            let is_of_kind = match step.is_attribute {
                true if !flags.has_any(Flags::ATTRIBUTE) => break,
                true => true,
                false => !flags.has_any(Flags::ATTRIBUTE | Flags::TEXT),
            };
            if is_of_kind
                && step.name_hash.is_none_or(|name_hash| name_hash == self.paths.get(path).name_hash)
                && self.paths.get(path).info.passes(&step.test)
                && step.ordinal.is_none_or(|ordinal| ordinal == u64::from(position))
            {
                if rest.is_empty() { visit(self, index)? } else { self.follow(rest, index, visit)? }
            }
            index = end;
        }
        Ok(())
    }
}
