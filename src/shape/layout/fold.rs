//! Which children fold into their parent's main table, and what their columns are called there.

use std::collections::BTreeSet;

use super::names::{Namer, join_steps, snake};
use super::{Layout, Part, Table};
use crate::read::model::Name;

const MAX_COLUMNS: usize = 100;
/// MySQL joins at most 61 tables, and a merge also joins a row's ancestors.
const MAX_TABLES: usize = 44;
const MAX_LEVELS: usize = 8;

/// A staging column as a column of a main table.
#[derive(Debug, Clone)]
pub struct Folded {
    /// The folded tables that lead from the main table's element to the column.
    pub route: Vec<usize>,
    pub table: usize,
    pub column: usize,
}

/// What a table brings along when it is folded.
#[derive(Debug, Clone, Default)]
struct Bulk {
    columns: usize,
    tables: usize,
    levels: usize,
    /// The child tables that it leads to.
    exits: BTreeSet<usize>,
}

impl Layout {
    /// Decides for each new edge whether it folds.
    pub(super) fn decide_folds(&mut self, may_fold: bool) {
        let mut bulks: Vec<Option<Bulk>> = vec![None; self.tables.len()];
        for table in 0..self.tables.len() {
            for index in 0..self.tables[table].children.len() {
                let edge = &self.tables[table].children[index];
                if edge.folded.is_none() && (!may_fold || edge.repeats || self.is_recursive(edge.table)) {
                    self.tables[table].children[index].folded = Some(false);
                }
            }
        }
        (0..self.tables.len()).for_each(|table| drop(self.bulk(table, &mut bulks, false)));
    }

    /// Undoes the folds that no longer hold all of their data: where the child can now repeat, and where its parent
    /// would reach one table by two routes.
    pub fn unfold_broken(&mut self) {
        let edges = self.tables.iter_mut().flat_map(|table| &mut table.children);
        edges.filter(|edge| edge.repeats).for_each(|edge| edge.folded = Some(false));
        let mut bulks: Vec<Option<Bulk>> = vec![None; self.tables.len()];
        (0..self.tables.len()).for_each(|table| drop(self.bulk(table, &mut bulks, true)));
    }

    pub fn is_folded(&self, parent: usize, child: usize) -> bool {
        self.tables[parent].children.iter().any(|edge| edge.table == child && edge.folded == Some(true))
    }

    fn is_recursive(&self, table: usize) -> bool {
        let (mut seen, mut pending) = (vec![false; self.tables.len()], vec![table]);
        while let Some(next) = pending.pop() {
            let children = self.tables[next].children.iter().map(|edge| edge.table);
            pending.extend(children.filter(|&child| !std::mem::replace(&mut seen[child], true)));
        }
        seen[table]
    }

    /// Decides a table's open edges, those of its children first. Edges that may fold form no cycle.
    fn bulk(&mut self, table: usize, known: &mut [Option<Bulk>], may_unfold: bool) -> Bulk {
        if let Some(bulk) = &known[table] {
            return bulk.clone();
        }
        let edges = self.tables[table].children.clone();
        let inner: Vec<Bulk> =
            edges
                .iter()
                .map(|edge| {
                    if edge.folded == Some(false) { Bulk::default() } else { self.bulk(edge.table, known, may_unfold) }
                })
                .collect();
        let own = self.tables[table].columns.iter().filter(|column| !column.on_demand).count();
        let mut apart: Vec<bool> = edges.iter().map(|edge| edge.folded == Some(false)).collect();
        // A child that is left out becomes an exit itself, which may unseat one that was taken in before it.
        let bulk = loop {
            let exits = edges.iter().zip(&apart).filter(|(_, apart)| **apart).map(|(edge, _)| edge.table).collect();
            let mut bulk = Bulk { columns: own, tables: 1, levels: 1, exits };
            let mut order: Vec<usize> = (0..edges.len()).filter(|&index| !apart[index]).collect();
            order.sort_by_key(|&index| edges[index].folded.is_none());
            let mut is_settled = true;
            for index in order {
                let more = &inner[index];
                let fits = bulk.columns + more.columns <= MAX_COLUMNS
                    && bulk.tables + more.tables <= MAX_TABLES
                    && more.levels < MAX_LEVELS;
                let is_clear = bulk.exits.is_disjoint(&more.exits);
                let folds = if edges[index].folded.is_none() { fits && is_clear } else { is_clear || !may_unfold };
                if !folds {
                    apart[index] = true;
                    is_settled &= bulk.exits.insert(edges[index].table);
                    continue;
                }
                (bulk.columns, bulk.tables) = (bulk.columns + more.columns, bulk.tables + more.tables);
                bulk.levels = bulk.levels.max(more.levels + 1);
                bulk.exits.extend(&more.exits);
            }
            if is_settled {
                break bulk;
            }
        };
        for (edge, apart) in self.tables[table].children.iter_mut().zip(apart) {
            edge.folded = Some(!apart);
        }
        known[table].insert(bulk).clone()
    }

