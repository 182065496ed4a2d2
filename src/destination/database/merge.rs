//! Merges a feed's staged loads in order, each under the settings that it was staged with.

use std::collections::HashSet;

use super::grouping::MAX_FILES;
use super::order_guard::OrderGuard;
use super::planning;
use super::waiting::{Wait, still_staging};
use crate::error::{Error, Result};
use crate::ingest::{Bisection, Report, bisect};
use crate::load::{Load, Status};
use crate::shape::described::table_tree;
use crate::shape::feed::Settings;
use crate::shape::layout::Tally;
use crate::sql::db::{Db, Lock};
use crate::store::journal;
use crate::store::ledger::{Feed, loads};
use crate::store::merge::{CopyMerge, GroupSizer, Merge, MergePurpose, MergeResult, RowSource, record_failure};
use crate::store::stage::{self, BufferedRows};
use crate::table::TableName;
use crate::value::{Converter, time};
use crate::workers::Threads;

/// Extends a transient error's message to say that `load` stays staged.
pub fn with_staged_advice(error: Error, load: &Load) -> Error {
    let id = load.id;
    let title = load.title();
    error.reworded(|cause| {
        format!(
            "{cause}; {title} stays staged, and the feed's later loads wait for it; `xmlstage discard {id}` drops it"
        )
    })
}

pub struct Merger {
    /// The warnings that have been logged already.
    warned: HashSet<String>,
    has_deterministic_clock: bool,
    sizer: GroupSizer,
    threads: Threads,
    pub(super) order_guard: OrderGuard,
}

impl Default for Merger {
    fn default() -> Self {
        Self::new(false, Threads::per_core())
    }
}

impl Merger {
    /// With a deterministic clock, load n has the time n seconds after the Unix epoch.
    pub fn new(has_deterministic_clock: bool, threads: Threads) -> Self {
        Self {
            warned: HashSet::new(),
            has_deterministic_clock,
            sizer: GroupSizer::default(),
            threads,
            order_guard: OrderGuard::default(),
        }
    }

    /// Merges the feed's staged loads, waiting for any load up to `awaited` that another process is staging.
    /// `staged_ids` are the loads that this run has staged, in ascending order.
    pub fn merge_feed(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        awaited: Option<i64>,
        staged_ids: &[i64],
        report: &mut Report,
    ) -> Result<()> {
        let name = feed.name.clone();
        let mut wait = Wait::default();
        while let Some(unfinished) = db.locked(Lock::Feed(&name), |db| self.merge_waiting(db, feed, report))? {
            if awaited.is_some_and(|awaited| awaited >= unfinished) {
                wait.pause(db, unfinished)?;
                continue;
            }
            if let Some(next) = loads::with_status(db, feed.id, Status::Staged, 1)?.first() {
                tracing::warn!("{} stays staged, since {}", next.title(), still_staging(db, unfinished)?);
            }
            break;
        }
        // Another process may have merged them first.
        let unmerged = report.files.iter().filter(|file| file.status == Status::Staged).filter_map(|file| file.load_id);
        let open: Vec<i64> = unmerged.filter(|id| staged_ids.binary_search(id).is_ok()).collect();
        report.note_merged(loads::with_ids(db, &open)?.iter());
        Ok(())
    }

    /// Merges up to the first load that is still being staged, and returns its id.
    fn merge_waiting(&mut self, db: &mut Db, feed: &mut Feed, report: &mut Report) -> Result<Option<i64>> {
        feed.refresh(db)?;
        let unfinished = stage::recover(db, feed)?;
        loop {
            let mut batch = loads::with_status(db, feed.id, Status::Staged, self.batch_size())?;
            let Some(first) = batch.first().filter(|first| unfinished.is_none_or(|unfinished| first.id < unfinished))
            else {
                return Ok(unfinished);
            };
            let settings = match first.settings().and_then(|hash| feed.settings(db, hash)) {
                Err(error) if !error.is_transient() => {
                    batch[0].fail(error.to_problem().into());
                    record_failure(db, feed, &mut batch[0])?;
                    report.note_merged(batch.iter().take(1));
                    continue;
                }
                other => other?,
            };
            // A retry is merged alone.
            let joins_batch = |load: &&Load| {
                load.settings_hash == first.settings_hash
                    && first.retry_of.is_none()
                    && load.retry_of.is_none()
                    && unfinished.is_none_or(|id| load.id < id)
            };
            batch.truncate(batch.iter().take_while(joins_batch).count().max(1));
            self.merge_batch(db, feed, &settings, &mut batch, RowSource::Log, report)
                .map_err(|error| with_staged_advice(error, &batch[0]))?;
        }
    }

    fn batch_size(&self) -> usize {
        if self.has_deterministic_clock { 1 } else { self.sizer.next_size().min(MAX_FILES) }
    }

