//! The fast path for most columns: a *route* is a path that only descends, by names and ordinals.

use super::path_table::{PathId, PathTable};
use super::tree::{Flags, Node};
use crate::shape::xpath::{Axis, Expr, NameBits, NameTest, NodeTest, Predicate, Step};

pub struct RouteStep {
    /// The step's number among those of the whole plan.
    slot: usize,
    is_attribute: bool,
    test: NameTest,
    names: NameBits,
    ordinal: Option<u64>,
}

/// Returns `None` if the expression is not a route. `slots` counts the steps of the plan's routes so far.
pub fn route_of(expression: &Expr, slots: &mut usize) -> Option<Vec<RouteStep>> {
    match expression {
        Expr::Context => Some(Vec::new()),
        _ => expression.stages().iter().map(|stage| route_step(stage, slots)).collect(),
    }
}

fn route_step(stage: &Expr, slots: &mut usize) -> Option<RouteStep> {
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
    *slots += 1;
    Some(RouteStep {
        slot: *slots - 1,
        is_attribute: *axis == Axis::Attribute,
        test: test.clone(),
        names: *names,
        ordinal,
    })
}

/// Where a route leads.
#[derive(Clone, Copy)]
pub enum RouteEnd {
    Nowhere,
    /// The index of the only node, among the nodes of the walk.
    At(usize),
    Several,
}

/// Follows routes within the element of one row.
pub struct RouteWalk<'w> {
    /// The element and all its descendants.
    pub nodes: &'w [Node],
    /// The element's index in the tree.
    pub first: usize,
    pub paths: &'w PathTable<'w>,
    /// For each step of the plan's routes, the path that has last passed its name test.
    pub passed: &'w mut [PathId],
}

impl RouteWalk<'_> {
    #[inline(always)]
    pub fn follow(&mut self, route: &[RouteStep]) -> RouteEnd {
        let mut context = 0;
        for step in route {
            match self.only_child(step, context) {
                RouteEnd::At(child) => context = child,
                other => return other,
            }
        }
        RouteEnd::At(context)
    }

    #[inline(always)]
    fn only_child(&mut self, step: &RouteStep, context: usize) -> RouteEnd {
        let parent = &self.nodes[context];
        let mut found = RouteEnd::Nowhere;
        if !parent.children.overlaps(step.names) {
            return found;
        }
        let family = &self.nodes[..parent.end - self.first];
        let mut index = context + 1;
        while let Some(node) = family.get(index) {
            if node.name.overlaps(step.names) && self.passes(step, node) {
                if let RouteEnd::At(_) = found {
                    return RouteEnd::Several;
                }
                found = RouteEnd::At(index);
            }
            index = node.end - self.first;
        }
        found
    }

    #[inline(always)]
    fn passes(&mut self, step: &RouteStep, node: &Node) -> bool {
        if node.flags.has_any(Flags::TEXT) {
            return false;
        }
        if self.passed[step.slot] != node.path {
            if node.flags.has_any(Flags::ATTRIBUTE) != step.is_attribute
                || !self.paths.get(node.path).info.passes(&step.test)
            {
                return false;
            }
            self.passed[step.slot] = node.path;
        }
        step.ordinal.is_none_or(|ordinal| ordinal == u64::from(node.position))
    }
}
