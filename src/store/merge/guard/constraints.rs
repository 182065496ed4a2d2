//! Finds the rows that a user's table would refuse, so that each is a located problem and not a database error.

use super::breach::Breach;
use super::cascade::{self, Dependency};
use crate::error::Result;
use crate::rows::{Faults, State};
use crate::shape::plan::TablePlan;
use crate::shape::table::{ForeignKey, Index};
use crate::sql::db::Db;
use crate::sql::quote;
use crate::store::merge::change_set::ChangeSet;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::Matching;
use crate::store::merge::target::Target;

/// `false` if some row breaks a unique index or a foreign key.
pub fn check_constraints(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    changes: &ChangeSet,
    faults: &mut Faults,
) -> Result<bool> {
    let Some(table) = target.plan.user_table().filter(|_| changes.states.written() > 0) else { return Ok(true) };
    let mut rules = Rules { job, target, breaches: Vec::new(), dependencies: Vec::new() };
    table.keys.iter().try_for_each(|key| rules.add_unique(key))?;
    table.foreign_keys.iter().try_for_each(|key| rules.add_foreign(key))?;

    let before = faults.problems.count;
    rules.breaches.iter().try_for_each(|breach| breach.report(db, job, target, faults))?;
    let is_sound = faults.problems.count == before;
    // A duplicate would take the place of a row that is set aside.
    if !is_sound && !faults.is_fatal && changes.states.of(State::Superseded) == 0 {
        cascade::follow(db, job, target, &rules.dependencies, faults)?;
    }
    Ok(is_sound)
}

/// Reports the delivered rows whose key several stored rows have.
pub fn report_ambiguous(db: &mut Db, job: &Job<'_>, target: &Target<'_>, faults: &mut Faults) -> Result<()> {
    let states = target.scratch.state.joined("u");
    let breach = Breach {
        condition: format!("w._id IN (SELECT _id FROM {states} GROUP BY _id HAVING count(*) > 1)"),
        columns: target.plan.key().to_vec(),
        reason: format!("matches several rows of {}, so it is not known which to update", target.plan.name),
    };
    breach.report(db, job, target, faults)
}

struct Rules<'a> {
    job: &'a Job<'a>,
    target: &'a Target<'a>,
    breaches: Vec<Breach>,
    dependencies: Vec<Dependency>,
}

fn is_written() -> String {
    format!("s._state IN ({}, {})", State::Insert, State::Update)
}

impl Rules<'_> {
    /// The table's own collation decides here, as it will for the index.
    fn add_unique(&mut self, key: &Index) -> Result<()> {
        let (target, engine) = (self.target, self.target.engine);
        let Some(columns) =
            key.columns.iter().map(|name| target.plan.column_index(name)).collect::<Option<Vec<usize>>>()
        else {
            return Ok(());
        };
        let list = |separator: &str, part: &dyn Fn(usize) -> String| {
            columns.iter().map(|&index| part(index)).collect::<Vec<String>>().join(separator)
        };
        let ours = |index: usize| engine.collated(&target.delivered(index), &target.columns[index]);
        let has_values =
            format!("{} AND {}", is_written(), list(" AND ", &|index| format!("{} IS NOT NULL", ours(index))));
        let breach = |condition: String, others: &str| Breach {
            condition,
            columns: columns.clone(),
            reason: format!("is {others} too, but must be unique in {}", target.plan.name),
        };

        let grouped = list(", ", &|index| engine.grouping_key(&target.delivered(index), &target.columns[index]));
        let rank = format!("row_number() OVER (PARTITION BY {grouped} ORDER BY w._id)");
        let ranked = format!("SELECT w._id, {rank} AS _rank FROM {} WHERE {has_values}", target.change_set());
        let is_repeated = format!("w._id IN (SELECT _id FROM ({ranked}) AS r WHERE _rank > 1)");
        self.breaches.push(breach(is_repeated, "in an earlier row of the file"));

        let clashes = list(" AND ", &|index| format!("m.{} = {}", quote(&target.columns[index].name), ours(index)));
        // A stored row that is being updated gives up its old values.
        let is_updated = target.id.as_ref().map(|id| {
            format!("u._target = {} AND u._state = {}", engine.read(&target.stored_column(id), id), State::Update)
        });
        let (stored, states) = (target.table.joined("m"), target.scratch.state.joined("u"));
        let keeps_values = match &is_updated {
            Some(is_updated) => format!("NOT EXISTS (SELECT 1 FROM {states} WHERE {is_updated})"),
            None => format!("s._state = {}", State::Insert),
        };
        let in_table = format!("{has_values} AND EXISTS (SELECT 1 FROM {stored} WHERE {clashes} AND {keeps_values})");
        self.breaches.push(breach(in_table, "in another stored row"));

        if let Some(is_updated) = is_updated.filter(|_| target.strategy.matching == Matching::Key) {
            let joins = format!("JOIN {stored} ON {clashes} JOIN {states} ON {is_updated}");
            self.add_dependency(&joins, "u._id", &has_values, breach(is_written(), "in another stored row"))?;
        }
        Ok(())
    }

    fn add_foreign(&mut self, foreign_key: &ForeignKey) -> Result<()> {
        let (target, ForeignKey { column: name, table, key }) = (self.target, foreign_key);
        // A row may refer to one that is not written yet.
        let is_pending = |other: &TablePlan| {
            other.name.name == table.name && other.name != target.plan.name && other.chunking.is_some()
        };
        let Some(index) = target.plan.column_index(name).filter(|_| !self.job.plan.tables.iter().any(is_pending))
        else {
            return Ok(());
        };
        let value = target.delivered(index);
        let sought = target.engine.collated(&value, &target.columns[index]);
        let referred = format!("SELECT 1 FROM {} AS m WHERE m.{} = {sought}", table.sql(), quote(key));
        let is_unstored = format!("{} AND {value} IS NOT NULL AND NOT EXISTS ({referred})", is_written());
        let breach = |condition: String| Breach {
            condition,
            columns: vec![index],
            reason: format!("is not in {}.{key}, as a foreign key of {} demands", table.name, target.plan.name),
        };
        if !target.is_named(table) {
            self.breaches.push(breach(is_unstored));
            return Ok(());
        }
        // It may also refer to one that goes in with it, whose key is unknown if the database gives it.
        let Some(key) = target.plan.column_index(key) else { return Ok(()) };
        let sought = target.engine.collated(&value, &target.columns[key]);
        let join = format!("JOIN ({}) AS k ON k._key = {sought}", target.delivered_keys(key, &is_written()));
        let unmatched =
            format!("SELECT w._id FROM {} LEFT {join} WHERE k._id IS NULL", target.scratch.work.joined("w"));
        self.breaches.push(breach(format!("{is_unstored} AND w._id IN ({unmatched})")));
        self.add_dependency(&join, "k._id", &is_unstored, breach(is_written()))
    }

    /// `joins` lead from the change set to `needed`, the number of the row that one which meets `condition` needs.
    fn add_dependency(&mut self, joins: &str, needed: &str, condition: &str, breach: Breach) -> Result<()> {
        let work = self.target.scratch.work.first()?;
        if work.column("_record").is_some() {
            let edges = format!(
                "SELECT w._id, w._record, n._record\nFROM {} {joins} JOIN {} AS n ON n._id = {needed}\nWHERE {condition}",
                self.target.change_set(),
                work.name.sql()
            );
            self.dependencies.push(Dependency { edges, breach });
        }
        Ok(())
    }
}
