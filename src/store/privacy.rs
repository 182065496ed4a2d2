//! Keeps the values in the ledger, staging, the journal and histories from roles that may not read the main tables.
//!
//! No state is kept: each call judges the grants as they are now, so it also covers tables that an earlier release made
//! and grants that were given since. Where no other role has a grant, a call costs one query of the catalog.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::footprint::{self, Footprint};
use super::journal::shadow;
use super::ledger::{self, Feed};
use super::stage;
use crate::error::Result;
use crate::shape::table::{Table, TableName};
use crate::sql::db::{Db, Lock};
use crate::sql::engine::{Grant, Privileges};

/// The ledger's tables that hold only names and counts.
const PUBLIC_TABLES: [&str; 5] =
    ["xmlstage_migrations", "xmlstage_counters", "xmlstage_feeds", "xmlstage_tables", "xmlstage_counts"];
/// The columns of `xmlstage_loads` that quote a file's values. The others stay readable, for lineage and monitoring.
const PRIVATE_LOAD_COLUMNS: [&str; 2] = ["reason", "problems"];

/// Whose values a table holds.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Contents {
    /// A table of the ledger, which all feeds share.
    Ledger,
    /// Staging, the mapped log, a shadow or a work table of the feed with this name.
    Copies(String),
    /// The history of this table.
    History(TableName),
}

/// Whether a grant stays. `reads_sources` says that its role can read every table whose values are among the contents.
fn may_stay(grant: &Grant, contents: &Contents, reads_sources: bool) -> bool {
    // A default privilege would outlast a later REVOKE on the main table, so only a role that loads keeps one.
    let is_entitled = reads_sources && (grant.role_writes_ledger || !grant.is_default);
    match contents {
        Contents::Copies(_) => is_entitled,
        // Logins that load different feeds cannot work without the ledger that they were given to share.
        Contents::Ledger => is_entitled || (!grant.is_default && grant.role_writes_ledger && grant.role_creates_tables),
        // A history is there to be queried, so a chosen grant is respected.
        Contents::History(_) => reads_sources || !grant.is_default,
    }
}

/// Reviews the grants on the ledger and on the tables of every feed.
pub fn restrict_all(db: &mut Db) -> Result<()> {
    restrict(db, None, None)
}

/// Reviews the grants on a feed's tables, which may just have been made.
pub fn restrict_feed(db: &mut Db, feed: &Feed) -> Result<()> {
    restrict(db, Some(feed), None)
}

/// Reviews the grants on one of a feed's tables, before its first row is written.
pub fn restrict_table(db: &mut Db, feed: &Feed, table: &Table) -> Result<()> {
    let parts: Vec<TableName> = table.parts.iter().map(|part| part.name.clone()).collect();
    restrict(db, Some(feed), Some(&parts))
}

