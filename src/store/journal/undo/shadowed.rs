//! Pairs a main table with its shadows, and builds the SQL that compares stored rows with their copies.
//!
//! A stored row has the alias `m`, and a copy `j`.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use super::statements::Verification;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::{Assignment, Ident, Sql};
use crate::store::evolve;
use crate::store::journal::entry::TableEntry;
use crate::store::journal::fragments::{between, qualified};
use crate::store::journal::shadow::{self, CopyKind};
use crate::store::ledger::Feed;
use crate::table::{StoredColumn, StoredTable, TableName, TablePart};
use crate::value::ColumnType::BigInt;

/// SQLite nests an expression once for each AND, to a limited depth.
const CONDITIONS_PER_BRACKET: usize = 100;

/// The range of the copies' numbers, for each kind that has copies.
type CopyNumbers = HashMap<i64, RangeInclusive<i64>>;

pub struct ShadowedTable<'a> {
    pub entry: &'a TableEntry,
    pub engine: &'static dyn Engine,
    /// The table's current definition.
    pub table: StoredTable,
    pub shadows: Vec<TablePart>,
    pub loads: RangeInclusive<i64>,
    pub refers_to_itself: bool,
    /// Whether to overwrite others' changes instead of refusing the undo.
    pub force: bool,
    numbers: CopyNumbers,
}

impl<'a> ShadowedTable<'a> {
    /// Returns `None` if the table has been dropped and the undo can proceed without it.
    pub fn open(
        db: &mut Db,
        feed: &Feed,
        entry: &'a TableEntry,
        loads: RangeInclusive<i64>,
        force: bool,
    ) -> Result<Option<Self>> {
        let name = TableName::parse(&entry.name);
        let table = match entry.is_managed() {
            true => evolve::managed_table(db, feed, &name)?,
            false => StoredTable { parts: db.describe(&name)?.into_iter().collect() },
        };
        let shadows = shadow::open_all(db, &entry.shadows)?;
        let numbers = numbers_by_kind(db, &shadows, &loads)?;
        if table.parts.is_empty() && (force || numbers.is_empty()) {
            return Ok(None);
        }
        if table.parts.is_empty() {
            return Err(Error::Usage(format!("the table {name} is gone; --force undoes the rest")));
        }
        let is_this_table = |other: &TableName| other.name.eq_ignore_ascii_case(&name.name);
        let refers_to_itself = db.references(&name)?.iter().flatten().any(|key| is_this_table(&key.table));
        let shadowed = Self { entry, engine: db.engine, table, shadows, loads, refers_to_itself, force, numbers };
        shadowed.check_restorable(db).map(|()| Some(shadowed))
    }

    fn check_restorable(&self, db: &mut Db) -> Result<()> {
        if self.numbers.is_empty() {
            return Ok(());
        }
        let name = &self.entry.name;
        let refuse = |reason: String| Err(Error::Usage(reason));
        if self.has(CopyKind::Delivered) && self.entry.identity.is_empty() {
            return refuse(format!(
                "nothing identifies the rows that it added to {name}, which has no primary key and no key in the feed"
            ));
        }
        if self.has(CopyKind::Delivered) || self.has(CopyKind::Lost) {
            return refuse(format!(
                "the rows that it wrote to {name} could not be identified by a key or by rising ids"
            ));
        }
        if let Some(column) = self.entry.identity.iter().find(|column| self.table.column(column).is_none()) {
            return refuse(format!("{name} no longer has the column {column}, which identifies its rows"));
        }
        match db.non_transactional_engine(&self.table.first()?.name)? {
            Some(engine) => refuse(format!("{name} is stored by {engine}, which cannot roll back")),
            None => Ok(()),
        }
    }

    pub fn has(&self, kind: CopyKind) -> bool {
        self.numbers.contains_key(&(kind as i64))
    }

    pub fn has_copies(&self) -> bool {
        !self.numbers.is_empty()
    }

    pub fn numbers(&self, kind: CopyKind) -> Option<RangeInclusive<i64>> {
        self.numbers.get(&(kind as i64)).cloned()
    }

    /// Returns the parts that have a shadow.
    pub fn parts(&self) -> impl Iterator<Item = ShadowedPart<'_>> {
        let engine = self.engine;
        self.table.parts.iter().zip(&self.shadows).map(move |(main, shadow)| ShadowedPart { engine, main, shadow })
    }

    pub fn first_part(&self) -> Result<ShadowedPart<'_>> {
        self.parts().next().ok_or_else(|| Error::internal(format_args!("{} has no shadow", self.entry.name)))
    }

    pub fn is_copy(&self, kind: CopyKind) -> Sql {
        kind.condition("j", &self.loads)
    }

    /// The condition that the loads have inserted a row of a managed table. `ids` are the entry's new ids.
    pub fn is_new(&self, ids: &Range<i64>) -> Sql {
        sql!("_id >= {} AND _id < {} AND _load_id {}", ids.start, ids.end, between(&self.loads))
    }

    /// Whether a column holds values that the feed maps, or marks a row as soft-deleted.
    pub fn is_content(&self, column: &StoredColumn) -> bool {
        let is_bookkeeping = self.entry.is_managed() && column.name.starts_with('_');
        column.name == "_deleted_at" || (!is_bookkeeping && self.entry.columns.contains(&column.name))
    }
}

