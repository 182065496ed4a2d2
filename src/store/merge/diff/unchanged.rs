//! Recognises the delivered rows that equal their stored rows, so that they can skip the work table.
//!
//! If the delivery is large, the state table omits the unchanged rows too. The database instead gets the ids of the few
//! stored rows that no delivered row equals.

use std::sync::Arc;

use roaring::RoaringTreemap;

use super::duplicates::MAX_KEYS;
use super::stored_rows::{MAX_ROWS_IN_MEMORY, RowFingerprint, StoredRows, StoredRowsBuilder};
use crate::error::Result;
use crate::rows::STATE_WIDTH;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::NewIds;
use crate::store::merge::target::Target;
use crate::value::ColumnType::{BigInt, Checksum};
use crate::value::{Rows, Spool};

const IDS_PER_INSERT: usize = 100_000;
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
    /// How many stored rows no unchanged row has matched.
    pub fn unmatched_count(&self) -> u64 {
        self.stored.difference_len(&self.matched)
    }

    /// Writes the ids of the unmatched stored rows to the workspace. Call after all rows have been compared.
    pub fn write_unmatched_ids(&self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        let mut ids = Rows::new(1);
        for id in &self.stored - &self.matched {
            if ids.len() == IDS_PER_INSERT {
                db.insert(&target.workspace.unmatched, &["_id"], &ids.take())?;
            }
            ids.push(id.cast_signed().into());
        }
        db.insert(&target.workspace.unmatched, &["_id"], &ids)?;
        db.analyze(&target.workspace.unmatched.first()?.name, &["_id"])
    }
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
        // A set of scattered ids does not compress.
        let do_ids_fit = target.strategy.new_ids == NewIds::Allocated || stored < MAX_ROWS_IN_MEMORY;
        let mut unlisted = (do_ids_fit && !target.workspace.unmatched.parts.is_empty()).then(|| OmittedRows {
            count: 0,
            states: Spool::new(STATE_WIDTH),
            stored: RoaringTreemap::new(),
            matched: RoaringTreemap::new(),
        });
        let mut rows = StoredRowsBuilder::new(stored, MAX_ROWS_IN_MEMORY)?;
        db.query(&checksums_query(target), &[BigInt, Checksum, BigInt, BigInt], &mut |page| {
            for row in page.iter() {
                let id = row.integer(0)?;
                if let Some(unlisted) = &mut unlisted {
                    unlisted.stored.insert(id.cast_unsigned());
                }
                if let Some(hash) = row.get(1).as_array() {
                    rows.add(RowFingerprint::new(hash, row.get(2), row.get(3)), id)?;
                }
            }
            Ok(())
        })?;
        Ok(Some(Self { target, stored: Arc::new(rows.finish()?), unlisted }))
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
