//! Marks loads as `loaded` in the ledger, once their rows are written.

use super::counts::MergeResult;
use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::store::ledger::{counts, loads, rejects};
use crate::value::time;

/// `no_undo` is the reason why the loads have no journal entry. `now` is the latest timestamp in any of their rows.
pub fn mark_loaded(
    db: &mut Db,
    finished: &mut [Load],
    merged: &MergeResult,
    no_undo: Option<&str>,
    now: i64,
) -> Result<()> {
    // A dry run has no commit at which a deferred constraint could fail.
    if db.is_dry_run()
        && let Some(reason) = db.with_savepoint(Db::deferred_constraint_violation, |_| false)?
    {
        return Err(Error::Data(reason));
    }
    for load in finished.iter_mut() {
        if load.retry_of.is_some() {
            rejects::close(db, load)?;
        }
        load.status = Status::Loaded;
        load.finished_at = Some(time::now().max(now));
    }
    let no_counts = TableCounts::new();
    let of_load = |load: &Load| match finished.len() {
        1 => (load.id, &merged.tables),
        _ => (load.id, merged.by_load.get(&load.id).unwrap_or(&no_counts)),
    };
    counts::save(db, finished.iter().map(of_load), no_undo)?;
    loads::save(db, finished.iter())
}
