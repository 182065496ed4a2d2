//! Casts and checksums the rows of a page that have no problems to report. This can run on any thread.

use super::checksums::{Checksummer, Checksums, RowHashes};
use crate::error::Result;
use crate::rows::{InputPage, InputRow, Reader, RowBuilder};
use crate::store::merge::job::Job;
use crate::value::{OpenRow, Row, Rows};

pub struct CastPage {
    values: Rows,
    /// For each row of the page that was cast: its index in `values`, and its checksums.
    checksums: Vec<Option<(usize, Checksums)>>,
}

impl CastPage {
    /// `None` for a row that must take the slow path.
    #[inline]
    pub fn row(&self, index: usize) -> Option<(Row<'_>, Checksums)> {
        self.checksums[index].map(|(place, checksums)| (self.values.row(place), checksums))
    }
}

pub struct PageCaster<'a> {
    pub builder: RowBuilder<'a>,
    pub checksummer: Checksummer<'a>,
}

impl PageCaster<'_> {
    pub fn cast(&mut self, job: &Job<'_>, reader: &Reader<'_>, page: &InputPage) -> Result<CastPage> {
        let mut row = OpenRow::default();
        let mut values = Rows::with_capacity(reader.input.sources.len(), page.len());
        let mut row_hashes = Vec::with_capacity(page.len());
        for index in 0..page.len() {
            let hashes = self.cast_row(reader, &page.row(job.provenance(), index)?, &mut row)?;
            row_hashes.push(hashes.map(|hashes| (values.len(), hashes)));
            if hashes.is_some() {
                values.push_open(&row);
            }
        }
        // Each search misses the CPU's cache. In a loop of their own, the misses overlap.
        let compare = |(place, hashes)| (place, self.checksummer.compare_with_stored(hashes));
        Ok(CastPage { values, checksums: row_hashes.into_iter().map(|row| row.map(compare)).collect() })
    }

    #[inline]
    fn cast_row(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, out: &mut OpenRow) -> Result<Option<RowHashes>> {
        let parent = reader.parent.map(|parent| parent.follow(row)).transpose()?;
        let is_clean = !matches!(parent, Some(None)) && self.builder.build_if_clean(reader, row, out);
        Ok(is_clean.then(|| self.checksummer.hash(row, parent.flatten(), out.view())))
    }
}
