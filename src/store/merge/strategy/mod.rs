//! A strategy says how one table is merged. A pure function in `decision` chooses it, and every step follows it.

mod decision;

pub use self::decision::{is_plain_append, needs_whole_file};
use crate::rows::State;
use crate::shape::feed::DeleteMissing;
use crate::shape::plan::{ColumnId, TableId};
use crate::shortcuts::EnabledShortcuts;

/// Everything that a strategy depends on, besides the plan.
#[derive(Debug, Clone)]
pub struct LoadContext {
    pub kind: LoadKind,
    pub coverage: Coverage,
    pub completeness: Completeness,
    /// The failed loads of the same file whose rows are still in this table.
    pub failed_attempts: Vec<i64>,
    /// The retries of the same file that are loaded already.
    pub earlier_retries: Vec<i64>,
    pub enabled_shortcuts: EnabledShortcuts,
    /// The merged tables are read back into Parquet, where the id of a dimension row comes from its checksum.
    pub is_for_parquet: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoadKind {
    Whole,
    /// The feed had the same content in the load `first`.
    Repeat {
        first: i64,
    },
    /// A load of the records that the load `whole` rejected. `is_overtaken` is true if a file has been loaded since.
    Retry {
        whole: i64,
        first: i64,
        is_overtaken: bool,
    },
}

/// Which stored rows a load covers, and so may delete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// No rows: the table is filled from another root element.
    Nothing,
    /// No rows: every document fails the table's `snapshot` test.
    Delta,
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
    /// Some row has an older version than the stored one, so the file is not a current snapshot.
    Outdated,
    /// Some records of the file are rejected, or a retry lacks the records that are loaded already.
    Partial,
}

#[derive(Debug, Clone)]
pub struct Strategy {
    /// For each input, the state of its rows if the kind of load alone decides it.
    preset_states: Vec<Option<State>>,
    pub matching: Matching,
    pub comparison: RowComparison,
    pub retry: RetryRule,
    pub positions: Positions,
    pub new_ids: NewIds,
    pub id_search: IdSearch,
    pub removal: DeleteRule,
    pub timing: Timing,
    /// The table has `_id` and `_load_id`, and as a child `_parent_id` and `_pos`.
    pub is_managed: bool,
    pub stores_checksums: bool,
    /// The load delivers scopes of a table that deletes missing rows, whether or not it may delete any.
    pub is_snapshot: bool,
    /// The table's missing rows must stay if the file turns out to be [`Completeness::Outdated`].
    pub needs_current_file: bool,
    /// The load is a retry that leaves no rejects, so it makes the deletes and watermark moves that the file's first
    /// load had to withhold.
    pub completes_file: bool,
    /// To complete the file, the table needs the rows of the records that are loaded already.
    pub takes_loaded_records: bool,
    pub advances_watermarks: bool,
    /// The load commits in steps, so the ledger must record the appended rows in case the load fails.
    pub records_appended_rows: bool,
    pub shortcuts: Shortcuts,
}

/// How a delivered row finds its stored one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Matching {
    /// Every row is new.
    Never,
    /// By the stored `_hash`.
    Checksum,
    /// By all values. The stored rows get checksums in a scratch table for this.
    Values(Pairing),
    /// By the key, and the parent if there is one.
    Key,
    /// By the parent and the stored `_pos`.
    Position,
    /// By the parent, with the order of the stored ids in place of positions.
    IdOrder,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pairing {
    pub candidates: Candidates,
    pub order: PairOrder,
    /// If not empty, only the rows that these failed loads left count as equal. Any other row belongs to another file.
    pub failed_attempts: Vec<i64>,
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
    /// Every equal row is paired with the first stored row.
    Shared,
    /// Paired one to one, starting at the first stored row.
    FromFirst,
    /// Paired one to one from the last stored row, to find the rows that an earlier load appended.
    FromLast,
}

/// How a matched row is found to be unchanged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowComparison {
    /// By checksums, since the columns of a managed table compare exactly.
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
    /// The table has no `_load_id`, so a row that differs is left alone unless the ledger has tracked its key.
    YieldsUnlessTracked,
    /// No file has been loaded since, or the version of the row's parent has decided already.
    Wins,
}

/// Where a child's position among its siblings comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Positions {
    None,
    /// The mapped row has the position.
    Given,
    Counted,
    /// Siblings were renumbered without the rejected child, so a retry appends it.
    AfterStored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NewIds {
    /// From the feed's counter.
    Allocated,
    /// From the checksum of a dimension row.
    FromChecksum,
    /// This mapped column is the primary key.
    Mapped(ColumnId),
    /// The database generates the ids, if the table has any.
    Generated,
}

/// How the ids of written rows are found, for the rows that refer to them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdSearch {
    NotNeeded,
    ByValues,
    ByKey,
    AsMapped,
    /// With nothing to find a row by, each row is inserted alone and returns its id.
    OnInsert,
}

/// Which stored rows are deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeleteRule {
    Nothing,
    /// All rows in the delivered scopes.
    Scopes,
    /// The stored rows that the load covers but does not deliver.
    Missing(DeleteMissing, Coverage),
    /// The undelivered children of the `parent` rows whose state is from `Update` to `last_state`.
    Children {
        parent: TableId,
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
    pub skips_unchanged: bool,
    /// In an `scd2` table, a row that equals a current version may be confirmed from memory.
    pub confirms_current: bool,
    /// A row that equals the latest row with the same identity changes nothing, and is dropped.
    pub drops_duplicates: bool,
}

/// When rows can go straight to the main table, since none of them can be stored yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direct {
    Never,
    IfEmpty,
    /// If the table is empty, or all delivered rows of this parent table are new.
    IfEmptyOrParentsNew(TableId),
    Always,
}

impl Strategy {
    /// The state of an input's row, if the kind of load alone decides it. `is_outside_retry` means that the row is
    /// outside the records that a retry is to load.
    #[inline]
    pub fn preset_state(&self, input: usize, is_outside_retry: bool) -> Option<State> {
        self.preset_states[input].filter(|&state| state != State::Context || is_outside_retry)
    }

    pub fn pairing(&self) -> Option<&Pairing> {
        if let Matching::Values(pairing) = &self.matching { Some(pairing) } else { None }
    }

    pub fn deletes_missing_in_scopes(&self) -> bool {
        matches!(self.removal, DeleteRule::Missing(_, Coverage::Scopes))
    }
}
