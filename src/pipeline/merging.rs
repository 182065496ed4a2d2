//! Merges a feed's staged loads in order, each by the feed that it was staged with.

use super::Report;
use super::loader::PAUSE;
use crate::db::{Db, DbUrl, Lock};
use crate::error::{Error, Result};
use crate::feed::Settings;
use crate::layout::{Layout, Tally};
use crate::ledger::{self, Feed, Load, Status, loads};
use crate::merge::{self, Staged};
use crate::plan::{self, Mode};
use crate::problem::{Position, Violation};
use crate::value::Converter;
use crate::{evolve, stage};

const MOST_LOADS: usize = 1000;

/// The `merge` command: every feed's staged loads, or those of the feed with this name.
pub fn merge_all(url: &DbUrl, name: Option<&str>, report: &mut Report) -> Result<()> {
    let Some(mut db) = super::status::open_existing(url)? else { return Ok(()) };
    let mut merger = Merger::default();
    for feed in Feed::with_pending_loads(&mut db)?.iter().filter(|feed| name.is_none_or(|name| name == *feed)) {
        merger.merge_feed(&mut db, &mut Feed::named(feed), None, &[], report)?;
    }
    Ok(())
}

/// Refuses settings that could not be merged with this layout.
pub(super) fn check_plan(_db: &mut Db, feed: &Feed, layout: &Layout, _settings: &Settings) -> Result<()> {
    let parents = layout.parents();
    let has_main_table =
        |table: &usize| layout.roots.contains(table) || parents[*table].iter().any(|(_, folded)| !folded);
    match (0..layout.tables.len()).filter(has_main_table).find_map(|table| layout.broken_fold(table)) {
        Some(reason) => Err(Error::Usage(format!(
            "the tables of the feed {} cannot follow this XSD: {reason}; load it as a new feed with --name and --prefix, or map it with [tables] in a --feed file",
            feed.name
        ))),
        None => Ok(()),
    }
}

#[derive(Default)]
pub(super) struct Merger {}

impl Merger {
    /// Waits for loads that others are staging if they come before `awaited`. `own` are this run's staged loads.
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
        let is_open = |id: &i64| {
            report
                .files
                .iter()
                .rev()
                .find(|file| file.load_id == Some(*id))
                .is_some_and(|file| file.status == Status::Staged)
        };
        let open: Vec<i64> = own.iter().copied().filter(is_open).collect();
        loads::with_ids(db, &open)?.iter().for_each(|load| report.note_merged(load));
        Ok(())
    }

    /// Merges up to the first load that is still being staged, and returns that one's id.
    fn merge_waiting(&mut self, db: &mut Db, feed: &mut Feed, report: &mut Report) -> Result<Option<i64>> {
        feed.refresh(db)?;
        let unfinished = stage::recover(db, feed)?;
        loop {
            let mut waiting = loads::with_status(db, feed.id, Status::Staged, MOST_LOADS)?;
            waiting.retain(|load| unfinished.is_none_or(|unfinished| load.id < unfinished));
            if waiting.is_empty() {
                return Ok(unfinished);
            }
            for alike in waiting.chunk_by_mut(|a, b| a.settings_hash == b.settings_hash) {
                let settings = feed.settings(db, alike[0].settings_hash.as_deref().unwrap_or_default())?;
                self.merge_batch(db, feed, &settings, alike, report)?;
                if alike.iter().any(|load| load.status == Status::Staged) {
                    break;
                }
            }
        }
    }

    /// Leaves the other loads staged if some have lost rows.
    fn merge_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        batch: &mut [Load],
        report: &mut Report,
    ) -> Result<()> {
        match self.try_batch(db, feed, settings, batch, report) {
            Err(Error::Usage(reason) | Error::Data(reason)) => {
                batch
                    .iter_mut()
                    .for_each(|load| load.fail(Violation::new("merge", &reason).at(Position::default(), "").into()));
            }
            other => other?,
        }
        let failed = batch.iter().filter(|load| load.status == Status::Failed);
        db.transaction(|db| {
            failed.clone().try_for_each(|load| ledger::rejects::delete(db, &[load.id]))?;
            loads::save(db, failed)
        })?;
        batch.iter().filter(|load| load.status != Status::Staged).for_each(|load| report.note_merged(load));
        Ok(())
    }

    fn try_batch(
        &mut self,
        db: &mut Db,
        feed: &mut Feed,
        settings: &Settings,
        batch: &mut [Load],
        report: &mut Report,
    ) -> Result<()> {
        let mut catalog = feed.catalog.clone();
        let plan = plan::default_plan(
            &mut catalog.layout,
            &Tally::sum(batch.iter().map(|load| &load.tally)),
            settings.foreign_keys,
        );
        for table in &plan.tables {
            let (Mode::Copy { parents }, Some(stored)) =
                (&table.mode, catalog.layout.main_tables.get_mut(&table.spec.name.name))
            else {
                continue;
            };
            if parents.len() > 1 && !std::mem::replace(&mut stored.names_parents, true) {
                let table = evolve::ensure_table(db, feed, &table.spec)?;
                evolve::name_parents(db, &table, parents)?;
            }
        }
        feed.save(db, catalog, |_| Ok(()))?;
        let converter = Converter { zone: settings.zone.clone(), capacity: db.dialect.capacity() };
        let staged = Staged::open(db, feed, batch, &converter)?;
        staged.analyze(db)?;
        let shortfalls = staged.shortfalls(db, batch)?;
        for load in batch.iter_mut() {
            if let Some((table, staged, found)) = shortfalls.get(&load.id) {
                let message = format!("{staged} rows were staged in {table}, but {found} are there now");
                load.fail(
                    Violation::new("staging", message).hint("load the file again").at(Position::default(), "").into(),
                );
            }
        }
        if shortfalls.is_empty() {
            for (table, counts) in merge::merge(db, feed, &plan, &staged, batch)? {
                *report.tables.entry(table).or_default() += counts;
            }
        }
        Ok(())
    }
}
