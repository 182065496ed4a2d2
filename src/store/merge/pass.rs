//! One attempt at merging a load, table by table, within a transaction.

use super::classify::{Tallied, classify};
use super::faults::Faults;
use super::fill::Filled;
use super::ignored::Ignored;
use super::outcomes::{self, Outcomes};
use super::outlet::{Outlet, Shortcut};
use super::prefetch::Prefetcher;
use super::retries::Retries;
use super::target::{State, Target};
use super::{Counts, Extract, Merged, Staged, apply, constraints, copy, delete, edits, fill, refusal, refusals};
use crate::error::Result;
use crate::problem::{Position, Violation};
use crate::shape::feed::Settings;
use crate::shape::plan::{Mode, Plan};
use crate::store::db::Db;
use crate::store::evolve;
use crate::store::ledger::{Feed, Load};
use crate::value::Spool;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassKind {
    Ordinary,
    /// It follows one that the database refused, to find the row at fault.
    Tracing,
    /// It runs every guard and writes nothing, since some table cannot roll back.
    Rehearsal,
    /// It follows the last rehearsal, and cannot be made again.
    Irrevocable,
}

/// What the steps of a pass work on.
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
    pub kind: PassKind,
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
    pub retries: Retries,
    /// For each table.
    pub ignored: Vec<Ignored>,
    /// In a rehearsal: each table and condition whose rows would be deleted, and would be marked as deleted.
    pub withheld: Vec<(usize, String)>,
    pub withheld_marks: Vec<(usize, String)>,
}

/// What a pass that stands has to commit, besides its rows.
pub struct Conclusion {
    pub merged: Merged,
    pub retries: Retries,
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
            retries: Retries::default(),
            ignored: vec![Ignored::default(); job.plan.tables.len()],
            withheld: Vec::new(),
            withheld_marks: Vec::new(),
        }
    }

    pub fn counts(&mut self, table: &impl ToString) -> &mut Counts {
        self.merged.tables.entry(table.to_string()).or_default()
    }

    /// The condition on the rows of a table that a rehearsal has left in place, but the real pass will have deleted.
    pub fn withheld_deletes(&self, table: usize) -> Option<String> {
        let own = self.withheld.iter().filter(|(index, _)| *index == table);
        let conditions: Vec<String> = own.map(|(_, condition)| format!("({condition})")).collect();
        (!conditions.is_empty()).then(|| format!("({})", conditions.join(" OR ")))
    }

    pub fn run(&mut self, db: &mut Db) -> Result<()> {
        let replaced = self.job.plan.tables.iter().find(|table| matches!(table.mode, Mode::Replace { .. }));
        if let Some(table) = replaced.filter(|_| self.is_partial) {
            let message =
                format!("{} is replaced by each load, so it cannot take one with records set aside", table.name);
            self.faults.refuse(refusal(Violation::new("replace", message)));
            return Ok(());
        }
        let ahead = Prefetcher::start(db, self.job)?;
        if self.job.kind != PassKind::Rehearsal {
            self.job.targets.iter().try_for_each(|target| edits::apply(db, self.job, target))?;
        }
        self.retries = Retries::read(db, self.job, self.faults)?;
        for (index, target) in self.job.targets.iter().enumerate() {
            db.expect_indexes(self.job.staged.is_indexed)?;
            if let Mode::Copy { parents } = &target.plan.mode {
                (*self.counts(&target.plan.name), self.ignored[index]) = copy::copy(db, self.job, target)?;
                if self.job.load.retry_of.is_some() {
                    evolve::fill_parent_tables(db, &target.table, parents)?;
                }
            } else if !self.change(db, &ahead, index)? {
                return Ok(());
            }
            if db.engine.abilities().has_transactional_ddl && !self.faults.spoils_pass() {
                target.ensure_indexes(db)?;
                target.analyze(db, self.counts(&target.plan.name).inserted)?;
            }
        }
        Ok(())
    }

    /// Brings a table in line with its delivered rows. `false` if the pass cannot go on.
    fn change(&mut self, db: &mut Db, ahead: &Prefetcher, index: usize) -> Result<bool> {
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
            self.ignored[index].inserts = direct.ignored;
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
                "{} retried rows of {} are stale and were not written, since a later file or a later record has superseded them",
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
        refusals::check_casts(db, job, target)?;
        if !constraints::check_exact(db, self, target)? {
            return Ok(false);
        }
        let tallied = classify(db, job, target, filled, self.retries.is_overtaken)?;
        self.tallies.push(tallied);
        self.approach.deletes_missing &= tallied.of(State::Older) == 0;
        if tallied.total() > filled.rows {
            return constraints::report_ambiguous(db, self, target).map(|()| false);
        }
        if target.plan.chunking.is_some() && target.plan.parent().is_some() {
            return self.check_chunked_child(db, index, filled);
        }
        let sizes = delete::delete_undelivered(db, self, index, filled)?;
        if !constraints::check(db, self, index)? {
            return Ok(false);
        }
        if job.kind == PassKind::Rehearsal {
            apply::pretend(db, target)?;
        } else if target.plan.chunking.is_none() {
            self.ignored[index] += apply::apply(db, job, target, filled, tallied)?;
        }
        if let Some(before) = sizes {
            delete::check_mass_delete(db, self, index, filled, before)?;
        }
        Ok(true)
    }

    /// Undelivered children go with their parent's chunk, but the check must see the table without them.
    fn check_chunked_child(&mut self, db: &mut Db, index: usize, filled: &Filled) -> Result<bool> {
        let (target, counts, ignored) = (&self.job.targets[index], self.merged.tables.clone(), self.ignored.clone());
        if !target.is_users() {
            return Ok(true);
        }
        let check = |db: &mut Db| {
            delete::delete_undelivered(db, self, index, filled)?;
            constraints::check(db, self, index)
        };
        let is_sound = db.tentatively(check, |_| false)?;
        (self.merged.tables, self.ignored) = (counts, ignored);
        Ok(is_sound)
    }

    /// `None` if the pass does not stand. Then `approach` is set for the next.
    pub fn conclude(mut self, approach: &mut Approach) -> Option<Conclusion> {
        let is_final = !self.faults.spoils_pass()
            && (self.approach.deletes_missing || !self.has_deleted_missing)
            && self.approach.has_duplicates == approach.has_duplicates;
        *approach = self.approach;
        if let Some(violation) = self.mass_delete.filter(|_| is_final) {
            self.faults.refuse(refusal(violation));
        }
        self.merged.add_ignored(self.job.plan, self.ignored);
        (is_final && !self.faults.is_fatal).then_some(Conclusion { merged: self.merged, retries: self.retries })
    }
}
