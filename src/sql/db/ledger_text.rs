//! Escapes the characters that the database's encoding lacks, so that the ledger can record any failure.
//! Such a character is stored in the form `\u20ac`, which JSON reads as the character itself.

use std::collections::{BTreeSet, HashSet};

use super::Db;
use crate::error::Result;
use crate::sql::Literal;
use crate::value::{Repertoire, Rows};

impl Db {
    /// Returns `None` if the rows can be stored as they are.
    pub(super) fn escape_rows_for_ledger(&mut self, rows: &Rows) -> Result<Option<Rows>> {
        let values = || rows.iter().flat_map(|row| (0..row.width()).map(move |column| row.get(column)));
        let unsupported = self.unsupported_characters(values().filter_map(|value| value.as_text()))?;
        if unsupported.is_empty() {
            return Ok(None);
        }
        let mut escaped = Rows::new(rows.width());
        for value in values() {
            match value.as_text() {
                Some(text) => escaped.push(escape(text, &unsupported).as_str().into()),
                None => escaped.push(value),
            }
        }
        Ok(Some(escaped))
    }

    /// A text in the form in which the ledger stores it.
    pub fn escape_for_ledger(&mut self, text: &str) -> Result<String> {
        Ok(escape(text, &self.unsupported_characters([text].into_iter())?))
    }

    fn unsupported_characters<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Result<HashSet<char>> {
        let repertoire = self.capacity().repertoire;
        if matches!(repertoire, Repertoire::Unicode | Repertoire::Bytes) {
            return Ok(HashSet::new());
        }
        let mut unsupported = HashSet::new();
        for c in texts.flat_map(str::chars).filter(|c| !c.is_ascii()).collect::<BTreeSet<char>>() {
            // Only the server knows its encoding for certain.
            let probe = [sql!("SELECT {}", Literal(&c.to_string()))];
            if !repertoire.may_hold(c) || self.transaction(|db| db.try_execute_all(&probe))?.is_some() {
                unsupported.insert(c);
            }
        }
        Ok(unsupported)
    }
}

fn escape(text: &str, unsupported: &HashSet<char>) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if unsupported.contains(&c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
