//! Reads a table's rows in and above the records that are or were set aside, as far as their values can be had.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::KnownRecord;
use super::identity::{Identity, Version};
use crate::error::Result;
use crate::shape::plan::{Input, Level};
use crate::store::db::Db;
use crate::store::ledger::reject_keys::{Digest, Place, digest};
use crate::store::merge::lookups::{Lookups, Misses};
use crate::store::merge::outcomes::Outcomes;
use crate::store::merge::pass::Job;
use crate::store::merge::read::{Caster, Query, Slot};
use crate::store::merge::scopes;
use crate::value::{OpenRow, Row, Value};

/// A row of a record that is rejected or retried, or a parent of such records.
pub struct Surveyed {
    /// The element's staged id, and its input's `leaf`.
    pub element: (i64, usize),
    pub place: Place,
    /// The staged ids of the records that it stands in or holds are within this range.
    pub records: Range<i64>,
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    pub level: Option<Level>,
    pub version: Version,
}

pub struct Survey<'a, 's> {
    pub job: &'a Job<'a>,
    pub table: usize,
    pub identity: &'s mut Identity<'a>,
    pub records: &'s BTreeMap<i64, KnownRecord>,
    pub outcomes: &'s [Outcomes],
}

/// The mapped values of one row, and the columns that have a problem.
#[derive(Default)]
struct Mapped {
    values: OpenRow,
    unread: HashSet<usize>,
}

impl Survey<'_, '_> {
    pub fn run(mut self, db: &mut Db) -> Result<Vec<Surveyed>> {
        let (job, mut found, mut counts) = (self.job, Vec::new(), HashMap::new());
        let holds_records = job
            .targets
            .iter()
            .enumerate()
            .any(|(index, other)| other.has_own_records() && job.plan.top_of(index) == self.table);
        let staged = job.staged.with_set_aside();
        let job = Job { staged: &staged, ..*job };
        for input in job.plan.tables[self.table].inputs.iter().filter(|input| input.record.is_some() || holds_records) {
            if let Some(query) = Query::new(&job, input) {
                found.extend(self.read(db, input, &query, &mut counts)?);
            }
        }
        Ok(found)
    }

    /// `counts` has the number of the table's rows so far with each ordinal.
    fn read(
        &mut self,
        db: &mut Db,
        input: &Input,
        query: &Query<'_>,
        counts: &mut HashMap<u64, u64>,
    ) -> Result<Vec<Surveyed>> {
        let (records, staged) = (self.records, db.spool(&query.sql, &query.types)?);
        let mut caster = Caster::new(self.job.staged.converter, self.job.settings);
        let mut lookups: Vec<Option<Lookups<'_>>> =
            input.sources.iter().map(|source| source.lookup().map(|own| Lookups::new(own, Misses::Deferred))).collect();
        let mut resolvers: Vec<_> =
            query.pointers.iter().map(|pointer| self.outcomes[pointer.table].resolver(pointer)).collect();
        let counts_here = |row: Row<'_>| query.record.is_none_or(|column| records.contains_key(&row.integer(column)));
        let (mut found, mut mapped, mut last_id) = (Vec::<Surveyed>::new(), Mapped::default(), None);
        for page in staged.pages() {
            let mut page = page?;
            page.retain(|row| {
                last_id.replace(row.integer(Query::ID)) != Some(row.integer(Query::ID)) && counts_here(row)
            });
            resolvers.iter_mut().try_for_each(|resolver| resolver.resolve(&mut page))?;
            for (lookup, slot) in lookups.iter_mut().zip(&query.slots) {
                if let (Some(lookup), Slot::Lookup(keys)) = (lookup, slot) {
                    lookup.prepare(db, &page, keys, &mut caster, |_| true)?;
                }
            }
            for (index, row) in page.iter().enumerate() {
                let (id, record) = (row.integer(Query::ID), query.record.map(|column| row.integer(column)));
                if record.is_none() {
                    self.end_parent(&mut found, id);
                }
                let ordinal = record.and_then(|record| records.get(&record)).map_or(0, |record| record.ordinal);
                let nth = *counts.entry(ordinal).and_modify(|count| *count += 1).or_insert(1);
                self.map(query, &lookups, &mut caster, row, index, &mut mapped);
                let mut surveyed =
                    self.describe(&mapped, query.parent_element(row), id, input.leaf, Place { ordinal, nth });
                if let Some(record) = record {
                    surveyed.records = record..record + 1;
                }
                found.push(surveyed);
            }
        }
        if query.record.is_none() {
            self.end_parent(&mut found, i64::MAX);
        }
        Ok(found)
    }

    /// Ids rise in the order of the document, so a parent's records come before the next parent.
    fn end_parent(&self, found: &mut Vec<Surveyed>, next_id: i64) {
        if let Some(mut parent) = found.pop() {
            parent.records.end = next_id;
            if self.records.range(parent.records.clone()).next().is_some() {
                found.push(parent);
            }
        }
    }

    /// `index` is the row's in its page.
    fn map(
        &self,
        query: &Query<'_>,
        lookups: &[Option<Lookups<'_>>],
        caster: &mut Caster<'_>,
        row: Row<'_>,
        index: usize,
        mapped: &mut Mapped,
    ) {
        let plan = &self.job.plan.tables[self.table];
        mapped.values.reset(plan.columns.len());
        mapped.unread.clear();
        for (column, slot) in query.slots.iter().enumerate() {
            let staged = match (slot, &lookups[column]) {
                (Slot::Lookup(keys), Some(lookup)) => lookup.settled_answer(index, row, keys),
                _ => slot.get(row).ok().filter(|_| !slot.dangles(row)),
            };
            match staged.and_then(|staged| caster.cast(staged, &plan.columns[column], &mut None).ok()) {
                Some(value) if !value.is_null() || !plan.key().contains(&column) => mapped.values.set(column, value),
                _ => drop(mapped.unread.insert(column)),
            }
        }
    }

    /// Its `records` are left open-ended.
    fn describe(&mut self, mapped: &Mapped, parent: Value<'_>, id: i64, leaf: usize, place: Place) -> Surveyed {
        let (target, values) = (&self.job.targets[self.table], mapped.values.view());
        let are_read = |columns: &[usize]| !columns.iter().any(|column| mapped.unread.contains(column));
        let marked = target.plan.watermark().map(|watermark| &watermark.columns).filter(|columns| are_read(columns));
        let mark = marked.into_iter().flatten().map(|&column| values.get(column)).find(|value| !value.is_null());
        Surveyed {
            element: (id, leaf),
            place,
            records: id..i64::MAX,
            key: are_read(&self.identity.columns).then(|| self.identity.digest(parent, values)),
            scope: are_read(target.plan.scope()).then(|| digest(scopes::checksum_of(target, values))),
            level: mark.and_then(Level::of),
            version: Version::of(target.plan.version(), values),
        }
    }
}
