//! A main table beside the copies of its rows, and the pieces of SQL that compare the two.
//!
//! A stored row has the alias `m`, and a copy `j`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::shape::table::{Part, StoredColumn, Table, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::quote;
use crate::store::evolve;
use crate::store::journal::entry::TableEntry;
use crate::store::journal::shadow::{self, Kind};
use crate::store::ledger::Feed;
use crate::value::ColumnType::BigInt;

/// SQLite nests an expression once for each AND, to a limited depth.
const CONDITIONS_PER_BRACKET: usize = 100;

pub struct CopiedTable<'a> {
    pub entry: &'a TableEntry,
    pub engine: &'static dyn Engine,
    /// As it is now.
    pub table: Table,
    pub shadows: Vec<Part>,
    pub loads: RangeInclusive<i64>,
    pub refers_to_itself: bool,
    /// For each kind that there are copies of, the range of their numbers.
    numbers: HashMap<i64, RangeInclusive<i64>>,
}

impl<'a> CopiedTable<'a> {
    /// `None` if the table is gone, and that does not stand in the way.
    pub fn open(
        db: &mut Db,
        feed: &Feed,
        entry: &'a TableEntry,
        loads: RangeInclusive<i64>,
        force: bool,
    ) -> Result<Option<Self>> {
        let name = TableName::parse(&entry.name);
        let table = match entry.is_ours() {
            true => evolve::own_table(db, feed, &name)?,
            false => Table { parts: db.describe(&name)?.into_iter().collect() },
        };
        let shadows: Vec<Part> = entry.shadows.iter().map(|own| shadow::open(db, own)).collect::<Result<_>>()?;
        let numbers = numbers_by_kind(db, &shadows, &loads)?;
        if table.parts.is_empty() && (force || numbers.is_empty()) {
            return Ok(None);
        }
        if table.parts.is_empty() {
            return Err(Error::Usage(format!("the table {name} is gone; --force undoes the rest")));
        }
        let is_own = |other: &TableName| other.name.eq_ignore_ascii_case(&name.name);
        let refers_to_itself = db.references(&name)?.iter().flatten().any(|key| is_own(&key.table));
        let copied = Self { entry, engine: db.engine, table, shadows, loads, refers_to_itself, numbers };
        copied.check_restorable(db).map(|()| Some(copied))
    }

    fn check_restorable(&self, db: &mut Db) -> Result<()> {
        if self.numbers.is_empty() {
            return Ok(());
        }
        let (name, refuse) = (&self.entry.name, |reason: String| Err(Error::Usage(reason)));
        if self.has(Kind::Delivered) && self.entry.identity.is_empty() {
            return refuse(format!(
                "nothing identifies the rows that it added to {name}, which has no primary key and no key in the feed"
            ));
        }
        if self.has(Kind::Delivered) || self.has(Kind::Lost) {
            return refuse(format!(
                "the rows that it wrote to {name} could not be identified by a key or by rising ids"
            ));
        }
        if let Some(column) = self.entry.identity.iter().find(|own| self.table.column(own).is_none()) {
            return refuse(format!("{name} no longer has the column {column}, which identifies its rows"));
        }
        match db.non_transactional_engine(&self.first()?.name)? {
            Some(engine) => refuse(format!("{name} is stored by {engine}, which cannot roll back")),
            None => Ok(()),
        }
    }

    pub fn first(&self) -> Result<&Part> {
        self.table.first()
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.numbers.contains_key(&(kind as i64))
    }

    pub fn has_any(&self) -> bool {
        !self.numbers.is_empty()
    }

    pub fn numbers(&self, kind: Kind) -> Option<RangeInclusive<i64>> {
        self.numbers.get(&(kind as i64)).cloned()
    }

    /// Each part that has a shadow, with that.
    pub fn pairs(&self) -> impl Iterator<Item = Pair<'_>> {
        self.table.parts.iter().zip(&self.shadows).map(|(part, shadow)| Pair { engine: self.engine, part, shadow })
    }

    pub fn first_pair(&self) -> Result<Pair<'_>> {
        self.pairs().next().ok_or_else(|| Error::internal(format_args!("{} has no shadow", self.entry.name)))
    }

    pub fn is_copy(&self, kind: Kind) -> String {
        kind.among("j", &self.loads)
    }

    /// Whether a column holds values that the feed maps, or says that its row is deleted.
    pub fn is_content(&self, column: &StoredColumn) -> bool {
        let is_bookkeeping = self.entry.is_ours() && column.name.starts_with('_');
        column.name == "_deleted_at" || (!is_bookkeeping && self.entry.columns.contains(&column.name))
    }
}

