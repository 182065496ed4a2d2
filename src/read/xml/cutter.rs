//! Cuts the upcoming text where the children of one element appear to start. Each cut is a guess, since a comment, a
//! CDATA section or a descendant can look like a child. Parsing the piece confirms the guess.

use std::io::Read;

use memchr::memmem::{Finder, FinderRev};

use super::input::{TextInput, TextSection};
use super::lexical;

/// A child longer than this many pieces is not read in parallel, though its own children may be.
const MAX_GROWTH: usize = 8;
/// How many candidate cuts are tested for the children's indentation.
const MAX_CANDIDATES: usize = 4096;
/// An end tag with a longer prefix is missed, which wastes only the piece that contains it.
const MAX_PREFIX_BYTES: usize = 64;

pub struct PieceCutter {
    /// `<` and the name of a child.
    child: FinderRev<'static>,
    /// The local name of the parent, and the `>` of its end tag.
    parent_end: Finder<'static>,
    /// The white space between the latest child and the next tag.
    indent: String,
    piece_bytes: usize,
    /// The parent appears to end, or no cut can be found.
    is_finished: bool,
}

impl PieceCutter {
    /// `ahead` is the text that follows an element named `child`.
    pub fn new(parent: &str, child: &str, ahead: &str, piece_bytes: usize) -> Self {
        let blank = &ahead[..ahead.bytes().take_while(|&byte| lexical::is_space(byte)).count()];
        Self {
            child: FinderRev::new(&format!("<{child}")).into_owned(),
            parent_end: Finder::new(&format!("{parent}>")).into_owned(),
            indent: blank.rfind('\n').map_or("", |line_end| &blank[line_end..]).to_owned(),
            piece_bytes,
            is_finished: false,
        }
    }

    pub fn next_piece(&mut self, input: &mut TextInput<impl Read>) -> Option<TextSection> {
        let mut window = self.piece_bytes;
        while !self.is_finished {
            while input.ahead().len() < window && input.read_more() {}
            let ahead = input.ahead().as_bytes();
            let text = &ahead[..window.min(ahead.len())];
            let end = self.parent_end(text);
            let is_last_try = text.len() < window || window >= MAX_GROWTH * self.piece_bytes;
            let cut = end.or_else(|| self.last_child(text, is_last_try)).filter(|&cut| cut > 0);
            self.is_finished = end.is_some() || (cut.is_none() && is_last_try);
            match cut {
                Some(length) => return Some(input.take_text(length)),
                None => window *= 2,
            }
        }
        None
    }

    fn parent_end(&self, text: &[u8]) -> Option<usize> {
        self.parent_end.find_iter(text).find_map(|name| {
            let earliest = name.saturating_sub(MAX_PREFIX_BYTES);
            let start = earliest + memchr::memrchr(b'<', &text[earliest..name])?;
            matches!(&text[start..name], [b'<', b'/'] | [b'<', b'/', .., b':']).then_some(start)
        })
    }

    /// Finds the last start tag of a child. Indentation usually tells a child from a descendant of the same name.
    fn last_child(&self, text: &[u8], is_last_try: bool) -> Option<usize> {
        let length = self.child.needle().len();
        let first_tag = memchr::memchr(b'<', text)?;
        let starts =
            || self.child.rfind_iter(text).filter(|&start| start > first_tag && ends_name(text, start + length));
        let indented = starts().take(MAX_CANDIDATES).find(|&start| text[..start].ends_with(self.indent.as_bytes()));
        if is_last_try { indented.or_else(|| starts().next()) } else { indented }
    }
}

fn ends_name(text: &[u8], index: usize) -> bool {
    text.get(index).is_some_and(|&byte| matches!(byte, b'>' | b'/') || lexical::is_space(byte))
}
