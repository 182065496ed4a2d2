//! The `merge` command.

use super::status::open_existing;
use crate::destination::database::Merger;
use crate::error::Result;
use crate::ingest::Report;
use crate::sql::engine::DbUrl;
use crate::store::journal;
use crate::store::ledger::Feed;

/// Merges every feed's staged loads, or those of the feed with this name.
pub fn merge_all(url: &DbUrl, name: Option<&str>, report: &mut Report) -> Result<()> {
    let Some(mut db) = open_existing(url)? else { return Ok(()) };
    let mut merger = Merger::default();
    for feed in Feed::with_pending_loads(&mut db)?.iter().filter(|feed| name.is_none_or(|name| name == *feed)) {
        merger.merge_feed(&mut db, &mut Feed::named(feed), None, &[], report)?;
    }
    journal::purge_all_feeds(&mut db);
    Ok(())
}
