//! Finds the values that a column would refuse or change in a way that only the database can tell.

use super::row_check::{LOCATION_TYPES, location_columns, read_location};
use crate::error::Result;
use crate::rows::Faults;
use crate::sql::db::Db;
use crate::store::merge::job::{Job, PassKind};
use crate::store::merge::refusals::{self, RowPaths, StatementRows};
use crate::store::merge::target::Target;

/// Returns `false` if a column would cut, pad or round a value.
pub fn check_database_casts(db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<bool> {
    if job.kind == PassKind::LocatingRefusedRow {
        trace_casts(db, job, target)?;
    }
    let problems_before = faults.problems.count;
    for (id, column) in target.columns.iter_enumerated() {
        let value = target.delivered(id);
        let Some(would_change) = target.engine.would_change(&value, column) else { continue };
        let rows = sql!("FROM {} WHERE w._skip = 0 AND {would_change}", target.workspace.work_rows(), would_change);
        let query = sql!("SELECT {}, {value} {rows} ORDER BY w._id", location_columns(job, target), value, rows);
        db.query(&query, &[LOCATION_TYPES.as_slice(), &[column.column_type]].concat(), &mut |page| {
            page.iter().try_for_each(|row| {
                let violation = target.plan.column_violation(column.fit_violation(row.get(LOCATION_TYPES.len())), id);
                faults.report(violation, read_location(row, target.plan, Some(id))?)
            })
        })?;
    }
    Ok(faults.problems.count == problems_before)
}

/// Locates text that is invalid for its column's type, which would otherwise fail whichever query casts it first.
fn trace_casts(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    for (id, column) in target.columns.iter_enumerated().filter(|(_, column)| column.is_foreign) {
        let origin = StatementRows { path: RowPaths::OfTable(target.plan, Some(id)), ..job.statement_rows(target) };
        let cast = target.engine.write(&target.delivered(id), column);
        refusals::execute(db, &origin, |filter| sql!("SELECT count({cast}) {}{filter}", origin.rows, cast, filter))?;
    }
    Ok(())
}
