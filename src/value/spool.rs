//! A buffer of rows that are read back in order. The first pages stay in memory, and the rest spill to a temporary
//! file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::sync::Mutex;

use super::{Page, Row, Rows, Value};
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 256 << 10;
/// Rows that are added one at a time are collected into pages of this size.
const PAGE_BYTES: usize = 256 << 10;

enum PageLocation {
    InMemory(Rows),
    AtOffset(u64),
}

pub struct Spool {
    /// Each page, with its first key: the first value of its first row, if that is an integer.
    pages: Vec<(Option<i64>, PageLocation)>,
    /// The rows that follow `pages` and do not fill a page yet.
    open_page: Rows,
    file: Mutex<Option<File>>,
    rows: u64,
    bytes: usize,
}

impl Spool {
    pub fn new(width: usize) -> Self {
        Self { pages: Vec::new(), open_page: Rows::new(width), file: Mutex::new(None), rows: 0, bytes: 0 }
    }

    /// Adds rows as a separate page.
    pub fn push(&mut self, rows: Rows) -> Result<()> {
        self.rows += rows.len() as u64;
        self.end_page()?;
        self.store(rows)
    }

    /// Adds rows that may share a page with others.
    pub fn append(&mut self, rows: Rows) -> Result<()> {
        if rows.bytes() >= PAGE_BYTES / 4 {
            return self.push(rows);
        }
        self.open_page.append(&rows);
        self.count_added(rows.len())
    }

    /// Adds all the rows of another spool.
    pub fn absorb(&mut self, other: Self) -> Result<()> {
        if self.rows > 0 {
            return other.drain(|rows| self.append(rows));
        }
        *self = other;
        Ok(())
    }

    #[inline]
    pub fn push_row(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.open_page.push_row(values);
        self.count_added(1)
    }

    #[inline]
    fn count_added(&mut self, rows: usize) -> Result<()> {
        self.rows += rows as u64;
        if self.open_page.bytes() >= PAGE_BYTES { self.end_page() } else { Ok(()) }
    }

    fn end_page(&mut self) -> Result<()> {
        let open_page = self.open_page.take();
        self.store(open_page)
    }

    fn store(&mut self, rows: Rows) -> Result<()> {
        let Some(key) = rows.first().map(first_key) else { return Ok(()) };
        self.bytes += rows.bytes();
        let stored = if self.bytes <= MEMORY_BYTES {
            PageLocation::InMemory(rows)
        } else {
            PageLocation::AtOffset(self.with_file(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                rows.write_to(file).map(|()| offset)
            })?)
        };
        self.pages.push((key, stored));
        Ok(())
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut file = self.file.lock().map_err(|_| Error::internal("a reader of a temporary file has failed"))?;
        let file = match &mut *file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().map_err(Error::temporary_file)?),
        };
        work(file).map_err(Error::temporary_file)
    }

    pub fn row_count(&self) -> u64 {
        self.rows
    }

    pub fn drain(self, mut callback: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        self.pages().try_for_each(|page| callback(page?))
    }

    pub fn for_each_row(&self, mut callback: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        self.pages().try_for_each(|page| page?.iter().try_for_each(&mut callback))
    }

    pub fn pages(&self) -> impl Iterator<Item = Result<Rows>> + Send {
        (0..self.pages.len() + usize::from(!self.open_page.is_empty())).map(|index| self.page(index))
    }

    /// The pages that can contain rows whose first value is in `keys`. The rows need not be sorted, but all rows below
    /// the range must come first, and all rows above it last.
    pub fn pages_around(&self, keys: RangeInclusive<i64>) -> impl Iterator<Item = Result<Rows>> {
        let first = self.pages.partition_point(|(first, _)| *first < Some(*keys.start())).saturating_sub(1);
        let end = self.pages.partition_point(|(first, _)| *first <= Some(*keys.end()));
        let end = end + usize::from(end == self.pages.len() && !self.open_page.is_empty());
        (first..end).map(|index| self.page(index))
    }

    fn page(&self, index: usize) -> Result<Rows> {
        match self.pages.get(index) {
            Some((_, PageLocation::InMemory(rows))) => Ok(rows.clone()),
            Some(&(_, PageLocation::AtOffset(offset))) => self.with_file(|file| {
                file.seek(SeekFrom::Start(offset))?;
                Rows::read_from(file)
            }),
            None => Ok(self.open_page.clone()),
        }
    }

    /// Requires rows whose first values are ascending integers.
    pub fn cursor(&self) -> Cursor<'_> {
        let stored = self.pages.iter().map(|&(first_key, _)| first_key);
        let first_keys = stored.chain(self.open_page.first().map(first_key)).collect();
        Cursor { spool: self, first_keys, keys: 0..0, page: Rows::new(1), position: 0 }
    }
}

fn first_key(row: Row<'_>) -> Option<i64> {
    row.get(0).as_integer()
}

/// Finds rows by their first value. Seeking in ascending order is fastest.
pub struct Cursor<'a> {
    spool: &'a Spool,
    first_keys: Vec<Option<i64>>,
    /// The range of keys that `page` covers.
    keys: std::ops::Range<i64>,
    page: Rows,
    position: usize,
}

impl Cursor<'_> {
    #[inline]
    pub fn seek(&mut self, key: i64) -> Result<Option<Row<'_>>> {
        if !self.keys.contains(&key) {
            let Some(index) = self.first_keys.partition_point(|&first| first <= Some(key)).checked_sub(1) else {
                return Ok(None);
            };
            self.page = self.spool.page(index)?;
            self.keys =
                self.page.row(0).integer(0)?..self.first_keys.get(index + 1).copied().flatten().unwrap_or(i64::MAX);
            self.position = 0;
        }
        let key_at = |position: usize| self.page.row(position).integer(0);
        while key_at(self.position)? < key && self.position + 1 < self.page.len() {
            self.position += 1;
        }
        while key_at(self.position)? > key && self.position > 0 {
            self.position -= 1;
        }
        Ok((key_at(self.position)? == key).then(|| self.page.row(self.position)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursor_finds_rows_in_memory_and_on_disk_in_any_order() {
        let mut spool = Spool::new(2);
        (1..=50_001_i64).for_each(|number| spool.push_row(&[(2 * number).into(), (-number).into()]).unwrap());
        assert_eq!(spool.row_count(), 50_001);
        let mut cursor = spool.cursor();
        for key in [0, 2, 3, 100_002, 100_004, 60_000, 59_998, 16_385, 16_386, 4] {
            let expected = (key % 2 == 0 && (2..=100_002).contains(&key)).then_some(-key / 2);
            assert_eq!(cursor.seek(key).unwrap().map(|row| row.integer(1).unwrap()), expected, "{key}");
        }
    }
}