    /// A table and all that fold into it, each with its route, in the order of the document.
    pub fn folded_tables(&self, host: usize) -> Vec<(Vec<usize>, usize)> {
        let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), host)]);
        while let Some((route, table)) = pending.pop() {
            let folded = self.tables[table]
                .children
                .iter()
                .filter(|edge| edge.folded == Some(true) && !route.contains(&edge.table));
            pending.extend(folded.rev().map(|edge| ([route.as_slice(), &[edge.table]].concat(), edge.table)));
            found.push((route, table));
        }
        found
    }

    /// All the columns that fold into a table's element.
    pub fn folded_columns(&self, host: usize) -> Vec<Folded> {
        let columns = |(route, table): (Vec<usize>, usize)| {
            let count = self.tables[table].columns.len();
            // `_type` and `_extra` come last.
            (0..count).map(move |index| Folded {
                route: route.clone(),
                table,
                column: (index + Table::EXTRA + 1) % count,
            })
        };
        self.folded_tables(host).into_iter().flat_map(columns).collect()
    }

    /// The names of folded columns in a main table: those stored, and new ones for the rest.
    pub fn name_folded(&mut self, main_table: &str, columns: &[Folded]) -> Vec<String> {
        // In a clash the element's own columns win, and data beats `_type` and `_extra`.
        let wish = |each: &Folded| {
            (self.folded_key(each), self.folded_name(each), (!each.route.is_empty(), each.column <= Table::EXTRA))
        };
        let wishes = columns.iter().map(wish).collect();
        self.name_columns(main_table, wishes)
    }

    /// Like [`Self::name_folded`], for the columns of a simple child that has a main table to itself.
    pub fn name_simple(&mut self, main_table: &str, columns: &[Folded]) -> Vec<String> {
        let wish = |each: &Folded| match &self.tables[each.table].columns[each.column].part {
            part @ Part::Attribute(name) => (part_key(part), snake(&name.local), (true, false)),
            part @ Part::Text => (part_key(part), "value".to_owned(), (false, false)),
            part => (part_key(part), "_type".to_owned(), (true, true)),
        };
        let wishes = columns.iter().map(wish).collect();
        self.name_columns(main_table, wishes)
    }

    /// Each of `wishes` is a column's key, the name that it would like, and its rank in a clash.
    fn name_columns(&mut self, main_table: &str, wishes: Vec<(String, String, (bool, bool))>) -> Vec<String> {
        let stored = &mut self.main_tables.entry(main_table.to_owned()).or_default().columns;
        let mut namer = Namer::for_columns(stored.values().map(String::as_str));
        let mut ranked: Vec<_> = wishes.iter().collect();
        ranked.sort_by_key(|(.., rank)| rank);
        for (key, name, _) in ranked {
            stored.entry(key.clone()).or_insert_with(|| namer.pick(std::slice::from_ref(name)));
        }
        wishes.iter().map(|(key, ..)| stored[key].clone()).collect()
    }

    /// Identifies a folded column across layouts and across the elements that one main table takes.
    pub fn folded_key(&self, folded: &Folded) -> String {
        let column = &self.tables[folded.table].columns[folded.column];
        let elements = folded.route.iter().map(|&table| &self.tables[table].element).chain(&column.child);
        elements.map(Name::to_string).chain([part_key(&column.part)]).collect::<Vec<_>>().join("/")
    }

    /// The same for a column of a simple child that has a main table to itself.
    pub fn simple_key(&self, folded: &Folded) -> String {
        part_key(&self.tables[folded.table].columns[folded.column].part)
    }

    fn folded_name(&self, folded: &Folded) -> String {
        let column = &self.tables[folded.table].columns[folded.column];
        let mut steps: Vec<String> =
            folded.route.iter().map(|&table| snake(&self.tables[table].element.local)).collect();
        match (&column.child, &column.part) {
            _ if steps.is_empty() => return column.name.clone(),
            (None, Part::Text) => {}
            _ => steps.push(column.name.trim_start_matches('_').to_owned()),
        }
        join_steps(&steps)
    }
}

fn part_key(part: &Part) -> String {
    match part {
        Part::Text => "text()".to_owned(),
        Part::Attribute(name) => format!("@{name}"),
        Part::Type => "type()".to_owned(),
        Part::Extra => "extra()".to_owned(),
    }
}
