//! An expression as a tree.

use std::sync::Arc;

use super::function::{Function, TextPattern};
use super::number::Number;
use crate::read::model::Name;

#[derive(Debug, Clone)]
pub enum Expr {
    Text(Arc<str>),
    Number(Number),
    /// A regular expression that was written out, and so is compiled already.
    Pattern(Arc<TextPattern>),
    /// `.`
    Context,
    /// The document, above its root element.
    Root,
    Step(Step),
    /// Each stage is evaluated for each node of the one before.
    Path {
        stages: Vec<Expr>,
        /// Its nodes come in the order of the document and once each, so they need not be collected.
        is_ordered: bool,
    },
    Filter(Box<Expr>, Vec<Predicate>),
    Sequence(Vec<Expr>),
    Union(Vec<Expr>),
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Compare(Comparison, Box<[Expr; 2]>),
    /// `[name='text']`: one of the nodes has the value that the text denotes in the node's XSD type.
    HasValue(Box<Expr>, Arc<str>),
    Arithmetic(Operator, Box<[Expr; 2]>),
    /// The condition, and the two branches.
    If(Box<[Expr; 3]>),
    Call(Function, Vec<Expr>),
    /// Its result is kept for as long as its context is the same node.
    Cached(Box<Expr>),
}

#[derive(Debug, Clone)]
pub struct Step {
    pub axis: Axis,
    pub test: NodeTest,
    pub predicates: Vec<Predicate>,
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
    /// With its offset in the expression.
    Name(NameTest, usize),
    Text,
}

/// What is `None` can be anything.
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

    /// Whether it is a name with no prefix.
    #[inline]
    pub fn is_unprefixed(&self) -> bool {
        self.namespace.is_none() && self.local.is_some()
    }

    /// The names that pass both tests, if there can be any.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let both = |own: &Option<Arc<str>>, other: &Option<Arc<str>>| match (own, other) {
            (Some(own), Some(other)) if own != other => None,
            _ => Some(own.clone().or(other.clone())),
        };
        Some(Self { namespace: both(&self.namespace, &other.namespace)?, local: both(&self.local, &other.local)? })
    }
}

#[derive(Debug, Clone)]
pub enum Predicate {
    /// `name[n]`: the element is the n-th of its siblings with that name, which its start tag shows.
    Ordinal(u64),
    /// Any other `[n]`.
    Position(u64),
    Test {
        expression: Expr,
        /// It may depend on the place of the item among the others.
        is_positional: bool,
        /// It calls `last()`.
        needs_size: bool,
    },
}

impl Predicate {
    pub fn test(expression: Expr) -> Self {
        let needs_size = expression.calls(Function::Last);
        let is_positional = needs_size || expression.calls(Function::Position) || expression.may_be_number();
        Self::Test { expression, is_positional, needs_size }
    }

    /// Whether it cannot be told from the item alone.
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

/// How the nodes that an expression gives for one context stand to each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Single,
    /// In the order of the document, and none within another.
    Disjoint,
    Sorted,
    Unknown,
}

impl Expr {
    pub fn step(axis: Axis, test: NameTest) -> Self {
        Self::Step(Step { axis, test: NodeTest::Name(test, 0), predicates: Vec::new() })
    }

    pub fn parent() -> Self {
        Self::step(Axis::Parent, NameTest::default())
    }

    pub fn path(mut stages: Vec<Self>) -> Self {
        if stages.len() <= 1 {
            return stages.pop().unwrap_or(Self::Context);
        }
        let is_ordered = order_of_path(&stages) < Order::Unknown;
        Self::Path { stages, is_ordered }
    }

    /// Anything but a path is one stage.
    pub fn stages(&self) -> &[Self] {
        if let Self::Path { stages, .. } = self { stages } else { std::slice::from_ref(self) }
    }

