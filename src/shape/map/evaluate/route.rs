//! The fast path for most columns: a *route* is a path that only descends, by names and ordinals.

use super::{EvalResult, Evaluator};
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Axis, Expr, NameBits, NameTest, NodeTest, Predicate, Step};

pub struct RouteStep {
    is_attribute: bool,
    test: NameTest,
    names: NameBits,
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
    let Expr::Step(Step {
        axis: axis @ (Axis::Child | Axis::Attribute),
        test: NodeTest::Name(test, _),
        predicates,
        names,
    }) = stage
    else {
        return None;
    };
    let ordinal = match predicates.as_slice() {
        [] => None,
        [Predicate::Ordinal(ordinal)] => Some(*ordinal),
        _ => return None,
    };
    Some(RouteStep { is_attribute: matches!(axis, Axis::Attribute), test: test.clone(), names: *names, ordinal })
}

impl Evaluator<'_> {
    /// Visits the nodes at the end of a route from a row's element, which is complete.
    #[inline(always)]
    pub fn follow(
        &mut self,
        route: &[RouteStep],
        context: usize,
        visit: &mut impl FnMut(&mut Self, usize) -> EvalResult<()>,
    ) -> EvalResult<()> {
        let Some((step, rest)) = route.split_first() else { return visit(self, context) };
        let &Node { end: last, children, .. } = self.tree.node(context)?;
        let mut next = if children.overlaps(step.names) { context + 1 } else { last };
        while let (index, _) = self.tree.find_sibling(next..last, step.names)?
            && index < last
        {
            let &Node { flags, path, position, end, .. } = self.tree.node(index)?;
            let is_of_kind = match step.is_attribute {
                true if !flags.has_any(Flags::ATTRIBUTE) => break,
                true => true,
                false => !flags.has_any(Flags::ATTRIBUTE | Flags::TEXT),
            };
            if is_of_kind
                && self.paths.get(path).info.passes(&step.test)
                && step.ordinal.is_none_or(|ordinal| ordinal == u64::from(position))
            {
                if rest.is_empty() { visit(self, index)? } else { self.follow_further(rest, index, visit)? }
            }
            next = end;
        }
        Ok(())
    }

    #[inline(never)]
    fn follow_further(
        &mut self,
        route: &[RouteStep],
        context: usize,
        visit: &mut impl FnMut(&mut Self, usize) -> EvalResult<()>,
    ) -> EvalResult<()> {
        self.follow(route, context, visit)
    }
}
