//! Keeps a retry from undoing what came after its records were set aside.
//!
//! A load stores the key and scope of each row that it sets aside. A later duplicate in the same file, a later load of
//! that key or a later snapshot of that scope supersedes it, and the retry then leaves the row out as stale. A row
//! whose key could not be read has no entry, and goes by the `_load_id` of the stored row.

mod identity;
mod survey;
mod tracker;

use std::collections::{BTreeMap, HashSet};

pub use tracker::{Findings, Tracker};

use super::faults::Faults;
use super::pass::Job;
use super::records;
use crate::error::Result;
use crate::store::db::Db;
use crate::store::ledger::reject_keys::{self, RejectKeys};
use crate::store::ledger::{loads, rejects};

#[derive(Debug, Clone, Copy)]
struct KnownRecord {
    ordinal: u64,
    is_rejected: bool,
}

/// What one pass knows of the records that are or were set aside, across its tables.
#[derive(Default)]
pub struct Retries {
    /// By staged id: the records that are rejected, and in a retry all.
    records: BTreeMap<i64, KnownRecord>,
    /// Some earlier file has rows that this load may supersede.
    has_open_keys: bool,
    /// This is a retry, and a file has been loaded since its own.
    pub is_overtaken: bool,
    /// Each top table and retried record for which the ledger tells whether it is superseded.
    tracked: HashSet<(usize, i64)>,
    findings: Vec<Findings>,
}

impl Retries {
    pub fn read(db: &mut Db, job: &Job<'_>, faults: &Faults) -> Result<Self> {
        let mut retries = Self::default();
        if let Some(whole) = job.load.retry_of {
            retries.is_overtaken = loads::latest(db, job.feed.id)?.is_some_and(|latest| latest.id > whole);
        }
        // A sync reads its source again, and has no retries.
        if !job.settings.tracks_rejects() || !job.extracts.is_empty() {
            return Ok(retries);
        }
        retries.has_open_keys = reject_keys::any_open(db, job.feed.id)?;
        let is_retry = job.load.retry_of.is_some();
        if is_retry || faults.has_rejects() {
            records::each(db, job, |record| {
                let is_rejected = record.is_set_aside || faults.is_rejected(Some(record.id));
                if is_rejected || is_retry {
                    retries.records.insert(record.id, KnownRecord { ordinal: record.ordinal, is_rejected });
                }
            })?;
        }
        Ok(retries)
    }

    pub fn add(&mut self, findings: Findings) {
        self.findings.push(findings);
    }

    /// Stores what the final pass has found. `is_snapshot` says of a table whether the load has deleted its missing rows.
    pub fn save(self, db: &mut Db, job: &Job<'_>, is_snapshot: impl Fn(usize) -> bool) -> Result<()> {
        if job.load.retry_of.is_some() {
            reject_keys::forget(db, job.feed.id, &rejects::merged_alike(job.load))?;
        }
        for findings in self.findings {
            let keys = RejectKeys { feed_id: job.feed.id, table: &job.plan.tables[findings.table].name };
            keys.save(db, &findings.set_aside)?;
            keys.supersede(db, &findings.delivered, job.load.id)?;
            if is_snapshot(findings.table) {
                keys.supersede(db, &findings.in_scope, job.load.id)?;
            }
        }
        Ok(())
    }
}
