//! Tells whether rows as they are delivered are already the merged state, by noting their keys and scopes.
//!
//! Choosing between two rows is left to the merge, so a false alarm costs only time.

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::version::Version;
use crate::error::Result;
use crate::shape::plan::{ColumnId, Mode, Plan, TableId, TablePlan};
use crate::value::{Checksum, Row, Spool};

/// About 18 MB. Further keys are compared only once all have come.
const KEYS_IN_MEMORY: usize = 450_000;
/// The key of an ordinary row is held only to find a conflict early, so it gets less room.
const ROW_KEYS_IN_MEMORY: usize = 100_000;
/// How many keys the final comparison sorts at a time.
const KEYS_PER_SORT: u64 = 3_000_000;

/// Why rows need a merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    /// A delete, a snapshot, a page or a watermark may remove rows, or the feed needs stored ones.
    Removal,
    /// Two rows that may differ have one key.
    RepeatedKey,
}

/// What was first seen with a key.
#[derive(Clone, Copy, PartialEq)]
enum KeyUse {
    Row,
    /// A row that equal rows may share, with the start of its checksum.
    SharedRow {
        id: i64,
        checksum: [u8; 8],
    },
    Delete,
    Document,
}

/// The load that has delivered a scope, and the version of that snapshot if it has one.
struct DeliveredScope {
    load_id: i64,
    version: Option<Version>,
}

#[derive(Clone, Copy, Default)]
struct Checkpoint {
    keys: usize,
    scopes: usize,
    found: Option<Conflict>,
}

pub struct Conflicts {
    found: Option<Conflict>,
    keys: IndexMap<u64, KeyUse, FxBuildHasher>,
    /// Some keys are only among the hashes.
    has_overflow: bool,
    scopes: IndexMap<u64, DeliveredScope, FxBuildHasher>,
    /// The keys of the children of `parent`, in a table where each parent's children follow each other.
    siblings: FxHashSet<u64>,
    parent: Option<(TableId, i64)>,
    /// The hash of every key and scope: those before the last commit, and those since.
    committed_hashes: Spool,
    pending_hashes: Spool,
    committed: Checkpoint,
    checksum: Checksum,
}

impl Conflicts {
    pub fn new() -> Self {
        Self {
            found: None,
            keys: IndexMap::default(),
            has_overflow: false,
            scopes: IndexMap::default(),
            siblings: FxHashSet::default(),
            parent: None,
            committed_hashes: Spool::new(1),
            pending_hashes: Spool::new(1),
            committed: Checkpoint::default(),
            checksum: Checksum::default(),
        }
    }

    /// Whether any files could have a conflict under this plan.
    pub fn are_possible(plan: &Plan) -> bool {
        let has_rules = |table: &TablePlan| !table.key().is_empty() || has_snapshots(table);
        plan.tables.iter().any(has_rules) || Self::are_certain(plan)
    }

    /// Whether the plan needs stored rows, whatever the files hold.
    pub fn are_certain(plan: &Plan) -> bool {
        plan.tables.iter().any(|table| {
            table.history.is_some()
                || table.scd2().is_some()
                || table.has_partial_rows()
                || table.lookups().next().is_some()
        })
    }

    /// Whether a row of this table can be skipped when an equal row has come before.
    pub(super) fn shares_rows(plan: &Plan, id: TableId) -> bool {
        let table = &plan.tables[id];
        matches!(table.mode, Mode::Upsert { .. })
            && table.columns.iter().all(|column| column.is_checksummed)
            && !plan.has_children(id)
    }

    #[inline]
    pub fn found(&self) -> Option<Conflict> {
        self.found
    }

    pub fn raise(&mut self, conflict: Conflict) {
        self.found = self.found.max(Some(conflict));
    }

    /// Notes a row. `checksum` is given if the table shares rows; the id of an equal earlier row is then returned.
    #[inline]
    pub(super) fn note_row(&mut self, row: &KeyedRow<'_>, id: i64, checksum: Option<&[u8; 32]>) -> Result<Option<i64>> {
        let table = row.table;
        if has_snapshots(table) {
            self.note_scope(row, true)?;
        }
        if let Some(watermark) = table.watermark()
            && let Some(floor) = watermark.floor(None)
            && watermark.value_of_row(row.values).is_ok_and(|level| level < floor)
        {
            self.raise(Conflict::Removal);
        }
        if table.pages.is_some() {
            let document = self.hash(row, "document", &table.document_key());
            self.note_key(document, KeyUse::Document)?;
        }
        if table.key().is_empty() {
            return Ok(None);
        }
        let key = self.hash(row, "", table.key());
        if let Some(parent) = row.parent
            && table.inputs.iter().all(|input| input.has_grouped_rows)
        {
            self.note_sibling((row.table_id, parent), key);
            return Ok(None);
        }
        let shared = checksum.and_then(|checksum| checksum.first_chunk().copied());
        self.note_key(key, shared.map_or(KeyUse::Row, |checksum| KeyUse::SharedRow { id, checksum }))
    }

    pub(super) fn note_delete(&mut self, row: &KeyedRow<'_>) -> Result<()> {
        let key = self.hash(row, "", row.table.key());
        self.note_key(key, KeyUse::Delete)?;
        Ok(())
    }

