//! Takes one group's files from their admission to their staged rows.

use super::Loader;
use super::holding::HeldGroup;
use crate::command::input_file::{InputFile, scan_all};
use crate::command::load::admission;
use crate::command::planning;
use crate::command::side_by_side::shred_all;
use crate::error::{Error, Result};
use crate::read::model::Model;
use crate::shape::feed::Staging;
use crate::shape::shred::{Blueprint, Shredder};
use crate::shape::sink::{NullSink, Sink};
use crate::store::db::Lock;
use crate::store::ledger::{Status, loads};
use crate::store::stage;
use crate::value::{Converter, time};

/// Where a file's rows go.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Staging,
    /// They are staged already, and only what there is to say of the file is wanted.
    Nowhere,
}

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
        let shredded = if self.stagers.is_some() { self.have_staged(inputs) } else { self.shred_by_halves(inputs) };
        if let Some((holder, plan)) = self.holder.take().zip(self.plan.as_ref()).filter(|_| shredded.is_ok()) {
            return Ok(Some(HeldGroup { rows: holder.finish(plan), stager }));
        }
        let staged = shredded.and_then(|()| self.with_lock(|loader| loader.mark_staged(inputs)));
        staged.and(self.db.unlock(Lock::Stager(stager))).map(|()| None)
    }

    /// Where the database refuses a staged row, each half of the files is staged by itself, until one file fails alone.
    pub(super) fn shred_by_halves(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        let reason = match self.shred(inputs, Destination::Staging) {
            Err(Error::Data(reason)) => reason,
            other => return other,
        };
        // The rows that are held so far would stand twice.
        self.holder = None;
        let live: Vec<i64> = inputs.iter().filter(|input| input.is_live()).map(|input| input.load.id).collect();
        self.with_lock(|loader| stage::clear_failed(&mut loader.db, &loader.feed, &live))?;
        if inputs.len() == 1 {
            inputs
                .iter_mut()
                .filter(|input| input.is_live())
                .for_each(|input| input.fail(Error::Data(reason.clone()).to_problem()));
            return Ok(());
        }
        let (first, second) = inputs.split_at_mut(inputs.len() / 2);
        self.shred_by_halves(first)?;
        self.shred_by_halves(second)
    }

    pub(super) fn doubt_record(&mut self, model: &Model) {
        if let Some(doubt) = self.reading.doubt_about_record(model).filter(|_| !self.has_doubted_record) {
            tracing::warn!("{doubt}");
            self.has_doubted_record = true;
        }
    }

    pub(super) fn shred(&mut self, inputs: &mut [InputFile], destination: Destination) -> Result<()> {
        let reading = self.reading;
        let model = &*reading.model_for(&self.feed.catalog.shapes);
        self.doubt_record(model);
        let catalog = &self.feed.catalog;
        let (settings, layout, plan) = (&reading.settings, &catalog.layout, self.plan.as_ref());
        let converter = &Converter { zone: settings.zone.clone(), capacity: self.db.capacity() };
        let extra_columns = plan.and_then(|plan| planning::extra_columns(plan, layout, settings));
        let mut produce = |sink: &mut dyn Sink| {
            let blueprint =
                Blueprint { model, layout, plan, fold: None, settings, options: &reading.options, converter };
            let mut shredder = Shredder::new(blueprint, sink)?;
            let mut live = inputs.iter_mut().filter(|input| input.is_live());
            shred_all(
                std::slice::from_mut(&mut shredder),
                reading.options.threads,
                |give| live.try_for_each(|input| give(0, input)),
                |_, _, input: &mut InputFile, shredded| {
                    input.take(shredded);
                    input.correct_warnings(extra_columns.as_ref());
                    if let (Staging::Mapped, Some(plan)) = (settings.staging, plan) {
                        input.load.staged_rows = plan.rows_by_table(&input.mapped_rows).map(|(_, rows)| rows).sum();
                    }
                    Ok(())
                },
            )?;
            Ok(((), shredder.finish()?))
        };
        match destination {
            Destination::Staging => stage::run_holding(&mut self.db, &self.feed, self.holder.as_mut(), produce),
            Destination::Nowhere => produce(&mut NullSink).map(drop),
        }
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
