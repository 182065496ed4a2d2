//! Reads a stream in whole chunks, through one buffer for each thread, since clearing a new buffer costs as much as
//! decoding a small file.

use std::cell::Cell;
use std::io::{self, Read};

pub const CHUNK_BYTES: usize = 64 * 1024;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Calls `take` with the next chunk, and the error that has cut it short, if any. No bytes follow a short chunk.
pub fn with_chunk<T>(source: &mut impl Read, take: impl FnOnce(&[u8], io::Result<()>) -> T) -> T {
    let mut buffer = BUFFER.take();
    buffer.resize(CHUNK_BYTES, 0);
    let (filled, outcome) = fill(source, &mut buffer);
    let taken = take(&buffer[..filled], outcome);
    BUFFER.set(buffer);
    taken
}

/// Returns the number of bytes read, even after an error.
pub fn fill(source: &mut impl Read, buffer: &mut [u8]) -> (usize, io::Result<()>) {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(amount) => filled += amount,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return (filled, Err(cause)),
        }
    }
    (filled, Ok(()))
}
