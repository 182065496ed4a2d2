//! One attempt at merging a load, table by table, within a transaction.

use super::ahead::Ahead;
use super::classify::{Tallied, classify};
use super::faults::Faults;
use super::fill::Filled;
use super::outcomes::{self, Outcomes};
use super::outlet::{Outlet, Shortcut};
use super::target::{State, Target};
use super::{Counts, Extract, Merged, Staged, apply, constraints, copy, delete, fill, history, refusal};
use crate::db::Db;
use crate::error::Result;
use crate::evolve;
use crate::feed::Settings;
use crate::ledger::{Feed, Load};
use crate::plan::{Mode, Plan};
use crate::problem::{Position, Violation};
use crate::value::Spool;

/// What stays the same from pass to pass.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub feed: &'a Feed,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    pub staged: &'a Staged<'a>,
    pub targets: &'a [Target<'a>],
    pub load: &'a Load,
    /// One for each target if the load is a sync, and else none.
    pub extracts: &'a [Extract],
    /// The load's time.
    pub now: i64,
}

/// What one pass learns for the next.
#[derive(Debug, Clone, Default)]
pub struct Approach {
    /// The file can be taken for a full snapshot.
    pub deletes_missing: bool,
    /// The tables that can take no shortcut.
    pub has_duplicates: Vec<usize>,
}

pub struct Pass<'a> {
    pub job: &'a Job<'a>,
    pub faults: &'a mut Faults,
    pub merged: Merged,
    pub approach: Approach,
    pub has_deleted_missing: bool,
    /// Some records of the file are not being loaded.
    pub is_partial: bool,
    /// A refusal that holds only if the pass turns out to be the last.
    pub mass_delete: Option<Violation>,
    /// The states in each table so far.
    pub tallies: Vec<Tallied>,
    /// What the elements of each table so far became, if a later one needs to know.
    pub outcomes: Vec<Outcomes>,
}

