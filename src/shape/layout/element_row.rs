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
    /// [`SYSTEM_COLUMNS`], followed by the table's columns. Empty unless the row is going to be staged.
    pub values: OpenRow,
    pub has_values: bool,
    /// The total size of the texts among the values.
    pub bytes: usize,
    /// The content collected for `_extra`.
    pub extra: String,
    /// The element has a child with a row that leaves a trace in the main tables.
    pub has_child_rows: bool,
}

impl ElementRow {
    /// Indexes into [`SYSTEM_COLUMNS`].
    pub const PARENT_ID: usize = 1;
    pub const POSITION: usize = 3;

    /// Whether nothing in the main tables would show that the element is there, if it is folded.
    pub fn leaves_no_trace(&self) -> bool {
        !self.has_child_rows && self.extra.is_empty() && !self.has_values
    }

    /// Call for each value of the row, wherever it is stored.
    #[inline(always)]
    pub fn note(&mut self, value: Value<'_>) {
        self.has_values |= !value.is_null();
        self.bytes += match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Decimal(number) => number.pieces().iter().map(|piece| piece.len()).sum(),
            _ => 0,
        };
    }
}
