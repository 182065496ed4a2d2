//! The fast path for the commonest text in a feed: indentation, then an element with no attributes, markup or
//! references. Such elements bypass quick-xml, which parses everything else.

use super::lexical;

/// An indentation of so many bytes, and the element after it if that qualifies for the fast path.
pub struct PlainText {
    pub indent: usize,
    pub leaf: Option<PlainLeaf>,
}

/// The byte lengths of the parts of `<name>text</name>`.
#[derive(Clone, Copy)]
pub struct PlainLeaf {
    pub name: usize,
    pub text: usize,
}

impl PlainLeaf {
    #[inline]
    pub fn length(self) -> usize {
        2 * self.name + self.text + "<></>".len()
    }
}

/// Returns `None` unless a tag follows the indentation, which may be empty.
#[inline]
pub fn match_plain(ahead: &[u8]) -> Option<PlainText> {
    let indent = ahead.iter().position(|&byte| !lexical::is_space(byte))?;
    Some(PlainText { indent, leaf: leaf(ahead[indent..].strip_prefix(b"<")?) })
}

#[inline]
fn leaf(tag: &[u8]) -> Option<PlainLeaf> {
    let (name, rest) = tag.split_at(tag.iter().position(|&byte| !lexical::is_ascii_name_byte(byte))?);
    if name.is_empty() {
        return None;
    }
    let content = rest.strip_prefix(b">")?;
    let text = memchr::memchr3(b'<', b'&', b'>', content)?;
    let is_closed = content[text..].strip_prefix(b"</")?.strip_prefix(name)?.starts_with(b">");
    is_closed.then_some(PlainLeaf { name: name.len(), text })
}
