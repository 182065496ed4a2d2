//! One table's rows in the records that this file sets aside or retries.

use std::collections::HashMap;

use roaring::RoaringTreemap;

use super::digests::Digests;
use super::identity::Identity;
use super::records::{Records, has_any};
use super::survey::{Survey, Surveyed};
use crate::error::Result;
use crate::rows::{Misses, Outcomes, Reader, Version};
use crate::shape::plan::TablePlan;
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::{RejectKey, RejectKeys};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{Digest, Row, Spool, Value};

/// More equal rows than any table has, so that the row is matched with none.
const ALWAYS_NEW: u64 = 1 << 48;

/// What the ledger says of a retried row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Verdict {
    pub is_superseded: bool,
    /// In a table with no key, how many equal stored rows stand for other records.
    pub twins: u64,
    /// The row holds records, but none that is retried, so the ledger would not know of a later file with its key.
    pub may_be_overtaken: bool,
}

/// The verdicts on one input's rows, by their serials. Most are the default.
#[derive(Default)]
struct Verdicts {
    superseded: RoaringTreemap,
    always_new: RoaringTreemap,
    twins: HashMap<u64, u64>,
    /// Where another file has been loaded since, the only parents of records whose keys the ledger has followed.
    followed_parents: Option<RoaringTreemap>,
}

/// This file's delivered rows with a key that it also sets aside.
#[derive(Default)]
struct Duplicates {
    rows: u64,
    /// The key of the element and the version of the row that wins among the live ones.
    winner: Option<(i64, Version)>,
}

pub struct OwnRows<'a> {
    table: &'a TablePlan,
    load_id: i64,
    /// The id that its keys are stored under.
    whole_id: i64,
    verdicts: Vec<Verdicts>,
    /// The keys of the rows that stay set aside.
    keys: Spool,
    /// For each of those that could be read now: its number, its digest, the key of its element and its version.
    readable: Spool,
    digests: Digests,
    /// By their index in `digests`.
    duplicates: HashMap<usize, Duplicates>,
}

impl<'a> OwnRows<'a> {
    pub fn new(job: &Job<'_>, table: &'a TablePlan) -> Self {
        Self {
            table,
            load_id: job.load().id,
            whole_id: job.load().retry_of.unwrap_or(job.load().id),
            verdicts: table.inputs.iter().map(|_| Verdicts::default()).collect(),
            keys: RejectKey::new_spool(),
            readable: Spool::new(4),
            digests: Digests::default(),
            duplicates: HashMap::new(),
        }
    }

    /// Gives each retried row its verdict, and keeps the keys of those that stay set aside.
    /// Returns the records of which the ledger tells whether they are superseded.
    pub fn survey(
        &mut self,
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        records: &Records,
        outcomes: &[Outcomes],
    ) -> Result<RoaringTreemap> {
        let mut tracked = RoaringTreemap::new();
        let Some(mut identity) = Identity::of(self.table) else { return Ok(tracked) };
        let holds_records = job.plan.has_child_records(target.index);
        let stored = self.stored_keys(db, job)?;
        let superseded = self.superseded_twins(&stored)?;
        let mut survey = Survey::new(job, self.table, &mut identity, &records.known);
        for (index, input) in self.table.inputs.iter().enumerate().filter(|(_, own)| own.has_records() || holds_records)
        {
            let mut stored = stored[index].cursor();
            let merges_children_anew = holds_records && target.strategy.completes_file;
            self.verdicts[index].followed_parents =
                (merges_children_anew && records.is_followed).then(RoaringTreemap::new);
            survey.run(db, Reader::of_rows(input, index, outcomes, Misses::Deferred)?, |row| {
                let known = stored.seek(row.place.rank()?)?.map(RejectKey::read);
                if let Some(parents) = &mut self.verdicts[index].followed_parents {
                    parents.insert(row.serial);
                }
                if let Some(known) = &known {
                    self.judge(&row, known, &superseded, records.is_followed);
                    if known.key.is_some() {
                        tracked.insert_range(row.records.clone());
                    }
                }
                if has_any(&records.rejected, &row.records) { self.keep(&row, known) } else { Ok(()) }
            })?;
        }
        let mut digests = Vec::with_capacity(self.readable.row_count() as usize);
        self.readable.for_each_row(|row| {
            digests.extend(row.get(1).as_array());
            Ok(())
        })?;
        self.digests = Digests::new(digests);
        Ok(tracked)
    }

    /// For each input, what an earlier load of the file has stored.
    fn stored_keys(&self, db: &mut Db, job: &Job<'_>) -> Result<Vec<Spool>> {
        let keys = RejectKeys { feed_id: job.feed.id, table: &self.table.name };
        let of_input = |input: usize| match job.load().retry_of {
            Some(whole) => keys.of_input(db, whole, input),
            None => Ok(RejectKey::new_spool()),
        };
        (0..self.table.inputs.len()).map(of_input).collect()
    }

