//! Reads one table of a database into Parquet files.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use jiff::tz::TimeZone;

use super::hints::Hints;
use crate::columnar::{self, CAPACITY, OutputFolder, ParquetColumn, ParquetWriter, TableSchema};
use crate::error::Result;
use crate::problem::Quoted;
use crate::progress::{self, Unit};
use crate::sql::db::Db;
use crate::sql::engine::ReadableColumn;
use crate::sql::{Ident, Sql};
use crate::table::{StoredColumn, StoredTable, TableName};
use crate::value::{CastWarning, ColumnType, Converter, Rows, Value};
use crate::workers::Threads;

/// PostgreSQL returns at most 1,664 columns, so the parts of a wider table stay apart.
const MAX_COLUMNS: usize = 1600;

pub struct ExportedTable {
    pub schema: TableSchema,
    pub parts: Vec<columnar::ParquetPart>,
    pub rows: u64,
}

struct ExportColumn {
    readable: ReadableColumn,
    column: ParquetColumn,
}

/// Why a column's values do not fit its type.
enum TypeMismatch {
    /// SQLite accepts a blob in any column.
    Blob,
    Other(String),
}

impl ExportColumn {
    /// Gives the column a type that holds the value which did not fit.
    fn widen(&mut self, db: &Db, table: &str, mismatch: TypeMismatch) {
        let name = &self.column.name;
        let wider = match mismatch {
            TypeMismatch::Blob => {
                tracing::warn!("{table}.{name} is written as binary, since it holds a blob; its text is in UTF-8");
                ColumnType::Binary
            }
            TypeMismatch::Other(reason) => {
                tracing::warn!("{table}.{name} is written as text, since {reason}");
                ColumnType::Text
            }
        };
        // Only the database can spell a value such as `infinity`, which no `Value` holds.
        if matches!(self.column.column_type.family(), ColumnType::Date | ColumnType::Timestamp | ColumnType::Boolean) {
            let stored = self.readable.column.clone();
            self.readable =
                db.engine.readable(&StoredColumn { column_type: ColumnType::Text, is_foreign: true, ..stored });
        }
        self.column.column_type = wider;
    }
}

/// Exports nothing if the table no longer exists.
pub fn write(db: &mut Db, name: &TableName, hints: &Hints, output: &OutputFolder) -> Result<Vec<ExportedTable>> {
    let mut table = db.table(name)?;
    table.parts.truncate(if table.column("_id").is_some() { usize::MAX } else { 1 });
    let tables = match table.columns().count() {
        0 => Vec::new(),
        1..=MAX_COLUMNS => vec![table],
        _ => table.parts.into_iter().map(|part| StoredTable { parts: vec![part] }).collect(),
    };
    let mut written = Vec::new();
    for table in tables {
        let columns = export_columns(db, &table, &name.to_string(), hints)?;
        written.push(write_widening(db, &table.first()?.name.to_string(), columns, &from_clause(&table)?, output)?);
    }
    Ok(written)
}

/// Joins a table's parts into one relation, in which each column appears once under its own name.
fn from_clause(table: &StoredTable) -> Result<Sql> {
    if table.parts.len() == 1 {
        return Ok(Sql::of(&table.first()?.name));
    }
    let names: IndexSet<&String> = table.columns().map(|column| &column.name).collect();
    let outputs = Sql::list(names.into_iter().map(|name| sql!("{} AS {}", table.at("m", name), Ident(name))));
    Ok(sql!("(SELECT {outputs} FROM {}) AS whole", table.joined("m"), outputs))
}

fn export_columns(db: &mut Db, table: &StoredTable, name: &str, hints: &Hints) -> Result<Vec<ExportColumn>> {
    let mut selected = IndexMap::new();
    for (part, stored) in table.parts.iter().flat_map(|part| part.columns.iter().map(move |column| (part, column))) {
        let hint = hints.get(name, &stored.name);
        let is_unsized = matches!(stored.column_type, ColumnType::Numeric | ColumnType::Decimal(39.., _));
        let is_more_exact = |hinted: &ColumnType| match hinted {
            ColumnType::LocalTimestamp => stored.column_type == ColumnType::Timestamp,
            _ => is_unsized && hinted.is_exact_number(),
        };
        let known = hint.map(|hint| hint.column_type).filter(is_more_exact);
        let readable =
            if known.is_some() { db.engine.readable(stored) } else { db.readable(stored, &Sql::of(&part.name))? };
        if readable.is_opaque {
            tracing::warn!(
                "{name}.{} is left out, since Parquet has no form for the type {}",
                stored.name,
                stored.declared
            );
            continue;
        }
        let column_type = match known.unwrap_or(readable.column.column_type) {
            // SQLite does not enforce a declared length.
            ColumnType::Varchar(_) => ColumnType::Text,
            other => other,
        };
        let column =
            ParquetColumn { name: stored.name.clone(), column_type, path: hint.and_then(|hint| hint.path.clone()) };
        selected.entry(&stored.name).or_insert(ExportColumn { readable, column });
    }
    Ok(selected.into_values().collect())
}

