//! `convert` and `export`.

mod export;
mod folder;
#[cfg(target_os = "linux")]
mod replacing;
mod rows;

use std::collections::BTreeMap;
use std::fs::{self, File};

use ::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use ::parquet::file::reader::SerializedFileReader;
use ::parquet::record::Field;

use crate::harness::Sandbox;

type Row = BTreeMap<String, String>;

pub fn names_in(s: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(s.path(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn parts(s: &Sandbox, folder: &str) -> Vec<File> {
    names_in(s, folder).iter().map(|name| File::open(s.path(folder).join(name)).unwrap()).collect()
}

/// Each has only its columns that are not NULL.
pub fn rows(s: &Sandbox, folder: &str) -> Vec<Row> {
    let cell = |(name, field): (String, Field)| match field {
        Field::Null => None,
        Field::Str(text) => Some((name, text)),
        Field::TimestampMicros(micros) => Some((name, jiff::Timestamp::from_microsecond(micros).unwrap().to_string())),
        other => Some((name, other.to_string())),
    };
    let rows = parts(s, folder).into_iter().flat_map(|part| SerializedFileReader::new(part).unwrap());
    rows.map(|row| row.unwrap().into_columns().into_iter().filter_map(cell).collect()).collect()
}

/// Each row as `a|b`, for some columns that white space parts.
pub fn select(s: &Sandbox, folder: &str, columns: &str) -> Vec<String> {
    let line = |row: &Row| {
        let cells = columns.split_whitespace().map(|name| row.get(name).map_or("NULL", String::as_str));
        cells.collect::<Vec<&str>>().join("|")
    };
    rows(s, folder).iter().map(line).collect()
}

pub fn schema(s: &Sandbox, folder: &str) -> arrow_schema::SchemaRef {
    ParquetRecordBatchReaderBuilder::try_new(parts(s, folder).remove(0)).unwrap().schema().clone()
}

pub fn type_of(s: &Sandbox, folder: &str, column: &str) -> arrow_schema::DataType {
    schema(s, folder).field_with_name(column).unwrap().data_type().clone()
}
