//! What makes a row that is set aside the same as one that is delivered.

use crate::shape::plan::{Mode, TablePlan};
use crate::value::{Checksum, Digest, Row, Value, digest};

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