    /// The expressions within it that are evaluated with its own context.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Text(_) | Self::Number(_) | Self::Pattern(_) | Self::Context | Self::Root | Self::Step(_) => &[],
            Self::Path { stages, .. } => &stages[..1],
            Self::Filter(inner, _) | Self::HasValue(inner, _) | Self::Cached(inner) => std::slice::from_ref(inner),
            Self::Sequence(all) | Self::Union(all) | Self::Or(all) | Self::And(all) | Self::Call(_, all) => all,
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

    /// All the expressions directly within it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let own = if let Self::Path { stages, .. } = self { stages } else { self.operands() };
        own.iter().chain(self.predicates().iter().filter_map(Predicate::expression))
    }

    /// Whether it calls a function with its own context.
    pub fn calls(&self, function: Function) -> bool {
        matches!(self, Self::Call(own, _) if *own == function) || self.operands().iter().any(|own| own.calls(function))
    }

    /// The expressions whose items are its result as they are.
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

    /// Whether all its items are nodes, given a node as its context.
    pub fn selects_nodes(&self) -> bool {
        match self {
            Self::Context | Self::Root | Self::Step(_) | Self::Sequence(_) if self.results().is_empty() => true,
            _ => !self.results().is_empty() && self.results().iter().all(Self::selects_nodes),
        }
    }

    pub fn may_select_nodes(&self) -> bool {
        self.selects_nodes() || self.results().iter().any(Self::may_select_nodes)
    }

    /// Whether it never leaves the subtree of its context.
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

    /// Whether it goes down by names alone, so that its patterns say just which nodes it selects.
    pub fn is_pattern(&self) -> bool {
        match self {
            Self::Root => true,
            Self::Step(step) => step.predicates.is_empty() && self.only_descends(),
            Self::Path { stages, .. } => {
                stages.iter().all(Self::is_pattern) && stages[1..].iter().all(Self::only_descends)
            }
            Self::Union(all) => all.iter().all(Self::is_pattern),
            _ => false,
        }
    }

    /// Whether its nodes come in the order of the document, and once each.
    pub fn is_ordered(&self) -> bool {
        self.order() < Order::Unknown
    }

    fn order(&self) -> Order {
        match self {
            Self::Context | Self::Root => Order::Single,
            Self::Step(step) => match step.axis {
                Axis::Parent => Order::Single,
                _ if step.predicates.iter().any(|own| matches!(own, Predicate::Position(_))) => Order::Single,
                Axis::Child | Axis::Attribute | Axis::FollowingSibling | Axis::PrecedingSibling => Order::Disjoint,
                Axis::Descendant | Axis::DescendantOrSelf | Axis::Ancestor => Order::Sorted,
            },
            Self::Path { stages, .. } => order_of_path(stages),
            Self::Filter(_, predicates) if matches!(predicates.last(), Some(Predicate::Position(_))) => Order::Single,
            Self::Filter(inner, _) | Self::Cached(inner) => inner.order(),
            Self::Union(all) if all.iter().all(|own| matches!(own, Self::Step(Step { axis: Axis::Child, .. }))) => {
                Order::Disjoint
            }
            Self::Union(_) => Order::Sorted,
            _ => Order::Unknown,
        }
    }
}

fn order_of_path(stages: &[Expr]) -> Order {
    let mut order = Order::Single;
    for (index, stage) in stages.iter().enumerate() {
        let counts_context = index > 0 && (stage.calls(Function::Position) || stage.calls(Function::Last));
        order = match order {
            _ if counts_context => Order::Unknown,
            // Values stay in the order of the nodes that they come from.
            _ if !stage.may_select_nodes() => order,
            Order::Single => stage.order(),
            Order::Disjoint if stage.only_descends() => stage.order().max(Order::Disjoint),
            Order::Sorted if matches!(stage, Expr::Step(Step { axis: Axis::Attribute, .. })) => Order::Sorted,
            _ => Order::Unknown,
        };
        if order == Order::Unknown {
            break;
        }
    }
    order
}
