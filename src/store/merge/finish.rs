//! The ledger's entries for loads whose rows are written.

use super::counts::Merged;
use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::store::ledger::{counts, loads, rejects};
use crate::value::time;

/// `no_undo` says why they have no entry in the journal. `now` is the latest time that any of their rows has.
pub fn mark_loaded(db: &mut Db, done: &mut [Load], merged: &Merged, no_undo: Option<&str>, now: i64) -> Result<()> {
    // A dry run has no commit to refuse it.
    if db.is_dry_run()
        && let Some(reason) = db.tentatively(Db::deferred_refusal, |_| false)?
    {
        return Err(Error::Data(reason));
    }
    for load in done.iter_mut() {
        if load.retry_of.is_some() {
            rejects::close(db, load)?;
        }
        (load.status, load.finished_at) = (Status::Loaded, Some(time::now().max(now)));
    }
    let none = TableCounts::new();
    let of_load = |load: &Load| match done.len() {
        1 => (load.id, &merged.tables),
        _ => (load.id, merged.by_load.get(&load.id).unwrap_or(&none)),
    };
    counts::save(db, done.iter().map(of_load), no_undo)?;
    loads::save(db, done.iter())
}
