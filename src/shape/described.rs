//! Tables with the XML path of each column and their links, for `schema` and for the metadata of Parquet.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::feed::Settings;
use super::layout::{Folded, Layout, Tally};
use super::plan::{CopyOptions, CopyTable};
use super::table::TableSpec;

/// A table, with what there is to say about it.
pub struct Described {
    pub spec: TableSpec,
    /// Where each column's values come from, by the column's name.
    pub origins: HashMap<String, String>,
    /// A column, and a table whose rows it points at.
    pub links: Vec<(String, String)>,
}

/// The shortest path to each table's element. A type may stand in other places too.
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

/// All that the layout allows. `tally` says which on-demand columns they have.
pub fn default_tables(layout: &mut Layout, settings: &Settings, tally: &Tally) -> Vec<(CopyTable, Described)> {
    let parents = layout.parents();
    let mut described = Vec::new();
    for (index, path) in paths(layout) {
        if !layout.roots.contains(&index) && parents[index].iter().all(|&(_, folded)| folded) {
            continue;
        }
        let table = CopyTable::new(layout, &parents, index, tally, CopyOptions::of(settings));
        let origin = |(name, folded): &(String, Folded)| {
            let own = layout.tables[folded.table].columns[folded.column].path();
            (name.clone(), format!("{path}{}{own}", layout.path(&folded.route)))
        };
        let own = Described {
            spec: table.spec.clone(),
            origins: table.columns.iter().map(origin).collect(),
            links: table.parents.iter().map(|parent| ("_parent_id".to_owned(), parent.clone())).collect(),
        };
        described.push((table, own));
    }
    described
}
