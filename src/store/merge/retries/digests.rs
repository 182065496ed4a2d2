//! Many digests in little memory.

use crate::value::Digest;

/// Sorted, with any repeats.
#[derive(Default)]
pub struct Digests(Vec<Digest>);

impl Digests {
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
        let index = self.0.partition_point(|own| own < digest);
        (self.0.get(index) == Some(digest)).then_some(index)
    }

    pub fn count(&self, digest: &Digest) -> u64 {
        (self.0.partition_point(|own| own <= digest) - self.0.partition_point(|own| own < digest)) as u64
    }
}
