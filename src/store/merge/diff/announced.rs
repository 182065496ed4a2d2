//! The deletes that a file announces. They are carried out first, and the file's own rows that come before one of them
//! are left out. That gives the result of taking rows and deletes in the order of the document.

use std::collections::HashMap;

use super::values::{Reports, RowValues};
use crate::error::Result;
use crate::shape::plan::TablePlan;
use crate::store::db::Db;
use crate::store::merge::input::{Misses, Outcomes, Reader};
use crate::store::merge::job::Job;
use crate::store::merge::retries::Tracker;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::OpenRow;
use crate::value::{Checksum, Digest, Row, Rows, Value, digest};

#[derive(Default)]
pub struct DeletedKeys {
    /// For each key, the key of the last element that deletes it.
    last: HashMap<Digest, i64>,
    checksum: Checksum,
    /// How many are in the workspace.
    pub count: u64,
    /// The first load that has any.
    pub first_load: Option<i64>,
}

impl DeletedKeys {
    /// Reads a table's deletes, and writes their keys to its workspace. `outcomes` are those of the earlier tables.
    pub fn read<'a>(
        db: &mut Db,
        job: &Job<'a>,
        target: &Target<'a>,
        outcomes: &[Outcomes],
        tracker: &mut Tracker<'a>,
        mut reports: Reports<'_>,
    ) -> Result<Self> {
        let (plan, mut keys, mut values) = (target.plan, Self::default(), RowValues::new(job, target));
        let mut cast = OpenRow::default();
        let names: Vec<String> = plan.key().iter().map(|&index| work_column(index)).chain(["_id".to_owned()]).collect();
        for (index, input) in plan.inputs.iter().enumerate().filter(|(_, input)| input.deletes) {
            let mut reader = Reader::of_rows(input, index, outcomes, &|_| Misses::Handled)?;
            for mapped in job.delivery.rows.of(&input.rows)?.rows.pages() {
                let (page, mut out) = (reader.page(mapped?)?, Rows::new(names.len()));
                reader.look_up(db, job, &page, |row| !reports.faults.is_rejected(row.record().ordinal()))?;
                for row in (0..page.len()).map(|place| page.row(job, place)) {
                    let row = row?;
                    keys.first_load = Some(keys.first_load.map_or(row.load.id, |first| first.min(row.load.id)));
                    if reports.faults.is_rejected(row.record().ordinal())
                        || !values.check_row(&reader, &row, &mut reports)?
                        || !values.read(&reader, &row, false, &mut cast, &mut reports)?
                    {
                        continue;
                    }
                    let key = cast.view();
                    keys.note(plan, key, row.key());
                    if target.strategy.standing(index, row.record()).is_some() {
                        continue;
                    }
                    let is_live = !tracker.verdict(index, &row).is_superseded;
                    tracker.note(&row, Value::Null, key, is_live);
                    if is_live {
                        keys.count += 1;
                        plan.key().iter().for_each(|&column| out.push(key.get(column)));
                        out.push(Value::count(keys.count));
                    }
                }
                db.insert(&target.scratch.logged, &names, &out)?;
            }
            reader.count_lookup_rows(reports.merged);
        }
        Ok(keys)
    }

    fn digest(&mut self, table: &TablePlan, values: Row<'_>) -> Digest {
        digest(self.checksum.of(table.key().iter().map(|&index| (table.columns[index].name(), values.get(index)))))
    }

    fn note(&mut self, table: &TablePlan, values: Row<'_>, element: i64) {
        let key = self.digest(table, values);
        self.last.entry(key).and_modify(|last| *last = element.max(*last)).or_insert(element);
    }

    /// Whether a row's key is deleted by its own element or a later one.
    #[inline]
    pub fn has_after(&mut self, table: &TablePlan, values: Row<'_>, element: i64) -> bool {
        if self.last.is_empty() {
            return false;
        }
        let key = self.digest(table, values);
        self.last.get(&key).is_some_and(|&last| last >= element)
    }
}