/// A column with a value that its type cannot hold becomes text or binary, and the table is read again.
fn write_widening(
    db: &mut Db,
    name: &str,
    mut columns: Vec<ExportColumn>,
    from: &Sql,
    output: &OutputFolder,
) -> Result<ExportedTable> {
    let _task = progress::start("exporting", Unit::Rows, || None);
    loop {
        let schema = TableSchema::new(name, columns.iter().map(|export| export.column.clone()));
        let folder = output.workspace.new_folder()?;
        let mut writer = ParquetWriter::new(std::slice::from_ref(&schema), Some(folder), Threads::per_core());
        let mismatches = copy_rows(db, &columns, from, &mut writer)?;
        if mismatches.is_empty() {
            writer.commit()?;
            let rows = writer.counts().map(|(_, rows)| rows).sum();
            return Ok(ExportedTable { schema, parts: writer.into_parts()?, rows });
        }
        writer.abort()?;
        for (index, mismatch) in mismatches {
            columns[index].widen(db, name, mismatch);
        }
    }
}

/// Returns the first mismatch of each column, keyed by column index.
fn copy_rows(
    db: &mut Db,
    columns: &[ExportColumn],
    from: &Sql,
    writer: &mut ParquetWriter,
) -> Result<BTreeMap<usize, TypeMismatch>> {
    let converter = Converter { zone: TimeZone::UTC, capacity: CAPACITY };
    let outputs = Sql::list(columns.iter().map(|export| &export.readable.sql));
    let types: Vec<ColumnType> = columns.iter().map(|export| export.readable.read_as).collect();
    let mut mismatches = BTreeMap::new();
    let mut scratch = String::new();
    db.query(&sql!("SELECT {outputs} FROM {from}", outputs, from), &types, &mut |page| {
        let mut rows = Rows::new(columns.len());
        for row in page.iter() {
            for (index, ExportColumn { readable, column }) in columns.iter().enumerate() {
                match convert_exactly(&converter, readable.value(row.get(index)), column.column_type, &mut scratch) {
                    Ok(value) => rows.push(value),
                    Err(mismatch) => {
                        mismatches.entry(index).or_insert(mismatch);
                        rows.push(Value::Null);
                    }
                }
            }
        }
        progress::advance(Unit::Rows, page.len());
        if mismatches.is_empty() { writer.write(0, &rows) } else { Ok(()) }
    })?;
    Ok(mismatches)
}

/// Converts a stored value to the type `to`. Unlike a cast in a feed, this drops no time of day and no digit.
fn convert_exactly<'a>(
    converter: &Converter,
    value: Value<'a>,
    to: ColumnType,
    scratch: &'a mut String,
) -> Result<Value<'a>, TypeMismatch> {
    match (value, to) {
        (Value::Null, _) | (Value::Bytes(_), ColumnType::Binary) | (Value::Text(_), ColumnType::Text) => Ok(value),
        (Value::Bytes(_), _) => Err(TypeMismatch::Blob),
        (_, ColumnType::Text | ColumnType::Binary) => {
            *scratch = value.to_string();
            Ok(if to == ColumnType::Text { Value::Text(scratch) } else { Value::Bytes(scratch.as_bytes()) })
        }
        (Value::Text(text), ColumnType::Date) => Err(TypeMismatch::Other(format!("{} is not a date", Quoted(text)))),
        _ => {
            let mut warning = None;
            match converter.cast_from_database(value, to, false, scratch, &mut warning) {
                Ok(_) if warning == Some(CastWarning::SubMicrosecond) => {
                    Err(TypeMismatch::Other(format!("{} has digits past the microsecond", Quoted(&value.to_string()))))
                }
                carried => carried.map_err(|violation| TypeMismatch::Other(violation.message)),
            }
        }
    }
}