fn numbers_by_kind(
    db: &mut Db,
    shadows: &[Part],
    loads: &RangeInclusive<i64>,
) -> Result<HashMap<i64, RangeInclusive<i64>>> {
    let mut numbers = HashMap::new();
    for shadow in shadows.iter().rev() {
        let sql = format!(
            "SELECT _undo_kind, min(_undo_row), max(_undo_row) FROM {} WHERE _undo_load BETWEEN {} AND {} GROUP BY _undo_kind",
            shadow.name.sql(),
            loads.start(),
            loads.end()
        );
        numbers
            .extend(db.fetch(&sql, &[BigInt; 3])?.iter().map(|row| (row.integer(0), row.integer(1)..=row.integer(2))));
    }
    Ok(numbers)
}

/// One table of the database and its shadow.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub engine: &'static dyn Engine,
    pub part: &'a Part,
    pub shadow: &'a Part,
}

impl<'a> Pair<'a> {
    /// Those that both have.
    pub fn columns(self) -> impl Iterator<Item = &'a StoredColumn> {
        self.part.columns.iter().filter(|column| self.shadow.column(&column.name).is_some())
    }

    /// The shadow for a FROM clause.
    pub fn copies(self) -> String {
        format!("{} AS j", self.shadow.name.sql())
    }

    /// That a stored row equals the copy with this alias in some columns, whose indexes serve.
    pub fn matches(self, alias: &str, names: &[String]) -> Result<String> {
        let equals = |name: &String| {
            let column = self
                .part
                .column(name)
                .ok_or_else(|| Error::Usage(format!("{} no longer has the column {name}", self.part.name)))?;
            Ok(self.engine.equals_copy(&format!("m.{}", quote(name)), &format!("{alias}.{}", quote(name)), column))
        };
        Ok(names.iter().map(equals).collect::<Result<Vec<String>>>()?.join(" AND "))
    }

    /// That it has the values of the copy `j` in the columns that `counts`.
    pub fn is_same(self, counts: impl Fn(&StoredColumn) -> bool) -> String {
        let is_same = |column: &StoredColumn| {
            let (stored, copy) = (format!("m.{}", quote(&column.name)), format!("j.{}", quote(&column.name)));
            format!("({} OR {stored} IS NULL AND {copy} IS NULL)", self.engine.is_same(&stored, &copy, column))
        };
        let conditions: Vec<String> =
            self.columns().filter(|own| counts(own)).map(is_same).chain(["1 = 1".to_owned()]).collect();
        let brackets = conditions.chunks(CONDITIONS_PER_BRACKET).map(|some| format!("({})", some.join(" AND ")));
        brackets.collect::<Vec<String>>().join(" AND ")
    }

    /// `FROM … WHERE …` for the copies `j` that no stored row equals in its identity and in the columns that `counts`.
    /// A copy with a NULL in its identity cannot be matched, and is left out.
    pub fn copies_without_row(self, identity: &[String], counts: impl Fn(&StoredColumn) -> bool) -> Result<String> {
        let marker =
            identity.first().ok_or_else(|| Error::internal(format_args!("{} has no identity", self.part.name)))?;
        let is_identified: String = identity.iter().map(|name| format!(" AND j.{} IS NOT NULL", quote(name))).collect();
        Ok(format!(
            "FROM {} LEFT JOIN {} AS m ON {} AND {}\nWHERE m.{} IS NULL{is_identified}",
            self.copies(),
            self.part.name.sql(),
            self.matches("j", identity)?,
            self.is_same(counts),
            quote(marker)
        ))
    }

    /// A value of the copy `j`, as its column takes it.
    pub fn old_value(self, column: &StoredColumn) -> (String, String) {
        (column.name.clone(), self.engine.write(&format!("j.{}", quote(&column.name)), column))
    }
}
