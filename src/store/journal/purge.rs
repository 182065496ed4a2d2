//! Deletes expired or undone journal entries, with their copied rows.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::entry::{self, JournalEntry};
use super::fragments::between;
use crate::error::{Error, Result};
use crate::sql::Literal;
use crate::sql::db::{Db, Lock};
use crate::store::ledger::{Feed, old_rows};
use crate::table::TableName;
use crate::value::ColumnType::{Text, Timestamp};
use crate::value::{Value, time};

/// Returns the latest time at which an entry counts as expired.
pub(super) fn expiry_cutoff(keep: Duration) -> i64 {
    let micros = i64::try_from(keep.as_micros()).unwrap_or(i64::MAX);
    time::now().saturating_sub(micros).max(0)
}

/// Deletes every feed's expired entries, so that a feed which no longer runs keeps no deleted data. The caller must
/// hold no feed lock. A failure is only logged, because no load depends on the purge.
pub fn purge_all_feeds(db: &mut Db) {
    if let Err(error) = purge_expired(db) {
        tracing::warn!("the old entries of the journal stay until the next load: {error}");
    }
}

fn purge_expired(db: &mut Db) -> Result<()> {
    if db.is_dry_run() {
        return Ok(());
    }
    // A feed's keep_undo comes from the last load in its journal.
    let query = sql!(
        "SELECT f.name, l.settings_hash, j.oldest
         FROM (SELECT feed_id, min(written_at) AS oldest, max(last_load_id) AS last_load_id
           FROM xmlstage_journal GROUP BY feed_id) AS j
         JOIN xmlstage_feeds AS f ON f.id = j.feed_id JOIN xmlstage_loads AS l ON l.id = j.last_load_id ORDER BY f.id"
    );
    for row in db.fetch(&query, &[Text, Text, Timestamp])?.iter() {
        let name = row.text(0)?;
        match row.text(1).and_then(|settings_hash| purge_idle_feed(db, name, settings_hash, row.integer(2)?)) {
            // The feed's tables may belong to another login.
            Err(error) if !error.is_transient() => {
                tracing::warn!("the expired journal of the feed {name} stays: {error}");
            }
            other => other?,
        }
    }
    Ok(())
}

/// Skips a busy feed, which the running process will purge. `oldest` is the time of the feed's first entry.
fn purge_idle_feed(db: &mut Db, name: &str, settings_hash: &str, oldest: i64) -> Result<()> {
    let mut feed = Feed::named(name);
    feed.find(db)?;
    let keep = feed.keep_undo(db, settings_hash)?;
    if oldest > expiry_cutoff(keep) {
        return Ok(());
    }
    let purge_if_reachable = |db: &mut Db| {
        let mut shadows = BTreeSet::new();
        entry::for_each(db, feed.id, &sql!("1 = 1"), |entry| shadows.extend(entry.shadows().cloned()))?;
        // A shadow off this login's search path would be left behind with no entry to name it.
        for shadow in &shadows {
            if db.describe(&TableName::plain(shadow))?.is_none() {
                return Err(Error::SetUp(format!("this login does not find its table {shadow}")));
            }
        }
        purge(db, feed.id, keep)
    };
    db.try_locked(Lock::Feed(name), purge_if_reachable).map(drop)
}

/// Deletes a feed's entries that are older than `keep`, and drops the shadows that no other entry names. The caller
/// must hold the feed's lock.
pub fn purge(db: &mut Db, feed_id: i64, keep: Duration) -> Result<()> {
    let cutoff = db.literal(Value::Timestamp(expiry_cutoff(keep)));
    let is_kept = sql!("feed_id = {feed_id} AND written_at > {cutoff}", feed_id, cutoff);
    let kept = sql!("SELECT id FROM xmlstage_journal WHERE {is_kept} ORDER BY id", is_kept);
    let first_kept = db.integer(&db.engine.limited(&kept, 1))?.unwrap_or(i64::MAX);
    let mut shadows = BTreeSet::new();
    let mut has_expired = false;
    entry::for_each(db, feed_id, &sql!("id < {first_kept}", first_kept), |entry| {
        shadows.extend(entry.shadows().cloned());
        has_expired = true;
    })?;
    if !has_expired {
        return Ok(());
    }
    db.transaction(|db| delete_loads(db, feed_id, &shadows, &(0..=first_kept - 1)))?;
    drop_unused_shadows(db, feed_id, &shadows)
}

/// Removes the loads whose ids are `first` or higher from an entry.
pub(super) fn truncate_entry(db: &mut Db, feed_id: i64, entry: &JournalEntry, first: i64) -> Result<()> {
    delete_loads(db, feed_id, &entry.shadows().cloned().collect(), &entry.loads_from(first))?;
    let mut rest = entry.clone();
    rest.loads.retain(|&id| id < first);
    if rest.loads.is_empty() {
        return Ok(());
    }
    db.execute(&sql!("DELETE FROM xmlstage_journal WHERE feed_id = {feed_id} AND id = {}", entry.id(), feed_id))?;
    rest.save(db, feed_id)
}

/// Deletes the copied rows of a range of loads, and the entries that start in that range.
fn delete_loads(db: &mut Db, feed_id: i64, shadows: &BTreeSet<String>, loads: &RangeInclusive<i64>) -> Result<()> {
    for shadow in shadows.iter().map(|name| TableName::plain(name)) {
        if db.describe(&shadow)?.is_some() {
            db.execute(&sql!("DELETE FROM {shadow} WHERE _undo_load {}", between(loads), shadow))?;
        }
    }
    let entries = sql!("FROM xmlstage_journal WHERE feed_id = {feed_id} AND id {}", between(loads), feed_id);
    old_rows::delete_entries(db, &sql!("SELECT id {entries}", entries))?;
    db.execute(&sql!("DELETE {entries}", entries)).map(drop)
}

fn drop_unused_shadows(db: &mut Db, feed_id: i64, shadows: &BTreeSet<String>) -> Result<()> {
    for name in shadows {
        let is_named = sql!("feed_id = {feed_id} AND content LIKE {}", Literal(&format!("%{name}%")), feed_id);
        if !db.exists(&sql!("SELECT 1 FROM xmlstage_journal WHERE {is_named}", is_named))? {
            db.execute(&sql!("DROP TABLE IF EXISTS {}", TableName::plain(name)))?;
        }
    }
    Ok(())
}
