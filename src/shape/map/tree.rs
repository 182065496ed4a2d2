//! The nodes that a row is still going to read, in the order of the document. What does not fit in memory waits on disk.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::places::PlaceId;
use super::row::Record;
use crate::error::{Error, Result};
use crate::value::{KEPT_BYTES, Page, PageCache, Rows, RowsEnd, Value};

const NODES_PER_PAGE: usize = 2048;

/// The document, an element, an attribute or a stretch of text.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Node {
    /// For a text, that of its element.
    pub place: PlaceId,
    pub flags: Flags,
    /// Among its siblings of the same name, from 1.
    pub position: u32,
    pub key: i64,
    pub line: u64,
    pub record: Record,
    /// The document is its own parent.
    pub parent: usize,
    /// Its attributes and descendants are the nodes after it, up to this index.
    pub end: usize,
    pub texts: Texts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(u16);

impl Flags {
    pub const ATTRIBUTE: Self = Self(1);
    pub const TEXT: Self = Self(1 << 1);
    /// It is a record with a problem.
    pub const SET_ASIDE: Self = Self(1 << 2);
    pub const HAS_CHILDREN: Self = Self(1 << 3);
    pub const HAS_ATTRIBUTES: Self = Self(1 << 4);
    /// It or a descendant has text that is not blank.
    pub const HOLDS_TEXT: Self = Self(1 << 5);
    /// It is nil, or empty under `empty_as_null`.
    pub const NULL: Self = Self(1 << 6);
    /// Its own text is no value of an element row.
    pub const UNSTAGED: Self = Self(1 << 7);
    /// What stands for its own text is the XML that it holds.
    pub const MARKUP: Self = Self(1 << 8);
    pub const HEX: Self = Self(1 << 9);
    /// It counts among the file's values, and what has become of it.
    pub const VALUE: Self = Self(1 << 10);
    pub const MAPPED: Self = Self(1 << 11);
    pub const IGNORED: Self = Self(1 << 12);
    /// It stands in a record that a retry passes over. Other rows may read it, but it is no row and is not counted.
    pub const PASSED_OVER: Self = Self(1 << 13);
    /// It is at the top of a piece, so its true position may be higher than the fork knows.
    pub const UNCOUNTED: Self = Self(1 << 14);

    /// Any of them.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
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

/// The texts that a node can have, in the order in which they are stored.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    Own,
    InnerXml,
    OuterXml,
    Extra,
}

/// Where a node's texts are.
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
        let (mut length, mut bytes) = ([0; 8], Vec::new());
        input.read_exact(&mut length)?;
        input.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map(Self).map_err(io::Error::other)
    }
}

/// Where the tree ended at some time.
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

    /// `None` if it is large.
    pub fn copy(&self) -> Option<Self> {
        Some(Self { nodes: self.nodes.copy()?, values: self.values.copy()?, end: self.end })
    }

    /// Drops all that was added since `end`.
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

    /// Takes one text for each [`Slot`], as far as a node has any.
    #[inline(always)]
    pub fn store(&mut self, texts: &[Option<&str>]) -> Result<Texts> {
        if self.values.page_count() == 0 || self.values.get(self.end.value_page)?.bytes() >= KEPT_BYTES {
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
    pub fn text(&mut self, texts: Texts, slot: Slot) -> Result<Option<&str>> {
        if slot as u8 >= texts.count {
            return Ok(None);
        }
        Ok(self.values.get(texts.page as usize)?.row(texts.first as usize + slot as usize).get(0).as_text())
    }
}

#[cold]
fn no_such_node() -> Error {
    Error::internal("the mapper has lost an element")
}
