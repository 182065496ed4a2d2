//! Runs the passes over a file that its identity constraints need. A valid file is read once, unless records may be
//! rejected: those must be known before their rows are sent.

use std::sync::Arc;

use super::{ShredConfig, Shredder};
use crate::error::Result;
use crate::read::input::{Source, changed_while_read};
use crate::read::validate::{Findings, KeyFaults, KeyTracker};
use crate::read::xml::Stop;
use crate::shape::layout::Layout;
use crate::shape::sink::{Batch, Sink};

/// The outcome of one pass.
struct KeyPass {
    hash: blake3::Hash,
    /// What a collecting pass has found, if anything.
    faults: Option<KeyFaults>,
}

/// The sink of a pass that makes no rows.
struct NoRows;

impl Sink for NoRows {
    fn write(&mut self, _: Batch) -> Result<()> {
        Ok(())
    }
}

impl Shredder<'_> {
    /// Shreds the file, and returns the hash of its content.
    pub(super) fn read_passes(&mut self, source: &Source) -> Result<blake3::Hash, Stop> {
        if !self.config.model.has_identity_rules() {
            return source.read_parallel(self.options, self);
        }
        if self.settings.rejects_records() && self.validator.rules.is_strict {
            return self.read_after_keys(source);
        }
        let KeyPass { hash, faults } = self.pass(source, None)?;
        let Some(faults) = faults else { return Ok(hash) };
        let (again, findings) = self.pass_for_keys_only(source, Some(faults))?;
        self.validator.findings.absorb(findings);
        same_content(hash, again.hash)
    }

    fn read_after_keys(&mut self, source: &Source) -> Result<blake3::Hash, Stop> {
        match self.pass_for_keys_only(source, None) {
            Ok((KeyPass { hash, faults }, _)) => {
                same_content(hash, self.pass(source, Some(faults.unwrap_or_default()))?.hash)
            }
            // The file fails, and is read again only to list the problems before this one.
            Err(Stop::Problem(problem)) => {
                self.pass(source, Some(KeyFaults::default()))?;
                Err(Stop::Problem(problem))
            }
            Err(stop) => Err(stop),
        }
    }

    /// Reads the file, and reports the `known` faults or else collects them.
    fn pass(&mut self, source: &Source, known: Option<KeyFaults>) -> Result<KeyPass, Stop> {
        self.validator.keys = Some(Box::new(KeyTracker::new(self.config.model, known.map(Arc::new))));
        let read = source.read_parallel(self.options, self);
        let tracker = self.validator.keys.take();
        Ok(KeyPass { hash: read?, faults: tracker.map(|tracker| tracker.into_faults()).transpose()?.flatten() })
    }

    fn pass_for_keys_only(&self, source: &Source, known: Option<KeyFaults>) -> Result<(KeyPass, Findings), Stop> {
        let config = ShredConfig { layout: &Layout::default(), plan: None, fold: None, ..self.config };
        let sink = &mut NoRows;
        let mut shredder = Shredder::new(config, sink)?;
        shredder.validator.findings.is_for_keys_only = true;
        let pass = shredder.pass(source, known)?;
        Ok((pass, shredder.validator.findings))
    }
}

fn same_content(first: blake3::Hash, second: blake3::Hash) -> Result<blake3::Hash, Stop> {
    if first == second { Ok(first) } else { Err(changed_while_read().into()) }
}
