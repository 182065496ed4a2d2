//! Downloads a run's remote files side by side, a bounded way ahead of the file that is being read, and keeps each copy
//! until it is released.

use std::collections::VecDeque;
use std::io::{Read, Seek};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::spool::{DownloadSpool, Region};
use super::store::{Receiver, changed_while_read};
use super::{FileInfo, RemoteUrl};
use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::progress::{self, Unit};

/// How far the downloads run ahead. A group of small files fits in these limits.
const AHEAD_FILES: usize = 4096;
const AHEAD_BYTES: u64 = 256 << 20;
/// The size that a file counts as while its real size is unknown.
const ASSUMED_BYTES: u64 = AHEAD_BYTES / 4;
/// How often a waiting reader checks for an interrupt.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The local copy of a remote file.
#[derive(Debug)]
pub struct Downloaded {
    pub info: FileInfo,
    region: Region,
}

impl Downloaded {
    pub fn reader(&self) -> impl Read + Seek + '_ {
        self.region.reader()
    }

    /// Downloads at most the first `limit` bytes of a file.
    pub fn head(url: &RemoteUrl, limit: u64) -> Result<Self> {
        let file = QueuedFile { url: url.clone(), expected: None, received: AtomicU64::new(0), bytes_before: 0 };
        file.download(&DownloadSpool::default(), limit, &Interrupt::default())
    }
}

/// One file of a queue of downloads. The queue starts when one of its files is first asked for, and stops when all its
/// files have been dropped.
#[derive(Clone)]
pub struct Download {
    queue: Arc<QueueOwner>,
    index: usize,
}

impl Download {
    /// Creates a download for each file, in the order in which they will be read. A file that has a [`FileInfo`] must
    /// still be that version.
    pub fn queue(files: Vec<(RemoteUrl, Option<FileInfo>)>) -> impl Iterator<Item = Self> {
        let mut total = 0;
        let enqueue = |(url, expected): (RemoteUrl, Option<FileInfo>)| {
            let bytes_before = total;
            total += expected.as_ref().map_or(ASSUMED_BYTES, |info| info.size.min(AHEAD_BYTES));
            QueuedFile { url, expected, received: AtomicU64::new(0), bytes_before }
        };
        let files: Vec<QueuedFile> = files.into_iter().map(enqueue).collect();
        let count = files.len();
        let slots = files.iter().map(|_| Slot::Absent).collect();
        let state = Mutex::new(QueueState { slots, waiting: VecDeque::new(), horizon: 0, workers: 0 });
        let queue = Queue {
            files,
            state,
            finished: Condvar::new(),
            spool: DownloadSpool::default(),
            cancellation: Interrupt::default(),
        };
        let queue = Arc::new(QueueOwner(Arc::new(queue)));
        (0..count).map(move |index| Self { queue: queue.clone(), index })
    }

    /// Waits for the file's copy. After an error, the next call tries again.
    pub fn wait(&self, interrupt: &Interrupt) -> Result<Arc<Downloaded>> {
        let queue = &self.queue.0;
        let file = &queue.files[self.index];
        let mut state = queue.lock();
        queue.schedule(&mut state, self.index)?;
        let mut bar = None;
        let mut shown = 0;
        loop {
            match std::mem::replace(&mut state.slots[self.index], Slot::Absent) {
                Slot::Ready(copy) => {
                    state.slots[self.index] = Slot::Ready(copy.clone());
                    return Ok(copy);
                }
                Slot::Failed(error) => return Err(error),
                Slot::Pending => state.slots[self.index] = Slot::Pending,
                Slot::Absent => queue.schedule(&mut state, self.index)?,
            }
            interrupt.check()?;
            let timeout;
            (state, timeout) =
                queue.finished.wait_timeout(state, POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner);
            if timeout.timed_out() {
                let size = || file.expected.as_ref().map(|info| info.size);
                bar.get_or_insert_with(|| progress::start("fetching", Unit::Downloaded, size));
                let received = file.received.load(Ordering::Relaxed).max(shown);
                progress::advance(Unit::Downloaded, (received - shown) as usize);
                shown = received;
            }
        }
    }

    /// Frees the copy once nothing reads it any more.
    pub fn release(&self) {
        let slot = &mut self.queue.0.lock().slots[self.index];
        if let Slot::Ready(_) = slot {
            *slot = Slot::Absent;
        }
    }
}

/// Stops the queue's workers when it is dropped.
struct QueueOwner(Arc<Queue>);

impl Drop for QueueOwner {
    fn drop(&mut self) {
        self.0.cancellation.raise();
    }
}

