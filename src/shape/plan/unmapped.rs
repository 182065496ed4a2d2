//! Finds the data that a written plan leaves behind.

use std::collections::HashSet;

use super::{Field, Plan, Route, Step, Test};
use crate::error::Result;
use crate::shape::layout::{Column, Layout, Table, Tally};

/// Bounds the walk through types that stand in many places.
const MAX_PLACES: usize = 10_000;

/// Takes a route and some columns of its last table. Returns those that hold a value there, or `None` if it has no rows.
pub type Probe<'a> = &'a mut dyn FnMut(&Route, Vec<usize>) -> Result<Option<Vec<usize>>>;

/// The paths that hold a value in the staged rows but that no column reads, less those that are `known` already.
/// The tally tells of types and not of paths, so `probe` is asked about a type that stands in several places.
pub fn unmapped_paths(
    plan: &Plan,
    (layout, tally): (&Layout, &Tally),
    known: &HashSet<String>,
    probe: Probe<'_>,
) -> Result<Vec<String>> {
    let used = used_columns(plan);
    let mut pending: Vec<Vec<usize>> =
        layout.roots.iter().filter(|&&root| tally.has_edge(None, root)).map(|&root| vec![root]).collect();
    let (mut paths, mut next) = (Vec::new(), 0);
    while let Some(chain) = pending.get(next).filter(|_| next < MAX_PLACES).cloned() {
        next += 1;
        let Some((&table, counted)) = chain.last().and_then(|table| tally.0.get_key_value(table)) else { continue };
        let unread = counted.filled.iter().filter(|&&column| !used.contains(&(chain.clone(), column)));
        // A column whose element has since got a table only repeats what is in that.
        let is_copy = |column: &Column| column.child.as_ref().is_some_and(|child| layout.edge(table, child).is_some());
        let path = |column: usize| format!("{}{}", layout.path(&chain), layout.tables[table].columns[column].path());
        let is_data = |&column: &usize| layout.tables[table].columns.get(column).is_some_and(|own| !is_copy(own));
        let mut unread: Vec<usize> =
            unread.copied().filter(is_data).filter(|&own| !known.contains(&path(own))).collect();
        if !unread.is_empty() && chain.iter().any(|&table| tally.has_several_parents(table)) {
            let route = Route { steps: chain.iter().map(|&table| Step::to(table, true)).collect(), from_root: true };
            let Some(filled) = probe(&route, unread)? else { continue };
            unread = filled;
        }
        paths.extend(unread.into_iter().map(path));
        // A recursive element is followed one level further than the plan reads it.
        let is_open = |child: usize| !chain.contains(&child) || used.iter().any(|(read, _)| read.starts_with(&chain));
        let children = layout.tables[table]
            .children
            .iter()
            .map(|edge| edge.table)
            .filter(|&child| tally.has_edge(Some(table), child) && is_open(child));
        pending.extend(children.map(|child| [chain.as_slice(), &[child]].concat()));
    }
    Ok(paths)
}

/// The elements whose `_extra` a plan carries into a main table.
#[derive(Debug, Default)]
pub struct ExtraColumns {
    layout: Layout,
    chains: HashSet<Vec<usize>>,
}

impl ExtraColumns {
    pub fn of(plan: &Plan, layout: Layout) -> Self {
        let used = used_columns(plan).into_iter().filter(|&(_, column)| column == Table::EXTRA);
        Self { layout, chains: used.map(|(chain, _)| chain).collect() }
    }

    /// Whether undeclared content at a path reaches a main table. It is staged with the nearest element that has a row.
    pub fn keep(&self, path: &str) -> bool {
        let mut chain: Vec<usize> = Vec::new();
        for step in path.split('/').skip(1) {
            let candidates = match chain.last() {
                Some(&parent) => self.layout.tables[parent].children.iter().map(|edge| edge.table).collect(),
                None => self.layout.roots.clone(),
            };
            match candidates.into_iter().find(|&table| &*self.layout.tables[table].element.local == step) {
                Some(table) => chain.push(table),
                None => break,
            }
        }
        self.chains.contains(&chain)
    }
}

/// Each column that is read, with the chain of tables from the root to its own.
fn used_columns(plan: &Plan) -> HashSet<(Vec<usize>, usize)> {
    let mut used = HashSet::new();
    let mut note = |steps: Vec<&Step>, guard: &[Test], field: Option<Field>| {
        let chain: Vec<usize> = steps.iter().map(|step| step.table).collect();
        let tests =
            steps.iter().enumerate().flat_map(|(depth, step)| step.tests.iter().map(move |test| (depth + 1, test)));
        for (depth, test) in tests.chain(guard.iter().map(|test| (chain.len(), test))) {
            if let Test::Equals { child, column, .. } = test {
                used.insert((chain[..depth].iter().chain(child).copied().collect(), *column));
            }
        }
        if let Some(Field::Column(column)) = field {
            used.insert((chain, column));
        }
    };
    for input in plan.tables.iter().flat_map(|table| &table.inputs) {
        note(input.route.steps.iter().collect(), &[], None);
        for selector in input.sources.iter().flat_map(|source| source.selectors()) {
            note(
                input.route.steps[..=selector.from].iter().chain(&selector.steps).collect(),
                &selector.guard,
                Some(selector.field),
            );
        }
    }
    used
}
