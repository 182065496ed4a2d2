//! Refuses a load that deletes or updates more rows of a table than its `max_deleted` or `max_updated`.

use crate::changes::Counts;
use crate::error::Result;
use crate::problem::Violation;
use crate::shape::feed::RowLimit;
use crate::shape::plan::{Mode, PerTable};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::{Deletion, DeliveredExtent};
use crate::store::merge::conditions::{deletion_sql, has_scope, is_live, lasts_until, row_column};
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;

pub struct LimitGuard {
    /// The live rows in scope before the load, where a limit is a share of them.
    stored: PerTable<u64>,
    /// The rows that are to be deleted after the pass commits, and so are not in its counts.
    withheld: PerTable<u64>,
}

impl LimitGuard {
    /// Call before any write, since deleting a table's rows also deletes their children.
    pub fn open(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let zeros = PerTable::from(vec![0; job.targets.len()]);
        let mut guard = Self { stored: zeros.clone(), withheld: zeros };
        for target in
            job.targets.iter().filter(|target| target.plan.has_share_limit() && target.plan.scope().is_empty())
        {
            guard.stored[target.index] = count_live(db, target, &target.name(), Vec::new())?;
        }
        Ok(guard)
    }

    /// Call after a table's scopes are known. By then only the rows whose deletes were `announced` are gone.
    pub fn measure_scopes(
        &mut self,
        db: &mut Db,
        target: &Target<'_>,
        extent: &DeliveredExtent,
        announced: u64,
    ) -> Result<()> {
        if !target.plan.has_share_limit() || target.plan.scope().is_empty() {
            return Ok(());
        }
        let rows = sql!("{} CROSS JOIN {}", target.workspace.scope_rows(), target.name());
        self.stored[target.index] = announced;
        for nulls in &extent.null_patterns {
            let conditions = has_scope(target, nulls, |column| row_column(target, &target.columns[column].name));
            self.stored[target.index] += count_live(db, target, &rows, conditions)?;
        }
        Ok(())
    }

    pub fn note_withheld(&mut self, db: &mut Db, job: &Job<'_>, deletions: &[Deletion]) -> Result<()> {
        for deletion in deletions.iter().filter(|deletion| job.plan.tables[deletion.table].max_deleted.is_some()) {
            self.withheld[deletion.table] += db.count(&deletion_sql(job, deletion)?.select(&sql!("count(*)")))?;
        }
        Ok(())
    }

    /// `merged` has the counts of the whole pass.
    pub fn check(&self, job: &Job<'_>, merged: &MergeResult) -> Option<Violation> {
        job.targets.iter().find_map(|target| {
            let counts = *merged.tables.get(&target.plan.name.to_string())?;
            self.check_deletes(job, target, counts).or_else(|| self.check_updates(job, target, counts))
        })
    }

    fn check_deletes(&self, job: &Job<'_>, target: &Target<'_>, counts: Counts) -> Option<Violation> {
        let limit = target.plan.max_deleted?;
        let deleted = counts.deleted + self.withheld[target.index];
        let top = &job.plan.tables[job.plan.top_of(target.index)];
        // Where each load deletes all rows and writes them again, only the net loss counts.
        let is_rewritten = matches!(top.mode, Mode::Replace { .. }) || target.strategy.matching == Matching::Never;
        let lost = if is_rewritten { deleted.saturating_sub(counts.inserted) } else { deleted };
        if job.settings.stored.allow_mass_delete || limit.allows(lost, self.stored[target.index]) {
            return None;
        }
        let verb = if is_rewritten { "lose" } else { "delete" };
        let rows = self.describe_rows(target, lost, limit);
        Some(super::mass_delete_violation(format!("the load would {verb} {rows}, past max_deleted = {limit}")))
    }

    fn check_updates(&self, job: &Job<'_>, target: &Target<'_>, counts: Counts) -> Option<Violation> {
        let limit = target.plan.max_updated?;
        if job.settings.stored.allow_mass_update || limit.allows(counts.updated, self.stored[target.index]) {
            return None;
        }
        let rows = self.describe_rows(target, counts.updated, limit);
        let message = format!("the load would update {rows}, past max_updated = {limit}");
        Some(Violation::new("massUpdate", message).hint("--allow-mass-update loads it all the same"))
    }

    fn describe_rows(&self, target: &Target<'_>, rows: u64, limit: RowLimit) -> String {
        let name = &target.plan.name;
        if !limit.is_share() {
            return format!("{rows} {} of {name}", if rows == 1 { "row" } else { "rows" });
        }
        let scope = if target.plan.scope().is_empty() { "" } else { " in its scopes" };
        format!("{rows} of the {} rows of {name}{scope}", self.stored[target.index])
    }
}

fn count_live(db: &mut Db, target: &Target<'_>, rows: &Sql, mut conditions: Vec<Sql>) -> Result<u64> {
    conditions.extend(target.marks_deletion.then(|| is_live(target)));
    conditions.extend(target.plan.scd2().map(|scd2| lasts_until(target, scd2, scd2.validity.open_from())));
    db.count(&sql!("SELECT count(*) FROM {rows} WHERE {}", Sql::all(conditions), rows))
}
