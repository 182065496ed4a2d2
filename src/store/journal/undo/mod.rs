//! Takes loads back, newest first, in one transaction. The caller holds the feed's lock.

mod bookkeeping;
mod conflicts;
mod copied;
mod default_plan;
mod dependents;
mod eligibility;
mod rows;
mod statements;

use std::collections::{BTreeSet, HashMap};

use self::copied::CopiedTable;
use self::eligibility::Undoable;
use super::entry::{Entry, Planned};
use super::{purge, shadow};
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::evolve;
use crate::store::ledger::{self, Feed, Load};
use dependents::Dependents;

pub use eligibility::entry_of;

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
    widen_shadows(db, feed, &entries)?;
    let since = entries.first().ok_or_else(|| Error::broken("an undo has no entry"))?.written_at;
    let dependents = Dependents::since(db, feed.id, since, options.force)?;
    let mut undo = Undo { feed, force: options.force, dependents, touched: BTreeSet::new() };
    let outcome = db.transaction(|db| {
        for entry in entries.iter().rev() {
            undo.rows(db, entry, load.id)?;
            let is_own = |other: &&mut Load| entry.loads.contains(&other.id);
            bookkeeping::rewind(db, feed, entry, loads.iter_mut().filter(is_own).collect())?;
            purge::forget_from(db, feed.id, entry, load.id)?;
        }
        undo.side_effects(db, &entries)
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

/// This is DDL, which would commit the undo's transaction on some engines. It changes no main table.
fn widen_shadows(db: &mut Db, feed: &Feed, entries: &[Entry]) -> Result<()> {
    let tables = entries.iter().flat_map(Entry::tables).filter(|table| table.is_ours());
    let shadows: HashMap<&String, &String> =
        tables.flat_map(|table| table.shadows.iter().map(|shadow| (shadow, &table.name))).collect();
    for (name, table) in shadows {
        let table = evolve::own_table(db, feed, &TableName::parse(table))?;
        shadow::open_widened(db, name, &table)?;
    }
    Ok(())
}

struct Undo<'a> {
    feed: &'a Feed,
    force: bool,
    dependents: Dependents,
    /// The names of the tables that it has changed.
    touched: BTreeSet<String>,
}

impl Undo<'_> {
    /// Takes back what an entry's loads have written, from the load `first` on.
    fn rows(&mut self, db: &mut Db, entry: &Entry, first: i64) -> Result<()> {
        let loads = entry.loads_from(first);
        if let Planned::Default { first_id } = entry.plan {
            self.touched.extend(default_plan::remove_rows(db, self.feed, first_id, &loads, &self.dependents)?);
            return Ok(());
        }
        let mut tables = Vec::new();
        for table in entry.tables() {
            tables.extend(CopiedTable::open(db, self.feed, table, loads.clone(), self.force)?);
        }
        if !self.force {
            tables.iter().try_for_each(|table| conflicts::check_written(db, table))?;
        }
        // Each table rests on those before it.
        for table in tables.iter().rev() {
            if rows::take_back_writes(db, table, self.force, &self.dependents)? {
                self.touched.insert(table.entry.name.clone());
            }
        }
        for table in &tables {
            rows::take_back_deletions(db, table, self.force)?;
        }
        for lookup in entry.lookups().iter().rev() {
            if rows::remove_lookup_rows(db, lookup, &loads, &self.dependents)? > 0 {
                self.touched.insert(lookup.table.clone());
            }
        }
        Ok(())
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
