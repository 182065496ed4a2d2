//! Builds the key that `diff` shows for a changed row. A child row is named by its parent's key, not by an id.

use std::collections::HashMap;

use super::reader::ChangeReader;
use super::row_query::{RowQuery, literals, pick};
use crate::changes::NamedValues;
use crate::error::Result;
use crate::sql::Ident;
use crate::sql::db::Db;
use crate::store::journal::entry::{JournalEntry, ParentEntry, TableEntry};
use crate::store::journal::shadow::CopyKind;

/// Returns the key of each row. A parent's columns are named `TABLE.COLUMN`.
pub(super) fn of_rows(db: &mut Db, reader: &ChangeReader<'_>, rows: &[&NamedValues]) -> Result<Vec<NamedValues>> {
    let table = reader.table;
    let key_columns = match (table.key.as_slice(), &table.parent) {
        ([], Some(_)) if table.is_managed() => vec!["_pos".to_owned()],
        ([], Some(parent)) => table.identity.iter().filter(|&name| *name != parent.link).cloned().collect(),
        ([], None) => table.identity.clone(),
        (key, _) => key.to_vec(),
    };
    let Some(parent) = &table.parent else { return Ok(rows.iter().map(|row| pick(row, &key_columns)).collect()) };
    let parents = parent_keys(db, reader, parent, rows)?;
    let key = |row: &&NamedValues| {
        let parent_key = row.get(&parent.link).and_then(|id| parents.get(id)).cloned();
        parent_key.unwrap_or_else(|| pick(row, [&parent.link])).into_iter().chain(pick(row, &key_columns)).collect()
    };
    Ok(rows.iter().map(key).collect())
}

/// Returns the parents' keys by id. A parent is missing if it has no key or a later load has deleted it.
fn parent_keys(
    db: &mut Db,
    children: &ChangeReader<'_>,
    parent: &ParentEntry,
    rows: &[&NamedValues],
) -> Result<HashMap<serde_json::Value, NamedValues>> {
    let entry = children.request.entry;
    if !has_natural_key(entry, &entry.tables()[parent.table]) {
        return Ok(HashMap::new());
    }
    let Some(ids) = literals(db, rows.iter().copied(), &parent.link) else { return Ok(HashMap::new()) };
    let parents = ChangeReader::open(db, children.request, parent.table)?;
    let is_wanted = sql!("j.{} IN ({ids})", Ident(&parent.id), ids);
    let mut found = RowQuery::of_table(&parents.parts, is_wanted.clone()).read(db, "1", rows.len())?;
    found.extend(parents.copies(CopyKind::Deleted).and(&is_wanted).read(db, "1", rows.len())?);
    let keys = of_rows(db, &parents, &found.iter().collect::<Vec<&NamedValues>>())?;
    let qualified = |key: NamedValues| -> NamedValues {
        let in_parent = |name: &str| found.first().is_some_and(|row| row.contains_key(name));
        let qualify = |name: String| if in_parent(&name) { format!("{}.{name}", parents.table.name) } else { name };
        key.into_iter().map(|(name, value)| (qualify(name), value)).collect()
    };
    Ok(found.iter().zip(keys).filter_map(|(row, key)| Some((row.get(&parent.id)?.clone(), qualified(key)))).collect())
}

/// Whether a table's rows can be named without an id.
fn has_natural_key(entry: &JournalEntry, table: &TableEntry) -> bool {
    match &table.parent {
        None => !table.key.is_empty(),
        Some(parent) => {
            (table.is_managed() || !table.key.is_empty()) && has_natural_key(entry, &entry.tables()[parent.table])
        }
    }
}