struct Queue {
    files: Vec<QueuedFile>,
    state: Mutex<QueueState>,
    /// Signals that a download has ended.
    finished: Condvar,
    spool: DownloadSpool,
    cancellation: Interrupt,
}

struct QueueState {
    slots: Vec<Slot>,
    /// The pending files that no worker has taken yet.
    waiting: VecDeque<usize>,
    /// The first file that has never been scheduled.
    horizon: usize,
    workers: usize,
}

enum Slot {
    Absent,
    Pending,
    Ready(Arc<Downloaded>),
    Failed(Error),
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, QueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Schedules a file and those that follow it, and starts the workers that they need.
    fn schedule(self: &Arc<Self>, state: &mut QueueState, wanted: usize) -> Result<()> {
        if let Slot::Absent = state.slots[wanted] {
            state.slots[wanted] = Slot::Pending;
            state.waiting.push_front(wanted);
        }
        state.horizon = state.horizon.max(wanted + 1);
        let limit = self.files.get(wanted + 1).map_or(0, |next| next.bytes_before + AHEAD_BYTES);
        while state.horizon <= wanted + AHEAD_FILES
            && self.files.get(state.horizon).is_some_and(|file| file.bytes_before < limit)
        {
            state.slots[state.horizon] = Slot::Pending;
            state.waiting.push_back(state.horizon);
            state.horizon += 1;
        }
        let concurrency = self.files[wanted].url.protocol().concurrency();
        for _ in 0..state.waiting.len().min(concurrency.saturating_sub(state.workers)) {
            let queue = self.clone();
            std::thread::Builder::new().spawn(move || queue.work()).map_err(Error::thread)?;
            state.workers += 1;
        }
        Ok(())
    }

    fn work(&self) {
        let mut state = self.lock();
        while self.cancellation.check().is_ok()
            && let Some(index) = state.waiting.pop_front()
        {
            drop(state);
            let download = || self.files[index].download(&self.spool, u64::MAX, &self.cancellation);
            // A reader would wait for ever for a worker that has panicked.
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(download))
                .unwrap_or_else(|_| Err(Error::internal("a download has panicked")));
            state = self.lock();
            state.slots[index] = outcome.map_or_else(Slot::Failed, |copy| Slot::Ready(Arc::new(copy)));
            self.finished.notify_all();
        }
        state.workers -= 1;
    }
}

struct QueuedFile {
    url: RemoteUrl,
    expected: Option<FileInfo>,
    received: AtomicU64,
    /// The total size of the earlier files in the queue.
    bytes_before: u64,
}

impl QueuedFile {
    fn download(&self, spool: &DownloadSpool, limit: u64, cancellation: &Interrupt) -> Result<Downloaded> {
        let mut transfer = Transfer { file: self, spool, limit, cancellation, copy: None, size: None };
        let exists = self.url.download(&mut transfer)?;
        let failure = |cause: &str| format!("cannot read {}: {cause}", self.url);
        match transfer.copy.filter(|_| exists) {
            None if self.expected.is_some() => Err(Error::Disk(failure("it was removed before it could be read"))),
            None => Err(Error::Usage(failure("there is no such file"))),
            Some(copy) if transfer.size.is_some_and(|size| size != copy.region.length) => {
                Err(Error::Disk(failure("the transfer has ended early")))
            }
            Some(Downloaded { info, region }) => {
                Ok(Downloaded { info: FileInfo { size: region.length, ..info }, region })
            }
        }
    }
}

struct Transfer<'a> {
    file: &'a QueuedFile,
    spool: &'a DownloadSpool,
    limit: u64,
    cancellation: &'a Interrupt,
    copy: Option<Downloaded>,
    /// How many bytes the copy must have, if that is known.
    size: Option<u64>,
}

impl Receiver for Transfer<'_> {
    fn begin(&mut self, info: FileInfo, has_size: bool) -> Result<()> {
        if self.file.expected.as_ref().is_some_and(|expected| !expected.is_same_version(&info)) {
            return Err(changed_while_read());
        }
        self.size = has_size.then_some(info.size.min(self.limit));
        self.copy = Some(Downloaded { info, region: self.spool.allocate(self.size).map_err(Error::temporary_file)? });
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<ControlFlow<()>> {
        self.cancellation.check()?;
        let region = &mut self.copy.as_mut().ok_or_else(|| Error::internal("a download has not begun"))?.region;
        let wanted = (self.limit - region.length).min(bytes.len() as u64) as usize;
        if !region.append(&bytes[..wanted]).map_err(Error::temporary_file)? {
            return Err(changed_while_read());
        }
        self.file.received.store(region.length, Ordering::Relaxed);
        Ok(if region.length == self.limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}
