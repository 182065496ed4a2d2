//! Reads main tables back as a whole.

use std::collections::BTreeSet;

use super::db::Db;
use super::ledger::{self, Feed};
use super::sql::quoted_list;
use super::stage;
use crate::error::Result;
use crate::shape::table::TableName;
use crate::value::{ColumnType, Rows};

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
