//! Writes a committed change set in chunks, its parts side by side.
//!
//! A writer copies each chunk into scratch tables of its own, and applies those as a plain merge does.

use std::sync::Mutex;
use std::thread;

use serde::{Deserialize, Serialize};

use super::faults::Faults;
use super::fill::Filled;
use super::ignored::Ignored;
use super::pass::{Approach, Job, Pass, PassKind};
use super::scratch::{work_column, work_name};
use super::target::{State, Target};
use super::{Merged, apply, classify, delete, refusals};
use crate::error::{Error, Result};
use crate::shape::plan::Family;
use crate::shape::table::{Table, TableName};
use crate::store::db::{Db, Scratch};
use crate::store::ledger::chunks::{self, Chunks};
use crate::store::ledger::{Feed, appended};

/// Further parts wait for a free connection.
const MAX_WRITERS: usize = 16;

/// What a later run needs to finish the merge. A stored format.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub now: i64,
    pub merged: Merged,
    /// The mapped columns of each work table. A file that is staged meanwhile may add others to the plan.
    columns: Vec<Vec<String>>,
    #[serde(default)]
    appends: Vec<Append>,
}

/// An `append` table that is written in chunks.
#[derive(Serialize, Deserialize)]
struct Append {
    name: String,
    /// Its index in the plan, and its family's.
    table: usize,
    family: usize,
}

impl Progress {
    pub fn new(job: &Job<'_>, merged: Merged) -> Self {
        let names = |target: &Target<'_>| target.columns.iter().map(|column| column.name.clone()).collect();
        let tops = job.plan.families.iter().map(|family| family.tables[0]).enumerate();
        let appends = tops.filter(|&(_, table)| job.targets[table].notes_appended);
        let appends =
            appends.map(|(family, table)| Append { name: job.plan.tables[table].name.to_string(), table, family });
        Self { now: job.now, merged, columns: job.targets.iter().map(names).collect(), appends: appends.collect() }
    }
}

/// Notes in the ledger which chunks there are, in the transaction that commits the change set.
pub fn enter(db: &mut Db, job: &Job<'_>, progress: &Progress) -> Result<()> {
    for (index, family) in job.plan.families.iter().enumerate() {
        let states = job.targets[family.tables[0]].state.joined("s");
        Chunks { load_id: job.load.id, family: index }.enter(db, &states, family.chunking.parts)?;
    }
    for target in job.targets.iter().filter(|target| target.notes_appended && target.plan.chunking.is_none()) {
        let inserted = format!("FROM {} WHERE s._state = {}", target.change_set(), State::Insert);
        appended::note(db, job.load.id, &target.plan.name.to_string(), &inserted)?;
    }
    chunks::start(db, job.load.id, progress)
}

/// Gives up a load's merge in chunks, in the transaction that fails the load. `false` if it had none under way.
pub fn abandon(db: &mut Db, feed: &Feed, load_id: i64) -> Result<bool> {
    let Some(progress) = chunks::resume::<Progress>(db, load_id)? else { return Ok(false) };
    for Append { name, table, family } in progress.appends {
        let work = work_name(feed, table);
        let states = work.with_suffix("_state");
        if db.describe(&work)?.is_some() && db.describe(&states)?.is_some() {
            let inserted = format!(
                "FROM {} AS s JOIN {} AS w ON w._id = s._id\nWHERE s._state = {} AND s._chunk IN ({})",
                states.sql(),
                work.sql(),
                State::Insert,
                Chunks { load_id, family }.written()
            );
            appended::note(db, load_id, &name, &inserted)?;
        }
    }
    chunks::forget(db, load_id).map(|()| true)
}

/// Drops the scratch tables that a feed's merges have left. No merge in chunks may be waiting to go on.
pub fn drop_change_sets(db: &mut Db, feed: &Feed) -> Result<()> {
    let start = format!("xmlstage_work_{}_", feed.id);
    // A two-way sync has a table of its own, with a word in place of the number.
    let is_of_merge = |name: &String| name.strip_prefix(&start).is_some_and(|rest| rest.starts_with(char::is_numeric));
    for name in db.table_names()?.into_iter().filter(is_of_merge) {
        db.execute(&format!("DROP TABLE IF EXISTS {}", TableName::plain(&name).sql()))?;
    }
    Ok(())
}

