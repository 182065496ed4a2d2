//! Picks out the delivered rows that are stored just as they are, so that they need no place in the work table.
//!
//! It holds the checksums of so many stored rows in memory. Rows that it does not know go the long way.
//!
//! Where it knows every stored row of a large delivery's table, the state table does not hear of the unchanged ones
//! either. The database is told the few stored rows that are *left* instead.

use std::sync::Arc;

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use super::duplicates::MAX_KEYS;
use crate::error::Result;
use crate::rows::STATE_WIDTH;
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
    unlisted: Option<Unlisted>,
}

/// The unchanged rows that the state table does not have.
pub struct Unlisted {
    pub count: u64,
    /// What it would hold of them, if a later table needs to know.
    pub states: Spool,
    /// The ids of all stored rows, and of those among them that these are.
    stored: RoaringTreemap,
    met: RoaringTreemap,
}

impl Unlisted {
    /// Comes once all rows have been sifted.
    pub fn list_rows_left(&self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let mut ids = Rows::new(1);
        for id in &self.stored - &self.met {
            ids.push(id.cast_signed().into());
        }
        db.insert(&target.scratch.left, &["_id"], &ids)?;
        db.analyze(&target.scratch.left.first()?.name, &["_id"])
    }
}

/// The ids of stored rows, by their fingerprints. Small maps fit into the memory that earlier tables have freed, where
/// one large one would come on top of it.
pub struct StoredRows([FxHashMap<Fingerprint, i64>; SHARDS]);

impl StoredRows {
    /// The one with a checksum, and for a child with this parent and this place under it.
    #[inline]
    pub fn find(&self, hash: [u8; 32], parent: Value<'_>, position: Value<'_>) -> Option<i64> {
        let own = fingerprint(hash, parent, position);
        self.0[shard(own)].get(&own).copied()
    }
}

/// Half of a row's checksum, moved by the row's parent and its place under it.
type Fingerprint = [u64; 2];

#[inline]
fn fingerprint(hash: [u8; 32], parent: Value<'_>, position: Value<'_>) -> Fingerprint {
    let words = hash.as_chunks().0;
    let word =
        |index: usize, offset: Value<'_>| u64::from_le_bytes(words[index]) ^ offset.as_integer().unwrap_or(0) as u64;
    [word(0, parent), word(1, position)]
}

fn shard(fingerprint: Fingerprint) -> usize {
    (fingerprint[0] ^ fingerprint[1]) as usize % SHARDS
}

impl<'a> Unchanged<'a> {
    /// `None` if it would not pay, or the checksums do not tell.
    pub fn read(db: &mut Db, job: &Job<'_>, target: &'a Target<'a>) -> Result<Option<Self>> {
        if !target.strategy.shortcuts.sifts_unchanged
            || target.link.as_ref().is_some_and(|link| link.column_type != BigInt)
        {
            return Ok(None);
        }
        let delivered = job.delivery.rows_for(target.plan)?;
        let stored = db.count_up_to(&target.plan.name, STORED_PER_DELIVERED * delivered + 1)?;
        // Among more rows duplicates cannot be ruled out, unless each parent has keys of its own.
        if stored > STORED_PER_DELIVERED * delivered || (delivered >= MAX_KEYS as u64 && target.link.is_none()) {
            return Ok(None);
        }
        let column = |name: &str| target.table.at("m", name);
        let family = ["_parent_id", "_pos"].map(|name| target.link.as_ref().map_or("0".to_owned(), |_| column(name)));
        let hash = match target.table.column("_deleted_at") {
            Some(_) => format!("CASE WHEN {} IS NULL THEN {} END", column("_deleted_at"), column("_hash")),
            None => column("_hash"),
        };
        let sql =
            format!("SELECT m._id, {hash}, {} FROM {} LIMIT {MAX_ROWS}", family.join(", "), target.table.joined("m"));
        let (mut all, mut count) = (RoaringTreemap::new(), 0);
        let room = stored.min(MAX_ROWS) as usize / SHARDS;
        let mut ids = [(); SHARDS].map(|()| FxHashMap::with_capacity_and_hasher(room, Default::default()));
        db.query(&sql, &[BigInt, Checksum, BigInt, BigInt], &mut |page| {
            count += page.len() as u64;
            all.extend(page.iter().map(|row| row.integer(0).cast_unsigned()));
            for row in page.iter() {
                if let Some(hash) = row.get(1).as_array() {
                    let own = fingerprint(hash, row.get(2), row.get(3));
                    ids[shard(own)].insert(own, row.integer(0));
                }
            }
            Ok(())
        })?;
        let unlisted = (count < MAX_ROWS && !target.scratch.left.parts.is_empty()).then(|| Unlisted {
            count: 0,
            states: Spool::new(STATE_WIDTH),
            stored: all,
            met: RoaringTreemap::new(),
        });
        Ok(Some(Self { target, stored: Arc::new(StoredRows(ids)), unlisted }))
    }

    /// Takes the states of the rows that are stored just so.
    pub fn note(&mut self, db: &mut Db, states: Rows) -> Result<()> {
        let Some(unlisted) = &mut self.unlisted else {
            return db.insert(&self.target.scratch.state, &["_id", "_target", "_state", "_load"], &states);
        };
        unlisted.count += states.len() as u64;
        unlisted.met.extend(states.iter().map(|state| state.integer(1).cast_unsigned()));
        if self.target.plan.is_referred_to { unlisted.states.append(states) } else { Ok(()) }
    }

    pub fn into_unlisted(self) -> Option<Unlisted> {
        self.unlisted.filter(|unlisted| unlisted.count > 0)
    }
}
