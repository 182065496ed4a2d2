//! Removes a feed: drops its managed tables, and deletes its rows from the ledger.
//! The caller holds the feed's lock.

use std::collections::BTreeMap;

use super::facts::FactColumn;
use super::ledger::{self, Feed, old_rows};
use super::table_names::internal_prefixes;
use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::sql::engine::SchemaPosition;
use crate::table::TableName;

/// The ledger's tables whose rows name a load, and those whose rows name a feed.
const BY_LOAD: [&str; 8] = ["runs", "replays", "rejects", "merges", "chunks", "appended", "counts", "members"];
const BY_FEED: [&str; 11] = [
    "journal",
    "watermarks",
    "versions",
    "observations",
    "pairs",
    "reject_keys",
    "mappings",
    "loads",
    "settings",
    "catalog",
    "tables",
];

pub struct FeedRemoval<'a> {
    feed: &'a Feed,
    /// In drop order: a table comes before the tables that it references.
    pub tables: Vec<String>,
}

impl<'a> FeedRemoval<'a> {
    /// Fails if an outside table references a table of the feed, since its rows would be changed or left dangling.
    pub fn plan(db: &mut Db, feed: &'a Feed) -> Result<Self> {
        let mut referrers: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for name in managed_tables(db, feed)? {
            let others = db.referrers(&TableName::parse(&name))?.into_iter().map(|other| other.table);
            if !internal_prefixes(feed).iter().any(|prefix| name.starts_with(prefix)) {
                refuse_if_facts_follow(db, feed, &name)?;
            }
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
            let is_unreferenced = |others: &Vec<String>| others.iter().all(|other| !referrers.contains_key(other));
            let unreferenced: Vec<String> =
                referrers.iter().filter(|(_, others)| is_unreferenced(others)).map(|(name, _)| name.clone()).collect();
            if unreferenced.is_empty() {
                return Err(Error::Usage(format!(
                    "the tables of the feed {} refer to one another in a circle; drop a foreign key first",
                    feed.name
                )));
            }
            referrers.retain(|name, _| !unreferenced.contains(name));
            tables.extend(unreferenced);
        }
        Ok(Self { feed, tables })
    }

    /// Atomic where DDL is transactional. Elsewhere the ledger is cleared last, so that a rerun finishes the job.
    pub fn run(&self, db: &mut Db) -> Result<()> {
        let drops: Vec<Sql> =
            self.tables.iter().map(|name| sql!("DROP TABLE IF EXISTS {}", TableName::parse(name))).collect();
        if db.engine.capabilities().has_transactional_ddl {
            return db.transaction(|db| db.execute_all(&drops).and_then(|()| self.clear_ledger(db)));
        }
        db.execute_all(&drops)?;
        db.transaction(|db| self.clear_ledger(db))
    }

    fn clear_ledger(&self, db: &mut Db) -> Result<()> {
        let id = self.feed.id;
        old_rows::delete_entries(db, &sql!("SELECT id FROM xmlstage_journal WHERE feed_id = {id}", id))?;
        let loads = sql!("SELECT id FROM xmlstage_loads WHERE feed_id = {id}", id);
        db.execute_all(
            &BY_LOAD.map(|table| sql!("DELETE FROM xmlstage_{table} WHERE load_id IN ({loads})", table, loads)),
        )?;
        db.execute_all(&BY_FEED.map(|table| sql!("DELETE FROM xmlstage_{table} WHERE feed_id = {id}", table, id)))?;
        db.execute(&sql!("DELETE FROM xmlstage_feeds WHERE id = {id}", id))?;
        Ok(())
    }
}

fn managed_tables(db: &mut Db, feed: &Feed) -> Result<Vec<String>> {
    let prefixes = internal_prefixes(feed);
    let is_internal = |name: &String| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let mut names: Vec<String> = db.table_names()?.into_iter().filter(is_internal).collect();
    for (name, _) in ledger::owners(db)?.into_iter().filter(|(_, owner)| *owner == feed.name) {
        // A managed table may have been dropped, and its name reused for a user table.
        let table = TableName::parse(&name);
        let is_managed =
            db.describe(&table)?.is_some_and(|part| part.column("_id").is_some() && part.column("_load_id").is_some());
        if is_managed && db.schema_position(&table)? != SchemaPosition::LaterWithOtherLedger {
            names.push(name);
        }
    }
    Ok(names)
}

/// A dimension that is loaded again gives its ids to other keys, so the facts would join the wrong rows.
fn refuse_if_facts_follow(db: &mut Db, feed: &Feed, dimension: &str) -> Result<()> {
    for fact in FactColumn::all_of(db, &TableName::parse(dimension))? {
        let is_dropped_too = ledger::owners(db)?.get(&fact.name.to_string()) == Some(&feed.name);
        if !is_dropped_too && db.count_up_to(&fact.name, 1)? > 0 {
            return Err(Error::Usage(format!(
                "the feed {} cannot be dropped, since the rows of {} point at versions of {dimension}; remove them first",
                feed.name, fact.name
            )));
        }
    }
    Ok(())
}
