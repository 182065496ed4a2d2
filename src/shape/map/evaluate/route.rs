//! Most columns have a path that only goes down, by names and ordinals. Such a route is followed directly.

use super::{Evaluator, Outcome};
use crate::shape::map::places::digest_of;
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step};

pub struct RouteStep {
    is_attribute: bool,
    test: NameTest,
    /// That of the local name in the test, which rules most nodes out.
    digest: Option<u64>,
    ordinal: Option<u64>,
}

/// `None` for any other expression.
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
        digest: test.local.as_deref().map(digest_of),
        ordinal,
    })
}

impl Evaluator<'_> {
    /// Visits the nodes at the end of a route from a row's element, which is complete.
    pub fn follow(
        &mut self,
        route: &[RouteStep],
        context: usize,
        visit: &mut impl FnMut(&mut Self, usize) -> Outcome<()>,
    ) -> Outcome<()> {
        let Some((step, rest)) = route.split_first() else { return visit(self, context) };
        let (mut index, last) = (context + 1, self.tree.node(context)?.end);
        while index < last {
            let &Node { flags, place, position, end, .. } = self.tree.node(index)?;
            let is_of_kind = match step.is_attribute {
                true if !flags.has(Flags::ATTRIBUTE) => break,
                true => true,
                false => !flags.has(Flags::ATTRIBUTE | Flags::TEXT | Flags::SET_ASIDE),
            };
            if is_of_kind
                && step.digest.is_none_or(|digest| digest == self.places.get(place).digest)
                && self.places.get(place).traits.passes(&step.test)
                && step.ordinal.is_none_or(|ordinal| ordinal == u64::from(position))
            {
                if rest.is_empty() { visit(self, index)? } else { self.follow(rest, index, visit)? }
            }
            index = end;
        }
        Ok(())
    }
}
