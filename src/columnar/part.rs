//! One Parquet file, written a row group at a time.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::buffer::TableBuffer;
use super::unwritable;
use crate::error::{Error, Result};
use crate::workers::{Threads, Worker, with_workers};

/// Each thread encodes one column at a time, and holds a page, a dictionary and a compressor for it.
const MAX_THREADS: usize = 4;
/// A row group with fewer rows is encoded on one thread.
const MIN_PARALLEL_ROWS: usize = 10_000;

/// A complete Parquet file that has not been published.
#[derive(Debug, Clone)]
pub struct ParquetPart {
    pub table: String,
    pub path: PathBuf,
}

impl ParquetPart {
    pub(super) fn path_in(folder: &Path, table: &str, number: usize) -> PathBuf {
        folder.join(format!("{}-{number}.part", &blake3::hash(table.as_bytes()).to_hex()[..16]))
    }
}

pub struct PartWriter {
    pub path: PathBuf,
    pub schema: SchemaRef,
    file: SerializedFileWriter<BufWriter<File>>,
    factory: ArrowRowGroupWriterFactory,
    pub row_groups: usize,
}

impl PartWriter {
    pub fn create(path: PathBuf, schema: &SchemaRef) -> Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        for high_cardinality in ["_id", "_parent_id", "_hash"] {
            properties = properties.set_column_dictionary_enabled(high_cardinality.into(), false);
        }
        // The minimum and maximum of a double leave NaN out, so a reader that filters by them would skip those rows.
        for field in schema.fields().iter().filter(|field| *field.data_type() == DataType::Float64) {
            properties =
                properties.set_column_statistics_enabled(field.name().as_str().into(), EnabledStatistics::None);
        }
        let file = BufWriter::new(File::create_new(&path).map_err(|cause| unwritable(&path, cause))?);
        let writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()));
        let (file, factory) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(write_error(&path))?;
        Ok(Self { path, schema: schema.clone(), file, factory, row_groups: 0 })
    }

    /// The buffer must be sealed, and have the part's schema.
    pub fn write_row_group(&mut self, buffer: &TableBuffer, rows: Range<usize>, threads: Threads) -> Result<()> {
        let write_error = write_error(&self.path);
        let threads = if rows.len() < MIN_PARALLEL_ROWS { 1 } else { threads.count.min(MAX_THREADS) };
        let encode = |(column, writer)| encode(column, writer, buffer, rows.clone(), &self.path);
        let mut writers =
            self.factory.create_column_writers(self.row_groups).map_err(write_error)?.into_iter().enumerate();
        let mut group = self.file.next_row_group().map_err(write_error)?;
        let mut append = |chunk: Result<ArrowColumnChunk>| chunk?.append_to_row_group(&mut group).map_err(write_error);
        if threads == 1 {
            writers.try_for_each(|writer| append(encode(writer)))?;
        } else {
            with_workers(threads, &|| -> Worker<'_, _, _> { Box::new(encode) }, |workers| {
                workers.map(writers.map(Ok), append)
            })?;
        }
        self.row_groups += 1;
        group.close().map_err(write_error)?;
        Ok(())
    }

    /// Finishes the file, syncs it to disk and returns its path.
    pub fn close(self) -> Result<PathBuf> {
        let Self { path, file, .. } = self;
        let file = file.into_inner().map_err(write_error(&path))?;
        let file = file.into_inner().map_err(|cause| unwritable(&path, cause.into_error()))?;
        file.sync_data().map_err(|cause| unwritable(&path, cause))?;
        Ok(path)
    }
}

fn encode(
    column: usize,
    mut writer: ArrowColumnWriter,
    buffer: &TableBuffer,
    rows: Range<usize>,
    path: &Path,
) -> Result<ArrowColumnChunk> {
    let write_error = write_error(path);
    buffer.read_column(rows, column, &mut |array| {
        let leaves = compute_leaves(buffer.schema.field(column), &array).map_err(write_error)?;
        leaves.iter().try_for_each(|leaf| writer.write(leaf)).map_err(write_error)
    })?;
    writer.close().map_err(write_error)
}

fn write_error(path: &Path) -> impl Fn(ParquetError) -> Error + Copy {
    move |cause| match cause {
        ParquetError::External(cause) => unwritable(path, cause),
        other => unwritable(path, other),
    }
}
