//! Takes groups of files through staging, and then has them merged.

mod holding;
mod remote;
mod staging;

use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::path::PathBuf;

use self::holding::HeldGroup;
use super::admission::{self, Admission, InferAdvice};
use super::grouping::{Group, GroupSplitter};
use super::repeats::{adopt_bare_hashes, find_retries, skip_repeats};
use crate::destination::database::merge::Merger;
use crate::destination::database::prevalidate;
use crate::destination::database::stagers::Stagers;
use crate::destination::database::turns::Turns;
use crate::destination::database::waiting::Wait;
use crate::error::{Error, Result};
use crate::ingest::{Bisection, InputFile, Reading, Report, bisect, reading_task};
use crate::load::Status;
use crate::read::input::Source;
use crate::shape::account::Account;
use crate::shape::feed::Staging;
use crate::shape::plan::Plan;
use crate::sql::db::{Db, Lock};
use crate::sql::engine::DbUrl;
use crate::store::ledger::{Feed, loads, rejects};
use crate::store::stage::Holder;
use crate::store::{journal, ledger};

#[derive(Debug, Clone, Copy, Default)]
pub struct LoadOptions {
    /// Merge as well as stage.
    pub merge: bool,
    /// Load a file even if it has been loaded before.
    pub force: bool,
    /// Load only the records that an earlier load of each file set aside.
    pub retry_rejects: bool,
    /// Give each load a made-up time, so that the tables come out the same in every run.
    pub has_steady_clock: bool,
    /// End the run at a file that fails through no fault of its own, so that no later one overtakes it.
    pub keeps_order: bool,
}

/// What is left to do for a group whose files are in the report.
struct Reported {
    /// The last load that must be merged before the run goes on.
    awaited: Option<i64>,
    staged: Vec<i64>,
    /// Each with the id of its load.
    accounts: Vec<(i64, Account)>,
}

type GoesOn<'a> = &'a mut dyn FnMut(&mut Report) -> bool;

pub struct Loader<'a> {
    db: Db,
    reading: &'a Reading,
    options: LoadOptions,
    /// The feed of the last group, so that its catalog is not read again.
    feed: Feed,
    /// The loads of this run, which stay in staging.
    this_run: HashSet<i64>,
    merger: Merger,
    /// What the current group is mapped by.
    plan: Option<Plan>,
    /// It takes the group's mapped rows, if the merge can have them with no staging.
    holder: Option<Holder>,
    has_doubted_record: bool,
    /// The user has heard that a file is skipped though its feed has changed.
    has_noted_edit: bool,
    /// The processes that read the files, if this one does not.
    stagers: Option<&'a mut dyn Stagers>,
}

impl<'a> Loader<'a> {
    pub fn connect(url: &DbUrl, reading: &'a Reading, options: LoadOptions) -> Result<Self> {
        let mut db = Db::connect(url)?;
        ledger::migrate(&mut db)?;
        Ok(Self::new(db, reading, options))
    }

    /// The database's ledger is up to date.
    pub fn new(mut db: Db, reading: &'a Reading, options: LoadOptions) -> Self {
        db.interrupt = reading.options.selection.interrupt.clone();
        let merger = Merger::new(options.has_steady_clock, reading.options.threads);
        Self {
            db,
            reading,
            options,
            feed: Feed::default(),
            this_run: HashSet::new(),
            merger,
            plan: None,
            holder: None,
            has_doubted_record: false,
            has_noted_edit: false,
            stagers: None,
        }
    }

    pub fn into_db(self) -> Db {
        self.db
    }

    /// One run. After an error, `report` still tells what was done before it.
    pub fn run(&mut self, files: &[PathBuf], report: &mut Report) -> Result<()> {
        self.run_while(files, report, &mut |_| true)
    }

