//! `watch`: loads the files that settle in a drop folder, and moves each to `done/` or `failed/` once its outcome is
//! committed.

mod disposal;
mod folder;
mod mover;
mod truncation;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use folder::{DropFolder, DroppedFile};
use mover::FileMover;

use crate::command::service::{EventCallback, FIRST_PAUSE, MAX_PAUSE, ServiceEvent, Shutdown};
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::sql::engine::DbUrl;

const MAX_BATCH_FILES: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub struct WatchOptions {
    /// Drain the folder and return.
    pub once: bool,
    /// How long a file's size and modification time must stay unchanged before it is loaded.
    pub settle: Duration,
}

pub fn watch(
    url: &DbUrl,
    reading: &Reading,
    path: &Path,
    options: WatchOptions,
    shutdown: &Shutdown,
    observer: EventCallback<'_>,
) -> Result<()> {
    let keeps_order = reading.settings.depends_on_order();
    let folder = DropFolder::open(path, &reading.options, options, keeps_order)?;
    let mut service =
        Service { url, reading, folder, keeps_order, loader: None, held: HashSet::new(), shutdown, observer };
    let mut pause = FIRST_PAUSE;
    let mut retry_held_at = Instant::now();
    while !shutdown.is_requested() {
        if !options.once && Instant::now() >= retry_held_at {
            service.held.clear();
        }
        let held_before = service.held.len();
        match service.load_batch() {
            // No retry can fix these errors, such as a database from a newer release.
            Err(Outage {
                error: error @ (Error::Usage(_) | Error::SetUp(_) | Error::Internal { .. }),
                is_reported: false,
            }) => return Err(error),
            Err(Outage { error, is_reported }) if options.once => return if is_reported { Ok(()) } else { Err(error) },
            Err(Outage { error, is_reported }) => {
                service.loader = None;
                let cause = if is_reported { String::new() } else { format!("{error}; ") };
                tracing::warn!("{cause}the files stay where they are; trying again in {pause:?}");
                std::thread::sleep(pause);
                pause = MAX_PAUSE.min(pause * 2);
            }
            Ok(_) if service.held.len() > held_before => {
                retry_held_at = Instant::now() + pause;
                pause = MAX_PAUSE.min(pause * 2);
            }
            Ok(0) if options.once && !service.folder.is_settling() => break,
            Ok(0) => service.folder.wait(),
            Ok(_) => pause = if service.held.is_empty() { FIRST_PAUSE } else { pause },
        }
    }
    Ok(())
}

/// An error that blocks every file.
struct Outage {
    error: Error,
    /// Whether the observer has received the error.
    is_reported: bool,
}

impl From<Error> for Outage {
    fn from(error: Error) -> Self {
        Self { error, is_reported: false }
    }
}

struct Service<'a> {
    url: &'a DbUrl,
    reading: &'a Reading,
    folder: DropFolder,
    /// Whether files must load in order, so that none may overtake a file that stays in the folder.
    keeps_order: bool,
    loader: Option<Loader<'a>>,
    /// Files that stay in the folder for a reason other than their content. They are skipped until the next retry.
    held: HashSet<PathBuf>,
    shutdown: &'a Shutdown,
    observer: EventCallback<'a>,
}

impl Service<'_> {
    /// Loads one batch of settled files, and returns its size.
    fn load_batch(&mut self) -> Result<usize, Outage> {
        if self.loader.is_none() {
            let options = LoadOptions { merge: true, keeps_order: self.keeps_order, ..LoadOptions::default() };
            self.loader = Some(Loader::connect(self.url, self.reading, options)?);
        }
        let mut batch = self.folder.ready(&self.held, MAX_BATCH_FILES)?;
        if batch.is_empty() {
            return Ok(0);
        }
        let _folder_lock = self.folder.lock();
        let _busy = self.shutdown.busy();
        // Another watcher may have loaded the files before the lock was acquired.
        if self.keeps_order
            && let Some(rewritten) = batch.iter().position(|file| !file.is_unchanged() && file.path.exists())
        {
            batch.truncate(rewritten);
        }
        batch.retain(DroppedFile::is_unchanged);
        let unprocessed = self.load(&batch)?;
        for file in unprocessed {
            if self.keeps_order && Self::is_overtaking(file, &batch) {
                break;
            }
            // The feed refuses one of these files, and only loading each alone shows which.
            if batch.len() == 1 || !self.load(std::slice::from_ref(file))?.is_empty() {
                self.held.insert(file.path.clone());
            }
        }
        Ok(batch.len().max(1))
    }

    /// Whether an earlier file of the batch is still in the folder.
    fn is_overtaking(file: &DroppedFile, batch: &[DroppedFile]) -> bool {
        batch.iter().take_while(|earlier| earlier.path != file.path).any(|earlier| earlier.path.exists())
    }

    /// Loads `files` in one run. Returns the files that were not processed because of an error in the feed.
    fn load<'f>(&mut self, files: &'f [DroppedFile]) -> Result<Vec<&'f DroppedFile>, Outage> {
        let loader = match &mut self.loader {
            Some(loader) if !files.is_empty() && !self.shutdown.is_requested() => loader,
            _ => return Ok(Vec::new()),
        };
        let started = Instant::now();
        let mut report = Report::default();
        let paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
        let mut mover = FileMover::new(files, &mut self.held, self.observer);
        // Files are moved as they finish. One left until the end of the batch would, after a shutdown, be loaded again
        // on top of later files.
        let should_continue = &mut |report: &mut Report| {
            mover.move_finished_files(report, false);
            !(self.shutdown.is_requested() || (self.keeps_order && mover.has_unmoved_file))
        };
        let failure = loader.run_while(&paths, &mut report, should_continue).err();
        mover.move_finished_files(&mut report, failure.is_some());
        let (unprocessed, move_error) = mover.finish();
        (self.observer)(ServiceEvent::Run(&report, failure.as_ref().or(move_error.as_ref()), started.elapsed()));
        match failure {
            Some(error) if error.is_transient() => Err(Outage { error, is_reported: true }),
            _ => Ok(unprocessed),
        }
    }
}