impl<'a> Pass<'a> {
    pub fn new(job: &'a Job<'a>, faults: &'a mut Faults, mut approach: Approach) -> Self {
        faults.start_pass();
        let is_partial = faults.has_rejects() || job.load.retry_of.is_some();
        let merged = Merged {
            tables: job.plan.tables.iter().map(|table| (table.name.to_string(), Counts::default())).collect(),
            ..Merged::default()
        };
        approach.deletes_missing &= !is_partial;
        Self {
            job,
            faults,
            merged,
            approach,
            has_deleted_missing: false,
            is_partial,
            mass_delete: None,
            tallies: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    pub fn counts(&mut self, table: &impl ToString) -> &mut Counts {
        self.merged.tables.entry(table.to_string()).or_default()
    }

    pub fn run(&mut self, db: &mut Db) -> Result<()> {
        let replaced = self.job.plan.tables.iter().find(|table| matches!(table.mode, Mode::Replace { .. }));
        if let Some(table) = replaced.filter(|_| self.is_partial) {
            let message =
                format!("{} is replaced by each load, so it cannot take one with records set aside", table.name);
            self.faults.refuse(refusal(Violation::new("replace", message)));
            return Ok(());
        }
        let ahead = Ahead::start(db, self.job)?;
        self.job.targets.iter().try_for_each(|target| history::seed(db, self.job, target))?;
        for (index, target) in self.job.targets.iter().enumerate() {
            db.expect_indexes(self.job.staged.is_indexed)?;
            if let Mode::Copy { parents } = &target.plan.mode {
                *self.counts(&target.plan.name) = copy::copy(db, self.job.staged, target.plan, &target.table)?;
                if self.job.load.retry_of.is_some() {
                    evolve::fill_parent_tables(db, &target.table, parents)?;
                }
            } else if !self.change(db, &ahead, index)? {
                return Ok(());
            }
            if db.dialect.has_transactional_ddl() && !self.faults.spoils_pass() {
                target.ensure_indexes(db)?;
                target.analyze(db, self.counts(&target.plan.name).inserted)?;
            }
        }
        Ok(())
    }

    /// Brings a table in line with its delivered rows. `false` if the pass cannot go on.
    fn change(&mut self, db: &mut Db, ahead: &Ahead, index: usize) -> Result<bool> {
        let (job, target) = (self.job, &self.job.targets[index]);
        let mut outlet = Outlet::open(db, self, index)?;
        let filled = fill::fill(db, self, ahead, index, &mut outlet)?;
        if filled.may_have_duplicates && !self.faults.is_fatal && !outlet.holds(db)? {
            self.approach.has_duplicates.push(index);
            return Ok(false);
        }
        let is_needed = target.plan.is_referred_to && filled.rows > 0;
        let states = if let Some(Shortcut::Direct(direct)) = outlet.shortcut {
            self.tallies.push(direct.tallied);
            direct.states
        } else if self.compare_and_apply(db, index, &filled)? {
            if is_needed { outcomes::read_states(db, target)? } else { Spool::new(outcomes::WIDTH) }
        } else {
            return Ok(false);
        };
        self.outcomes.push(if is_needed { Outcomes::join(&filled.elements, &states)? } else { Outcomes::default() });
        let tallied = self.tallies[index];
        let mut marks = filled.marks;
        marks.extend(job.extracts.get(index).and_then(|extract| extract.mark.clone()));
        if !self.is_partial && !marks.is_empty() {
            self.merged.marks.push((target.plan.name.to_string(), marks));
        }
        if job.load.retry_of.is_some() && tallied.of(State::Stale) > 0 {
            let message = format!(
                "{} retried rows of {} are stale and were not written, since a later file has been loaded",
                tallied.of(State::Stale),
                target.plan.name
            );
            self.merged.warnings.push(
                Violation::new("retry", message)
                    .at(Position::default(), target.plan.inputs.first().map_or("", |input| &input.path)),
            );
        }
        *self.counts(&target.plan.name) += tallied.counts();
        Ok(true)
    }

    /// Works out a table's change set and applies it. `false` if it cannot be applied.
    fn compare_and_apply(&mut self, db: &mut Db, index: usize, filled: &Filled) -> Result<bool> {
        let (job, target) = (self.job, &self.job.targets[index]);
        db.expect_indexes(job.staged.is_small_for(job.plan))?;
        let tallied = classify(db, job, target, filled)?;
        self.tallies.push(tallied);
        self.approach.deletes_missing &= tallied.of(State::Older) == 0;
        if tallied.total() > filled.rows {
            return constraints::report_ambiguous(db, self, target).map(|()| false);
        }
        let (sizes, is_sound) = if target.plan.chunking.is_some() && target.plan.parent().is_some() {
            (None, self.check_chunked_child(db, index, filled)?)
        } else {
            (delete::delete_undelivered(db, self, index, filled)?, constraints::check(db, self, target, tallied)?)
        };
        if !is_sound {
            return Ok(false);
        }
        if target.plan.chunking.is_none() {
            apply::apply(db, job, target, filled, tallied)?;
        }
        sizes.map_or(Ok(()), |before| delete::check_mass_delete(db, self, index, filled, before)).map(|()| true)
    }

    /// Undelivered children go with their parent's chunk, but the check must see the table without them.
    fn check_chunked_child(&mut self, db: &mut Db, index: usize, filled: &Filled) -> Result<bool> {
        let (target, counts) = (&self.job.targets[index], self.merged.tables.clone());
        if !target.is_users() {
            return Ok(true);
        }
        let check = |db: &mut Db| {
            delete::delete_undelivered(db, self, index, filled)?;
            constraints::check(db, self, target, self.tallies[index])
        };
        let is_sound = db.tentatively(check, |_| false)?;
        self.merged.tables = counts;
        Ok(is_sound)
    }

    /// The counts, and whether the pass stands. If not, `approach` is set for the next.
    pub fn conclude(self, approach: &mut Approach) -> (Merged, bool) {
        let is_final = !self.faults.spoils_pass()
            && (self.approach.deletes_missing || !self.has_deleted_missing)
            && self.approach.has_duplicates == approach.has_duplicates;
        *approach = self.approach;
        if let Some(violation) = self.mass_delete.filter(|_| is_final) {
            self.faults.refuse(refusal(violation));
        }
        (self.merged, is_final)
    }
}
