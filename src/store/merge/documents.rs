//! Tells the snapshots among a load's documents from its deltas, by a table's `snapshot` test.

use crate::error::{Error, Result};
use crate::problem::{Position, Violation};
use crate::shape::map::row;
use crate::shape::plan::TablePlan;
use crate::store::stage::MappedRows;
use crate::value::Value;

/// The key of each document's root element, and whether that document is a snapshot. `None` if all documents are.
#[derive(Default)]
pub struct SnapshotDocuments(Option<Vec<(i64, bool)>>);

impl SnapshotDocuments {
    pub fn read(table: &TablePlan, rows: &MappedRows) -> Result<Self> {
        let Some(stream) = &table.snapshot_test else { return Ok(Self(None)) };
        let mut roots = Vec::new();
        rows.of(stream)?.rows.for_each_row(|root| {
            let position = Position { line: root.count(row::LINE)?, column: 0 };
            let result = row::field(root, row::FIRST_FIELD, &stream.fields[0].name).map_err(|violation| {
                let message = format!("{}, in the snapshot test of {}", violation.message, table.name);
                Error::RefusedRow(Box::new(Violation { message, ..violation }.at(position, table.path())))
            })?;
            roots.push((root.integer(row::KEY)?, result == Value::Boolean(true)));
            Ok(())
        })?;
        Ok(Self(Some(roots)))
    }

    pub fn has_snapshot(&self) -> bool {
        self.0.as_ref().is_none_or(|roots| roots.iter().any(|&(_, is_snapshot)| is_snapshot))
    }

    /// Whether the element with this key is in a snapshot.
    #[inline]
    pub fn contain(&self, element: i64) -> bool {
        self.0.as_ref().is_none_or(|roots| {
            roots[..roots.partition_point(|&(root, _)| root <= element)]
                .last()
                .is_some_and(|&(_, is_snapshot)| is_snapshot)
        })
    }
}
