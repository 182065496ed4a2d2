//! Inspects the form of expressions, and optimizes them without changing their meaning.

use super::{Axis, Comparison, Expr, Function, NameTest, NodeTest, Predicate, Step};

/// The [`Expr::rise`] of an expression that does not depend on the context node.
const UNBOUNDED: usize = usize::MAX;

impl Step {
    fn is_named(&self) -> bool {
        matches!(self.test, NodeTest::Name(NameTest { local: Some(_), .. }, _))
    }

    fn is_text_step(&self) -> bool {
        self.axis == Axis::Child && matches!(self.test, NodeTest::Text) && self.predicates.is_empty()
    }
}

impl Expr {
    /// Whether the path has only names, `.`, `..`, `text()`, a final `@name`, and the tests `[1]` and `[name='text']`.
    /// The layout determines exactly where such a path leads.
    pub fn is_plain(&self) -> bool {
        let is_plain_test =
            |predicate: &Predicate| predicate.expression().is_none_or(|test| matches!(test, Self::HasValue(..)));
        let stages = self.stages();
        stages.iter().enumerate().all(|(index, stage)| match stage {
            Self::Root | Self::Context => true,
            Self::Step(step) => match step.axis {
                Axis::Parent => step.predicates.is_empty(),
                Axis::Attribute => step.is_named() && step.predicates.is_empty() && index == stages.len() - 1,
                Axis::Child => step.is_text_step() || (step.is_named() && step.predicates.iter().all(is_plain_test)),
                _ => false,
            },
            _ => false,
        })
    }

    /// Drops `.` steps from a plain path.
    pub(super) fn without_context_steps(self) -> Self {
        if !self.is_plain() {
            return self;
        }
        Self::path(self.stages().iter().filter(|stage| !matches!(stage, Self::Context)).cloned().collect())
    }

    /// Rewrites the predicate `name='text'` so that it compares by XSD type.
    pub(super) fn into_value_test(self) -> Self {
        let Self::Compare(Comparison::Equal, pair) = &self else { return self };
        let [subject, Self::Text(text)] = &**pair else { return self };
        let is_simple = match subject {
            Self::Context => true,
            Self::Step(step) => subject.is_plain() && step.axis != Axis::Parent && step.predicates.is_empty(),
            _ => false,
        };
        if is_simple { Self::HasValue(Box::new(subject.clone()), text.clone()) } else { self }
    }

    /// The steps of an absolute path that uses only the child axis.
    pub fn child_steps(&self) -> Option<Vec<&Step>> {
        let (Self::Root, stages) = self.stages().split_first()? else { return None };
        let steps = stages.iter().map(|stage| match stage {
            Self::Step(step @ Step { axis: Axis::Child, .. }) => Some(step),
            _ => None,
        });
        steps.collect()
    }

    /// How many leading steps a plain absolute path shares with `from`. The shared steps name ancestors of the rows.
    pub fn steps_shared_with(&self, from: &Self) -> usize {
        let (Some(route), [Self::Root, stages @ ..]) = (from.child_steps(), self.stages()) else { return 0 };
        let is_shared = |(stage, step): &(&Self, &&Step)| match (stage, &step.test) {
            (
                Self::Step(Step { axis: Axis::Child, test: NodeTest::Name(name, _), predicates, .. }),
                NodeTest::Name(from_name, _),
            ) => predicates.is_empty() && from_name.local.is_some() && name.and(from_name).is_some(),
            _ => false,
        };
        if self.is_plain() { stages.iter().zip(&route).take_while(is_shared).count() } else { 0 }
    }

    /// Makes an absolute path relative, by replacing its first `shared` steps with `up` parent steps.
    pub fn made_relative(&self, shared: usize, up: usize) -> Self {
        let rest = self.stages().iter().skip(1 + shared).cloned();
        Self::path(std::iter::repeat_with(Self::parent).take(up).chain(rest).collect())
    }

    /// The minimum number of levels that the expression ascends from its context before it reads anything.
    pub fn rise(&self) -> usize {
        match self {
            _ if self.uses_current() => 0,
            Self::Context | Self::Call(Function::Position | Function::Last, _) => 0,
            Self::Step(_) => usize::from(self.is_bare_parent()),
            Self::Path { stages, .. } if stages[0].is_bare_parent() => {
                stages.iter().take_while(|stage| stage.is_bare_parent()).count()
            }
            _ => self.operands().iter().map(Self::rise).min().unwrap_or(UNBOUNDED),
        }
    }

