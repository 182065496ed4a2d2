//! Reads a few rows of a main table or of its shadows, across all parts, as JSON values.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::changes::NamedValues;
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::{Fragment, Literal, Sql};
use crate::store::journal::fragments;
use crate::store::journal::shadow::CopyKind;
use crate::table::{StoredColumn, TablePart};
use crate::value::{ColumnType, Value};

/// A query for rows of a table's parts, under the alias `j`.
pub struct RowQuery<'a> {
    parts: &'a [TablePart],
    condition: Sql,
    /// The condition for the parts after the first, whose rows must also have the same `_id`.
    further_condition: Sql,
}

impl<'a> RowQuery<'a> {
    pub fn of_table(parts: &'a [TablePart], condition: Sql) -> Self {
        Self { parts, condition, further_condition: sql!("1 = 1") }
    }

    pub fn of_copies(shadows: &'a [TablePart], kind: CopyKind, loads: &RangeInclusive<i64>) -> Self {
        Self { parts: shadows, condition: kind.condition("j", loads), further_condition: kind.condition("j", loads) }
    }

    pub fn and(self, condition: &Sql) -> Self {
        Self { condition: Sql::all([&self.condition, condition]), ..self }
    }

    pub fn read(&self, db: &mut Db, order: impl Fragment, limit: usize) -> Result<Vec<NamedValues>> {
        let Some((first, others)) = self.parts.split_first() else { return Ok(Vec::new()) };
        let mut rows = select(db, first, &sql!("{} ORDER BY {order}", self.condition, order), Some(limit))?;
        let Some(ids) = literals(db, &rows, "_id") else { return Ok(rows) };
        for part in others {
            // If a row has several copies, the earliest is wanted. That copy is read last, so it wins in the map.
            let order = part.column("_undo_load").map(|_| " ORDER BY j._undo_load DESC");
            let found =
                select(db, part, &sql!("{} AND j._id IN ({ids}){order}", self.further_condition, ids, order), None)?;
            let by_id: HashMap<_, NamedValues> = found.into_iter().map(|row| (row.get("_id").cloned(), row)).collect();
            for row in &mut rows {
                let extension = by_id.get(&row.get("_id").cloned());
                for name in part.columns.iter().map(|column| &column.name) {
                    row.entry(name.clone()).or_insert_with(|| extension.and_then(|row| row.get(name)).cloned().into());
                }
            }
        }
        Ok(rows)
    }
}

fn select(db: &mut Db, part: &TablePart, filter_and_order: &Sql, limit: Option<usize>) -> Result<Vec<NamedValues>> {
    let columns: Vec<&StoredColumn> =
        part.columns.iter().filter(|column| column.column_type != ColumnType::Checksum).collect();
    let (select, types) = fragments::select(db.engine, "j", &columns);
    let mut query = sql!("{select} FROM {} AS j WHERE {filter_and_order}", part.name, select, filter_and_order);
    if let Some(limit) = limit {
        query = db.engine.limited(&query, limit as u64);
    }
    let mut rows = Vec::new();
    db.query(&query, &types, &mut |page| {
        for row in page.iter() {
            let values = (0..columns.len()).map(|index| (columns[index].name.clone(), to_json(row.get(index))));
            rows.push(values.collect());
        }
        Ok(())
    })?;
    Ok(rows)
}

pub fn to_json(value: Value<'_>) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Integer(number) => number.into(),
        Value::Boolean(truth) => truth.into(),
        Value::Double(number) if number.is_finite() => number.into(),
        other => other.to_string().into(),
    }
}

/// Returns the distinct values of an id column as an `IN` list, or `None` if there are no values.
pub fn literals<'a>(db: &Db, rows: impl IntoIterator<Item = &'a NamedValues>, column: &str) -> Option<Sql> {
    let literal = |row: &NamedValues| match row.get(column)? {
        Json::String(text) => Some(Sql::of(Literal(text))),
        Json::Bool(truth) => Some(Sql::of(if *truth { "true" } else { "false" })),
        other => other.as_i64().map(Sql::of).or_else(|| Some(db.literal(Value::Double(other.as_f64()?)))),
    };
    let literals: IndexSet<Sql> = rows.into_iter().filter_map(literal).collect();
    (!literals.is_empty()).then(|| Sql::list(literals))
}

/// Returns the row's values in the named columns, skipping columns that the row lacks.
pub fn pick(row: &NamedValues, names: impl IntoIterator<Item: AsRef<str>>) -> NamedValues {
    let picked = names.into_iter().filter_map(|name| row.get_key_value(name.as_ref()));
    picked.map(|(name, value)| (name.clone(), value.clone())).collect()
}
