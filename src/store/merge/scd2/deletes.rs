//! The keys that a load may close: those that it deletes, and those that its snapshots lack. Each gets a work row, so
//! that it is compared like a delivered key.

use rustc_hash::FxHashSet;
use typed_index_collections::TiSlice;

use crate::error::{Error, Result};
use crate::rows::{Faults, Outcomes};
use crate::shape::plan::TableId;
use crate::sql::db::Db;
use crate::store::merge::diff::{Checksummer, WorkSpool};
use crate::store::merge::job::Job;
use crate::store::merge::retries::RetryTracker;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work};
use crate::store::merge::{MergeResult, diff};
use crate::value::{Digest, Row, Value};

/// The `_skip` of a work row for an announced delete. No state has this number.
pub const ANNOUNCED: i64 = 100;
/// The `_skip` of a work row for a stored key that a snapshot lacks.
pub const MISSING: i64 = 101;

pub struct Closings<'a> {
    rows: WorkSpool,
    /// The rows are numbered downwards from 0, to keep clear of the delivered ones.
    count: i64,
    checksummer: Checksummer<'a>,
    deleted_keys: FxHashSet<Digest>,
}

impl<'a> Closings<'a> {
    /// Starts with the table's announced deletes.
    pub fn announced(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        outcomes: &TiSlice<TableId, Outcomes>,
        tracker: &mut RetryTracker<'a>,
        faults: &mut Faults,
        merged: &mut MergeResult,
    ) -> Result<Self> {
        let checksummer = Checksummer::new(target.plan, false, None);
        let mut closings =
            Self { rows: WorkSpool::new(target), count: 0, checksummer, deleted_keys: FxHashSet::default() };
        diff::for_each_delete(db, job, target, outcomes, faults, merged, |input, row, values| {
            let is_loaded = target.strategy.preset_state(input, job.delivery.is_outside_retry(row.record())).is_some();
            if is_loaded || tracker.verdict(input, row).is_superseded {
                return Ok(());
            }
            tracker.note(row, Value::Null, values, true);
            closings.deleted_keys.extend(closings.checksummer.key(None, values).map(crate::value::digest));
            closings.push(ANNOUNCED, values, row.key(), row.line(), row.record().ordinal())
        })?;
        Ok(closings)
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn deletes_key_of(&mut self, values: Row<'_>) -> bool {
        !self.deleted_keys.is_empty()
            && self
                .checksummer
                .key(None, values)
                .is_some_and(|key| self.deleted_keys.contains(&crate::value::digest(key)))
    }

    /// `values` has a stored key.
    pub(super) fn add_missing(&mut self, values: Row<'_>) -> Result<()> {
        self.push(MISSING, values, i64::MAX, 0, None)
    }

    fn push(&mut self, kind: i64, values: Row<'_>, element: i64, line: u64, record: Option<u64>) -> Result<()> {
        self.count += 1;
        let key = self.checksummer.key(None, values).ok_or_else(|| Error::internal("an scd2 table has no key"))?;
        let mut system = [Value::Null; WORK_COLUMNS.len()];
        system[work::NUMBER] = (-self.count).into();
        system[work::ELEMENT] = element.into();
        system[work::LINE] = Value::count(line);
        system[work::RECORD] = record.map(Value::count).into();
        system[work::SKIP] = kind.into();
        system[work::KEY] = Value::Bytes(&key);
        self.rows.push(values, &system)
    }

    /// Adds the rows so far to the work table.
    pub fn write(&mut self, db: &mut Db, target: &Target<'_>) -> Result<()> {
        std::mem::replace(&mut self.rows, WorkSpool::new(target)).write(db, target)
    }
}
