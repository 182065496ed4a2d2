//! Detects rows that repeat a key or a whole row, within a bounded amount of memory.

use rustc_hash::FxHashMap;

/// Past this many keys, duplicates are left for the database to find.
pub const MAX_KEYS: usize = 1_800_000;
/// Only this many rows of a work table can represent their duplicates.
const MAX_SHARED: u64 = 220_000;

pub struct DuplicateDetector {
    /// The identities so far. `None` once an identity has repeated, or there are too many.
    keys: Option<Vec<u64>>,
    /// The number and the checksum of each identity's latest row.
    latest: FxHashMap<u64, (u64, [u8; 32])>,
}

impl DuplicateDetector {
    /// Reserves room for `rows` at once, since growing in steps on another thread would leave every step resident.
    pub fn new(rows: u64, has_checksums: bool) -> Self {
        let shared = if has_checksums { rows.min(MAX_SHARED) as usize } else { 0 };
        Self {
            keys: Some(Vec::with_capacity(MAX_KEYS.min(rows as usize))),
            latest: FxHashMap::with_capacity_and_hasher(shared, Default::default()),
        }
    }

    /// Records the row that would get `number`. If its checksum equals that of the latest row with the same identity,
    /// returns the number of that row, and the new row need not be written.
    #[inline]
    pub fn note(&mut self, identity: u64, number: u64, checksum: Option<[u8; 32]>) -> Option<u64> {
        if let Some(checksum) = checksum {
            match self.latest.get(&identity) {
                Some(&(earlier, same)) if same == checksum => return Some(earlier),
                _ if number <= MAX_SHARED => self.latest.insert(identity, (number, checksum)),
                _ => self.latest.remove(&identity),
            };
        }
        match &mut self.keys {
            Some(keys) if keys.len() < MAX_KEYS => keys.push(identity),
            _ => self.keys = None,
        }
        None
    }

    /// Declares that none of the identities so far can appear again.
    #[inline]
    pub fn forget(&mut self) {
        let Some(keys) = &mut self.keys else { return };
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            self.keys = None;
        } else {
            keys.clear();
        }
    }

    /// Whether the rows that were written may have an identity in common.
    pub fn may_remain(mut self) -> bool {
        self.forget();
        self.keys.is_none()
    }
}
