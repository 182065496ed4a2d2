//! The checksums of a table's delivered rows.

use std::sync::Arc;

use super::stored_rows::{RowFingerprint, StoredRows};
use crate::rows::{InputRow, Pointee};
use crate::shape::plan::{ColumnId, TablePlan};
use crate::value::{Checksum, Row, Value};

#[derive(Clone, Copy)]
pub struct Checksums {
    /// Equal for rows with the same key, and for rows with no key or parent and the same values. Collisions are very
    /// rare.
    pub identity: Option<u64>,
    pub values: Option<[u8; 32]>,
    /// The id of a stored row that has the same values, parent and position.
    pub equal_row: Option<i64>,
}

/// A row's checksums before they are compared with the stored ones.
#[derive(Clone, Copy)]
pub struct RowHashes {
    identity: Option<u64>,
    values: Option<[u8; 32]>,
    fingerprint: Option<RowFingerprint>,
}

pub struct Checksummer<'a> {
    plan: &'a TablePlan,
    checksum: Checksum,
    /// The columns that `_hash` covers, if `_hash` is needed.
    checksummed: Option<Vec<(&'a str, ColumnId)>>,
    stored: Option<Arc<StoredRows>>,
}

impl<'a> Checksummer<'a> {
    pub fn new(plan: &'a TablePlan, needs_hash: bool, stored: Option<Arc<StoredRows>>) -> Self {
        let named =
            || plan.checksummed_columns().into_iter().map(|column| (plan.columns[column].name(), column)).collect();
        Self { plan, checksum: Checksum::default(), checksummed: needs_hash.then(named), stored }
    }

    /// Creates a checksummer for another thread.
    pub fn fork(&self) -> Self {
        Self::new(self.plan, self.checksummed.is_some(), self.stored.clone())
    }

    #[inline]
    pub fn of(&mut self, row: &InputRow<'_>, parent: Option<Pointee<'_>>, values: Row<'_>) -> Checksums {
        let hashes = self.hash(row, parent, values);
        self.compare_with_stored(hashes)
    }

    #[inline]
    pub fn hash(&mut self, row: &InputRow<'_>, parent: Option<Pointee<'_>>, values: Row<'_>) -> RowHashes {
        let named = |&(name, column): &(&'a str, ColumnId)| (name, values.get(column));
        let hash = self.checksummed.as_ref().map(|columns| self.checksum.of(columns.iter().map(named)));
        let identity = if self.plan.key().is_empty() {
            let prefix = hash.and_then(|hash| hash.first_chunk().copied());
            if parent.is_none() { prefix.map(u64::from_le_bytes) } else { None }
        } else {
            let key = self.plan.key().iter().map(|&column| values.get(column));
            Some(self.checksum.quick_hash((), std::iter::once(key_owner(parent).1).chain(key)))
        };
        let (parent_id, position) = parent.map_or((Value::Null, Value::Null), |parent| (parent.id, row.position()));
        let fingerprint = hash.map(|hash| RowFingerprint::new(hash, parent_id, position));
        RowHashes { identity, values: hash, fingerprint }
    }

    #[inline]
    pub fn compare_with_stored(&self, hashes: RowHashes) -> Checksums {
        let RowHashes { identity, values, fingerprint } = hashes;
        let equal_row = self.stored.as_ref().and_then(|stored| stored.find(fingerprint?));
        Checksums { identity, values, equal_row }
    }

    /// `None` for a table with no key.
    pub fn key(&mut self, parent: Option<Pointee<'_>>, values: Row<'_>) -> Option<[u8; 32]> {
        let named = self.plan.key().iter().map(|&column| (self.plan.columns[column].name(), values.get(column)));
        (!self.plan.key().is_empty()).then(|| self.checksum.of(std::iter::once(key_owner(parent)).chain(named)))
    }
}

/// The parent within which a child's key is unique, with a label that distinguishes an element's key from an id.
#[inline]
fn key_owner(parent: Option<Pointee<'_>>) -> (&'static str, Value<'_>) {
    match parent {
        Some(parent) if parent.id.is_null() => ("element", parent.element.into()),
        Some(parent) => ("", parent.id),
        None => ("", Value::Null),
    }
}
