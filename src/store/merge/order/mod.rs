//! Makes a table's rows independent of the order in which files arrive.
//!
//! A stored row's version keeps an older row from replacing it. This module covers the rows that are not stored,
//! because a newer delete has removed them or a newer snapshot lacks them. It runs before the work table is filled.

mod history;
mod scan;
mod snapshots;
mod tombstones;

use roaring::RoaringTreemap;
use typed_index_collections::TiSlice;

pub use self::history::{Subjects, VersionHistory};
pub use self::scan::{ColumnScan, ScannedColumns, ScannedRow};
pub use self::snapshots::ScopeLimits;
use self::snapshots::ScopeVerdicts;
use super::counts::MergeResult;
use super::documents::SnapshotDocuments;
use super::job::Job;
use super::target::Target;
use crate::error::Result;
use crate::rows::{Faults, InputRow, Outcomes, Version};
use crate::shape::plan::TableId;
use crate::sql::db::Db;
use crate::value::Row;

/// How a delivered row compares with the table's earlier deletes and snapshots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precedence {
    /// A newer delete or snapshot was loaded before the row.
    Older,
    /// The row's file has a newer snapshot of its scope.
    Replaced,
    /// The row is newer than the last delete of its key, or than every snapshot of its scope.
    Newer,
    Undecided,
}

/// Orders the rows and deletes of one key within a file. The highest wins.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowRank {
    pub version: Version,
    /// The element's key, which follows document order.
    pub element: i64,
}

/// For one input, the serials of the rows whose keys have been deleted with a version.
#[derive(Default)]
struct KeyVerdicts {
    older: RoaringTreemap,
    newer: RoaringTreemap,
}

pub struct ArrivalOrder<'a> {
    subjects: Subjects<'a>,
    /// For each input.
    keys: Vec<KeyVerdicts>,
    scopes: ScopeVerdicts,
    snapshots: &'a SnapshotDocuments,
}

/// The inputs of [`Order::survey`], besides the job and the table.
pub struct OrderInputs<'p> {
    /// The outcomes of the plan's earlier tables.
    pub outcomes: &'p TiSlice<TableId, Outcomes>,
    pub faults: &'p Faults,
    /// This is a retry, and another file has been merged since the retried load.
    pub has_later_load: bool,
    pub merged: &'p mut MergeResult,
}

impl<'a> ArrivalOrder<'a> {
    /// Compares the delivery with the ledger and the stored rows, and records its snapshots in the ledger.
    pub fn survey(db: &mut Db, job: &Job<'a>, target: &Target<'a>, surroundings: OrderInputs<'_>) -> Result<Self> {
        let OrderInputs { outcomes, faults, has_later_load: is_followed, merged } = surroundings;
        let mut scan = ColumnScan { job, target, outcomes, faults, merged };
        let keys = tombstones::survey(db, &mut scan)?;
        let scopes = snapshots::survey(db, &mut scan, is_followed)?;
        Ok(Self {
            subjects: Subjects::new(target.plan),
            keys,
            scopes,
            snapshots: &job.delivery.snapshots[target.index],
        })
    }

    #[inline]
    pub fn precedence(&mut self, input: usize, row: &InputRow<'_>, values: Row<'_>) -> Precedence {
        let of_scope = self.scopes.precedence(&mut self.subjects, values, !self.snapshots.contain(row.key()));
        match self.keys.get(input) {
            _ if matches!(of_scope, Precedence::Older | Precedence::Replaced) => of_scope,
            Some(keys) if keys.older.contains(row.serial()) => Precedence::Older,
            Some(keys) if keys.newer.contains(row.serial()) => Precedence::Newer,
            _ => of_scope,
        }
    }

    /// Whether part of the delivery is older than the table's earlier deletes and snapshots.
    pub fn is_outdated(&self) -> bool {
        !self.scopes.late.is_empty() || self.keys.iter().any(|keys| !keys.older.is_empty())
    }

    pub fn scope_limits(&self) -> ScopeLimits {
        self.scopes.limits.clone()
    }
}
