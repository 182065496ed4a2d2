//! Takes back loads of the default plan, which have only added rows.

use std::ops::RangeInclusive;

use indexmap::IndexSet;

use super::{Removed, rows};
use crate::error::Result;
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::store::evolve;
use crate::store::ledger::{self, Feed};

/// Any table of the feed may have some, since a later load may have moved values to a table of their own.
pub fn remove_rows(
    db: &mut Db,
    feed: &Feed,
    first_id: i64,
    loads: &RangeInclusive<i64>,
    force: bool,
) -> Result<Removed> {
    let layout = &feed.catalog.layout;
    let mut from_roots: IndexSet<usize> = layout.roots.iter().copied().collect();
    let mut next = 0;
    while let Some(&table) = from_roots.get_index(next) {
        from_roots.extend(layout.tables[table].children.iter().map(|edge| edge.table));
        next += 1;
    }
    let owners = ledger::owners(db)?;
    let condition = format!("_id >= {first_id} AND _load_id BETWEEN {} AND {}", loads.start(), loads.end());
    let names = from_roots.into_iter().rev().map(|table| &layout.tables[table].main_name);
    let mut removed = Removed::new();
    for name in names.filter(|&name| owners.get(name) == Some(&feed.name)) {
        let table = evolve::own_table(db, feed, &TableName::plain(name))?;
        removed.insert(name.clone(), rows::remove_own_rows(db, &table, &condition, force)?);
    }
    Ok(removed)
}
