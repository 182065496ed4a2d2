//! The identity by which a rejected row is matched with a delivered row.

use crate::shape::plan::{ColumnId, Mode, TablePlan};
use crate::value::{Checksum, Digest, Row, Value, digest};

pub struct RejectIdentity<'a> {
    table: &'a TablePlan,
    /// The key, or else the columns by which an overlap is matched.
    pub columns: Vec<ColumnId>,
    checksum: Checksum,
}

impl<'a> RejectIdentity<'a> {
    /// `None` for a table in which no row can supersede a rejected row.
    pub fn of(table: &'a TablePlan) -> Option<Self> {
        let columns = match table.mode {
            Mode::Upsert { .. } | Mode::Scd2(_) => table.unique_columns(),
            Mode::Child { .. } if table.rejects_without_parent() && !table.key().is_empty() => table.key().to_vec(),
            // A `ref` into a rejected record has no value, so `ref` columns are left out.
            Mode::Append(_) if table.watermark().is_some() => table
                .checksummed_columns()
                .into_iter()
                .filter(|&column| table.columns[column].refers_to.is_none())
                .collect(),
            _ => return None,
        };
        Some(Self { table, columns: table.sorted_by_name(columns), checksum: Checksum::default() })
    }

    /// For a child, `parent` is the key of its parent's element.
    pub fn digest(&mut self, parent: Value<'_>, values: Row<'_>) -> Digest {
        let named = self.columns.iter().map(|&column| (self.table.columns[column].name(), values.get(column)));
        digest(self.checksum.of(std::iter::once(("", parent)).chain(named)))
    }
}
