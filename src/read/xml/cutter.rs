//! Cuts the text ahead where the children of one element seem to start. Each cut is a guess, since a comment, a CDATA
//! section or a descendant can look the same; reading the piece confirms it.

use std::io::Read;

use memchr::memmem::{Finder, FinderRev};

use super::input::{Input, Stretch};
use super::lexical;

/// The children of an element that are longer than so many pieces are not read apart. Their own children may be.
const MAX_GROWTH: usize = 8;
/// How many places are tried for one that is indented as the children are.
const MAX_CANDIDATES: usize = 4096;
/// An end tag with a longer prefix is missed, which costs only the piece that has it.
const MAX_PREFIX_BYTES: usize = 64;

pub struct Cutter {
    /// `<` and the name of a child.
    child: FinderRev<'static>,
    /// The local name of the parent, and the `>` of its end tag.
    parent_end: Finder<'static>,
    /// What stands between the latest child and the next tag.
    indent: String,
    piece_bytes: usize,
    /// The parent seems to end, or no cut can be found.
    is_finished: bool,
}

impl Cutter {
    /// `ahead` follows a child with this name.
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

    pub fn next_piece(&mut self, input: &mut Input<impl Read>) -> Option<Stretch> {
        let mut window = self.piece_bytes;
        while !self.is_finished {
            while input.ahead().len() < window && input.look_further() {}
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

    /// A descendant with the child's name is mostly told by its indent.
    fn last_child(&self, text: &[u8], is_last_try: bool) -> Option<usize> {
        let (length, first_tag) = (self.child.needle().len(), memchr::memchr(b'<', text)?);
        let starts =
            || self.child.rfind_iter(text).filter(|&start| start > first_tag && ends_name(text, start + length));
        let indented = starts().take(MAX_CANDIDATES).find(|&start| text[..start].ends_with(self.indent.as_bytes()));
        indented.or_else(|| starts().next().filter(|_| is_last_try))
    }
}

fn ends_name(text: &[u8], index: usize) -> bool {
    text.get(index).is_some_and(|&byte| matches!(byte, b'>' | b'/') || lexical::is_space(byte))
}
