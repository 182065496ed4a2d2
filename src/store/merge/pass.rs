//! One attempt at merging a delivery, table by table, within a transaction.

use std::ops::ControlFlow::{self, Break, Continue};

use super::change_set::{ChangeSet, Deletion, DeliveredExtent};
use super::counts::{IgnoredWrites, MergeResult};
use super::diff::{self, DeletedKeys, DuplicateKeys, FillInputs, FillResult, OmittedRows, WorkRowSink, WrittenRows};
use super::guard::{self, LimitGuard, MassDeleteGuard};
use super::job::{Job, PassKind};
use super::order::{ArrivalOrder, OrderInputs};
use super::retries::{RejectedRecords, RetryNotes, RetryTracker};
use super::strategy::{RetryRule, Timing, needs_whole_file};
use super::target::Target;
use super::{apply, edits, groups};
use crate::changes::Counts;
use crate::error::Result;
use crate::problem::{Position, Violation};
use crate::rows::{Faults, Outcomes, State, StateCounts};
use crate::shape::plan::{PerTable, TableId};
use crate::sql::db::Db;
use crate::store::ledger::watermarks::NewMarks;

/// Why a pass must be rolled back.
#[derive(Debug, Clone, Copy)]
pub enum Rollback {
    /// The pass has found a problem.
    Faults,
    /// This table has duplicates, and so can take no shortcut.
    Duplicates(TableId),
    /// Some row is older than the stored one.
    Outdated,
    /// The group's result would differ from that of its loads one by one. Holds the load to split before, if known.
    Conflict(Option<i64>),
}

/// What a successful pass has to commit, besides its rows.
#[derive(Default)]
pub struct PassResult {
    pub merged: MergeResult,
    pub marks: PerTable<NewMarks>,
    pub retry_notes: PerTable<RetryNotes>,
}

type StepResult<T = ()> = Result<ControlFlow<Rollback, T>>;

pub fn run_pass(
    db: &mut Db,
    job: &Job<'_>,
    faults: &mut Faults,
    without_shortcuts: &[TableId],
) -> StepResult<PassResult> {
    faults.start_pass();
    for target in job.targets {
        edits::apply_revision(db, job, target)?;
        diff::forget_marks_if_empty(db, job, target)?;
    }
    let limits = LimitGuard::open(db, job)?;
    let mut pass = Pass::new(job, RejectedRecords::read(db, job, faults)?, limits, faults);
    db.expect_indexes(job.delivery.is_small_for(job.plan)?)?;
    for target in job.targets {
        if let Break(rollback) = pass.merge_table(db, target, without_shortcuts.contains(&target.index))? {
            return Ok(Break(rollback));
        }
        if db.engine.capabilities().has_transactional_ddl && !pass.faults.requires_rollback() {
            target.ensure_indexes(db)?;
            target.analyze(db, pass.states[target.index].of(State::Insert))?;
        }
    }
    pass.conclude()
}

/// The state that the tables merged so far pass on to the later tables.
struct Pass<'a, 'p> {
    job: &'p Job<'a>,
    faults: &'p mut Faults,
    records: RejectedRecords,
    states: PerTable<StateCounts>,
    outcomes: PerTable<Outcomes>,
    duplicate_keys: DuplicateKeys,
    /// A refusal that is reported only if nothing else is wrong.
    mass_delete: Option<Violation>,
    limits: LimitGuard,
    result: PassResult,
}

impl<'a, 'p> Pass<'a, 'p> {
    fn new(job: &'p Job<'a>, records: RejectedRecords, limits: LimitGuard, faults: &'p mut Faults) -> Self {
        let mut result = PassResult::default();
        result.merged.tables =
            job.plan.tables.iter().map(|table| (table.name.to_string(), Counts::default())).collect();
        Self {
            job,
            faults,
            records,
            states: PerTable::new(),
            outcomes: PerTable::new(),
            duplicate_keys: DuplicateKeys::default(),
            mass_delete: None,
            limits,
            result,
        }
    }

