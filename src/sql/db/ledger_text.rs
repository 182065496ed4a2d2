//! The ledger must be able to record any failure, also in a database whose encoding lacks a character of the message.
//! Such a character is stored as `\u20ac`, which within JSON is the character itself.

use std::collections::{BTreeSet, HashSet};

use super::Db;
use crate::error::Result;
use crate::sql::text_literal;
use crate::value::{Repertoire, Rows};

impl Db {
    /// `None` if the rows can be stored as they are.
    pub(super) fn escaped_for_ledger(&mut self, rows: &Rows, width: usize) -> Result<Option<Rows>> {
        let values = || rows.iter().flat_map(|row| (0..width).map(move |column| row.get(column)));
        let lacking = self.lacking(values().filter_map(|value| value.as_text()))?;
        if lacking.is_empty() {
            return Ok(None);
        }
        let mut escaped = Rows::new(width);
        for value in values() {
            match value.as_text() {
                Some(text) => escaped.push(escape(text, &lacking).as_str().into()),
                None => escaped.push(value),
            }
        }
        Ok(Some(escaped))
    }

    /// A text as the ledger gives it back.
    pub fn as_in_ledger(&mut self, text: &str) -> Result<String> {
        Ok(escape(text, &self.lacking([text].into_iter())?))
    }

    fn lacking<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Result<HashSet<char>> {
        let repertoire = self.capacity().repertoire;
        if matches!(repertoire, Repertoire::Unicode | Repertoire::Bytes) {
            return Ok(HashSet::new());
        }
        let mut lacking = HashSet::new();
        for c in texts.flat_map(str::chars).filter(|c| !c.is_ascii()).collect::<BTreeSet<char>>() {
            // Only the server knows its encoding for certain.
            let probe = [format!("SELECT {}", text_literal(&c.to_string()))];
            if !repertoire.may_hold(c) || self.transaction(|db| db.attempt(&probe))?.is_some() {
                lacking.insert(c);
            }
        }
        Ok(lacking)
    }
}

fn escape(text: &str, lacking: &HashSet<char>) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if lacking.contains(&c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
