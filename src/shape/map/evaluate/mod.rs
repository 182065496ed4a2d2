//! Evaluates expressions on the tree. Items stream to a visitor, and are collected only when they need sorting.

mod accesses;
mod atom;
mod axes;
mod functions;
mod index;
mod operators;
mod paths;
mod siblings;
mod times;
mod totals;

use std::ops::ControlFlow::{self, Break, Continue};

pub use accesses::Access;
use atom::Atom;
pub use operators::check_readable;
pub use paths::SelectedNode;
use rustc_hash::FxHashMap;

use super::path_table::{PathId, PathInfo, PathTable};
use super::tree::{Node, Tree};
use crate::error::Error;
use crate::limits::Limits;
use crate::problem::{Position, Violation};
use crate::shape::xpath::Expr;
use crate::value::{Converter, NullValues};

#[derive(Debug, Clone)]
pub enum Item {
    /// An index into the tree.
    Node(usize),
    Atom(Atom),
}

impl Item {
    #[inline]
    fn node(&self) -> Option<usize> {
        if let Self::Node(index) = self { Some(*index) } else { None }
    }
}

/// The context item, position and size. The size is computed only where `last()` is called.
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
    fn node(&self) -> EvalResult<usize> {
        self.item.node().ok_or_else(|| fault("a step starts from a value that is no node"))
    }
}

pub enum EvalError {
    /// A problem in the file's data.
    Fault(Box<Violation>),
    Failed(Box<Error>),
}

impl From<Violation> for EvalError {
    fn from(violation: Violation) -> Self {
        Self::Fault(Box::new(violation))
    }
}

impl From<Error> for EvalError {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

#[cold]
fn fault(message: impl Into<String>) -> EvalError {
    Violation::new("expression", message.into()).into()
}

pub type EvalResult<T> = Result<T, EvalError>;
/// `Break` means that the visitor needs no more items.
pub type VisitResult = EvalResult<ControlFlow<()>>;
pub type Visit<'v, 'e> = &'v mut dyn FnMut(&mut Evaluator<'e>, Item) -> VisitResult;

/// The address of a part of an expression, and the depth of the node for which a result is kept.
type CacheKey = (usize, usize);

/// State that outlives a single expression.
#[derive(Default)]
pub struct EvalState {
    /// The values that have been read for the current row.
    pub accessed: Vec<Access>,
    /// See [`RouteWalk::passed`](super::route::RouteWalk::passed).
    pub passed_paths: Vec<PathId>,
    /// Results of [`Expr::Cached`].
    cached: FxHashMap<CacheKey, paths::CachedResult>,
    siblings: FxHashMap<CacheKey, siblings::SiblingList>,
    totals: FxHashMap<CacheKey, totals::RunningTotal>,
    indexes: FxHashMap<(CacheKey, index::KeyKind), index::KeyIndex>,
    /// The elements on which a predicate of `from` has failed.
    undecided: Vec<(usize, Violation)>,
    /// The last regular expression that was computed, with its source and flags.
    pattern: Option<functions::ComputedPattern>,
}

impl EvalState {
    /// Call after the tree has changed.
    #[inline]
    pub fn clear_caches(&mut self) {
        self.cached.clear();
        self.siblings.clear();
        self.totals.clear();
        self.indexes.clear();
    }
}

pub struct Evaluator<'e> {
    pub tree: &'e mut Tree,
    pub paths: &'e PathTable<'e>,
    /// The nodes from the document down to the horizon. Other children of the nodes above the horizon are invisible.
    pub chain: &'e [usize],
    pub converter: &'e Converter,
    pub null_values: &'e NullValues,
    pub limits: Limits,
    pub state: &'e mut EvalState,
    /// Set while the steps of a `from` are evaluated, where a predicate's fault is that of the element it tests.
    pub is_selecting: bool,
    /// The element of the row that is being built.
    pub current: usize,
    /// How many more nodes the current program may look at.
    pub visits_left: u64,
}

