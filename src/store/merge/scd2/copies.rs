//! Copies the descendants of one version to another: to a version that resumes, or that a partial row starts.

use std::collections::BTreeSet;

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
use crate::table::StoredColumn;
use crate::value::{ColumnType, OpenRow, Rows, Spool, Value};

const PARENTS_PER_QUERY: usize = 2000;

#[derive(Debug, Clone)]
pub enum VersionId {
    /// The id, as text, of a version with the children that it had before the load.
    Stored(String),
    /// The version that the work row with this number writes, with the children that the load gives it.
    OfRow(u64),
}

#[derive(Debug)]
pub struct ChildCopy {
    pub table: TableId,
    pub from: VersionId,
    /// The number of a work row.
    pub to: u64,
}

/// The ids, as text, of a row that has children and of the row that gets copies of them.
type ParentPair = (String, String);

/// The copies that a load must make, with the originals that it might change or delete before then.
pub struct PendingCopies {
    copies: Vec<ChildCopy>,
    stored: Vec<Originals>,
}

impl PendingCopies {
    /// Call before any version is written.
    pub fn read(db: &mut Db, job: &Job<'_>, target: &Target<'_>, copies: Vec<ChildCopy>) -> Result<Self> {
        let mut stored = Vec::new();
        for child in job.plan.children(target.index) {
            let parents = copies.iter().filter(|copy| copy.table == child).filter_map(|copy| match &copy.from {
                VersionId::Stored(id) => Some(id.clone()),
                VersionId::OfRow(_) => None,
            });
            stored.push(Originals::read(db, job, child, &parents.collect())?);
        }
        Ok(Self { copies, stored })
    }

    /// Call after all tables are merged, since this uses the child tables' workspaces again.
    pub fn write(self, db: &mut Db, job: &Job<'_>, target: &Target<'_>, merged: &mut MergeResult) -> Result<()> {
        if self.copies.is_empty() {
            return Ok(());
        }
        let mut ids = FxHashMap::default();
        let states = diff::read_states(db, target, None)?;
        states.for_each_row(|row| row.count(0).map(|number| drop(ids.insert(number, row.get(1).to_string()))))?;
        let id = |number: u64| ids.get(&number).cloned().ok_or_else(|| Error::internal("a new version has no id"));
        for stored in self.stored {
            let mut from_stored = Vec::new();
            let mut from_written = Vec::new();
            for copy in self.copies.iter().filter(|copy| copy.table == stored.table) {
                match &copy.from {
                    VersionId::Stored(from) => from_stored.push((from.clone(), id(copy.to)?)),
                    VersionId::OfRow(from) => from_written.push((id(*from)?, id(copy.to)?)),
                }
            }
            stored.copy(db, job, &from_stored, merged)?;
            let parents = from_written.iter().map(|(from, _)| from.clone()).collect();
            Originals::read(db, job, stored.table, &parents)?.copy(db, job, &from_written, merged)?;
        }
        Ok(())
    }
}

/// The places of the columns that follow the mapped ones in an original.
const PARENT: usize = 0;
const ID: usize = 1;
const POSITION: usize = 2;
const HASH: usize = 3;

/// Some parents' rows in one child table, and their descendants.
struct Originals {
    table: TableId,
    rows: Spool,
    descendants: Vec<Originals>,
}

fn managed_column<'t>(target: &'t Target<'_>, name: &str) -> Option<&'t StoredColumn> {
    target.table.column(name).filter(|_| target.strategy.is_managed)
}

fn parent_id<'v>(job: &Job<'_>, target: &Target<'_>, text: &'v str) -> Result<Value<'v>> {
    let id = job.converter.convert(text, target.required_link()?.column_type, &mut None);
    id.map_err(|violation| Error::Data(violation.message))
}

