//! A value in a batch of rows. Its text or bytes, if any, are in the batch's buffers.

use std::ops::Range;

/// The numbers are those of temporary files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum CellKind {
    Null = 0,
    Text = 1,
    Integer = 2,
    Decimal = 3,
    Double = 4,
    Boolean = 5,
    Date = 6,
    Timestamp = 7,
    Bytes = 8,
}

/// All kinds have the same layout, so that cells can be moved and packed without a branch on their kind.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cell {
    pub kind: CellKind,
    /// The bits of the value, or a range of a buffer: its start in the low half and its length in the high half.
    pub word: u64,
}

impl Cell {
    pub const NULL: Self = Self { kind: CellKind::Null, word: 0 };

    #[inline(always)]
    pub fn of_number(kind: CellKind, number: i64) -> Self {
        Self { kind, word: number.cast_unsigned() }
    }

    #[inline(always)]
    pub fn of_range(kind: CellKind, start: usize, length: usize) -> Self {
        Self { kind, word: start as u64 | (length as u64) << 32 }
    }

    #[inline(always)]
    pub fn number(self) -> i64 {
        self.word.cast_signed()
    }

    #[inline(always)]
    pub fn start(self) -> u32 {
        self.word as u32
    }

    #[inline(always)]
    pub fn length(self) -> u32 {
        (self.word >> 32) as u32
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start() as usize..self.start() as usize + self.length() as usize
    }
}
