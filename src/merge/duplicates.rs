//! Finds rows that deliver the same key or the same values again, as far as a bounded memory allows.

use rustc_hash::{FxHashMap, FxHashSet};

/// Past this many keys, duplicates are left for the database to find.
pub const MOST_KEYS: usize = 1_800_000;
/// Only so many rows of a work table can stand for others.
const MOST_SHARED: u64 = 220_000;

pub struct Duplicates {
    /// The start of each identity so far; `None` once one has come twice or there are too many.
    keys: Option<FxHashSet<u64>>,
    /// The number and the checksum of each identity's latest row.
    latest: FxHashMap<u64, (u64, [u8; 32])>,
}

impl Duplicates {
    pub fn new() -> Self {
        Self { keys: Some(FxHashSet::default()), latest: FxHashMap::default() }
    }

    /// Notes the row that would get `number`. If it comes with a checksum, and the latest row of its
    /// identity has the same, that row's number is returned and this one need not be written.
    #[inline]
    pub fn note(&mut self, identity: u64, number: u64, checksum: Option<[u8; 32]>) -> Option<u64> {
        if let Some(checksum) = checksum {
            match self.latest.get(&identity) {
                Some(&(earlier, same)) if same == checksum => return Some(earlier),
                _ if number <= MOST_SHARED => drop(self.latest.insert(identity, (number, checksum))),
                _ => drop(self.latest.remove(&identity)),
            }
        }
        self.keys.take_if(|keys| keys.len() >= MOST_KEYS || !keys.insert(identity));
        None
    }

    /// Says that no identity so far can come again.
    #[inline]
    pub fn forget(&mut self) {
        if let Some(keys) = &mut self.keys {
            keys.clear();
            keys.shrink_to(64);
        }
    }

    /// Whether the rows that were written may have an identity in common.
    pub fn may_remain(&self) -> bool {
        self.keys.is_none()
    }
}
