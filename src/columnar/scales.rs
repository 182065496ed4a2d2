//! Raises the scale of decimal columns as their values need it, and gives all parts of a table the same scales.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use indexmap::IndexMap;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::buffer::TableBuffer;
use super::output::ParquetPart;
use super::part::PartWriter;
use super::unwritable;
use crate::error::{Error, Result};
use crate::value::{Rows, Value};
use crate::workers::Threads;

/// Returns the schema with each decimal at the greater of its scale and the one that `needed` gives for its index.
fn with_scales(schema: &SchemaRef, needed: impl Fn(usize) -> i8) -> SchemaRef {
    let field = |(index, field): (usize, &Arc<Field>)| match *field.data_type() {
        DataType::Decimal128(precision, scale) => {
            Arc::new(Field::clone(field).with_data_type(DataType::Decimal128(precision, scale.max(needed(index)))))
        }
        _ => field.clone(),
    };
    Arc::new(Schema::new(schema.fields().iter().enumerate().map(field).collect::<Vec<_>>()))
}

/// Returns the schema with the scales that the rows need.
pub(super) fn widened_for(schema: &SchemaRef, rows: &Rows) -> SchemaRef {
    let scale = |value| if let Value::Decimal(number) = value { number.fraction.len() as i8 } else { 0 };
    with_scales(schema, |index| rows.column(index).map(scale).max().unwrap_or(0))
}

fn scale_of(data_type: &DataType) -> i8 {
    if let DataType::Decimal128(_, scale) = *data_type { scale } else { 0 }
}

/// Converts a batch to a schema that differs from its own only by greater scales.
pub(super) fn rescaled(batch: RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let arrays = batch.columns().iter().zip(schema.fields()).map(|(array, field)| rescaled_array(array, field));
    RecordBatch::try_new(schema.clone(), arrays.collect()).map_err(|cause| Error::internal(cause))
}

/// Converts an array of decimals to the greater scale of its field. Any other array is returned as it is.
pub(super) fn rescaled_array(array: &ArrayRef, field: &Field) -> ArrayRef {
    match array.as_primitive_opt::<Decimal128Type>() {
        Some(decimals) if array.data_type() != field.data_type() => {
            let factor = 10_i128.pow(scale_of(field.data_type()).abs_diff(decimals.scale()).into());
            // The slot of a NULL may hold any number.
            let scaled = decimals.unary::<_, Decimal128Type>(|unscaled| unscaled.wrapping_mul(factor));
            Arc::new(scaled.with_data_type(field.data_type().clone()))
        }
        _ => array.clone(),
    }
}

/// Rewrites the parts whose decimals have smaller scales than other parts of their table. A reader takes the first
/// part's types for all, and would round the values of the others.
pub fn unify_scales(parts: &[ParquetPart]) -> Result<()> {
    let mut by_table: IndexMap<&str, Vec<&Path>> = IndexMap::new();
    parts.iter().for_each(|part| by_table.entry(&part.table).or_default().push(&part.path));
    for paths in by_table.into_values().filter(|paths| paths.len() > 1) {
        let schemas: Vec<SchemaRef> =
            paths.iter().map(|path| Ok(open(path)?.schema().clone())).collect::<Result<_>>()?;
        let greatest = |index: usize| schemas.iter().map(|schema| scale_of(schema.field(index).data_type())).max();
        for (path, schema) in paths.into_iter().zip(&schemas) {
            let widest = with_scales(schema, |index| greatest(index).unwrap_or(0));
            if widest.fields() != schema.fields() {
                rewrite(path, &widest)?;
            }
        }
    }
    Ok(())
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = File::open(path).map_err(|cause| unwritable(path, cause))?;
    ParquetRecordBatchReaderBuilder::try_new(file).map_err(|cause| unwritable(path, cause))
}

fn rewrite(path: &Path, schema: &SchemaRef) -> Result<()> {
    let mut part = PartWriter::create(path.with_extension("rescaled"), schema)?;
    for group in 0..open(path)?.metadata().num_row_groups() {
        let mut buffer = TableBuffer::new(schema.clone());
        for batch in open(path)?.with_row_groups(vec![group]).build().map_err(|cause| unwritable(path, cause))? {
            buffer.push_batch(batch.map_err(|cause| unwritable(path, cause))?);
        }
        let rows = 0..buffer.size.rows;
        part.write_row_group(&buffer, rows, Threads::default())?;
    }
    fs::rename(part.close()?, path).map_err(|cause| unwritable(path, cause))
}