    /// Merges the loads whose rows are buffered, unless they must wait for earlier loads or the plan has changed. The
    /// caller holds the feed's lock, and must store the rows of any load that is left `staged`.
    pub fn merge_held(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        held: &BufferedRows,
        mut pending: &mut [Load],
        report: &mut Report,
    ) -> Result<()> {
        feed.refresh(db)?;
        let Some(first) = pending.first().map(|load| load.id) else { return Ok(()) };
        for status in [Status::Staging, Status::Staged] {
            if loads::with_status(db, feed.id, status, 1)?.first().is_some_and(|load| load.id < first) {
                return Ok(());
            }
        }
        while let Some(next) = pending.iter().position(|load| load.status == Status::Staged) {
            pending = &mut pending[next..];
            let size = self.batch_size().min(pending.len());
            self.merge_batch(db, feed, settings, &mut pending[..size], RowSource::Held(held), report)?;
            if pending[0].status == Status::Staged {
                break;
            }
        }
        Ok(())
    }

    /// Merges a batch. A refused load becomes `failed`, so that it does not block later loads, and a refused batch is
    /// bisected. An error leaves the unmerged loads `staged`.
    pub fn merge_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        batch: &mut [Load],
        source: RowSource<'_>,
        report: &mut Report,
    ) -> Result<()> {
        bisect(batch.len(), |part| {
            let batch = &mut batch[part];
            let merged = match self.try_batch(db, feed, settings, batch, source) {
                Ok(merged) => merged,
                Err(error) if error.is_transient() => return Err(error),
                // Under a written plan, the error is that of the first load alone.
                Err(_) if batch.len() > 1 && !settings.has_tables() => return Ok(Bisection::Halve),
                Err(error) => {
                    batch[0].fail(error.to_problem().into());
                    MergeResult::default()
                }
            };
            self.finish_batch(db, feed, settings, batch, merged, report)?;
            // Loads are merged in order, and one may be left for the next batch.
            let is_unfinished = batch.iter().any(|load| load.status == Status::Staged);
            Ok(if is_unfinished { Bisection::Stop } else { Bisection::Continue })
        })
    }

    fn finish_batch(
        &mut self,
        db: &mut Db,
        feed: &Feed,
        settings: &Settings,
        batch: &mut [Load],
        merged: MergeResult,
        report: &mut Report,
    ) -> Result<()> {
        for load in batch.iter_mut().filter(|load| load.status == Status::Failed) {
            self.order_guard.record_outcome(load);
            record_failure(db, feed, load)?;
        }
        report.note_merged(batch.iter().filter(|load| load.status != Status::Staged));
        report.add(merged.tables, merged.warnings);
        if !settings.has_tables() {
            report.table_trees.insert(feed.name.clone(), table_tree(&feed.catalog.layout));
        }
        if !db.is_dry_run()
            && let Err(error) = journal::purge(db, feed.id, settings.keep_undo)
        {
            tracing::warn!("the old entries of the journal stay until the next load: {error}");
        }
        Ok(())
    }

    /// Makes one attempt at merging a batch, which may leave some of the loads staged.
    fn try_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        batch: &mut [Load],
        source: RowSource<'_>,
    ) -> Result<MergeResult> {
        if let Some(problem) = self.order_guard.blocking_problem(&batch[0]) {
            batch[0].fail(problem.into());
            return Ok(MergeResult::default());
        }
        let converter = &Converter { zone: settings.zone.clone(), capacity: db.capacity() };
        // History needs strictly increasing times, even if the clock goes back.
        let now = match self.has_deterministic_clock {
            true => batch[0].id * time::MICROS_PER_SECOND,
            false => time::now().max(loads::last_finished(db, feed.id)?.map_or(0, |last| last + 1)),
        };
        if !settings.has_tables() {
            let plan = planning::copy_plan(db, feed, settings, &Tally::sum(batch.iter().map(|load| &load.tally)))?;
            return CopyMerge { feed, converter, keeps_journal: !settings.keep_undo.is_zero(), now }
                .run(db, plan, batch);
        }
        let mut plan = planning::written_plan(db, feed, settings)?;
        if matches!(source, RowSource::Held(held) if !held.fits(&plan)) {
            return Ok(MergeResult::default());
        }
        plan.path_warnings(&feed.catalog.shapes).for_each(|warning| self.warn_once(warning));
        let shared_tables: Vec<TableName> = plan.locked_tables().into_iter().cloned().collect();
        let merge =
            Merge { feed, settings, converter, source, now, threads: self.threads, purpose: MergePurpose::Load };
        db.with_tables_locked(&Vec::from_iter(&shared_tables), |db| merge.run(db, &mut plan, batch, &mut self.sizer))
    }

    fn warn_once(&mut self, warning: String) {
        if !self.warned.contains(&warning) {
            tracing::warn!("{warning}");
            self.warned.insert(warning);
        }
    }
}
