//! Refuses a load that deletes or updates more rows of a table than its `max_deleted` or `max_updated`.

use crate::changes::Counts;
use crate::error::Result;
use crate::problem::Violation;
use crate::shape::feed::RowLimit;
use crate::shape::plan::Mode;
use crate::sql::db::Db;
use crate::store::merge::change_set::{Deletion, Extent};
use crate::store::merge::conditions::{has_scope, is_live, own};
use crate::store::merge::counts::Merged;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;

/// Each list has an entry for each table of the plan.
pub struct LimitGuard {
    /// The live rows in scope before the load, where a limit is a share of them.
    stored: Vec<u64>,
    /// The rows that are to be deleted once the pass stands, and so are not in its counts.
    withheld: Vec<u64>,
}

impl LimitGuard {
    /// Comes before any write, since a table's children go with its rows.
    pub fn open(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let mut guard = Self { stored: vec![0; job.targets.len()], withheld: vec![0; job.targets.len()] };
        for target in job.targets.iter().filter(|own| own.plan.has_share_limit() && own.plan.scope().is_empty()) {
            guard.stored[target.index] = count_live(db, target, &target.name(), Vec::new())?;
        }
        Ok(guard)
    }

    /// Comes once a table's scopes are known. By then only the rows whose deletes were `announced` are gone.
    pub fn measure_scopes(&mut self, db: &mut Db, target: &Target<'_>, extent: &Extent, announced: u64) -> Result<()> {
        if !target.plan.has_share_limit() || target.plan.scope().is_empty() {
            return Ok(());
        }
        let rows = format!("{} CROSS JOIN {}", target.scratch.scopes.joined("_d"), target.name());
        self.stored[target.index] = announced;
        for nulls in &extent.null_patterns {
            let conditions = has_scope(target, nulls, |index| own(target, &target.columns[index].name));
            self.stored[target.index] += count_live(db, target, &rows, conditions)?;
        }
        Ok(())
    }

    pub fn note_withheld(&mut self, db: &mut Db, job: &Job<'_>, deletions: &[Deletion]) -> Result<()> {
        for Deletion { table, condition, .. } in deletions {
            let target = &job.targets[*table];
            if target.plan.max_deleted.is_some() {
                self.withheld[*table] += count(db, &target.name(), condition)?;
            }
        }
        Ok(())
    }

    /// `merged` has the counts of the whole pass.
    pub fn check(&self, job: &Job<'_>, merged: &Merged) -> Option<Violation> {
        job.targets.iter().find_map(|target| {
            let counts = *merged.tables.get(&target.plan.name.to_string())?;
            self.check_deletes(job, target, counts).or_else(|| self.check_updates(job, target, counts))
        })
    }

    fn check_deletes(&self, job: &Job<'_>, target: &Target<'_>, counts: Counts) -> Option<Violation> {
        let (limit, (lost, verb)) = (target.plan.max_deleted?, self.loss(job, target, counts));
        if job.settings.stored.allow_mass_delete || limit.allows(lost, self.stored[target.index]) {
            return None;
        }
        let rows = self.spell_rows(target, lost, limit);
        Some(super::mass_delete(format!("the load would {verb} {rows}, past max_deleted = {limit}")))
    }

    fn check_updates(&self, job: &Job<'_>, target: &Target<'_>, counts: Counts) -> Option<Violation> {
        let limit = target.plan.max_updated?;
        if job.settings.stored.allow_mass_update || limit.allows(counts.updated, self.stored[target.index]) {
            return None;
        }
        let rows = self.spell_rows(target, counts.updated, limit);
        let message = format!("the load would update {rows}, past max_updated = {limit}");
        Some(Violation::new("massUpdate", message).hint("--allow-mass-update loads it all the same"))
    }

    fn spell_rows(&self, target: &Target<'_>, rows: u64, limit: RowLimit) -> String {
        let name = &target.plan.name;
        if !limit.is_share() {
            return format!("{rows} {} of {name}", if rows == 1 { "row" } else { "rows" });
        }
        let scope = if target.plan.scope().is_empty() { "" } else { " in its scopes" };
        format!("{rows} of the {} rows of {name}{scope}", self.stored[target.index])
    }

    /// Where each load deletes all rows and writes them anew, only those that it does not make up for are lost.
    fn loss(&self, job: &Job<'_>, target: &Target<'_>, counts: Counts) -> (u64, &'static str) {
        let deleted = counts.deleted + self.withheld[target.index];
        let top = &job.plan.tables[job.plan.top_of(target.index)];
        if matches!(top.mode, Mode::Replace { .. }) || target.strategy.matching == Matching::Never {
            (deleted.saturating_sub(counts.inserted), "lose")
        } else {
            (deleted, "delete")
        }
    }
}

fn count_live(db: &mut Db, target: &Target<'_>, rows: &str, mut conditions: Vec<String>) -> Result<u64> {
    conditions.push(if target.marks_deletion { is_live(target) } else { "1 = 1".to_owned() });
    count(db, rows, &conditions.join(" AND "))
}

fn count(db: &mut Db, rows: &str, condition: &str) -> Result<u64> {
    Ok(db.integer(&format!("SELECT count(*) FROM {rows} WHERE {condition}"))?.map_or(0, i64::unsigned_abs))
}
