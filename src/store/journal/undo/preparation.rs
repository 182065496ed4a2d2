//! Prepares the shadows and the planner statistics for an undo. No main table changes here. No transaction may be open,
//! because DDL and statistics would commit it on some engines.

use indexmap::{IndexMap, IndexSet};

use crate::error::Result;
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::journal::entry::JournalEntry;
use crate::store::journal::shadow;
use crate::store::ledger::Feed;
use crate::table::TableName;

/// The ledger tables that an undo joins with one another.
const JOINED_LEDGER_TABLES: [&str; 4] =
    ["xmlstage_watermarks", "xmlstage_old_watermarks", "xmlstage_versions", "xmlstage_old_versions"];

/// The columns on which an undo joins a shadow with its table.
#[derive(PartialEq, Eq, Hash)]
struct ShadowJoin<'a> {
    table: &'a str,
    shadow: &'a str,
    columns: Vec<String>,
}

pub fn prepare(db: &mut Db, feed: &Feed, entries: &[JournalEntry]) -> Result<()> {
    widen_shadows(db, feed, entries)?;
    if !db.engine.capabilities().has_hash_joins {
        user_table_joins(entries).iter().try_for_each(|join| index_shadow(db, join))?;
    }
    refresh_statistics(db, entries)
}

fn widen_shadows(db: &mut Db, feed: &Feed, entries: &[JournalEntry]) -> Result<()> {
    let tables = entries.iter().flat_map(JournalEntry::tables).filter(|table| table.is_managed());
    let shadows: IndexMap<&String, &String> =
        tables.flat_map(|table| table.shadows.iter().map(|shadow| (shadow, &table.name))).collect();
    for (name, table) in shadows {
        let table = evolve::managed_table(db, feed, &TableName::parse(table))?;
        shadow::open_widened(db, name, &table)?;
    }
    Ok(())
}

fn user_table_joins(entries: &[JournalEntry]) -> IndexSet<ShadowJoin<'_>> {
    let mut joins = IndexSet::new();
    for table in entries.iter().flat_map(JournalEntry::tables).filter(|table| !table.is_managed()) {
        for shadow in &table.shadows {
            let join = |columns| ShadowJoin { table: &table.name, shadow, columns };
            joins.extend([table.identity.clone(), table.full_key()].map(join));
        }
    }
    for lookup in entries.iter().flat_map(JournalEntry::lookups) {
        joins.insert(ShadowJoin { table: &lookup.table, shadow: &lookup.shadow, columns: lookup.keys.clone() });
    }
    joins.retain(|join| !join.columns.is_empty());
    joins
}

/// Indexes the shadow if the user table has no index for the join. Otherwise one of the two tables would be scanned
/// once for each row of the other.
fn index_shadow(db: &mut Db, join: &ShadowJoin<'_>) -> Result<()> {
    let indexes = db.indexes(&TableName::parse(join.table))?;
    let is_indexed = indexes.iter().any(|index| {
        let leading = index.columns.iter().take_while(|column| join.columns.contains(column)).count();
        leading == join.columns.len() || (index.is_unique && leading == index.columns.len())
    });
    if is_indexed {
        return Ok(());
    }
    let shadow = shadow::open(db, join.shadow)?;
    let spec = shadow::index_spec(&shadow, join.columns.clone());
    let existing = db.indexes(&shadow.name)?;
    db.change_schema(&db.engine.missing_indexes(&shadow, &spec, &existing))?;
    db.allow_hash_joins()
}

/// Straight after a load, the planner still assumes that the tables which the load has filled are empty.
fn refresh_statistics(db: &mut Db, entries: &[JournalEntry]) -> Result<()> {
    let mut tables: IndexSet<TableName> = JOINED_LEDGER_TABLES.map(TableName::plain).into();
    tables.extend(entries.iter().flat_map(JournalEntry::shadows).map(|name| TableName::plain(name)));
    // An engine that joins by hashing estimates from a table's size on disk, and is slow to sample a wide table.
    if !db.engine.capabilities().has_hash_joins {
        tables.extend(entries.iter().flat_map(JournalEntry::written_tables).map(|name| TableName::parse(name)));
    }
    for table in &tables {
        if db.describe(table)?.is_some() {
            db.refresh_statistics(table)?;
        }
    }
    Ok(())
}
