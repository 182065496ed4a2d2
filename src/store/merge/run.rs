//! Merges one load, or a group of small ones, under a written plan.

use super::chunks::{self, ChunkedMerge};
use super::counts::MergeResult;
use super::delivery::Delivery;
use super::extract::Extract;
use super::groups::{GroupSizer, group_size};
use super::job::{Job, MergePurpose, PassKind};
use super::journal::Journal;
use super::passes::{MergeOutcome, finish, run_passes};
use super::scratch::{WorkspaceOptions, create_workspace};
use super::strategy::{Completeness, LoadContext, LoadKind, NewIds, Timing, is_plain_append};
use super::target::Target;
use super::workspace::{Workspace, work_name};
use super::{diff, edits};
use crate::error::{Error, Result};
use crate::ingest::{Bisection, bisect};
use crate::load::{Load, Status};
use crate::progress::{self, Unit};
use crate::shape::feed::Settings;
use crate::shape::plan::{PerTable, Plan, TablePlan};
use crate::shortcuts::EnabledShortcuts;
use crate::sql::db::{Db, ScratchUsage};
use crate::store::ledger::{Feed, appended, loads, members};
use crate::store::stage::{self, BufferedRows, MappedRows, Shortfall};
use crate::store::{ledger, upgrade};
use crate::value::Converter;
use crate::workers::Threads;

/// Where the loads' mapped rows are.
#[derive(Clone, Copy)]
pub enum RowSource<'a> {
    Log,
    Held(&'a BufferedRows),
    /// In the log, with an extract for each table of the plan.
    Sync(&'a [Extract]),
}

pub struct Merge<'a> {
    pub feed: &'a Feed,
    pub settings: &'a Settings,
    pub converter: &'a Converter,
    pub source: RowSource<'a>,
    pub now: i64,
    pub threads: Threads,
    pub purpose: MergePurpose,
}

enum GroupOutcome {
    /// The loads are `loaded` or `failed`.
    Done(MergeResult),
    /// Nothing is written. Holds the id of the load to split the group before, if known.
    Split(Option<i64>),
}

