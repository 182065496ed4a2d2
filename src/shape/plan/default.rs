//! The plan of a feed with no `[tables]`: each element type that is not folded is appended to a table.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::LINEAGE;
use crate::shape::feed::Settings;
use crate::shape::layout::{FoldedColumn, Layout, Tally};
use crate::table::{ForeignKey, TableName, TableSpec};
use crate::value::ColumnType;

/// Every staged row is new, and keeps its id.
#[derive(Debug)]
pub struct CopyPlan {
    /// Ordered from the roots down, so that a table with one parent comes after that parent.
    pub tables: Vec<CopyTable>,
}

/// The main table of an element type.
#[derive(Debug)]
pub struct CopyTable {
    /// The element type's index in the layout.
    pub element: usize,
    pub spec: TableSpec,
    /// The columns after the system columns, each with the staging column that it is copied from.
    pub columns: Vec<(String, FoldedColumn)>,
    /// The main tables that can hold the parents of this table's rows.
    pub parents: Vec<String>,
    pub join_paths: Vec<JoinPath>,
}

/// A chain of joins between staging tables that leads to some of a table's staged rows.
#[derive(Debug)]
pub struct JoinPath {
    /// Element types, each a child of the one before. The last is the table's element type.
    pub chain: Vec<usize>,
    /// Whether the chain starts at the root of a document. Otherwise it may start anywhere.
    pub from_root: bool,
    /// The index in the chain of the row that is the parent in the main tables.
    pub host: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct CopyOptions {
    foreign_keys: bool,
    lineage: bool,
}

impl CopyOptions {
    pub fn of(settings: &Settings) -> Self {
        Self { foreign_keys: settings.foreign_keys, lineage: settings.has_lineage }
    }
}

/// For each element type, its parent types and whether it is folded into each.
type ParentEdges = [Vec<(usize, bool)>];

impl CopyPlan {
    /// The plan for the rows that `tally` counts. The names of new columns are recorded in `layout`.
    pub fn new(layout: &mut Layout, tally: &Tally, options: CopyOptions) -> Self {
        // The records of a retry count as roots, since their parents are in the main tables already.
        let mut order: IndexSet<usize> =
            tally.0.keys().copied().filter(|&top| top < layout.tables.len() && tally.has_edge(None, top)).collect();
        let mut next = 0;
        while let Some(&table) = order.get_index(next) {
            let children = layout.tables[table].children.iter().map(|edge| edge.table);
            order.extend(children.filter(|&child| tally.has_edge(Some(table), child)));
            next += 1;
        }
        let parents = layout.parents();
        let mut tables = Vec::new();
        for element in order {
            let ways = JoinPathFinder { parents: &parents, tally }.paths_to(element);
            if !ways.is_empty() {
                tables
                    .push(CopyTable { join_paths: ways, ..CopyTable::new(layout, &parents, element, tally, options) });
            }
        }
        Self { tables }
    }
}

impl CopyTable {
    /// Creates a table with no join paths. `tally` says which on-demand columns are needed.
    pub fn new(
        layout: &mut Layout,
        parents: &ParentEdges,
        element: usize,
        tally: &Tally,
        options: CopyOptions,
    ) -> Self {
        let name = layout.tables[element].main_name.clone();
        let hosts = hosts_above(layout, parents, element).into_iter();
        let hosts: Vec<String> = hosts.map(|host| layout.tables[host].main_name.clone()).collect();
        let is_filled = |folded: &FoldedColumn| {
            tally.0.get(&folded.table).is_some_and(|counted| counted.filled.contains(&folded.column))
        };
        let mut folded = layout.folded_columns(element);
        folded.retain(|folded| !layout.column(folded).on_demand || is_filled(folded));
        let columns: Vec<(String, FoldedColumn)> = layout.name_folded(&name, &folded).into_iter().zip(folded).collect();
        let names_parents = layout.main_tables.get(&name).is_some_and(|stored| stored.names_parents);
        let system = [
            ("_id", ColumnType::BigInt, true),
            ("_parent_id", ColumnType::BigInt, !hosts.is_empty()),
            ("_parent_table", ColumnType::Text, hosts.len() > 1 || names_parents),
            ("_load_id", ColumnType::BigInt, true),
            ("_pos", ColumnType::Integer, !hosts.is_empty()),
        ];
        let system = system.into_iter().filter(|&(.., applies)| applies);
        let mut spec_columns: Vec<_> = system.map(|(name, column_type, _)| (name.to_owned(), column_type)).collect();
        let type_of = |folded: &FoldedColumn| layout.column(folded).column_type;
        spec_columns.extend(columns.iter().map(|(name, folded)| (name.clone(), type_of(folded))));
        if options.lineage {
            spec_columns.extend(LINEAGE.map(|(name, column_type, _)| (name.to_owned(), column_type)));
        }
        let mut spec = TableSpec::new(TableName::parse(&name), spec_columns);
        spec.indexes.extend((!hosts.is_empty()).then(|| vec!["_parent_id".to_owned()]));
        // Within a recursive table, parents are not inserted before their children.
        if let [parent] = hosts.as_slice()
            && options.foreign_keys
            && *parent != name
        {
            let table = TableName::parse(parent);
            spec.foreign_keys.push(ForeignKey { column: "_parent_id".to_owned(), table, key: "_id".to_owned() });
        }
        Self { element, spec, columns, parents: hosts, join_paths: Vec::new() }
    }
}

/// The element types whose main tables can hold the parents of a table's rows.
fn hosts_above(layout: &Layout, parents: &ParentEdges, table: usize) -> BTreeSet<usize> {
    let mut reached: IndexSet<usize> =
        parents[table].iter().filter(|(_, folded)| !folded).map(|&(parent, _)| parent).collect();
    let mut next = 0;
    while let Some(&inner) = reached.get_index(next) {
        reached.extend(parents[inner].iter().filter(|(_, folded)| *folded).map(|&(parent, _)| parent));
        next += 1;
    }
    let has_main_table = |host: &usize| layout.roots.contains(host) || parents[*host].iter().any(|(_, folded)| !folded);
    reached.into_iter().filter(has_main_table).collect()
}

/// Finds the join paths to a table's rows, along the edges that the staged rows really have.
struct JoinPathFinder<'a> {
    parents: &'a ParentEdges,
    tally: &'a Tally,
}

