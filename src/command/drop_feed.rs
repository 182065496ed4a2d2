//! The `drop` command, which removes a feed with its tables and ledger rows.

use super::status::open_existing;
use crate::destination::database::still_staging;
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::ledger::Feed;
use crate::store::removal::FeedRemoval;
use crate::store::stage;

#[derive(Debug)]
pub struct DroppedFeed {
    pub feed: String,
    /// The main tables, their histories and the staging tables, sorted.
    pub tables: Vec<String>,
    /// `false` if the tables were only listed.
    pub dropped: bool,
}

/// Only lists the tables, unless `is_confirmed` is set.
pub fn drop_feed(url: &DbUrl, name: &str, is_confirmed: bool) -> Result<DroppedFeed> {
    let Some(mut db) = open_existing(url)? else { return Err(unknown_feed(name, Vec::new())) };
    db.locked(Lock::Feed(name), |db| {
        let mut feed = Feed::named(name);
        feed.find(db)?;
        if feed.id == 0 {
            return Err(unknown_feed(name, Feed::names(db)?.into_values().collect()));
        }
        let removal = FeedRemoval::plan(db, &feed)?;
        if is_confirmed {
            check_idle(db, &feed)?;
            removal.run(db)?;
        }
        let mut tables: Vec<String> =
            removal.tables.into_iter().filter(|table| !table.starts_with("xmlstage_")).collect();
        tables.sort();
        Ok(DroppedFeed { feed: name.to_owned(), tables, dropped: is_confirmed })
    })
}

fn check_idle(db: &mut Db, feed: &Feed) -> Result<()> {
    let reason = match stage::recover(db, feed)? {
        Some(load_id) => still_staging(db, load_id)?,
        None if db.is_held(Lock::Sync(&feed.name))? => "a sync of it is running".to_owned(),
        None => return Ok(()),
    };
    Err(Error::Usage(format!("the feed {} cannot be dropped, since {reason}", feed.name)))
}

fn unknown_feed(name: &str, mut known: Vec<String>) -> Error {
    known.sort();
    let nearest = suggestion(name, known.iter().map(String::as_str));
    let hint = if nearest.is_empty() { "; xmlstage status shows the feed of each load".to_owned() } else { nearest };
    Error::Usage(format!("there is no feed {}{hint}", Quoted(name)))
}
