//! Removes entries from the journal, with their old rows. The caller holds the feed's lock.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::entry::{self, Entry};
use crate::error::Result;
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::ledger::old_rows;
use crate::store::sql::text_literal;
use crate::value::{Value, time};

/// The time of the newest entry that is too old to keep.
pub(super) fn horizon(keep: Duration) -> i64 {
    let micros = i64::try_from(keep.as_micros()).unwrap_or(i64::MAX);
    time::now().saturating_sub(micros).max(0)
}

/// Removes a feed's entries that are older than `keep`, and the shadows that no other entry names.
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
