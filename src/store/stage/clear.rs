//! Removes loads from the staging tables. The caller holds the feed's lock.

use std::collections::HashSet;

use super::log::log_name;
use crate::error::Result;
use crate::load::{Load, Status};
use crate::problem::{Position, Violation};
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::sql::id_list;
use crate::store::ledger;
use crate::store::ledger::{Feed, loads, members, rejects};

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
            load.fail(
                Violation::new("interrupted", "the run ended before the file was staged")
                    .at(Position::default(), "")
                    .into(),
            );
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
    members::forget(db, load_ids)?;
    rejects::delete(db, load_ids)
}

/// Clears the loads that are done with, all but those of this run.
pub fn clear_older(db: &mut Db, feed: &Feed, this_run: &HashSet<i64>) -> Result<()> {
    if db.is_dry_run() {
        return Ok(());
    }
    let present = loads::in_staging(db, feed.id)?;
    let older: Vec<i64> =
        present.iter().filter(|(id, is_done)| *is_done && !this_run.contains(id)).map(|&(id, _)| id).collect();
    let is_all = !older.is_empty() && older.len() == present.len();
    if is_all {
        staging_tables(db, feed)?.iter().try_for_each(|table| db.truncate(table))?;
    }
    for some in older.chunks(5000) {
        if !is_all {
            delete(db, feed, some)?;
        }
        members::forget(db, some)?;
        loads::mark_cleared(db, some)?;
    }
    Ok(())
}

/// Deletes what there is of a load's mapped rows. The feed's log must exist.
pub fn clear_log(db: &mut Db, feed: &Feed, load_id: i64) -> Result<()> {
    db.execute(&format!("DELETE FROM {} WHERE _load_id = {load_id}", log_name(feed).sql())).map(drop)
}

fn delete(db: &mut Db, feed: &Feed, load_ids: &[i64]) -> Result<()> {
    let list = id_list(load_ids.iter().copied());
    let is_replicated = db.replicates_tables()?;
    for table in staging_tables(db, feed)? {
        if is_replicated {
            db.identify_rows(&table)?;
        }
        db.execute(&format!("DELETE FROM {} WHERE _load_id IN ({list})", table.sql()))?;
    }
    Ok(())
}

/// Every part of the feed's staging tables that exists.
fn staging_tables(db: &mut Db, feed: &Feed) -> Result<Vec<TableName>> {
    let (existing, owners) = (db.reachable_tables()?, ledger::owners(db)?);
    let is_ours = |part: &TableName| existing.contains(&part.name) && owners.get(&part.name) == Some(&feed.name);
    let names = feed.catalog.layout.staging_names().map(TableName::plain).chain([log_name(feed)]);
    Ok(names.flat_map(|name| (0_usize..).map(move |index| name.part(index)).take_while(is_ours)).collect())
}
