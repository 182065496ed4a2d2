//! The two tables that describe the inputs: `_files` and `_rejects`.

use crate::columnar::TableSchema;
use crate::load::Load;
use crate::rows::rejects;
use crate::value::ColumnType::{BigInt, Text};
use crate::value::{Rows, Value};

pub const REJECTS: &str = "_rejects";

pub fn files_schema() -> TableSchema {
    let columns = [
        ("load_id", BigInt),
        ("name", Text),
        ("path", Text),
        ("size", BigInt),
        ("hash", Text),
        ("status", Text),
        ("reason", Text),
        ("rejected_records", BigInt),
    ];
    TableSchema::plain("_files", &columns)
}

/// Returns a file's row of `_files`. `has_id` is false for a skipped duplicate.
pub fn file_row(load: &Load, has_id: bool) -> Rows {
    let values = [
        has_id.then_some(load.id).into(),
        load.file_name.as_str().into(),
        load.file_path.as_str().into(),
        Value::count(load.file_size),
        load.content_hash.as_deref().into(),
        load.status.name().into(),
        load.reason.as_deref().into(),
        Value::count(load.rejected_records),
    ];
    let mut rows = Rows::new(values.len());
    rows.push_row(&values);
    rows
}

/// The schema of `_rejects`, with the same columns as in the ledger.
pub fn rejects_schema() -> TableSchema {
    TableSchema::plain(REJECTS, &rejects::COLUMNS)
}
