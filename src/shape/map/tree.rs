//! Holds the nodes that rows have yet to read, in document order. Pages that do not fit in memory spill to disk.

use std::io::{self, Read, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::path_table::PathId;
use super::row::Record;
use crate::error::{Error, Result};
use crate::shape::xpath::NameBits;
use crate::value::{MAX_RETAINED_BYTES, Page, PageCache, Rows, RowsEnd, Value};

const NODES_PER_PAGE: usize = 2048;

/// The document, an element, an attribute or a text node.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Node {
    /// A text node has its element's path.
    pub path: PathId,
    pub flags: Flags,
    /// The position among same-named siblings, from 1.
    pub position: u32,
    pub key: i64,
    pub line: u64,
    pub record: Record,
    /// The document is its own parent.
    pub parent: usize,
    /// The node's attributes and descendants follow it, up to this index.
    pub end: usize,
    pub texts: Texts,
    pub name: NameBits,
    /// The names of the children and attributes that are in the tree. Until an element ends, its node has all bits.
    pub children: NameBits,
}

impl Node {
    /// A text node within this element, which has the index `parent`.
    #[inline]
    pub fn text_child(&self, parent: usize, texts: Texts) -> Self {
        Self { flags: Flags::TEXT, parent, texts, name: NameBits::TEXT, children: NameBits::default(), ..*self }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(u16);

impl Flags {
    pub const ATTRIBUTE: Self = Self(1);
    pub const TEXT: Self = Self(1 << 1);
    /// Validation has refused the node's value, which is NULL in its place.
    pub const INVALID: Self = Self(1 << 2);
    pub const HAS_CHILDREN: Self = Self(1 << 3);
    pub const HAS_ATTRIBUTES: Self = Self(1 << 4);
    /// The element or a descendant has non-blank text.
    pub const HOLDS_TEXT: Self = Self(1 << 5);
    /// The node is nil, or empty under `empty_as_null`.
    pub const NULL: Self = Self(1 << 6);
    /// The element's direct text is not a value in any element row.
    pub const UNSTAGED: Self = Self(1 << 7);
    /// The element's value is its inner XML.
    pub const MARKUP: Self = Self(1 << 8);
    pub const HEX: Self = Self(1 << 9);
    /// The node counts as one of the file's values. `MAPPED` and `IGNORED` give its status.
    pub const VALUE: Self = Self(1 << 10);
    pub const MAPPED: Self = Self(1 << 11);
    pub const IGNORED: Self = Self(1 << 12);
    /// The node is in a record that a retry skips. Other rows may read it, but it is neither a row nor counted.
    pub const SKIPPED: Self = Self(1 << 13);
    /// The element is at the top level of a piece, so its true position may be higher than the fork's count.
    pub const UNCOUNTED: Self = Self(1 << 14);

    #[inline]
    pub fn has_any(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    #[inline]
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::default() }
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The texts that a node can have, in storage order.
#[derive(Debug, Clone, Copy)]
pub enum TextSlot {
    Value,
    InnerXml,
    OuterXml,
    Extra,
}

/// The location of a node's texts.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Texts {
    page: u32,
    first: u32,
    count: u8,
}

#[derive(Clone)]
struct NodePage(Vec<Node>);

impl Page for NodePage {
    fn size(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let bytes = postcard::to_stdvec(&self.0).map_err(io::Error::other)?;
        out.write_all(&(bytes.len() as u64).to_le_bytes())?;
        out.write_all(&bytes)
    }

    fn read_from(input: &mut dyn Read) -> io::Result<Self> {
        let mut length = [0; 8];
        let mut bytes = Vec::new();
        input.read_exact(&mut length)?;
        input.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map(Self).map_err(io::Error::other)
    }
}

/// A checkpoint that the tree can be rewound to.
#[derive(Debug, Clone, Copy, Default)]
pub struct TreeEnd {
    nodes: usize,
    value_page: usize,
    values: RowsEnd,
}

impl TreeEnd {
    pub fn node_count(self) -> usize {
        self.nodes
    }
}

#[derive(Default)]
pub struct Tree {
    nodes: PageCache<NodePage>,
    values: PageCache<Rows>,
    end: TreeEnd,
}

impl Tree {
    #[inline]
    pub fn node_count(&self) -> usize {
        self.end.nodes
    }

    #[inline]
    pub fn end(&self) -> TreeEnd {
        self.end
    }

    /// Returns `None` if the tree is too large to copy.
    pub fn copy(&self) -> Option<Self> {
        Some(Self { nodes: self.nodes.copy()?, values: self.values.copy()?, end: self.end })
    }

    /// Drops everything that was added since `end`.
    #[inline]
    pub fn rewind(&mut self, end: TreeEnd) -> Result<()> {
        if end.nodes == self.end.nodes {
            return Ok(());
        }
        self.end = end;
        let page = end.nodes / NODES_PER_PAGE;
        self.nodes.truncate(page + 1);
        self.nodes.get_mut(page)?.0.truncate(end.nodes % NODES_PER_PAGE);
        self.values.truncate(end.value_page + 1);
        if end.value_page < self.values.page_count() {
            self.values.get_mut(end.value_page)?.rewind(end.values);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, node: Node) -> Result<()> {
        let page = self.end.nodes / NODES_PER_PAGE;
        if page == self.nodes.page_count() {
            self.nodes.push(NodePage(Vec::new()))?;
        }
        self.nodes.get_mut(page)?.0.push(node);
        self.end.nodes += 1;
        Ok(())
    }

    #[inline(always)]
    pub fn node(&mut self, index: usize) -> Result<&Node> {
        self.nodes.get(index / NODES_PER_PAGE)?.0.get(index % NODES_PER_PAGE).ok_or_else(no_such_node)
    }

    #[inline(always)]
    pub fn node_mut(&mut self, index: usize) -> Result<&mut Node> {
        self.nodes.get_mut(index / NODES_PER_PAGE)?.0.get_mut(index % NODES_PER_PAGE).ok_or_else(no_such_node)
    }

    /// The nodes from `first` up to `end`, unless they are on several pages.
    #[inline(always)]
    pub fn nodes(&mut self, first: usize, end: usize) -> Result<Option<&[Node]>> {
        let start = first % NODES_PER_PAGE;
        Ok(self.nodes.get(first / NODES_PER_PAGE)?.0.get(start..start + (end - first)))
    }

    /// Steps from sibling to sibling, up to the first that may have one of these names. Returns its index, which is past
    /// the range if there is none, and the number of siblings passed over.
    #[inline(always)]
    pub fn find_sibling(&mut self, siblings: Range<usize>, names: NameBits) -> Result<(usize, u64)> {
        let mut index = siblings.start;
        let mut passed = 0;
        while index < siblings.end {
            let page_start = index - index % NODES_PER_PAGE;
            let page = &self.nodes.get(index / NODES_PER_PAGE)?.0;
            let page = &page[..page.len().min(siblings.end - page_start)];
            let mut node = page.get(index - page_start).ok_or_else(no_such_node)?;
            loop {
                if node.name.overlaps(names) {
                    return Ok((index, passed));
                }
                index = node.end;
                passed += 1;
                let Some(next) = page.get(index - page_start) else { break };
                node = next;
            }
        }
        Ok((index, passed))
    }

    /// Stores one text for each [`TextSlot`]. Trailing slots may be omitted.
    #[inline(always)]
    pub fn store(&mut self, texts: &[Option<&str>]) -> Result<Texts> {
        if self.values.page_count() == 0 || self.values.get(self.end.value_page)?.bytes() >= MAX_RETAINED_BYTES {
            self.end.value_page = self.values.page_count();
            self.values.push(Rows::new(1))?;
        }
        let page = self.values.get_mut(self.end.value_page)?;
        let first = page.end().value_count() as u32;
        for &text in texts {
            match text {
                Some(text) => page.push(Value::Text(text)),
                None => page.push(Value::Null),
            }
        }
        self.end.values = page.end();
        Ok(Texts {
            page: u32::try_from(self.end.value_page).map_err(|cause| Error::internal(cause))?,
            first,
            count: texts.len() as u8,
        })
    }

    #[inline(always)]
    pub fn text(&mut self, texts: Texts, slot: TextSlot) -> Result<Option<&str>> {
        if slot as u8 >= texts.count {
            return Ok(None);
        }
        Ok(self.values.get(texts.page as usize)?.value(texts.first as usize + slot as usize).as_text())
    }
}

#[cold]
fn no_such_node() -> Error {
    Error::internal("the mapper has lost an element")
}
