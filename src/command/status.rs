//! Reads the ledger for `status` and `rejects`. Neither makes a database or a ledger that is not there.

use serde::Serialize;

use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::ledger;
use crate::store::ledger::rejects::{self, Reject};
use crate::store::ledger::watermarks::{self, Watermark};
use crate::store::ledger::{Feed, counts, loads};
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
    /// From its start to its last step so far.
    pub seconds: Option<f64>,
    pub reason: Option<String>,
    /// What its merge did to each table. The first release kept no counts.
    pub tables: Option<TableCounts>,
}

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    /// Newest first.
    pub loads: Vec<LoadSummary>,
    /// How many loads are staged and not yet merged.
    pub waiting: u64,
    /// The first of those in each feed, which holds up the others.
    pub next_to_merge: Vec<LoadSummary>,
    pub open_rejects: u64,
    pub watermarks: Vec<Watermark>,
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

/// The database, and the load with this id in it.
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

/// `None` for a file that failed before its root was known.
pub(super) fn feed_name(db: &mut Db, load: &Load) -> Result<Option<String>> {
    let mut names = Feed::names(db)?;
    Ok(load.feed_id.and_then(|id| names.remove(&id)))
}

pub fn overview(url: &DbUrl, most: usize) -> Result<Overview> {
    let Some(mut db) = open_existing(url)? else { return Ok(Overview::default()) };
    let feeds = Feed::names(&mut db)?;
    let recent = loads::recent(&mut db, most)?;
    let counts = counts::of_loads(&mut db, &recent.iter().map(|load| load.id).collect::<Vec<i64>>())?;
    let summary = |load: Load| LoadSummary {
        tables: counts.get(&load.id).map(|own| own.tables.clone()),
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

/// The first `most` records that are still set aside, and how many there are in all.
pub fn open_rejects(url: &DbUrl, load_id: Option<i64>, most: usize) -> Result<(Vec<Reject>, u64)> {
    open_existing(url)?.map_or(Ok((Vec::new(), 0)), |mut db| rejects::open(&mut db, load_id, most))
}
