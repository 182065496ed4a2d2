//! The rows of one table that wait for a row group: the oldest on disk, then arrays in memory, then plain rows.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::ops::Range;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};
use tempfile::{NamedTempFile, TempPath};

use super::arrays::to_batch;
use super::output::unwritable;
use crate::error::{Error, Result};
use crate::value::Rows;

/// Fewer rows than take this much are gathered, since each array has a cost of its own.
const BATCH_BYTES: usize = 256 << 10;

pub struct Backlog {
    pub schema: SchemaRef,
    /// Each with the number of its first rows that count. No file stays open, since there may be thousands.
    spills: Vec<(TempPath, usize)>,
    batches: Vec<RecordBatch>,
    latest: Rows,
    pub size: Size,
    /// Of `batches`.
    batch_bytes: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub rows: usize,
    /// Roughly, as arrays.
    pub bytes: usize,
}

impl Backlog {
    pub fn new(schema: SchemaRef) -> Self {
        let latest = Rows::new(schema.fields().len());
        Self { schema, spills: Vec::new(), batches: Vec::new(), latest, size: Size::default(), batch_bytes: 0 }
    }

    pub fn memory(&self) -> usize {
        // Buffers that grow by doubling are up to half empty.
        self.batch_bytes + 2 * self.latest.bytes()
    }

    pub fn push(&mut self, rows: &Rows) -> Result<()> {
        self.size.rows += rows.len();
        self.size.bytes += rows.text_bytes() + 6 * rows.len() * rows.width();
        if rows.bytes() >= BATCH_BYTES {
            self.seal()?;
            return self.add_batch(rows);
        }
        self.latest.append(rows);
        if self.latest.bytes() >= BATCH_BYTES { self.seal() } else { Ok(()) }
    }

    /// Makes arrays of the latest rows.
    pub fn seal(&mut self) -> Result<()> {
        let latest = self.latest.take();
        if latest.is_empty() { Ok(()) } else { self.add_batch(&latest) }
    }

    fn add_batch(&mut self, rows: &Rows) -> Result<()> {
        let batch = to_batch(&self.schema, rows)?;
        self.batch_bytes += batch.get_array_memory_size();
        self.batches.push(batch);
        Ok(())
    }

    /// Moves all that is in memory to a file in `folder`.
    pub fn spill(&mut self, folder: &Path) -> Result<()> {
        self.seal()?;
        let (file, path) = NamedTempFile::new_in(folder).map_err(|cause| unwritable(folder, cause))?.into_parts();
        let write = || -> Result<(), ArrowError> {
            let mut writer = StreamWriter::try_new(BufWriter::new(file), &self.schema)?;
            self.batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.finish()?;
            writer.flush()
        };
        write().map_err(|cause| unwritable(folder, cause))?;
        self.spills.push((path, self.batches.iter().map(RecordBatch::num_rows).sum()));
        (self.batches, self.batch_bytes) = (Vec::new(), 0);
        Ok(())
    }

    /// Goes back to a size that it has had.
    pub fn truncate(&mut self, size: Size) {
        let mut surplus = self.size.rows - size.rows;
        let mut cut = |rows: usize| {
            let kept = rows.saturating_sub(surplus);
            surplus -= rows - kept;
            kept
        };
        self.latest.truncate(cut(self.latest.len()));
        if self.latest.is_empty() {
            self.latest.take();
        }
        for batch in self.batches.iter_mut().rev() {
            *batch = batch.slice(0, cut(batch.num_rows()));
        }
        self.spills.iter_mut().rev().for_each(|(_, rows)| *rows = cut(*rows));
        self.batches.retain(|batch| batch.num_rows() > 0);
        self.spills.retain(|&(_, rows)| rows > 0);
        (self.size, self.batch_bytes) = (size, self.batches.iter().map(RecordBatch::get_array_memory_size).sum());
    }

    /// Passes on some columns of some of its sealed rows, in order.
    pub fn read(
        &self,
        wanted: Range<usize>,
        columns: &[usize],
        each: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        // `batch` starts at the row `first`, and no row from `end` on counts.
        let mut pass = |batch: &RecordBatch, first: usize, end: usize| {
            let (start, end) = (wanted.start.max(first), wanted.end.min(end).min(first + batch.num_rows()));
            if start < end { each(batch.slice(start - first, end - start)) } else { Ok(()) }
        };
        let mut first = 0;
        for (path, rows) in &self.spills {
            let end = first + rows;
            let file = File::open(path).map_err(|cause| unwritable(path, cause))?;
            for batch in StreamReader::try_new(BufReader::new(file), Some(columns.to_vec()))
                .map_err(|cause| unwritable(path, cause))?
            {
                let batch = batch.map_err(|cause| unwritable(path, cause))?;
                pass(&batch, first, end)?;
                first += batch.num_rows();
            }
            first = end;
        }
        for batch in &self.batches {
            pass(&batch.project(columns).map_err(|cause| Error::internal(cause))?, first, usize::MAX)?;
            first += batch.num_rows();
        }
        Ok(())
    }
}
