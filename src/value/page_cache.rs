//! A stack of pages with random access. The first page and the most recently used ones stay in memory, and the rest
//! spill to a temporary file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;

use super::Page;
use crate::error::{Error, Result};

const MEMORY_BYTES: usize = 4 << 20;

struct CachedPage<P> {
    page: Option<P>,
    /// The page's byte range in the file, if the copy there is up to date.
    extent: Option<Range<u64>>,
    used_at: u64,
}

pub struct PageCache<P> {
    /// Most caches hold only one page, so the first is accessed with no bookkeeping.
    first: Option<P>,
    later: SpillablePages<P>,
}

impl<P> Default for PageCache<P> {
    fn default() -> Self {
        Self {
            first: None,
            later: SpillablePages { slots: Vec::new(), resident: Vec::new(), clock: 0, file: None, file_end: 0 },
        }
    }
}

impl<P: Page> PageCache<P> {
    #[inline]
    pub fn page_count(&self) -> usize {
        usize::from(self.first.is_some()) + self.later.slots.len()
    }

    /// Clones the cache, or returns `None` if it has more than one page.
    pub fn copy(&self) -> Option<Self>
    where
        P: Clone,
    {
        self.later.slots.is_empty().then(|| Self { first: self.first.clone(), ..Self::default() })
    }

    pub fn push(&mut self, page: P) -> Result<()> {
        if self.first.is_some() {
            return self.later.push(page);
        }
        self.first = Some(page);
        Ok(())
    }

    #[inline(always)]
    pub fn get(&mut self, index: usize) -> Result<&P> {
        if index == 0 { self.first.as_ref().ok_or_else(missing) } else { self.later.get(index - 1) }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> Result<&mut P> {
        if index == 0 { self.first.as_mut().ok_or_else(missing) } else { self.later.get_mut(index - 1) }
    }

    #[inline]
    pub fn truncate(&mut self, count: usize) {
        if count == 0 {
            self.first = None;
        }
        self.later.truncate(count.saturating_sub(1));
    }
}

/// The pages after the first, which are evicted to disk in least-recently-used order.
struct SpillablePages<P> {
    slots: Vec<CachedPage<P>>,
    /// The indexes of the slots whose page is in memory.
    resident: Vec<usize>,
    clock: u64,
    file: Option<File>,
    file_end: u64,
}

impl<P: Page> SpillablePages<P> {
    fn push(&mut self, page: P) -> Result<()> {
        self.make_room().map_err(Error::temporary_file)?;
        self.resident.push(self.slots.len());
        self.slots.push(CachedPage { page: Some(page), extent: None, used_at: self.clock });
        Ok(())
    }

    #[inline(never)]
    fn get(&mut self, index: usize) -> Result<&P> {
        self.slot(index)?.page.as_ref().ok_or_else(missing)
    }

    #[inline(never)]
    fn get_mut(&mut self, index: usize) -> Result<&mut P> {
        let slot = self.slot(index)?;
        slot.extent = None;
        slot.page.as_mut().ok_or_else(missing)
    }

    #[inline]
    fn truncate(&mut self, count: usize) {
        if count < self.slots.len() {
            let frees_file = self.slots.drain(count..).any(|slot| slot.extent.is_some());
            self.resident.retain(|&index| index < count);
            if frees_file {
                self.file_end = self.slots.iter().filter_map(|slot| Some(slot.extent.as_ref()?.end)).fold(0, u64::max);
            }
        }
    }

    #[inline]
    fn slot(&mut self, index: usize) -> Result<&mut CachedPage<P>> {
        if self.slots.get(index).ok_or_else(missing)?.page.is_none() {
            self.load(index).map_err(Error::temporary_file)?;
        }
        self.clock += 1;
        let slot = &mut self.slots[index];
        slot.used_at = self.clock;
        Ok(slot)
    }

    #[cold]
    fn load(&mut self, index: usize) -> io::Result<()> {
        self.make_room()?;
        let slot = &mut self.slots[index];
        let (file, extent) = self.file.as_mut().zip(slot.extent.as_ref()).ok_or(io::ErrorKind::NotFound)?;
        file.seek(SeekFrom::Start(extent.start))?;
        slot.page = Some(P::read_from(file)?);
        self.resident.push(index);
        Ok(())
    }

    fn make_room(&mut self) -> io::Result<()> {
        let pages = self.resident.iter().filter_map(|&index| self.slots[index].page.as_ref());
        let mut bytes: usize = pages.map(Page::size).sum();
        self.resident.sort_by_key(|&index| std::cmp::Reverse(self.slots[index].used_at));
        while bytes > MEMORY_BYTES
            && let Some(oldest) = self.resident.pop()
        {
            bytes -= self.evict(oldest)?;
        }
        Ok(())
    }

    /// Returns the number of bytes freed.
    fn evict(&mut self, index: usize) -> io::Result<usize> {
        let slot = &mut self.slots[index];
        let page = slot.page.take().ok_or(io::ErrorKind::NotFound)?;
        if slot.extent.is_none() {
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(tempfile::tempfile()?),
            };
            let start = file.seek(SeekFrom::Start(self.file_end))?;
            page.write_to(file)?;
            self.file_end = file.stream_position()?;
            slot.extent = Some(start..self.file_end);
        }
        Ok(page.size())
    }
}

#[cold]
fn missing() -> Error {
    Error::internal("a page is asked for that was never stored")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Rows;

    #[test]
    fn pages_come_back_from_disk_with_their_changes() {
        let mut cache = PageCache::<Rows>::default();
        let filler = "x".repeat(1 << 20);
        for round in 0..2_i64 {
            for number in cache.page_count() as i64..12 {
                let mut page = Rows::new(2);
                page.push_row(&[(number + round).into(), filler.as_str().into()]);
                cache.push(page).unwrap();
            }
            cache.get_mut(1).unwrap().set(0, 0, (-1).into());
            let found: Vec<i64> = (0..12).map(|index| cache.get(index).unwrap().row(0).integer(0).unwrap()).collect();
            assert_eq!(found, [0, -1, 2].into_iter().chain(3 + round..12 + round).collect::<Vec<i64>>());
            assert!(cache.later.resident.len() <= 5);
            cache.truncate(3);
        }
        assert!(cache.get(3).is_err());
    }
}
