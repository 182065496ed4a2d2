//! Keeps facts at the version of their own time while a load of their dimension, or of the facts, is undone.

use std::collections::BTreeSet;

use super::shadowed::{ShadowedPart, ShadowedTable};
use crate::error::Result;
use crate::shape::plan::{FactLink, KeyedTable};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::facts::{ChangedKeys, Dimension, FactColumn, Leaving};
use crate::store::journal::entry::{FactsEntry, JournalEntry};
use crate::store::journal::fragments::{between, qualified};
use crate::store::journal::shadow;
use crate::store::journal::shadow::CopyKind;
use crate::store::ledger::{Feed, mappings};
use crate::table::{TableName, TablePart};
use crate::value::Value;

/// An `scd2` table that is being reverted, and that has stored facts.
pub struct RevertedDimension<'a> {
    table: &'a ShadowedTable<'a>,
    dimension: Dimension,
    keys: ChangedKeys,
}

fn follow(db: &mut Db, dimension: &Dimension, keys: &ChangedKeys, leaving: &Leaving) -> Result<()> {
    for fact in &dimension.facts {
        dimension.moves(db, fact, keys, leaving)?.apply(db)?;
    }
    Ok(())
}

impl<'a> RevertedDimension<'a> {
    /// Call before the table's writes are reverted. Points facts away from the versions that will be removed, where
    /// their key keeps another.
    pub fn release_facts(db: &mut Db, table: &'a ShadowedTable<'a>) -> Result<Option<Self>> {
        let Some(versions) = &table.entry.versions else { return Ok(None) };
        let name = &table.table.first()?.name;
        let Some(dimension) = Dimension::open(db, name, &versions.key, &versions.validity)? else { return Ok(None) };
        let copies =
            |shadow: &TablePart, condition: Sql| sql!("FROM {} AS m WHERE {condition}", shadow.name, condition);
        let inserted = match (&table.entry.new_ids, table.shadows.first()) {
            (Some(ids), _) => Some(sql!("FROM {name} AS m WHERE {}", table.is_new(ids), name)),
            (None, shadow) => shadow.map(|shadow| copies(shadow, CopyKind::Inserted.condition("m", &table.loads))),
        };
        let mut keys = ChangedKeys::new(dimension.key.len());
        let mut leaving = Leaving::new();
        if let Some(inserted) = inserted {
            dimension.add_keys(db, &inserted, &mut keys)?;
            let query = sql!(
                "SELECT {} {inserted}",
                db.engine.read(&qualified("m", &dimension.id.name), &dimension.id),
                inserted
            );
            db.query(&query, &[dimension.id.column_type], &mut |page| {
                leaving.extend(page.iter().map(|row| row.get(0).to_string()));
                Ok(())
            })?;
        }
        if !leaving.is_empty() {
            follow(db, &dimension, &keys, &leaving)?;
        }
        if let Some(shadow) = table.shadows.first() {
            let is_changed = sql!(
                "_undo_load {} AND _undo_kind IN ({}, {})",
                between(&table.loads),
                CopyKind::Updated,
                CopyKind::Deleted
            );
            dimension.add_keys(db, &copies(shadow, is_changed), &mut keys)?;
        }
        Ok(Some(Self { table, dimension, keys }))
    }

    /// Call after all of the table's changes are reverted.
    pub fn restore_facts(self, db: &mut Db) -> Result<()> {
        for facts in self.table.entry.facts() {
            let is_column =
                |fact: &&FactColumn| fact.name.to_string() == facts.table && fact.column.name == facts.column;
            if let Some(fact) = self.dimension.facts.iter().find(is_column) {
                self.restore_cleared(db, fact, facts)?;
            }
        }
        follow(db, &self.dimension, &self.keys, &Leaving::new())
    }

    /// A fact that the load has set to NULL no longer shows its key, so the journal must restore its value.
    fn restore_cleared(&self, db: &mut Db, fact: &FactColumn, facts: &FactsEntry) -> Result<()> {
        let (FactLink::Id(_), Some(id), [part]) = (&fact.follower.link, &facts.id, fact.table.parts.as_slice()) else {
            return Ok(());
        };
        let shadow = shadow::open(db, &facts.shadow)?;
        let shadowed = ShadowedPart { engine: db.engine, main: part, shadow: &shadow };
        let unchanged: Vec<String> =
            shadowed.columns().map(|column| column.name.clone()).filter(|name| *name != facts.column).collect();
        if !unchanged.contains(id) {
            return Ok(());
        }
        let column = Ident(&facts.column);
        let condition = sql!(
            "{} AND a.{column} IS NULL AND m.{column} IS NULL AND {}",
            self.table.is_copy(CopyKind::Updated),
            shadowed.matches("a", &unchanged)?,
            column
        );
        let values = shadowed.old_values(|column| column.name == facts.column || column.name == "_hash");
        db.execute(&db.engine.update(&part.name, &values, &shadowed.updated_copies(), &condition)).map(drop)
    }
}

/// Call after a table of facts is reverted. Its restored rows may predate a late version from another feed.
pub fn follow_restored(db: &mut Db, feed: &Feed, entry: &JournalEntry, table: &ShadowedTable<'_>) -> Result<()> {
    let has_restored_rows =
        [CopyKind::Updated, CopyKind::Deleted, CopyKind::SoftDeleted].iter().any(|&kind| table.has(kind));
    if table.entry.followers.is_empty() || !has_restored_rows {
        return Ok(());
    }
    let since = db.literal(Value::Timestamp(entry.written_at));
    if !db.exists(&sql!(
        "SELECT 1 FROM xmlstage_loads WHERE feed_id <> {} AND finished_at >= {since}",
        feed.id,
        since
    ))? {
        return Ok(());
    }
    let names: BTreeSet<&String> = table.entry.followers.iter().map(|follower| &follower.dimension).collect();
    for name in names.into_iter().map(|name| TableName::parse(name)) {
        let Some(KeyedTable { key, validity: Some(validity), .. }) = mappings::keyed_table(db, &name)? else {
            continue;
        };
        let Some(mut dimension) = Dimension::open(db, &name, &key, &validity)? else { continue };
        dimension.facts.retain(|fact| fact.name.to_string() == table.entry.name);
        let mut keys = ChangedKeys::new(dimension.key.len());
        dimension.add_keys(db, &sql!("FROM {name} AS m", name), &mut keys)?;
        follow(db, &dimension, &keys, &Leaving::new())?;
    }
    Ok(())
}
