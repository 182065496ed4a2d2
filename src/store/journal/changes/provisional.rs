//! Hides the values that only a real load settles, so that one dry run reports the same as the next.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::reading::{literals, to_json};
use crate::changes::{Action, Change};
use crate::error::Result;
use crate::sql::db::Db;
use crate::store::journal::entry::{Provisional, TableEntry};

const PLACEHOLDER: &str = "(new)";

pub(super) fn mask(db: &mut Db, table: &TableEntry, changes: &mut [Change]) -> Result<()> {
    let mut found_by_column = Vec::new();
    for Provisional { column, values } in &table.provisional {
        let mut new_values: Option<HashSet<String>> = None;
        if let Some((query, column_type)) = values {
            let rows = changes.iter().flat_map(|change| change.new.iter().chain([&change.key]));
            let Some(shown) = literals(rows, column) else { continue };
            let found =
                db.fetch(&format!("SELECT _new FROM ({query}) AS q WHERE _new IN ({shown})"), &[*column_type])?;
            new_values = Some(found.iter().map(|row| spelling(&to_json(row.get(0)))).collect());
        }
        found_by_column.push((column, new_values));
    }
    for (column, new_values) in found_by_column {
        let is_new = |value: &Json| new_values.as_ref().is_none_or(|all| all.contains(&spelling(value)));
        for change in changes.iter_mut().filter(|change| change.action != Action::Delete) {
            let values = change.new.iter_mut().chain([&mut change.key]).filter_map(|row| row.get_mut(column));
            values.filter(|value| is_new(value)).for_each(|value| *value = PLACEHOLDER.into());
        }
    }
    let is_generated =
        |name: &String| !table.is_ours() && table.identity.contains(name) && !table.columns.contains(name);
    for change in changes.iter_mut().filter(|change| change.action == Action::Insert) {
        change.key.iter_mut().filter(|(name, _)| is_generated(name)).for_each(|(_, value)| *value = PLACEHOLDER.into());
    }
    Ok(())
}

/// An id may be a number in one table, and a decimal or a text in another.
fn spelling(id: &Json) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}
