//! `load` hands the rows of a written plan straight to its merge.
//!
//! They are staged only if they cannot be merged at once. Until one or the other has happened, no other process could
//! do the merge, so the load stays `staging` in the ledger, and after a crash its file is simply loaded again.

use super::{Loader, Reported};
use crate::destination::database::merge::stays_staged;
use crate::error::{Error, Result};
use crate::ingest::{InputFile, Report};
use crate::load::{Load, Status};
use crate::sql::db::Lock;
use crate::store::ledger::loads;
use crate::store::stage::{self, Held, Holder};

pub(super) struct HeldGroup {
    pub rows: Held,
    /// Its lock is still held.
    pub stager: i64,
}

impl Loader<'_> {
    /// A merge in chunks must be resumable, and a retry is merged by itself.
    pub(super) fn new_holder(&self) -> Option<Holder> {
        let plan = self.plan.as_ref()?;
        let needs_log = self.options.retry_rejects || !plan.families.is_empty();
        let merges_at_once = self.options.merge && self.stagers.is_none() && !needs_log;
        (merges_at_once || self.db.refuses_ddl()).then(|| Holder::new(plan))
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
        let plan = self.plan.as_ref().ok_or_else(|| Error::internal("mapped rows have no plan"))?;
        stage::run(&mut self.db, &self.feed, |sink| {
            staged.iter().try_for_each(|load| rows.send(plan, load.id, sink))?;
            Ok(((), 0..0))
        })?;
        loads::save(&mut self.db, staged.iter())
    }
}
