//! `xmlstage_reject_keys`: the key and scope of each row that is set aside, and the load that has superseded it.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::sql::id_list;
use crate::store::sql::text_literal;
use crate::value::ColumnType::{self, BigInt, Binary, Text};
use crate::value::{Row, Rows, Value};

const COLUMNS: [(&str, ColumnType); 11] = [
    ("feed_id", BigInt),
    ("table_name", Text),
    ("load_id", BigInt),
    ("number", BigInt),
    ("ordinal", BigInt),
    ("nth", BigInt),
    ("key_hash", Binary),
    ("scope_hash", Binary),
    ("mark", Text),
    ("twins", BigInt),
    ("superseded_by", BigInt),
];
const ROWS_PER_STATEMENT: usize = 5000;

/// The first half of a checksum.
pub type Digest = [u8; 16];

pub fn digest(checksum: [u8; 32]) -> Digest {
    std::array::from_fn(|index| checksum[index])
}

/// Where a row stands in its file, in terms that outlast an edit of the feed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    /// Its record's, or 0 if the row stands outside the records.
    pub ordinal: u64,
    /// Among the table's rows with that ordinal.
    pub nth: u64,
}

#[derive(Debug, Clone)]
pub struct RejectKey {
    /// The load of the whole file, also once a retry has set the record aside again.
    pub load_id: i64,
    /// Among the keys of that load and table.
    pub number: i64,
    pub place: Place,
    /// Of the table's key, or of all the row's values if it has none.
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    /// The row's watermark value.
    pub mark: Option<Box<str>>,
    /// How many equal rows its file has loaded, in a table with no key.
    pub twins: u64,
    pub superseded_by: Option<i64>,
}

/// The keys of one table of a feed.
pub struct RejectKeys<'a> {
    pub feed_id: i64,
    pub table: &'a TableName,
}

impl RejectKeys<'_> {
    fn condition(&self) -> String {
        format!("feed_id = {} AND table_name = {}", self.feed_id, text_literal(&self.table.to_string()))
    }

    /// Those of the files before a load's that nothing has superseded yet.
    pub fn open_before(&self, db: &mut Db, load_id: i64) -> Result<Vec<RejectKey>> {
        self.select(db, &format!("load_id < {load_id} AND superseded_by IS NULL"))
    }

    pub fn of_load(&self, db: &mut Db, load_id: i64) -> Result<Vec<RejectKey>> {
        self.select(db, &format!("load_id = {load_id}"))
    }

    fn select(&self, db: &mut Db, condition: &str) -> Result<Vec<RejectKey>> {
        let columns = &COLUMNS[2..];
        let (names, types): (Vec<&str>, Vec<ColumnType>) = columns.iter().copied().unzip();
        let sql = format!(
            "SELECT {} FROM xmlstage_reject_keys WHERE {} AND {condition} ORDER BY load_id, number",
            names.join(", "),
            self.condition()
        );
        let mut keys = Vec::new();
        db.query(&sql, &types, &mut |page| {
            keys.extend(page.iter().map(read));
            Ok(())
        })?;
        Ok(keys)
    }

    pub fn save(&self, db: &mut Db, keys: &[RejectKey]) -> Result<()> {
        let table = self.table.to_string();
        for keys in keys.chunks(ROWS_PER_STATEMENT) {
            let mut rows = Rows::new(COLUMNS.len());
            for key in keys {
                rows.push_row(&[
                    self.feed_id.into(),
                    table.as_str().into(),
                    key.load_id.into(),
                    key.number.into(),
                    Value::count(key.place.ordinal),
                    Value::count(key.place.nth),
                    key.key.as_ref().map(|digest| Value::Bytes(digest)).into(),
                    key.scope.as_ref().map(|digest| Value::Bytes(digest)).into(),
                    key.mark.as_deref().into(),
                    Value::count(key.twins),
                    key.superseded_by.into(),
                ]);
            }
            db.insert_into("xmlstage_reject_keys", &COLUMNS, &rows)?;
        }
        Ok(())
    }

    pub fn supersede(&self, db: &mut Db, keys: &[RejectKey], by: i64) -> Result<()> {
        let mut numbers: BTreeMap<i64, Vec<i64>> = BTreeMap::new();
        keys.iter().for_each(|key| numbers.entry(key.load_id).or_default().push(key.number));
        for (load_id, numbers) in numbers {
            for some in numbers.chunks(ROWS_PER_STATEMENT) {
                db.execute(&format!(
                    "UPDATE xmlstage_reject_keys SET superseded_by = {by}\nWHERE {} AND load_id = {load_id} AND number IN ({})",
                    self.condition(),
                    id_list(some.iter().copied())
                ))?;
            }
        }
        Ok(())
    }
}

fn read(row: Row<'_>) -> RejectKey {
    let digest = |column: usize| if let Value::Bytes(bytes) = row.get(column) { bytes.try_into().ok() } else { None };
    RejectKey {
        load_id: row.integer(0),
        number: row.integer(1),
        place: Place { ordinal: row.count(2), nth: row.count(3) },
        key: digest(4),
        scope: digest(5),
        mark: row.get(6).as_text().map(Box::from),
        twins: row.count(7),
        superseded_by: row.get(8).as_integer(),
    }
}

/// Whether any row of the feed is set aside and not superseded.
pub fn any_open(db: &mut Db, feed_id: i64) -> Result<bool> {
    let sql = format!("SELECT 1 FROM xmlstage_reject_keys WHERE feed_id = {feed_id} AND superseded_by IS NULL LIMIT 1");
    Ok(db.integer(&sql)?.is_some())
}

/// `loads` is a list of ids, or a query for them.
pub fn forget(db: &mut Db, feed_id: i64, loads: &str) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_reject_keys WHERE feed_id = {feed_id} AND load_id IN ({loads})"))
        .map(drop)
}
