//! `xmlstage_watermarks`: the highest value that each table has taken, within each scope.

use serde::{Deserialize, Serialize};

use super::old_rows;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::text_literal;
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

/// Starts what stands for the scope's checksum in the mark of an audit table, of which a table has one.
pub const OF_AUDIT: &str = "changes ";

#[derive(Debug, Clone, Serialize)]
pub struct Watermark {
    pub feed: String,
    pub table: String,
    /// Such as `vendor=ACME`; empty for a table with no scope.
    pub scope: String,
    /// In canonical form.
    pub mark: String,
    pub load_id: i64,
}

/// A mark on its way to the ledger. In the JSON of an unfinished merge it is a list of its three texts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "[String; 3]", into = "[String; 3]")]
pub struct NewMark {
    /// In hexadecimal.
    pub scope_hash: String,
    /// Such as `vendor=ACME`.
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

/// Marks that have risen, each with the load that raised it.
pub struct NewMarks {
    last: Spool,
    /// Those that a later load of their group has raised again.
    passed: Spool,
}

impl NewMarks {
    pub fn new() -> Self {
        Self { last: Spool::new(4), passed: Spool::new(4) }
    }

    pub fn push(&mut self, new: &NewMark, load_id: i64) -> Result<()> {
        self.last.push_row(&new.row(load_id))
    }

    pub fn push_passed(&mut self, new: &NewMark, load_id: i64) -> Result<()> {
        self.passed.push_row(&new.row(load_id))
    }

    pub fn is_empty(&self) -> bool {
        self.last.row_count() == 0
    }

    pub fn to_list(&self) -> Result<Vec<NewMark>> {
        let mut list = Vec::new();
        self.last.for_each_row(|row| {
            list.push([0, 1, 2].map(|column| row.text(column).to_owned()).into());
            Ok(())
        })?;
        Ok(list)
    }

    /// `entry_id` is the journal's entry that keeps the earlier marks.
    pub fn save(&self, db: &mut Db, feed_id: i64, table: &str, entry_id: Option<i64>) -> Result<()> {
        let own = format!("feed_id = {feed_id} AND table_name = {}", text_literal(table));
        for page in self.last.pages() {
            let page = page?;
            let hashes: Vec<String> = page.iter().map(|new| text_literal(new.text(0))).collect();
            let is_audit = page.iter().any(|new| new.text(0).starts_with(OF_AUDIT));
            let audits = if is_audit { format!(" OR scope_hash LIKE '{OF_AUDIT}%'") } else { String::new() };
            for some in hashes.chunks(1000) {
                let some = some.join(", ");
                old_rows::WATERMARKS.delete(db, &format!("{own} AND (scope_hash IN ({some}){audits})"), entry_id)?;
            }
            let mut rows = Rows::new(COLUMNS.len());
            for new in page.iter() {
                rows.push_row(&[feed_id.into(), table.into(), new.get(0), new.get(1), new.get(2), new.get(3)]);
            }
            db.insert_into("xmlstage_watermarks", &COLUMNS, &rows)?;
        }
        let Some(entry_id) = entry_id else { return Ok(()) };
        for page in self.passed.pages() {
            let mut rows = Rows::new(1 + COLUMNS.len());
            for new in page?.iter() {
                rows.push_row(&[entry_id.into(), feed_id.into(), table.into()]);
                (0..4).for_each(|column| rows.push(new.get(column)));
            }
            db.insert_into("xmlstage_old_watermarks", &[&[("entry_id", BigInt)], COLUMNS.as_slice()].concat(), &rows)?;
        }
        Ok(())
    }
}

/// Puts a feed's marks back to what they were before a load. No later merge than that of the journal's entry stands.
pub fn rewind(db: &mut Db, feed_id: i64, entry_id: i64, load_id: i64) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_watermarks WHERE feed_id = {feed_id} AND load_id >= {load_id}"))?;
    let is_same = |alias: &str| format!("{alias}.table_name = o.table_name AND {alias}.scope_hash = o.scope_hash");
    let condition = format!(
        "o.load_id < {load_id}\n  \
         AND NOT EXISTS (SELECT 1 FROM xmlstage_old_watermarks AS l WHERE l.entry_id = {entry_id} AND {}\n    \
         AND l.load_id > o.load_id AND l.load_id < {load_id})\n  \
         AND NOT EXISTS (SELECT 1 FROM xmlstage_watermarks AS w WHERE w.feed_id = {feed_id} AND {})",
        is_same("l"),
        is_same("w")
    );
    old_rows::WATERMARKS.restore(db, entry_id, &condition)
}

