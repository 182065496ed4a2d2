//! A merge's part in the undo journal: its entry, and the shadow tables that `apply` copies rows to.

mod opening;
mod provisional;

use crate::error::Result;
use crate::shape::plan::{Lookup, PerTable, TableId};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::facts::{FactColumn, Moves};
use crate::store::journal::entry::{JournalEntry, TableEntry};
use crate::store::journal::shadow;
use crate::store::journal::shadow::{CopyKind, TAG_COLUMNS};
use crate::table::{StoredTable, TablePart};
use crate::value::{Spool, Value};

pub const NOT_KEPT: &str = "it was loaded with keep_undo = \"0s\"";

pub enum Journal {
    Kept {
        entry: JournalEntry,
        /// A table has one shadow for each of its parts, or none.
        shadows: PerTable<Vec<TablePart>>,
    },
    /// Holds the reason, worded to follow "cannot be undone, since".
    Off(String),
}

impl Journal {
    pub fn entry(&self) -> Option<&JournalEntry> {
        if let Self::Kept { entry, .. } = self { Some(entry) } else { None }
    }

    pub fn entry_id(&self) -> Option<i64> {
        self.entry().map(JournalEntry::id)
    }

    pub fn no_undo(&self) -> Option<&str> {
        if let Self::Off(reason) = self { Some(reason) } else { None }
    }

    /// A table's entry and shadows, if any of its rows are to be copied.
    pub fn of_table(&self, table: TableId) -> Option<(&TableEntry, &[TablePart])> {
        let Self::Kept { entry, shadows } = self else { return None };
        Some((entry.tables().get(usize::from(table))?, shadows.get(table).filter(|parts| !parts.is_empty())?))
    }

    pub fn shadows(&self, table: TableId) -> &[TablePart] {
        self.of_table(table).map_or(&[], |(_, shadows)| shadows)
    }

    /// Records the facts that are about to be pointed at other versions of a table.
    pub fn note_moves(&self, db: &mut Db, dimension: TableId, moves: &Moves<'_>) -> Result<()> {
        let Some(entry) = self.entry() else { return Ok(()) };
        let FactColumn { name, column, as_of, .. } = moves.fact;
        let mut facts = entry.tables()[usize::from(dimension)].facts().iter();
        match facts
            .find(|facts| facts.table == name.to_string() && facts.column == column.name && facts.as_of == as_of.name)
        {
            Some(facts) => shadow::open(db, &facts.shadow).and_then(|shadow| copy_moves(db, moves, shadow, entry.id())),
            // The column follows the table only as of this load.
            None => Ok(()),
        }
    }

    /// Records the rows that a lookup has inserted. Each of `rows` is a load id, and the lookup's keys as literals.
    pub fn note_lookup_rows(&self, db: &mut Db, lookup: &Lookup, rows: &[(i64, &[Sql])]) -> Result<()> {
        let table = lookup.table.to_string();
        let keys = opening::key_names(lookup);
        let mut lookups = self.entry().into_iter().flat_map(JournalEntry::lookups);
        let Some(entry) = lookups.find(|entry| entry.table == table && entry.keys == keys) else { return Ok(()) };
        let tuples = rows
            .iter()
            .map(|&(load_id, values)| sql!("({load_id}, {}, 0, {})", CopyKind::LookedUp, Sql::list(values), load_id));
        let columns = sql!("{}, {}", Sql::list(TAG_COLUMNS), Sql::idents(&keys));
        db.execute(&sql!("INSERT INTO {} ({columns}) VALUES {}", Ident(&entry.shadow), Sql::list(tuples), columns))?;
        Ok(())
    }
}

/// Copies each fact before and after its move to a shadow with the [`FactColumn::journalled_columns`].
fn copy_moves(db: &mut Db, moves: &Moves<'_>, shadow: TablePart, load_id: i64) -> Result<()> {
    let fact = moves.fact;
    let id = fact.id.as_ref().map_or("", |id| &id.name);
    let names = [TAG_COLUMNS.as_slice(), &[&fact.column.name, "_hash", &fact.as_of.name, id]].concat();
    let last = sql!("SELECT max(_undo_row) FROM {} WHERE _undo_load = {load_id}", shadow.name, load_id);
    let mut number = db.integer(&last)?.unwrap_or(0);
    let mut copies = Spool::new(names.len());
    moves.for_each(|images| {
        number += 1;
        [CopyKind::Updated, CopyKind::Written].into_iter().zip(images).try_for_each(|(kind, image)| {
            copies.push_row(&[[load_id, kind as i64, number].map(Value::Integer).as_slice(), &image].concat())
        })
    })?;
    let shadow = StoredTable { parts: vec![shadow] };
    copies.drain(|rows| db.insert_present(&shadow, &names, &rows))
}
