//! The staged rows of the loads that are being merged.

use std::collections::HashMap;
use std::ops::Range;

use super::select::Select;
use crate::db::{Db, Dialect, Table, TableSpec};
use crate::error::Result;
use crate::evolve;
use crate::layout::{Layout, Tally};
use crate::ledger::{Feed, Load, id_list};
use crate::plan::{Field, Plan, Route, Selector, TablePlan};
use crate::value::{ColumnType, Converter};

const FEW_ROWS: u64 = 20_000;

pub struct Staged<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub dialect: Dialect,
    pub converter: &'a Converter,
    /// By their index in the layout.
    pub tables: HashMap<usize, Table>,
    pub is_indexed: bool,
    load_ids: Vec<i64>,
    row_ids: Range<i64>,
}

impl<'a> Staged<'a> {
    pub fn open(db: &mut Db, feed: &'a Feed, loads: &[Load], converter: &'a Converter) -> Result<Self> {
        let (layout, tally) = (&feed.catalog.layout, Tally::sum(loads.iter().map(|load| &load.tally)));
        let mut tables = HashMap::new();
        for (&index, table) in tally.0.keys().filter_map(|index| Some((index, layout.tables.get(*index)?))) {
            // A load staged since may have widened the layout.
            tables.insert(index, evolve::ensure_staging(db, feed, table, |_| false)?);
        }
        let row_ids = loads.iter().map(|load| load.ids.start).min().unwrap_or(0)
            ..loads.iter().map(|load| load.ids.end).max().unwrap_or(0);
        let load_ids = loads.iter().map(|load| load.id).collect();
        Ok(Self {
            layout,
            tally,
            dialect: db.dialect,
            converter,
            tables,
            is_indexed: !db.dialect.joins_by_hashing(),
            load_ids,
            row_ids,
        })
    }

    /// Gives the tables the indexes that an engine which joins by hashing otherwise does without.
    pub fn index(&mut self, db: &mut Db) -> Result<()> {
        if !std::mem::replace(&mut self.is_indexed, true) {
            for table in self.tables.values() {
                let indexes = ["_id", "_parent_id", "_load_id"].map(|column| vec![column.to_owned()]).into();
                let Some(first) = table.parts.first() else { continue };
                evolve::ensure_indexes(
                    db,
                    table,
                    &TableSpec { has_primary_key: false, indexes, ..TableSpec::new(first.name.clone(), Vec::new()) },
                )?;
            }
        }
        Ok(())
    }

    pub fn analyze(&self, db: &mut Db) -> Result<()> {
        for (index, part) in self.tables.values().flat_map(|table| table.parts.iter().enumerate()) {
            db.analyze(&part.name, if index == 0 { &["_id", "_parent_id", "_load_id"] } else { &Table::SHARED })?;
        }
        Ok(())
    }

    /// The most rows that the loads can deliver to a table.
    pub fn rows_for(&self, table: &TablePlan) -> u64 {
        table.inputs.iter().filter_map(|input| self.tally.0.get(&input.route.table())).map(|counted| counted.rows).sum()
    }

    /// Whether looking up each row beats reading whole tables.
    pub fn is_small_for(&self, plan: &Plan) -> bool {
        plan.tables.iter().all(|table| self.rows_for(table) <= FEW_ROWS)
    }

    /// The local names of the documents' roots.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        self.layout
            .roots
            .iter()
            .filter(|&&root| self.tally.has_edge(None, root))
            .map(|&root| &*self.layout.tables[root].element.local)
    }

    /// The condition that the row with this alias belongs to the loads.
    pub fn belongs(&self, alias: &str) -> String {
        let loads = match self.load_ids.as_slice() {
            [only] => format!("= {only}"),
            [first, .., last] if last - first < self.load_ids.len() as i64 => format!("BETWEEN {first} AND {last}"),
            ids => format!("IN ({})", id_list(ids.iter().copied())),
        };
        match self.dialect.joins_by_hashing() {
            true => format!("{alias}._load_id {loads}"),
            // The range lets the primary key find the rows.
            false => format!(
                "{alias}._load_id {loads} AND {alias}._id BETWEEN {} AND {}",
                self.row_ids.start,
                self.row_ids.end - 1
            ),
        }
    }

    /// The condition that a row has no staged parent: it is a root, or a retried record whose parent an earlier load has.
    pub fn is_top(&self, alias: &str) -> String {
        format!("({alias}._parent_id IS NULL OR {alias}._parent_id < {})", self.row_ids.start)
    }

    /// Those of the last table's `columns` that hold a value on a route; `None` if it has no rows.
    pub fn filled_on(&self, db: &mut Db, route: &Route, mut columns: Vec<usize>) -> Result<Option<Vec<usize>>> {
        let Some(mut select) = Select::new(self, route) else { return Ok(None) };
        // Room is left for the parts of a wide table.
        if route.depth() + 20 > self.dialect.most_joins() {
            return Ok(Some(columns));
        }
        let count = |&column: &usize| {
            let selector = Selector { field: Field::Column(column), ..Selector::system(route.depth(), "_id") };
            format!(", count({})", select.value(&selector).map_or("NULL".to_owned(), |selected| selected.value))
        };
        let counts: String = columns.iter().map(count).collect();
        db.expect_indexes(self.is_indexed)?;
        let counts = db.fetch(
            &format!("SELECT count(*){counts}\n{}", select.source()),
            &vec![ColumnType::BigInt; columns.len() + 1],
        )?;
        let Some(counts) = counts.first().filter(|counts| counts.integer(0) > 0) else { return Ok(None) };
        let mut places = 1_usize..;
        columns.retain(|_| places.next().is_some_and(|place| counts.integer(place) > 0));
        Ok(Some(columns))
    }

    /// For each load whose rows are not all there, a table that shows it: its name, the rows staged and those found.
    pub fn shortfalls(&self, db: &mut Db, loads: &[Load]) -> Result<HashMap<i64, (String, u64, u64)>> {
        let mut short = HashMap::new();
        for &index in self.tally.0.keys() {
            let mut found: HashMap<i64, u64> = HashMap::new();
            let first = self.tables.get(&index).and_then(|table| table.parts.first());
            if let Some(part) = first {
                let sql = format!(
                    "SELECT _load_id, count(*) FROM {} AS s WHERE {} GROUP BY _load_id",
                    part.name.sql(),
                    self.belongs("s")
                );
                found
                    .extend(db.fetch(&sql, &[ColumnType::BigInt; 2])?.iter().map(|row| (row.integer(0), row.count(1))));
            }
            for load in loads {
                let (staged, found) =
                    (load.tally.0.get(&index).map_or(0, |table| table.rows), found.get(&load.id).copied().unwrap_or(0));
                if staged != found {
                    short.entry(load.id).or_insert((
                        first.map(|part| part.name.to_string()).unwrap_or_default(),
                        staged,
                        found,
                    ));
                }
            }
        }
        Ok(short)
    }
}
