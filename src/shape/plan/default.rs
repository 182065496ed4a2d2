//! The plan of a feed with no `[tables]`: a table for each element type that is not folded, appended to.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{ColumnPlan, Field, Input, Mode, Owner, Plan, Route, Selector, Source, Step, TablePlan};
use crate::shape::layout::{Folded, Layout, Tally};
use crate::shape::table::{ForeignKey, TableName, TableSpec};
use crate::value::ColumnType;

/// The plan for the rows that `tally` counts. New columns are given their names in `layout`.
pub fn default_plan(layout: &mut Layout, tally: &Tally, foreign_keys: bool) -> Plan {
    // From the roots down, so that a table with one parent comes after it.
    // The records of a retry count as roots, since their parents are in the main tables already.
    let mut order: IndexSet<usize> =
        tally.0.keys().copied().filter(|&top| top < layout.tables.len() && tally.has_edge(None, top)).collect();
    let mut next = 0;
    while let Some(&table) = order.get_index(next) {
        order.extend(
            layout.tables[table]
                .children
                .iter()
                .map(|edge| edge.table)
                .filter(|&child| tally.has_edge(Some(table), child)),
        );
        next += 1;
    }
    let parents = layout.parents();
    let mut plan = Plan::default();
    for table in order {
        let routes = Routes { parents: &parents, tally }.to(table);
        if !routes.is_empty() {
            plan.tables.push(table_plan(layout, &parents, table, tally, foreign_keys, routes));
        }
    }
    plan
}

/// The main table of an element type, with no rows to load.
pub fn default_table(layout: &mut Layout, table: usize) -> TablePlan {
    table_plan(layout, &layout.parents(), table, &Tally::default(), false, Vec::new())
}

/// The same, with an input that shows where each column comes from. `parents` are the layout's.
pub fn default_table_to_make(layout: &mut Layout, parents: &Parents, table: usize, foreign_keys: bool) -> TablePlan {
    table_plan(layout, parents, table, &Tally::default(), foreign_keys, vec![(route(&[table], false), None)])
}

/// A route, and the index of its step whose row is the parent in the main tables.
type Way = (Route, Option<usize>);
type Parents = [Vec<(usize, bool)>];

fn table_plan(
    layout: &mut Layout,
    parents: &Parents,
    table: usize,
    tally: &Tally,
    foreign_keys: bool,
    ways: Vec<Way>,
) -> TablePlan {
    let name = layout.tables[table].main_name.clone();
    let hosts: Vec<String> =
        hosts_above(layout, parents, table).into_iter().map(|host| layout.tables[host].main_name.clone()).collect();
    let is_filled =
        |folded: &Folded| tally.0.get(&folded.table).is_some_and(|counted| counted.filled.contains(&folded.column));
    let mut folded = layout.folded_columns(table);
    folded.retain(|each| !layout.tables[each.table].columns[each.column].on_demand || is_filled(each));
    let names = layout.name_folded(&name, &folded);
    let system = [
        ("_id", ColumnType::BigInt, true),
        ("_parent_id", ColumnType::BigInt, !hosts.is_empty()),
        ("_parent_table", ColumnType::Text, hosts.len() > 1),
        ("_load_id", ColumnType::BigInt, true),
        ("_pos", ColumnType::Integer, !hosts.is_empty()),
    ];
    let system = system.into_iter().filter(|&(.., applies)| applies);
    let own = names
        .into_iter()
        .zip(&folded)
        .map(|(name, each)| (name, layout.tables[each.table].columns[each.column].column_type));
    let columns: Vec<(String, ColumnType)> =
        system.clone().map(|(name, column_type, _)| (name.to_owned(), column_type)).chain(own).collect();
    let staged = |selector: Selector| Source::Staged(selector, String::new());
    let input = |(route, host): Way| {
        let from = route.depth();
        let system = system.clone().map(|(name, ..)| match (name, host) {
            ("_parent_id", Some(host)) => staged(Selector::system(host, "_id")),
            ("_parent_table", Some(host)) => Source::Constant(layout.tables[route.steps[host].table].main_name.clone()),
            ("_parent_table", None) => Source::Null,
            _ => staged(Selector::system(from, name)),
        });
        let own = folded.iter().map(|each| {
            let steps = each.route.iter().map(|&table| Step::to(table, false)).collect();
            staged(Selector { from, steps, guard: Vec::new(), field: Field::Column(each.column) })
        });
        Input { sources: system.chain(own).collect(), route, leaf: 0, parent: None, record: None, path: String::new() }
    };
    let mut spec = TableSpec::new(TableName::plain(&name), columns.clone());
    spec.indexes.extend((!hosts.is_empty()).then(|| vec!["_parent_id".to_owned()]));
    // Within a recursive table, rows do not go in parents first.
    if let ([parent], true) = (hosts.as_slice(), foreign_keys && !hosts.contains(&name)) {
        spec.foreign_keys.push(ForeignKey {
            column: "_parent_id".to_owned(),
            table: TableName::plain(parent),
            key: "_id".to_owned(),
        });
    }
    TablePlan {
        name: spec.name.clone(),
        owner: Owner::Ours(spec),
        roots: Vec::new(),
        history: None,
        is_referred_to: false,
        chunking: None,
        inputs: ways.into_iter().map(input).collect(),
        columns: columns.into_iter().map(|(name, column_type)| ColumnPlan::new(&name, column_type)).collect(),
        mode: Mode::Copy { parents: hosts },
    }
}

