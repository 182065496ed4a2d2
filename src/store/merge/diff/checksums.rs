//! The checksums of a table's delivered rows.

use std::sync::Arc;

use super::unchanged::StoredRows;
use crate::rows::{InputRow, Pointee};
use crate::shape::plan::TablePlan;
use crate::value::{Checksum, Row, Value};

#[derive(Clone, Copy)]
pub struct Checksums {
    /// Rows with one key, or with no key or parent and the same values, have one identity. Others hardly ever do.
    pub identity: Option<u64>,
    pub values: Option<[u8; 32]>,
    /// The id of a stored row that has the same values and place.
    pub equal_row: Option<i64>,
}

pub struct Checksummer<'a> {
    plan: &'a TablePlan,
    checksum: Checksum,
    /// The columns of `_hash`, if it is needed.
    checksummed: Option<Vec<(&'a str, usize)>>,
    stored: Option<Arc<StoredRows>>,
}

impl<'a> Checksummer<'a> {
    pub fn new(plan: &'a TablePlan, needs_hash: bool, stored: Option<Arc<StoredRows>>) -> Self {
        let named = || plan.checksummed().into_iter().map(|index| (plan.columns[index].name(), index)).collect();
        Self { plan, checksum: Checksum::default(), checksummed: needs_hash.then(named), stored }
    }

    /// One for another thread.
    pub fn fork(&self) -> Self {
        Self::new(self.plan, self.checksummed.is_some(), self.stored.clone())
    }

    #[inline]
    pub fn of(&mut self, row: &InputRow<'_>, parent: Option<Pointee<'_>>, values: Row<'_>) -> Checksums {
        let named = |&(name, index): &(&'a str, usize)| (name, values.get(index));
        let hash = self.checksummed.as_ref().map(|columns| self.checksum.of(columns.iter().map(named)));
        let identity = if self.plan.key().is_empty() {
            hash.filter(|_| parent.is_none()).and_then(|hash| hash.first_chunk().copied()).map(u64::from_le_bytes)
        } else {
            let key = self.plan.key().iter().map(|&index| values.get(index));
            Some(self.checksum.quick_hash(std::iter::once(owner(parent).1).chain(key)))
        };
        let place = parent.map_or((Value::Null, Value::Null), |parent| (parent.id, row.position()));
        let equal_row = self.stored.as_ref().zip(hash).and_then(|(stored, hash)| stored.find(hash, place.0, place.1));
        Checksums { identity, values: hash, equal_row }
    }

    /// `None` for a table with no key.
    pub fn key(&mut self, parent: Option<Pointee<'_>>, values: Row<'_>) -> Option<[u8; 32]> {
        let named = self.plan.key().iter().map(|&index| (self.plan.columns[index].name(), values.get(index)));
        (!self.plan.key().is_empty()).then(|| self.checksum.of(std::iter::once(owner(parent)).chain(named)))
    }
}

/// What a child's key is unique within, and a name that tells an element's key from an id.
#[inline]
fn owner(parent: Option<Pointee<'_>>) -> (&'static str, Value<'_>) {
    match parent {
        Some(parent) if parent.id.is_null() => ("element", parent.element.into()),
        Some(parent) => ("", parent.id),
        None => ("", Value::Null),
    }
}
