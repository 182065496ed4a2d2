//! Chooses a table's strategy from its plan and the situation of the load.

use super::{
    Candidates, Completeness, Coverage, DeleteRule, Direct, IdSearch, LoadContext, LoadKind, Matching, NewIds,
    PairOrder, Pairing, Positions, RetryRule, RowComparison, Shortcuts, Strategy, Timing,
};
use crate::rows::State;
use crate::shape::plan::{InRecord, Input, Mode, Plan, TableId, TablePlan};

impl Strategy {
    pub fn decide(plan: &Plan, id: TableId, situation: &LoadContext) -> Self {
        let table = &plan.tables[id];
        let decider = Decider { plan, id, table, situation, is_managed: table.user_table().is_none() };
        let preset_states: Vec<Option<State>> = table.inputs.iter().map(|input| decider.preset_state(input)).collect();
        let matching = decider.matching(preset_states.iter().any(Option::is_some));
        let removal = decider.removal();
        Self {
            shortcuts: decider.shortcuts(&matching),
            preset_states,
            matching,
            comparison: if decider.is_managed { RowComparison::Checksums } else { RowComparison::Columns },
            retry: decider.retry_rule(),
            positions: decider.positions(),
            new_ids: decider.new_ids(),
            id_search: decider.id_search(),
            removal,
            timing: decider.timing(),
            is_managed: decider.is_managed,
            stores_checksums: decider.stores_checksums(),
            is_snapshot: table.delete_missing().is_some()
                && situation.coverage != Coverage::Nothing
                && table.scd2().is_none(),
            needs_current_file: matches!(removal, DeleteRule::Missing(_, Coverage::Scopes))
                && !has_dated_snapshots(table),
            completes_file: decider.completes_file(),
            takes_loaded_records: decider.takes_loaded_records(),
            advances_watermarks: situation.completeness != Completeness::Partial,
            records_appended_rows: decider.notes_appended(),
        }
    }
}

fn has_dated_snapshots(table: &TablePlan) -> bool {
    table.snapshot_version.is_some() || table.scd2().is_some()
}

/// Whether a table appends its rows with nothing to recognise them by later.
pub fn is_plain_append(table: &TablePlan) -> bool {
    matches!(table.mode, Mode::Append(_)) && table.watermark().is_none()
}

/// Whether the retry that completes a file needs all of the file's rows for this table. It does if a load with rejects
/// withholds work from the table, or from a table that refers to it.
pub fn needs_whole_file(plan: &Plan, id: TableId) -> bool {
    let table = &plan.tables[id];
    let can_reveal_outdated_file =
        !table.version().is_empty() && plan.tables.iter().any(|other| other.delete_missing().is_some());
    let mut later = plan.tables.keys().filter(|&other| other > id);
    table.delete_missing().is_some()
        || table.watermark().is_some()
        || can_reveal_outdated_file
        || plan.is_under_child_records(id)
        || later.any(|other| plan.tables[other].references(id) && needs_whole_file(plan, other))
}

struct Decider<'a> {
    plan: &'a Plan,
    id: TableId,
    table: &'a TablePlan,
    situation: &'a LoadContext,
    is_managed: bool,
}

