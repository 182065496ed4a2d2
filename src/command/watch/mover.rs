//! Follows a run's report, and moves each file as soon as its outcome is known.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::disposal;
use super::folder::DroppedFile;
use crate::command::service::{EventCallback, ServiceEvent};
use crate::error::{Error, Result};
use crate::ingest::{FileReport, Report, ReportOrigin};
use crate::load::Status;
use crate::workers::map_concurrently;

pub struct FileMover<'f, 's> {
    /// The files that are not in the report yet.
    waiting: std::slice::Iter<'f, DroppedFile>,
    /// The number of report entries that have been handled.
    handled: usize,
    /// The first report entry of the archive whose members are being loaded.
    first_member: Option<usize>,
    unfinished: Vec<&'f DroppedFile>,
    move_error: Option<Error>,
    /// Whether a handled file is still in the folder.
    pub has_unmoved_file: bool,
    left_in_place: &'s mut HashSet<PathBuf>,
    observer: EventCallback<'s>,
}

/// A file whose outcome is final, with the range of its entries in the report.
type FinishedFile<'f> = (&'f DroppedFile, RangeInclusive<usize>);

impl<'f, 's> FileMover<'f, 's> {
    pub fn new(files: &'f [DroppedFile], left_in_place: &'s mut HashSet<PathBuf>, observer: EventCallback<'s>) -> Self {
        Self {
            waiting: files.iter(),
            handled: 0,
            first_member: None,
            unfinished: Vec::new(),
            move_error: None,
            has_unmoved_file: false,
            left_in_place,
            observer,
        }
    }

    pub fn move_finished_files(&mut self, report: &mut Report, has_run_failed: bool) {
        let first_new = self.handled;
        let finished = self.follow(report, has_run_failed);
        let concurrency = finished.first().map_or(1, |(file, _)| file.folder.concurrency());
        let move_file =
            |(file, entries): &FinishedFile<'_>| Ok(disposal::move_file(file, &outcomes_in(report, entries)));
        match map_concurrently(&finished, concurrency, move_file) {
            Ok(moves) => finished.iter().zip(moves).for_each(|((file, _), moved)| self.note_move(file, moved)),
            Err(error) => self.move_error = Some(error),
        }
        report.files[first_new..].iter().for_each(|outcome| (self.observer)(ServiceEvent::File(outcome)));
    }

    /// Handles the report's new entries, and returns the files to move.
    fn follow(&mut self, report: &mut Report, has_run_failed: bool) -> Vec<FinishedFile<'f>> {
        let mut finished = Vec::new();
        while let Some(outcome) = report.files.get(self.handled) {
            if outcome.origin == ReportOrigin::Member {
                self.first_member.get_or_insert(self.handled);
            }
            if outcome.origin == ReportOrigin::File
                && let Some(file) = self.waiting.next()
            {
                let entries = self.first_member.take().unwrap_or(self.handled)..=self.handled;
                if outcome.status == Status::Failed && !file.is_present() {
                    let vanished = report.files.remove(self.handled);
                    tracing::warn!("{} was taken away before it could be loaded", vanished.path);
                    continue;
                }
                if outcomes_in(report, &entries).into_iter().all(|outcome| is_final(outcome, has_run_failed)) {
                    finished.push((file, entries));
                } else {
                    self.keep(file, has_run_failed);
                }
            }
            self.handled += 1;
        }
        finished
    }

    fn keep(&mut self, file: &'f DroppedFile, has_run_failed: bool) {
        self.has_unmoved_file |= file.is_present();
        if has_run_failed {
            self.unfinished.push(file);
        } else {
            self.left_in_place.insert(file.input.location.to_path_buf());
        }
    }

    fn note_move(&mut self, file: &DroppedFile, moved: Result<bool>) {
        self.has_unmoved_file |= !matches!(moved, Ok(true));
        if let Err(error) = moved {
            self.left_in_place.insert(file.input.location.to_path_buf());
            let subject = format!("cannot move {}: ", file.input.location);
            let error = error.reworded(|cause| format!("{subject}{}", cause.trim_start_matches(&subject)));
            self.move_error.get_or_insert(error);
        }
    }

    /// Returns the files that the run did not finish, and the first error in moving a file.
    pub fn finish(self) -> (Vec<&'f DroppedFile>, Option<Error>) {
        (self.unfinished.into_iter().chain(self.waiting).collect(), self.move_error)
    }
}

/// The reports of one file or its members. The loads of earlier runs may stand between them.
fn outcomes_in<'r>(report: &'r Report, entries: &RangeInclusive<usize>) -> Vec<&'r FileReport> {
    report.files[entries.clone()].iter().filter(|outcome| outcome.origin != ReportOrigin::EarlierRun).collect()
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
