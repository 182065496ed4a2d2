//! Writes rows to any number of Parquet tables, one input file at a time, and can roll back the rows of a file that
//! fails.
//!
//! Row group size does not depend on memory, since buffered rows spill to disk.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

use super::buffer::{BufferSize, TableBuffer};
use super::part::{ParquetPart, PartWriter};
use super::schema::TableSchema;
use super::unwritable;
use crate::error::Result;
use crate::value::Rows;
use crate::workers::Threads;

/// A row group ends when it reaches either limit. DuckDB's own row groups have half as many rows.
const ROW_GROUP: BufferSize = BufferSize { rows: 245_760, bytes: 64 << 20 };
/// A file's footer is held in memory, and grows with each row group.
const GROUPS_PER_PART: usize = 32;
/// The memory budget for the buffers of all tables.
const MEMORY_BYTES: usize = 16 << 20;

pub struct ParquetWriter {
    tables: Vec<TableWriter>,
    /// Where parts are written. With no folder, all rows stay in memory.
    folder: Option<PathBuf>,
    /// The tables that have received rows since the last commit.
    uncommitted_tables: Vec<usize>,
    memory: usize,
}

struct TableWriter {
    name: String,
    buffer: TableBuffer,
    threads: Threads,
    /// The buffer's size at the last commit, minus what has been written since.
    committed: BufferSize,
    open: Option<PartWriter>,
    closed: Vec<PathBuf>,
    /// The number of closed parts at the time when uncommitted rows were first written to a part.
    committed_parts: Option<usize>,
    rows: u64,
    new_rows: u64,
}

fn fills_group(size: BufferSize) -> bool {
    size.rows >= ROW_GROUP.rows || size.bytes >= ROW_GROUP.bytes
}

impl ParquetWriter {
    /// `folder` must not be shared with another writer.
    pub fn new(schemas: &[TableSchema], folder: Option<PathBuf>, threads: Threads) -> Self {
        let table = |schema: &TableSchema| TableWriter {
            name: schema.name.clone(),
            buffer: TableBuffer::new(schema.arrow.clone()),
            threads,
            committed: BufferSize::default(),
            open: None,
            closed: Vec::new(),
            committed_parts: None,
            rows: 0,
            new_rows: 0,
        };
        Self { tables: schemas.iter().map(table).collect(), folder, uncommitted_tables: Vec::new(), memory: 0 }
    }

    pub fn write(&mut self, index: usize, rows: &Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if self.tables[index].new_rows == 0 {
            self.uncommitted_tables.push(index);
        }
        self.with_table(index, |table, folder| table.write(rows, folder))?;
        while self.folder.is_some() && self.memory > MEMORY_BYTES {
            let largest =
                (0..self.tables.len()).max_by_key(|&index| self.tables[index].buffer.memory()).unwrap_or(index);
            self.with_table(largest, |table, folder| folder.map_or(Ok(()), |folder| table.buffer.spill(folder)))?;
        }
        Ok(())
    }

    /// Makes the rows since the last commit permanent.
    pub fn commit(&mut self) -> Result<()> {
        std::mem::take(&mut self.uncommitted_tables)
            .into_iter()
            .try_for_each(|index| self.with_table(index, TableWriter::commit))
    }

    /// Writes out a table's buffered rows, to free their memory. All of them must be committed.
    pub fn flush(&mut self, index: usize) -> Result<()> {
        self.with_table(index, |table, folder| folder.map_or(Ok(()), |folder| table.flush(folder)))
    }

    /// Rolls back the rows since the last commit.
    pub fn abort(&mut self) -> Result<()> {
        std::mem::take(&mut self.uncommitted_tables)
            .into_iter()
            .try_for_each(|index| self.with_table(index, |table, _| table.abort()))
    }

