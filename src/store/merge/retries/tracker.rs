//! Follows one table's delivered rows, and notes which of the rows that are set aside they supersede.

use std::collections::{HashMap, HashSet};

use super::Retries;
use super::identity::{Identity, Version};
use super::survey::{Survey, Surveyed};
use crate::error::Result;
use crate::shape::plan::Level;
use crate::store::db::Db;
use crate::store::ledger::reject_keys::{Digest, Place, RejectKey, RejectKeys};
use crate::store::merge::outcomes::Outcomes;
use crate::store::merge::pass::Job;
use crate::value::{Row, Value};

/// More equal rows than any table has, so that the row is matched with none.
const ALWAYS_NEW: u64 = 1 << 48;

/// What the ledger says of a retried row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Verdict {
    pub is_superseded: bool,
    /// In a table with no key, how many equal stored rows stand for other records.
    pub twins: u64,
}

/// What a table adds to the ledger.
pub struct Findings {
    pub(super) table: usize,
    /// This file's rows that are set aside.
    pub(super) set_aside: Vec<RejectKey>,
    /// Earlier files' rows whose key this load has delivered.
    pub(super) delivered: Vec<RejectKey>,
    /// Those within a scope and window that it has delivered.
    pub(super) in_scope: Vec<RejectKey>,
}

/// The delivered rows with a key that is set aside.
#[derive(Default)]
struct Deliveries {
    /// Those that are written or compared with the stored rows.
    live: u64,
    /// Those that a retry leaves out as superseded.
    superseded: u64,
    /// The staged id and the version of the row that wins among the live ones.
    winner: Option<(i64, Version)>,
}

pub struct Tracker<'a> {
    job: &'a Job<'a>,
    table: usize,
    identity: Option<Identity<'a>>,
    /// This file's rows that stay set aside, each with what was stored of it before.
    own: Vec<(Surveyed, Option<RejectKey>)>,
    earlier: Vec<RejectKey>,
    deliveries: HashMap<Digest, Deliveries>,
    verdicts: HashMap<(i64, usize), Verdict>,
    /// The retried records whose top row has a verdict.
    tracked: HashSet<i64>,
}

impl<'a> Tracker<'a> {
    pub fn open(
        db: &mut Db,
        job: &'a Job<'a>,
        table: usize,
        retries: &mut Retries,
        outcomes: &[Outcomes],
    ) -> Result<Self> {
        let mut tracker = Self {
            job,
            table,
            identity: Identity::of(&job.targets[table]),
            own: Vec::new(),
            earlier: Vec::new(),
            deliveries: HashMap::new(),
            verdicts: HashMap::new(),
            tracked: HashSet::new(),
        };
        if let Some(identity) = &mut tracker.identity {
            let keys = RejectKeys { feed_id: job.feed.id, table: &job.plan.tables[table].name };
            if retries.has_open_keys && job.plan.top_of(table) == table {
                tracker.earlier = keys.open_before(db, job.load.retry_of.unwrap_or(job.load.id))?;
            }
            if !retries.records.is_empty() {
                let stored = job.load.retry_of.map(|whole| keys.of_load(db, whole)).transpose()?.unwrap_or_default();
                let rows = Survey { job, table, identity, records: &retries.records, outcomes }.run(db)?;
                tracker.judge(rows, stored, retries);
            }
        }
        let watched =
            tracker.own.iter().filter_map(|(row, _)| row.key).chain(tracker.earlier.iter().filter_map(|own| own.key));
        tracker.deliveries = watched.map(|key| (key, Deliveries::default())).collect();
        let top = job.plan.top_of(table);
        tracker.tracked = retries.tracked.iter().filter(|&&(own, _)| own == top).map(|&(_, record)| record).collect();
        Ok(tracker)
    }

    /// Gives each retried row its verdict, and keeps those that stay set aside.
    fn judge(&mut self, rows: Vec<Surveyed>, stored: Vec<RejectKey>, retries: &mut Retries) {
        let mut superseded: HashMap<Digest, u64> = HashMap::new();
        for key in stored.iter().filter(|own| own.superseded_by.is_some()).filter_map(|own| own.key) {
            *superseded.entry(key).or_default() += 1;
        }
        let mut stored: HashMap<Place, RejectKey> = stored.into_iter().map(|key| (key.place, key)).collect();
        for row in rows {
            let known = stored.remove(&row.place);
            if let Some(known) = &known {
                let twins = match known.key {
                    _ if row.place.ordinal == 0 => 0,
                    Some(key) => known.twins + superseded.get(&key).copied().unwrap_or(0),
                    // No load has had a row that could not be read, unless one came after this file.
                    None if retries.is_overtaken => 0,
                    None => ALWAYS_NEW,
                };
                self.verdicts.insert(row.element, Verdict { is_superseded: known.superseded_by.is_some(), twins });
                if known.key.is_some() {
                    let records = retries.records.range(row.records.clone());
                    retries.tracked.extend(records.map(|(&record, _)| (self.table, record)));
                }
            }
            if retries.records.range(row.records.clone()).any(|(_, record)| record.is_rejected) {
                self.own.push((row, known));
            }
        }
    }

