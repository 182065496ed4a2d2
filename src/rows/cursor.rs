//! Steps through the mapped rows of one stream, so that those of several can be taken in the order of the document.

use super::reader::Reader;
use super::slots::{InputPage, InputRow, Provenance};
use crate::error::Result;
use crate::shape::map::row::KEY;
use crate::shape::plan::Caster;
use crate::value::{Rows, Spool};

pub(super) struct RowCursor<'a> {
    pub reader: Reader<'a>,
    provenance: Provenance<'a>,
    caster: Caster<'a>,
    pages: Box<dyn Iterator<Item = Result<Rows>> + 'a>,
    /// `None` at the end.
    page: Option<InputPage>,
    index: usize,
}

impl<'a> RowCursor<'a> {
    pub fn new(reader: Reader<'a>, rows: &'a Spool, provenance: Provenance<'a>, caster: Caster<'a>) -> Result<Self> {
        let mut cursor = Self { reader, provenance, caster, pages: Box::new(rows.pages()), page: None, index: 0 };
        cursor.next_page()?;
        Ok(cursor)
    }

    #[inline]
    pub fn current(&self) -> Result<Option<InputRow<'_>>> {
        self.page.as_ref().map(|page| page.row(self.provenance, self.index)).transpose()
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        self.index += 1;
        if self.page.as_ref().is_some_and(|page| self.index < page.len()) { Ok(()) } else { self.next_page() }
    }

    fn next_page(&mut self) -> Result<()> {
        self.index = 0;
        self.page = self.pages.next().map(|rows| self.reader.page(rows?)).transpose()?;
        let Some(page) = &self.page else { return Ok(()) };
        self.reader.look_up(None, self.provenance, &mut self.caster, page, |_| true)
    }
}

/// The index of the cursor whose row comes first in the document, unless all are at their end.
#[inline]
pub(super) fn earliest(cursors: &[RowCursor<'_>]) -> Result<Option<usize>> {
    if let [only] = cursors {
        return Ok(only.page.is_some().then_some(0));
    }
    let mut first: Option<(i64, usize)> = None;
    for (index, cursor) in cursors.iter().enumerate() {
        let Some(page) = &cursor.page else { continue };
        let key = page.rows.row(cursor.index).integer(KEY)?;
        if first.is_none_or(|(element, _)| key < element) {
            first = Some((key, index));
        }
    }
    Ok(first.map(|(_, index)| index))
}
