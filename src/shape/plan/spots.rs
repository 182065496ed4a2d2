//! Follows an expression through the layout, for the types of its nodes and the names that lead nowhere.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::problem::{Quoted, some_of, suggestion};
use crate::read::model::Name;
use crate::read::xml::XSI_NAMESPACE;
use crate::shape::layout::{Layout, Part};
use crate::shape::xpath::{Axis, Expr, Mistake, NameTest, NodeTest, Predicate, Step};
use crate::value::ColumnType;

/// Past this many, spots forget how they were reached.
const MAX_EXACT_SPOTS: usize = 3000;

/// Where a node can be, in terms of the layout.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Spot {
    Document,
    Element(ElementSpot),
    /// An attribute or a text, with its type.
    Value(ElementSpot, ColumnType),
    /// Within a wildcard, where anything can be.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ElementSpot {
    /// The tables of the elements above `table`, as far up as they are known.
    pub above: Vec<usize>,
    /// They start with a root.
    pub is_rooted: bool,
    pub table: usize,
    /// It is this simple child of the table's element.
    pub leaf: Option<Name>,
}

impl ElementSpot {
    fn anywhere(table: usize) -> Self {
        Self { above: Vec::new(), is_rooted: false, table, leaf: None }
    }

    /// `None` if it has neither a text nor children.
    pub fn value_type(&self, layout: &Layout) -> Option<ColumnType> {
        let table = &layout.tables[self.table];
        let own = table.column(self.leaf.as_ref(), &Part::Text).map(|column| table.columns[column].column_type);
        let has_children = self.leaf.is_none() && (table.has_wildcard() || !layout.child_names(self.table).is_empty());
        own.or(has_children.then_some(ColumnType::Text))
    }

    pub fn name<'a>(&'a self, layout: &'a Layout) -> &'a Name {
        self.leaf.as_ref().unwrap_or(&layout.tables[self.table].element)
    }
}

pub type Spots = IndexSet<Spot>;

/// It may follow one expression from several contexts, and a name need be found from only one.
pub struct Explorer<'a> {
    layout: &'a Layout,
    /// A name that could mean several namespaces is a mistake.
    pub is_plain: bool,
    /// The offsets of the names that lead somewhere.
    found: HashSet<usize>,
    missed: Vec<Mistake>,
    /// What can never work, whatever later files bring.
    pub wrong: Option<Mistake>,
}

impl<'a> Explorer<'a> {
    pub fn new(layout: &'a Layout, is_plain: bool) -> Self {
        Self { layout, is_plain, found: HashSet::new(), missed: Vec::new(), wrong: None }
    }

    /// The names that the layout lacks.
    pub fn unknown(&self) -> impl Iterator<Item = &Mistake> {
        self.missed.iter().filter(|mistake| !self.found.contains(&mistake.offset))
    }

    pub fn follow(&mut self, expression: &Expr, context: &Spots) -> Spots {
        let spots = match expression {
            Expr::Context => context.clone(),
            Expr::Root => context.first().map(|_| Spot::Document).into_iter().collect(),
            Expr::Step(step) => self.step(step, context),
            Expr::Path { stages, .. } => stages.iter().fold(context.clone(), |spots, stage| self.follow(stage, &spots)),
            _ => {
                let each: Vec<Spots> = expression.operands().iter().map(|own| self.follow(own, context)).collect();
                let conditions = usize::from(matches!(expression, Expr::If(_)));
                each.into_iter().skip(conditions).flatten().filter(|_| expression.may_select_nodes()).collect()
            }
        };
        for test in expression.predicates().iter().filter_map(Predicate::expression) {
            self.follow(test, &spots);
        }
        spots
    }

