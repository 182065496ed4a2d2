//! Stages one group of files: admits them, reads their rows and marks their loads as staged.

use super::state::{HeldGroup, Loader};
use crate::destination::database::admission;
use crate::destination::database::staging::stage_files;
use crate::error::{Error, Result};
use crate::ingest::{Bisection, FeedTarget, InputFile, bisect, scan_all};
use crate::load::Status;
use crate::sql::db::Lock;
use crate::store::ledger::loads;
use crate::store::stage::{self, RowBuffer};
use crate::value::{Converter, time};

impl Loader<'_> {
    /// Stages a group. If the rows are returned instead, the files' outcomes are not in the ledger yet.
    pub(super) fn stage_group(&mut self, inputs: &mut [InputFile]) -> Result<Option<HeldGroup>> {
        self.feed.find(&mut self.db)?;
        admission::check_settings(&mut self.db, &self.feed, &self.reading.settings)?;
        self.skip_repeats(inputs)?;
        self.foresight.mark_covered(&self.feed.name, inputs);
        scan_all(inputs.iter_mut(), self.reading)?;
        let stager = self.admit(inputs)?;
        self.enforce_order(inputs);
        let Some(stager) = stager else { return Ok(None) };
        self.holder = self.new_holder();
        let shredded = if self.stagers.is_some() { self.stage_remotely(inputs) } else { self.stage_files(inputs) };
        if let Some(holder) = self.holder.take()
            && let Some(plan) = &self.plan
            && shredded.is_ok()
        {
            return Ok(Some(HeldGroup { rows: holder.finish(plan), stager }));
        }
        let staged = shredded.and_then(|()| self.with_lock(|loader| loader.mark_staged(inputs)));
        staged.and(self.db.unlock(Lock::Stager(stager))).map(|()| None)
    }

    /// Creates a row buffer if staging can be skipped. A chunked merge needs staged rows to resume from, and a retry is
    /// merged separately.
    fn new_holder(&self) -> Option<RowBuffer> {
        let plan = self.plan.as_ref()?;
        let needs_log = self.options.retry_rejects || !plan.families.is_empty();
        let merges_at_once = self.options.merge && self.stagers.is_none() && !needs_log;
        (merges_at_once || self.db.refuses_ddl()).then(|| RowBuffer::new(plan))
    }

    /// Stages the rows. If the database refuses one, the files are bisected until one file fails alone.
    pub(super) fn stage_files(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.warn_of_paths();
        bisect(inputs.len(), |part| {
            let inputs = &mut inputs[part];
            let reason = match self.read(inputs, true) {
                Err(Error::Data(reason)) => reason,
                other => return other.map(|()| Bisection::Continue),
            };
            // Reading the files again would duplicate the rows that are buffered so far.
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

    pub(super) fn warn_of_paths(&mut self) {
        if self.has_warned_of_paths {
            return;
        }
        for warning in self.reading.path_warnings(&self.feed.catalog.shapes) {
            tracing::warn!("{warning}");
            self.has_warned_of_paths = true;
        }
    }

    /// Reads the live files. If `stages_rows` is false, the rows are discarded and only the reports are filled.
    pub(super) fn read(&mut self, inputs: &mut [InputFile], stages_rows: bool) -> Result<()> {
        let reading = self.reading;
        let feed =
            FeedTarget { catalog: &self.feed.catalog, plan: self.plan.as_ref(), fold: None, takes_elements: true };
        let converter = &Converter { zone: reading.settings.zone.clone(), capacity: self.db.capacity() };
        if !stages_rows {
            stage_files(reading, feed, converter, None, inputs)?;
            return Ok(());
        }
        stage::run_buffering(&mut self.db, &self.feed, self.holder.as_mut(), |sink| {
            Ok(((), stage_files(reading, feed, converter, Some(sink), inputs)?))
        })
    }

    fn mark_staged(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.finish_staging(inputs)?;
        loads::save(&mut self.db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))
    }

    /// Sets each load's final staging status. Duplicates are checked again, since another process may have staged the
    /// same content meanwhile.
    pub(super) fn finish_staging(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        self.skip_repeats(inputs)?;
        self.enforce_order(inputs);
        let mut discarded = Vec::new();
        for input in inputs.iter_mut().filter(|input| input.load.in_staging) {
            if input.is_live() {
                input.load.status = Status::Staged;
                input.load.staged_at = Some(time::now());
            } else {
                input.load.in_staging = false;
                discarded.push(input.load.id);
            }
        }
        stage::clear_failed(&mut self.db, &self.feed, &discarded)
    }
}
