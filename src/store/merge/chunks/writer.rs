//! Writes a committed change set in chunks, its parts side by side.
//!
//! A writer copies each chunk into a workspace of its own, and applies that as a plain merge does.

use std::sync::Mutex;
use std::thread;

use indexmap::IndexSet;

use super::progress::Progress;
use crate::error::{Error, Result};
use crate::rows::StateCounts;
use crate::shape::plan::Family;
use crate::shape::table::Table;
use crate::sql::Assignment;
use crate::sql::db::{Db, Scratch};
use crate::store::ledger::chunks::Chunks;
use crate::store::merge::change_set::{ChangeSet, Extent};
use crate::store::merge::counts::Merged;
use crate::store::merge::job::{Job, PassKind};
use crate::store::merge::scratch::{WorkspaceOptions, create_workspace};
use crate::store::merge::strategy::{NewIds, Timing};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{work_column, work_name};
use crate::store::merge::{apply, diff, refusals};

/// Further parts wait for a free connection.
const MAX_WRITERS: usize = 16;

/// Writes the chunks that are still open. Returns what the whole merge has done.
pub fn write(db: &mut Db, job: &Job<'_>, progress: &mut Progress) -> Result<Merged> {
    let merged = Mutex::new(progress.take_merged());
    let mut deleted = Vec::new();
    for (index, family) in job.plan.families.iter().enumerate() {
        let chunks = Chunks { load_id: job.load().id, family: index };
        let writer = Writer { job, family, chunks, columns: &progress.columns, merged: &merged };
        writer.side_by_side(db)?;
        // What a writer gave up on, for a deadlock or for want of a connection, is tried again with no other about.
        let left = Mutex::new(chunks.open_parts(db)?.into_iter());
        writer.take_parts(db, 0, &left)?;
        deleted.extend(family.tables.iter().zip(chunks.deleted(db, family.tables.len())?));
    }
    let mut merged = merged.into_inner().map_err(|cause| Error::internal(cause))?;
    for (&table, count) in deleted {
        merged.counts(&job.plan.tables[table].name).deleted += count;
    }
    Ok(merged)
}

type Queue = Mutex<std::vec::IntoIter<i64>>;

struct Writer<'a> {
    job: &'a Job<'a>,
    family: &'a Family,
    chunks: Chunks,
    columns: &'a [Vec<String>],
    /// It takes the ignored writes. The ledger has the deletes, since an earlier run may have made some.
    merged: &'a Mutex<Merged>,
}

