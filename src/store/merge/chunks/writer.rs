//! Writes a committed change set in chunks, with its partitions in parallel.
//!
//! Each writer copies a chunk into a private workspace, and applies it as an ordinary merge does.

use std::sync::Mutex;
use std::thread;

use indexmap::IndexSet;

use super::progress::ChunkedMerge;
use crate::error::{Error, Result};
use crate::rows::StateCounts;
use crate::shape::plan::{PerTable, TableFamily};
use crate::sql::Assignment;
use crate::sql::db::{Db, ScratchUsage};
use crate::store::ledger::chunks::Chunks;
use crate::store::merge::change_set::{ChangeSet, DeliveredExtent};
use crate::store::merge::counts::MergeResult;
use crate::store::merge::job::{Job, PassKind};
use crate::store::merge::scratch::{WorkspaceOptions, create_workspace};
use crate::store::merge::strategy::{NewIds, Timing};
use crate::store::merge::target::Target;
use crate::store::merge::workspace::{work_column, work_name};
use crate::store::merge::{apply, diff, refusals};
use crate::table::StoredTable;

/// Further partitions wait for a free connection.
const MAX_WRITERS: usize = 16;

/// Writes the chunks that are still open, and returns the results of the whole merge.
pub fn write(db: &mut Db, job: &Job<'_>, chunked: &mut ChunkedMerge) -> Result<MergeResult> {
    let merged = Mutex::new(chunked.take_merged());
    let mut deleted = Vec::new();
    for (index, family) in job.plan.families.iter().enumerate() {
        let chunks = Chunks { load_id: job.load().id, family: index };
        let writer = ChunkWriter { job, family, chunks, columns: &chunked.columns, merged: &merged };
        writer.write_in_parallel(db)?;
        // If a writer gave up, after a deadlock or for lack of a connection, its partitions are retried here alone.
        let left = Mutex::new(chunks.open_parts(db)?.into_iter());
        writer.write_parts(db, 0, &left)?;
        deleted.extend(family.tables.iter().zip(chunks.deleted(db, family.tables.len())?));
    }
    let mut merged = merged.into_inner().map_err(Error::internal)?;
    for (&table, count) in deleted {
        merged.counts(&job.plan.tables[table].name).deleted += count;
    }
    Ok(merged)
}

type PartQueue = Mutex<std::vec::IntoIter<i64>>;

struct ChunkWriter<'a> {
    job: &'a Job<'a>,
    family: &'a TableFamily,
    chunks: Chunks,
    columns: &'a [Vec<String>],
    /// Receives the ignored writes. Deletes are counted in the ledger, since an earlier run may have made some.
    merged: &'a Mutex<MergeResult>,
}

