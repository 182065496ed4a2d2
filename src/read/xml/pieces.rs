//! Reads the children of a long element on several threads.
//!
//! The upcoming text is cut into *pieces* of whole children. A fork of the handler reads each piece as if it followed
//! the last child that the handler has seen, and the forks' results are spliced in, in order. A piece that is cut
//! wrongly, has an error, or depends on earlier pieces is put back and read sequentially. So the result always equals
//! that of a single thread.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use super::cutter::PieceCutter;
use super::document::{ParserState, XmlParser};
use super::entities::Entities;
use super::input::{TextInput, TextSection};
use super::reader::{SiblingReader, drive, read_with};
use super::{Handler, ReadOptions, Repairs, Stop};
use crate::workers::{Threads, Worker, with_workers};

/// The longest backoff after repeated failures, in pieces.
const MAX_BACKOFF: usize = 256;

/// A handler whose work on the children of an element can be split among workers.
pub trait ParallelHandler: Handler {
    /// The state that a fork starts from.
    type Seed: Sync;
    type Outcome: Send;

    /// Called after an element ends. Returns `None` if its later siblings cannot be read in parallel.
    fn seed(&mut self) -> Option<Self::Seed>;

    /// Reads the piece with a fork. Returns `None` if the handler must read the piece itself.
    fn read_piece(seed: &Self::Seed, piece: &mut Piece<'_, '_>) -> Option<Self::Outcome>;

    /// Merges a fork's result as if the handler had read the piece. If it cannot, changes nothing and returns `false`.
    fn splice(&mut self, seed: &Self::Seed, part: Self::Outcome) -> Result<bool, Stop>;
}

/// Reads a stream as [`super::read`] does, with the same result, on as many threads as the options allow.
pub fn read_parallel(
    source: impl Read,
    options: &ReadOptions,
    handler: &mut impl ParallelHandler,
) -> Result<Repairs, Stop> {
    read_with(source, options, handler, &mut ParallelReader::new(options.threads))
}

pub struct Piece<'a, 'p> {
    section: &'p TextSection,
    state: &'p ParserState<'a>,
    /// The entity state after a successful read.
    entities: Option<Entities<'a>>,
}

impl Piece<'_, '_> {
    /// Returns `None` unless the piece consists of complete, well-formed elements and the handler accepted them all.
    pub fn read(&mut self, handler: &mut impl Handler) -> Option<()> {
        // quick-xml would drop this character as a byte order mark.
        if self.section.text.starts_with('\u{FEFF}') {
            return None;
        }
        let mut document = XmlParser::resume(self.state.clone(), handler);
        drive(TextInput::of_section(self.section, document.options), &mut document, &mut ()).ok()?;
        if !document.is_balanced() {
            return None;
        }
        self.entities = Some(document.entities);
        Some(())
    }
}

/// Decides when to read in pieces.
struct ParallelReader {
    threads: Threads,
    /// The offset before which no further attempt is made.
    next_try: usize,
    /// The backoff after the latest failure, in pieces.
    backoff: usize,
}

/// The outcome of one attempt to read children in pieces.
struct ParallelAttempt {
    spliced: usize,
    has_failed: bool,
}

impl ParallelReader {
    fn new(threads: Threads) -> Self {
        Self { threads, next_try: if threads.is_parallel() { threads.piece_bytes } else { usize::MAX }, backoff: 0 }
    }

    fn run<H: ParallelHandler>(
        &self,
        name: &str,
        input: &mut TextInput<impl Read>,
        document: &mut XmlParser<'_, '_, H>,
    ) -> Result<ParallelAttempt, Stop> {
        let mut run = ParallelAttempt { spliced: 0, has_failed: false };
        let Some(seed) = &document.handler.seed() else { return Ok(run) };
        let state = &document.snapshot();
        let mut cutter = PieceCutter::new(document.innermost_name(), name, input.ahead(), self.threads.piece_bytes);
        let read = move |section: Arc<TextSection>| {
            let mut piece = Piece { section: &section, state, entities: None };
            H::read_piece(seed, &mut piece).zip(piece.entities)
        };
        let mut in_flight: VecDeque<Arc<TextSection>> = VecDeque::new();
        with_workers(self.threads.count, &|| -> Worker<'_, _, _> { Box::new(read) }, |workers| -> Result<(), Stop> {
            while !run.has_failed {
                while !workers.is_full()
                    && let Some(section) = cutter.next_piece(input).map(Arc::new)
                {
                    in_flight.push_back(section.clone());
                    workers.submit(section)?;
                }
                let Some(outcome) = workers.next_result()? else { break };
                if let Some((part, entities)) = outcome
                    && document.handler.splice(seed, part)?
                {
                    document.entities.absorb(entities);
                    in_flight.pop_front();
                    run.spliced += 1;
                } else {
                    run.has_failed = true;
                }
            }
            Ok(())
        })?;
        input.put_back(in_flight.iter().map(|section| &**section));
        Ok(run)
    }
}

impl<H: ParallelHandler> SiblingReader<H> for ParallelReader {
    /// An element that has been long so far is likely to continue.
    #[inline]
    fn should_take_over(&self, document: &XmlParser<'_, '_, H>) -> bool {
        let offset = document.context.offset;
        offset >= self.next_try
            && document.splittable_parent().is_some_and(|start| offset - start >= self.threads.piece_bytes)
    }

    #[cold]
    fn read(
        &mut self,
        name: &str,
        input: &mut TextInput<impl Read>,
        document: &mut XmlParser<'_, '_, H>,
    ) -> Result<(), Stop> {
        let run = self.run(name, input, document)?;
        if run.spliced > 0 {
            tracing::debug!("-- {} pieces of {} were read apart", run.spliced, document.context.path);
        }
        self.backoff = match run {
            ParallelAttempt { spliced, .. } if spliced > self.threads.count => 0,
            ParallelAttempt { spliced: 1.., has_failed: false } => 0,
            _ => (2 * self.backoff).clamp(1, MAX_BACKOFF),
        };
        let skipped = if run.has_failed { self.backoff.max(1) } else { self.backoff };
        self.next_try = input.start_token() + skipped * self.threads.piece_bytes;
        Ok(())
    }
}
