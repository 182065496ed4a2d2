//! `xmlstage_rejects`: the records that were set aside.

use roaring::RoaringTreemap;
use serde::Serialize;

use crate::error::Result;
use crate::load::Load;
use crate::rows::rejects::COLUMNS;
use crate::shape::shred::Outstanding;
use crate::sql::db::Db;
use crate::sql::{id_list, text_literal};
use crate::value::ColumnType::{BigInt, Text};
use crate::value::Rows;

/// Stores rows with the [`COLUMNS`].
pub fn save(db: &mut Db, rows: &Rows) -> Result<()> {
    db.insert_into("xmlstage_rejects", &COLUMNS, rows)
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

/// Forgets the rejects of loads that came to nothing.
pub fn delete(db: &mut Db, load_ids: &[i64]) -> Result<()> {
    db.execute(&format!("DELETE FROM xmlstage_rejects WHERE load_id IN ({})", id_list(load_ids.iter().copied())))
        .map(drop)
}

/// The ordinals of a load's rejected records.
pub fn ordinals(db: &mut Db, load_id: i64) -> Result<RoaringTreemap> {
    let mut ordinals = RoaringTreemap::new();
    db.query(&format!("SELECT ordinal FROM xmlstage_rejects WHERE load_id = {load_id}"), &[BigInt], &mut |page| {
        ordinals.extend(page.iter().map(|row| row.count(0)));
        Ok(())
    })?;
    Ok(ordinals)
}

/// The records of a load's file that neither it nor a retry has loaded.
pub fn outstanding(db: &mut Db, load: &Load) -> Result<Outstanding> {
    let (whole, alike) = (load.retry_of.unwrap_or(load.id), merged_alike(load)?);
    let sql = format!(
        "SELECT ordinal, parent_id FROM xmlstage_rejects\n\
         WHERE retried_by IS NULL AND load_id IN ({alike} AND {whole} IN (id, retry_of)) ORDER BY 1"
    );
    let mut outstanding = Outstanding::default();
    db.query(&sql, &[BigInt; 2], &mut |page| {
        page.iter().for_each(|row| outstanding.push(row.count(0), row.get(1).as_integer()));
        Ok(())
    })?;
    Ok(outstanding)
}

/// Closes the earlier rejects of a file that a retry has gone through. Those that it set aside again are its own now.
pub fn close(db: &mut Db, retry: &Load) -> Result<()> {
    db.execute(&format!(
        "UPDATE xmlstage_rejects SET retried_by = {} WHERE retried_by IS NULL AND load_id IN ({})",
        retry.id,
        merged_alike(retry)?
    ))
    .map(drop)
}

/// Closes the rejects of all the feed's earlier loads.
pub fn close_earlier(db: &mut Db, load: &Load) -> Result<()> {
    let (id, feed_id) = (load.id, load.feed()?);
    let earlier = format!("SELECT id FROM xmlstage_loads WHERE feed_id = {feed_id} AND id < {id}");
    db.execute(&format!(
        "UPDATE xmlstage_rejects SET retried_by = {id} WHERE retried_by IS NULL AND load_id IN ({earlier})"
    ))
    .map(drop)
}

/// Opens the rejects again that some loads have closed. `loads` is a list of ids.
pub fn reopen(db: &mut Db, loads: &str) -> Result<()> {
    db.execute(&format!("UPDATE xmlstage_rejects SET retried_by = NULL WHERE retried_by IN ({loads})")).map(drop)
}

/// A query for the feed's merged loads that have this one's content.
pub fn merged_alike(load: &Load) -> Result<String> {
    let (hash, feed_id) = (text_literal(load.content_hash.as_deref().unwrap_or_default()), load.feed()?);
    Ok(format!(
        "SELECT id FROM xmlstage_loads WHERE content_hash = {hash} AND feed_id = {feed_id} AND status = 'loaded'"
    ))
}

/// The first `most` rejects that are still open, those of the newest load first, and how many there are in all.
pub fn open(db: &mut Db, load_id: Option<i64>, most: usize) -> Result<(Vec<Reject>, u64)> {
    let of_load = load_id.map(|id| format!(" AND l.id = {id}")).unwrap_or_default();
    let from = format!(
        "FROM xmlstage_rejects r JOIN xmlstage_loads l ON l.id = r.load_id\nWHERE l.status IN ('staged', 'loaded') AND r.retried_by IS NULL{of_load}"
    );
    let sql = format!(
        "SELECT l.id, l.file_name, r.ordinal, r.line, r.path, r.reason, r.record_xml\n{from}\nORDER BY l.id DESC, r.ordinal LIMIT {most}"
    );
    let rows = db.fetch(&sql, &[BigInt, Text, BigInt, BigInt, Text, Text, Text])?;
    let rejects = rows.iter().map(|row| Reject {
        load_id: row.integer(0),
        file_name: row.text(1).to_owned(),
        ordinal: row.count(2),
        line: row.count(3),
        path: row.text(4).to_owned(),
        reason: row.text(5).to_owned(),
        record_xml: row.get(6).as_text().map(str::to_owned),
    });
    Ok((rejects.collect(), db.integer(&format!("SELECT count(*) {from}"))?.unwrap_or(0).unsigned_abs()))
}

/// Passes on the open rejects of a feed's merged loads, with the [`COLUMNS`].
pub fn each_loaded(db: &mut Db, feed_id: i64, each: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
    let loads = format!("SELECT id FROM xmlstage_loads WHERE feed_id = {feed_id} AND status = 'loaded'");
    let names = COLUMNS.map(|(name, _)| name).join(", ");
    let sql = format!("SELECT {names} FROM xmlstage_rejects WHERE retried_by IS NULL AND load_id IN ({loads})");
    db.query(&sql, &COLUMNS.map(|(_, column_type)| column_type), each)
}
