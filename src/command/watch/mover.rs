//! Follows a run's report, and deals with each of its files as soon as that one's fate is known.

use std::collections::HashSet;
use std::path::PathBuf;

use super::filing;
use super::folder::Dropped;
use crate::command::service::{Event, Observer};
use crate::error::Error;
use crate::ingest::{FileReport, Origin, Report};
use crate::load::Status;

pub struct FileMover<'f, 's> {
    /// The files that the report has yet to tell of.
    waiting: std::slice::Iter<'f, Dropped>,
    /// How many of the report's entries have been dealt with.
    seen: usize,
    /// The entries so far of the file whose members are being loaded.
    members: Vec<usize>,
    unsettled: Vec<&'f Dropped>,
    misfiled: Option<Error>,
    /// A file that has been dealt with is still in the folder.
    pub has_left_any: bool,
    held: &'s mut HashSet<PathBuf>,
    observer: Observer<'s>,
}

impl<'f, 's> FileMover<'f, 's> {
    pub fn new(files: &'f [Dropped], held: &'s mut HashSet<PathBuf>, observer: Observer<'s>) -> Self {
        Self {
            waiting: files.iter(),
            seen: 0,
            members: Vec::new(),
            unsettled: Vec::new(),
            misfiled: None,
            has_left_any: false,
            held,
            observer,
        }
    }

    pub fn catch_up(&mut self, report: &mut Report, has_run_failed: bool) {
        while let Some(outcome) = report.files.get(self.seen) {
            if outcome.origin == Origin::Member {
                self.members.push(self.seen);
            }
            let file = (outcome.origin == Origin::File).then(|| self.waiting.next()).flatten();
            let members = if file.is_some() { std::mem::take(&mut self.members) } else { Vec::new() };
            let outcomes: Vec<&FileReport> =
                members.iter().map(|&index| &report.files[index]).chain([outcome]).collect();
            match file {
                Some(file) if outcome.status == Status::Failed && !file.path.exists() => {
                    tracing::warn!("{} was taken away before it could be loaded", report.files.remove(self.seen).path);
                    continue;
                }
                Some(file) if outcomes.iter().all(|outcome| is_settled(outcome, has_run_failed)) => {
                    if let Err(cause) = filing::file_away(file, &outcomes) {
                        self.held.insert(file.path.clone());
                        let message = format!("cannot file {} away: {cause}", file.path.display());
                        self.misfiled.get_or_insert(Error::Disk(message));
                    }
                }
                Some(file) if has_run_failed => self.unsettled.push(file),
                Some(file) => drop(self.held.insert(file.path.clone())),
                None => {}
            }
            self.has_left_any |= file.is_some_and(|file| file.path.exists());
            (self.observer)(Event::File(outcome));
            self.seen += 1;
        }
    }

    /// The files that the run did not get through, and why the first that could not be moved was not.
    pub fn finish(self) -> (Vec<&'f Dropped>, Option<Error>) {
        (self.unsettled.into_iter().chain(self.waiting).collect(), self.misfiled)
    }
}

/// Whether a file's fate is committed, and is its own doing.
fn is_settled(outcome: &FileReport, has_run_failed: bool) -> bool {
    match outcome.status {
        Status::Loaded | Status::Undone => true,
        // The load that it repeats may not have been merged yet.
        Status::Skipped => !has_run_failed,
        Status::Failed => !outcome.problems.are_not_of_the_file(),
        Status::Staging | Status::Staged | Status::Valid => false,
    }
}
