//! The `xmlstage_old_*` tables: the rows that a merge has taken out of the ledger, for as long as it can be undone.

use crate::error::Result;
use crate::sql::db::Db;

/// A table of the ledger whose old rows are kept.
#[derive(Debug, Clone, Copy)]
pub struct OldRows {
    /// Less its `xmlstage_`.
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
    /// Deletes the rows that meet a condition. They are kept if the merge has an entry in the journal, with this id.
    pub fn delete(self, db: &mut Db, condition: &str, entry_id: Option<i64>) -> Result<()> {
        let Self { name, columns } = self;
        if let Some(entry_id) = entry_id {
            db.execute(&format!(
                "INSERT INTO xmlstage_old_{name} (entry_id, {columns})\n\
                 SELECT {entry_id}, {columns} FROM xmlstage_{name} WHERE {condition}"
            ))?;
        }
        db.execute(&format!("DELETE FROM xmlstage_{name} WHERE {condition}")).map(drop)
    }

    /// Puts back those of an entry's rows, `o`, that meet a condition.
    pub fn restore(self, db: &mut Db, entry_id: i64, condition: &str) -> Result<()> {
        let Self { name, columns } = self;
        db.execute(&format!(
            "INSERT INTO xmlstage_{name} ({columns})\n\
             SELECT {columns} FROM xmlstage_old_{name} AS o WHERE o.entry_id = {entry_id} AND {condition}"
        ))
        .map(drop)
    }
}

/// `entries` is a list of ids, or a query for them.
pub fn forget(db: &mut Db, entries: &str) -> Result<()> {
    for OldRows { name, .. } in [WATERMARKS, REJECT_KEYS, VERSIONS, APPENDED] {
        db.execute(&format!("DELETE FROM xmlstage_old_{name} WHERE entry_id IN ({entries})"))?;
    }
    Ok(())
}
