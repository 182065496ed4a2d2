//! `xmlstage_appended`: the rows that a failed chunked merge has left in `append` tables.
//! The next attempt to load the file adopts those rows instead of inserting them again.

use super::old_rows;
use crate::error::Result;
use crate::load::Load;
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::table::TableName;
use crate::value::ColumnType::{BigInt, Text};

/// Records appended rows. `rows` is `FROM … WHERE …` for rows `w` that have an `_id` and a `_hash`.
pub fn record(db: &mut Db, load_id: i64, table: &str, rows: &Sql) -> Result<()> {
    let insert = "INSERT INTO xmlstage_appended (load_id, table_name, number, row_hash)";
    db.execute(&sql!("{insert} SELECT {load_id}, {}, w._id, w._hash {rows}", Literal(table), insert, load_id, rows))
        .map(drop)
}

/// Whether any load of the feed has left rows.
pub fn any_of_feed(db: &mut Db, feed_id: i64) -> Result<bool> {
    db.exists(&sql!(
        "SELECT 1 FROM xmlstage_appended a
         WHERE EXISTS (SELECT 1 FROM xmlstage_loads l WHERE l.id = a.load_id AND l.feed_id = {feed_id})",
        feed_id
    ))
}

/// Returns a load id and a table name for the rows left by each failed load with `load`'s content or file name.
pub fn earlier_attempts(db: &mut Db, load: &Load) -> Result<Vec<(i64, String)>> {
    let Some(feed_id) = load.feed_id else { return Ok(Vec::new()) };
    let query = sql!(
        "SELECT l.id, a.table_name, l.file_name, l.content_hash
         FROM (SELECT DISTINCT load_id, table_name FROM xmlstage_appended) a JOIN xmlstage_loads l ON l.id = a.load_id
         WHERE l.feed_id = {feed_id} AND l.status = 'failed' ORDER BY 1",
        feed_id
    );
    let rows = db.fetch(&query, &[BigInt, Text, Text, Text])?;
    let file_name = if rows.is_empty() { String::new() } else { db.escape_for_ledger(&load.file_name)? };
    let mut attempts = Vec::new();
    for row in rows.iter() {
        let has_same_content = load.content_hash.is_some() && row.get(3).as_text() == load.content_hash.as_deref();
        if has_same_content || row.text(2)? == file_name {
            attempts.push((row.integer(0)?, row.text(1)?.to_owned()));
        }
    }
    Ok(attempts)
}

/// Builds a query for each `row_hash` that the loads left in a table, with its number of `copies`.
pub fn copies(load_ids: &[i64], table: &TableName) -> Sql {
    sql!(
        "SELECT row_hash, count(*) AS copies FROM xmlstage_appended
         WHERE load_id IN ({}) AND table_name = {} GROUP BY row_hash",
        Sql::list(load_ids),
        Literal(&table.to_string())
    )
}

/// Deletes the loads' rows, and archives them under the journal entry `entry_id`.
pub fn delete(db: &mut Db, load_ids: &[i64], entry_id: Option<i64>) -> Result<()> {
    old_rows::APPENDED.delete(db, &sql!("load_id IN ({})", Sql::list(load_ids)), entry_id)
}
