//! Buffers one table's rows until they fill a row group. The oldest rows are on disk, newer ones in Arrow arrays, and
//! the newest in a plain batch.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};
use tempfile::{NamedTempFile, TempPath};

use super::arrays::to_batch;
use super::scales::{rescaled, widened_for};
use super::unwritable;
use crate::error::{Error, Result};
use crate::value::Rows;

/// Rows are collected up to this size before they become arrays, since each array has a fixed overhead.
const BATCH_BYTES: usize = 256 << 10;

pub struct TableBuffer {
    /// The scales of decimals grow with the values. Older batches keep theirs until they are read.
    pub schema: SchemaRef,
    /// Each spill file, with the number of its leading rows that are still valid. No file stays open, since there may
    /// be thousands.
    spills: Vec<(TempPath, usize)>,
    batches: Vec<RecordBatch>,
    pending: Rows,
    pub size: BufferSize,
    /// The memory that `batches` use.
    batch_bytes: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct BufferSize {
    pub rows: usize,
    /// The approximate size as arrays.
    pub bytes: usize,
}

impl TableBuffer {
    pub fn new(schema: SchemaRef) -> Self {
        let pending = Rows::new(schema.fields().len());
        Self { schema, spills: Vec::new(), batches: Vec::new(), pending, size: BufferSize::default(), batch_bytes: 0 }
    }

    pub fn memory(&self) -> usize {
        // Buffers that grow by doubling are up to half empty.
        self.batch_bytes + 2 * self.pending.bytes()
    }

    pub fn push(&mut self, rows: &Rows) -> Result<()> {
        self.size.rows += rows.len();
        self.size.bytes += rows.text_bytes() + 6 * rows.len() * rows.width();
        if rows.bytes() >= BATCH_BYTES {
            self.seal()?;
            return self.add_batch(rows);
        }
        self.pending.append(rows);
        if self.pending.bytes() >= BATCH_BYTES { self.seal() } else { Ok(()) }
    }

    /// Converts the pending rows to arrays.
    pub fn seal(&mut self) -> Result<()> {
        let pending = self.pending.take();
        if pending.is_empty() { Ok(()) } else { self.add_batch(&pending) }
    }

    fn add_batch(&mut self, rows: &Rows) -> Result<()> {
        let batch = to_batch(&self.schema, rows).or_else(|_| {
            self.schema = widened_for(&self.schema, rows);
            to_batch(&self.schema, rows)
        })?;
        self.batch_bytes += batch.get_array_memory_size();
        self.batches.push(batch);
        Ok(())
    }

    /// Adds rows that are arrays already. The buffer must have no pending rows.
    pub fn push_batch(&mut self, batch: RecordBatch) {
        self.size.rows += batch.num_rows();
        self.batches.push(batch);
    }

    /// Moves all rows that are in memory to a file in `folder`.
    pub fn spill(&mut self, folder: &Path) -> Result<()> {
        self.seal()?;
        let (file, path) = NamedTempFile::new_in(folder).map_err(|cause| unwritable(folder, cause))?.into_parts();
        let batches: Vec<RecordBatch> = std::mem::take(&mut self.batches)
            .into_iter()
            .map(|batch| rescaled(batch, &self.schema))
            .collect::<Result<_>>()?;
        let write = || -> Result<(), ArrowError> {
            let mut writer = StreamWriter::try_new(BufWriter::new(file), &self.schema)?;
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.finish()?;
            writer.flush()
        };
        write().map_err(|cause| unwritable(folder, cause))?;
        self.spills.push((path, batches.iter().map(RecordBatch::num_rows).sum()));
        self.batch_bytes = 0;
        Ok(())
    }

    /// Rolls the buffer back to an earlier size.
    pub fn truncate(&mut self, size: BufferSize) {
        let mut surplus = self.size.rows - size.rows;
        let mut shorten = |rows: usize| {
            let kept = rows.saturating_sub(surplus);
            surplus -= rows - kept;
            kept
        };
        self.pending.truncate(shorten(self.pending.len()));
        if self.pending.is_empty() {
            self.pending.take();
        }
        for batch in self.batches.iter_mut().rev() {
            *batch = batch.slice(0, shorten(batch.num_rows()));
        }
        for (_, rows) in self.spills.iter_mut().rev() {
            *rows = shorten(*rows);
        }
        self.batches.retain(|batch| batch.num_rows() > 0);
        self.spills.retain(|&(_, rows)| rows > 0);
        self.size = size;
        self.batch_bytes = self.batches.iter().map(RecordBatch::get_array_memory_size).sum();
    }

    /// Passes the given columns of the `wanted` rows to `callback`, in order. Call [`Self::seal`] first.
    pub fn read(
        &self,
        wanted: Range<usize>,
        columns: &[usize],
        callback: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let schema = Arc::new(self.schema.project(columns).map_err(|cause| Error::internal(cause))?);
        // `batch` starts at row `first`. Rows from `end` on have been rolled back.
        let mut emit = |batch: &RecordBatch, first: usize, end: usize| {
            let start = wanted.start.max(first);
            let end = wanted.end.min(end).min(first + batch.num_rows());
            if start < end { callback(rescaled(batch.slice(start - first, end - start), &schema)?) } else { Ok(()) }
        };
        let mut first = 0;
        for (path, rows) in &self.spills {
            let end = first + rows;
            let file = File::open(path).map_err(|cause| unwritable(path, cause))?;
            let reader = StreamReader::try_new(BufReader::new(file), Some(columns.to_vec()));
            for batch in reader.map_err(|cause| unwritable(path, cause))? {
                let batch = batch.map_err(|cause| unwritable(path, cause))?;
                emit(&batch, first, end)?;
                first += batch.num_rows();
            }
            first = end;
        }
        for batch in &self.batches {
            emit(&batch.project(columns).map_err(|cause| Error::internal(cause))?, first, usize::MAX)?;
            first += batch.num_rows();
        }
        Ok(())
    }
}
