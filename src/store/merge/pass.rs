//! One attempt at merging a delivery, table by table, within a transaction.

use std::ops::ControlFlow::{self, Break, Continue};

use super::change_set::{ChangeSet, Deletion, Extent};
use super::counts::{Ignored, Merged};
use super::diff::{self, DeletedKeys, Destination, DuplicateKeys, Filled, Filling, Unlisted, Written};
use super::guard::{self, LimitGuard, MassDeleteGuard};
use super::job::{Job, PassKind};
use super::order::{Order, Surroundings};
use super::retries::{Records, RetryNotes, Tracker};
use super::strategy::{RetryRule, Timing, needs_whole_file};
use super::target::Target;
use super::{apply, edits};
use crate::changes::Counts;
use crate::error::Result;
use crate::problem::{Position, Violation};
use crate::rows::{Faults, Outcomes, State, StateCounts};
use crate::sql::db::Db;
use crate::store::ledger::watermarks::NewMarks;

/// Why a pass does not stand. The transaction is rolled back.
#[derive(Debug, Clone, Copy)]
pub enum Rollback {
    /// It has found a problem.
    Faults,
    /// The table with this index has duplicates, and so can take no shortcut.
    Duplicates(usize),
    /// Some row is older than the stored one.
    Outdated,
    /// The group does not give the result of its loads one by one. With the load that it must end before, if known.
    Conflict(Option<i64>),
}

/// What a pass that stands has to commit, besides its rows.
#[derive(Default)]
pub struct Conclusion {
    pub merged: Merged,
    /// For each table.
    pub marks: Vec<NewMarks>,
    pub retry_notes: Vec<RetryNotes>,
}

type Step<T = ()> = Result<ControlFlow<Rollback, T>>;

/// `without_shortcuts` holds indexes of tables.
pub fn run_pass(db: &mut Db, job: &Job<'_>, faults: &mut Faults, without_shortcuts: &[usize]) -> Step<Conclusion> {
    faults.start_pass();
    for target in job.targets {
        edits::carry_out(db, job, target)?;
        diff::forget_marks_if_empty(db, job, target)?;
    }
    let limits = LimitGuard::open(db, job)?;
    let mut pass = Pass::new(job, Records::read(db, job, faults)?, limits, faults);
    db.expect_indexes(job.delivery.is_small_for(job.plan)?)?;
    for target in job.targets {
        if let Break(rollback) = pass.merge_table(db, target, without_shortcuts.contains(&target.index))? {
            return Ok(Break(rollback));
        }
        if db.engine.abilities().has_transactional_ddl && !pass.faults.spoils_pass() {
            target.ensure_indexes(db)?;
            target.analyze(db, pass.states[target.index].of(State::Insert))?;
        }
    }
    pass.conclude()
}

/// What the tables so far have left for the later ones. Only the steps below see it.
struct Pass<'a, 'p> {
    job: &'p Job<'a>,
    faults: &'p mut Faults,
    records: Records,
    states: Vec<StateCounts>,
    outcomes: Vec<Outcomes>,
    duplicate_keys: DuplicateKeys,
    /// A refusal that holds only if nothing else is wrong.
    mass_delete: Option<Violation>,
    limits: LimitGuard,
    conclusion: Conclusion,
}

impl<'a, 'p> Pass<'a, 'p> {
    fn new(job: &'p Job<'a>, records: Records, limits: LimitGuard, faults: &'p mut Faults) -> Self {
        let mut conclusion = Conclusion::default();
        conclusion.merged.tables =
            job.plan.tables.iter().map(|own| (own.name.to_string(), Counts::default())).collect();
        Self {
            job,
            faults,
            records,
            states: Vec::new(),
            outcomes: Vec::new(),
            duplicate_keys: DuplicateKeys::default(),
            mass_delete: None,
            limits,
            conclusion,
        }
    }