    fn merge_table(&mut self, db: &mut Db, target: &Target<'a>, skips_shortcuts: bool) -> StepResult {
        let mut tracker = RetryTracker::open(db, self.job, target, &mut self.records, &self.outcomes)?;
        let deleted = match self.delete_announced(db, target, &mut tracker)? {
            Continue(deleted) => deleted,
            Break(rollback) => return Ok(Break(rollback)),
        };
        let order = self.survey_order(db, target)?;
        let has_stale_deletes = self.result.merged.counts(&target.plan.name).stale > 0;
        if (has_stale_deletes || order.is_outdated()) && self.needs_current_file() {
            return Ok(Break(Rollback::Outdated));
        }
        if !self.faults.requires_rollback() {
            deleted.record(db, self.job)?;
        }
        let mut destination = match self.job.kind {
            PassKind::Ordinary if !skips_shortcuts => WorkRowSink::choose(db, self.job, target, &self.states)?,
            _ => WorkRowSink::work_table(target),
        };
        let mut filled = self.fill(db, target, tracker, deleted, order, &mut destination)?;
        self.duplicate_keys.end_table(target.index);
        if self.job.delivery.is_group() && (self.faults.requires_rollback() || filled.conflict.is_some()) {
            return Ok(Break(filled.conflict.map_or(Rollback::Faults, |load_id| Rollback::Conflict(Some(load_id)))));
        }
        if filled.may_have_duplicates && !self.faults.is_fatal && !destination.is_valid_despite_duplicates(db)? {
            return Ok(Break(Rollback::Duplicates(target.index)));
        }
        let needs_states = target.plan.is_referred_to && filled.extent.rows > 0;
        let states = match destination.into_written() {
            WrittenRows::Direct(direct) => {
                self.states.push(direct.counts);
                let ignored = IgnoredWrites { inserts: direct.ignored, ..IgnoredWrites::default() };
                self.result.merged.add_ignored(&target.plan.name, ignored);
                needs_states.then_some(direct.states)
            }
            WrittenRows::WorkTable(unlisted) => {
                let extent = std::mem::take(&mut filled.extent);
                if let Break(rollback) = self.diff_and_apply(db, target, extent, &mut filled, unlisted.as_ref())? {
                    return Ok(Break(rollback));
                }
                needs_states
                    .then(|| diff::read_states(db, target, unlisted.as_ref().map(|unlisted| &unlisted.states)))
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
        tracker: &mut RetryTracker<'a>,
    ) -> StepResult<DeletedKeys<'a>> {
        let merged = &mut self.result.merged;
        let deleted = DeletedKeys::read(db, self.job, target, &self.outcomes, tracker, self.faults, merged)?;
        // A delete must see the rows of all earlier loads.
        if deleted.first_load.is_some() && self.job.delivery.is_group() {
            return Ok(Break(Rollback::Conflict(deleted.first_load)));
        }
        if deleted.count > 0 && !self.faults.requires_rollback() {
            let deletions = diff::announced_deletions(db, self.job, target)?;
            apply::delete(db, self.job, &deletions, &mut self.result.merged)?;
            self.result.merged.counts(&target.plan.name).stale += diff::count_stale_deletes(db, target)?;
        }
        Ok(Continue(deleted))
    }

    fn survey_order(&mut self, db: &mut Db, target: &Target<'a>) -> Result<ArrivalOrder<'a>> {
        let surroundings = OrderInputs {
            outcomes: &self.outcomes,
            faults: self.faults,
            has_later_load: self.records.has_later_load,
            merged: &mut self.result.merged,
        };
        ArrivalOrder::survey(db, self.job, target, surroundings)
    }

    /// Whether the pass must start again if some of the file turns out to be older than what is stored.
    fn needs_current_file(&self) -> bool {
        !self.faults.is_fatal && self.job.targets.iter().any(|target| target.strategy.needs_current_file)
    }

    fn fill(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        tracker: RetryTracker<'a>,
        deleted: DeletedKeys<'a>,
        order: ArrivalOrder<'a>,
        destination: &mut WorkRowSink<'_>,
    ) -> Result<FillResult> {
        let filling = FillInputs {
            target,
            outcomes: &self.outcomes,
            has_distinct_parents: target.plan.parent().is_some_and(|id| self.states[id].of(State::Superseded) == 0),
            tracker,
            deleted,
            order,
            duplicate_keys: &mut self.duplicate_keys,
            faults: self.faults,
            merged: &mut self.result.merged,
        };
        diff::fill(db, self.job, filling, destination)
    }

    /// Computes the change set of a table whose rows are in its work table, guards it, and applies it.
    fn diff_and_apply(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        extent: DeliveredExtent,
        filled: &mut FillResult,
        unlisted: Option<&OmittedRows>,
    ) -> StepResult {
        let job = self.job;
        if !guard::check_database_casts(db, job, target, self.faults)? {
            return Ok(Break(Rollback::Faults));
        }
        let announced = self.result.merged.counts(&target.plan.name).deleted;
        self.limits.measure_scopes(db, target, &extent, announced)?;
        diff::reinstate_newer_rows(db, target, &filled.overtaken)?;
        let former_rows = edits::FormerRows::find(db, target)?;
        let outdated_pages = diff::OutdatedPages::find_and_mark(db, target, &former_rows)?;
        if job.delivery.is_group() && !(former_rows.is_empty() && outdated_pages.is_empty()) {
            return Ok(Break(Rollback::Conflict(None)));
        }
        let mut states = diff::classify(db, job, target, &extent, filled.may_have_duplicates)?;
        if !former_rows.is_empty() {
            former_rows.adopt(db, target)?;
            states = diff::count_states(db, target)?;
        }
        if let Some(unlisted) = unlisted {
            unlisted.write_unmatched_ids(db, target)?;
            states.add_omitted(unlisted.count);
        }
        if job.delivery.is_group() {
            diff::count_by_load(db, target, &mut self.result.merged)?;
        }
        self.states.push(states);
        if states.total() > extent.rows {
            return guard::report_ambiguous(db, job, target, self.faults).map(|()| Break(Rollback::Faults));
        }
        if states.of(State::OlderVersion) > 0 && filled.repeats > 0 {
            return Ok(Break(Rollback::Conflict(None)));
        }
        if self.needs_current_file() && (states.of(State::OlderVersion) > 0 || diff::has_older_loaded_rows(db, target)?)
        {
            return Ok(Break(Rollback::Outdated));
        }
        if states.of(State::OlderVersion) > 0 {
            diff::withdraw_older_rows(db, target, &mut filled.retry_notes)?;
        }
        if states.of(State::Superseded) > 0 {
            self.duplicate_keys.find(db, job, target, &filled.elements, &mut self.result.merged)?;
        }
        if target.strategy.timing == Timing::AllInChunks {
            return self.guard_ahead_of_chunks(db, target, ChangeSet { extent, states, deletions: Vec::new() });
        }
        let mut deletions = diff::deletions(db, job, target, &extent, &self.states)?;
        deletions.extend(diff::page_deletions(job, target, &outdated_pages));
        // Each deleted row must be traced to its load, and a history version must end at the time of that load.
        let needs_single_load =
            |deletion: &Deletion| !deletion.has_delivered_ancestors() || job.targets[deletion.table].history.is_some();
        if job.delivery.is_group() && deletions.iter().any(needs_single_load) {
            return Ok(Break(Rollback::Conflict(None)));
        }
        self.guard_and_apply(db, target, &ChangeSet { extent, states, deletions })
    }

    fn guard_and_apply(&mut self, db: &mut Db, target: &Target<'a>, changes: &ChangeSet) -> StepResult {
        let job = self.job;
        let mass_delete = MassDeleteGuard::measure(db, job, target, changes)?;
        let highest_ids = groups::highest_reusable_ids(db, job, &changes.deletions)?;
        apply::delete(db, job, &changes.deletions, &mut self.result.merged)?;
        if groups::highest_reusable_ids(db, job, &changes.deletions)? != highest_ids {
            return Ok(Break(Rollback::Conflict(None)));
        }
        if !guard::check_constraints(db, job, target, changes, self.faults)? {
            return Ok(Break(Rollback::Faults));
        }
        if target.strategy.timing == Timing::InPass {
            self.result.merged.add_ignored(&target.plan.name, apply::write(db, job, target, changes)?);
        }
        if self.mass_delete.is_none()
            && let Some(guard) = mass_delete
        {
            self.mass_delete = guard.check(db)?;
        }
        Ok(Continue(()))
    }

    /// Undelivered children are deleted with their parent's chunk, but the constraints must see the table without them.
    fn guard_ahead_of_chunks(&mut self, db: &mut Db, target: &Target<'a>, changes: ChangeSet) -> StepResult {
        if self.job.plan.tables.iter().any(|table| table.max_deleted.is_some()) {
            let deletions = diff::deletions(db, self.job, target, &changes.extent, &self.states)?;
            self.limits.note_withheld(db, self.job, &deletions)?;
        }
        if target.plan.user_table().is_none() {
            return Ok(Continue(()));
        }
        let check = |db: &mut Db| {
            let deletions = diff::deletions(db, self.job, target, &changes.extent, &self.states)?;
            apply::delete(db, self.job, &deletions, &mut MergeResult::default())?;
            guard::check_constraints(db, self.job, target, &changes, self.faults)
        };
        Ok(if db.with_savepoint(check, |_| false)? { Continue(()) } else { Break(Rollback::Faults) })
    }

    /// Adds a table's counts, marks and notes for retries to the result.
    fn record_results(&mut self, target: &Target<'a>, filled: FillResult) -> Result<()> {
        let states = self.states[target.index];
        let load_id = self.job.load().id;
        let result = &mut self.result;
        let counts = result.merged.counts(&target.plan.name);
        *counts += states.counts();
        counts.unchanged += filled.repeats;
        if target.strategy.retry != RetryRule::NoRetry && states.of(State::Stale) > 0 {
            let message = format!(
                "{} retried rows of {} are stale and were not written, since a later file or a later record has superseded them",
                states.of(State::Stale),
                target.plan.name
            );
            let warning = Violation::new("retry", message).at(Position::default(), target.plan.path());
            result.merged.warn(load_id, warning);
        }
        let mut marks = filled.marks;
        let extract = self.job.delivery.extracts.get(usize::from(target.index));
        if let Some(audit) = extract.and_then(|extract| extract.mark.as_ref()) {
            marks.push(audit, load_id)?;
        }
        result.marks.push(if target.strategy.advances_watermarks { marks } else { NewMarks::new() });
        result.retry_notes.push(filled.retry_notes);
        Ok(())
    }

    fn conclude(mut self) -> StepResult<PassResult> {
        let refusal = self.limits.check(self.job, &self.result.merged).or(self.mass_delete.take());
        if !self.faults.requires_rollback()
            && let Some(violation) = refusal
        {
            self.faults.refuse(violation);
        }
        if self.faults.requires_rollback() {
            return Ok(Break(Rollback::Faults));
        }
        // The warning must name the file whose writes were ignored.
        if self.job.delivery.is_group() && !self.result.merged.ignored.is_empty() {
            return Ok(Break(Rollback::Conflict(None)));
        }
        for (load_id, warnings) in std::mem::take(&mut self.faults.warnings) {
            self.result.merged.warnings.entry(load_id).or_default().extend(warnings);
        }
        self.duplicate_keys.report_ties(self.job, &mut self.result.merged)?;
        self.warn_of_incomplete_retry();
        Ok(Continue(self.result))
    }

    fn warn_of_incomplete_retry(&mut self) {
        let Job { plan, delivery, .. } = *self.job;
        let is_incomplete = delivery.retry.is_some() && !self.job.completes_file() && !self.faults.has_rejects();
        let Some(table) = plan.tables.keys().find(|&table| is_incomplete && needs_whole_file(plan, table)) else {
            return;
        };
        let message = "the retry has deleted nothing as missing and moved no watermark, since it could not read the \
                       records that were loaded before";
        let warning = Violation::new("retry", message).hint("load --force merges the whole file again");
        self.result.merged.warn(self.job.load().id, warning.at(Position::default(), plan.tables[table].path()));
    }
}
