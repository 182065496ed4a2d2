//! The row of one element, in the format of its staging table.

use crate::value::{ColumnType, OpenRow, Value};

/// The columns that every staging table starts with, and so every staged row.
pub const SYSTEM_COLUMNS: [(&str, ColumnType); 5] = [
    ("_id", ColumnType::BigInt),
    ("_parent_id", ColumnType::BigInt),
    ("_load_id", ColumnType::BigInt),
    ("_pos", ColumnType::Integer),
    ("_line", ColumnType::BigInt),
];

/// A row that is filled between the element's start tag and its end tag.
#[derive(Debug, Default)]
pub struct ElementRow {
    /// The table's index in the layout.
    pub table: usize,
    pub id: i64,
    pub line: u64,
    /// [`SYSTEM_COLUMNS`], followed by the table's columns.
    pub values: OpenRow,
    /// The content collected for `_extra`.
    pub extra: String,
    /// The element has a child with a row that leaves a trace in the main tables.
    pub has_child_rows: bool,
}

impl ElementRow {
    /// Indexes into [`SYSTEM_COLUMNS`].
    pub const PARENT_ID: usize = 1;
    pub const LOAD_ID: usize = 2;
    pub const POSITION: usize = 3;

    /// The value of a column, by its index in the layout.
    #[inline]
    pub fn get(&self, column: usize) -> Value<'_> {
        self.values.view().get(SYSTEM_COLUMNS.len() + column)
    }

    /// Whether nothing in the main tables would show that the element is there, if it is folded.
    pub fn leaves_no_trace(&self) -> bool {
        let values = self.values.view();
        !self.has_child_rows
            && self.extra.is_empty()
            && (SYSTEM_COLUMNS.len()..values.width()).all(|column| values.get(column).is_null())
    }

    #[inline]
    pub fn set(&mut self, column: usize, value: Value<'_>) {
        self.values.set(SYSTEM_COLUMNS.len() + column, value);
    }
}
