//! Decides where the children of each written version come from.

use rustc_hash::FxHashMap;

use super::{Holder, VersionWriter};
use crate::error::{Error, Result};
use crate::store::merge::diff::WorkRowView;
use crate::store::merge::scd2::copies::{ChildCopy, VersionId};
use crate::store::merge::scd2::key_history::{KeyHistory, stored};
use crate::store::merge::scd2::placement::Placement;
use crate::store::merge::scd2::timeline::Segment;
use crate::store::merge::workspace::work;

impl VersionWriter<'_, '_> {
    /// Gives children to the versions that resume, and to those of partial rows that have none of their own.
    pub(super) fn pass_children_on(
        &mut self,
        history: &KeyHistory<'_>,
        segments: &[Segment],
        holders: &[Holder],
    ) -> Result<()> {
        for (table, child) in self.job.plan.children(self.target.index).enumerate() {
            let children = |segment: &Segment| history.children[segment.first_row][table];
            let mut needy = Vec::new();
            let mut sources = FxHashMap::default();
            for (segment, holder) in segments.iter().zip(holders) {
                let (digest, donor) = children(segment);
                let rows = history.work_row(donor).zip(history.work_row(segment.first_row));
                let is_adopted = |(donor, row): &(WorkRowView<'_>, WorkRowView<'_>)| {
                    donor.0.get(self.scd2.valid_from) == row.0.get(self.scd2.valid_from)
                };
                match (holder.placement, rows.filter(is_adopted)) {
                    _ if digest == 0 => continue,
                    (Placement::Keep(_), _) => {}
                    (_, Some((donor, row))) => {
                        let elements = (donor.integer(work::ELEMENT)?, row.integer(work::ELEMENT)?);
                        self.changes
                            .adoptions
                            .extend((elements.0 != elements.1).then_some(((child, elements.0), elements.1)));
                    }
                    _ if self.kept_children(history, segment.first_row, holder.placement) & (1 << table) != 0 => {}
                    _ if history.is_stored(donor) => {
                        let from = VersionId::Stored(history.stored_output(donor, stored::ID).to_string());
                        self.changes.copies.push(ChildCopy { table: child, from, to: holder.written_number()? });
                    }
                    _ => {
                        needy.push((digest, holder));
                        continue;
                    }
                }
                sources.entry(digest).or_insert(holder);
            }
            for (digest, holder) in needy {
                let source =
                    sources.get(&digest).ok_or_else(|| Error::internal("no version has the children to copy"))?;
                let from = match source.placement {
                    Placement::Keep(row) => VersionId::Stored(history.stored_output(row, stored::ID).to_string()),
                    Placement::Refill(_) | Placement::Insert => VersionId::OfRow(source.written_number()?),
                };
                self.changes.copies.push(ChildCopy { table: child, from, to: holder.written_number()? });
            }
        }
        Ok(())
    }
}
