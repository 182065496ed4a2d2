//! Reads the ledger for `status` and `rejects`. Neither command creates a missing database or ledger.

mod health;

use std::time::Duration;

use serde::Serialize;

use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::problem::{Quoted, suggestion};
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::ledger::loads::LoadFilter;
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
    /// What needs attention, if a check was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alerts: Option<Vec<String>>,
}

#[derive(Debug, Default)]
pub struct StatusQuery {
    pub name: Option<String>,
    pub statuses: Vec<Status>,
    /// Microseconds since 1970.
    pub since: Option<i64>,
    pub limit: usize,
    pub checks: bool,
    pub max_age: Option<Duration>,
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

pub fn overview(url: &DbUrl, query: &StatusQuery) -> Result<Overview> {
    // A monitor that asks the wrong database, or for the wrong feed, must not hear that all is well.
    let unhealthy = |alert: String| Overview { alerts: query.checks.then(|| vec![alert]), ..Overview::default() };
    let Some(mut db) = open_existing(url)? else { return Ok(unhealthy(health::NOTHING_LOADED.to_owned())) };
    let feeds = Feed::names(&mut db)?;
    let mut feed_id = None;
    if let Some(name) = &query.name {
        feed_id = feeds.iter().find(|(_, known)| *known == name).map(|(&id, _)| id);
        if feed_id.is_none() {
            let message =
                format!("there is no feed {}{}", Quoted(name), suggestion(name, feeds.values().map(String::as_str)));
            return if query.checks { Ok(unhealthy(message)) } else { Err(Error::Usage(message)) };
        }
    }
    let recent =
        loads::recent(&mut db, LoadFilter { feed_id, statuses: &query.statuses, since: query.since }, query.limit)?;
    let mut next_to_merge = loads::first_staged(&mut db)?;
    next_to_merge.retain(|load| feed_id.is_none() || load.feed_id == feed_id);
    let mut watermarks = watermarks::all(&mut db)?;
    watermarks.retain(|mark| query.name.as_ref().is_none_or(|name| *name == mark.feed));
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
        next_to_merge: next_to_merge.into_iter().map(summary).collect(),
        waiting: loads::count_staged(&mut db, feed_id)?,
        open_rejects: rejects::count_open(&mut db, feed_id)?,
        watermarks,
        alerts: query.checks.then(|| health::alerts(&mut db, &feeds, feed_id, query.max_age)).transpose()?,
    })
}

/// Returns the first `limit` open rejects, and their total number.
pub fn open_rejects(url: &DbUrl, load_id: Option<i64>, limit: usize) -> Result<(Vec<Reject>, u64)> {
    open_existing(url)?.map_or(Ok((Vec::new(), 0)), |mut db| rejects::open(&mut db, load_id, limit))
}