    fn merge_table(&mut self, db: &mut Db, target: &Target<'a>, forgoes_shortcuts: bool) -> Step {
        let mut tracker = Tracker::open(db, self.job, target, &mut self.records, &self.outcomes)?;
        let deleted = match self.delete_announced(db, target, &mut tracker)? {
            Continue(deleted) => deleted,
            Break(rollback) => return Ok(Break(rollback)),
        };
        let order = self.survey_order(db, target)?;
        let has_stale_deletes = self.conclusion.merged.counts(&target.plan.name).stale > 0;
        if (has_stale_deletes || order.is_outdated()) && self.needs_current_file() {
            return Ok(Break(Rollback::Outdated));
        }
        if !self.faults.spoils_pass() {
            deleted.record(db, self.job)?;
        }
        let mut destination = match self.job.kind {
            PassKind::Ordinary if !forgoes_shortcuts => Destination::choose(db, self.job, target, &self.states)?,
            _ => Destination::work_table(target),
        };
        let mut filled = self.fill(db, target, tracker, deleted, order, &mut destination)?;
        self.duplicate_keys.end_table(target.index);
        if self.job.delivery.is_group() && (self.faults.spoils_pass() || filled.conflict.is_some()) {
            return Ok(Break(filled.conflict.map_or(Rollback::Faults, |load_id| Rollback::Conflict(Some(load_id)))));
        }
        if filled.may_have_duplicates && !self.faults.is_fatal && !destination.holds(db)? {
            return Ok(Break(Rollback::Duplicates(target.index)));
        }
        let is_pointed_at = target.plan.is_referred_to && filled.extent.rows > 0;
        let states = match destination.into_written() {
            Written::Direct(direct) => {
                self.states.push(direct.counts);
                let ignored = Ignored { inserts: direct.ignored, ..Ignored::default() };
                self.conclusion.merged.add_ignored(&target.plan.name, ignored);
                is_pointed_at.then_some(direct.states)
            }
            Written::WorkTable(unlisted) => {
                let extent = std::mem::take(&mut filled.extent);
                if let Break(rollback) = self.change(db, target, extent, &mut filled, unlisted.as_ref())? {
                    return Ok(Break(rollback));
                }
                is_pointed_at
                    .then(|| diff::read_states(db, target, unlisted.as_ref().map(|own| &own.states)))
                    .transpose()?
            }
        };
        self.outcomes.push(Outcomes::join(&filled.elements, states.as_ref())?);
        self.record_results(target, filled)?;
        Ok(Continue(()))
    }