    fn with_table(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut TableWriter, Option<&Path>) -> Result<()>,
    ) -> Result<()> {
        let table = &mut self.tables[index];
        self.memory -= table.buffer.memory();
        let outcome = work(table, self.folder.as_deref());
        self.memory += table.buffer.memory();
        outcome
    }

    /// The committed rows of each table.
    pub fn counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.tables.iter().map(|table| (table.name.as_str(), table.rows))
    }

    /// Flushes the remaining rows. A table with no rows has no part.
    pub fn into_parts(self) -> Result<Vec<ParquetPart>> {
        let mut parts = Vec::new();
        for mut table in self.tables {
            if let Some(folder) = &self.folder {
                table.flush(folder)?;
            }
            table.close_part()?;
            parts.extend(table.closed.into_iter().map(|path| ParquetPart { table: table.name.clone(), path }));
        }
        Ok(parts)
    }

    /// Returns each table's final schema and its rows, for a writer with no folder.
    pub fn into_batches(self) -> Result<Vec<(TableSchema, Vec<RecordBatch>)>> {
        let batches = |mut table: TableWriter| {
            let batches = table.buffer.take_batches()?;
            Ok((TableSchema { name: table.name, arrow: table.buffer.schema }, batches))
        };
        self.tables.into_iter().map(batches).collect()
    }
}

impl TableWriter {
    fn write(&mut self, rows: &Rows, folder: Option<&Path>) -> Result<()> {
        self.new_rows += rows.len() as u64;
        self.buffer.push(rows)?;
        let size = self.buffer.size;
        let committed = self.committed;
        let new = BufferSize { rows: size.rows - committed.rows, bytes: size.bytes - committed.bytes };
        let folder = match folder {
            Some(folder) if fills_group(new) => folder,
            _ => return Ok(()),
        };
        // Uncommitted rows go to separate parts, which a rollback can delete.
        if self.committed_parts.is_none() {
            self.write_rows(folder, 0..committed.rows)?;
            self.close_part()?;
            self.committed_parts = Some(self.closed.len());
        }
        self.write_rows(folder, committed.rows..size.rows)?;
        self.clear_buffer();
        Ok(())
    }

    fn commit(&mut self, folder: Option<&Path>) -> Result<()> {
        self.rows += std::mem::take(&mut self.new_rows);
        self.committed = self.buffer.size;
        self.committed_parts = None;
        match folder {
            Some(folder) if fills_group(self.committed) => self.flush(folder),
            _ => Ok(()),
        }
    }

    fn abort(&mut self) -> Result<()> {
        self.new_rows = 0;
        self.buffer.truncate(self.committed);
        let Some(committed_parts) = self.committed_parts.take() else { return Ok(()) };
        let open = self.open.take().map(|part| part.path);
        self.closed
            .drain(committed_parts..)
            .chain(open)
            .try_for_each(|path| fs::remove_file(&path).map_err(|cause| unwritable(&path, cause)))
    }

    fn flush(&mut self, folder: &Path) -> Result<()> {
        self.write_rows(folder, 0..self.buffer.size.rows)?;
        self.clear_buffer();
        Ok(())
    }

    fn clear_buffer(&mut self) {
        self.committed = BufferSize::default();
        self.buffer.truncate(self.committed);
    }

    /// Writes the rows as one row group.
    fn write_rows(&mut self, folder: &Path, rows: Range<usize>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.buffer.seal()?;
        if self.open.as_ref().is_some_and(|part| part.schema != self.buffer.schema) {
            self.close_part()?;
        }
        let part = match &mut self.open {
            Some(part) => part,
            none => none.insert(PartWriter::create(
                ParquetPart::path_in(folder, &self.name, self.closed.len()),
                &self.buffer.schema,
            )?),
        };
        part.write_row_group(&self.buffer, rows, self.threads)?;
        if part.row_groups == GROUPS_PER_PART { self.close_part() } else { Ok(()) }
    }

    fn close_part(&mut self) -> Result<()> {
        self.closed.extend(self.open.take().map(PartWriter::close).transpose()?);
        Ok(())
    }
}
