//! The bookkeeping tables: feeds and their catalogs, loads, rejects and watermarks.

pub mod appended;
pub mod chunks;
pub mod counts;
mod feeds;
pub mod loads;
pub mod mappings;
pub mod members;
pub mod old_rows;
pub mod pairs;
pub mod reject_keys;
pub mod rejects;
pub mod versions;
pub mod watermarks;

pub use feeds::{Feed, owners};

use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::{Db, Lock};
use crate::sql::text_literal;
use crate::store::privacy;
use crate::value::{Value, time};

/// Brings the ledger up to date, making it if need be, and reviews who may read it.
pub fn migrate(db: &mut Db) -> Result<()> {
    apply_migrations(db)?;
    privacy::restrict_all(db)
}

fn apply_migrations(db: &mut Db) -> Result<()> {
    let migrations = db.engine.migrations();
    let found = version(db)?;
    // Another login may have made the ledger since this one connected.
    db.locate_ledger()?;
    if found == migrations.len() {
        return Ok(());
    }
    db.locked(Lock::Ledger, |db| {
        for (index, mut statements) in db.engine.migration_statements().enumerate().skip(version(db)?) {
            let now = db.literal(Value::Timestamp(time::now()));
            statements
                .push(format!("INSERT INTO xmlstage_migrations (version, applied_at) VALUES ({}, {now})", index + 1));
            db.change_schema(&statements)?;
        }
        Ok(())
    })
}

/// The last migration that the database has had; 0 if it has no ledger.
pub fn version(db: &mut Db) -> Result<usize> {
    if db.describe(&TableName::plain("xmlstage_migrations"))?.is_none() {
        return Ok(0);
    }
    let (found, known) =
        (db.integer("SELECT max(version) FROM xmlstage_migrations")?.unwrap_or(0), db.engine.migrations().len());
    usize::try_from(found).ok().filter(|&found| found <= known).ok_or_else(|| {
        Error::Usage(format!("the database was written by a newer release of xmlstage: its ledger has version {found}, and this release knows {known}; upgrade xmlstage"))
    })
}

/// Takes `count` numbers from a counter, and returns the first.
fn draw(db: &mut Db, table: &str, condition: &str, count: i64) -> Result<i64> {
    db.transaction(|db| {
        db.execute(&format!("UPDATE {table} SET next_id = next_id + {count} WHERE {condition}"))?;
        let next = db.integer(&format!("SELECT next_id FROM {table} WHERE {condition}"))?;
        next.map(|next| next - count)
            .ok_or_else(|| Error::damaged_ledger(format_args!("{table} has no row where {condition}")))
    })
}

fn draw_from_counter(db: &mut Db, name: &str, count: usize) -> Result<i64> {
    draw(db, "xmlstage_counters", &format!("name = {}", text_literal(name)), count as i64)
}
