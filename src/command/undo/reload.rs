//! `undo --replay`: takes back a load and the later ones, and loads the later files again.
//!
//! The list of those loads is stored before the undo and deleted after the last file, so the same command finishes a
//! replay that was killed. The feed stays locked throughout, so that no new file comes between the replayed ones.

use super::batches::{Batch, batches_of};
use super::files::refusal;
use super::precheck::check_batches;
use super::{Undone, open_locked, revert};
use crate::destination::database::{Loader, Merger};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::load::{Load, Status};
use crate::problem::abbreviated_list;
use crate::sql::db::Db;
use crate::sql::engine::DbUrl;
use crate::store::journal::{self, UndoOptions};
use crate::store::ledger::loads::{self, LoadFilter};
use crate::store::ledger::replays::{self, PendingReplay};
use crate::store::ledger::{Feed, rejects};

const NEW_IDS: &str = "A replay takes back the later loads too, and their rows come back under new ids";
/// How many of the feed's last failed loads a warning can name.
const NAMED_FAILURES: usize = 1000;

/// What remains to be done.
struct ReplayPlan {
    /// The first of the loads to take back, if there are any.
    first_to_undo: Option<Load>,
    /// The loads whose files follow the one that is taken out, in order.
    later: Vec<Load>,
    /// How many of those files an earlier attempt has loaded.
    done: usize,
}

/// `undone` and `report` describe what was done before any error.
pub fn undo_and_replay(url: &DbUrl, load_id: i64, force: bool, undone: &mut Undone, report: &mut Report) -> Result<()> {
    let (mut db, mut feed, load) = open_locked(url, load_id)?;
    let plan = match replays::of_feed(&mut db, feed.id)? {
        Some(pending) if pending.undone_load_id == load_id => resumed_plan(&mut db, &mut feed, &pending, report)?,
        Some(PendingReplay { undone_load_id, .. }) => {
            let remedy = format!("xmlstage undo {undone_load_id} --replay finishes it");
            return Err(Error::Usage(format!("an earlier replay of the feed {} is unfinished; {remedy}", feed.name)));
        }
        None => new_plan(&mut db, &feed, load, force)?,
    };
    let batches = batches_of(&mut db, &feed, &plan.later[plan.done..])?;
    check_batches(&mut db, &feed, &batches)?;
    let ids: Vec<i64> = plan.later.iter().map(|load| load.id).collect();
    replays::save(&mut db, feed.id, load_id, &ids)?;
    if let Some(first) = &plan.first_to_undo {
        let reverted = revert(&mut db, &feed, first, UndoOptions { and_later: true, force });
        *undone = reverted.map_err(|error| match error {
            Error::Usage(reason) if !plan.later.is_empty() => Error::Usage(format!("{reason}. {NEW_IDS}")),
            other => other,
        })?;
        warn_of_failed_loads(&mut db, &feed, first)?;
    }
    let with_remedy =
        |error: Error| error.reworded(|cause| format!("{cause}; run this command again to finish the replay"));
    for Batch { reading, options, files } in &batches {
        let mut loader = Loader::new(db, reading, *options);
        let mut batch_report = Report::default();
        let loaded = loader.run(files, &mut batch_report);
        report.absorb(batch_report);
        loaded.map_err(with_remedy)?;
        db = loader.into_db();
    }
    // Such a file has failed through no fault of its own, and the next attempt puts it back in its place.
    if report.files.iter().any(|file| file.problems.are_retryable()) {
        tracing::warn!("the replay is unfinished; run this command again once the cause is mended");
        return Ok(());
    }
    replays::delete(&mut db, feed.id)
}

/// Such a load may have failed only because of the one that is taken out, at a guard for example.
fn warn_of_failed_loads(db: &mut Db, feed: &Feed, undone: &Load) -> Result<()> {
    let filter = LoadFilter { feed_id: Some(feed.id), statuses: &[Status::Failed], since: None };
    let mut failed = loads::recent(db, filter, NAMED_FAILURES)?;
    failed.retain(|load| load.id > undone.id);
    if !failed.is_empty() {
        tracing::warn!(
            "files that failed after {} are not replayed; if that load was the cause, load them again: {}",
            undone.title(),
            abbreviated_list(failed.iter().rev().map(|load| load.file_path.as_str()))
        );
    }
    Ok(())
}

fn new_plan(db: &mut Db, feed: &Feed, load: Load, force: bool) -> Result<ReplayPlan> {
    journal::check_undoable(db, feed, &load)?;
    let mut later = loads::loaded_from(db, feed.id, load.id + 1)?;
    later.retain(|other| other.retry_of != Some(load.id));
    let with_dismissals = rejects::loads_with_dismissals(db)?;
    if !force && let Some(dismissed) = later.iter().find(|other| with_dismissals.contains(&other.id)) {
        let cause = "its dismissed records would be loaded or rejected again; --force accepts that";
        return Err(Error::Usage(refusal(dismissed, cause)));
    }
    Ok(ReplayPlan { first_to_undo: Some(load), later, done: 0 })
}

/// Continues after the files that are loaded. If others have come between them, or some were left out, all that came
/// after the undo is taken back, so that the files end up in their order.
fn resumed_plan(db: &mut Db, feed: &mut Feed, pending: &PendingReplay, report: &mut Report) -> Result<ReplayPlan> {
    Merger::default().merge_feed(db, feed, None, &[], report)?;
    let mut later = Vec::new();
    for ids in pending.load_ids.chunks(5000) {
        later.extend(loads::with_ids(db, ids)?);
    }
    let since = loads::loaded_from(db, feed.id, pending.undone_load_id + 1)?;
    if since.iter().zip(&later).all(|(new, old)| is_same_file(new, old)) {
        return Ok(ReplayPlan { first_to_undo: None, done: since.len().min(later.len()), later });
    }
    let mut unmatched: Vec<&Load> = later.iter().rev().collect();
    let mut others = Vec::new();
    for load in &since {
        match unmatched.iter().rposition(|old| is_same_file(load, old)) {
            Some(index) => drop(unmatched.remove(index)),
            None => others.push(load.clone()),
        }
    }
    later.extend(others);
    Ok(ReplayPlan { first_to_undo: since.into_iter().next(), later, done: 0 })
}

fn is_same_file(new: &Load, old: &Load) -> bool {
    new.file_path == old.file_path
        && new.file_modified == old.file_modified
        && new.file_size == old.file_size
        && new.retry_of.is_some() == old.retry_of.is_some()
}
