//! What an expression can reach in any document. That tells the mapper which nodes to keep, and how long a row must wait.
//!
//! A row and its ancestors are its *chain*, and are always at hand. Every other node is reached by going down from
//! one of those, its *anchor*. It is kept until the anchor ends, and the row waits as long.

use indexmap::IndexSet;

use super::{Axis, Expr, Function, Hop, Kind, Mistake, NameTest, NodeTest, Pattern, Predicate, Step};

/// Unions in several steps multiply.
const MAX_ROUTES: usize = 2000;

/// Which element of a row's chain.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Level {
    /// So many levels above the row.
    Row(usize),
    /// The document is at 0, and its root at 1.
    Depth(usize),
    /// So many levels above the outermost element that has this pattern.
    Matching(Pattern, usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Node,
    /// A text that is only part of its element's value.
    TextRun,
    InnerXml,
    OuterXml,
    /// All that is bound for the element's `_extra`.
    Extra,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Need {
    pub pattern: Pattern,
    /// How many of the pattern's hops lead to the anchor.
    pub anchor: usize,
    pub purpose: Purpose,
}

/// What becomes of the nodes of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Presence,
    Text,
    InnerXml,
    OuterXml,
    Extra,
    /// Every node within them is visited.
    All,
}

/// Nodes that an expression may give.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Route {
    pattern: Pattern,
    /// `None` on the chain.
    anchor: Option<usize>,
    /// Of the nodes if they are on the chain, and else of their anchor. `None` while the rows are being selected.
    level: Option<Level>,
}

type Routes = IndexSet<Route>;

#[derive(Debug, Clone, Default)]
pub struct Reach {
    pub needs: IndexSet<Need>,
    /// The elements that must have ended before a row can be made.
    pub waits: IndexSet<Level>,
}

impl Reach {
    /// Takes in the selection of rows, and returns their patterns.
    pub fn add_selection(&mut self, from: &Expr) -> Result<Vec<Pattern>, Mistake> {
        let document = Route { pattern: Pattern::default(), anchor: None, level: None };
        Ok(patterns(self.follow_spine(from, Routes::from([document]))?))
    }

    /// Takes in an expression that is evaluated for each row, and returns the patterns of its nodes.
    pub fn add(&mut self, expression: &Expr, rows: &[Pattern], using: Use) -> Result<Vec<Pattern>, Mistake> {
        if expression.calls(Function::Last) {
            self.waits.insert(Level::Depth(0));
        }
        let row = |pattern: &Pattern| Route { pattern: pattern.clone(), anchor: None, level: Some(Level::Row(0)) };
        self.take(expression, &rows.iter().map(row).collect(), using).map(patterns)
    }

    /// The steps that lead down to the rows stay on their chain, so nothing is kept for them.
    fn follow_spine(&mut self, from: &Expr, context: Routes) -> Result<Routes, Mistake> {
        if from.predicates().iter().any(Predicate::is_positional) {
            return self.follow(from, &context);
        }
        let routes = match from {
            Expr::Path { stages, .. } => {
                let (spine, rest) = stages.split_at(spine_length(stages));
                let routes = spine.iter().try_fold(context, |routes, stage| self.follow_spine(stage, routes))?;
                return rest.iter().try_fold(routes, |routes, stage| self.follow(stage, &routes));
            }
            Expr::Union(all) | Expr::Sequence(all) => {
                let each: Result<Vec<Routes>, Mistake> =
                    all.iter().map(|own| self.follow_spine(own, context.clone())).collect();
                each?.into_iter().flatten().collect()
            }
            Expr::Filter(inner, _) => self.follow_spine(inner, context)?,
            Expr::Step(step) if from.only_descends() && context.iter().all(|route| route.anchor.is_none()) => {
                let below =
                    |route: &Route| Route { pattern: route.pattern.then(hop_of(step)), anchor: None, level: None };
                let own = context.iter().filter(|_| step.axis == Axis::DescendantOrSelf).cloned();
                context.iter().map(below).chain(own).collect()
            }
            _ => return self.follow(from, &context),
        };
        self.test(from, routes)
    }

