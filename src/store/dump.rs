//! Reads whole main tables back from the database.

use std::collections::BTreeSet;

use super::ledger::{self, Feed};
use super::table_names::staging_parts;
use crate::error::{Error, Result};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::table::TableName;
use crate::value::{ColumnType, Rows};

/// How often a snapshot is restarted because its tables changed concurrently.
const MAX_ATTEMPTS: usize = 20;

/// Runs `work` on one snapshot, in which the tables that `list` returns are locked against DDL.
///
/// Without the locks, a table that is rewritten after the snapshot was taken looks empty on PostgreSQL, and cannot be
/// read on MySQL.
pub fn locked_snapshot<T>(
    db: &mut Db,
    mut list: impl FnMut(&mut Db) -> Result<Vec<TableName>>,
    mut work: impl FnMut(&mut Db) -> Result<T>,
) -> Result<T> {
    let mut tables = list(db)?;
    let mut unlockable = Vec::new();
    let mut attempts = 0;
    let mut reason = Error::Database("the tables keep changing; try again once the loads have ended".to_owned());
    while attempts < MAX_ATTEMPTS {
        let outcome = db.snapshot(|db| {
            let lockable = tables.iter().filter(|table| !unlockable.contains(*table));
            // Waiting for one table while holding another could deadlock with a load that alters both.
            for (index, table) in lockable.enumerate() {
                if let Some(sql) = db.engine.lock_for_snapshot(table, index == 0)
                    && let Err(error) = db.execute(&sql)
                {
                    return Ok(SnapshotAttempt::NotLocked(table.clone(), error));
                }
            }
            let current = list(db)?;
            if current.iter().any(|table| !tables.contains(table)) {
                return Ok(SnapshotAttempt::Outdated(current));
            }
            work(db).map(SnapshotAttempt::Done)
        })?;
        match outcome {
            SnapshotAttempt::Done(value) => return Ok(value),
            SnapshotAttempt::Outdated(current) => tables = current,
            SnapshotAttempt::NotLocked(busy, error @ Error::Database(_)) => {
                tables.sort_by_key(|table| *table != busy);
                reason = error;
            }
            // A foreign table takes no lock. Any other fault, such as a missing privilege, recurs when it is read.
            SnapshotAttempt::NotLocked(table, Error::SetUp(_)) => {
                unlockable.push(table);
                continue;
            }
            SnapshotAttempt::NotLocked(_, error) => return Err(error),
        }
        attempts += 1;
    }
    Err(reason)
}

enum SnapshotAttempt<T> {
    Done(T),
    NotLocked(TableName, Error),
    /// The snapshot has these tables, not all of which are locked.
    Outdated(Vec<TableName>),
}

/// The names of the tables that xmlstage has created, except the staging tables.
pub fn main_tables(db: &mut Db) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> = ledger::owners(db)?.into_keys().collect();
    for name in Feed::names(db)?.into_values() {
        let mut feed = Feed::named(&name);
        feed.refresh(db)?;
        for part in staging_parts(&feed, |part| names.contains(&part.name)) {
            names.remove(&part.name);
        }
    }
    Ok(names)
}

/// Streams the given columns of all rows as text, sorted by those columns.
pub fn sorted_text(
    db: &mut Db,
    table: &TableName,
    columns: &[String],
    on_page: &mut dyn FnMut(Rows) -> Result<()>,
) -> Result<()> {
    let list = Sql::idents(columns);
    let query = sql!("SELECT {list} FROM {table} ORDER BY {list}", list, table);
    db.query(&query, &vec![ColumnType::Text; columns.len()], on_page)
}

/// Streams the rows of a managed table, if the table exists. A missing column is read as NULL.
pub fn stored_rows(
    db: &mut Db,
    name: &TableName,
    columns: &[(&str, ColumnType)],
    on_page: &mut dyn FnMut(Rows) -> Result<()>,
) -> Result<()> {
    let table = db.table(name)?;
    if table.parts.is_empty() {
        return Ok(());
    }
    let (outputs, types): (Vec<Sql>, Vec<ColumnType>) =
        columns.iter().map(|&(column, column_type)| (table.at_or_null("m", column), column_type)).unzip();
    db.query(&sql!("SELECT {} FROM {}", Sql::list(outputs), table.joined("m")), &types, on_page)
}