    fn delete_announced(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        tracker: &mut Tracker<'a>,
    ) -> Step<DeletedKeys<'a>> {
        let merged = &mut self.conclusion.merged;
        let deleted = DeletedKeys::read(db, self.job, target, &self.outcomes, tracker, self.faults, merged)?;
        // A delete must see the rows of the loads before its own.
        if deleted.first_load.is_some() && self.job.delivery.is_group() {
            return Ok(Break(Rollback::Conflict(deleted.first_load)));
        }
        if deleted.count > 0 && !self.faults.spoils_pass() {
            let deletions = diff::announced_deletions(db, self.job, target)?;
            apply::delete(db, self.job, &deletions, &mut self.conclusion.merged)?;
            self.conclusion.merged.counts(&target.plan.name).stale += diff::count_stale_deletes(db, target)?;
        }
        Ok(Continue(deleted))
    }

    fn survey_order(&mut self, db: &mut Db, target: &Target<'a>) -> Result<Order<'a>> {
        let surroundings = Surroundings {
            outcomes: &self.outcomes,
            faults: self.faults,
            is_followed: self.records.is_followed,
            merged: &mut self.conclusion.merged,
        };
        Order::survey(db, self.job, target, surroundings)
    }

    /// Whether the pass must start again if some of the file turns out to be older than what is stored.
    fn needs_current_file(&self) -> bool {
        !self.faults.is_fatal && self.job.targets.iter().any(|target| target.strategy.needs_current_file)
    }

    fn fill(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        tracker: Tracker<'a>,
        deleted: DeletedKeys<'a>,
        order: Order<'a>,
        destination: &mut Destination<'_>,
    ) -> Result<Filled> {
        let filling = Filling {
            target,
            outcomes: &self.outcomes,
            has_distinct_parents: target.plan.parent().is_some_and(|own| self.states[own].of(State::Superseded) == 0),
            tracker,
            deleted,
            order,
            duplicate_keys: &mut self.duplicate_keys,
            faults: self.faults,
            merged: &mut self.conclusion.merged,
        };
        diff::fill(db, self.job, filling, destination)
    }

    /// Works out the change set of a table whose rows are in its work table, guards it, and applies it.
    fn change(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        extent: Extent,
        filled: &mut Filled,
        unlisted: Option<&Unlisted>,
    ) -> Step {
        let job = self.job;
        if !guard::check_values(db, job, target, self.faults)? {
            return Ok(Break(Rollback::Faults));
        }
        let announced = self.conclusion.merged.counts(&target.plan.name).deleted;
        self.limits.measure_scopes(db, target, &extent, announced)?;
        diff::reinstate_newer_rows(db, target, &filled.overtaken)?;
        let former_rows = edits::FormerRows::find(db, target)?;
        let outdated_pages = diff::OutdatedPages::settle(db, target, &former_rows)?;
        if job.delivery.is_group() && !(former_rows.is_empty() && outdated_pages.is_empty()) {
            return Ok(Break(Rollback::Conflict(None)));
        }
        let mut states = diff::classify(db, job, target, &extent, filled.may_have_duplicates)?;
        if !former_rows.is_empty() {
            former_rows.adopt(db, target)?;
            states = diff::count_states(db, target)?;
        }
        if let Some(unlisted) = unlisted {
            unlisted.list_rows_left(db, target)?;
            states.add_unlisted(unlisted.count);
        }
        if job.delivery.is_group() {
            diff::count_by_load(db, target, &mut self.conclusion.merged)?;
        }
        self.states.push(states);
        if states.total() > extent.rows {
            return guard::report_ambiguous(db, job, target, self.faults).map(|()| Break(Rollback::Faults));
        }
        if states.of(State::Older) > 0 && filled.repeats > 0 {
            return Ok(Break(Rollback::Conflict(None)));
        }
        if self.needs_current_file() && (states.of(State::Older) > 0 || diff::has_older_loaded_rows(db, target)?) {
            return Ok(Break(Rollback::Outdated));
        }
        if states.of(State::Older) > 0 {
            diff::withdraw_older_rows(db, target, &mut filled.retry_notes)?;
        }
        if states.of(State::Superseded) > 0 {
            self.duplicate_keys.find(db, job, target, &filled.elements, &mut self.conclusion.merged)?;
        }
        if target.strategy.timing == Timing::AllInChunks {
            return self.guard_ahead_of_chunks(db, target, ChangeSet { extent, states, deletions: Vec::new() });
        }
        let mut deletions = diff::deletions(db, job, target, &extent, &self.states)?;
        deletions.extend(diff::page_deletions(job, target, &outdated_pages)?);
        // A version ends at the time of the load that deletes its row.
        let needs_own_load = |own: &Deletion| own.by_load.is_none() || job.targets[own.table].history.is_some();
        if job.delivery.is_group() && deletions.iter().any(needs_own_load) {
            return Ok(Break(Rollback::Conflict(None)));
        }
        self.guard_and_apply(db, target, &ChangeSet { extent, states, deletions })
    }

    fn guard_and_apply(&mut self, db: &mut Db, target: &Target<'a>, changes: &ChangeSet) -> Step {
        let job = self.job;
        let mass_delete = MassDeleteGuard::measure(db, job, target, changes)?;
        apply::delete(db, job, &changes.deletions, &mut self.conclusion.merged)?;
        if !guard::check_constraints(db, job, target, changes, self.faults)? {
            return Ok(Break(Rollback::Faults));
        }
        if target.strategy.timing == Timing::InPass {
            self.conclusion.merged.add_ignored(&target.plan.name, apply::write(db, job, target, changes)?);
        }
        if let Some(guard) = mass_delete.filter(|_| self.mass_delete.is_none()) {
            self.mass_delete = guard.check(db)?;
        }
        Ok(Continue(()))
    }

    /// Undelivered children go with their parent's chunk, but the constraints must see the table without them.
    fn guard_ahead_of_chunks(&mut self, db: &mut Db, target: &Target<'a>, changes: ChangeSet) -> Step {
        if self.job.plan.tables.iter().any(|table| table.max_deleted.is_some()) {
            let deletions = diff::deletions(db, self.job, target, &changes.extent, &self.states)?;
            self.limits.note_withheld(db, self.job, &deletions)?;
        }
        if target.plan.user_table().is_none() {
            return Ok(Continue(()));
        }
        let check = |db: &mut Db| {
            let deletions = diff::deletions(db, self.job, target, &changes.extent, &self.states)?;
            apply::delete(db, self.job, &deletions, &mut Merged::default())?;
            guard::check_constraints(db, self.job, target, &changes, self.faults)
        };
        Ok(if db.tentatively(check, |_| false)? { Continue(()) } else { Break(Rollback::Faults) })
    }

    /// Adds a table's counts, marks and notes for retries to the conclusion.
    fn record_results(&mut self, target: &Target<'a>, filled: Filled) -> Result<()> {
        let (states, load_id, conclusion) = (self.states[target.index], self.job.load().id, &mut self.conclusion);
        let counts = conclusion.merged.counts(&target.plan.name);
        *counts += states.counts();
        counts.unchanged += filled.repeats;
        if target.strategy.retry != RetryRule::NoRetry && states.of(State::Stale) > 0 {
            let message = format!(
                "{} retried rows of {} are stale and were not written, since a later file or a later record has superseded them",
                states.of(State::Stale),
                target.plan.name
            );
            conclusion
                .merged
                .warn(load_id, Violation::new("retry", message).at(Position::default(), target.plan.path()));
        }
        let mut marks = filled.marks;
        if let Some(audit) = self.job.delivery.extracts.get(target.index).and_then(|extract| extract.mark.as_ref()) {
            marks.push(audit, load_id)?;
        }
        conclusion.marks.push(if target.strategy.moves_marks { marks } else { NewMarks::new() });
        conclusion.retry_notes.push(filled.retry_notes);
        Ok(())
    }

    fn conclude(mut self) -> Step<Conclusion> {
        let refusal = self.limits.check(self.job, &self.conclusion.merged).or(self.mass_delete.take());
        if let Some(violation) = refusal.filter(|_| !self.faults.spoils_pass()) {
            self.faults.refuse(violation);
        }
        if self.faults.spoils_pass() {
            return Ok(Break(Rollback::Faults));
        }
        // The warning must name the file whose writes were passed over.
        if self.job.delivery.is_group() && !self.conclusion.merged.ignored.is_empty() {
            return Ok(Break(Rollback::Conflict(None)));
        }
        for (load_id, warnings) in std::mem::take(&mut self.faults.warnings) {
            self.conclusion.merged.warnings.entry(load_id).or_default().extend(warnings);
        }
        self.duplicate_keys.report_ties(self.job, &mut self.conclusion.merged)?;
        self.warn_of_incomplete_retry();
        Ok(Continue(self.conclusion))
    }

    fn warn_of_incomplete_retry(&mut self) {
        let Job { plan, delivery, .. } = *self.job;
        let is_incomplete = delivery.retry.is_some() && !self.job.completes_file() && !self.faults.has_rejects();
        let Some(table) = (0..plan.tables.len()).find(|&table| is_incomplete && needs_whole_file(plan, table)) else {
            return;
        };
        let message = "the retry has deleted nothing as missing and moved no watermark, since it could not read the \
                       records that were loaded before";
        let warning = Violation::new("retry", message).hint("load --force merges the whole file again");
        self.conclusion.merged.warn(self.job.load().id, warning.at(Position::default(), plan.tables[table].path()));
    }
}
