//! Staging tables to main tables, written once for all engines. The caller holds the feed's lock.
//!
//! For each table, `read` joins the staged rows, `fill` casts and checksums them into a work table,
//! `classify` compares that with the stored rows, and `apply` writes the difference.

mod apply;
mod chunks;
mod classify;
mod constraints;
mod copy;
mod delete;
mod direct;
mod duplicates;
mod edits;
mod extract;
mod faults;
mod fill;
mod history;
mod ignored;
mod lookups;
mod mapper;
mod mirror;
mod outcomes;
mod outlet;
mod pass;
mod passes;
mod pinned;
mod prefetch;
mod read;
mod records;
mod refusals;
mod retries;
mod scopes;
mod scratch;
mod select;
mod self_references;
mod staged;
mod target;
mod unchanged;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use chunks::{abandon, drop_change_sets};
pub use delete::{is_mass_delete, mass_delete};
pub use extract::{Extract, LogState, name_row};
pub use pinned::keep_pinned_types;
pub use scopes::floor;
pub use staged::Staged;

use crate::error::{Error, Result};
use crate::problem::{Position, Violation, Warnings};
use crate::shape::feed::Settings;
use crate::shape::plan::{Mode, Plan, TablePlan};
use crate::store::db::{Db, Scratch};
use crate::store::ledger::{self, Feed, Load, Status, appended};
use chunks::Progress;
use pass::{Job, PassKind};
use passes::{finish, run_passes};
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
    #[serde(default)]
    ignored: IndexMap<String, ignored::Ignored>,
}

/// One merge's loads, and all that they are merged by.
pub struct Merge<'a> {
    pub feed: &'a Feed,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub staged: &'a Staged<'a>,
    /// A sync gives one for each table of the plan.
    pub extracts: &'a [Extract],
    pub now: i64,
}

impl<'a> Merge<'a> {
    /// Merges loads and marks them `loaded`, or leaves the main tables as they were and sets the loads to `failed` for
    /// the caller to save. A written plan takes one load at a time. Unless it has families, all is one transaction.
    /// After an error, a change set that is written in chunks stays, for the next run to finish or to [`abandon`].
    pub fn run(&self, db: &mut Db, loads: &mut [Load]) -> Result<Merged> {
        let Some(load) = loads.first().cloned() else { return Ok(Merged::default()) };
        let resumed = if self.plan.families.is_empty() { None } else { ledger::chunks::resume(db, load.id)? };
        let mut targets = Vec::new();
        let prepared = self.prepare(db, &load, resumed.is_some(), &mut targets);
        let mut merged = prepared.and_then(|()| self.write(db, &targets, loads, resumed));
        if merged.is_err() {
            // The commit itself may have been refused.
            loads.iter_mut().for_each(|load| load.status = Status::Staged);
        }
        if let Err(Error::RefusedRow(problem)) = &mut merged {
            extract::name_rows(db, &self.job(&targets, &load), std::slice::from_mut(problem))?;
        }
        for target in &targets {
            if let Err(error) = target.drop_scratch(db, merged.is_err() && target.plan.chunking.is_some()) {
                tracing::debug!("-- the scratch tables stay until the next merge: {error}");
                break;
            }
        }
        merged
    }

    fn job(&self, targets: &'a [Target<'a>], load: &'a Load) -> Job<'a> {
        let Self { feed, plan, settings, staged, extracts, now } = *self;
        Job { feed, plan, settings, staged, targets, load, extracts, now, kind: PassKind::Ordinary }
    }

    /// Readies each main table and its scratch tables. After an error, `targets` has those that are to be dropped.
    fn prepare(&self, db: &mut Db, load: &Load, is_resumed: bool, targets: &mut Vec<Target<'a>>) -> Result<()> {
        let Self { feed, plan, staged, .. } = *self;
        let usage = if staged.is_small_for(plan) { Scratch::Searched } else { Scratch::Joined };
        let revisions = edits::review(db, feed, plan, self.settings, staged)?;
        // An overlap is matched with the stored rows anyway.
        let is_plain_append = |table: &TablePlan| matches!(table.mode, Mode::Append(_)) && table.watermark().is_none();
        let tries =
            if plan.tables.iter().any(is_plain_append) { appended::earlier_tries(db, load)? } else { Vec::new() };
        for ((index, table), revision) in plan.tables.iter().enumerate().zip(revisions) {
            targets.push(Target { revision, ..Target::prepare(db, feed, table)? });
            let (target, name) = (&mut targets[index], scratch::work_name(feed, index));
            if is_plain_append(table) {
                let own = tries.iter().filter(|(_, name)| *name == table.name.to_string());
                target.earlier_tries = own.map(|&(load_id, _)| load_id).collect();
                target.notes_appended = !plan.families.is_empty();
            }
            match table.mode {
                Mode::Copy { .. } => {}
                _ if is_resumed => target.open_scratch(db, &name)?,
                _ => {
                    target.id_base = draw_ids(db, feed, table, staged)?;
                    target.create_scratch(db, &name, table.chunking.map_or(usage, |_| Scratch::Shared), load)?;
                }
            }
            if self.extracts.get(index).is_some_and(|extract| extract.logged.is_some()) {
                target.create_logged(db, &name)?;
            }
        }
        Ok(())
    }

    fn write(
        &self,
        db: &mut Db,
        targets: &[Target<'_>],
        loads: &mut [Load],
        resumed: Option<Progress>,
    ) -> Result<Merged> {
        let first = loads[0].clone();
        let job = self.job(targets, &first);
        for (target, extract) in targets.iter().zip(self.extracts) {
            extract.logged.iter().try_for_each(|logged| extract::note_logged_keys(db, &job, target, logged))?;
        }
        let mut progress = resumed.map_or_else(|| run_passes(db, &job, loads), Ok)?;
        if let [load] = loads
            && load.status == Status::Staged
        {
            let committed = load.clone();
            let job = Job { load: &committed, now: progress.now, ..job };
            chunks::write(db, &job, &mut progress)?;
            db.transaction(|db| {
                ledger::chunks::forget(db, load.id)?;
                finish(db, &job, &progress.merged, std::slice::from_mut(load))
            })?;
        }
        progress.merged.report_ignored(self.plan);
        Ok(progress.merged)
    }
}

/// Returns the number before the first id that is set aside for a table's new rows.
fn draw_ids(db: &mut Db, feed: &Feed, table: &TablePlan, staged: &Staged<'_>) -> Result<i64> {
    match staged.rows_for(table) {
        most if most > 0 && table.user_table().is_none() => Ok(feed.draw_ids(db, most as i64)?.start - 1),
        _ => Ok(0),
    }
}

/// A problem of a load as a whole.
pub fn refusal(violation: Violation) -> crate::problem::Problem {
    violation.at(Position::default(), "")
}
