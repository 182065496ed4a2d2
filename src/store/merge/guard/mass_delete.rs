//! Refuses a file that would wipe out a table or one of its scopes.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::problem::Violation;
use crate::rows::State;
use crate::shape::plan::ColumnId;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::{ChangeSet, DeliveredExtent};
use crate::store::merge::conditions::{has_scope, is_live, row_column, row_id};
use crate::store::merge::diff::OmittedRows;
use crate::store::merge::extract::Extract;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::{DeleteRule, Timing};
use crate::store::merge::target::Target;
use crate::value::ColumnType;

/// From this size on, losing over half of the rows needs `--allow-mass-delete`.
const LARGE_TABLE_ROWS: u64 = 1000;

pub fn is_mass_delete(before: u64, after: u64) -> bool {
    (before > 0 && after == 0) || (before >= LARGE_TABLE_ROWS && after * 2 < before)
}

pub fn mass_delete_violation(message: String) -> Violation {
    Violation::new("massDelete", message).hint("--allow-mass-delete loads it all the same")
}

/// How many live rows each scope has, by the scope's number.
type ScopeSizes = HashMap<i64, u64>;

pub struct MassDeleteGuard<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    changes: &'a ChangeSet,
    before: ScopeSizes,
}

impl<'a> MassDeleteGuard<'a> {
    /// Call before the change set's deletions. Returns `None` if there is nothing to guard against.
    pub fn measure(
        db: &mut Db,
        job: &'a Job<'a>,
        target: &'a Target<'a>,
        changes: &'a ChangeSet,
        omitted: Option<&OmittedRows>,
    ) -> Result<Option<Self>> {
        let deletes_in_scope = matches!(target.strategy.removal, DeleteRule::Scopes | DeleteRule::Missing(..));
        if !deletes_in_scope || changes.deletions.is_empty() || job.settings.stored.allow_mass_delete {
            return Ok(None);
        }
        if omitted.map_or(Ok(false), |omitted| is_mostly_unchanged(db, target, &changes.extent, omitted))? {
            return Ok(None);
        }
        let guard = Self { job, target, changes, before: ScopeSizes::new() };
        Ok(Some(Self { before: guard.stored_sizes(db, Vec::new())?, ..guard }))
    }

    /// Call after the change set's writes.
    pub fn check(self, db: &mut Db) -> Result<Option<Violation>> {
        let emptied = self.job.delivery.extracts.get(usize::from(self.target.index)).filter(|extract| extract.is_empty);
        let after = if emptied.is_some() { ScopeSizes::new() } else { self.sizes_after(db)? };
        let sizes =
            self.before.iter().map(|(&scope, &before)| (scope, before, after.get(&scope).copied().unwrap_or(0)));
        let Some((scope, before, after)) = sizes.filter(|&(_, before, after)| is_mass_delete(before, after)).min()
        else {
            return Ok(None);
        };
        let name = &self.target.plan.name;
        let scope = self.describe_scope(db, scope)?;
        Ok(Some(mass_delete_violation(match emptied {
            Some(Extract { label, .. }) => {
                format!("{label} is empty, so the load would delete all the rows of {name}{scope} that it reaches")
            }
            None => format!("the load would leave {after} of the {before} rows in {name}{scope}"),
        })))
    }

    /// Counts the live rows that meet the conditions.
    fn stored_sizes(&self, db: &mut Db, mut conditions: Vec<Sql>) -> Result<ScopeSizes> {
        let target = self.target;
        conditions.extend(target.marks_deletion.then(|| is_live(target)));
        let value = |column: ColumnId| row_column(target, &target.columns[column].name);
        let mut sizes = ScopeSizes::new();
        self.count_by_scope(db, &target.name(), &value, &conditions, &mut sizes)?;
        Ok(sizes)
    }

    /// For a table that is written in chunks, only the deletions are applied by now.
    fn sizes_after(&self, db: &mut Db) -> Result<ScopeSizes> {
        let target = self.target;
        if target.strategy.timing == Timing::InPass {
            return self.stored_sizes(db, Vec::new());
        }
        let mut is_untouched = Vec::new();
        let mut last_written = State::Insert;
        // An update may move a row to another scope, or restore a soft-deleted row.
        if target.id.is_some() {
            last_written = State::Update;
            is_untouched.push(target.workspace.has_no_match(&row_id(target)?, &sql!("= {}", State::Update)));
        }
        let mut sizes = self.stored_sizes(db, is_untouched)?;
        let delivered = sql!("({})", target.change_set());
        let is_written = sql!("s._state <= {last_written}", last_written);
        self.count_by_scope(db, &delivered, &|column| target.delivered(column), &[is_written], &mut sizes)?;
        Ok(sizes)
    }

    /// Adds the `rows` that meet the conditions to `sizes`. `value` names one of their columns.
    fn count_by_scope(
        &self,
        db: &mut Db,
        rows: &Sql,
        value: &dyn Fn(ColumnId) -> Sql,
        conditions: &[Sql],
        sizes: &mut ScopeSizes,
    ) -> Result<()> {
        for nulls in &self.changes.extent.null_patterns {
            let condition = Sql::all(has_scope(self.target, nulls, value).iter().chain(conditions));
            let from = sql!("{} JOIN {rows} ON {condition}", self.target.workspace.scope_rows(), rows, condition);
            let query = sql!("SELECT _d._id, count(*) FROM {from} GROUP BY _d._id", from);
            db.query(&query, &[ColumnType::BigInt; 2], &mut |page| {
                for row in page.iter() {
                    *sizes.entry(row.integer(0)?).or_default() += row.count(1)?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Returns ` where vendor = "A"`, or nothing for a table with no scope.
    fn describe_scope(&self, db: &mut Db, scope: i64) -> Result<String> {
        let target = self.target;
        let workspace = &target.workspace;
        let mut parts = Vec::new();
        for &column in target.plan.scope() {
            let query = sql!(
                "SELECT {} FROM {} WHERE _d._id = {scope}",
                workspace.scope_value(column),
                workspace.scope_rows(),
                scope
            );
            let rows = db.fetch(&query, &[target.columns[column].column_type])?;
            let row = rows.first().ok_or_else(|| Error::internal("a counted scope is not among the delivered ones"))?;
            parts.push(target.describe_value(column, row.get(0)));
        }
        Ok(if parts.is_empty() { String::new() } else { format!(" where {}", parts.join(" and ")) })
    }
}

/// Whether the load has only one scope, whose unchanged rows are at least half of the table. That needs no scan.
fn is_mostly_unchanged(
    db: &mut Db,
    target: &Target<'_>,
    extent: &DeliveredExtent,
    omitted: &OmittedRows,
) -> Result<bool> {
    let plan = target.plan;
    Ok(omitted.count >= omitted.unmatched_count()
        && !extent.has_unlisted_scopes
        && plan.scope().iter().all(|&column| plan.columns[column].is_checksummed)
        && db.count_up_to(&target.workspace.scopes.first()?.name, 2)? == 1)
}
