//! What a load changes in one table, as data: the guards read it, and `apply` writes it.
//!
//! The rows themselves are in the table's workspace, each with its state.

use std::collections::BTreeSet;

use crate::rows::StateCounts;
use crate::shape::plan::Level;

#[derive(Debug, Default)]
pub struct ChangeSet {
    pub extent: Extent,
    pub states: StateCounts,
    /// In the order in which they must run: descendants first.
    pub deletions: Vec<Deletion>,
}

/// How far the delivered rows go.
#[derive(Debug, Default)]
pub struct Extent {
    pub rows: u64,
    /// The lowest watermark value of a live row.
    pub lowest: Option<Level>,
    /// For each delivered scope, the columns in which it has NULL.
    pub null_patterns: BTreeSet<Vec<usize>>,
}

/// Stored rows that go.
#[derive(Debug, Clone)]
pub struct Deletion {
    /// The index in the plan of the change set's table, or of one of its descendants.
    pub table: usize,
    /// In the form of [`super::conditions`].
    pub condition: String,
    pub kind: DeletionKind,
    /// In a group, a JOIN that gives each row the load that deletes it, as `_o._load`.
    pub by_load: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeletionKind {
    Remove,
    /// The rows get a `_deleted_at`.
    Mark,
}
