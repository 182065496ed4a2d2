//! Finds the rows that a user table would refuse, so that each is a located problem and not a database error.

use super::cascade::{self, Dependency};
use super::row_check::RowCheck;
use crate::error::Result;
use crate::rows::{Faults, State};
use crate::shape::plan::{ColumnId, TablePlan};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::merge::change_set::ChangeSet;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{has_state, is_written};
use crate::table::{ForeignKey, Index};

/// Returns `false` if some row breaks a unique index or a foreign key.
pub fn check_constraints(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    changes: &ChangeSet,
    faults: &mut Faults,
) -> Result<bool> {
    let Some(table) = target.plan.user_table() else { return Ok(true) };
    if changes.states.written() == 0 {
        return Ok(true);
    }
    let mut constraints = ConstraintChecks { job, target, checks: Vec::new(), dependencies: Vec::new() };
    table.keys.iter().try_for_each(|key| constraints.add_unique(key))?;
    table.foreign_keys.iter().try_for_each(|key| constraints.add_foreign(key))?;

    let problems_before = faults.problems.count;
    constraints.checks.iter().try_for_each(|check| check.report(db, job, target, faults))?;
    let is_valid = faults.problems.count == problems_before;
    // A superseded duplicate would take the place of a rejected row, so only the next pass can tell what follows.
    if !is_valid && !faults.is_fatal && changes.states.of(State::Superseded) == 0 {
        cascade::report_dependents(db, job, target, &constraints.dependencies, faults)?;
    }
    Ok(is_valid)
}

/// Reports the delivered rows whose key matches several stored rows.
pub fn report_ambiguous(db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<()> {
    let states = target.workspace.state.joined("u");
    let check = RowCheck {
        condition: sql!("w._id IN (SELECT _id FROM {states} GROUP BY _id HAVING count(*) > 1)", states),
        columns: target.plan.key().to_vec(),
        reason: format!("matches several rows of {}, so it is not known which to update", target.plan.name),
    };
    check.report(db, job, target, faults)
}

struct ConstraintChecks<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    checks: Vec<RowCheck>,
    dependencies: Vec<Dependency>,
}

impl ConstraintChecks<'_> {
    /// Values are compared under the table's collation, as the index will compare them.
    fn add_unique(&mut self, key: &Index) -> Result<()> {
        let target = self.target;
        let columns: Option<Vec<ColumnId>> = key.columns.iter().map(|name| target.plan.column_id(name)).collect();
        let Some(columns) = columns else { return Ok(()) };
        let mut has_values = vec![is_written()];
        let mut grouping = Vec::new();
        let mut conflicts = Vec::new();
        for &id in &columns {
            let column = &target.columns[id];
            let value = target.engine.collated(&target.delivered(id), column);
            has_values.push(sql!("{value} IS NOT NULL", value));
            grouping.push(target.engine.grouping_key(&target.delivered(id), column));
            conflicts.push(sql!("{} = {value}", target.stored_column(column), value));
        }
        let has_values = Sql::all(has_values);
        let conflicts = Sql::all(conflicts);
        let check = |condition: Sql, location: &str| RowCheck {
            condition,
            columns: columns.clone(),
            reason: format!("is {location} too, but must be unique in {}", target.plan.name),
        };

        let rank = sql!("row_number() OVER (PARTITION BY {} ORDER BY w._id)", Sql::list(grouping));
        let ranked =
            sql!("SELECT w._id, {rank} AS _rank FROM {} WHERE {has_values}", target.change_set(), rank, has_values);
        let is_repeated = sql!("w._id IN (SELECT _id FROM ({ranked}) AS r WHERE _rank > 1)", ranked);
        self.checks.push(check(is_repeated, "in an earlier row of the file"));

        // A stored row that is being updated releases its old values. `u` is the state of the row that updates it.
        let is_updated = |id| sql!("u._target = {} AND u._state = {}", target.read_stored(id), State::Update);
        let is_updated = target.id.as_ref().map(is_updated);
        let stored = target.stored_rows();
        let states = target.workspace.state.joined("u");
        let keeps_values = match &is_updated {
            Some(is_updated) => sql!("NOT EXISTS (SELECT 1 FROM {states} WHERE {is_updated})", states, is_updated),
            None => has_state(State::Insert),
        };
        let holder =
            sql!("SELECT 1 FROM {stored} WHERE {conflicts} AND {keeps_values}", stored, conflicts, keeps_values);
        self.checks
            .push(check(sql!("{has_values} AND EXISTS ({holder})", has_values, holder), "in another stored row"));

        if target.strategy.matching == Matching::Key
            && let Some(is_updated) = is_updated
        {
            let joins = sql!(
                "JOIN {stored} ON {conflicts} JOIN {states} ON {is_updated}",
                stored,
                conflicts,
                states,
                is_updated
            );
            self.add_dependency(&joins, "u._id", &has_values, check(is_written(), "in another stored row"))?;
        }
        Ok(())
    }

    fn add_foreign(&mut self, foreign_key: &ForeignKey) -> Result<()> {
        let target = self.target;
        let ForeignKey { column, table, key } = foreign_key;
        let Some(column) = target.plan.column_id(column) else { return Ok(()) };
        // The referenced rows of a chunked table are not written yet.
        let is_pending = |other: &TablePlan| {
            other.name.name == table.name && other.name != target.plan.name && other.chunking.is_some()
        };
        if self.job.plan.tables.iter().any(is_pending) {
            return Ok(());
        }
        let value = target.delivered(column);
        let sought = target.engine.collated(&value, &target.columns[column]);
        let referenced = sql!("SELECT 1 FROM {table} AS m WHERE m.{} = {sought}", Ident(key), table, sought);
        let is_dangling =
            sql!("{} AND {value} IS NOT NULL AND NOT EXISTS ({referenced})", is_written(), value, referenced);
        let check = |condition: Sql| RowCheck {
            condition,
            columns: vec![column],
            reason: format!("is not in {}.{key}, as a foreign key of {} demands", table.name, target.plan.name),
        };
        if !target.is_named(table) {
            self.checks.push(check(is_dangling));
            return Ok(());
        }
        // A row may also refer to another delivered row, whose key is unknown if the database generates it.
        let Some(key) = target.plan.column_id(key) else { return Ok(()) };
        let sought = target.engine.collated(&value, &target.columns[key]);
        let join = sql!("JOIN ({}) AS k ON k._key = {sought}", target.delivered_keys(key, &is_written()), sought);
        let unmatched =
            sql!("SELECT w._id FROM {} LEFT {join} WHERE k._id IS NULL", target.workspace.work_rows(), join);
        self.checks.push(check(sql!("{is_dangling} AND w._id IN ({unmatched})", is_dangling, unmatched)));
        self.add_dependency(&join, "k._id", &is_dangling, check(is_written()))
    }

    /// `joins` lead from a delivered row that meets `condition` to `needed`, the number of the row that it needs.
    fn add_dependency(&mut self, joins: &Sql, needed: &'static str, condition: &Sql, check: RowCheck) -> Result<()> {
        let work = self.target.workspace.work.first()?;
        if work.column("_record").is_some() {
            let from =
                sql!("{} {joins} JOIN {} AS n ON n._id = {needed}", self.target.change_set(), work.name, joins, needed);
            let edges = sql!("SELECT w._id, w._record, n._record FROM {from} WHERE {condition}", from, condition);
            self.dependencies.push(Dependency { edges, check });
        }
        Ok(())
    }
}
