//! Follows an expression through the layout, to find the types of its nodes and the names that match nothing.

use std::collections::HashSet;

use crate::problem::{Quoted, abbreviated_list, suggestion};
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::layout::{ElementPart, Layout};
use crate::shape::plan::node::{ElementNode, LayoutNode, LayoutNodes};
use crate::shape::xpath::{Axis, Expr, NameTest, NodeTest, Predicate, Step, XPathError};
use crate::value::ColumnType;

/// A step that selects more nodes than this drops their ancestors.
const MAX_EXACT_NODES: usize = 3000;

/// A name in an expression that the layout lacks.
pub struct UnknownName {
    pub mistake: XPathError,
    /// Whether the layout has a similar name, which makes this one a likely typo.
    pub has_suggestion: bool,
    /// The name, if it is that of an element.
    pub element: Option<String>,
}

/// One explorer may follow an expression from several contexts. A name need be found from only one of them.
pub struct Explorer<'a> {
    layout: &'a Layout,
    /// In a plain path, a name that could mean several namespaces is an error.
    is_plain: bool,
    /// A predicate that is a plain path rules out the nodes from which the layout has no such path.
    pub applies_predicates: bool,
    /// The rows of the expression that is being followed.
    current: LayoutNodes,
    /// The offsets of the names that match something.
    found: HashSet<usize>,
    missed: Vec<UnknownName>,
    /// A mistake that no later file can resolve.
    pub error: Option<XPathError>,
}

impl<'a> Explorer<'a> {
    pub fn new(layout: &'a Layout, is_plain: bool) -> Self {
        Self {
            layout,
            is_plain,
            applies_predicates: false,
            current: LayoutNodes::new(),
            found: HashSet::new(),
            missed: Vec::new(),
            error: None,
        }
    }

    pub fn unknown_names(&self) -> impl Iterator<Item = &UnknownName> {
        self.missed.iter().filter(|name| !self.found.contains(&name.mistake.offset))
    }

    /// Follows the expression of a column or a requirement from its rows.
    pub fn follow_from_rows(&mut self, expression: &Expr, rows: &LayoutNodes) -> LayoutNodes {
        self.current.clone_from(rows);
        self.follow(expression, rows)
    }

    pub fn follow(&mut self, expression: &Expr, context: &LayoutNodes) -> LayoutNodes {
        let mut nodes = match expression {
            Expr::Context => context.clone(),
            Expr::Current => self.current.clone(),
            Expr::Root => context.first().map(|_| LayoutNode::Document).into_iter().collect(),
            Expr::Step(step) => self.step(step, context),
            Expr::Path { stages, .. } => stages.iter().fold(context.clone(), |nodes, stage| self.follow(stage, &nodes)),
            _ => {
                let operands: Vec<_> =
                    expression.operands().iter().map(|operand| self.follow(operand, context)).collect();
                let conditions = usize::from(matches!(expression, Expr::If(_)));
                let results = operands.into_iter().skip(conditions).flatten();
                if expression.may_select_nodes() { results.collect() } else { LayoutNodes::new() }
            }
        };
        for test in expression.predicates().iter().filter_map(Predicate::expression) {
            self.follow(test, &nodes);
            if self.applies_predicates && test.is_plain() {
                let mut trial = Self::new(self.layout, false);
                nodes.retain(|node| !trial.follow(test, &LayoutNodes::from([node.clone()])).is_empty());
            }
        }
        nodes
    }

    fn step(&mut self, step: &Step, context: &LayoutNodes) -> LayoutNodes {
        let starts = match step.axis {
            Axis::Child | Axis::Attribute => context,
            Axis::Parent => return self.parents(context),
            Axis::DescendantOrSelf => return self.with_descendants(context),
            Axis::Ancestor => return self.ancestors(step, context),
            Axis::Descendant => &self.with_descendants(context),
            Axis::FollowingSibling | Axis::PrecedingSibling => &self.parents(context),
        };
        let NodeTest::Name(test, offset) = &step.test else {
            let text = |node: &LayoutNode| match node {
                LayoutNode::Element(element) => {
                    Some(LayoutNode::Value(element.clone(), element.value_type(self.layout)?))
                }
                LayoutNode::Unknown => Some(LayoutNode::Unknown),
                LayoutNode::Document | LayoutNode::Value(..) => None,
            };
            return starts.iter().filter_map(text).collect();
        };
        let mut nodes = LayoutNodes::new();
        for start in starts {
            let names = self.matching_names(start, step.axis, test, *offset);
            nodes.extend(names.into_iter().filter_map(|name| self.enter(start, step.axis, &name)));
        }
        if nodes.is_empty() || starts.contains(&LayoutNode::Unknown) {
            nodes.extend(self.wildcard_or_miss(step.axis, test, *offset, starts));
        }
        if !nodes.is_empty() {
            self.found.insert(*offset);
        }
        if nodes.len() > MAX_EXACT_NODES { nodes.into_iter().map(without_ancestors).collect() } else { nodes }
    }

