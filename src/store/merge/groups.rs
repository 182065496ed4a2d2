//! Decides which small loads are merged together under a written plan.
//!
//! A group is merged as one load whose rows each keep their own load id. The result must equal that of merging the
//! loads one by one. This module checks what the plan alone can tell. If the rows turn out to conflict, the pass gives
//! up and the group is split.

use std::collections::BTreeSet;

use super::change_set::Deletion;
use super::delivery::roots_of;
use super::job::Job;
use super::strategy::NewIds;
use crate::error::Result;
use crate::load::Load;
use crate::shape::feed::Missing;
use crate::shape::layout::Layout;
use crate::shape::map::row::key_base;
use crate::shape::plan::{ColumnSource, Input, Lookup, Mode, Plan, TablePlan};
use crate::sql::Ident;
use crate::sql::db::Db;
use crate::table::{ForeignKey, Index};

/// A group's identities are held in memory.
const MAX_STAGED_ROWS: u64 = 200_000;
const MAX_LOADS: usize = 5000;
/// The most loads that are merged alone before a group is tried again.
const MAX_PAUSE: usize = 64;

/// How many of the first loads can be merged together. At least one.
pub fn group_size(plan: &Plan, layout: &Layout, loads: &[Load]) -> usize {
    let roots = roots_of(layout, &loads[0].tally);
    if loads.len() == 1 || !is_groupable(&loads[0]) || !allows_groups(plan, &roots) {
        return 1;
    }
    let mut rows = loads[0].staged_rows;
    let can_join = |pair: &&[Load]| {
        rows += pair[1].staged_rows;
        // Resolving references needs element keys in ascending order.
        let keys_rise = key_base(pair[0].id) < key_base(pair[1].id);
        is_groupable(&pair[1]) && keys_rise && rows <= MAX_STAGED_ROWS && roots_of(layout, &pair[1].tally) == roots
    };
    1 + loads.windows(2).take_while(can_join).count()
}

fn is_groupable(load: &Load) -> bool {
    load.repeat_of.is_none() && load.retry_of.is_none() && load.rejected_records == 0
}

/// Whether the plan lets documents with these roots be merged in groups.
fn allows_groups(plan: &Plan, roots: &[String]) -> bool {
    let is_filled = |table: &&TablePlan| table.takes_any_root(roots);
    let filled: Vec<&TablePlan> = plan.tables.iter().filter(is_filled).collect();
    let lookups: Vec<&Lookup> = filled.iter().flat_map(|table| table.lookups()).collect();
    plan.families.is_empty()
        && filled.iter().all(|table| {
            !table.deletes_in_scope()
                && table.scd2().is_none()
                && !table.has_partial_rows()
                && !table.has_row_limit()
                && has_order_independent_constraints(plan, table, &filled)
        })
        && lookups.iter().all(|lookup| is_order_independent(lookup, &lookups, &filled))
}

/// Whether a row that a user table would refuse in its own load is refused in a group too.
fn has_order_independent_constraints(plan: &Plan, table: &TablePlan, filled: &[&TablePlan]) -> bool {
    let Some(user_table) = table.user_table() else { return true };
    let top = table.parent().map_or(table, |parent| &plan.tables[plan.top_of(parent)]);
    let only_inserts = !matches!(top.mode, Mode::Upsert { .. });
    user_table.keys.iter().all(|key| only_inserts || unique_value_stays_with_key(table, key))
        && user_table.foreign_keys.iter().all(|key| never_refers_ahead(table, key, filled))
}

/// Whether no later load can release a unique value that an earlier load takes.
fn unique_value_stays_with_key(table: &TablePlan, key: &Index) -> bool {
    let columns: Option<Vec<_>> = key.columns.iter().map(|name| table.column_id(name)).collect();
    let mut identity = table.key().iter().copied().chain(table.link());
    columns.is_none_or(|columns| !table.key().is_empty() && identity.all(|column| columns.contains(&column)))
}

/// Whether no later load can supply the row that an earlier one refers to.
fn never_refers_ahead(table: &TablePlan, key: &ForeignKey, filled: &[&TablePlan]) -> bool {
    let Some(column) = table.column_id(&key.column) else { return true };
    let is_found =
        |input: &Input| matches!(input.sources[column], ColumnSource::Reference(..) | ColumnSource::Lookup(_));
    let added_to = filled.iter().flat_map(|table| table.lookups()).filter(|lookup| lookup.missing == Missing::Insert);
    let mut written = filled.iter().map(|table| &table.name).chain(added_to.map(|lookup| &lookup.table));
    table.inputs.iter().all(is_found) || !written.any(|table| table.name.eq_ignore_ascii_case(&key.table.name))
}

/// Whether a lookup gives the same result whichever of the group's rows have been written.
fn is_order_independent(lookup: &Lookup, all: &[&Lookup], filled: &[&TablePlan]) -> bool {
    let columns = |lookup: &Lookup| lookup.keys.iter().map(|(key, _)| key.name().to_owned()).collect::<BTreeSet<_>>();
    let inserts_alike = |other: &&&Lookup| other.missing == Missing::Insert && columns(other) == columns(lookup);
    let mut conflicting = all.iter().filter(|other| other.table == lookup.table && !inserts_alike(other));
    filled.iter().all(|table| table.name != lookup.table)
        && (lookup.missing != Missing::Insert || conflicting.next().is_none())
}

/// The highest id of each table that a group deletes from, where the database would give a freed id to a new row.
///
/// A group deletes before it inserts. If a later load freed the highest id, a row of an earlier load could take it, and
/// the later load could no longer be undone alone.
pub(super) fn highest_reusable_ids(db: &mut Db, job: &Job<'_>, deletions: &[Deletion]) -> Result<Vec<Option<i64>>> {
    let mut highest = Vec::new();
    if !job.delivery.is_group() || !db.engine.capabilities().reuses_ids {
        return Ok(highest);
    }
    for target in deletions.iter().map(|deletion| &job.targets[deletion.table]) {
        if target.strategy.new_ids == NewIds::Generated
            && let Some(id) = &target.id
        {
            let query = sql!("SELECT max({}) FROM {}", Ident(&id.name), target.name());
            highest.push(db.fetch(&query, &[id.column_type])?.first().and_then(|row| row.get(0).as_integer()));
        }
    }
    Ok(highest)
}

/// Chooses how many loads to try next, so that files which always conflict cost little more than they do one by one.
#[derive(Debug)]
pub struct GroupSizer {
    size: usize,
    solo_loads_left: usize,
    /// How many loads to merge alone after the next group that fails entirely.
    pause: usize,
}

impl Default for GroupSizer {
    fn default() -> Self {
        Self { size: MAX_LOADS, solo_loads_left: 0, pause: 0 }
    }
}

impl GroupSizer {
    pub fn next_size(&self) -> usize {
        if self.solo_loads_left > 0 { 1 } else { self.size }
    }

    /// Records that `merged` of the `offered` loads were merged together. `was_split` means that a larger group failed.
    pub(super) fn note(&mut self, offered: usize, merged: usize, was_split: bool) {
        self.solo_loads_left = self.solo_loads_left.saturating_sub(1);
        if merged > 1 {
            self.pause = 0;
        } else if was_split {
            self.solo_loads_left = self.pause;
            self.pause = (2 * self.pause).clamp(1, MAX_PAUSE);
        }
        self.size = match merged {
            _ if was_split => 2 * merged,
            _ if merged < offered => 8 * merged,
            _ => self.size.max(8 * merged),
        }
        .min(MAX_LOADS);
    }
}
