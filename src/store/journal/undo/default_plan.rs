//! Reverts loads of the default plan, which only insert rows.

use std::ops::RangeInclusive;

use indexmap::IndexSet;

use super::rows::{self, RemovedCounts};
use crate::error::Result;
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::journal::fragments::between;
use crate::store::ledger::{self, Feed};
use crate::table::TableName;

/// Deletes from every table of the feed, because a later load may have moved values to a table of their own.
pub fn remove_rows(
    db: &mut Db,
    feed: &Feed,
    first_id: i64,
    loads: &RangeInclusive<i64>,
    force: bool,
) -> Result<RemovedCounts> {
    let layout = &feed.catalog.layout;
    let mut from_roots: IndexSet<usize> = layout.roots.iter().copied().collect();
    let mut next = 0;
    while let Some(&table) = from_roots.get_index(next) {
        from_roots.extend(layout.tables[table].children.iter().map(|edge| edge.table));
        next += 1;
    }
    let owners = ledger::owners(db)?;
    let condition = sql!("_id >= {first_id} AND _load_id {}", between(loads), first_id);
    let names = from_roots.into_iter().rev().map(|table| &layout.tables[table].main_name);
    let mut removed = RemovedCounts::new();
    for name in names.filter(|&name| owners.get(name) == Some(&feed.name)) {
        let table = evolve::managed_table(db, feed, &TableName::parse(name))?;
        removed.insert(name.clone(), rows::remove_managed_rows(db, &table, &condition, force)?);
    }
    Ok(removed)
}
