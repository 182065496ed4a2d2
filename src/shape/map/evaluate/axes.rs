//! Walks the XPath axes, from a context node to the nodes that a step selects.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;

use super::paths::ItemSource;
use super::{Evaluator, Item, Visit, VisitResult};
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Axis, NodeTest, Predicate, Step};

impl<'e> Evaluator<'e> {
    #[inline(always)]
    pub(super) fn step(&mut self, step: &Step, context: usize, visit: Visit<'_, 'e>) -> VisitResult {
        if matches!(step.axis, Axis::Child | Axis::Attribute) && !self.tree.node(context)?.children.overlaps(step.names)
        {
            return Ok(Continue(()));
        }
        if step.predicates.is_empty()
            && !matches!(step.axis, Axis::Ancestor | Axis::FollowingSibling | Axis::PrecedingSibling)
        {
            return self.walk_axis(step, context, visit);
        }
        self.filtered_step(step, context, visit)
    }

    #[inline(never)]
    fn filtered_step(&mut self, step: &Step, context: usize, visit: Visit<'_, 'e>) -> VisitResult {
        if matches!(step.axis, Axis::FollowingSibling | Axis::PrecedingSibling)
            && let Some(listed) = self.listed_siblings(step, context)?
        {
            return self.visit_listed(step.axis, &listed, visit);
        }
        let walk = |evaluator: &mut Self, visit: Visit<'_, 'e>| evaluator.walk_axis(step, context, visit);
        match step.axis {
            Axis::Ancestor | Axis::PrecedingSibling => self.filter_backwards(&step.predicates, &walk, visit),
            _ if step.predicates.is_empty() => self.walk_axis(step, context, visit),
            _ => self.filter(&step.predicates, &walk, visit),
        }
    }

    /// Filters a reverse axis. Predicates count from the nearest node, but the result is in document order.
    pub(super) fn filter_backwards(
        &mut self,
        predicates: &[Predicate],
        nearest_first: ItemSource<'_, 'e>,
        visit: Visit<'_, 'e>,
    ) -> VisitResult {
        let mut items = Vec::new();
        let _ = self.filter(predicates, nearest_first, &mut |evaluator, item| {
            items.push(item);
            evaluator.check_memory(size_of_val(items.as_slice())).map(Continue)
        })?;
        items.reverse();
        self.visit_all(&items, visit)
    }

    /// Visits the nodes on the step's axis that pass its node test, the nearest first.
    #[inline(never)]
    fn walk_axis(&mut self, step: &Step, context: usize, visit: Visit<'_, 'e>) -> VisitResult {
        let Node { end, parent, flags, path, .. } = *self.tree.node(context)?;
        let depth = self.paths.get(path).info.depth;
        let is_above_horizon = self.chain.get(depth) == Some(&context) && context != self.horizon();
        match step.axis {
            Axis::Parent | Axis::Ancestor | Axis::FollowingSibling | Axis::PrecedingSibling if context == 0 => {
                Ok(Continue(()))
            }
            Axis::Parent => visit(self, Item::Node(parent)),
            Axis::Ancestor => self.ancestors(step, parent, visit),
            Axis::FollowingSibling | Axis::PrecedingSibling if flags.has_any(Flags::ATTRIBUTE) => Ok(Continue(())),
            Axis::PrecedingSibling => self.preceding_siblings(step, context, visit),
            Axis::FollowingSibling => {
                let last = self.tree.node(parent)?.end;
                self.siblings(step, end..last, visit)
            }
            Axis::DescendantOrSelf if visit(self, Item::Node(context))?.is_break() => Ok(Break(())),
            _ if flags.has_any(Flags::ATTRIBUTE | Flags::TEXT) => Ok(Continue(())),
            Axis::Attribute => self.attributes(step, context, visit),
            Axis::Child if is_above_horizon => self.visit_if_match(step, self.chain[depth + 1], visit),
            Axis::Child => self.siblings(step, context + 1..end, visit),
            Axis::Descendant | Axis::DescendantOrSelf if is_above_horizon => {
                for &open in &self.chain[depth + 1..] {
                    if self.visit_if_match(step, open, visit)?.is_break() {
                        return Ok(Break(()));
                    }
                }
                let end = self.tree.node(self.horizon())?.end;
                self.descendants(step, self.horizon() + 1..end, visit)
            }
            Axis::Descendant | Axis::DescendantOrSelf => self.descendants(step, context + 1..end, visit),
        }
    }

    /// Visits an element or a text node if it passes the step's node test.
    #[inline(always)]
    fn visit_if_match(&mut self, step: &Step, index: usize, visit: Visit<'_, 'e>) -> VisitResult {
        self.count_visit()?;
        let &Node { flags, path, name, .. } = self.tree.node(index)?;
        let passes = match &step.test {
            _ if !name.overlaps(step.names) => false,
            NodeTest::Node => !flags.has_any(Flags::ATTRIBUTE),
            NodeTest::Text => flags.has_any(Flags::TEXT),
            NodeTest::Name(test, _) => {
                !flags.has_any(Flags::TEXT | Flags::ATTRIBUTE) && self.paths.get(path).info.passes(test)
            }
        };
        if passes { visit(self, Item::Node(index)) } else { Ok(Continue(())) }
    }

    #[inline]
    pub(super) fn siblings(&mut self, step: &Step, mut range: Range<usize>, visit: Visit<'_, 'e>) -> VisitResult {
        loop {
            let (index, passed) = self.tree.find_sibling(range.clone(), step.names)?;
            self.count_visits(passed)?;
            if index >= range.end {
                return Ok(Continue(()));
            }
            if self.visit_if_match(step, index, visit)?.is_break() {
                return Ok(Break(()));
            }
            range.start = self.tree.node(index)?.end;
        }
    }

    fn descendants(&mut self, step: &Step, range: Range<usize>, visit: Visit<'_, 'e>) -> VisitResult {
        for index in range {
            if self.visit_if_match(step, index, visit)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    #[inline]
    fn attributes(&mut self, step: &Step, element: usize, visit: Visit<'_, 'e>) -> VisitResult {
        for index in element + 1..self.tree.node_count() {
            let &Node { flags, path, .. } = self.tree.node(index)?;
            if !flags.has_any(Flags::ATTRIBUTE) {
                break;
            }
            let passes = matches!(&step.test, NodeTest::Name(test, _) if self.paths.get(path).info.passes(test));
            if passes && visit(self, Item::Node(index))?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    fn ancestors(&mut self, step: &Step, mut index: usize, visit: Visit<'_, 'e>) -> VisitResult {
        while index > 0 {
            let node = *self.tree.node(index)?;
            let passes = matches!(&step.test, NodeTest::Name(test, _) if self.info(&node).passes(test));
            if passes && visit(self, Item::Node(index))?.is_break() {
                return Ok(Break(()));
            }
            index = node.parent;
        }
        Ok(Continue(()))
    }

    fn preceding_siblings(&mut self, step: &Step, context: usize, visit: Visit<'_, 'e>) -> VisitResult {
        let parent = self.tree.node(context)?.parent;
        let mut index = context;
        while index > parent + 1 {
            index -= 1;
            while self.tree.node(index)?.parent != parent {
                index = self.tree.node(index)?.parent;
            }
            if self.visit_if_match(step, index, visit)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }
}
