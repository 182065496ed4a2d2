//! The header columns of a mapped row, which its stream's fields follow. Staged loads are stored in this format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::plan::Stream;
use crate::value::{Row, Rows, Value};

/// The key of the row's element. Keys increase in document order.
pub const KEY: usize = 0;
pub const LOAD_ID: usize = 1;
pub const LINE: usize = 2;
/// See [`Record`].
pub(super) const RECORD: usize = 3;
/// The row's position among its parent's children, if its input has positions.
pub const POSITION: usize = 4;
/// NULL, or [`Faults`] as JSON.
pub const FAULTS: usize = 5;
pub const FIRST_FIELD: usize = 6;

pub fn row_width(stream: &Stream) -> usize {
    FIRST_FIELD + stream.fields.len()
}

/// A key has the load's id in its high bits, and the element's number in the file in this many low bits.
const ELEMENT_BITS: u32 = 36;

/// The key just before a load's first key. Load ids wrap around where they would overflow.
pub fn key_base(load_id: i64) -> i64 {
    (load_id << ELEMENT_BITS) & i64::MAX
}

/// The highest key that an element of a load can have.
pub fn last_key(load_id: i64) -> i64 {
    key_base(load_id) + (1 << ELEMENT_BITS) - 1
}

/// A row's location relative to the records of its file, which are identified by their ordinals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Within(u64),
    /// The row is outside every record. Any record that it contains has this ordinal or a later one.
    Before(u64),
}

impl Record {
    #[inline]
    pub fn of(row: Row<'_>) -> Result<Self> {
        Ok(match row.integer(RECORD)? {
            ordinal @ 1.. => Self::Within(ordinal.unsigned_abs()),
            negated => Self::Before(negated.unsigned_abs()),
        })
    }

    #[inline]
    pub fn ordinal(self) -> Option<u64> {
        if let Self::Within(ordinal) = self { Some(ordinal) } else { None }
    }
}

pub struct RowHeader {
    pub key: i64,
    pub load_id: i64,
    pub line: u64,
    pub record: Record,
    pub position: u32,
}

impl RowHeader {
    /// Starts a row with no faults.
    #[inline]
    pub fn push_to(&self, rows: &mut Rows) {
        let record = match self.record {
            Record::Within(ordinal) => ordinal.cast_signed(),
            Record::Before(ordinal) => -ordinal.cast_signed(),
        };
        let line = Value::count(self.line).as_integer();
        rows.push_integers([Some(self.key), Some(self.load_id), line, Some(record), Some(self.position.into()), None]);
    }
}

/// The violations that the mapper found in a row. The row's cast errors are reported together with these.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MappingFaults {
    /// Violations of the row as a whole.
    pub row: Vec<Violation>,
    /// Violations of the fields that could not be evaluated, by field name.
    pub fields: BTreeMap<String, Violation>,
}

impl MappingFaults {
    #[inline]
    pub fn of(row: Row<'_>) -> Option<Self> {
        let damaged = |cause: serde_json::Error| Self {
            row: vec![Violation::new("staging", format!("the staged row is damaged: {cause}"))],
            fields: BTreeMap::new(),
        };
        row.get(FAULTS).as_text().map(|json| serde_json::from_str(json).unwrap_or_else(damaged))
    }

    /// Writes the violations, if any, into the last row.
    #[inline]
    pub fn store(&self, rows: &mut Rows) -> Result<()> {
        if !self.row.is_empty() || !self.fields.is_empty() {
            let json = serde_json::to_string(self).map_err(|cause| Error::internal(cause))?;
            rows.set(rows.len() - 1, FAULTS, Value::Text(&json));
        }
        Ok(())
    }
}

/// Returns the value of the field in `column`, or the violation that the mapper recorded for the field.
#[inline(always)]
pub fn field<'r>(row: Row<'r>, column: usize, name: &str) -> Result<Value<'r>, Violation> {
    match row.get(column) {
        Value::Null if !row.get(FAULTS).is_null() => fault_in(row, name).map_or(Ok(Value::Null), Err),
        value => Ok(value),
    }
}

#[cold]
fn fault_in(row: Row<'_>, name: &str) -> Option<Violation> {
    MappingFaults::of(row)?.fields.remove(name)
}
