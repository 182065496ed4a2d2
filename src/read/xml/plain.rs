//! A lexer for the plain tokens that make up most of a feed: text, references, and tags with ASCII names.
//!
//! It gives up on anything else, on a token that is malformed, and near the end of the buffered text. quick-xml then
//! reads that token.

use std::ops::Range;

use super::blocks::find;
use super::lexical::{is_space, starts_ascii_name};
use crate::problem::Position;

/// The indexes of a qualified name's parts.
#[derive(Clone, Copy)]
struct NameSpan {
    /// Equals the name's start if there is no prefix.
    local_start: usize,
    end: usize,
}

/// An attribute's location in the text after the `<` of its tag.
pub struct LexedAttribute {
    pub name: Range<usize>,
    pub prefix_length: usize,
    pub value: Range<usize>,
    /// The value has no reference, tab or line end, and so stands for itself.
    pub is_literal: bool,
}

/// A start tag, or the tag of an empty element.
pub struct StartTag<'t> {
    /// The text between `<` and the `>` or `/>`.
    pub raw: &'t str,
    pub qname: &'t str,
    pub prefix: &'t str,
    pub local: &'t str,
    pub is_empty: bool,
    pub position: Position,
}

/// The rest of an element that has nothing but text.
pub struct LeafContent<'t> {
    pub text: &'t str,
    /// The offset of the end tag.
    pub end_offset: usize,
}

pub enum TextRun<'t> {
    /// A line end, and the indentation after it.
    Indent(&'t str),
    Other(&'t str),
}

/// Each method for a token either consumes that token, or returns `None` and changes nothing.
pub struct PlainLexer<'t> {
    text: &'t str,
    /// The offset of `text` in the whole text.
    base: usize,
    /// The number of bytes consumed.
    pub index: usize,
    pub position: Position,
}

