//! A temporary file of buffered rows. Each column is an Arrow stream of its own, so reading one costs no more in a wide
//! table than in a narrow one.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, Schema};
use tempfile::{NamedTempFile, TempPath};

use super::unwritable;
use crate::error::Result;

pub struct Spill {
    /// The file does not stay open, since there may be thousands.
    path: TempPath,
    /// Where each column's stream starts.
    offsets: Vec<u64>,
    /// The number of leading rows that have not been rolled back.
    pub rows: usize,
}

impl Spill {
    pub fn write(folder: &Path, schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        let (file, path) = NamedTempFile::new_in(folder).map_err(|cause| unwritable(folder, cause))?.into_parts();
        let offsets = write_columns(file, schema, batches).map_err(|cause| unwritable(folder, cause))?;
        Ok(Self { path, offsets, rows: batches.iter().map(RecordBatch::num_rows).sum() })
    }

    /// The arrays of one column, including any rows that have been rolled back.
    pub fn column(&self, column: usize) -> Result<impl Iterator<Item = Result<ArrayRef>>> {
        let open = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.offsets[column]))?;
            StreamReader::try_new(BufReader::new(file), None)
        };
        let failed = |cause: ArrowError| unwritable(&self.path, cause);
        Ok(open().map_err(failed)?.map(move |batch| Ok(batch.map_err(failed)?.column(0).clone())))
    }
}

fn write_columns(file: File, schema: &Schema, batches: &[RecordBatch]) -> Result<Vec<u64>, ArrowError> {
    let mut out = BufWriter::new(file);
    let mut offsets = Vec::new();
    for column in 0..schema.fields().len() {
        offsets.push(out.stream_position()?);
        let mut stream = StreamWriter::try_new(&mut out, &schema.project(&[column])?)?;
        batches.iter().try_for_each(|batch| stream.write(&batch.project(&[column])?))?;
        stream.finish()?;
    }
    out.flush()?;
    Ok(offsets)
}
