//! The plan of one column of a main table.

use super::TableId;
use crate::problem::Violation;
use crate::shape::feed::Meta;
use crate::table::StoredColumn;
use crate::value::{ColumnType, Notation};

/// The columns that `lineage = true` adds to a managed table.
pub const LINEAGE: [(&str, ColumnType, Meta); 2] =
    [("_line", ColumnType::BigInt, Meta::Line), ("_member", ColumnType::Text, Meta::Member)];

#[derive(Debug, Clone)]
pub struct ColumnPlan {
    pub stored: StoredColumn,
    /// The type that the feed casts the value to first.
    pub cast: Option<(ColumnType, Notation)>,
    pub is_checksummed: bool,
    /// The table whose ids the column holds.
    pub refers_to: Option<TableId>,
    /// The value is the load's own time, which is cut to the precision of the column.
    pub is_load_time: bool,
}

impl ColumnPlan {
    pub fn new(name: &str, column_type: ColumnType) -> Self {
        Self {
            stored: StoredColumn::new(name, column_type),
            cast: None,
            is_checksummed: true,
            refers_to: None,
            is_load_time: false,
        }
    }

    pub fn null_violation() -> Violation {
        Violation::new("required", "there is no value, but the column is NOT NULL")
    }

    pub fn name(&self) -> &str {
        &self.stored.name
    }

    /// The type that decides how values are spelt. For a text column of a user table, this is the type of the cast.
    pub fn value_type(&self) -> ColumnType {
        match &self.cast {
            Some((cast, _)) if self.stored.column_type.is_text() => *cast,
            _ => self.stored.column_type,
        }
    }
}
