//! Reads the names, symbols and literals of an expression.

use super::{Number, XPathError};
use crate::problem::Quoted;
use crate::read::xml::lexical;

/// Unsupported XPath syntax, each with advice on what to write instead, if there is any.
const UNSUPPORTED: [(&str, &str); 22] = [
    ("$", ""),
    ("(:", ""),
    ("=>", "; call the function with its argument"),
    ("<<", ""),
    (">>", ""),
    ("!", "; / applies a function to each node"),
    ("mod", ""),
    ("idiv", ""),
    ("to", ""),
    ("eq", "; write ="),
    ("ne", "; write !="),
    ("lt", "; write <"),
    ("le", "; write <="),
    ("gt", "; write >"),
    ("ge", "; write >="),
    ("is", ""),
    ("union", "; write |"),
    ("intersect", ""),
    ("except", ""),
    ("instance", ""),
    ("cast", "; give the column a type"),
    ("castable", ""),
];

pub struct Lexer<'a> {
    text: &'a str,
    /// The remaining input, which never starts with white space.
    pub rest: &'a str,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text.trim_start() }
    }

    pub fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    pub fn skip(&mut self, symbol: &str) -> bool {
        let is_next = self.rest.starts_with(symbol);
        self.advance(if is_next { symbol.len() } else { 0 });
        is_next
    }

    pub fn expect(&mut self, symbol: &str) -> Result<(), XPathError> {
        if self.skip(symbol) { Ok(()) } else { Err(self.unexpected(&Quoted(symbol).to_string())) }
    }

    /// The next colon-free name, or the empty string.
    pub fn word(&self) -> &'a str {
        leading_name(self.rest)
    }

    /// The input after the next word.
    pub fn after_word(&self) -> &'a str {
        self.rest[self.word().len()..].trim_start()
    }

    /// The name before a `(`, with any prefix, if one comes next. It is empty before a bare `(`.
    pub fn function_name(&self) -> Option<&'a str> {
        let first = self.word();
        let local = self.rest[first.len()..].strip_prefix(':').map(leading_name).filter(|local| !local.is_empty());
        let (name, after) = self.rest.split_at(first.len() + local.map_or(0, |local| 1 + local.len()));
        after.trim_start().starts_with('(').then_some(name)
    }

    pub fn skip_word(&mut self, word: &str) -> bool {
        self.word() == word && self.skip(word)
    }

    /// Reads a name or `*`, with its optional prefix.
    pub fn qualified_name(&mut self) -> Option<(Option<&'a str>, &'a str)> {
        let name_or_star = |text: &'a str| if text.starts_with('*') { "*" } else { leading_name(text) };
        let first = Some(name_or_star(self.rest)).filter(|first| !first.is_empty())?;
        match self.rest[first.len()..].strip_prefix(':').map(name_or_star).filter(|local| !local.is_empty()) {
            Some(local) => {
                self.advance(first.len() + 1 + local.len());
                Some((Some(first), local))
            }
            None => {
                self.advance(first.len());
                Some((None, first))
            }
        }
    }

    /// Reads a string literal, in which the quote character is escaped by doubling.
    pub fn string(&mut self) -> Result<Option<String>, XPathError> {
        let Some(quote) = self.rest.chars().next().filter(|quote| matches!(quote, '\'' | '"')) else { return Ok(None) };
        let mut rest = self.rest;
        let mut pieces = Vec::new();
        while let Some(inner) = rest.strip_prefix(quote) {
            let unclosed = || XPathError::new(self.offset(), "a quote is never closed");
            let piece;
            (piece, rest) = inner.split_once(quote).ok_or_else(unclosed)?;
            pieces.push(piece);
        }
        self.rest = rest.trim_start();
        Ok(Some(pieces.join(&quote.to_string())))
    }

    pub fn number(&mut self) -> Result<Option<Number>, XPathError> {
        if !self.rest.strip_prefix('.').unwrap_or(self.rest).starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(None);
        }
        let bytes = self.rest.as_bytes();
        let is_part = |&index: &usize| match bytes[index] {
            b'+' | b'-' => matches!(bytes[index - 1], b'e' | b'E'),
            byte => byte.is_ascii_alphanumeric() || byte == b'.',
        };
        let written = &self.rest[..(0..bytes.len()).take_while(is_part).count()];
        let error = || XPathError::new(self.offset(), format!("{} is neither a number nor a name", Quoted(written)));
        let number = Number::parse(written).ok_or_else(error)?;
        self.advance(written.len());
        Ok(Some(number))
    }

    pub fn unexpected(&self, expected: &str) -> XPathError {
        let is_next =
            |token: &str| if lexical::is_ncname(token) { self.word() == token } else { self.rest.starts_with(token) };
        let reason = match UNSUPPORTED.iter().find(|(token, _)| is_next(token)) {
            Some((token, advice)) => format!("{} is not supported{advice}", Quoted(token)),
            None if self.rest.is_empty() => format!("{expected} is expected at the end"),
            None => format!("{expected} is expected, not {}", Quoted(self.rest)),
        };
        XPathError::new(self.offset(), reason)
    }
}

fn leading_name(text: &str) -> &str {
    let is_part = |c: char| c != ':' && lexical::is_nmtoken(c.encode_utf8(&mut [0; 4]));
    let name = &text[..text.find(|c| !is_part(c)).unwrap_or(text.len())];
    if lexical::is_ncname(name) { name } else { "" }
}
