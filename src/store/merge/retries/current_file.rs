//! One table's rows in the records that the current file rejects or retries.

use std::collections::HashMap;

use roaring::RoaringTreemap;
use typed_index_collections::TiSlice;

use super::digests::SortedDigests;
use super::identity::RejectIdentity;
use super::records::{RejectedRecords, has_any};
use super::survey::{RejectSurvey, SurveyedRow};
use crate::error::Result;
use crate::rows::{MissPolicy, Outcomes, Reader, Version};
use crate::shape::plan::{TableId, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::{RejectKey, RejectKeys};
use crate::store::merge::job::Job;
use crate::store::merge::order::RowRank;
use crate::store::merge::target::Target;
use crate::value::{Digest, Row, Spool, Value};

/// More equal rows than any table has, so that the row is matched with none.
const ALWAYS_NEW: u64 = 1 << 48;

/// What the ledger says of a retried row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Verdict {
    pub is_superseded: bool,
    /// In a table with no key, how many equal stored rows belong to other records.
    pub twins: u64,
    /// The row contains records, but no retried record, so the ledger would not know of a later file with its key.
    pub may_be_overtaken: bool,
}

/// The verdicts on one input's rows, by their serials. Most are the default.
#[derive(Default)]
struct Verdicts {
    superseded: RoaringTreemap,
    always_new: RoaringTreemap,
    twins: HashMap<u64, u64>,
    /// Set if another file has been loaded since: the only parents of records whose keys the ledger has tracked.
    followed_parents: Option<RoaringTreemap>,
}

/// The file's delivered rows that share a key with one of its rejected rows.
#[derive(Default)]
struct DeliveredDuplicates {
    rows: u64,
    /// The rank of the row that wins among the live rows.
    winner: Option<RowRank>,
}

pub struct CurrentFileRejects<'a> {
    table: &'a TablePlan,
    load_id: i64,
    /// The load id that the keys are stored under.
    file_load_id: i64,
    verdicts: Vec<Verdicts>,
    /// The keys of the rows that stay rejected.
    keys: Spool,
    /// For each of `keys` that is readable now: its number, its digest, the key of its element and its version.
    readable: Spool,
    digests: SortedDigests,
    /// By index in `digests`.
    duplicates: HashMap<usize, DeliveredDuplicates>,
}

impl<'a> CurrentFileRejects<'a> {
    pub fn new(job: &Job<'_>, table: &'a TablePlan) -> Self {
        Self {
            table,
            load_id: job.load().id,
            file_load_id: job.delivery.file_load_id(),
            verdicts: table.inputs.iter().map(|_| Verdicts::default()).collect(),
            keys: RejectKey::new_spool(),
            readable: Spool::new(4),
            digests: SortedDigests::default(),
            duplicates: HashMap::new(),
        }
    }

