//! Paths, unions and predicates.

use std::cell::Cell;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use super::atom::Atom;
use super::{Evaluator, Focus, Halt, Item, Outcome, Touch, Visit, Walk};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::map::tree::{Flags, Node};
use crate::shape::xpath::{Expr, Predicate};

/// Passes some items to a visitor, as often as it is asked.
type Source<'s, 'e> = &'s dyn Fn(&mut Evaluator<'e>, Visit<'_, 'e>) -> Walk;

/// The result of an expression for one context node.
pub struct Cached {
    context: usize,
    items: Rc<[Item]>,
    touched: Rc<Cell<Vec<Touch>>>,
}

/// An element that `from` selects, or on which one of its predicates fails.
pub struct Selected {
    pub node: usize,
    pub fault: Option<Violation>,
}

impl<'e> Evaluator<'e> {
    /// Visits the rows of a program's `from`.
    pub fn select(&mut self, from: &Expr, each: &mut dyn FnMut(&mut Self, Selected) -> Result<()>) -> Result<()> {
        let mut visit = |own: &mut Self, item: Item| -> Walk {
            let Item::Node(node) = item else { return Err(Error::internal("from has given a value").into()) };
            own.is_selecting = false;
            own.report_undecided(each)?;
            each(own, Selected { node, fault: None })?;
            own.is_selecting = true;
            Ok(Continue(()))
        };
        let document = Focus::on(Item::Node(0));
        self.is_selecting = true;
        let walk = self.each(from, &document, &mut visit);
        self.is_selecting = false;
        match walk {
            Ok(_) => {}
            Err(Halt::Fault(violation)) => self.memory.undecided.push((self.horizon(), *violation)),
            Err(Halt::Failed(error)) => return Err(*error),
        }
        self.report_undecided(each)
    }

    #[inline]
    fn report_undecided(&mut self, each: &mut dyn FnMut(&mut Self, Selected) -> Result<()>) -> Result<()> {
        for (node, violation) in std::mem::take(&mut self.memory.undecided) {
            let violation = Violation { message: format!("{}, in from", violation.message), ..violation };
            each(self, Selected { node, fault: Some(violation) })?;
        }
        Ok(())
    }

    /// A path whose nodes need no sorting.
    #[inline]
    pub(super) fn stream(&mut self, stages: &[Expr], focus: &Focus, visit: Visit<'_, 'e>) -> Walk {
        match stages {
            [] => visit(self, focus.item.clone()),
            [last] => self.each(last, focus, visit),
            [first, rest @ ..] => self.each(first, focus, &mut |own, item| own.stream(rest, &Focus::on(item), visit)),
        }
    }

    /// Any other path, a stage at a time.
    pub(super) fn staged(&mut self, stages: &[Expr], focus: &Focus) -> Outcome<Vec<Item>> {
        let mut items = Vec::new();
        self.collect_into(&stages[0], focus, &mut items)?;
        for stage in &stages[1..] {
            let (size, mut next) = (items.len() as u64, Vec::new());
            for (item, position) in items.into_iter().zip(1..) {
                self.collect_into(stage, &Focus { item, position, size }, &mut next)?;
            }
            items = in_document_order(next);
        }
        Ok(items)
    }

    pub(super) fn union(&mut self, all: &[Expr], focus: &Focus) -> Outcome<Vec<Item>> {
        let mut items = Vec::new();
        all.iter().try_for_each(|operand| self.collect_into(operand, focus, &mut items))?;
        Ok(in_document_order(items))
    }

    pub(super) fn cached(&mut self, expression: &Expr, focus: &Focus) -> Outcome<Rc<[Item]>> {
        let (address, context) = (std::ptr::from_ref(expression).addr(), focus.node()?);
        if let Some(cached) = self.memory.cached.get(&address).filter(|cached| cached.context == context) {
            self.memory.touched.push(Touch::Shared(cached.touched.clone()));
            return Ok(cached.items.clone());
        }
        let (before, mut items) = (self.memory.touched.len(), Vec::new());
        self.collect_into(expression, focus, &mut items)?;
        let (items, touched) = (Rc::<[Item]>::from(items), Rc::new(Cell::new(self.memory.touched.split_off(before))));
        self.memory.touched.push(Touch::Shared(touched.clone()));
        self.memory.cached.insert(address, Cached { context, items: items.clone(), touched });
        Ok(items)
    }

    /// Visits the items of a source that pass the predicates. What was read to turn one down is not mapped.
    pub(super) fn filter(&mut self, predicates: &[Predicate], source: Source<'_, 'e>, visit: Visit<'_, 'e>) -> Walk {
        let has_passed = Cell::new(false);
        let candidates = |own: &mut Self, test: Visit<'_, 'e>| {
            source(own, &mut |own, item| {
                let touched = own.memory.touched.len();
                has_passed.set(false);
                let flow = test(own, item)?;
                if !has_passed.get() {
                    own.memory.touched.truncate(touched);
                }
                Ok(flow)
            })
        };
        self.apply(predicates, &candidates, &mut |own, item| {
            has_passed.set(true);
            visit(own, item)
        })
    }

    fn apply(&mut self, predicates: &[Predicate], source: Source<'_, 'e>, visit: Visit<'_, 'e>) -> Walk {
        let Some((predicate, earlier)) = predicates.split_last() else { return source(self, visit) };
        let mut size = 0;
        if matches!(predicate, Predicate::Test { needs_size: true, .. }) {
            let undecided = self.memory.undecided.len();
            let _ = self.apply(earlier, source, &mut |_, _| {
                size += 1;
                Ok(Continue(()))
            })?;
            self.memory.undecided.truncate(undecided);
        }
        let (mut position, mut flow) = (0, Continue(()));
        let _ = self.apply(earlier, source, &mut |own, item| {
            position += 1;
            let focus = Focus { item, position, size };
            if !own.passes(predicate, &focus)? {
                return Ok(Continue(()));
            }
            flow = visit(own, focus.item)?;
            Ok(if matches!(predicate, Predicate::Position(_)) { Break(()) } else { flow })
        })?;
        Ok(flow)
    }

    #[inline]
    fn passes(&mut self, predicate: &Predicate, focus: &Focus) -> Outcome<bool> {
        let expression = match predicate {
            Predicate::Ordinal(ordinal) => {
                let &Node { position, flags, .. } = self.tree.node(focus.node()?)?;
                if flags.has(Flags::UNCOUNTED) && u64::from(position) <= *ordinal {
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
            (Err(Halt::Fault(violation)), &Item::Node(node)) if is_selecting => {
                self.memory.undecided.push((node, *violation));
                Ok(false)
            }
            (Err(halt), _) => Err(halt),
        }
    }
}

/// Values are left as they are.
fn in_document_order(mut items: Vec<Item>) -> Vec<Item> {
    let index = |item: &Item| if let Item::Node(index) = item { Some(*index) } else { None };
    if items.iter().all(|item| index(item).is_some()) {
        items.sort_by_key(index);
        items.dedup_by_key(|item| index(item));
    }
    items
}
