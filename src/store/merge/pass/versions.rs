//! The steps that take an `scd2` table through a pass.

use std::ops::ControlFlow::{Break, Continue};

use super::{Pass, Rollback, StepResult};
use crate::error::Result;
use crate::rows::{Outcomes, STATE_WIDTH, State, StateCounts};
use crate::shape::plan::TableId;
use crate::sql::db::Db;
use crate::store::facts::ChangedKeys;
use crate::store::merge::change_set::{ChangeSet, DeletedRows, Deletion, DeletionKind};
use crate::store::merge::diff::{DeletedKeys, FillInputs, FillResult, RowFilter, WorkRowSink};
use crate::store::merge::job::{Job, PassKind};
use crate::store::merge::order::ColumnScan;
use crate::store::merge::retries::RetryTracker;
use crate::store::merge::scd2::{
    ChildDigests, Closings, CurrentVersions, Following, PendingCopies, Snapshots, VersionChanges, VersionInputs,
};
use crate::store::merge::strategy::RetryRule;
use crate::store::merge::target::Target;
use crate::store::merge::{apply, diff, guard, scd2};
use crate::value::{Rows, Spool, Value};

const IDS_PER_STATEMENT: usize = 1000;

/// What an `scd2` table leaves to do until all tables are merged.
pub(super) struct UnfinishedVersions {
    table: TableId,
    copies: PendingCopies,
    following: Option<(Following, ChangedKeys)>,
}

