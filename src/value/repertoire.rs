//! The characters that a database's text can hold.

use encoding_rs::Encoding;

use crate::problem::{Quoted, Violation};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repertoire {
    Unicode,
    /// PostgreSQL's `SQL_ASCII` takes any character, but its lengths count bytes.
    Bytes,
    Latin1,
    /// With an encoding that has at least its characters, if one is known.
    Legacy(Option<&'static Encoding>),
}

impl Repertoire {
    /// `false` only if it certainly does not.
    pub fn may_hold(self, c: char) -> bool {
        match self {
            Self::Unicode | Self::Bytes | Self::Legacy(None) => true,
            Self::Latin1 => c <= '\u{FF}',
            Self::Legacy(Some(encoding)) => c <= '\u{9F}' || !encoding.encode(c.encode_utf8(&mut [0; 4])).2,
        }
    }

    /// `most` is the length of the column, if it has one.
    #[cold]
    pub fn check(self, text: &str, most: Option<u32>) -> Result<(), Violation> {
        let reason = match (text.chars().find(|&c| !self.may_hold(c)), most) {
            (Some(c), _) => format!("has the character U+{:04X}, which the database's encoding lacks", u32::from(c)),
            (_, Some(most)) if self == Self::Bytes && !text.is_ascii() && text.len() > most as usize => {
                format!("has {} bytes; the column holds {most}, since a SQL_ASCII database counts bytes", text.len())
            }
            _ => return Ok(()),
        };
        let violation = Violation::new("fit", format!("{} {reason}", Quoted(text)));
        Err(violation.hint("a database that is created with ENCODING 'UTF8' holds every character"))
    }
}
