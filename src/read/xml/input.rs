//! The text that quick-xml reads. It adds what quick-xml lacks: lines, columns and a cap on a token.

use std::io::{self, BufRead, Read};

use super::decode::{Decoder, Mended};
use super::{ReadOptions, Repairs};
use crate::limits::Limits;
use crate::problem::{Position, Violation};

pub struct Input<R> {
    decoder: Decoder<R>,
    limits: Limits,
    chunk: String,
    /// How much of the chunk has been consumed, and how much text came before the chunk.
    consumed: usize,
    before: usize,
    /// An index into the chunk whose position is known. It only moves forward.
    cursor: (usize, Position),
    /// Where the current token starts in the whole text, and its position if that was in an earlier chunk.
    token: (usize, Position),
    /// What is wrong just past the end of the chunk.
    fault: Option<Violation>,
    pub repairs: Repairs,
}

impl<R: Read> Input<R> {
    pub fn new(source: R, options: &ReadOptions) -> Self {
        Self {
            decoder: Decoder::new(source, options),
            limits: options.limits,
            chunk: String::new(),
            consumed: 0,
            before: 0,
            cursor: (0, Position::START),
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
            Some(index) => self.advance(index),
            None => self.token.1,
        }
    }

    /// The fault behind the last I/O error.
    pub fn fault(&mut self) -> Option<(Violation, Position)> {
        let fault = self.fault.take()?;
        let position = if fault.rule == "limit" { self.token.1 } else { self.cursor.1 };
        Some((fault, position))
    }

    #[inline]
    fn advance(&mut self, to: usize) -> Position {
        let (from, position) = self.cursor;
        self.cursor = (to, position.after(self.chunk.as_bytes().get(from..to).unwrap_or_default()));
        self.cursor.1
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.token.1 = self.token_position();
        self.cursor = (0, self.advance(self.chunk.len()));
        self.before += self.chunk.len();
        self.consumed = 0;
        self.chunk.clear();
        // The slack is for the markup around a value of the greatest length.
        if self.before - self.token.0 > self.limits.value_bytes() + (1 << 20) {
            self.fault = Some(self.limits.value_too_long());
        }
        while self.chunk.is_empty() && self.fault.is_none() && !self.decoder.is_finished() {
            self.fault = self.decoder.next_chunk(&mut self.chunk).err();
            for &Mended { damage, first, count } in &self.decoder.mended {
                self.repairs.note(damage, self.cursor.1.after(&self.chunk.as_bytes()[..first]), count);
            }
        }
        match self.fault {
            Some(_) if self.chunk.is_empty() => Err(io::ErrorKind::InvalidData.into()),
            _ => Ok(()),
        }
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
