//! Orders the writes to a user's table that has a foreign key to itself, so that a row goes in before those that refer to it.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::rows::State;
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::store::merge::target::Target;
use crate::value::ColumnType::BigInt;

/// Sets `_depth` for the rows that must wait for a new one. `false` if the order of the file will do.
pub fn rank(db: &mut Db, target: &Target<'_>) -> Result<bool> {
    let (insert, update) = (State::Insert, State::Update);
    let (mut updates, mut referrers, mut is_out_of_order) = (Vec::new(), HashMap::<i64, Vec<i64>>::new(), false);
    for (column, key) in target.self_references() {
        let sql = format!(
            "SELECT s._id, s._state, k._id FROM {}\nJOIN ({}) AS k ON k._key = {}\nWHERE s._state IN ({insert}, {update}) AND k._id <> s._id",
            target.change_set(),
            target.delivered_keys(key, &format!("s._state = {insert}")),
            target.engine.collated(&target.delivered(column), &target.columns[key])
        );
        db.query(&sql, &[BigInt; 3], &mut |page| {
            for (row, state, referred) in page.iter().map(|row| (row.integer(0), row.integer(1), row.integer(2))) {
                if state == update as i64 {
                    updates.push(row);
                } else if target.engine.abilities().checks_keys_row_by_row {
                    referrers.entry(referred).or_default().push(row);
                    is_out_of_order |= referred > row;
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
    let states = target.scratch.state.first()?.name.sql();
    for (depth, rows) in levels {
        for some in rows.chunks(5000) {
            db.execute(&format!(
                "UPDATE {states} SET _depth = {depth} WHERE _id IN ({})",
                id_list(some.iter().copied())
            ))?;
        }
    }
    Ok(true)
}

/// The rows that refer to others, by how many must go in before them one after another. Those in a circle are left out.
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
