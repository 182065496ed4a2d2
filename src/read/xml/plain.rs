//! A lexer for the plain tokens that make up most of a feed: text, references, and tags whose names are ASCII or
//! expected.
//!
//! It gives up on anything else, on a token that is malformed, and near the end of the buffered text. quick-xml then
//! reads that token.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{Block, find};
use super::lexical::{is_space, starts_ascii_name};
use crate::problem::Position;

/// The qualified name of an element, in a form that is quick to compare with the text ahead.
#[derive(Debug, Clone, Default)]
pub struct TagName {
    qname: Arc<str>,
    local_start: usize,
    /// The first bytes of the name, and a bit for each of them.
    head: [u8; Block::BYTES],
    head_mask: u32,
    /// The name's bytes less its characters.
    extra_bytes: u64,
}

impl TagName {
    pub fn new(qname: &str, local: &str) -> Self {
        let length = qname.len().min(Block::BYTES);
        let mut head = [0; Block::BYTES];
        head[..length].copy_from_slice(&qname.as_bytes()[..length]);
        Self {
            qname: qname.into(),
            local_start: qname.len() - local.len(),
            head,
            head_mask: (1 << length) - 1,
            extra_bytes: if qname.is_ascii() { 0 } else { (qname.len() - qname.chars().count()) as u64 },
        }
    }

    #[inline(always)]
    pub fn qname(&self) -> &str {
        &self.qname
    }

    pub fn local(&self) -> &str {
        &self.qname[self.local_start..]
    }

    /// If the name stands at `start`, returns the index after it.
    #[inline(always)]
    fn end_in(&self, text: &[u8], start: usize) -> Option<usize> {
        let name = self.qname.as_bytes();
        let end = start + name.len();
        let has_head = Block::at(text, start)?.agrees_with(self.head, self.head_mask);
        (has_head && (name.len() <= Block::BYTES || text.get(start..end)? == name)).then_some(end)
    }
}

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

/// An element with no attributes and nothing but text, which has not been consumed yet.
pub struct LeafAhead<'t> {
    pub text: &'t str,
    /// The index after the end tag.
    end: usize,
    is_narrow: bool,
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
        let (end, is_narrow) = self.text_end(start)?;
        self.advance(end, is_narrow);
        Some(TextRun::Other(&self.text[start..end]))
    }

    /// The index of the next tag or reference, and whether the text before it is narrow.
    #[inline(always)]
    fn text_end(&self, start: usize) -> Option<(usize, bool)> {
        let bytes = self.bytes();
        let mut end = find(bytes, start, |block| {
            block.equal(b'<') | block.equal(b'&') | block.equal(b'>') | block.equal(b'\n') | block.non_ascii()
        })?;
        let is_narrow = matches!(self.byte(end)?, b'<' | b'&');
        while !matches!(self.byte(end)?, b'<' | b'&') {
            if bytes[start..=end].ends_with(b"]]>") {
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

    #[inline(always)]
    pub fn end_tag(&mut self, name: &TagName) -> Option<()> {
        let end = self.end_of_end_tag(self.index, name)?;
        self.advance(end, true);
        self.position.column -= name.extra_bytes;
        Some(())
    }

    #[inline(always)]
    fn end_of_end_tag(&self, start: usize, name: &TagName) -> Option<usize> {
        let name_end = name.end_in(self.bytes(), start + 2)?;
        (self.bytes().get(start..start + 2)? == b"</" && self.byte(name_end)? == b'>').then_some(name_end + 1)
    }

    /// Whether the start tag ahead has this name.
    #[inline(always)]
    pub fn is_at(&self, name: &TagName) -> bool {
        let next = name.end_in(self.bytes(), self.index + 1).and_then(|end| self.byte(end));
        next.is_some_and(|byte| matches!(byte, b'>' | b'/') || is_space(byte))
    }

    /// The qualified name and the prefix of the start tag ahead.
    pub fn name_ahead(&self) -> Option<(&'t str, &'t str)> {
        let start = self.index + 1;
        let NameSpan { local_start, end } = self.name(start)?;
        Some((&self.text[start..end], &self.text[start..(local_start - 1).max(start)]))
    }

    /// The element ahead, if it is a leaf. Its start tag must have this name.
    #[inline(always)]
    pub fn leaf_ahead(&self, name: &TagName) -> Option<LeafAhead<'t>> {
        let start = self.index + name.qname.len() + "<>".len();
        // After a line end, an element most likely has children.
        if !matches!(self.bytes().get(start - 1..start + 1)?, [b'>', first] if *first != b'\n') {
            return None;
        }
        let (text_end, is_narrow) = self.text_end(start)?;
        let end = self.end_of_end_tag(text_end, name)?;
        Some(LeafAhead { text: &self.text[start..text_end], end, is_narrow: is_narrow && name.extra_bytes == 0 })
    }

    #[inline(always)]
    pub fn skip_leaf(&mut self, leaf: &LeafAhead<'_>) {
        self.advance(leaf.end, leaf.is_narrow);
    }

    /// Replaces `attributes` with those of the tag. If `known` is given, the tag must have that name.
    #[inline(always)]
    pub fn start_tag(&mut self, known: Option<&TagName>, attributes: &mut Vec<LexedAttribute>) -> Option<StartTag<'t>> {
        let start = self.index + 1;
        let name = match known {
            Some(name) => NameSpan { local_start: start + name.local_start, end: start + name.qname.len() },
            None => self.name(start)?,
        };
        attributes.clear();
        let (raw_end, mut is_narrow) =
            if self.byte(name.end)? == b'>' { (name.end, true) } else { self.attributes(name.end, attributes)? };
        is_narrow &= known.is_none_or(|name| name.extra_bytes == 0);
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
                markup | block.tabs_and_line_ends() | block.non_ascii()
            })?;
            let is_literal = self.byte(value_end)? == quote;
            if !is_literal {
                value_end =
                    find(bytes, value_end, |block| block.equal(quote) | block.equal(b'\n') | block.non_ascii())?;
                if self.byte(value_end)? != quote {
                    is_narrow = false;
                    value_end = find(bytes, value_end, |block| block.equal(quote))?;
                }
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