impl<'e> Evaluator<'e> {
    #[inline]
    pub fn info(&self, node: &Node) -> &'e PathInfo {
        &self.paths.get(node.path).info
    }

    #[inline]
    pub fn horizon(&self) -> usize {
        self.chain[self.chain.len() - 1]
    }

    /// Allows the next program enough visits for any expressions that take linear time.
    #[inline]
    pub fn allow_visits(&mut self, expressions: usize) {
        self.visits_left = self.limits.visits(self.tree.node_count(), expressions);
    }

    #[inline(always)]
    fn count_visit(&mut self) -> EvalResult<()> {
        self.count_visits(1)
    }

    #[inline(always)]
    fn count_visits(&mut self, visits: u64) -> EvalResult<()> {
        if self.visits_left < visits {
            return Err(self.too_many_visits().into());
        }
        self.visits_left -= visits;
        Ok(())
    }

    /// Fails the file as a whole, since every further row would fail too.
    #[cold]
    fn too_many_visits(&mut self) -> Error {
        match self.tree.node(self.current) {
            Ok(&Node { line, path, .. }) => {
                let position = Position { line, column: 0 };
                Error::RefusedRow(Box::new(self.limits.too_many_visits().at(position, self.paths.spell(path))))
            }
            Err(error) => error,
        }
    }

    fn cache_key<T: ?Sized>(&mut self, part: &T, node: usize) -> EvalResult<CacheKey> {
        let path = self.tree.node(node)?.path;
        Ok((std::ptr::from_ref(part).cast::<()>().addr(), self.paths.get(path).info.depth))
    }

    /// The commonest kinds of expression are handled here, in a function with little to set up.
    pub fn evaluate(&mut self, expression: &Expr, focus: &Focus, visit: Visit<'_, 'e>) -> VisitResult {
        match expression {
            Expr::Step(step) => self.step(step, focus.node()?, visit),
            Expr::Path { stages, is_ordered: true } => self.stream_path(stages, focus, visit),
            _ => self.evaluate_other(expression, focus, visit),
        }
    }

    #[inline(never)]
    fn evaluate_other(&mut self, expression: &Expr, focus: &Focus, visit: Visit<'_, 'e>) -> VisitResult {
        match expression {
            Expr::Context => visit(self, focus.item.clone()),
            Expr::Current => visit(self, Item::Node(self.current)),
            Expr::Root => visit(self, Item::Node(0)),
            Expr::Path { stages, .. } => {
                self.staged_path(stages, focus).and_then(|items| self.visit_all(&items, visit))
            }
            Expr::Union(operands) => self.union(operands, focus).and_then(|items| self.visit_all(&items, visit)),
            Expr::Filter(inner, predicates) => match &**inner {
                Expr::Cached(cached) => self.filter_cached(cached, predicates, focus, visit),
                _ => self.filter(predicates, &|evaluator, visit| evaluator.evaluate(inner, focus, visit), visit),
            },
            Expr::Cached(inner) => self.cached(inner, focus).and_then(|items| self.visit_all(&items, visit)),
            Expr::Sequence(operands) => {
                for operand in operands {
                    if self.evaluate(operand, focus, visit)?.is_break() {
                        return Ok(Break(()));
                    }
                }
                Ok(Continue(()))
            }
            Expr::If(parts) => {
                let branch = if self.effective_boolean(&parts[0], focus)? { &parts[1] } else { &parts[2] };
                self.evaluate(branch, focus, visit)
            }
            _ => self.compute(expression, focus)?.map_or(Ok(Continue(())), |atom| visit(self, Item::Atom(atom))),
        }
    }

    fn visit_all(&mut self, items: &[Item], visit: Visit<'_, 'e>) -> VisitResult {
        for item in items {
            self.count_visit()?;
            if visit(self, item.clone())?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    /// Visits every item, with no early exit.
    #[inline]
    pub fn for_each(
        &mut self,
        expression: &Expr,
        focus: &Focus,
        mut visit: impl FnMut(&mut Self, Item) -> EvalResult<()>,
    ) -> EvalResult<()> {
        self.evaluate(expression, focus, &mut |evaluator, item| visit(evaluator, item).map(Continue)).map(drop)
    }

    fn collect_into(&mut self, expression: &Expr, focus: &Focus, items: &mut Vec<Item>) -> EvalResult<()> {
        let mut text_bytes = 0;
        self.for_each(expression, focus, |evaluator, item| {
            text_bytes += if let Item::Atom(atom) = &item { atom.size() } else { 0 };
            items.push(item);
            evaluator.check_memory(size_of_val(items.as_slice()) + text_bytes)
        })
    }

    #[inline]
    fn check_memory(&self, bytes: usize) -> EvalResult<()> {
        if bytes > self.limits.expression_bytes() { Err(self.limits.expression_too_large().into()) } else { Ok(()) }
    }
}
