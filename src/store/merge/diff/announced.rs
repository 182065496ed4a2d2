//! The deletes that a file announces. Deletes are applied first, and any row of the file that a delete outranks is
//! skipped. The result equals that of applying rows and deletes in order of version, and then in document order.

use rustc_hash::FxHashMap;
use typed_index_collections::TiSlice;

use crate::error::Result;
use crate::rows::{Faults, InputRow, MissPolicy, Outcomes, Reader, Version};
use crate::shape::plan::{TableId, TablePlan};
use crate::sql::db::Db;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::order::{RowRank, Subjects, VersionHistory};
use crate::store::merge::retries::RetryTracker;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::{Digest, OpenRow, Row, Spool, Value};

pub struct DeletedKeys<'a> {
    subjects: Subjects<'a>,
    /// For each key, the last element that deletes it with no version.
    unversioned: FxHashMap<Digest, i64>,
    /// For each key, the highest of its deletes that have a version.
    versioned: FxHashMap<Digest, RowRank>,
    /// How many deletes are in the workspace.
    pub count: u64,
    /// The first load that has any deletes.
    pub first_load: Option<i64>,
}

impl<'a> DeletedKeys<'a> {
    /// Reads a table's deletes, and writes their keys to its workspace. `outcomes` are those of the earlier tables.
    pub fn read(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        outcomes: &TiSlice<TableId, Outcomes>,
        tracker: &mut RetryTracker<'a>,
        faults: &mut Faults,
        merged: &mut MergeResult,
    ) -> Result<Self> {
        let plan = target.plan;
        let mut keys = Self::none(plan);
        let key_names = plan.key().iter().map(|&column| work_column(column));
        let names: Vec<String> = key_names.chain(["_id", "_version", "_wins_ties"].map(str::to_owned)).collect();
        let mut out = Spool::new(names.len());
        let first_load = for_each_delete(db, job, target, outcomes, faults, merged, |input, row, delete| {
            keys.note(delete, row);
            if target.strategy.preset_state(input, job.delivery.is_outside_retry(row.record())).is_some() {
                return Ok(());
            }
            let is_latest = !tracker.verdict(input, row).is_superseded;
            tracker.note(row, Value::Null, delete, is_latest);
            // A retried delete that a later row has followed can still win by its version.
            let version = delete.first_of(plan.version());
            if !is_latest && version.is_none() {
                return Ok(());
            }
            keys.count += 1;
            let key = plan.key().iter().map(|&column| delete.get(column));
            let values = key.chain([Value::count(keys.count), version.into(), i64::from(is_latest).into()]);
            out.push_row(&values.collect::<Vec<Value<'_>>>())
        })?;
        out.drain(|rows| db.insert_present(&target.workspace.logged, &names, &rows))?;
        Ok(Self { first_load, ..keys })
    }

    pub fn none(plan: &'a TablePlan) -> Self {
        Self {
            subjects: Subjects::new(plan),
            unversioned: FxHashMap::default(),
            versioned: FxHashMap::default(),
            count: 0,
            first_load: None,
        }
    }

    fn note(&mut self, values: Row<'_>, row: &InputRow<'_>) {
        let key = self.subjects.key(values);
        let rank = self.rank(values, row);
        if rank.version.is_absent() {
            let last = self.unversioned.entry(key).or_default();
            *last = rank.element.max(*last);
            return;
        }
        let highest = self.versioned.entry(key).or_default();
        if rank > *highest {
            *highest = rank;
        }
    }

    fn rank(&self, values: Row<'_>, row: &InputRow<'_>) -> RowRank {
        RowRank { version: Version::of_row(self.subjects.table.version(), values), element: row.key() }
    }

    /// Whether the file deletes a row's key with a higher version, or else in the row's element or a later one.
    #[inline]
    pub fn outranks(&mut self, values: Row<'_>, row: &InputRow<'_>) -> bool {
        if self.unversioned.is_empty() && self.versioned.is_empty() {
            return false;
        }
        let key = self.subjects.key(values);
        self.unversioned.get(&key).is_some_and(|&last| last >= row.key())
            || self.versioned.get(&key).is_some_and(|delete| *delete >= self.rank(values, row))
    }

    /// Records the versions of the deletes in the ledger, so that no older row undoes them.
    pub fn record(&self, db: &mut Db, job: &Job<'_>) -> Result<()> {
        let versions = self.versioned.iter().map(|(&key, delete)| (key, &delete.version));
        VersionHistory { job, table: self.subjects.table }.raise(db, versions)
    }
}

/// Calls `visit` with the input's index, the mapped row and the cast values of each delete that has no problem.
/// Returns the id of the first load that has any deletes.
pub fn for_each_delete(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    outcomes: &TiSlice<TableId, Outcomes>,
    faults: &mut Faults,
    merged: &mut MergeResult,
    mut visit: impl FnMut(usize, &InputRow<'_>, Row<'_>) -> Result<()>,
) -> Result<Option<i64>> {
    let mut first_load: Option<i64> = None;
    let mut builder = job.row_builder(target.plan);
    let mut cast = OpenRow::default();
    for (index, input) in target.plan.inputs.iter().enumerate().filter(|(_, input)| input.is_delete) {
        let mut reader = Reader::of_rows(input, index, outcomes, MissPolicy::Handled)?;
        for mapped in job.delivery.rows.of(&input.rows)?.rows.pages() {
            let page = reader.page(mapped?)?;
            job.look_up(db, &mut reader, &page, |row| job.delivers(target, faults, row.record()))?;
            for row in (0..page.len()).map(|place| page.row(job.provenance(), place)) {
                let row = row?;
                first_load = Some(first_load.map_or(row.load.id, |first| first.min(row.load.id)));
                if job.delivers(target, faults, row.record())
                    && builder.cast_columns(&reader, &row, false, &mut cast, faults)?
                {
                    visit(index, &row, cast.view())?;
                }
            }
        }
        merged.count_lookup_rows(&reader);
    }
    Ok(first_load)
}
