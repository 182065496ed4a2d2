//! Compares the rows of a retry with the stored versions, where the ledger alone would judge them wrongly.

use roaring::RoaringTreemap;

use crate::error::Result;
use crate::rows::State;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::retries::RetryNotes;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::has_state;
use crate::value::{ColumnType, OpenRow};

const ROWS_PER_STATEMENT: usize = 5000;

/// `overtaken` are the numbers of the work rows whose keys a later file has delivered. Such a row is loaded
/// after all if its version is higher than the stored row's.
pub fn reinstate_newer_rows(db: &mut Db, target: &Target<'_>, overtaken: &RoaringTreemap) -> Result<()> {
    if overtaken.is_empty() {
        return Ok(());
    }
    let is_newer = Sql::all([target.is_newer()].into_iter().chain(target.stored_is_live()));
    let from = sql!("{} JOIN {} ON {}", target.workspace.work_rows(), target.stored(), target.has_delivered_key());
    let query = sql!("SELECT w._id FROM {from} WHERE w._skip = {} AND {is_newer}", State::Stale, from, is_newer);
    let mut newer = Vec::new();
    db.query(&query, &[ColumnType::BigInt], &mut |page| {
        for row in page.iter() {
            let number = row.count(0)?;
            newer.extend(overtaken.contains(number).then_some(number));
        }
        Ok(())
    })?;
    let work = &target.workspace.work.first()?.name;
    for numbers in newer.chunks(ROWS_PER_STATEMENT) {
        db.execute(&sql!("UPDATE {work} SET _skip = 0 WHERE _id IN ({})", Sql::list(numbers), work))?;
    }
    Ok(())
}

/// Whether the records that were loaded before have a key only in older versions than the stored one. The file is then
/// not a current snapshot, as its first load may have found too.
pub fn has_older_loaded_rows(db: &mut Db, target: &Target<'_>) -> Result<bool> {
    if !target.strategy.takes_loaded_records || target.plan.version().is_empty() {
        return Ok(false);
    }
    let is_older = sql!("w._skip = {} AND {}", State::Context, has_state(State::Repeated));
    db.exists(&sql!("SELECT 1 FROM {} WHERE {is_older}", target.change_set(), is_older))
}

/// A row that has turned out to be older than the stored one supersedes no rejected row.
pub fn withdraw_older_rows(db: &mut Db, target: &Target<'_>, notes: &mut RetryNotes) -> Result<()> {
    if !notes.supersedes_keys() {
        return Ok(());
    }
    let key = target.plan.key();
    let outputs = Sql::list(target.delivered_values(key));
    let types: Vec<ColumnType> = target.types_of(key).collect();
    let query = sql!("SELECT {outputs} FROM {} WHERE {}", target.change_set(), has_state(State::OlderVersion), outputs);
    let mut values = OpenRow::default();
    db.query(&query, &types, &mut |page| {
        for row in page.iter() {
            values.reset(target.columns.len());
            key.iter().enumerate().for_each(|(offset, &column)| values.set(column, row.get(offset)));
            notes.withdraw(target.plan, values.view());
        }
        Ok(())
    })
}
