//! Finds the lines and columns of rising places in a text.

use crate::problem::Position;

#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    index: usize,
    pub position: Position,
    /// Where the line ends, as far as the text was known when it began.
    line_end: usize,
    is_ascii: bool,
}

impl Cursor {
    /// At the start of a text that stands at `position`.
    pub fn new(position: Position) -> Self {
        Self { index: 0, position, line_end: 0, is_ascii: false }
    }

    /// The position of the byte with an index. The text may have grown since the last call.
    #[inline]
    pub fn advance(&mut self, text: &str, to: usize) -> Position {
        if to <= self.line_end && self.is_ascii {
            self.position.column += to.saturating_sub(self.index) as u64;
            self.index = to;
        } else {
            self.scan(text.as_bytes(), to);
        }
        self.position
    }

    fn scan(&mut self, text: &[u8], to: usize) {
        self.position = self.position.after(text.get(self.index..to).unwrap_or_default());
        self.index = to;
        if to > self.line_end {
            let rest = text.get(to..).unwrap_or_default();
            let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
            (self.line_end, self.is_ascii) = (to + line.len(), line.is_ascii());
        }
    }
}
