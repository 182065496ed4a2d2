//! Counts and sums. Over a sibling axis, each row only adjusts the total of the row before.

use std::ops::ControlFlow::Continue;
use std::ops::Range;

use super::atom::Atom;
use super::siblings::sibling_path;
use super::{EvalResult, Evaluator, Focus, Item};
use crate::shape::xpath::{Expr, Operator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
}

#[derive(Clone, Default)]
pub struct Total {
    pub items: u64,
    /// A number or a duration. `None` for no items, and for a count.
    pub sum: Option<Atom>,
}

/// The total over a range of the list of one parent's children.
pub struct RunningTotal {
    parent: usize,
    range: Range<usize>,
    total: Total,
}

impl Evaluator<'_> {
    /// Adds an item's value, unless it has none.
    pub(super) fn add_to_sum(&mut self, total: &mut Total, item: Item) -> EvalResult<()> {
        let Some(atom) = self.atomize(item)?.filter(|atom| !self.is_placeholder(atom)) else { return Ok(()) };
        let sum = if atom.as_time().is_some() { atom } else { atom.to_number()?.into() };
        self.adjust(total, Operator::Add, Total { items: 1, sum: Some(sum) })
    }

    fn adjust(&self, total: &mut Total, operator: Operator, part: Total) -> EvalResult<()> {
        let items = if operator == Operator::Add { total.items + part.items } else { total.items - part.items };
        let sum = match (&total.sum, part.sum) {
            _ if items == 0 => None,
            (Some(sum), Some(part)) => Some(sum.apply(operator, &part, self.converter)?),
            (sum, part) => sum.clone().or(part),
        };
        *total = Total { items, sum };
        Ok(())
    }

    /// Returns `None` unless the expression is a path along the listed siblings of the context.
    pub(super) fn total_over_siblings(
        &mut self,
        aggregate: Aggregate,
        expression: &Expr,
        focus: &Focus,
    ) -> EvalResult<Option<Total>> {
        let Some(((step, tail), context)) = sibling_path(expression).zip(focus.item.node()) else { return Ok(None) };
        let Some(listed) = self.listed_siblings(step, context)? else { return Ok(None) };
        let run = listed.on_axis();
        if aggregate == Aggregate::Count && tail.is_empty() {
            return Ok(Some(Total { items: run.range.len() as u64, sum: None }));
        }
        let cache_key = self.cache_key(step, listed.parent)?;
        let wanted = run.range;
        let known = self.state.totals.remove(&cache_key).filter(|running| {
            running.parent == listed.parent && running.range.start <= wanted.end && wanted.start <= running.range.end
        });
        let empty = RunningTotal { parent: listed.parent, range: wanted.start..wanted.start, total: Total::default() };
        let mut running = known.unwrap_or(empty);
        let moved = self.move_total(&mut running, wanted, &mut |evaluator, position| {
            evaluator.total_of_sibling(aggregate, tail, run.list[position])
        });
        let total = running.total.clone();
        self.state.totals.insert(cache_key, running);
        moved.map(|()| Some(total))
    }

    /// Moves the ends of the range one sibling at a time, so that it stays true after a fault.
    fn move_total(
        &mut self,
        running: &mut RunningTotal,
        wanted: Range<usize>,
        total_at: &mut dyn FnMut(&mut Self, usize) -> EvalResult<Total>,
    ) -> EvalResult<()> {
        while running.range != wanted {
            let Range { start, end } = running.range;
            let (position, operator, range) = match wanted {
                _ if end < wanted.end => (end, Operator::Add, start..end + 1),
                _ if start > wanted.start => (start - 1, Operator::Add, start - 1..end),
                _ if start < wanted.start => (start, Operator::Subtract, start + 1..end),
                _ => (end - 1, Operator::Subtract, start..end - 1),
            };
            self.count_visit()?;
            let part = total_at(self, position)?;
            self.adjust(&mut running.total, operator, part)?;
            running.range = range;
        }
        Ok(())
    }

    fn total_of_sibling(&mut self, aggregate: Aggregate, tail: &[Expr], sibling: usize) -> EvalResult<Total> {
        let mut total = Total::default();
        let _ = self.stream_path(tail, &Focus::on(Item::Node(sibling)), &mut |evaluator, item| {
            match aggregate {
                Aggregate::Count => total.items += 1,
                Aggregate::Sum => evaluator.add_to_sum(&mut total, item)?,
            }
            Ok(Continue(()))
        })?;
        Ok(total)
    }
}