    /// `goes_on` hears of each group but the last once it is done with, and may end the run there.
    pub fn run_while(&mut self, files: &[PathBuf], report: &mut Report, goes_on: GoesOn<'_>) -> Result<()> {
        self.this_run.clear();
        self.merger.turns = Turns::default();
        let outcome = self.load_all(files, report, goes_on);
        if outcome.is_ok() {
            journal::purge_all_feeds(&mut self.db);
        }
        report.warn_of_unmapped(&self.reading.settings);
        outcome
    }

    fn load_all(&mut self, files: &[PathBuf], report: &mut Report, goes_on: GoesOn<'_>) -> Result<()> {
        let reading = self.reading;
        let _task = reading_task("staging", files, 1 + u64::from(reading.scans()));
        let mut group = Group::default();
        for path in files {
            let take = &mut |source: Source| self.take(source, &mut group, report, goes_on);
            if Source::each_in(path, &reading.options.selection, take)?.is_break() {
                return Ok(());
            }
        }
        self.load_files(group, report, goes_on).map(drop)
    }

    /// Adds a source to the group, after loading the group if it has no room.
    fn take(
        &mut self,
        source: Source,
        group: &mut Group,
        report: &mut Report,
        goes_on: GoesOn<'_>,
    ) -> Result<ControlFlow<()>> {
        // The first file may be one that is tried again and again, and would fail its whole group each time.
        let is_trial = self.options.keeps_order && report.files.is_empty() && !group.inputs.is_empty();
        let mut load_group = |loader: &mut Self, group: &mut Group| -> Result<bool> {
            Ok(loader.load_files(std::mem::take(group), report, goes_on)? && loader.may_go_on(report, goes_on))
        };
        let has_blocker = self.options.keeps_order
            && group.inputs.last().is_some_and(|input| input.load.problems.are_not_of_the_file());
        let is_full = is_trial || has_blocker || group.is_full(self.reading, self.options.retry_rejects);
        if is_full && !load_group(self, group)? {
            return Ok(ControlFlow::Break(()));
        }
        let mut input = InputFile::new(source);
        input.identify(self.reading);
        let feed = input.feed_name(self.reading);
        if !group.can_take(&input, feed.as_deref()) && !load_group(self, group)? {
            return Ok(ControlFlow::Break(()));
        }
        group.add(input, feed);
        Ok(ControlFlow::Continue(()))
    }

    fn may_go_on(&self, report: &mut Report, goes_on: GoesOn<'_>) -> bool {
        goes_on(report) && !self.merger.turns.is_blocked()
    }

    /// `false` if the run has ended early.
    fn load_files(&mut self, group: Group, report: &mut Report, goes_on: GoesOn<'_>) -> Result<bool> {
        let Group { feed: Some(name), inputs, .. } = group else {
            return self.enter_unreadable(group.inputs, report).map(|()| true);
        };
        if self.feed.name != name {
            self.feed = Feed::named(&name);
        }
        self.feed.find(&mut self.db)?;
        if self.db.is_dry_run() {
            self.with_lock(|loader| admission::check_nothing_waits(&mut loader.db, &mut loader.feed))?;
        }
        match admission::infer_advice(&mut self.db, &self.feed, self.reading)? {
            Some(InferAdvice::WouldHelp) => report.could_infer = true,
            Some(InferAdvice::ComesLate) => tracing::warn!(
                "the feed {name} has tables that were made without --infer, and those keep their columns and types; \
                 --db or --name with a new name starts afresh"
            ),
            None => {}
        }
        if inputs.len() == 1 || !self.reading.settings.has_tables() {
            return self.load_group(inputs, report).map(|()| true);
        }
        let mut splitter = GroupSplitter::new(&mut self.db, &self.feed, &inputs, self.reading, self.options.force)?;
        let mut left = VecDeque::from(inputs);
        loop {
            let size = splitter.next_size(&mut self.db, &mut self.feed, left.make_contiguous(), self.reading)?;
            self.load_group(left.drain(..size).collect(), report)?;
            if left.is_empty() || !self.may_go_on(report, goes_on) {
                return Ok(left.is_empty());
            }
        }
    }

