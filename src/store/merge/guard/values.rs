//! Finds the values that a column would refuse or change in a way that only the database can tell.

use super::breach::{SPOT, read_spot, spot_columns};
use crate::error::Result;
use crate::rows::Faults;
use crate::sql::db::Db;
use crate::store::merge::job::{Job, PassKind};
use crate::store::merge::refusals::{self, Origin};
use crate::store::merge::target::Target;

/// `false` if a column would cut, pad or round a value.
pub fn check_values(db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<bool> {
    if job.kind == PassKind::Tracing {
        trace_casts(db, job, target)?;
    }
    let before = faults.problems.count;
    for (index, column) in target.columns.iter().enumerate() {
        let value = target.delivered(index);
        let Some(would_change) = target.engine.would_change(&value, column) else { continue };
        let (spot, work) = (spot_columns(job, target), target.scratch.work.joined("w"));
        let sql = format!("SELECT {spot}, {value} FROM {work}\nWHERE w._skip = 0 AND {would_change} ORDER BY w._id");
        db.query(&sql, &[SPOT.as_slice(), &[column.column_type]].concat(), &mut |page| {
            page.iter().try_for_each(|row| {
                let mut violation = column.unfit(row.get(SPOT.len()));
                violation.message += &format!(" (for {}.{})", target.plan.name, column.name);
                faults.report(violation, read_spot(row, target.plan.path_of(index)))
            })
        })?;
    }
    Ok(faults.problems.count == before)
}

/// Finds a text that is no value of its column's type, which would otherwise be refused by whichever query casts it first.
fn trace_casts(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    for (index, column) in target.columns.iter().enumerate().filter(|(_, column)| column.is_foreign) {
        let origin = Origin { path: target.plan.path_of(index), ..job.origin(target) };
        let cast = target.engine.write(&target.delivered(index), column);
        refusals::execute(db, &origin, |more| format!("SELECT count({cast}) {}{more}", origin.rows))?;
    }
    Ok(())
}