    /// The number of steps, if every step ascends.
    pub fn levels_up(&self) -> Option<usize> {
        let levels = |stage: &Self| match stage {
            Self::Context => Some(0),
            Self::Step(Step { axis: Axis::Parent | Axis::Ancestor, .. }) => Some(1),
            _ => None,
        };
        self.stages().iter().map(levels).sum()
    }

    /// Whether the result is the same for every context node in a document.
    pub fn is_absolute(&self) -> bool {
        self.rise() == UNBOUNDED
    }

    fn is_bare_parent(&self) -> bool {
        matches!(self, Self::Step(Step { axis: Axis::Parent, predicates, .. }) if predicates.is_empty())
    }

    /// Rewrites the expression for a context that is `levels` higher. `levels` must not exceed [`Self::rise`].
    pub fn raised(mut self, levels: usize) -> Self {
        if levels > 0 && self.stages()[0].is_bare_parent() {
            return Self::path(self.stages().iter().skip(levels).cloned().collect());
        }
        for operand in self.operands_mut() {
            operand.update(|expr| expr.raised(levels));
        }
        self
    }

    /// Caches searches under an ancestor, which every row that shares the ancestor would otherwise repeat.
    pub fn with_caches(self) -> Self {
        if !self.scans_children() {
            return self;
        }
        if self.uses_current() {
            return self.with_cached_searches();
        }
        let levels = self.rise();
        if levels == UNBOUNDED {
            return Self::path(vec![Self::Root, self.cached()]);
        }
        if levels > 0 {
            return Self::path((0..levels).map(|_| Self::parent()).chain([self.raised(levels).cached()]).collect());
        }
        if let [head @ Self::Step(Step { axis: Axis::Ancestor, .. }), tail @ ..] = self.stages()
            && tail.iter().any(Self::scans_children)
            && tail.iter().all(Self::selects_nodes)
        {
            return Self::path(vec![head.clone().with_cached_tests(), Self::path(tail.to_vec()).cached()]);
        }
        self.with_cached_parts()
    }

    /// As [`Self::with_caches`], but only within the operands and the predicates.
    pub(super) fn with_cached_parts(mut self) -> Self {
        for operand in self.operands_mut() {
            operand.update(Self::with_caches);
        }
        self.with_cached_tests()
    }

    /// As [`Self::with_caches`], but only for the predicates of the expression's own steps.
    pub fn with_cached_tests(mut self) -> Self {
        if let Self::Path { stages, .. } = &mut self {
            stages.iter_mut().for_each(|stage| stage.update(Self::with_cached_tests));
        }
        for predicate in self.predicates_mut() {
            if let Predicate::Test { expression, .. } = predicate {
                expression.update(Self::with_caches);
            }
        }
        self
    }

    pub(super) fn cached(self) -> Self {
        Self::Cached(Box::new(self.with_cached_tests()))
    }

    /// Whether the expression scans an element's children, which may be many.
    fn scans_children(&self) -> bool {
        match self {
            Self::Cached(_) => false,
            Self::Step(step) if !matches!(step.axis, Axis::Attribute | Axis::Parent | Axis::Ancestor) => true,
            _ => self.parts().any(Self::scans_children),
        }
    }

    fn update(&mut self, change: impl FnOnce(Self) -> Self) {
        *self = change(std::mem::replace(self, Self::Context));
    }

    fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Text(_)
            | Self::Number(_)
            | Self::Pattern(_)
            | Self::Context
            | Self::Current
            | Self::Root
            | Self::Step(_) => &mut [],
            Self::Path { stages, .. } => &mut stages[..1],
            Self::Filter(inner, _) | Self::HasValue(inner, _) | Self::Cached(inner) => std::slice::from_mut(inner),
            Self::Sequence(items) | Self::Union(items) | Self::Or(items) | Self::And(items) | Self::Call(_, items) => {
                items
            }
            Self::Compare(_, pair) | Self::Arithmetic(_, pair) => pair.as_mut_slice(),
            Self::If(parts) => parts.as_mut_slice(),
        }
    }

    fn predicates_mut(&mut self) -> &mut [Predicate] {
        match self {
            Self::Step(Step { predicates, .. }) | Self::Filter(_, predicates) => predicates,
            _ => &mut [],
        }
    }
}
