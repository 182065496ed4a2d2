//! Typed indexes for the tables of a plan and the columns of a table, so that one cannot be used for the other.

use typed_index_collections::TiVec;

use crate::value::ColumnIndex;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(usize);

/// One item for each table of a plan.
pub type PerTable<T> = TiVec<TableId, T>;

/// One item for each column of a table.
pub type PerColumn<T> = TiVec<ColumnId, T>;

impl From<usize> for TableId {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

impl From<TableId> for usize {
    fn from(id: TableId) -> Self {
        id.0
    }
}

impl From<usize> for ColumnId {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

impl From<ColumnId> for usize {
    fn from(id: ColumnId) -> Self {
        id.0
    }
}

/// A row of cast values has its table's columns in their order.
impl ColumnIndex for ColumnId {
    #[inline(always)]
    fn index(self) -> usize {
        self.0
    }
}
