//! The syntax tree of an expression, and the properties that follow from its form.

use std::sync::Arc;

use super::function::Function;
use super::join::JoinCondition;
use super::name_bits::NameBits;
use super::number::Number;
use super::text_pattern::TextPattern;
use crate::read::model::Name;

#[derive(Debug, Clone)]
pub enum Expr {
    Text(Arc<str>),
    Number(Number),
    /// A literal regular expression, compiled at parse time.
    Pattern(Arc<TextPattern>),
    /// `.`
    Context,
    /// `current()`: the element of the row.
    Current,
    /// The document, above its root element.
    Root,
    Step(Step),
    /// Each stage is evaluated for each node of the previous stage.
    Path {
        stages: Vec<Expr>,
        /// The nodes come in document order with no duplicates, so they need not be collected and sorted.
        is_ordered: bool,
    },
    Filter(Box<Expr>, Vec<Predicate>),
    Sequence(Vec<Expr>),
    Union(Vec<Expr>),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `[name='text']`: true if a node equals the text when both are read as the node's XSD type.
    HasValue(Box<Expr>, Arc<str>),
    Arithmetic(Operator, Box<[Expr; 2]>),
    /// The condition, and the two branches.
    If(Box<[Expr; 3]>),
    Call(Function, Vec<Expr>),
    /// The result is reused as long as the context node stays the same.
    Cached(Box<Expr>),
}

#[derive(Debug, Clone)]
pub struct Step {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Predicate>,
    /// The names that may pass the test.
    pub names: NameBits,
}

impl Step {
    pub fn new(axis: Axis, test: NodeTest, predicates: Vec<Predicate>) -> Self {
        Self { axis, names: NameBits::of_step(axis, &test), test, predicates }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    Child,
    Attribute,
    Descendant,
    DescendantOrSelf,
    Parent,
    Ancestor,
    FollowingSibling,
    PrecedingSibling,
}

#[derive(Debug, Clone)]
pub enum NodeTest {
    /// A name test, and its byte offset in the expression.
    Name(NameTest, usize),
    Text,
    /// Elements and text nodes, as `//` takes them.
    Node,
}

/// A part that is `None` matches anything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct NameTest {
    pub namespace: Option<Arc<str>>,
    pub local: Option<Arc<str>>,
}

impl NameTest {
    pub fn local(local: &str) -> Self {
        Self { namespace: None, local: Some(local.into()) }
    }

    pub fn exact(name: &Name) -> Self {
        Self { namespace: Some(name.namespace.clone()), local: Some(name.local.clone()) }
    }

    #[inline]
    pub fn accepts(&self, name: &Name) -> bool {
        self.local.as_ref().is_none_or(|local| **local == *name.local)
            && self.namespace.as_ref().is_none_or(|namespace| **namespace == *name.namespace)
    }

    #[inline]
    pub fn is_unprefixed(&self) -> bool {
        self.namespace.is_none() && self.local.is_some()
    }

    /// The intersection of two tests, or `None` if no name can pass both.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let both = |left: &Option<Arc<str>>, right: &Option<Arc<str>>| match (left, right) {
            (Some(left), Some(right)) if left != right => None,
            _ => Some(left.clone().or(right.clone())),
        };
        Some(Self { namespace: both(&self.namespace, &other.namespace)?, local: both(&self.local, &other.local)? })
    }
}

#[derive(Debug, Clone)]
pub enum Predicate {
    /// `name[n]`: the element is the n-th sibling of that name, which is already known at its start tag.
    Ordinal(u64),
    /// Any other `[n]`.
    Position(u64),
    Test {
        expression: Expr,
        /// The result may depend on the item's position.
        is_positional: bool,
        /// The expression calls `last()`.
        needs_size: bool,
        uses_current: bool,
        /// An equality that every passing item meets, and that an index can answer.
        join: Option<Arc<JoinCondition>>,
    },
}

impl Predicate {
    pub fn test(expression: Expr) -> Self {
        let needs_size = expression.calls(Function::Last);
        let is_positional = needs_size || expression.calls(Function::Position) || expression.may_be_number();
        let uses_current = expression.uses_current();
        let join = if uses_current && !is_positional { JoinCondition::of(&expression).map(Arc::new) } else { None };
        Self::Test { expression, is_positional, needs_size, uses_current, join }
    }

