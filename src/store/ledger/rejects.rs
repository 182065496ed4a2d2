//! `xmlstage_rejects`: the rejected records. A reject is open until a retry, a later sync or its dismissal closes it.

use std::collections::HashSet;

use roaring::RoaringTreemap;
use serde::Serialize;

use crate::error::Result;
use crate::load::Load;
use crate::rows::rejects::COLUMNS;
use crate::shape::shred::RetryRecords;
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::value::ColumnType::{BigInt, Text};
use crate::value::{Row, Rows};

/// Stores rows with the [`COLUMNS`].
pub fn save(db: &mut Db, rows: &Rows) -> Result<()> {
    db.insert_into_ledger("xmlstage_rejects", &COLUMNS, rows)
}

#[derive(Debug, Serialize)]
pub struct Reject {
    pub load_id: i64,
    pub file_name: String,
    pub ordinal: u64,
    pub line: u64,
    pub path: String,
    pub reason: String,
    pub record_xml: Option<String>,
}

/// Deletes the rejects of loads that failed or were undone.
pub fn delete(db: &mut Db, load_ids: &[i64]) -> Result<()> {
    db.execute(&sql!("DELETE FROM xmlstage_rejects WHERE load_id IN ({})", Sql::list(load_ids))).map(drop)
}

/// Returns the ordinals of a load's rejected records.
pub fn ordinals(db: &mut Db, load_id: i64) -> Result<RoaringTreemap> {
    let query = sql!("SELECT ordinal FROM xmlstage_rejects WHERE load_id = {load_id}", load_id);
    let mut ordinals = RoaringTreemap::new();
    db.query(&query, &[BigInt], &mut |page| {
        for row in page.iter() {
            ordinals.insert(row.count(0)?);
        }
        Ok(())
    })?;
    Ok(ordinals)
}

/// Returns the records of a load's file that neither the load nor a retry has loaded.
pub fn outstanding(db: &mut Db, load: &Load) -> Result<RetryRecords> {
    let loads = original_and_retries(load)?;
    let query = sql!("SELECT ordinal, parent_id FROM xmlstage_rejects WHERE {} ORDER BY 1", is_open_in(&loads));
    let mut outstanding = RetryRecords::default();
    db.query(&query, &[BigInt; 2], &mut |page| {
        for row in page.iter() {
            outstanding.push(row.count(0)?, row.get(1).as_integer());
        }
        Ok(())
    })?;
    Ok(outstanding)
}

/// Closes the earlier rejects of a file that has been retried. Records that failed again are the retry's rejects now.
pub fn close(db: &mut Db, retry: &Load) -> Result<()> {
    close_in(db, &loads_with_same_content(retry)?, retry.id)
}

/// Closes the rejects of all the feed's earlier loads.
pub fn close_earlier(db: &mut Db, load: &Load) -> Result<()> {
    close_in(db, &sql!("SELECT id FROM xmlstage_loads WHERE feed_id = {} AND id < {}", load.feed()?, load.id), load.id)
}

/// Closes the rejects of a load and its retries without loading them, and returns their number. A dismissed reject has
/// its own load in `retried_by`.
pub fn dismiss(db: &mut Db, load: &Load) -> Result<u64> {
    let open = is_open_in(&original_and_retries(load)?);
    db.execute(&sql!("UPDATE xmlstage_rejects SET retried_by = load_id WHERE {open}", open))
}

/// The ids of the loads that have dismissed rejects.
pub fn loads_with_dismissals(db: &mut Db) -> Result<HashSet<i64>> {
    let rows =
        db.fetch(&sql!("SELECT DISTINCT load_id FROM xmlstage_rejects WHERE retried_by = load_id"), &[BigInt])?;
    rows.iter().map(|row| row.integer(0)).collect()
}

