//! Works on many small files at once, and takes their results in the order of the files.

use std::borrow::BorrowMut;

use super::file::InputFile;
use crate::error::Result;
use crate::shape::shred::{Blueprint, ForkedFile, Shredded, Shredder};
use crate::workers::{Threads, Worker, Workers, with_workers};

/// A file of more than so many pieces is cut instead.
const MAX_PIECES: u64 = 4;
const MAX_FILES_PER_JOB: usize = 32;
/// A small file may unpack to a large one. Once a job has made this much, its other files are left to the taker.
const MAX_MADE_BYTES: usize = 2 << 20;

/// Does what can be done with an input on any thread, and says how many bytes that has made. `None` leaves it all to the
/// taker.
pub type Helper<'a, Input, Done> = Box<dyn FnMut(&mut Input) -> Option<(Done, usize)> + 'a>;

/// Takes an input, and the size of its file.
pub type Giver<'a, Input> = &'a mut dyn FnMut(Input, u64) -> Result<()>;

/// `take` gets each input that `inputs` gives, in order, and what a helper has made of it if one has.
pub fn side_by_side<'a, Input: Send + 'a, Done: Send + 'a>(
    threads: Threads,
    new_helper: &'a (dyn Fn() -> Helper<'a, Input, Done> + Sync),
    inputs: impl FnOnce(Giver<'_, Input>) -> Result<()>,
    take: impl FnMut(Input, Option<Done>) -> Result<()>,
) -> Result<()> {
    let new_worker = || -> Worker<'_, Vec<Input>, Vec<(Option<Done>, Input)>> {
        let mut help = new_helper();
        Box::new(move |job| {
            let (mut results, mut made_bytes) = (Vec::new(), 0);
            for mut input in job {
                let made = if made_bytes < MAX_MADE_BYTES { help(&mut input) } else { None };
                made_bytes += made.as_ref().map_or(0, |&(_, bytes)| bytes);
                results.push((made.map(|(done, _)| done), input));
            }
            results
        })
    };
    with_workers(threads.count, &new_worker, |workers| {
        let mut queue = JobQueue { workers, take, threads, job: Vec::new(), job_bytes: 0, is_first: true };
        let mut has_taker_failed = false;
        let given = inputs(&mut |input, bytes| queue.add(input, bytes).inspect_err(|_| has_taker_failed = true));
        // The files before one that cannot be opened still count.
        if has_taker_failed { given } else { queue.drain().and(given) }
    })
}

struct JobQueue<'w, 'scope, 'env, Input, Done, Take> {
    workers: &'w mut Workers<'scope, 'env, Vec<Input>, Vec<(Option<Done>, Input)>>,
    take: Take,
    threads: Threads,
    job: Vec<Input>,
    job_bytes: u64,
    /// A run of one file needs no helper.
    is_first: bool,
}

impl<Input, Done, Take: FnMut(Input, Option<Done>) -> Result<()>> JobQueue<'_, '_, '_, Input, Done, Take> {
    fn add(&mut self, input: Input, bytes: u64) -> Result<()> {
        let piece_bytes = self.threads.piece_bytes as u64;
        if std::mem::take(&mut self.is_first) || !self.threads.are_several() || bytes > MAX_PIECES * piece_bytes {
            self.drain()?;
            return (self.take)(input, None);
        }
        self.job.push(input);
        self.job_bytes += bytes;
        if self.job_bytes >= piece_bytes || self.job.len() >= MAX_FILES_PER_JOB { self.give() } else { Ok(()) }
    }

    fn give(&mut self) -> Result<()> {
        if self.workers.are_busy() {
            self.take_job()?;
        }
        self.job_bytes = 0;
        self.workers.give(std::mem::take(&mut self.job))
    }

    /// `false` if none is under way.
    fn take_job(&mut self) -> Result<bool> {
        let Some(job) = self.workers.take()? else { return Ok(false) };
        job.into_iter().try_for_each(|(done, input)| (self.take)(input, done))?;
        Ok(true)
    }

    fn drain(&mut self) -> Result<()> {
        if !self.job.is_empty() {
            self.give()?;
        }
        while self.take_job()? {}
        Ok(())
    }
}

/// Has each input shredded by the shredder with the index that comes with it, with the result of doing so one by one.
pub fn shred_all<'a, Input: BorrowMut<InputFile> + Send>(
    shredders: &mut [Shredder<'a>],
    threads: Threads,
    inputs: impl FnOnce(&mut dyn FnMut(usize, Input) -> Result<()>) -> Result<()>,
    mut take: impl FnMut(usize, &mut Shredder<'a>, Input, Shredded) -> Result<()>,
) -> Result<()> {
    let blueprints: &[Blueprint<'a>] = &shredders.iter().map(Shredder::blueprint).collect::<Vec<_>>();
    let new_helper = || -> Helper<'_, (usize, Input), ForkedFile> {
        let mut forks: Vec<Option<Shredder<'a>>> = blueprints.iter().map(|_| None).collect();
        Box::new(move |(index, input)| {
            let input = Some::<&InputFile>((*input).borrow()).filter(|input| input.outstanding.is_none())?;
            let mut fork = forks[*index].take().or_else(|| Shredder::fork(blueprints[*index]).ok())?;
            let forked = fork.shred_apart(&input.source, input.load.id)?;
            forks[*index] = Some(fork);
            let bytes = forked.bytes();
            Some((forked, bytes))
        })
    };
    let sized = |give: Giver<'_, (usize, Input)>| {
        inputs(&mut |index, input| {
            let bytes = input.borrow().source.size;
            give((index, input), bytes)
        })
    };
    side_by_side(threads, &new_helper, sized, |(index, input), forked| {
        let (shredder, InputFile { source, load, outstanding, .. }) = (&mut shredders[index], input.borrow());
        let shredded = match forked {
            Some(forked) => shredder.adopt(forked, source, load.id)?,
            None => shredder.shred(source, load.id, outstanding.clone())?,
        };
        take(index, shredder, input, shredded)
    })
}
