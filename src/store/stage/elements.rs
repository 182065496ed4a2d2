//! The element rows of some loads, in their staging tables.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::error::Result;
use crate::load::Load;
use crate::problem::Violation;
use crate::shape::layout::{Layout, Tally};
use crate::shape::table::{Table, TableSpec};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::id_list;
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::value::ColumnType;

pub struct StagedElements<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub engine: &'static dyn Engine,
    /// By their index in the layout.
    pub tables: BTreeMap<usize, Table>,
    pub is_indexed: bool,
    load_ids: Vec<i64>,
    row_ids: Range<i64>,
}

/// A load whose staged rows are not all there.
pub struct Shortfall {
    load_id: i64,
    violation: Violation,
}

impl Shortfall {
    pub fn new(load_id: i64, message: String) -> Self {
        Self { load_id, violation: Violation::new("staging", message).hint("load the file again") }
    }

    /// Sets its load, which is one of these, to `failed`.
    pub fn fail(self, loads: &mut [Load]) {
        if let Ok(index) = loads.binary_search_by_key(&self.load_id, |load| load.id) {
            loads[index].fail(self.violation.of_load().into());
        }
    }
}

impl<'a> StagedElements<'a> {
    pub fn open(db: &mut Db, feed: &'a Feed, loads: &[Load]) -> Result<Self> {
        let (layout, tally) = (&feed.catalog.layout, Tally::sum(loads.iter().map(|load| &load.tally)));
        let mut tables = BTreeMap::new();
        for (&index, table) in tally.0.keys().filter_map(|index| Some((index, layout.tables.get(*index)?))) {
            // A load staged since may have widened the layout.
            tables.insert(index, evolve::ensure_staging(db, feed, table, |_| false)?);
        }
        let first_id = loads.iter().map(|load| load.ids.start).min().unwrap_or(0);
        let end_id = loads.iter().map(|load| load.ids.end).max().unwrap_or(0);
        Ok(Self {
            layout,
            tally,
            engine: db.engine,
            tables,
            is_indexed: !db.engine.abilities().joins_by_hashing,
            load_ids: loads.iter().map(|load| load.id).collect(),
            row_ids: first_id..end_id,
        })
    }

    /// Gives the tables the indexes that an engine which joins by hashing otherwise does without.
    pub fn index(&mut self, db: &mut Db) -> Result<()> {
        if std::mem::replace(&mut self.is_indexed, true) {
            return Ok(());
        }
        for table in self.tables.values() {
            let Some(first) = table.parts.first() else { continue };
            let indexes = ["_id", "_parent_id", "_load_id"].map(|column| vec![column.to_owned()]).into();
            let spec = TableSpec { has_primary_key: false, indexes, ..TableSpec::new(first.name.clone(), Vec::new()) };
            evolve::ensure_indexes(db, table, &spec)?;
        }
        Ok(())
    }

    pub fn analyze(&self, db: &mut Db) -> Result<()> {
        for (index, part) in self.tables.values().flat_map(|table| table.parts.iter().enumerate()) {
            db.analyze(&part.name, if index == 0 { &["_id", "_parent_id", "_load_id"] } else { &Table::SHARED })?;
        }
        Ok(())
    }

    /// The condition that the row with this alias belongs to the loads.
    pub fn belongs(&self, alias: &str) -> String {
        let loads = match self.load_ids.as_slice() {
            [only] => format!("= {only}"),
            [first, .., last] if last - first < self.load_ids.len() as i64 => format!("BETWEEN {first} AND {last}"),
            ids => format!("IN ({})", id_list(ids.iter().copied())),
        };
        if self.engine.abilities().joins_by_hashing {
            return format!("{alias}._load_id {loads}");
        }
        // The range lets the primary key find the rows.
        format!("{alias}._load_id {loads} AND {alias}._id BETWEEN {} AND {}", self.row_ids.start, self.row_ids.end - 1)
    }

    /// The condition that a row has no staged parent: it is a root, or a retried record whose parent an earlier load has.
    pub fn is_top(&self, alias: &str) -> String {
        format!("({alias}._parent_id IS NULL OR {alias}._parent_id < {})", self.row_ids.start)
    }

    /// One for each of the loads that has lost rows.
    pub fn shortfalls(&self, db: &mut Db, loads: &[Load]) -> Result<Vec<Shortfall>> {
        let mut short: BTreeMap<i64, Shortfall> = BTreeMap::new();
        for index in self.tally.0.keys() {
            let first = self.tables.get(index).and_then(|table| table.parts.first());
            let mut found: HashMap<i64, u64> = HashMap::new();
            if let Some(part) = first {
                let (name, belongs) = (part.name.sql(), self.belongs("s"));
                let sql = format!("SELECT _load_id, count(*) FROM {name} AS s WHERE {belongs} GROUP BY _load_id");
                let counts = db.fetch(&sql, &[ColumnType::BigInt; 2])?;
                found.extend(counts.iter().map(|row| (row.integer(0), row.count(1))));
            }
            for load in loads {
                let staged = load.tally.0.get(index).map_or(0, |table| table.rows);
                let found = found.get(&load.id).copied().unwrap_or(0);
                if staged != found {
                    let name = first.map(|part| part.name.to_string()).unwrap_or_default();
                    let message = format!("{staged} rows were staged in {name}, but {found} are there now");
                    short.entry(load.id).or_insert(Shortfall::new(load.id, message));
                }
            }
        }
        Ok(short.into_values().collect())
    }
}
