//! Reverts loads, newest first, in one transaction. The caller must hold the locks of [`feeds_involved`].

mod bookkeeping;
mod cascades;
mod conflicts;
mod default_plan;
mod eligibility;
mod facts;
mod other_feeds;
mod preparation;
mod restored_references;
mod rows;
mod shadowed;
mod statements;
mod value_hashes;

use std::collections::BTreeSet;

pub use eligibility::entry_of;
pub use other_feeds::feeds_involved;

use self::eligibility::{Undoable, refusal};
use self::facts::RevertedDimension;
use self::rows::RemovedCounts;
use self::shadowed::ShadowedTable;
use super::entry::{EntryPlan, JournalEntry, TableEntry};
use super::purge;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::sql::db::Db;
use crate::store::ledger::{self, Feed, counts};
use crate::table::TableName;

#[derive(Debug, Clone, Copy, Default)]
pub struct UndoOptions {
    /// Revert the feed's later loads too.
    pub and_later: bool,
    /// Overwrite what others have changed in the loads' rows.
    pub force: bool,
}

/// Returns the reverted loads, newest first. After an error, nothing has changed.
pub fn undo(db: &mut Db, feed: &Feed, load: &Load, options: UndoOptions) -> Result<Vec<Load>> {
    let Undoable { entries, mut loads } = eligibility::check(db, feed, load, options.and_later)?;
    preparation::prepare(db, feed, &entries)?;
    let mut undo = Undo { feed, force: options.force, changed_tables: BTreeSet::new() };
    let outcome = db.with_tables_locked(&shared_tables(&entries).iter().collect::<Vec<&TableName>>(), |db| {
        db.transaction(|db| undo.run(db, &entries, load.id, &mut loads))
    });
    let with_side_effects = outcome.map_err(|error| match error {
        Error::Data(reason) => {
            refusal(load, &format!("the database refuses it: {}", reason.trim_start_matches("the database says: ")))
        }
        Error::Usage(reason) => refusal(load, &reason),
        other => other,
    })?;
    if !with_side_effects.is_empty() {
        tracing::warn!(
            "undo does not restore what the triggers or cascading foreign keys of {} have changed",
            with_side_effects.join(", ")
        );
    }
    loads.reverse();
    Ok(loads)
}

/// Refuses a load that cannot be undone, even together with the later ones.
pub fn check_undoable(db: &mut Db, feed: &Feed, load: &Load) -> Result<()> {
    eligibility::check(db, feed, load, true).map(drop)
}

/// Returns the tables that other feeds may write too, and the dimensions of the entries' facts.
fn shared_tables(entries: &[JournalEntry]) -> Vec<TableName> {
    let tables = || entries.iter().flat_map(JournalEntry::tables);
    let is_shared = |table: &&TableEntry| !table.is_managed() || (table.parent.is_none() && !table.key.is_empty());
    let lookups = entries.iter().flat_map(JournalEntry::lookups).map(|lookup| &lookup.table);
    let dimensions = tables().flat_map(|table| &table.followers).map(|follower| &follower.dimension);
    let names = tables().filter(is_shared).map(|table| &table.name).chain(lookups).chain(dimensions);
    names.map(|name| TableName::parse(name)).collect()
}

struct Undo<'a> {
    feed: &'a Feed,
    force: bool,
    /// The names of the tables that the undo has changed.
    changed_tables: BTreeSet<String>,
}

