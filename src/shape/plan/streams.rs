//! The inputs of a table that is filled from XML, each with the streams that the mapper makes for it.

use super::columns::Mapped;
use super::path::leads_to;
use super::resolve::Resolver;
use super::written::{Element, Planner};
use super::{Field, Input, Link, Pick, Route, Selection, Selector, Source, Stream, TablePlan};
use crate::shape::table::TableName;

/// A table as far as it is planned when its inputs are made.
pub(super) struct Draft<'a> {
    pub name: &'a TableName,
    pub columns: &'a [Mapped],
    /// Those that a table of the user's has no place for, but may have by the time of the merge.
    pub spare_columns: &'a [Mapped],
    pub parent: Option<usize>,
}

impl Planner<'_> {
    /// The input for the table's element with this index.
    pub(super) fn element_input(&self, table: &Draft<'_>, index: usize, element: &Element) -> Input {
        let (route, leaf) = (&element.route, Resolver { layout: self.layout }.leaf(&element.place));
        let record = self.record_step(element);
        let parent = table.parent.and_then(|parent| self.parent_link(parent, element));
        let parent_step = parent.as_ref().and_then(|link| Some(link.element.selector.as_ref()?.from));
        let below_parent = parent_step.and_then(|step| route.steps[step + 1..].split_last());
        let is_only_repeat =
            below_parent.is_some_and(|(own, between)| own.tests.is_empty() && between.iter().all(|step| !step.repeats));

        let root = &self.layout.tables[route.steps[0].table].element;
        let name = format!("{} from {} under {root}", table.name, element.from);
        let mapped = table.columns.iter().chain(table.spare_columns).flat_map(|mapped| mapped.sources[index].fields());
        let fields = parent.iter().map(|link| &link.element).chain(mapped);
        Input {
            rows: Stream::new(name, Some(Selection { route: route.clone(), leaf, record }), fields),
            scopes: None,
            sources: table.columns.iter().map(|mapped| mapped.sources[index].clone()).collect(),
            path: element.names.iter().map(|name| format!("/{}", name.local)).collect(),
            is_in_record: record.is_some(),
            has_own_records: parent_step.is_some_and(|step| record > Some(step)),
            has_given_positions: leaf == 0 && is_only_repeat,
            parent,
        }
    }

    /// The index of the route's step that is the record.
    fn record_step(&self, element: &Element) -> Option<usize> {
        let unit: Vec<&str> = self.settings.rejected_unit.as_ref()?.split('/').skip(1).collect();
        let own = element.names.iter().take(unit.len().min(element.route.steps.len()));
        own.map(|name| name.local.as_str()).eq(unit.iter().copied()).then(|| unit.len().checked_sub(1))?
    }

    fn parent_link(&self, parent: usize, element: &Element) -> Option<Link> {
        let outer = self.from_paths[parent].iter().filter(|outer| leads_to(outer, &element.names)).map(Vec::len);
        // Where a parent's element recurs, a child belongs to the nearest above it.
        let levels = outer.max_by_key(|&levels| (levels < element.names.len(), levels))?;
        let key = if levels == element.names.len() {
            Resolver { layout: self.layout }.key(element.place.clone())
        } else {
            Selector::at_step(levels - 1, Pick::Key { leaf: 0 })
        };
        let tables = |route: &Route| route.steps.iter().map(|step| step.table).collect::<Vec<usize>>();
        let takes_all = |own: &Selection| {
            !own.route.has_tests()
                && key.pick == Pick::Key { leaf: own.leaf }
                && tables(&own.route) == tables(&element.route)[..=key.from]
        };
        let is_certain = self.tables[parent].inputs.iter().filter_map(|own| own.rows.selection.as_ref()).any(takes_all);
        Some(Link { table: parent, element: Field::selected("parent".to_owned(), key), is_certain })
    }
}

/// Gives each input the stream of its scopes, where a load deletes within scopes whose values all stand above the rows.
pub(super) fn add_scope_streams(table: &mut TablePlan) {
    let scope = table.scope().to_vec();
    if scope.is_empty() || !table.deletes_in_scope() {
        return;
    }
    for input in &mut table.inputs {
        let Some(Selection { route, leaf, record }) = &input.rows.selection else { continue };
        let sources = || scope.iter().map(|&index| &input.sources[index]);
        let depth = sources().flat_map(Source::selectors).map(|selector| selector.from).max().unwrap_or(0);
        let is_above_rows = depth < route.depth() || *leaf > 0;
        if !is_above_rows || sources().any(|source| matches!(source, Source::Null)) {
            continue;
        }
        let mut steps = route.steps[..=depth].to_vec();
        if depth == route.depth() {
            // These ask for the simple child that the rows are made of.
            steps[depth].tests.clear();
        }
        let selection = Selection { route: Route { steps }, leaf: 0, record: record.filter(|&step| step <= depth) };
        let name = format!("scopes of {}", input.rows.name);
        input.scopes = Some(Stream::new(name, Some(selection), sources().flat_map(Source::fields)));
    }
}
