//! A merge's side of the journal: its entry, and the shadows that `apply` copies rows to.

mod opening;
mod provisional;

use crate::error::Result;
use crate::shape::plan::Lookup;
use crate::shape::table::Part;
use crate::sql::db::Db;
use crate::sql::quoted_list;
use crate::store::journal::entry::{Entry, TableEntry};
use crate::store::journal::shadow::{Kind, TAG};

pub const NOT_KEPT: &str = "it was loaded with keep_undo = \"0s\"";

pub enum Journal {
    Kept {
        entry: Entry,
        /// For each table of the plan, one for each of its parts or none.
        shadows: Vec<Vec<Part>>,
    },
    /// With the reason, to follow "cannot be undone, since".
    Off(String),
}

impl Journal {
    pub fn entry(&self) -> Option<&Entry> {
        if let Self::Kept { entry, .. } = self { Some(entry) } else { None }
    }

    pub fn entry_id(&self) -> Option<i64> {
        self.entry().map(Entry::id)
    }

    pub fn no_undo(&self) -> Option<&str> {
        if let Self::Off(reason) = self { Some(reason) } else { None }
    }

    /// For the plan's table with this index, if any of its rows are to be copied.
    pub fn of_table(&self, index: usize) -> Option<(&TableEntry, &[Part])> {
        let Self::Kept { entry, shadows } = self else { return None };
        Some((entry.tables().get(index)?, shadows.get(index).filter(|own| !own.is_empty())?))
    }

    pub fn shadows(&self, index: usize) -> &[Part] {
        self.of_table(index).map_or(&[], |(_, shadows)| shadows)
    }

    /// Each row is the id of its load, and the lookup's keys as literals.
    pub fn note_lookup_rows(&self, db: &mut Db, lookup: &Lookup, rows: &[(i64, &[String])]) -> Result<()> {
        let (table, keys) = (lookup.table.to_string(), opening::key_names(lookup));
        let lookups = self.entry().map_or(&[][..], Entry::lookups);
        let Some(own) = lookups.iter().find(|own| own.table == table && own.keys == keys) else { return Ok(()) };
        let tuple =
            |(load_id, keys): &(i64, &[String])| format!("({load_id}, {}, 0, {})", Kind::LookedUp, keys.join(", "));
        let tuples: Vec<String> = rows.iter().map(tuple).collect();
        let (tag, keys) = (TAG.join(", "), quoted_list(&keys));
        db.execute(&format!("INSERT INTO {} ({tag}, {keys}) VALUES {}", own.shadow, tuples.join(", "))).map(drop)
    }
}
