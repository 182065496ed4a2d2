//! The loader's options and the state that all its phases share.

use std::collections::HashSet;

use crate::destination::database::foresight::Foresight;
use crate::destination::database::merge::Merger;
use crate::destination::database::stagers::Stagers;
use crate::error::Result;
use crate::ingest::{InputFile, Reading};
use crate::shape::plan::Plan;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::ledger::{self, Feed};
use crate::store::stage::{BufferedRows, RowBuffer};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LoadOptions {
    /// Merge as well as stage.
    pub merge: bool,
    /// Load a file even if it has been loaded before.
    pub force: bool,
    /// Load only the records that an earlier load of each file rejected.
    pub retry_rejects: bool,
    /// Give each load a synthetic time, so that the tables come out the same in every run.
    pub has_deterministic_clock: bool,
    /// End the run at a file whose failure is retryable, so that no later file overtakes it.
    pub keeps_order: bool,
}

pub struct Loader<'a> {
    pub(super) db: Db,
    pub(super) reading: &'a Reading,
    pub(super) options: LoadOptions,
    /// The feed of the last group, cached so that its catalog is not read again.
    pub(super) feed: Feed,
    /// The loads of this run, which stay in staging.
    pub(super) this_run: HashSet<i64>,
    pub(super) foresight: Foresight,
    pub(super) merger: Merger,
    /// The written plan that maps the current group.
    pub(super) plan: Option<Plan>,
    /// Buffers the group's mapped rows, if they can be merged without being staged.
    pub(super) holder: Option<RowBuffer>,
    pub(super) has_warned_of_paths: bool,
    /// The user has been warned that a file is skipped although its feed has changed.
    pub(super) has_warned_of_edit: bool,
    /// The remote processes that read the files, if this process does not.
    pub(super) stagers: Option<&'a mut dyn Stagers>,
}

/// The mapped rows of a group that goes to the merge without being staged.
pub(super) struct HeldGroup {
    pub rows: BufferedRows,
    /// The id of the stager lock, which is still held.
    pub stager: i64,
}

impl<'a> Loader<'a> {
    pub fn connect(url: &DbUrl, reading: &'a Reading, options: LoadOptions) -> Result<Self> {
        let mut db = Db::connect(url)?;
        ledger::migrate(&mut db)?;
        Ok(Self::new(db, reading, options))
    }

    /// Creates a loader for a database whose ledger is already migrated.
    pub fn new(mut db: Db, reading: &'a Reading, options: LoadOptions) -> Self {
        db.interrupt = reading.options.selection.interrupt.clone();
        let merger = Merger::new(options.has_deterministic_clock, reading.options.threads);
        Self {
            db,
            reading,
            options,
            feed: Feed::default(),
            this_run: HashSet::new(),
            foresight: Foresight::default(),
            merger,
            plan: None,
            holder: None,
            has_warned_of_paths: false,
            has_warned_of_edit: false,
            stagers: None,
        }
    }

    pub fn db(&mut self) -> &mut Db {
        &mut self.db
    }

    pub fn into_db(self) -> Db {
        self.db
    }

    pub(super) fn with_lock<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let name = self.feed.name.clone();
        self.db.lock(Lock::Feed(&name))?;
        let outcome = work(self);
        let released = self.db.unlock(Lock::Feed(&name));
        outcome.and_then(|value| released.map(|()| value))
    }

    /// Fails the files that follow a failed file which will be retried. The merge then applies the same rule.
    pub(super) fn enforce_order(&mut self, inputs: &mut [InputFile]) {
        if !self.options.keeps_order {
            return;
        }
        let guard = &mut self.merger.order_guard;
        for input in inputs {
            guard.track(&input.load);
            match guard.blocking_problem(&input.load) {
                Some(problem) if input.is_live() => input.fail(problem),
                _ => guard.record_outcome(&input.load),
            }
        }
    }
}