    fn take(&mut self, expression: &Expr, context: &Routes, using: Use) -> Result<Routes, Mistake> {
        let routes = self.follow(expression, context)?;
        for route in routes.iter().filter(|route| matches!(route.pattern.kind(), None | Some(Kind::Element))) {
            self.keep_content(route, using);
        }
        Ok(routes)
    }

    fn keep_content(&mut self, route: &Route, using: Use) {
        if using == Use::Presence {
            return;
        }
        let (own, anchor) = (&route.pattern, self.anchor_at(route));
        let mut need = |pattern: Pattern, purpose: Purpose| self.needs.insert(Need { pattern, anchor, purpose });
        if using == Use::Extra {
            need(own.clone(), Purpose::Extra);
            return;
        }
        let descendants = own.then(Hop::any(Kind::Element, true));
        need(own.then(Hop::any(Kind::Text, true)), Purpose::TextRun);
        if using == Use::InnerXml {
            need(own.clone(), Purpose::InnerXml);
            need(descendants.then(Hop::any(Kind::Attribute, false)), Purpose::Node);
        }
        if using == Use::OuterXml {
            need(own.clone(), Purpose::OuterXml);
        }
        if matches!(using, Use::OuterXml | Use::All) {
            need(own.then(Hop::any(Kind::Attribute, true)), Purpose::Node);
        }
        need(descendants, Purpose::Node);
    }

    /// The anchor of what lies within the nodes of a route.
    fn anchor_at(&mut self, route: &Route) -> usize {
        route.anchor.unwrap_or_else(|| {
            self.waits.insert(route.level.clone().unwrap_or_else(|| Level::Matching(route.pattern.clone(), 0)));
            route.pattern.0.len()
        })
    }

    fn follow(&mut self, expression: &Expr, context: &Routes) -> Result<Routes, Mistake> {
        let mut routes = Routes::new();
        match expression {
            Expr::Context => routes = context.clone(),
            Expr::Root => drop(routes.insert(Route::document())),
            Expr::Step(step) => context.iter().for_each(|route| routes.extend(self.step(route, step))),
            Expr::Path { stages, .. } => {
                routes = stages.iter().try_fold(context.clone(), |routes, stage| self.follow(stage, &routes))?;
            }
            Expr::If(parts) => {
                self.take(&parts[0], context, Use::Presence)?;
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
                    self.take(operand, context, use_of_operands(expression))?;
                }
            }
        }
        self.test(expression, routes)
    }

    /// Takes in the predicates of an expression that gives these routes.
    fn test(&mut self, expression: &Expr, routes: Routes) -> Result<Routes, Mistake> {
        if routes.len() > MAX_ROUTES {
            return Err(Mistake::new(0, format!("the expression branches past the limit of {MAX_ROUTES} routes")));
        }
        for test in expression.predicates().iter().filter_map(Predicate::expression) {
            self.take(test, &routes, Use::Presence)?;
        }
        Ok(routes)
    }

    fn step(&mut self, route: &Route, step: &Step) -> Vec<Route> {
        match step.axis {
            Axis::Child | Axis::Descendant | Axis::Attribute => self.descend(route, hop_of(step)).into_iter().collect(),
            Axis::DescendantOrSelf => self.descend(route, hop_of(step)).into_iter().chain([route.clone()]).collect(),
            Axis::Parent => route.parents(),
            Axis::Ancestor => route.ancestors(&hop_of(step)),
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                route.parents().iter().filter_map(|parent| self.descend(parent, hop_of(step))).collect()
            }
        }
    }

    fn descend(&mut self, route: &Route, hop: Hop) -> Option<Route> {
        if !matches!(route.pattern.kind(), None | Some(Kind::Element)) {
            return None;
        }
        let is_root = route.pattern.0.is_empty() && !hop.is_deep && hop.kind == Kind::Element;
        let pattern = route.pattern.then(hop);
        if is_root {
            return Some(Route { pattern, anchor: None, level: Some(Level::Depth(1)) });
        }
        let anchor = match pattern.kind() {
            // The start tag has them all.
            Some(Kind::Attribute) => route.anchor.unwrap_or(route.pattern.0.len()),
            _ => self.anchor_at(route),
        };
        self.needs.insert(Need { pattern: pattern.clone(), anchor, purpose: Purpose::Node });
        Some(Route { pattern, anchor: Some(anchor), level: route.level.clone() })
    }
}

