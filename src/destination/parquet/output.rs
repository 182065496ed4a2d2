//! Gathers the delivered rows of a written plan into batches for the writer.

use super::dimensions::Dimensions;
use super::tables::{ParquetTables, system_columns};
use crate::columnar::ParquetWriter;
use crate::error::Result;
use crate::rows::{BuiltRow, RowOutput};
use crate::shape::plan::{Mode, PerTable, TableId};
use crate::value::{Rows, Value};

const BATCH_BYTES: usize = 1 << 20;

pub(super) struct TableOutput {
    pub writer: ParquetWriter,
    dimensions: Dimensions,
    formats: PerTable<RowFormat>,
    /// A table's index, and its rows that have not been passed to the writer yet.
    pending: (usize, Rows),
}

struct RowFormat {
    is_dimension: bool,
    has_deleted_at: bool,
    width: usize,
}

impl TableOutput {
    pub fn new(tables: &ParquetTables, writer: ParquetWriter) -> Self {
        let mut formats = PerTable::new();
        for table in tables.plan().into_iter().flat_map(|plan| &plan.tables) {
            let system = || system_columns(table, tables.state);
            formats.push(RowFormat {
                is_dimension: matches!(table.mode, Mode::Dimension),
                has_deleted_at: system().any(|(name, _)| name == "_deleted_at"),
                width: system().count() + table.columns.len(),
            });
        }
        Self { writer, dimensions: Dimensions::default(), formats, pending: (0, Rows::new(1)) }
    }

    pub fn commit(&mut self) -> Result<()> {
        self.flush()?;
        self.writer.commit()?;
        self.dimensions.commit()
    }

    fn flush(&mut self) -> Result<()> {
        let (table, rows) = &mut self.pending;
        self.writer.write(*table, &rows.take())
    }
}

impl RowOutput for TableOutput {
    fn write(&mut self, table: TableId, row: &BuiltRow<'_>) -> Result<()> {
        let RowFormat { is_dimension, has_deleted_at, width } = self.formats[table];
        let table = usize::from(table);
        if is_dimension && !self.dimensions.is_new(table, &row.checksum)? {
            return Ok(());
        }
        let (pending_table, pending) = &self.pending;
        if *pending_table != table || pending.is_empty() || pending.bytes() >= BATCH_BYTES {
            self.flush()?;
            self.pending = (table, Rows::new(width));
        }
        let rows = &mut self.pending.1;
        let checksum = Value::Bytes(&row.checksum);
        match row.parent {
            Some((parent, position)) => {
                rows.push_row(&[row.id.into(), parent.into(), row.load_id.into(), position.into(), checksum]);
            }
            None => rows.push_row(&[row.id.into(), row.load_id.into(), checksum]),
        }
        if has_deleted_at {
            rows.push(Value::Null);
        }
        rows.push_open(row.values);
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        self.pending.1.take();
        self.writer.abort()?;
        self.dimensions.abort()
    }
}
