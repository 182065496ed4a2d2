//! Tracks one table's delivered rows, and records which rejected rows they supersede.

use std::collections::{BTreeMap, HashMap};

use roaring::RoaringTreemap;
use typed_index_collections::TiSlice;

use super::current_file::{CurrentFileRejects, Verdict};
use super::digests::SortedDigests;
use super::earlier_files::{EarlierFileRejects, Superseded};
use super::identity::RejectIdentity;
use super::records::RejectedRecords;
use crate::error::Result;
use crate::rows::{InputRow, Outcomes};
use crate::shape::plan::{TableId, TablePlan, WatermarkValue};
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::{KeyNumbers, RejectKey, RejectKeys};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{Converter, Digest, Row, Spool, Value};

pub struct RetryTracker<'a> {
    table: &'a TablePlan,
    identity: Option<RejectIdentity<'a>>,
    current: CurrentFileRejects<'a>,
    earlier: EarlierFileRejects,
    /// The retried records whose top row has a verdict.
    tracked: RoaringTreemap,
}

impl<'a> RetryTracker<'a> {
    /// `outcomes` are those of the plan's earlier tables.
    pub fn open(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        records: &mut RejectedRecords,
        outcomes: &TiSlice<TableId, Outcomes>,
    ) -> Result<Self> {
        let table = target.plan;
        let top = job.plan.top_of(target.index);
        let identity = RejectIdentity::of(table);
        let mut current = CurrentFileRejects::new(job, table);
        let mut earlier = RejectKey::new_spool();
        if identity.is_some() && records.has_open_keys && top == target.index {
            let keys = RejectKeys { feed_id: job.feed.id, table: &table.name };
            earlier = keys.open_before(db, job.delivery.file_load_id())?;
        }
        if !records.known.is_empty() {
            let tracked = current.survey(db, job, target, records, outcomes)?;
            records.tracked.insert(target.index, tracked);
        }
        let tracked = records.tracked.get(&top).cloned().unwrap_or_default();
        Ok(Self { table, identity, current, earlier: EarlierFileRejects::new(earlier)?, tracked })
    }

    /// The scopes in which earlier files have rejected rows.
    pub fn watched_scopes(&self) -> Result<SortedDigests> {
        self.earlier.scopes()
    }

    #[inline]
    pub fn verdict(&self, input: usize, row: &InputRow<'_>) -> Verdict {
        self.current.verdict(input, row.serial())
    }

    /// Whether the ledger would know if a later file had delivered or deleted the rows of a row's record.
    #[inline]
    pub fn is_tracked(&self, row: &InputRow<'_>) -> bool {
        row.record().ordinal().is_some_and(|ordinal| self.tracked.contains(ordinal))
    }

    /// Records a delivered row, which is either live or superseded. For a child, `parent` is the key of its parent's
    /// element.
    #[inline]
    pub fn note(&mut self, row: &InputRow<'_>, parent: Value<'_>, values: Row<'_>, is_live: bool) {
        let is_watching = self.current.watches_keys() || self.earlier.watches_keys();
        if is_watching && let Some(identity) = &mut self.identity {
            let key = identity.digest(parent, values);
            self.current.note(&key, row.key(), values, is_live);
            if is_live {
                self.earlier.note_live(&key, row.load.id);
            }
        }
    }

    /// `windows` has the floor of each of the watched scopes that the load has delivered.
    pub fn finish(
        self,
        converter: &Converter,
        windows: &HashMap<Digest, Option<WatermarkValue>>,
    ) -> Result<RetryNotes> {
        Ok(RetryNotes {
            rejected: self.current.finish()?,
            superseded: self.earlier.finish(self.table, converter, windows)?,
        })
    }
}

/// What a table adds to the ledger.
pub struct RetryNotes {
    /// The keys of this file's rejected rows.
    rejected: Spool,
    superseded: Superseded,
}

impl RetryNotes {
    pub fn supersedes_keys(&self) -> bool {
        !self.superseded.delivered.is_empty()
    }

    /// Cancels the superseding of rejected rows by a delivered key. The table must have no parent.
    pub fn withdraw(&mut self, table: &TablePlan, values: Row<'_>) {
        if let Some(mut identity) = RejectIdentity::of(table) {
            self.superseded.delivered.remove(&identity.digest(Value::Null, values));
        }
    }

    pub fn save(&self, db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
        let keys = RejectKeys { feed_id: job.feed.id, table: &target.plan.name };
        keys.save(db, &self.rejected)?;
        let mut by_loads = BTreeMap::<i64, KeyNumbers>::new();
        for row in self.superseded.delivered.values().flatten() {
            by_loads.entry(row.by_load_id).or_default().entry(row.load_id).or_default().insert(row.number);
        }
        for (&load_id, numbers) in &by_loads {
            keys.supersede(db, numbers, load_id)?;
        }
        // In an `scd2` table, a later snapshot leaves the earlier times as they were.
        if target.strategy.deletes_missing_in_scopes() && target.plan.scd2().is_none() {
            keys.supersede(db, &self.superseded.in_scope, job.load().id)?;
        }
        Ok(())
    }
}
