//! Reads one table of a database into Parquet files.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jiff::tz::TimeZone;

use super::hints::Hints;
use crate::columnar::{self, CAPACITY, Column, Output, TableSchema, Writer};
use crate::error::Result;
use crate::problem::Quoted;
use crate::progress::{self, Unit};
use crate::shape::table::{StoredColumn, Table, TableName};
use crate::sql::db::Db;
use crate::sql::engine::Readable;
use crate::sql::quote;
use crate::value::{ColumnType, Converter, Remark, Rows, Value};
use crate::workers::Threads;

/// PostgreSQL returns at most 1,664 columns, so the parts of a wider table stay apart.
const MAX_COLUMNS: usize = 1600;

pub struct Written {
    pub schema: TableSchema,
    pub parts: Vec<columnar::Part>,
    pub rows: u64,
}

struct Selected {
    readable: Readable,
    column: Column,
}

/// Why a column's values do not fit its type.
enum Misfit {
    /// SQLite takes a blob in any column.
    Blob,
    Other(String),
}

impl Selected {
    /// Gives the column a type that holds the value which did not fit.
    fn widen(&mut self, db: &Db, table: &str, misfit: Misfit) {
        let name = &self.column.name;
        let wider = match misfit {
            Misfit::Blob => {
                tracing::warn!("{table}.{name} is written as binary, since it holds a blob; its text is in UTF-8");
                ColumnType::Binary
            }
            Misfit::Other(reason) => {
                tracing::warn!("{table}.{name} is written as text, since {reason}");
                ColumnType::Text
            }
        };
        // Only the database can spell a value such as `infinity`, which no `Value` holds.
        if matches!(self.column.column_type, ColumnType::Date | ColumnType::Timestamp | ColumnType::Boolean) {
            let stored = self.readable.column.clone();
            self.readable =
                db.engine.readable(&StoredColumn { column_type: ColumnType::Text, is_foreign: true, ..stored });
        }
        self.column.column_type = wider;
    }
}

/// Nothing if the table is gone.
pub fn write(db: &mut Db, name: &TableName, hints: &Hints, output: &Output) -> Result<Vec<Written>> {
    let mut table = db.table(name)?;
    table.parts.truncate(if table.column("_id").is_some() { usize::MAX } else { 1 });
    let tables = match table.columns().count() {
        0 => Vec::new(),
        1..=MAX_COLUMNS => vec![table],
        _ => table.parts.into_iter().map(|part| Table { parts: vec![part] }).collect(),
    };
    let mut written = Vec::new();
    for table in tables {
        let (columns, from) = (select(db, &table, &name.to_string(), hints)?, from(&table)?);
        written.push(write_whole(db, &table.first()?.name.to_string(), columns, &from, output)?);
    }
    Ok(written)
}

/// A table with each of its columns once, by its own name, for a FROM clause.
fn from(table: &Table) -> Result<String> {
    if table.parts.len() == 1 {
        return Ok(table.first()?.name.sql());
    }
    let outputs: IndexMap<&String, String> = table.columns().map(|own| (&own.name, table.at("m", &own.name))).collect();
    let outputs: Vec<String> = outputs.into_iter().map(|(name, sql)| format!("{sql} AS {}", quote(name))).collect();
    Ok(format!("(SELECT {} FROM {}) AS whole", outputs.join(", "), table.joined("m")))
}

fn select(db: &mut Db, table: &Table, name: &str, hints: &Hints) -> Result<Vec<Selected>> {
    let mut selected = IndexMap::new();
    for (part, stored) in table.parts.iter().flat_map(|part| part.columns.iter().map(move |column| (part, column))) {
        let hint = hints.get(name, &stored.name);
        let is_unsized = matches!(stored.column_type, ColumnType::Numeric | ColumnType::Decimal(39.., _));
        let known = hint.map(|hint| hint.column_type).filter(|own| own.is_exact_number() && is_unsized);
        let readable =
            if known.is_some() { db.engine.readable(stored) } else { db.readable(stored, &part.name.sql())? };
        if readable.is_opaque {
            tracing::warn!(
                "{name}.{} is left out, since Parquet has no form for the type {}",
                stored.name,
                stored.declared
            );
            continue;
        }
        let column_type = match known.unwrap_or(readable.column.column_type) {
            // SQLite does not hold a value to its declared length.
            ColumnType::Varchar(_) => ColumnType::Text,
            other => other,
        };
        let column = Column { name: stored.name.clone(), column_type, path: hint.and_then(|hint| hint.path.clone()) };
        selected.entry(&stored.name).or_insert(Selected { readable, column });
    }
    Ok(selected.into_values().collect())
}

