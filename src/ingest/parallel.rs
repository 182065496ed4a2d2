//! Processes many small files in parallel, and consumes their results in file order.

use std::borrow::BorrowMut;

use super::file::InputFile;
use crate::error::Result;
use crate::shape::shred::{ForkedFile, ShredConfig, ShredResult, Shredder};
use crate::workers::{Threads, Worker, Workers, with_workers};

/// A file of more than this many pieces is split across threads instead.
const MAX_PIECES: u64 = 4;
const MAX_FILES_PER_JOB: usize = 32;
/// A small file may unpack to a large one. Once a job has produced this much, the consumer handles its remaining files.
const MAX_OUTPUT_BYTES: usize = 2 << 20;

/// Processes an input on a worker thread, and returns the output with its size in bytes. `None` leaves the work to the
/// consumer.
pub type Processor<'a, Input, Output> = Box<dyn FnMut(&mut Input) -> Option<(Output, usize)> + 'a>;

/// A callback that receives an input and the size of its file.
pub type SubmitSized<'a, Input> = &'a mut dyn FnMut(Input, u64) -> Result<()>;

/// Calls `consume` with each input that `inputs` submits, in order, and with its output if a worker has processed it.
pub fn parallel_map_ordered<'a, Input: Send + 'a, Output: Send + 'a>(
    threads: Threads,
    new_processor: &'a (dyn Fn() -> Processor<'a, Input, Output> + Sync),
    inputs: impl FnOnce(SubmitSized<'_, Input>) -> Result<()>,
    consume: impl FnMut(Input, Option<Output>) -> Result<()>,
) -> Result<()> {
    let new_worker = || -> Worker<'_, Vec<Input>, Vec<(Option<Output>, Input)>> {
        let mut process = new_processor();
        Box::new(move |job| {
            let mut results = Vec::new();
            let mut output_bytes = 0;
            for mut input in job {
                let processed = if output_bytes < MAX_OUTPUT_BYTES { process(&mut input) } else { None };
                output_bytes += processed.as_ref().map_or(0, |&(_, bytes)| bytes);
                results.push((processed.map(|(output, _)| output), input));
            }
            results
        })
    };
    with_workers(threads.count, &new_worker, |workers| {
        let mut queue = JobQueue { workers, consume, threads, job: Vec::new(), job_bytes: 0, is_first: true };
        let mut has_consumer_failed = false;
        let submitted = inputs(&mut |input, bytes| queue.add(input, bytes).inspect_err(|_| has_consumer_failed = true));
        // If a file cannot be opened, the files before it are still consumed.
        if has_consumer_failed { submitted } else { queue.drain().and(submitted) }
    })
}

struct JobQueue<'w, 'scope, 'env, Input, Output, Consume> {
    workers: &'w mut Workers<'scope, 'env, Vec<Input>, Vec<(Option<Output>, Input)>>,
    consume: Consume,
    threads: Threads,
    job: Vec<Input>,
    job_bytes: u64,
    /// The first input is handled on the calling thread, so that a run of one file starts no worker.
    is_first: bool,
}

impl<Input, Output, Consume: FnMut(Input, Option<Output>) -> Result<()>> JobQueue<'_, '_, '_, Input, Output, Consume> {
    fn add(&mut self, input: Input, bytes: u64) -> Result<()> {
        let piece_bytes = self.threads.piece_bytes as u64;
        if std::mem::take(&mut self.is_first) || !self.threads.is_parallel() || bytes > MAX_PIECES * piece_bytes {
            self.drain()?;
            return (self.consume)(input, None);
        }
        self.job.push(input);
        self.job_bytes += bytes;
        if self.job_bytes >= piece_bytes || self.job.len() >= MAX_FILES_PER_JOB { self.submit_job() } else { Ok(()) }
    }

    fn submit_job(&mut self) -> Result<()> {
        if self.workers.is_full() {
            self.consume_job()?;
        }
        self.job_bytes = 0;
        self.workers.submit(std::mem::take(&mut self.job))
    }

    /// Consumes the results of the oldest job. Returns `false` if no job is pending.
    fn consume_job(&mut self) -> Result<bool> {
        let Some(job) = self.workers.next_result()? else { return Ok(false) };
        job.into_iter().try_for_each(|(output, input)| (self.consume)(input, output))?;
        Ok(true)
    }

    fn drain(&mut self) -> Result<()> {
        if !self.job.is_empty() {
            self.submit_job()?;
        }
        while self.consume_job()? {}
        Ok(())
    }
}

/// Shreds each input with the shredder whose index is submitted with it. The result is the same as shredding them one
/// by one.
pub fn shred_all<'a, Input: BorrowMut<InputFile> + Send>(
    shredders: &mut [Shredder<'a>],
    threads: Threads,
    inputs: impl FnOnce(&mut dyn FnMut(usize, Input) -> Result<()>) -> Result<()>,
    mut consume: impl FnMut(usize, &mut Shredder<'a>, Input, ShredResult) -> Result<()>,
) -> Result<()> {
    let configs: &[ShredConfig<'a>] = &shredders.iter().map(Shredder::config).collect::<Vec<_>>();
    let new_processor = || -> Processor<'_, (usize, Input), ForkedFile> {
        let mut forks: Vec<Option<Shredder<'a>>> = configs.iter().map(|_| None).collect();
        Box::new(move |(index, input)| {
            let input = Some::<&InputFile>((*input).borrow()).filter(|input| input.outstanding.is_none())?;
            let mut fork = forks[*index].take().or_else(|| Shredder::fork(configs[*index]).ok())?;
            let forked = fork.shred_in_fork(&input.source, input.load.id)?;
            forks[*index] = Some(fork);
            let bytes = forked.bytes();
            Some((forked, bytes))
        })
    };
    let sized = |submit: SubmitSized<'_, (usize, Input)>| {
        inputs(&mut |index, input| {
            let bytes = input.borrow().source.size;
            submit((index, input), bytes)
        })
    };
    parallel_map_ordered(threads, &new_processor, sized, |(index, input), forked| {
        let shredder = &mut shredders[index];
        let InputFile { source, load, outstanding, .. } = input.borrow();
        let shredded = match forked {
            Some(forked) => shredder.splice_file(forked, source, load.id)?,
            None => shredder.shred(source, load.id, outstanding.clone())?,
        };
        consume(index, shredder, input, shredded)
    })
}
