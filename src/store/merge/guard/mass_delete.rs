//! Refuses a file that would wipe out a table or one of its scopes.

use std::collections::HashMap;

use crate::error::Result;
use crate::problem::{Quoted, Violation};
use crate::rows::State;
use crate::sql::db::Db;
use crate::store::merge::change_set::ChangeSet;
use crate::store::merge::conditions::{has_scope, is_live, own, own_id};
use crate::store::merge::job::Job;
use crate::store::merge::strategy::{Removal, Timing};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::work_column;
use crate::value::ColumnType;

/// From this size on, losing over half of the rows needs `--allow-mass-delete`.
const LARGE: u64 = 1000;

pub fn is_mass_delete(before: u64, after: u64) -> bool {
    (before > 0 && after == 0) || (before >= LARGE && after * 2 < before)
}

pub fn mass_delete(message: String) -> Violation {
    Violation::new("massDelete", message).hint("--allow-mass-delete loads it all the same")
}

/// How many live rows each scope has, by the scope's number.
type Sizes = HashMap<i64, u64>;

pub struct MassDeleteGuard<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    changes: &'a ChangeSet,
    before: Sizes,
}

impl<'a> MassDeleteGuard<'a> {
    /// Comes before the change set's deletions. `None` if there is nothing to guard against.
    pub fn measure(
        db: &mut Db,
        job: &'a Job<'a>,
        target: &'a Target<'a>,
        changes: &'a ChangeSet,
    ) -> Result<Option<Self>> {
        let deletes_in_scope = matches!(target.strategy.removal, Removal::Scopes | Removal::Missing(..));
        if !deletes_in_scope || changes.deletions.is_empty() || job.settings.stored.allow_mass_delete {
            return Ok(None);
        }
        let guard = Self { job, target, changes, before: Sizes::new() };
        Ok(Some(Self { before: guard.stored_sizes(db, &[])?, ..guard }))
    }

    /// Comes after its writes.
    pub fn check(self, db: &mut Db) -> Result<Option<Violation>> {
        let emptied = self.job.delivery.extracts.get(self.target.index).filter(|own| own.is_empty);
        let after = if emptied.is_some() { Sizes::new() } else { self.sizes_after(db)? };
        let sizes =
            self.before.iter().map(|(&scope, &before)| (scope, before, after.get(&scope).copied().unwrap_or(0)));
        let Some((scope, before, after)) = sizes.filter(|&(_, before, after)| is_mass_delete(before, after)).min()
        else {
            return Ok(None);
        };
        let (name, scope) = (&self.target.plan.name, self.describe(db, scope)?);
        Ok(Some(mass_delete(match emptied {
            Some(extract) => {
                format!(
                    "{} is empty, so the load would delete all the rows of {name}{scope} that it reaches",
                    extract.label
                )
            }
            None => format!("the load would leave {after} of the {before} rows in {name}{scope}"),
        })))
    }

    /// Counts the live rows that meet the `further` conditions.
    fn stored_sizes(&self, db: &mut Db, further: &[String]) -> Result<Sizes> {
        let (target, mut sizes) = (self.target, Sizes::new());
        let conditions = [further, target.marks_deletion.then(|| is_live(target)).as_slice()].concat();
        let value = |index: usize| own(target, &target.columns[index].name);
        self.count_by_scope(db, &target.name(), &value, &conditions, &mut sizes)?;
        Ok(sizes)
    }

    /// For a table that is written in chunks, only the deletions are applied by now.
    fn sizes_after(&self, db: &mut Db) -> Result<Sizes> {
        let target = self.target;
        if target.strategy.timing == Timing::InPass {
            return self.stored_sizes(db, &[]);
        }
        let mut survives = Vec::new();
        let mut last_written = State::Insert;
        // An update may move a row to another scope, or bring it back.
        if target.id.is_some() {
            last_written = State::Update;
            let (states, id) = (target.scratch.state.joined("_s"), own_id(target)?);
            survives.push(format!(
                "NOT EXISTS (SELECT 1 FROM {states} WHERE _s._target = {id} AND _s._state = {last_written})"
            ));
        }
        let mut sizes = self.stored_sizes(db, &survives)?;
        let (delivered, is_written) = (format!("({})", target.change_set()), format!("s._state <= {last_written}"));
        self.count_by_scope(db, &delivered, &|index| target.delivered(index), &[is_written], &mut sizes)?;
        Ok(sizes)
    }

    /// Adds those of `rows` that meet the conditions to `sizes`. `value` gives the SQL for one of their columns.
    fn count_by_scope(
        &self,
        db: &mut Db,
        rows: &str,
        value: &dyn Fn(usize) -> String,
        conditions: &[String],
        sizes: &mut Sizes,
    ) -> Result<()> {
        let scopes = self.target.scratch.scopes.joined("_d");
        for nulls in &self.changes.extent.null_patterns {
            let conditions = [has_scope(self.target, nulls, value).as_slice(), conditions].concat().join(" AND ");
            let sql = format!("SELECT _d._id, count(*) FROM {scopes} JOIN {rows} ON {conditions} GROUP BY _d._id");
            db.query(&sql, &[ColumnType::BigInt; 2], &mut |page| {
                page.iter().for_each(|row| *sizes.entry(row.integer(0)).or_default() += row.count(1));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// ` where vendor = "A"`, or nothing for a table with no scope.
    fn describe(&self, db: &mut Db, scope: i64) -> Result<String> {
        let (scopes, mut parts) = (&self.target.scratch.scopes, Vec::new());
        for &index in self.target.plan.scope() {
            let (column, value) = (&self.target.columns[index], scopes.at("_d", &work_column(index)));
            let sql = format!("SELECT {value} FROM {} WHERE _d._id = {scope}", scopes.joined("_d"));
            let value: String =
                db.fetch(&sql, &[column.column_type])?.iter().map(|row| row.get(0).to_string()).collect();
            parts.push(format!("{} = {}", column.name, Quoted(&value)));
        }
        Ok(if parts.is_empty() { String::new() } else { format!(" where {}", parts.join(" and ")) })
    }
}
