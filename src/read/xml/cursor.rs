//! Converts increasing byte offsets in a text to lines and columns.

use crate::problem::Position;

/// Beyond this distance in bytes, searching backwards for the last line is faster than stepping.
const LONG_JUMP_BYTES: usize = 256;

#[derive(Debug, Clone, Copy)]
pub struct LineCursor {
    index: usize,
    pub position: Position,
    /// Up to this index, each byte is known to be one column.
    plain_end: usize,
}

impl LineCursor {
    /// Creates a cursor at the start of a text that begins at `position`.
    pub fn new(position: Position) -> Self {
        Self { index: 0, position, plain_end: 0 }
    }

    /// Moves to the byte index `to`, and returns its position.
    #[inline]
    pub fn advance(&mut self, text: &str, to: usize) -> Position {
        if to > self.plain_end {
            self.scan(text.as_bytes(), to);
        }
        self.position.column += (to - self.index) as u64;
        self.index = to;
        self.position
    }

    /// Moves past the last line end or multi-byte character before `to`.
    fn scan(&mut self, text: &[u8], to: usize) {
        if to - self.index > LONG_JUMP_BYTES {
            self.position = self.position.after(&text[self.index..to]);
            self.index = to;
            self.plain_end = to;
        }
        while to > self.plain_end {
            let wide = text[self.plain_end..to].iter().take_while(|byte| !byte.is_ascii()).count();
            let next = self.plain_end + wide.max(1);
            self.position.column += (self.plain_end - self.index) as u64;
            self.position = self.position.after(&text[self.plain_end..next]);
            self.index = next;
            self.plain_end = next + plain_length(&text[next..]);
        }
    }
}

/// A lower bound on the number of leading bytes that are ASCII and not a line end. Tests eight bytes at a time.
#[inline]
fn plain_length(text: &[u8]) -> usize {
    const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
    let (words, _) = text.as_chunks();
    for (index, &bytes) in words.iter().enumerate() {
        let word = u64::from_le_bytes(bytes);
        // A line end becomes zero, and so borrows into its top bit.
        let flagged = (word | (word ^ (EACH_BYTE * u64::from(b'\n'))).wrapping_sub(EACH_BYTE)) & (EACH_BYTE << 7);
        if flagged != 0 {
            return 8 * index + flagged.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len()
}
