//! Masks generated values that only a real load determines, so that repeated dry runs give the same report.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::row_query::{literals, to_json};
use crate::changes::{Action, Change};
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::journal::entry::{ProvisionalColumn, TableEntry};

const PLACEHOLDER: &str = "(new)";

pub(super) fn mask(db: &mut Db, table: &TableEntry, changes: &mut [Change]) -> Result<()> {
    mask_columns(db, &table.provisional, changes)?;
    let is_generated =
        |name: &String| !table.is_managed() && table.identity.contains(name) && !table.columns.contains(name);
    for change in changes.iter_mut().filter(|change| change.action == Action::Insert) {
        change.key.iter_mut().filter(|(name, _)| is_generated(name)).for_each(|(_, value)| *value = PLACEHOLDER.into());
    }
    Ok(())
}

pub(super) fn mask_columns(db: &mut Db, columns: &[ProvisionalColumn], changes: &mut [Change]) -> Result<()> {
    let mut found_by_column = Vec::new();
    for ProvisionalColumn { column, values } in columns {
        let mut new_values: Option<HashSet<String>> = None;
        if let Some((query, column_type)) = values {
            let rows = changes.iter().flat_map(|change| change.new.iter().chain([&change.key]));
            let Some(shown) = literals(db, rows, column) else { continue };
            // This dry run built the query as `Sql`, and stored it as text in its journal entry.
            let query = sql!("SELECT _new FROM ({}) AS q WHERE _new IN ({shown})", Sql::unchecked(query), shown);
            let found = db.fetch(&query, &[*column_type])?;
            new_values = Some(found.iter().map(|row| id_text(&to_json(row.get(0)))).collect());
        }
        found_by_column.push((column, new_values));
    }
    for (column, new_values) in found_by_column {
        let is_new = |value: &Json| new_values.as_ref().is_none_or(|values| values.contains(&id_text(value)));
        for change in changes.iter_mut().filter(|change| change.action != Action::Delete) {
            let values = change.new.iter_mut().chain([&mut change.key]).filter_map(|row| row.get_mut(column));
            values.filter(|value| is_new(value)).for_each(|value| *value = PLACEHOLDER.into());
        }
    }
    Ok(())
}

/// Ids are compared as text, because an id may be an integer in one table and a decimal or text in another.
fn id_text(id: &Json) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}
