//! Which small loads are merged together under a written plan.
//!
//! A group is merged as one load whose rows each keep their own load. That is done only where it gives the result of
//! merging the loads one by one. What the plan alone can tell is decided here; where the rows turn out to matter, the
//! pass gives up and the group is split.

use std::collections::BTreeSet;

use super::delivery::roots_of;
use crate::load::Load;
use crate::shape::feed::Missing;
use crate::shape::layout::Layout;
use crate::shape::map::row::key_base;
use crate::shape::plan::{Input, Lookup, Mode, Plan, Source, TablePlan};
use crate::shape::table::{ForeignKey, Index};

/// A group's identities are held in memory.
const MAX_STAGED_ROWS: u64 = 200_000;
const MAX_LOADS: usize = 5000;
/// After this many loads by themselves, a group is tried again at the latest.
const MAX_PAUSE: usize = 64;

/// How many of the first loads can go together. At least one.
pub fn group_size(plan: &Plan, layout: &Layout, loads: &[Load]) -> usize {
    let roots = roots_of(layout, &loads[0].tally);
    if loads.len() == 1 || !is_plain(&loads[0]) || !takes_groups(plan, &roots) {
        return 1;
    }
    let mut rows = loads[0].staged_rows;
    let goes_along = |pair: &&[Load]| {
        rows += pair[1].staged_rows;
        // Pointers are resolved by keys that rise.
        let follows = key_base(pair[0].id) < key_base(pair[1].id);
        is_plain(&pair[1]) && follows && rows <= MAX_STAGED_ROWS && roots_of(layout, &pair[1].tally) == roots
    };
    1 + loads.windows(2).take_while(goes_along).count()
}

fn is_plain(load: &Load) -> bool {
    load.repeat_of.is_none() && load.retry_of.is_none() && load.rejected_records == 0
}

/// For documents with these roots.
fn takes_groups(plan: &Plan, roots: &[String]) -> bool {
    let is_filled = |table: &&TablePlan| table.takes_any_of(roots);
    let filled: Vec<&TablePlan> = plan.tables.iter().filter(is_filled).collect();
    let lookups: Vec<&Lookup> = filled.iter().flat_map(|table| table.lookups()).collect();
    plan.families.is_empty()
        && filled.iter().all(|table| {
            !table.deletes_in_scope() && !table.is_limited() && has_timeless_constraints(plan, table, &filled)
        })
        && lookups.iter().all(|lookup| is_timeless(lookup, &lookups, &filled))
}

/// Whether a row that a user's table would refuse in its own load is refused in a group too.
fn has_timeless_constraints(plan: &Plan, table: &TablePlan, filled: &[&TablePlan]) -> bool {
    let Some(users) = table.user_table() else { return true };
    let top = table.parent().map_or(table, |parent| &plan.tables[plan.top_of(parent)]);
    let only_inserts = !matches!(top.mode, Mode::Upsert { .. });
    users.keys.iter().all(|key| only_inserts || never_changes_hands(table, key))
        && users.foreign_keys.iter().all(|key| never_refers_ahead(table, key, filled))
}

/// Whether no later load can give up a unique value that an earlier one takes.
fn never_changes_hands(table: &TablePlan, key: &Index) -> bool {
    let columns: Option<Vec<usize>> = key.columns.iter().map(|name| table.column_index(name)).collect();
    let mut identity = table.key().iter().copied().chain(table.link());
    columns.is_none_or(|columns| !table.key().is_empty() && identity.all(|own| columns.contains(&own)))
}

/// Whether no later load can supply the row that an earlier one refers to.
fn never_refers_ahead(table: &TablePlan, key: &ForeignKey, filled: &[&TablePlan]) -> bool {
    let Some(column) = table.column_index(&key.column) else { return true };
    let is_found = |input: &Input| matches!(input.sources[column], Source::Reference(..) | Source::Lookup(_));
    let added_to = filled.iter().flat_map(|own| own.lookups()).filter(|own| own.missing == Missing::Insert);
    let mut written = filled.iter().map(|own| &own.name).chain(added_to.map(|own| &own.table));
    table.inputs.iter().all(is_found) || !written.any(|own| own.name.eq_ignore_ascii_case(&key.table.name))
}

/// Whether a lookup finds the same whichever of the group's rows have been written.
fn is_timeless(lookup: &Lookup, all: &[&Lookup], filled: &[&TablePlan]) -> bool {
    let columns =
        |lookup: &Lookup| lookup.keys.iter().map(|(own, _)| own.name().to_owned()).collect::<BTreeSet<String>>();
    let inserts_alike = |other: &&&Lookup| other.missing == Missing::Insert && columns(other) == columns(lookup);
    let mut rivals = all.iter().filter(|other| other.table == lookup.table && !inserts_alike(other));
    filled.iter().all(|table| table.name != lookup.table)
        && (lookup.missing != Missing::Insert || rivals.next().is_none())
}

/// Says how many loads to try next, so that files which always conflict cost little more than they do one by one.
#[derive(Debug)]
pub struct GroupSizer {
    size: usize,
    /// How many loads are still to go alone, and how many did after the last group that came to nothing.
    alone: usize,
    pause: usize,
}

impl Default for GroupSizer {
    fn default() -> Self {
        Self { size: MAX_LOADS, alone: 0, pause: 0 }
    }
}

impl GroupSizer {
    pub fn next_size(&self) -> usize {
        if self.alone > 0 { 1 } else { self.size }
    }

    /// Of the `offered` loads, `merged` have gone together. A larger group was tried first if `was_split`.
    pub(super) fn note(&mut self, offered: usize, merged: usize, was_split: bool) {
        self.alone = self.alone.saturating_sub(1);
        if merged > 1 {
            self.pause = 0;
        } else if was_split {
            (self.alone, self.pause) = (self.pause, (2 * self.pause).clamp(1, MAX_PAUSE));
        }
        self.size = match merged {
            _ if was_split => 2 * merged,
            _ if merged < offered => 8 * merged,
            _ => self.size.max(8 * merged),
        }
        .min(MAX_LOADS);
    }
}
