//! `xmlstage_reject_keys`: the key and scope of each row that is set aside, and the load that has superseded it.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;

use super::old_rows;
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::{id_list, text_literal};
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
/// In a spool of keys, the first two columns give way to one for [`Place::rank`].
const SPOOL_WIDTH: usize = COLUMNS.len() - 1;
const ROWS_PER_STATEMENT: usize = 5000;
const MAX_ROWS_PER_RECORD: u64 = 1 << 28;

/// Where a row stands in its file, in terms that outlast an edit of the feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// The index of the table's input.
    pub input: usize,
    /// Its record's, or 0 if the row stands outside the records.
    pub ordinal: u64,
    /// Among the input's rows with that ordinal.
    pub nth: u64,
}

impl Place {
    /// A number that rises with the places of one input.
    pub fn rank(self) -> Result<i64> {
        let first = self.ordinal.checked_mul(MAX_ROWS_PER_RECORD).filter(|_| self.nth < MAX_ROWS_PER_RECORD);
        let rank = first.and_then(|first| i64::try_from(first + self.nth).ok());
        rank.ok_or_else(|| Error::internal("a file has more rows than can be set aside"))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct RejectKey<'a> {
    /// The load of the whole file, also once a retry has set the record aside again.
    pub load_id: i64,
    /// Among the keys of that load and table.
    pub number: u64,
    pub place: Place,
    /// Of the table's key, or of all the row's values if it has none.
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    /// The row's watermark value.
    pub mark: Option<&'a str>,
    /// How many equal rows its file has loaded, in a table with no key.
    pub twins: u64,
    pub superseded_by: Option<i64>,
}

impl<'a> RejectKey<'a> {
    pub fn new_spool() -> Spool {
        Spool::new(SPOOL_WIDTH)
    }

    pub fn push_to(&self, spool: &mut Spool) -> Result<()> {
        spool.push_row(&[
            self.place.rank()?.into(),
            self.load_id.into(),
            Value::count(self.number),
            Value::count(self.place.input as u64),
            Value::count(self.place.ordinal),
            Value::count(self.place.nth),
            self.key.as_ref().map(|digest| Value::Bytes(digest)).into(),
            self.scope.as_ref().map(|digest| Value::Bytes(digest)).into(),
            self.mark.into(),
            Value::count(self.twins),
            self.superseded_by.into(),
        ])
    }

    /// Reads a row of a spool of keys.
    pub fn read(row: Row<'a>) -> Self {
        Self {
            load_id: row.integer(1),
            number: row.count(2),
            place: Place { input: row.count(3) as usize, ordinal: row.count(4), nth: row.count(5) },
            key: row.get(6).as_array(),
            scope: row.get(7).as_array(),
            mark: row.get(8).as_text(),
            twins: row.count(9),
            superseded_by: row.get(10).as_integer(),
        }
    }
}

/// The numbers of some keys, by their load.
pub type KeyNumbers = BTreeMap<i64, RoaringTreemap>;

/// The keys of one table of a feed.
pub struct RejectKeys<'a> {
    pub feed_id: i64,
    pub table: &'a TableName,
}

impl RejectKeys<'_> {
    fn condition(&self) -> String {
        format!("feed_id = {} AND table_name = {}", self.feed_id, text_literal(&self.table.to_string()))
    }

    /// Those of the files before a load's that nothing has superseded yet, load by load.
    pub fn open_before(&self, db: &mut Db, load_id: i64) -> Result<Spool> {
        self.select(db, &format!("load_id < {load_id} AND superseded_by IS NULL ORDER BY load_id, number"))
    }

    /// Those of one input in a load, by the rank of their places.
    pub fn of_input(&self, db: &mut Db, load_id: i64, input: usize) -> Result<Spool> {
        self.select(db, &format!("load_id = {load_id} AND input = {input} ORDER BY number"))
    }

    fn select(&self, db: &mut Db, rest: &str) -> Result<Spool> {
        let (names, types): (Vec<&str>, Vec<ColumnType>) = COLUMNS[2..].iter().copied().unzip();
        let (names, condition) = (names.join(", "), self.condition());
        let sql = format!(
            "SELECT ordinal * {MAX_ROWS_PER_RECORD} + nth, {names} FROM xmlstage_reject_keys WHERE {condition} AND {rest}"
        );
        db.spool(&sql, &[&[BigInt], types.as_slice()].concat())
    }

    /// Within one input, the numbers of the keys must rise with their places.
    pub fn save(&self, db: &mut Db, keys: &Spool) -> Result<()> {
        let table = self.table.to_string();
        for page in keys.pages() {
            let mut rows = Rows::new(COLUMNS.len());
            for key in page?.iter() {
                rows.push_row(&[self.feed_id.into(), table.as_str().into()]);
                (1..SPOOL_WIDTH).for_each(|column| rows.push(key.get(column)));
            }
            db.insert_into("xmlstage_reject_keys", &COLUMNS, &rows)?;
        }
        Ok(())
    }

    pub fn supersede(&self, db: &mut Db, keys: &KeyNumbers, by: i64) -> Result<()> {
        for (load_id, numbers) in keys {
            let mut numbers = numbers.iter().map(u64::cast_signed).peekable();
            while numbers.peek().is_some() {
                db.execute(&format!(
                    "UPDATE xmlstage_reject_keys SET superseded_by = {by}\nWHERE {} AND load_id = {load_id} AND number IN ({})",
                    self.condition(),
                    id_list(numbers.by_ref().take(ROWS_PER_STATEMENT))
                ))?;
            }
        }
        Ok(())
    }
}

/// Whether any row of the feed is set aside and not superseded.
pub fn any_open(db: &mut Db, feed_id: i64) -> Result<bool> {
    let sql = format!("SELECT 1 FROM xmlstage_reject_keys WHERE feed_id = {feed_id} AND superseded_by IS NULL LIMIT 1");
    Ok(db.integer(&sql)?.is_some())
}

/// Whether a merged load of the feed, with a lower id than `load_id`, has records that are still set aside. A retry counts
/// as the load that it retries.
pub fn any_rejects_before(db: &mut Db, feed_id: i64, load_id: i64) -> Result<bool> {
    let sql = format!(
        "SELECT 1 FROM xmlstage_rejects AS r JOIN xmlstage_loads AS l ON l.id = r.load_id\n\
         WHERE r.retried_by IS NULL AND l.feed_id = {feed_id} AND l.status = 'loaded' \
         AND coalesce(l.retry_of, l.id) < {load_id} LIMIT 1"
    );
    Ok(db.integer(&sql)?.is_some())
}

/// `loads` is a list of ids, or a query for them. `entry_id` is the journal's entry that keeps their keys.
pub fn forget(db: &mut Db, feed_id: i64, loads: &str, entry_id: Option<i64>) -> Result<()> {
    old_rows::REJECT_KEYS.delete(db, &format!("feed_id = {feed_id} AND load_id IN ({loads})"), entry_id)
}

/// Opens the keys again that some loads have superseded. `loads` is a list of ids.
pub fn reopen(db: &mut Db, feed_id: i64, loads: &str) -> Result<()> {
    db.execute(&format!(
        "UPDATE xmlstage_reject_keys SET superseded_by = NULL WHERE feed_id = {feed_id} AND superseded_by IN ({loads})"
    ))
    .map(drop)
}
