//! How a column of a sync's source is read exactly.

use crate::shape::table::StoredColumn;
use crate::value::{ColumnType, Value};

/// A column, with the type that holds its values on any engine.
#[derive(Debug, Clone)]
pub struct Readable {
    pub column: StoredColumn,
    /// What to select, and the type to ask for it as.
    pub sql: String,
    pub read_as: ColumnType,
    /// Its values have no form that another engine could take.
    pub is_opaque: bool,
    /// Its instants may name no zone.
    pub is_zoneless: bool,
    /// A `float` that is read as a `double`, since MySQL would print only six of its digits.
    pub(super) is_widened: bool,
}

impl Readable {
    /// A column that is read by `sql`, as the type that holds its values.
    pub(super) fn new(stored: &StoredColumn, column_type: ColumnType, sql: String) -> Self {
        // A source's `_hash` is bytes like any other.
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

    /// A value as it was read, as the column means it.
    #[inline]
    pub fn value<'a>(&self, read: Value<'a>) -> Value<'a> {
        match read {
            Value::Double(wide) if self.is_widened => Value::Double((wide as f32).to_string().parse().unwrap_or(wide)),
            _ => read,
        }
    }

    /// MySQL's `boolean` is a `tinyint(1)`, which may also hold other numbers than 0 and 1.
    pub fn is_number_for_boolean(&self) -> bool {
        self.column.column_type == ColumnType::Boolean && self.column.declared.starts_with("tinyint")
    }

    /// Takes such a column for the number that it is.
    pub fn allow_any_number(&mut self) {
        if self.is_number_for_boolean() {
            (self.column.column_type, self.read_as) = (ColumnType::Integer, ColumnType::Integer);
        }
    }
}