    /// Gives each retried row its verdict, and keeps the keys of the rows that stay rejected. Returns the records for
    /// which the ledger knows whether they are superseded.
    pub fn survey(
        &mut self,
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        records: &RejectedRecords,
        outcomes: &TiSlice<TableId, Outcomes>,
    ) -> Result<RoaringTreemap> {
        let mut tracked = RoaringTreemap::new();
        let Some(mut identity) = RejectIdentity::of(self.table) else { return Ok(tracked) };
        let holds_records = job.plan.has_child_records(target.index);
        let stored = self.stored_keys(db, job)?;
        let superseded = self.superseded_twins(&stored)?;
        let mut survey = RejectSurvey::new(job, self.table, &mut identity, &records.known);
        let inputs = self.table.inputs.iter().enumerate();
        for (index, input) in inputs.filter(|(_, input)| input.has_records() || holds_records) {
            let mut stored = stored[index].cursor();
            let merges_children_anew = holds_records && target.strategy.completes_file;
            self.verdicts[index].followed_parents =
                (merges_children_anew && records.has_later_load).then(RoaringTreemap::new);
            survey.run(db, Reader::of_rows(input, index, outcomes, MissPolicy::Deferred)?, |row| {
                let known = stored.seek(row.place.rank()?)?.map(RejectKey::read).transpose()?;
                if let Some(parents) = &mut self.verdicts[index].followed_parents {
                    parents.insert(row.serial);
                }
                if let Some(known) = &known {
                    self.judge(&row, known, &superseded, records.has_later_load);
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
        self.digests = SortedDigests::new(digests);
        Ok(tracked)
    }

    /// For each input, the keys that an earlier load of the file has stored.
    fn stored_keys(&self, db: &mut Db, job: &Job<'_>) -> Result<Vec<Spool>> {
        let keys = RejectKeys { feed_id: job.feed.id, table: &self.table.name };
        let of_input = |input: usize| match job.load().retry_of {
            Some(whole) => keys.of_input(db, whole, input),
            None => Ok(RejectKey::new_spool()),
        };
        (0..self.table.inputs.len()).map(of_input).collect()
    }

    /// In a table with no key, each rejected row that another file has since loaded is one more equal stored row.
    fn superseded_twins(&self, stored: &[Spool]) -> Result<SortedDigests> {
        if self.has_key() {
            return Ok(SortedDigests::default());
        }
        let mut digests = Vec::new();
        for keys in stored {
            keys.for_each_row(|row| {
                let key = RejectKey::read(row)?;
                digests.extend(key.superseded_by.and(key.key));
                Ok(())
            })?;
        }
        Ok(SortedDigests::new(digests))
    }

    fn has_key(&self) -> bool {
        !self.table.key().is_empty()
    }

    fn judge(&mut self, row: &SurveyedRow, known: &RejectKey<'_>, superseded: &SortedDigests, is_followed: bool) {
        let verdicts = &mut self.verdicts[row.place.input];
        if known.superseded_by.is_some() {
            verdicts.superseded.insert(row.serial);
        }
        if row.place.ordinal == 0 {
            return;
        }
        if let Some(key) = known.key {
            let twins = known.twins + superseded.count(&key);
            if twins > 0 {
                verdicts.twins.insert(row.serial, twins);
            }
        } else if !is_followed {
            // An unreadable row cannot have been loaded, unless by a file that came after this one.
            verdicts.always_new.insert(row.serial);
        }
    }

    fn keep(&mut self, row: &SurveyedRow, known: Option<RejectKey<'_>>) -> Result<()> {
        let number = self.keys.row_count() + 1;
        let mark = self.table.watermark().zip(row.level).map(|(watermark, level)| watermark.text(level));
        let first = RejectKey {
            load_id: self.file_load_id,
            number,
            position: row.place,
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

    /// Records a delivered row, which is either live or superseded.
    pub fn note(&mut self, key: &Digest, element: i64, values: Row<'_>, is_live: bool) {
        let Some(index) = self.digests.find(key) else { return };
        let duplicates = self.duplicates.entry(index).or_default();
        duplicates.rows += 1;
        let rank = RowRank { version: Version::of_row(self.table.version(), values), element };
        if is_live && duplicates.winner.as_ref().is_none_or(|winner| rank > *winner) {
            duplicates.winner = Some(rank);
        }
    }

    /// The keys to store. Call after all delivered rows have been recorded.
    pub fn finish(self) -> Result<Spool> {
        if self.duplicates.is_empty() {
            return Ok(self.keys);
        }
        let mut finished = RejectKey::new_spool();
        let mut cursor = self.readable.cursor();
        self.keys.for_each_row(|row| {
            let mut key = RejectKey::read(row)?;
            if let Some(readable) = cursor.seek(key.number.cast_signed())? {
                self.allow_for_duplicates(&mut key, readable)?;
            }
            key.push_to(&mut finished)
        })?;
        Ok(finished)
    }

    /// `readable` is the key's row in `self.readable`.
    fn allow_for_duplicates(&self, key: &mut RejectKey<'_>, readable: Row<'_>) -> Result<()> {
        let index = readable.get(1).as_array().and_then(|digest| self.digests.find(&digest));
        let Some(duplicates) = index.and_then(|index| self.duplicates.get(&index)) else { return Ok(()) };
        if !self.has_key() && key.position.ordinal > 0 {
            key.twins += duplicates.rows;
        }
        // A version that could not be read gives no reason to beat a later duplicate.
        let version = Version::parse(readable.get(3).as_text())?;
        let element = readable.integer(2)?;
        let outranks = |winner: &RowRank| winner.element > element && version <= winner.version;
        if self.has_key() && duplicates.winner.as_ref().is_some_and(outranks) {
            key.superseded_by.get_or_insert(self.load_id);
        }
        Ok(())
    }
}
