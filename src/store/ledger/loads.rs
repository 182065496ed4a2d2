//! `xmlstage_loads`: one row for each attempt to load a file.

use super::counters;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};
use crate::value::ColumnType::{self, BigInt, Integer, Text, Timestamp};
use crate::value::{Row, Rows, Value};

/// How far the ids of a dry run's loads are ahead of the ids that concurrent runs allocate.
const DRY_RUN_GAP: i64 = 1_000_000;
/// A query for an id that is above all real load ids and below a dry run's load ids.
pub const NEXT_LOAD_ID: &str = "SELECT next_id FROM xmlstage_counters WHERE name = 'load'";

const COLUMNS: [(&str, ColumnType); 23] = [
    ("id", BigInt),
    ("feed_id", BigInt),
    ("file_name", Text),
    ("file_path", Text),
    ("file_size", BigInt),
    ("file_modified_ns", BigInt),
    ("content_hash", Text),
    ("status", Text),
    ("reason", Text),
    ("problems", Text),
    ("staged_rows", BigInt),
    ("rejected_records", BigInt),
    ("started_at", Timestamp),
    ("staged_at", Timestamp),
    ("finished_at", Timestamp),
    ("settings_hash", Text),
    ("repeat_of", BigInt),
    ("retry_of", BigInt),
    ("stager", BigInt),
    ("in_staging", Integer),
    ("first_id", BigInt),
    ("end_id", BigInt),
    ("tally", Text),
];

impl Load {
    fn push_to(&self, rows: &mut Rows) -> serde_json::Result<()> {
        let problems = if self.problems.is_empty() { None } else { Some(serde_json::to_string(&self.problems)?) };
        let tally = if self.in_staging { Some(serde_json::to_string(&self.tally)?) } else { None };
        let instant = |micros: Option<i64>| micros.map_or(Value::Null, Value::Timestamp);
        // PostgreSQL's text type cannot hold NUL, which the name of an archive member may contain.
        let reason = self.reason.as_ref().map(|reason| reason.replace('\0', " "));
        rows.push_row(&[
            self.id.into(),
            self.feed_id.into(),
            self.file_name.as_str().into(),
            self.file_path.as_str().into(),
            Value::count(self.file_size),
            self.file_modified.into(),
            self.content_hash.as_deref().into(),
            self.status.name().into(),
            reason.as_deref().into(),
            problems.as_deref().into(),
            Value::count(self.staged_rows),
            Value::count(self.rejected_records),
            Value::Timestamp(self.started_at),
            instant(self.staged_at),
            instant(self.finished_at),
            self.settings_hash.as_deref().into(),
            self.repeat_of.into(),
            self.retry_of.into(),
            self.stager.into(),
            i64::from(self.in_staging).into(),
            self.ids.start.into(),
            self.ids.end.into(),
            tally.as_deref().into(),
        ]);
        Ok(())
    }

    /// Returns `None` if the row is damaged.
    fn from_row(row: Row<'_>) -> Option<Self> {
        let text = |column: usize| row.get(column).as_text().map(str::to_owned);
        let integer = |column: usize| row.get(column).as_integer();
        let count = |column: usize| u64::try_from(integer(column)?).ok();
        Some(Self {
            id: integer(0)?,
            feed_id: integer(1),
            file_name: text(2)?,
            file_path: text(3)?,
            file_size: count(4)?,
            file_modified: integer(5),
            content_hash: text(6),
            status: serde_json::from_value(text(7)?.into()).ok()?,
            reason: text(8),
            problems: row.get(9).as_text().map(serde_json::from_str).transpose().ok()?.unwrap_or_default(),
            staged_rows: count(10)?,
            rejected_records: count(11)?,
            started_at: integer(12)?,
            staged_at: integer(13),
            finished_at: integer(14),
            settings_hash: text(15),
            repeat_of: integer(16),
            retry_of: integer(17),
            stager: integer(18),
            in_staging: integer(19)? != 0,
            ids: integer(20)?..integer(21)?,
            tally: row.get(22).as_text().map(serde_json::from_str).transpose().ok()?.unwrap_or_default(),
        })
    }
}

/// Allocates `count` consecutive load ids, and returns the first.
pub fn allocate_ids(db: &mut Db, count: usize) -> Result<i64> {
    if !db.is_dry_run() {
        return counters::allocate_named(db, "load", count);
    }
    // A dry run leaves the counter alone, because its row would stay locked and block every other feed.
    let next = db.integer(&Sql::of(NEXT_LOAD_ID))?;
    let first = next.ok_or_else(|| Error::damaged_ledger("it has no counter of loads"))? + DRY_RUN_GAP;
    let last = db.integer(&sql!("SELECT max(id) FROM xmlstage_loads"))?;
    Ok(last.map_or(first, |last| first.max(last + 1)))
}

