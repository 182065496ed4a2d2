//! Finds rows that deliver the same key or the same values again, as far as a bounded memory allows.

use rustc_hash::FxHashMap;

/// Past this many keys, duplicates are left for the database to find.
pub const MAX_KEYS: usize = 1_800_000;
/// Only so many rows of a work table can stand for others.
const MAX_SHARED: u64 = 220_000;

pub struct Duplicates {
    /// The start of each identity so far; `None` once one is known to have come twice or there are too many.
    keys: Option<Vec<u64>>,
    /// The number and the checksum of each identity's latest row.
    latest: FxHashMap<u64, (u64, [u8; 32])>,
}

impl Duplicates {
    /// Room for `rows` is taken at once, since growing by steps on another thread would leave each step resident.
    pub fn new(rows: u64, has_checksums: bool) -> Self {
        let shared = if has_checksums { rows.min(MAX_SHARED) as usize } else { 0 };
        Self {
            keys: Some(Vec::with_capacity(MAX_KEYS.min(rows as usize))),
            latest: FxHashMap::with_capacity_and_hasher(shared, Default::default()),
        }
    }

    /// Notes the row that would get `number`. If it comes with a checksum, and the latest row of its
    /// identity has the same, that row's number is returned and this one need not be written.
    #[inline]
    pub fn note(&mut self, identity: u64, number: u64, checksum: Option<[u8; 32]>) -> Option<u64> {
        if let Some(checksum) = checksum {
            match self.latest.get(&identity) {
                Some(&(earlier, same)) if same == checksum => return Some(earlier),
                _ if number <= MAX_SHARED => drop(self.latest.insert(identity, (number, checksum))),
                _ => drop(self.latest.remove(&identity)),
            }
        }
        self.keys.take_if(|keys| keys.len() >= MAX_KEYS);
        self.keys.iter_mut().for_each(|keys| keys.push(identity));
        None
    }

    /// Says that no identity so far can come again.
    #[inline]
    pub fn forget(&mut self) {
        self.keys.take_if(|keys| {
            keys.sort_unstable();
            keys.windows(2).any(|pair| pair[0] == pair[1])
        });
        self.keys.iter_mut().for_each(Vec::clear);
    }

    /// Whether the rows that were written may have an identity in common.
    pub fn may_remain(mut self) -> bool {
        self.forget();
        self.keys.is_none()
    }
}