/// The element types whose main tables can hold the parents of a table's rows.
fn hosts_above(layout: &Layout, parents: &Parents, table: usize) -> BTreeSet<usize> {
    let mut reached: IndexSet<usize> =
        parents[table].iter().filter(|(_, folded)| !folded).map(|&(parent, _)| parent).collect();
    let mut next = 0;
    while let Some(&inner) = reached.get_index(next) {
        reached.extend(parents[inner].iter().filter(|(_, folded)| *folded).map(|&(parent, _)| parent));
        next += 1;
    }
    reached
        .into_iter()
        .filter(|each| layout.roots.contains(each) || parents[*each].iter().any(|(_, folded)| !folded))
        .collect()
}

/// Finds the ways to a table's rows, along the edges that the staged rows really have.
struct Routes<'a> {
    parents: &'a Parents,
    tally: &'a Tally,
}

impl Routes<'_> {
    fn to(&self, table: usize) -> Vec<Way> {
        let mut ways: Vec<Way> =
            self.tally.has_edge(None, table).then(|| (route(&[table], true), None)).into_iter().collect();
        for (parent, _) in self.seen(table).filter(|(_, folded)| !folded) {
            self.climb(vec![parent, table], &mut ways);
        }
        ways
    }

    /// Goes up from the first of `chain` through the folds, to the rows that have a main table.
    fn climb(&self, chain: Vec<usize>, ways: &mut Vec<Way>) {
        let top = chain[0];
        if self.seen(top).all(|(_, folded)| !folded) {
            return ways.push((route(&chain, false), Some(0)));
        }
        ways.extend(self.tally.has_edge(None, top).then(|| (route(&chain, true), Some(0))));
        for (parent, folded) in self.seen(top) {
            let longer = [&[parent], chain.as_slice()].concat();
            if folded { self.climb(longer, ways) } else { ways.push((route(&longer, false), Some(1))) }
        }
    }

    fn seen(&self, table: usize) -> impl Iterator<Item = (usize, bool)> {
        self.parents[table].iter().copied().filter(move |&(parent, _)| self.tally.has_edge(Some(parent), table))
    }
}

fn route(chain: &[usize], from_root: bool) -> Route {
    Route { steps: chain.iter().map(|&table| Step::to(table, true)).collect(), from_root }
}
