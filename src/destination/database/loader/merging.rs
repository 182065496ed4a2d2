//! Adds a group's files to the report and has them merged.
//!
//! `load` hands the rows of a written plan straight to the merge, and stages them only if they cannot be merged at
//! once. Until then no other process could do the merge, so the load stays `staging` in the ledger, and after a crash
//! its file is simply loaded again.

use super::state::{HeldGroup, Loader};
use crate::destination::database::merge::with_staged_advice;
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Report};
use crate::load::{Load, Status};
use crate::shape::account::ValueCounter;
use crate::shape::feed::Staging;
use crate::sql::db::Lock;
use crate::store::ledger::{loads, rejects};
use crate::store::stage::{self, BufferedRows};

/// The work that remains for a group whose files are in the report.
#[derive(Default)]
struct PendingMerge {
    /// The last load that must be merged before the run continues.
    awaited: Option<i64>,
    staged: Vec<i64>,
    /// The value counts of each load, by load id.
    accounts: Vec<(i64, ValueCounter)>,
}

impl Loader<'_> {
    pub(super) fn merge_group(
        &mut self,
        held: Option<HeldGroup>,
        inputs: Vec<InputFile>,
        report: &mut Report,
    ) -> Result<()> {
        let pending = match held {
            Some(held) => self.merge_held(held, inputs, report)?,
            None => self.report_group(inputs, report),
        };
        if self.options.merge && self.feed.id != 0 {
            self.merger.merge_feed(&mut self.db, &mut self.feed, pending.awaited, &pending.staged, report)?;
            self.recount_values(pending.accounts, report)?;
        }
        Ok(())
    }

    fn merge_held(&mut self, held: HeldGroup, mut inputs: Vec<InputFile>, report: &mut Report) -> Result<PendingMerge> {
        let pending = self.with_lock(|loader| {
            loader.finish_staging(&mut inputs)?;
            let registered = inputs.iter().map(|input| input.load.clone()).filter(|load| load.id != 0);
            let (mut staged, ended): (Vec<Load>, Vec<Load>) =
                registered.partition(|load| load.status == Status::Staged);
            loads::save(&mut loader.db, ended.iter())?;
            let pending = loader.report_group(inputs, report);

            let Self { db, feed, reading, merger, .. } = loader;
            let merged = merger.merge_held(db, feed, &reading.settings, &held.rows, &mut staged, report);
            staged.retain(|load| load.status == Status::Staged);
            match (merged, loader.stage_held(&held.rows, &staged)) {
                (Ok(()), stored) => stored.map(|()| pending),
                (Err(error), Ok(())) if !staged.is_empty() => Err(with_staged_advice(error, &staged[0])),
                (Err(error), _) => Err(error),
            }
        });
        let released = self.db.unlock(Lock::Stager(held.stager));
        pending.and_then(|pending| released.map(|()| pending))
    }

    fn stage_held(&mut self, rows: &BufferedRows, staged: &[Load]) -> Result<()> {
        if staged.is_empty() {
            return Ok(());
        }
        let plan = self.plan.as_ref().ok_or_else(|| Error::internal("mapped rows have no plan"))?;
        stage::run(&mut self.db, &self.feed, |sink| {
            staged.iter().try_for_each(|load| rows.send(plan, load.id, sink))?;
            Ok(((), 0..0))
        })?;
        loads::save(&mut self.db, staged.iter())
    }

    fn report_group(&self, inputs: Vec<InputFile>, report: &mut Report) -> PendingMerge {
        let mut pending = PendingMerge::default();
        for mut input in inputs {
            if input.load.status == Status::Staged {
                self.report_staged(&input, report);
                pending.awaited = pending.awaited.max(Some(input.load.id));
                pending.staged.push(input.load.id);
                pending.accounts.extend(input.account.take().map(|account| (input.load.id, account)));
            } else {
                // A skipped file may repeat a load that a crash left unmerged.
                pending.awaited = pending.awaited.max(input.load.repeat_of);
            }
            report.files.push(input.report());
        }
        pending
    }

    /// Recounts the values of loads with rejects, since the merge may have rejected more records.
    fn recount_values(&mut self, accounts: Vec<(i64, ValueCounter)>, report: &mut Report) -> Result<()> {
        for (load_id, mut account) in accounts {
            if let Some(file) = report.file(load_id).filter(|file| file.rejected_records > 0) {
                file.set_values(account.values(&rejects::ordinals(&mut self.db, load_id)?)?);
            }
        }
        Ok(())
    }

    fn report_staged(&self, input: &InputFile, report: &mut Report) {
        let mut add = |table: String, rows: u64| *report.staged.entry(table).or_default() += rows;
        match (self.reading.settings.staging, &self.plan) {
            (Staging::Mapped, Some(plan)) => {
                for (table, rows) in plan.rows_by_table(&input.mapped_rows) {
                    add(table.to_string(), rows);
                }
            }
            _ => {
                let tables = &self.feed.catalog.layout.tables;
                for (&table, tally) in &input.load.tally.0 {
                    add(tables[table].staging_name.clone(), tally.rows);
                }
            }
        }
    }
}
