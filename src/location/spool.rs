//! Temporary storage for downloads. Its files have no names, so they vanish with the process however it ends, and no
//! object's name is ever used as a path. Many downloads share one file, since a process may open only so many.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

/// A shared file is freed once all the downloads in it are dropped.
const SHARED_FILE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct DownloadSpool {
    /// The file that is being filled, and how much of it is allocated.
    current: Mutex<Option<(Arc<Mutex<File>>, u64)>>,
}

impl DownloadSpool {
    /// Allocates room for `size` bytes. Content of an unknown size gets a file of its own.
    pub fn allocate(&self, size: Option<u64>) -> io::Result<Region> {
        let new_file = || tempfile::tempfile().map(|file| Arc::new(Mutex::new(file)));
        let Some(size) = size.filter(|&size| size < SHARED_FILE_BYTES) else {
            return Ok(Region { file: new_file()?, start: 0, length: 0, capacity: size.unwrap_or(u64::MAX) });
        };
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let (file, used) = match current.take().filter(|(_, used)| *used < SHARED_FILE_BYTES) {
            Some(open) => open,
            None => (new_file()?, 0),
        };
        *current = Some((file.clone(), used + size));
        Ok(Region { file, start: used, length: 0, capacity: size })
    }
}

/// The bytes of one download.
#[derive(Debug)]
pub struct Region {
    file: Arc<Mutex<File>>,
    start: u64,
    pub length: u64,
    capacity: u64,
}

impl Region {
    /// Returns `false`, and writes nothing, if the bytes exceed the size that was allocated.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<bool> {
        if self.length + bytes.len() as u64 > self.capacity {
            return Ok(false);
        }
        self.at(self.length, |file| file.write_all(bytes))?;
        self.length += bytes.len() as u64;
        Ok(true)
    }

    pub fn reader(&self) -> RegionReader<'_> {
        RegionReader { region: self, position: 0 }
    }

    fn at<T>(&self, position: u64, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start + position))?;
        work(&mut file)
    }
}

pub struct RegionReader<'a> {
    region: &'a Region,
    position: u64,
}

impl Read for RegionReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.region.length.saturating_sub(self.position);
        if remaining == 0 {
            return Ok(0);
        }
        let amount = self.region.at(self.position, |file| file.take(remaining).read(buffer))?;
        self.position += amount as u64;
        Ok(amount)
    }
}

impl Seek for RegionReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.region.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
