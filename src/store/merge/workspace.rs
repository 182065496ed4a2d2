//! The tables that hold one main table's change set, and their names.

use crate::error::Result;
use crate::shape::table::{Table, TableName};
use crate::sql::db::Db;
use crate::store::ledger::Feed;

/// The work table's own columns, in the order of a work row. The mapped ones follow, as `c0`, `c1`…
/// A work table has only those that its strategy needs.
pub const WORK: [&str; 17] = [
    // The row's number, and the key of its element.
    "_id",
    "_src",
    "_line",
    "_record",
    // 0, or the state of a row that is not live whatever is stored.
    "_skip",
    "_chunk",
    // A child's place, the id of its parent's row, and the key of its parent's element.
    "_pos",
    "_parent",
    "_parent_src",
    // The checksums of its key and of its values.
    "_key",
    "_hash",
    "_version",
    // In a retry: the equal stored rows that stand for other records, and 1 if the ledger follows the row's key.
    "_twins",
    "_tracked",
    // In a group: the id and the time of its load.
    "_load",
    "_now",
    // The id that the row gets if it is new, where that comes from its checksum.
    "_new_id",
];

/// Indexes into [`WORK`].
pub mod work {
    pub const NUMBER: usize = 0;
    pub const SKIP: usize = 4;

    pub const LOAD: usize = 14;
}

pub fn work_column(index: usize) -> String {
    format!("c{index}")
}

/// The work table of the plan's table with this index. The other scratch tables take its name and a suffix.
pub fn work_name(feed: &Feed, index: usize) -> TableName {
    TableName::plain(&format!("xmlstage_work_{}_{index}", feed.id))
}

/// A table that is not needed has no parts.
#[derive(Debug, Clone, Default)]
pub struct Workspace {
    pub work: Table,
    /// For each row of the work table, its `_state` and the id of its stored row, `_target`.
    pub state: Table,
    /// The scopes that the load delivers, where it deletes within them.
    pub scopes: Table,
    /// Checksums of stored rows that have none of their own.
    pub mirror: Table,
    /// The keys that an audit table has logged, if only those were read, or that a file announces as deleted. A
    /// delete has its `_version`, and `_wins_ties` unless a later row with its key has come before its retry.
    pub logged: Table,
    /// The ids of the stored rows that no delivered row equals, if the state table lacks those that one does.
    pub left: Table,
}

impl Workspace {
    /// Takes up the tables that an interrupted merge left.
    pub fn open(db: &mut Db, name: &TableName) -> Result<Self> {
        Ok(Self {
            work: db.table(name)?,
            state: db.table(&name.with_suffix("_state"))?,
            // Where the engine has no temporary ones, these are left too, and only need dropping.
            scopes: db.table(&name.with_suffix("_scope"))?,
            mirror: db.table(&name.with_suffix("_mirror"))?,
            logged: Table::default(),
            left: Table::default(),
        })
    }

    /// The change set of a table that is written in chunks may have to stay, for the next run to finish.
    pub fn drop_tables(&self, db: &mut Db, keeps_change_set: bool) -> Result<()> {
        let change_set = [&self.work, &self.state].into_iter().filter(|_| !keeps_change_set);
        change_set
            .chain([&self.scopes, &self.mirror, &self.logged, &self.left])
            .try_for_each(|table| db.drop_scratch(table))
    }
}
