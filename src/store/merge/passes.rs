//! Runs passes over a delivery until one succeeds or the load fails, and commits the successful pass.

use std::ops::ControlFlow::{Break, Continue};

use super::chunks::{self, ChunkedMerge};
use super::counts::MergeResult;
use super::finish::mark_loaded;
use super::job::{Job, PassKind};
use super::pass::{PassResult, Rollback, run_pass};
use super::refusals;
use super::strategy::Completeness;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::rows::Faults;
use crate::rows::rejects::reject_rows;
use crate::shape::plan::{PerTable, TableId};
use crate::sql::db::Db;
use crate::store::ledger::watermarks::NewMarks;
use crate::store::ledger::{appended, loads, reject_keys, rejects};

pub enum MergeOutcome {
    Loaded(MergeResult),
    /// The change set is committed, and its chunks are yet to be written.
    InChunks(Box<ChunkedMerge>),
    /// The load has been set to `failed`.
    Failed,
    /// The group must be split. Holds the id of the load to split before, if known.
    Split(Option<i64>),
}

enum PassOutcome {
    /// The pass has succeeded, and its transaction is to be committed.
    Succeeded(MergeOutcome),
    RolledBack(Rollback),
    /// The database has refused a statement, for this reason.
    Refused(String),
}

/// A pass that rejects a record is rolled back, and the next pass runs without that record. So the result is exactly
/// that of a file which never had the record.
pub fn run_passes(db: &mut Db, job: &Job<'_>, loads: &mut [Load]) -> Result<MergeOutcome> {
    let mut faults = Faults::new(job.load(), &job.delivery.rejected, &job.delivery.members);
    let mut without_shortcuts = Vec::new();
    let mut is_outdated = false;
    let mut is_partial_retry = job.delivery.retry.as_ref().is_some_and(|retry| !retry.has_all_records);
    let mut first_refusal: Option<String> = None;
    while !faults.is_fatal {
        let completeness = match faults.has_rejects() || is_partial_retry {
            true => Completeness::Partial,
            false if is_outdated => Completeness::Outdated,
            false => Completeness::Whole,
        };
        if completeness == Completeness::Partial && faults.refuse_incomplete_load(job.plan) {
            break;
        }
        let targets: PerTable<_> =
            job.targets.iter().map(|target| target.with_completeness(job.plan, completeness)).collect();
        let kind = if first_refusal.is_some() { PassKind::LocatingRefusedRow } else { PassKind::Ordinary };
        let job = Job { targets: &targets, kind, ..*job };
        let attempted = db.transaction_if(
            |db| attempt(db, &job, &mut faults, &without_shortcuts, loads),
            |outcome| matches!(outcome, PassOutcome::Succeeded(_)),
        );
        let outcome = match (attempted, &first_refusal) {
            (Err(error), Some(refusal)) => return Err(refusals::prefer_located_error(error, refusal.clone())),
            (attempted, _) => attempted?,
        };
        match outcome {
            PassOutcome::Succeeded(outcome) => return Ok(outcome),
            PassOutcome::RolledBack(Rollback::Conflict(load_id)) => return Ok(MergeOutcome::Split(load_id)),
            PassOutcome::RolledBack(Rollback::Faults) | PassOutcome::Refused(_) if job.delivery.is_group() => {
                return Ok(MergeOutcome::Split(faults.blamed_load));
            }
            PassOutcome::Refused(reason) => match first_refusal {
                Some(first) => return Err(Error::Data(first)),
                None => first_refusal = Some(reason),
            },
            // The row at fault may be in a record that is loaded already, which must not be rejected now.
            PassOutcome::RolledBack(Rollback::Faults) if job.completes_file() && faults.blamed_load.is_some() => {
                faults = Faults::new(job.load(), &job.delivery.rejected, &job.delivery.members);
                is_partial_retry = true;
            }
            PassOutcome::RolledBack(Rollback::Faults) => {}
            PassOutcome::RolledBack(Rollback::Duplicates(table)) => without_shortcuts.push(table),
            PassOutcome::RolledBack(Rollback::Outdated) => is_outdated = true,
        }
    }
    job.delivery.locate_by_key(job.plan, faults.problems.listed.iter_mut().collect())?;
    loads.iter_mut().for_each(|load| load.fail(faults.problems.clone()));
    Ok(MergeOutcome::Failed)
}

