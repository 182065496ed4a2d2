//! Finds the nodes that an expression can reach, which tells the mapper what to keep and how long a row must wait.
//!
//! A row and its ancestors are the row's *chain*, and are always available. Every other node is reached by descending
//! from a node of the chain, its *anchor*. The node is kept until its anchor ends, and the row waits as long.

use rustc_hash::FxBuildHasher;

use super::{Axis, Expr, Function, NodeKind, NodeTest, PathPattern, PatternStep, Predicate, Step, XPathError};

/// Unions in successive steps multiply the number of routes.
const MAX_ROUTES: usize = 2000;

/// Identifies an element of a row's chain.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ChainLevel {
    /// This many levels above the row.
    Row(usize),
    /// An absolute depth: the document is at 0, and the root element at 1.
    Depth(usize),
    /// This many levels above the outermost element that matches the pattern.
    Matching(PathPattern, usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum KeepKind {
    Node,
    /// A text that is only part of its element's value.
    TextRun,
    InnerXml,
    OuterXml,
    /// Everything that belongs in the element's `_extra`.
    Extra,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Need {
    pub pattern: PathPattern,
    /// How many of the pattern's steps lead to the anchor.
    pub anchor: usize,
    pub purpose: KeepKind,
}

/// How the nodes of a result are used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResultUse {
    Presence,
    Text,
    InnerXml,
    OuterXml,
    Extra,
    /// Every descendant is visited.
    All,
}

/// A set of nodes that an expression may yield.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Route {
    pattern: PathPattern,
    /// `None` if the nodes are on the chain.
    anchor: Option<usize>,
    /// The level of the nodes if they are on the chain, or else of their anchor. `None` while rows are being selected.
    level: Option<ChainLevel>,
}

type IndexSet<T> = indexmap::IndexSet<T, FxBuildHasher>;
type RouteSet = IndexSet<Route>;

#[derive(Debug, Clone, Default)]
pub struct Reach {
    pub needs: IndexSet<Need>,
    /// The elements that must have ended before a row can be emitted.
    pub waits: IndexSet<ChainLevel>,
    /// The rows of the expression that is being analysed. `None` in a `from`.
    current: Option<RouteSet>,
}

impl Reach {
    /// Analyses a `from` expression, and returns the patterns of its rows.
    pub fn add_selection(&mut self, from: &Expr) -> Result<Vec<PathPattern>, XPathError> {
        let document = Route { pattern: PathPattern::default(), anchor: None, level: None };
        self.current = None;
        Ok(patterns(self.follow_spine(from, RouteSet::from_iter([document]))?))
    }

    /// Analyses an expression that is evaluated for each row, and returns the patterns of its nodes.
    pub fn add(
        &mut self,
        expression: &Expr,
        rows: &[PathPattern],
        using: ResultUse,
    ) -> Result<Vec<PathPattern>, XPathError> {
        if expression.calls(Function::Last) {
            self.waits.insert(ChainLevel::Depth(0));
        }
        let row =
            |pattern: &PathPattern| Route { pattern: pattern.clone(), anchor: None, level: Some(ChainLevel::Row(0)) };
        let rows: RouteSet = rows.iter().map(row).collect();
        self.current = Some(rows.clone());
        self.consume(expression, &rows, using).map(patterns)
    }

    /// Follows the *spine*: the steps that descend to the rows. The spine is on the chain, so nothing is kept for it.
    fn follow_spine(&mut self, from: &Expr, context: RouteSet) -> Result<RouteSet, XPathError> {
        if from.predicates().iter().any(Predicate::is_positional) {
            return self.follow(from, &context);
        }
        let routes = match from {
            Expr::Path { stages, .. } => {
                let (spine, rest) = stages.split_at(spine_length(stages));
                let routes = spine.iter().try_fold(context, |routes, stage| self.follow_spine(stage, routes))?;
                return rest.iter().try_fold(routes, |routes, stage| self.follow(stage, &routes));
            }
            Expr::Union(operands) | Expr::Sequence(operands) => {
                let branches = operands.iter().map(|branch| self.follow_spine(branch, context.clone()));
                branches.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect()
            }
            Expr::Filter(inner, _) => self.follow_spine(inner, context)?,
            Expr::Step(Step { test: NodeTest::Node, .. }) => return self.follow(from, &context),
            Expr::Step(step) if from.only_descends() && context.iter().all(|route| route.anchor.is_none()) => {
                let below =
                    |route: &Route| Route { pattern: route.pattern.then(hop_of(step)), anchor: None, level: None };
                let mut routes: RouteSet = context.iter().map(below).collect();
                if step.axis == Axis::DescendantOrSelf {
                    routes.extend(context);
                }
                routes
            }
            _ => return self.follow(from, &context),
        };
        self.add_predicates(from, routes)
    }

