//! Completes partial rows in the work table, from their stored rows and from the earlier rows with their keys.

use roaring::RoaringTreemap;

use super::key_groups::{KeyGroups, RowsOfKey, WorkRowView, WorkSpool};
use crate::error::{Error, Result};
use crate::rows::{Adoptions, Faults, State, Version};
use crate::shape::map::row::FIRST_FIELD;
use crate::shape::plan::{ColumnId, TableId};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work;
use crate::value::{Checksum, OpenRow, Row, Rows, Value};

const IDS_PER_STATEMENT: usize = 5000;

/// For each child table of a table with `partial`: its bit, and the parents' elements for which it has rows.
pub(super) struct ParentsWithChildren(Vec<(i64, RoaringTreemap)>);

impl ParentsWithChildren {
    pub fn read(job: &Job<'_>, table: TableId) -> Result<Self> {
        let mut tables = Vec::new();
        for child in job.plan.children(table).filter(|_| job.plan.tables[table].has_partial_rows()) {
            let mut parents = RoaringTreemap::new();
            for input in &job.plan.tables[child].inputs {
                let field = input.parent_field()?.ok_or_else(|| Error::internal("a child has no parent"))?;
                job.delivery.rows.of(&input.rows)?.rows.for_each_row(|row| {
                    parents.extend(row.get(FIRST_FIELD + field).as_integer().map(i64::cast_unsigned));
                    Ok(())
                })?;
            }
            tables.push((job.plan.child_bit(child), parents));
        }
        Ok(Self(tables))
    }

    /// The bits of the child tables that have no row for an element.
    pub fn tables_without(&self, element: i64) -> i64 {
        self.0.iter().filter(|(_, parents)| !parents.contains(element.cast_unsigned())).map(|(bit, _)| bit).sum()
    }
}

/// Sets `out` to a row's values, with those that it lacks taken from `base`. Reports a NOT NULL column that stays empty.
pub fn complete_values(
    job: &Job<'_>,
    target: &Target<'_>,
    row: WorkRowView<'_>,
    base: Option<Row<'_>>,
    out: &mut OpenRow,
    faults: &mut Faults,
) -> Result<()> {
    let plan = target.plan;
    out.reset(plan.columns.len());
    for column in plan.columns.keys() {
        let is_absent = row.absent().is_some_and(|absent| absent.get(usize::from(column)) == Some(&1));
        let value = if is_absent { base.map(|base| base.get(column)).into() } else { row.0.get(column) };
        if is_absent
            && Value::is_null(value)
            && let Err(mut violation) = plan.check_null(column)
        {
            violation.message += ", and the partial row has no stored row to take one from";
            faults
                .report(plan.column_violation(violation, column), row.location(job.load().id, plan, Some(column))?)?;
        }
        out.set(column, value);
    }
    Ok(())
}

/// For an `upsert` table, before its rows are classified. Returns the children that pass to another row of the file.
pub fn complete_partial_rows(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    faults: &mut Faults,
) -> Result<Adoptions> {
    if !target.plan.has_partial_rows() {
        return Ok(Adoptions::default());
    }
    let first = &target.workspace.work.first()?.name;
    let has_partial_row = sql!("w._key IN (SELECT _key FROM {first} WHERE _absent IS NOT NULL)", first);
    let mut completion = Completion {
        job,
        target,
        faults,
        checksummed: target.plan.checksummed_columns(),
        checksum: Checksum::default(),
        completed: WorkSpool::new(target),
        superseded: Vec::new(),
        adoptions: Adoptions::default(),
    };
    for group in KeyGroups::read(db, target, &has_partial_row, &[])?.iter() {
        completion.complete_key(&group?)?;
    }
    for part in target.workspace.work.parts.iter().skip(1) {
        db.execute(&sql!(
            "DELETE FROM {} WHERE _id IN (SELECT _id FROM {first} WHERE _absent IS NOT NULL)",
            part.name,
            first
        ))?;
    }
    db.execute(&sql!("DELETE FROM {first} WHERE _absent IS NOT NULL", first))?;
    completion.completed.write(db, target)?;
    for numbers in completion.superseded.chunks(IDS_PER_STATEMENT) {
        db.execute(&sql!(
            "UPDATE {first} SET _skip = {} WHERE _id IN ({})",
            State::Superseded,
            Sql::list(numbers),
            first
        ))?;
    }
    Ok(completion.adoptions)
}

struct Completion<'a, 'p> {
    job: &'p Job<'a>,
    target: &'p Target<'a>,
    faults: &'p mut Faults,
    checksummed: Vec<ColumnId>,
    checksum: Checksum,
    /// Takes the place of the partial rows.
    completed: WorkSpool,
    /// The numbers of the rows that a later partial row has absorbed.
    superseded: Vec<i64>,
    adoptions: Adoptions,
}

impl Completion<'_, '_> {
    /// Applies a key's rows in document order, as if each were a load of its own.
    fn complete_key(&mut self, group: &RowsOfKey) -> Result<()> {
        let plan = self.target.plan;
        let rows = || group.delivered.iter().map(WorkRowView);
        let mut completed = Rows::new(plan.columns.len());
        let mut applied: Vec<usize> = Vec::new();
        let mut values = OpenRow::default();
        for (index, row) in rows().enumerate() {
            let base = applied.last().map(|&last| completed.row(last)).or(group.stored.first());
            if row.integer(work::SKIP)? != 0 && row.absent().is_some() && base.is_none() {
                completed.push_row(&plan.columns.keys().map(|column| row.0.get(column)).collect::<Vec<Value<'_>>>());
                continue;
            }
            complete_values(self.job, self.target, row, base, &mut values, self.faults)?;
            let version = Version::of_row(plan.version(), values.view());
            if row.integer(work::SKIP)? == 0 && base.is_none_or(|base| version >= Version::of_row(plan.version(), base))
            {
                applied.push(index);
            }
            completed.push_open(&values);
        }
        let applied: Vec<WorkRowView<'_>> =
            applied.into_iter().map(|index| WorkRowView(group.delivered.row(index))).collect();
        self.absorb_earlier(&applied)?;
        let kept = applied.iter().fold(-1, |kept, row| kept & row.kept());
        for (row, values) in rows().zip(completed.iter()).filter(|(row, _)| row.absent().is_some()) {
            let hash = self.checksum.of(self.checksummed.iter().map(|&id| (plan.columns[id].name(), values.get(id))));
            let mut system = row.system_values();
            system[work::HASH] = Value::Bytes(&hash);
            system[work::VERSION] = values.first_of(plan.version()).into();
            system[work::KEPT] = (kept & row.kept()).into();
            self.completed.push(values, &system)?;
        }
        Ok(())
    }

    /// If the last row is partial, it stands for the earlier ones too, and gets the latest children in each table.
    fn absorb_earlier(&mut self, applied: &[WorkRowView<'_>]) -> Result<()> {
        let Some((last, earlier)) = applied.split_last().filter(|(last, _)| last.absent().is_some()) else {
            return Ok(());
        };
        for row in earlier {
            self.superseded.push(row.integer(work::NUMBER)?);
        }
        for child in self.job.plan.children(self.target.index) {
            let bit = self.job.plan.child_bit(child);
            if last.kept() & bit != 0
                && let Some(donor) = earlier.iter().rfind(|row| row.kept() & bit == 0)
            {
                self.adoptions.insert((child, donor.integer(work::ELEMENT)?), last.integer(work::ELEMENT)?);
            }
        }
        Ok(())
    }
}
