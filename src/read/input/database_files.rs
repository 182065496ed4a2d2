//! Detects a SQLite database among the inputs, as `load *` may pass one, and keeps its descriptor open.
//!
//! Closing any descriptor of a file releases all of the process's POSIX locks on that file. The locks may belong to the
//! load's connection or to the program that uses this library, and SQLite corrupts a database whose locks are gone.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::file_identity::is_same_inode;

const HEADER: &[u8] = b"SQLite format 3\0";
/// The index of a write-ahead log holds locks too, and starts with this version in the machine's byte order.
const WAL_INDEX_VERSION: [u8; 4] = 3_007_000_u32.to_ne_bytes();

/// One descriptor for each database file, however often the file is passed.
static KEPT_OPEN: Mutex<Vec<File>> = Mutex::new(Vec::new());

/// Opens a file, unless it belongs to a SQLite database.
pub fn open_input(path: &Path) -> io::Result<File> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return File::open(path);
    }
    let mut kept = KEPT_OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier = kept.iter().position(|file| file.metadata().is_ok_and(|open| is_same_inode(&open, &metadata)));
    let mut file = earlier.map_or_else(|| File::open(path), |index| Ok(kept.swap_remove(index)))?;
    if !is_database(&mut file)? {
        return Ok(file);
    }
    if cfg!(unix) {
        kept.push(file);
    }
    Err(io::Error::other("it belongs to a SQLite database, and is not XML"))
}

/// Leaves the file at its start.
fn is_database(file: &mut File) -> io::Result<bool> {
    let mut head = Vec::with_capacity(HEADER.len());
    file.take(HEADER.len() as u64).read_to_end(&mut head)?;
    file.rewind()?;
    Ok(head == HEADER || head.starts_with(&WAL_INDEX_VERSION))
}
