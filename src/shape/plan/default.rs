//! The plan of a feed with no `[tables]`: a table for each element type that is not folded, appended to.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::LINEAGE;
use crate::shape::feed::Settings;
use crate::shape::layout::{Folded, Layout, Tally};
use crate::shape::table::{ForeignKey, TableName, TableSpec};
use crate::value::ColumnType;

/// Every staged row is new, and keeps its id.
#[derive(Debug)]
pub struct CopyPlan {
    /// From the roots down, so that a table with one parent comes after it.
    pub tables: Vec<CopyTable>,
}

/// The main table of an element type.
#[derive(Debug)]
pub struct CopyTable {
    /// The element type's index in the layout.
    pub element: usize,
    pub spec: TableSpec,
    /// Those that follow the bookkeeping, each with the staging column that it is copied from.
    pub columns: Vec<(String, Folded)>,
    /// The main tables that its rows' parents can be in.
    pub parents: Vec<String>,
    pub ways: Vec<Way>,
}

/// One way to some of a table's staged rows.
#[derive(Debug)]
pub struct Way {
    /// Element types, each a child of the one before. The last is the table's own.
    pub chain: Vec<usize>,
    /// The first of them is the root of a document; otherwise it may stand anywhere.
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

type Parents = [Vec<(usize, bool)>];

impl CopyPlan {
    /// The plan for the rows that `tally` counts. New columns are given their names in `layout`.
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
        let (parents, mut tables) = (layout.parents(), Vec::new());
        for element in order {
            let ways = Routes { parents: &parents, tally }.to(element);
            if !ways.is_empty() {
                tables.push(CopyTable { ways, ..CopyTable::new(layout, &parents, element, tally, options) });
            }
        }
        Self { tables }
    }
}

impl CopyTable {
    /// It has no ways. `parents` are the layout's, and `tally` says which on-demand columns are needed.
    pub fn new(layout: &mut Layout, parents: &Parents, element: usize, tally: &Tally, options: CopyOptions) -> Self {
        let name = layout.tables[element].main_name.clone();
        let hosts = hosts_above(layout, parents, element).into_iter();
        let hosts: Vec<String> = hosts.map(|host| layout.tables[host].main_name.clone()).collect();
        let is_filled =
            |folded: &Folded| tally.0.get(&folded.table).is_some_and(|counted| counted.filled.contains(&folded.column));
        let mut folded = layout.folded_columns(element);
        folded.retain(|each| !layout.tables[each.table].columns[each.column].on_demand || is_filled(each));
        let columns: Vec<(String, Folded)> = layout.name_folded(&name, &folded).into_iter().zip(folded).collect();
        let names_parents = layout.main_tables.get(&name).is_some_and(|stored| stored.names_parents);
        let system = [
            ("_id", ColumnType::BigInt, true),
            ("_parent_id", ColumnType::BigInt, !hosts.is_empty()),
            ("_parent_table", ColumnType::Text, hosts.len() > 1 || names_parents),
            ("_load_id", ColumnType::BigInt, true),
            ("_pos", ColumnType::Integer, !hosts.is_empty()),
        ];
        let system = system.into_iter().filter(|&(.., applies)| applies).map(|(name, own, _)| (name.to_owned(), own));
        let type_of = |each: &Folded| layout.tables[each.table].columns[each.column].column_type;
        let own = columns.iter().map(|(name, each)| (name.clone(), type_of(each)));
        let lineage = LINEAGE.into_iter().filter(|_| options.lineage).map(|(name, own, _)| (name.to_owned(), own));
        let mut spec = TableSpec::new(TableName::plain(&name), system.chain(own).chain(lineage).collect());
        spec.indexes.extend((!hosts.is_empty()).then(|| vec!["_parent_id".to_owned()]));
        // Within a recursive table, rows do not go in parents first.
        if let [parent] = hosts.as_slice()
            && options.foreign_keys
            && *parent != name
        {
            let table = TableName::plain(parent);
            spec.foreign_keys.push(ForeignKey { column: "_parent_id".to_owned(), table, key: "_id".to_owned() });
        }
        Self { element, spec, columns, parents: hosts, ways: Vec::new() }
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
        let mut ways = Vec::new();
        if self.tally.has_edge(None, table) {
            ways.push(Way { chain: vec![table], from_root: true, host: None });
        }
        for (parent, _) in self.seen(table).filter(|(_, folded)| !folded) {
            self.climb(vec![parent, table], &mut ways);
        }
        ways
    }

    /// Goes up from the first of `chain` through the folds, to the rows that have a main table.
    fn climb(&self, chain: Vec<usize>, ways: &mut Vec<Way>) {
        let top = chain[0];
        if self.seen(top).all(|(_, folded)| !folded) {
            return ways.push(Way { chain, from_root: false, host: Some(0) });
        }
        if self.tally.has_edge(None, top) {
            ways.push(Way { chain: chain.clone(), from_root: true, host: Some(0) });
        }
        for (parent, folded) in self.seen(top) {
            let longer = [&[parent], chain.as_slice()].concat();
            if folded {
                self.climb(longer, ways);
            } else {
                ways.push(Way { chain: longer, from_root: false, host: Some(1) });
            }
        }
    }

    fn seen(&self, table: usize) -> impl Iterator<Item = (usize, bool)> {
        self.parents[table].iter().copied().filter(move |&(parent, _)| self.tally.has_edge(Some(parent), table))
    }
}
