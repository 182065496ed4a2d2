//! XML's lexical rules: legal characters, white space, names and character references.

use std::borrow::Cow;

use super::blocks::Block;
use super::malformed;
use crate::problem::{Quoted, Violation};

/// The bodies of regex classes for the characters that may start and continue a name.
pub const NAME_START_CLASS: &str = r":A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}";
pub const NAME_REST_CLASS: &str = r"\-.0-9\xB7\x{300}-\x{36F}\x{203F}\x{2040}";

pub fn is_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Parses the code point in `&#…;`. `name` includes the `#`.
pub fn code_point_of(name: &str) -> Option<u32> {
    let digits = name.strip_prefix('#')?;
    let (digits, radix) = digits.strip_prefix('x').map_or((digits, 10), |digits| (digits, 16));
    if digits.starts_with('+') { None } else { u32::from_str_radix(digits, radix).ok() }
}

/// Resolves `&#…;` to its character.
pub fn character_reference(name: &str) -> Result<char, Violation> {
    code_point_of(name)
        .and_then(char::from_u32)
        .filter(|&c| is_char(c))
        .ok_or_else(|| malformed(format!("{} is not a character that XML allows", Quoted(&format!("&{name};")))))
}

#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

#[inline]
pub fn is_blank(text: &str) -> bool {
    text.bytes().all(is_space)
}

/// Trims XML white space. Unlike `trim_ascii`, this keeps form feeds, which XML 1.1 and repaired documents can hold.
#[inline]
pub fn trim(text: &str) -> &str {
    let start = text.bytes().take_while(|&byte| is_space(byte)).count();
    let rest = &text[start..];
    &rest[..rest.len() - rest.bytes().rev().take_while(|&byte| is_space(byte)).count()]
}

/// Trims, and turns each run of white space into one space.
#[inline]
pub fn collapse(text: &str) -> Cow<'_, str> {
    let mut rest = trim(text);
    let mut collapsed = String::new();
    while let Some(index) = first_irregular_space(rest.as_bytes()) {
        collapsed.reserve(rest.len());
        collapsed.push_str(&rest[..index]);
        collapsed.push(' ');
        rest = trim(&rest[index..]);
    }
    if collapsed.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(collapsed + rest) }
}

/// The start of the first run of white space that is not a single space. `text` must not end in white space.
#[inline]
fn first_irregular_space(text: &[u8]) -> Option<usize> {
    let mut start = 0;
    while let Some((block, next)) = Block::at(text, start).zip(Block::at(text, start + 1)) {
        let is_followed = next.equal(b' ') | next.tabs_and_line_ends();
        match (block.tabs_and_line_ends() | (block.equal(b' ') & is_followed)).to_bitmask() {
            0 => start += Block::BYTES,
            found => return Some(start + found.trailing_zeros() as usize),
        }
    }
    let is_irregular = |pair: &[u8]| is_space(pair[0]) && (pair[0] != b' ' || is_space(pair[1]));
    text[start..].windows(2).position(is_irregular).map(|index| start + index)
}

fn starts_name(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '_' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}'
        | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
        | '\u{10000}'..='\u{EFFFF}')
}

fn continues_name(c: char) -> bool {
    starts_name(c) || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

/// A name without a colon.
pub fn is_ncname(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c| starts_name(c) || c == ':') && is_nmtoken(text)
}

pub fn is_nmtoken(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| continues_name(c) || c == ':')
}

/// The prefix, which may be empty, and the local part of a well-formed qualified name.
#[inline]
pub fn split_qname(text: &str) -> Option<(&str, &str)> {
    match text.bytes().fold(0, |classes, byte| classes | CLASSES[usize::from(byte)]) {
        PLAIN => starts_ascii(text).then_some(("", text)),
        classes => split_at_colon(text, classes),
    }
}

/// Whether an ASCII name starts with a letter or an underscore.
#[inline]
fn starts_ascii(name: &str) -> bool {
    name.bytes().next().is_some_and(starts_ascii_name)
}

#[inline]
pub fn starts_ascii_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// `classes` is the union of the classes of the bytes in `text`.
fn split_at_colon(text: &str, classes: u8) -> Option<(&str, &str)> {
    let is_part = |part: &str| {
        if classes & OTHER == 0 { starts_ascii(part) && !part.as_bytes().contains(&b':') } else { is_ncname(part) }
    };
    match text.bytes().position(|byte| byte == b':').map(|colon| (&text[..colon], &text[colon + 1..])) {
        Some((prefix, local)) => (is_part(prefix) && is_part(local)).then_some((prefix, local)),
        None => is_ncname(text).then_some(("", text)),
    }
}

/// The classes of the bytes in a name, as bits: ASCII name characters except the colon, the colon, and all others.
const PLAIN: u8 = 1;
const COLON: u8 = 2;
const OTHER: u8 = 4;

static CLASSES: [u8; 256] = {
    let mut classes = [OTHER; 256];
    let mut index = 0;
    while index < 128 {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' => PLAIN,
            b':' => COLON,
            _ => OTHER,
        };
        index += 1;
    }
    classes
};
