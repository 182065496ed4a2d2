//! The characters that a database's text can hold.

use encoding_rs::Encoding;

use crate::problem::{Quoted, Violation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repertoire {
    Unicode,
    /// PostgreSQL's `SQL_ASCII`, which accepts any character but counts lengths in bytes.
    Bytes,
    Latin1,
    /// Any other encoding, with a superset of it if one is known.
    Legacy(Option<&'static Encoding>),
}

impl Repertoire {
    /// Returns `false` only if the character certainly cannot be stored.
    pub fn may_hold(self, c: char) -> bool {
        match self {
            Self::Unicode | Self::Bytes | Self::Legacy(None) => true,
            Self::Latin1 => c <= '\u{FF}',
            Self::Legacy(Some(encoding)) => c <= '\u{9F}' || !encoding.encode(c.encode_utf8(&mut [0; 4])).2,
        }
    }

    /// `max_length` is the column's declared length, if it has one.
    #[cold]
    pub fn check(self, text: &str, max_length: Option<u32>) -> Result<(), Violation> {
        let reason = match (text.chars().find(|&c| !self.may_hold(c)), max_length) {
            (Some(c), _) => format!("has the character U+{:04X}, which the database's encoding lacks", u32::from(c)),
            (_, Some(max_length)) if self == Self::Bytes && !text.is_ascii() && text.len() > max_length as usize => {
                format!(
                    "has {} bytes; the column holds {max_length}, since a SQL_ASCII database counts bytes",
                    text.len()
                )
            }
            _ => return Ok(()),
        };
        let violation = Violation::new("fit", format!("{} {reason}", Quoted(text)));
        Err(violation.hint("a database that is created with ENCODING 'UTF8' holds every character"))
    }
}