impl Writer<'_> {
    fn side_by_side(&self, db: &mut Db) -> Result<()> {
        let parts = self.chunks.open_parts(db)?;
        let Some(url) = db.for_other_writers().filter(|_| parts.len() > 1) else { return Ok(()) };
        let (count, queue) = (parts.len().min(MAX_WRITERS), Mutex::new(parts.into_iter()));
        let interrupt = &db.interrupt;
        let write = |number: usize| {
            let mut own = Db::connect(&url)?;
            own.interrupt = interrupt.clone();
            self.take_parts(&mut own, number, &queue)
        };
        let run = |number: usize| {
            if let Err(error) = write(number) {
                tracing::debug!("-- writer {number} gave up: {error}");
            }
        };
        thread::scope(|scope| {
            (0..count).for_each(|number| drop(thread::Builder::new().spawn_scoped(scope, move || run(number))));
        });
        Ok(())
    }

    /// `number` tells this writer's scratch tables from the others'.
    fn take_parts(&self, db: &mut Db, number: usize, queue: &Queue) -> Result<()> {
        let next_part = || queue.lock().ok()?.next();
        let Some(first) = next_part() else { return Ok(()) };
        let mut targets = self.job.targets.to_vec();
        for &index in &self.family.tables {
            let target = &mut targets[index];
            if target.scratch.state.parts.is_empty() || target.scratch.work.parts.is_empty() {
                return Err(Error::Data(format!("the change set of {} is gone", target.plan.name)));
            }
            let name = work_name(self.job.feed, index).with_suffix(&format!("_by_{number}"));
            let options = WorkspaceOptions { usage: Scratch::Searched, is_for_group: false, has_logged_keys: false };
            create_workspace(db, target, &name, options)?;
        }
        let own = Job { targets: &targets, ..*self.job };
        let mut parts = std::iter::once(first).chain(std::iter::from_fn(next_part));
        let written = parts.try_for_each(|part| self.write_part(db, &own, part));
        let dropped = self.family.tables.iter().try_for_each(|&index| targets[index].scratch.drop_tables(db, false));
        written.and(dropped)
    }

    /// `own` has this writer's workspaces.
    fn write_part(&self, db: &mut Db, own: &Job<'_>, part: i64) -> Result<()> {
        let mut last = -1;
        while let Some(chunk) = self.chunks.next(db, part, last)? {
            match self.commit_chunk(db, own, part, chunk) {
                Err(Error::Data(reason)) => {
                    let traced = self.commit_chunk(db, &Job { kind: PassKind::Tracing, ..*own }, part, chunk);
                    traced.map_err(|error| refusals::more_telling(error, reason))?;
                }
                other => other?,
            }
            last = chunk;
        }
        Ok(())
    }

    fn commit_chunk(&self, db: &mut Db, own: &Job<'_>, part: i64, chunk: i64) -> Result<()> {
        let mut done = Merged::default();
        let write = |db: &mut Db| {
            self.write_chunk(db, own, chunk, &mut done)?;
            let deleted = self.family.tables.iter().map(|&index| done.counts(&own.plan.tables[index].name).deleted);
            self.chunks.close(db, part, chunk, &deleted.collect::<Vec<u64>>())
        };
        if db.transaction_if(write, |&was_open| was_open)? {
            let mut merged = self.merged.lock().map_err(|cause| Error::internal(cause))?;
            done.ignored.into_iter().for_each(|(table, more)| *merged.ignored.entry(table).or_default() += more);
        }
        Ok(())
    }

    fn write_chunk(&self, db: &mut Db, own: &Job<'_>, chunk: i64, done: &mut Merged) -> Result<()> {
        let mut states = vec![StateCounts::default(); own.targets.len()];
        for target in self.family.tables.iter().map(|&index| &own.targets[index]) {
            self.fetch(db, target, chunk)?;
            states[target.index] = diff::count_states(db, target)?;
            let extent = Extent { rows: states[target.index].total(), ..Extent::default() };
            let mut changes = ChangeSet { extent, states: states[target.index], deletions: Vec::new() };
            if let (Timing::AllInChunks, Some(parent)) = (target.strategy.timing, target.plan.parent()) {
                adopt(db, target, &own.targets[parent])?;
                changes.deletions = diff::deletions(db, own, target, &changes.extent, &states)?;
            }
            apply::delete(db, own, &changes.deletions, done)?;
            done.add_ignored(&target.plan.name, apply::write(db, own, target, &changes)?);
        }
        Ok(())
    }

    /// Copies one chunk of the shared change set to the writer's own.
    fn fetch(&self, db: &mut Db, own: &Target<'_>, chunk: i64) -> Result<()> {
        let shared = &self.job.targets[own.index].scratch;
        let stored = self.columns.get(own.index).map_or(&[][..], Vec::as_slice);
        let mapped = own.columns.iter().enumerate().filter_map(|(now, column)| {
            let then = stored.iter().position(|name| *name == column.name)?;
            Some((work_column(now), shared.work.at("w", &work_column(then))))
        });
        let work: Vec<Assignment> = system_columns(&shared.work).into_iter().chain(mapped).collect();
        copy_chunk(db, &shared.work, &own.scratch.work, &work, chunk)?;
        copy_chunk(db, &shared.state, &own.scratch.state, &system_columns(&shared.state), chunk)?;
        db.analyze(&own.scratch.work.first()?.name, &["_id"])
    }
}

fn system_columns(table: &Table) -> Vec<Assignment> {
    let names: IndexSet<&String> = table.columns().map(|own| &own.name).filter(|name| name.starts_with('_')).collect();
    names.into_iter().map(|name| (name.clone(), table.at("w", name))).collect()
}

fn copy_chunk(db: &mut Db, from: &Table, to: &Table, values: &[Assignment], chunk: i64) -> Result<()> {
    db.clear_scratch(to)?;
    let rows = format!("FROM {} WHERE w._chunk = {chunk}", from.joined("w"));
    to.parts.iter().try_for_each(|part| db.execute(&part.insert_select(values, &rows)).map(drop))
}

/// Tells the children of new parents the ids that the database has just given those.
fn adopt(db: &mut Db, child: &Target<'_>, parent: &Target<'_>) -> Result<()> {
    if parent.strategy.new_ids != NewIds::Generated {
        return Ok(());
    }
    let (work, parents) = (&child.scratch.work, parent.scratch.state.joined("p"));
    let from = format!("{} AS w JOIN {parents} ON p._src = w._parent_src", work.first()?.name.sql());
    for column in child.plan.link().map(work_column).into_iter().chain(["_parent".to_owned()]) {
        let (part, _) = work.find(&column).ok_or_else(|| Error::internal("a child's work table has no parent"))?;
        let assignment = [(column, "p._target".to_owned())];
        db.execute(&db.engine.update(
            &work.parts[part].name,
            &assignment,
            &from,
            "m._id = w._id AND w._parent IS NULL",
        ))?;
    }
    Ok(())
}
