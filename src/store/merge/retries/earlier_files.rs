//! One table's rows that earlier files have rejected, and which of them this load supersedes.

use std::collections::HashMap;

use super::digests::SortedDigests;
use crate::error::Result;
use crate::shape::plan::{TablePlan, WatermarkValue};
use crate::store::ledger::reject_keys::{KeyNumbers, RejectKey};
use crate::value::{Converter, Digest, Spool};

#[derive(Default)]
pub struct Superseded {
    /// The rows whose key has been delivered, by that key.
    pub delivered: HashMap<Digest, Vec<Supersession>>,
    /// The rows within a delivered scope and window.
    pub in_scope: KeyNumbers,
}

pub struct Supersession {
    /// The load that rejected the row, and the row's number among that load's keys.
    pub load_id: i64,
    pub number: u64,
    pub by_load_id: i64,
}

pub struct EarlierFileRejects {
    keys: Spool,
    digests: SortedDigests,
    /// For each of `digests`: how many live rows have had that digest, and the load of the first such row.
    deliveries: Vec<u32>,
    delivering_loads: Vec<i64>,
}

impl EarlierFileRejects {
    /// `keys` must be grouped by load.
    pub fn new(keys: Spool) -> Result<Self> {
        let digests = collect_digests(&keys, |key| key.key)?;
        Ok(Self { deliveries: vec![0; digests.len()], delivering_loads: vec![0; digests.len()], keys, digests })
    }

    pub fn scopes(&self) -> Result<SortedDigests> {
        collect_digests(&self.keys, |key| key.scope)
    }

    pub fn watches_keys(&self) -> bool {
        !self.digests.is_empty()
    }

    pub fn note_live(&mut self, key: &Digest, load_id: i64) {
        let Some(index) = self.digests.find(key) else { return };
        if self.deliveries[index] == 0 {
            self.delivering_loads[index] = load_id;
        }
        self.deliveries[index] = self.deliveries[index].saturating_add(1);
    }

    /// `windows` has the floor of each watched scope that the load has delivered.
    pub fn finish(
        self,
        table: &TablePlan,
        converter: &Converter,
        windows: &HashMap<Digest, Option<WatermarkValue>>,
    ) -> Result<Superseded> {
        let mut superseded = Superseded::default();
        // In a table with no key, equal rows are paired one to one, after the twins that their file has loaded.
        let mut claimed = HashMap::<usize, u32>::new();
        let mut claiming_load = 0;
        self.keys.for_each_row(|row| {
            let reject = RejectKey::read(row)?;
            if std::mem::replace(&mut claiming_load, reject.load_id) != reject.load_id {
                claimed.clear();
            }
            let delivered =
                reject.key.and_then(|key| self.digests.find(&key)).filter(|&index| self.deliveries[index] > 0);
            let paired = delivered.filter(|&index| {
                !table.key().is_empty() || {
                    let count = claimed.entry(index).and_modify(|count| *count += 1).or_insert(1);
                    u64::from(self.deliveries[index]) >= reject.twins + u64::from(*count)
                }
            });
            let window = reject.scope.and_then(|scope| windows.get(&scope));
            if let Some((index, key)) = paired.zip(reject.key) {
                let RejectKey { load_id, number, .. } = reject;
                let by_load_id = self.delivering_loads[index];
                superseded.delivered.entry(key).or_default().push(Supersession { load_id, number, by_load_id });
            } else if window.is_some_and(|&floor| is_within(table, converter, &reject, floor)) {
                superseded.in_scope.entry(reject.load_id).or_default().insert(reject.number);
            }
            Ok(())
        })?;
        Ok(superseded)
    }
}

/// Whether a row is within the window that starts at `floor`.
fn is_within(table: &TablePlan, converter: &Converter, reject: &RejectKey<'_>, floor: Option<WatermarkValue>) -> bool {
    let Some((floor, watermark)) = floor.zip(table.watermark()) else { return true };
    reject.mark.and_then(|mark| watermark.parse_value(mark, converter).ok()).is_some_and(|level| level >= floor)
}

fn collect_digests(keys: &Spool, digest_of: impl Fn(RejectKey<'_>) -> Option<Digest>) -> Result<SortedDigests> {
    let mut digests: Vec<Digest> = Vec::new();
    keys.for_each_row(|row| {
        digests.extend(digest_of(RejectKey::read(row)?).filter(|digest| digests.last() != Some(digest)));
        Ok(())
    })?;
    Ok(SortedDigests::new(digests))
}
