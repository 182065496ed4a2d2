//! `xmlstage_appended`: the rows that a failed merge in chunks has left in `append` tables.
//! The next try at the file takes those rows for its own, and so does not add them again.

use super::old_rows;
use crate::error::Result;
use crate::load::Load;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::{id_list, text_literal};
use crate::value::ColumnType::{BigInt, Text};

/// `rows` is `FROM … WHERE …` for rows `w` that have an `_id` and a `_hash`.
pub fn note(db: &mut Db, load_id: i64, table: &str, rows: &str) -> Result<()> {
    db.execute(&format!(
        "INSERT INTO xmlstage_appended (load_id, table_name, number, row_hash)\nSELECT {load_id}, {}, w._id, w._hash {rows}",
        text_literal(table)
    ))
    .map(drop)
}

/// Whether any load of the feed has left rows.
pub fn any_of_feed(db: &mut Db, feed_id: i64) -> Result<bool> {
    let loads = format!("SELECT 1 FROM xmlstage_loads l WHERE l.id = a.load_id AND l.feed_id = {feed_id}");
    Ok(db.integer(&format!("SELECT 1 FROM xmlstage_appended a WHERE EXISTS ({loads}) LIMIT 1"))?.is_some())
}

/// The failed loads with this one's content or file name that have left rows, each with a table that has some.
pub fn earlier_tries(db: &mut Db, load: &Load) -> Result<Vec<(i64, String)>> {
    let Some(feed_id) = load.feed_id else { return Ok(Vec::new()) };
    let sql = format!(
        "SELECT l.id, a.table_name, l.file_name, l.content_hash\n\
         FROM (SELECT DISTINCT load_id, table_name FROM xmlstage_appended) a JOIN xmlstage_loads l ON l.id = a.load_id\n\
         WHERE l.feed_id = {feed_id} AND l.status = 'failed' ORDER BY 1"
    );
    let rows = db.fetch(&sql, &[BigInt, Text, Text, Text])?;
    let file_name = if rows.is_empty() { String::new() } else { db.as_in_ledger(&load.file_name)? };
    let tries = rows.iter().filter(|row| row.text(2) == file_name || Some(row.text(3)) == load.content_hash.as_deref());
    Ok(tries.map(|row| (row.integer(0), row.text(1).to_owned())).collect())
}

/// A query for each `row_hash` that those loads left in a table, and how many `copies` of it.
pub fn copies(load_ids: &[i64], table: &TableName) -> String {
    format!(
        "SELECT row_hash, count(*) AS copies FROM xmlstage_appended WHERE load_id IN ({}) AND table_name = {} GROUP BY row_hash",
        id_list(load_ids.iter().copied()),
        text_literal(&table.to_string())
    )
}

/// `entry_id` is the journal's entry that keeps them.
pub fn forget(db: &mut Db, load_ids: &[i64], entry_id: Option<i64>) -> Result<()> {
    old_rows::APPENDED.delete(db, &format!("load_id IN ({})", id_list(load_ids.iter().copied())), entry_id)
}
