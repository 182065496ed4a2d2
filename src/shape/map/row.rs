//! The columns that every mapped row starts with. Its stream's fields follow. A staged load is stored in this form.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::value::{Row, Rows, Value};

/// The key of the row's element. Keys rise in the order of the document.
pub const KEY: usize = 0;
pub const LOAD_ID: usize = 1;
pub const LINE: usize = 2;
/// See [`Record`].
const RECORD: usize = 3;
/// The element's place among its siblings of the same name.
pub const POSITION: usize = 4;
/// NULL, or JSON with the problem of each field that could not be evaluated.
pub const FAULTS: usize = 5;
pub const FIRST_FIELD: usize = 6;

/// An element's key is its row's id times this. That of a simple child adds one more than its column.
pub const KEYS_PER_ID: i64 = 1 << 20;

/// How a row stands to the records of its file, which are known by their ordinals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

#[inline]
pub fn element_key(id: i64, leaf: usize) -> Result<i64> {
    let offset = i64::try_from(leaf).ok().filter(|&offset| offset < KEYS_PER_ID);
    let key = id.checked_mul(KEYS_PER_ID).zip(offset).map(|(base, offset)| base + offset);
    key.ok_or_else(|| Error::broken(format_args!("the id {id} is too large for an element")))
}

/// Gives the last row its faults, by the names of their fields.
#[cold]
pub fn set_faults(rows: &mut Rows, faults: &BTreeMap<&str, Violation>) -> Result<()> {
    let json = serde_json::to_string(faults).map_err(Error::broken)?;
    rows.set(rows.len() - 1, FAULTS, Value::Text(&json));
    Ok(())
}

/// Why a field of a row has no value, if that is a problem.
#[inline]
pub fn fault(row: Row<'_>, field: &str) -> Option<Violation> {
    let json = row.get(FAULTS).as_text()?;
    match serde_json::from_str::<BTreeMap<String, Violation>>(json) {
        Ok(mut faults) => faults.remove(field),
        Err(cause) => Some(Violation::new("staging", format!("the staged row is damaged: {cause}"))),
    }
}
