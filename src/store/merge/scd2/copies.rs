//! Copies the descendants of one version to another: to a version that resumes, or that a partial row starts.

use std::fmt::Debug;

use rustc_hash::FxHashMap;

use super::contents::id_number;
use crate::error::{Error, Result};
use crate::rows::{State, StateCounts};
use crate::shape::plan::TableId;
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::change_set::ChangeSet;
use crate::store::merge::diff::WorkSpool;
use crate::store::merge::job::Job;
use crate::store::merge::strategy::NewIds;
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{WORK_COLUMNS, work};
use crate::store::merge::{MergeResult, apply, diff};
use crate::value::{ColumnType, OpenRow, Rows, Value};

const PARENTS_PER_QUERY: usize = 2000;

#[derive(Debug, Clone)]
pub enum VersionId {
    /// The id as text.
    Stored(String),
    /// The id that the work row with this number gets.
    OfRow(u64),
}

#[derive(Debug)]
pub struct ChildCopy {
    pub table: TableId,
    pub from: VersionId,
    pub to: VersionId,
}

/// The ids, as text, of a row that has children and of the row that gets copies of them.
type ParentPair = (String, String);

/// Call after all tables are merged, since this uses the child tables' workspaces again.
pub fn copy_children(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    copies: &[ChildCopy],
    merged: &mut MergeResult,
) -> Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    let states = diff::read_states(db, target, None)?;
    let mut ids = FxHashMap::default();
    states.for_each_row(|row| row.count(0).map(|number| drop(ids.insert(number, row.get(1).to_string()))))?;
    let text = |id: &VersionId| match id {
        VersionId::Stored(id) => Ok(id.clone()),
        VersionId::OfRow(number) => ids.get(number).cloned().ok_or_else(|| Error::internal("a new version has no id")),
    };
    for child in job.plan.children(target.index) {
        let of_table = copies.iter().filter(|copy| copy.table == child);
        let pairs =
            of_table.map(|copy| Ok((text(&copy.from)?, text(&copy.to)?))).collect::<Result<Vec<ParentPair>>>()?;
        copy_rows(db, job, &job.targets[child], &pairs, merged)?;
    }
    Ok(())
}

fn copy_rows(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    pairs: &[ParentPair],
    merged: &mut MergeResult,
) -> Result<()> {
    for pairs in pairs.chunks(PARENTS_PER_QUERY) {
        let originals = stage_copies(db, job, target, pairs)?;
        if originals.is_empty() {
            continue;
        }
        let mut states = StateCounts::default();
        states.add(State::Insert, originals.len() as u64);
        merged.add_ignored(
            &target.plan.name,
            apply::write(db, job, target, &ChangeSet { states, ..ChangeSet::default() })?,
        );
        merged.counts(&target.plan.name).inserted += originals.len() as u64;
        if !job.plan.has_children(target.index) {
            continue;
        }
        let mut copied = Vec::new();
        let mut originals = originals.into_iter();
        diff::read_states(db, target, None)?.for_each_row(|row| {
            copied.extend(originals.next().map(|original| (original, row.get(1).to_string())));
            Ok(())
        })?;
        for child in job.plan.children(target.index) {
            copy_rows(db, job, &job.targets[child], &copied, merged)?;
        }
    }
    Ok(())
}

/// Fills the workspace with the copies, and returns the id of each one's original in the order of their numbers.
fn stage_copies(db: &mut Db, job: &Job<'_>, target: &Target<'_>, pairs: &[ParentPair]) -> Result<Vec<String>> {
    let link = target.required_link()?;
    let parent_id = |text: &'_ str| -> Result<OpenRow> {
        let id = job
            .converter
            .convert(text, link.column_type, &mut None)
            .map_err(|violation| Error::Data(violation.message))?;
        let mut row = OpenRow::default();
        row.reset(1);
        row.set(0, id);
        Ok(row)
    };
    let mut new_parents: FxHashMap<i64, Vec<OpenRow>> = FxHashMap::default();
    let mut old_parents = Vec::new();
    for (from, to) in pairs {
        let from = parent_id(from)?;
        old_parents.push(db.engine.collated(&db.literal(from.view().get(0)), link));
        new_parents.entry(id_number(from.view().get(0))).or_default().push(parent_id(to)?);
    }
    let managed = |name: &str| target.table.column(name).filter(|_| target.strategy.is_managed);
    let system =
        [Some(link), target.id.as_ref(), managed("_pos"), managed("_hash")].map(|column| column.unwrap_or(link));
    let columns = || target.columns.iter().chain(system);
    let query = sql!(
        "SELECT {} FROM {} WHERE {} IN ({}) ORDER BY {}",
        Sql::list(columns().map(|column| target.read_stored(column))),
        target.stored_rows(),
        target.stored_column(link),
        Sql::list(old_parents),
        target.stored_column(system[1]),
    );
    let stored = db.spool(&query, &columns().map(|column| column.column_type).collect::<Vec<ColumnType>>())?;

    let width = target.columns.len();
    let mut rows = WorkSpool::new(target);
    let mut states = Rows::new(4);
    let mut originals = Vec::new();
    let mut values = OpenRow::default();
    stored.for_each_row(|row| {
        for parent in new_parents.get(&id_number(row.get(width))).into_iter().flatten().map(|id| id.view().get(0)) {
            originals.push(row.get(width + 1).to_string());
            values.reset(width);
            for (id, column) in target.plan.columns.iter_enumerated() {
                let has_no_lineage = target.strategy.is_managed && target.plan.is_lineage(id);
                let is_link = column.refers_to.is_some() && column.refers_to == target.plan.parent();
                values.set(
                    id,
                    if is_link {
                        parent
                    } else if has_no_lineage {
                        Value::Null
                    } else {
                        row.get(id)
                    },
                );
            }
            let number = Value::count(originals.len() as u64);
            let mut system = [Value::Null; WORK_COLUMNS.len()];
            system[work::NUMBER] = number;
            system[work::LINE] = Value::Integer(0);
            system[work::SKIP] = Value::Integer(0);
            system[work::PARENT] = parent;
            system[work::HASH] = managed("_hash").map(|_| row.get(width + 3)).into();
            rows.push(values.view(), &system)?;
            states.push_row(&[
                number,
                (State::Insert as i64).into(),
                managed("_pos").map(|_| row.get(width + 2)).into(),
                Value::Null,
            ]);
        }
        Ok(())
    })?;
    if target.strategy.new_ids == NewIds::Allocated && !originals.is_empty() {
        for (index, id) in job.feed.allocate_ids(db, originals.len() as i64)?.enumerate() {
            states.set(index, 3, id.into());
        }
    }
    db.clear_scratch(&target.workspace.work)?;
    db.clear_scratch(&target.workspace.state)?;
    rows.write(db, target)?;
    db.insert(&target.workspace.state, &["_id", "_state", "_pos", "_target"], &states)?;
    Ok(originals)
}
