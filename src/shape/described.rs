//! Tables with the XML path of each column and their links, for `schema` and for the metadata of Parquet.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::feed::Settings;
use super::layout::{ElementPart, FoldedColumn, Layout, Tally};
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
    /// A path to the place nearest the root.
    pub path: String,
    /// The table has rows that the path does not lead to.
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
    let parents = layout.parents();
    let is_shared = |table: usize| parents[table].len() + usize::from(layout.roots.contains(&table)) > 1;
    let mut tree = Vec::new();
    let mut pending: Vec<(usize, usize)> = below(None, 0).collect();
    while let Some((table, depth)) = pending.pop() {
        tree.push(TreeEntry {
            table: layout.tables[table].main_name.clone(),
            depth,
            path: displayed_path(layout, &places[table][0].chain, is_shared),
            has_other_places: places[table].len() > 1 && is_shared(table),
        });
        pending.extend(below(Some(table), depth + 1));
    }
    tree
}

/// The layout does not know under which of a shared element's places its children have occurred, nor which markup lies
/// between running text and its rows. So the path has `//` there.
fn displayed_path(layout: &Layout, chain: &[usize], is_shared: impl Fn(usize) -> bool) -> String {
    let shared = chain[..chain.len() - 1].iter().rposition(|&table| is_shared(table));
    let mut path = String::new();
    let mut is_deep = shared.is_some();
    for table in chain[shared.unwrap_or(0)..].iter().map(|&table| &layout.tables[table]) {
        path.extend([if is_deep { "//" } else { "/" }, &table.element.local]);
        is_deep = table.column(None, &ElementPart::PlainText).is_some();
    }
    path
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