impl Route {
    fn document() -> Self {
        Self { pattern: Pattern::default(), anchor: None, level: Some(Level::Depth(0)) }
    }

    fn parents(&self) -> Vec<Self> {
        let parent = |pattern: Pattern| match (self.anchor, &self.level) {
            (Some(anchor), level) => {
                Self { anchor: Some(anchor).filter(|&own| pattern.0.len() > own), pattern, level: level.clone() }
            }
            (None, level) => Self { pattern, anchor: None, level: level.as_ref().map(Level::parent) },
        };
        self.pattern.parents().into_iter().map(parent).collect()
    }

    fn ancestors(&self, wanted: &Hop) -> Vec<Self> {
        let mut above: Routes = Self { level: None, ..self.clone() }.parents().into_iter().collect();
        let mut next = 0;
        while let Some(parents) = above.get_index(next).map(Self::parents) {
            above.extend(parents);
            next += 1;
        }
        let narrow = |mut route: Self| {
            let last = route.pattern.0.last_mut().filter(|_| wanted.kind == Kind::Element)?;
            last.test = last.test.and(&wanted.test)?;
            route.level = match route.anchor {
                Some(_) => self.level.clone(),
                None => Some(Level::Matching(route.pattern.clone(), 0)),
            };
            Some(route)
        };
        above.into_iter().filter_map(narrow).collect()
    }
}

impl Level {
    fn parent(&self) -> Self {
        match self {
            Self::Row(levels) => Self::Row(levels + 1),
            Self::Depth(depth) => Self::Depth(depth.saturating_sub(1)),
            Self::Matching(pattern, levels) => Self::Matching(pattern.clone(), levels + 1),
        }
    }
}

fn patterns(routes: Routes) -> Vec<Pattern> {
    routes.into_iter().map(|route| route.pattern).collect::<IndexSet<Pattern>>().into_iter().collect()
}

fn hop_of(step: &Step) -> Hop {
    let is_deep = matches!(step.axis, Axis::Descendant | Axis::DescendantOrSelf);
    match (&step.test, step.axis) {
        (NodeTest::Text, _) => Hop { is_deep, kind: Kind::Text, test: NameTest::default() },
        (NodeTest::Name(test, _), Axis::Attribute) => Hop { is_deep, kind: Kind::Attribute, test: test.clone() },
        (NodeTest::Name(test, _), _) => Hop { is_deep, kind: Kind::Element, test: test.clone() },
    }
}

/// For an expression that gives no nodes.
fn use_of_operands(expression: &Expr) -> Use {
    match expression {
        Expr::Or(_) | Expr::And(_) => Use::Presence,
        Expr::Call(Function::Serialize, _) => Use::OuterXml,
        Expr::Call(function, _) if function.ignores_content() => Use::Presence,
        _ => Use::Text,
    }
}

/// How many of the first stages of a `from` select ancestors of its rows, or the rows.
fn spine_length(stages: &[Expr]) -> usize {
    let Some(turn) = (1..stages.len()).find(|&index| !stages[index].only_descends()) else { return stages.len() };
    let rise = |stage: &Expr| match stage {
        _ if stage.only_descends() => 0,
        Expr::Step(Step { axis: Axis::Parent | Axis::FollowingSibling | Axis::PrecedingSibling, .. }) => 1,
        _ => stages.len(),
    };
    let mut length = turn;
    for _ in 0..stages[turn..].iter().map(rise).sum::<usize>().min(turn) {
        // Only these are sure to have gone down a level.
        let is_lower = |stage: &Expr| matches!(stage, Expr::Step(Step { axis: Axis::Child | Axis::Descendant, .. }));
        length = stages[..length].iter().rposition(is_lower).unwrap_or(0);
    }
    length
}
