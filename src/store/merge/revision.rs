//! What an edit of the feed means for one table's stored rows.

use crate::shape::plan::{ColumnId, WatermarkValue};
use crate::store::ledger::mappings::Mapping;

#[derive(Debug, Clone, Default)]
pub struct Revision {
    /// The mapping to store, if it has changed.
    pub mapping: Option<Mapping>,
    /// The mapping that `mapping` replaces.
    pub old_mapping: Option<Mapping>,
    /// The stored checksums cover different columns from the delivered checksums.
    pub needs_checksums: bool,
    /// The table has been written while its history was off.
    pub needs_history: bool,
    /// The columns that were added to an `append` table, each with the watermark value of the newest row that lacks it.
    pub added: Vec<(ColumnId, WatermarkValue)>,
}