/// Builds a query for the first load of `load`'s file, and for its merged retries.
pub fn original_and_retries(load: &Load) -> Result<Sql> {
    let original = load.retry_of.unwrap_or(load.id);
    let is_merged = sql!("feed_id = {} AND status = 'loaded'", load.feed()?);
    Ok(sql!("SELECT id FROM xmlstage_loads WHERE {is_merged} AND {original} IN (id, retry_of)", is_merged, original))
}

fn close_in(db: &mut Db, loads: &Sql, by: i64) -> Result<()> {
    db.execute(&sql!("UPDATE xmlstage_rejects SET retried_by = {by} WHERE {}", is_open_in(loads), by)).map(drop)
}

/// `loads` is a query for load ids.
fn is_open_in(loads: &Sql) -> Sql {
    sql!("retried_by IS NULL AND load_id IN ({loads})", loads)
}

/// Reopens the rejects that some loads have closed.
pub fn reopen(db: &mut Db, load_ids: &[i64]) -> Result<()> {
    let ids = Sql::list(load_ids);
    db.execute(&sql!("UPDATE xmlstage_rejects SET retried_by = NULL WHERE retried_by IN ({ids})", ids)).map(drop)
}

/// Builds a query for the feed's merged loads that have `load`'s content. A load with no content hash matches none.
pub fn loads_with_same_content(load: &Load) -> Result<Sql> {
    Ok(sql!(
        "SELECT id FROM xmlstage_loads WHERE content_hash = {} AND feed_id = {} AND status = 'loaded'",
        Literal(load.content_hash.as_deref().unwrap_or_default()),
        load.feed()?
    ))
}

const OPEN_REJECTS: &str = "FROM xmlstage_rejects r JOIN xmlstage_loads l ON l.id = r.load_id
    WHERE l.status IN ('staged', 'loaded') AND r.retried_by IS NULL";

/// Returns the first `limit` open rejects, newest load first, and the total number of open rejects.
pub fn open(db: &mut Db, load_id: Option<i64>, limit: usize) -> Result<(Vec<Reject>, u64)> {
    let from = sql!("{OPEN_REJECTS}{}", load_id.map(|id| sql!(" AND l.id = {id}", id)), OPEN_REJECTS);
    let outputs = "l.id, l.file_name, r.ordinal, r.line, r.path, r.reason, r.record_xml";
    let query = sql!("SELECT {outputs} {from} ORDER BY l.id DESC, r.ordinal", outputs, from);
    let rows = db.fetch(&db.engine.limited(&query, limit as u64), &[BigInt, Text, BigInt, BigInt, Text, Text, Text])?;
    let read = |row: Row<'_>| {
        Ok(Reject {
            load_id: row.integer(0)?,
            file_name: row.text(1)?.to_owned(),
            ordinal: row.count(2)?,
            line: row.count(3)?,
            path: row.text(4)?.to_owned(),
            reason: row.text(5)?.to_owned(),
            record_xml: row.get(6).as_text().map(str::to_owned),
        })
    };
    Ok((rows.iter().map(read).collect::<Result<_>>()?, db.count(&sql!("SELECT count(*) {from}", from))?))
}

/// Counts the open rejects of one feed, or of all.
pub fn count_open(db: &mut Db, feed_id: Option<i64>) -> Result<u64> {
    let of_feed = feed_id.map(|id| sql!(" AND l.feed_id = {id}", id));
    db.count(&sql!("SELECT count(*) {OPEN_REJECTS}{of_feed}", OPEN_REJECTS, of_feed))
}

/// Streams the open rejects of a feed's merged loads, as pages of rows with the [`COLUMNS`].
pub fn for_each_open(db: &mut Db, feed_id: i64, on_page: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
    let loads = sql!("SELECT id FROM xmlstage_loads WHERE feed_id = {feed_id} AND status = 'loaded'", feed_id);
    let names = Sql::list(COLUMNS.map(|(name, _)| name));
    let query = sql!("SELECT {names} FROM xmlstage_rejects WHERE {}", is_open_in(&loads), names);
    db.query(&query, &COLUMNS.map(|(_, column_type)| column_type), on_page)
}
