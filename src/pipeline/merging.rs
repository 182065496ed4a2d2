//! Merges a feed's staged loads in order, each by the feed that it was staged with.

use std::collections::HashSet;

use super::loader::{MOST_FILES, PAUSE};
use super::{Report, planning};
use crate::db::{Db, DbUrl, Lock};
use crate::error::{Error, Result};
use crate::feed::Settings;
use crate::layout::Tally;
use crate::ledger::{self, Feed, Load, Status, loads};
use crate::merge::{self, Extract, Merged, Staged, refusal};
use crate::plan::{self, Plan, Route};
use crate::problem::Violation;
use crate::progress::{self, Unit};
use crate::stage;
use crate::value::{Converter, time};

/// With more merges than this ahead, each would otherwise read the staged rows of all the others.
const MERGES_WITHOUT_INDEXES: usize = 16;

/// The `merge` command: every feed's staged loads, or those of the feed with this name.
pub fn merge_all(url: &DbUrl, name: Option<&str>, report: &mut Report) -> Result<()> {
    let Some(mut db) = super::status::open_existing(url)? else { return Ok(()) };
    let mut merger = Merger::default();
    for feed in Feed::with_pending_loads(&mut db)?.iter().filter(|feed| name.is_none_or(|name| name == *feed)) {
        merger.merge_feed(&mut db, &mut Feed::named(feed), None, &[], report)?;
    }
    Ok(())
}

#[derive(Default)]
pub struct Merger {
    /// The warnings and the unmapped paths that the user has heard of already.
    warned: HashSet<String>,
    has_steady_clock: bool,
}

impl Merger {
    /// By a steady clock, load n happens n seconds into 1970.
    pub fn new(has_steady_clock: bool) -> Self {
        Self { has_steady_clock, ..Self::default() }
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
        let name = feed.name.clone();
        while let Some(unfinished) = db.locked(Lock::Feed(&name), |db| self.merge_waiting(db, feed, report))? {
            if awaited.is_none_or(|awaited| awaited < unfinished) {
                tracing::debug!("-- load {unfinished} is still being staged, so any after it wait");
                break;
            }
            std::thread::sleep(PAUSE);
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
        let mut most = MOST_FILES;
        loop {
            let mut batch = loads::with_status(db, feed.id, Status::Staged, most)?;
            let Some(first) = batch.first().filter(|first| unfinished.is_none_or(|unfinished| first.id < unfinished))
            else {
                return Ok(unfinished);
            };
            let settings = feed.settings(db, first.settings_hash.as_deref().unwrap_or_default())?;
            // Only the default plan gives the same result for several loads at once as for one after another.
            let goes_alone = |load: &Load| settings.has_tables() || load.retry_of.is_some();
            let goes_along = |load: &&Load| {
                load.settings_hash == first.settings_hash
                    && !goes_alone(first)
                    && !goes_alone(load)
                    && unfinished.is_none_or(|id| load.id < id)
            };
            batch.truncate(batch.iter().take_while(goes_along).count().max(1));
            most = if settings.has_tables() { 1 } else { MOST_FILES };
            self.merge_batch(db, feed, &settings, (&mut batch, &[]), report)?;
        }
    }

    /// A load that is refused becomes `failed`, so that it does not hold up those after it.
    pub fn merge_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        (batch, extracts): (&mut [Load], &[Extract]),
        report: &mut Report,
    ) -> Result<()> {
        let merged = match self.try_batch(db, feed, settings, (batch, extracts)) {
            Err(error @ (Error::Usage(_) | Error::Data(_))) => {
                let rule = if matches!(error, Error::Usage(_)) { "feed" } else { "database" };
                let was_begun = ledger::chunks::forget(db, batch[0].id)?;
                let message = format!(
                    "{error}{}",
                    if was_begun { "; the load is in chunks, so its deletes and any earlier chunks stay" } else { "" }
                );
                batch.iter_mut().for_each(|load| load.fail(refusal(Violation::new(rule, &message)).into()));
                Merged::default()
            }
            other => other?,
        };
        let failed: Vec<&Load> = batch.iter().filter(|load| load.status == Status::Failed).collect();
        if !failed.is_empty() {
            db.transaction(|db| {
                ledger::rejects::delete(db, &failed.iter().map(|load| load.id).collect::<Vec<i64>>())?;
                loads::save(db, failed.iter().copied())
            })?;
        }
        report.note_merged(batch.iter().filter(|load| load.status != Status::Staged));
        report.add(batch[0].id, merged);
        Ok(())
    }

    /// Leaves the other loads staged if some have lost rows.
    fn try_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        (batch, extracts): (&mut [Load], &[Extract]),
    ) -> Result<Merged> {
        let plan = planning::make_plan(db, feed, settings, &Tally::sum(batch.iter().map(|load| &load.tally)))?;
        let converter = Converter { zone: settings.zone.clone(), capacity: db.dialect.capacity() };
        let mut staged = Staged::open(db, feed, batch, &converter)?;
        if plan.searches_children()
            || loads::count_in_staging(db, feed.id)?
                > MERGES_WITHOUT_INDEXES * batch.len().max(if settings.has_tables() { 1 } else { 100 })
        {
            staged.index(db)?;
        }
        staged.analyze(db)?;
        let shortfalls = staged.shortfalls(db, batch)?;
        for load in batch.iter_mut() {
            if let Some((table, staged, found)) = shortfalls.get(&load.id) {
                let message = format!("{staged} rows were staged in {table}, but {found} are there now");
                load.fail(refusal(Violation::new("staging", message).hint("load the file again")).into());
            }
        }
        if !shortfalls.is_empty() {
            return Ok(Merged::default());
        }
        if settings.has_tables() && !settings.file.is_for_sync() {
            self.warn_of_paths(db, &plan, &staged)?;
        }
        // History needs times that rise strictly, even if the clock does not.
        let now = match batch.first().filter(|_| self.has_steady_clock) {
            Some(load) => load.id * time::MICROS_PER_SECOND,
            None => time::now().max(loads::last_finished(db, feed.id)?.map_or(0, |last| last + 1)),
        };
        let _task = progress::start("merging", Unit::Rows, || {
            Some(plan.tables.iter().map(|table| staged.rows_for(table)).sum())
        });
        merge::merge(db, feed, &plan, settings, &staged, (batch, extracts), now)
    }

    fn warn_of_paths(&mut self, db: &mut Db, plan: &Plan, staged: &Staged<'_>) -> Result<()> {
        for warning in plan.unmatched.iter().filter(|&warning| self.warned.insert(warning.clone())) {
            tracing::warn!("{warning}");
        }
        let probe = &mut |route: &Route, columns: Vec<usize>| staged.filled_on(db, route, columns);
        let unmapped = plan::unmapped_paths(plan, (staged.layout, &staged.tally), &self.warned, probe)?;
        for path in unmapped.into_iter().filter(|path| self.warned.insert(path.clone())) {
            tracing::warn!("{path} holds data, but no table maps it");
        }
        Ok(())
    }
}
