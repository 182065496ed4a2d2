//! Orders the writes to a user table with a foreign key to itself, so that a row is inserted before its referrers.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::rows::State;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{has_state, is_written};
use crate::value::ColumnType::BigInt;

const ROWS_PER_STATEMENT: usize = 5000;

/// Sets `_depth` for the rows that must wait for a new row. Returns `false` if the order of the file will do.
pub fn assign_depths(db: &mut Db, target: &Target<'_>) -> Result<bool> {
    let mut updates = Vec::new();
    let mut referrers = HashMap::<i64, Vec<i64>>::new();
    let mut is_out_of_order = false;
    for (column, key) in target.self_references() {
        let query = sql!(
            "SELECT s._id, s._state, k._id FROM {changes} JOIN ({new_keys}) AS k ON k._key = {reference}
             WHERE {is_written} AND k._id <> s._id",
            changes = target.change_set(),
            new_keys = target.delivered_keys(key, &has_state(State::Insert)),
            reference = target.engine.collated(&target.delivered(column), &target.columns[key]),
            is_written = is_written(),
        );
        db.query(&query, &[BigInt; 3], &mut |page| {
            for row in page.iter() {
                let referrer = row.integer(0)?;
                let referenced = row.integer(2)?;
                if row.integer(1)? == State::Update as i64 {
                    updates.push(referrer);
                } else if target.engine.capabilities().checks_keys_row_by_row {
                    referrers.entry(referenced).or_default().push(referrer);
                    is_out_of_order |= referenced > referrer;
                }
            }
            Ok(())
        })?;
    }
    if updates.is_empty() && !is_out_of_order {
        return Ok(false);
    }
    let mut levels = by_depth(&referrers);
    levels.entry(1).or_default().extend(updates);
    let states = &target.workspace.state.first()?.name;
    for (depth, rows) in levels {
        for batch in rows.chunks(ROWS_PER_STATEMENT) {
            db.execute(&sql!(
                "UPDATE {states} SET _depth = {depth} WHERE _id IN ({})",
                Sql::list(batch),
                states,
                depth
            ))?;
        }
    }
    Ok(true)
}

/// Groups the referring rows by the longest chain of rows that must precede them. Rows in a cycle are left out.
fn by_depth(referrers: &HashMap<i64, Vec<i64>>) -> BTreeMap<usize, Vec<i64>> {
    let mut awaited: HashMap<i64, usize> = HashMap::new();
    referrers.values().flatten().for_each(|&row| *awaited.entry(row).or_default() += 1);
    let mut written: Vec<i64> = referrers.keys().copied().filter(|row| !awaited.contains_key(row)).collect();
    let mut levels = BTreeMap::new();
    while !written.is_empty() {
        let mut next = Vec::new();
        for &row in written.iter().filter_map(|row| referrers.get(row)).flatten() {
            if *awaited.entry(row).and_modify(|count| *count -= 1).or_default() == 0 {
                next.push(row);
            }
        }
        levels.insert(levels.len() + 1, next.clone());
        written = next;
    }
    levels
}