fn restrict(db: &mut Db, feed: Option<&Feed>, only: Option<&[TableName]>) -> Result<()> {
    // Nobody sees what a dry run writes.
    let Some(privileges) = db.engine.privileges().filter(|_| !db.is_dry_run()) else { return Ok(()) };
    let grants = privileges.grants(db, only)?;
    if grants.is_empty() {
        return Ok(());
    }
    let inventory = Inventory::read(db, feed)?;
    let mut unreadable: HashMap<(&str, &Contents), Option<TableName>> = HashMap::new();
    let mut statements = Vec::new();
    let mut warnings = BTreeSet::new();
    for grant in &grants {
        let Some(contents) = inventory.contents_of(&grant.table) else { continue };
        let barred_from = match unreadable.entry((&grant.role, contents)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(privileges.first_unreadable(db, &grant.role, &inventory.sources(contents))?)
            }
        };
        if may_stay(grant, contents, barred_from.is_none()) {
            continue;
        }
        statements.extend(revocation(db, privileges, grant)?);
        if let Some(table) = barred_from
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

fn revocation(db: &mut Db, privileges: &dyn Privileges, grant: &Grant) -> Result<Vec<String>> {
    let keeps_columns = grant.table.name == "xmlstage_loads" && grant.includes_select;
    let loads = if keeps_columns { db.describe(&grant.table)? } else { None };
    let columns = loads.iter().flat_map(|part| &part.columns).map(|column| column.name.as_str());
    let kept: Vec<&str> = columns.filter(|name| !PRIVATE_LOAD_COLUMNS.contains(name)).collect();
    Ok(privileges.revoke(grant, &kept))
}

/// The tables of one feed, or of all feeds and the ledger.
#[derive(Default)]
struct Inventory {
    /// By the table's name, which has a schema only if the feed file gives one.
    named: HashMap<TableName, Contents>,
    /// By the start of the names of a feed's shadows and work tables.
    prefixed: Vec<(String, Contents)>,
    /// By the feed's name.
    main_tables: IndexMap<String, Vec<TableName>>,
}

impl Inventory {
    fn read(db: &mut Db, only: Option<&Feed>) -> Result<Self> {
        let owners = ledger::owners(db)?;
        let mut inventory = Self::default();
        if let Some(feed) = only {
            let footprints = footprint::of_feeds(db, &format!("s.feed_id = {}", feed.id))?;
            inventory.add_feed(feed, footprints.get(&feed.name), &owners);
            return Ok(inventory);
        }
        let footprints = footprint::of_feeds(db, "1 = 1")?;
        for name in Feed::names(db)?.values() {
            let mut feed = Feed::named(name);
            feed.refresh(db)?;
            inventory.add_feed(&feed, footprints.get(name), &owners);
        }
        for name in db.engine.ledger_tables().into_iter().filter(|name| !PUBLIC_TABLES.contains(name)) {
            inventory.named.insert(TableName::plain(name), Contents::Ledger);
        }
        Ok(inventory)
    }

    /// `owners` has the feed of each table that xmlstage made.
    fn add_feed(&mut self, feed: &Feed, footprint: Option<&Footprint>, owners: &HashMap<String, String>) {
        let copies = Contents::Copies(feed.name.clone());
        let is_owned = |name: &TableName| owners.get(&name.to_string()) == Some(&feed.name);
        for staging in feed.catalog.layout.staging_names().map(TableName::plain).chain([stage::log_name(feed)]) {
            for part in (0_usize..).map(|index| staging.part(index)).take_while(is_owned) {
                self.named.insert(part, copies.clone());
            }
        }
        self.prefixed.push((shadow::prefix(feed.id), copies.clone()));
        self.prefixed.push((format!("xmlstage_work_{}_", feed.id), copies));

        let mut main_tables: Vec<TableName> =
            footprint.iter().flat_map(|footprint| footprint.written.clone()).collect();
        for table in &main_tables {
            let history = table.with_suffix("_history");
            if is_owned(&history) && !main_tables.contains(&history) {
                self.named.insert(history, Contents::History(table.clone()));
            }
        }
        let made = owners.keys().map(|name| TableName::parse(name)).filter(is_owned);
        main_tables.extend(made.filter(|name| !self.named.contains_key(name)));
        self.main_tables.insert(feed.name.clone(), main_tables);
    }

    /// `None` for a main table, and for any other whose grants are left alone.
    fn contents_of(&self, table: &TableName) -> Option<&Contents> {
        let by_prefix = || self.prefixed.iter().find(|(prefix, _)| table.name.starts_with(prefix));
        let by_name = self.named.get(table).or_else(|| self.named.get(&TableName::plain(&table.name)));
        by_name.or_else(|| by_prefix().map(|(_, contents)| contents))
    }

    fn sources(&self, contents: &Contents) -> Vec<TableName> {
        match contents {
            Contents::Ledger => self.main_tables.values().flatten().cloned().collect(),
            Contents::Copies(feed) => self.main_tables.get(feed).cloned().unwrap_or_default(),
            Contents::History(table) => vec![table.clone()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grant_stays_only_for_a_role_that_needs_it_or_was_chosen() {
        let contents =
            [Contents::Copies("feed".to_owned()), Contents::Ledger, Contents::History(TableName::plain("t"))];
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
            let found = contents.each_ref().map(|contents| may_stay(&grant, contents, reads_sources));
            assert_eq!(found, expected, "{role} {is_default} {reads_sources}");
        }
    }
}