    /// In a table with no key, each of those that another file has loaded is one more equal stored row.
    fn superseded_twins(&self, stored: &[Spool]) -> Result<Digests> {
        let mut digests = Vec::new();
        for keys in stored.iter().filter(|_| !self.has_key()) {
            keys.for_each_row(|row| {
                let key = RejectKey::read(row);
                digests.extend(key.superseded_by.and(key.key));
                Ok(())
            })?;
        }
        Ok(Digests::new(digests))
    }

    fn has_key(&self) -> bool {
        !self.table.key().is_empty()
    }

    fn judge(&mut self, row: &Surveyed, known: &RejectKey<'_>, superseded: &Digests, is_followed: bool) {
        let verdicts = &mut self.verdicts[row.place.input];
        if known.superseded_by.is_some() {
            verdicts.superseded.insert(row.serial);
        }
        match known.key {
            _ if row.place.ordinal == 0 => {}
            Some(key) => match known.twins + superseded.count(&key) {
                0 => {}
                twins => drop(verdicts.twins.insert(row.serial, twins)),
            },
            // No load has had a row that could not be read, unless one came after this file.
            None if is_followed => {}
            None => drop(verdicts.always_new.insert(row.serial)),
        }
    }

    fn keep(&mut self, row: &Surveyed, known: Option<RejectKey<'_>>) -> Result<()> {
        let number = self.keys.row_count() + 1;
        let mark = self.table.watermark().zip(row.level).map(|(watermark, level)| watermark.text(level));
        let first = RejectKey {
            load_id: self.whole_id,
            number,
            place: row.place,
            key: row.key,
            scope: row.scope,
            mark: mark.as_deref(),
            twins: 0,
            superseded_by: None,
        };
        let key = match known {
            Some(known) if row.key.is_none() => RejectKey { number, ..known },
            Some(known) => RejectKey { twins: known.twins, superseded_by: known.superseded_by, ..first },
            None if row.key.is_none() && self.has_key() => return Ok(()),
            None => first,
        };
        if let Some(digest) = &row.key {
            self.readable.push_row(&[
                Value::count(number),
                Value::Bytes(digest),
                row.element.into(),
                row.version.as_text().into(),
            ])?;
        }
        key.push_to(&mut self.keys)
    }

    #[inline]
    pub fn verdict(&self, input: usize, serial: u64) -> Verdict {
        let Verdicts { superseded, always_new, twins, followed_parents } = &self.verdicts[input];
        let twins = if always_new.contains(serial) { ALWAYS_NEW } else { twins.get(&serial).copied().unwrap_or(0) };
        let may_be_overtaken = followed_parents.as_ref().is_some_and(|parents| !parents.contains(serial));
        Verdict { is_superseded: superseded.contains(serial), twins, may_be_overtaken }
    }

    pub fn watches_keys(&self) -> bool {
        !self.digests.is_empty()
    }

    /// Notes a delivered row that is live, or else superseded.
    pub fn note(&mut self, key: &Digest, element: i64, values: Row<'_>, is_live: bool) {
        let Some(index) = self.digests.find(key) else { return };
        let duplicates = self.duplicates.entry(index).or_default();
        duplicates.rows += 1;
        let version = Version::of_row(self.table.version(), values);
        let beats = |winner: &(i64, Version)| version.cmp(&winner.1).then(element.cmp(&winner.0)).is_gt();
        if is_live && duplicates.winner.as_ref().is_none_or(beats) {
            duplicates.winner = Some((element, version));
        }
    }

    /// The keys to store, once all delivered rows have been noted.
    pub fn finish(self) -> Result<Spool> {
        if self.duplicates.is_empty() {
            return Ok(self.keys);
        }
        let (mut finished, mut readable) = (RejectKey::new_spool(), self.readable.cursor());
        self.keys.for_each_row(|row| {
            let mut key = RejectKey::read(row);
            if let Some(own) = readable.seek(key.number.cast_signed())? {
                self.allow_for_duplicates(&mut key, own)?;
            }
            key.push_to(&mut finished)
        })?;
        Ok(finished)
    }

    /// `own` is the key's row in `readable`.
    fn allow_for_duplicates(&self, key: &mut RejectKey<'_>, own: Row<'_>) -> Result<()> {
        let index = own.get(1).as_array().and_then(|digest| self.digests.find(&digest));
        let Some(duplicates) = index.and_then(|index| self.duplicates.get(&index)) else { return Ok(()) };
        if !self.has_key() && key.place.ordinal > 0 {
            key.twins += duplicates.rows;
        }
        // A version that could not be read gives no reason to beat a later duplicate.
        let version = Version::parse(own.get(3).as_text())?;
        let outranks = |winner: &(i64, Version)| winner.0 > own.integer(2) && version <= winner.1;
        if self.has_key() && duplicates.winner.as_ref().is_some_and(outranks) {
            key.superseded_by.get_or_insert(self.load_id);
        }
        Ok(())
    }
}
