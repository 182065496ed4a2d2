//! Collects a run's files into groups, and takes each group through staging and the merge.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use super::state::Loader;
use crate::destination::database::admission::{self, InferAdvice};
use crate::destination::database::foresight::Foresight;
use crate::destination::database::grouping::{FileGroup, GroupSplitter};
use crate::destination::database::order_guard::OrderGuard;
use crate::error::{Error, Result};
use crate::ingest::{Bisection, InputFile, Report, bisect, reading_task};
use crate::read::input::{Input, Source};
use crate::store::journal;
use crate::store::ledger::Feed;

type ShouldContinue<'a> = &'a mut dyn FnMut(&mut Report) -> bool;

impl Loader<'_> {
    /// Loads `files`. After an error, `report` still describes the work that was done before it.
    pub fn run(&mut self, files: &[Input], report: &mut Report) -> Result<()> {
        self.run_while(files, report, &mut |_| true)
    }

    /// Like [`Self::run`], but calls `should_continue` after each group except the last, and stops if it returns
    /// `false`.
    pub fn run_while(
        &mut self,
        files: &[Input],
        report: &mut Report,
        should_continue: ShouldContinue<'_>,
    ) -> Result<()> {
        self.this_run.clear();
        self.merger.order_guard = OrderGuard::default();
        let outcome = self.load_all(files, report, should_continue);
        if outcome.is_ok() {
            journal::purge_all_feeds(&mut self.db);
        }
        report.warn_of_unmapped(&self.reading.settings);
        outcome
    }

    fn load_all(&mut self, files: &[Input], report: &mut Report, should_continue: ShouldContinue<'_>) -> Result<()> {
        let reading = self.reading;
        let _task = reading_task("staging", files, 1 + u64::from(reading.scans()));
        let mut piped = self.foresee(files)?;
        let mut group = FileGroup::default();
        for (index, file) in files.iter().enumerate() {
            let add = &mut |source: Source| self.add_source(source, &mut group, report, should_continue);
            let flow = match piped.remove(&index) {
                Some(sources) => sources
                    .into_iter()
                    .map(add)
                    .find(|flow| !matches!(flow, Ok(ControlFlow::Continue(()))))
                    .transpose()?,
                None => Some(Source::each_in(file, &reading.options.selection, add)?),
            };
            file.release();
            if flow.is_some_and(|flow| flow.is_break()) {
                return Ok(());
            }
        }
        self.load_files(group, report, should_continue)?;
        Ok(())
    }

    /// Scans all files in advance if necessary. Returns the sources of the pipes, which cannot be opened again, by their
    /// index in `files`.
    fn foresee(&mut self, files: &[Input]) -> Result<HashMap<usize, Vec<Source>>> {
        let reading = self.reading;
        let mut piped = HashMap::new();
        self.foresight = Foresight::default();
        if !Foresight::is_needed(reading) || (files.len() == 1 && !reading.options.selection.splits_archives) {
            return Ok(piped);
        }
        let mut group = FileGroup::default();
        for (index, file) in files.iter().enumerate() {
            let is_pipe = file.is_pipe();
            reading.each_source(std::slice::from_ref(file), |source| {
                let mut input = InputFile::new(source);
                input.identify(reading);
                let feed = input.feed_name(reading);
                if is_pipe || group.is_full(reading, false) || !group.can_take(&input, feed.as_deref()) {
                    self.foresee_group(&mut std::mem::take(&mut group))?;
                }
                group.add(input, feed);
                if is_pipe {
                    let mut alone = std::mem::take(&mut group);
                    self.foresee_group(&mut alone)?;
                    piped
                        .entry(index)
                        .or_insert_with(Vec::new)
                        .extend(alone.inputs.into_iter().map(|input| input.source));
                }
                Ok(())
            })?;
        }
        self.foresee_group(&mut group).map(|()| piped)
    }

    pub(super) fn foresee_group(&mut self, group: &mut FileGroup) -> Result<()> {
        self.foresight.add(&mut self.db, group, self.reading, self.options.force || self.options.retry_rejects)
    }

    /// Adds a source to the group. If the group has no room, it is loaded first.
    fn add_source(
        &mut self,
        source: Source,
        group: &mut FileGroup,
        report: &mut Report,
        should_continue: ShouldContinue<'_>,
    ) -> Result<ControlFlow<()>> {
        // The first file may be a retry that keeps failing, and would fail its whole group each time.
        let isolates_first = self.options.keeps_order && report.files.is_empty() && !group.inputs.is_empty();
        let mut load_group = |loader: &mut Self, group: &mut FileGroup| -> Result<bool> {
            Ok(loader.load_files(std::mem::take(group), report, should_continue)?
                && loader.may_continue(report, should_continue))
        };
        let has_blocker =
            self.options.keeps_order && group.inputs.last().is_some_and(|input| input.load.problems.are_retryable());
        let is_full = isolates_first || has_blocker || group.is_full(self.reading, self.options.retry_rejects);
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

    fn may_continue(&self, report: &mut Report, should_continue: ShouldContinue<'_>) -> bool {
        should_continue(report) && !self.merger.order_guard.is_blocked()
    }

    /// Loads a group, split where necessary. Returns `false` if the run has ended early.
    pub(super) fn load_files(
        &mut self,
        group: FileGroup,
        report: &mut Report,
        should_continue: ShouldContinue<'_>,
    ) -> Result<bool> {
        let FileGroup { feed: Some(name), mut inputs, .. } = group else {
            return self.register_unreadable(group.inputs, report).map(|()| true);
        };
        if self.feed.name != name {
            self.feed = Feed::named(&name);
        }
        self.feed.find(&mut self.db)?;
        if self.db.is_dry_run() {
            self.with_lock(|loader| admission::check_no_pending_loads(&mut loader.db, &mut loader.feed))?;
        }
        match admission::infer_advice(&mut self.db, &self.feed, self.reading)? {
            Some(InferAdvice::WouldHelp) => report.could_infer = true,
            Some(InferAdvice::TooLate) => tracing::warn!(
                "the feed {name} has tables that were made without --infer, and those keep their columns and types; \
                 --db or --name with a new name starts afresh"
            ),
            None => {}
        }
        if inputs.len() == 1 || !self.reading.settings.has_tables() {
            return self.load_group(inputs, report).map(|()| true);
        }
        self.foresight.mark_covered(&name, &mut inputs);
        let mut splitter = GroupSplitter::new(&mut self.db, &self.feed, &inputs, self.reading, self.options.force)?;
        let mut remaining = VecDeque::from(inputs);
        loop {
            let size = splitter.next_size(&mut self.db, &mut self.feed, remaining.make_contiguous(), self.reading)?;
            self.load_group(remaining.drain(..size).collect(), report)?;
            if remaining.is_empty() || !self.may_continue(report, should_continue) {
                return Ok(remaining.is_empty());
            }
        }
    }

    /// Registers and reports failed files that belong to no feed.
    fn register_unreadable(&mut self, mut inputs: Vec<InputFile>, report: &mut Report) -> Result<()> {
        self.register(&mut inputs, None)?;
        self.enforce_order(&mut inputs);
        report.files.extend(inputs.iter().map(InputFile::report));
        Ok(())
    }

    /// The database may refuse something before any row is staged, such as a name that its encoding lacks. The files
    /// are then bisected until one fails alone.
    fn load_group(&mut self, inputs: Vec<InputFile>, report: &mut Report) -> Result<()> {
        let mut remaining = VecDeque::from(inputs);
        bisect(remaining.len(), |part| {
            let inputs = &mut remaining.make_contiguous()[..part.len()];
            let mut staged = self.stage_group(inputs);
            // The refusal may be due to the shapes of another group's file.
            let is_unregistered = inputs.iter().all(|input| input.load.id == 0);
            if matches!(staged, Err(Error::Data(_)))
                && is_unregistered
                && self.stagers.is_none()
                && self.foresight.abandon(&self.feed.name)
            {
                staged = self.stage_group(inputs);
            }
            match staged {
                Err(Error::Data(reason)) if inputs.iter().any(|input| input.load.id != 0) => Err(Error::Usage(reason)),
                Err(Error::Data(_)) if part.len() > 1 => return Ok(Bisection::Halve),
                Err(refusal @ Error::Data(_)) => {
                    inputs[0].fail(refusal.to_problem());
                    self.register_unreadable(remaining.drain(..1).collect(), report)
                }
                held => self.merge_group(held?, remaining.drain(..part.len()).collect(), report),
            }
            .map(|()| Bisection::Continue)
        })
    }
}
