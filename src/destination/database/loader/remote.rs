//! Loads on a cluster: the driver's steps, and the steps of each remote stager.
//!
//! The driver registers the loads and holds their stager lock. A stager sets a load's `staged_at` once all its rows are
//! stored, which tells a later attempt to leave them alone. Only the driver sets the status to `staged`.

use super::state::Loader;
use crate::destination::database::foresight::Foresight;
use crate::destination::database::grouping::FileGroup;
use crate::destination::database::planning;
use crate::destination::database::stagers::{StagedFile, Stagers};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Report};
use crate::load::{Load, Status};
use crate::read::input::Input;
use crate::sql::db::Lock;
use crate::store::ledger::{Feed, loads};
use crate::store::stage;
use crate::value::time;

impl<'a> Loader<'a> {
    /// Runs as the driver. A group takes all compatible files of a survey, with no size limit.
    pub fn run_with(mut self, stagers: &'a mut dyn Stagers, mut files: &[Input], report: &mut Report) -> Result<()> {
        self.stagers = Some(stagers);
        let mut foreseen = Vec::new();
        while !files.is_empty() {
            for mut group in FileGroup::compatible(self.stagers()?.survey(&mut files)?, self.reading) {
                if Foresight::is_needed(self.reading) {
                    self.foresee_group(&mut group)?;
                    foreseen.push(group);
                } else {
                    self.load_files(group, report, &mut |_| true)?;
                }
            }
        }
        for group in foreseen {
            self.load_files(group, report, &mut |_| true)?;
        }
        report.warn_of_unmapped(&self.reading.settings);
        Ok(())
    }

    fn stagers(&mut self) -> Result<&mut (dyn Stagers + 'a)> {
        self.stagers.as_deref_mut().ok_or_else(|| Error::internal("a run has no stagers"))
    }

    pub(super) fn stage_remotely(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.warn_of_paths();
        let feed = self.feed.name.clone();
        let staged_files = self.stagers()?.stage(&feed, inputs)?;
        let mut live: Vec<&mut InputFile> = inputs.iter_mut().filter(|input| input.is_live()).collect();
        let ids: Vec<i64> = live.iter().map(|input| input.load.id).collect();
        let stored = self.stored_loads(&ids)?;
        if staged_files.len() != live.len() || stored.iter().any(is_unfinished) {
            return Err(Error::internal("a file has not been staged"));
        }
        for ((input, load), staged) in live.iter_mut().zip(stored).zip(staged_files) {
            staged.warnings.into_iter().for_each(|warning| input.warnings.add(warning));
            input.load = load;
            input.values = staged.values;
            input.mapped_rows = staged.mapped_rows;
        }
        Ok(())
    }

    /// Runs as a stager, for inputs that carry only their load ids. A lock serializes concurrent attempts at the same
    /// inputs, and the rows of only one attempt are kept.
    pub fn stage_for_driver(&mut self, feed: &str, inputs: &mut [InputFile]) -> Result<Vec<StagedFile>> {
        let Some(first) = inputs.first().map(|input| input.load.id) else { return Ok(Vec::new()) };
        self.feed = Feed::named(feed);
        self.db.lock(Lock::Task(first))?;
        let staged = self.attempt_staging(inputs);
        staged.and(self.db.unlock(Lock::Task(first)))?;
        let describe = |input: &mut InputFile| StagedFile {
            load_id: input.load.id,
            rejected_records: input.load.rejected_records,
            warnings: [std::mem::take(&mut input.warnings).into_list(), input.source.warnings()].concat(),
            values: std::mem::take(&mut input.values),
            mapped_rows: std::mem::take(&mut input.mapped_rows),
        };
        Ok(inputs.iter_mut().map(describe).collect())
    }

    fn attempt_staging(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        let ids: Vec<i64> = inputs.iter().map(|input| input.load.id).collect();
        let registered = self.with_lock(|loader| {
            loader.reload_feed()?;
            loader.stored_loads(&ids)
        })?;
        if !registered.iter().all(is_unfinished) {
            return self.read(inputs, false);
        }
        self.with_lock(|loader| stage::clear_failed(&mut loader.db, &loader.feed, &ids))?;
        for (input, load) in inputs.iter_mut().zip(registered) {
            input.expected_hash = load.content_hash.clone();
            input.load = load;
        }
        self.stage_files(inputs)?;
        for input in inputs.iter_mut() {
            input.load.staged_at = input.is_live().then(time::now);
        }
        self.with_lock(|loader| {
            // The driver may have died, and another run may have failed its loads.
            if !loader.stored_loads(&ids)?.iter().all(is_unfinished) {
                return stage::clear_failed(&mut loader.db, &loader.feed, &ids);
            }
            loads::save(&mut loader.db, inputs.iter().map(|input| &input.load))
        })
    }

    /// Reads the catalog that the driver has stored, and compiles the plan from it.
    fn reload_feed(&mut self) -> Result<()> {
        self.feed.refresh(&mut self.db)?;
        let settings = &self.reading.settings;
        if settings.has_tables() {
            self.plan = Some(planning::trial_plan(&mut self.db, &self.feed, &self.feed.catalog.layout, settings)?);
        }
        Ok(())
    }

    /// Reads the loads with these ascending ids, in the same order.
    fn stored_loads(&mut self, ids: &[i64]) -> Result<Vec<Load>> {
        let mut stored = Vec::new();
        for chunk in ids.chunks(5000) {
            stored.extend(loads::with_ids(&mut self.db, chunk)?);
        }
        stored.sort_by_key(|load| load.id);
        if stored.len() != ids.len() {
            return Err(Error::Usage(
                "the driver's loads are not in the ledger that an executor has reached".to_owned(),
            ));
        }
        Ok(stored)
    }
}

/// Whether no attempt at staging the load has finished.
fn is_unfinished(load: &Load) -> bool {
    load.status == Status::Staging && load.staged_at.is_none()
}
