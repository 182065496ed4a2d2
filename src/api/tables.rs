//! A feed's tables with no database: as Parquet files, or in memory.

use std::fmt;
use std::path::Path;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;

use super::{Error, Feed, Report, paths, reported};
use crate::command::convert;
use crate::command::convert::ConvertOptions;
use crate::destination::parquet::RowState;
use crate::location::Location;

impl Feed {
    /// Makes [`Self::convert`] and [`Self::read`] give every row as it comes, without applying keys, versions and
    /// deletes. By default they give the rows that a load into an empty database leaves.
    #[must_use]
    pub fn rows_as_delivered(self, as_delivered: bool) -> Self {
        Self { row_state: if as_delivered { RowState::AsDelivered } else { RowState::Merged }, ..self }
    }

    /// Writes the tables of files and folders as Parquet, as `xmlstage convert` does. With `replace`, an earlier run's
    /// files in `out` are removed. A bad file is listed in the report, and is not an error.
    pub fn convert(
        &self,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
        out: impl AsRef<Path>,
        replace: bool,
    ) -> Result<Report, Error> {
        let inputs = paths(inputs);
        let out = out.as_ref();
        reported(|report| {
            let options = ConvertOptions { out: &Location::parse(out)?, force: replace, state: self.row_state };
            convert::convert(&self.reading, &self.reading.files(&inputs)?, &options, report)
        })
    }

    /// Returns the tables of [`Self::convert`] in memory, with `_rejects` if records were rejected. A failed file
    /// contributes no rows.
    pub fn read(&self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<(Vec<Table>, Report), Error> {
        let inputs = paths(inputs);
        let mut tables = Vec::new();
        let report = reported(|report| {
            let files = self.reading.files(&inputs)?;
            for (schema, batches) in convert::read(&self.reading, &files, self.row_state, report)? {
                tables.push(Table { name: schema.name, schema: schema.arrow, batches });
            }
            Ok(())
        })?;
        Ok((tables, report))
    }
}

/// A table as Arrow data.
#[derive(Clone)]
pub struct Table {
    name: String,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Table {
    /// The name that a load would give the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The table's rows, for any Arrow library. The data is shared, not copied.
    pub fn stream(&self) -> ArrowStream {
        let batches = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        ArrowStream(FFI_ArrowArrayStream::new(Box::new(batches)))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table").field("name", &self.name).finish_non_exhaustive()
    }
}

/// An `ArrowArrayStream` of the [Arrow C stream interface](https://arrow.apache.org/docs/format/CStreamInterface.html),
/// and laid out as one. So no version of an Arrow crate is part of this library's interface.
#[derive(Debug)]
#[repr(transparent)]
pub struct ArrowStream(FFI_ArrowArrayStream);
