//! Staging tables to main tables, written once for all engines. The caller holds the feed's lock.
//!
//! For each table, `read` joins the staged rows, `fill` casts and checksums them into a work table,
//! `classify` compares that with the stored rows, and `apply` writes the difference.

mod ahead;
mod apply;
mod chunks;
mod classify;
mod constraints;
mod copy;
mod delete;
mod direct;
mod duplicates;
mod extract;
mod faults;
mod fill;
mod history;
mod lookups;
mod mapper;
mod mirror;
mod outcomes;
mod outlet;
mod pass;
mod read;
mod scopes;
mod scratch;
mod select;
mod staged;
mod target;
mod unchanged;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use delete::{is_mass_delete, mass_delete};
pub use extract::{Extract, name_row};
pub use scopes::floor;
pub use staged::Staged;

use crate::db::{Db, Scratch};
use crate::error::{Error, Result};
use crate::feed::Settings;
use crate::ledger::{self, Feed, Load, Status, loads, rejects, watermarks};
use crate::plan::{Mode, Plan, TablePlan};
use crate::problem::{Position, Violation, Warnings};
use crate::value::time;
use chunks::Progress;
use faults::Faults;
use pass::{Approach, Job, Pass};
use target::Target;

/// What a merge did to a table, in distinct rows.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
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

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Merged {
    pub tables: IndexMap<String, Counts>,
    #[serde(skip)]
    pub warnings: Warnings,
    /// Each table's watermarks that have risen, as the ledger takes them.
    marks: Vec<(String, Vec<[String; 3]>)>,
}

/// Merges loads and marks them `loaded`, or leaves the main tables as they were and sets the loads to `failed` for
/// the caller to save. A written plan takes one load at a time. Unless it has families, all is one transaction.
/// A sync gives an extract for each table of the plan.
pub fn merge(
    db: &mut Db,
    feed: &Feed,
    plan: &Plan,
    settings: &Settings,
    staged: &Staged<'_>,
    (loads, extracts): (&mut [Load], &[Extract]),
    now: i64,
) -> Result<Merged> {
    let Some(load) = loads.first().cloned() else { return Ok(Merged::default()) };
    let resumed: Option<Progress> = if plan.families.is_empty() { None } else { ledger::chunks::resume(db, load.id)? };
    let (mut targets, usage) =
        (Vec::new(), if staged.is_small_for(plan) { Scratch::Searched } else { Scratch::Joined });
    let prepared = plan.tables.iter().enumerate().try_for_each(|(index, table)| {
        let (mut target, name) = (Target::prepare(db, feed, table)?, scratch::work_name(feed, index));
        let outcome = match (&table.mode, &resumed) {
            (Mode::Copy { .. }, _) => Ok(()),
            (_, Some(_)) => target.open_scratch(db, &name),
            (_, None) => {
                target.id_base = draw_ids(db, feed, table, staged)?;
                target.create_scratch(db, &name, table.chunking.map_or(usage, |_| Scratch::Shared), &load)
            }
        };
        let is_logged = extracts.get(index).is_some_and(|extract| extract.logged.is_some());
        let outcome = outcome.and_then(|()| if is_logged { target.create_logged(db, &name) } else { Ok(()) });
        targets.push(target);
        outcome
    });
    let merged = prepared.and_then(|()| {
        let job = Job { feed, plan, settings, staged, targets: &targets, load: &load, extracts, now };
        for (target, logged) in
            targets.iter().zip(extracts).filter_map(|(target, own)| Some((target, own.logged.as_ref()?)))
        {
            extract::note_logged_keys(db, &job, target, logged)?;
        }
        let progress = resumed.map_or_else(|| run(db, &job, loads), Ok)?;
        match loads {
            [load] if load.status == Status::Staged => {
                let (committed, mut progress) = (load.clone(), progress);
                let job = Job { load: &committed, now: progress.now, ..job };
                chunks::write(db, &job, &mut progress)?;
                db.transaction(|db| {
                    ledger::chunks::forget(db, load.id)?;
                    finish(db, &job, &progress.merged, std::slice::from_mut(load))
                })?;
                Ok(progress.merged)
            }
            _ => Ok(progress.merged),
        }
    });
    let may_resume = matches!(merged, Err(Error::Database(_) | Error::Disk(_)));
    let dropped =
        targets.iter().try_for_each(|target| target.drop_scratch(db, may_resume && target.plan.chunking.is_some()));
    merged.and_then(|merged| dropped.map(|()| merged))
}

/// Returns the number before the first id that is set aside for a table's new rows.
fn draw_ids(db: &mut Db, feed: &Feed, table: &TablePlan, staged: &Staged<'_>) -> Result<i64> {
    match staged.rows_for(table) {
        most if most > 0 && table.user_table().is_none() => Ok(feed.draw_ids(db, most as i64)?.start - 1),
        _ => Ok(0),
    }
}

/// A pass that finds a record to set aside is rolled back, and the next goes without that record.
/// So the result is exactly that of a file which never had it.
fn run(db: &mut Db, job: &Job<'_>, loads: &mut [Load]) -> Result<Progress> {
    let mut faults = Faults::new(job.load);
    let mut approach = Approach { deletes_missing: true, has_duplicates: Vec::new() };
    loop {
        let attempt = |db: &mut Db| {
            let mut pass = Pass::new(job, &mut faults, approach.clone());
            match pass.run(db) {
                // With rows left out, the database may well object to what is left.
                Err(Error::Data(_)) if pass.faults.spoils_pass() => {}
                other => other?,
            }
            let (merged, is_final) = pass.conclude(&mut approach);
            let progress = (is_final && !faults.is_fatal).then(|| Progress::new(job, merged));
            progress.map(|progress| commit(db, job, &mut faults, &progress, loads).map(|()| progress)).transpose()
        };
        if let Some(progress) = db.transaction_if(attempt, Option::is_some)? {
            return Ok(progress);
        }
        if faults.is_fatal {
            extract::name_rows(db, job, &mut faults.problems.listed)?;
            loads.iter_mut().for_each(|load| load.fail(faults.problems.clone()));
            return Ok(Progress::new(job, Merged::default()));
        }
    }
}

fn commit(db: &mut Db, job: &Job<'_>, faults: &mut Faults, progress: &Progress, loads: &mut [Load]) -> Result<()> {
    let rejected = faults.save_rejects(db, job)?;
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

fn finish(db: &mut Db, job: &Job<'_>, merged: &Merged, loads: &mut [Load]) -> Result<()> {
    for (table, marks) in &merged.marks {
        watermarks::save(db, job.feed.id, table, job.load.id, marks)?;
    }
    if job.load.retry_of.is_some() {
        rejects::close(db, job.load)?;
    }
    for load in loads.iter_mut() {
        (load.status, load.finished_at) = (Status::Loaded, Some(time::now().max(job.now)));
    }
    loads::save(db, loads.iter())
}

/// A problem of a load as a whole.
pub fn refusal(violation: Violation) -> crate::problem::Problem {
    violation.at(Position::default(), "")
}
