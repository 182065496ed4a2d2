//! How a table is merged. One pure function decides it, and every step follows that decision.

use super::state::State;
use crate::shape::feed::DeleteMissing;
use crate::shape::plan::{InRecord, Input, Mode, Plan, TablePlan};

/// All that a strategy depends on, besides the plan.
#[derive(Debug, Clone)]
pub struct Situation {
    pub kind: LoadKind,
    pub reach: Reach,
    pub completeness: Completeness,
    /// The failed loads of the same file whose rows are still in this table.
    pub earlier_tries: Vec<i64>,
    /// The retries of the same file that are loaded already.
    pub earlier_retries: Vec<i64>,
    pub switches: Switches,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoadKind {
    Whole,
    /// The feed had the same content in the load `first`.
    Repeat {
        first: i64,
    },
    /// It has the records that the load `whole` set aside. `is_overtaken` if a file has been loaded since.
    Retry {
        whole: i64,
        first: i64,
        is_overtaken: bool,
    },
}

/// Which stored rows a load speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The table takes its rows from another root.
    Nothing,
    /// Those in the scopes that it delivers, and within their windows if the table has a watermark.
    Scopes,
    /// The same, for a source with an audit table that has been read whole.
    AuditedScopes,
    /// Those whose keys an audit table has logged.
    LoggedKeys,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completeness {
    Whole,
    /// Some row has an older version than the stored one, so the file is no snapshot of today.
    Outdated,
    /// Some records of the file are set aside, or a retry does not have those that are loaded already.
    Part,
}

/// Which shortcuts may be taken. None changes a result, and the tests show that by switching them off.
#[derive(Debug, Clone, Copy)]
pub struct Switches {
    pub direct: bool,
    pub unchanged: bool,
    pub duplicates: bool,
    pub groups: bool,
}

impl Switches {
    /// `XMLSTAGE_SHORTCUTS_OFF` lists those that are off, separated by commas.
    pub fn from_environment() -> Self {
        let off = std::env::var("XMLSTAGE_SHORTCUTS_OFF").unwrap_or_default();
        let is_on = |name: &str| !off.split(',').any(|own| own == name);
        Self {
            direct: is_on("direct"),
            unchanged: is_on("unchanged"),
            duplicates: is_on("duplicates"),
            groups: is_on("groups"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Strategy {
    /// For each input, the state of its rows if the kind of load settles it.
    standings: Vec<Option<State>>,
    pub matching: Matching,
    pub comparison: Comparison,
    pub retry: RetryRule,
    pub positions: Positions,
    pub new_ids: NewIds,
    pub id_search: IdSearch,
    pub removal: Removal,
    pub timing: Timing,
    /// The table has `_id` and `_load_id`, and as a child `_parent_id` and `_pos`.
    pub has_bookkeeping: bool,
    pub stores_checksums: bool,
    /// The load delivers scopes of a table that deletes missing rows, whether or not it may delete any.
    pub is_snapshot: bool,
    /// Its missing rows must stay if the file turns out to be [`Completeness::Outdated`].
    pub needs_current_file: bool,
    /// The load is a retry that leaves nothing set aside, and so does what the file's first load had to withhold.
    pub completes_file: bool,
    /// For that, the table needs the rows of the records that are loaded already.
    pub takes_loaded_records: bool,
    pub moves_marks: bool,
    /// The load commits in steps, so the ledger must know which rows it has appended in case it fails.
    pub notes_appended: bool,
    pub shortcuts: Shortcuts,
}

/// How a delivered row finds its stored one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Matching {
    /// Every row is new.
    Never,
    /// By the stored `_hash`.
    Checksum,
    /// By all its values, for which the stored rows are given checksums in a mirror.
    Values(Pairing),
    /// By its key, and its parent if it has one.
    Key,
    /// By its parent and the stored `_pos`.
    Position,
    /// By its parent, with the order of the stored ids standing in for positions.
    IdOrder,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pairing {
    pub candidates: Candidates,
    pub order: PairOrder,
    /// If there are any, only the rows that these loads left count as equal. Others are other files'.
    pub earlier_tries: Vec<i64>,
}

/// The stored rows that a delivered one could equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Candidates {
    All,
    /// Those from the lowest delivered watermark value on.
    Window,
    OfLoads(Vec<i64>),
}

/// How equal rows are paired.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PairOrder {
    /// All with the first that is stored.
    Shared,
    /// One to one.
    FromFirst,
    /// The same from the end, to find those that an earlier load appended.
    FromLast,
}

/// How a matched row is found to be unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// The columns are ours, so they compare exactly and the checksums tell.
    Checksums,
    /// Column by column, whatever types and collations the columns have.
    Columns,
}

/// What keeps a retried row from overwriting a later file's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetryRule {
    NoRetry,
    /// The stored `_load_id` tells whether a file that came after the load `whole` wrote the row.
    YieldsToLaterLoads {
        whole: i64,
    },
    /// Nothing stored tells, so a row that differs is left alone unless the ledger has followed its key.
    YieldsUnlessTracked,
    /// No file has come since, or the version of the row's parent has decided already.
    Wins,
}

/// Where a child's place among its parent's children comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Positions {
    None,
    /// The mapped row has it.
    Given,
    Counted,
    /// Siblings were renumbered without the rejected child, so a retry appends it.
    AfterStored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NewIds {
    /// From the feed's counter.
    Drawn,
    /// The column with this index is the primary key.
    Mapped(usize),
    /// The database gives them, if there are any.
    Generated,
}

/// How the ids of written rows are learnt, for the rows that point at them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdSearch {
    Needless,
    ByValues,
    ByKey,
    AsMapped,
    /// With nothing to find a row by, each goes in by itself and returns its id.
    OnInsert,
}

/// Which stored rows go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    Nothing,
    /// All in the delivered scopes.
    Scopes,
    /// Those within the load's reach that it does not deliver.
    Missing(DeleteMissing, Reach),
    /// The undelivered children of the rows of the table with this index whose state is from `Update` to `last_state`.
    Children {
        parent: usize,
        last_state: State,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    InPass,
    /// Its deletes commit with the change set, and its writes in chunks.
    WritesInChunks,
    /// Its deletes and writes go with its parent's chunks.
    AllInChunks,
}

#[derive(Debug, Clone, Copy)]
pub struct Shortcuts {
    pub direct: Direct,
    /// Stored checksums may be read into memory, to keep unchanged rows out of the work table.
    pub sifts_unchanged: bool,
    /// A row that equals the latest of its identity changes nothing, and so is left out.
    pub drops_duplicates: bool,
}

/// When rows can go straight to the main table, since none of them can be stored yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direct {
    Never,
    IfEmpty,
    /// Or if all delivered rows of the table with this index are new.
    IfEmptyOrParentsNew(usize),
    Always,
}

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

    /// The state of a row of the input with this index, if the kind of load settles it. `is_settled` says that the row
    /// stands outside the records that a retry is to load.
    #[inline]
    pub fn standing(&self, input: usize, is_settled: bool) -> Option<State> {
        self.standings[input].filter(|&state| state != State::Context || is_settled)
    }

    pub fn pairing(&self) -> Option<&Pairing> {
        if let Matching::Values(pairing) = &self.matching { Some(pairing) } else { None }
    }

    /// Whether it deletes the rows that the delivered scopes lack.
    pub fn takes_file_for_snapshot(&self) -> bool {
        matches!(self.removal, Removal::Missing(_, Reach::Scopes))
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
        if self.is_ours { NewIds::Drawn } else { self.table.mapped_id().map_or(NewIds::Generated, NewIds::Mapped) }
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
        let is_plain = self.is_ours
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
