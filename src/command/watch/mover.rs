//! Follows a run's report, and moves each file as soon as its outcome is known.

use std::collections::HashSet;
use std::path::PathBuf;

use super::disposal;
use super::folder::DroppedFile;
use crate::command::service::{EventCallback, ServiceEvent};
use crate::error::Error;
use crate::ingest::{FileReport, Report, ReportOrigin};
use crate::load::Status;

pub struct FileMover<'f, 's> {
    /// The files that are not in the report yet.
    waiting: std::slice::Iter<'f, DroppedFile>,
    /// The number of report entries that have been handled.
    handled: usize,
    /// The report entries so far of the archive whose members are being loaded.
    members: Vec<usize>,
    unfinished: Vec<&'f DroppedFile>,
    move_error: Option<Error>,
    /// Whether a handled file is still in the folder.
    pub has_unmoved_file: bool,
    left_in_place: &'s mut HashSet<PathBuf>,
    observer: EventCallback<'s>,
}

impl<'f, 's> FileMover<'f, 's> {
    pub fn new(files: &'f [DroppedFile], left_in_place: &'s mut HashSet<PathBuf>, observer: EventCallback<'s>) -> Self {
        Self {
            waiting: files.iter(),
            handled: 0,
            members: Vec::new(),
            unfinished: Vec::new(),
            move_error: None,
            has_unmoved_file: false,
            left_in_place,
            observer,
        }
    }

    pub fn move_finished_files(&mut self, report: &mut Report, has_run_failed: bool) {
        while let Some(outcome) = report.files.get(self.handled) {
            if outcome.origin == ReportOrigin::Member {
                self.members.push(self.handled);
            }
            let file = if outcome.origin == ReportOrigin::File { self.waiting.next() } else { None };
            let members = if file.is_some() { std::mem::take(&mut self.members) } else { Vec::new() };
            let outcomes: Vec<&FileReport> =
                members.iter().map(|&index| &report.files[index]).chain([outcome]).collect();
            match file {
                Some(file) if outcome.status == Status::Failed && !file.path.exists() => {
                    let vanished = report.files.remove(self.handled);
                    tracing::warn!("{} was taken away before it could be loaded", vanished.path);
                    continue;
                }
                Some(file) if outcomes.iter().all(|outcome| is_final(outcome, has_run_failed)) => {
                    if let Err(cause) = disposal::move_file(file, &outcomes) {
                        self.left_in_place.insert(file.path.clone());
                        let message = format!("cannot move {}: {cause}", file.path.display());
                        self.move_error.get_or_insert(Error::Disk(message));
                    }
                }
                Some(file) if has_run_failed => self.unfinished.push(file),
                Some(file) => {
                    self.left_in_place.insert(file.path.clone());
                }
                None => {}
            }
            self.has_unmoved_file |= file.is_some_and(|file| file.path.exists());
            (self.observer)(ServiceEvent::File(outcome));
            self.handled += 1;
        }
    }

    /// Returns the files that the run did not finish, and the first error in moving a file.
    pub fn finish(self) -> (Vec<&'f DroppedFile>, Option<Error>) {
        (self.unfinished.into_iter().chain(self.waiting).collect(), self.move_error)
    }
}

/// Whether a file's outcome is committed, and was caused by the file itself.
fn is_final(outcome: &FileReport, has_run_failed: bool) -> bool {
    match outcome.status {
        Status::Loaded | Status::Undone => true,
        // The load that the file duplicates may not have been merged yet.
        Status::Skipped => !has_run_failed,
        Status::Failed => !outcome.problems.are_retryable(),
        Status::Staging | Status::Staged | Status::Valid => false,
    }
}
