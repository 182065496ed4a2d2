//! Staging tables to main tables, written once for all engines. The caller holds the feed's lock.
//!
//! For each table, `read` joins the staged rows, `fill` casts and checksums them into a work table,
//! `classify` compares that with the stored rows, and `apply` writes the difference.

mod apply;
mod classify;
mod constraints;
mod copy;
mod delete;
mod faults;
mod fill;
mod history;
mod lookups;
mod mirror;
mod pass;
mod read;
mod scopes;
mod select;
mod staged;
mod target;

use indexmap::IndexMap;
use serde::Serialize;

pub use staged::Staged;

use crate::db::Db;
use crate::error::{Error, Result};
use crate::feed::Settings;
use crate::ledger::{Feed, Load, Status, loads, rejects};
use crate::plan::Plan;
use crate::problem::{Position, Violation, Warnings};
use crate::value::time;
use faults::Faults;
use pass::{Job, Pass};
use target::Target;

/// What a merge did to a table, in distinct rows.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub stale: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.inserted += more.inserted;
        self.updated += more.updated;
        self.deleted += more.deleted;
        self.unchanged += more.unchanged;
        self.stale += more.stale;
    }
}

#[derive(Debug, Default)]
pub struct Merged {
    pub tables: IndexMap<String, Counts>,
    pub warnings: Warnings,
}

/// Merges loads and marks them `loaded` in one transaction, or leaves the main tables as they were and
/// sets the loads to `failed` for the caller to save. A written plan takes one load at a time.
pub fn merge(
    db: &mut Db,
    feed: &Feed,
    plan: &Plan,
    settings: &Settings,
    staged: &Staged<'_>,
    loads: &mut [Load],
) -> Result<Merged> {
    let Some(load) = loads.first().cloned() else { return Ok(Merged::default()) };
    let mut targets = Vec::new();
    let prepared = (0..plan.tables.len())
        .try_for_each(|index| Target::prepare(db, feed, plan, index, staged, &load).map(|target| targets.push(target)));
    let merged = prepared.and_then(|()| {
        // History needs times that rise strictly, even if the clock does not.
        let now = time::now().max(loads::last_finished(db, feed.id)?.map_or(0, |last| last + 1));
        run(db, &Job { feed, plan, settings, staged, targets: &targets, load: &load, now }, loads)
    });
    let dropped = targets.iter().try_for_each(|target| target.drop_scratch(db));
    merged.and_then(|merged| dropped.map(|()| merged))
}

/// A pass that finds a record to set aside is rolled back, and the next goes without that record.
/// So the result is exactly that of a file which never had it.
fn run(db: &mut Db, job: &Job<'_>, loads: &mut [Load]) -> Result<Merged> {
    let mut faults = Faults::new(job.load);
    let mut deletes_missing = true;
    loop {
        let attempt = |db: &mut Db| {
            let mut pass = Pass::new(job, &mut faults, deletes_missing);
            match pass.run(db) {
                // With rows left out, the database may well object to what is left.
                Err(Error::Data(_)) if pass.faults.spoils_pass() => {}
                other => other?,
            }
            let (merged, is_final) = pass.conclude(&mut deletes_missing);
            if is_final && !faults.is_fatal {
                commit(db, job, &mut faults, loads)?;
            }
            Ok((is_final && !faults.is_fatal).then_some(merged))
        };
        if let Some(merged) = db.transaction_if(attempt, Option::is_some)? {
            return Ok(merged);
        }
        if faults.is_fatal {
            loads.iter_mut().for_each(|load| load.fail(faults.problems.clone()));
            return Ok(Merged::default());
        }
    }
}

fn commit(db: &mut Db, job: &Job<'_>, faults: &mut Faults, loads: &mut [Load]) -> Result<()> {
    let rejected = faults.save_rejects(db, job)?;
    if job.load.retry_of.is_some() {
        rejects::close(db, job.load)?;
    }
    for load in loads.iter_mut() {
        (load.status, load.finished_at) = (Status::Loaded, Some(time::now().max(job.now)));
    }
    if let [load] = loads {
        (load.problems, load.rejected_records) = (faults.problems.clone(), load.rejected_records + rejected);
    }
    loads::save(db, loads.iter())
}

/// A problem of a load as a whole.
pub fn refusal(violation: Violation) -> crate::problem::Problem {
    violation.at(Position::default(), "")
}
