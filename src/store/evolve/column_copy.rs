//! Copies columns from one managed table to another.

use crate::sql::Assignment;
use crate::sql::engine::Engine;
use crate::table::StoredTable;

pub struct ColumnCopy {
    pub from: String,
    pub to: String,
}

impl ColumnCopy {
    /// Assigns the column of `source`, which has the alias `s`, in the type that `target` stores.
    pub fn assignment(&self, engine: &'static dyn Engine, source: &StoredTable, target: &StoredTable) -> Assignment {
        let mut value = source.at_or_null("s", &self.from);
        if let Some((from, to)) = source.column(&self.from).zip(target.column(&self.to)) {
            value = engine.copied_value(&value, from.column_type, to.column_type);
        }
        (self.to.clone(), value)
    }
}
