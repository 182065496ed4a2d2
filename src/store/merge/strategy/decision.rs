//! Chooses a table's strategy from its plan and the situation of the load.

use super::{
    Candidates, Comparison, Completeness, Direct, IdSearch, LoadKind, Matching, NewIds, PairOrder, Pairing, Positions,
    Reach, Removal, RetryRule, Shortcuts, Situation, Strategy, Timing,
};
use crate::rows::State;
use crate::shape::plan::{InRecord, Input, Mode, Plan, TablePlan};
use crate::store::merge::job::Purpose;

impl Strategy {
    /// For the plan's table with this index.
    pub fn decide(plan: &Plan, index: usize, situation: &Situation) -> Self {
        let table = &plan.tables[index];
        let case = Case { plan, index, table, situation, is_ours: table.user_table().is_none() };
        let standings: Vec<Option<State>> = table.inputs.iter().map(|input| case.standing(input)).collect();
        let matching = case.matching(standings.iter().any(Option::is_some));
        let removal = case.removal();
        Self {
            shortcuts: case.shortcuts(&matching),
            standings,
            matching,
            comparison: if case.is_ours { Comparison::Checksums } else { Comparison::Columns },
            retry: case.retry_rule(),
            positions: case.positions(),
            new_ids: case.new_ids(),
            id_search: case.id_search(),
            removal,
            timing: case.timing(),
            has_bookkeeping: case.is_ours,
            stores_checksums: case.stores_checksums(),
            is_snapshot: table.delete_missing().is_some() && situation.reach != Reach::Nothing,
            needs_current_file: matches!(removal, Removal::Missing(_, Reach::Scopes))
                && table.snapshot_version.is_none(),
            completes_file: case.completes_file(),
            takes_loaded_records: case.takes_loaded_records(),
            moves_marks: situation.completeness != Completeness::Part,
            notes_appended: case.notes_appended(),
        }
    }
}

/// Whether a table appends its rows with nothing to recognise them by later.
pub fn is_plain_append(table: &TablePlan) -> bool {
    matches!(table.mode, Mode::Append(_)) && table.watermark().is_none()
}

/// Whether a load with rejected records withholds something from a table that takes all of the file's rows to make up
/// for, or from a table that points at it.
pub fn needs_whole_file(plan: &Plan, index: usize) -> bool {
    let table = &plan.tables[index];
    let shows_lateness =
        !table.version().is_empty() && plan.tables.iter().any(|other| other.delete_missing().is_some());
    let mut later = index + 1..plan.tables.len();
    table.delete_missing().is_some()
        || table.watermark().is_some()
        || shows_lateness
        || plan.is_under_child_records(index)
        || later.any(|other| plan.tables[other].points_at(index) && needs_whole_file(plan, other))
}

struct Case<'a> {
    plan: &'a Plan,
    index: usize,
    table: &'a TablePlan,
    situation: &'a Situation,
    /// xmlstage has made the table.
    is_ours: bool,
}

