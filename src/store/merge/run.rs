//! Merges one load, or a group of small ones, under a written plan.

use super::chunks::{self, Progress};
use super::counts::Merged;
use super::delivery::{Delivery, Retry};
use super::extract::Extract;
use super::groups::{GroupSizer, group_size};
use super::job::{Job, PassKind, Purpose};
use super::journal::Journal;
use super::passes::{Ending, finish, run_passes};
use super::scratch::{WorkspaceOptions, create_workspace};
use super::strategy::{Completeness, LoadKind, NewIds, Situation, Switches, Timing, is_plain_append};
use super::target::Target;
use super::workspace::{Workspace, work_name};
use super::{diff, edits};
use crate::error::{Error, Result};
use crate::ingest::{Bisection, bisect};
use crate::load::{Load, Status};
use crate::progress::{self, Unit};
use crate::shape::feed::Settings;
use crate::shape::plan::Plan;
use crate::sql::db::{Db, Scratch};
use crate::store::ledger::{Feed, appended, loads, members, rejects};
use crate::store::stage::{self, Held, MappedRows, Shortfall};
use crate::store::{ledger, upgrade};
use crate::value::Converter;
use crate::workers::Threads;

/// Where the loads' mapped rows are.
#[derive(Clone, Copy)]
pub enum RowSource<'a> {
    Log,
    Held(&'a Held),
    /// In the log too, with an extract for each table of the plan.
    Sync(&'a [Extract]),
}

pub struct Merge<'a> {
    pub feed: &'a Feed,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub source: RowSource<'a>,
    pub now: i64,
    pub threads: Threads,
    pub purpose: Purpose,
}

enum Outcome {
    /// The loads are `loaded` or `failed`.
    Done(Merged),
    /// Nothing is written. With the load that a smaller group should end before, if known.
    Split(Option<i64>),
}