impl Originals {
    fn read(db: &mut Db, job: &Job<'_>, table: TableId, parents: &BTreeSet<String>) -> Result<Self> {
        let target = &job.targets[table];
        let link = target.required_link()?;
        let system = [Some(link), target.id.as_ref(), managed_column(target, "_pos"), managed_column(target, "_hash")];
        let system = system.map(|column| column.unwrap_or(link));
        let columns = || target.columns.iter().chain(system);
        let types: Vec<ColumnType> = columns().map(|column| column.column_type).collect();
        let mut rows = Spool::new(types.len());
        let mut ids = BTreeSet::new();
        for parents in Vec::from_iter(parents).chunks(PARENTS_PER_QUERY) {
            let literal = |parent: &&String| Ok(db.engine.collated(&db.literal(parent_id(job, target, parent)?), link));
            let query = sql!(
                "SELECT {} FROM {} WHERE {} IN ({}) ORDER BY {}",
                Sql::list(columns().map(|column| target.read_stored(column))),
                target.stored_rows(),
                target.stored_column(link),
                Sql::list(parents.iter().map(literal).collect::<Result<Vec<Sql>>>()?),
                target.stored_column(system[ID]),
            );
            db.query(&query, &types, &mut |page| {
                for row in page.iter() {
                    rows.push_row(&Vec::from_iter((0..types.len()).map(|index| row.get(index))))?;
                    if job.plan.has_children(table) {
                        ids.insert(row.get(target.columns.len() + ID).to_string());
                    }
                }
                Ok(())
            })?;
        }
        let descendants = job.plan.children(table).map(|child| Self::read(db, job, child, &ids));
        Ok(Self { table, rows, descendants: descendants.collect::<Result<_>>()? })
    }

    fn copy(&self, db: &mut Db, job: &Job<'_>, pairs: &[ParentPair], merged: &mut MergeResult) -> Result<()> {
        let target = &job.targets[self.table];
        let mut new_parents: FxHashMap<i64, Vec<Value<'_>>> = FxHashMap::default();
        for (from, to) in pairs {
            new_parents.entry(id_number(parent_id(job, target, from)?)).or_default().push(parent_id(job, target, to)?);
        }
        let mut copied = Vec::new();
        for page in self.rows.pages() {
            let originals = stage_copies(db, job, target, &page?, &new_parents)?;
            let mut states = StateCounts::default();
            states.add(State::Insert, originals.len() as u64);
            let ignored = apply::write(db, job, target, &ChangeSet { states, ..ChangeSet::default() })?;
            merged.add_ignored(&target.plan.name, ignored);
            merged.counts(&target.plan.name).inserted += originals.len() as u64;
            if !self.descendants.is_empty() {
                let mut originals = originals.into_iter();
                diff::read_states(db, target, None)?.for_each_row(|row| {
                    copied.extend(originals.next().map(|original| (original, row.get(1).to_string())));
                    Ok(())
                })?;
            }
        }
        self.descendants.iter().try_for_each(|descendants| descendants.copy(db, job, &copied, merged))
    }
}

/// Fills the workspace with the copies, and returns the id of each one's original in the order of their numbers.
fn stage_copies(
    db: &mut Db,
    job: &Job<'_>,
    target: &Target<'_>,
    page: &Rows,
    new_parents: &FxHashMap<i64, Vec<Value<'_>>>,
) -> Result<Vec<String>> {
    let width = target.columns.len();
    let mut rows = WorkSpool::new(target);
    let mut states = Rows::new(4);
    let mut originals = Vec::new();
    let mut values = OpenRow::default();
    for row in page.iter() {
        let managed = |name: &str, place: usize| managed_column(target, name).map(|_| row.get(width + place)).into();
        for &parent in new_parents.get(&id_number(row.get(width + PARENT))).into_iter().flatten() {
            originals.push(row.get(width + ID).to_string());
            values.reset(width);
            for (id, column) in target.plan.columns.iter_enumerated() {
                let has_no_lineage = target.strategy.is_managed && target.plan.is_lineage(id);
                if column.refers_to.is_some() && column.refers_to == target.plan.parent() {
                    values.set(id, parent);
                } else if !has_no_lineage {
                    values.set(id, row.get(id));
                }
            }
            let number = Value::count(originals.len() as u64);
            let mut system = [Value::Null; WORK_COLUMNS.len()];
            system[work::NUMBER] = number;
            system[work::LINE] = Value::Integer(0);
            system[work::SKIP] = Value::Integer(0);
            system[work::PARENT] = parent;
            system[work::HASH] = managed("_hash", HASH);
            rows.push(values.view(), &system)?;
            states.push_row(&[number, (State::Insert as i64).into(), managed("_pos", POSITION), Value::Null]);
        }
    }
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
