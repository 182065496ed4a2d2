//! Reads an input's rows in and above the records that are or were rejected, as far as their values are readable.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::identity::RejectIdentity;
use super::records::has_any;
use crate::error::Result;
use crate::rows::{InputRow, Reader, RowBuilder, Version};
use crate::shape::map::row::Record;
use crate::shape::plan::{ColumnId, TablePlan, WatermarkValue};
use crate::sql::db::Db;
use crate::store::ledger::reject_keys::RejectPosition;
use crate::store::merge::job::Job;
use crate::value::{Checksum, Digest, OpenRow, digest};

/// A row of a record that is rejected or retried, or a parent of such records.
pub struct SurveyedRow {
    /// The key of the row's element, and the row's index in its input.
    pub element: i64,
    pub serial: u64,
    pub place: RejectPosition,
    /// A range of ordinals that covers the record containing the row, or the records that the row contains.
    pub records: Range<u64>,
    pub key: Option<Digest>,
    pub scope: Option<Digest>,
    pub level: Option<WatermarkValue>,
    pub version: Version,
}

pub struct RejectSurvey<'a, 's> {
    job: &'s Job<'a>,
    table: &'a TablePlan,
    identity: &'s mut RejectIdentity<'a>,
    records: &'s RoaringTreemap,
    builder: RowBuilder<'a>,
    /// The scope's columns, sorted by name.
    scope: Vec<ColumnId>,
    checksum: Checksum,
    /// The values of the current row, and the columns that have a problem.
    values: OpenRow,
    unreadable: Vec<ColumnId>,
}

impl<'a, 's> RejectSurvey<'a, 's> {
    pub fn new(
        job: &'s Job<'a>,
        table: &'a TablePlan,
        identity: &'s mut RejectIdentity<'a>,
        records: &'s RoaringTreemap,
    ) -> Self {
        Self {
            job,
            table,
            identity,
            records,
            builder: job.row_builder(table),
            scope: table.sorted_by_name(table.scope().to_vec()),
            checksum: Checksum::default(),
            values: OpenRow::default(),
            unreadable: Vec::new(),
        }
    }

    /// Calls `visit` with each row, in the order of the rows' places.
    pub fn run(
        &mut self,
        db: &mut Db,
        mut reader: Reader<'_>,
        mut visit: impl FnMut(SurveyedRow) -> Result<()>,
    ) -> Result<()> {
        let Self { job, records, .. } = *self;
        let is_wanted = |row: &InputRow<'_>| row.record().ordinal().is_none_or(|ordinal| records.contains(ordinal));
        let mut place = RejectPosition { input: reader.input_index, ordinal: 0, nth: 0 };
        // A parent's records end where those of the next begin.
        let mut open_parent: Option<SurveyedRow> = None;
        for rows in job.delivery.rows.of(reader.stream())?.rows.pages() {
            let page = reader.page(rows?)?;
            job.look_up(db, &mut reader, &page, is_wanted)?;
            for index in 0..page.len() {
                let row = page.row(job.provenance(), index)?;
                if !is_wanted(&row) {
                    continue;
                }
                let ordinal = row.record().ordinal().unwrap_or(0);
                place =
                    RejectPosition { ordinal, nth: if ordinal == place.ordinal { place.nth + 1 } else { 1 }, ..place };
                self.read_values(&reader, &row);
                match row.record() {
                    Record::Within(ordinal) => visit(self.describe(&reader, &row, place, ordinal..ordinal + 1))?,
                    Record::Before(first) => {
                        let previous = open_parent.replace(self.describe(&reader, &row, place, first..first));
                        self.close_parent(previous, first).map_or(Ok(()), &mut visit)?;
                    }
                }
            }
        }
        self.close_parent(open_parent, records.max().unwrap_or(0) + 1).map_or(Ok(()), visit)
    }

    /// Ends a parent's range of records at `end`. `None` unless the parent contains one of the surveyed records.
    fn close_parent(&self, parent: Option<SurveyedRow>, end: u64) -> Option<SurveyedRow> {
        let mut parent = parent?;
        parent.records.end = end.max(parent.records.start);
        has_any(self.records, &parent.records).then_some(parent)
    }

    fn read_values(&mut self, reader: &Reader<'_>, row: &InputRow<'_>) {
        self.values.reset(self.table.columns.len());
        self.unreadable.clear();
        for column in self.table.columns.keys() {
            match self.builder.settled_value(reader, row, column) {
                Some(value) if !value.is_null() || !self.table.key().contains(&column) => {
                    self.values.set(column, value)
                }
                _ => self.unreadable.push(column),
            }
        }
    }

    fn describe(
        &mut self,
        reader: &Reader<'_>,
        row: &InputRow<'_>,
        place: RejectPosition,
        records: Range<u64>,
    ) -> SurveyedRow {
        let table = self.table;
        let values = self.values.view();
        let are_readable = |columns: &[ColumnId]| !columns.iter().any(|column| self.unreadable.contains(column));
        let marked = table.watermark().map(|watermark| &watermark.columns).filter(|columns| are_readable(columns));
        let parent = reader.parent.map(|parent| parent.element(row)).into();
        SurveyedRow {
            element: row.key(),
            serial: row.serial(),
            place,
            records,
            key: are_readable(&self.identity.columns).then(|| self.identity.digest(parent, values)),
            scope: are_readable(&self.scope)
                .then(|| digest(table.scope_checksum(&mut self.checksum, &self.scope, |column| values.get(column)))),
            level: marked.and_then(|columns| values.first_of(columns)).and_then(WatermarkValue::of),
            version: Version::of_row(table.version(), values),
        }
    }
}