    /// `has_version` says whether the row has the columns of its table's version.
    pub(super) fn note_scope(&mut self, row: &KeyedRow<'_>, has_version: bool) -> Result<()> {
        let table = row.table;
        let is_versioned = has_version && table.snapshot_version.is_some();
        let version = is_versioned.then(|| Version::of_row(table.version(), row.values));
        let scope = self.hash(row, "scope", table.scope());
        let has_room = self.scopes.len() < KEYS_IN_MEMORY;
        match self.scopes.entry(scope) {
            Entry::Vacant(entry) if has_room => {
                entry.insert(DeliveredScope { load_id: row.load_id, version });
                return self.pending_hashes.push_row(&[scope.cast_signed().into()]);
            }
            Entry::Occupied(entry) if entry.get().load_id == row.load_id => {
                let first = &mut entry.into_mut().version;
                if version.is_none_or(|version| *first.get_or_insert_with(|| version.clone()) == version) {
                    return Ok(());
                }
            }
            _ => {}
        }
        self.raise(Conflict::Removal);
        Ok(())
    }

    /// `kind` keeps the hashes of keys, scopes and documents apart.
    #[inline]
    fn hash(&mut self, row: &KeyedRow<'_>, kind: &str, columns: &[ColumnId]) -> u64 {
        let owner = (usize::from(row.table_id), kind, row.parent);
        self.checksum.quick_hash(owner, columns.iter().map(|&column| row.values.get(column)))
    }

    #[inline]
    fn note_sibling(&mut self, parent: (TableId, i64), key: u64) {
        if self.parent.replace(parent) != Some(parent) {
            self.siblings.clear();
            self.siblings.shrink_to(64);
        }
        if !self.siblings.insert(key) {
            self.raise(Conflict::RepeatedKey);
        }
    }

    #[inline]
    fn note_key(&mut self, key: u64, key_use: KeyUse) -> Result<Option<i64>> {
        use KeyUse::{Delete, Document, SharedRow};
        let Some(&first) = self.keys.get(&key) else {
            let limit = if key_use == KeyUse::Row { ROW_KEYS_IN_MEMORY } else { KEYS_IN_MEMORY };
            if self.keys.len() < limit {
                self.keys.insert(key, key_use);
            } else {
                self.has_overflow = true;
            }
            return self.pending_hashes.push_row(&[key.cast_signed().into()]).map(|()| None);
        };
        match (first, key_use) {
            (SharedRow { id, checksum }, SharedRow { checksum: next, .. }) if checksum == next => return Ok(Some(id)),
            (Delete, Delete) => {}
            (Delete | Document, _) | (_, Delete) => self.raise(Conflict::Removal),
            _ => self.raise(Conflict::RepeatedKey),
        }
        Ok(None)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.committed = Checkpoint { keys: self.keys.len(), scopes: self.scopes.len(), found: self.found };
        self.committed_hashes.absorb(std::mem::replace(&mut self.pending_hashes, Spool::new(1)))
    }

    /// Forgets all that was noted since the last commit.
    pub fn rollback(&mut self) {
        self.keys.truncate(self.committed.keys);
        self.scopes.truncate(self.committed.scopes);
        self.found = self.committed.found;
        self.pending_hashes = Spool::new(1);
        self.parent = None;
    }

    /// Gives the final answer, and the committed hashes for comparing with those of other processes.
    pub fn finish(self) -> Result<(Option<Conflict>, Spool)> {
        let Self { found, keys, has_overflow, committed_hashes, .. } = self;
        drop(keys);
        if found.is_none() && has_overflow && has_repeats(&committed_hashes)? {
            return Ok((Some(Conflict::RepeatedKey), committed_hashes));
        }
        Ok((found, committed_hashes))
    }
}

/// A row, a delete or a scope, with its cast values.
pub(super) struct KeyedRow<'a> {
    pub table_id: TableId,
    pub table: &'a TablePlan,
    pub load_id: i64,
    pub parent: Option<i64>,
    pub values: Row<'a>,
}

/// Whether a later file with the same scope can remove rows of the table, or be stale itself.
fn has_snapshots(table: &TablePlan) -> bool {
    table.deletes_in_scope() || table.watermark().is_some()
}

/// Whether a hash occurs twice in a spool of them.
pub fn has_repeats(hashes: &Spool) -> Result<bool> {
    let rounds = hashes.row_count().div_ceil(KEYS_PER_SORT);
    for round in 0..rounds {
        let mut share: Vec<u64> = Vec::new();
        hashes.for_each_row(|row| {
            let hash = row.integer(0)?.cast_unsigned();
            if hash % rounds == round {
                share.push(hash);
            }
            Ok(())
        })?;
        share.sort_unstable();
        if share.windows(2).any(|pair| pair[0] == pair[1]) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The id of a dimension row outside a database: the first 63 bits of its checksum, and so the same in every run.
pub fn dimension_id(checksum: &[u8; 32]) -> i64 {
    (u64::from_be_bytes(std::array::from_fn(|index| checksum[index])) >> 1).cast_signed()
}