    /// The scopes in which earlier files have rows set aside.
    pub fn watched_scopes(&self) -> HashSet<Digest> {
        self.earlier.iter().filter_map(|key| key.scope).collect()
    }

    #[inline]
    pub fn verdict(&self, element: i64, leaf: usize) -> Verdict {
        if self.verdicts.is_empty() {
            Verdict::default()
        } else {
            self.verdicts.get(&(element, leaf)).copied().unwrap_or_default()
        }
    }

    /// Whether the ledger would know if a later file had delivered or deleted this record's rows.
    #[inline]
    pub fn is_tracked(&self, record: Option<i64>) -> bool {
        !self.tracked.is_empty() && record.is_some_and(|record| self.tracked.contains(&record))
    }

    /// Notes a delivered row that is live, or else superseded. `parent` is the staged id of a child's parent.
    #[inline]
    pub fn note(&mut self, element: i64, parent: Value<'_>, values: Row<'_>, is_live: bool) {
        let Some(identity) = self.identity.as_mut().filter(|_| !self.deliveries.is_empty()) else { return };
        let Some(deliveries) = self.deliveries.get_mut(&identity.digest(parent, values)) else { return };
        if !is_live {
            deliveries.superseded += 1;
            return;
        }
        deliveries.live += 1;
        let version = Version::of(self.job.plan.tables[self.table].version(), values);
        if deliveries.winner.as_ref().is_none_or(|(id, best)| version.compare(best).then(element.cmp(id)).is_gt()) {
            deliveries.winner = Some((element, version));
        }
    }

    /// `windows` has the floor of each of the watched scopes that the load has delivered.
    pub fn finish(mut self, windows: &HashMap<Digest, Option<Level>>) -> Findings {
        let own = std::mem::take(&mut self.own).into_iter().zip(1..);
        let set_aside = own.filter_map(|((row, known), number)| self.key_of(row, known, number)).collect();
        let mut findings = Findings { table: self.table, set_aside, delivered: Vec::new(), in_scope: Vec::new() };
        let mut claimed: HashMap<(i64, Digest), u64> = HashMap::new();
        for open in std::mem::take(&mut self.earlier) {
            let is_delivered = open.key.is_some_and(|key| {
                let delivered = self.deliveries.get(&key).map_or(0, |deliveries| deliveries.live);
                // Equal rows are paired one to one, after the twins that their file has loaded.
                let claimed = claimed.entry((open.load_id, key)).or_insert(open.twins);
                *claimed += 1;
                delivered >= if self.has_key() { 1 } else { *claimed }
            });
            if is_delivered {
                findings.delivered.push(open);
            } else if open.scope.and_then(|scope| windows.get(&scope)).is_some_and(|&floor| self.reaches(&open, floor))
            {
                findings.in_scope.push(open);
            }
        }
        findings
    }

    fn has_key(&self) -> bool {
        !self.job.plan.tables[self.table].key().is_empty()
    }

    /// Whether a row is within the window that starts at `floor`.
    fn reaches(&self, open: &RejectKey, floor: Option<Level>) -> bool {
        let Some((floor, watermark)) = floor.zip(self.job.plan.tables[self.table].watermark()) else { return true };
        let level = open.mark.as_ref().and_then(|mark| watermark.level(mark, self.job.staged.converter).ok());
        level.is_some_and(|level| level >= floor)
    }

    /// `None` if the row's key could never be read.
    fn key_of(&self, row: Surveyed, known: Option<RejectKey>, number: i64) -> Option<RejectKey> {
        let (plan, load) = (&self.job.plan.tables[self.table], self.job.load);
        let first = RejectKey {
            load_id: load.retry_of.unwrap_or(load.id),
            number,
            place: row.place,
            key: row.key,
            scope: row.scope,
            mark: plan.watermark().zip(row.level).map(|(watermark, level)| watermark.text(level).into()),
            twins: 0,
            superseded_by: None,
        };
        let mut key = match known {
            Some(known) if row.key.is_none() => RejectKey { number, ..known },
            Some(known) => RejectKey { twins: known.twins, superseded_by: known.superseded_by, ..first },
            None if row.key.is_none() && self.has_key() => return None,
            None => first,
        };
        let Some(deliveries) = row.key.and_then(|key| self.deliveries.get(&key)) else { return Some(key) };
        if !self.has_key() && row.place.ordinal > 0 {
            key.twins += deliveries.live + deliveries.superseded;
        }
        // A version that could not be read gives no reason to beat a later duplicate.
        let is_outranked = deliveries
            .winner
            .as_ref()
            .is_some_and(|(winner, version)| *winner > row.element.0 && row.version.compare(version).is_le());
        if self.has_key() && is_outranked {
            key.superseded_by.get_or_insert(load.id);
        }
        Some(key)
    }
}
