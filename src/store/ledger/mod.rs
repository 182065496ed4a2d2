//! The ledger: the `xmlstage_*` bookkeeping tables for feeds and their catalogs, loads, rejects and watermarks.

pub mod appended;
pub mod chunks;
mod counters;
pub mod counts;
mod feeds;
pub mod loads;
pub mod mappings;
pub mod members;
pub mod observations;
pub mod old_rows;
pub mod pairs;
pub mod reject_keys;
pub mod rejects;
pub mod replays;
pub mod runs;
pub mod versions;
pub mod watermarks;

pub use feeds::{Feed, allocate_ids_for_table, owners};

use crate::error::{Error, Result};
use crate::sql::db::{Db, Lock};
use crate::store::privacy;
use crate::table::TableName;
use crate::value::{Value, time};

/// Creates or upgrades the ledger, and reviews which roles may read it.
pub fn migrate(db: &mut Db) -> Result<()> {
    apply_migrations(db)?;
    privacy::restrict_all(db)
}

fn apply_migrations(db: &mut Db) -> Result<()> {
    let migrations = db.engine.migrations();
    let found = version(db)?;
    // Another login may have created the ledger since this connection was opened.
    db.locate_ledger()?;
    if found == migrations.len() {
        return Ok(());
    }
    db.locked(Lock::Ledger, |db| {
        for (index, mut statements) in db.engine.migration_statements().enumerate().skip(version(db)?) {
            let now = db.literal(Value::Timestamp(time::now()));
            statements.push(sql!(
                "INSERT INTO xmlstage_migrations (version, applied_at) VALUES ({}, {now})",
                index + 1,
                now
            ));
            db.change_schema(&statements)?;
        }
        Ok(())
    })
}

/// Returns the number of the last applied migration, or 0 if the database has no ledger.
pub fn version(db: &mut Db) -> Result<usize> {
    if db.describe(&TableName::plain("xmlstage_migrations"))?.is_none() {
        return Ok(0);
    }
    let found = db.integer(&sql!("SELECT max(version) FROM xmlstage_migrations"))?.unwrap_or(0);
    let known = db.engine.migrations().len();
    usize::try_from(found).ok().filter(|&found| found <= known).ok_or_else(|| {
        Error::Usage(format!(
            "the database was written by a newer release of xmlstage: its ledger has version {found}, \
             and this release knows {known}; upgrade xmlstage"
        ))
    })
}
