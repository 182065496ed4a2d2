//! Reads an input's rows in and above the records that are or were set aside, as far as their values can be had.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::identity::Identity;
use super::records::has_any;
use crate::error::Result;
use crate::rows::{InputRow, Reader, RowBuilder, Version};
use crate::shape::map::row::Record;
use crate::shape::plan::{Level, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::Place;
use crate::store::merge::job::Job;
use crate::value::{Checksum, Digest, OpenRow, digest};

/// A row of a record that is rejected or retried, or a parent of such records.
pub struct Surveyed {
    /// The key of its element, and its index among its input's rows.
    pub element: i64,
    pub serial: u64,
    pub place: Place,
    /// The ordinals of the records that it stands in or holds are within this range.
    pub records: Range<u64>,
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    pub level: Option<Level>,
    pub version: Version,
}

pub struct Survey<'a, 's> {
    job: &'s Job<'a>,
    table: &'a TablePlan,
    identity: &'s mut Identity<'a>,
    records: &'s RoaringTreemap,
    builder: RowBuilder<'a>,
    /// The scope's columns by name.
    scope: Vec<usize>,
    checksum: Checksum,
    /// The values of the current row, and the columns that have a problem.
    values: OpenRow,
    unread: Vec<usize>,
}

impl<'a, 's> Survey<'a, 's> {
    pub fn new(
        job: &'s Job<'a>,
        table: &'a TablePlan,
        identity: &'s mut Identity<'a>,
        records: &'s RoaringTreemap,
    ) -> Self {
        let (builder, scope) = (job.row_builder(table), table.by_name(table.scope().to_vec()));
        let (checksum, values) = (Checksum::default(), OpenRow::default());
        Self { job, table, identity, records, builder, scope, checksum, values, unread: Vec::new() }
    }

    /// Passes on the rows in the order of their places.
    pub fn run(
        &mut self,
        db: &mut Db,
        mut reader: Reader<'_>,
        mut each: impl FnMut(Surveyed) -> Result<()>,
    ) -> Result<()> {
        let (job, records) = (self.job, self.records);
        let counts = |row: &InputRow<'_>| row.record().ordinal().is_none_or(|ordinal| records.contains(ordinal));
        let mut place = Place { input: reader.input_index, ordinal: 0, nth: 0 };
        // A parent's records end where those of the next begin.
        let mut open_parent: Option<Surveyed> = None;
        for rows in job.delivery.rows.of(reader.stream())?.rows.pages() {
            let page = reader.page(rows?)?;
            job.look_up(db, &mut reader, &page, counts)?;
            for index in 0..page.len() {
                let row = page.row(job.provenance(), index)?;
                if !counts(&row) {
                    continue;
                }
                let ordinal = row.record().ordinal().unwrap_or(0);
                place = Place { ordinal, nth: if ordinal == place.ordinal { place.nth + 1 } else { 1 }, ..place };
                self.read_values(&reader, &row);
                match row.record() {
                    Record::Within(ordinal) => each(self.describe(&reader, &row, place, ordinal..ordinal + 1))?,
                    Record::Before(first) => {
                        let ended = open_parent.replace(self.describe(&reader, &row, place, first..first));
                        self.ended(ended, first).map_or(Ok(()), &mut each)?;
                    }
                }
            }
        }
        self.ended(open_parent, records.max().unwrap_or(0) + 1).map_or(Ok(()), each)
    }

    /// `None` unless it holds one of the records.
    fn ended(&self, parent: Option<Surveyed>, end: u64) -> Option<Surveyed> {
        let mut parent = parent?;
        parent.records.end = end.max(parent.records.start);
        has_any(self.records, &parent.records).then_some(parent)
    }

    fn read_values(&mut self, reader: &Reader<'_>, row: &InputRow<'_>) {
        self.values.reset(self.table.columns.len());
        self.unread.clear();
        for index in 0..self.table.columns.len() {
            match self.builder.settled_value(reader, row, index) {
                Some(value) if !value.is_null() || !self.table.key().contains(&index) => self.values.set(index, value),
                _ => self.unread.push(index),
            }
        }
    }

    fn describe(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, place: Place, records: Range<u64>) -> Surveyed {
        let (table, values) = (self.table, self.values.view());
        let are_read = |columns: &[usize]| !columns.iter().any(|column| self.unread.contains(column));
        let marked = table.watermark().map(|watermark| &watermark.columns).filter(|columns| are_read(columns));
        let parent = reader.parent.map(|parent| parent.element(row)).into();
        Surveyed {
            element: row.key(),
            serial: row.serial(),
            place,
            records,
            key: are_read(&self.identity.columns).then(|| self.identity.digest(parent, values)),
            scope: are_read(&self.scope)
                .then(|| digest(table.scope_checksum(&mut self.checksum, &self.scope, |index| values.get(index)))),
            level: marked.and_then(|columns| values.first_of(columns)).and_then(Level::of),
            version: Version::of_row(table.version(), values),
        }
    }
}
