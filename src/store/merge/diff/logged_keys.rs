//! Stores the keys that an audit table has logged. A sync that reads only those keys may delete no other rows.

use crate::error::Result;
use crate::shape::plan::ColumnSource;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::{Rows, Spool, Value};

/// Writes the keys to the workspace, cast as the rows' keys are.
pub fn store_logged_keys(db: &mut Db, job: &Job<'_>, target: &Target<'_>, logged: &Spool) -> Result<()> {
    let plan = target.plan;
    let mut caster = job.caster();
    let mut count = 0_i64;
    let names: Vec<String> = plan.key().iter().copied().map(work_column).chain(["_id".to_owned()]).collect();
    for page in logged.pages() {
        let mut rows = Rows::new(names.len());
        for row in page?.iter() {
            let mut values = (0_usize..).map(|offset| row.get(offset));
            for &column in plan.key() {
                let value = match plan.inputs.first().map(|input| &input.sources[column]) {
                    Some(ColumnSource::Constant(text)) => Value::Text(text),
                    _ => values.next().into(),
                };
                // A key that its column cannot hold becomes NULL, since no stored row has it.
                rows.push(caster.cast(value, &plan.columns[column], &mut None).ok().into());
            }
            count += 1;
            rows.push(count.into());
        }
        // A resumed merge has no table for the keys, since its deletions are committed already.
        db.insert_present(&target.workspace.logged, &names, &rows)?;
    }
    target.workspace.logged.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_id"]))
}
