//! Readies the shadows and the planner for an undo. No main table changes here, and no transaction is open, since DDL
//! and statistics would commit it on some engines.

use indexmap::{IndexMap, IndexSet};

use crate::error::Result;
use crate::shape::table::{TableName, TableSpec};
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::journal::entry::Entry;
use crate::store::journal::shadow;
use crate::store::ledger::Feed;

/// The ledger's tables that an undo joins with one another.
const JOINED_LEDGER_TABLES: [&str; 4] =
    ["xmlstage_watermarks", "xmlstage_old_watermarks", "xmlstage_versions", "xmlstage_old_versions"];

/// A shadow is joined with its table on some columns.
#[derive(PartialEq, Eq, Hash)]
struct Join<'a> {
    table: &'a str,
    shadow: &'a str,
    columns: Vec<String>,
}

pub fn prepare(db: &mut Db, feed: &Feed, entries: &[Entry]) -> Result<()> {
    widen_shadows(db, feed, entries)?;
    if !db.engine.abilities().joins_by_hashing {
        user_table_joins(entries).iter().try_for_each(|join| index_shadow(db, join))?;
    }
    refresh_statistics(db, entries)
}

fn widen_shadows(db: &mut Db, feed: &Feed, entries: &[Entry]) -> Result<()> {
    let tables = entries.iter().flat_map(Entry::tables).filter(|table| table.is_ours());
    let shadows: IndexMap<&String, &String> =
        tables.flat_map(|table| table.shadows.iter().map(|shadow| (shadow, &table.name))).collect();
    for (name, table) in shadows {
        let table = evolve::own_table(db, feed, &TableName::parse(table))?;
        shadow::open_widened(db, name, &table)?;
    }
    Ok(())
}

fn user_table_joins(entries: &[Entry]) -> IndexSet<Join<'_>> {
    let mut joins = IndexSet::new();
    for table in entries.iter().flat_map(Entry::tables).filter(|table| !table.is_ours()) {
        for shadow in &table.shadows {
            let join = |columns| Join { table: &table.name, shadow, columns };
            joins.extend([table.identity.clone(), table.full_key()].map(join));
        }
    }
    for lookup in entries.iter().flat_map(Entry::lookups) {
        joins.insert(Join { table: &lookup.table, shadow: &lookup.shadow, columns: lookup.keys.clone() });
    }
    joins.retain(|join| !join.columns.is_empty());
    joins
}

/// Where the user's table has no index for a join, its shadow gets one. Otherwise one of the two would be read once
/// for each row of the other.
fn index_shadow(db: &mut Db, join: &Join<'_>) -> Result<()> {
    let indexes = db.indexes(&TableName::parse(join.table))?;
    let is_indexed = indexes.iter().any(|index| {
        let leading = index.columns.iter().take_while(|column| join.columns.contains(column)).count();
        leading == join.columns.len() || (index.is_unique && leading == index.columns.len())
    });
    if is_indexed {
        return Ok(());
    }
    let shadow = shadow::open(db, join.shadow)?;
    let indexes = vec![join.columns.clone()];
    let spec = TableSpec { has_primary_key: false, indexes, ..TableSpec::new(shadow.name.clone(), Vec::new()) };
    let existing = db.indexes(&shadow.name)?;
    db.change_schema(&db.engine.missing_indexes(&shadow, &spec, &existing))?;
    db.allow_hash_joins()
}

/// Straight after a load, the planner still takes the tables that the load has filled for empty.
fn refresh_statistics(db: &mut Db, entries: &[Entry]) -> Result<()> {
    let mut tables: IndexSet<TableName> = JOINED_LEDGER_TABLES.map(TableName::plain).into();
    tables.extend(entries.iter().flat_map(Entry::shadows).map(|name| TableName::plain(name)));
    // An engine that joins by hashing goes by a table's size on disk, and is slow to sample a wide one.
    if !db.engine.abilities().joins_by_hashing {
        tables.extend(entries.iter().flat_map(Entry::written_tables).map(|name| TableName::parse(name)));
    }
    for table in &tables {
        if db.describe(table)?.is_some() {
            db.refresh_statistics(table)?;
        }
    }
    Ok(())
}
