//! The columns that every mapped row starts with. Its stream's fields follow. A staged load is stored in this form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::shape::plan::Stream;
use crate::value::{Row, Rows, Value};

/// The key of the row's element. Keys rise in the order of the document.
pub const KEY: usize = 0;
pub const LOAD_ID: usize = 1;
pub const LINE: usize = 2;
/// See [`Record`].
pub(super) const RECORD: usize = 3;
/// The row's place among its parent's children, if its input has given positions.
pub const POSITION: usize = 4;
/// NULL, or [`Faults`] as JSON.
pub const FAULTS: usize = 5;
pub const FIRST_FIELD: usize = 6;

pub fn row_width(stream: &Stream) -> usize {
    FIRST_FIELD + stream.fields.len()
}

/// A key is its load's id in the high bits, and its element's number in the file in these low ones.
const ELEMENT_BITS: u32 = 36;

/// The key just before those of a load's elements. The ids start again where they would overflow.
pub fn key_base(load_id: i64) -> i64 {
    (load_id << ELEMENT_BITS) & i64::MAX
}

/// The highest key that an element of a load can have.
pub fn last_key(load_id: i64) -> i64 {
    key_base(load_id) + (1 << ELEMENT_BITS) - 1
}

/// How a row stands to the records of its file, which are known by their ordinals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    Within(u64),
    /// It is in none. Any that it holds have this ordinal or a later one.
    Before(u64),
}

impl Record {
    #[inline]
    pub fn of(row: Row<'_>) -> Self {
        match row.integer(RECORD) {
            ordinal @ 1.. => Self::Within(ordinal.unsigned_abs()),
            negated => Self::Before(negated.unsigned_abs()),
        }
    }

    #[inline]
    pub fn ordinal(self) -> Option<u64> {
        if let Self::Within(ordinal) = self { Some(ordinal) } else { None }
    }
}

pub struct Head {
    pub key: i64,
    pub load_id: i64,
    pub line: u64,
    pub record: Record,
    pub position: u32,
}

impl Head {
    /// Starts a row with no faults.
    #[inline]
    pub fn push_to(&self, rows: &mut Rows) {
        let record = match self.record {
            Record::Within(ordinal) => ordinal.cast_signed(),
            Record::Before(ordinal) => -ordinal.cast_signed(),
        };
        let position = i64::from(self.position);
        let line = Value::count(self.line);
        rows.push_row(&[self.key.into(), self.load_id.into(), line, record.into(), position.into(), Value::Null]);
    }
}

/// The problems that the mapper has found in a row. They are reported with those of its casts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Faults {
    /// Those of the row as a whole.
    pub row: Vec<Violation>,
    /// By the names of the fields that could not be evaluated.
    pub fields: BTreeMap<String, Violation>,
}

impl Faults {
    #[inline]
    pub fn of(row: Row<'_>) -> Option<Self> {
        let damaged = |cause: serde_json::Error| Self {
            row: vec![Violation::new("staging", format!("the staged row is damaged: {cause}"))],
            fields: BTreeMap::new(),
        };
        row.get(FAULTS).as_text().map(|json| serde_json::from_str(json).unwrap_or_else(damaged))
    }

    /// Gives them to the last row, if there are any.
    #[inline]
    pub fn store(&self, rows: &mut Rows) -> Result<()> {
        if !self.row.is_empty() || !self.fields.is_empty() {
            let json = serde_json::to_string(self).map_err(|cause| Error::internal(cause))?;
            rows.set(rows.len() - 1, FAULTS, Value::Text(&json));
        }
        Ok(())
    }
}

/// A field's value, given its column in the row.
#[inline(always)]
pub fn field<'r>(row: Row<'r>, column: usize, name: &str) -> Result<Value<'r>, Violation> {
    match row.get(column) {
        Value::Null if !row.get(FAULTS).is_null() => fault_in(row, name).map_or(Ok(Value::Null), Err),
        value => Ok(value),
    }
}

#[cold]
fn fault_in(row: Row<'_>, name: &str) -> Option<Violation> {
    Faults::of(row)?.fields.remove(name)
}
