//! Shared by the commands that run unattended: graceful shutdown, retry backoff and progress events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::ingest::{FileReport, Report};

/// The delay before a retry starts at `FIRST_PAUSE` and doubles up to `MAX_PAUSE`.
pub const FIRST_PAUSE: Duration = Duration::from_millis(500);
pub const MAX_PAUSE: Duration = Duration::from_secs(30);

pub enum ServiceEvent<'a> {
    /// A file's outcome, sent as soon as it is known.
    File(&'a FileReport),
    /// The end of a run: what was done, the error that ended it if any, and how long it took.
    Run(&'a Report, Option<&'a Error>, Duration),
}

pub type EventCallback<'a> = &'a mut dyn FnMut(ServiceEvent<'_>);

/// Lets another thread stop a service between two runs.
#[derive(Debug, Default)]
pub struct Shutdown {
    is_requested: AtomicBool,
    busy: Mutex<()>,
}

impl Shutdown {
    /// Prevents new runs, then waits up to `timeout` for the current run to finish.
    pub fn request(&self, timeout: Duration) {
        self.is_requested.store(true, Ordering::SeqCst);
        let deadline = Instant::now() + timeout;
        while self.busy.try_lock().is_err() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::SeqCst)
    }

    /// Returns a guard to hold during a run, which [`Self::request`] waits for.
    pub fn busy(&self) -> Option<MutexGuard<'_, ()>> {
        self.busy.lock().ok()
    }
}