impl<'a> Pass<'a, '_> {
    pub(super) fn merge_versions(&mut self, db: &mut Db, target: &Target<'a>, skips_shortcuts: bool) -> StepResult {
        let job = &Job { now: scd2::load_time(db, self.job, target)?, ..*self.job };
        let mut observations = scd2::begin_observations(db, job, target)?;
        let mut tracker = RetryTracker::open(db, job, target, &mut self.records, &self.outcomes)?;
        let merged = &mut self.result.merged;
        let mut closings = Closings::announced(db, job, target, &self.outcomes, &mut tracker, self.faults, merged)?;
        let mut scan = ColumnScan { job, target, outcomes: &self.outcomes, faults: self.faults, merged };
        let children = ChildDigests::delivered(db, &mut scan)?;
        let mut snapshots = Snapshots::read(db, &mut scan)?;

        let mut current = None;
        if target.strategy.shortcuts.confirms_current && job.kind == PassKind::Ordinary && !skips_shortcuts {
            current = CurrentVersions::read(db, job, target, &snapshots, &children, &mut closings, &mut observations)?;
        }
        let filled = self.fill_versions(db, job, target, tracker, current.as_mut())?;
        let confirmed = current.map(|current| current.confirmed).unwrap_or_default();
        if filled.may_have_duplicates && !confirmed.is_empty() && !self.faults.is_fatal {
            return Ok(Break(Rollback::Duplicates(target.index)));
        }
        let problems = self.faults.problems.count;
        if !guard::check_database_casts(db, job, target, self.faults)? {
            return Ok(Break(Rollback::Faults));
        }
        self.limits.measure_scopes(db, target, &filled.extent, 0)?;
        let stale = count_stale(db, target)?;
        closings.write(db, target)?;
        // The next pass decides what is missing, once it knows of the rejected records.
        if !self.faults.requires_rollback() {
            snapshots.find_missing(db, job, target, &filled.extent, &confirmed, &mut closings)?;
            closings.write(db, target)?;
        }

        scd2::note_touched(db, target, &mut observations)?;
        let following = Following::open(db, target)?;
        let inputs = VersionInputs {
            children: &children,
            snapshots: &mut snapshots,
            observations: &mut observations,
            last_number: filled.extent.rows,
            has_facts: following.is_some(),
            faults: self.faults,
            merged: &mut self.result.merged,
        };
        let mut changes = scd2::find_changes(db, job, target, inputs)?;
        let copies = PendingCopies::read(db, job, target, std::mem::take(&mut changes.copies))?;
        if self.faults.problems.count > problems
            || !self.write_versions(db, target, &mut changes, following.as_ref())?
        {
            return Ok(Break(Rollback::Faults));
        }
        scd2::note_touched(db, target, &mut observations)?;
        if !target.strategy.is_managed {
            observations.touch_ids(&confirmed);
        }
        scd2::finish_observations(db, job, target, &snapshots, self.faults.has_rejects(), observations)?;
        self.mass_delete = self.mass_delete.take().or_else(|| snapshots.mass_delete(job, target));
        self.pass_versions_on(db, target, &filled, &mut changes)?;
        let following = following.map(|following| (following, changes.changed_keys));
        self.unfinished.push(UnfinishedVersions { table: target.index, copies, following });
        self.record_results(target, filled, stale)?;
        Ok(Continue(()))
    }

    fn fill_versions(
        &mut self,
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        tracker: RetryTracker<'a>,
        current: Option<&mut CurrentVersions<'a, '_>>,
    ) -> Result<FillResult> {
        let order = self.survey_order(db, target)?;
        let inputs = FillInputs {
            target,
            outcomes: &self.outcomes,
            has_distinct_parents: false,
            tracker,
            deleted: DeletedKeys::none(target.plan),
            order,
            filter: current.map(|current| current as &mut dyn RowFilter),
            duplicate_keys: &mut self.duplicate_keys,
            faults: self.faults,
            merged: &mut self.result.merged,
        };
        diff::fill(db, job, inputs, &mut WorkRowSink::work_table(target))
    }

    /// Returns `false` if a row would break a constraint of a user table.
    fn write_versions(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        changes: &mut VersionChanges,
        following: Option<&Following>,
    ) -> Result<bool> {
        let job = self.job;
        if let Some(following) = following {
            following.release(db, job, changes, &mut self.moved)?;
        }
        for ids in Vec::from_iter(changes.removed_ids.iter()).chunks(IDS_PER_STATEMENT) {
            let mut batch = Rows::new(1);
            ids.iter().for_each(|&id| batch.push_copy(id));
            if let Some(refusal) = scd2::refusal_to_remove(db, job, target, &batch)? {
                self.faults.refuse(refusal);
                return Ok(false);
            }
            let deletion =
                Deletion { table: target.index, rows: DeletedRows::WithIds(batch), kind: DeletionKind::Remove };
            apply::delete(db, job, &diff::with_descendants(job, deletion), &mut self.result.merged)?;
        }
        changes.stage(db, job, target)?;
        let change_set = ChangeSet { states: changes.state_counts, ..ChangeSet::default() };
        if !guard::check_constraints(db, job, target, &change_set, self.faults)? {
            return Ok(false);
        }
        changes.write(db, job, target, &mut self.result.merged)?;
        *self.result.merged.counts(&target.plan.name) += changes.counts;
        if let Some(following) = following {
            following.repoint(db, job, &changes.changed_keys, true, &mut self.moved)?;
        }
        Ok(true)
    }

    /// Tells the child tables what has become of each delivered row. Only a new or refilled version takes children.
    fn pass_versions_on(
        &mut self,
        db: &mut Db,
        target: &Target<'a>,
        filled: &FillResult,
        changes: &mut VersionChanges,
    ) -> Result<()> {
        let mut states = None;
        if target.plan.is_referred_to && filled.extent.rows > 0 {
            let written = diff::read_states(db, target, None)?;
            let mut written = written.cursor();
            let all = states.insert(Spool::new(STATE_WIDTH));
            for number in 1..=filled.extent.rows {
                match written.seek(number.cast_signed())? {
                    Some(row) => all.push_row(&[row.get(0), row.get(1), row.get(2), Value::Null])?,
                    None => all.push_row(&[
                        Value::count(number),
                        Value::Null,
                        (State::Repeated as i64).into(),
                        Value::Null,
                    ])?,
                }
            }
        }
        let mut counts = StateCounts::default();
        counts.add(State::Insert, changes.state_counts.of(State::Insert));
        counts.add(State::Update, changes.refilled);
        self.states.push(counts);
        self.outcomes.push(
            Outcomes::join(&filled.elements, states.as_ref())?.with_adoptions(std::mem::take(&mut changes.adoptions)),
        );
        Ok(())
    }

    pub(super) fn finish_versions(&mut self, db: &mut Db) -> Result<()> {
        let job = self.job;
        for UnfinishedVersions { table, copies, following } in std::mem::take(&mut self.unfinished) {
            if self.faults.requires_rollback() {
                break;
            }
            copies.write(db, job, &job.targets[table], &mut self.result.merged)?;
            if let Some((following, keys)) = following {
                following.repoint(db, job, &keys, false, &mut self.moved)?;
            }
        }
        Ok(())
    }
}

/// The rows that are below their watermark, or that a later file has superseded before their retry.
fn count_stale(db: &mut Db, target: &Target<'_>) -> Result<StateCounts> {
    let mut states = StateCounts::default();
    if target.plan.watermark().is_some() || target.strategy.retry != RetryRule::NoRetry {
        let query = sql!("SELECT count(*) FROM {} WHERE w._skip = {}", target.workspace.work_rows(), State::Stale);
        states.add(State::Stale, db.count(&query)?);
    }
    Ok(states)
}
