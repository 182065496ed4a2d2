//! The elements that have ended but that a row is still going to read. What does not fit in memory waits on disk.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::places::PlaceId;
use crate::error::{Error, Result};
use crate::value::{KEPT_BYTES, Page, PageCache, Rows, RowsEnd, Value};

const NODES_PER_PAGE: usize = 2048;

/// An element that has a row.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Node {
    pub place: PlaceId,
    pub id: i64,
    /// Among its siblings of the same name, from 1.
    pub position: u32,
    pub line: u64,
    /// How many records had begun by the end of its start tag.
    pub records_begun: u64,
    /// It is a record with a problem.
    pub is_set_aside: bool,
    /// Its descendants are the nodes from the first index up to the second, in the order of the document.
    pub first_child: usize,
    pub end: usize,
    pub values: Values,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Values {
    /// In the open row at this depth.
    Open(usize),
    /// Those that its place keeps, one after another.
    Stored { page: usize, first: usize },
}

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

    #[inline]
    pub fn push(&mut self, node: Node) -> Result<()> {
        let page = self.end.nodes / NODES_PER_PAGE;
        if page == self.nodes.page_count() {
            self.nodes.push(NodePage(Vec::new()))?;
        }
        self.nodes.get_mut(page)?.0.push(node);
        self.end.nodes += 1;
        Ok(())
    }

    #[inline]
    pub fn node(&mut self, index: usize) -> Result<Node> {
        self.nodes.get(index / NODES_PER_PAGE)?.0.get(index % NODES_PER_PAGE).copied().ok_or_else(no_such_node)
    }

    #[inline]
    pub fn replace(&mut self, index: usize, node: Node) -> Result<()> {
        let page = self.nodes.get_mut(index / NODES_PER_PAGE)?;
        *page.0.get_mut(index % NODES_PER_PAGE).ok_or_else(no_such_node)? = node;
        Ok(())
    }

    #[inline]
    pub fn store<'v>(&mut self, values: impl Iterator<Item = Value<'v>>) -> Result<Values> {
        if self.values.page_count() == 0 || self.values.get(self.end.value_page)?.bytes() >= KEPT_BYTES {
            self.end.value_page = self.values.page_count();
            self.values.push(Rows::new(1))?;
        }
        let page = self.values.get_mut(self.end.value_page)?;
        let first = page.len();
        values.for_each(|value| page.push(value));
        self.end.values = page.end();
        Ok(Values::Stored { page: self.end.value_page, first })
    }

    #[inline]
    pub fn value(&mut self, page: usize, index: usize) -> Result<Value<'_>> {
        Ok(self.values.get(page)?.row(index).get(0))
    }
}

#[cold]
fn no_such_node() -> Error {
    Error::broken("the mapper has lost an element")
}
