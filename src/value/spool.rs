//! Rows put aside to be read back in order: the first few in memory, the rest in a temporary file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::sync::Mutex;

use super::{Page, Row, Rows, Value};
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 256 << 10;
/// Rows that come one by one are gathered into pages of this size.
const PAGE_BYTES: usize = 256 << 10;

enum Stored {
    InMemory(Rows),
    AtOffset(u64),
}

pub struct Spool {
    /// Each page, with the integer that its first row starts with.
    pages: Vec<(i64, Stored)>,
    /// The rows after those of the pages.
    latest: Rows,
    file: Mutex<Option<File>>,
    rows: u64,
    bytes: usize,
}

impl Spool {
    pub fn new(width: usize) -> Self {
        Self { pages: Vec::new(), latest: Rows::new(width), file: Mutex::new(None), rows: 0, bytes: 0 }
    }

    /// Adds rows as a page of their own.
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
        self.latest.append(&rows);
        self.count_latest(rows.len())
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
        self.latest.push_row(values);
        self.count_latest(1)
    }

    #[inline]
    fn count_latest(&mut self, rows: usize) -> Result<()> {
        self.rows += rows as u64;
        if self.latest.bytes() >= PAGE_BYTES { self.end_page() } else { Ok(()) }
    }

    fn end_page(&mut self) -> Result<()> {
        let latest = self.latest.take();
        self.store(latest)
    }

    fn store(&mut self, rows: Rows) -> Result<()> {
        let Some(first_key) = rows.first().map(|row| row.integer(0)) else { return Ok(()) };
        self.bytes += rows.bytes();
        let stored = if self.bytes <= MEMORY_BYTES {
            Stored::InMemory(rows)
        } else {
            Stored::AtOffset(self.with_file(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                rows.write_to(file).map(|()| offset)
            })?)
        };
        self.pages.push((first_key, stored));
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

    pub fn drain(self, mut each: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        self.pages().try_for_each(|page| each(page?))
    }

    pub fn for_each_row(&self, mut each: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        self.pages().try_for_each(|page| page?.iter().try_for_each(&mut each))
    }

    pub fn pages(&self) -> impl Iterator<Item = Result<Rows>> + Send {
        (0..self.pages.len() + usize::from(!self.latest.is_empty())).map(|index| self.page(index))
    }

    /// Those that can have rows whose first values are in a range, if none within it follows one past it and none
    /// before it follows one within it.
    pub fn pages_around(&self, keys: RangeInclusive<i64>) -> impl Iterator<Item = Result<Rows>> {
        let first = self.pages.partition_point(|(first, _)| first < keys.start()).saturating_sub(1);
        let end = self.pages.partition_point(|(first, _)| first <= keys.end());
        let end = end + usize::from(end == self.pages.len() && !self.latest.is_empty());
        (first..end).map(|index| self.page(index))
    }

    fn page(&self, index: usize) -> Result<Rows> {
        match self.pages.get(index) {
            Some((_, Stored::InMemory(rows))) => Ok(rows.clone()),
            Some(&(_, Stored::AtOffset(offset))) => self.with_file(|file| {
                file.seek(SeekFrom::Start(offset))?;
                Rows::read_from(file)
            }),
            None => Ok(self.latest.clone()),
        }
    }

    /// For rows whose first values are integers that rise.
    pub fn cursor(&self) -> Cursor<'_> {
        let stored = self.pages.iter().map(|&(first_key, _)| first_key);
        let first_keys = stored.chain(self.latest.first().map(|row| row.integer(0))).collect();
        Cursor { spool: self, first_keys, keys: 0..0, page: Rows::new(1), place: 0 }
    }
}

/// Finds rows by their first value. It is fastest going forwards.
pub struct Cursor<'a> {
    spool: &'a Spool,
    first_keys: Vec<i64>,
    /// The keys that can be in `page` alone.
    keys: std::ops::Range<i64>,
    page: Rows,
    place: usize,
}

impl Cursor<'_> {
    #[inline]
    pub fn seek(&mut self, key: i64) -> Result<Option<Row<'_>>> {
        if !self.keys.contains(&key) {
            let Some(index) = self.first_keys.partition_point(|&first| first <= key).checked_sub(1) else {
                return Ok(None);
            };
            self.page = self.spool.page(index)?;
            self.keys = self.first_keys[index]..self.first_keys.get(index + 1).copied().unwrap_or(i64::MAX);
            self.place = 0;
        }
        let key_at = |place: usize| self.page.row(place).integer(0);
        while key_at(self.place) < key && self.place + 1 < self.page.len() {
            self.place += 1;
        }
        while key_at(self.place) > key && self.place > 0 {
            self.place -= 1;
        }
        Ok((key_at(self.place) == key).then(|| self.page.row(self.place)))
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
            assert_eq!(cursor.seek(key).unwrap().map(|row| row.integer(1)), expected, "{key}");
        }
    }
}
