//! Reads main tables back as a whole.

use std::collections::BTreeSet;

use super::ledger::{self, Feed};
use super::stage;
use crate::error::{Error, Result};
use crate::shape::table::TableName;
use crate::sql::db::Db;
use crate::sql::quoted_list;
use crate::value::{ColumnType, Rows};

/// How often a snapshot is begun again because its tables have changed meanwhile.
const MAX_ATTEMPTS: usize = 20;

/// Runs `work` on one snapshot, in which the tables that `list` gives are locked against changes of their definition.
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
        let attempt = db.snapshot(|db| {
            let lockable = tables.iter().filter(|table| !unlockable.contains(*table));
            // Waiting for one table while holding another could deadlock with a load that alters both.
            for (index, table) in lockable.enumerate() {
                if let Some(sql) = db.engine.lock_for_snapshot(table, index == 0)
                    && let Err(error) = db.execute(&sql)
                {
                    return Ok(Attempt::NotLocked(table.clone(), error));
                }
            }
            let current = list(db)?;
            if current.iter().any(|table| !tables.contains(table)) {
                return Ok(Attempt::Outdated(current));
            }
            work(db).map(Attempt::Done)
        })?;
        match attempt {
            Attempt::Done(value) => return Ok(value),
            Attempt::Outdated(current) => tables = current,
            Attempt::NotLocked(busy, error @ Error::Database(_)) => {
                tables.sort_by_key(|table| *table != busy);
                reason = error;
            }
            // A foreign table takes no lock. Any other fault, such as a missing privilege, recurs when it is read.
            Attempt::NotLocked(table, Error::SetUp(_)) => {
                unlockable.push(table);
                continue;
            }
            Attempt::NotLocked(_, error) => return Err(error),
        }
        attempts += 1;
    }
    Err(reason)
}

enum Attempt<T> {
    Done(T),
    NotLocked(TableName, Error),
    /// The snapshot has these tables, not all of which are locked.
    Outdated(Vec<TableName>),
}

/// The names of the tables that xmlstage has made, less the staging tables.
pub fn main_tables(db: &mut Db) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> = ledger::owners(db)?.into_keys().collect();
    for name in Feed::names(db)?.into_values() {
        let mut feed = Feed::named(&name);
        feed.refresh(db)?;
        for table in feed.catalog.layout.staging_names().map(TableName::plain).chain([stage::log_name(&feed)]) {
            let mut part = 0;
            while names.remove(&table.part(part).name) {
                part += 1;
            }
        }
    }
    Ok(names)
}

/// Passes on some columns of all rows as text, sorted by those columns.
pub fn sorted_text(
    db: &mut Db,
    table: &TableName,
    columns: &[String],
    each: &mut dyn FnMut(Rows) -> Result<()>,
) -> Result<()> {
    let list = quoted_list(columns);
    db.query(
        &format!("SELECT {list} FROM {} ORDER BY {list}", table.sql()),
        &vec![ColumnType::Text; columns.len()],
        each,
    )
}

/// Passes on the rows of a table that xmlstage has created, if it exists. A column that it lacks is NULL.
pub fn stored_rows(
    db: &mut Db,
    name: &TableName,
    columns: &[(&str, ColumnType)],
    each: &mut dyn FnMut(Rows) -> Result<()>,
) -> Result<()> {
    let table = db.table(name)?;
    if table.parts.is_empty() {
        return Ok(());
    }
    let (outputs, types): (Vec<String>, Vec<ColumnType>) =
        columns.iter().map(|&(column, column_type)| (table.at_or_null("m", column), column_type)).unzip();
    db.query(&format!("SELECT {} FROM {}", outputs.join(", "), table.joined("m")), &types, each)
}
