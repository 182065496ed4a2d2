//! Takes one group's files from their admission to their staged rows.

use super::Loader;
use super::holding::HeldGroup;
use crate::destination::database::admission;
use crate::destination::database::staging::stage_files;
use crate::error::{Error, Result};
use crate::ingest::{Bisection, FeedTarget, InputFile, bisect, scan_all};
use crate::load::Status;
use crate::sql::db::Lock;
use crate::store::ledger::loads;
use crate::store::stage;
use crate::value::{Converter, time};

impl Loader<'_> {
    /// Where it returns the rows, the ledger has yet to hear how the files have ended.
    pub(super) fn stage_group(&mut self, inputs: &mut [InputFile]) -> Result<Option<HeldGroup>> {
        self.feed.find(&mut self.db)?;
        admission::check_settings(&mut self.db, &self.feed, &self.reading.settings)?;
        self.skip_repeats(inputs)?;
        scan_all(inputs, self.reading)?;
        let stager = self.admit(inputs)?;
        self.keep_turns(inputs);
        let Some(stager) = stager else { return Ok(None) };
        self.holder = self.new_holder();
        let shredded = if self.stagers.is_some() { self.have_staged(inputs) } else { self.stage_files(inputs) };
        if let Some((holder, plan)) = self.holder.take().zip(self.plan.as_ref()).filter(|_| shredded.is_ok()) {
            return Ok(Some(HeldGroup { rows: holder.finish(plan), stager }));
        }
        let staged = shredded.and_then(|()| self.with_lock(|loader| loader.mark_staged(inputs)));
        staged.and(self.db.unlock(Lock::Stager(stager))).map(|()| None)
    }

    /// Where the database refuses a staged row, the files are bisected until one fails alone.
    pub(super) fn stage_files(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.warn_of_record_path();
        bisect(inputs.len(), |part| {
            let inputs = &mut inputs[part];
            let reason = match self.read(inputs, true) {
                Err(Error::Data(reason)) => reason,
                other => return other.map(|()| Bisection::Continue),
            };
            // The rows that are held so far would stand twice.
            self.holder = None;
            let live: Vec<i64> = inputs.iter().filter(|input| input.is_live()).map(|input| input.load.id).collect();
            self.with_lock(|loader| stage::clear_failed(&mut loader.db, &loader.feed, &live))?;
            let [input] = inputs else { return Ok(Bisection::Halve) };
            if input.is_live() {
                input.fail(Error::Data(reason).to_problem());
            }
            Ok(Bisection::Continue)
        })
    }

    pub(super) fn warn_of_record_path(&mut self) {
        if !self.has_doubted_record
            && let Some(warning) = self.reading.doubt_about_record(&self.feed.catalog.shapes)
        {
            tracing::warn!("{warning}");
            self.has_doubted_record = true;
        }
    }

    /// Reads the live files. Unless it `stages_rows`, only what there is to say of each is wanted.
    pub(super) fn read(&mut self, inputs: &mut [InputFile], stages_rows: bool) -> Result<()> {
        let reading = self.reading;
        let feed = FeedTarget { catalog: &self.feed.catalog, plan: self.plan.as_ref(), fold: None };
        let converter = &Converter { zone: reading.settings.zone.clone(), capacity: self.db.capacity() };
        if !stages_rows {
            return stage_files(reading, feed, converter, None, inputs).map(drop);
        }
        stage::run_holding(&mut self.db, &self.feed, self.holder.as_mut(), |sink| {
            Ok(((), stage_files(reading, feed, converter, Some(sink), inputs)?))
        })
    }

    fn mark_staged(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.conclude_staging(inputs)?;
        loads::save(&mut self.db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))
    }

    /// Another process may have staged the same content meanwhile, so the test for a repeat is made again.
    pub(super) fn conclude_staging(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.skip_repeats(inputs)?;
        self.keep_turns(inputs);
        let mut discarded = Vec::new();
        for input in inputs.iter_mut().filter(|input| input.load.in_staging) {
            if input.is_live() {
                (input.load.status, input.load.staged_at) = (Status::Staged, Some(time::now()));
            } else {
                input.load.in_staging = false;
                discarded.push(input.load.id);
            }
        }
        stage::clear_failed(&mut self.db, &self.feed, &discarded)
    }
}