fn numbers_by_kind(db: &mut Db, shadows: &[TablePart], loads: &RangeInclusive<i64>) -> Result<CopyNumbers> {
    let mut numbers = HashMap::new();
    for shadow in shadows.iter().rev() {
        let copies = sql!("FROM {} WHERE _undo_load {}", shadow.name, between(loads));
        let query = sql!("SELECT _undo_kind, min(_undo_row), max(_undo_row) {copies} GROUP BY _undo_kind", copies);
        for row in db.fetch(&query, &[BigInt; 3])?.iter() {
            numbers.insert(row.integer(0)?, row.integer(1)?..=row.integer(2)?);
        }
    }
    Ok(numbers)
}

/// One physical table and its shadow.
#[derive(Clone, Copy)]
pub struct ShadowedPart<'a> {
    pub engine: &'static dyn Engine,
    pub main: &'a TablePart,
    pub shadow: &'a TablePart,
}

impl<'a> ShadowedPart<'a> {
    /// Returns the columns that both the table and the shadow have.
    pub fn columns(self) -> impl Iterator<Item = &'a StoredColumn> {
        self.main.columns.iter().filter(|column| self.shadow.column(&column.name).is_some())
    }

    /// The shadow, for a `FROM` clause.
    pub fn copies(self) -> Sql {
        sql!("{} AS j", self.shadow.name)
    }

    /// Joins the two copies of each updated row: `j` has the old values, and `a` has the values that identify the row now.
    pub fn updated_copies(self) -> Sql {
        let is_new_copy = sql!("a._undo_load = j._undo_load AND a._undo_kind = {}", CopyKind::Written);
        let shadow = &self.shadow.name;
        sql!("{shadow} AS j JOIN {shadow} AS a ON {is_new_copy} AND a._undo_row = j._undo_row", shadow, is_new_copy)
    }

    /// `FROM` the copies, joined with the stored rows on a condition.
    pub fn joined(self, condition: &Sql) -> Sql {
        sql!("FROM {} JOIN {} AS m ON {condition}", self.copies(), self.main.name, condition)
    }

    /// Builds the condition that a stored row equals the copy `alias` in the named columns. Indexes can serve it.
    pub fn matches(self, alias: &'static str, names: &[String]) -> Result<Sql> {
        let equals = |name: &String| match self.main.column(name) {
            Some(column) => Ok(self.engine.equals_copy(&qualified("m", name), &qualified(alias, name), column)),
            None => Err(Error::Usage(format!("{} no longer has the column {name}", self.main.name))),
        };
        Ok(Sql::join(names.iter().map(equals).collect::<Result<Vec<Sql>>>()?, " AND "))
    }

    /// Builds the condition that a stored row has the values of the copy `j` in the compared columns.
    pub fn is_same(self, is_compared: impl Fn(&StoredColumn) -> bool) -> Sql {
        let is_same = |column: &StoredColumn| {
            let stored = qualified("m", &column.name);
            let copy = qualified("j", &column.name);
            let is_equal = self.engine.is_same(&stored, &copy, column);
            sql!("({is_equal} OR {stored} IS NULL AND {copy} IS NULL)", is_equal, stored, copy)
        };
        let compared = self.columns().filter(|column| is_compared(column));
        let conditions: Vec<Sql> = compared.map(is_same).chain([sql!("1 = 1")]).collect();
        Sql::all(conditions.chunks(CONDITIONS_PER_BRACKET).map(|bracket| sql!("({})", Sql::all(bracket))))
    }

    /// `FROM` the copies, each left-joined with the stored row that equals it in the identity and compared columns.
    pub fn left_joined(self, identity: &[String], is_compared: impl Fn(&StoredColumn) -> bool) -> Result<Sql> {
        let condition = Sql::all([self.matches("j", identity)?, self.is_same(is_compared)]);
        Ok(sql!("FROM {} LEFT JOIN {} AS m ON {condition}", self.copies(), self.main.name, condition))
    }

    /// Builds the check that each copy which meets `is_copy` has an equal stored row. A copy with a NULL in its
    /// identity cannot be matched, and is left out.
    pub fn check_restored(
        self,
        identity: &[String],
        is_copy: &Sql,
        is_compared: impl Fn(&StoredColumn) -> bool,
    ) -> Result<Verification> {
        let marker =
            identity.first().ok_or_else(|| Error::internal(format_args!("{} has no identity", self.main.name)))?;
        let is_identified = Sql::all(identity.iter().map(|name| sql!("j.{} IS NOT NULL", Ident(name))));
        let condition = sql!("m.{} IS NULL AND {is_identified} AND {is_copy}", Ident(marker), is_identified, is_copy);
        Ok(Verification::NotRestored(sql!("{} WHERE {condition}", self.left_joined(identity, is_compared)?, condition)))
    }

    /// Returns assignments of the values of the copy `j` to the selected columns.
    pub fn old_values(self, is_selected: impl Fn(&StoredColumn) -> bool) -> Vec<Assignment> {
        let old_value = |column: &StoredColumn| self.engine.write(&qualified("j", &column.name), column);
        self.columns()
            .filter(|column| is_selected(column))
            .map(|column| (column.name.clone(), old_value(column)))
            .collect()
    }
}
