//! One attempt at merging a delivery, table by table, within a transaction.

mod steps;
mod versions;

use std::ops::ControlFlow::{self, Break, Continue};

use self::versions::UnfinishedVersions;
use super::counts::MergeResult;
use super::diff::{DuplicateKeys, FillResult};
use super::guard::LimitGuard;
use super::job::Job;
use super::retries::{RejectedRecords, RetryNotes};
use super::strategy::{RetryRule, needs_whole_file};
use super::target::Target;
use super::{diff, edits};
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
        let skips_shortcuts = without_shortcuts.contains(&target.index);
        let step = if target.plan.scd2().is_some() { Pass::merge_versions } else { Pass::merge_table };
        if let Break(rollback) = step(&mut pass, db, target, skips_shortcuts)? {
            return Ok(Break(rollback));
        }
        if db.engine.capabilities().has_transactional_ddl && !pass.faults.requires_rollback() {
            target.ensure_indexes(db)?;
            target.analyze(db, pass.states[target.index].of(State::Insert))?;
        }
    }
    pass.finish_versions(db)?;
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
    /// What the `scd2` tables leave until all tables are merged.
    unfinished: Vec<UnfinishedVersions>,
    /// The facts that have followed a late version, which count against no limit.
    moved: MergeResult,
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
            unfinished: Vec::new(),
            moved: MergeResult::default(),
            result,
        }
    }

    /// Adds a table's counts, marks and notes for retries to the result.
    fn record_results(&mut self, target: &Target<'a>, filled: FillResult, states: StateCounts) -> Result<()> {
        let load_id = self.job.load().id;
        let result = &mut self.result;
        let counts = result.merged.counts(&target.plan.name);
        *counts += states.counts();
        counts.unchanged += filled.repeats + filled.repeated;
        if target.strategy.retry != RetryRule::NoRetry && states.of(State::Stale) > 0 {
            let message = format!(
                "retried rows of {} are stale and were not written, since a later file or record has superseded them",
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
        for (table, ignored) in std::mem::take(&mut self.moved.ignored) {
            *self.result.merged.ignored.entry(table).or_default() += ignored;
        }
        for (table, counts) in std::mem::take(&mut self.moved.tables) {
            *self.result.merged.tables.entry(table).or_default() += counts;
        }
        for (load_id, warnings) in
            std::mem::take(&mut self.faults.warnings).into_iter().chain(std::mem::take(&mut self.moved.warnings))
        {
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
