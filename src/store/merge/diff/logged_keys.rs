//! The keys that an audit table has logged, which are all that such a sync may delete.

use crate::error::Result;
use crate::shape::plan::Source;
use crate::sql::db::Db;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::{Rows, Spool, Value};

/// Writes the keys to the workspace, cast as the rows' keys are.
pub fn note_logged_keys(db: &mut Db, job: &Job<'_>, target: &Target<'_>, logged: &Spool) -> Result<()> {
    let (plan, mut caster, mut count) = (target.plan, job.caster(), 0_i64);
    let names: Vec<String> = plan.key().iter().map(|&index| work_column(index)).chain(["_id".to_owned()]).collect();
    for page in logged.pages() {
        let mut rows = Rows::new(names.len());
        for row in page?.iter() {
            let mut values = (0_usize..).map(|place| row.get(place));
            for &index in plan.key() {
                let value = match plan.inputs.first().map(|input| &input.sources[index]) {
                    Some(Source::Constant(text)) => Value::Text(text),
                    _ => values.next().into(),
                };
                // No stored row has a key that its column cannot hold.
                rows.push(caster.cast(value, &plan.columns[index], &mut None).ok().into());
            }
            count += 1;
            rows.push(count.into());
        }
        db.insert(&target.scratch.logged, &names, &rows)?;
    }
    target.scratch.logged.parts.iter().try_for_each(|part| db.analyze(&part.name, &["_id"]))
}
