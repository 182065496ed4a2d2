//! Evaluates expressions on the tree. Items are passed on as they are found, and collected only where they must be sorted.

mod atom;
mod axes;
mod functions;
mod operators;
mod paths;
mod route;
mod touches;

use std::ops::ControlFlow::{self, Break, Continue};

use atom::Atom;
pub use paths::Selected;
pub use route::{RouteStep, route_of};
use rustc_hash::FxHashMap;
pub use touches::Touch;

use super::places::{Places, Traits};
use super::tree::{Node, Tree};
use crate::error::Error;
use crate::limits::Limits;
use crate::problem::Violation;
use crate::shape::xpath::Expr;
use crate::value::Converter;

#[derive(Debug, Clone)]
pub enum Item {
    /// By its index in the tree.
    Node(usize),
    Atom(Atom),
}

/// The context item, and its place among so many. The size is known only where `last()` is called.
pub struct Focus {
    pub item: Item,
    pub position: u64,
    pub size: u64,
}

impl Focus {
    fn on(item: Item) -> Self {
        Self { item, position: 1, size: 1 }
    }

    #[inline]
    fn node(&self) -> Outcome<usize> {
        match self.item {
            Item::Node(index) => Ok(index),
            Item::Atom(_) => Err(fault("a step starts from a value that is no node".to_owned())),
        }
    }
}

pub enum Halt {
    /// A problem of the file.
    Fault(Box<Violation>),
    Failed(Box<Error>),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Fault(Box::new(violation))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

#[cold]
fn fault(message: String) -> Halt {
    Violation::new("expression", message).into()
}

pub type Outcome<T> = Result<T, Halt>;
/// `Break` once the visitor has had enough.
pub type Walk = Outcome<ControlFlow<()>>;
pub type Visit<'v, 'e> = &'v mut dyn FnMut(&mut Evaluator<'e>, Item) -> Walk;

/// What lasts from one expression to the next.
#[derive(Default)]
pub struct Memory {
    /// The values that have been read for the current row.
    pub touched: Vec<Touch>,
    /// By the addresses of their expressions.
    cached: FxHashMap<usize, paths::Cached>,
    nearest_siblings: FxHashMap<usize, axes::NearestSibling>,
    /// The elements on which a predicate of `from` has failed.
    undecided: Vec<(usize, Violation)>,
    /// The last regular expression that was computed, with its source and flags.
    pattern: Option<functions::ComputedPattern>,
}

impl Memory {
    /// Once the tree has changed.
    #[inline]
    pub fn forget(&mut self) {
        self.cached.clear();
        self.nearest_siblings.clear();
    }
}

pub struct Evaluator<'e> {
    pub tree: &'e mut Tree,
    pub places: &'e Places<'e>,
    /// From the document to the horizon. Of the children of the nodes above the horizon, only these are seen.
    pub chain: &'e [usize],
    pub converter: &'e Converter,
    pub limits: Limits,
    pub memory: &'e mut Memory,
    /// The steps of a `from` are being followed, and those see the records that are set aside.
    pub is_selecting: bool,
}

impl<'e> Evaluator<'e> {
    #[inline]
    pub fn traits(&self, node: &Node) -> &'e Traits {
        &self.places.get(node.place).traits
    }

    #[inline]
    pub fn horizon(&self) -> usize {
        self.chain[self.chain.len() - 1]
    }

    pub fn each(&mut self, expression: &Expr, focus: &Focus, visit: Visit<'_, 'e>) -> Walk {
        match expression {
            Expr::Step(step) => self.step(step, focus.node()?, visit),
            Expr::Path { stages, is_ordered: true } => self.stream(stages, focus, visit),
            Expr::Context => visit(self, focus.item.clone()),
            Expr::Root => visit(self, Item::Node(0)),
            Expr::Path { stages, .. } => self.staged(stages, focus).and_then(|items| self.visit_all(&items, visit)),
            Expr::Union(all) => self.union(all, focus).and_then(|items| self.visit_all(&items, visit)),
            Expr::Filter(inner, predicates) => {
                self.filter(predicates, &|own, visit| own.each(inner, focus, visit), visit)
            }
            Expr::Cached(inner) => self.cached(inner, focus).and_then(|items| self.visit_all(&items, visit)),
            Expr::Sequence(all) => {
                for operand in all {
                    if self.each(operand, focus, visit)?.is_break() {
                        return Ok(Break(()));
                    }
                }
                Ok(Continue(()))
            }
            Expr::If(parts) => {
                let branch = if self.truth(&parts[0], focus)? { &parts[1] } else { &parts[2] };
                self.each(branch, focus, visit)
            }
            _ => self.compute(expression, focus)?.map_or(Ok(Continue(())), |atom| visit(self, Item::Atom(atom))),
        }
    }

    fn visit_all(&mut self, items: &[Item], visit: Visit<'_, 'e>) -> Walk {
        for item in items {
            if visit(self, item.clone())?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    /// Visits every item.
    #[inline]
    pub fn for_each(
        &mut self,
        expression: &Expr,
        focus: &Focus,
        mut visit: impl FnMut(&mut Self, Item) -> Outcome<()>,
    ) -> Outcome<()> {
        self.each(expression, focus, &mut |own, item| visit(own, item).map(Continue)).map(drop)
    }

    fn collect_into(&mut self, expression: &Expr, focus: &Focus, items: &mut Vec<Item>) -> Outcome<()> {
        let mut text_bytes = 0;
        self.for_each(expression, focus, |own, item| {
            text_bytes += if let Item::Atom(atom) = &item { atom.size() } else { 0 };
            items.push(item);
            own.check_memory(size_of_val(items.as_slice()) + text_bytes)
        })
    }

    #[inline]
    fn check_memory(&self, bytes: usize) -> Outcome<()> {
        if bytes > self.limits.expression_bytes() { Err(self.limits.expression_too_large().into()) } else { Ok(()) }
    }
}