fn attempt(
    db: &mut Db,
    job: &Job<'_>,
    faults: &mut Faults,
    without_shortcuts: &[TableId],
    loads: &mut [Load],
) -> Result<PassOutcome> {
    match run_pass(db, job, faults, without_shortcuts) {
        // Omitting rejected rows can break a constraint. The next pass omits their whole records.
        Err(Error::Data(_) | Error::RefusedRow(_)) if faults.requires_rollback() => {
            Ok(PassOutcome::RolledBack(Rollback::Faults))
        }
        Err(Error::Data(reason)) => Ok(PassOutcome::Refused(reason)),
        Err(error) => Err(error),
        Ok(Break(rollback)) => Ok(PassOutcome::RolledBack(rollback)),
        Ok(Continue(result)) => commit(db, job, faults, result, loads).map(PassOutcome::Succeeded),
    }
}

fn commit(
    db: &mut Db,
    job: &Job<'_>,
    faults: &Faults,
    mut result: PassResult,
    loads: &mut [Load],
) -> Result<MergeOutcome> {
    if let Some(entry) = job.journal.entry() {
        entry.save(db, job.feed.id)?;
    }
    if job.load().retry_of.is_some() {
        reject_keys::delete(db, job.feed.id, &rejects::loads_with_same_content(job.load())?, job.journal.entry_id())?;
    }
    for (retry_notes, target) in result.retry_notes.iter().zip(job.targets) {
        retry_notes.save(db, job, target)?;
    }
    if let [load] = loads {
        load.rejected_records = job.load().rejected_records + save_rejects(db, job, faults)?;
        load.problems = faults.problems.clone();
        job.delivery.locate_by_key(job.plan, load.problems.listed.iter_mut().collect())?;
    }
    let has_chunks = !job.plan.families.is_empty();
    if !has_chunks {
        finish(db, job, result.marks.as_ref(), &mut result.merged, loads)?;
        return Ok(MergeOutcome::Loaded(result.merged));
    }
    let chunked = ChunkedMerge::new(job, result.merged, result.marks.as_ref())?;
    chunks::enter(db, job, &chunked)?;
    loads::save(db, loads.iter())?;
    Ok(MergeOutcome::InChunks(Box::new(chunked)))
}

/// Saves the records that the passes have rejected in the ledger, and returns their number.
fn save_rejects(db: &mut Db, job: &Job<'_>, faults: &Faults) -> Result<u64> {
    let mut count = 0;
    for records in faults.rejects(job.load().id) {
        let mut records = records?;
        job.delivery.locate_by_key(job.plan, records.iter_mut().flat_map(|record| &mut record.problems).collect())?;
        rejects::save(db, &reject_rows(&records))?;
        count += records.len() as u64;
    }
    Ok(count)
}

/// Moves the watermarks of each table, and marks the loads `loaded`.
pub fn finish(
    db: &mut Db,
    job: &Job<'_>,
    marks: &[NewMarks],
    merged: &mut MergeResult,
    loads: &mut [Load],
) -> Result<()> {
    for (marks, table) in marks.iter().zip(&job.plan.tables) {
        marks.save(db, job.feed.id, &table.name.to_string(), job.journal.entry_id())?;
        merged.report_ignored(job.load().id, &table.name, table.path());
    }
    let mut completed_loads: Vec<i64> = Vec::new();
    for strategy in job.targets.iter().map(|target| &target.strategy) {
        completed_loads.extend(strategy.pairing().into_iter().flat_map(|pairing| &pairing.failed_attempts));
        completed_loads.extend(strategy.records_appended_rows.then_some(job.load().id));
    }
    if !completed_loads.is_empty() {
        appended::delete(db, &completed_loads, job.journal.entry_id())?;
    }
    mark_loaded(db, loads, merged, job.journal.no_undo(), job.time_of(loads.len() - 1))
}
