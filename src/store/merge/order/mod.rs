//! Makes a table's rows independent of the order in which files arrive.
//!
//! A stored row's own version keeps an older row from replacing it. This module covers the rows that are not stored:
//! those that a newer delete has removed, and those that a newer snapshot lacks. It decides before any row is placed.

mod history;
mod scan;
mod snapshots;
mod tombstones;

use roaring::RoaringTreemap;
use rustc_hash::FxHashSet;

pub use self::history::{Subjects, VersionHistory};
use self::scan::Scan;
use self::snapshots::ScopeVerdicts;
use super::counts::Merged;
use super::job::Job;
use super::target::Target;
use crate::error::Result;
use crate::rows::{Faults, InputRow, Outcomes};
use crate::sql::db::Db;
use crate::value::{Digest, Row};

/// How a delivered row stands to the deletes and snapshots that the table has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precedence {
    /// A newer delete or snapshot has come before the row.
    Older,
    /// The row's file has a newer snapshot of its scope.
    Replaced,
    /// The row is newer than the last delete of its key, or than every snapshot of its scope.
    Newer,
    Undecided,
}

/// For one input, the serials of the rows whose keys have been deleted with a version.
#[derive(Default)]
struct KeyVerdicts {
    older: RoaringTreemap,
    newer: RoaringTreemap,
}

pub struct Order<'a> {
    subjects: Subjects<'a>,
    /// For each input.
    keys: Vec<KeyVerdicts>,
    scopes: ScopeVerdicts,
}

/// What [`Order::survey`] is given besides the job and the table.
pub struct Surroundings<'p> {
    /// The outcomes of the plan's earlier tables.
    pub outcomes: &'p [Outcomes],
    pub faults: &'p Faults,
    /// This is a retry, and a load of another file has been merged since the one that it retries.
    pub is_followed: bool,
    pub merged: &'p mut Merged,
}

impl<'a> Order<'a> {
    /// Compares the delivery with the ledger and the stored rows, and records its snapshots in the ledger.
    pub fn survey(db: &mut Db, job: &Job<'a>, target: &Target<'a>, surroundings: Surroundings<'_>) -> Result<Self> {
        let Surroundings { outcomes, faults, is_followed, merged } = surroundings;
        let mut scan = Scan { job, target, outcomes, faults, merged };
        let keys = tombstones::survey(db, &mut scan)?;
        let scopes = snapshots::survey(db, &mut scan, is_followed)?;
        Ok(Self { subjects: Subjects::new(target.plan), keys, scopes })
    }

    #[inline]
    pub fn precedence(&mut self, input: usize, row: &InputRow<'_>, values: Row<'_>) -> Precedence {
        let of_scope = self.scopes.precedence(&mut self.subjects, values);
        match self.keys.get(input) {
            _ if matches!(of_scope, Precedence::Older | Precedence::Replaced) => of_scope,
            Some(keys) if keys.older.contains(row.serial()) => Precedence::Older,
            Some(keys) if keys.newer.contains(row.serial()) => Precedence::Newer,
            _ => of_scope,
        }
    }

    /// Whether some of the delivery is older than what the table has had.
    pub fn is_outdated(&self) -> bool {
        !self.scopes.late.is_empty() || self.keys.iter().any(|keys| !keys.older.is_empty())
    }

    /// The scopes in which the load must delete nothing as missing.
    pub fn take_withheld_scopes(&mut self) -> FxHashSet<Digest> {
        std::mem::take(&mut self.scopes.withheld)
    }
}
