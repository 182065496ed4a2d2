//! Writes a committed change set in chunks, its parts side by side.
//!
//! A writer copies each chunk into scratch tables of its own, and applies those as a plain merge does.

use std::sync::Mutex;
use std::thread;

use serde::{Deserialize, Serialize};

use super::faults::Faults;
use super::fill::Filled;
use super::pass::{Approach, Job, Pass};
use super::scratch::{work_column, work_name};
use super::target::Target;
use super::{Merged, apply, classify, delete};
use crate::db::{Db, Scratch, Table};
use crate::error::{Error, Result};
use crate::ledger::chunks::{self, Chunks};
use crate::plan::Family;

/// Further parts wait for a free connection.
const MOST_WRITERS: usize = 16;

/// What a later run needs to finish the merge. A stored format.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub now: i64,
    pub merged: Merged,
    /// The mapped columns of each work table. A file that is staged meanwhile may add others to the plan.
    columns: Vec<Vec<String>>,
}

impl Progress {
    pub fn new(job: &Job<'_>, merged: Merged) -> Self {
        let names = |target: &Target<'_>| target.columns.iter().map(|column| column.name.clone()).collect();
        Self { now: job.now, merged, columns: job.targets.iter().map(names).collect() }
    }
}

/// Notes in the ledger which chunks there are, in the transaction that commits the change set.
pub fn enter(db: &mut Db, job: &Job<'_>, progress: &Progress) -> Result<()> {
    for (index, family) in job.plan.families.iter().enumerate() {
        let states = job.targets[family.tables[0]].state.joined("s");
        Chunks { load_id: job.load.id, family: index }.enter(db, &states, family.chunking.parts)?;
    }
    chunks::start(db, job.load.id, progress)
}

/// Writes the chunks that are still open, and adds the rows that all have deleted to the counts.
pub fn write(db: &mut Db, job: &Job<'_>, progress: &mut Progress) -> Result<()> {
    for (index, family) in job.plan.families.iter().enumerate() {
        let chunks = Chunks { load_id: job.load.id, family: index };
        let writer = Writer { job, family, chunks, columns: &progress.columns };
        writer.side_by_side(db)?;
        // What a writer gave up on, for a deadlock or for want of a connection, is tried again with no other about.
        let left = Mutex::new(chunks.open_parts(db)?.into_iter());
        writer.take_parts(db, 0, &left)?;
        for (&table, deleted) in family.tables.iter().zip(chunks.deleted(db, family.tables.len())?) {
            progress.merged.tables.entry(job.plan.tables[table].name.to_string()).or_default().deleted += deleted;
        }
    }
    Ok(())
}

type Queue = Mutex<std::vec::IntoIter<i64>>;

struct Writer<'a> {
    job: &'a Job<'a>,
    family: &'a Family,
    chunks: Chunks,
    columns: &'a [Vec<String>],
}

