//! A compact multiset of digests.

use crate::value::Digest;

#[derive(Default)]
pub struct SortedDigests(Vec<Digest>);

impl SortedDigests {
    pub fn new(mut digests: Vec<Digest>) -> Self {
        digests.sort_unstable();
        Self(digests)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The index of a digest's first occurrence.
    #[inline]
    pub fn find(&self, digest: &Digest) -> Option<usize> {
        let index = self.0.partition_point(|other| other < digest);
        (self.0.get(index) == Some(digest)).then_some(index)
    }

    pub fn count(&self, digest: &Digest) -> u64 {
        (self.0.partition_point(|other| other <= digest) - self.0.partition_point(|other| other < digest)) as u64
    }
}
