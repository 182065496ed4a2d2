//! Refuses an undo that would restore a `ref` or a lookup whose target has been deleted since, by the user or by the
//! undo of another feed.

use super::other_feeds::{find_column, non_null_rows, referred_column};
use super::value_hashes::{self, ValueHashes};
use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::footprint::{self, ColumnReference};
use crate::store::journal::entry::JournalEntry;
use crate::store::journal::shadow::{self, CopyKind};
use crate::store::ledger::{self, Feed};
use crate::table::{StoredColumn, TableName};

/// The values that an undo puts back into a column that points at another table.
pub struct RestoredReference {
    reference: ColumnReference,
    key: StoredColumn,
    values: ValueHashes,
}

/// Call before the undo's writes, while the journal still has the copies of the loads from `first` on.
pub fn restored_references(
    db: &mut Db,
    feed: &Feed,
    entries: &[JournalEntry],
    first: i64,
) -> Result<Vec<RestoredReference>> {
    let hashes = sql!("SELECT settings_hash FROM xmlstage_loads WHERE feed_id = {} AND id >= {first}", feed.id, first);
    let footprints = footprint::of_feeds(db, &sql!("s.feed_id = {} AND s.hash IN ({hashes})", feed.id, hashes))?;
    let owners = ledger::owners(db)?;
    let mut restored = Vec::new();
    for reference in footprints.into_values().flat_map(|footprint| footprint.references) {
        // The undo itself restores the rows of the feed's other tables.
        if owners.get(&reference.target.to_string()) == Some(&feed.name) {
            continue;
        }
        let old = copied_values(db, entries, first, &reference, &[CopyKind::Updated, CopyKind::Deleted])?;
        let values = old.without(&copied_values(db, entries, first, &reference, &[CopyKind::Written])?);
        if !values.is_empty()
            && let Some(key) = referred_column(db, &reference)?
            && identifies_rows(db, &reference.target, &key)?
        {
            restored.push(RestoredReference { reference, key, values });
        }
    }
    Ok(restored)
}

/// Whether a column is the table's id. A lookup of any other column only copies a value, which may since have gone.
fn identifies_rows(db: &mut Db, table: &TableName, column: &StoredColumn) -> Result<bool> {
    let indexes = db.indexes(table)?;
    let is_primary_key = indexes.iter().any(|index| index.is_primary && index.columns == [column.name.as_str()]);
    Ok(is_primary_key || column.name == "_id")
}

fn copied_values(
    db: &mut Db,
    entries: &[JournalEntry],
    first: i64,
    reference: &ColumnReference,
    kinds: &[CopyKind],
) -> Result<ValueHashes> {
    let mut values = ValueHashes::default();
    for entry in entries {
        let loads = entry.loads_from(first);
        let is_wanted = Sql::join(kinds.iter().map(|kind| kind.condition("j", &loads)), " OR ");
        let tables = entry.tables().iter().filter(|table| TableName::parse(&table.name) == reference.table);
        for name in tables.flat_map(|table| &table.shadows) {
            let shadow = shadow::open(db, name)?;
            let Some(column) = find_column(&shadow, &reference.column) else { continue };
            let condition = sql!("j.{} IS NOT NULL AND ({is_wanted})", Ident(&column.name), is_wanted);
            let rows = sql!("FROM {} AS j WHERE {condition}", shadow.name, condition);
            values.extend(value_hashes::read(db, "j", &[column], &rows)?);
        }
    }
    Ok(values)
}

impl RestoredReference {
    /// Call after the undo's writes.
    pub fn check(self, db: &mut Db) -> Result<()> {
        let ColumnReference { table, column, target, .. } = &self.reference;
        let present = value_hashes::read(db, "m", &[&self.key], &non_null_rows(target, &self.key))?;
        let missing = self.values.without(&present);
        if missing.is_empty() {
            return Ok(());
        }
        for part in db.table(table)?.parts {
            let Some(column) = find_column(&part, column) else { continue };
            let rows = non_null_rows(&part.name, column);
            if value_hashes::count(db, "m", &[column], &rows, |value| missing.contains(value))? > 0 {
                return Err(Error::Usage(format!(
                    "it would point {table}.{} at a row that {target} no longer has; --force does that all the same",
                    column.name
                )));
            }
        }
        Ok(())
    }
}
