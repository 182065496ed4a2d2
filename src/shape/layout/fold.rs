//! Decides which children fold into their parent's main table, and names their columns there.

use std::collections::BTreeSet;

use super::names::{Namer, join_steps, snake};
use super::{ChildEdge, ElementPart, ElementTable, Layout};
use crate::read::model::Name;

const MAX_COLUMNS: usize = 100;
/// MySQL joins at most 61 tables, and a merge also joins a row's ancestors.
const MAX_TABLES: usize = 44;
const MAX_LEVELS: usize = 8;

/// A staging column as a column of a main table.
#[derive(Debug, Clone)]
pub struct FoldedColumn {
    /// The folded tables that lead from the main table's element to the column.
    pub route: Vec<usize>,
    pub table: usize,
    pub column: usize,
}

/// What folding a table adds to its parent.
#[derive(Debug, Clone, Default)]
struct FoldSize {
    columns: usize,
    tables: usize,
    levels: usize,
    /// The unfolded child tables that the table and its folded descendants lead to.
    exits: BTreeSet<usize>,
}

impl Layout {
    /// Decides for each new edge whether it folds.
    pub(super) fn decide_folds(&mut self, may_fold: bool) {
        for table in 0..self.tables.len() {
            for index in 0..self.tables[table].children.len() {
                let edge = &self.tables[table].children[index];
                if edge.folded.is_none() && (!may_fold || edge.repeats || self.is_recursive(edge.table)) {
                    self.tables[table].children[index].folded = Some(false);
                }
            }
        }
        self.decide_all_edges(false);
    }

    /// Undoes the folds that can no longer hold all their data: where the child can now repeat, and where the parent
    /// would reach one table by two routes.
    pub fn unfold_broken(&mut self) {
        let edges = self.tables.iter_mut().flat_map(|table| &mut table.children);
        edges.filter(|edge| edge.repeats).for_each(|edge| edge.folded = Some(false));
        self.decide_all_edges(true);
    }

    fn decide_all_edges(&mut self, may_unfold: bool) {
        let mut sizes = vec![None; self.tables.len()];
        for table in 0..self.tables.len() {
            self.decide_edges(table, &mut sizes, may_unfold);
        }
    }

    pub fn is_folded(&self, parent: usize, child: usize) -> bool {
        self.tables[parent].children.iter().any(|edge| edge.table == child && edge.folded == Some(true))
    }

    fn is_recursive(&self, table: usize) -> bool {
        let mut seen = vec![false; self.tables.len()];
        let mut pending = vec![table];
        while let Some(next) = pending.pop() {
            let children = self.tables[next].children.iter().map(|edge| edge.table);
            pending.extend(children.filter(|&child| !std::mem::replace(&mut seen[child], true)));
        }
        seen[table]
    }

    /// Decides a table's undecided edges, children first, and returns its size. Edges that may fold form no cycle.
    fn decide_edges(&mut self, table: usize, known: &mut [Option<FoldSize>], may_unfold: bool) -> FoldSize {
        if let Some(size) = &known[table] {
            return size.clone();
        }
        let edges = self.tables[table].children.clone();
        let child_size = |edge: &ChildEdge| match edge.folded {
            Some(false) => FoldSize::default(),
            _ => self.decide_edges(edge.table, known, may_unfold),
        };
        let child_sizes: Vec<FoldSize> = edges.iter().map(child_size).collect();
        let columns = self.tables[table].columns.iter().filter(|column| !column.on_demand).count();
        let mut unfolded: Vec<bool> = edges.iter().map(|edge| edge.folded == Some(false)).collect();
        // A child that stays unfolded becomes an exit itself, which may unfold a child that was folded before it.
        let size = loop {
            let exits =
                edges.iter().zip(&unfolded).filter(|(_, unfolded)| **unfolded).map(|(edge, _)| edge.table).collect();
            let mut size = FoldSize { columns, tables: 1, levels: 1, exits };
            let mut order: Vec<usize> = (0..edges.len()).filter(|&index| !unfolded[index]).collect();
            order.sort_by_key(|&index| edges[index].folded.is_none());
            let mut is_stable = true;
            for index in order {
                let child = &child_sizes[index];
                let fits = size.columns + child.columns <= MAX_COLUMNS
                    && size.tables + child.tables <= MAX_TABLES
                    && child.levels < MAX_LEVELS;
                let is_disjoint = size.exits.is_disjoint(&child.exits);
                let folds =
                    if edges[index].folded.is_none() { fits && is_disjoint } else { is_disjoint || !may_unfold };
                if !folds {
                    unfolded[index] = true;
                    is_stable &= size.exits.insert(edges[index].table);
                    continue;
                }
                size.columns += child.columns;
                size.tables += child.tables;
                size.levels = size.levels.max(child.levels + 1);
                size.exits.extend(&child.exits);
            }
            if is_stable {
                break size;
            }
        };
        for (edge, unfolded) in self.tables[table].children.iter_mut().zip(unfolded) {
            edge.folded = Some(!unfolded);
        }
        known[table].insert(size).clone()
    }

