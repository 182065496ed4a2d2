//! Refuses a load that deletes or updates more rows of a table than its `max_deleted` or `max_updated`.

use crate::error::Result;
use crate::problem::Violation;
use crate::shape::feed::RowLimit;
use crate::shape::plan::Mode;
use crate::store::db::Db;
use crate::store::ledger::counts::Counts;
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
        let flags = &job.settings.stored;
        job.targets.iter().find_map(|target| {
            let counts = *merged.tables.get(&target.plan.name.to_string())?;
            let stored = self.stored[target.index];
            let (lost, verb) = self.loss(job, target, counts);
            let deletes =
                target.plan.max_deleted.filter(|limit| !flags.allow_mass_delete && !limit.allows(lost, stored));
            let updates = target
                .plan
                .max_updated
                .filter(|limit| !flags.allow_mass_update && !limit.allows(counts.updated, stored));
            let refusal = |verb: &str, rows: u64, key: &str, limit: RowLimit| {
                let of = if limit.is_share() { format!(" of the {stored}") } else { String::new() };
                let scope = if limit.is_share() && !target.plan.scope().is_empty() { " in its scopes" } else { "" };
                format!("the load would {verb} {rows}{of} rows of {}{scope}, past {key} = {limit}", target.plan.name)
            };
            if let Some(limit) = deletes {
                return Some(super::mass_delete(refusal(verb, lost, "max_deleted", limit)));
            }
            let message = refusal("update", counts.updated, "max_updated", updates?);
            Some(Violation::new("massUpdate", message).hint("--allow-mass-update loads it all the same"))
        })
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
