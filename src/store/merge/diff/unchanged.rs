//! Picks out the delivered rows that are stored just as they are, so that they need no place in the work table.
//!
//! It holds the checksums of so many stored rows in memory. Rows that it does not know go the long way.

use rustc_hash::FxHashMap;

use super::duplicates::MAX_KEYS;
use crate::error::Result;
use crate::store::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::state::State;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work;
use crate::value::ColumnType::{BigInt, Checksum};
use crate::value::Row;
use crate::value::{Rows, Value};

/// About 26 MB.
const MAX_ROWS: u64 = 900_000;
const SHARDS: usize = 16;
/// Reading a table pays only if it has at most this many rows for each one delivered.
const STORED_PER_DELIVERED: u64 = 4;

pub struct Unchanged<'a> {
    target: &'a Target<'a>,
    /// Small maps fit into the memory that earlier tables have freed, where one large one would come on top of it.
    ids: Box<[FxHashMap<[u64; 2], i64>; SHARDS]>,
}

fn shard(fingerprint: [u64; 2]) -> usize {
    (fingerprint[0] ^ fingerprint[1]) as usize % SHARDS
}

/// Half of a row's checksum, moved by the row's parent and its place under it.
fn fingerprint(hash: Value<'_>, parent: i64, position: i64) -> Option<[u64; 2]> {
    let Value::Bytes(hash) = hash else { return None };
    let word = |start: usize, offset: i64| Some(u64::from_le_bytes(*hash.get(start..)?.first_chunk()?) ^ offset as u64);
    Some([word(0, parent)?, word(8, position)?])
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
        let sql = format!(
            "SELECT m._id, {}, {} FROM {} WHERE {} IS NULL LIMIT {MAX_ROWS}",
            column("_hash"),
            family.join(", "),
            target.table.joined("m"),
            target.table.at_or_null("m", "_deleted_at")
        );
        let room = stored.min(MAX_ROWS) as usize / SHARDS;
        let mut ids = [(); SHARDS].map(|()| FxHashMap::with_capacity_and_hasher(room, Default::default()));
        db.query(&sql, &[BigInt, Checksum, BigInt, BigInt], &mut |page| {
            for row in page.iter() {
                if let Some(own) = fingerprint(row.get(1), row.integer(2), row.integer(3)) {
                    ids[shard(own)].insert(own, row.integer(0));
                }
            }
            Ok(())
        })?;
        Ok(Some(Self { target, ids: Box::new(ids) }))
    }

    /// Moves the unchanged rows from `rows` to the state table. `settled` hears of each.
    pub fn sift(&self, db: &mut Db, rows: &mut Rows, settled: &mut impl FnMut(Row<'_>, State)) -> Result<()> {
        let mut states = Rows::new(4);
        rows.retain(|row| {
            let own = fingerprint(row.get(work::HASH), row.integer(work::PARENT), row.integer(work::POSITION));
            let id = own.filter(|_| row.integer(work::SKIP) == 0).and_then(|own| self.ids[shard(own)].get(&own));
            if let Some(&id) = id {
                states.push_row(&[
                    row.get(work::NUMBER),
                    (State::Unchanged as i64).into(),
                    id.into(),
                    row.get(work::LOAD),
                ]);
                settled(row, State::Unchanged);
            }
            id.is_none()
        });
        db.insert(&self.target.scratch.state, &["_id", "_state", "_target", "_load"], &states)
    }
}
