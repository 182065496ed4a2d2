//! The settings of a sync, and its entry in the ledger.

use crate::error::Result;
use crate::ingest::{FileReport, Report, ReportOrigin};
use crate::load::{Load, Status};
use crate::shape::feed::Settings;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::ledger::{Feed, loads, rejects};
use crate::store::stage;
use crate::value::time;

#[derive(Clone, Copy)]
pub struct SyncJob<'a> {
    pub source: &'a DbUrl,
    pub target: &'a DbUrl,
    pub settings: &'a Settings,
    pub is_two_way: bool,
}

impl SyncJob<'_> {
    /// Records the run in the ledger, and takes the lock that shows it is alive. The caller holds the feed's lock.
    pub(super) fn register(&self, db: &mut Db, feed: &Feed, report: &mut Report) -> Result<Load> {
        let id = loads::allocate_ids(db, 1)?;
        let load = Load {
            id,
            feed_id: Some(feed.id),
            file_name: self.source.to_string(),
            file_path: self.source.to_string(),
            started_at: time::now(),
            settings_hash: Some(feed.store_settings(db, self.settings)?),
            stager: Some(id),
            in_staging: !self.is_two_way,
            ..Load::default()
        };
        db.lock(Lock::Stager(id))?;
        loads::save(db, [&load].into_iter())?;
        report.files.push(FileReport { origin: ReportOrigin::File, ..FileReport::of(&load) });
        Ok(load)
    }
}

/// Records the outcome of a run. If the target database has failed, the next run records it.
pub fn conclude(db: &mut Db, feed: &Feed, mut load: Load, outcome: Result<()>, report: &mut Report) -> Result<()> {
    if let Err(error) = &outcome
        && load.status == Status::Staging
    {
        load.fail(error.to_problem().into());
    }
    let recorded = match load.status {
        // This run has reread the rows that earlier runs rejected.
        Status::Loaded => rejects::close_earlier(db, &load),
        Status::Failed => db.locked(Lock::Feed(&feed.name), |db| {
            load.in_staging = false;
            stage::clear_failed(db, feed, &[load.id]).and_then(|()| loads::save(db, [&load].into_iter()))
        }),
        _ => Ok(()),
    };
    if outcome.is_err() {
        load.problems = Default::default();
    }
    report.note_merged([&load].into_iter());
    outcome.and(recorded)
}
