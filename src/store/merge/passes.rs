//! Makes passes over a load until one stands or the load fails, and commits the one that stands.

use super::chunks::{self, Progress};
use super::faults::Faults;
use super::pass::{Approach, Conclusion, Job, Pass, PassKind};
use super::{Merged, delete, extract, refusal, refusals};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::store::db::Db;
use crate::store::ledger::{Load, Status, appended, loads, rejects, watermarks};
use crate::value::time;

/// A pass that finds a record to set aside is rolled back, and the next goes without that record.
/// So the result is exactly that of a file which never had it.
pub fn run_passes(db: &mut Db, job: &Job<'_>, loads: &mut [Load]) -> Result<Progress> {
    let mut faults = Faults::new(job.load);
    let mut approach = Approach { deletes_missing: true, has_duplicates: Vec::new() };
    let can_roll_back = job.plan.non_transactional_tables().is_empty();
    let mut job = Job { kind: if can_roll_back { PassKind::Ordinary } else { PassKind::Rehearsal }, ..*job };
    let mut untraced: Option<String> = None;
    loop {
        let attempt = |db: &mut Db| run_pass(db, &job, &mut faults, &mut approach, loads);
        let outcome = db.transaction_if(attempt, |outcome| matches!(outcome, Outcome::Committed(_)));
        let outcome = match (outcome, &untraced) {
            (Err(error), Some(refusal)) => return Err(refusals::more_telling(error, refusal.clone())),
            (outcome, _) => outcome?,
        };
        match (outcome, job.kind) {
            (Outcome::Committed(progress), _) => return Ok(*progress),
            (Outcome::Rehearsed, _) => job.kind = PassKind::Irrevocable,
            (Outcome::Refused(reason), PassKind::Ordinary) => (job.kind, untraced) = (PassKind::Tracing, Some(reason)),
            (Outcome::Refused(reason), _) => return Err(Error::Data(untraced.unwrap_or(reason))),
            (Outcome::Spoilt, PassKind::Irrevocable) => {
                let message = "the load has failed after its first write, and a table that cannot roll back keeps what it was given";
                faults.refuse(refusal(Violation::new("database", message)));
            }
            (Outcome::Spoilt, _) => {}
        }
        if faults.is_fatal {
            extract::name_rows(db, &job, &mut faults.problems.listed)?;
            loads.iter_mut().for_each(|load| load.fail(faults.problems.clone()));
            return Ok(Progress::new(&job, Merged::default()));
        }
    }
}

enum Outcome {
    /// Its transaction is to be committed.
    Committed(Box<Progress>),
    /// It stands, but has written nothing.
    Rehearsed,
    /// It has found a problem, or something that the next pass must do differently.
    Spoilt,
    /// The database has refused a statement, for this reason.
    Refused(String),
}

fn run_pass(
    db: &mut Db,
    job: &Job<'_>,
    faults: &mut Faults,
    approach: &mut Approach,
    loads: &mut [Load],
) -> Result<Outcome> {
    let mut pass = Pass::new(job, faults, approach.clone());
    match pass.run(db) {
        // With rows left out, the database may well object to what is left.
        Err(Error::Data(_) | Error::RefusedRow(_)) if pass.faults.spoils_pass() => {}
        Err(Error::Data(reason)) => return Ok(Outcome::Refused(reason)),
        other => other?,
    }
    let Some(Conclusion { merged, retries }) = pass.conclude(approach) else { return Ok(Outcome::Spoilt) };
    if job.kind == PassKind::Rehearsal {
        return Ok(Outcome::Rehearsed);
    }
    let is_snapshot = |table: usize| {
        let target = &job.targets[table];
        approach.deletes_missing && target.plan.delete_missing().is_some() && delete::speaks_for(job, target)
    };
    retries.save(db, job, is_snapshot)?;
    let progress = Progress::new(job, merged);
    commit(db, job, faults, &progress, loads)?;
    Ok(Outcome::Committed(Box::new(progress)))
}

fn commit(db: &mut Db, job: &Job<'_>, faults: &mut Faults, progress: &Progress, loads: &mut [Load]) -> Result<()> {
    let rejected = faults.save_rejects(db, job)?;
    if job.load.rejected_records > 0 && job.settings.tracks_rejects() {
        job.staged.clear_set_aside(db)?;
    }
    extract::name_rows(db, job, &mut faults.problems.listed)?;
    if let [load] = loads {
        (load.problems, load.rejected_records) = (faults.problems.clone(), load.rejected_records + rejected);
    }
    if job.plan.families.is_empty() {
        return finish(db, job, &progress.merged, loads);
    }
    chunks::enter(db, job, progress)?;
    loads::save(db, loads.iter())
}

/// Moves the watermarks and marks the loads `loaded`.
pub fn finish(db: &mut Db, job: &Job<'_>, merged: &Merged, loads: &mut [Load]) -> Result<()> {
    for (table, marks) in &merged.marks {
        watermarks::save(db, job.feed.id, table, job.load.id, marks)?;
    }
    let own = job.targets.iter().filter(|target| target.notes_appended).map(|_| job.load.id);
    let settled: Vec<i64> = job.targets.iter().flat_map(|target| &target.earlier_tries).copied().chain(own).collect();
    if !settled.is_empty() {
        appended::forget(db, &settled)?;
    }
    if job.load.retry_of.is_some() {
        rejects::close(db, job.load)?;
    }
    for load in loads.iter_mut() {
        (load.status, load.finished_at) = (Status::Loaded, Some(time::now().max(job.now)));
    }
    loads::save(db, loads.iter())
}
