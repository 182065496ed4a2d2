//! What makes a row that is set aside the same as one that is delivered.

use std::cmp::Ordering;

use crate::shape::plan::{Mode, TablePlan};
use crate::value::{Checksum, Digest, Row, Rows, Value, digest};

pub struct Identity<'a> {
    table: &'a TablePlan,
    /// The key, or else the columns by which an overlap is matched.
    pub columns: Vec<usize>,
    checksum: Checksum,
}

impl<'a> Identity<'a> {
    /// `None` for a table in which no row can take the place of one that is set aside.
    pub fn of(table: &'a TablePlan) -> Option<Self> {
        let columns = match table.mode {
            Mode::Upsert { .. } => table.key().to_vec(),
            Mode::Child { .. } if table.has_own_records() && !table.key().is_empty() => table.key().to_vec(),
            // A `ref` into a record that is set aside has no value, so none counts.
            Mode::Append(_) if table.watermark().is_some() => {
                table.checksummed().into_iter().filter(|&index| table.columns[index].refers_to.is_none()).collect()
            }
            _ => return None,
        };
        Some(Self { table, columns: table.by_name(columns), checksum: Checksum::default() })
    }

    /// `parent` is the key of the element of a child's parent.
    pub fn digest(&mut self, parent: Value<'_>, values: Row<'_>) -> Digest {
        let named = self.columns.iter().map(|&index| (self.table.columns[index].name(), values.get(index)));
        digest(self.checksum.of(std::iter::once(("", parent)).chain(named)))
    }
}

/// The first of a row's `version` columns that is not NULL. A row with none is older than any other.
#[derive(Default)]
pub struct Version(Option<Box<Rows>>);

impl Version {
    pub fn of(columns: &[usize], values: Row<'_>) -> Self {
        Self(values.first_of(columns).map(|value| {
            let mut row = Box::new(Rows::new(1));
            row.push(value);
            row
        }))
    }

    pub fn value(&self) -> Value<'_> {
        self.0.as_ref().map(|row| row.row(0).get(0)).into()
    }

    pub fn compare(own: Value<'_>, other: Value<'_>) -> Ordering {
        if own.is_null() || other.is_null() {
            return other.is_null().cmp(&own.is_null());
        }
        own.compare(other).unwrap_or(Ordering::Equal)
    }
}
