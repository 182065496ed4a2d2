//! Staging tables to main tables, written once for all engines. The caller holds the feed's lock.

mod copy;
mod select;
mod staged;

use indexmap::IndexMap;
use serde::Serialize;

pub use staged::Staged;

use crate::db::{Db, Table};
use crate::error::Result;
use crate::evolve;
use crate::ledger::{Feed, Load, Status, loads};
use crate::plan::{Mode, Plan};
use crate::value::time;

/// What a merge did to a table, in distinct rows.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub stale: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.inserted += more.inserted;
        self.updated += more.updated;
        self.deleted += more.deleted;
        self.unchanged += more.unchanged;
        self.stale += more.stale;
    }
}

/// Merges `loads` and marks them `loaded`, all in one transaction.
pub fn merge(
    db: &mut Db,
    feed: &Feed,
    plan: &Plan,
    staged: &Staged<'_>,
    loads: &mut [Load],
) -> Result<IndexMap<String, Counts>> {
    let tables: Vec<Table> =
        plan.tables.iter().map(|table| evolve::ensure_table(db, feed, &table.spec)).collect::<Result<_>>()?;
    let indexes_wait = db.dialect.has_transactional_ddl();
    for (table, planned) in tables.iter().zip(&plan.tables).filter(|_| !indexes_wait) {
        evolve::ensure_indexes(db, table, &planned.spec)?;
    }
    db.transaction(|db| {
        let mut counts = IndexMap::new();
        for (table, planned) in tables.iter().zip(&plan.tables) {
            db.expect_indexes(staged.is_indexed)?;
            let Mode::Copy { .. } = planned.mode;
            counts.insert(planned.spec.name.to_string(), copy::copy(db, staged, planned, table)?);
            // An index is much cheaper to build once a new table has its rows.
            if indexes_wait {
                evolve::ensure_indexes(db, table, &planned.spec)?;
            }
        }
        for load in loads.iter_mut() {
            (load.status, load.finished_at) = (Status::Loaded, Some(time::now()));
        }
        loads::save(db, loads.iter())?;
        Ok(counts)
    })
}
