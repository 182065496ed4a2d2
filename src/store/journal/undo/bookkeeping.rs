//! Puts the ledger and the histories back to what they were before some loads.

use super::statements::{self, Check, Statement};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::store::journal::entry::{Entry, History};
use crate::store::ledger::{Feed, appended, loads, mappings, old_rows, reject_keys, rejects, versions, watermarks};
use crate::value::{Value, time};

/// `undone` are the last of the entry's loads. No later merge stands.
pub fn rewind(db: &mut Db, feed: &Feed, entry: &Entry, mut undone: Vec<&mut Load>) -> Result<()> {
    let ids: Vec<i64> = undone.iter().map(|load| load.id).collect();
    let Some(&first) = ids.first() else { return Ok(()) };
    let is_whole = first == entry.id();
    for table in entry.tables() {
        if let Some(history) = &table.history {
            rewind_history(db, history, entry, entry.loads.len() - ids.len())?;
        }
        match table.edit.as_ref().filter(|_| is_whole).map(|edit| &edit.old_mapping) {
            Some(Some(mapping)) => mappings::save(db, feed.id, &table.name, mapping)?,
            Some(None) => mappings::forget(db, feed.id, &table.name)?,
            None => {}
        }
    }
    // The marks have just been rewritten, so statistics that say there are few of them cannot be trusted.
    db.expect_indexes(false)?;
    watermarks::rewind(db, feed.id, entry.id(), first)?;
    db.expect_indexes(true)?;
    versions::rewind(db, feed.id, entry.id(), first)?;
    rewind_rejects(db, feed, entry, undone[0], &ids)?;
    appended::forget(db, &ids, None)?;
    if is_whole {
        old_rows::APPENDED.restore(db, entry.id(), &format!("o.load_id < {first}"))?;
    }
    let when = Value::Timestamp(time::now() / time::MICROS_PER_SECOND * time::MICROS_PER_SECOND);
    for load in undone.iter_mut() {
        if load.status == Status::Loaded {
            (load.status, load.reason) = (Status::Undone, Some(format!("undone at {when}")));
        } else {
            load.reason = Some(format!("{}; undone at {when}", load.reason.as_deref().unwrap_or("failed")));
        }
    }
    loads::save(db, undone.iter().map(|load| &**load))
}

/// The first `kept` of the entry's loads stay.
fn rewind_history(db: &mut Db, history: &History, entry: &Entry, kept: usize) -> Result<()> {
    let name = TableName::parse(&history.name);
    if db.describe(&name)?.is_none() {
        return Ok(());
    }
    // The merge has also given the rows that were there their first versions.
    if history.was_empty && kept == 0 {
        return statements::run(db, Statement::delete(&name, "1 = 1")).map(drop);
    }
    let first = match history.stopped_at {
        Some(stopped_at) if kept == 0 => stopped_at + 1,
        _ => entry.now + kept as i64,
    };
    let [first, last] =
        [first, entry.now + entry.loads.len() as i64 - 1].map(|time| db.literal(Value::Timestamp(time)));
    let during = format!("BETWEEN {first} AND {last}");
    statements::run(db, Statement::delete(&name, &format!("_valid_from {during}")))?;
    let sql = format!("UPDATE {} SET _valid_to = NULL WHERE _valid_to {during}", name.sql());
    let check = Check::NotRestored(format!("FROM {} WHERE _valid_to {during}", name.sql()));
    statements::run(db, Statement { table: name, sql, numbers: None, check }).map(drop)
}

/// `first` is the first of the loads with these ids. A retry is merged alone.
fn rewind_rejects(db: &mut Db, feed: &Feed, entry: &Entry, first: &Load, ids: &[i64]) -> Result<()> {
    let list = id_list(ids.iter().copied());
    rejects::delete(db, ids)?;
    rejects::reopen(db, &list)?;
    reject_keys::forget(db, feed.id, &list, None)?;
    reject_keys::reopen(db, feed.id, &list)?;
    if first.retry_of.is_some() {
        reject_keys::forget(db, feed.id, &rejects::merged_alike(first)?, None)?;
        old_rows::REJECT_KEYS.restore(db, entry.id(), "1 = 1")?;
    }
    Ok(())
}
