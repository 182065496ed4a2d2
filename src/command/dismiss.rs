//! `rejects --dismiss`, which closes a load's rejected records without loading them.

use super::status::{feed_name, find_load, open_load};
use crate::error::{Error, Result};
use crate::load::{Load, Status};
use crate::sql::db::Lock;
use crate::sql::engine::DbUrl;
use crate::store::ledger::{self, Feed, loads, reject_keys, rejects};
use crate::store::stage;

/// Returns the number of records that were open.
pub fn dismiss_rejects(url: &DbUrl, load_id: i64) -> Result<u64> {
    let (mut db, found) = open_load(url, load_id)?;
    let name = feed_name(&mut db, &found)?.ok_or_else(|| not_loaded(&found))?;
    ledger::migrate(&mut db)?;
    db.locked(Lock::Feed(&name), |db| {
        let mut feed = Feed::named(&name);
        feed.refresh(db)?;
        let load = find_load(db, load_id)?;
        if load.status != Status::Loaded {
            return Err(not_loaded(&load));
        }
        // An unmerged load may be a retry of these records.
        let staged = loads::with_status(db, feed.id, Status::Staged, 1)?.first().map(|staged| staged.id);
        if let Some(unmerged) = stage::recover(db, &feed)?.or(staged) {
            return Err(Error::Usage(format!(
                "load {unmerged} of the feed {name} is not merged yet; merge or discard it before dismissing rejects"
            )));
        }
        db.transaction(|db| {
            reject_keys::delete(db, feed.id, rejects::original_and_retries(&load)?, None)?;
            rejects::dismiss(db, &load)
        })
    })
}

fn not_loaded(load: &Load) -> Error {
    let status = load.status.name();
    Error::Usage(format!("{} is {status}, and only the rejects of a merged load can be dismissed", load.title()))
}
