//! Conditions on the stored rows of a main table.
//!
//! A DELETE takes no alias on every engine, so they name the table in full, and their own aliases start with an
//! underscore.

use super::change_set::Deletion;
use super::target::Target;
use super::workspace::work_column;
use crate::error::Result;
use crate::rows::{State, StateCounts};
use crate::sql::quote;

/// A column of the row that a condition is about.
pub fn own(target: &Target<'_>, column: &str) -> String {
    let (table, name) = (target.name(), quote(column));
    match target.table.find(column) {
        Some((part @ 1.., _)) => {
            format!("(SELECT {name} FROM {} AS _x WHERE _x._id = {table}._id)", target.table.parts[part].name.sql())
        }
        _ => format!("{table}.{name}"),
    }
}

/// The row's id, as a state table has it.
pub fn own_id(target: &Target<'_>) -> Result<String> {
    let id = target.required_id()?;
    Ok(target.engine.read(&own(target, &id.name), id))
}

/// A query for the ids of the rows that meet a condition.
pub fn ids_where(target: &Target<'_>, condition: &str) -> Result<String> {
    Ok(format!("SELECT {} FROM {} WHERE {condition}", own_id(target)?, target.name()))
}

/// In a group, a query for the ids of the rows that go, as `_owner`, each with its `_load`.
pub fn ids_with_loads(target: &Target<'_>, deletion: &Deletion) -> Result<Option<String>> {
    let Some(join) = &deletion.by_load else { return Ok(None) };
    let (id, name) = (own_id(target)?, target.name());
    Ok(Some(format!("SELECT {id} AS _owner, _o._load FROM {name} {join} WHERE {}", deletion.condition)))
}

pub fn is_live(target: &Target<'_>) -> String {
    format!("{} IS NULL", own(target, "_deleted_at"))
}

pub fn is_undelivered(target: &Target<'_>, states: StateCounts) -> Result<String> {
    let has_no_state = has_no_state(target)?;
    if !states.has_unlisted {
        return Ok(has_no_state);
    }
    Ok(format!("{} IN (SELECT _id FROM {}) AND {has_no_state}", own_id(target)?, target.scratch.left.joined("_t")))
}

fn has_no_state(target: &Target<'_>) -> Result<String> {
    let (insert, superseded) = (State::Insert, State::Superseded);
    if target.id.is_some() {
        // A new row that brings its own id, as a child does that moves to another parent, stands for no stored one.
        return Ok(format!(
            "NOT EXISTS (SELECT 1 FROM {} WHERE _s._target = {} AND _s._state NOT IN ({insert}, {superseded}))",
            target.scratch.state.joined("_s"),
            own_id(target)?
        ));
    }
    if target.plan.key().is_empty() {
        return Ok("1 = 1".to_owned());
    }
    let has_key = target.has_key(|name| own(target, name), |index| target.delivered(index));
    let work = target.scratch.work.joined("w");
    Ok(format!("NOT EXISTS (SELECT 1 FROM {work} WHERE {has_key} AND w._skip <> {superseded})"))
}

pub fn is_logged(target: &Target<'_>) -> String {
    format!("EXISTS (SELECT 1 FROM {} WHERE {})", target.scratch.logged.joined("_l"), has_logged_key(target))
}

/// That the row has the key of `_l`, a row of the workspace's logged keys.
pub fn has_logged_key(target: &Target<'_>) -> String {
    target.has_key(|name| own(target, name), |index| target.scratch.logged.at("_l", &work_column(index)))
}

/// That a row, whose columns `value` gives, is in the delivered scope `_d`, which has NULL in just the columns `nulls`.
/// One condition for all scopes would need an OR, and no engine joins well on that.
pub fn has_scope(target: &Target<'_>, nulls: &[usize], value: impl Fn(usize) -> String) -> Vec<String> {
    let matches = target.plan.scope().iter().map(|&index| {
        let (stored, ours) = (value(index), target.scratch.scopes.at("_d", &work_column(index)));
        if nulls.contains(&index) {
            format!("{stored} IS NULL AND {ours} IS NULL")
        } else {
            target.equals(&stored, &ours, &target.columns[index])
        }
    });
    matches.chain(["1 = 1".to_owned()]).collect()
}

/// That the row is in a delivered scope with NULL in just the columns `nulls`, and within its window.
pub fn is_in_scope(target: &Target<'_>, nulls: &[usize]) -> String {
    let mut conditions = has_scope(target, nulls, |index| own(target, &target.columns[index].name));
    if let Some(watermark) = target.plan.watermark() {
        let in_window = target.is_at_least(&watermark.columns, |name| own(target, name), "_d._floor");
        conditions.push(format!("(_d._floor IS NULL OR {in_window})"));
    }
    match conditions.as_slice() {
        [always] => always.clone(),
        _ => {
            format!("EXISTS (SELECT 1 FROM {} WHERE {})", target.scratch.scopes.joined("_d"), conditions.join(" AND "))
        }
    }
}