    fn consume(&mut self, expression: &Expr, context: &RouteSet, using: ResultUse) -> Result<RouteSet, XPathError> {
        let routes = self.follow(expression, context)?;
        for route in routes.iter().filter(|route| matches!(route.pattern.kind(), None | Some(NodeKind::Element))) {
            self.keep_content(route, using);
        }
        Ok(routes)
    }

    fn keep_content(&mut self, route: &Route, using: ResultUse) {
        if using == ResultUse::Presence {
            return;
        }
        let element = &route.pattern;
        let anchor = self.anchor_at(route);
        let mut need = |pattern: PathPattern, purpose: KeepKind| self.needs.insert(Need { pattern, anchor, purpose });
        if using == ResultUse::Extra {
            need(element.clone(), KeepKind::Extra);
            return;
        }
        let descendants = element.then(PatternStep::any(NodeKind::Element, true));
        need(element.then(PatternStep::any(NodeKind::Text, true)), KeepKind::TextRun);
        if using == ResultUse::InnerXml {
            need(element.clone(), KeepKind::InnerXml);
            need(descendants.then(PatternStep::any(NodeKind::Attribute, false)), KeepKind::Node);
        }
        if using == ResultUse::OuterXml {
            need(element.clone(), KeepKind::OuterXml);
        }
        if matches!(using, ResultUse::OuterXml | ResultUse::All) {
            need(element.then(PatternStep::any(NodeKind::Attribute, true)), KeepKind::Node);
        }
        need(descendants, KeepKind::Node);
    }

    /// Returns the anchor for the content of a route's nodes, and records the wait that it implies.
    fn anchor_at(&mut self, route: &Route) -> usize {
        route.anchor.unwrap_or_else(|| {
            self.waits.insert(route.level.clone().unwrap_or_else(|| ChainLevel::Matching(route.pattern.clone(), 0)));
            route.pattern.0.len()
        })
    }

    fn follow(&mut self, expression: &Expr, context: &RouteSet) -> Result<RouteSet, XPathError> {
        let mut routes = RouteSet::default();
        match expression {
            Expr::Context => routes = context.clone(),
            Expr::Current => {
                let no_row = || XPathError::new(0, "current() is the row's element, so it cannot select the rows");
                routes = self.current.clone().ok_or_else(no_row)?;
            }
            Expr::Root => routes = RouteSet::from_iter([Route::document()]),
            Expr::Step(step) => context.iter().for_each(|route| routes.extend(self.step(route, step))),
            Expr::Path { stages, .. } => {
                routes = stages.iter().try_fold(context.clone(), |routes, stage| self.follow(stage, &routes))?;
            }
            Expr::If(parts) => {
                self.consume(&parts[0], context, ResultUse::Presence)?;
                routes = self.follow(&parts[1], context)?;
                routes.extend(self.follow(&parts[2], context)?);
            }
            Expr::Filter(..) | Expr::Cached(_) | Expr::Sequence(_) | Expr::Union(_) => {
                for operand in expression.operands() {
                    routes.extend(self.follow(operand, context)?);
                }
            }
            _ => {
                for operand in expression.operands() {
                    self.consume(operand, context, use_of_operands(expression))?;
                }
            }
        }
        self.add_predicates(expression, routes)
    }

    /// Analyses the predicates of an expression that yields these routes.
    fn add_predicates(&mut self, expression: &Expr, routes: RouteSet) -> Result<RouteSet, XPathError> {
        if routes.len() > MAX_ROUTES {
            return Err(XPathError::new(0, format!("the expression branches past the limit of {MAX_ROUTES} routes")));
        }
        for test in expression.predicates().iter().filter_map(Predicate::expression) {
            self.consume(test, &routes, ResultUse::Presence)?;
        }
        Ok(routes)
    }

    fn step(&mut self, route: &Route, step: &Step) -> Vec<Route> {
        match step.axis {
            Axis::Child | Axis::Descendant | Axis::Attribute => self.descend(route, hop_of(step)).into_iter().collect(),
            Axis::DescendantOrSelf => {
                let texts = matches!(step.test, NodeTest::Node).then(|| PatternStep::any(NodeKind::Text, true));
                let below = [hop_of(step)].into_iter().chain(texts).filter_map(|hop| self.descend(route, hop));
                below.chain([route.clone()]).collect()
            }
            Axis::Parent => route.parents(),
            Axis::Ancestor => route.ancestors(&hop_of(step)),
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                route.parents().iter().filter_map(|parent| self.descend(parent, hop_of(step))).collect()
            }
        }
    }

    fn descend(&mut self, route: &Route, hop: PatternStep) -> Option<Route> {
        if !matches!(route.pattern.kind(), None | Some(NodeKind::Element)) {
            return None;
        }
        let is_root = route.pattern.0.is_empty() && !hop.is_deep && hop.kind == NodeKind::Element;
        let pattern = route.pattern.then(hop);
        if is_root {
            return Some(Route { pattern, anchor: None, level: Some(ChainLevel::Depth(1)) });
        }
        let anchor = match pattern.kind() {
            // All attributes are known at the start tag, so the row need not wait.
            Some(NodeKind::Attribute) => route.anchor.unwrap_or(route.pattern.0.len()),
            _ => self.anchor_at(route),
        };
        self.needs.insert(Need { pattern: pattern.clone(), anchor, purpose: KeepKind::Node });
        Some(Route { pattern, anchor: Some(anchor), level: route.level.clone() })
    }
}