    /// For failed files that belong to no feed.
    fn enter_unreadable(&mut self, mut inputs: Vec<InputFile>, report: &mut Report) -> Result<()> {
        self.register(&mut inputs, None)?;
        self.keep_turns(&mut inputs);
        report.files.extend(inputs.iter().map(InputFile::report));
        Ok(())
    }

    /// Fails the files that come after one which will be tried again, and has the merge do the same.
    fn keep_turns(&mut self, inputs: &mut [InputFile]) {
        let turns = &mut self.merger.turns;
        for input in inputs.iter_mut().filter(|_| self.options.keeps_order) {
            turns.enter(&input.load);
            match turns.objection(&input.load) {
                Some(objection) if input.is_live() => input.fail(objection),
                _ => turns.note(&input.load),
            }
        }
    }

    /// The database may refuse something before any row is staged, such as a name that its encoding lacks. The files
    /// are then bisected until one fails alone.
    fn load_group(&mut self, inputs: Vec<InputFile>, report: &mut Report) -> Result<()> {
        let mut left = VecDeque::from(inputs);
        bisect(left.len(), |part| {
            let inputs = &mut left.make_contiguous()[..part.len()];
            match self.stage_group(inputs) {
                Err(Error::Data(reason)) if inputs.iter().any(|input| input.load.id != 0) => Err(Error::Usage(reason)),
                Err(Error::Data(_)) if part.len() > 1 => return Ok(Bisection::Halve),
                Err(refusal @ Error::Data(_)) => {
                    inputs[0].fail(refusal.to_problem());
                    self.enter_unreadable(left.drain(..1).collect(), report)
                }
                held => self.merge_group(held?, left.drain(..part.len()).collect(), report),
            }
            .map(|()| Bisection::Continue)
        })
    }

    fn merge_group(&mut self, held: Option<HeldGroup>, inputs: Vec<InputFile>, report: &mut Report) -> Result<()> {
        let reported = match held {
            Some(held) => self.merge_held(held, inputs, report)?,
            None => self.report_group(inputs, report),
        };
        if self.options.merge && self.feed.id != 0 {
            self.merger.merge_feed(&mut self.db, &mut self.feed, reported.awaited, &reported.staged, report)?;
            self.recount_values(reported.accounts, report)?;
        }
        Ok(())
    }

    fn report_group(&self, inputs: Vec<InputFile>, report: &mut Report) -> Reported {
        // A skipped file's earlier load may be one that a crash left unmerged.
        let awaited = inputs
            .iter()
            .filter_map(
                |input| if input.load.status == Status::Staged { Some(input.load.id) } else { input.load.repeat_of },
            )
            .max();
        let staged: Vec<i64> =
            inputs.iter().filter(|input| input.load.status == Status::Staged).map(|input| input.load.id).collect();
        let mut accounts = Vec::new();
        for mut input in inputs {
            if input.load.status == Status::Staged {
                self.report_staged(&input, report);
                accounts.extend(input.account.take().map(|account| (input.load.id, account)));
            }
            report.files.push(input.report());
        }
        Reported { awaited, staged, accounts }
    }

    /// The merge may have set more records aside. Each account is that of the load with an id.
    fn recount_values(&mut self, accounts: Vec<(i64, Account)>, report: &mut Report) -> Result<()> {
        for (load_id, mut account) in accounts {
            if let Some(file) = report.file(load_id).filter(|file| file.rejected_records > 0) {
                file.set_values(account.values(&rejects::ordinals(&mut self.db, load_id)?)?);
            }
        }
        Ok(())
    }

    fn report_staged(&self, input: &InputFile, report: &mut Report) {
        let mut add = |table: String, rows: u64| *report.staged.entry(table).or_default() += rows;
        match (self.reading.settings.staging, &self.plan) {
            (Staging::Mapped, Some(plan)) => {
                plan.rows_by_table(&input.mapped_rows).for_each(|(table, rows)| add(table.to_string(), rows));
            }
            _ => {
                let tables = &self.feed.catalog.layout.tables;
                input.load.tally.0.iter().for_each(|(&table, own)| add(tables[table].staging_name.clone(), own.rows));
            }
        }
    }