impl Merge<'_> {
    /// Merges the first load, and as many of the next as can join it, and marks them `loaded`. On failure the main
    /// tables are unchanged, and either the first load is set to `failed` for the caller to save, or the error is about
    /// that load.
    ///
    /// Unless the plan has families, the merge is one transaction. After an error, a change set that is written in
    /// chunks is kept, for the next run to finish or to abandon.
    pub fn run(&self, db: &mut Db, plan: &mut Plan, loads: &mut [Load], sizer: &mut GroupSizer) -> Result<MergeResult> {
        confirm_repeat(db, self.feed, &mut loads[0])?;
        let mut size = group_size(plan, &self.feed.catalog.layout, loads);
        if size > 1 && (!EnabledShortcuts::from_environment().groups || appended::any_of_feed(db, self.feed.id)?) {
            size = 1;
        }
        let mut merged = MergeResult::default();
        bisect(size, |part| {
            let group = &mut loads[part.clone()];
            let outcome = match self.try_group(db, plan, group) {
                Ok(GroupOutcome::Split(Some(load_id))) if group.len() > 1 => {
                    return Ok(Bisection::SplitAt(group.partition_point(|load| load.id < load_id)));
                }
                Ok(GroupOutcome::Split(_)) => return Ok(Bisection::Halve),
                Err(error) if group.len() > 1 && !error.is_transient() => return Ok(Bisection::Halve),
                Ok(GroupOutcome::Done(merged)) => Ok(merged),
                Err(error) => Err(error),
            };
            sizer.note(loads.len(), part.len(), part.len() < size);
            merged = outcome?;
            Ok(Bisection::Stop)
        })?;
        Ok(merged)
    }

    fn try_group(&self, db: &mut Db, plan: &mut Plan, loads: &mut [Load]) -> Result<GroupOutcome> {
        let is_resumed =
            !plan.families.is_empty() && ledger::chunks::resume::<ChunkedMerge>(db, loads[0].id)?.is_some();
        let rows = if is_resumed { MappedRows::empty(plan) } else { self.read_rows(db, plan, loads)? };
        match rows.incomplete.first() {
            Some(&load_id) if loads.len() > 1 => return Ok(GroupOutcome::Split(Some(load_id))),
            Some(_) => return Ok(GroupOutcome::Done(MergeResult::default())),
            None => {}
        }
        let extracts = if let RowSource::Sync(extracts) = self.source { extracts } else { &[] };
        let mut delivery = Delivery::read(db, plan, &self.feed.catalog.layout, loads, rows, extracts)?;
        if self.settings.needs_members() && !is_resumed {
            delivery.members = members::of_loads(db, loads.iter().map(|load| load.id))?;
        }
        let rows = || plan.tables.iter().map(|table| delivery.max_rows(table).ok()).sum();
        let _task = progress::start("merging", Unit::Rows, rows);
        match self.merge(db, plan, &delivery, loads) {
            Err(Error::SetUp(_)) if edits::keep_pinned_types(db, plan, &delivery, self.converter, self.settings)? => {
                self.merge(db, plan, &delivery, loads)
            }
            other => other,
        }
    }

    /// A single load whose rows cannot be read is set to `failed`.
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
        if let Some(shortfall) = shortfall {
            shortfall.fail(loads);
            return Ok(rows);
        }
        let rows = stage::read_mapped(db, self.feed, plan, &ids)?;
        if rows.incomplete.is_empty() { Ok(rows) } else { Err(Error::internal("mapped rows are not stored")) }
    }

    fn merge(&self, db: &mut Db, plan: &Plan, delivery: &Delivery<'_>, loads: &mut [Load]) -> Result<GroupOutcome> {
        let Self { feed, settings, converter, now, threads, purpose, .. } = *self;
        let journal = &Journal::Off("its tables are not ready".to_owned());
        let job = Job {
            feed,
            plan,
            settings,
            converter,
            delivery,
            targets: &PerTable::new(),
            journal,
            now,
            kind: PassKind::Ordinary,
            threads,
            purpose,
        };
        let resumed = if plan.families.is_empty() { None } else { ledger::chunks::resume(db, loads[0].id)? };
        let mut targets = PerTable::new();
        let prepared = prepare(db, &job, resumed.is_some(), &mut targets);
        let mut outcome = prepared.and_then(|()| write(db, &Job { targets: &targets, ..job }, loads, resumed));
        if outcome.is_err() {
            // The commit itself may have been refused.
            loads.iter_mut().for_each(|load| load.status = Status::Staged);
        }
        for target in &targets {
            let keeps_change_set = outcome.is_err() && target.strategy.timing != Timing::InPass;
            if let Err(error) = target.workspace.drop_tables(db, keeps_change_set) {
                tracing::debug!("-- the scratch tables stay until the next merge: {error}");
                break;
            }
        }
        if let Err(Error::RefusedRow(problem)) = &mut outcome {
            delivery.locate_by_key(plan, vec![problem])?;
        }
        outcome
    }
}

/// A load is marked as a repeat when it is staged, but the load that it repeats may have failed since. Points it at the
/// first load that really has merged its content, if any.
fn confirm_repeat(db: &mut Db, feed: &Feed, load: &mut Load) -> Result<()> {
    if load.repeat_of.is_some() && load.retry_of.is_none() {
        let same_content = loads::with_content(db, feed.id, load.content_hash.as_deref().as_slice())?;
        load.repeat_of = same_content.iter().find(|other| other.status == Status::Loaded).map(|first| first.id);
    }
    Ok(())
}

/// Prepares each main table and its workspace. After an error, `targets` has the workspaces that must be dropped.
fn prepare<'a>(db: &mut Db, job: &Job<'a>, is_resumed: bool, targets: &mut PerTable<Target<'a>>) -> Result<()> {
    let Job { feed, plan, delivery, .. } = *job;
    let usage = if delivery.is_small_for(plan)? { ScratchUsage::Searched } else { ScratchUsage::Joined };
    let revisions = edits::review(db, job)?;
    if is_resumed {
        upgrade::rekey_change_sets(db, plan, &feed.catalog.layout, |table| work_name(feed, table))?;
    }
    for (situation, revision) in situations(db, job)?.into_iter().zip(revisions) {
        let id = targets.next_key();
        targets.push(Target::prepare(db, feed, plan, id, situation)?);
        let target = &mut targets[id];
        let name = work_name(feed, id);
        target.revision = revision;
        if is_resumed {
            target.workspace = Workspace::open(db, &name)?;
            continue;
        }
        let rows = delivery.max_rows(target.plan)?;
        // The journal needs the first id of the versions that resume, even if no row is delivered.
        if (rows > 0 || plan.is_versioned(id)) && target.strategy.new_ids == NewIds::Allocated {
            target.id_base = feed.allocate_ids(db, rows.max(1).cast_signed())?.start - 1;
        }
        let options = WorkspaceOptions {
            usage: if target.strategy.timing == Timing::InPass { usage } else { ScratchUsage::Shared },
            is_for_group: delivery.is_group(),
            is_for_archive: !delivery.members.0.is_empty(),
            has_logged_keys: (target.plan.announced_deletes.is_some() && target.plan.scd2().is_none())
                || delivery.extracts.get(usize::from(id)).is_some_and(|extract| extract.logged.is_some()),
        };
        create_workspace(db, target, &name, options)?;
    }
    Ok(())
}

