//! The staged rows of the loads that are being merged.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::select::Select;
use crate::error::Result;
use crate::shape::layout::{Layout, Tally};
use crate::shape::plan::{Field, Plan, Route, Selector, Source, TablePlan};
use crate::shape::table::{Table, TableSpec};
use crate::store::db::Db;
use crate::store::engine::Engine;
use crate::store::evolve;
use crate::store::ledger::{Feed, Load};
use crate::store::sql::id_list;
use crate::value::{ColumnType, Converter, Value};

const FEW_ROWS: u64 = 20_000;

#[derive(Clone)]
pub struct Staged<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub engine: &'static dyn Engine,
    pub converter: &'a Converter,
    /// By their index in the layout.
    pub tables: BTreeMap<usize, Table>,
    pub is_indexed: bool,
    load_ids: Vec<i64>,
    row_ids: Range<i64>,
    /// The rows of the records that staging set aside count too.
    includes_set_aside: bool,
}

impl<'a> Staged<'a> {
    pub fn open(db: &mut Db, feed: &'a Feed, loads: &[Load], converter: &'a Converter) -> Result<Self> {
        let (layout, tally) = (&feed.catalog.layout, Tally::sum(loads.iter().map(|load| &load.tally)));
        let mut tables = BTreeMap::new();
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
            engine: db.engine,
            converter,
            tables,
            is_indexed: !db.engine.abilities().joins_by_hashing,
            load_ids,
            row_ids,
            includes_set_aside: false,
        })
    }

    /// The same loads with the records that staging set aside, whose load id and parent id are negated.
    pub fn with_set_aside(&self) -> Self {
        Self { includes_set_aside: true, ..self.clone() }
    }

    pub fn clear_set_aside(&self, db: &mut Db) -> Result<()> {
        let loads = id_list(self.load_ids.iter().map(|id| -id));
        let (first, last) = (self.row_ids.start, self.row_ids.end - 1);
        for part in self.tables.values().flat_map(|table| &table.parts) {
            let name = part.name.sql();
            db.execute(&format!("DELETE FROM {name} WHERE _load_id IN ({loads}) AND _id BETWEEN {first} AND {last}"))?;
        }
        Ok(())
    }

    /// The id of the parent of the row with this alias.
    pub fn parent_id(&self, alias: &str) -> String {
        if self.includes_set_aside { format!("abs({alias}._parent_id)") } else { format!("{alias}._parent_id") }
    }

    /// Passes on each staged value of one of a table's columns, with its line, where that comes straight from a path.
    pub fn each_value(
        &self,
        db: &mut Db,
        table: &TablePlan,
        column: usize,
        each: &mut dyn FnMut(Value<'_>, u64) -> Result<()>,
    ) -> Result<()> {
        for input in &table.inputs {
            let Source::Staged(selector, _) = &input.sources[column] else { continue };
            let Some(mut select) = Select::new(self, &input.route) else { continue };
            let Some(selected) = select.value(selector) else { continue };
            let sql = format!("SELECT {}, r{}._line\n{}", selected.value, input.route.depth(), select.source());
            // An error of `each` must not leave the connection in the middle of a result.
            db.spool(&sql, &[selected.column_type, ColumnType::BigInt])?.drain(|page| {
                page.iter().filter(|row| !row.get(0).is_null()).try_for_each(|row| each(row.get(0), row.count(1)))
            })?;
        }
        Ok(())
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
            ids if self.includes_set_aside => format!("IN ({})", id_list(ids.iter().flat_map(|&id| [id, -id]))),
            [only] => format!("= {only}"),
            [first, .., last] if last - first < self.load_ids.len() as i64 => format!("BETWEEN {first} AND {last}"),
            ids => format!("IN ({})", id_list(ids.iter().copied())),
        };
        match self.engine.abilities().joins_by_hashing {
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
        format!("({alias}._parent_id IS NULL OR {} < {})", self.parent_id(alias), self.row_ids.start)
    }

    /// Those of the last table's `columns` that hold a value on a route; `None` if it has no rows.
    pub fn filled_on(&self, db: &mut Db, route: &Route, mut columns: Vec<usize>) -> Result<Option<Vec<usize>>> {
        let Some(mut select) = Select::new(self, route) else { return Ok(None) };
        // Room is left for the parts of a wide table.
        if route.depth() + 20 > self.engine.abilities().max_joins {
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
