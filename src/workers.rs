//! Threads that take jobs in any order, and give their results in the order of the jobs.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, Scope};

use crate::error::{Error, Result};

/// Enough for the deepest nesting of entities.
pub const STACK_BYTES: usize = 16 << 20;
/// Schemas and layouts are walked by recursion, to a bounded depth.
pub const SCHEMA_STACK_BYTES: usize = 256 << 20;
const PIECE_BYTES: usize = 128 << 10;
/// One to work on, and one that waits for its turn to be taken.
const JOBS_PER_THREAD: usize = 2;

/// How the reading of a run is divided.
#[derive(Debug, Clone, Copy)]
pub struct Threads {
    pub count: usize,
    /// How much XML makes one job.
    pub piece_bytes: usize,
}

impl Threads {
    /// `XMLSTAGE_PIECE_BYTES` lets a test have small files cut. It changes no result.
    pub fn new(count: usize) -> Self {
        let given = std::env::var("XMLSTAGE_PIECE_BYTES").ok().and_then(|bytes| bytes.parse().ok());
        Self { count, piece_bytes: given.map_or(PIECE_BYTES, |bytes: usize| bytes.clamp(1, PIECE_BYTES)) }
    }

    pub fn for_each_core() -> Self {
        Self::new(thread::available_parallelism().map_or(1, usize::from))
    }

    pub fn are_several(self) -> bool {
        self.count > 1
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self::new(1)
    }
}

/// What one thread does with each of its jobs.
pub type Worker<'a, Job, Done> = Box<dyn FnMut(Job) -> Done + 'a>;

type Order<Job, Done> = (Job, SyncSender<Done>);

struct Shared<'a, Job, Done> {
    new_worker: &'a (dyn Fn() -> Worker<'a, Job, Done> + Sync),
    orders: Mutex<Receiver<Order<Job, Done>>>,
    /// Nobody waits for the jobs that are left.
    is_over: AtomicBool,
}

impl<Job, Done> Shared<'_, Job, Done> {
    fn serve(&self) {
        let mut worker = (self.new_worker)();
        while let Some((job, reply)) = self.next_order() {
            // The result is of no use once its taker has gone.
            drop(reply.send(worker(job)));
        }
    }

    fn next_order(&self) -> Option<Order<Job, Done>> {
        let order = self.orders.lock().ok()?.recv().ok();
        order.filter(|_| !self.is_over.load(Ordering::Relaxed))
    }
}

pub struct Workers<'scope, 'env, Job, Done> {
    scope: &'scope Scope<'scope, 'env>,
    serve: &'env (dyn Fn() + Sync),
    orders: Sender<Order<Job, Done>>,
    results: VecDeque<Receiver<Done>>,
    started: usize,
    most: usize,
}

impl<Job, Done> Workers<'_, '_, Job, Done> {
    /// Whether a result should be taken before the next job is given. That is what bounds the memory.
    pub fn are_busy(&self) -> bool {
        self.results.len() >= JOBS_PER_THREAD * self.most
    }

    pub fn give(&mut self, job: Job) -> Result<()> {
        if self.started < self.most && self.started <= self.results.len() {
            self.start_thread()?;
        }
        let (reply, result) = mpsc::sync_channel(1);
        self.results.push_back(result);
        self.orders.send((job, reply)).map_err(|_| Error::internal("a job has no workers"))
    }

    /// Waits for the oldest job that has not been taken, if there is one.
    pub fn take(&mut self) -> Result<Option<Done>> {
        let result = self.results.pop_front().map(|result| result.recv());
        result.transpose().map_err(|_| Error::internal("a worker has ended in the middle of a job"))
    }

    /// Gives all of the jobs, and passes on their results in order.
    pub fn map(
        &mut self,
        mut jobs: impl Iterator<Item = Result<Job>>,
        mut take: impl FnMut(Done) -> Result<()>,
    ) -> Result<()> {
        loop {
            while !self.are_busy()
                && let Some(job) = jobs.next()
            {
                self.give(job?)?;
            }
            let Some(done) = self.take()? else { return Ok(()) };
            take(done)?;
        }
    }

    fn start_thread(&mut self) -> Result<()> {
        let builder = thread::Builder::new().name("worker".to_owned()).stack_size(STACK_BYTES);
        match builder.spawn_scoped(self.scope, self.serve) {
            Ok(_) => self.started += 1,
            Err(cause) if self.started == 0 => return Err(Error::thread(cause)),
            Err(_) => self.most = self.started,
        }
        Ok(())
    }
}

/// Threads start as `drive` gives them jobs, each with a worker of its own, and have ended when this returns.
pub fn with_workers<'a, Job: Send, Done: Send, T>(
    most: usize,
    new_worker: &'a (dyn Fn() -> Worker<'a, Job, Done> + Sync),
    drive: impl FnOnce(&mut Workers<'_, '_, Job, Done>) -> T,
) -> T {
    let (orders, receiver) = mpsc::channel();
    let shared = Shared { new_worker, orders: Mutex::new(receiver), is_over: AtomicBool::new(false) };
    let serve = &|| shared.serve();
    thread::scope(|scope| {
        let mut workers = Workers { scope, serve, orders, results: VecDeque::new(), started: 0, most };
        let outcome = drive(&mut workers);
        shared.is_over.store(true, Ordering::Relaxed);
        outcome
    })
}
