//! Tables with the XML path of each column and their links, for `schema` and for the metadata of Parquet.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::feed::Settings;
use super::layout::{FoldedColumn, Layout, Tally};
use super::plan::{CopyOptions, CopyTable};
use crate::table::TableSpec;

pub struct DescribedTable {
    pub spec: TableSpec,
    /// Where each column's values come from, by the column's name.
    pub origins: HashMap<String, String>,
    /// Each referencing column, with a table that it references.
    pub links: Vec<(String, String)>,
}

/// The shortest path to each table's element. An element type may appear at other paths too.
pub fn paths(layout: &Layout) -> IndexMap<usize, String> {
    let mut paths: IndexMap<usize, String> = layout.roots.iter().map(|&root| (root, layout.path(&[root]))).collect();
    let mut next = 0;
    while let Some((table, path)) = paths.get_index(next).map(|(&table, path)| (table, path.clone())) {
        for edge in &layout.tables[table].children {
            paths.entry(edge.table).or_insert_with(|| path.clone() + &layout.path(&[edge.table]));
        }
        next += 1;
    }
    paths
}

/// A default table, as a line of the tree of tables.
#[derive(Debug, Clone)]
pub struct TreeEntry {
    pub table: String,
    pub depth: usize,
    /// The place nearest the root.
    pub path: String,
    pub has_other_places: bool,
}

/// The default tables, each below the table that has its parent rows at its first place.
pub fn table_tree(layout: &Layout) -> Vec<TreeEntry> {
    let places = layout.places();
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (table, first) in places.iter().enumerate().filter_map(|(table, places)| Some((table, places.first()?))) {
        children.entry(first.host).or_default().push(table);
    }
    let mut below = |host: Option<usize>, depth: usize| {
        children.remove(&host).unwrap_or_default().into_iter().rev().map(move |table| (table, depth))
    };
    let mut tree = Vec::new();
    let mut pending: Vec<(usize, usize)> = below(None, 0).collect();
    while let Some((table, depth)) = pending.pop() {
        tree.push(TreeEntry {
            table: layout.tables[table].main_name.clone(),
            depth,
            path: places[table][0].path.clone(),
            has_other_places: places[table].len() > 1,
        });
        pending.extend(below(Some(table), depth + 1));
    }
    tree
}

/// All default tables that the layout allows. `tally` says which on-demand columns they have.
pub fn default_tables(layout: &mut Layout, settings: &Settings, tally: &Tally) -> Vec<(CopyTable, DescribedTable)> {
    let parents = layout.parents();
    let mut described = Vec::new();
    for (index, path) in paths(layout) {
        if !layout.roots.contains(&index) && parents[index].iter().all(|&(_, folded)| folded) {
            continue;
        }
        let table = CopyTable::new(layout, &parents, index, tally, CopyOptions::of(settings));
        let origin = |(name, folded): &(String, FoldedColumn)| {
            let column = layout.column(folded).path();
            (name.clone(), format!("{path}{}{column}", layout.path(&folded.route)))
        };
        let description = DescribedTable {
            spec: table.spec.clone(),
            origins: table.columns.iter().map(origin).collect(),
            links: table.parents.iter().map(|parent| ("_parent_id".to_owned(), parent.clone())).collect(),
        };
        described.push((table, description));
    }
    described
}
