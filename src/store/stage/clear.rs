//! Removes loads from the staging tables. The caller holds the feed's lock.

use std::collections::HashSet;

use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::{Position, Violation};
use crate::sql::Sql;
use crate::sql::db::{Db, Lock};
use crate::store::ledger::{self, Feed, loads, members, rejects};
use crate::store::table_names::{log_name, staging_parts};
use crate::table::TableName;

/// Fails and clears the loads whose process has died. Returns the first load that is still being staged.
pub fn recover(db: &mut Db, feed: &Feed) -> Result<Option<i64>> {
    let mut unfinished = loads::with_status(db, feed.id, Status::Staging, i32::MAX as usize)?;
    let mut live: HashSet<i64> = HashSet::new();
    for stager in unfinished.iter().filter_map(|load| load.stager).collect::<HashSet<i64>>() {
        live.extend(db.is_held(Lock::Stager(stager))?.then_some(stager));
    }
    let is_live = |load: &Load| load.stager.is_some_and(|stager| live.contains(&stager));
    let first_live = unfinished.iter().find(|load| is_live(load)).map(|load| load.id);
    unfinished.retain(|load| !is_live(load));
    for dead in unfinished.chunks_mut(1000) {
        clear_failed(db, feed, &dead.iter().map(|load| load.id).collect::<Vec<i64>>())?;
        for load in dead.iter_mut() {
            let violation = Violation::new("interrupted", "the run ended before the file was staged");
            load.fail(violation.at(Position::default(), "").into());
            load.in_staging = false;
        }
        loads::save(db, dead.iter())?;
    }
    Ok(first_live)
}

/// Deletes the rows and the rejects of loads that will never be merged.
pub fn clear_failed(db: &mut Db, feed: &Feed, load_ids: &[i64]) -> Result<()> {
    if load_ids.is_empty() {
        return Ok(());
    }
    delete(db, feed, load_ids)?;
    members::delete(db, load_ids)?;
    rejects::delete(db, load_ids)
}

/// Clears the staged rows of finished loads, except the loads of this run.
pub fn clear_older(db: &mut Db, feed: &Feed, this_run: &HashSet<i64>) -> Result<()> {
    if db.is_dry_run() {
        return Ok(());
    }
    let present = loads::in_staging(db, feed.id)?;
    let older: Vec<i64> =
        present.iter().filter(|(id, is_done)| *is_done && !this_run.contains(id)).map(|&(id, _)| id).collect();
    let can_truncate = !older.is_empty() && older.len() == present.len();
    if can_truncate {
        staging_tables(db, feed)?.iter().try_for_each(|table| db.truncate(table))?;
    }
    for chunk in older.chunks(5000) {
        if !can_truncate {
            delete(db, feed, chunk)?;
        }
        members::delete(db, chunk)?;
        loads::mark_cleared(db, chunk)?;
    }
    Ok(())
}

/// Deletes any mapped rows of a load. The feed's log table must exist.
pub fn clear_log(db: &mut Db, feed: &Feed, load_id: i64) -> Result<()> {
    db.execute(&sql!("DELETE FROM {} WHERE _load_id = {load_id}", log_name(feed), load_id))?;
    Ok(())
}

fn delete(db: &mut Db, feed: &Feed, load_ids: &[i64]) -> Result<()> {
    let is_replicated = db.replicates_tables()?;
    for table in staging_tables(db, feed)? {
        if is_replicated {
            db.ensure_replica_identity(&table)?;
        }
        db.execute(&sql!("DELETE FROM {table} WHERE _load_id IN ({})", Sql::list(load_ids), table))?;
    }
    Ok(())
}

/// Every part of the feed's staging tables that exists.
fn staging_tables(db: &mut Db, feed: &Feed) -> Result<Vec<TableName>> {
    let existing = db.reachable_tables()?;
    let owners = ledger::owners(db)?;
    Ok(staging_parts(feed, |part| existing.contains(&part.name) && owners.get(&part.name) == Some(&feed.name)))
}
