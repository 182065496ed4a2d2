//! The `undo` command, which reverts a load, and can `reload` the files that came after it.

mod batches;
mod files;
mod precheck;
mod reload;

use serde::Serialize;

pub use self::reload::undo_and_replay;
use super::status::{feed_name, find_load, open_load};
use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::load::Load;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::journal::{self, UndoOptions};
use crate::store::ledger::{Feed, counts, loads, replays};

#[derive(Debug, Default, Serialize)]
pub struct Undone {
    /// Newest first.
    pub loads: Vec<UndoneLoad>,
    /// The rows that the undone loads had changed in each table.
    pub tables: TableCounts,
}

#[derive(Debug, Serialize)]
pub struct UndoneLoad {
    pub id: i64,
    pub file_name: String,
}

pub fn undo(url: &DbUrl, load_id: i64, options: UndoOptions) -> Result<Undone> {
    let (mut db, feed, load) = open_locked(url, load_id)?;
    match replays::of_feed(&mut db, feed.id)? {
        Some(pending) if pending.undone_load_id == load_id && options.and_later => {
            return abandon_replay(&mut db, &feed, load_id, options);
        }
        Some(_) => {}
        // A replay that was killed before its undo has left its list, which this undo would otherwise put in force.
        None => replays::delete(&mut db, feed.id)?,
    }
    revert(&mut db, &feed, &load, options)
}

/// Ends an unfinished replay with the result of `--and-later`: no load after `load_id` is left.
fn abandon_replay(db: &mut Db, feed: &Feed, load_id: i64, options: UndoOptions) -> Result<Undone> {
    let since = loads::loaded_from(db, feed.id, load_id + 1)?;
    let undone = since.first().map(|first| revert(db, feed, first, options)).transpose()?;
    replays::delete(db, feed.id)?;
    tracing::warn!("the unfinished replay is given up, so load the later files yourself");
    Ok(undone.unwrap_or_default())
}

/// Opens the database, with the locks of the load's feed and of the feeds that its undo involves.
fn open_locked(url: &DbUrl, load_id: i64) -> Result<(Db, Feed, Load)> {
    let (mut db, load) = open_load(url, load_id)?;
    let no_feed = || Error::Usage(format!("{} cannot be undone, since it has failed", load.title()));
    let name = feed_name(&mut db, &load)?.ok_or_else(no_feed)?;
    let mut feed = Feed::named(&name);
    feed.find(&mut db)?;
    let involved = journal::feeds_involved(&mut db, &feed, load_id)?;
    // The feeds are locked in name order, so that two undos cannot deadlock.
    involved.iter().try_for_each(|name| db.keep_locked(Lock::Feed(name)))?;
    feed.refresh(&mut db)?;
    let load = find_load(&mut db, load_id)?;
    Ok((db, feed, load))
}

fn revert(db: &mut Db, feed: &Feed, load: &Load, options: UndoOptions) -> Result<Undone> {
    let loads = journal::undo(db, feed, load, options)?;
    let ids: Vec<i64> = loads.iter().map(|load| load.id).collect();
    let mut counts = counts::of_loads(db, &ids)?;
    let mut tables = TableCounts::new();
    for (table, table_counts) in ids.iter().rev().filter_map(|id| counts.remove(id)).flat_map(|load| load.tables) {
        *tables.entry(table).or_default() += table_counts;
    }
    let loads = loads.into_iter().map(|load| UndoneLoad { id: load.id, file_name: load.file_name }).collect();
    Ok(Undone { loads, tables })
}
