//! How a table is merged. One pure function in `decision` decides it, and every step follows that decision.

mod decision;

pub use self::decision::{is_plain_append, needs_whole_file};
use super::job::Purpose;
use crate::rows::State;
use crate::shape::feed::DeleteMissing;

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
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoadKind {
    Whole,
    /// The feed had the same content in the load `first`.
    Repeat {
        first: i64,
    },
    /// A load of the records that the load `whole` set aside. `is_overtaken` if a file has been loaded since.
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
    /// The rows in the delivered scopes, and within their windows if the table has a watermark.
    Scopes,
    /// The rows in the delivered scopes, when a source with an audit table has been read in full.
    AuditedScopes,
    /// The rows whose keys an audit table has logged.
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
        let is_on = |name: &str| !off.split(',').any(|listed| listed == name);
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
    /// The table's missing rows must stay if the file turns out to be [`Completeness::Outdated`].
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
    /// The rows at or above the lowest delivered watermark value.
    Window,
    OfLoads(Vec<i64>),
}

/// How equal rows are paired.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PairOrder {
    /// All with the first that is stored.
    Shared,
    /// Paired one to one, starting at the first stored row.
    FromFirst,
    /// Paired one to one from the last stored row, to find the rows that an earlier load appended.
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
    /// From the checksum of a dimension row.
    FromChecksum,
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
    /// The stored rows within the load's reach that are not delivered.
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
    /// The table's deletes commit with the change set, and its writes in chunks.
    WritesInChunks,
    /// The table's deletes and writes go with its parent's chunks.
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
