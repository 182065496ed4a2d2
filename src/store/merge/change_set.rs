//! What a load changes in one table, as data. The guards check a change set, and `apply` writes it.
//!
//! The delivered rows themselves are in the table's workspace, each with its state.

use std::collections::BTreeSet;

use crate::rows::{State, StateCounts};
use crate::shape::plan::{ColumnId, TableId, WatermarkValue};
use crate::value::Rows;

#[derive(Debug, Default)]
pub struct ChangeSet {
    pub extent: DeliveredExtent,
    pub states: StateCounts,
    /// In the order in which they must run: descendants first.
    pub deletions: Vec<Deletion>,
}

/// The range that the delivered rows cover.
#[derive(Debug, Default)]
pub struct DeliveredExtent {
    pub rows: u64,
    /// The lowest watermark value of a live row.
    pub lowest: Option<WatermarkValue>,
    /// For each delivered scope, the columns in which it has NULL.
    pub null_patterns: BTreeSet<Vec<ColumnId>>,
    /// Some delivered scope is not in the scopes table, because it came in a delta or its deletes are withheld.
    pub has_unlisted_scopes: bool,
}

/// Stored rows to delete. `conditions::deletion_sql` turns this into SQL.
#[derive(Debug, Clone)]
pub struct Deletion {
    /// The change set's table, or one of its descendants.
    pub table: TableId,
    pub rows: DeletedRows,
    pub kind: DeletionKind,
}

/// Which stored rows a deletion selects. Each `has_omitted` is the [`StateCounts::has_omitted`] of a change set.
#[derive(Debug, Clone)]
pub enum DeletedRows {
    /// All rows in the delivered scopes that have NULL in exactly the columns `nulls`.
    InScopes { nulls: Vec<ColumnId> },
    /// The undelivered rows in the delivered scopes that have NULL in exactly the columns `nulls`.
    MissingFromScopes { nulls: Vec<ColumnId>, has_omitted: bool },
    /// The undelivered rows whose keys an audit table has logged.
    MissingWithLoggedKey { has_omitted: bool },
    /// The rows whose deletes the file announces, unless they are newer than the delete.
    Announced,
    /// The undelivered children of the delivered rows of `parent` whose state is from `Update` to `last_state`.
    UndeliveredChildren { parent: TableId, last_state: State, has_omitted: bool, parent_has_omitted: bool },
    /// The rows whose ids are in this single column.
    WithIds(Rows),
    /// The children of the rows that another deletion removes.
    ChildrenOf(Box<Deletion>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeletionKind {
    Remove,
    /// A soft delete: the rows get a `_deleted_at`.
    Mark,
}

impl Deletion {
    /// Whether each deleted row has a delivered ancestor, which in a group tells the load that deletes the row.
    pub fn has_delivered_ancestors(&self) -> bool {
        match &self.rows {
            DeletedRows::ChildrenOf(parents) => parents.has_delivered_ancestors(),
            rows => matches!(rows, DeletedRows::UndeliveredChildren { .. }),
        }
    }
}