    fn step(&mut self, step: &Step, context: &Spots) -> Spots {
        let deep;
        let starts = match step.axis {
            Axis::Child | Axis::Attribute => context,
            Axis::Parent => return self.parents(context),
            Axis::DescendantOrSelf => return self.with_descendants(context),
            Axis::Ancestor => return self.ancestors(step, context),
            Axis::Descendant => {
                deep = self.with_descendants(context);
                &deep
            }
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                deep = self.parents(context);
                &deep
            }
        };
        let NodeTest::Name(test, offset) = &step.test else {
            let text = |spot: &Spot| match spot {
                Spot::Element(own) => Some(Spot::Value(own.clone(), own.value_type(self.layout)?)),
                other => Some(other.clone()).filter(|other| *other == Spot::Unknown),
            };
            return starts.iter().filter_map(text).collect();
        };
        let mut spots = Spots::new();
        for start in starts {
            let names = self.names(start, step.axis);
            let chosen = self.choose(start, &names, step.axis, test, *offset);
            spots.extend(chosen.into_iter().filter_map(|name| self.enter(start, step.axis, &name)));
        }
        if spots.is_empty() || starts.contains(&Spot::Unknown) {
            spots.extend(self.miss(step, starts));
        }
        self.found.extend((!spots.is_empty()).then_some(*offset));
        if spots.len() > MAX_EXACT_SPOTS { spots.into_iter().map(forget_route).collect() } else { spots }
    }

    fn names(&self, spot: &Spot, axis: Axis) -> Vec<&'a Name> {
        match (spot, axis) {
            (Spot::Element(own), Axis::Attribute) => self.layout.tables[own.table].attribute_names(own.leaf.as_ref()),
            (Spot::Element(ElementSpot { table, leaf: None, .. }), _) => self.layout.child_names(*table),
            (Spot::Document, axis) if axis != Axis::Attribute => self.layout.root_names(),
            _ => Vec::new(),
        }
    }

    /// Among names that differ in their namespace alone, one with no prefix means that in the element's own.
    fn choose(&mut self, start: &Spot, names: &[&Name], axis: Axis, test: &NameTest, offset: usize) -> Vec<Name> {
        let mut matching: Vec<Name> =
            names.iter().filter(|name| test.accepts(name)).map(|&name| name.clone()).collect();
        if axis == Axis::Attribute && test.namespace.as_deref() == Some(XSI_NAMESPACE) {
            matching.extend(test.local.as_ref().map(|local| Name::new(XSI_NAMESPACE, local)));
        }
        let (Spot::Element(element), true) = (start, test.is_unprefixed() && matching.len() > 1) else {
            return matching;
        };
        let usual = if axis == Axis::Attribute { "" } else { &element.name(self.layout).namespace };
        if matching.iter().any(|name| *name.namespace == *usual) {
            matching.retain(|name| *name.namespace == *usual);
        } else if self.is_plain {
            let (local, all) = (Quoted(&matching[0].local), some_of(&matching));
            let reason = format!("{local} could be any of {all}; give it a prefix from [namespaces]");
            self.wrong.get_or_insert(Mistake::new(offset, reason));
        }
        matching
    }

    fn enter(&self, start: &Spot, axis: Axis, name: &Name) -> Option<Spot> {
        let Spot::Element(own) = start else {
            let root = ElementSpot { is_rooted: true, ..ElementSpot::anywhere(self.layout.root(name)?) };
            return Some(Spot::Element(root));
        };
        if axis == Axis::Attribute {
            let table = &self.layout.tables[own.table];
            let column = table.column(own.leaf.as_ref(), &Part::Attribute(name.clone()));
            return Some(Spot::Value(
                own.clone(),
                column.map_or(ColumnType::Text, |own| table.columns[own].column_type),
            ));
        }
        Some(Spot::Element(match self.layout.edge(own.table, name) {
            Some(edge) => {
                ElementSpot { above: [&own.above[..], &[own.table]].concat(), table: edge.table, ..own.clone() }
            }
            None => ElementSpot { leaf: Some(name.clone()), ..own.clone() },
        }))
    }

    /// Notes a name that the layout lacks, unless a wildcard can have it and it is like no declared one.
    fn miss(&mut self, step: &Step, starts: &Spots) -> Option<Spot> {
        let (NodeTest::Name(test, offset), Some(first)) = (&step.test, starts.first()) else { return None };
        let local = test.local.as_deref().unwrap_or("*");
        let known: Vec<&Name> = starts.iter().flat_map(|start| self.names(start, step.axis)).collect();
        let nearest = suggestion(local, known.iter().map(|name| &*name.local));
        let is_open = |spot: &Spot| matches!(spot, Spot::Element(own) if self.layout.tables[own.table].has_wildcard());
        if starts.contains(&Spot::Unknown) || (nearest.is_empty() && starts.iter().any(is_open)) {
            return Some(Spot::Unknown);
        }
        let element = |own: &ElementSpot| format!("<{}>", own.name(self.layout).local);
        let what = match (first, step.axis) {
            (Spot::Document, Axis::Child) => "root element".to_owned(),
            (Spot::Element(own), Axis::Attribute) => format!("attribute of {}", element(own)),
            (Spot::Element(own), Axis::Descendant) => format!("element within {}", element(own)),
            (Spot::Element(own @ ElementSpot { leaf: Some(_), .. }), _) => {
                format!("child of {0}, since {0} has no child elements", element(own))
            }
            (Spot::Element(own), _) => format!("child of {}", element(own)),
            (_, Axis::Attribute) => "attribute there".to_owned(),
            _ => "element there".to_owned(),
        };
        self.missed.push(Mistake::new(*offset, format!("{} is no {what}{nearest}", Quoted(local))));
        None
    }

    fn parents(&self, context: &Spots) -> Spots {
        let mut spots = Spots::new();
        for spot in context {
            match spot.clone() {
                Spot::Document => {}
                Spot::Unknown => drop(spots.insert(Spot::Unknown)),
                Spot::Value(own, _) => drop(spots.insert(Spot::Element(own))),
                Spot::Element(own) => spots.extend(self.parents_of(own)),
            }
        }
        spots
    }

    fn parents_of(&self, mut own: ElementSpot) -> Vec<Spot> {
        if own.leaf.take().is_some() {
            return vec![Spot::Element(own)];
        }
        if let Some(table) = own.above.pop() {
            return vec![Spot::Element(ElementSpot { table, ..own })];
        }
        let tables = self.layout.tables.iter().enumerate().filter(|_| !own.is_rooted);
        let holders = tables.filter(|(_, table)| table.children.iter().any(|edge| edge.table == own.table));
        let holders = holders.map(|(table, _)| Spot::Element(ElementSpot::anywhere(table)));
        holders.chain(self.layout.roots.contains(&own.table).then_some(Spot::Document)).collect()
    }

    fn ancestors(&mut self, step: &Step, context: &Spots) -> Spots {
        let (mut all, mut latest) = (Spots::new(), context.clone());
        while !latest.is_empty() {
            latest = self.parents(&latest).into_iter().filter(|spot| all.insert(spot.clone())).collect();
        }
        let NodeTest::Name(test, offset) = &step.test else { return Spots::new() };
        let name_of =
            |spot: &Spot| if let Spot::Element(own) = spot { Some(own.name(self.layout).clone()) } else { None };
        let names: Vec<Name> = all.iter().filter_map(name_of).collect();
        all.retain(|spot| *spot == Spot::Unknown || name_of(spot).is_some_and(|name| test.accepts(&name)));
        if !all.is_empty() {
            self.found.insert(*offset);
        } else if !context.is_empty() {
            let local = test.local.as_deref().unwrap_or("*");
            let nearest = suggestion(local, names.iter().map(|name| &*name.local));
            self.missed.push(Mistake::new(*offset, format!("{} is no ancestor there{nearest}", Quoted(local))));
        }
        all
    }

    fn with_descendants(&self, context: &Spots) -> Spots {
        let (mut all, mut next) = (context.clone(), 0);
        while let Some(start) = all.get_index(next).cloned() {
            let children = self.names(&start, Axis::Child).into_iter();
            all.extend(children.filter_map(|name| self.enter(&start, Axis::Child, name)).map(forget_route));
            next += 1;
        }
        all
    }
}

fn forget_route(spot: Spot) -> Spot {
    let forget = |own: ElementSpot| ElementSpot { leaf: own.leaf, ..ElementSpot::anywhere(own.table) };
    match spot {
        Spot::Element(own) => Spot::Element(forget(own)),
        Spot::Value(own, column_type) => Spot::Value(forget(own), column_type),
        other => other,
    }
}
