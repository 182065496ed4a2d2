//! `watch`: loads the files that settle in a drop folder, and moves each to `done/` or `failed/` once its outcome is
//! committed.

mod disposal;
mod folder;
mod mover;
mod truncation;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use disposal::{DONE, FAILED, filing_folder, load_id_in};
use folder::{DropFolder, DroppedFile};
use mover::FileMover;

use crate::command::service::{EventCallback, FIRST_PAUSE, MAX_PAUSE, ServiceEvent, Shutdown};
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::location::{FileInfo, Location};
use crate::read::input::Input;
use crate::sql::db::Lock;
use crate::sql::engine::DbUrl;
use crate::workers::map_concurrently;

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
    location: &Location,
    options: WatchOptions,
    shutdown: &Shutdown,
    observer: EventCallback<'_>,
) -> Result<()> {
    let keeps_order = reading.settings.depends_on_order();
    let folder = DropFolder::open(location, &reading.options, options, keeps_order)?;
    let mut service = Service {
        url,
        reading,
        folder,
        keeps_order,
        loader: None,
        held: HashSet::new(),
        missed: HashMap::new(),
        shutdown,
        observer,
    };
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
    /// The listed versions that the last batch did not find.
    missed: HashMap<PathBuf, FileInfo>,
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
        let batch = self.folder.ready(&self.held, MAX_BATCH_FILES)?;
        if batch.is_empty() {
            return Ok(0);
        }
        let _folder_lock = self.folder.lock();
        self.with_server_lock(|service| {
            let _busy = service.shutdown.busy();
            let batch = service.unchanged(batch)?;
            service.load_each(&batch).map(|()| batch.len().max(1))
        })
    }

    /// A server has no locks, so the watchers of a remote folder take turns by a lock in the database.
    fn with_server_lock<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Outage>) -> Result<T, Outage> {
        let Location::Remote(url) = &self.folder.location else { return work(self) };
        let name = url.to_string();
        self.loader.iter_mut().try_for_each(|loader| loader.db().lock(Lock::DropFolder(&name)))?;
        // After an outage the connection is dropped, and its locks with it.
        let value = work(self)?;
        self.loader.iter_mut().try_for_each(|loader| loader.db().unlock(Lock::DropFolder(&name)))?;
        Ok(value)
    }

    /// Leaves out the files that were rewritten, or that another watcher loaded, before the lock was acquired.
    fn unchanged(&mut self, batch: Vec<DroppedFile>) -> Result<Vec<DroppedFile>> {
        let present = map_concurrently(&batch, self.folder.location.concurrency(), |file| file.input.location.info())?;
        let mut unchanged = Vec::new();
        let missed_before = std::mem::take(&mut self.missed);
        for (file, info) in batch.into_iter().zip(present) {
            if info.as_ref().is_some_and(|info| info.is_same_version(&file.info)) {
                unchanged.push(file);
                continue;
            }
            let location = file.input.location;
            if location.protocol().is_some()
                && missed_before.get(&location.to_path_buf()).is_some_and(|missed| missed.is_same_version(&file.info))
            {
                return Err(Error::Disk(format!("the server lists a version of {location} that it does not have")));
            }
            self.missed.insert(location.to_path_buf(), file.info);
            if info.is_some() && self.keeps_order {
                break;
            }
        }
        Ok(unchanged)
    }

    /// Loads a batch. If the feed refuses one of its files, only loading each alone shows which.
    fn load_each(&mut self, batch: &[DroppedFile]) -> Result<(), Outage> {
        for file in self.load(batch)? {
            if self.keeps_order && Self::is_overtaking(file, batch) {
                break;
            }
            if batch.len() == 1 || !self.load(std::slice::from_ref(file))?.is_empty() {
                self.held.insert(file.input.location.to_path_buf());
            }
        }
        Ok(())
    }

    /// Whether an earlier file of the batch is still in the folder.
    fn is_overtaking(file: &DroppedFile, batch: &[DroppedFile]) -> bool {
        batch.iter().take_while(|earlier| earlier.input.location != file.input.location).any(DroppedFile::is_present)
    }

    /// Loads `files` in one run. Returns the files that were not processed because of an error in the feed.
    fn load<'f>(&mut self, files: &'f [DroppedFile]) -> Result<Vec<&'f DroppedFile>, Outage> {
        let loader = match &mut self.loader {
            Some(loader) if !files.is_empty() && !self.shutdown.is_requested() => loader,
            _ => return Ok(Vec::new()),
        };
        let started = Instant::now();
        let mut report = Report::default();
        let mut inputs: Vec<Input> = files.iter().map(|file| file.input.clone()).collect();
        Input::queue_downloads(&mut inputs);
        let mut mover = FileMover::new(files, &mut self.held, self.observer);
        // Files are moved as they finish. One left until the end of the batch would, after a shutdown, be loaded again
        // on top of later files.
        let should_continue = &mut |report: &mut Report| {
            mover.move_finished_files(report, false);
            !(self.shutdown.is_requested() || (self.keeps_order && mover.has_unmoved_file))
        };
        let failure = loader.run_while(&inputs, &mut report, should_continue).err();
        mover.move_finished_files(&mut report, failure.is_some());
        let (unprocessed, move_error) = mover.finish();
        (self.observer)(ServiceEvent::Run(&report, failure.as_ref().or(move_error.as_ref()), started.elapsed()));
        match failure {
            Some(error) if error.is_transient() => Err(Outage { error, is_reported: true }),
            _ => Ok(unprocessed),
        }
    }
}
