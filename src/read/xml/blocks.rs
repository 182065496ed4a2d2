//! Searches text for classes of bytes, sixteen bytes at a time.

use wide::u8x16;

/// Sixteen bytes of text. Each test returns the matching bytes as all ones.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

impl Block {
    pub const BYTES: usize = 16;

    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        Some(Self(u8x16::from_array(text.get(start..start + Self::BYTES)?.try_into().ok()?)))
    }

    /// Whether the bytes that `mask` has a bit for are those of `other`.
    #[inline(always)]
    pub fn agrees_with(self, other: [u8; Self::BYTES], mask: u32) -> bool {
        self.0.simd_eq(u8x16::from_array(other)).to_bitmask() & mask == mask
    }

    #[inline(always)]
    pub fn equal(self, byte: u8) -> u8x16 {
        self.0.simd_eq(u8x16::splat(byte))
    }

    #[inline(always)]
    pub fn between(self, first: u8, last: u8) -> u8x16 {
        (self.0 - u8x16::splat(first)).simd_le(u8x16::splat(last - first))
    }

    #[inline(always)]
    pub fn tabs_and_line_ends(self) -> u8x16 {
        self.between(b'\t', b'\n') | self.equal(b'\r')
    }

    /// Sets only the top bit of each matching byte, which is all that [`find`] looks at.
    #[inline(always)]
    pub fn non_ascii(self) -> u8x16 {
        self.0
    }

    /// The ASCII characters that a name may hold, except the colon.
    #[inline(always)]
    pub fn name_bytes(self) -> u8x16 {
        let letters = Self(self.0 | u8x16::splat(b'a' - b'A')).between(b'a', b'z');
        letters | self.between(b'0', b'9') | self.between(b'-', b'.') | self.equal(b'_')
    }
}

/// The index of the first byte from `start` on that passes `test`. The last few bytes of `text` may be missed, since
/// only whole blocks are searched.
#[inline(always)]
pub fn find(text: &[u8], mut start: usize, test: impl Fn(Block) -> u8x16) -> Option<usize> {
    loop {
        match test(Block::at(text, start)?).to_bitmask() {
            0 => start += Block::BYTES,
            found => return Some(start + found.trailing_zeros() as usize),
        }
    }
}
