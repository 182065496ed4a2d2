//! The deletes that a file announces. Deletes are applied first, and any row of the file that a delete outranks is
//! skipped. The result equals that of applying rows and deletes in order of version, and then in document order.

use rustc_hash::FxHashMap;
use typed_index_collections::TiSlice;

use crate::error::Result;
use crate::rows::{Faults, InputRow, MissPolicy, Outcomes, Reader, Version};
use crate::shape::plan::TableId;
use crate::sql::db::Db;
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::order::{RowRank, Subjects, VersionHistory};
use crate::store::merge::retries::RetryTracker;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::{Digest, OpenRow, Row, Rows, Value};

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
        let mut keys = Self {
            subjects: Subjects::new(plan),
            unversioned: FxHashMap::default(),
            versioned: FxHashMap::default(),
            count: 0,
            first_load: None,
        };
        let mut builder = job.row_builder(plan);
        let mut cast = OpenRow::default();
        let key_names = plan.key().iter().map(|&column| work_column(column));
        let names: Vec<String> = key_names.chain(["_id", "_version", "_wins_ties"].map(str::to_owned)).collect();
        for (index, input) in plan.inputs.iter().enumerate().filter(|(_, input)| input.is_delete) {
            let mut reader = Reader::of_rows(input, index, outcomes, MissPolicy::Handled)?;
            for mapped in job.delivery.rows.of(&input.rows)?.rows.pages() {
                let page = reader.page(mapped?)?;
                let mut out = Rows::new(names.len());
                job.look_up(db, &mut reader, &page, |row| job.delivers(target, faults, row.record()))?;
                for row in (0..page.len()).map(|place| page.row(job.provenance(), place)) {
                    let row = row?;
                    keys.first_load = Some(keys.first_load.map_or(row.load.id, |first| first.min(row.load.id)));
                    if !job.delivers(target, faults, row.record())
                        || !builder.cast_columns(&reader, &row, false, &mut cast, faults)?
                    {
                        continue;
                    }
                    let delete = cast.view();
                    keys.note(delete, &row);
                    if target.strategy.preset_state(index, job.delivery.is_outside_retry(row.record())).is_some() {
                        continue;
                    }
                    let is_latest = !tracker.verdict(index, &row).is_superseded;
                    tracker.note(&row, Value::Null, delete, is_latest);
                    // A retried delete that a later row has followed can still win by its version.
                    let version = delete.first_of(plan.version());
                    if is_latest || version.is_some() {
                        keys.count += 1;
                        plan.key().iter().for_each(|&column| out.push(delete.get(column)));
                        out.push_row(&[Value::count(keys.count), version.into(), i64::from(is_latest).into()]);
                    }
                }
                db.insert_present(&target.workspace.logged, &names, &out)?;
            }
            merged.count_lookup_rows(&reader);
        }
        Ok(keys)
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
