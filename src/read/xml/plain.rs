//! Recognises the commonest text of a feed: an indent, and then an element with no attribute, markup or reference.
//! Those are passed on without a turn through quick-xml, which reads all else.

use super::lexical;

/// Lengths in bytes. The element is `<name>text</name>`.
pub struct Plain {
    pub indent: usize,
    pub leaf: Option<Leaf>,
}

#[derive(Clone, Copy)]
pub struct Leaf {
    pub name: usize,
    pub text: usize,
}

impl Leaf {
    #[inline]
    pub fn length(self) -> usize {
        2 * self.name + self.text + "<></>".len()
    }
}

/// `None` unless a tag follows the indent, which may be empty.
#[inline]
pub fn plain(ahead: &[u8]) -> Option<Plain> {
    let indent = ahead.iter().position(|&byte| !lexical::is_space(byte))?;
    Some(Plain { indent, leaf: leaf(ahead[indent..].strip_prefix(b"<")?) })
}

#[inline]
fn leaf(tag: &[u8]) -> Option<Leaf> {
    let (name, rest) = tag.split_at(tag.iter().position(|&byte| !lexical::is_ascii_name_byte(byte))?);
    let content = rest.strip_prefix(b">").filter(|_| !name.is_empty())?;
    let text = memchr::memchr3(b'<', b'&', b'>', content)?;
    let is_closed = content[text..].strip_prefix(b"</")?.strip_prefix(name)?.starts_with(b">");
    is_closed.then_some(Leaf { name: name.len(), text })
}