impl Route {
    fn document() -> Self {
        Self { pattern: PathPattern::default(), anchor: None, level: Some(ChainLevel::Depth(0)) }
    }

    fn parents(&self) -> Vec<Self> {
        let parent = |pattern: PathPattern| match (self.anchor, &self.level) {
            (Some(anchor), level) => {
                Self { anchor: Some(anchor).filter(|&anchor| pattern.0.len() > anchor), pattern, level: level.clone() }
            }
            (None, level) => Self { pattern, anchor: None, level: level.as_ref().map(ChainLevel::parent) },
        };
        self.pattern.parents().into_iter().map(parent).collect()
    }

    fn ancestors(&self, wanted: &PatternStep) -> Vec<Self> {
        if wanted.kind != NodeKind::Element {
            return Vec::new();
        }
        let mut above: RouteSet = Self { level: None, ..self.clone() }.parents().into_iter().collect();
        let mut next = 0;
        while let Some(parents) = above.get_index(next).map(Self::parents) {
            above.extend(parents);
            next += 1;
        }
        let narrow = |mut route: Self| {
            let last = route.pattern.0.last_mut()?;
            last.test = last.test.and(&wanted.test)?;
            route.level = match route.anchor {
                Some(_) => self.level.clone(),
                None => Some(ChainLevel::Matching(route.pattern.clone(), 0)),
            };
            Some(route)
        };
        above.into_iter().filter_map(narrow).collect()
    }
}

impl ChainLevel {
    fn parent(&self) -> Self {
        match self {
            Self::Row(levels) => Self::Row(levels + 1),
            Self::Depth(depth) => Self::Depth(depth.saturating_sub(1)),
            Self::Matching(pattern, levels) => Self::Matching(pattern.clone(), levels + 1),
        }
    }
}

fn patterns(routes: RouteSet) -> Vec<PathPattern> {
    routes.into_iter().map(|route| route.pattern).collect::<IndexSet<PathPattern>>().into_iter().collect()
}

fn hop_of(step: &Step) -> PatternStep {
    let is_deep = matches!(step.axis, Axis::Descendant | Axis::DescendantOrSelf);
    match (&step.test, step.axis) {
        (NodeTest::Text, _) => PatternStep::any(NodeKind::Text, is_deep),
        (NodeTest::Node, _) => PatternStep::any(NodeKind::Element, is_deep),
        (NodeTest::Name(test, _), Axis::Attribute) => {
            PatternStep { is_deep, kind: NodeKind::Attribute, test: test.clone() }
        }
        (NodeTest::Name(test, _), _) => PatternStep { is_deep, kind: NodeKind::Element, test: test.clone() },
    }
}

/// How an expression that yields no nodes uses its operands.
fn use_of_operands(expression: &Expr) -> ResultUse {
    match expression {
        Expr::Or(_) | Expr::And(_) => ResultUse::Presence,
        Expr::Call(Function::Serialize, _) => ResultUse::OuterXml,
        Expr::Call(function, _) if function.ignores_content() => ResultUse::Presence,
        _ => ResultUse::Text,
    }
}

/// How many leading stages of a `from` select its rows or their ancestors.
fn spine_length(stages: &[Expr]) -> usize {
    let Some(turn) = (1..stages.len()).find(|&index| !stages[index].only_descends()) else { return stages.len() };
    let rise = |stage: &Expr| match stage {
        _ if stage.only_descends() => 0,
        Expr::Step(Step { axis: Axis::Parent | Axis::FollowingSibling | Axis::PrecedingSibling, .. }) => 1,
        _ => stages.len(),
    };
    let mut length = turn;
    for _ in 0..stages[turn..].iter().map(rise).sum::<usize>().min(turn) {
        // Only child and descendant steps are certain to descend a level.
        let is_lower = |stage: &Expr| matches!(stage, Expr::Step(Step { axis: Axis::Child | Axis::Descendant, .. }));
        length = stages[..length].iter().rposition(is_lower).unwrap_or(0);
    }
    length
}
