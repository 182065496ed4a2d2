//! Applies a change set's deletions.

use super::{history, journal};
use crate::error::Result;
use crate::shape::plan::LINEAGE;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::{Deletion, DeletionKind};
use crate::store::merge::conditions::{DeletionSql, deletion_sql};
use crate::store::merge::counts::{IgnoredWrites, MergeResult};
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Value};

/// Adds the counts of deleted rows to `merged`.
pub fn delete(db: &mut Db, job: &Job<'_>, deletions: &[Deletion], merged: &mut MergeResult) -> Result<()> {
    for deletion in deletions {
        let rows = deletion_sql(job, deletion)?;
        let target = rows.target;
        count_by_load(db, &rows, merged)?;
        journal::before_deletion(db, job, &rows, deletion.kind)?;
        history::end_versions(db, job, &rows)?;
        merged.counts(&target.plan.name).deleted += match deletion.kind {
            DeletionKind::Remove => hard_delete(db, target, &rows.condition)?,
            DeletionKind::Mark => soft_delete(db, job, target, &rows.condition)?,
        };
        if target.plan.user_table().is_some() {
            // A trigger or a policy may have kept some rows.
            let deletes = db.count(&rows.select(&sql!("count(*)")))?;
            merged.add_ignored(&target.plan.name, IgnoredWrites { deletes, ..IgnoredWrites::default() });
        }
    }
    Ok(())
}

fn count_by_load(db: &mut Db, rows: &DeletionSql<'_>, merged: &mut MergeResult) -> Result<()> {
    let DeletionSql { target, condition, load_join: Some(join) } = rows else { return Ok(()) };
    let query = sql!(
        "SELECT _o._load, count(*) FROM {} {join} WHERE {condition} GROUP BY _o._load",
        target.name(),
        join,
        condition
    );
    for row in db.fetch(&query, &[ColumnType::BigInt; 2])?.iter() {
        merged.counts_of_load(row.integer(0)?, &target.plan.name).deleted += row.count(1)?;
    }
    Ok(())
}

fn hard_delete(db: &mut Db, target: &Target<'_>, condition: &Sql) -> Result<u64> {
    let count = db.execute(&db.engine.delete(&target.table.first()?.name, condition))?;
    for part in target.table.parts.iter().skip(1) {
        let first_part = sql!("SELECT 1 FROM {} AS m WHERE m._id = {}._id", target.name(), part.name);
        db.execute(&sql!("DELETE FROM {} WHERE NOT EXISTS ({first_part})", part.name, first_part))?;
    }
    Ok(count)
}

fn soft_delete(db: &mut Db, job: &Job<'_>, target: &Target<'_>, condition: &Sql) -> Result<u64> {
    let now = target.table.column("_deleted_at").map_or(job.now, |column| column.floor(job.now));
    let mut assignments = vec![sql!("_deleted_at = {}", db.literal(Value::Timestamp(now)))];
    if target.strategy.is_managed {
        assignments.push(sql!("_load_id = {}", job.load().id));
        // The row does not appear in this load's file, so it has no lineage.
        let first = target.table.first()?;
        let lineage = LINEAGE.into_iter().filter(|(name, ..)| first.column(name).is_some());
        assignments.extend(lineage.map(|(name, ..)| sql!("{name} = NULL", name)));
    }
    db.execute(&sql!("UPDATE {} SET {} WHERE {condition}", target.name(), Sql::list(assignments), condition))
}
