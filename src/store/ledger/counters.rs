//! Allocates ids from the ledger's `next_id` columns.

use crate::error::{Error, Result};
use crate::sql::db::Db;
use crate::sql::{Literal, Sql};

/// Reserves `count` numbers in the row of `table` that meets a condition, and returns the first.
pub fn allocate(db: &mut Db, table: &'static str, condition: &Sql, count: i64) -> Result<i64> {
    db.transaction(|db| {
        db.execute(&sql!("UPDATE {table} SET next_id = next_id + {count} WHERE {condition}", table, count, condition))?;
        match db.integer(&sql!("SELECT next_id FROM {table} WHERE {condition}", table, condition))? {
            Some(next) => Ok(next - count),
            None => Err(Error::damaged_ledger(format_args!("{table} has no row where {condition}"))),
        }
    })
}

/// Reserves `count` numbers from a counter in `xmlstage_counters`, and returns the first.
pub fn allocate_named(db: &mut Db, name: &str, count: usize) -> Result<i64> {
    allocate(db, "xmlstage_counters", &sql!("name = {}", Literal(name)), count as i64)
}
