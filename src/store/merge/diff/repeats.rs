//! In a group of loads, finds the rows whose identity an earlier load of the group has had.
//!
//! One by one, such a row would meet the earlier one in the table. If it would change nothing, it is counted as
//! unchanged. Otherwise the group must end before its load.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::value::Digest;

pub enum Occurrence {
    /// No earlier load has had it.
    First,
    /// It equals the work row with this number.
    Repeat(u64),
    Conflict,
}

struct Seen {
    first_load: i64,
    last_load: i64,
    number: u64,
    /// What a later row must have to be the same. `None` if none can be.
    values: Option<Digest>,
}

#[derive(Default)]
pub struct Repeats {
    seen: FxHashMap<Digest, Seen>,
    /// For each load, how many identities it repeats.
    pub counts: BTreeMap<i64, u64>,
}

impl Repeats {
    /// Notes the row that would get `number`. Rows come load by load. `values` is `None` for one that cannot share a row.
    pub fn note(&mut self, identity: Digest, load_id: i64, number: u64, values: Option<Digest>) -> Occurrence {
        let seen = match self.seen.entry(identity) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Seen { first_load: load_id, last_load: load_id, number, values });
                return Occurrence::First;
            }
        };
        if seen.first_load == load_id {
            // Which of two different rows wins is for the database to say.
            seen.values = seen.values.filter(|&own| Some(own) == values);
            return Occurrence::First;
        }
        if values.is_none() || seen.values != values {
            return Occurrence::Conflict;
        }
        *self.counts.entry(load_id).or_default() +=
            u64::from(std::mem::replace(&mut seen.last_load, load_id) != load_id);
        Occurrence::Repeat(seen.number)
    }
}
