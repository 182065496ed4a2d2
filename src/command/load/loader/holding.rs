//! `load` hands the rows of a written plan straight to its merge.
//!
//! They are staged only if they cannot be merged at once. Until one or the other has happened, no other process could
//! do the merge, so the load stays `staging` in the ledger, and after a crash its file is simply loaded again.

use super::{Loader, Reported};
use crate::command::Report;
use crate::command::input_file::InputFile;
use crate::command::merge::stays_staged;
use crate::error::{Error, Result};
use crate::shape::sink::Sink;
use crate::store::db::Lock;
use crate::store::ledger::{Load, Status, loads};
use crate::store::stage::{self, Held, Holder};

pub(super) struct HeldGroup {
    pub rows: Held,
    /// Its lock is still held.
    pub stager: i64,
}

impl Loader<'_> {
    /// A merge in chunks must be resumable, and a retry is merged by itself.
    pub(super) fn new_holder(&self) -> Option<Holder> {
        let merges_at_once = self.options.merge && !self.options.retry_rejects && self.stagers.is_none();
        let plan = self.plan.as_ref().filter(|plan| plan.families.is_empty())?;
        merges_at_once.then(|| Holder::new(plan))
    }

    pub(super) fn merge_held(
        &mut self,
        held: HeldGroup,
        mut inputs: Vec<InputFile>,
        report: &mut Report,
    ) -> Result<Reported> {
        let reported = self.with_lock(|loader| {
            loader.conclude_staging(&mut inputs)?;
            let entered = inputs.iter().map(|input| input.load.clone()).filter(|load| load.id != 0);
            let (mut staged, ended): (Vec<Load>, Vec<Load>) = entered.partition(|load| load.status == Status::Staged);
            loads::save(&mut loader.db, ended.iter())?;
            let reported = loader.report_group(inputs, report);

            let Self { db, feed, reading, merger, .. } = loader;
            let merged = merger.merge_held(db, feed, &reading.settings, &held.rows, &mut staged, report);
            staged.retain(|load| load.status == Status::Staged);
            match (merged, loader.stage_held(&held.rows, &staged)) {
                (Ok(()), stored) => stored.map(|()| reported),
                (Err(error), Ok(())) if !staged.is_empty() => Err(stays_staged(error, &staged[0])),
                (Err(error), _) => Err(error),
            }
        });
        let released = self.db.unlock(Lock::Stager(held.stager));
        reported.and_then(|reported| released.map(|()| reported))
    }

    fn stage_held(&mut self, rows: &Held, staged: &[Load]) -> Result<()> {
        if staged.is_empty() {
            return Ok(());
        }
        let plan = self.plan.as_ref().ok_or_else(|| Error::broken("mapped rows have no plan"))?;
        stage::run(&mut self.db, &self.feed, |sink: &mut dyn Sink| {
            staged.iter().try_for_each(|load| rows.send(plan, load.id, sink))?;
            Ok(((), 0..0))
        })?;
        loads::save(&mut self.db, staged.iter())
    }
}
