//! The file-drop service: loads the files that settle in a folder, and files each away once its fate is committed.

mod cut_off;
mod filing;
mod folder;
mod mover;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use folder::{Dropped, Folder};
use mover::FileMover;

use crate::command::service::{Event, FIRST_PAUSE, MAX_PAUSE, Observer, Shutdown};
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::sql::engine::DbUrl;

const MAX_FILES: usize = 1000;

#[derive(Debug, Clone, Copy)]
pub struct WatchOptions {
    /// Drain the folder and return.
    pub once: bool,
    /// How long a file's size and time must hold still.
    pub settle: Duration,
}

pub fn watch(
    url: &DbUrl,
    reading: &Reading,
    path: &Path,
    options: WatchOptions,
    shutdown: &Shutdown,
    observer: Observer<'_>,
) -> Result<()> {
    let keeps_order = reading.settings.depends_on_order();
    let folder = Folder::open(path, &reading.options, options, keeps_order)?;
    let mut service =
        Service { url, reading, folder, keeps_order, loader: None, held: HashSet::new(), shutdown, observer };
    let (mut pause, mut retry_held_at) = (FIRST_PAUSE, Instant::now());
    while !shutdown.is_requested() {
        if !options.once && Instant::now() >= retry_held_at {
            service.held.clear();
        }
        let held_before = service.held.len();
        match service.round() {
            // A fault that no retry will mend, such as a database from a newer release.
            Err(Fault {
                error: error @ (Error::Usage(_) | Error::SetUp(_) | Error::Internal { .. }),
                is_reported: false,
            }) => return Err(error),
            Err(Fault { error, is_reported }) if options.once => return if is_reported { Ok(()) } else { Err(error) },
            Err(Fault { error, is_reported }) => {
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

/// An outage, which holds up every file.
struct Fault {
    error: Error,
    /// The observer has heard of it.
    is_reported: bool,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, is_reported: false }
    }
}

struct Service<'a> {
    url: &'a DbUrl,
    reading: &'a Reading,
    folder: Folder,
    /// No file may overtake one that stays in the folder.
    keeps_order: bool,
    loader: Option<Loader<'a>>,
    /// Files that stay in place through no fault of their own, and are passed over until the next retry.
    held: HashSet<PathBuf>,
    shutdown: &'a Shutdown,
    observer: Observer<'a>,
}

impl Service<'_> {
    /// Loads one batch of the files that have settled, and returns how many it had.
    fn round(&mut self) -> Result<usize, Fault> {
        if self.loader.is_none() {
            let options = LoadOptions { merge: true, keeps_order: self.keeps_order, ..LoadOptions::default() };
            self.loader = Some(Loader::connect(self.url, self.reading, options)?);
        }
        let mut batch = self.folder.ready(&self.held, MAX_FILES)?;
        if batch.is_empty() {
            return Ok(0);
        }
        let (_turn, _busy) = (self.folder.take_turn(), self.shutdown.busy());
        // Another watcher may have had them meanwhile.
        if self.keeps_order
            && let Some(rewritten) = batch.iter().position(|file| !file.is_unchanged() && file.path.exists())
        {
            batch.truncate(rewritten);
        }
        batch.retain(Dropped::is_unchanged);
        let unreached = self.load(&batch)?;
        for file in unreached {
            if self.keeps_order && Self::is_overtaking(file, &batch) {
                break;
            }
            // The feed refuses one of these, and only trying each by itself shows which.
            if batch.len() == 1 || !self.load(std::slice::from_ref(file))?.is_empty() {
                self.held.insert(file.path.clone());
            }
        }
        Ok(batch.len().max(1))
    }

    /// Whether an earlier file of its batch is still in the folder.
    fn is_overtaking(file: &Dropped, batch: &[Dropped]) -> bool {
        batch.iter().take_while(|earlier| earlier.path != file.path).any(|earlier| earlier.path.exists())
    }

    /// One run. Returns the files that it did not reach because of a fault in the feed.
    fn load<'f>(&mut self, files: &'f [Dropped]) -> Result<Vec<&'f Dropped>, Fault> {
        let Some(loader) = self.loader.as_mut().filter(|_| !files.is_empty() && !self.shutdown.is_requested()) else {
            return Ok(Vec::new());
        };
        let (started, mut report) = (Instant::now(), Report::default());
        let paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
        let mut mover = FileMover::new(files, &mut self.held, self.observer);
        // A file that waited for the end of the batch would, after a stop, be tried again on top of later ones.
        let goes_on = &mut |report: &mut Report| {
            mover.catch_up(report, false);
            !(self.shutdown.is_requested() || (self.keeps_order && mover.has_left_any))
        };
        let failure = loader.run_while(&paths, &mut report, goes_on).err();
        mover.catch_up(&mut report, failure.is_some());
        let (unreached, misfiled) = mover.finish();
        (self.observer)(Event::Run(&report, failure.as_ref().or(misfiled.as_ref()), started.elapsed()));
        match failure {
            Some(error) if error.is_transient() => Err(Fault { error, is_reported: true }),
            _ => Ok(unreached),
        }
    }
}
