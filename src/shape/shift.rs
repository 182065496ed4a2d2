//! Translates the numbers that a fork has assigned into the numbers that a single thread would have assigned.

/// An offset for ids, keys or record ordinals, all of which increase through a file.
#[derive(Debug, Clone, Copy)]
pub struct Shift {
    /// The first number that the fork has assigned. Lower numbers belong to the elements around its piece.
    first: i64,
    by: i64,
}

impl Shift {
    /// The fork's number `first` becomes `actual`.
    pub fn new(first: i64, actual: i64) -> Self {
        Self { first, by: actual - first }
    }

    #[inline]
    pub fn apply(self, number: i64) -> i64 {
        if number >= self.first { number + self.by } else { number }
    }

    #[inline]
    pub fn ordinal(self, ordinal: u64) -> u64 {
        self.apply(ordinal.cast_signed()).cast_unsigned()
    }
}
