//! Buffers one table's rows until they fill a row group. The oldest rows are on disk, newer ones in Arrow arrays, and
//! the newest in a plain batch.

use std::ops::Range;
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;

use super::arrays::to_batch;
use super::scales::{rescaled, rescaled_array, widened_for};
use super::spill::Spill;
use crate::error::Result;
use crate::value::Rows;

/// Rows are collected until they reach both sizes before they become arrays, since each array has a fixed overhead.
const BATCH_BYTES: usize = 256 << 10;
const BATCH_BYTES_PER_COLUMN: usize = 4 << 10;

pub struct TableBuffer {
    /// The scales of decimals grow with the values. Older batches keep theirs until they are read.
    pub schema: SchemaRef,
    spills: Vec<Spill>,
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
        let full = BATCH_BYTES.max(BATCH_BYTES_PER_COLUMN * rows.width());
        if rows.bytes() >= full {
            self.seal()?;
            return self.add_batch(rows);
        }
        self.pending.append(rows);
        if self.pending.bytes() >= full { self.seal() } else { Ok(()) }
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
        let batches = self.take_batches()?;
        self.spills.push(Spill::write(folder, &self.schema, &batches)?);
        Ok(())
    }

    /// Takes the rows that are in memory, with the current schema.
    pub fn take_batches(&mut self) -> Result<Vec<RecordBatch>> {
        self.seal()?;
        self.batch_bytes = 0;
        self.batches.drain(..).map(|batch| rescaled(batch, &self.schema)).collect()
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
        for spill in self.spills.iter_mut().rev() {
            spill.rows = shorten(spill.rows);
        }
        self.batches.retain(|batch| batch.num_rows() > 0);
        self.spills.retain(|spill| spill.rows > 0);
        self.size = size;
        self.batch_bytes = self.batches.iter().map(RecordBatch::get_array_memory_size).sum();
    }

    /// Passes one column of the `wanted` rows to `callback`, in order. Call [`Self::seal`] first.
    pub fn read_column(
        &self,
        wanted: Range<usize>,
        column: usize,
        callback: &mut dyn FnMut(ArrayRef) -> Result<()>,
    ) -> Result<()> {
        let field = self.schema.field(column);
        // `array` starts at row `first`. Rows from `end` on have been rolled back.
        let mut emit = |array: &ArrayRef, first: usize, end: usize| {
            let start = wanted.start.max(first);
            let end = wanted.end.min(end).min(first + array.len());
            if start < end { callback(rescaled_array(&array.slice(start - first, end - start), field)) } else { Ok(()) }
        };
        let mut first = 0;
        for spill in &self.spills {
            let end = first + spill.rows;
            for array in spill.column(column)? {
                let array = array?;
                emit(&array, first, end)?;
                first += array.len();
            }
            first = end;
        }
        for batch in &self.batches {
            emit(batch.column(column), first, usize::MAX)?;
            first += batch.num_rows();
        }
        Ok(())
    }
}
