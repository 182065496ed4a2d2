//! A pool of threads that run jobs in any order, and return the results in submission order.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, Scope};

use crate::error::{Error, Result};

/// Enough for the deepest nesting of entities.
pub const STACK_BYTES: usize = 16 << 20;
/// Schemas and layouts are walked by recursion, to a bounded depth.
pub const SCHEMA_STACK_BYTES: usize = 256 << 20;
const PIECE_BYTES: usize = 128 << 10;
/// One running job, and one result that waits to be consumed.
const JOBS_PER_THREAD: usize = 2;

/// Calls `work` for each item, on up to `threads` threads, and returns the results in order. This is for requests to a
/// server, which spend their time waiting. After an error, no further item is started.
pub fn map_concurrently<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if threads.min(items.len()) <= 1 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let work_through = || {
        let mut results = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            results.push((index, work(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))));
        }
        results
    };
    let mut results = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work_through).map_err(Error::thread);
        let workers = (0..threads.min(items.len())).map(spawn).collect::<Result<Vec<_>>>()?;
        let joined =
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok(joined.flatten().collect::<Vec<_>>())
    })?;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// How a run's reading is divided among threads.
#[derive(Debug, Clone, Copy)]
pub struct Threads {
    pub count: usize,
    /// The number of bytes of XML in one job.
    pub piece_bytes: usize,
}

impl Threads {
    /// `XMLSTAGE_PIECE_BYTES` lets tests force small files to be split. The variable changes no result.
    pub fn new(count: usize) -> Self {
        let given = std::env::var("XMLSTAGE_PIECE_BYTES").ok().and_then(|bytes| bytes.parse().ok());
        Self { count, piece_bytes: given.map_or(PIECE_BYTES, |bytes: usize| bytes.clamp(1, PIECE_BYTES)) }
    }

    pub fn per_core() -> Self {
        Self::new(thread::available_parallelism().map_or(1, usize::from))
    }

    pub fn is_parallel(self) -> bool {
        self.count > 1
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self::new(1)
    }
}

/// The function that one thread applies to each of its jobs.
pub type Worker<'a, Job, Output> = Box<dyn FnMut(Job) -> Output + 'a>;

type QueuedJob<Job, Output> = (Job, SyncSender<Output>);

struct Shared<'a, Job, Output> {
    new_worker: &'a (dyn Fn() -> Worker<'a, Job, Output> + Sync),
    queue: Mutex<Receiver<QueuedJob<Job, Output>>>,
    /// The results of the remaining jobs are no longer needed.
    is_cancelled: AtomicBool,
}

impl<Job, Output> Shared<'_, Job, Output> {
    fn serve(&self) {
        let mut worker = (self.new_worker)();
        while let Some((job, reply)) = self.next_job() {
            // Sending fails only if the consumer has gone, and then the result is not needed.
            let _ = reply.send(worker(job));
        }
    }

    fn next_job(&self) -> Option<QueuedJob<Job, Output>> {
        let job = self.queue.lock().ok()?.recv().ok()?;
        (!self.is_cancelled.load(Ordering::Relaxed)).then_some(job)
    }
}

pub struct Workers<'scope, 'env, Job, Output> {
    scope: &'scope Scope<'scope, 'env>,
    serve: &'env (dyn Fn() + Sync),
    queue: Sender<QueuedJob<Job, Output>>,
    results: VecDeque<Receiver<Output>>,
    started: usize,
    max_threads: usize,
}

impl<Job, Output> Workers<'_, '_, Job, Output> {
    /// Whether a result should be consumed before the next job is submitted. This bounds the memory use.
    pub fn is_full(&self) -> bool {
        self.results.len() >= JOBS_PER_THREAD * self.max_threads
    }

    pub fn submit(&mut self, job: Job) -> Result<()> {
        if self.started < self.max_threads && self.started <= self.results.len() {
            self.start_thread()?;
        }
        let (reply, result) = mpsc::sync_channel(1);
        self.results.push_back(result);
        self.queue.send((job, reply)).map_err(|_| Error::internal("a job has no workers"))
    }

    /// Waits for the result of the oldest pending job, if there is one.
    pub fn next_result(&mut self) -> Result<Option<Output>> {
        let result = self.results.pop_front().map(|result| result.recv());
        result.transpose().map_err(|_| Error::internal("a worker has ended in the middle of a job"))
    }

    /// Runs all of the jobs, and passes their results to `consume` in order.
    pub fn map(
        &mut self,
        mut jobs: impl Iterator<Item = Result<Job>>,
        mut consume: impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        loop {
            while !self.is_full()
                && let Some(job) = jobs.next()
            {
                self.submit(job?)?;
            }
            let Some(output) = self.next_result()? else { return Ok(()) };
            consume(output)?;
        }
    }

    fn start_thread(&mut self) -> Result<()> {
        let builder = thread::Builder::new().name("worker".to_owned()).stack_size(STACK_BYTES);
        match builder.spawn_scoped(self.scope, self.serve) {
            Ok(_) => self.started += 1,
            Err(cause) if self.started == 0 => return Err(Error::thread(cause)),
            Err(_) => self.max_threads = self.started,
        }
        Ok(())
    }
}

/// Runs `drive` with a pool. Threads start on demand, each with its own worker, and have ended when this returns.
pub fn with_workers<'a, Job: Send, Output: Send, T>(
    max_threads: usize,
    new_worker: &'a (dyn Fn() -> Worker<'a, Job, Output> + Sync),
    drive: impl FnOnce(&mut Workers<'_, '_, Job, Output>) -> T,
) -> T {
    let (queue, receiver) = mpsc::channel();
    let shared = Shared { new_worker, queue: Mutex::new(receiver), is_cancelled: AtomicBool::new(false) };
    let serve = &|| shared.serve();
    thread::scope(|scope| {
        let mut workers = Workers { scope, serve, queue, results: VecDeque::new(), started: 0, max_threads };
        let outcome = drive(&mut workers);
        shared.is_cancelled.store(true, Ordering::Relaxed);
        outcome
    })
}
