//! Follows one table's delivered rows, and notes which of the rows that are set aside they supersede.

use std::collections::{BTreeMap, HashMap};

use roaring::RoaringTreemap;

use super::digests::Digests;
use super::earlier::{EarlierRows, Superseded};
use super::identity::Identity;
use super::own::{OwnRows, Verdict};
use super::records::Records;
use crate::error::Result;
use crate::rows::{InputRow, Outcomes};
use crate::shape::plan::{Level, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::{KeyNumbers, RejectKey, RejectKeys};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{Converter, Digest, Row, Spool, Value};

pub struct Tracker<'a> {
    table: &'a TablePlan,
    identity: Option<Identity<'a>>,
    own: OwnRows<'a>,
    earlier: EarlierRows,
    /// The retried records whose top row has a verdict.
    tracked: RoaringTreemap,
}

impl<'a> Tracker<'a> {
    /// `outcomes` are those of the plan's earlier tables.
    pub fn open(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        records: &mut Records,
        outcomes: &[Outcomes],
    ) -> Result<Self> {
        let (table, top) = (target.plan, job.plan.top_of(target.index));
        let (identity, mut own) = (Identity::of(table), OwnRows::new(job, table));
        let mut earlier = RejectKey::new_spool();
        if identity.is_some() && records.has_open_keys && top == target.index {
            let keys = RejectKeys { feed_id: job.feed.id, table: &table.name };
            earlier = keys.open_before(db, job.load().retry_of.unwrap_or(job.load().id))?;
        }
        if !records.known.is_empty() {
            let tracked = own.survey(db, job, target, records, outcomes)?;
            records.tracked.insert(target.index, tracked);
        }
        let tracked = records.tracked.get(&top).cloned().unwrap_or_default();
        Ok(Self { table, identity, own, earlier: EarlierRows::new(earlier)?, tracked })
    }

    /// The scopes in which earlier files have rows set aside.
    pub fn watched_scopes(&self) -> Result<Digests> {
        self.earlier.scopes()
    }

    #[inline]
    pub fn verdict(&self, input: usize, row: &InputRow<'_>) -> Verdict {
        self.own.verdict(input, row.serial())
    }

    /// Whether the ledger would know if a later file had delivered or deleted the rows of a row's record.
    #[inline]
    pub fn is_tracked(&self, row: &InputRow<'_>) -> bool {
        row.record().ordinal().is_some_and(|ordinal| self.tracked.contains(ordinal))
    }

    /// Notes a delivered row that is live, or else superseded. `parent` is the key of the element of a child's parent.
    #[inline]
    pub fn note(&mut self, row: &InputRow<'_>, parent: Value<'_>, values: Row<'_>, is_live: bool) {
        let is_watching = self.own.watches_keys() || self.earlier.watches_keys();
        let Some(identity) = self.identity.as_mut().filter(|_| is_watching) else { return };
        let key = identity.digest(parent, values);
        self.own.note(&key, row.key(), values, is_live);
        if is_live {
            self.earlier.note_live(&key, row.load.id);
        }
    }

    /// `windows` has the floor of each of the watched scopes that the load has delivered.
    pub fn finish(self, converter: &Converter, windows: &HashMap<Digest, Option<Level>>) -> Result<RetryNotes> {
        Ok(RetryNotes {
            set_aside: self.own.finish()?,
            superseded: self.earlier.finish(self.table, converter, windows)?,
        })
    }
}

/// What a table adds to the ledger.
pub struct RetryNotes {
    /// The keys of this file's rows that are set aside.
    set_aside: Spool,
    superseded: Superseded,
}

impl RetryNotes {
    pub fn supersedes_keys(&self) -> bool {
        !self.superseded.delivered.is_empty()
    }

    /// Takes back that the delivery of a key in a table with no parent supersedes the rows that are set aside.
    pub fn withdraw(&mut self, table: &TablePlan, values: Row<'_>) {
        if let Some(mut identity) = Identity::of(table) {
            self.superseded.delivered.remove(&identity.digest(Value::Null, values));
        }
    }

    pub fn save(&self, db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
        let keys = RejectKeys { feed_id: job.feed.id, table: &target.plan.name };
        keys.save(db, &self.set_aside)?;
        let mut by_loads = BTreeMap::<i64, KeyNumbers>::new();
        for row in self.superseded.delivered.values().flatten() {
            by_loads.entry(row.by_load_id).or_default().entry(row.load_id).or_default().insert(row.number);
        }
        for (&load_id, numbers) in &by_loads {
            keys.supersede(db, numbers, load_id)?;
        }
        if target.strategy.takes_file_for_snapshot() {
            keys.supersede(db, &self.superseded.in_scope, job.load().id)?;
        }
        Ok(())
    }
}
