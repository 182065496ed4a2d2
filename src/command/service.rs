//! What the commands that run unattended share: a way to stop them, their pauses, and who hears of their runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::ingest::{FileReport, Report};

/// The pause after a failure doubles from the first to the longest.
pub const FIRST_PAUSE: Duration = Duration::from_millis(500);
pub const MAX_PAUSE: Duration = Duration::from_secs(30);

pub enum Event<'a> {
    /// A file's fate, as soon as it is known.
    File(&'a FileReport),
    /// The end of a run: what was done, the error that ended it if any, and how long it took.
    Run(&'a Report, Option<&'a Error>, Duration),
}

pub type Observer<'a> = &'a mut dyn FnMut(Event<'_>);

/// Lets another thread end a service between two runs.
#[derive(Debug, Default)]
pub struct Shutdown {
    is_requested: AtomicBool,
    busy: Mutex<()>,
}

impl Shutdown {
    /// No new run starts after this. It returns once the current one is done, or `patience` has run out.
    pub fn request(&self, patience: Duration) {
        self.is_requested.store(true, Ordering::SeqCst);
        let deadline = Instant::now() + patience;
        while self.busy.try_lock().is_err() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::SeqCst)
    }

    /// Held for the length of a run.
    pub fn busy(&self) -> Option<MutexGuard<'_, ()>> {
        self.busy.lock().ok()
    }
}