fn situations(db: &mut Db, job: &Job<'_>) -> Result<PerTable<LoadContext>> {
    let load = job.load();
    let plan = job.plan;
    let kind = match (load.retry_of, load.repeat_of) {
        (Some(whole), first) => {
            let is_overtaken = loads::latest(db, job.feed.id)?.is_some_and(|latest| latest.id > whole);
            LoadKind::Retry { whole, first: first.unwrap_or(whole), is_overtaken }
        }
        (None, Some(first)) => LoadKind::Repeat { first },
        (None, None) => LoadKind::Whole,
    };
    // A table with a watermark needs no earlier tries, since its overlap is matched with the stored rows anyway.
    let tries =
        if plan.tables.iter().any(is_plain_append) { appended::earlier_attempts(db, load)? } else { Vec::new() };
    let retry = job.delivery.retry.as_ref();
    let tries_in = |table: &TablePlan| {
        let of_table = tries.iter().filter(|(_, name)| is_plain_append(table) && *name == table.name.to_string());
        of_table.map(|&(load_id, _)| load_id).collect()
    };
    let situations = plan.tables.iter_enumerated().map(|(id, table)| LoadContext {
        kind,
        coverage: job.delivery.coverage(plan, id),
        completeness: completeness_of(load, retry.is_some_and(|retry| retry.has_all_records)),
        failed_attempts: tries_in(table),
        earlier_retries: retry.map_or_else(Vec::new, |retry| retry.earlier_retries.clone()),
        enabled_shortcuts: EnabledShortcuts::from_environment(),
        is_for_parquet: job.purpose == MergePurpose::Convert,
    });
    Ok(situations.collect())
}

/// The completeness that the ledger shows. `completes_file` matters only for a retry.
fn completeness_of(load: &Load, completes_file: bool) -> Completeness {
    let is_partial_retry = load.retry_of.is_some() && !completes_file;
    if load.rejected_records > 0 || is_partial_retry { Completeness::Partial } else { Completeness::Whole }
}

fn write(db: &mut Db, job: &Job<'_>, loads: &mut [Load], resumed: Option<ChunkedMerge>) -> Result<GroupOutcome> {
    let journal = if resumed.is_some() { Journal::resume(db, job)? } else { Journal::open(db, job)? };
    let job = &Job { journal: &journal, ..*job };
    for (target, extract) in job.targets.iter().zip(job.delivery.extracts) {
        if let Some(logged) = &extract.logged {
            diff::store_logged_keys(db, job, target, logged)?;
        }
    }
    let outcome = match resumed {
        Some(chunked) => MergeOutcome::InChunks(Box::new(chunked)),
        None => run_passes(db, job, loads)?,
    };
    let mut merged = match outcome {
        MergeOutcome::Loaded(merged) => merged,
        MergeOutcome::InChunks(chunked) => write_chunks(db, job, *chunked, loads)?,
        MergeOutcome::Failed => return Ok(GroupOutcome::Done(MergeResult::default())),
        MergeOutcome::Split(load_id) => return Ok(GroupOutcome::Split(load_id)),
    };
    for warning in job.targets.iter().flat_map(edits::abandoned_columns) {
        merged.warn(job.load().id, warning);
    }
    Ok(GroupOutcome::Done(merged))
}

/// `loads` is one load, as it was committed with its change set.
fn write_chunks(db: &mut Db, job: &Job<'_>, mut chunked: ChunkedMerge, loads: &mut [Load]) -> Result<MergeResult> {
    let load_id = loads[0].id;
    let completeness = completeness_of(&loads[0], chunked.completes_file);
    let targets: PerTable<_> =
        job.targets.iter().map(|target| target.with_completeness(job.plan, completeness)).collect();
    let job = Job { targets: &targets, now: chunked.now, ..*job };
    let mut merged = chunks::write(db, &job, &mut chunked)?;
    db.transaction(|db| {
        ledger::chunks::delete(db, load_id)?;
        finish(db, &job, &chunked.marks(job.plan, load_id)?, &mut merged, loads)
    })?;
    Ok(merged)
}
