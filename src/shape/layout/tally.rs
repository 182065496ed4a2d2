//! Counts what a load put into each staging table. The merge checks the counts, and skips tables that it does not need.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ElementTable, Layout};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TableTally {
    pub rows: u64,
    /// The tables of the rows' parents, with `None` for a root.
    pub parents: BTreeSet<Option<usize>>,
    /// The columns that hold a value.
    pub filled: BTreeSet<usize>,
}

/// Keyed by the table's index in the layout. A table with no rows is omitted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally(pub BTreeMap<usize, TableTally>);

impl Tally {
    /// A tally in which every column is filled, so that every on-demand column is needed.
    pub fn all_filled(layout: &Layout) -> Self {
        let filled =
            |table: &ElementTable| TableTally { filled: (0..table.columns.len()).collect(), ..TableTally::default() };
        Self(layout.tables.iter().map(filled).enumerate().collect())
    }

    pub fn rows(&self) -> u64 {
        self.0.values().map(|table| table.rows).sum()
    }

    pub fn has(&self, table: usize) -> bool {
        self.0.contains_key(&table)
    }

    pub fn has_edge(&self, parent: Option<usize>, child: usize) -> bool {
        self.0.get(&child).is_some_and(|child| child.parents.contains(&parent))
            && parent.is_none_or(|parent| self.has(parent))
    }

    /// Whether a table's rows have parents in more than one table.
    pub fn has_several_parents(&self, table: usize) -> bool {
        self.0.get(&table).is_some_and(|table| table.parents.len() > 1)
    }

    pub fn add(&mut self, index: usize, more: &TableTally) {
        let table = self.0.entry(index).or_default();
        table.rows += more.rows;
        table.parents.extend(&more.parents);
        table.filled.extend(&more.filled);
    }

    pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        tallies.into_iter().flat_map(|tally| &tally.0).for_each(|(&index, table)| sum.add(index, table));
        sum
    }
}
