//! Evaluates paths, unions and predicates.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use super::atom::Atom;
use super::{Access, EvalError, EvalResult, Evaluator, Focus, Item, Visit, VisitResult};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Expr, Predicate};

/// Passes items to a visitor. A source can be run more than once.
pub type ItemSource<'s, 'e> = &'s dyn Fn(&mut Evaluator<'e>, Visit<'_, 'e>) -> VisitResult;

/// The result of an expression for one context node.
pub struct CachedResult {
    context: usize,
    items: Rc<[Item]>,
    accessed: Rc<Cell<Vec<Access>>>,
}

/// An element that `from` selects, or on which one of its predicates fails.
pub struct SelectedNode {
    pub node: usize,
    pub fault: Option<Violation>,
}

impl<'e> Evaluator<'e> {
    /// Visits the elements that a program's `from` selects.
    pub fn select(
        &mut self,
        from: &Expr,
        on_selected: &mut dyn FnMut(&mut Self, SelectedNode) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |evaluator: &mut Self, item: Item| -> VisitResult {
            let Item::Node(node) = item else { return Err(Error::internal("from has given a value").into()) };
            evaluator.is_selecting = false;
            evaluator.report_undecided(on_selected)?;
            on_selected(evaluator, SelectedNode { node, fault: None })?;
            evaluator.is_selecting = true;
            Ok(Continue(()))
        };
        self.current = self.horizon();
        let document = Focus::on(Item::Node(0));
        self.is_selecting = true;
        let walk = self.evaluate(from, &document, &mut visit);
        self.is_selecting = false;
        match walk {
            Ok(_) => {}
            Err(EvalError::Fault(violation)) => self.state.undecided.push((self.horizon(), *violation)),
            Err(EvalError::Failed(error)) => return Err(*error),
        }
        self.report_undecided(on_selected)
    }

    #[inline]
    fn report_undecided(&mut self, on_selected: &mut dyn FnMut(&mut Self, SelectedNode) -> Result<()>) -> Result<()> {
        for (node, violation) in std::mem::take(&mut self.state.undecided) {
            let violation = Violation { message: format!("{}, in from", violation.message), ..violation };
            on_selected(self, SelectedNode { node, fault: Some(violation) })?;
        }
        Ok(())
    }

    /// Evaluates a path whose nodes need no sorting.
    #[inline]
    pub(super) fn stream_path(&mut self, stages: &[Expr], focus: &Focus, visit: Visit<'_, 'e>) -> VisitResult {
        match stages {
            [] => visit(self, focus.item.clone()),
            [last] => self.evaluate(last, focus, visit),
            [first, rest @ ..] => {
                self.evaluate(first, focus, &mut |evaluator, item| evaluator.stream_path(rest, &Focus::on(item), visit))
            }
        }
    }

    /// Evaluates a path one stage at a time, sorting after each stage.
    pub(super) fn staged_path(&mut self, stages: &[Expr], focus: &Focus) -> EvalResult<Vec<Item>> {
        let mut items = Vec::new();
        self.collect_into(&stages[0], focus, &mut items)?;
        for stage in &stages[1..] {
            let size = items.len() as u64;
            let mut next = Vec::new();
            for (item, position) in items.into_iter().zip(1..) {
                self.collect_into(stage, &Focus { item, position, size }, &mut next)?;
            }
            items = in_document_order(next);
        }
        Ok(items)
    }

    pub(super) fn union(&mut self, operands: &[Expr], focus: &Focus) -> EvalResult<Vec<Item>> {
        let mut items = Vec::new();
        operands.iter().try_for_each(|operand| self.collect_into(operand, focus, &mut items))?;
        Ok(in_document_order(items))
    }

