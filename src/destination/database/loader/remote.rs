//! A run whose files are staged by other processes: the driver's steps, and a stager's.
//!
//! The driver enters the loads and holds their stager's lock. A stager gives a load its `staged_at` once all its rows
//! are there, which tells a later attempt to leave them alone. Only the driver makes it `staged`.

use std::path::PathBuf;

use super::Loader;
use crate::destination::database::grouping::Group;
use crate::destination::database::planning;
use crate::destination::database::stagers::{StagedFile, Stagers};
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Report};
use crate::load::{Load, Status};
use crate::sql::db::Lock;
use crate::store::ledger::{Feed, loads};
use crate::store::stage;
use crate::value::time;

impl<'a> Loader<'a> {
    /// A group has all the files of a survey that can go together, however large.
    pub fn run_with(mut self, stagers: &'a mut dyn Stagers, mut files: &[PathBuf], report: &mut Report) -> Result<()> {
        self.stagers = Some(stagers);
        while !files.is_empty() {
            let mut group = Group::default();
            for input in self.stagers()?.survey(&mut files)? {
                let feed = input.feed_name(self.reading);
                if !group.suits(&input, feed.as_deref()) {
                    self.load_files(std::mem::take(&mut group), report, &mut |_| true)?;
                }
                group.add(input, feed);
            }
            self.load_files(group, report, &mut |_| true)?;
        }
        report.warn_of_unmapped(&self.reading.settings);
        Ok(())
    }

    fn stagers(&mut self) -> Result<&mut (dyn Stagers + 'a)> {
        self.stagers.as_deref_mut().ok_or_else(|| Error::internal("a run has no stagers"))
    }

    pub(super) fn have_staged(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.warn_of_record_path();
        let feed = self.feed.name.clone();
        let staged_files = self.stagers()?.stage(&feed, inputs)?;
        let mut live: Vec<&mut InputFile> = inputs.iter_mut().filter(|input| input.is_live()).collect();
        let stored = self.stored_loads(live.iter().map(|input| input.load.id).collect())?;
        if staged_files.len() != live.len() || stored.iter().any(is_open) {
            return Err(Error::internal("a file has not been staged"));
        }
        for ((input, load), own) in live.iter_mut().zip(stored).zip(staged_files) {
            own.warnings.into_iter().for_each(|warning| input.warnings.add(warning));
            (input.load, input.values, input.mapped_rows) = (load, own.values, own.mapped_rows);
        }
        Ok(())
    }

    /// The inputs have only the ids of their loads. Several attempts at them take turns, and only one's rows stay.
    pub fn stage_for_driver(&mut self, feed: &str, inputs: &mut [InputFile]) -> Result<Vec<StagedFile>> {
        let Some(first) = inputs.first().map(|input| input.load.id) else { return Ok(Vec::new()) };
        self.feed = Feed::named(feed);
        self.db.lock(Lock::Task(first))?;
        let staged = self.attempt(inputs);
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

    fn attempt(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        let ids: Vec<i64> = inputs.iter().map(|input| input.load.id).collect();
        let entered = self.with_lock(|loader| {
            loader.follow_driver()?;
            loader.stored_loads(ids.clone())
        })?;
        if !entered.iter().all(is_open) {
            return self.read(inputs, false);
        }
        self.with_lock(|loader| stage::clear_failed(&mut loader.db, &loader.feed, &ids))?;
        for (input, load) in inputs.iter_mut().zip(entered) {
            input.expected_hash = load.content_hash.clone();
            input.load = load;
        }
        self.stage_files(inputs)?;
        for input in inputs.iter_mut() {
            input.load.staged_at = input.is_live().then(time::now);
        }
        self.with_lock(|loader| {
            // The driver may have died, and another run have failed its loads.
            if !loader.stored_loads(ids.clone())?.iter().all(is_open) {
                return stage::clear_failed(&mut loader.db, &loader.feed, &ids);
            }
            loads::save(&mut loader.db, inputs.iter().map(|input| &input.load))
        })
    }

    /// Takes the feed's catalog and plan as the driver has left them.
    fn follow_driver(&mut self) -> Result<()> {
        self.feed.refresh(&mut self.db)?;
        let settings = &self.reading.settings;
        if settings.has_tables() {
            self.plan = Some(planning::trial_plan(&mut self.db, &self.feed, &self.feed.catalog.layout, settings)?);
        }
        Ok(())
    }

    /// In the order of the ids, which rise.
    fn stored_loads(&mut self, ids: Vec<i64>) -> Result<Vec<Load>> {
        let mut stored = Vec::new();
        for some in ids.chunks(5000) {
            stored.extend(loads::with_ids(&mut self.db, some)?);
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

/// Whether no attempt at it has come to its end.
fn is_open(load: &Load) -> bool {
    load.status == Status::Staging && load.staged_at.is_none()
}

pub(super) fn prevalidate(stagers: &mut dyn Stagers, inputs: &mut [InputFile]) -> Result<()> {
    let verdicts = stagers.validate(inputs)?;
    for (input, verdict) in inputs.iter_mut().filter(|input| input.is_live()).zip(verdicts) {
        verdict.into_iter().for_each(|problems| input.load.fail(problems));
    }
    Ok(())
}