impl ChunkWriter<'_> {
    fn write_in_parallel(&self, db: &mut Db) -> Result<()> {
        let parts = self.chunks.open_parts(db)?;
        if parts.len() < 2 {
            return Ok(());
        }
        let Some(url) = db.concurrent_writer_url() else { return Ok(()) };
        let count = parts.len().min(MAX_WRITERS);
        let queue = Mutex::new(parts.into_iter());
        let interrupt = &db.interrupt;
        let write = |number: usize| {
            let mut connection = Db::connect(&url)?;
            connection.interrupt = interrupt.clone();
            self.write_parts(&mut connection, number, &queue)
        };
        let run = |number: usize| {
            if let Err(error) = write(number) {
                tracing::debug!("-- writer {number} gave up: {error}");
            }
        };
        thread::scope(|scope| {
            for number in 0..count {
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, move || run(number)) {
                    tracing::debug!("-- writer {number} did not start: {error}");
                }
            }
        });
        Ok(())
    }

    /// `number` distinguishes this writer's scratch tables from those of other writers.
    fn write_parts(&self, db: &mut Db, number: usize, queue: &PartQueue) -> Result<()> {
        let next_part = || queue.lock().ok()?.next();
        let Some(first) = next_part() else { return Ok(()) };
        let mut targets = self.job.targets.to_vec();
        for &table in &self.family.tables {
            let target = &mut targets[table];
            if target.workspace.state.parts.is_empty() || target.workspace.work.parts.is_empty() {
                return Err(Error::Data(format!("the change set of {} is gone", target.plan.name)));
            }
            let name = work_name(self.job.feed, table).with_suffix(&format!("_by_{number}"));
            let options = WorkspaceOptions {
                usage: ScratchUsage::Searched,
                is_for_group: false,
                is_for_archive: false,
                has_logged_keys: false,
            };
            create_workspace(db, target, &name, options)?;
        }
        let job = Job { targets: &targets, ..*self.job };
        let mut parts = std::iter::once(first).chain(std::iter::from_fn(next_part));
        let written = parts.try_for_each(|part| self.write_part(db, &job, part));
        let dropped = self.family.tables.iter().try_for_each(|&table| targets[table].workspace.drop_tables(db, false));
        written.and(dropped)
    }

    /// The targets of `job` have this writer's workspaces.
    fn write_part(&self, db: &mut Db, job: &Job<'_>, part: i64) -> Result<()> {
        let mut last = -1;
        while let Some(chunk) = self.chunks.next(db, part, last)? {
            match self.commit_chunk(db, job, part, chunk) {
                Err(Error::Data(reason)) => {
                    let traced =
                        self.commit_chunk(db, &Job { kind: PassKind::LocatingRefusedRow, ..*job }, part, chunk);
                    traced.map_err(|error| refusals::prefer_located_error(error, reason))?;
                }
                other => other?,
            }
            last = chunk;
        }
        Ok(())
    }

    fn commit_chunk(&self, db: &mut Db, job: &Job<'_>, part: i64, chunk: i64) -> Result<()> {
        let mut results = MergeResult::default();
        let write = |db: &mut Db| {
            self.write_chunk(db, job, chunk, &mut results)?;
            let deleted = self.family.tables.iter().map(|&table| results.counts(&job.plan.tables[table].name).deleted);
            self.chunks.close(db, part, chunk, &deleted.collect::<Vec<u64>>())
        };
        if db.transaction_if(write, |&was_open| was_open)? {
            let mut merged = self.merged.lock().map_err(Error::internal)?;
            results.ignored.into_iter().for_each(|(table, more)| *merged.ignored.entry(table).or_default() += more);
        }
        Ok(())
    }

    fn write_chunk(&self, db: &mut Db, job: &Job<'_>, chunk: i64, results: &mut MergeResult) -> Result<()> {
        let mut states = PerTable::from(vec![StateCounts::default(); job.targets.len()]);
        for target in self.family.tables.iter().map(|&table| &job.targets[table]) {
            self.fetch(db, target, chunk)?;
            states[target.index] = diff::count_states(db, target)?;
            let extent = DeliveredExtent { rows: states[target.index].total(), ..DeliveredExtent::default() };
            let mut changes = ChangeSet { extent, states: states[target.index], deletions: Vec::new() };
            if let (Timing::AllInChunks, Some(parent)) = (target.strategy.timing, target.plan.parent()) {
                link_to_new_parents(db, target, &job.targets[parent])?;
                changes.deletions = diff::deletions(db, job, target, &changes.extent, &states)?;
            }
            apply::delete(db, job, &changes.deletions, results)?;
            results.add_ignored(&target.plan.name, apply::write(db, job, target, &changes)?);
        }
        Ok(())
    }

    /// Copies one chunk of the shared change set to the writer's workspace.
    fn fetch(&self, db: &mut Db, target: &Target<'_>, chunk: i64) -> Result<()> {
        let shared = &self.job.targets[target.index].workspace;
        let committed = self.columns.get(usize::from(target.index)).map_or(&[][..], Vec::as_slice);
        let mapped = target.columns.iter_enumerated().filter_map(|(id, column)| {
            let committed_id = committed.iter().position(|name| *name == column.name)?.into();
            Some((work_column(id), shared.work.at("w", &work_column(committed_id))))
        });
        let work: Vec<Assignment> = system_columns(&shared.work).into_iter().chain(mapped).collect();
        copy_chunk(db, &shared.work, &target.workspace.work, &work, chunk)?;
        copy_chunk(db, &shared.state, &target.workspace.state, &system_columns(&shared.state), chunk)?;
        db.analyze(&target.workspace.work.first()?.name, &["_id"])
    }
}

fn system_columns(table: &StoredTable) -> Vec<Assignment> {
    let names: IndexSet<_> = table.columns().map(|column| &column.name).filter(|name| name.starts_with('_')).collect();
    names.into_iter().map(|name| (name.clone(), table.at("w", name))).collect()
}

fn copy_chunk(db: &mut Db, from: &StoredTable, to: &StoredTable, values: &[Assignment], chunk: i64) -> Result<()> {
    db.clear_scratch(to)?;
    let rows = sql!("FROM {} WHERE w._chunk = {chunk}", from.joined("w"), chunk);
    to.parts.iter().try_for_each(|part| db.execute(&part.insert_select(values, &rows)).map(drop))
}

/// Gives the children of new parents the ids that the database has just generated for those parents.
fn link_to_new_parents(db: &mut Db, child: &Target<'_>, parent: &Target<'_>) -> Result<()> {
    if parent.strategy.new_ids != NewIds::Generated {
        return Ok(());
    }
    let work = &child.workspace.work;
    let parents = parent.workspace.state.joined("p");
    let from = sql!("{} AS w JOIN {parents} ON p._src = w._parent_src", work.first()?.name, parents);
    let condition = sql!("m._id = w._id AND w._parent IS NULL");
    for column in child.plan.link().map(work_column).into_iter().chain(["_parent".to_owned()]) {
        let (part, _) = work.find(&column).ok_or_else(|| Error::internal("a child's work table has no parent"))?;
        db.execute(&db.engine.update(&work.parts[part].name, &[(column, sql!("p._target"))], &from, &condition))?;
    }
    Ok(())
}
