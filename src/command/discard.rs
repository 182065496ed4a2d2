//! Ends a staged load as `failed`: when its merge is refused, and for `discard`.

use super::status::{feed_name, find_load, open_load};
use super::{FileReport, Report};
use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::store::db::{Db, Lock};
use crate::store::engine::DbUrl;
use crate::store::ledger::{Feed, Load, Status, loads, reject_keys, rejects};
use crate::store::merge;
use crate::store::stage;

/// Stores a load that has been set to `failed`. The caller holds the feed's lock.
pub fn record_failure(db: &mut Db, feed: &Feed, load: &mut Load) -> Result<()> {
    let was_begun = db.transaction(|db| {
        let was_begun = merge::abandon(db, feed, load.id)?;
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
    if was_begun || is_first { merge::drop_change_sets(db, feed) } else { Ok(()) }
}

/// The `discard` command.
pub fn discard(url: &DbUrl, load_id: i64, report: &mut Report) -> Result<()> {
    let (mut db, found) = open_load(url, load_id)?;
    let name = feed_name(&mut db, &found)?.ok_or_else(|| not_staged(&found))?;
    db.locked(Lock::Feed(&name), |db| {
        let mut feed = Feed::named(&name);
        feed.refresh(db)?;
        let was_staging = find_load(db, load_id)?.status == Status::Staging;
        stage::recover(db, &feed)?;
        let mut load = find_load(db, load_id)?;
        match load.status {
            Status::Staged => {
                load.fail(Violation::new("discarded", "the load was discarded").of_load().into());
                record_failure(db, &feed, &mut load)?;
                stage::clear_failed(db, &feed, &[load.id])?;
                loads::mark_cleared(db, &[load.id])?;
            }
            // Its process had died.
            Status::Failed if was_staging => {}
            _ => return Err(not_staged(&load)),
        }
        report.files.push(FileReport::of(&load));
        Ok(())
    })
}

fn not_staged(load: &Load) -> Error {
    Error::Usage(match load.status {
        Status::Staging => format!("{} is still being staged; stop the process that stages it", load.title()),
        status => format!("{} is {}, and only a staged load can be discarded", load.title(), status.name()),
    })
}
