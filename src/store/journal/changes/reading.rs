//! Reads a few rows of a main table or of its shadows, with all their parts.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::changes::Values;
use crate::error::Result;
use crate::shape::table::{Part, StoredColumn};
use crate::sql::db::Db;
use crate::sql::{quote, text_literal};
use crate::value::{ColumnType, Value};

/// Some rows, `j`, of a table's parts.
pub struct Selection<'a> {
    parts: &'a [Part],
    condition: String,
    /// What a further part's row must meet, besides having the same `_id`.
    of_further_parts: String,
}

impl<'a> Selection<'a> {
    pub fn of_table(parts: &'a [Part], condition: String) -> Self {
        Self { parts, condition, of_further_parts: "1 = 1".to_owned() }
    }

    /// `is_copy` is a condition on their tags.
    pub fn of_copies(parts: &'a [Part], is_copy: String) -> Self {
        Self { parts, condition: is_copy.clone(), of_further_parts: is_copy }
    }

    pub fn and(self, condition: &str) -> Self {
        Self { condition: format!("{} AND {condition}", self.condition), ..self }
    }

    pub fn read(&self, db: &mut Db, order: &str, limit: usize) -> Result<Vec<Values>> {
        let Some((first, others)) = self.parts.split_first() else { return Ok(Vec::new()) };
        let mut rows = select(db, first, &format!("{} ORDER BY {order} LIMIT {limit}", self.condition))?;
        let Some(ids) = literals(&rows, "_id") else { return Ok(rows) };
        for part in others {
            // Of several copies of a row, the first is the one that was asked for.
            let order = if part.column("_undo_load").is_some() { " ORDER BY j._undo_load DESC" } else { "" };
            let found = select(db, part, &format!("{} AND j._id IN ({ids}){order}", self.of_further_parts))?;
            let found: HashMap<Option<Json>, Values> =
                found.into_iter().map(|own| (own.get("_id").cloned(), own)).collect();
            for row in &mut rows {
                let own = found.get(&row.get("_id").cloned());
                for name in part.columns.iter().map(|column| &column.name) {
                    row.entry(name.clone()).or_insert_with(|| own.and_then(|own| own.get(name)).cloned().into());
                }
            }
        }
        Ok(rows)
    }
}

fn select(db: &mut Db, part: &Part, rest: &str) -> Result<Vec<Values>> {
    let columns: Vec<&StoredColumn> =
        part.columns.iter().filter(|own| own.column_type != ColumnType::Checksum).collect();
    let outputs: Vec<String> =
        columns.iter().map(|own| db.engine.read(&format!("j.{}", quote(&own.name)), own)).collect();
    let types: Vec<ColumnType> = columns.iter().map(|own| own.column_type).collect();
    let sql = format!("SELECT {}\nFROM {} AS j WHERE {rest}", outputs.join(", "), part.name.sql());
    let mut rows = Vec::new();
    db.query(&sql, &types, &mut |page| {
        for row in page.iter() {
            rows.push(
                columns.iter().enumerate().map(|(index, own)| (own.name.clone(), to_json(row.get(index)))).collect(),
            );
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

/// The values of a column of ids, for an IN list. `None` if there are none.
pub fn literals<'a>(rows: impl IntoIterator<Item = &'a Values>, column: &str) -> Option<String> {
    let literal = |row: &Values| match row.get(column)? {
        Json::Null => None,
        Json::String(text) => Some(text_literal(text)),
        other => Some(other.to_string()),
    };
    let literals: indexmap::IndexSet<String> = rows.into_iter().filter_map(literal).collect();
    (!literals.is_empty()).then(|| Vec::from_iter(literals).join(", "))
}

/// Those of the columns that the row has.
pub fn pick(row: &Values, names: impl IntoIterator<Item: AsRef<str>>) -> Values {
    let picked = names.into_iter().filter_map(|name| row.get_key_value(name.as_ref()));
    picked.map(|(name, value)| (name.clone(), value.clone())).collect()
}
