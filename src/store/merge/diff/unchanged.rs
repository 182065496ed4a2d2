//! Recognises the delivered rows that equal their stored rows, so that they can skip the work table.
//!
//! The checksums of a bounded number of stored rows are held in memory. Other rows go through the work table.
//!
//! If the delivery is large and every stored row is in memory, the state table omits the unchanged rows too. The
//! database instead gets the ids of the few stored rows that no delivered row equals.

use std::sync::Arc;

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use super::duplicates::MAX_KEYS;
use crate::error::Result;
use crate::rows::STATE_WIDTH;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::ColumnType::{BigInt, Checksum};
use crate::value::{Rows, Spool, Value};

/// About 26 MB.
const MAX_ROWS: u64 = 900_000;
const SHARDS: usize = 16;
/// Reading a table pays only if it has at most this many rows for each one delivered.
const STORED_PER_DELIVERED: u64 = 4;

pub struct Unchanged<'a> {
    target: &'a Target<'a>,
    pub stored: Arc<StoredRows>,
    unlisted: Option<OmittedRows>,
}

/// The unchanged rows that the state table omits.
pub struct OmittedRows {
    pub count: u64,
    /// The state rows that were omitted, kept only if a later table needs them.
    pub states: Spool,
    /// The ids of all stored rows, and of the stored rows that an unchanged row has matched.
    stored: RoaringTreemap,
    matched: RoaringTreemap,
}

impl OmittedRows {
    /// Writes the ids of the unmatched stored rows to the workspace. Call after all rows have been compared.
    pub fn write_unmatched_ids(&self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let mut ids = Rows::new(1);
        for id in &self.stored - &self.matched {
            ids.push(id.cast_signed().into());
        }
        db.insert(&target.workspace.unmatched, &["_id"], &ids)?;
        db.analyze(&target.workspace.unmatched.first()?.name, &["_id"])
    }
}

/// The ids of stored rows, by their fingerprints. Small maps fit into the memory that earlier tables have freed, where
/// one large one would come on top of it.
pub struct StoredRows([FxHashMap<RowFingerprint, i64>; SHARDS]);

impl StoredRows {
    /// The id of the stored row with this checksum, and for a child with this parent and position.
    #[inline]
    pub fn find(&self, hash: [u8; 32], parent: Value<'_>, position: Value<'_>) -> Option<i64> {
        let key = fingerprint(hash, parent, position);
        self.0[shard(key)].get(&key).copied()
    }
}

/// Half of a row's checksum, mixed with the row's parent id and position.
type RowFingerprint = [u64; 2];

#[inline]
fn fingerprint(hash: [u8; 32], parent: Value<'_>, position: Value<'_>) -> RowFingerprint {
    let words = hash.as_chunks().0;
    let word =
        |index: usize, offset: Value<'_>| u64::from_le_bytes(words[index]) ^ offset.as_integer().unwrap_or(0) as u64;
    [word(0, parent), word(1, position)]
}

fn shard(fingerprint: RowFingerprint) -> usize {
    (fingerprint[0] ^ fingerprint[1]) as usize % SHARDS
}

/// Selects each stored row's id, checksum, parent id and position. A soft-deleted row has no checksum.
fn checksums_query(target: &Target<'_>) -> Sql {
    let mut hash = target.stored_value("_hash");
    if target.table.column("_deleted_at").is_some() {
        hash = sql!("CASE WHEN {} IS NULL THEN {hash} END", target.stored_value("_deleted_at"), hash);
    }
    let of_child = |name: &str| if target.link.is_some() { target.stored_value(name) } else { sql!("0") };
    sql!("SELECT m._id, {hash}, {}, {} FROM {}", of_child("_parent_id"), of_child("_pos"), target.stored_rows(), hash)
}

impl<'a> Unchanged<'a> {
    /// Reads the stored checksums. `None` if that would not pay, or if checksums cannot show that a row is unchanged.
    pub fn read(db: &mut Db, job: &Job<'_>, target: &'a Target<'a>) -> Result<Option<Self>> {
        if !target.strategy.shortcuts.skips_unchanged
            || target.link.as_ref().is_some_and(|link| link.column_type != BigInt)
        {
            return Ok(None);
        }
        let delivered = job.delivery.max_rows(target.plan)?;
        let stored = db.count_up_to(&target.plan.name, STORED_PER_DELIVERED * delivered + 1)?;
        // Among more than `MAX_KEYS` rows duplicates cannot be ruled out, unless keys are unique only within a parent.
        if stored > STORED_PER_DELIVERED * delivered || (delivered >= MAX_KEYS as u64 && target.link.is_none()) {
            return Ok(None);
        }
        let mut stored_ids = RoaringTreemap::new();
        let mut count = 0;
        let room = stored.min(MAX_ROWS) as usize / SHARDS;
        let mut ids = [(); SHARDS].map(|()| FxHashMap::with_capacity_and_hasher(room, Default::default()));
        let query = db.engine.limited(&checksums_query(target), MAX_ROWS);
        db.query(&query, &[BigInt, Checksum, BigInt, BigInt], &mut |page| {
            count += page.len() as u64;
            for row in page.iter() {
                let id = row.integer(0)?;
                stored_ids.insert(id.cast_unsigned());
                if let Some(hash) = row.get(1).as_array() {
                    let key = fingerprint(hash, row.get(2), row.get(3));
                    ids[shard(key)].insert(key, id);
                }
            }
            Ok(())
        })?;
        let unlisted = (count < MAX_ROWS && !target.workspace.unmatched.parts.is_empty()).then(|| OmittedRows {
            count: 0,
            states: Spool::new(STATE_WIDTH),
            stored: stored_ids,
            matched: RoaringTreemap::new(),
        });
        Ok(Some(Self { target, stored: Arc::new(StoredRows(ids)), unlisted }))
    }

    /// Receives the states of unchanged rows.
    pub fn note(&mut self, db: &mut Db, states: Rows) -> Result<()> {
        let Some(unlisted) = &mut self.unlisted else {
            return db.insert_present(&self.target.workspace.state, &["_id", "_target", "_state", "_load"], &states);
        };
        unlisted.count += states.len() as u64;
        for state in states.iter() {
            unlisted.matched.insert(state.integer(1)?.cast_unsigned());
        }
        if self.target.plan.is_referred_to { unlisted.states.append(states) } else { Ok(()) }
    }

    pub fn into_unlisted(self) -> Option<OmittedRows> {
        self.unlisted.filter(|unlisted| unlisted.count > 0)
    }
}
