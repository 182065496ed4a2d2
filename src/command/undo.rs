//! The `undo` command, which reverts a load.

use serde::Serialize;

use super::status::{feed_name, find_load, open_load};
use crate::changes::TableCounts;
use crate::error::{Error, Result};
use crate::sql::db::Lock;
use crate::sql::engine::DbUrl;
use crate::store::journal::{self, UndoOptions};
use crate::store::ledger::{Feed, counts};

#[derive(Debug, Serialize)]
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
    let (mut db, load) = open_load(url, load_id)?;
    let no_feed = || Error::Usage(format!("{} cannot be undone, since it has failed", load.title()));
    let name = feed_name(&mut db, &load)?.ok_or_else(no_feed)?;
    let mut feed = Feed::named(&name);
    feed.find(&mut db)?;
    let involved = journal::feeds_involved(&mut db, &feed, load_id)?;
    // The feeds are locked in name order, so that two undos cannot deadlock. The locks end with the connection.
    involved.iter().try_for_each(|name| db.lock(Lock::Feed(name)))?;
    feed.refresh(&mut db)?;
    let load = find_load(&mut db, load_id)?;
    let loads = journal::undo(&mut db, &feed, &load, options)?;
    let ids: Vec<i64> = loads.iter().map(|load| load.id).collect();
    let mut counts = counts::of_loads(&mut db, &ids)?;
    let mut tables = TableCounts::new();
    for (table, table_counts) in ids.iter().rev().filter_map(|id| counts.remove(id)).flat_map(|load| load.tables) {
        *tables.entry(table).or_default() += table_counts;
    }
    let loads = loads.into_iter().map(|load| UndoneLoad { id: load.id, file_name: load.file_name }).collect();
    Ok(Undone { loads, tables })
}
