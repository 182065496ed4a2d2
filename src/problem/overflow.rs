//! A temporary file for the problems that a file's list has no room for. Only the command line turns it on.
//!
//! The process has one such file, and each list remembers which parts of it are its own. So a list is cheap to copy, and
//! the problems of a pass that is discarded are forgotten with its list.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::Problem;
use crate::error::{Error, Result};

static OVERFLOW_FILE: OnceLock<Mutex<OverflowFile>> = OnceLock::new();

/// Holds a line of JSON for each problem.
struct OverflowFile {
    writer: BufWriter<File>,
    length: u64,
    /// The first error in writing, which is reported when the problems are read.
    failure: Option<io::Error>,
}

fn overflow_file() -> Option<MutexGuard<'static, OverflowFile>> {
    OVERFLOW_FILE.get().map(|file| file.lock().unwrap_or_else(PoisonError::into_inner))
}

/// From now on every problem is kept, with its row's key and its value.
pub fn keep_every_problem() -> Result<()> {
    let writer = BufWriter::new(tempfile::tempfile().map_err(Error::temporary_file)?);
    OVERFLOW_FILE.get_or_init(|| Mutex::new(OverflowFile { writer, length: 0, failure: None }));
    Ok(())
}

pub fn keeps_every_problem() -> bool {
    OVERFLOW_FILE.get().is_some()
}

/// Frees the file's space. No earlier list may be read after this.
pub fn clear_overflow() -> Result<()> {
    let Some(mut file) = overflow_file() else { return Ok(()) };
    file.length = 0;
    file.failure = None;
    file.writer.rewind().and_then(|()| file.writer.get_ref().set_len(0)).map_err(Error::temporary_file)
}

/// The parts of the file that belong to one list.
#[derive(Debug, Clone, Default)]
pub(super) struct Overflow(Vec<Range<u64>>);

impl Overflow {
    pub fn push(&mut self, problem: &Problem) {
        let Some(mut file) = overflow_file() else { return };
        let line = serde_json::to_string(problem).map(|json| json + "\n").map_err(io::Error::from);
        match line.and_then(|line| file.writer.write_all(line.as_bytes()).map(|()| line.len() as u64)) {
            Ok(bytes) => {
                self.add(file.length..file.length + bytes);
                file.length += bytes;
            }
            Err(cause) => drop(file.failure.get_or_insert(cause)),
        }
    }

    pub fn append(&mut self, later: Self) {
        later.0.into_iter().for_each(|range| self.add(range));
    }

    fn add(&mut self, range: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.0.push(range),
        }
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&Problem) -> Result<()>) -> Result<()> {
        let Some(mut file) = overflow_file() else { return Ok(()) };
        if let Some(cause) = file.failure.take() {
            return Err(Error::temporary_file(cause));
        }
        let visited = self.0.iter().try_for_each(|range| {
            file.writer.seek(SeekFrom::Start(range.start)).map_err(Error::temporary_file)?;
            for line in BufReader::new(file.writer.get_ref().take(range.end - range.start)).lines() {
                let problem = serde_json::from_str(&line.map_err(Error::temporary_file)?);
                visit(&problem.map_err(|cause| Error::internal(cause))?)?;
            }
            Ok(())
        });
        visited.and(file.writer.seek(SeekFrom::End(0)).map(drop).map_err(Error::temporary_file))
    }
}
