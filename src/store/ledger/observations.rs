//! `xmlstage_observations`: the moments at which files have said something about the keys of an `scd2` table.
//!
//! What was in force at such a moment is in the table itself. A late delivery needs the moments, since it holds only
//! until the next of them.

use std::collections::BTreeMap;
use std::fmt;

use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Fragment, Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{BigInt, Binary, Text};
use crate::value::{ColumnType, Digest, Spool, Value};

const COLUMNS: [(&str, ColumnType); 7] = [
    ("table_name", Text),
    ("subject_hash", Binary),
    ("kind", BigInt),
    ("moment", BigInt),
    ("load_id", BigInt),
    ("feed_id", BigInt),
    ("detail", Binary),
];
/// A larger bitmap is stored in pieces, so that each fits any server's packet size.
const IDS_PER_ROW: usize = 100_000;

/// The numbers are a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ObservationKind {
    /// A key was delivered as it already was. The subject is the key's digest.
    Confirmed = 1,
    /// A key was deleted. The subject is the key's digest.
    Deleted,
    /// A scope was delivered whole. The subject is the scope's digest.
    Snapshot,
    /// Like `Confirmed`, for the keys of the versions in a bitmap of ids. The subject numbers the bitmap's pieces.
    ConfirmedIds,
    /// The versions in a bitmap were removed, so the database may give their ids to other keys.
    RetiredIds,
    /// The time of a load with rejected records, which its retry takes for `loaded_at`.
    LoadTime,
    /// The table has had rows since this load.
    Filled,
    /// A key was delivered by a partial row. The subject is the key's digest, and the detail is [`GivenNames`] as JSON.
    /// With no detail, a complete row has taken the place of a partial one.
    Partial,
    /// The bitmap has the versions of a user table that a load has read or written. Undoing an earlier load of another
    /// feed must not change those.
    TouchedIds,
}

impl Fragment for ObservationKind {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as i64).spell(out)
    }
}

/// The columns that a partial row has values for, and the child tables that it has rows in.
#[derive(Serialize, Deserialize)]
pub struct GivenNames(pub Vec<String>, pub Vec<String>);

/// One load's observations of one table, until they are saved.
pub struct NewObservations {
    table: String,
    load_id: i64,
    feed_id: i64,
    rows: Spool,
    bitmaps: BTreeMap<(ObservationKind, i64), RoaringTreemap>,
}

impl NewObservations {
    pub fn new(table: &TableName, load_id: i64, feed_id: i64) -> Self {
        Self { table: table.to_string(), load_id, feed_id, rows: Spool::new(COLUMNS.len()), bitmaps: BTreeMap::new() }
    }

    /// No subject may be added twice for one kind and moment.
    pub fn add(&mut self, kind: ObservationKind, subject: Digest, moment: i64) -> Result<()> {
        self.push(kind, subject, moment, Value::Null)
    }

    pub fn add_partial(&mut self, key: Digest, moment: i64, given: Option<&GivenNames>) -> Result<()> {
        let detail = given.map(serde_json::to_vec).transpose().map_err(Error::internal)?;
        self.push(ObservationKind::Partial, key, moment, detail.as_deref().map(Value::Bytes).into())
    }

    /// Confirms a version by its id. Returns `false` if the load has too many moments for bitmaps to pay.
    #[inline]
    pub fn confirm_id(&mut self, id: u64, moment: i64) -> bool {
        const MAX_BITMAPS: usize = 64;
        let key = (ObservationKind::ConfirmedIds, moment);
        let has_room = self.bitmaps.len() < MAX_BITMAPS || self.bitmaps.contains_key(&key);
        if has_room {
            self.bitmaps.entry(key).or_default().insert(id);
        }
        has_room
    }

    pub fn touch_ids(&mut self, ids: &RoaringTreemap) {
        *self.bitmaps.entry((ObservationKind::TouchedIds, 0)).or_default() |= ids;
    }

    pub fn retire_id(&mut self, id: u64) {
        self.bitmaps.entry((ObservationKind::RetiredIds, 0)).or_default().insert(id);
    }

    fn push(&mut self, kind: ObservationKind, subject: Digest, moment: i64, detail: Value<'_>) -> Result<()> {
        let table = self.table.as_str().into();
        let numbers = [kind as i64, moment, self.load_id, self.feed_id].map(Value::Integer);
        self.rows.push_row(&[&[table, Value::Bytes(&subject)], numbers.as_slice(), &[detail]].concat())
    }

