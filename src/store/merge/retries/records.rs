//! What one pass knows, across its tables, of the records that are or were rejected.

use std::collections::HashMap;
use std::ops::Range;

use roaring::RoaringTreemap;

use crate::error::Result;
use crate::rows::Faults;
use crate::shape::plan::TableId;
use crate::sql::db::Db;
use crate::store::ledger::{loads, reject_keys};
use crate::store::merge::job::Job;

/// Records are identified by their ordinals.
#[derive(Default)]
pub struct RejectedRecords {
    /// The rejected records, and in a retry also the retried records.
    pub(super) known: RoaringTreemap,
    pub(super) rejected: RoaringTreemap,
    /// Some earlier file has rejected rows that this load may supersede.
    pub(super) has_open_keys: bool,
    /// This is a retry, and another file has been merged since the retried load.
    pub has_later_load: bool,
    /// For each top-level table, the retried records for which the ledger knows whether they are superseded.
    pub(super) tracked: HashMap<TableId, RoaringTreemap>,
}

impl RejectedRecords {
    pub fn read(db: &mut Db, job: &Job<'_>, faults: &Faults) -> Result<Self> {
        // A sync reads its source again, and has no retries.
        if !job.settings.tracks_rejects() || !job.delivery.extracts.is_empty() {
            return Ok(Self::default());
        }
        let mut records = Self {
            known: faults.rejected.clone(),
            rejected: faults.rejected.clone(),
            has_open_keys: reject_keys::any_open(db, job.feed.id)?,
            ..Self::default()
        };
        if let Some((whole, retry)) = job.load().retry_of.zip(job.delivery.retry.as_ref()) {
            records.known |= &retry.records;
            records.has_later_load = loads::any_other_merged_since(db, job.feed.id, whole)?;
        }
        Ok(records)
    }
}

pub fn has_any(ordinals: &RoaringTreemap, range: &Range<u64>) -> bool {
    match range.end - range.start {
        0 => false,
        1 => ordinals.contains(range.start),
        _ => ordinals.rank(range.end - 1) > ordinals.rank(range.start - 1),
    }
}