impl Case<'_> {
    fn is_retry(&self) -> bool {
        matches!(self.situation.kind, LoadKind::Retry { .. })
    }

    fn completes_file(&self) -> bool {
        self.is_retry() && self.situation.completeness != Completeness::Part
    }

    fn is_partial_retry(&self) -> bool {
        self.is_retry() && !self.completes_file()
    }

    fn takes_loaded_records(&self) -> bool {
        self.completes_file() && needs_whole_file(self.plan, self.index)
    }

    /// The first load that had this one's content, if that is another.
    fn first_load(&self) -> Option<i64> {
        match self.situation.kind {
            LoadKind::Whole => None,
            LoadKind::Repeat { first } | LoadKind::Retry { first, .. } => Some(first),
        }
    }

    fn has_given_positions(&self) -> bool {
        self.table.inputs.iter().all(|input| input.has_given_positions)
    }

    /// Whether children are matched by counting them, so that those after one that is set aside move up.
    fn renumbers_children(&self) -> bool {
        self.table.has_own_records() && self.table.key().is_empty() && !(self.is_ours && self.has_given_positions())
    }

    fn stores_checksums(&self) -> bool {
        self.is_ours && self.table.mode.has_checksums()
    }

    fn notes_appended(&self) -> bool {
        is_plain_append(self.table) && !self.plan.families.is_empty()
    }

    fn standing(&self, input: &Input) -> Option<State> {
        match (&self.table.mode, self.situation.kind) {
            (Mode::Dimension, _) => None,
            // Children that are records are merged anew with all their siblings, which gives each its place.
            _ if self.takes_loaded_records() => {
                (!self.plan.is_under_child_records(self.index)).then_some(State::Context)
            }
            (_, LoadKind::Retry { .. }) => (input.in_record != InRecord::Always).then_some(State::Context),
            (Mode::Append(_), LoadKind::Repeat { .. }) => Some(State::Repeated),
            _ => None,
        }
    }

    /// `has_settled_rows` says that some rows are not written whatever is stored.
    fn matching(&self, has_settled_rows: bool) -> Matching {
        match self.table.mode {
            Mode::Dimension if self.is_ours => Matching::Checksum,
            Mode::Dimension => Matching::Values(Pairing {
                candidates: Candidates::All,
                order: PairOrder::Shared,
                earlier_tries: vec![],
            }),
            Mode::Append(_) => self.append_matching(has_settled_rows),
            Mode::Replace { .. } => Matching::Never,
            Mode::Upsert { .. } => Matching::Key,
            Mode::Child { .. } if !self.table.key().is_empty() => Matching::Key,
            Mode::Child { .. } if self.is_partial_retry() && self.renumbers_children() => Matching::Never,
            Mode::Child { .. } if self.is_ours => Matching::Position,
            Mode::Child { .. } if self.table.id().is_some() => Matching::IdOrder,
            Mode::Child { .. } => Matching::Never,
        }
    }

    fn append_matching(&self, has_settled_rows: bool) -> Matching {
        let earlier_tries = self.situation.earlier_tries.clone();
        let later_loads = self.situation.earlier_retries.iter().chain(&earlier_tries).copied();
        let earlier_loads: Vec<i64> = self.first_load().into_iter().chain(later_loads).collect();
        let order = if earlier_loads.is_empty() { PairOrder::FromFirst } else { PairOrder::FromLast };
        let needs_stored_ids = self.table.is_referred_to && has_settled_rows;
        let candidates = match self.table.watermark() {
            Some(_) => Candidates::Window,
            None if earlier_tries.is_empty() && !needs_stored_ids => return Matching::Never,
            None if self.is_ours => Candidates::OfLoads(earlier_loads),
            None => Candidates::All,
        };
        Matching::Values(Pairing { candidates, order, earlier_tries })
    }

    fn retry_rule(&self) -> RetryRule {
        let top = self.plan.top_of(self.index);
        let follows_versioned_parent = top != self.index
            && !self.plan.tables[top].version().is_empty()
            && !self.plan.is_under_child_records(self.index);
        match self.situation.kind {
            LoadKind::Whole | LoadKind::Repeat { .. } => RetryRule::NoRetry,
            LoadKind::Retry { .. } if follows_versioned_parent => RetryRule::Wins,
            LoadKind::Retry { whole, .. } if self.is_ours => RetryRule::YieldsToLaterLoads { whole },
            LoadKind::Retry { is_overtaken: true, .. } => RetryRule::YieldsUnlessTracked,
            LoadKind::Retry { .. } => RetryRule::Wins,
        }
    }

    fn positions(&self) -> Positions {
        match self.table.parent() {
            None => Positions::None,
            Some(_) if self.has_given_positions() => Positions::Given,
            Some(_) if self.is_ours && self.is_partial_retry() && self.renumbers_children() => Positions::AfterStored,
            Some(_) => Positions::Counted,
        }
    }

    fn new_ids(&self) -> NewIds {
        match (&self.table.mode, self.situation.purpose) {
            _ if !self.is_ours => self.table.mapped_id().map_or(NewIds::Generated, NewIds::Mapped),
            (Mode::Dimension, Purpose::Convert) => NewIds::FromChecksum,
            _ => NewIds::Drawn,
        }
    }

    fn id_search(&self) -> IdSearch {
        match self.table.mode {
            _ if self.is_ours || !self.table.is_referred_to => IdSearch::Needless,
            Mode::Dimension => IdSearch::ByValues,
            _ if !self.table.key().is_empty() => IdSearch::ByKey,
            _ if self.table.mapped_id().is_some() => IdSearch::AsMapped,
            _ => IdSearch::OnInsert,
        }
    }

    fn removal(&self) -> Removal {
        let Situation { reach, completeness, .. } = *self.situation;
        let is_repeat = match self.situation.kind {
            LoadKind::Whole => false,
            LoadKind::Repeat { .. } => true,
            LoadKind::Retry { whole, first, .. } => whole != first,
        };
        match (&self.table.mode, self.table.delete_missing()) {
            _ if reach == Reach::Nothing => Removal::Nothing,
            // A repeat adds nothing to an `append` table, and takes nothing from it.
            (Mode::Append(_), _) if is_repeat => Removal::Nothing,
            (Mode::Replace { .. }, _) => Removal::Scopes,
            (&Mode::Child { parent, .. }, _) => self.removal_of_children(parent),
            (_, None) => Removal::Nothing,
            (_, Some(how)) => match completeness {
                Completeness::Whole => Removal::Missing(how, reach),
                // An audit table tells of a delete only once, so a stale row elsewhere must not put it off.
                Completeness::Outdated if reach != Reach::Scopes => Removal::Missing(how, reach),
                // Each scope is judged by its own version.
                Completeness::Outdated if self.table.snapshot_version.is_some() => Removal::Missing(how, reach),
                Completeness::Outdated | Completeness::Part => Removal::Nothing,
            },
        }
    }

    /// A record that is set aside, or not part of a retry, must not be taken for a missing child.
    fn removal_of_children(&self, parent: usize) -> Removal {
        let lacks_children = self.situation.completeness == Completeness::Part && self.table.has_own_records();
        if lacks_children && (self.is_retry() || !self.renumbers_children()) {
            return Removal::Nothing;
        }
        let has_all_children = self.completes_file() && self.table.has_own_records();
        Removal::Children { parent, last_state: if has_all_children { State::Context } else { State::Moved } }
    }

    fn timing(&self) -> Timing {
        match (self.table.chunking, self.table.parent()) {
            (None, _) => Timing::InPass,
            (Some(_), None) => Timing::WritesInChunks,
            (Some(_), Some(_)) => Timing::AllInChunks,
        }
    }

    fn shortcuts(&self, matching: &Matching) -> Shortcuts {
        let (table, switches) = (self.table, self.situation.switches);
        // Pages are compared with one another in the work table.
        let is_plain = self.new_ids() == NewIds::Drawn
            && table.pages.is_none()
            && !self.notes_appended()
            && self.timing() == Timing::InPass
            && !self.is_retry()
            && matches!(self.positions(), Positions::None | Positions::Given);
        let is_plain_upsert = matches!(table.mode, Mode::Upsert { .. })
            && !self.is_retry()
            && table.inputs.len() == 1
            && table.columns.iter().all(|column| column.is_checksummed)
            && !self.plan.has_children(self.index);
        Shortcuts {
            direct: if is_plain && switches.direct { self.direct(matching) } else { Direct::Never },
            sifts_unchanged: is_plain && switches.unchanged && self.stores_checksums(),
            drops_duplicates: switches.duplicates && (is_plain_upsert || matches!(table.mode, Mode::Dimension)),
        }
    }

    fn direct(&self, matching: &Matching) -> Direct {
        let table = self.table;
        if table.history.is_some() || table.lookups().any(|lookup| lookup.table == table.name) {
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