    pub fn save(mut self, db: &mut Db) -> Result<()> {
        for ((kind, moment), ids) in std::mem::take(&mut self.bitmaps) {
            let mut ids = ids.into_iter().peekable();
            let mut number = 0_u128;
            while ids.peek().is_some() {
                let mut piece: RoaringTreemap = ids.by_ref().take(IDS_PER_ROW).collect();
                piece.optimize();
                let mut bytes = Vec::new();
                piece.serialize_into(&mut bytes).map_err(Error::internal)?;
                self.push(kind, number.to_be_bytes(), moment, Value::Bytes(&bytes))?;
                number += 1;
            }
        }
        self.rows.drain(|rows| db.insert_into_ledger("xmlstage_observations", &COLUMNS, &rows))
    }
}

pub struct StoredObservation {
    pub subject: Digest,
    pub moment: i64,
    pub load_id: i64,
    pub feed_id: i64,
    /// Empty unless the kind has a bitmap.
    pub ids: RoaringTreemap,
    pub given: Option<GivenNames>,
}

/// The observations that any feed has recorded for a table, from a moment on.
#[derive(Clone, Copy)]
pub struct Observations<'a> {
    pub table: &'a TableName,
    pub since: i64,
}

impl Observations<'_> {
    fn rows(self, kind: ObservationKind) -> Sql {
        let table = Sql::of(Literal(&self.table.to_string()));
        sql!(
            "FROM xmlstage_observations WHERE table_name = {table} AND kind = {kind} AND moment >= {}",
            self.since,
            table,
            kind
        )
    }

    pub fn any(self, db: &mut Db, kind: ObservationKind) -> Result<bool> {
        db.exists(&sql!("SELECT 1 {}", self.rows(kind)))
    }

    pub fn latest(self, db: &mut Db, kind: ObservationKind) -> Result<Option<i64>> {
        db.integer(&sql!("SELECT max(moment) {}", self.rows(kind)))
    }

    /// Visits the observations of a kind. `subjects`, if given, are the only ones wanted.
    pub fn for_each(
        self,
        db: &mut Db,
        kind: ObservationKind,
        subjects: Option<&[Digest]>,
        mut visit: impl FnMut(StoredObservation),
    ) -> Result<()> {
        let hashes =
            subjects.map(|subjects| Sql::list(subjects.iter().map(|subject| db.literal(Value::Bytes(subject)))));
        let filter = hashes.map(|hashes| sql!(" AND subject_hash IN ({hashes})", hashes));
        let query = sql!("SELECT subject_hash, moment, load_id, detail, feed_id {}{filter}", self.rows(kind), filter);
        let damaged = || Error::damaged_ledger(format_args!("an observation of {} cannot be read", self.table));
        db.query(&query, &[Binary, BigInt, BigInt, Binary, BigInt], &mut |page| {
            for row in page.iter() {
                let mut ids = RoaringTreemap::new();
                let mut given = None;
                match (kind, row.get(3)) {
                    (ObservationKind::Partial, Value::Bytes(json)) => {
                        given = serde_json::from_slice(json).map_err(|_| damaged())?
                    }
                    (_, Value::Bytes(bitmap)) => {
                        ids = RoaringTreemap::deserialize_from(bitmap).map_err(|_| damaged())?
                    }
                    _ => {}
                }
                let subject = row.get(0).as_array().ok_or_else(damaged)?;
                visit(StoredObservation {
                    subject,
                    moment: row.integer(1)?,
                    load_id: row.integer(2)?,
                    feed_id: row.integer(4)?,
                    ids,
                    given,
                });
            }
            Ok(())
        })
    }
}

pub fn delete_for_table(db: &mut Db, table: &TableName) -> Result<()> {
    db.execute(&sql!("DELETE FROM xmlstage_observations WHERE table_name = {}", Literal(&table.to_string()))).map(drop)
}

/// Deletes what a feed has recorded for a table from a load on.
pub fn rewind(db: &mut Db, feed_id: i64, table: &str, load_id: i64) -> Result<()> {
    let condition =
        sql!("table_name = {} AND feed_id = {feed_id} AND load_id >= {load_id}", Literal(table), feed_id, load_id);
    db.execute(&sql!("DELETE FROM xmlstage_observations WHERE {condition}", condition)).map(drop)
}
