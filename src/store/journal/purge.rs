//! Removes entries from the journal, with their old rows.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::entry::{self, Entry};
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::sql::text_literal;
use crate::store::ledger::{Feed, old_rows};
use crate::value::ColumnType::{Text, Timestamp};
use crate::value::{Value, time};

/// The time of the newest entry that is too old to keep.
pub(super) fn horizon(keep: Duration) -> i64 {
    let micros = i64::try_from(keep.as_micros()).unwrap_or(i64::MAX);
    time::now().saturating_sub(micros).max(0)
}

/// Removes every feed's expired entries, so that a feed which no longer runs keeps no deleted data. The caller holds no
/// feed's lock. A failure is only reported, since no load depends on it.
pub fn purge_all_feeds(db: &mut Db) {
    if let Err(error) = purge_expired(db) {
        tracing::warn!("the old entries of the journal stay until the next load: {error}");
    }
}

fn purge_expired(db: &mut Db) -> Result<()> {
    if db.is_dry_run() {
        return Ok(());
    }
    // A feed's keep_undo is that of the last load in its journal.
    let sql = "SELECT f.name, l.settings_hash, j.oldest\n\
        FROM (SELECT feed_id, min(written_at) AS oldest, max(last_load_id) AS last_load_id\n  \
        FROM xmlstage_journal GROUP BY feed_id) AS j\n\
        JOIN xmlstage_feeds AS f ON f.id = j.feed_id JOIN xmlstage_loads AS l ON l.id = j.last_load_id ORDER BY f.id";
    for row in db.fetch(sql, &[Text, Text, Timestamp])?.iter() {
        match purge_idle_feed(db, row.text(0), row.text(1), row.integer(2)) {
            // The feed's tables may belong to another login.
            Err(error) if !error.is_transient() => {
                tracing::warn!("the expired journal of the feed {} stays: {error}", row.text(0));
            }
            other => other?,
        }
    }
    Ok(())
}

/// Leaves alone a feed that is busy, since its own run purges it. `oldest` is the time of its first entry.
fn purge_idle_feed(db: &mut Db, name: &str, settings_hash: &str, oldest: i64) -> Result<()> {
    let mut feed = Feed::named(name);
    feed.find(db)?;
    let keep = feed.keep_undo(db, settings_hash)?;
    if oldest > horizon(keep) {
        return Ok(());
    }
    let purge_if_reachable = |db: &mut Db| {
        let mut shadows = BTreeSet::new();
        entry::each(db, feed.id, "1 = 1", |entry| shadows.extend(entry.shadows().cloned()))?;
        // A shadow off this login's search path would be left behind with no entry to name it.
        for shadow in &shadows {
            if db.describe(&TableName::plain(shadow))?.is_none() {
                return Err(Error::SetUp(format!("this login does not find its table {shadow}")));
            }
        }
        purge(db, feed.id, keep)
    };
    db.if_free(Lock::Feed(name), purge_if_reachable).map(drop)
}

/// Removes a feed's entries that are older than `keep`, and the shadows that no other entry names. The caller holds the
/// feed's lock.
pub fn purge(db: &mut Db, feed_id: i64, keep: Duration) -> Result<()> {
    let is_kept = format!("written_at > {}", db.literal(Value::Timestamp(horizon(keep))));
    let first_kept =
        format!("SELECT id FROM xmlstage_journal WHERE feed_id = {feed_id} AND {is_kept} ORDER BY id LIMIT 1");
    let first_kept = db.integer(&first_kept)?.unwrap_or(i64::MAX);
    let (mut shadows, mut has_any) = (BTreeSet::new(), false);
    entry::each(db, feed_id, &format!("id < {first_kept}"), |entry| {
        shadows.extend(entry.shadows().cloned());
        has_any = true;
    })?;
    if !has_any {
        return Ok(());
    }
    db.transaction(|db| remove(db, feed_id, &shadows, 0..=first_kept - 1))?;
    drop_unused(db, feed_id, &shadows)
}

/// Takes the loads from `first` on out of an entry.
pub(super) fn forget_from(db: &mut Db, feed_id: i64, entry: &Entry, first: i64) -> Result<()> {
    let shadows = entry.shadows().cloned().collect();
    remove(db, feed_id, &shadows, entry.loads_from(first))?;
    let mut rest = entry.clone();
    rest.loads.retain(|&id| id < first);
    if rest.loads.is_empty() {
        return Ok(());
    }
    db.execute(&format!("DELETE FROM xmlstage_journal WHERE feed_id = {feed_id} AND id = {}", entry.id()))?;
    rest.save(db, feed_id)
}

/// The old rows of some loads, and the entries that start with one of them.
fn remove(db: &mut Db, feed_id: i64, shadows: &BTreeSet<String>, loads: RangeInclusive<i64>) -> Result<()> {
    let range = format!("BETWEEN {} AND {}", loads.start(), loads.end());
    for name in shadows.iter().map(|name| TableName::plain(name)) {
        if db.describe(&name)?.is_some() {
            db.execute(&format!("DELETE FROM {} WHERE _undo_load {range}", name.sql()))?;
        }
    }
    let entries = format!("FROM xmlstage_journal WHERE feed_id = {feed_id} AND id {range}");
    old_rows::forget(db, &format!("SELECT id {entries}"))?;
    db.execute(&format!("DELETE {entries}")).map(drop)
}

fn drop_unused(db: &mut Db, feed_id: i64, shadows: &BTreeSet<String>) -> Result<()> {
    for name in shadows {
        let naming = format!(
            "SELECT 1 FROM xmlstage_journal WHERE feed_id = {feed_id} AND content LIKE {} LIMIT 1",
            text_literal(&format!("%{name}%"))
        );
        if db.integer(&naming)?.is_none() {
            db.execute(&format!("DROP TABLE IF EXISTS {}", TableName::plain(name).sql()))?;
        }
    }
    Ok(())
}