impl<'t> PlainLexer<'t> {
    pub fn new(text: &'t str, offset: usize, position: Position) -> Self {
        Self { text, base: offset, index: 0, position }
    }

    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.base + self.index
    }

    /// The text that has been consumed since `index` was `start`.
    #[inline(always)]
    pub fn since(&self, start: usize) -> &'t str {
        self.text.get(start..self.index).unwrap_or_default()
    }

    /// The next two bytes, which tell the kind of the token.
    #[inline(always)]
    pub fn peek(&self) -> Option<[u8; 2]> {
        self.bytes().get(self.index..self.index + 2)?.try_into().ok()
    }

    #[inline(always)]
    fn bytes(&self) -> &'t [u8] {
        self.text.as_bytes()
    }

    #[inline(always)]
    fn byte(&self, index: usize) -> Option<u8> {
        self.bytes().get(index).copied()
    }

    /// Consumes the text up to `end`. If it `is_narrow`, it is ASCII and has no line end.
    #[inline(always)]
    fn advance(&mut self, end: usize, is_narrow: bool) {
        if is_narrow {
            self.position.column += (end - self.index) as u64;
        } else {
            self.position = self.position.after(&self.bytes()[self.index..end]);
        }
        self.index = end;
    }

    /// Text up to the next tag or reference.
    #[inline(always)]
    pub fn text_run(&mut self) -> Option<TextRun<'t>> {
        let start = self.index;
        if self.byte(start)? == b'\n' {
            let end = find(self.bytes(), start + 1, |block| !(block.equal(b' ') | block.equal(b'\t')))?;
            if self.byte(end)? == b'<' {
                self.position = Position { line: self.position.line + 1, column: (end - start) as u64 };
                self.index = end;
                return Some(TextRun::Indent(&self.text[start..end]));
            }
        }
        let (end, is_narrow) = self.text_end()?;
        self.advance(end, is_narrow);
        Some(TextRun::Other(&self.text[start..end]))
    }

    /// The index of the next tag or reference, and whether the text before it is narrow.
    #[inline(always)]
    fn text_end(&self) -> Option<(usize, bool)> {
        let bytes = self.bytes();
        let mut end = find(bytes, self.index, |block| {
            block.equal(b'<') | block.equal(b'&') | block.equal(b'>') | block.equal(b'\n') | block.non_ascii()
        })?;
        let is_narrow = matches!(self.byte(end)?, b'<' | b'&');
        while !matches!(self.byte(end)?, b'<' | b'&') {
            if bytes[self.index..=end].ends_with(b"]]>") {
                return None;
            }
            end = find(bytes, end + 1, |block| block.equal(b'<') | block.equal(b'&') | block.equal(b'>'))?;
        }
        Some((end, is_narrow))
    }

    /// Returns what stands between `&` and `;`.
    #[inline(always)]
    pub fn reference(&mut self) -> Option<&'t str> {
        let start = self.index + 1;
        let end = find(self.bytes(), start, |block| !(block.name_bytes() | block.equal(b'#')))?;
        if self.byte(end)? != b';' {
            return None;
        }
        self.advance(end + 1, true);
        Some(&self.text[start..end])
    }

    /// The end tag of the element with this ASCII name. Returns the name.
    #[inline(always)]
    pub fn end_tag(&mut self, qname: &[u8]) -> Option<&'t str> {
        let start = self.index;
        let end = self.end_of_end_tag(start, qname)?;
        self.advance(end, true);
        self.text.get(start + 2..end - 1)
    }

    #[inline(always)]
    fn end_of_end_tag(&self, start: usize, qname: &[u8]) -> Option<usize> {
        let end = start + qname.len() + "</>".len();
        matches!(self.bytes().get(start..end)?, [b'<', b'/', name @ .., b'>'] if name == qname).then_some(end)
    }

    /// The text and the end tag of the element that has just started.
    #[inline(always)]
    pub fn leaf_content(&mut self, qname: &str) -> Option<LeafContent<'t>> {
        let start = self.index;
        // Such an element most likely has children.
        if self.byte(start)? == b'\n' {
            return None;
        }
        let (text_end, is_narrow) = self.text_end()?;
        let end = self.end_of_end_tag(text_end, qname.as_bytes())?;
        self.advance(end, is_narrow);
        Some(LeafContent { text: &self.text[start..text_end], end_offset: self.base + text_end })
    }

    /// Replaces `attributes` with those of the tag.
    #[inline(always)]
    pub fn start_tag(&mut self, attributes: &mut Vec<LexedAttribute>) -> Option<StartTag<'t>> {
        let start = self.index + 1;
        let name = self.name(start)?;
        attributes.clear();
        let (raw_end, is_narrow) =
            if self.byte(name.end)? == b'>' { (name.end, true) } else { self.attributes(name.end, attributes)? };
        let is_empty = self.byte(raw_end)? == b'/';
        let raw = &self.text[start..raw_end];
        let qname = &raw[..name.end - start];
        let (prefix, local) = match name.local_start - start {
            0 => ("", qname),
            length => (&qname[..length - 1], &qname[length..]),
        };
        let position = self.position;
        self.advance(raw_end + 1 + usize::from(is_empty), is_narrow);
        Some(StartTag { raw, qname, prefix, local, is_empty, position })
    }

    #[inline(always)]
    fn name(&self, start: usize) -> Option<NameSpan> {
        let part_end = |start: usize| {
            let end = find(self.bytes(), start, |block| !block.name_bytes())?;
            starts_ascii_name(self.byte(start)?).then_some(end)
        };
        let end = part_end(start)?;
        if self.byte(end)? == b':' {
            Some(NameSpan { local_start: end + 1, end: part_end(end + 1)? })
        } else {
            Some(NameSpan { local_start: start, end })
        }
    }

    /// Reads from the end of a tag's name. Returns the index of the `>` or `/>`, and whether the tag is narrow.
    fn attributes(&self, mut index: usize, found: &mut Vec<LexedAttribute>) -> Option<(usize, bool)> {
        let bytes = self.bytes();
        let raw_start = self.index + 1;
        let mut is_narrow = true;
        loop {
            let previous_end = index;
            while is_space(self.byte(index)?) {
                is_narrow &= self.byte(index)? != b'\n';
                index += 1;
            }
            match self.byte(index)? {
                b'>' => return Some((index, is_narrow)),
                b'/' => return (self.byte(index + 1)? == b'>').then_some((index, is_narrow)),
                _ if index == previous_end => return None,
                _ => {}
            }
            let name = self.name(index)?;
            let &[b'=', quote @ (b'"' | b'\'')] = bytes.get(name.end..name.end + 2)? else { return None };
            let value_start = name.end + 2;
            let mut value_end = find(bytes, value_start, |block| {
                let markup = block.equal(quote) | block.equal(b'<') | block.equal(b'&');
                markup | block.between(b'\t', b'\r') | block.non_ascii()
            })?;
            let is_literal = self.byte(value_end)? == quote;
            if !is_literal {
                value_end =
                    find(bytes, value_end, |block| block.equal(quote) | block.equal(b'\n') | block.non_ascii())?;
                is_narrow &= self.byte(value_end)? == quote;
                value_end = find(bytes, value_end, |block| block.equal(quote))?;
            }
            found.push(LexedAttribute {
                name: index - raw_start..name.end - raw_start,
                prefix_length: (name.local_start - index).saturating_sub(1),
                value: value_start - raw_start..value_end - raw_start,
                is_literal,
            });
            index = value_end + 1;
        }
    }
}
