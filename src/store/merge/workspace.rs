//! The scratch tables that hold one main table's change set, with their names and their aliases in SQL.

use std::fmt;

use crate::error::Result;
use crate::rows::State;
use crate::shape::plan::{ColumnId, TableId};
use crate::sql::db::Db;
use crate::sql::{Fragment, Sql};
use crate::store::ledger::Feed;
use crate::table::{StoredTable, TableName};

/// The work table's system columns, in the order of a work row. The mapped columns follow, as `c0`, `c1`…
/// A work table has only the system columns that its strategy needs.
pub const WORK_COLUMNS: [&str; 20] = [
    // The row's number, and the key of its element.
    "_id",
    "_src",
    "_line",
    "_record",
    // 0, or the state of a row that is skipped regardless of the stored rows.
    "_skip",
    "_chunk",
    // A child's position, the id of its parent's row, and the key of its parent's element.
    "_pos",
    "_parent",
    "_parent_src",
    // The checksums of the row's key and of its values.
    "_key",
    "_hash",
    "_version",
    // In a retry: how many equal stored rows belong to other records, and 1 if the ledger tracks the row's key.
    "_twins",
    "_tracked",
    // In a group: the id and the time of the row's load.
    "_load",
    "_now",
    // The id that the row gets if it is new, where ids are derived from checksums.
    "_new_id",
    // In a partial row: a byte for each column, 1 if it is absent, and a bit for each child table that it has no rows for.
    "_absent",
    "_kept",
    // Which `from` path the row has matched, if the table has several.
    "_place",
];

/// Indexes into [`WORK_COLUMNS`].
pub mod work {
    pub const NUMBER: usize = 0;
    pub const ELEMENT: usize = 1;
    pub const LINE: usize = 2;
    pub const RECORD: usize = 3;
    pub const SKIP: usize = 4;
    pub const PARENT: usize = 7;
    pub const KEY: usize = 9;
    pub const HASH: usize = 10;
    pub const VERSION: usize = 11;
    pub const LOAD: usize = 14;
    pub const ABSENT: usize = 17;
    pub const KEPT: usize = 18;
    pub const PLACE: usize = 19;
}

/// The name of a mapped column in the scratch tables.
pub fn work_column(column: ColumnId) -> String {
    format!("c{}", usize::from(column))
}

/// The name of a table's work table. The other scratch tables add a suffix to this name.
pub fn work_name(feed: &Feed, table: TableId) -> TableName {
    TableName::plain(&format!("xmlstage_work_{}_{}", feed.id, usize::from(table)))
}

/// A scratch table that is not needed has no parts.
#[derive(Debug, Clone, Default)]
pub struct Workspace {
    /// The delivered rows, cast and checksummed.
    pub work: StoredTable,
    /// For each row of the work table, its `_state` and the id of its stored row, `_target`.
    pub state: StoredTable,
    /// The scopes that the load delivers, if it deletes within them.
    pub scopes: StoredTable,
    /// Checksums computed for stored rows that have no `_hash`.
    pub stored_hashes: StoredTable,
    /// The keys that an audit table has logged, if only those were read, or that a file announces as deleted. A
    /// delete has its `_version`, and `_wins_ties` unless a later row with its key was loaded before its retry.
    pub logged: StoredTable,
    /// The ids of the stored rows that no delivered row equals. Filled only if the state table omits unchanged rows.
    pub unmatched: StoredTable,
}

impl Workspace {
    /// Opens the tables that an interrupted merge left.
    pub fn open(db: &mut Db, name: &TableName) -> Result<Self> {
        Ok(Self {
            work: db.table(name)?,
            state: db.table(&name.with_suffix("_state"))?,
            // An engine without temporary tables leaves these two as well. They are opened only to be dropped.
            scopes: db.table(&name.with_suffix("_scope"))?,
            stored_hashes: db.table(&name.with_suffix("_mirror"))?,
            ..Self::default()
        })
    }

    /// The change set of a table that is written in chunks may have to stay, for the next run to finish.
    pub fn drop_tables(&self, db: &mut Db, keeps_change_set: bool) -> Result<()> {
        if !keeps_change_set {
            db.drop_scratch(&self.work)?;
            db.drop_scratch(&self.state)?;
        }
        [&self.scopes, &self.stored_hashes, &self.logged, &self.unmatched]
            .into_iter()
            .try_for_each(|table| db.drop_scratch(table))
    }

    /// The alias of a delivered row in the work table.
    pub const WORK_ALIAS: &str = "w";

    pub fn work_rows(&self) -> Sql {
        self.work.joined(Self::WORK_ALIAS)
    }

    /// A system column of [`Self::work_rows`], or NULL if the strategy does not need that column.
    pub fn work_value_or_null(&self, name: &str) -> Sql {
        self.work.at_or_null(Self::WORK_ALIAS, name)
    }

    /// The alias of a delivered row's entry in the state table.
    const STATE_ALIAS: &str = "s";

    pub fn state_rows(&self) -> Sql {
        self.state.joined(Self::STATE_ALIAS)
    }

    /// A column of [`Self::state_rows`], or NULL if the strategy does not need that column.
    pub fn state_value_or_null(&self, name: &str) -> Sql {
        self.state.at_or_null(Self::STATE_ALIAS, name)
    }

    /// The alias of the state table within a condition on stored rows.
    const STATE_SUBQUERY_ALIAS: &str = "_s";

    /// The condition that no delivered row whose state passes `state_test` is matched with the stored row `id`.
    pub fn has_no_match(&self, id: &Sql, state_test: &Sql) -> Sql {
        let states = self.state.joined(Self::STATE_SUBQUERY_ALIAS);
        sql!(
            "NOT EXISTS (SELECT 1 FROM {states} WHERE _s._target = {id} AND _s._state {state_test})",
            states,
            id,
            state_test
        )
    }

    /// The alias of a delivered scope.
    const SCOPE_ALIAS: &str = "_d";

    pub fn scope_rows(&self) -> Sql {
        self.scopes.joined(Self::SCOPE_ALIAS)
    }

    pub fn scope_value(&self, column: ColumnId) -> Sql {
        self.scopes.at(Self::SCOPE_ALIAS, &work_column(column))
    }

    /// The alias of a logged or announced key.
    const LOGGED_ALIAS: &str = "_l";

    pub fn logged_rows(&self) -> Sql {
        self.logged.joined(Self::LOGGED_ALIAS)
    }

    pub fn logged_value(&self, column: ColumnId) -> Sql {
        self.logged.at(Self::LOGGED_ALIAS, &work_column(column))
    }
}

/// The condition that a row of [`Workspace::state_rows`] is in a state.
pub fn has_state(state: State) -> Sql {
    sql!("s._state = {state}", state)
}

/// The condition that a row of [`Workspace::state_rows`] is inserted or updated.
pub fn is_written() -> Sql {
    sql!("s._state IN ({}, {})", State::Insert, State::Update)
}

/// In SQL, a state is its number.
impl Fragment for State {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as i64).spell(out)
    }
}
