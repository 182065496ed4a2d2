//! The checksum of a row. It is a stored format, described in `docs/tables.md`, and never changes.

use std::io::Write;

use super::Value;

#[derive(Debug, Default)]
pub struct Checksum {
    buffer: Vec<u8>,
}

impl Checksum {
    /// `columns` must come in the byte order of their names.
    pub fn of<'a>(&mut self, columns: impl Iterator<Item = (&'a str, Value<'a>)>) -> [u8; 32] {
        self.buffer.clear();
        for (name, value) in columns.filter(|(_, value)| !value.is_null()) {
            self.append(Value::Text(name));
            self.append(value);
        }
        blake3::hash(&self.buffer).into()
    }

    fn append(&mut self, value: Value<'_>) {
        let start = self.buffer.len() + 8;
        self.buffer.resize(start, 0);
        match value {
            Value::Text(text) => self.buffer.extend_from_slice(text.as_bytes()),
            // Writing to a vector cannot fail.
            other => drop(write!(self.buffer, "{other}")),
        }
        let length = (self.buffer.len() - start) as u64;
        self.buffer[start - 8..start].copy_from_slice(&length.to_le_bytes());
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
    fn an_integer_equals_the_same_decimal_and_values_cannot_slide() {
        assert_eq!(hex(&[("n", Value::Integer(7))]), hex(&[("n", Value::Decimal(Decimal::parse("7.00").unwrap()))]));
        assert_ne!(hex(&[("a", "xb".into()), ("b", "".into())]), hex(&[("a", "x".into()), ("b", "b".into())]));
    }
}