    /// Whether an item's result is the same for every row, and in every position.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Ordinal(_) | Self::Test { is_positional: false, uses_current: false, .. })
    }

    pub fn join(&self) -> Option<&JoinCondition> {
        if let Self::Test { join, .. } = self { join.as_deref() } else { None }
    }

    /// Whether the result depends on more than the item itself.
    pub fn is_positional(&self) -> bool {
        matches!(self, Self::Position(_) | Self::Test { is_positional: true, .. })
    }

    pub fn expression(&self) -> Option<&Expr> {
        if let Self::Test { expression, .. } = self { Some(expression) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The order of the nodes that an expression yields for one context node, from the strongest guarantee down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NodeOrder {
    Single,
    /// In document order, and no node contains another.
    Disjoint,
    Sorted,
    Unknown,
}

impl Expr {
    pub fn step(axis: Axis, test: NameTest) -> Self {
        Self::Step(Step::new(axis, NodeTest::Name(test, 0), Vec::new()))
    }

    pub fn parent() -> Self {
        Self::step(Axis::Parent, NameTest::default())
    }

    pub fn path(mut stages: Vec<Self>) -> Self {
        if stages.len() <= 1 {
            return stages.pop().unwrap_or(Self::Context);
        }
        let is_ordered = order_of_path(&stages) < NodeOrder::Unknown;
        Self::Path { stages, is_ordered }
    }

    /// An expression that is not a path counts as one stage.
    pub fn stages(&self) -> &[Self] {
        if let Self::Path { stages, .. } = self { stages } else { std::slice::from_ref(self) }
    }

    /// The subexpressions that are evaluated in this expression's context.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Text(_)
            | Self::Number(_)
            | Self::Pattern(_)
            | Self::Context
            | Self::Current
            | Self::Root
            | Self::Step(_) => &[],
            Self::Path { stages, .. } => &stages[..1],
            Self::Filter(inner, _) | Self::HasValue(inner, _) | Self::Cached(inner) => std::slice::from_ref(inner),
            Self::Sequence(items) | Self::Union(items) | Self::Or(items) | Self::And(items) | Self::Call(_, items) => {
                items
            }
            Self::Compare(_, pair) | Self::Arithmetic(_, pair) => pair.as_slice(),
            Self::If(parts) => parts.as_slice(),
        }
    }

    pub fn predicates(&self) -> &[Predicate] {
        match self {
            Self::Step(Step { predicates, .. }) | Self::Filter(_, predicates) => predicates,
            _ => &[],
        }
    }

    /// Whether the expression yields at most one atomic value, and no nodes.
    #[inline]
    pub fn is_computed(&self) -> bool {
        matches!(
            self,
            Self::Text(_)
                | Self::Number(_)
                | Self::Or(_)
                | Self::And(_)
                | Self::Compare(..)
                | Self::HasValue(..)
                | Self::Arithmetic(..)
                | Self::Call(..)
        )
    }

    /// All direct subexpressions.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let operands = if let Self::Path { stages, .. } = self { stages } else { self.operands() };
        operands.iter().chain(self.predicates().iter().filter_map(Predicate::expression))
    }

    /// Whether `function` is called in this expression's context.
    pub fn calls(&self, function: Function) -> bool {
        matches!(self, Self::Call(called, _) if *called == function)
            || self.operands().iter().any(|expr| expr.calls(function))
    }

    /// Whether `current()` is called anywhere within the expression.
    pub fn uses_current(&self) -> bool {
        matches!(self, Self::Current) || self.parts().any(Self::uses_current)
    }

    /// Whether the expression selects nothing from a text node, since it starts with a step down.
    pub(super) fn starts_downward(&self) -> bool {
        match self {
            Self::Step(step) => matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Descendant),
            Self::Path { .. } | Self::Filter(..) | Self::Union(_) | Self::Sequence(_) => {
                self.operands().iter().all(Self::starts_downward)
            }
            _ => false,
        }
    }

    /// The subexpressions whose items become this expression's result unchanged.
    fn results(&self) -> &[Self] {
        match self {
            Self::Path { stages, .. } => &stages[stages.len() - 1..],
            Self::If(parts) => &parts[1..],
            Self::Filter(..) | Self::Cached(_) | Self::Sequence(_) | Self::Union(_) => self.operands(),
            _ => &[],
        }
    }

    fn may_be_number(&self) -> bool {
        match self {
            Self::Number(_) | Self::Arithmetic(..) | Self::Context => true,
            Self::Call(function, _) => function.gives_number(),
            _ => self.results().iter().any(Self::may_be_number),
        }
    }

    /// Whether every item of the result is a node, given a node as the context.
    pub fn selects_nodes(&self) -> bool {
        match self {
            Self::Context | Self::Current | Self::Root | Self::Step(_) | Self::Sequence(_)
                if self.results().is_empty() =>
            {
                true
            }
            _ => !self.results().is_empty() && self.results().iter().all(Self::selects_nodes),
        }
    }

    pub fn may_select_nodes(&self) -> bool {
        self.selects_nodes() || self.results().iter().any(Self::may_select_nodes)
    }

    /// Whether the expression stays within the subtree of its context.
    pub fn only_descends(&self) -> bool {
        match self {
            Self::Context => true,
            Self::Step(step) => {
                matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Descendant | Axis::DescendantOrSelf)
            }
            Self::Path { stages, .. } => stages.iter().all(Self::only_descends),
            Self::Filter(..) | Self::Cached(_) | Self::Union(_) => self.operands().iter().all(Self::only_descends),
            _ => false,
        }
    }

    /// Whether the expression descends by names alone, so that its patterns describe exactly the nodes that it selects.
    pub fn is_pattern(&self) -> bool {
        match self {
            Self::Root => true,
            Self::Step(step) => step.predicates.is_empty() && self.only_descends(),
            Self::Path { stages, .. } => {
                stages.iter().all(Self::is_pattern) && stages[1..].iter().all(Self::only_descends)
            }
            Self::Union(items) => items.iter().all(Self::is_pattern),
            _ => false,
        }
    }

    /// Whether the nodes come in document order with no duplicates.
    pub fn is_ordered(&self) -> bool {
        self.order() < NodeOrder::Unknown
    }

    fn order(&self) -> NodeOrder {
        match self {
            Self::Context | Self::Current | Self::Root => NodeOrder::Single,
            Self::Step(step) => match step.axis {
                Axis::Parent => NodeOrder::Single,
                _ if step.predicates.iter().any(|test| matches!(test, Predicate::Position(_))) => NodeOrder::Single,
                Axis::Child | Axis::Attribute | Axis::FollowingSibling | Axis::PrecedingSibling => NodeOrder::Disjoint,
                Axis::Descendant | Axis::DescendantOrSelf | Axis::Ancestor => NodeOrder::Sorted,
            },
            Self::Path { stages, .. } => order_of_path(stages),
            Self::Filter(_, predicates) if matches!(predicates.last(), Some(Predicate::Position(_))) => {
                NodeOrder::Single
            }
            Self::Filter(inner, _) | Self::Cached(inner) => inner.order(),
            Self::Union(items)
                if items.iter().all(|expr| matches!(expr, Self::Step(Step { axis: Axis::Child, .. }))) =>
            {
                NodeOrder::Disjoint
            }
            Self::Union(_) => NodeOrder::Sorted,
            _ => NodeOrder::Unknown,
        }
    }
}

fn order_of_path(stages: &[Expr]) -> NodeOrder {
    let mut order = NodeOrder::Single;
    for (index, stage) in stages.iter().enumerate() {
        let counts_context = index > 0 && (stage.calls(Function::Position) || stage.calls(Function::Last));
        order = match order {
            _ if counts_context => NodeOrder::Unknown,
            // Values stay in the order of the nodes that they come from.
            _ if !stage.may_select_nodes() => order,
            NodeOrder::Single => stage.order(),
            NodeOrder::Disjoint if stage.only_descends() => stage.order().max(NodeOrder::Disjoint),
            NodeOrder::Sorted if matches!(stage, Expr::Step(Step { axis: Axis::Attribute, .. })) => NodeOrder::Sorted,
            _ => NodeOrder::Unknown,
        };
        if order == NodeOrder::Unknown {
            break;
        }
    }
    order
}
