//! Makes passes over a delivery until one stands or the load fails, and commits the one that stands.

use std::ops::ControlFlow::{Break, Continue};

use super::chunks::{self, Progress};
use super::counts::Merged;
use super::finish::mark_loaded;
use super::job::{Job, PassKind};
use super::pass::{Conclusion, Rollback, run_pass};
use super::refusals;
use super::strategy::Completeness;
use super::target::Target;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::rows::Faults;
use crate::rows::rejects::reject_rows;
use crate::sql::db::Db;
use crate::store::ledger::watermarks::NewMarks;
use crate::store::ledger::{appended, loads, reject_keys, rejects};

pub enum Ending {
    Loaded(Merged),
    /// The change set is committed, and its chunks are yet to be written.
    InChunks(Box<Progress>),
    /// The load has been set to `failed`.
    Failed,
    /// The group must be merged in smaller ones. With the load that the first should end before, if known.
    Split(Option<i64>),
}

enum Attempt {
    /// Its transaction is to be committed.
    Committed(Ending),
    SetBack(Rollback),
    /// The database has refused a statement, for this reason.
    Refused(String),
}

/// A pass that finds a record to set aside is rolled back, and the next goes without that record.
/// So the result is exactly that of a file which never had it.
pub fn run_passes(db: &mut Db, job: &Job<'_>, loads: &mut [Load]) -> Result<Ending> {
    let (mut faults, mut without_shortcuts, mut is_outdated) =
        (Faults::new(job.load(), &job.delivery.set_aside), Vec::new(), false);
    let mut kind = PassKind::Ordinary;
    let mut is_partial_retry = job.delivery.retry.as_ref().is_some_and(|retry| !retry.has_all_records);
    let mut untraced: Option<String> = None;
    while !faults.is_fatal {
        let completeness = match faults.has_rejects() || is_partial_retry {
            true => Completeness::Part,
            false if is_outdated => Completeness::Outdated,
            false => Completeness::Whole,
        };
        if completeness == Completeness::Part && faults.refuse_incomplete_load(job.plan) {
            break;
        }
        let targets: Vec<Target<'_>> =
            job.targets.iter().map(|own| own.with_completeness(job.plan, completeness)).collect();
        let job = Job { targets: &targets, kind, ..*job };
        let attempt = |db: &mut Db| attempt(db, &job, &mut faults, &without_shortcuts, loads);
        let attempt = match (db.transaction_if(attempt, |own| matches!(own, Attempt::Committed(_))), &untraced) {
            (Err(error), Some(refusal)) => return Err(refusals::more_telling(error, refusal.clone())),
            (attempt, _) => attempt?,
        };
        match attempt {
            Attempt::Committed(ending) => return Ok(ending),
            Attempt::SetBack(Rollback::Conflict(load_id)) => return Ok(Ending::Split(load_id)),
            Attempt::SetBack(Rollback::Faults) | Attempt::Refused(_) if job.delivery.is_group() => {
                return Ok(Ending::Split(faults.blamed_load));
            }
            Attempt::Refused(reason) if kind == PassKind::Ordinary => {
                (kind, untraced) = (PassKind::Tracing, Some(reason))
            }
            Attempt::Refused(reason) => return Err(Error::Data(untraced.unwrap_or(reason))),
            // The row at fault may be in a record that is loaded already, which must not be set aside now.
            Attempt::SetBack(Rollback::Faults) if job.completes_file() && faults.blamed_load.is_some() => {
                faults = Faults::new(job.load(), &job.delivery.set_aside);
                is_partial_retry = true;
            }
            Attempt::SetBack(Rollback::Faults) => {}
            Attempt::SetBack(Rollback::Duplicates(table)) => without_shortcuts.push(table),
            Attempt::SetBack(Rollback::Outdated) => is_outdated = true,
        }
    }
    job.delivery.name_rows(job.plan, faults.problems.listed.iter_mut().collect())?;
    loads.iter_mut().for_each(|load| load.fail(faults.problems.clone()));
    Ok(Ending::Failed)
}

fn attempt(
    db: &mut Db,
    job: &Job<'_>,
    faults: &mut Faults,
    without_shortcuts: &[usize],
    loads: &mut [Load],
) -> Result<Attempt> {
    match run_pass(db, job, faults, without_shortcuts) {
        // With rows left out, the database may well object to what is left.
        Err(Error::Data(_) | Error::RefusedRow(_)) if faults.spoils_pass() => Ok(Attempt::SetBack(Rollback::Faults)),
        Err(Error::Data(reason)) => Ok(Attempt::Refused(reason)),
        Err(error) => Err(error),
        Ok(Break(rollback)) => Ok(Attempt::SetBack(rollback)),
        Ok(Continue(conclusion)) => commit(db, job, faults, conclusion, loads).map(Attempt::Committed),
    }
}

fn commit(
    db: &mut Db,
    job: &Job<'_>,
    faults: &Faults,
    mut conclusion: Conclusion,
    loads: &mut [Load],
) -> Result<Ending> {
    if let Some(entry) = job.journal.entry() {
        entry.save(db, job.feed.id)?;
    }
    if job.load().retry_of.is_some() {
        reject_keys::forget(db, job.feed.id, &rejects::merged_alike(job.load())?, job.journal.entry_id())?;
    }
    for (retry_notes, target) in conclusion.retry_notes.iter().zip(job.targets) {
        retry_notes.save(db, job, target)?;
    }
    if let [load] = loads {
        load.rejected_records = job.load().rejected_records + save_rejects(db, job, faults)?;
        load.problems = faults.problems.clone();
        job.delivery.name_rows(job.plan, load.problems.listed.iter_mut().collect())?;
    }
    if job.plan.families.is_empty() {
        return finish(db, job, &conclusion.marks, &mut conclusion.merged, loads)
            .map(|()| Ending::Loaded(conclusion.merged));
    }
    let progress = Progress::new(job, conclusion.merged, &conclusion.marks)?;
    chunks::enter(db, job, &progress)?;
    loads::save(db, loads.iter())?;
    Ok(Ending::InChunks(Box::new(progress)))
}

/// Enters the records that the passes have set aside in the ledger, and returns how many they are.
fn save_rejects(db: &mut Db, job: &Job<'_>, faults: &Faults) -> Result<u64> {
    let mut count = 0;
    for records in faults.rejects(job.load().id) {
        let mut records = records?;
        job.delivery.name_rows(job.plan, records.iter_mut().flat_map(|record| &mut record.problems).collect())?;
        rejects::save(db, &reject_rows(&records))?;
        count += records.len() as u64;
    }
    Ok(count)
}

/// Moves the watermarks of each table, and marks the loads `loaded`.
pub fn finish(db: &mut Db, job: &Job<'_>, marks: &[NewMarks], merged: &mut Merged, loads: &mut [Load]) -> Result<()> {
    for (marks, table) in marks.iter().zip(&job.plan.tables) {
        marks.save(db, job.feed.id, &table.name.to_string(), job.journal.entry_id())?;
        merged.report_ignored(job.load().id, &table.name, table.path());
    }
    let mut settled: Vec<i64> = Vec::new();
    for strategy in job.targets.iter().map(|target| &target.strategy) {
        settled.extend(strategy.pairing().into_iter().flat_map(|pairing| &pairing.earlier_tries));
        settled.extend(strategy.notes_appended.then_some(job.load().id));
    }
    if !settled.is_empty() {
        appended::forget(db, &settled, job.journal.entry_id())?;
    }
    mark_loaded(db, loads, merged, job.journal.no_undo(), job.time_of(loads.len() - 1))
}