    fn names(&self, node: &LayoutNode, axis: Axis) -> Vec<&'a Name> {
        match (node, axis) {
            (LayoutNode::Element(element), Axis::Attribute) => {
                self.layout.tables[element.table].attribute_names(element.leaf.as_ref())
            }
            (LayoutNode::Element(ElementNode { table, leaf: None, .. }), _) => self.layout.child_names(*table),
            (LayoutNode::Document, axis) if axis != Axis::Attribute => self.layout.root_names(),
            _ => Vec::new(),
        }
    }

    /// Among names that differ only in their namespace, a test with no prefix means the element's namespace.
    fn matching_names(&mut self, start: &LayoutNode, axis: Axis, test: &NameTest, offset: usize) -> Vec<Name> {
        let mut names: Vec<Name> =
            self.names(start, axis).into_iter().filter(|name| test.accepts(name)).cloned().collect();
        if axis == Axis::Attribute && test.namespace.as_deref() == Some(XSI_NAMESPACE) {
            names.extend(test.local.as_ref().map(|local| Name::new(XSI_NAMESPACE, local)));
        }
        if let LayoutNode::Element(element) = start
            && test.is_unprefixed()
            && names.len() > 1
        {
            let preferred = if axis == Axis::Attribute { "" } else { &element.name(self.layout).namespace };
            if names.iter().any(|name| *name.namespace == *preferred) {
                names.retain(|name| *name.namespace == *preferred);
            } else if self.is_plain {
                let local = Quoted(&names[0].local);
                let reason =
                    format!("{local} could be any of {}; give it a prefix from [namespaces]", abbreviated_list(&names));
                self.error.get_or_insert(XPathError::new(offset, reason));
            }
        }
        names
    }

    fn enter(&self, start: &LayoutNode, axis: Axis, name: &Name) -> Option<LayoutNode> {
        let LayoutNode::Element(parent) = start else {
            let root = ElementNode { is_rooted: true, ..ElementNode::anywhere(self.layout.root(name)?) };
            return Some(LayoutNode::Element(root));
        };
        if axis == Axis::Attribute {
            let table = &self.layout.tables[parent.table];
            let column = table.column(parent.leaf.as_ref(), &ElementPart::Attribute(name.clone()));
            let column_type = column.map_or(ColumnType::Text, |column| table.columns[column].column_type);
            return Some(LayoutNode::Value(parent.clone(), column_type));
        }
        let mut child = parent.clone();
        if let Some(edge) = self.layout.edge(parent.table, name) {
            child.ancestors.push(parent.table);
            child.table = edge.table;
        } else {
            child.leaf = Some(name.clone());
        }
        Some(LayoutNode::Element(child))
    }

    /// Records a name that the layout lacks, unless a wildcard can match it and it resembles no declared name.
    fn wildcard_or_miss(
        &mut self,
        axis: Axis,
        test: &NameTest,
        offset: usize,
        starts: &LayoutNodes,
    ) -> Option<LayoutNode> {
        let first = starts.first()?;
        let local = test.local.as_deref().unwrap_or("*");
        let nearest =
            suggestion(local, starts.iter().flat_map(|start| self.names(start, axis)).map(|name| &*name.local));
        let mut elements = starts.iter().filter_map(LayoutNode::as_element);
        let has_wildcard = elements.any(|element| self.layout.tables[element.table].has_wildcard());
        if starts.contains(&LayoutNode::Unknown) || (nearest.is_empty() && has_wildcard) {
            return Some(LayoutNode::Unknown);
        }
        let tag = |element: &ElementNode| format!("<{}>", element.name(self.layout).local);
        let expected = match (first, axis) {
            (LayoutNode::Document, Axis::Child) => "root element".to_owned(),
            (LayoutNode::Element(element), Axis::Attribute) => format!("attribute of {}", tag(element)),
            (LayoutNode::Element(element), Axis::Descendant) => format!("element within {}", tag(element)),
            (LayoutNode::Element(element), _) if element.leaf.is_some() => {
                format!("child of {0}, since {0} has no child elements", tag(element))
            }
            (LayoutNode::Element(element), _) => format!("child of {}", tag(element)),
            (_, Axis::Attribute) => "attribute there".to_owned(),
            _ => "element there".to_owned(),
        };
        self.record_miss(axis, offset, local, &expected, &nearest);
        None
    }

    fn record_miss(&mut self, axis: Axis, offset: usize, local: &str, expected: &str, nearest: &str) {
        let mistake = XPathError::new(offset, format!("{} is no {expected}{nearest}", Quoted(local)));
        let element = (axis != Axis::Attribute).then(|| local.to_owned());
        self.missed.push(UnknownName { mistake, element, has_suggestion: !nearest.is_empty() });
    }

    fn parents(&self, context: &LayoutNodes) -> LayoutNodes {
        let parents = context.iter().cloned().flat_map(|node| match node {
            LayoutNode::Document => Vec::new(),
            LayoutNode::Unknown => vec![LayoutNode::Unknown],
            LayoutNode::Value(element, _) => vec![LayoutNode::Element(element)],
            LayoutNode::Element(element) => self.parents_of(element),
        });
        parents.collect()
    }

    fn parents_of(&self, mut element: ElementNode) -> Vec<LayoutNode> {
        if element.leaf.take().is_some() {
            return vec![LayoutNode::Element(element)];
        }
        if let Some(table) = element.ancestors.pop() {
            return vec![LayoutNode::Element(ElementNode { table, ..element })];
        }
        let parents = self.layout.tables.iter().enumerate().filter_map(|(index, table)| {
            let is_parent = !element.is_rooted && table.children.iter().any(|edge| edge.table == element.table);
            is_parent.then(|| LayoutNode::Element(ElementNode::anywhere(index)))
        });
        parents.chain(self.layout.roots.contains(&element.table).then_some(LayoutNode::Document)).collect()
    }

    fn ancestors(&mut self, step: &Step, context: &LayoutNodes) -> LayoutNodes {
        let NodeTest::Name(test, offset) = &step.test else { return LayoutNodes::new() };
        let mut ancestors = LayoutNodes::new();
        let mut frontier = context.clone();
        while !frontier.is_empty() {
            frontier = self.parents(&frontier).into_iter().filter(|node| ancestors.insert(node.clone())).collect();
        }
        let name_of = |node: &LayoutNode| Some(node.as_element()?.name(self.layout).clone());
        let names: Vec<Name> = ancestors.iter().filter_map(name_of).collect();
        ancestors.retain(|node| *node == LayoutNode::Unknown || name_of(node).is_some_and(|name| test.accepts(&name)));
        if !ancestors.is_empty() {
            self.found.insert(*offset);
        } else if !context.is_empty() {
            let local = test.local.as_deref().unwrap_or("*");
            let nearest = suggestion(local, names.iter().map(|name| &*name.local));
            self.record_miss(step.axis, *offset, local, "ancestor there", &nearest);
        }
        ancestors
    }

    fn with_descendants(&self, context: &LayoutNodes) -> LayoutNodes {
        let mut nodes = context.clone();
        let mut next = 0;
        while let Some(start) = nodes.get_index(next).cloned() {
            let children = self.names(&start, Axis::Child).into_iter();
            nodes.extend(children.filter_map(|name| self.enter(&start, Axis::Child, name)).map(without_ancestors));
            next += 1;
        }
        nodes
    }
}

fn without_ancestors(mut node: LayoutNode) -> LayoutNode {
    if let LayoutNode::Element(element) | LayoutNode::Value(element, _) = &mut node {
        element.ancestors.clear();
        element.is_rooted = false;
    }
    node
}
