//! Raises the scale of decimal columns as their values need it, and gives all parts of a table the same scales.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::buffer::TableBuffer;
use super::output::{SharedPart, Workspace};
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
pub fn unify_scales(parts: &mut [SharedPart], workspace: &Workspace) -> Result<()> {
    let mut greatest = HashMap::<String, Vec<i8>>::new();
    for part in parts.iter() {
        let scales = greatest.entry(part.table.clone()).or_insert_with(|| part.scales.clone());
        scales.iter_mut().zip(&part.scales).for_each(|(scale, &other)| *scale = other.max(*scale));
    }
    for part in parts {
        if let Some(scales) = greatest.get(&part.table).filter(|&scales| *scales != part.scales) {
            let target = workspace.new_folder()?.join("rescaled.part");
            part.location =
                workspace.share(&workspace.with_file(&part.location, |path| rewrite(path, scales, target))?)?;
            part.scales.clone_from(scales);
        }
    }
    Ok(())
}

pub(super) fn scales_of(path: &Path) -> Result<Vec<i8>> {
    Ok(open(path)?.schema().fields().iter().map(|field| scale_of(field.data_type())).collect())
}

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = File::open(path).map_err(|cause| unwritable(path, cause))?;
    ParquetRecordBatchReaderBuilder::try_new(file).map_err(|cause| unwritable(path, cause))
}

fn rewrite(path: &Path, scales: &[i8], target: PathBuf) -> Result<PathBuf> {
    let schema = &with_scales(open(path)?.schema(), |index| scales[index]);
    let mut part = PartWriter::create(target, schema)?;
    for group in 0..open(path)?.metadata().num_row_groups() {
        let mut buffer = TableBuffer::new(schema.clone());
        for batch in open(path)?.with_row_groups(vec![group]).build().map_err(|cause| unwritable(path, cause))? {
            buffer.push_batch(batch.map_err(|cause| unwritable(path, cause))?);
        }
        let rows = 0..buffer.size.rows;
        part.write_row_group(&buffer, rows, Threads::default())?;
    }
    std::fs::remove_file(path).map_err(|cause| unwritable(path, cause))?;
    part.close()
}
