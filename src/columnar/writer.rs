//! Takes rows for any number of tables, file by file, and can take back those of a file that fails.
//!
//! Memory does not decide the size of a row group, since rows that wait for one go to disk.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

use super::backlog::{Backlog, Size};
use super::output::{Part, unwritable};
use super::part::PartWriter;
use super::schema::TableSchema;
use crate::error::Result;
use crate::value::Rows;
use crate::workers::Threads;

/// A row group ends once it has reached either. DuckDB's own have half these rows.
const GROUP: Size = Size { rows: 245_760, bytes: 64 << 20 };
/// A file's footer is held in memory, and grows with each row group.
const GROUPS_PER_PART: usize = 32;
/// For the backlogs of all tables.
const MEMORY_BYTES: usize = 32 << 20;

pub struct Writer {
    tables: Vec<Table>,
    /// Where parts are written. With none, all rows stay in memory.
    folder: Option<PathBuf>,
    /// The tables that have had rows since the last commit.
    touched: Vec<usize>,
    memory: usize,
}

struct Table {
    name: String,
    backlog: Backlog,
    threads: Threads,
    /// The backlog's size at the last commit, less what has been written since.
    committed: Size,
    open: Option<PartWriter>,
    closed: Vec<PathBuf>,
    /// How many closed parts there were before the first row that is not committed was written to one.
    sound_parts: Option<usize>,
    rows: u64,
    new_rows: u64,
}

fn fills_group(size: Size) -> bool {
    size.rows >= GROUP.rows || size.bytes >= GROUP.bytes
}

impl Writer {
    /// `folder` is its own.
    pub fn new(schemas: &[TableSchema], folder: Option<PathBuf>, threads: Threads) -> Self {
        let table = |schema: &TableSchema| Table {
            name: schema.name.clone(),
            backlog: Backlog::new(schema.arrow.clone()),
            threads,
            committed: Size::default(),
            open: None,
            closed: Vec::new(),
            sound_parts: None,
            rows: 0,
            new_rows: 0,
        };
        Self { tables: schemas.iter().map(table).collect(), folder, touched: Vec::new(), memory: 0 }
    }

    pub fn write(&mut self, index: usize, rows: &Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        if self.tables[index].new_rows == 0 {
            self.touched.push(index);
        }
        self.change(index, |table, folder| table.write(rows, folder))?;
        while self.folder.is_some() && self.memory > MEMORY_BYTES {
            let largest =
                (0..self.tables.len()).max_by_key(|&index| self.tables[index].backlog.memory()).unwrap_or(index);
            self.change(largest, |table, folder| folder.map_or(Ok(()), |folder| table.backlog.spill(folder)))?;
        }
        Ok(())
    }

    /// The rows since the last commit stay.
    pub fn commit(&mut self) -> Result<()> {
        std::mem::take(&mut self.touched).into_iter().try_for_each(|index| self.change(index, Table::commit))
    }

    /// Takes back the rows since the last commit.
    pub fn abort(&mut self) -> Result<()> {
        std::mem::take(&mut self.touched).into_iter().try_for_each(|index| self.change(index, |table, _| table.abort()))
    }

    fn change(&mut self, index: usize, work: impl FnOnce(&mut Table, Option<&Path>) -> Result<()>) -> Result<()> {
        let table = &mut self.tables[index];
        self.memory -= table.backlog.memory();
        let outcome = work(table, self.folder.as_deref());
        self.memory += table.backlog.memory();
        outcome
    }

    /// The committed rows of each table.
    pub fn counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.tables.iter().map(|table| (table.name.as_str(), table.rows))
    }

    /// Writes what is left. A table with no rows has no part.
    pub fn into_parts(self) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for mut table in self.tables {
            if let Some(folder) = &self.folder {
                table.write_backlog(folder)?;
            }
            table.close_part()?;
            parts.extend(table.closed.into_iter().map(|path| Part { table: table.name.clone(), path }));
        }
        Ok(parts)
    }

    /// For each table, where there is no folder.
    pub fn into_batches(self) -> Result<Vec<Vec<RecordBatch>>> {
        let batches = |mut table: Table| {
            let mut batches = Vec::new();
            table.backlog.seal()?;
            let columns: Vec<usize> = (0..table.backlog.schema.fields().len()).collect();
            table.backlog.read(0..usize::MAX, &columns, &mut |batch| {
                batches.push(batch);
                Ok(())
            })?;
            Ok(batches)
        };
        self.tables.into_iter().map(batches).collect()
    }
}

impl Table {
    fn write(&mut self, rows: &Rows, folder: Option<&Path>) -> Result<()> {
        self.new_rows += rows.len() as u64;
        self.backlog.push(rows)?;
        let (size, committed) = (self.backlog.size, self.committed);
        let new = Size { rows: size.rows - committed.rows, bytes: size.bytes - committed.bytes };
        let Some(folder) = folder.filter(|_| fills_group(new)) else { return Ok(()) };
        // Rows that may yet be taken back get parts of their own.
        if self.sound_parts.is_none() {
            self.write_rows(folder, 0..committed.rows)?;
            self.close_part()?;
            self.sound_parts = Some(self.closed.len());
        }
        self.write_rows(folder, committed.rows..size.rows)?;
        self.clear_backlog();
        Ok(())
    }

    fn commit(&mut self, folder: Option<&Path>) -> Result<()> {
        self.rows += std::mem::take(&mut self.new_rows);
        (self.committed, self.sound_parts) = (self.backlog.size, None);
        match folder {
            Some(folder) if fills_group(self.committed) => self.write_backlog(folder),
            _ => Ok(()),
        }
    }

    fn abort(&mut self) -> Result<()> {
        self.new_rows = 0;
        self.backlog.truncate(self.committed);
        let Some(sound) = self.sound_parts.take() else { return Ok(()) };
        let open = self.open.take().map(|part| part.path);
        self.closed
            .drain(sound..)
            .chain(open)
            .try_for_each(|path| fs::remove_file(&path).map_err(|cause| unwritable(&path, cause)))
    }

    fn write_backlog(&mut self, folder: &Path) -> Result<()> {
        self.write_rows(folder, 0..self.backlog.size.rows)?;
        self.clear_backlog();
        Ok(())
    }

    fn clear_backlog(&mut self) {
        self.committed = Size::default();
        self.backlog.truncate(self.committed);
    }

    /// As one row group.
    fn write_rows(&mut self, folder: &Path, rows: Range<usize>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let part = match &mut self.open {
            Some(part) => part,
            none => none.insert(PartWriter::create(
                Part::path_in(folder, &self.name, self.closed.len()),
                &self.backlog.schema,
            )?),
        };
        part.write_row_group(&mut self.backlog, rows, self.threads)?;
        if part.row_groups == GROUPS_PER_PART { self.close_part() } else { Ok(()) }
    }

    fn close_part(&mut self) -> Result<()> {
        self.closed.extend(self.open.take().map(PartWriter::close).transpose()?);
        Ok(())
    }
}
