//! Removes a feed: the tables that xmlstage has made for it, and all that the ledger knows of it.
//! The caller holds the feed's lock.

use std::collections::BTreeMap;

use super::journal::shadow;
use super::ledger::{self, Feed, old_rows};
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::engine::Placement;

/// The ledger's tables whose rows name a load, and those whose rows name a feed.
const BY_LOAD: [&str; 6] = ["rejects", "merges", "chunks", "appended", "counts", "members"];
const BY_FEED: [&str; 10] =
    ["journal", "watermarks", "versions", "pairs", "reject_keys", "mappings", "loads", "settings", "catalog", "tables"];

pub struct Removal<'a> {
    feed: &'a Feed,
    /// Each before those that it refers to.
    pub tables: Vec<String>,
}

impl<'a> Removal<'a> {
    /// Refuses if another table refers to one of the feed's, since that one would be changed or left dangling.
    pub fn plan(db: &mut Db, feed: &'a Feed) -> Result<Self> {
        let mut referrers: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for name in own_tables(db, feed)? {
            let others = db.referrers(&TableName::parse(&name))?.into_iter().map(|other| other.table);
            referrers.insert(name.clone(), others.filter(|other| *other != name).collect());
        }
        for (name, others) in &referrers {
            if let Some(other) = others.iter().find(|&other| !referrers.contains_key(other)) {
                return Err(Error::Usage(format!(
                    "the feed {} cannot be dropped, since a foreign key of {other} refers to its table {name}; drop that key first",
                    feed.name
                )));
            }
        }
        let mut tables = Vec::new();
        while !referrers.is_empty() {
            let is_free = |others: &Vec<String>| others.iter().all(|other| !referrers.contains_key(other));
            let free: Vec<String> =
                referrers.iter().filter(|(_, others)| is_free(others)).map(|(name, _)| name.clone()).collect();
            if free.is_empty() {
                return Err(Error::Usage(format!(
                    "the tables of the feed {} refer to one another in a circle; drop a foreign key first",
                    feed.name
                )));
            }
            referrers.retain(|name, _| !free.contains(name));
            tables.extend(free);
        }
        Ok(Self { feed, tables })
    }

    /// All at once where the engine can. Elsewhere the ledger goes last, so that running it again finishes the job.
    pub fn run(&self, db: &mut Db) -> Result<()> {
        let drops: Vec<String> =
            self.tables.iter().map(|name| format!("DROP TABLE IF EXISTS {}", TableName::parse(name).sql())).collect();
        if db.engine.abilities().has_transactional_ddl {
            return db.transaction(|db| db.execute_all(&drops).and_then(|()| self.forget(db)));
        }
        db.execute_all(&drops)?;
        db.transaction(|db| self.forget(db))
    }

    fn forget(&self, db: &mut Db) -> Result<()> {
        let id = self.feed.id;
        old_rows::forget(db, &format!("SELECT id FROM xmlstage_journal WHERE feed_id = {id}"))?;
        for table in BY_LOAD {
            db.execute(&format!(
                "DELETE FROM xmlstage_{table} WHERE load_id IN (SELECT id FROM xmlstage_loads WHERE feed_id = {id})"
            ))?;
        }
        for table in BY_FEED {
            db.execute(&format!("DELETE FROM xmlstage_{table} WHERE feed_id = {id}"))?;
        }
        db.execute(&format!("DELETE FROM xmlstage_feeds WHERE id = {id}")).map(drop)
    }
}

fn own_tables(db: &mut Db, feed: &Feed) -> Result<Vec<String>> {
    let prefixes = [shadow::prefix(feed.id), format!("xmlstage_work_{}_", feed.id)];
    let is_internal = |name: &String| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let mut names: Vec<String> = db.table_names()?.into_iter().filter(is_internal).collect();
    for (name, _) in ledger::owners(db)?.into_iter().filter(|(_, owner)| *owner == feed.name) {
        // A table of ours may have been dropped, and its name taken by one of the user's.
        let table = TableName::parse(&name);
        let is_ours =
            db.describe(&table)?.is_some_and(|part| part.column("_id").is_some() && part.column("_load_id").is_some());
        if is_ours && db.placement(&table)? != Placement::LaterWithOtherLedger {
            names.push(name);
        }
    }
    Ok(names)
}
