//! How a table's rows are merged: its mode, and the options that refine the mode.

use super::{ColumnId, TableId, Watermark, WatermarkValue};
use crate::shape::feed::DeleteMissing;
use crate::table::Validity;

#[derive(Debug)]
pub enum Mode {
    Append(Increment),
    Replace {
        scope: Vec<ColumnId>,
    },
    Upsert {
        key: Vec<ColumnId>,
        version: Vec<ColumnId>,
        increment: Increment,
    },
    Scd2(Box<Scd2>),
    Dimension,
    /// Rows are matched by position if `key` is empty. In a user table, `link` holds the parent's id.
    Child {
        parent: TableId,
        key: Vec<ColumnId>,
        link: Option<ColumnId>,
    },
}

impl Mode {
    /// Whether a managed table stores `_hash` in this mode.
    pub fn has_checksums(&self) -> bool {
        matches!(self, Self::Upsert { .. } | Self::Scd2(_) | Self::Dimension | Self::Child { .. })
    }
}

/// A type-2 dimension, in which each version of a key is a row.
#[derive(Debug)]
pub struct Scd2 {
    pub key: Vec<ColumnId>,
    pub valid_from: ColumnId,
    /// `valid_to` and `is_current` have no source, since the merge fills them.
    pub valid_to: ColumnId,
    pub is_current: Option<ColumnId>,
    /// The type-1 columns, in which a change starts no version.
    pub overwrite: Vec<ColumnId>,
    pub validity: Validity,
    pub increment: Increment,
}

impl Scd2 {
    /// Whether the merge fills a column.
    pub fn derives(&self, column: ColumnId) -> bool {
        column == self.valid_to || Some(column) == self.is_current
    }
}

/// What a file implies about the stored rows that it does not deliver.
#[derive(Debug, Default)]
pub struct Increment {
    pub scope: Vec<ColumnId>,
    pub watermark: Option<Watermark>,
    pub delete_missing: Option<DeleteMissing>,
}

/// How a `version` that is read from an ancestor of the rows relates to their scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SnapshotVersion {
    /// The element that has the version represents the whole scope.
    OfScope,
    /// The key distinguishes several such elements within a scope, so their versions may differ.
    OfPartOfScope,
}

/// A table's `partitions` and `chunk_rows`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chunking {
    pub parts: u64,
    /// The number of rows of the top table in one commit.
    pub rows: u64,
}

/// Says that the rows are pages of documents. The rest of the key identifies a page's document.
#[derive(Debug)]
pub struct PageColumns {
    pub number: ColumnId,
    pub last: ColumnId,
    /// How much older than an earlier page of its edition a page may be, in the first version column.
    pub within: Option<WatermarkValue>,
}

/// Matches a delivered row with a stored row that has NULL in a key column.
#[derive(Debug)]
pub struct FormerKey {
    pub columns: Vec<ColumnId>,
    /// One of the cases must hold too. An earlier case is preferred.
    pub cases: Vec<FormerCase>,
}

#[derive(Debug, Default)]
pub struct FormerCase {
    /// The columns in which both rows have the same value, or both have NULL.
    pub same: Vec<ColumnId>,
    pub sent: Vec<ValueTest>,
    pub stored: Vec<ValueTest>,
    pub not_stored: Vec<ValueTest>,
}

/// Tests that a column has one of `values`. The empty string also matches NULL.
#[derive(Debug)]
pub struct ValueTest {
    pub column: ColumnId,
    pub values: Vec<String>,
}
