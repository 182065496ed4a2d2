//! Compares the rows of a retry with the stored versions, where the ledger alone would judge them wrongly.

use roaring::RoaringTreemap;

use crate::error::Result;
use crate::rows::State;
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::store::merge::retries::RetryNotes;
use crate::store::merge::target::Target;
use crate::value::{ColumnType, OpenRow};

const ROWS_PER_STATEMENT: usize = 5000;

/// `overtaken` are the numbers of the work rows whose keys a later file has delivered. Those with a higher version than
/// the stored row are loaded after all.
pub fn reinstate_newer_rows(db: &mut Db, target: &Target<'_>, overtaken: &RoaringTreemap) -> Result<()> {
    if overtaken.is_empty() {
        return Ok(());
    }
    let is_live = match target.marks_deletion {
        true => format!(" AND {} IS NULL", target.table.at("m", "_deleted_at")),
        false => String::new(),
    };
    let sql = format!("SELECT w._id {} AND {}{is_live}", matched_rows(target, State::Stale), target.is_newer());
    let mut newer = Vec::new();
    db.query(&sql, &[ColumnType::BigInt], &mut |page| {
        newer.extend(page.iter().filter(|row| overtaken.contains(row.count(0))).map(|row| row.integer(0)));
        Ok(())
    })?;
    let work = target.scratch.work.first()?.name.sql();
    for numbers in newer.chunks(ROWS_PER_STATEMENT) {
        db.execute(&format!("UPDATE {work} SET _skip = 0 WHERE _id IN ({})", id_list(numbers.iter().copied())))?;
    }
    Ok(())
}

/// Whether the records that were loaded before have a key only in older versions than the stored one. The file is then
/// no snapshot of today, as its first load may have found too.
pub fn has_older_loaded_rows(db: &mut Db, target: &Target<'_>) -> Result<bool> {
    if !target.strategy.takes_loaded_records || target.plan.version().is_empty() {
        return Ok(false);
    }
    let (rows, context, repeated) = (target.change_set(), State::Context, State::Repeated);
    let sql = format!("SELECT 1 FROM {rows} WHERE w._skip = {context} AND s._state = {repeated} LIMIT 1");
    Ok(db.integer(&sql)?.is_some())
}

/// A row that has turned out to be older than the stored one supersedes no row that is set aside.
pub fn withdraw_older_rows(db: &mut Db, target: &Target<'_>, notes: &mut RetryNotes) -> Result<()> {
    if !notes.supersedes_keys() {
        return Ok(());
    }
    let key = target.plan.key();
    let outputs: Vec<String> = key.iter().map(|&index| target.delivered(index)).collect();
    let types: Vec<ColumnType> = key.iter().map(|&index| target.columns[index].column_type).collect();
    let sql = format!("SELECT {} FROM {} WHERE s._state = {}", outputs.join(", "), target.change_set(), State::Older);
    let mut values = OpenRow::default();
    db.query(&sql, &types, &mut |page| {
        for row in page.iter() {
            values.reset(target.columns.len());
            key.iter().enumerate().for_each(|(place, &index)| values.set(index, row.get(place)));
            notes.withdraw(target.plan, values.view());
        }
        Ok(())
    })
}

/// `FROM … WHERE …` for the work rows `w` that are skipped in some state, each with its stored row `m`.
fn matched_rows(target: &Target<'_>, skip: State) -> String {
    let has_key = target.has_key(|name| target.table.at("m", name), |index| target.delivered(index));
    format!("FROM {} JOIN {} ON {has_key}\nWHERE w._skip = {skip}", target.scratch.work.joined("w"), target.stored())
}
