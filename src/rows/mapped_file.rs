//! Buffers the mapper's output for one file until the file ends, since a child ends before its parent and may be
//! rejected along with it.

use roaring::RoaringTreemap;

use super::rejects::{self, reject_rows};
use crate::error::Result;
use crate::shape::map::row::row_width;
use crate::shape::members::Members;
use crate::shape::plan::Plan;
use crate::shape::sink::{Batch, RejectedRecord};
use crate::value::Spool;

pub struct MappedFile {
    /// The rows of each stream of the plan.
    pub streams: Vec<Spool>,
    pub members: Members,
    /// Rows with the [`rejects::COLUMNS`].
    pub rejects: Spool,
    /// The ordinals of the rejected records.
    pub rejected_ordinals: RoaringTreemap,
}

impl MappedFile {
    /// With no plan, only the rejects are held.
    pub fn new(plan: Option<&Plan>) -> Self {
        Self {
            streams: plan.into_iter().flat_map(Plan::streams).map(|stream| Spool::new(row_width(stream))).collect(),
            members: Members::none(),
            rejects: Spool::new(rejects::COLUMNS.len()),
            rejected_ordinals: RoaringTreemap::new(),
        }
    }

    /// Element rows are not held.
    pub fn add(&mut self, batch: Batch) -> Result<()> {
        match batch {
            Batch::Mapped(stream, rows) => self.streams[stream].append(rows),
            Batch::Rejects(mut records) => {
                if !self.streams.is_empty() {
                    // The parent is an element, and only the default tables have rows for those.
                    records.iter_mut().for_each(|record| record.parent_id = None);
                }
                self.reject(&records)
            }
            Batch::Members(members) => {
                self.members.0.append(&members);
                Ok(())
            }
            Batch::Elements(..) => Ok(()),
        }
    }

    pub(super) fn reject(&mut self, records: &[RejectedRecord]) -> Result<()> {
        self.rejected_ordinals.extend(records.iter().map(|record| record.ordinal));
        self.rejects.append(reject_rows(records))
    }

    /// Appends the rows of a later file, but not its rejected ordinals.
    pub fn absorb(&mut self, later: Self) -> Result<()> {
        self.streams.iter_mut().zip(later.streams).try_for_each(|(stream, more)| stream.absorb(more))?;
        self.members.0.append(&later.members.0);
        self.rejects.absorb(later.rejects)
    }
}
