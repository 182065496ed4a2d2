//! `xmlstage_watermarks`: the highest watermark value that each table has loaded, for each scope.

use serde::{Deserialize, Serialize};

use super::old_rows;
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{self, BigInt, Text};
use crate::value::{Rows, Spool, Value};

const COLUMNS: [(&str, ColumnType); 6] = [
    ("feed_id", BigInt),
    ("table_name", Text),
    ("scope_hash", Text),
    ("scope", Text),
    ("mark", Text),
    ("load_id", BigInt),
];

/// The prefix of the `scope_hash` of an audit table's watermark. Each synced table has at most one such watermark.
pub const AUDIT_PREFIX: &str = "changes ";

#[derive(Debug, Clone, Serialize)]
pub struct WatermarkSummary {
    pub feed: String,
    pub table: String,
    /// The scope as text, such as `vendor=ACME`. Empty for a table with no scope.
    pub scope: String,
    /// The value, in canonical form.
    pub mark: String,
    pub load_id: i64,
}

/// A watermark that is not stored yet. The JSON of an unfinished merge holds it as a list of three strings.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "[String; 3]", into = "[String; 3]")]
pub struct NewMark {
    /// The scope's checksum, in hexadecimal.
    pub scope_hash: String,
    /// The scope as text, such as `vendor=ACME`.
    pub scope: String,
    pub mark: String,
}

impl NewMark {
    fn row(&self, load_id: i64) -> [Value<'_>; 4] {
        [Value::Text(&self.scope_hash), Value::Text(&self.scope), Value::Text(&self.mark), load_id.into()]
    }
}

impl From<[String; 3]> for NewMark {
    fn from([scope_hash, scope, mark]: [String; 3]) -> Self {
        Self { scope_hash, scope, mark }
    }
}

impl From<NewMark> for [String; 3] {
    fn from(new: NewMark) -> Self {
        [new.scope_hash, new.scope, new.mark]
    }
}

/// The watermarks that a merge has raised, each with the load that raised it.
pub struct NewMarks {
    latest: Spool,
    /// The watermarks that a later load of the same group has raised again.
    superseded: Spool,
}

impl NewMarks {
    pub fn new() -> Self {
        Self { latest: Spool::new(4), superseded: Spool::new(4) }
    }

    pub fn push(&mut self, new: &NewMark, load_id: i64) -> Result<()> {
        self.latest.push_row(&new.row(load_id))
    }

    pub fn push_superseded(&mut self, new: &NewMark, load_id: i64) -> Result<()> {
        self.superseded.push_row(&new.row(load_id))
    }

    pub fn is_empty(&self) -> bool {
        self.latest.row_count() == 0
    }

    pub fn to_list(&self) -> Result<Vec<NewMark>> {
        let mut list = Vec::new();
        self.latest.for_each_row(|row| {
            list.push([row.text(0)?, row.text(1)?, row.text(2)?].map(str::to_owned).into());
            Ok(())
        })?;
        Ok(list)
    }

    /// Stores the watermarks, and archives the ones that they replace under the journal entry `entry_id`.
    pub fn save(&self, db: &mut Db, feed_id: i64, table: &str, entry_id: Option<i64>) -> Result<()> {
        let of_table = sql!("feed_id = {feed_id} AND table_name = {}", Literal(table), feed_id);
        for page in self.latest.pages() {
            let page = page?;
            let hashes: Vec<&str> = page.iter().map(|new| new.text(0)).collect::<Result<_>>()?;
            let is_audit = hashes.iter().any(|hash| hash.starts_with(AUDIT_PREFIX));
            let or_audit = is_audit.then(|| sql!(" OR scope_hash LIKE {}", Literal(&[AUDIT_PREFIX, "%"].concat())));
            for batch in hashes.chunks(1000) {
                let batch = Sql::list(batch.iter().map(|hash| Literal(hash)));
                let condition = sql!("{of_table} AND (scope_hash IN ({batch}){or_audit})", of_table, batch, or_audit);
                old_rows::WATERMARKS.delete(db, &condition, entry_id)?;
            }
            let mut rows = Rows::new(COLUMNS.len());
            for new in page.iter() {
                rows.push_row(&[feed_id.into(), table.into(), new.get(0), new.get(1), new.get(2), new.get(3)]);
            }
            db.insert_into_ledger("xmlstage_watermarks", &COLUMNS, &rows)?;
        }
        let Some(entry_id) = entry_id else { return Ok(()) };
        for page in self.superseded.pages() {
            let mut rows = Rows::new(1 + COLUMNS.len());
            for new in page?.iter() {
                rows.push_row(&[entry_id.into(), feed_id.into(), table.into()]);
                (0..4).for_each(|column| rows.push(new.get(column)));
            }
            db.insert_into_ledger(
                "xmlstage_old_watermarks",
                &[&[("entry_id", BigInt)], COLUMNS.as_slice()].concat(),
                &rows,
            )?;
        }
        Ok(())
    }
}

