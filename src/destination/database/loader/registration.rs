//! Prepares a group for staging: skips duplicates, extends the catalog and registers the loads in the ledger.

use super::state::Loader;
use crate::destination::database::admission::{self, Admission};
use crate::destination::database::repeats::{adopt_content_only_hashes, find_retries, skip_repeats};
use crate::destination::database::stagers::prevalidate_remotely;
use crate::destination::database::staging::prevalidate;
use crate::destination::database::waiting::Wait;
use crate::error::Result;
use crate::ingest::InputFile;
use crate::sql::db::Lock;
use crate::store::ledger::loads;
use crate::store::ledger::runs::{self, RunContext};

impl Loader<'_> {
    pub(super) fn skip_repeats(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        adopt_content_only_hashes(&mut self.db, self.feed.id, inputs, self.options.retry_rejects)?;
        if self.options.retry_rejects {
            find_retries(&mut self.db, &self.feed, inputs, &self.reading.settings)
        } else if self.options.force {
            Ok(())
        } else {
            let advice = skip_repeats(&mut self.db, &self.feed, inputs, &self.reading.settings)?;
            if !self.has_warned_of_edit
                && let Some(advice) = advice
            {
                tracing::warn!("{advice}");
                self.has_warned_of_edit = true;
            }
            Ok(())
        }
    }

    /// Extends the catalog and registers the files. Returns the id of the stager lock, if any file is to be staged.
    pub(super) fn admit(&mut self, inputs: &mut [InputFile]) -> Result<Option<i64>> {
        // Without an XSD, the scan has already read each file in full.
        let mut are_valid = !self.reading.settings.has_xsd();
        let mut wait = Wait::default();
        loop {
            let mut stager = None;
            let admission = self.with_lock(|loader| {
                let admission = loader.grow_catalog(inputs, are_valid)?;
                if let Admission::Granted(_) = admission {
                    stager = loader.register(inputs, Some(loader.feed.id).filter(|&id| id != 0))?;
                }
                Ok(admission)
            })?;
            match admission {
                Admission::Granted(plan) => {
                    self.plan = plan;
                    return Ok(stager);
                }
                Admission::OthersAreStaging(load_id) => wait.pause(&mut self.db, load_id)?,
                Admission::NameTaken => {}
                Admission::Unvalidated => {
                    match &mut self.stagers {
                        Some(stagers) => prevalidate_remotely(*stagers, inputs)?,
                        None => prevalidate(self.reading, inputs)?,
                    }
                    are_valid = true;
                }
            }
        }
    }

    fn grow_catalog(&mut self, inputs: &mut [InputFile], are_valid: bool) -> Result<Admission> {
        if !inputs.iter().any(InputFile::is_live) {
            return Ok(Admission::Granted(None));
        }
        admission::grow_catalog(
            &mut self.db,
            &mut self.feed,
            self.reading,
            inputs,
            &self.foresight,
            are_valid,
            &self.this_run,
        )
    }

    /// Inserts a ledger row for each file that needs one. If any file is live, takes a stager lock and returns its id.
    pub(super) fn register(&mut self, inputs: &mut [InputFile], feed_id: Option<i64>) -> Result<Option<i64>> {
        let count = inputs.iter().filter(|input| input.needs_ledger_row()).count();
        if count == 0 {
            return Ok(None);
        }
        let first = loads::allocate_ids(&mut self.db, count)?;
        let stager = inputs.iter().any(InputFile::is_live).then_some(first);
        let settings_hash =
            stager.map(|_| self.feed.store_settings(&mut self.db, &self.reading.settings)).transpose()?;
        for (input, id) in inputs.iter_mut().filter(|input| input.needs_ledger_row()).zip(first..) {
            input.load.in_staging = input.is_live();
            input.load.id = id;
            input.load.feed_id = feed_id;
            input.load.stager = stager;
            input.load.settings_hash = settings_hash.clone();
            self.this_run.insert(id);
        }
        if let Some(stager) = stager {
            self.db.lock(Lock::Stager(stager))?;
        }
        let context = RunContext { folder: self.reading.working_folder.clone(), limits: self.reading.options.limits };
        self.db.transaction(|db| {
            stager.filter(|_| !db.is_dry_run()).map(|stager| runs::save(db, stager, &context)).transpose()?;
            loads::save(db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))
        })?;
        Ok(stager)
    }
}
