//! Lets a load continue without widening a column that a view depends on, as long as the values fit the old type.

use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::sql::db::Db;
use crate::table::{TableName, TableSpec};
use crate::value::{ColumnType, Converter, Notation, Value};

/// A column that a plan would widen, but that the database will not alter.
pub struct PinnedColumn {
    table: TableName,
    pub column: String,
    pub stored: ColumnType,
    wanted: ColumnType,
    /// What depends on the column, such as `view sales`.
    dependents: String,
}

pub fn pinned_columns(db: &mut Db, spec: &TableSpec) -> Result<Vec<PinnedColumn>> {
    let mut pinned = Vec::new();
    for part in db.table(&spec.name)?.parts {
        for (column, dependents) in db.pinned_columns(&part.name)? {
            let wanted = spec.columns.iter().find(|(name, _)| *name == column).map(|&(_, wanted)| wanted);
            let stored = part.column(&column).map(|stored| stored.column_type);
            if let Some((wanted, stored)) = wanted.zip(stored)
                && !stored.holds(db.engine.physical(wanted))
            {
                pinned.push(PinnedColumn { table: part.name.clone(), column, stored, wanted, dependents });
            }
        }
    }
    Ok(pinned)
}

impl PinnedColumn {
    /// Whether the column can store a value of the wider type without changing it.
    pub fn holds(&self, converter: &Converter, wide: Value<'_>) -> bool {
        let mut scratch = String::new();
        let narrow = converter.cast(wide, self.stored, &Notation::default(), &mut scratch, &mut None);
        narrow.is_ok_and(|narrow| narrow.to_string() == wide.to_string())
    }

    pub fn refusal_of(&self, value: Value<'_>, line: u64) -> Error {
        self.refusal(&format!("{} on line {line}", Quoted(&value.to_string())))
    }

    /// `values` says what does not fit.
    pub fn refusal(&self, values: &str) -> Error {
        let Self { table, column, stored, wanted, dependents } = self;
        Error::Usage(format!(
            "{table}.{column} must be widened from {stored} to {wanted} for {values}, but the database alters no column \
             that is used by {dependents}; drop that, load the file again, and then restore it"
        ))
    }

    /// Gives the column its stored type in `spec`.
    pub fn narrow(&self, spec: &mut TableSpec) {
        for (_, column_type) in spec.columns.iter_mut().filter(|(name, _)| *name == self.column) {
            *column_type = self.stored;
        }
    }
}
