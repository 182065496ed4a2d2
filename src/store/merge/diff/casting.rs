//! Casts and checksums the rows of a page that have nothing to report, which can be done on any thread.

use super::checksums::{Checksummer, Checksums};
use crate::error::Result;
use crate::rows::{InputRow, Page, Reader, RowBuilder};
use crate::store::merge::job::Job;
use crate::value::{OpenRow, Row, Rows};

pub struct CastPage {
    values: Rows,
    /// For each row of the page that is cast, its index in `values` too.
    checksums: Vec<Option<(usize, Checksums)>>,
}

impl CastPage {
    /// `None` for a row that must be read the long way.
    #[inline]
    pub fn row(&self, index: usize) -> Option<(Row<'_>, Checksums)> {
        self.checksums[index].map(|(own, checksums)| (self.values.row(own), checksums))
    }
}

pub struct PageCaster<'a> {
    pub builder: RowBuilder<'a>,
    pub checksummer: Checksummer<'a>,
}

impl PageCaster<'_> {
    pub fn cast(&mut self, job: &Job<'_>, reader: &Reader<'_>, page: &Page) -> Result<CastPage> {
        let (mut row, mut values) = (OpenRow::default(), Rows::new(reader.input.sources.len()));
        let mut all = Vec::with_capacity(page.len());
        for index in 0..page.len() {
            let checksums = self.cast_row(reader, &page.row(job.provenance(), index)?, &mut row)?;
            all.push(checksums.map(|checksums| (values.len(), checksums)));
            if checksums.is_some() {
                values.push_open(&row);
            }
        }
        Ok(CastPage { values, checksums: all })
    }

    #[inline]
    fn cast_row(&mut self, reader: &Reader<'_>, row: &InputRow<'_>, out: &mut OpenRow) -> Result<Option<Checksums>> {
        let parent = reader.parent.map(|parent| parent.follow(row)).transpose()?;
        let is_plain = !matches!(parent, Some(None)) && self.builder.build_if_clean(reader, row, out);
        Ok(is_plain.then(|| self.checksummer.of(row, parent.flatten(), out.view())))
    }
}
