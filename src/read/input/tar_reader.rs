//! Reads a tar, and finds what the tar crate would pass over: an end that is cut off, and data after the end.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use super::unreadable;
use crate::read::xml::Stop;

/// The crate holds a member's long name and its other extensions in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Takes a member's name, and its content unless it is a link or the like.
pub type Visitor<'a> = dyn FnMut(&str, Option<&mut dyn Read>) -> Result<(), Stop> + 'a;

pub fn read(stream: impl Read, visit: &mut Visitor<'_>) -> Result<(), Stop> {
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Guarded { stream: BufReader::new(stream), allowance: &allowance });
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        allowance.set(u64::MAX);
        let (name, kind) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
        if kind.is_file() || kind.is_contiguous() {
            visit(&name, Some(&mut entry))?;
        } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
            visit(&name, None)?;
        }
        // The holes of a sparse file could take any time to read, and the crate skips them by itself.
        if !kind.is_gnu_sparse() {
            io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
            allowance.set(MAX_HEADER_BYTES);
        }
    }
    // Reading on also has a decoder test its checksum.
    for byte in archive.into_inner().stream.bytes() {
        if byte.map_err(unreadable)? != 0 {
            return Err(unreadable(
                "it has data after the end of its tar archive; give each archive as a file of its own",
            ));
        }
    }
    Ok(())
}

/// A stream that must not end, since a whole tar has a mark before its end, nor give more than its allowance.
struct Guarded<'a, R> {
    stream: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Guarded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.stream.read(buffer)?;
        if amount == 0 && !buffer.is_empty() {
            return Err(io::Error::other("the tar archive is cut off"));
        }
        let left = self.allowance.get().checked_sub(amount as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a tar header is longer than the limit of 1 MiB"))?);
        Ok(amount)
    }
}
