//! `xmlstage_reject_keys`: the key and scope of each rejected row, and the load that has superseded the row.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;

use super::old_rows;
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Fragment, Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{self, BigInt, Binary, Text};
use crate::value::{Digest, Row, Rows, Spool, Value};

const COLUMNS: [(&str, ColumnType); 12] = [
    ("feed_id", BigInt),
    ("table_name", Text),
    ("load_id", BigInt),
    ("number", BigInt),
    ("input", BigInt),
    ("ordinal", BigInt),
    ("nth", BigInt),
    ("key_hash", Binary),
    ("scope_hash", Binary),
    ("mark", Text),
    ("twins", BigInt),
    ("superseded_by", BigInt),
];
/// In a spool of keys, the first two columns are replaced by one that holds [`Place::rank`].
const SPOOL_WIDTH: usize = COLUMNS.len() - 1;
const ROWS_PER_STATEMENT: usize = 5000;
const MAX_ROWS_PER_RECORD: u64 = 1 << 28;

/// A row's position in its file, in terms that survive an edit of the feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RejectPosition {
    /// The index of the table's input.
    pub input: usize,
    /// The ordinal of the row's record, or 0 if the row is outside all records.
    pub ordinal: u64,
    /// The row's index among the input's rows with the same ordinal.
    pub nth: u64,
}

impl RejectPosition {
    /// Returns a number that sorts the rows of one input by position.
    pub fn rank(self) -> Result<i64> {
        if self.nth < MAX_ROWS_PER_RECORD
            && let Some(first) = self.ordinal.checked_mul(MAX_ROWS_PER_RECORD)
            && let Ok(rank) = i64::try_from(first + self.nth)
        {
            return Ok(rank);
        }
        Err(Error::internal("a file has more rows than can be set aside"))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct RejectKey<'a> {
    /// The load of the whole file, even after a retry has rejected the record again.
    pub load_id: i64,
    /// The key's number within its load and table.
    pub number: u64,
    pub position: RejectPosition,
    /// The checksum of the row's key, or of all the row's values if the table has no key.
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    /// The row's watermark value.
    pub mark: Option<&'a str>,
    /// In a table with no key: how many identical rows were loaded from the same file.
    pub twins: u64,
    pub superseded_by: Option<i64>,
}

impl<'a> RejectKey<'a> {
    pub fn new_spool() -> Spool {
        Spool::new(SPOOL_WIDTH)
    }

    pub fn push_to(&self, spool: &mut Spool) -> Result<()> {
        spool.push_row(&[
            self.position.rank()?.into(),
            self.load_id.into(),
            Value::count(self.number),
            Value::count(self.position.input as u64),
            Value::count(self.position.ordinal),
            Value::count(self.position.nth),
            self.key.as_ref().map(|digest| Value::Bytes(digest)).into(),
            self.scope.as_ref().map(|digest| Value::Bytes(digest)).into(),
            self.mark.into(),
            Value::count(self.twins),
            self.superseded_by.into(),
        ])
    }

    /// Reads a row of a spool of keys.
    pub fn read(row: Row<'a>) -> Result<Self> {
        Ok(Self {
            load_id: row.integer(1)?,
            number: row.count(2)?,
            position: RejectPosition { input: row.count(3)? as usize, ordinal: row.count(4)?, nth: row.count(5)? },
            key: row.get(6).as_array(),
            scope: row.get(7).as_array(),
            mark: row.get(8).as_text(),
            twins: row.count(9)?,
            superseded_by: row.get(10).as_integer(),
        })
    }
}

/// Sets of key numbers, by load id.
pub type KeyNumbers = BTreeMap<i64, RoaringTreemap>;

/// The reject keys of one table of a feed.
pub struct RejectKeys<'a> {
    pub feed_id: i64,
    pub table: &'a TableName,
}

