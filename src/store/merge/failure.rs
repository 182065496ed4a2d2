//! Records that a staged load has failed.

use super::chunks::{abandon, drop_change_sets};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::{Feed, loads, reject_keys, rejects};

/// Stores a load that has been set to `failed`. The caller holds the feed's lock.
pub fn record_failure(db: &mut Db, feed: &Feed, load: &mut Load) -> Result<()> {
    let had_chunks = db.transaction(|db| {
        let had_chunks = abandon(db, feed, load.id)?;
        if had_chunks {
            let mut problems = load.problems.clone();
            if let Some(first) = problems.listed.first_mut() {
                first.violation.message += "; the load is in chunks, so its deletes and any earlier chunks stay \
                                            until the file is loaded again, which adds no row twice";
            }
            load.fail(problems);
            reject_keys::delete(db, feed.id, Sql::of(load.id), None)?;
        }
        rejects::delete(db, &[load.id])?;
        loads::save(db, [&*load].into_iter())?;
        Ok(had_chunks)
    })?;
    // Only the first staged load can have a merge under way, so the scratch tables hold that load's change set.
    let is_first = loads::with_status(db, feed.id, Status::Staged, 1)?.first().is_none_or(|next| next.id > load.id);
    if had_chunks || is_first { drop_change_sets(db, feed) } else { Ok(()) }
}
