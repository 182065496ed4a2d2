//! The buffered text that quick-xml reads. Adds what quick-xml lacks: lines, columns and a limit on token size.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::decode::{ChunkRepair, TextDecoder};
use super::plain::PlainLexer;
use super::{ReadOptions, Repairs};
use crate::limits::Limits;
use crate::problem::{Position, Violation};

/// A section of the decoded text, with its location.
pub struct TextSection {
    pub text: String,
    offset: usize,
    position: Position,
}

/// An index into the current chunk, which only increases, and its position.
struct LineCursor {
    index: usize,
    position: Position,
}

impl LineCursor {
    /// Creates a cursor at the start of a chunk that begins at `position`.
    fn new(position: Position) -> Self {
        Self { index: 0, position }
    }

    /// Moves to the byte index `to`, and returns its position.
    fn advance(&mut self, chunk: &str, to: usize) -> Position {
        if to > self.index {
            *self = Self { index: to, position: self.position.after(&chunk.as_bytes()[self.index..to]) };
        }
        self.position
    }
}

pub struct TextInput<R> {
    source: R,
    decoder: TextDecoder,
    limits: Limits,
    chunk: String,
    /// The number of bytes of the chunk that have been consumed.
    consumed: usize,
    /// The offset of the chunk in the whole text.
    chunk_offset: usize,
    cursor: LineCursor,
    /// Text that follows the chunk, and has been decoded already.
    unread: VecDeque<String>,
    /// The buffer that the decoder writes to.
    decoded: String,
    /// The offset of the current token in the whole text.
    token_offset: usize,
    /// The position of the current token, if it started in an earlier chunk.
    saved_token_position: Position,
    /// A pending error, located just past the end of the decoded text.
    violation: Option<Violation>,
    pub repairs: Repairs,
}

impl TextInput<io::Empty> {
    /// Creates an input whose offsets count from the start of the section.
    pub fn of_section(section: &TextSection, options: &ReadOptions) -> Self {
        Self {
            chunk: section.text.clone(),
            cursor: LineCursor::new(section.position),
            ..Self::new(io::empty(), options)
        }
    }
}

impl<R: Read> TextInput<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        Self {
            source,
            decoder: TextDecoder::new(options),
            limits: options.limits,
            chunk: String::new(),
            consumed: 0,
            chunk_offset: 0,
            cursor: LineCursor::new(Position::START),
            unread: VecDeque::new(),
            decoded: String::new(),
            token_offset: 0,
            saved_token_position: Position::START,
            violation: None,
            repairs: Repairs::default(),
        }
    }

    /// Marks the start of a token, and returns its offset.
    #[inline]
    pub fn start_token(&mut self) -> usize {
        self.token_offset = self.chunk_offset + self.consumed;
        self.token_offset
    }

    #[inline]
    pub fn token_position(&mut self) -> Position {
        match self.token_offset.checked_sub(self.chunk_offset) {
            Some(index) => self.cursor.advance(&self.chunk, index),
            None => self.saved_token_position,
        }
    }

    /// Takes the violation that caused the last I/O error.
    pub fn violation(&mut self) -> Option<(Violation, Position)> {
        let violation = self.violation.take()?;
        let position = if violation.rule == "limit" { self.saved_token_position } else { self.cursor.position };
        Some((violation, position))
    }

    pub fn is_exhausted(&mut self) -> bool {
        self.fill_buf().is_ok_and(<[u8]>::is_empty)
    }

    /// The text that has been decoded but not consumed.
    #[inline]
    pub fn ahead(&self) -> &str {
        &self.chunk[self.consumed..]
    }

    /// Calls `read` with a lexer for the text ahead, and consumes what that lexer has consumed.
    #[inline]
    pub fn with_plain_lexer<T>(&mut self, read: impl FnOnce(&mut PlainLexer<'_>) -> T) -> T {
        let position = self.cursor.advance(&self.chunk, self.consumed);
        let mut lexer = PlainLexer::new(self.ahead(), self.chunk_offset + self.consumed, position);
        let outcome = read(&mut lexer);
        self.cursor = LineCursor { index: self.consumed + lexer.index, position: lexer.position };
        self.consumed = self.cursor.index;
        outcome
    }

    /// Extends [`Self::ahead`]. Returns `false` at the end of the stream, or at an error.
    pub fn read_more(&mut self) -> bool {
        self.drop_consumed();
        self.extend()
    }

    /// Consumes `length` bytes, starting and ending at token boundaries.
    pub fn take_text(&mut self, length: usize) -> TextSection {
        let offset = self.start_token();
        let text = self.ahead()[..length].to_owned();
        self.consumed += length;
        TextSection { text, offset, position: self.token_position() }
    }

    /// Rewinds to the start of the given sections, which must be the ones taken last.
    pub fn put_back<'s>(&mut self, sections: impl DoubleEndedIterator<Item = &'s TextSection>) {
        for section in sections.rev() {
            let rest = self.chunk.split_off(self.consumed);
            if !rest.is_empty() {
                self.unread.push_front(rest);
            }
            self.chunk.clone_from(&section.text);
            self.consumed = 0;
            self.chunk_offset = section.offset;
            self.cursor = LineCursor::new(section.position);
        }
    }

    fn drop_consumed(&mut self) {
        self.cursor = LineCursor::new(self.cursor.advance(&self.chunk, self.consumed));
        self.chunk.drain(..self.consumed);
        self.chunk_offset += std::mem::take(&mut self.consumed);
    }

    /// Appends text to the chunk, and returns whether there was any. The cursor must be at the chunk's start.
    fn extend(&mut self) -> bool {
        if let Some(text) = self.unread.pop_front() {
            self.chunk.push_str(&text);
            return true;
        }
        let length = self.chunk.len();
        while self.chunk.len() == length && self.violation.is_none() && !self.decoder.is_finished {
            self.violation = self.decoder.next_chunk(&mut self.source, &mut self.decoded).err();
            if self.chunk.is_empty() {
                std::mem::swap(&mut self.chunk, &mut self.decoded);
            } else {
                self.chunk.push_str(&self.decoded);
            }
            for &ChunkRepair { damage, first, count } in &self.decoder.repaired {
                self.repairs.note(damage, self.cursor.position.after(&self.chunk.as_bytes()[..length + first]), count);
            }
        }
        self.chunk.len() > length
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.saved_token_position = self.token_position();
        self.drop_consumed();
        // The slack allows for the markup around a value of the maximum length.
        if self.chunk_offset - self.token_offset > self.limits.value_bytes() + (1 << 20) {
            self.violation = Some(self.limits.value_too_long());
        } else if self.extend() {
            return Ok(());
        }
        if self.violation.is_some() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(()) }
    }
}

impl<R: Read> BufRead for TextInput<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed >= self.chunk.len() {
            self.refill()?;
        }
        Ok(&self.chunk.as_bytes()[self.consumed..])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: Read> Read for TextInput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}