impl JoinPathFinder<'_> {
    fn paths_to(&self, table: usize) -> Vec<JoinPath> {
        let mut paths = Vec::new();
        if self.tally.has_edge(None, table) {
            paths.push(JoinPath { chain: vec![table], from_root: true, host: None });
        }
        for (parent, _) in self.staged_parents(table).filter(|(_, folded)| !folded) {
            self.climb(vec![parent, table], &mut paths);
        }
        paths
    }

    /// Goes up from the first of `chain` through the folds, to the rows that have a main table.
    fn climb(&self, chain: Vec<usize>, paths: &mut Vec<JoinPath>) {
        let top = chain[0];
        if self.staged_parents(top).all(|(_, folded)| !folded) {
            paths.push(JoinPath { chain, from_root: false, host: Some(0) });
            return;
        }
        if self.tally.has_edge(None, top) {
            paths.push(JoinPath { chain: chain.clone(), from_root: true, host: Some(0) });
        }
        for (parent, folded) in self.staged_parents(top) {
            let longer = [&[parent], chain.as_slice()].concat();
            if folded {
                self.climb(longer, paths);
            } else {
                paths.push(JoinPath { chain: longer, from_root: false, host: Some(1) });
            }
        }
    }

    fn staged_parents(&self, table: usize) -> impl Iterator<Item = (usize, bool)> {
        self.parents[table].iter().copied().filter(move |&(parent, _)| self.tally.has_edge(Some(parent), table))
    }
}
