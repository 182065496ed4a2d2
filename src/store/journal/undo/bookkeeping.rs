//! Restores the ledger and the history tables to their state before some loads.

use super::statements::{self, UndoStatement, Verification};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::journal::entry::{HistoryEntry, JournalEntry};
use crate::store::ledger::{
    Feed, appended, loads, mappings, observations, old_rows, reject_keys, rejects, versions, watermarks,
};
use crate::table::TableName;
use crate::value::{Value, time};

/// `undone` are the entry's last loads. All later entries must have been undone already.
pub fn rewind(db: &mut Db, feed: &Feed, entry: &JournalEntry, mut undone: Vec<&mut Load>) -> Result<()> {
    let ids: Vec<i64> = undone.iter().map(|load| load.id).collect();
    let Some(&first) = ids.first() else { return Ok(()) };
    let is_whole = first == entry.id();
    for table in entry.tables() {
        if let Some(history) = &table.history {
            rewind_history(db, history, entry, entry.loads.len() - ids.len())?;
        }
        if table.versions.is_some() {
            observations::rewind(db, feed.id, &table.name, first)?;
        }
        if is_whole && let Some(edit) = &table.edit {
            match &edit.old_mapping {
                Some(mapping) => mappings::save(db, feed.id, &table.name, mapping)?,
                None => mappings::delete(db, feed.id, &table.name)?,
            }
        }
    }
    // The watermarks have just been rewritten, so statistics that say there are few of them cannot be trusted.
    db.expect_indexes(false)?;
    watermarks::rewind(db, feed.id, entry.id(), first)?;
    db.expect_indexes(true)?;
    versions::rewind(db, feed.id, entry.id(), first)?;
    rewind_rejects(db, feed, entry, undone[0], &ids)?;
    appended::delete(db, &ids, None)?;
    if is_whole {
        old_rows::APPENDED.restore(db, entry.id(), &sql!("o.load_id < {first}", first))?;
    }
    let when = Value::Timestamp(time::now() / time::MICROS_PER_SECOND * time::MICROS_PER_SECOND);
    for load in undone.iter_mut() {
        if load.status == Status::Loaded {
            load.status = Status::Undone;
            load.reason = Some(format!("undone at {when}"));
        } else {
            load.reason = Some(format!("{}; undone at {when}", load.reason.as_deref().unwrap_or("failed")));
        }
    }
    loads::save(db, undone.iter().map(|load| &**load))
}

/// The entry's first `kept` loads are not undone.
fn rewind_history(db: &mut Db, history: &HistoryEntry, entry: &JournalEntry, kept: usize) -> Result<()> {
    let name = TableName::parse(&history.name);
    if db.describe(&name)?.is_none() {
        return Ok(());
    }
    // If the history was empty, the merge also wrote first versions for the existing rows.
    if history.was_empty && kept == 0 {
        return statements::run(db, UndoStatement::delete(&name, &sql!("1 = 1"))).map(drop);
    }
    let first = match history.stopped_at {
        Some(stopped_at) if kept == 0 => stopped_at + 1,
        _ => entry.now + kept as i64,
    };
    let last = entry.now + entry.loads.len() as i64 - 1;
    let during = sql!("BETWEEN {} AND {}", db.literal(Value::Timestamp(first)), db.literal(Value::Timestamp(last)));
    statements::run(db, UndoStatement::delete(&name, &sql!("_valid_from {during}", during)))?;
    let update = sql!("UPDATE {name} SET _valid_to = NULL WHERE _valid_to {during}", name, during);
    let check = Verification::NotRestored(sql!("FROM {name} WHERE _valid_to {during}", name, during));
    statements::run(db, UndoStatement::whole(&name, update, check)).map(drop)
}

/// `first` is the first of the loads `ids`. Only that load can be a retry, because a retry is merged alone.
fn rewind_rejects(db: &mut Db, feed: &Feed, entry: &JournalEntry, first: &Load, ids: &[i64]) -> Result<()> {
    rejects::delete(db, ids)?;
    rejects::reopen(db, ids)?;
    reject_keys::delete(db, feed.id, Sql::list(ids), None)?;
    reject_keys::reopen(db, feed.id, ids)?;
    if first.retry_of.is_some() {
        reject_keys::delete(db, feed.id, rejects::loads_with_same_content(first)?, None)?;
        old_rows::REJECT_KEYS.restore(db, entry.id(), &sql!("1 = 1"))?;
    }
    Ok(())
}
