//! Tracks the records that a retry loads.

use roaring::RoaringTreemap;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct RetryRecords {
    ordinals: RoaringTreemap,
    /// For each run of records that share a parent in the default plan: the first ordinal and the parent's id.
    parents: Vec<(u64, Option<i64>)>,
}

impl RetryRecords {
    /// Ordinals must be pushed in increasing order.
    pub fn push(&mut self, ordinal: u64, parent_id: Option<i64>) {
        self.ordinals.insert(ordinal);
        if self.parents.last().is_none_or(|&(_, last)| last != parent_id) {
            self.parents.push((ordinal, parent_id));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ordinals.is_empty()
    }

    #[inline]
    pub fn contains(&self, ordinal: u64) -> bool {
        self.ordinals.contains(ordinal)
    }

    /// `None` if the record is not outstanding.
    pub fn parent_of(&self, ordinal: u64) -> Option<Option<i64>> {
        let run = self.parents.partition_point(|&(first, _)| first <= ordinal).checked_sub(1)?;
        self.contains(ordinal).then(|| self.parents[run].1)
    }

    pub fn into_ordinals(self) -> RoaringTreemap {
        self.ordinals
    }
}
