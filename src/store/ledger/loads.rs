//! `xmlstage_loads`: one row for each attempt to load a file.

use super::draw_from_counter;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::sql::{id_list, text_literal};
use crate::value::ColumnType::{self, BigInt, Integer, Text, Timestamp};
use crate::value::{Row, Rows, Value};

/// How far the ids of a dry run's loads are ahead of those that other runs draw meanwhile.
const DRY_RUN_GAP: i64 = 1_000_000;
/// A query for an id above those of all real loads, and below those of a dry run's.
pub const FIRST_UNDRAWN_ID: &str = "SELECT next_id FROM xmlstage_counters WHERE name = 'load'";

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
    fn write(&self, rows: &mut Rows) {
        let problems = serde_json::to_string(&self.problems).ok().filter(|_| !self.problems.is_empty());
        let tally = serde_json::to_string(&self.tally).ok().filter(|_| self.in_staging);
        let instant = |micros: Option<i64>| micros.map_or(Value::Null, Value::Timestamp);
        // PostgreSQL's text has no room for NUL, which the name of a member of an archive may hold.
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
    }

    fn read(row: Row<'_>) -> Option<Self> {
        let (text, integer) = (
            |column: usize| row.get(column).as_text().map(str::to_owned),
            |column: usize| row.get(column).as_integer(),
        );
        Some(Self {
            id: row.integer(0),
            feed_id: integer(1),
            file_name: text(2)?,
            file_path: text(3)?,
            file_size: row.count(4),
            file_modified: integer(5),
            content_hash: text(6),
            status: serde_json::from_value(row.text(7).into()).ok()?,
            reason: text(8),
            problems: row.get(9).as_text().map(serde_json::from_str).transpose().ok()?.unwrap_or_default(),
            staged_rows: row.count(10),
            rejected_records: row.count(11),
            started_at: row.integer(12),
            staged_at: integer(13),
            finished_at: integer(14),
            settings_hash: text(15),
            repeat_of: integer(16),
            retry_of: integer(17),
            stager: integer(18),
            in_staging: row.integer(19) != 0,
            ids: row.integer(20)..row.integer(21),
            tally: row.get(22).as_text().map(serde_json::from_str).transpose().ok()?.unwrap_or_default(),
        })
    }
}

/// The first of `count` ids for new loads.
pub fn draw_ids(db: &mut Db, count: usize) -> Result<i64> {
    if db.is_dry_run() {
        // The counter's row would stay locked, and hold up every other feed.
        let first = db.integer(FIRST_UNDRAWN_ID)?.ok_or_else(|| Error::damaged_ledger("it has no counter of loads"))?
            + DRY_RUN_GAP;
        let last = db.integer("SELECT max(id) FROM xmlstage_loads")?;
        return Ok(last.map_or(first, |last| first.max(last + 1)));
    }
    draw_from_counter(db, "load", count)
}

/// Writes loads, new or not. Many small files make this a bulk write too.
pub fn save<'a>(db: &mut Db, loads: impl Iterator<Item = &'a Load> + Clone) -> Result<()> {
    let mut rows = Rows::new(COLUMNS.len());
    loads.clone().for_each(|load| load.write(&mut rows));
    if rows.is_empty() {
        return Ok(());
    }
    db.transaction(|db| {
        db.execute(&format!("DELETE FROM xmlstage_loads WHERE id IN ({})", id_list(loads.map(|load| load.id))))?;
        db.insert_into("xmlstage_loads", &COLUMNS, &rows)
    })
}

fn select(db: &mut Db, rest: &str) -> Result<Vec<Load>> {
    let sql = format!("SELECT {} FROM xmlstage_loads {rest}", COLUMNS.map(|(name, _)| name).join(", "));
    let rows = db.fetch(&sql, &COLUMNS.map(|(_, column_type)| column_type))?;
    let damaged = |row: Row<'_>| Error::damaged_ledger(format_args!("load {} cannot be read", row.integer(0)));
    rows.iter().map(|row| Load::read(row).ok_or_else(|| damaged(row))).collect()
}

pub fn with_ids(db: &mut Db, ids: &[i64]) -> Result<Vec<Load>> {
    if ids.is_empty() {
        Ok(Vec::new())
    } else {
        select(db, &format!("WHERE id IN ({}) ORDER BY id", id_list(ids.iter().copied())))
    }
}

/// The first `most` of a feed's loads that have a status.
pub fn with_status(db: &mut Db, feed_id: i64, status: Status, most: usize) -> Result<Vec<Load>> {
    select(db, &format!("WHERE feed_id = {feed_id} AND status = '{}' ORDER BY id LIMIT {most}", status.name()))
}

