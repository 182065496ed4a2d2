//! One Parquet file, written a row group at a time.

use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::backlog::Backlog;
use super::output::unwritable;
use crate::error::{Error, Result};

/// Each column that is being encoded holds a page, a dictionary and a compressor, so a wide table takes several passes.
const COLUMNS_PER_PASS: usize = 12;

pub struct PartWriter {
    pub path: PathBuf,
    file: SerializedFileWriter<BufWriter<File>>,
    factory: ArrowRowGroupWriterFactory,
    pub row_groups: usize,
}

impl PartWriter {
    pub fn create(path: PathBuf, schema: &SchemaRef) -> Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
        for unique in ["_id", "_hash"] {
            properties = properties.set_column_dictionary_enabled(unique.into(), false);
        }
        let file = BufWriter::new(File::create_new(&path).map_err(|cause| unwritable(&path, cause))?);
        let writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()));
        let (file, factory) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(failure(&path))?;
        Ok(Self { path, file, factory, row_groups: 0 })
    }

    pub fn write_row_group(&mut self, backlog: &mut Backlog, rows: Range<usize>) -> Result<()> {
        let failure = failure(&self.path);
        let writers = self.factory.create_column_writers(self.row_groups).map_err(failure)?;
        let (mut writers, mut group) = (writers.into_iter().enumerate(), self.file.next_row_group().map_err(failure)?);
        while writers.len() > 0 {
            let mut some: Vec<(usize, ArrowColumnWriter)> = writers.by_ref().take(COLUMNS_PER_PASS).collect();
            backlog.read(rows.clone(), &mut |batch| {
                for (column, writer) in &mut some {
                    let leaves =
                        compute_leaves(batch.schema_ref().field(*column), batch.column(*column)).map_err(failure)?;
                    leaves.iter().try_for_each(|leaf| writer.write(leaf)).map_err(failure)?;
                }
                Ok(())
            })?;
            for (_, writer) in some {
                writer.close().and_then(|chunk| chunk.append_to_row_group(&mut group)).map_err(failure)?;
            }
        }
        self.row_groups += 1;
        group.close().map(drop).map_err(failure)
    }

    /// Returns its path once it is on the disk.
    pub fn close(self) -> Result<PathBuf> {
        let Self { path, file, .. } = self;
        let file = file.into_inner().map_err(failure(&path))?;
        let file = file.into_inner().map_err(|cause| unwritable(&path, cause.into_error()))?;
        file.sync_data().map_err(|cause| unwritable(&path, cause))?;
        Ok(path)
    }
}

fn failure(path: &Path) -> impl Fn(ParquetError) -> Error + Copy {
    move |cause| match cause {
        ParquetError::External(cause) => unwritable(path, cause),
        other => unwritable(path, other),
    }
}
