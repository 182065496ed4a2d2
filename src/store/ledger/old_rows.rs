//! The `xmlstage_old_*` tables: an archive of the ledger rows that a merge deleted, kept while it can be undone.

use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::Db;

/// A ledger table whose deleted rows are archived.
#[derive(Debug, Clone, Copy)]
pub struct OldRows {
    /// The table's name without the prefix `xmlstage_`.
    name: &'static str,
    columns: &'static str,
}

pub const WATERMARKS: OldRows =
    OldRows { name: "watermarks", columns: "feed_id, table_name, scope_hash, scope, mark, load_id" };
pub const REJECT_KEYS: OldRows = OldRows {
    name: "reject_keys",
    columns: "feed_id, table_name, load_id, number, input, ordinal, nth, key_hash, scope_hash, mark, twins, superseded_by",
};
pub const VERSIONS: OldRows =
    OldRows { name: "versions", columns: "table_name, subject_hash, feed_id, version, load_id" };
pub const APPENDED: OldRows = OldRows { name: "appended", columns: "load_id, table_name, number, row_hash" };

impl OldRows {
    /// Deletes the rows that meet a condition, and archives them if the merge has a journal entry.
    pub fn delete(self, db: &mut Db, condition: &Sql, entry_id: Option<i64>) -> Result<()> {
        let Self { name, columns } = self;
        let rows = sql!("FROM xmlstage_{name} WHERE {condition}", name, condition);
        if let Some(entry_id) = entry_id {
            let query = sql!("SELECT {entry_id}, {columns} {rows}", entry_id, columns, rows);
            db.execute(&sql!("INSERT INTO xmlstage_old_{name} (entry_id, {columns}) {query}", name, columns, query))?;
        }
        db.execute(&sql!("DELETE {rows}", rows)).map(drop)
    }

    /// Restores the archived rows of a journal entry that meet a condition on the alias `o`.
    pub fn restore(self, db: &mut Db, entry_id: i64, condition: &Sql) -> Result<()> {
        let Self { name, columns } = self;
        let is_wanted = sql!("o.entry_id = {entry_id} AND {condition}", entry_id, condition);
        let query = sql!("SELECT {columns} FROM xmlstage_old_{name} AS o WHERE {is_wanted}", columns, name, is_wanted);
        db.execute(&sql!("INSERT INTO xmlstage_{name} ({columns}) {query}", name, columns, query)).map(drop)
    }
}

/// Deletes the archived rows of some journal entries. `entries` is a list of ids, or a query for them.
pub fn delete_entries(db: &mut Db, entries: &Sql) -> Result<()> {
    for OldRows { name, .. } in [WATERMARKS, REJECT_KEYS, VERSIONS, APPENDED] {
        db.execute(&sql!("DELETE FROM xmlstage_old_{name} WHERE entry_id IN ({entries})", name, entries))?;
    }
    Ok(())
}
