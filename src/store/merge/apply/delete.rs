//! Carries out a change set's deletions.

use super::{history, journal};
use crate::error::Result;
use crate::shape::plan::LINEAGE;
use crate::sql::db::Db;
use crate::store::merge::change_set::{Deletion, DeletionKind};
use crate::store::merge::counts::{Ignored, Merged};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Value};

/// Adds what it has done to `merged`.
pub fn delete(db: &mut Db, job: &Job<'_>, deletions: &[Deletion], merged: &mut Merged) -> Result<()> {
    for deletion @ Deletion { table, condition, kind, .. } in deletions {
        let target = &job.targets[*table];
        count_by_load(db, target, deletion, merged)?;
        journal::before_deletion(db, job, deletion)?;
        history::end_versions(db, job, target, condition)?;
        merged.counts(&target.plan.name).deleted += match kind {
            DeletionKind::Remove => remove(db, target, condition)?,
            DeletionKind::Mark => mark(db, job, target, condition)?,
        };
        if target.plan.user_table().is_some() {
            // A trigger or a policy may have kept some.
            let survivors = db.integer(&format!("SELECT count(*) FROM {} WHERE {condition}", target.name()))?;
            let deletes = survivors.map_or(0, i64::unsigned_abs);
            merged.add_ignored(&target.plan.name, Ignored { deletes, ..Ignored::default() });
        }
    }
    Ok(())
}

fn count_by_load(db: &mut Db, target: &Target<'_>, deletion: &Deletion, merged: &mut Merged) -> Result<()> {
    let Some(join) = &deletion.by_load else { return Ok(()) };
    let sql = format!(
        "SELECT _o._load, count(*) FROM {} {join} WHERE {} GROUP BY _o._load",
        target.name(),
        deletion.condition
    );
    for row in db.fetch(&sql, &[ColumnType::BigInt; 2])?.iter() {
        merged.counts_of_load(row.integer(0), &target.plan.name).deleted += row.count(1);
    }
    Ok(())
}

fn remove(db: &mut Db, target: &Target<'_>, condition: &str) -> Result<u64> {
    let count = db.execute(&db.engine.delete(&target.table.first()?.name, condition))?;
    for part in target.table.parts.iter().skip(1) {
        let (first, name) = (target.name(), part.name.sql());
        db.execute(&format!(
            "DELETE FROM {name} WHERE NOT EXISTS (SELECT 1 FROM {first} AS m WHERE m._id = {name}._id)"
        ))?;
    }
    Ok(count)
}

fn mark(db: &mut Db, job: &Job<'_>, target: &Target<'_>, condition: &str) -> Result<u64> {
    let mut load = String::new();
    if target.strategy.has_bookkeeping {
        load = format!(", _load_id = {}", job.load().id);
        // The row stood nowhere in this load.
        let first = target.table.first()?;
        load.extend(
            LINEAGE
                .iter()
                .filter(|(name, ..)| first.column(name).is_some())
                .map(|(name, ..)| format!(", {name} = NULL")),
        );
    }
    let now = target.table.column("_deleted_at").map_or(job.now, |column| column.floor(job.now));
    let now = db.literal(Value::Timestamp(now));
    db.execute(&format!("UPDATE {} SET _deleted_at = {now}{load}\nWHERE {condition}", target.name()))
}