impl Merge<'_> {
    /// Merges the first of the loads, and as many of the next as can go with it. Those become `loaded`. Otherwise the
    /// main tables stay as they were, and the first is set to `failed` for the caller to save, or the error is its own.
    ///
    /// Unless the plan has families, all is one transaction. After an error, a change set that is written in chunks
    /// stays, for the next run to finish or to abandon.
    pub fn run(&self, db: &mut Db, plan: &mut Plan, loads: &mut [Load], sizer: &mut GroupSizer) -> Result<Merged> {
        let mut size = group_size(plan, &self.feed.catalog.layout, loads);
        if size > 1 && (!Switches::from_environment().groups || appended::any_of_feed(db, self.feed.id)?) {
            size = 1;
        }
        let mut merged = Merged::default();
        bisect(size, |part| {
            let group = &mut loads[part.clone()];
            let outcome = match self.try_group(db, plan, group) {
                Ok(Outcome::Split(Some(load_id))) if group.len() > 1 => {
                    return Ok(Bisection::SplitAt(group.partition_point(|load| load.id < load_id)));
                }
                Ok(Outcome::Split(_)) => return Ok(Bisection::Halve),
                Err(error) if group.len() > 1 && !error.is_transient() => return Ok(Bisection::Halve),
                Ok(Outcome::Done(merged)) => Ok(merged),
                Err(error) => Err(error),
            };
            sizer.note(loads.len(), part.len(), part.len() < size);
            merged = outcome?;
            Ok(Bisection::Stop)
        })?;
        Ok(merged)
    }

    fn try_group(&self, db: &mut Db, plan: &mut Plan, loads: &mut [Load]) -> Result<Outcome> {
        let is_resumed = !plan.families.is_empty() && ledger::chunks::resume::<Progress>(db, loads[0].id)?.is_some();
        let rows = if is_resumed { MappedRows::empty(plan) } else { self.read_rows(db, plan, loads)? };
        match rows.incomplete.first() {
            Some(&load_id) if loads.len() > 1 => return Ok(Outcome::Split(Some(load_id))),
            Some(_) => return Ok(Outcome::Done(Merged::default())),
            None => {}
        }
        let extracts = if let RowSource::Sync(extracts) = self.source { extracts } else { &[] };
        let mut delivery = Delivery::new(&self.feed.catalog.layout, loads, rows, extracts);
        if loads[0].rejected_records > 0 {
            delivery.set_aside = rejects::ordinals(db, loads[0].id)?;
        }
        delivery.retry = Retry::read(db, &loads[0])?;
        if self.settings.needs_members() && !is_resumed {
            delivery.members = members::of_loads(db, loads.iter().map(|load| load.id))?;
        }
        let rows = || plan.tables.iter().map(|table| delivery.rows_for(table).ok()).sum();
        let _task = progress::start("merging", Unit::Rows, rows);
        match self.merge(db, plan, &delivery, loads) {
            Err(Error::SetUp(_)) if edits::keep_pinned_types(db, plan, &delivery, self.converter, self.settings)? => {
                self.merge(db, plan, &delivery, loads)
            }
            other => other,
        }
    }

    /// A load by itself whose rows cannot be had is set to `failed`.
    fn read_rows(&self, db: &mut Db, plan: &Plan, loads: &mut [Load]) -> Result<MappedRows> {
        let ids: Vec<i64> = loads.iter().map(|load| load.id).collect();
        if let RowSource::Held(held) = self.source {
            return held.rows_of(plan, &ids);
        }
        let rows = stage::read_mapped(db, self.feed, plan, &ids)?;
        if rows.incomplete.is_empty() || loads.len() > 1 {
            return Ok(rows);
        }
        let shortfall = if upgrade::can_replay(db, plan, self.settings, &loads[0])? {
            upgrade::map_staged_elements(db, self.feed, plan, self.settings, &loads[0])?
        } else if rows.lacks_days {
            let message = "times were staged in UTC, but a date column now needs the days on which they were sent";
            Some(Shortfall::new(ids[0], message.to_owned()))
        } else {
            let message = format!("rows were staged in {}, but not all are there now", stage::log_name(self.feed));
            Some(Shortfall::new(ids[0], message))
        };
        let Some(shortfall) = shortfall else {
            let rows = stage::read_mapped(db, self.feed, plan, &ids)?;
            return if rows.incomplete.is_empty() {
                Ok(rows)
            } else {
                Err(Error::internal("mapped rows are not stored"))
            };
        };
        shortfall.fail(loads);
        Ok(rows)
    }

    fn merge(&self, db: &mut Db, plan: &Plan, delivery: &Delivery<'_>, loads: &mut [Load]) -> Result<Outcome> {
        let Self { feed, settings, converter, now, threads, purpose, .. } = *self;
        let journal = &Journal::Off("its tables are not ready".to_owned());
        let job = Job {
            feed,
            plan,
            settings,
            converter,
            delivery,
            targets: &[],
            journal,
            now,
            kind: PassKind::Ordinary,
            threads,
            purpose,
        };
        let resumed = if plan.families.is_empty() { None } else { ledger::chunks::resume(db, loads[0].id)? };
        let mut targets = Vec::new();
        let prepared = prepare(db, &job, resumed.is_some(), &mut targets);
        let mut outcome = prepared.and_then(|()| write(db, &Job { targets: &targets, ..job }, loads, resumed));
        if outcome.is_err() {
            // The commit itself may have been refused.
            loads.iter_mut().for_each(|load| load.status = Status::Staged);
        }
        for target in &targets {
            let keeps_change_set = outcome.is_err() && target.strategy.timing != Timing::InPass;
            if let Err(error) = target.scratch.drop_tables(db, keeps_change_set) {
                tracing::debug!("-- the scratch tables stay until the next merge: {error}");
                break;
            }
        }
        if let Err(Error::RefusedRow(problem)) = &mut outcome {
            delivery.name_rows(plan, vec![problem])?;
        }
        outcome
    }
}

/// Readies each main table and its workspace. After an error, `targets` has the workspaces that are to be dropped.
fn prepare<'a>(db: &mut Db, job: &Job<'a>, is_resumed: bool, targets: &mut Vec<Target<'a>>) -> Result<()> {
    let Job { feed, plan, delivery, .. } = *job;
    let usage = if delivery.is_small_for(plan)? { Scratch::Searched } else { Scratch::Joined };
    let revisions = edits::review(db, job)?;
    if is_resumed {
        upgrade::rekey_change_sets(db, plan, &feed.catalog.layout, |index| work_name(feed, index))?;
    }
    for (index, (situation, revision)) in situations(db, job)?.into_iter().zip(revisions).enumerate() {
        targets.push(Target::prepare(db, feed, plan, index, situation)?);
        let (target, name) = (&mut targets[index], work_name(feed, index));
        target.revision = revision;
        if is_resumed {
            target.scratch = Workspace::open(db, &name)?;
            continue;
        }
        let rows = delivery.rows_for(target.plan)?;
        if rows > 0 && target.strategy.new_ids == NewIds::Drawn {
            target.id_base = feed.draw_ids(db, rows.cast_signed())?.start - 1;
        }
        let options = WorkspaceOptions {
            usage: if target.strategy.timing == Timing::InPass { usage } else { Scratch::Shared },
            is_for_group: delivery.is_group(),
            has_logged_keys: target.plan.announced_deletes.is_some()
                || delivery.extracts.get(index).is_some_and(|extract| extract.logged.is_some()),
        };
        create_workspace(db, target, &name, options)?;
    }
    Ok(())
}