/// The feed's staged, loaded and skipped loads with one of these contents, oldest first.
pub fn with_content(db: &mut Db, feed_id: i64, hashes: &[&str]) -> Result<Vec<Load>> {
    if hashes.is_empty() {
        return Ok(Vec::new());
    }
    let hashes: Vec<String> = hashes.iter().map(|hash| text_literal(hash)).collect();
    let mut loads = select(db, &format!("WHERE content_hash IN ({}) ORDER BY id", hashes.join(", ")))?;
    loads.retain(|load| {
        load.feed_id == Some(feed_id) && matches!(load.status, Status::Staged | Status::Loaded | Status::Skipped)
    });
    Ok(loads)
}

/// The feed's last staged or loaded load of a whole file.
pub fn latest(db: &mut Db, feed_id: i64) -> Result<Option<Load>> {
    let mut last = |status: &str| {
        select(
            db,
            &format!("WHERE feed_id = {feed_id} AND status = '{status}' AND retry_of IS NULL ORDER BY id DESC LIMIT 1"),
        )
    };
    Ok(last("staged")?.into_iter().chain(last("loaded")?).max_by_key(|load| load.id))
}

/// Whether no load but a failed one has shaped the feed's catalog.
pub fn is_feed_unused(db: &mut Db, feed_id: i64) -> Result<bool> {
    let sql = format!(
        "SELECT 1 FROM xmlstage_loads WHERE feed_id = {feed_id} AND status IN ('staged', 'loaded', 'undone') LIMIT 1"
    );
    Ok(db.integer(&sql)?.is_none())
}

/// The first `most` of a feed's loads whose ids are above `last`.
pub fn after(db: &mut Db, feed_id: i64, last: i64, most: usize) -> Result<Vec<Load>> {
    select(db, &format!("WHERE feed_id = {feed_id} AND id > {last} ORDER BY id LIMIT {most}"))
}

/// The last load of all feeds that is `loaded`.
pub fn last_loaded(db: &mut Db) -> Result<Option<Load>> {
    Ok(select(db, "WHERE status = 'loaded' ORDER BY id DESC LIMIT 1")?.pop())
}

/// The feed's loads that are `loaded`, from the one with this id on.
pub fn loaded_from(db: &mut Db, feed_id: i64, first: i64) -> Result<Vec<Load>> {
    select(db, &format!("WHERE feed_id = {feed_id} AND status = 'loaded' AND id >= {first} ORDER BY id"))
}

/// Whether a load has been merged since the one with this id, other than a retry of that.
pub fn any_other_merged_since(db: &mut Db, feed_id: i64, load_id: i64) -> Result<bool> {
    let sql = format!(
        "SELECT 1 FROM xmlstage_loads WHERE feed_id = {feed_id} AND status = 'loaded' AND id > {load_id}\n\
         AND (retry_of IS NULL OR retry_of <> {load_id}) LIMIT 1"
    );
    Ok(db.integer(&sql)?.is_some())
}

/// The last `most` loads of all feeds, newest first.
pub fn recent(db: &mut Db, most: usize) -> Result<Vec<Load>> {
    select(db, &format!("ORDER BY id DESC LIMIT {most}"))
}

/// The id of each of a feed's loads that may have rows in staging, and whether it is done with.
pub fn in_staging(db: &mut Db, feed_id: i64) -> Result<Vec<(i64, bool)>> {
    let rows = db.fetch(
        &format!("SELECT id, status FROM xmlstage_loads WHERE feed_id = {feed_id} AND in_staging = 1"),
        &[BigInt, Text],
    )?;
    Ok(rows.iter().map(|row| (row.integer(0), !matches!(row.text(1), "staging" | "staged"))).collect())
}

pub fn mark_cleared(db: &mut Db, ids: &[i64]) -> Result<()> {
    db.execute(&format!(
        "UPDATE xmlstage_loads SET in_staging = 0, tally = NULL WHERE id IN ({})",
        id_list(ids.iter().copied())
    ))
    .map(drop)
}

/// The first of each feed's loads that wait to be merged.
pub fn first_staged(db: &mut Db) -> Result<Vec<Load>> {
    select(db, "WHERE id IN (SELECT min(id) FROM xmlstage_loads WHERE status = 'staged' GROUP BY feed_id) ORDER BY id")
}

/// How many loads of all feeds wait to be merged.
pub fn count_staged(db: &mut Db) -> Result<u64> {
    Ok(db.integer("SELECT count(*) FROM xmlstage_loads WHERE status = 'staged'")?.unwrap_or(0).unsigned_abs())
}

pub fn count_in_staging(db: &mut Db, feed_id: i64) -> Result<usize> {
    Ok(db
        .integer(&format!("SELECT count(*) FROM xmlstage_loads WHERE feed_id = {feed_id} AND in_staging = 1"))?
        .unwrap_or(0)
        .unsigned_abs() as usize)
}

/// When the feed's last merge ended.
pub fn last_finished(db: &mut Db, feed_id: i64) -> Result<Option<i64>> {
    Ok(select(db, &format!("WHERE feed_id = {feed_id} AND status = 'loaded' ORDER BY id DESC LIMIT 1"))?
        .first()
        .and_then(|load| load.finished_at))
}
