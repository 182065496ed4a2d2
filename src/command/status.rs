//! Reads the ledger for `status` and `rejects`. Neither command creates a missing database or ledger.

use serde::Serialize;

use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::ledger::rejects::{self, Reject};
use crate::store::ledger::watermarks::{self, WatermarkSummary};
use crate::store::ledger::{self, Feed, counts, loads};
use crate::value::Value;

#[derive(Debug, Serialize)]
pub struct LoadSummary {
    pub id: i64,
    pub feed: Option<String>,
    pub file_name: String,
    pub status: Status,
    pub staged_rows: u64,
    pub rejected_records: u64,
    pub started_at: String,
    /// The time from the load's start to its last completed step.
    pub seconds: Option<f64>,
    pub reason: Option<String>,
    /// The rows that the merge changed in each table. The first release kept no counts.
    pub tables: Option<TableCounts>,
}

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    /// Newest first.
    pub loads: Vec<LoadSummary>,
    /// How many loads are staged and not yet merged.
    pub waiting: u64,
    /// Each feed's first staged load, which blocks the later ones.
    pub next_to_merge: Vec<LoadSummary>,
    pub open_rejects: u64,
    pub watermarks: Vec<WatermarkSummary>,
}

pub(super) fn open_existing(url: &DbUrl) -> Result<Option<Db>> {
    if !url.is_absent() {
        let mut db = Db::connect(url)?;
        if ledger::version(&mut db)? > 0 {
            ledger::migrate(&mut db)?;
            return Ok(Some(db));
        }
    }
    tracing::warn!("nothing has been loaded into {url}");
    Ok(None)
}

/// Opens the database, and reads one load.
pub(super) fn open_load(url: &DbUrl, load_id: i64) -> Result<(Db, Load)> {
    let mut db = open_existing(url)?.ok_or_else(|| unknown_load(load_id))?;
    let load = find_load(&mut db, load_id)?;
    Ok((db, load))
}

pub(super) fn find_load(db: &mut Db, load_id: i64) -> Result<Load> {
    loads::with_ids(db, &[load_id])?.pop().ok_or_else(|| unknown_load(load_id))
}

fn unknown_load(load_id: i64) -> Error {
    Error::Usage(format!("there is no load {load_id}; xmlstage status lists the loads"))
}

/// Returns `None` for a file that failed before its root was known.
pub(super) fn feed_name(db: &mut Db, load: &Load) -> Result<Option<String>> {
    let mut names = Feed::names(db)?;
    Ok(load.feed_id.and_then(|id| names.remove(&id)))
}

pub fn overview(url: &DbUrl, limit: usize) -> Result<Overview> {
    let Some(mut db) = open_existing(url)? else { return Ok(Overview::default()) };
    let feeds = Feed::names(&mut db)?;
    let recent = loads::recent(&mut db, limit)?;
    let counts = counts::of_loads(&mut db, &recent.iter().map(|load| load.id).collect::<Vec<i64>>())?;
    let summary = |load: Load| LoadSummary {
        tables: counts.get(&load.id).map(|counts| counts.tables.clone()),
        id: load.id,
        feed: load.feed_id.and_then(|id| feeds.get(&id).cloned()),
        status: load.status,
        staged_rows: load.staged_rows,
        rejected_records: load.rejected_records,
        started_at: Value::Timestamp(load.started_at).to_string(),
        seconds: load.finished_at.or(load.staged_at).map(|end| (end - load.started_at) as f64 / 1e6),
        file_name: load.file_name,
        reason: load.reason,
    };
    Ok(Overview {
        loads: recent.into_iter().map(summary).collect(),
        next_to_merge: loads::first_staged(&mut db)?.into_iter().map(summary).collect(),
        waiting: loads::count_staged(&mut db)?,
        open_rejects: rejects::open(&mut db, None, 0)?.1,
        watermarks: watermarks::all(&mut db)?,
    })
}

/// Returns the first `limit` open rejects, and their total number.
pub fn open_rejects(url: &DbUrl, load_id: Option<i64>, limit: usize) -> Result<(Vec<Reject>, u64)> {
    open_existing(url)?.map_or(Ok((Vec::new(), 0)), |mut db| rejects::open(&mut db, load_id, limit))
}