/// Writes the chunks that are still open, and adds the rows that all have deleted to the counts.
pub fn write(db: &mut Db, job: &Job<'_>, progress: &mut Progress) -> Result<()> {
    for (index, family) in job.plan.families.iter().enumerate() {
        let chunks = Chunks { load_id: job.load.id, family: index };
        let ignored = Mutex::new(vec![Ignored::default(); job.targets.len()]);
        let writer = Writer { job, family, chunks, columns: &progress.columns, ignored: &ignored };
        writer.side_by_side(db)?;
        // What a writer gave up on, for a deadlock or for want of a connection, is tried again with no other about.
        let left = Mutex::new(chunks.open_parts(db)?.into_iter());
        writer.take_parts(db, 0, &left)?;
        for (&table, deleted) in family.tables.iter().zip(chunks.deleted(db, family.tables.len())?) {
            progress.merged.tables.entry(job.plan.tables[table].name.to_string()).or_default().deleted += deleted;
        }
        progress.merged.add_ignored(job.plan, ignored.into_inner().unwrap_or_default());
    }
    Ok(())
}

type Queue = Mutex<std::vec::IntoIter<i64>>;

struct Writer<'a> {
    job: &'a Job<'a>,
    family: &'a Family,
    chunks: Chunks,
    columns: &'a [Vec<String>],
    /// For each table of the plan.
    ignored: &'a Mutex<Vec<Ignored>>,
}

impl Writer<'_> {
    fn side_by_side(&self, db: &mut Db) -> Result<()> {
        let parts = self.chunks.open_parts(db)?;
        let Some(url) = db.for_other_writers().filter(|_| parts.len() > 1) else { return Ok(()) };
        let (count, queue) = (parts.len().min(MAX_WRITERS), Mutex::new(parts.into_iter()));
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
                match self.commit_chunk(db, &own, part, chunk) {
                    Err(Error::Data(reason)) => {
                        let traced = self.commit_chunk(db, &Job { kind: PassKind::Tracing, ..own }, part, chunk);
                        traced.map_err(|error| refusals::more_telling(error, reason))?;
                    }
                    other => other?,
                }
                last = chunk;
            }
            Ok(())
        });
        let dropped = self.family.tables.iter().try_for_each(|&index| targets[index].drop_scratch(db, false));
        written.and(dropped)
    }

    fn commit_chunk(&self, db: &mut Db, own: &Job<'_>, part: i64, chunk: i64) -> Result<()> {
        let mut faults = Faults::new(own.load);
        let mut pass = Pass::new(own, &mut faults, Approach::default());
        let write = |db: &mut Db| {
            let deleted = self.write_chunk(db, &mut pass, chunk)?;
            self.chunks.close(db, part, chunk, &deleted)
        };
        if db.transaction_if(write, |&was_open| was_open)?
            && let Ok(mut ignored) = self.ignored.lock()
        {
            ignored.iter_mut().zip(pass.ignored).for_each(|(sum, more)| *sum += more);
        }
        Ok(())
    }

    /// Returns how many rows it deleted from each table.
    fn write_chunk(&self, db: &mut Db, pass: &mut Pass<'_>, chunk: i64) -> Result<Vec<u64>> {
        let (own, filled) = (pass.job, Filled { rows: 1, ..Filled::default() });
        pass.tallies.resize(own.targets.len(), Default::default());
        for &index in &self.family.tables {
            let target = &own.targets[index];
            self.fetch(db, index, target, chunk)?;
            let tallied = classify::tally(db, target)?;
            pass.tallies[index] = tallied;
            if let Some(parent) = target.plan.parent() {
                adopt(db, target, &own.targets[parent])?;
                delete::delete_undelivered(db, pass, index, &filled)?;
            }
            pass.ignored[index] += apply::apply(db, own, target, &filled, tallied)?;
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
            db.execute(&db.engine.update(&child.work.parts[part].name, &assignment, &from, &condition))?;
        }
    }
    Ok(())
}