    /// A table and all tables that fold into it, each with its route, in document order.
    pub fn folded_tables(&self, host: usize) -> Vec<(Vec<usize>, usize)> {
        let mut found = Vec::new();
        let mut pending = vec![(Vec::new(), host)];
        while let Some((route, table)) = pending.pop() {
            let edges = self.tables[table].children.iter();
            let folded = edges.filter(|edge| edge.folded == Some(true) && !route.contains(&edge.table));
            pending.extend(folded.rev().map(|edge| ([route.as_slice(), &[edge.table]].concat(), edge.table)));
            found.push((route, table));
        }
        found
    }

    /// All the columns that fold into a table's element.
    pub fn folded_columns(&self, host: usize) -> Vec<FoldedColumn> {
        let columns = |(route, table): (Vec<usize>, usize)| {
            let count = self.tables[table].columns.len();
            // `_type` and `_extra` come last.
            let columns = (0..count).map(move |index| (index + ElementTable::EXTRA + 1) % count);
            columns.map(move |column| FoldedColumn { route: route.clone(), table, column })
        };
        self.folded_tables(host).into_iter().flat_map(columns).collect()
    }

    /// Names folded columns in a main table, reusing the stored names and generating the others.
    pub fn name_folded(&mut self, main_table: &str, columns: &[FoldedColumn]) -> Vec<String> {
        // In a clash the element's own columns win, and data beats `_type` and `_extra`.
        let rank = |folded: &FoldedColumn| (!folded.route.is_empty(), folded.column <= ElementTable::EXTRA);
        let request = |folded: &FoldedColumn| (self.folded_key(folded), self.folded_name(folded), rank(folded));
        let requests = columns.iter().map(request).collect();
        self.name_columns(main_table, requests)
    }

    /// Like [`Self::name_folded`], for the columns of a simple child that has its own main table.
    pub fn name_simple(&mut self, main_table: &str, columns: &[FoldedColumn]) -> Vec<String> {
        let request = |folded: &FoldedColumn| match &self.tables[folded.table].columns[folded.column].part {
            part @ ElementPart::Attribute(name) => (part_key(part), snake(&name.local), (true, false)),
            part @ ElementPart::Text => (part_key(part), "value".to_owned(), (false, false)),
            part => (part_key(part), "_type".to_owned(), (true, true)),
        };
        let requests = columns.iter().map(request).collect();
        self.name_columns(main_table, requests)
    }

    /// Each request holds a column's key, its preferred name, and its rank in a clash.
    fn name_columns(&mut self, main_table: &str, requests: Vec<(String, String, (bool, bool))>) -> Vec<String> {
        let stored = &mut self.main_tables.entry(main_table.to_owned()).or_default().columns;
        let mut namer = Namer::for_columns(stored.values().map(String::as_str));
        let mut ranked: Vec<_> = requests.iter().collect();
        ranked.sort_by_key(|(.., rank)| rank);
        for (key, name, _) in ranked {
            stored.entry(key.clone()).or_insert_with(|| namer.pick(std::slice::from_ref(name)));
        }
        requests.iter().map(|(key, ..)| stored[key].clone()).collect()
    }

    /// Identifies a folded column across layouts and across the elements that one main table takes.
    pub fn folded_key(&self, folded: &FoldedColumn) -> String {
        let column = &self.tables[folded.table].columns[folded.column];
        let elements = folded.route.iter().map(|&table| &self.tables[table].element).chain(&column.child);
        elements.map(Name::to_string).chain([part_key(&column.part)]).collect::<Vec<_>>().join("/")
    }

    /// Like [`Self::folded_key`], for a column of a simple child that has its own main table.
    pub fn simple_key(&self, folded: &FoldedColumn) -> String {
        part_key(&self.tables[folded.table].columns[folded.column].part)
    }

    fn folded_name(&self, folded: &FoldedColumn) -> String {
        let column = &self.tables[folded.table].columns[folded.column];
        let mut steps: Vec<String> =
            folded.route.iter().map(|&table| snake(&self.tables[table].element.local)).collect();
        match (&column.child, &column.part) {
            _ if steps.is_empty() => return column.name.clone(),
            (None, ElementPart::Text) => {}
            _ => steps.push(column.name.trim_start_matches('_').to_owned()),
        }
        join_steps(&steps)
    }
}

fn part_key(part: &ElementPart) -> String {
    match part {
        ElementPart::Text => "text()".to_owned(),
        ElementPart::Attribute(name) => format!("@{name}"),
        ElementPart::Type => "type()".to_owned(),
        ElementPart::Extra => "extra()".to_owned(),
    }
}
