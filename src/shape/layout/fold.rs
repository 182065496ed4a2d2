//! Decides which children fold into their parent's main table, and names their columns there.

use std::collections::BTreeSet;

use super::names::{Namer, join_steps};
use super::{ChildEdge, ElementColumn, ElementPart, ElementTable, Layout};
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

/// The name that a generated column would like in a main table.
pub struct NameRequest {
    /// Identifies the column among the stored names.
    pub key: String,
    pub name: String,
    /// In a clash, the lower rank gets the name.
    pub rank: u8,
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
        let columns =
            self.tables[table].columns.iter().filter(|column| !column.on_demand && !column.part.is_companion()).count();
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
            let unused = if route.is_empty() { ElementPart::Marker } else { ElementPart::Path };
            let stored = &self.tables[table];
            let columns = stored.column_order().into_iter().filter(move |&index| stored.columns[index].part != unused);
            columns.map(move |column| FoldedColumn { route: route.clone(), table, column })
        };
        self.folded_tables(host).into_iter().flat_map(columns).collect()
    }

    /// The columns of one simple child of a table's element.
    pub fn simple_columns(&self, table: usize, child: &Name) -> Vec<FoldedColumn> {
        let columns = self.tables[table].columns.iter().enumerate();
        let of_child = columns.filter(|(_, column)| column.child.as_ref() == Some(child));
        of_child.map(|(column, _)| FoldedColumn { route: Vec::new(), table, column }).collect()
    }

    /// Names folded columns in a main table, reusing the stored names and generating the others.
    pub fn name_folded(&mut self, main_table: &str, columns: &[FoldedColumn]) -> Vec<String> {
        let requests = columns.iter().map(|folded| self.name_request(folded)).collect();
        self.name_columns(main_table, requests)
    }

    /// Like [`Self::name_folded`], for the columns of a simple child that has its own main table.
    pub fn name_simple(&mut self, main_table: &str, columns: &[FoldedColumn]) -> Vec<String> {
        let request = |folded: &FoldedColumn| {
            let part = &self.column(folded).part;
            let (name, rank) = match part.base().as_ref().unwrap_or(part) {
                ElementPart::Text => ("value".to_owned(), 0),
                ElementPart::Attribute(name) => (self.sql_name(name), 1),
                _ => ("_type".to_owned(), 2),
            };
            match part.suffix() {
                Some(suffix) => NameRequest { key: part_key(part), name: format!("{name}_{suffix}"), rank: 3 },
                None => NameRequest { key: part_key(part), name, rank },
            }
        };
        let requests = columns.iter().map(request).collect();
        self.name_columns(main_table, requests)
    }

    /// Returns the stored name for each request, and stores a free name for each new one.
    pub fn name_columns(&mut self, main_table: &str, requests: Vec<NameRequest>) -> Vec<String> {
        let stored = &mut self.main_tables.entry(main_table.to_owned()).or_default().columns;
        let mut namer = Namer::for_columns(stored.values().map(String::as_str));
        let mut ranked: Vec<&NameRequest> = requests.iter().collect();
        ranked.sort_by_key(|request| request.rank);
        for NameRequest { key, name, .. } in ranked {
            stored.entry(key.clone()).or_insert_with(|| namer.pick(std::slice::from_ref(name)));
        }
        requests.iter().map(|request| stored[&request.key].clone()).collect()
    }

    /// Identifies a folded column across layouts and across the elements that one main table takes.
    pub fn folded_key(&self, folded: &FoldedColumn) -> String {
        let column = self.column(folded);
        let elements = folded.route.iter().map(|&table| &self.tables[table].element).chain(&column.child);
        elements.map(Name::to_string).chain([part_key(&column.part)]).collect::<Vec<_>>().join("/")
    }

    /// Like [`Self::folded_key`], for a column of a simple child that has its own main table.
    pub fn simple_key(&self, folded: &FoldedColumn) -> String {
        part_key(&self.column(folded).part)
    }

    /// The element's own columns beat folded ones, data beats `_type` and `_extra`, and companions come last.
    pub fn name_request(&self, folded: &FoldedColumn) -> NameRequest {
        let rank = 4 * u8::from(self.column(folded).part.is_companion())
            + 2 * u8::from(!folded.route.is_empty())
            + u8::from(folded.column <= ElementTable::EXTRA);
        NameRequest { key: self.folded_key(folded), name: self.folded_name(folded), rank }
    }

    pub fn column(&self, folded: &FoldedColumn) -> &ElementColumn {
        &self.tables[folded.table].columns[folded.column]
    }

    fn folded_name(&self, folded: &FoldedColumn) -> String {
        let column = self.column(folded);
        let mut steps: Vec<String> =
            folded.route.iter().map(|&table| self.sql_name(&self.tables[table].element)).collect();
        match (&column.child, &column.part) {
            _ if steps.is_empty() => return column.name.clone(),
            (None, ElementPart::Text | ElementPart::Marker) => {}
            (None, part) if part.base() == Some(ElementPart::Text) => steps.extend(part.suffix().map(str::to_owned)),
            _ => steps.push(column.name.trim_start_matches('_').to_owned()),
        }
        join_steps(&steps)
    }
}

fn part_key(part: &ElementPart) -> String {
    match part {
        ElementPart::Text | ElementPart::Marker => "text()".to_owned(),
        ElementPart::Attribute(name) => format!("@{name}"),
        ElementPart::Type => "type()".to_owned(),
        ElementPart::Extra => "extra()".to_owned(),
        ElementPart::Offset(attribute) => format!("offset({})", part_key(&ElementPart::value(attribute.as_ref()))),
        ElementPart::Empty(attribute) => format!("empty({})", part_key(&ElementPart::value(attribute.as_ref()))),
        ElementPart::PlainText => "plain()".to_owned(),
        ElementPart::Path => "path()".to_owned(),
    }
}
