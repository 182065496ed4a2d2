//! The text that quick-xml reads. It adds what quick-xml lacks: lines, columns and a cap on a token.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::cursor::Cursor;
use super::decode::{Decoder, Mended};
use super::{ReadOptions, Repairs};
use crate::limits::Limits;
use crate::problem::{Position, Violation};

/// A part of the text, and where it starts.
pub struct Stretch {
    pub text: String,
    offset: usize,
    position: Position,
}

pub struct Input<R> {
    decoder: Decoder<R>,
    limits: Limits,
    chunk: String,
    /// How much of the chunk has been consumed, and how much text came before the chunk.
    consumed: usize,
    before: usize,
    cursor: Cursor,
    /// Text that follows the chunk, and has been decoded already.
    unread: VecDeque<String>,
    /// The buffer that the decoder writes to.
    decoded: String,
    /// Where the current token starts in the whole text, and its position if that was in an earlier chunk.
    token: (usize, Position),
    /// What is wrong just past the end of all that has been decoded.
    fault: Option<Violation>,
    pub repairs: Repairs,
}

impl Input<io::Empty> {
    /// Its offsets count from the start of the stretch.
    pub fn of_stretch(stretch: &Stretch, options: &ReadOptions) -> Self {
        Self { chunk: stretch.text.clone(), cursor: Cursor::new(stretch.position), ..Self::new(io::empty(), options) }
    }
}

impl<R: Read> Input<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        Self {
            decoder: Decoder::new(source, options),
            limits: options.limits,
            chunk: String::new(),
            consumed: 0,
            before: 0,
            cursor: Cursor::new(Position::START),
            unread: VecDeque::new(),
            decoded: String::new(),
            token: (0, Position::START),
            fault: None,
            repairs: Repairs::default(),
        }
    }

    /// Notes that a token starts here, and returns how much text came before it.
    #[inline]
    pub fn start_token(&mut self) -> usize {
        self.token.0 = self.before + self.consumed;
        self.token.0
    }

    #[inline]
    pub fn token_position(&mut self) -> Position {
        match self.token.0.checked_sub(self.before) {
            Some(index) => self.cursor.advance(&self.chunk, index),
            None => self.token.1,
        }
    }

    /// The fault behind the last I/O error.
    pub fn fault(&mut self) -> Option<(Violation, Position)> {
        let fault = self.fault.take()?;
        let position = if fault.rule == "limit" { self.token.1 } else { self.cursor.position };
        Some((fault, position))
    }

    pub fn is_exhausted(&mut self) -> bool {
        self.fill_buf().is_ok_and(<[u8]>::is_empty)
    }

    /// The text that has been decoded but not consumed.
    #[inline]
    pub fn ahead(&self) -> &str {
        &self.chunk[self.consumed..]
    }

    /// Consumes a token of so many bytes, which lie ahead. Returns them, and how much text came before.
    #[inline]
    pub fn take_token(&mut self, length: usize) -> (&str, usize) {
        let (offset, start) = (self.start_token(), self.consumed);
        self.consumed += length;
        (&self.chunk[start..self.consumed], offset)
    }

    #[inline]
    pub fn next_position(&mut self) -> Position {
        self.cursor.advance(&self.chunk, self.consumed)
    }

    /// Makes [`Self::ahead`] longer. `false` at the end of the stream, or at a fault.
    pub fn look_further(&mut self) -> bool {
        self.drop_consumed();
        self.extend()
    }

    /// Consumes so many bytes between two tokens.
    pub fn take_text(&mut self, length: usize) -> Stretch {
        let offset = self.start_token();
        let text = self.ahead()[..length].to_owned();
        self.consumed += length;
        Stretch { text, offset, position: self.token_position() }
    }

    /// Goes back to the first of the stretches that were taken last.
    pub fn put_back<'s>(&mut self, stretches: impl DoubleEndedIterator<Item = &'s Stretch>) {
        for stretch in stretches.rev() {
            let rest = self.chunk.split_off(self.consumed);
            if !rest.is_empty() {
                self.unread.push_front(rest);
            }
            self.chunk.clone_from(&stretch.text);
            (self.consumed, self.before, self.cursor) = (0, stretch.offset, Cursor::new(stretch.position));
        }
    }

    fn drop_consumed(&mut self) {
        self.cursor = Cursor::new(self.cursor.advance(&self.chunk, self.consumed));
        self.chunk.drain(..self.consumed);
        self.before += std::mem::take(&mut self.consumed);
    }

    /// Adds to the chunk, at whose start the cursor stands. Returns whether there was anything to add.
    fn extend(&mut self) -> bool {
        if let Some(text) = self.unread.pop_front() {
            self.chunk.push_str(&text);
            return true;
        }
        let length = self.chunk.len();
        while self.chunk.len() == length && self.fault.is_none() && !self.decoder.is_finished() {
            self.fault = self.decoder.next_chunk(&mut self.decoded).err();
            if self.chunk.is_empty() {
                std::mem::swap(&mut self.chunk, &mut self.decoded);
            } else {
                self.chunk.push_str(&self.decoded);
            }
            for &Mended { damage, first, count } in &self.decoder.mended {
                self.repairs.note(damage, self.cursor.position.after(&self.chunk.as_bytes()[..length + first]), count);
            }
        }
        self.chunk.len() > length
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.token.1 = self.token_position();
        self.drop_consumed();
        // The slack is for the markup around a value of the greatest length.
        if self.before - self.token.0 > self.limits.value_bytes() + (1 << 20) {
            self.fault = Some(self.limits.value_too_long());
        } else if self.extend() {
            return Ok(());
        }
        if self.fault.is_some() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(()) }
    }
}

impl<R: Read> BufRead for Input<R> {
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

impl<R: Read> Read for Input<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}