impl Decider<'_> {
    fn is_retry(&self) -> bool {
        matches!(self.situation.kind, LoadKind::Retry { .. })
    }

    fn completes_file(&self) -> bool {
        self.is_retry() && self.situation.completeness != Completeness::Partial
    }

    fn is_partial_retry(&self) -> bool {
        self.is_retry() && !self.completes_file()
    }

    fn takes_loaded_records(&self) -> bool {
        self.completes_file() && needs_whole_file(self.plan, self.id)
    }

    /// The first load that had the same content, unless that is this load.
    fn first_load(&self) -> Option<i64> {
        match self.situation.kind {
            LoadKind::Whole => None,
            LoadKind::Repeat { first } | LoadKind::Retry { first, .. } => Some(first),
        }
    }

    fn has_given_positions(&self) -> bool {
        self.table.inputs.iter().all(|input| input.has_given_positions)
    }

    /// Whether children are matched by counting, so that the siblings after a rejected child move up.
    fn renumbers_children(&self) -> bool {
        self.table.rejects_without_parent()
            && self.table.key().is_empty()
            && !(self.is_managed && self.has_given_positions())
    }

    fn stores_checksums(&self) -> bool {
        self.is_managed && self.table.mode.has_checksums()
    }

    fn notes_appended(&self) -> bool {
        is_plain_append(self.table) && !self.plan.families.is_empty()
    }

    fn preset_state(&self, input: &Input) -> Option<State> {
        match (&self.table.mode, self.situation.kind) {
            (Mode::Dimension, _) => None,
            // Children that are records are merged again with all their siblings, which restores their positions.
            _ if self.takes_loaded_records() => (!self.plan.is_under_child_records(self.id)).then_some(State::Context),
            (_, LoadKind::Retry { .. }) => (input.in_record != InRecord::Always).then_some(State::Context),
            (Mode::Append(_), LoadKind::Repeat { .. }) => Some(State::Repeated),
            _ => None,
        }
    }

    /// `has_preset_states` means that some rows are not written, whatever is stored.
    fn matching(&self, has_preset_states: bool) -> Matching {
        match self.table.mode {
            Mode::Dimension if self.is_managed => Matching::Checksum,
            Mode::Dimension => Matching::Values(Pairing {
                candidates: Candidates::All,
                order: PairOrder::Shared,
                failed_attempts: vec![],
            }),
            Mode::Append(_) => self.append_matching(has_preset_states),
            Mode::Replace { .. } => Matching::Never,
            Mode::Upsert { .. } | Mode::Scd2(_) => Matching::Key,
            Mode::Child { .. } if !self.table.key().is_empty() => Matching::Key,
            Mode::Child { .. } if self.is_partial_retry() && self.renumbers_children() => Matching::Never,
            Mode::Child { .. } if self.is_managed => Matching::Position,
            Mode::Child { .. } if self.table.id().is_some() => Matching::IdOrder,
            Mode::Child { .. } => Matching::Never,
        }
    }

    fn append_matching(&self, has_preset_states: bool) -> Matching {
        let failed_attempts = self.situation.failed_attempts.clone();
        let later_loads = self.situation.earlier_retries.iter().chain(&failed_attempts).copied();
        let earlier_loads: Vec<i64> = self.first_load().into_iter().chain(later_loads).collect();
        let order = if earlier_loads.is_empty() { PairOrder::FromFirst } else { PairOrder::FromLast };
        let needs_stored_ids = self.table.is_referred_to && has_preset_states;
        let candidates = match self.table.watermark() {
            Some(_) => Candidates::Window,
            None if failed_attempts.is_empty() && !needs_stored_ids => return Matching::Never,
            None if self.is_managed => Candidates::OfLoads(earlier_loads),
            None => Candidates::All,
        };
        Matching::Values(Pairing { candidates, order, failed_attempts })
    }

    fn retry_rule(&self) -> RetryRule {
        let top = self.plan.top_of(self.id);
        let has_version = !self.plan.tables[top].version().is_empty() || self.plan.is_versioned(top);
        let follows_versioned_parent = top != self.id && has_version && !self.plan.is_under_child_records(self.id);
        match self.situation.kind {
            LoadKind::Whole | LoadKind::Repeat { .. } => RetryRule::NoRetry,
            LoadKind::Retry { .. } if follows_versioned_parent => RetryRule::Wins,
            LoadKind::Retry { whole, .. } if self.is_managed => RetryRule::YieldsToLaterLoads { whole },
            LoadKind::Retry { is_overtaken: true, .. } => RetryRule::YieldsUnlessTracked,
            LoadKind::Retry { .. } => RetryRule::Wins,
        }
    }

    fn positions(&self) -> Positions {
        match self.table.parent() {
            None => Positions::None,
            Some(_) if self.has_given_positions() => Positions::Given,
            Some(_) if self.is_managed && self.is_partial_retry() && self.renumbers_children() => {
                Positions::AfterStored
            }
            Some(_) => Positions::Counted,
        }
    }

    fn new_ids(&self) -> NewIds {
        match self.table.mode {
            _ if !self.is_managed => self.table.mapped_id().map_or(NewIds::Generated, NewIds::Mapped),
            Mode::Dimension if self.situation.is_for_parquet => NewIds::FromChecksum,
            _ => NewIds::Allocated,
        }
    }

    fn id_search(&self) -> IdSearch {
        match self.table.mode {
            Mode::Scd2(_) if !self.is_managed => IdSearch::ByKey,
            _ if self.is_managed || !self.table.is_referred_to => IdSearch::NotNeeded,
            Mode::Dimension => IdSearch::ByValues,
            _ if !self.table.key().is_empty() => IdSearch::ByKey,
            _ if self.table.mapped_id().is_some() => IdSearch::AsMapped,
            _ => IdSearch::OnInsert,
        }
    }

    fn removal(&self) -> DeleteRule {
        let LoadContext { coverage: reach, completeness, .. } = *self.situation;
        let is_repeat = match self.situation.kind {
            LoadKind::Whole => false,
            LoadKind::Repeat { .. } => true,
            LoadKind::Retry { whole, first, .. } => whole != first,
        };
        match (&self.table.mode, self.table.delete_missing()) {
            _ if matches!(reach, Coverage::Nothing | Coverage::Delta) => DeleteRule::Nothing,
            // A repeat adds nothing to an `append` table, and takes nothing from it.
            (Mode::Append(_), _) if is_repeat => DeleteRule::Nothing,
            (Mode::Replace { .. }, _) => DeleteRule::Scopes,
            (&Mode::Child { parent, .. }, _) => self.removal_of_children(parent),
            (_, None) => DeleteRule::Nothing,
            (_, Some(how)) => match completeness {
                Completeness::Whole => DeleteRule::Missing(how, reach),
                // An audit table reports a delete only once, so a stale row elsewhere must not postpone it.
                Completeness::Outdated if reach != Coverage::Scopes => DeleteRule::Missing(how, reach),
                // Each scope is judged by its own version.
                Completeness::Outdated if has_dated_snapshots(self.table) => DeleteRule::Missing(how, reach),
                Completeness::Outdated | Completeness::Partial => DeleteRule::Nothing,
            },
        }
    }

    /// A record that is rejected, or not part of a retry, must not be mistaken for a missing child.
    fn removal_of_children(&self, parent: TableId) -> DeleteRule {
        let lacks_children =
            self.situation.completeness == Completeness::Partial && self.table.rejects_without_parent();
        if lacks_children && (self.is_retry() || !self.renumbers_children()) {
            return DeleteRule::Nothing;
        }
        let has_all_children = self.completes_file() && self.table.rejects_without_parent();
        DeleteRule::Children { parent, last_state: if has_all_children { State::Context } else { State::Moved } }
    }

    fn timing(&self) -> Timing {
        match (self.table.chunking, self.table.parent()) {
            (None, _) => Timing::InPass,
            (Some(_), None) => Timing::WritesInChunks,
            (Some(_), Some(_)) => Timing::AllInChunks,
        }
    }

    fn shortcuts(&self, matching: &Matching) -> Shortcuts {
        let table = self.table;
        let enabled = self.situation.enabled_shortcuts;
        // Pages are compared with one another in the work table.
        let is_plain = self.new_ids() == NewIds::Allocated
            && table.pages.is_none()
            && !self.notes_appended()
            && self.timing() == Timing::InPass
            && !self.is_retry()
            && matches!(self.positions(), Positions::None | Positions::Given);
        let is_plain_upsert = matches!(table.mode, Mode::Upsert { .. })
            && !self.is_retry()
            && table.inputs.len() == 1
            && !table.has_partial_rows()
            && table.columns.iter().all(|column| column.is_checksummed)
            && !self.plan.has_children(self.id);
        Shortcuts {
            direct: if is_plain && enabled.direct { self.direct(matching) } else { Direct::Never },
            skips_unchanged: is_plain
                && enabled.unchanged
                && self.stores_checksums()
                && !self.plan.is_versioned(self.id),
            confirms_current: enabled.unchanged && table.scd2().is_some() && !self.is_retry(),
            drops_duplicates: enabled.duplicates && (is_plain_upsert || matches!(table.mode, Mode::Dimension)),
        }
    }

    fn direct(&self, matching: &Matching) -> Direct {
        let table = self.table;
        // A failing pass goes on to find more problems, and its lookups must not see duplicates.
        let mut lookups = self.plan.tables.iter().flat_map(TablePlan::lookups);
        if table.history.is_some() || lookups.any(|lookup| lookup.table == table.name) {
            return Direct::Never;
        }
        match table.mode {
            Mode::Append(_) if *matching == Matching::Never && table.delete_missing().is_none() => Direct::Always,
            Mode::Child { parent, .. } if self.plan.tables[parent].user_table().is_none() => {
                Direct::IfEmptyOrParentsNew(parent)
            }
            _ => Direct::IfEmpty,
        }
    }
}
