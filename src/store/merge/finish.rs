//! The ledger's entry for loads whose rows are written.

use crate::error::Result;
use crate::store::db::Db;
use crate::store::ledger::{Load, Status, loads, rejects};
use crate::value::time;

/// `now` is the latest time that any of their rows has.
pub fn mark_loaded(db: &mut Db, merged: &mut [Load], now: i64) -> Result<()> {
    for load in merged.iter_mut() {
        if load.retry_of.is_some() {
            rejects::close(db, load)?;
        }
        (load.status, load.finished_at) = (Status::Loaded, Some(time::now().max(now)));
    }
    loads::save(db, merged.iter())
}