impl Undo<'_> {
    /// Reverts the loads whose ids are `first` or higher. Returns the tables whose writes have had side effects.
    fn run(&mut self, db: &mut Db, entries: &[JournalEntry], first: i64, loads: &mut [Load]) -> Result<Vec<String>> {
        let mut referred = Vec::new();
        let mut restored = Vec::new();
        if !self.force {
            referred = other_feeds::referred_columns(db, self.feed, entries)?;
            restored = restored_references::restored_references(db, self.feed, entries, first)?;
        }
        for entry in entries.iter().rev() {
            let removed = self.revert_rows(db, entry, first)?;
            check_none_hidden(db, entry, first, &removed)?;
            self.changed_tables.extend(removed.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name));
            let is_in_entry = |load: &&mut Load| entry.loads.contains(&load.id);
            bookkeeping::rewind(db, self.feed, entry, loads.iter_mut().filter(is_in_entry).collect())?;
            purge::truncate_entry(db, self.feed.id, entry, first)?;
        }
        referred.into_iter().try_for_each(|column| column.check(db))?;
        restored.into_iter().try_for_each(|reference| reference.check(db))?;
        self.side_effects(db, entries)
    }

    /// Reverts the rows written by the entry's loads whose ids are `first` or higher.
    fn revert_rows(&mut self, db: &mut Db, entry: &JournalEntry, first: i64) -> Result<RemovedCounts> {
        let loads = entry.loads_from(first);
        if let EntryPlan::Default { first_id } = entry.plan {
            return default_plan::remove_rows(db, self.feed, first_id, &loads, self.force);
        }
        let mut tables = Vec::new();
        for table in entry.tables() {
            tables.extend(ShadowedTable::open(db, self.feed, table, loads.clone(), self.force)?);
        }
        if !self.force {
            tables.iter().try_for_each(|table| conflicts::check_later_observations(db, self.feed, table))?;
            tables.iter().try_for_each(|table| conflicts::check_written(db, table))?;
        }
        self.changed_tables
            .extend(tables.iter().filter(|table| table.has_copies()).map(|table| table.entry.name.clone()));
        let mut removed = RemovedCounts::new();
        // Each table may depend on the tables before it.
        let mut dimensions = Vec::new();
        for table in tables.iter().rev() {
            dimensions.extend(RevertedDimension::release_facts(db, table)?);
            removed.insert(table.entry.name.clone(), rows::revert_writes(db, table)?);
        }
        for table in &tables {
            rows::revert_deletions(db, table)?;
        }
        for dimension in dimensions {
            dimension.restore_facts(db)?;
        }
        for table in &tables {
            facts::follow_restored(db, self.feed, entry, table)?;
        }
        for lookup in entry.lookups().iter().rev() {
            *removed.entry(lookup.table.clone()).or_default() +=
                rows::remove_lookup_rows(db, lookup, &loads, self.force)?;
        }
        Ok(removed)
    }

    /// Returns the changed tables that have triggers, or foreign keys that cascade to tables outside the journal.
    fn side_effects(&self, db: &mut Db, entries: &[JournalEntry]) -> Result<Vec<String>> {
        let owners = ledger::owners(db)?;
        let mut found = Vec::new();
        for name in &self.changed_tables {
            let table = TableName::parse(name);
            // A merge deletes a row's children itself, so the journal has the children.
            let is_child = |other: &str| entries.iter().any(|entry| entry.parent_of(other) == Some(name));
            let is_elsewhere = |other: &str| !owners.contains_key(other) && !is_child(other);
            let cascades = db.referrers(&table)?.iter().any(|other| other.cascades && is_elsewhere(&other.table));
            if cascades || db.has_triggers(&table)? {
                found.push(name.clone());
            }
        }
        Ok(found)
    }
}

/// A row that row security hides looks like a deleted row. So if a table has a policy, the undo must have removed as
/// many rows as the loads inserted.
fn check_none_hidden(db: &mut Db, entry: &JournalEntry, first: i64, removed: &RemovedCounts) -> Result<()> {
    let load_ids: Vec<i64> = entry.loads.iter().copied().filter(|&id| id >= first).collect();
    let counts = counts::of_loads(db, &load_ids)?;
    for (name, &removed) in removed {
        let inserted: u64 = counts.values().filter_map(|load| load.tables.get(name)).map(|table| table.inserted).sum();
        if removed < inserted && db.engine.has_row_security(db, &TableName::parse(name))? {
            return Err(Error::Usage(format!(
                "{} of the rows that it added to {name} cannot be found, and row security may hide them; \
                 use a login that sees all rows",
                inserted - removed
            )));
        }
    }
    Ok(())
}
