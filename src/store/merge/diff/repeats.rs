//! In a group of loads, finds the rows whose identity appears in an earlier load of the group.
//!
//! Merged one by one, such a row would match the earlier row in the table. If it would change nothing, it is counted as
//! unchanged. Otherwise the group must end before its load.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::value::Digest;

pub enum GroupOccurrence {
    /// No earlier load has the identity.
    First,
    /// The row equals the work row with this number.
    Repeat(u64),
    Conflict,
}

struct FirstOccurrence {
    first_load: i64,
    last_load: i64,
    number: u64,
    /// The checksum that a later row must have to be equal. `None` if no row can be.
    values: Option<Digest>,
}

#[derive(Default)]
pub struct GroupRepeats {
    seen: FxHashMap<Digest, FirstOccurrence>,
    /// For each load, how many identities it repeats.
    pub counts: BTreeMap<i64, u64>,
}

impl GroupRepeats {
    /// Records the row that would get `number`. Rows arrive load by load. `values` is `None` if the row cannot share a
    /// work row.
    pub fn note(&mut self, identity: Digest, load_id: i64, number: u64, values: Option<Digest>) -> GroupOccurrence {
        let seen = match self.seen.entry(identity) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(FirstOccurrence { first_load: load_id, last_load: load_id, number, values });
                return GroupOccurrence::First;
            }
        };
        if seen.first_load == load_id {
            // The database decides which of two different rows wins.
            seen.values = seen.values.filter(|&first| Some(first) == values);
            return GroupOccurrence::First;
        }
        if values.is_none() || seen.values != values {
            return GroupOccurrence::Conflict;
        }
        *self.counts.entry(load_id).or_default() +=
            u64::from(std::mem::replace(&mut seen.last_load, load_id) != load_id);
        GroupOccurrence::Repeat(seen.number)
    }
}
