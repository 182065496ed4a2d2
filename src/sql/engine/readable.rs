//! Describes how to read a column of a sync's source without loss.

use crate::sql::Sql;
use crate::table::StoredColumn;
use crate::value::{ColumnType, Value};

/// A column, with the type that holds its values on any engine.
#[derive(Debug, Clone)]
pub struct ReadableColumn {
    pub column: StoredColumn,
    /// The expression to select, whose result is read as `read_as`.
    pub sql: Sql,
    pub read_as: ColumnType,
    /// The values have no form that another engine could store.
    pub is_opaque: bool,
    /// The timestamps may lack a time zone.
    pub is_zoneless: bool,
    /// The column has single precision but is selected as a double, and [`Self::value`] narrows it again.
    pub(super) is_widened: bool,
}

impl ReadableColumn {
    /// Describes a column that is selected by `sql` and read as `column_type`.
    pub(super) fn new(stored: &StoredColumn, column_type: ColumnType, sql: Sql) -> Self {
        // A source's `_hash` is an ordinary binary column.
        let column_type = if column_type == ColumnType::Checksum { ColumnType::Binary } else { column_type };
        Self {
            column: StoredColumn { column_type, ..stored.clone() },
            sql,
            read_as: column_type,
            is_opaque: false,
            is_zoneless: false,
            is_widened: false,
        }
    }

    /// Converts a selected value back to the column's precision.
    #[inline]
    pub fn value<'a>(&self, read: Value<'a>) -> Value<'a> {
        match read {
            Value::Double(wide) if self.is_widened => Value::Double((wide as f32).to_string().parse().unwrap_or(wide)),
            _ => read,
        }
    }

    /// Whether the column is a `tinyint(1)`, which is read as a boolean but may hold numbers other than 0 and 1.
    pub fn is_number_for_boolean(&self) -> bool {
        self.column.column_type == ColumnType::Boolean && self.column.declared.starts_with("tinyint")
    }

    /// Reads a `tinyint(1)` as an integer rather than as a boolean.
    pub fn allow_any_number(&mut self) {
        if self.is_number_for_boolean() {
            self.column.column_type = ColumnType::Integer;
            self.read_as = ColumnType::Integer;
        }
    }
}