impl RejectKeys<'_> {
    fn condition(&self) -> Sql {
        sql!("feed_id = {} AND table_name = {}", self.feed_id, Literal(&self.table.to_string()))
    }

    /// Returns the keys of earlier loads that have not been superseded, ordered by load.
    pub fn open_before(&self, db: &mut Db, load_id: i64) -> Result<Spool> {
        self.select(db, &sql!("load_id < {load_id} AND superseded_by IS NULL ORDER BY load_id, number", load_id))
    }

    /// Returns the keys of one input in a load, ordered by position.
    pub fn of_input(&self, db: &mut Db, load_id: i64, input: usize) -> Result<Spool> {
        self.select(db, &sql!("load_id = {load_id} AND input = {input} ORDER BY number", load_id, input))
    }

    fn select(&self, db: &mut Db, filter_and_order: &Sql) -> Result<Spool> {
        let (names, types): (Vec<&'static str>, Vec<ColumnType>) = COLUMNS[2..].iter().copied().unzip();
        let outputs = sql!("ordinal * {MAX_ROWS_PER_RECORD} + nth, {}", Sql::list(names), MAX_ROWS_PER_RECORD);
        let rows =
            sql!("FROM xmlstage_reject_keys WHERE {} AND {filter_and_order}", self.condition(), filter_and_order);
        db.spool(&sql!("SELECT {outputs} {rows}", outputs, rows), &[&[BigInt], types.as_slice()].concat())
    }

    /// Within one input, key numbers must increase with position.
    pub fn save(&self, db: &mut Db, keys: &Spool) -> Result<()> {
        let table = self.table.to_string();
        for page in keys.pages() {
            let mut rows = Rows::new(COLUMNS.len());
            for key in page?.iter() {
                rows.push_row(&[self.feed_id.into(), table.as_str().into()]);
                (1..SPOOL_WIDTH).for_each(|column| rows.push(key.get(column)));
            }
            db.insert_into_ledger("xmlstage_reject_keys", &COLUMNS, &rows)?;
        }
        Ok(())
    }

    pub fn supersede(&self, db: &mut Db, keys: &KeyNumbers, by: i64) -> Result<()> {
        for (load_id, numbers) in keys {
            let mut numbers = numbers.iter().map(u64::cast_signed).peekable();
            while numbers.peek().is_some() {
                let batch = Sql::list(numbers.by_ref().take(ROWS_PER_STATEMENT));
                let is_key =
                    sql!("{} AND load_id = {load_id} AND number IN ({batch})", self.condition(), load_id, batch);
                db.execute(&sql!("UPDATE xmlstage_reject_keys SET superseded_by = {by} WHERE {is_key}", by, is_key))?;
            }
        }
        Ok(())
    }
}

/// Whether the feed has a rejected row that has not been superseded.
pub fn any_open(db: &mut Db, feed_id: i64) -> Result<bool> {
    db.exists(&sql!("SELECT 1 FROM xmlstage_reject_keys WHERE feed_id = {feed_id} AND superseded_by IS NULL", feed_id))
}

/// Whether a merged load of the feed before `load_id` has open rejects. A retry counts as the load that it retries.
pub fn any_rejects_before(db: &mut Db, feed_id: i64, load_id: i64) -> Result<bool> {
    db.exists(&sql!(
        "SELECT 1 FROM xmlstage_rejects AS r JOIN xmlstage_loads AS l ON l.id = r.load_id
         WHERE r.retried_by IS NULL AND l.feed_id = {feed_id} AND l.status = 'loaded'
           AND coalesce(l.retry_of, l.id) < {load_id}",
        feed_id,
        load_id
    ))
}

/// Deletes the keys of `loads` (ids, or a query for ids), and archives them under the journal entry `entry_id`.
pub fn delete(db: &mut Db, feed_id: i64, loads: impl Fragment, entry_id: Option<i64>) -> Result<()> {
    old_rows::REJECT_KEYS.delete(db, &sql!("feed_id = {feed_id} AND load_id IN ({loads})", feed_id, loads), entry_id)
}

/// Reopens the keys that some loads have superseded.
pub fn reopen(db: &mut Db, feed_id: i64, load_ids: &[i64]) -> Result<()> {
    let condition = sql!("feed_id = {feed_id} AND superseded_by IN ({})", Sql::list(load_ids), feed_id);
    db.execute(&sql!("UPDATE xmlstage_reject_keys SET superseded_by = NULL WHERE {condition}", condition)).map(drop)
}
