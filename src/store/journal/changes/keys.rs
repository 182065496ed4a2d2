//! Names changed rows as a person knows them: a child by its parent's key, and not by an id.

use std::collections::HashMap;

use super::reading::{Selection, literals, pick};
use super::table::TableChanges;
use crate::changes::Values;
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::journal::entry::{Entry, Parent, TableEntry};
use crate::store::journal::shadow::Kind;

/// One for each of the rows. A parent's columns are named `TABLE.COLUMN`.
pub(super) fn of_rows(db: &mut Db, changes: &TableChanges<'_>, rows: &[&Values]) -> Result<Vec<Values>> {
    let table = changes.table;
    let own = match (table.key.as_slice(), &table.parent) {
        ([], Some(_)) if table.is_ours() => vec!["_pos".to_owned()],
        ([], Some(parent)) => table.identity.iter().filter(|&name| *name != parent.link).cloned().collect(),
        ([], None) => table.identity.clone(),
        (key, _) => key.to_vec(),
    };
    let Some(parent) = &table.parent else { return Ok(rows.iter().map(|row| pick(row, &own)).collect()) };
    let parents = parent_keys(db, changes, parent, rows)?;
    let key = |row: &&Values| {
        let known = row.get(&parent.link).and_then(|id| parents.get(id));
        known.cloned().unwrap_or_else(|| pick(row, [&parent.link])).into_iter().chain(pick(row, &own)).collect()
    };
    Ok(rows.iter().map(key).collect())
}

/// By their ids. A parent that has no key, or that a later load has removed, is not there.
fn parent_keys(
    db: &mut Db,
    children: &TableChanges<'_>,
    parent: &Parent,
    rows: &[&Values],
) -> Result<HashMap<serde_json::Value, Values>> {
    let entry = children.subject.entry;
    let ids =
        literals(rows.iter().copied(), &parent.link).filter(|_| has_natural_key(entry, &entry.tables()[parent.table]));
    let Some(ids) = ids else { return Ok(HashMap::new()) };
    let parents = TableChanges::open(db, children.subject, parent.table)?;
    let is_wanted = format!("j.{} IN ({ids})", quote(&parent.id));
    let mut found = Selection::of_table(&parents.parts, is_wanted.clone()).read(db, "1", rows.len())?;
    found.extend(parents.copies(Kind::Deleted).and(&is_wanted).read(db, "1", rows.len())?);
    let keys = of_rows(db, &parents, &found.iter().collect::<Vec<&Values>>())?;
    let qualified = |key: Values| -> Values {
        let is_own = |name: &str| found.first().is_some_and(|row| row.contains_key(name));
        let qualify = |name: String| if is_own(&name) { format!("{}.{name}", parents.table.name) } else { name };
        key.into_iter().map(|(name, value)| (qualify(name), value)).collect()
    };
    Ok(found.iter().zip(keys).filter_map(|(row, key)| Some((row.get(&parent.id)?.clone(), qualified(key)))).collect())
}

/// Whether its rows can be named with no id.
fn has_natural_key(entry: &Entry, table: &TableEntry) -> bool {
    match &table.parent {
        None => !table.key.is_empty(),
        Some(parent) => {
            (table.is_ours() || !table.key.is_empty()) && has_natural_key(entry, &entry.tables()[parent.table])
        }
    }
}