/// Inserts or replaces loads. The write is in bulk, because a run may have many small files.
pub fn save<'a>(db: &mut Db, loads: impl Iterator<Item = &'a Load> + Clone) -> Result<()> {
    let mut rows = Rows::new(COLUMNS.len());
    loads.clone().try_for_each(|load| load.push_to(&mut rows)).map_err(|cause| Error::internal(cause))?;
    if rows.is_empty() {
        return Ok(());
    }
    db.transaction(|db| {
        db.execute(&sql!("DELETE FROM xmlstage_loads WHERE id IN ({})", Sql::list(loads.map(|load| load.id))))?;
        db.insert_into_ledger("xmlstage_loads", &COLUMNS, &rows)
    })
}

/// `clauses` are the query's `WHERE` and `ORDER BY`.
fn select(db: &mut Db, clauses: &Sql, limit: Option<usize>) -> Result<Vec<Load>> {
    let mut query = sql!("SELECT {} FROM xmlstage_loads {clauses}", Sql::list(COLUMNS.map(|(name, _)| name)), clauses);
    if let Some(limit) = limit {
        query = db.engine.limited(&query, limit as u64);
    }
    let read = |row: Row<'_>| {
        Load::from_row(row).ok_or_else(|| Error::damaged_ledger(format_args!("load {} cannot be read", row.get(0))))
    };
    db.fetch(&query, &COLUMNS.map(|(_, column_type)| column_type))?.iter().map(read).collect()
}

/// Returns the load with the highest id among those that meet a condition.
fn select_last(db: &mut Db, condition: &Sql) -> Result<Option<Load>> {
    Ok(select(db, &sql!("WHERE {condition} ORDER BY id DESC", condition), Some(1))?.pop())
}

fn has_status(feed_id: i64, status: Status) -> Sql {
    sql!("feed_id = {feed_id} AND status = {}", Literal(status.name()), feed_id)
}

pub fn with_ids(db: &mut Db, ids: &[i64]) -> Result<Vec<Load>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    select(db, &sql!("WHERE id IN ({}) ORDER BY id", Sql::list(ids)), None)
}

/// Returns the feed's first `limit` loads that have a status.
pub fn with_status(db: &mut Db, feed_id: i64, status: Status, limit: usize) -> Result<Vec<Load>> {
    select(db, &sql!("WHERE {} ORDER BY id", has_status(feed_id, status)), Some(limit))
}

/// Returns the feed's staged, loaded and skipped loads that have one of the content hashes, oldest first.
pub fn with_content(db: &mut Db, feed_id: i64, hashes: &[&str]) -> Result<Vec<Load>> {
    if hashes.is_empty() {
        return Ok(Vec::new());
    }
    let hashes = Sql::list(hashes.iter().map(|hash| Literal(hash)));
    let mut loads = select(db, &sql!("WHERE content_hash IN ({hashes}) ORDER BY id", hashes), None)?;
    loads.retain(|load| {
        load.feed_id == Some(feed_id) && matches!(load.status, Status::Staged | Status::Loaded | Status::Skipped)
    });
    Ok(loads)
}

/// Returns the feed's last staged or merged load that is not a retry.
pub fn latest(db: &mut Db, feed_id: i64) -> Result<Option<Load>> {
    let mut last = |status| select_last(db, &sql!("{} AND retry_of IS NULL", has_status(feed_id, status)));
    Ok(last(Status::Staged)?.into_iter().chain(last(Status::Loaded)?).max_by_key(|load| load.id))
}

/// Whether only failed loads have contributed to the feed's catalog.
pub fn is_feed_unused(db: &mut Db, feed_id: i64) -> Result<bool> {
    let is_used = sql!("feed_id = {feed_id} AND status IN ('staged', 'loaded', 'undone')", feed_id);
    Ok(!db.exists(&sql!("SELECT 1 FROM xmlstage_loads WHERE {is_used}", is_used))?)
}

/// Returns the feed's first `limit` loads whose ids are above `last`.
pub fn after(db: &mut Db, feed_id: i64, last: i64, limit: usize) -> Result<Vec<Load>> {
    select(db, &sql!("WHERE feed_id = {feed_id} AND id > {last} ORDER BY id", feed_id, last), Some(limit))
}

