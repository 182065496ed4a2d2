//! Takes back loads of the default plan, which have only added rows.

use std::ops::RangeInclusive;

use indexmap::IndexSet;

use super::dependents::Dependents;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::store::db::Db;
use crate::store::evolve;
use crate::store::ledger::{self, Feed};

/// Any table of the feed may have some, since a later load may have moved values to a table of their own.
/// Returns the names of those that had.
pub fn remove_rows(
    db: &mut Db,
    feed: &Feed,
    first_id: i64,
    loads: &RangeInclusive<i64>,
    dependents: &Dependents,
) -> Result<Vec<String>> {
    let layout = &feed.catalog.layout;
    let mut from_roots: IndexSet<usize> = layout.roots.iter().copied().collect();
    let mut next = 0;
    while let Some(&table) = from_roots.get_index(next) {
        from_roots.extend(layout.tables[table].children.iter().map(|edge| edge.table));
        next += 1;
    }
    let (owners, mut touched) = (ledger::owners(db)?, Vec::new());
    let condition = format!("_id >= {first_id} AND _load_id BETWEEN {} AND {}", loads.start(), loads.end());
    let names = from_roots.into_iter().rev().map(|table| &layout.tables[table].main_name);
    for name in names.filter(|&name| owners.get(name) == Some(&feed.name)) {
        let table = TableName::plain(name);
        dependents.check(db, &table, &format!("(SELECT * FROM {} WHERE {condition}) AS m", table.sql()), "1 = 1")?;
        let mut removed = 0;
        for part in evolve::own_table(db, feed, &table)?.parts {
            removed += db.execute(&format!("DELETE FROM {} WHERE {condition}", part.name.sql()))?;
        }
        touched.extend((removed > 0).then(|| name.clone()));
    }
    Ok(touched)
}
