//! Revokes access to the ledger, staging, journal and history tables from roles that may not read the main tables.
//!
//! No state is kept: each call checks the current grants, so it also covers tables that an earlier release created
//! and grants that were added since. If no other role has a grant, a call costs one catalog query.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::footprint::{self, Footprint};
use super::ledger::{self, Feed};
use super::table_names::{internal_prefixes, staging_parts};
use crate::error::Result;
use crate::sql::Sql;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::{Grant, Privileges};
use crate::table::{StoredTable, TableName};

/// The ledger's tables that hold only names and counts.
const PUBLIC_TABLES: [&str; 5] =
    ["xmlstage_migrations", "xmlstage_counters", "xmlstage_feeds", "xmlstage_tables", "xmlstage_counts"];
/// The columns of `xmlstage_loads` that quote a file's values. The others stay readable, for lineage and monitoring.
const PRIVATE_LOAD_COLUMNS: [&str; 2] = ["reason", "problems"];

/// Whose values a table holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum TableContents {
    /// A table of the ledger, which all feeds share.
    Ledger,
    /// Staging, the mapped log, a shadow or a work table of the feed with this name.
    Copies(String),
    /// The history of this table.
    History(TableName),
}

/// Whether a grant is kept. `reads_sources` is true if its role can read every main table that `contents` come from.
fn is_grant_kept(grant: &Grant, contents: &TableContents, reads_sources: bool) -> bool {
    // A default privilege would outlast a later REVOKE on the main table, so only a role that loads keeps one.
    let is_entitled = reads_sources && (grant.role_writes_ledger || !grant.is_default);
    match contents {
        TableContents::Copies(_) => is_entitled,
        // Logins that load different feeds cannot work without the ledger that they were given to share.
        TableContents::Ledger => {
            is_entitled || (!grant.is_default && grant.role_writes_ledger && grant.role_creates_tables)
        }
        // A history is there to be queried, so an explicit grant is respected.
        TableContents::History(_) => reads_sources || !grant.is_default,
    }
}

/// Reviews the grants on the ledger and on the tables of every feed.
pub fn restrict_all(db: &mut Db) -> Result<()> {
    restrict(db, None, None)
}

/// Reviews the grants on a feed's tables, which may just have been created.
pub fn restrict_feed(db: &mut Db, feed: &Feed) -> Result<()> {
    restrict(db, Some(feed), None)
}

/// Reviews the grants on one of a feed's tables, before its first row is written.
pub fn restrict_table(db: &mut Db, feed: &Feed, table: &StoredTable) -> Result<()> {
    let parts: Vec<TableName> = table.parts.iter().map(|part| part.name.clone()).collect();
    restrict(db, Some(feed), Some(&parts))
}

fn restrict(db: &mut Db, feed: Option<&Feed>, only: Option<&[TableName]>) -> Result<()> {
    // No other session sees what a dry run writes.
    if db.is_dry_run() {
        return Ok(());
    }
    let Some(privileges) = db.engine.privileges() else { return Ok(()) };
    let grants = privileges.grants(db, only)?;
    if grants.is_empty() {
        return Ok(());
    }
    let inventory = Inventory::read(db, feed)?;
    let mut unreadable: HashMap<(&str, &TableContents), Option<TableName>> = HashMap::new();
    let mut statements = Vec::new();
    let mut warnings = BTreeSet::new();
    for grant in &grants {
        let Some(contents) = inventory.contents_of(&grant.table) else { continue };
        let unreadable_table = match unreadable.entry((&grant.role, contents)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(privileges.first_unreadable(db, &grant.role, &inventory.sources(contents))?)
            }
        };
        if is_grant_kept(grant, contents, unreadable_table.is_none()) {
            continue;
        }
        statements.extend(revocation(db, privileges, grant)?);
        if let Some(table) = unreadable_table
            && (grant.role_writes_ledger || !grant.is_default)
        {
            warnings.insert(format!(
                "the role {} may not read {table}, so it has lost its privileges on xmlstage's copies of those values",
                grant.role
            ));
        }
    }
    if !statements.is_empty() {
        // Two REVOKEs on one table at once would fail.
        db.locked(Lock::Ledger, |db| db.change_schema(&statements))?;
    }
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

fn revocation(db: &mut Db, privileges: &dyn Privileges, grant: &Grant) -> Result<Vec<Sql>> {
    let keeps_columns = grant.table.name == "xmlstage_loads" && grant.includes_select;
    let loads = if keeps_columns { db.describe(&grant.table)? } else { None };
    let columns = loads.iter().flat_map(|part| &part.columns).map(|column| column.name.as_str());
    let kept: Vec<&str> = columns.filter(|name| !PRIVATE_LOAD_COLUMNS.contains(name)).collect();
    Ok(privileges.revoke(grant, &kept))
}