pub struct StoredMark<'a> {
    /// In hexadecimal.
    pub scope_hash: &'a str,
    pub mark: &'a str,
    /// The load that set it.
    pub load_id: i64,
}

pub fn each_of_table(db: &mut Db, feed_id: i64, table: &TableName, mut each: impl FnMut(StoredMark<'_>)) -> Result<()> {
    let table = text_literal(&table.to_string());
    let sql = format!(
        "SELECT scope_hash, mark, load_id FROM xmlstage_watermarks WHERE feed_id = {feed_id} AND table_name = {table}"
    );
    db.query(&sql, &[Text, Text, BigInt], &mut |page| {
        for row in page.iter() {
            each(StoredMark { scope_hash: row.text(0), mark: row.text(1), load_id: row.integer(2) });
        }
        Ok(())
    })
}

/// Forgets the marks that any feed has for a table. The journal entry of the merging feed keeps that feed's marks.
pub fn forget_table(db: &mut Db, feed_id: i64, table: &TableName, entry_id: Option<i64>) -> Result<()> {
    let of_table = format!("table_name = {}", text_literal(&table.to_string()));
    let feeds = db.fetch(&format!("SELECT DISTINCT feed_id FROM xmlstage_watermarks WHERE {of_table}"), &[BigInt])?;
    for owner in feeds.iter().map(|row| row.integer(0)) {
        let condition = format!("feed_id = {owner} AND {of_table}");
        old_rows::WATERMARKS.delete(db, &condition, entry_id.filter(|_| owner == feed_id))?;
    }
    Ok(())
}

pub fn of_scope(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<Option<String>> {
    let sql = format!("SELECT mark FROM xmlstage_watermarks WHERE {}", one(feed_id, table, scope_hash));
    Ok(db.fetch(&sql, &[Text])?.first().map(|row| row.text(0).to_owned()))
}

/// Empties a stored mark, which then stands before every value.
pub fn blank(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    db.execute(&format!("UPDATE xmlstage_watermarks SET mark = '' WHERE {}", one(feed_id, table, scope_hash))).map(drop)
}

pub fn forget(db: &mut Db, feed_id: i64, table: &TableName, scope_hash: &str) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_watermarks WHERE {}", one(feed_id, table, scope_hash))).map(drop)
}

fn one(feed_id: i64, table: &TableName, scope_hash: &str) -> String {
    let (table, scope_hash) = (text_literal(&table.to_string()), text_literal(scope_hash));
    format!("feed_id = {feed_id} AND table_name = {table} AND scope_hash = {scope_hash}")
}

pub fn all(db: &mut Db) -> Result<Vec<Watermark>> {
    let sql = "SELECT f.name, w.table_name, w.scope, w.mark, w.load_id FROM xmlstage_watermarks w JOIN xmlstage_feeds f ON f.id = w.feed_id ORDER BY 1, 2, 3";
    let rows = db.fetch(sql, &[Text, Text, Text, Text, BigInt])?;
    let marks = rows.iter().map(|row| {
        let [feed, table, scope, mark] = [0, 1, 2, 3].map(|column| row.text(column).to_owned());
        Watermark { feed, table, scope, mark, load_id: row.integer(4) }
    });
    Ok(marks.collect())
}
