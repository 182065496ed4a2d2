//! Row checksums. They are a stored format, described in `docs/reference/tables.md`, and must never change.

use std::hash::{Hash, Hasher};
use std::io::Write;

use rustc_hash::FxHasher;

use super::Value;

/// Values longer than this are hashed in place instead of being copied to the buffer.
const MAX_BUFFERED_BYTES: usize = 16 << 10;

/// The first half of a checksum.
pub type Digest = [u8; 16];

pub fn digest(checksum: [u8; 32]) -> Digest {
    std::array::from_fn(|index| checksum[index])
}

#[derive(Debug, Default)]
pub struct Checksum {
    buffer: Vec<u8>,
    /// The most recently hashed bytes and their checksum, cached because consecutive rows often share a scope.
    latest: Option<(Vec<u8>, [u8; 32])>,
}

impl Checksum {
    /// `columns` must be sorted by the bytes of their names.
    pub fn of<'a>(&mut self, columns: impl Iterator<Item = (&'a str, Value<'a>)>) -> [u8; 32] {
        self.buffer.clear();
        let mut hasher: Option<Box<blake3::Hasher>> = None;
        for (name, value) in columns.filter(|(_, value)| !value.is_null()) {
            self.append(Value::Text(name));
            if value.size() <= MAX_BUFFERED_BYTES {
                self.append(value);
            } else {
                self.hash_long(value, hasher.get_or_insert_default());
            }
        }
        match hasher {
            Some(mut hasher) => hasher.update(&self.buffer).finalize().into(),
            None => self.hash_buffer(),
        }
    }

    /// A faster, non-cryptographic hash that only tells that two rows differ. This hash is never stored.
    /// `prefix` keeps apart the rows of different owners.
    #[inline]
    pub fn quick_hash<'a>(&mut self, prefix: impl Hash, columns: impl Iterator<Item = Value<'a>>) -> u64 {
        let mut hasher = FxHasher::default();
        prefix.hash(&mut hasher);
        for value in columns {
            match value {
                Value::Null => hasher.write_u8(1),
                Value::Text(text) => hasher.write(text.as_bytes()),
                Value::Integer(number) => hasher.write(itoa::Buffer::new().format(number).as_bytes()),
                other => {
                    self.buffer.clear();
                    self.append_formatted(other);
                    hasher.write(&self.buffer[8..]);
                }
            }
        }
        hasher.finish()
    }

    fn hash_buffer(&mut self) -> [u8; 32] {
        let (latest_bytes, checksum) = match &mut self.latest {
            Some((bytes, checksum)) if *bytes == self.buffer => return *checksum,
            latest => latest.get_or_insert_default(),
        };
        *checksum = blake3::hash(&self.buffer).into();
        std::mem::swap(latest_bytes, &mut self.buffer);
        *checksum
    }

    #[inline(always)]
    fn append(&mut self, value: Value<'_>) {
        match value {
            Value::Text(text) => self.append_text(text),
            Value::Integer(number) => self.append_text(itoa::Buffer::new().format(number)),
            other => self.append_formatted(other),
        }
    }

    #[inline]
    fn append_text(&mut self, text: &str) {
        self.buffer.extend_from_slice(&(text.len() as u64).to_le_bytes());
        self.buffer.extend_from_slice(text.as_bytes());
    }

    fn append_formatted(&mut self, value: Value<'_>) {
        self.buffer.extend_from_slice(&[0; 8]);
        let start = self.buffer.len();
        match value {
            Value::Decimal(number) => {
                number.pieces().iter().for_each(|piece| self.buffer.extend_from_slice(piece.as_bytes()))
            }
            other => write!(self.buffer, "{other}").expect("writing to a vector cannot fail"),
        }
        let length = (self.buffer.len() - start) as u64;
        self.buffer[start - 8..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Flushes the buffer to `hasher`, then hashes a long text or binary value.
    #[cold]
    fn hash_long(&mut self, value: Value<'_>, hasher: &mut blake3::Hasher) {
        hasher.update(&self.buffer);
        self.buffer.clear();
        let Value::Bytes(bytes) = value else {
            let text = value.as_text().unwrap_or_default();
            hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
            return;
        };
        hasher.update(&(2 * bytes.len() as u64).to_le_bytes());
        for piece in bytes.chunks(MAX_BUFFERED_BYTES) {
            hasher.update(Value::Bytes(piece).to_string().as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Decimal;

    fn hex(columns: &[(&str, Value)]) -> String {
        Value::Bytes(&Checksum::default().of(columns.iter().copied())).to_string()
    }

    #[test]
    fn pinned_vectors() {
        let decimal = Value::Decimal(Decimal::parse("09.90").unwrap());
        let typed = [
            ("day", Value::Date(20_513)),
            ("paid", Value::Boolean(true)),
            ("price", decimal),
            ("qty", Value::Integer(-3)),
            ("ratio", Value::Double(0.5)),
            ("sent", Value::Timestamp(1_772_359_200_250_000)),
        ];
        assert_eq!(hex(&[]), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
        assert_eq!(
            hex(&[("city", "Zürich".into()), ("state", Value::Null), ("street", "".into())]),
            "4f0c6c8cce75e66537fb5a981582b2fdbb78f6f66da6baf9ac507b489f0cc923"
        );
        assert_eq!(hex(&typed), "32a71f4fefd8cd251c74cdaef0f7c3c7d39f95c757fa55c03f13a8473d533683");
    }

    #[test]
    fn long_values_follow_the_same_format() {
        let text = "é".repeat(MAX_BUFFERED_BYTES);
        let bytes = vec![0xAB; 3 * MAX_BUFFERED_BYTES];
        let mut plain = Vec::new();
        for piece in ["a", &text, "b", &"ab".repeat(bytes.len()), "c", "1"] {
            plain.extend((piece.len() as u64).to_le_bytes());
            plain.extend(piece.as_bytes());
        }
        let columns = [("a", Value::Text(&text)), ("b", Value::Bytes(&bytes)), ("c", Value::Integer(1))];
        assert_eq!(hex(&columns), blake3::hash(&plain).to_hex().as_str());
    }

    #[test]
    fn an_integer_equals_the_same_decimal_and_value_boundaries_matter() {
        assert_eq!(hex(&[("n", Value::Integer(7))]), hex(&[("n", Value::Decimal(Decimal::parse("7.00").unwrap()))]));
        assert_ne!(hex(&[("a", "xb".into()), ("b", "".into())]), hex(&[("a", "x".into()), ("b", "b".into())]));
    }
}