/// A column with a value that its type cannot hold becomes text or binary, and the table is read again.
fn write_whole(db: &mut Db, name: &str, mut columns: Vec<Selected>, from: &str, output: &Output) -> Result<Written> {
    let _task = progress::start("exporting", Unit::Rows, || None);
    loop {
        let schema = TableSchema::new(name, columns.iter().map(|own| own.column.clone()));
        let mut writer = Writer::new(
            std::slice::from_ref(&schema),
            Some(Output::workplace(&output.temporary())?),
            Threads::for_each_core(),
        );
        let misfits = copy_rows(db, &columns, from, &mut writer)?;
        if misfits.is_empty() {
            writer.commit()?;
            let rows = writer.counts().map(|(_, rows)| rows).sum();
            return Ok(Written { schema, parts: writer.into_parts()?, rows });
        }
        writer.abort()?;
        for (index, misfit) in misfits {
            columns[index].widen(db, name, misfit);
        }
    }
}

/// Returns the first misfit of each column that has any, by its index.
fn copy_rows(db: &mut Db, columns: &[Selected], from: &str, writer: &mut Writer) -> Result<BTreeMap<usize, Misfit>> {
    let converter = Converter { zone: TimeZone::UTC, capacity: CAPACITY };
    let outputs: Vec<&str> = columns.iter().map(|own| own.readable.sql.as_str()).collect();
    let types: Vec<ColumnType> = columns.iter().map(|own| own.readable.read_as).collect();
    let (mut misfits, mut scratch) = (BTreeMap::new(), String::new());
    db.query(&format!("SELECT {} FROM {from}", outputs.join(", ")), &types, &mut |page| {
        let mut rows = Rows::new(columns.len());
        for row in page.iter() {
            for (index, Selected { readable, column }) in columns.iter().enumerate() {
                match exact(&converter, readable.value(row.get(index)), column.column_type, &mut scratch) {
                    Ok(value) => rows.push(value),
                    Err(misfit) => {
                        misfits.entry(index).or_insert(misfit);
                        rows.push(Value::Null);
                    }
                }
            }
        }
        progress::advance(Unit::Rows, page.len());
        if misfits.is_empty() { writer.write(0, &rows) } else { Ok(()) }
    })?;
    Ok(misfits)
}

/// A stored value as a value of the type `to`. Unlike a cast in a feed, this drops no time of day and no digit.
fn exact<'a>(
    converter: &Converter,
    value: Value<'a>,
    to: ColumnType,
    scratch: &'a mut String,
) -> Result<Value<'a>, Misfit> {
    match (value, to) {
        (Value::Null, _) | (Value::Bytes(_), ColumnType::Binary) | (Value::Text(_), ColumnType::Text) => Ok(value),
        (Value::Bytes(_), _) => Err(Misfit::Blob),
        (_, ColumnType::Text | ColumnType::Binary) => {
            *scratch = value.to_string();
            Ok(if to == ColumnType::Text { Value::Text(scratch) } else { Value::Bytes(scratch.as_bytes()) })
        }
        (Value::Text(text), ColumnType::Date) => Err(Misfit::Other(format!("{} is not a date", Quoted(text)))),
        _ => {
            let mut remark = None;
            match converter.carry(value, to, false, scratch, &mut remark) {
                Ok(_) if remark == Some(Remark::SubMicrosecond) => {
                    Err(Misfit::Other(format!("{} has digits past the microsecond", Quoted(&value.to_string()))))
                }
                carried => carried.map_err(|violation| Misfit::Other(violation.message)),
            }
        }
    }
}
