//! Records that a staged load has failed.

use super::chunks::{abandon, drop_change_sets};
use crate::error::Result;
use crate::load::{Load, Status};
use crate::sql::db::Db;
use crate::store::ledger::{Feed, loads, reject_keys, rejects};

/// Stores a load that has been set to `failed`. The caller holds the feed's lock.
pub fn record_failure(db: &mut Db, feed: &Feed, load: &mut Load) -> Result<()> {
    let was_begun = db.transaction(|db| {
        let was_begun = abandon(db, feed, load.id)?;
        if was_begun {
            let mut problems = load.problems.clone();
            if let Some(first) = problems.listed.first_mut() {
                first.violation.message += "; the load is in chunks, so its deletes and any earlier chunks stay \
                                            until the file is loaded again, which adds no row twice";
            }
            load.fail(problems);
            reject_keys::forget(db, feed.id, &load.id.to_string(), None)?;
        }
        rejects::delete(db, &[load.id])?;
        loads::save(db, [&*load].into_iter())?;
        Ok(was_begun)
    })?;
    // Only the first staged load can have a merge under way, and its change set is in these tables.
    let is_first = loads::with_status(db, feed.id, Status::Staged, 1)?.first().is_none_or(|next| next.id > load.id);
    if was_begun || is_first { drop_change_sets(db, feed) } else { Ok(()) }
}