/// The tables of one feed, or of all feeds and the ledger.
#[derive(Default)]
struct Inventory {
    /// Keyed by table name, which has a schema only if the feed file gives one.
    named: HashMap<TableName, TableContents>,
    /// Keyed by the name prefix of a feed's shadow tables or work tables.
    prefixed: Vec<(String, TableContents)>,
    /// Keyed by feed name.
    main_tables: IndexMap<String, Vec<TableName>>,
}

impl Inventory {
    fn read(db: &mut Db, only: Option<&Feed>) -> Result<Self> {
        let owners = ledger::owners(db)?;
        let mut inventory = Self::default();
        if let Some(feed) = only {
            let footprints = footprint::of_feeds(db, &sql!("s.feed_id = {}", feed.id))?;
            inventory.add_feed(feed, footprints.get(&feed.name), &owners);
            return Ok(inventory);
        }
        let footprints = footprint::of_feeds(db, &sql!("1 = 1"))?;
        for name in Feed::names(db)?.values() {
            let mut feed = Feed::named(name);
            feed.refresh(db)?;
            inventory.add_feed(&feed, footprints.get(name), &owners);
        }
        for name in db.engine.ledger_tables().into_iter().filter(|name| !PUBLIC_TABLES.contains(name)) {
            inventory.named.insert(TableName::plain(name), TableContents::Ledger);
        }
        Ok(inventory)
    }

    /// `owners` maps each managed table to its feed.
    fn add_feed(&mut self, feed: &Feed, footprint: Option<&Footprint>, owners: &HashMap<String, String>) {
        let copies = TableContents::Copies(feed.name.clone());
        let is_owned = |name: &TableName| owners.get(&name.to_string()) == Some(&feed.name);
        self.named.extend(staging_parts(feed, is_owned).into_iter().map(|part| (part, copies.clone())));
        self.prefixed.extend(internal_prefixes(feed).map(|prefix| (prefix, copies.clone())));

        let mut main_tables: Vec<TableName> =
            footprint.iter().flat_map(|footprint| footprint.written.clone()).collect();
        for table in &main_tables {
            let history = table.with_suffix("_history");
            if is_owned(&history) && !main_tables.contains(&history) {
                self.named.insert(history, TableContents::History(table.clone()));
            }
        }
        let managed = owners.keys().map(|name| TableName::parse(name)).filter(is_owned);
        main_tables.extend(managed.filter(|name| !self.named.contains_key(name)));
        self.main_tables.insert(feed.name.clone(), main_tables);
    }

    /// `None` for a main table, and for any other table whose grants are left alone.
    fn contents_of(&self, table: &TableName) -> Option<&TableContents> {
        let by_prefix = || self.prefixed.iter().find(|(prefix, _)| table.name.starts_with(prefix));
        let by_name = self.named.get(table).or_else(|| self.named.get(&TableName::plain(&table.name)));
        by_name.or_else(|| by_prefix().map(|(_, contents)| contents))
    }

    fn sources(&self, contents: &TableContents) -> Vec<TableName> {
        match contents {
            TableContents::Ledger => self.main_tables.values().flatten().cloned().collect(),
            TableContents::Copies(feed) => self.main_tables.get(feed).cloned().unwrap_or_default(),
            TableContents::History(table) => vec![table.clone()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grant_is_kept_only_if_needed_or_explicit() {
        let contents = [
            TableContents::Copies("feed".to_owned()),
            TableContents::Ledger,
            TableContents::History(TableName::plain("t")),
        ];
        // The role, whether its grant is a default one, whether it reads the main tables, and the three answers.
        let cases = [
            ("reader", true, true, [false, false, true]),
            ("reader", true, false, [false, false, false]),
            ("reader", false, true, [true, true, true]),
            ("reader", false, false, [false, false, true]),
            ("writer", false, false, [false, false, true]),
            ("loader", true, true, [true, true, true]),
            ("loader", true, false, [false, false, false]),
            ("loader", false, false, [false, true, true]),
        ];
        for (role, is_default, reads_sources, expected) in cases {
            let grant = Grant {
                table: TableName::plain("t"),
                role: role.to_owned(),
                includes_select: true,
                is_default,
                role_writes_ledger: role != "reader",
                role_creates_tables: role == "loader",
            };
            let found = contents.each_ref().map(|contents| is_grant_kept(&grant, contents, reads_sources));
            assert_eq!(found, expected, "{role} {is_default} {reads_sources}");
        }
    }
}
