//! Finds and verifies the staged element rows of a set of loads.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::error::Result;
use crate::load::Load;
use crate::problem::Violation;
use crate::shape::layout::{Layout, Tally};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Fragment, Sql};
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::table::{StoredTable, TableSpec};
use crate::value::ColumnType;

pub struct StagedElements<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub engine: &'static dyn Engine,
    /// Keyed by the table's index in the layout.
    pub tables: BTreeMap<usize, StoredTable>,
    pub is_indexed: bool,
    load_ids: Vec<i64>,
    row_ids: Range<i64>,
}

/// A load that has lost staged rows.
pub struct Shortfall {
    load_id: i64,
    violation: Violation,
}

impl Shortfall {
    pub fn new(load_id: i64, message: String) -> Self {
        Self { load_id, violation: Violation::new("staging", message).hint("load the file again") }
    }

    /// Marks the affected load as `failed`. `loads` is sorted by id.
    pub fn fail(self, loads: &mut [Load]) {
        if let Ok(index) = loads.binary_search_by_key(&self.load_id, |load| load.id) {
            loads[index].fail(self.violation.of_load().into());
        }
    }
}

impl<'a> StagedElements<'a> {
    pub fn open(db: &mut Db, feed: &'a Feed, loads: &[Load]) -> Result<Self> {
        let layout = &feed.catalog.layout;
        let tally = Tally::sum(loads.iter().map(|load| &load.tally));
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
            is_indexed: !db.engine.capabilities().has_hash_joins,
            load_ids: loads.iter().map(|load| load.id).collect(),
            row_ids: first_id..end_id,
        })
    }

    /// Indexes the staging tables, which have no indexes by default on an engine with hash joins.
    pub fn index(&mut self, db: &mut Db) -> Result<()> {
        if std::mem::replace(&mut self.is_indexed, true) {
            return Ok(());
        }
        for table in self.tables.values() {
            let indexes = ["_id", "_parent_id", "_load_id"].map(|column| vec![column.to_owned()]).into();
            let spec = TableSpec {
                has_primary_key: false,
                indexes,
                ..TableSpec::new(table.first()?.name.clone(), Vec::new())
            };
            evolve::ensure_indexes(db, table, &spec)?;
        }
        Ok(())
    }

    pub fn analyze(&self, db: &mut Db) -> Result<()> {
        for (index, part) in self.tables.values().flat_map(|table| table.parts.iter().enumerate()) {
            db.analyze(&part.name, if index == 0 { &["_id", "_parent_id", "_load_id"] } else { &StoredTable::SHARED })?;
        }
        Ok(())
    }

    /// The condition that the row with this alias belongs to the loads.
    pub fn load_filter(&self, alias: impl Fragment) -> Sql {
        let loads = match self.load_ids.as_slice() {
            [only] => sql!("= {only}", only),
            [first, .., last] if last - first < self.load_ids.len() as i64 => {
                sql!("BETWEEN {first} AND {last}", first, last)
            }
            ids => sql!("IN ({})", Sql::list(ids)),
        };
        if self.engine.capabilities().has_hash_joins {
            return sql!("{alias}._load_id {loads}", alias, loads);
        }
        // The range lets the primary key find the rows.
        let Range { start, end } = self.row_ids;
        sql!("{alias}._load_id {loads} AND {alias}._id BETWEEN {start} AND {}", end - 1, alias, loads, start)
    }

    /// The condition that a row has no staged parent: a root, or a retried record whose parent is in an earlier load.
    pub fn has_no_staged_parent(&self, alias: impl Fragment) -> Sql {
        sql!("({alias}._parent_id IS NULL OR {alias}._parent_id < {})", self.row_ids.start, alias)
    }

    /// Compares the staged row counts with each load's tally, and reports the first mismatch of each load.
    pub fn shortfalls(&self, db: &mut Db, loads: &[Load]) -> Result<Vec<Shortfall>> {
        let mut shortfalls: BTreeMap<i64, Shortfall> = BTreeMap::new();
        for index in self.tally.0.keys() {
            // The layout may lack a table that the tally names. All of that table's rows then count as lost.
            let name = self.tables.get(index).and_then(|table| table.parts.first()).map(|part| &part.name);
            let mut counts: HashMap<i64, u64> = HashMap::new();
            if let Some(name) = name {
                let query = sql!(
                    "SELECT _load_id, count(*) FROM {name} AS s WHERE {} GROUP BY _load_id",
                    self.load_filter("s"),
                    name
                );
                for row in db.fetch(&query, &[ColumnType::BigInt; 2])?.iter() {
                    counts.insert(row.integer(0)?, row.count(1)?);
                }
            }
            for load in loads {
                let staged = load.tally.0.get(index).map_or(0, |table| table.rows);
                let found = counts.get(&load.id).copied().unwrap_or(0);
                if staged != found {
                    let name = name.map(ToString::to_string).unwrap_or_default();
                    let message = format!("{staged} rows were staged in {name}, but {found} are there now");
                    shortfalls.entry(load.id).or_insert(Shortfall::new(load.id, message));
                }
            }
        }
        Ok(shortfalls.into_values().collect())
    }
}
