//! Turns the delivered rows that break a rule into located problems.

use crate::error::Result;
use crate::problem::Violation;
use crate::rows::{Faults, RowLocation};
use crate::shape::plan::{ColumnId, TablePlan};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Row};

/// The types of [`location_columns`].
pub const LOCATION_TYPES: [ColumnType; 6] = [ColumnType::BigInt; 6];

/// The number of a work row, followed by the columns that [`read_location`] reads.
pub fn location_columns(job: &Job<'_>, target: &Target<'_>) -> Sql {
    let [record, place, element] = ["_record", "_place", "_src"].map(|name| target.workspace.work_value_or_null(name));
    sql!("w._id, w._line, {record}, {}, {place}, {element}", job.load_id_of_row(), record, place, element)
}

/// The location of a row, or of its value for a column.
pub fn read_location<'p>(row: Row<'_>, table: &'p TablePlan, column: Option<ColumnId>) -> Result<RowLocation<'p>> {
    let path = table.path_at(row.get(4).as_integer(), column);
    let record = row.get(2).as_integer().map(i64::unsigned_abs);
    Ok(RowLocation { load_id: row.integer(3)?, element: row.get(5).as_integer(), line: row.count(1)?, path, record })
}

/// A rule that delivered rows may break.
pub struct RowCheck {
    /// Selects the rows of the change set that break the rule.
    pub condition: Sql,
    /// The columns whose values start the message.
    pub columns: Vec<ColumnId>,
    /// The rest of the message.
    pub reason: String,
}

impl RowCheck {
    pub fn report(&self, db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<()> {
        self.report_among(db, job, target, faults, |_| true)
    }

    /// `is_included` takes the number of a work row.
    pub fn report_among(
        &self,
        db: &mut Db,
        job: &Job<'_>,
        target: &Target<'_>,
        faults: &mut Faults,
        is_included: impl Fn(u64) -> bool,
    ) -> Result<()> {
        let outputs =
            Sql::list([location_columns(job, target)].into_iter().chain(target.delivered_values(&self.columns)));
        let types: Vec<ColumnType> = LOCATION_TYPES.into_iter().chain(target.types_of(&self.columns)).collect();
        let query =
            sql!("SELECT DISTINCT {outputs} FROM {} WHERE {} ORDER BY 1", target.change_set(), self.condition, outputs);
        db.query(&query, &types, &mut |page| {
            for row in page.iter() {
                if is_included(row.count(0)?) {
                    let violation = Violation::new("key", format!("{} {}", self.subject(target, row), self.reason));
                    faults.report(violation, read_location(row, target.plan, None)?)?;
                }
            }
            Ok(())
        })
    }

    fn subject(&self, target: &Target<'_>, row: Row<'_>) -> String {
        if self.columns.is_empty() {
            return "the row".to_owned();
        }
        let offsets = self.columns.iter().zip(LOCATION_TYPES.len()..);
        let values: Vec<String> =
            offsets.map(|(&column, offset)| target.describe_value(column, row.get(offset))).collect();
        values.join(" with ")
    }
}
