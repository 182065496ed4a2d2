//! The log of a file's keys and references, which spills to disk and finds the faults among them in bounded memory.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::value::{Row, Spool, Value};

/// A log with more keys than this is split before it is resolved.
const MAX_KEYS_IN_MEMORY: u64 = 200_000;
const PARTITIONS: u64 = 16;
/// Copies of one key stay together, so splitting must end somewhere. This allows for billions of distinct keys.
const MAX_SPLITS: u32 = 4;
/// Only the first faults of a file are listed, and only they need the line of the key that they repeat.
const MAX_FIRST_LINES: usize = 10_000;

/// 128 bits of the hash of a scope, a constraint and a value.
pub type KeyDigest = [u64; 2];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryRole {
    /// A key in the scope of the element that declares it.
    Key,
    /// A key of a descendant, in the scope of a keyref. Where descendants share a value, no reference may use it.
    InheritedKey,
    Reference,
}

#[derive(Debug, Clone, Copy)]
pub struct KeyEntry {
    pub digest: KeyDigest,
    pub role: EntryRole,
    pub serial: u64,
    pub line: u64,
}

/// The serial numbers of a file's duplicate keys and broken references.
#[derive(Debug, Default)]
pub struct KeyFaults {
    serials: RoaringTreemap,
    first_lines: BTreeMap<u64, u64>,
}

impl KeyFaults {
    #[inline]
    pub fn contains(&self, serial: u64) -> bool {
        self.serials.contains(serial)
    }

    pub fn has_any_in(&self, serials: Range<u64>) -> bool {
        let before = |serial: u64| serial.checked_sub(1).map_or(0, |last| self.serials.rank(last));
        before(serials.end) > before(serials.start)
    }

    /// The line of the key that a duplicate repeats.
    pub fn first_line(&self, serial: u64) -> Option<u64> {
        self.first_lines.get(&serial).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.serials.is_empty()
    }

    fn add_duplicate(&mut self, serial: u64, first_line: u64) {
        self.serials.insert(serial);
        self.first_lines.insert(serial, first_line);
        if self.first_lines.len() > MAX_FIRST_LINES {
            self.first_lines.pop_last();
        }
    }
}

pub struct KeyLog {
    keys: Spool,
    inherited_keys: Spool,
    references: Spool,
}

/// The earliest key with some digest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FirstKey {
    serial: u64,
    line: u64,
}

impl Default for KeyLog {
    fn default() -> Self {
        Self { keys: Spool::new(4), inherited_keys: Spool::new(4), references: Spool::new(4) }
    }
}

impl KeyLog {
    #[inline]
    pub fn add(&mut self, KeyEntry { digest, role, serial, line }: KeyEntry) -> Result<()> {
        let spool = match role {
            EntryRole::Key => &mut self.keys,
            EntryRole::InheritedKey => &mut self.inherited_keys,
            EntryRole::Reference => &mut self.references,
        };
        spool.push_row(&[digest[0], digest[1], serial, line].map(|number| Value::Integer(number.cast_signed())))
    }

    pub fn into_faults(self) -> Result<KeyFaults> {
        let mut faults = KeyFaults::default();
        self.resolve(0, &mut faults)?;
        Ok(faults)
    }

    fn resolve(self, splits: u32, faults: &mut KeyFaults) -> Result<()> {
        if self.keys.row_count() + self.inherited_keys.row_count() <= MAX_KEYS_IN_MEMORY || splits == MAX_SPLITS {
            let keys = self.find_duplicates(faults)?;
            return self.find_broken_references(&keys, faults);
        }
        let mut parts: Vec<Self> = (0..PARTITIONS).map(|_| Self::default()).collect();
        for role in [EntryRole::Key, EntryRole::InheritedKey, EntryRole::Reference] {
            self.for_each(role, |entry| {
                parts[(entry.digest[0] / PARTITIONS.pow(splits) % PARTITIONS) as usize].add(entry)
            })?;
        }
        drop(self);
        parts.into_iter().try_for_each(|part| part.resolve(splits + 1, faults))
    }

    /// Returns the distinct keys. An element's key is logged when it ends, so the log is not in serial order.
    fn find_duplicates(&self, faults: &mut KeyFaults) -> Result<FxHashMap<KeyDigest, FirstKey>> {
        let mut keys: FxHashMap<KeyDigest, FirstKey> = FxHashMap::default();
        keys.reserve(self.keys.row_count().min(MAX_KEYS_IN_MEMORY) as usize);
        self.for_each(EntryRole::Key, |KeyEntry { digest, serial, line, .. }| {
            let key = FirstKey { serial, line };
            keys.entry(digest).and_modify(|first| *first = key.min(*first)).or_insert(key);
            Ok(())
        })?;
        if (keys.len() as u64) < self.keys.row_count() {
            self.for_each(EntryRole::Key, |KeyEntry { digest, serial, .. }| {
                if let Some(first) = keys.get(&digest).filter(|first| first.serial != serial) {
                    faults.add_duplicate(serial, first.line);
                }
                Ok(())
            })?;
        }
        Ok(keys)
    }

    fn find_broken_references(&self, keys: &FxHashMap<KeyDigest, FirstKey>, faults: &mut KeyFaults) -> Result<()> {
        // The serial number of the only element that has the value, or `None` if there are several.
        let mut inherited: FxHashMap<KeyDigest, Option<u64>> = FxHashMap::default();
        self.for_each(EntryRole::InheritedKey, |KeyEntry { digest, serial, .. }| {
            match inherited.entry(digest) {
                Entry::Occupied(mut known) if *known.get() != Some(serial) => *known.get_mut() = None,
                entry => drop(entry.or_insert(Some(serial))),
            }
            Ok(())
        })?;
        self.for_each(EntryRole::Reference, |KeyEntry { digest, serial, .. }| {
            if !keys.contains_key(&digest) && !inherited.get(&digest).is_some_and(Option::is_some) {
                faults.serials.insert(serial);
            }
            Ok(())
        })
    }

    fn for_each(&self, role: EntryRole, mut visit: impl FnMut(KeyEntry) -> Result<()>) -> Result<()> {
        let spool = match role {
            EntryRole::Key => &self.keys,
            EntryRole::InheritedKey => &self.inherited_keys,
            EntryRole::Reference => &self.references,
        };
        spool.for_each_row(|row: Row<'_>| {
            let number = |column: usize| row.integer(column).map(i64::cast_unsigned);
            visit(KeyEntry { digest: [number(0)?, number(1)?], role, serial: number(2)?, line: number(3)? })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_that_is_split_finds_the_later_duplicate_and_the_broken_reference() {
        let count = 2 * MAX_KEYS_IN_MEMORY;
        let mut log = KeyLog::default();
        let mut add = |value: u64, role: EntryRole, serial: u64| {
            log.add(KeyEntry { digest: [value, !value], role, serial, line: serial + 1 }).unwrap();
        };
        add(7, EntryRole::Key, count);
        (0..count).for_each(|value| add(value, EntryRole::Key, value));
        add(count - 1, EntryRole::Reference, count + 1);
        add(count, EntryRole::Reference, count + 2);
        let faults = log.into_faults().unwrap();
        assert_eq!(faults.serials.iter().collect::<Vec<u64>>(), [count, count + 2]);
        assert_eq!(faults.first_line(count), Some(8));
        assert!(faults.has_any_in(0..count + 1) && !faults.has_any_in(0..count));
    }
}