/// Restores a feed's watermarks to their state before a load. `entry_id` must be the feed's last journal entry.
pub fn rewind(db: &mut Db, feed_id: i64, entry_id: i64, load_id: i64) -> Result<()> {
    let is_undone = sql!("feed_id = {feed_id} AND load_id >= {load_id}", feed_id, load_id);
    db.execute(&sql!("DELETE FROM xmlstage_watermarks WHERE {is_undone}", is_undone))?;
    let condition = sql!(
        "o.load_id < {load_id}
         AND NOT EXISTS (SELECT 1 FROM xmlstage_old_watermarks AS l
           WHERE l.entry_id = {entry_id} AND l.table_name = o.table_name AND l.scope_hash = o.scope_hash
             AND l.load_id > o.load_id AND l.load_id < {load_id})
         AND NOT EXISTS (SELECT 1 FROM xmlstage_watermarks AS w
           WHERE w.feed_id = {feed_id} AND w.table_name = o.table_name AND w.scope_hash = o.scope_hash)",
        load_id,
        entry_id,
        feed_id
    );
    old_rows::WATERMARKS.restore(db, entry_id, &condition)
}

pub struct StoredMark<'a> {
    /// The scope's checksum, in hexadecimal.
    pub scope_hash: &'a str,
    pub mark: &'a str,
    /// The load that set the watermark.
    pub load_id: i64,
}

pub fn for_each_of_table(
    db: &mut Db,
    feed_id: i64,
    table: &TableName,
    mut visit: impl FnMut(StoredMark<'_>),
) -> Result<()> {
    let query = sql!("SELECT scope_hash, mark, load_id FROM xmlstage_watermarks WHERE {}", is_table(feed_id, table));
    db.query(&query, &[Text, Text, BigInt], &mut |page| {
        for row in page.iter() {
            visit(StoredMark { scope_hash: row.text(0)?, mark: row.text(1)?, load_id: row.integer(2)? });
        }
        Ok(())
    })
}

/// Deletes every feed's watermarks for a table. Only those of `feed_id` are archived under the journal entry.
pub fn delete_for_table(db: &mut Db, feed_id: i64, table: &TableName, entry_id: Option<i64>) -> Result<()> {
    let name = Literal(&table.to_string());
    let query = sql!("SELECT DISTINCT feed_id FROM xmlstage_watermarks WHERE table_name = {name}", name);
    for row in db.fetch(&query, &[BigInt])?.iter() {
        let owner = row.integer(0)?;
        old_rows::WATERMARKS.delete(db, &is_table(owner, table), if owner == feed_id { entry_id } else { None })?;
    }
    Ok(())
}

pub fn of_scope(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<Option<String>> {
    let query = sql!("SELECT mark FROM xmlstage_watermarks WHERE {}", is_scope(feed_id, table, scope_hash));
    db.fetch(&query, &[Text])?.first().map(|row| Ok(row.text(0)?.to_owned())).transpose()
}

/// Sets a stored watermark to the empty string, which sorts before every value.
pub fn reset(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    let condition = is_scope(feed_id, table, scope_hash);
    db.execute(&sql!("UPDATE xmlstage_watermarks SET mark = '' WHERE {condition}", condition)).map(drop)
}

pub fn delete(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    old_rows::WATERMARKS.delete(db, &is_scope(feed_id, table, scope_hash), None)
}

fn is_table(feed_id: i64, table: &TableName) -> Sql {
    sql!("feed_id = {feed_id} AND table_name = {}", Literal(&table.to_string()), feed_id)
}

fn is_scope(feed_id: i64, table: &TableName, scope_hash: &str) -> Sql {
    sql!("{} AND scope_hash = {}", is_table(feed_id, table), Literal(scope_hash))
}

pub fn all(db: &mut Db) -> Result<Vec<WatermarkSummary>> {
    let query = sql!(
        "SELECT f.name, w.table_name, w.scope, w.mark, w.load_id
         FROM xmlstage_watermarks w JOIN xmlstage_feeds f ON f.id = w.feed_id ORDER BY 1, 2, 3"
    );
    let mut watermarks = Vec::new();
    for row in db.fetch(&query, &[Text, Text, Text, Text, BigInt])?.iter() {
        let [feed, table, scope, mark] = [row.text(0)?, row.text(1)?, row.text(2)?, row.text(3)?].map(str::to_owned);
        watermarks.push(WatermarkSummary { feed, table, scope, mark, load_id: row.integer(4)? });
    }
    Ok(watermarks)
}
