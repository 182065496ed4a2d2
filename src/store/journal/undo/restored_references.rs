//! Refuses an undo that would bring back a `ref` or a lookup whose row has been removed since, by the user or by the
//! undo of another feed.

use super::digests::{self, Digests};
use super::other_feeds::{find_column, referred_column, rows_with};
use crate::error::{Error, Result};
use crate::shape::table::{StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::footprint::{self, Reference};
use crate::store::journal::entry::Entry;
use crate::store::journal::shadow::{self, Kind};
use crate::store::ledger::{self, Feed};

/// The values that an undo puts back into a column that points at another table.
pub struct RestoredReference {
    reference: Reference,
    key: StoredColumn,
    values: Digests,
}

/// Comes before the undo's writes, while the journal has the copies of the loads from `first` on.
pub fn restored_references(db: &mut Db, feed: &Feed, entries: &[Entry], first: i64) -> Result<Vec<RestoredReference>> {
    let of_loads = format!("SELECT settings_hash FROM xmlstage_loads WHERE feed_id = {} AND id >= {first}", feed.id);
    let footprints = footprint::of_feeds(db, &format!("s.feed_id = {} AND s.hash IN ({of_loads})", feed.id))?;
    let owners = ledger::owners(db)?;
    let mut restored = Vec::new();
    for reference in footprints.into_values().flat_map(|footprint| footprint.references) {
        // The undo itself restores the rows of the feed's other tables.
        if owners.get(&reference.target.to_string()) == Some(&feed.name) {
            continue;
        }
        let old = copied_values(db, entries, first, &reference, &[Kind::Updated, Kind::Deleted])?;
        let values = old.without(&copied_values(db, entries, first, &reference, &[Kind::Written])?);
        if !values.is_empty()
            && let Some(key) = referred_column(db, &reference)?
            && identifies_rows(db, &reference.target, &key)?
        {
            restored.push(RestoredReference { reference, key, values });
        }
    }
    Ok(restored)
}

/// A lookup of any other column copies a value, which the table need not have any more.
fn identifies_rows(db: &mut Db, table: &TableName, column: &StoredColumn) -> Result<bool> {
    let indexes = db.indexes(table)?;
    let is_primary_key = indexes.iter().any(|index| index.is_primary && index.columns == [column.name.as_str()]);
    Ok(is_primary_key || column.name == "_id")
}

fn copied_values(db: &mut Db, entries: &[Entry], first: i64, reference: &Reference, kinds: &[Kind]) -> Result<Digests> {
    let mut values = Digests::default();
    for entry in entries {
        let loads = entry.loads_from(first);
        let is_wanted: Vec<String> = kinds.iter().map(|kind| kind.among("j", &loads)).collect();
        let tables = entry.tables().iter().filter(|table| TableName::parse(&table.name) == reference.table);
        for name in tables.flat_map(|table| &table.shadows) {
            let shadow = shadow::open(db, name)?;
            let Some(column) = find_column(&shadow, &reference.column) else { continue };
            let rows = format!(
                "FROM {} AS j WHERE j.{} IS NOT NULL AND ({})",
                shadow.name.sql(),
                quote(&column.name),
                is_wanted.join(" OR ")
            );
            values.extend(digests::read(db, "j", &[column], &rows)?);
        }
    }
    Ok(values)
}

impl RestoredReference {
    /// Comes after the undo's writes.
    pub fn check(self, db: &mut Db) -> Result<()> {
        let Reference { table, column, target, .. } = &self.reference;
        let present = digests::read(db, "m", &[&self.key], &rows_with(target, &self.key))?;
        let missing = self.values.without(&present);
        if missing.is_empty() {
            return Ok(());
        }
        for part in db.table(table)?.parts {
            let Some(column) = find_column(&part, column) else { continue };
            if digests::count(db, "m", &[column], &rows_with(&part.name, column), |value| missing.contains(value))? > 0
            {
                return Err(Error::Usage(format!(
                    "it would point {table}.{} at a row that {target} no longer has; --force does that all the same",
                    column.name
                )));
            }
        }
        Ok(())
    }
}
