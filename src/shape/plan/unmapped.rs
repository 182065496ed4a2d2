//! Which columns of the layout a written plan reads, and so which data it leaves behind.

use std::collections::HashSet;

use super::{Pick, Plan, Source, Step, Test};
use crate::shape::layout::{Layout, Table};

/// Each column that is read, with the chain of tables from the root to its own.
#[derive(Debug, Default)]
pub struct UsedColumns(HashSet<(Vec<usize>, usize)>);

impl UsedColumns {
    pub fn of(plan: &Plan) -> Self {
        let mut used = Self::default();
        for input in plan.tables.iter().flat_map(|table| &table.inputs) {
            let Some(route) = input.rows.selection.as_ref().map(|selection| &selection.route) else { continue };
            used.note(&route.steps, &[], None);
            for selector in input.sources.iter().flat_map(Source::selectors) {
                let steps = [&route.steps[..=selector.from], &selector.steps].concat();
                used.note(&steps, &selector.guard, Some(selector.pick));
            }
        }
        used
    }

    fn note(&mut self, steps: &[Step], guard: &[Test], pick: Option<Pick>) {
        let chain: Vec<usize> = steps.iter().map(|step| step.table).collect();
        let tests = steps.iter().zip(1..).flat_map(|(step, length)| step.tests.iter().map(move |test| (length, test)));
        for (length, test) in tests.chain(guard.iter().map(|test| (chain.len(), test))) {
            if let Test::Equals { child, column, .. } = test {
                self.0.insert((chain[..length].iter().chain(child).copied().collect(), *column));
            }
        }
        if let Some(Pick::Column(column)) = pick {
            self.0.insert((chain, column));
        }
    }

    /// The columns of the last table of a chain that hold data which nothing reads.
    pub fn unread(&self, layout: &Layout, chain: &[usize]) -> Vec<usize> {
        let Some(&table) = chain.last() else { return Vec::new() };
        let columns = &layout.tables[table].columns;
        // A column whose element has since got a table only repeats what is in that.
        let is_copy =
            |column: usize| columns[column].child.as_ref().is_some_and(|own| layout.edge(table, own).is_some());
        (0..columns.len()).filter(|&column| !is_copy(column) && !self.0.contains(&(chain.to_vec(), column))).collect()
    }

    /// Whether anything is read in or below the last table of a chain.
    pub fn reaches(&self, chain: &[usize]) -> bool {
        self.0.iter().any(|(read, _)| read.starts_with(chain))
    }
}

/// The elements whose `_extra` a plan carries into a main table.
#[derive(Debug, Default)]
pub struct ExtraColumns {
    layout: Layout,
    chains: HashSet<Vec<usize>>,
}

impl ExtraColumns {
    pub fn of(plan: &Plan, layout: Layout) -> Self {
        let used = UsedColumns::of(plan).0.into_iter().filter(|&(_, column)| column == Table::EXTRA);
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
