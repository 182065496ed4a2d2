//! Lets a load go on without widening a column that a view depends on, as long as its values do not need the room.

use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::table::{TableName, TableSpec};
use crate::sql::db::Db;
use crate::value::{ColumnType, Converter, Notation, Value};

/// A column that a plan would widen, but that the database will not alter.
pub struct Pinned {
    table: TableName,
    pub column: String,
    pub stored: ColumnType,
    wanted: ColumnType,
    /// Such as `view sales`.
    dependents: String,
}

pub fn pinned_columns(db: &mut Db, spec: &TableSpec) -> Result<Vec<Pinned>> {
    let mut pinned = Vec::new();
    for part in db.table(&spec.name)?.parts {
        for (column, dependents) in db.pinned_columns(&part.name)? {
            let wanted = spec.columns.iter().find(|(name, _)| *name == column).map(|&(_, wanted)| wanted);
            let Some((wanted, stored)) = wanted.zip(part.column(&column).map(|own| own.column_type)) else { continue };
            if !stored.holds(db.engine.physical(wanted)) {
                pinned.push(Pinned { table: part.name.clone(), column, stored, wanted, dependents });
            }
        }
    }
    Ok(pinned)
}

impl Pinned {
    /// Whether the column gives a value of the wider type back as it is.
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

    pub fn narrow(&self, spec: &mut TableSpec) {
        let own = spec.columns.iter_mut().filter(|(name, _)| *name == self.column);
        own.for_each(|(_, column_type)| *column_type = self.stored);
    }
}
