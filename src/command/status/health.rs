//! `status --check`: finds what needs an operator's attention.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::load::{Load, Status};
use crate::sql::db::{Db, Lock};
use crate::store::ledger::loads::{self, LoadFilter};
use crate::store::ledger::{rejects, replays};
use crate::value::{Value, time};

pub const NOTHING_LOADED: &str = "nothing has been loaded";
/// How many of the latest files without a feed are compared with each feed's folder.
const UNASSIGNED_FILES: usize = 1000;

/// Checks the feed with the id `only`, or else all `feeds`.
pub fn alerts(
    db: &mut Db,
    feeds: &HashMap<i64, String>,
    only: Option<i64>,
    max_age: Option<Duration>,
) -> Result<Vec<String>> {
    let mut checked: Vec<(&i64, &String)> =
        feeds.iter().filter(|(id, _)| only.is_none_or(|only| only == **id)).collect();
    checked.sort();
    let mut alerts = Vec::new();
    let mut reported = Vec::new();
    for (&id, name) in checked {
        let failure = last_failure(db, id)?;
        reported.extend(failure.as_ref().map(|load| load.id));
        let found = [
            failure.map(|load| failure_alert(&load)),
            waiting_alert(db, id, name)?,
            reject_alert(db, id)?,
            max_age.map(|max_age| age_alert(db, id, max_age)).transpose()?.flatten(),
        ];
        alerts.extend(found.into_iter().flatten().map(|alert| format!("the feed {name}: {alert}")));
    }
    if only.is_none() {
        let last_loaded = loads::last_loaded(db)?.map_or(0, |load| load.id);
        let unassigned = loads::failed_without_feed(db, last_loaded, 1)?.into_iter();
        alerts.extend(unassigned.filter(|load| !reported.contains(&load.id)).map(|load| failure_alert(&load)));
        if feeds.is_empty() && alerts.is_empty() {
            alerts.push(NOTHING_LOADED.to_owned());
        }
    }
    Ok(alerts)
}

/// The feed's last load, if it has failed. A skipped file mends nothing, so it does not count. A file that failed before
/// its feed was known counts if it came from the folder of the feed's last file.
fn last_failure(db: &mut Db, feed_id: i64) -> Result<Option<Load>> {
    let statuses = &[Status::Loaded, Status::Failed, Status::Undone, Status::Staged];
    let filter = LoadFilter { feed_id: Some(feed_id), statuses, since: None };
    let Some(last) = loads::recent(db, filter, 1)?.pop() else { return Ok(None) };
    let is_neighbour = |load: &Load| Path::new(&load.file_path).parent() == Path::new(&last.file_path).parent();
    let unassigned = loads::failed_without_feed(db, last.id, UNASSIGNED_FILES)?.into_iter().find(is_neighbour);
    Ok(unassigned.or(Some(last)).filter(|load| load.status == Status::Failed))
}

fn failure_alert(load: &Load) -> String {
    format!("{} has failed: {}", load.title(), load.reason.as_deref().unwrap_or_default())
}

/// Work that no process is doing.
fn waiting_alert(db: &mut Db, feed_id: i64, name: &str) -> Result<Option<String>> {
    let find = |db: &mut Db| {
        if let Some(replay) = replays::of_feed(db, feed_id)? {
            return Ok(Some(format!("a replay is unfinished; run xmlstage undo {} --replay", replay.undone_load_id)));
        }
        if let Some(load) = loads::with_status(db, feed_id, Status::Staged, 1)?.pop() {
            let remedy = format!("run xmlstage merge, or xmlstage discard {}", load.id);
            return Ok(Some(format!("{} waits to be merged; {remedy}", load.title())));
        }
        for load in loads::with_status(db, feed_id, Status::Staging, 1)? {
            if !load.stager.map_or(Ok(false), |stager| db.is_held(Lock::Stager(stager)))? {
                return Ok(Some(format!("{} was interrupted; load its file again", load.title())));
            }
        }
        Ok(None)
    };
    match find(db)? {
        // A process that holds the feed's lock is at work on it, and may have finished by the time that the lock is free.
        Some(_) if !db.is_held(Lock::Feed(name))? => find(db),
        _ => Ok(None),
    }
}

fn reject_alert(db: &mut Db, feed_id: i64) -> Result<Option<String>> {
    Ok(match rejects::count_open(db, Some(feed_id))? {
        0 => None,
        1 => Some("1 record is set aside; see xmlstage rejects".to_owned()),
        count => Some(format!("{count} records are set aside; see xmlstage rejects")),
    })
}

fn age_alert(db: &mut Db, feed_id: i64, max_age: Duration) -> Result<Option<String>> {
    let Some(finished) = loads::last_finished(db, feed_id)? else { return Ok(Some(NOTHING_LOADED.to_owned())) };
    let is_stale = i128::from(time::now() - finished) > max_age.as_micros().try_into().unwrap_or(i128::MAX);
    let shown = Value::Timestamp(finished - finished.rem_euclid(time::MICROS_PER_SECOND));
    Ok(is_stale.then(|| format!("{NOTHING_LOADED} since {shown}")))
}