/// One for each table of the plan.
fn situations(db: &mut Db, job: &Job<'_>) -> Result<Vec<Situation>> {
    let (load, plan, switches) = (job.load(), job.plan, Switches::from_environment());
    let kind = match (load.retry_of, load.repeat_of) {
        (Some(whole), first) => {
            let is_overtaken = loads::latest(db, job.feed.id)?.is_some_and(|latest| latest.id > whole);
            LoadKind::Retry { whole, first: first.unwrap_or(whole), is_overtaken }
        }
        (None, Some(first)) => LoadKind::Repeat { first },
        (None, None) => LoadKind::Whole,
    };
    // An overlap is matched with the stored rows anyway.
    let tries = if plan.tables.iter().any(is_plain_append) { appended::earlier_tries(db, load)? } else { Vec::new() };
    let retry = job.delivery.retry.as_ref();
    let completeness = completeness_of(load, retry.is_some_and(|retry| retry.has_all_records));
    let situation = |index: usize| {
        let table = &plan.tables[index];
        let own = tries.iter().filter(|(_, name)| is_plain_append(table) && *name == table.name.to_string());
        let (reach, earlier_tries) = (job.delivery.reach(plan, index), own.map(|&(load_id, _)| load_id).collect());
        let earlier_retries = retry.map(|retry| retry.earlier_retries.clone()).unwrap_or_default();
        Situation { kind, reach, completeness, earlier_tries, earlier_retries, switches, purpose: job.purpose }
    };
    Ok((0..plan.tables.len()).map(situation).collect())
}

/// As far as the ledger tells. `completes_file` is for a retry.
fn completeness_of(load: &Load, completes_file: bool) -> Completeness {
    let is_partial_retry = load.retry_of.is_some() && !completes_file;
    if load.rejected_records > 0 || is_partial_retry { Completeness::Part } else { Completeness::Whole }
}

fn write(db: &mut Db, job: &Job<'_>, loads: &mut [Load], resumed: Option<Progress>) -> Result<Outcome> {
    let journal = if resumed.is_some() { Journal::resume(db, job)? } else { Journal::open(db, job)? };
    let job = &Job { journal: &journal, ..*job };
    for (target, extract) in job.targets.iter().zip(job.delivery.extracts) {
        extract.logged.iter().try_for_each(|logged| diff::note_logged_keys(db, job, target, logged))?;
    }
    let ending = match resumed {
        Some(progress) => Ending::InChunks(Box::new(progress)),
        None => run_passes(db, job, loads)?,
    };
    let mut merged = match ending {
        Ending::Loaded(merged) => merged,
        Ending::InChunks(progress) => write_chunks(db, job, *progress, loads)?,
        Ending::Failed => return Ok(Outcome::Done(Merged::default())),
        Ending::Split(load_id) => return Ok(Outcome::Split(load_id)),
    };
    for warning in job.targets.iter().flat_map(edits::abandoned_columns) {
        merged.warn(job.load().id, warning);
    }
    Ok(Outcome::Done(merged))
}

/// `loads` is one load, as it was committed with its change set.
fn write_chunks(db: &mut Db, job: &Job<'_>, mut progress: Progress, loads: &mut [Load]) -> Result<Merged> {
    let (load_id, completeness) = (loads[0].id, completeness_of(&loads[0], progress.completes_file));
    let targets: Vec<Target<'_>> =
        job.targets.iter().map(|own| own.with_completeness(job.plan, completeness)).collect();
    let job = Job { targets: &targets, now: progress.now, ..*job };
    let mut merged = chunks::write(db, &job, &mut progress)?;
    db.transaction(|db| {
        ledger::chunks::forget(db, load_id)?;
        finish(db, &job, &progress.marks(job.plan, load_id)?, &mut merged, loads)
    })?;
    Ok(merged)
}
