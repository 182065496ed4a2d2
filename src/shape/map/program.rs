//! A plan's streams, compiled: each one's horizon, and what the tree must keep for it.

use super::places::{PlaceId, Places};
use crate::error::{Error, Result};
use crate::shape::layout::{Layout, Part};
use crate::shape::plan::{Pick, Selection, Selector, Step, Stream, Test};
use crate::value::{Converter, Rows};

/// A [`Test`] that is ready to run.
pub enum Check {
    /// It is the n-th of its siblings of the same name.
    Position(u32),
    /// It is the n-th of those that pass the checks before this one.
    Rank(u32),
    /// The column, of the element itself or of any of its children in a place, has the one value in `value`.
    Equals {
        child: Option<PlaceId>,
        column: usize,
        value: Rows,
    },
    Present(Vec<usize>),
    Never,
}

/// From an element to those of its children in a place that pass the checks.
pub struct Hop {
    pub place: PlaceId,
    pub checks: Vec<Check>,
}

pub struct FieldProgram<'a> {
    pub name: &'a str,
    /// The depth of the element on the row's route that it starts from.
    pub anchor: usize,
    pub hops: Vec<Hop>,
    pub guard: Vec<Check>,
    pub pick: Pick,
    /// More than one value is a problem.
    pub may_give_several: bool,
}

pub struct Program<'a> {
    /// From the root to the rows' elements.
    pub route: Vec<Hop>,
    /// The depth of the element at whose end the rows are made.
    pub horizon: usize,
    pub leaf: usize,
    pub is_in_record: bool,
    pub fields: Vec<FieldProgram<'a>>,
}

pub struct Compiler<'c, 'a> {
    pub layout: &'a Layout,
    pub converter: &'c Converter,
    pub places: &'c mut Places<'a>,
}

/// A place, and whether its elements have ended by the time that they are read.
#[derive(Clone, Copy)]
struct Reached {
    place: PlaceId,
    table: usize,
    is_in_tree: bool,
}

impl<'a> Compiler<'_, 'a> {
    pub fn compile(&mut self, stream: &'a Stream) -> Result<Program<'a>> {
        let not_xml = || Error::broken(format_args!("the rows of {} do not come from XML", stream.name));
        let selection = stream.selection.as_ref().ok_or_else(not_xml)?;
        let selectors = stream.fields.iter().map(|field| field.selector.as_ref().ok_or_else(not_xml));
        let selectors: Vec<&Selector> = selectors.collect::<Result<_>>()?;
        let horizon = self.horizon(selection, &selectors);

        let (mut route, mut path) = (Vec::new(), Vec::<Reached>::new());
        for (depth, step) in selection.route.steps.iter().enumerate() {
            let parent = path.last().map_or(Places::DOCUMENT, |parent| parent.place);
            let reached = self.reach(parent, step.table, depth > horizon);
            route.push(Hop { place: reached.place, checks: self.checks(reached, &step.tests) });
            path.push(reached);
        }
        let mut fields = Vec::new();
        for (field, selector) in stream.fields.iter().zip(selectors) {
            fields.push(self.field(&field.name, selector, path[selector.from]));
        }
        Ok(Program { route, horizon, leaf: selection.leaf, is_in_record: selection.record.is_some(), fields })
    }

    fn horizon(&self, selection: &Selection, selectors: &[&Selector]) -> usize {
        let steps = &selection.route.steps;
        let tested = steps.iter().position(|step| !self.are_settled_by_start_tag(step.table, &step.tests));
        let waiting = selectors.iter().filter(|own| !self.is_in_start_tag(own, steps[own.from].table));
        waiting.map(|selector| selector.from).chain(tested).fold(selection.route.depth(), usize::min)
    }

    fn is_in_start_tag(&self, selector: &Selector, table: usize) -> bool {
        let is_known = match selector.pick {
            Pick::Column(column) => selector.steps.is_empty() && self.is_own_attribute(table, column),
            Pick::Key { .. } => selector.steps.is_empty(),
        };
        is_known && self.are_settled_by_start_tag(table, &selector.guard)
    }

    fn are_settled_by_start_tag(&self, table: usize, tests: &[Test]) -> bool {
        tests.iter().enumerate().all(|(index, test)| match test {
            Test::Position(_) => index == 0,
            Test::Equals { child, column, .. } => child.is_none() && self.is_own_attribute(table, *column),
            Test::Present(_) => false,
            Test::Never => true,
        })
    }

    fn is_own_attribute(&self, table: usize, column: usize) -> bool {
        let column = &self.layout.tables[table].columns[column];
        column.child.is_none() && matches!(column.part, Part::Attribute(_) | Part::Type)
    }

    fn field(&mut self, name: &'a str, selector: &Selector, anchor: Reached) -> FieldProgram<'a> {
        let (mut hops, mut last) = (Vec::new(), anchor);
        for step in &selector.steps {
            last = self.reach(last.place, step.table, true);
            hops.push(Hop { place: last.place, checks: self.checks(last, &step.tests) });
        }
        if let Pick::Column(column) = selector.pick {
            self.read(last, column);
        }
        FieldProgram {
            name,
            anchor: selector.from,
            hops,
            guard: self.checks(last, &selector.guard),
            pick: selector.pick,
            may_give_several: selector.steps.iter().any(Step::may_give_several),
        }
    }

    fn reach(&mut self, parent: PlaceId, table: usize, is_in_tree: bool) -> Reached {
        let place = self.places.ensure(parent, table);
        self.places.get_mut(place).is_retained |= is_in_tree;
        Reached { place, table, is_in_tree }
    }

    fn read(&mut self, element: Reached, column: usize) {
        if element.is_in_tree {
            self.places.get_mut(element.place).keep(column);
        }
    }

    fn checks(&mut self, element: Reached, tests: &[Test]) -> Vec<Check> {
        let check = |(index, test): (usize, &Test)| match test {
            Test::Position(position) if index == 0 => Check::Position(*position),
            Test::Position(rank) => Check::Rank(*rank),
            Test::Equals { child, column, text } => {
                let child = child.map(|table| self.reach(element.place, table, true));
                self.equals(child.unwrap_or(element), *column, text).map_or(Check::Never, |value| Check::Equals {
                    child: child.map(|child| child.place),
                    column: *column,
                    value,
                })
            }
            Test::Present(columns) => {
                columns.iter().for_each(|&column| self.read(element, column));
                Check::Present(columns.clone())
            }
            Test::Never => Check::Never,
        };
        tests.iter().enumerate().map(check).collect()
    }

    /// The value that a text denotes in a column. `None` if no value there can equal it.
    fn equals(&mut self, element: Reached, column: usize, text: &str) -> Option<Rows> {
        let column_type = self.layout.tables[element.table].columns[column].column_type;
        let mut value = Rows::new(1);
        value.push(self.converter.convert(text, column_type, &mut None).ok()?);
        self.read(element, column);
        Some(value)
    }
}
