//! Merges a feed's staged loads in order, each by the feed that it was staged with.

use std::collections::HashSet;

use super::grouping::MAX_FILES;
use super::planning;
use super::turns::Turns;
use super::waiting::Wait;
use crate::destination::database::still_staging;
use crate::error::{Error, Result};
use crate::ingest::{Bisection, Report, bisect};
use crate::load::{Load, Status};
use crate::shape::feed::Settings;
use crate::shape::layout::Tally;
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::store::journal;
use crate::store::ledger::{Feed, loads};
use crate::store::merge::{CopyMerge, GroupSizer, Merge, Merged, Purpose, RowSource, record_failure};
use crate::store::stage::{self, Held};
use crate::value::{Converter, time};
use crate::workers::Threads;

/// Says what follows for a load from an error that is not its own.
pub fn stays_staged(error: Error, load: &Load) -> Error {
    let (id, title) = (load.id, load.title());
    error.reworded(|cause| {
        format!(
            "{cause}; {title} stays staged, and the feed's later loads wait for it; `xmlstage discard {id}` drops it"
        )
    })
}

pub struct Merger {
    /// The warnings that the user has heard of already.
    warned: HashSet<String>,
    has_steady_clock: bool,
    sizer: GroupSizer,
    threads: Threads,
    pub(super) turns: Turns,
}

impl Default for Merger {
    fn default() -> Self {
        Self::new(false, Threads::for_each_core())
    }
}

impl Merger {
    /// By a steady clock, load n happens n seconds into 1970.
    pub fn new(has_steady_clock: bool, threads: Threads) -> Self {
        Self {
            warned: HashSet::new(),
            has_steady_clock,
            sizer: GroupSizer::default(),
            threads,
            turns: Turns::default(),
        }
    }

    /// Waits for loads that others are staging if they come before `awaited`. `own` are this run's staged loads, in order.
    pub fn merge_feed(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        awaited: Option<i64>,
        own: &[i64],
        report: &mut Report,
    ) -> Result<()> {
        let (name, mut wait) = (feed.name.clone(), Wait::default());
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
        let open: Vec<i64> = unmerged.filter(|id| own.binary_search(id).is_ok()).collect();
        report.note_merged(loads::with_ids(db, &open)?.iter());
        Ok(())
    }

    /// Merges up to the first load that is still being staged, and returns that one's id.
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
            let goes_alone = |load: &Load| load.retry_of.is_some();
            let goes_along = |load: &&Load| {
                load.settings_hash == first.settings_hash
                    && !goes_alone(first)
                    && !goes_alone(load)
                    && unfinished.is_none_or(|id| load.id < id)
            };
            batch.truncate(batch.iter().take_while(goes_along).count().max(1));
            self.merge_batch(db, feed, &settings, &mut batch, RowSource::Log, report)
                .map_err(|error| stays_staged(error, &batch[0]))?;
        }
    }

    fn batch_size(&self) -> usize {
        if self.has_steady_clock { 1 } else { self.sizer.next_size().min(MAX_FILES) }
    }

    /// Merges the loads whose rows are held, unless they must wait for others or the plan has changed. The caller holds the
    /// feed's lock, and stages those that are left `staged`.
    pub fn merge_held(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        held: &Held,
        mut own: &mut [Load],
        report: &mut Report,
    ) -> Result<()> {
        feed.refresh(db)?;
        let Some(first) = own.first().map(|load| load.id) else { return Ok(()) };
        for status in [Status::Staging, Status::Staged] {
            if loads::with_status(db, feed.id, status, 1)?.first().is_some_and(|load| load.id < first) {
                return Ok(());
            }
        }
        while let Some(next) = own.iter().position(|load| load.status == Status::Staged) {
            own = &mut own[next..];
            let size = self.batch_size().min(own.len());
            self.merge_batch(db, feed, settings, &mut own[..size], RowSource::Held(held), report)?;
            if own[0].status == Status::Staged {
                break;
            }
        }
        Ok(())
    }

    /// A load that is refused becomes `failed`, so that it does not hold up those after it. Where several are refused
    /// together, each half is tried by itself. An error leaves the loads that are still open `staged`.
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
                    Merged::default()
                }
            };
            self.conclude_batch(db, feed, settings, batch, merged, report)?;
            // Loads are merged in order, and one may be left for the next batch.
            let is_unfinished = batch.iter().any(|load| load.status == Status::Staged);
            Ok(if is_unfinished { Bisection::Stop } else { Bisection::Continue })
        })
    }

    fn conclude_batch(
        &mut self,
        db: &mut Db,
        feed: &Feed,
        settings: &Settings,
        batch: &mut [Load],
        merged: Merged,
        report: &mut Report,
    ) -> Result<()> {
        for load in batch.iter_mut().filter(|load| load.status == Status::Failed) {
            self.turns.note(load);
            record_failure(db, feed, load)?;
        }
        report.note_merged(batch.iter().filter(|load| load.status != Status::Staged));
        report.add(merged.tables, merged.warnings);
        if !db.is_dry_run()
            && let Err(error) = journal::purge(db, feed.id, settings.keep_undo)
        {
            tracing::warn!("the old entries of the journal stay until the next load: {error}");
        }
        Ok(())
    }

    /// It may leave some of the loads staged.
    fn try_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        batch: &mut [Load],
        source: RowSource<'_>,
    ) -> Result<Merged> {
        if let Some(objection) = self.turns.objection(&batch[0]) {
            batch[0].fail(objection.into());
            return Ok(Merged::default());
        }
        let converter = &Converter { zone: settings.zone.clone(), capacity: db.capacity() };
        // History needs times that rise strictly, even if the clock does not.
        let now = match self.has_steady_clock {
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
            return Ok(Merged::default());
        }
        plan.unmatched.iter().for_each(|warning| self.warn_once(warning.clone()));
        let shared_tables: Vec<TableName> = plan.written_user_tables().into_iter().cloned().collect();
        let merge = Merge { feed, settings, converter, source, now, threads: self.threads, purpose: Purpose::Load };
        db.with_tables_locked(&Vec::from_iter(&shared_tables), |db| merge.run(db, &mut plan, batch, &mut self.sizer))
    }

    fn warn_once(&mut self, warning: String) {
        if !self.warned.contains(&warning) {
            tracing::warn!("{warning}");
            self.warned.insert(warning);
        }
    }
}