    pub(super) fn cached(&mut self, expression: &Expr, focus: &Focus) -> EvalResult<Rc<[Item]>> {
        let context = focus.node()?;
        let cache_key = self.cache_key(expression, context)?;
        if let Some(cached) = self.state.cached.get(&cache_key).filter(|cached| cached.context == context) {
            self.state.accessed.push(Access::Shared(cached.accessed.clone()));
            return Ok(cached.items.clone());
        }
        let before = self.state.accessed.len();
        let mut items = Vec::new();
        self.collect_into(expression, focus, &mut items)?;
        let items = Rc::<[Item]>::from(items);
        let accessed = Rc::new(Cell::new(self.state.accessed.split_off(before)));
        self.state.accessed.push(Access::Shared(accessed.clone()));
        self.state.cached.insert(cache_key, CachedResult { context, items: items.clone(), accessed });
        Ok(items)
    }

    /// Visits the items that pass the predicates. Values read only to exclude an item do not count as mapped.
    pub(super) fn filter(
        &mut self,
        predicates: &[Predicate],
        source: ItemSource<'_, 'e>,
        visit: Visit<'_, 'e>,
    ) -> VisitResult {
        let has_passed = Cell::new(false);
        let candidates = |evaluator: &mut Self, test: Visit<'_, 'e>| {
            source(evaluator, &mut |evaluator, item| {
                let accessed = evaluator.state.accessed.len();
                has_passed.set(false);
                let flow = test(evaluator, item)?;
                if !has_passed.get() {
                    evaluator.state.accessed.truncate(accessed);
                }
                Ok(flow)
            })
        };
        self.apply(predicates, &candidates, &mut |evaluator, item| {
            has_passed.set(true);
            visit(evaluator, item)
        })
    }

    fn apply(&mut self, predicates: &[Predicate], source: ItemSource<'_, 'e>, visit: Visit<'_, 'e>) -> VisitResult {
        let Some((predicate, earlier)) = predicates.split_last() else { return source(self, visit) };
        let mut size = 0;
        if matches!(predicate, Predicate::Test { needs_size: true, .. }) {
            let undecided = self.state.undecided.len();
            let _ = self.apply(earlier, source, &mut |_, _| {
                size += 1;
                Ok(Continue(()))
            })?;
            self.state.undecided.truncate(undecided);
        }
        let mut position = 0;
        let mut flow = Continue(());
        let _ = self.apply(earlier, source, &mut |evaluator, item| {
            position += 1;
            let focus = Focus { item, position, size };
            if !evaluator.passes(predicate, &focus)? {
                return Ok(Continue(()));
            }
            flow = visit(evaluator, focus.item)?;
            Ok(if matches!(predicate, Predicate::Position(_)) { Break(()) } else { flow })
        })?;
        Ok(flow)
    }

    #[inline]
    fn passes(&mut self, predicate: &Predicate, focus: &Focus) -> EvalResult<bool> {
        let expression = match predicate {
            Predicate::Ordinal(ordinal) => {
                let &Node { position, flags, .. } = self.tree.node(focus.node()?)?;
                if flags.has_any(Flags::UNCOUNTED) && u64::from(position) <= *ordinal {
                    return Err(Error::Indivisible.into());
                }
                return Ok(u64::from(position) == *ordinal);
            }
            Predicate::Position(position) => return Ok(focus.position == *position),
            Predicate::Test { expression, .. } => expression,
        };
        let is_selecting = std::mem::take(&mut self.is_selecting);
        let verdict = self.condition(expression, focus);
        self.is_selecting = is_selecting;
        match (verdict, &focus.item) {
            (Ok(Atom::Number(number)), _) => Ok(*number == focus.position.into()),
            (Ok(atom), _) => Ok(atom.is_true()),
            (Err(EvalError::Fault(violation)), &Item::Node(node)) if is_selecting => {
                self.state.undecided.push((node, *violation));
                Ok(false)
            }
            (Err(error), _) => Err(error),
        }
    }
}

/// Sorts and deduplicates nodes. A sequence with atomic values is left unchanged.
fn in_document_order(mut items: Vec<Item>) -> Vec<Item> {
    if items.len() > 1 && items.iter().all(|item| item.node().is_some()) {
        items.sort_by_key(Item::node);
        items.dedup_by_key(|item| item.node());
    }
    items
}
