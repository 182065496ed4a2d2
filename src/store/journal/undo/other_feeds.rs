//! Refuses an undo that would orphan another feed's `ref`, `parent` or lookup, which no foreign key need protect, or a
//! row that the user has added under one of this feed's rows.
//!
//! The values that such a column could point at are read before and after the undo. So it does not matter whether the
//! values come from a table or a view, or whether a delete or an update has removed them.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;

use super::cascades::{hidden_referrers, refuse_referrers};
use super::value_hashes::{self, ValueHashes};
use crate::error::Result;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::footprint::{self, ColumnReference};
use crate::store::journal::entry::{self, EntryPlan, JournalEntry};
use crate::store::ledger::{self, Feed};
use crate::table::{StoredColumn, TableName, TablePart};
use crate::value::Value;

/// Returns the names of the feeds that an undo must lock: the load's feed, and the feeds that refer to its tables.
pub fn feeds_involved(db: &mut Db, feed: &Feed, load_id: i64) -> Result<BTreeSet<String>> {
    let entries = entry::from_load(db, feed.id, load_id)?;
    let mut names: BTreeSet<String> = references_to(db, feed, &entries, &sql!("1 = 1"))?.into_keys().collect();
    names.insert(feed.name.clone());
    Ok(names)
}

/// Returns other feeds' references to the entries' tables, by feed name. `condition` selects the stored settings `s`.
fn references_to(
    db: &mut Db,
    feed: &Feed,
    entries: &[JournalEntry],
    condition: &Sql,
) -> Result<IndexMap<String, Vec<ColumnReference>>> {
    let mut footprints = footprint::of_feeds(db, &sql!("s.feed_id <> {} AND {condition}", feed.id, condition))?;
    footprints.retain(|_, footprint| !footprint.references.is_empty());
    let mut found: IndexMap<String, Vec<ColumnReference>> = IndexMap::new();
    if footprints.is_empty() {
        return Ok(found);
    }
    let mut written = HashSet::new();
    for name in written_tables(db, feed, entries)? {
        written.extend(db.engine.base_tables(db, &TableName::parse(&name))?);
    }
    for (name, footprint) in footprints {
        for reference in footprint.references {
            if db.engine.base_tables(db, &reference.target)?.iter().any(|table| written.contains(table)) {
                found.entry(name.clone()).or_default().push(reference);
            }
        }
    }
    Ok(found)
}

fn written_tables(db: &mut Db, feed: &Feed, entries: &[JournalEntry]) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> = entries.iter().flat_map(JournalEntry::written_tables).cloned().collect();
    if entries.iter().any(|entry| matches!(entry.plan, EntryPlan::Default { .. })) {
        names.extend(ledger::owners(db)?.into_iter().filter(|(_, owner)| *owner == feed.name).map(|(name, _)| name));
    }
    Ok(names)
}

/// A column that other feeds point at, with the values that it had before the undo.
pub struct ReferredColumn {
    table: TableName,
    column: StoredColumn,
    values: ValueHashes,
    references: Vec<ColumnReference>,
}

/// Call before the undo's writes. Only feeds that have merged since the first entry can have seen the entries' rows.
pub fn referred_columns(db: &mut Db, feed: &Feed, entries: &[JournalEntry]) -> Result<Vec<ReferredColumn>> {
    let Some(first) = entries.first() else { return Ok(Vec::new()) };
    let is_used_since = sql!(
        "s.hash IN (SELECT settings_hash FROM xmlstage_loads AS l
           WHERE l.feed_id = s.feed_id AND l.status IN ('staged', 'loaded', 'failed')
             AND (l.id > {} OR l.status = 'staged' OR l.finished_at >= {}))",
        first.id(),
        db.literal(Value::Timestamp(first.written_at))
    );
    let mut referred: Vec<ReferredColumn> = Vec::new();
    let of_others = references_to(db, feed, entries, &is_used_since)?.into_values().flatten();
    for reference in of_others.chain(unprotected_references(db, feed, &is_used_since)?) {
        let table = reference.target.clone();
        let Some(column) = referred_column(db, &reference)? else { continue };
        match referred.iter_mut().find(|known| known.table == table && known.column.name == column.name) {
            Some(known) => known.references.push(reference),
            None => {
                let values = value_hashes::read(db, "m", &[&column], &non_null_rows(&table, &column))?;
                referred.push(ReferredColumn { table, column, values, references: vec![reference] });
            }
        }
    }
    Ok(referred)
}

/// Returns the feed's `ref`s that no foreign key protects in user tables, where the user may have added rows.
fn unprotected_references(db: &mut Db, feed: &Feed, condition: &Sql) -> Result<Vec<ColumnReference>> {
    let footprints = footprint::of_feeds(db, &sql!("s.feed_id = {} AND {condition}", feed.id, condition))?;
    let owners = ledger::owners(db)?;
    let mut unprotected = Vec::new();
    for reference in footprints.into_values().flat_map(|footprint| footprint.references) {
        let is_ref = reference.key.is_none() && reference.column != "_parent_id";
        if !is_ref || owners.contains_key(&reference.table.to_string()) {
            continue;
        }
        let keys = db.single_column_foreign_keys(&reference.table)?;
        if !keys.iter().any(|key| key.column.eq_ignore_ascii_case(&reference.column)) {
            unprotected.push(reference);
        }
    }
    Ok(unprotected)
}

/// Returns the column that a reference points at, if the column still exists.
pub fn referred_column(db: &mut Db, reference: &ColumnReference) -> Result<Option<StoredColumn>> {
    let key = match &reference.key {
        Some(key) => key.clone(),
        None => primary_key(db, &reference.target)?,
    };
    Ok(db.describe(&reference.target)?.and_then(|part| find_column(&part, &key).cloned()))
}

impl ReferredColumn {
    /// Call after the undo's writes.
    pub fn check(self, db: &mut Db) -> Result<()> {
        let remaining = value_hashes::read(db, "m", &[&self.column], &non_null_rows(&self.table, &self.column))?;
        let gone = self.values.without(&remaining);
        if gone.is_empty() {
            return Ok(());
        }
        for ColumnReference { table, column, .. } in &self.references {
            for part in db.table(table)?.parts {
                let Some(column) = find_column(&part, column) else { continue };
                let rows = non_null_rows(&part.name, column);
                let orphans = value_hashes::count(db, "m", &[column], &rows, |value| gone.contains(value))?;
                refuse_referrers(orphans, &table.to_string(), &self.table)?;
            }
            if db.engine.has_row_security(db, table)? {
                return Err(hidden_referrers(&table.to_string(), &self.table));
            }
        }
        Ok(())
    }
}

/// Falls back to `_id`, because a managed table may not have its primary key yet.
fn primary_key(db: &mut Db, table: &TableName) -> Result<String> {
    let primary = db.indexes(table)?.into_iter().find(|index| index.is_primary);
    Ok(primary.and_then(|index| index.columns.into_iter().next()).unwrap_or_else(|| "_id".to_owned()))
}

/// A feed file need not spell a column's name in the table's letter case.
pub fn find_column<'a>(part: &'a TablePart, name: &str) -> Option<&'a StoredColumn> {
    part.column(name).or_else(|| part.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
}

pub fn non_null_rows(table: &TableName, column: &StoredColumn) -> Sql {
    sql!("FROM {table} AS m WHERE m.{} IS NOT NULL", Ident(&column.name), table)
}