impl Writer<'_> {
    fn side_by_side(&self, db: &mut Db) -> Result<()> {
        let parts = self.chunks.open_parts(db)?;
        let Some(url) = db.for_other_writers().filter(|_| parts.len() > 1) else { return Ok(()) };
        let (count, queue) = (parts.len().min(MOST_WRITERS), Mutex::new(parts.into_iter()));
        let run = |number: usize| {
            if let Err(error) = Db::connect(&url).and_then(|mut db| self.take_parts(&mut db, number, &queue)) {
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
            if targets[index].state.parts.is_empty() || targets[index].work.parts.is_empty() {
                return Err(Error::Data(format!("the change set of {} is gone", targets[index].plan.name)));
            }
            targets[index].logged = Table::default();
            let name = work_name(self.job.feed, index).with_suffix(&format!("_by_{number}"));
            targets[index].create_scratch(db, &name, Scratch::Searched, self.job.load)?;
        }
        let own = Job { targets: &targets, ..*self.job };
        let written = std::iter::once(first).chain(std::iter::from_fn(next_part)).try_for_each(|part| {
            let mut last = -1;
            while let Some(chunk) = self.chunks.next(db, part, last)? {
                let write = |db: &mut Db| {
                    let deleted = self.write_chunk(db, &own, chunk)?;
                    self.chunks.close(db, part, chunk, &deleted)
                };
                db.transaction_if(write, |&was_open| was_open)?;
                last = chunk;
            }
            Ok(())
        });
        let dropped = self.family.tables.iter().try_for_each(|&index| targets[index].drop_scratch(db, false));
        written.and(dropped)
    }

    /// Returns how many rows it deleted from each table.
    fn write_chunk(&self, db: &mut Db, own: &Job<'_>, chunk: i64) -> Result<Vec<u64>> {
        let (mut faults, filled) = (Faults::new(own.load), Filled { rows: 1, ..Filled::default() });
        let mut pass = Pass::new(own, &mut faults, Approach::default());
        pass.tallies.resize(own.targets.len(), Default::default());
        for &index in &self.family.tables {
            let target = &own.targets[index];
            self.fetch(db, index, target, chunk)?;
            let tallied = classify::tally(db, target)?;
            pass.tallies[index] = tallied;
            if let Some(parent) = target.plan.parent() {
                adopt(db, target, &own.targets[parent])?;
                delete::delete_undelivered(db, &mut pass, index, &filled)?;
            }
            apply::apply(db, own, target, &filled, tallied)?;
        }
        Ok(self.family.tables.iter().map(|&index| pass.counts(&own.plan.tables[index].name).deleted).collect())
    }

    /// Copies one chunk of the shared change set to the writer's own.
    fn fetch(&self, db: &mut Db, index: usize, own: &Target<'_>, chunk: i64) -> Result<()> {
        let (shared, stored) = (&self.job.targets[index], self.columns.get(index).map_or(&[][..], Vec::as_slice));
        let mapped = own.columns.iter().enumerate().filter_map(|(now, column)| {
            let then = stored.iter().position(|name| *name == column.name)?;
            Some((work_column(now), shared.work.at("w", &work_column(then))))
        });
        let system = |table: &Table| -> Vec<(String, String)> {
            let names: indexmap::IndexSet<&String> = table.columns().map(|column| &column.name).collect();
            names
                .into_iter()
                .filter(|name| name.starts_with('_'))
                .map(|name| (name.clone(), table.at("w", name)))
                .collect()
        };
        let work = system(&shared.work).into_iter().chain(mapped).collect();
        for (from, to, values) in [(&shared.work, &own.work, work), (&shared.state, &own.state, system(&shared.state))]
        {
            db.clear_scratch(to)?;
            let rows = format!("FROM {} WHERE w._chunk = {chunk}", from.joined("w"));
            to.parts.iter().try_for_each(|part| db.execute(&part.insert_select(&values, &rows)).map(drop))?;
        }
        own.work.parts.first().map_or(Ok(()), |work| db.analyze(&work.name, &["_id"]))
    }
}

/// Tells the children of new parents the ids that a user's table has just given those.
fn adopt(db: &mut Db, child: &Target<'_>, parent: &Target<'_>) -> Result<()> {
    if !parent.is_users() || parent.plan.mapped_id().is_some() {
        return Ok(());
    }
    let first = child.work.parts[0].name.sql();
    for column in child.plan.link().map(work_column).into_iter().chain(["_parent".to_owned()]) {
        let Some((part, _)) = child.work.find(&column) else { continue };
        for (input, link) in child.plan.inputs.iter().filter_map(|input| Some((input, input.parent.as_ref()?))) {
            let from = format!(
                "{first} AS w JOIN {} ON p._src = w._parent_src AND p._leaf = {}",
                parent.state.joined("p"),
                link.leaf
            );
            let condition = format!("m._id = w._id AND w._parent IS NULL AND w._leaf = {}", input.leaf);
            let assignment = [(column.clone(), "p._target".to_owned())];
            db.execute(&db.dialect.update(&child.work.parts[part].name, &assignment, &from, &condition))?;
        }
    }
    Ok(())
}
