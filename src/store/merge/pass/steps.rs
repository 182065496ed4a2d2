//! The steps that take one table through a pass.

use std::ops::ControlFlow::{Break, Continue};

use super::{Pass, Rollback, StepResult};
use crate::error::Result;
use crate::rows::{Adoptions, Outcomes, State};
use crate::sql::db::Db;
use crate::store::merge::change_set::{ChangeSet, Deletion, DeliveredExtent};
use crate::store::merge::counts::{IgnoredWrites, MergeResult};
use crate::store::merge::diff::{self, DeletedKeys, FillInputs, FillResult, OmittedRows, WorkRowSink, WrittenRows};
use crate::store::merge::guard::{self, MassDeleteGuard};
use crate::store::merge::job::PassKind;
use crate::store::merge::order::{ArrivalOrder, OrderInputs};
use crate::store::merge::retries::RetryTracker;
use crate::store::merge::strategy::Timing;
use crate::store::merge::target::Target;
use crate::store::merge::{apply, edits, groups};

impl<'a> Pass<'a, '_> {
    pub(super) fn merge_table(&mut self, db: &mut Db, target: &Target<'a>, skips_shortcuts: bool) -> StepResult {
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
        let mut adoptions = Adoptions::default();
        let states = match destination.into_written() {
            WrittenRows::Direct(direct) => {
                self.states.push(direct.counts);
                let ignored = IgnoredWrites { inserts: direct.ignored, ..IgnoredWrites::default() };
                self.result.merged.add_ignored(&target.plan.name, ignored);
                needs_states.then_some(direct.states)
            }
            WrittenRows::WorkTable(unlisted) => {
                if !guard::check_database_casts(db, self.job, target, self.faults)? {
                    return Ok(Break(Rollback::Faults));
                }
                let problems = self.faults.problems.count;
                adoptions = diff::complete_partial_rows(db, self.job, target, self.faults)?;
                if self.faults.problems.count > problems {
                    return Ok(Break(Rollback::Faults));
                }
                let extent = std::mem::take(&mut filled.extent);
                if let Break(rollback) = self.diff_and_apply(db, target, extent, &mut filled, unlisted.as_ref())? {
                    return Ok(Break(rollback));
                }
                needs_states
                    .then(|| diff::read_states(db, target, unlisted.as_ref().map(|unlisted| &unlisted.states)))
                    .transpose()?
            }
        };
        self.outcomes.push(Outcomes::join(&filled.elements, states.as_ref())?.with_adoptions(adoptions));
        self.record_results(target, filled, self.states[target.index])?;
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

    pub(super) fn survey_order(&mut self, db: &mut Db, target: &Target<'a>) -> Result<ArrivalOrder<'a>> {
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
            filter: None,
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
        self.guard_and_apply(db, target, &ChangeSet { extent, states, deletions }, unlisted)
    }

    fn guard_and_apply(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        changes: &ChangeSet,
        unlisted: Option<&OmittedRows>,
    ) -> StepResult {
        let job = self.job;
        let mass_delete = MassDeleteGuard::measure(db, job, target, changes, unlisted)?;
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
}