    fn with_lock<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let name = self.feed.name.clone();
        self.db.lock(Lock::Feed(&name))?;
        let outcome = work(self);
        let released = self.db.unlock(Lock::Feed(&name));
        outcome.and_then(|value| released.map(|()| value))
    }

    fn skip_repeats(&mut self, inputs: &mut [InputFile]) -> Result<()> {
        adopt_bare_hashes(&mut self.db, self.feed.id, inputs, self.options.retry_rejects)?;
        if self.options.retry_rejects {
            find_retries(&mut self.db, &self.feed, inputs, &self.reading.settings)
        } else if self.options.force {
            Ok(())
        } else {
            let advice = skip_repeats(&mut self.db, &self.feed, inputs, &self.reading.settings)?;
            if let Some(advice) = advice.filter(|_| !self.has_noted_edit) {
                tracing::warn!("{advice}");
                self.has_noted_edit = true;
            }
            Ok(())
        }
    }

    /// Grows the catalog and enters the files in the ledger. Returns the stager's lock, if any is to be staged.
    fn admit(&mut self, inputs: &mut [InputFile]) -> Result<Option<i64>> {
        // A scan has read the whole of a file that has no XSD.
        let (mut are_valid, mut wait) = (self.reading.model.is_none(), Wait::default());
        loop {
            let mut stager = None;
            let admission = self.with_lock(|loader| {
                let admission = loader.grow_catalog(inputs, are_valid)?;
                if let Admission::Granted(_) = admission {
                    stager = loader.register(inputs, Some(loader.feed.id).filter(|&id| id != 0))?;
                }
                Ok(admission)
            })?;
            match admission {
                Admission::Granted(plan) => {
                    self.plan = plan;
                    return Ok(stager);
                }
                Admission::OthersStage(load_id) => wait.pause(&mut self.db, load_id)?,
                Admission::NameTaken => {}
                Admission::Unvalidated => {
                    match &mut self.stagers {
                        Some(stagers) => remote::prevalidate(*stagers, inputs)?,
                        None => prevalidate(self.reading, inputs)?,
                    }
                    are_valid = true;
                }
            }
        }
    }

    fn grow_catalog(&mut self, inputs: &mut [InputFile], are_valid: bool) -> Result<Admission> {
        if !inputs.iter().any(InputFile::is_live) {
            return Ok(Admission::Granted(None));
        }
        admission::grow_catalog(&mut self.db, &mut self.feed, self.reading, inputs, are_valid, &self.this_run)
    }

    /// Gives a row in the ledger to every file that needs one.
    fn register(&mut self, inputs: &mut [InputFile], feed_id: Option<i64>) -> Result<Option<i64>> {
        let count = inputs.iter().filter(|input| input.needs_ledger_row()).count();
        if count == 0 {
            return Ok(None);
        }
        let first = loads::draw_ids(&mut self.db, count)?;
        let stager = inputs.iter().any(InputFile::is_live).then_some(first);
        let settings_hash =
            stager.map(|_| self.feed.store_settings(&mut self.db, &self.reading.settings)).transpose()?;
        for (input, id) in inputs.iter_mut().filter(|input| input.needs_ledger_row()).zip(first..) {
            input.load.in_staging = input.is_live();
            (input.load.id, input.load.feed_id, input.load.stager, input.load.settings_hash) =
                (id, feed_id, stager, settings_hash.clone());
            self.this_run.insert(id);
        }
        stager.map(|stager| self.db.lock(Lock::Stager(stager))).transpose()?;
        loads::save(&mut self.db, inputs.iter().map(|input| &input.load).filter(|load| load.id != 0))?;
        Ok(stager)
    }
}
