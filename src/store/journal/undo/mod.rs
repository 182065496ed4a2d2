//! Takes loads back, newest first, in one transaction. The caller holds the locks of [`feeds_involved`].

mod bookkeeping;
mod cascades;
mod conflicts;
mod copied;
mod default_plan;
mod digests;
mod eligibility;
mod other_feeds;
mod preparation;
mod restored_references;
mod rows;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

pub use eligibility::entry_of;
pub use other_feeds::feeds_involved;

use self::copied::CopiedTable;
use self::eligibility::Undoable;
use super::entry::{Entry, Planned};
use super::purge;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::store::ledger;
use crate::store::ledger::{Feed, counts};

#[derive(Debug, Clone, Copy, Default)]
pub struct UndoOptions {
    /// Take back the feed's later loads too.
    pub and_later: bool,
    /// Overwrite what others have changed in the loads' rows.
    pub force: bool,
}

/// Returns the loads that it has taken back, newest first. After an error all is as it was.
pub fn undo(db: &mut Db, feed: &Feed, load: &Load, options: UndoOptions) -> Result<Vec<Load>> {
    let Undoable { entries, mut loads } = eligibility::check(db, feed, load, options.and_later)?;
    preparation::prepare(db, feed, &entries)?;
    let mut undo = Undo { feed, force: options.force, touched: BTreeSet::new() };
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

fn refusal(load: &Load, reason: &str) -> Error {
    Error::Usage(format!("{} cannot be undone, since {reason}", load.title()))
}

/// The user's tables among those that the entries have written.
fn shared_tables(entries: &[Entry]) -> Vec<TableName> {
    let tables = entries.iter().flat_map(Entry::tables).filter(|table| !table.is_ours()).map(|table| &table.name);
    let lookups = entries.iter().flat_map(Entry::lookups).map(|lookup| &lookup.table);
    tables.chain(lookups).map(|name| TableName::parse(name)).collect()
}

/// How many new rows have been removed from each table, by its name.
type Removed = BTreeMap<String, u64>;

struct Undo<'a> {
    feed: &'a Feed,
    force: bool,
    /// The names of the tables that it has changed.
    touched: BTreeSet<String>,
}

impl Undo<'_> {
    /// Takes back the entries from the load `first` on. Returns the tables whose writes have had side effects.
    fn run(&mut self, db: &mut Db, entries: &[Entry], first: i64, loads: &mut [Load]) -> Result<Vec<String>> {
        let (mut referred, mut restored) = (Vec::new(), Vec::new());
        if !self.force {
            referred = other_feeds::referred_columns(db, self.feed, entries)?;
            restored = restored_references::restored_references(db, self.feed, entries, first)?;
        }
        for entry in entries.iter().rev() {
            let removed = self.rows(db, entry, first)?;
            check_none_hidden(db, entry, first, &removed)?;
            self.touched.extend(removed.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name));
            let is_in_entry = |load: &&mut Load| entry.loads.contains(&load.id);
            bookkeeping::rewind(db, self.feed, entry, loads.iter_mut().filter(is_in_entry).collect())?;
            purge::forget_from(db, self.feed.id, entry, first)?;
        }
        referred.into_iter().try_for_each(|column| column.check(db))?;
        restored.into_iter().try_for_each(|reference| reference.check(db))?;
        self.side_effects(db, entries)
    }

    /// Takes back what an entry's loads have written, from the load `first` on.
    fn rows(&mut self, db: &mut Db, entry: &Entry, first: i64) -> Result<Removed> {
        let loads = entry.loads_from(first);
        if let Planned::Default { first_id } = entry.plan {
            return default_plan::remove_rows(db, self.feed, first_id, &loads, self.force);
        }
        let mut tables = Vec::new();
        for table in entry.tables() {
            tables.extend(CopiedTable::open(db, self.feed, table, loads.clone(), self.force)?);
        }
        if !self.force {
            tables.iter().try_for_each(|table| conflicts::check_written(db, table))?;
        }
        self.touched.extend(tables.iter().filter(|table| table.has_any()).map(|table| table.entry.name.clone()));
        let mut removed = Removed::new();
        // Each table rests on those before it.
        for table in tables.iter().rev() {
            removed.insert(table.entry.name.clone(), rows::take_back_writes(db, table, self.force)?);
        }
        for table in &tables {
            rows::take_back_deletions(db, table, self.force)?;
        }
        for lookup in entry.lookups().iter().rev() {
            *removed.entry(lookup.table.clone()).or_default() +=
                rows::remove_lookup_rows(db, lookup, &loads, self.force)?;
        }
        Ok(removed)
    }

    /// Those of the changed tables whose writes have set off others.
    fn side_effects(&self, db: &mut Db, entries: &[Entry]) -> Result<Vec<String>> {
        let (owners, mut found) = (ledger::owners(db)?, Vec::new());
        for name in &self.touched {
            let table = TableName::parse(name);
            // A merge deletes a row's children itself, so the journal has those.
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

/// A row that row security hides looks like one that someone has deleted. So under a policy, as many rows must have
/// gone as the loads added.
fn check_none_hidden(db: &mut Db, entry: &Entry, first: i64, removed: &Removed) -> Result<()> {
    let load_ids: Vec<i64> = entry.loads.iter().copied().filter(|&id| id >= first).collect();
    let counts = counts::of_loads(db, &load_ids)?;
    for (name, &removed) in removed {
        let inserted: u64 = counts.values().filter_map(|load| load.tables.get(name)).map(|table| table.inserted).sum();
        if removed < inserted && db.engine.hides_rows(db, &TableName::parse(name))? {
            return Err(Error::Usage(format!(
                "{} of the rows that it added to {name} cannot be found, and row security may hide them; \
                 use a login that sees all rows",
                inserted - removed
            )));
        }
    }
    Ok(())
}
