//! The columns that say where a row stood in its file.

use std::ops::Range;

use super::columns::Mapped;
use super::written::Planner;
use super::{ColumnPlan, Existing, Source};
use crate::shape::feed::Meta;
use crate::value::ColumnType;

/// The columns that `lineage = true` gives a table of ours.
pub const LINEAGE: [(&str, ColumnType, Meta); 2] =
    [("_line", ColumnType::BigInt, Meta::Line), ("_member", ColumnType::Text, Meta::Member)];

impl Source {
    pub fn is_lineage(&self) -> bool {
        matches!(self, Self::Meta(meta) if meta.is_lineage())
    }
}

impl Planner<'_> {
    /// Adds the feed's own lineage to the columns of a table with so many `inputs`, and keeps any out of its checksums.
    pub(super) fn add_lineage(
        &self,
        columns: &mut Vec<Mapped>,
        existing: &Existing,
        inputs: usize,
        title: Range<usize>,
    ) {
        if self.settings.has_lineage && !matches!(existing, Existing::Users(_)) {
            for (name, column_type, meta) in LINEAGE {
                let sources = vec![Source::Meta(meta); inputs];
                columns.push(Mapped::new(ColumnPlan::new(name, column_type), sources, title.clone()));
            }
        }
        for mapped in columns.iter_mut().filter(|mapped| mapped.sources.iter().any(Source::is_lineage)) {
            mapped.column.is_checksummed = false;
        }
    }
}
