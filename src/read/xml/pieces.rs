//! Reads the children of a long element on several threads.
//!
//! The text ahead is cut into *pieces* of whole children. Each is read by a fork of the handler, as if it followed the
//! last child that the handler itself has seen, and what the forks make is spliced in, in order. A piece that is cut
//! wrongly, has a fault, or depends on the pieces before it is put back and read in the ordinary way. So the result is
//! always that of one thread.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use super::cutter::Cutter;
use super::document::{Document, Surroundings};
use super::entities::Entities;
use super::input::{Input, Stretch};
use super::reader::{Siblings, drive};
use super::{Handler, Stop};
use crate::workers::{Threads, Worker, with_workers};

/// After tries that all fail, the next one waits for at most so many pieces' worth of text.
const MAX_PAUSE: usize = 256;

/// A handler whose work on the children of an element can be done elsewhere.
pub trait Divisible: Handler {
    /// All that a fork starts from.
    type Seed: Sync;
    type Outcome: Send;

    /// Comes after the end of an element. `None` if its later siblings cannot be read apart.
    fn seed(&mut self) -> Option<Self::Seed>;

    /// Has a fork read the piece. `None` if the handler must read it itself.
    fn read_piece(seed: &Self::Seed, piece: &mut Piece<'_, '_>) -> Option<Self::Outcome>;

    /// Goes on as if it had read the part's piece. If that cannot be, it changes nothing and returns `false`.
    fn splice(&mut self, seed: &Self::Seed, part: Self::Outcome) -> Result<bool, Stop>;
}

pub struct Piece<'a, 'p> {
    stretch: &'p Stretch,
    surroundings: &'p Surroundings<'a>,
    /// As reading the piece has left them.
    entities: Option<Entities<'a>>,
}

impl Piece<'_, '_> {
    /// `None` unless the piece is whole elements with no fault, and the handler has taken them all.
    pub fn read(&mut self, handler: &mut impl Handler) -> Option<()> {
        // quick-xml would drop it as a byte order mark.
        if self.stretch.text.starts_with('\u{FEFF}') {
            return None;
        }
        let mut document = Document::within(self.surroundings.clone(), handler);
        drive(Input::of_stretch(self.stretch, document.options), &mut document, &mut ()).ok()?;
        document.is_balanced().then(|| self.entities = Some(document.entities))
    }
}

/// Decides when to read in pieces.
pub struct Divider {
    threads: Threads,
    /// The offset before which it does not try again.
    next_try: usize,
    /// How long it has waited after the latest failure, in pieces.
    pause: usize,
}

/// How far some children were read in pieces.
struct Run {
    spliced: usize,
    has_failed: bool,
}

impl Divider {
    pub fn new(threads: Threads) -> Self {
        Self { threads, next_try: if threads.are_several() { threads.piece_bytes } else { usize::MAX }, pause: 0 }
    }

    fn run<H: Divisible>(
        &self,
        name: &str,
        input: &mut Input<impl Read>,
        document: &mut Document<'_, '_, H>,
    ) -> Result<Run, Stop> {
        let mut run = Run { spliced: 0, has_failed: false };
        let Some(seed) = &document.handler.seed() else { return Ok(run) };
        let surroundings = &document.surroundings();
        let mut cutter = Cutter::new(document.innermost_name(), name, input.ahead(), self.threads.piece_bytes);
        let read = move |stretch: Arc<Stretch>| {
            let mut piece = Piece { stretch: &stretch, surroundings, entities: None };
            H::read_piece(seed, &mut piece).zip(piece.entities)
        };
        let mut under_way: VecDeque<Arc<Stretch>> = VecDeque::new();
        with_workers(self.threads.count, &|| -> Worker<'_, _, _> { Box::new(read) }, |workers| -> Result<(), Stop> {
            while !run.has_failed {
                while !workers.are_busy()
                    && let Some(stretch) = cutter.next_piece(input).map(Arc::new)
                {
                    under_way.push_back(stretch.clone());
                    workers.give(stretch)?;
                }
                let Some(outcome) = workers.take()? else { break };
                if let Some((part, entities)) = outcome
                    && document.handler.splice(seed, part)?
                {
                    document.entities.absorb(entities);
                    under_way.pop_front();
                    run.spliced += 1;
                } else {
                    run.has_failed = true;
                }
            }
            Ok(())
        })?;
        input.put_back(under_way.iter().map(|stretch| &**stretch));
        Ok(run)
    }
}

impl<H: Divisible> Siblings<H> for Divider {
    /// An element that has been long so far is likely to go on.
    #[inline]
    fn are_due(&self, document: &Document<'_, '_, H>) -> bool {
        let offset = document.context.offset;
        offset >= self.next_try
            && document.divisible_parent().is_some_and(|start| offset - start >= self.threads.piece_bytes)
    }

    #[cold]
    fn read(
        &mut self,
        name: &str,
        input: &mut Input<impl Read>,
        document: &mut Document<'_, '_, H>,
    ) -> Result<(), Stop> {
        let run = self.run(name, input, document)?;
        if run.spliced > 0 {
            tracing::debug!("-- {} pieces of {} were read apart", run.spliced, document.context.path);
        }
        self.pause = match run {
            Run { spliced, .. } if spliced > self.threads.count => 0,
            Run { spliced: 1.., has_failed: false } => 0,
            _ => (2 * self.pause).clamp(1, MAX_PAUSE),
        };
        let skipped = if run.has_failed { self.pause.max(1) } else { self.pause };
        self.next_try = input.start_token() + skipped * self.threads.piece_bytes;
        Ok(())
    }
}