/// Returns the last merged load of any feed.
pub fn last_loaded(db: &mut Db) -> Result<Option<Load>> {
    select_last(db, &sql!("status = 'loaded'"))
}

/// Returns the feed's merged loads whose ids are `first` or higher.
pub fn loaded_from(db: &mut Db, feed_id: i64, first: i64) -> Result<Vec<Load>> {
    select(db, &sql!("WHERE {} AND id >= {first} ORDER BY id", has_status(feed_id, Status::Loaded), first), None)
}

/// Whether any load after `load_id` has been merged, other than a retry of that load.
pub fn any_other_merged_since(db: &mut Db, feed_id: i64, load_id: i64) -> Result<bool> {
    db.exists(&sql!(
        "SELECT 1 FROM xmlstage_loads WHERE {} AND id > {load_id} AND (retry_of IS NULL OR retry_of <> {load_id})",
        has_status(feed_id, Status::Loaded),
        load_id
    ))
}

/// Selects loads. A field that is not set selects all.
#[derive(Debug, Clone, Copy, Default)]
pub struct LoadFilter<'a> {
    pub feed_id: Option<i64>,
    pub statuses: &'a [Status],
    /// The earliest start, in microseconds since 1970.
    pub since: Option<i64>,
}

/// Returns the last `limit` loads that a filter selects, newest first.
pub fn recent(db: &mut Db, filter: LoadFilter<'_>, limit: usize) -> Result<Vec<Load>> {
    let statuses = Sql::list(filter.statuses.iter().map(|status| Literal(status.name())));
    let conditions = [
        filter.feed_id.map(|id| sql!("feed_id = {id}", id)),
        (!statuses.is_empty()).then(|| sql!("status IN ({statuses})", statuses)),
        filter.since.map(|time| sql!("started_at >= {}", db.literal(Value::Timestamp(time)))),
    ];
    select(db, &sql!("WHERE {} ORDER BY id DESC", Sql::all(conditions.into_iter().flatten())), Some(limit))
}

/// Returns the last `limit` loads above the id `last` that failed before their feed was known, newest first.
pub fn failed_without_feed(db: &mut Db, last: i64, limit: usize) -> Result<Vec<Load>> {
    select(db, &sql!("WHERE feed_id IS NULL AND status = 'failed' AND id > {last} ORDER BY id DESC", last), Some(limit))
}

/// Returns the id of each of the feed's loads that may have staged rows, and whether that load has finished.
pub fn in_staging(db: &mut Db, feed_id: i64) -> Result<Vec<(i64, bool)>> {
    let query = sql!("SELECT id, status FROM xmlstage_loads WHERE feed_id = {feed_id} AND in_staging = 1", feed_id);
    let rows = db.fetch(&query, &[BigInt, Text])?;
    rows.iter().map(|row| Ok((row.integer(0)?, !matches!(row.text(1)?, "staging" | "staged")))).collect()
}

/// Records that the loads' staged rows have been deleted.
pub fn mark_cleared(db: &mut Db, ids: &[i64]) -> Result<()> {
    let ids = Sql::list(ids);
    db.execute(&sql!("UPDATE xmlstage_loads SET in_staging = 0, tally = NULL WHERE id IN ({ids})", ids)).map(drop)
}

/// Returns each feed's first load that waits to be merged.
pub fn first_staged(db: &mut Db) -> Result<Vec<Load>> {
    let ids = "SELECT min(id) FROM xmlstage_loads WHERE status = 'staged' GROUP BY feed_id";
    select(db, &sql!("WHERE id IN ({ids}) ORDER BY id", ids), None)
}

/// Counts the loads that wait to be merged, of one feed or of all.
pub fn count_staged(db: &mut Db, feed_id: Option<i64>) -> Result<u64> {
    let of_feed = feed_id.map(|id| sql!(" AND feed_id = {id}", id));
    db.count(&sql!("SELECT count(*) FROM xmlstage_loads WHERE status = 'staged'{of_feed}", of_feed))
}

pub fn count_in_staging(db: &mut Db, feed_id: i64) -> Result<usize> {
    let query = sql!("SELECT count(*) FROM xmlstage_loads WHERE feed_id = {feed_id} AND in_staging = 1", feed_id);
    Ok(db.count(&query)? as usize)
}

/// Returns the time at which the feed's last merge ended.
pub fn last_finished(db: &mut Db, feed_id: i64) -> Result<Option<i64>> {
    Ok(select_last(db, &has_status(feed_id, Status::Loaded))?.and_then(|load| load.finished_at))
}
