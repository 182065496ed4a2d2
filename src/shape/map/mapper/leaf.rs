//! The short way for a leaf that is no row, which takes one call instead of four.

use super::content::Content;
use super::{Mapper, NodeValue, count_node};
use crate::error::Result;
use crate::read::xml::KnownPath;
use crate::shape::account::ValueCounter;
use crate::shape::map::path_table::PathId;
use crate::shape::map::row::Record;
use crate::shape::map::tree::{Flags, Node, Texts};
use crate::shape::sink::Sink;
use crate::shape::xpath::NameBits;

/// An element with no attributes and no children.
pub struct LeafNode<'t> {
    pub path: PathId,
    pub line: u64,
    pub record: Record,
    /// The text as it was received.
    pub raw: &'t str,
    pub value: NodeValue<'t>,
    /// The text is not blank.
    pub is_value: bool,
}

impl Mapper<'_> {
    /// The mapper's id for a path, if [`Self::leaf`] can take the elements there.
    #[inline(always)]
    pub fn leaf_path(&self, path: KnownPath) -> Option<PathId> {
        let path = *self.known_paths.get(path)?;
        let needs = &self.paths.get(path).info.needs;
        (needs.rows.is_empty() && !needs.outer_xml).then_some(path)
    }

    #[inline]
    pub fn leaf(&mut self, leaf: &LeafNode<'_>, sink: &mut dyn Sink, account: &mut ValueCounter) -> Result<()> {
        let LeafNode { path, line, record, raw, value, is_value } = *leaf;
        self.flush_text()?;
        self.last_key += 1;
        let depth = self.open.len();
        let entry = self.paths.get(path);
        let (name, needs) = (entry.name, &entry.info.needs);
        let (needs_text, needs_text_node) = (needs.text, needs.text_nodes);
        let kept_until = needs.kept_until.unwrap_or(depth);
        let parent = self.innermost()?;
        parent.node.flags |= Flags::HAS_CHILDREN | Flags::HOLDS_TEXT.when(is_value);
        parent.kept_until = parent.kept_until.min(kept_until);
        if kept_until < depth {
            parent.node.children.add(name);
        }
        let parent_key = parent.node.key;

        let content = Content { received: if needs_text { raw } else { "" }, is_value, known: Flags::default() };
        let (text, flags) = content.settle(value, self.settings);
        let has_text_node = needs_text_node && text.is_some_and(|text| !text.is_empty());
        let index = self.tree.node_count();
        let mut node = Node {
            path,
            flags: flags | self.skipped_flag(record),
            position: self.paths.count(path, parent_key),
            key: self.last_key,
            line,
            record,
            parent: self.chain.last().copied().unwrap_or(0),
            end: index + 1 + usize::from(has_text_node),
            texts: Texts::default(),
            name,
            children: if has_text_node { NameBits::TEXT } else { NameBits::default() },
        };
        if kept_until >= depth {
            count_node(&node, &mut self.paths, account)?;
        } else {
            if needs_text {
                node.texts = self.tree.store(&[text])?;
            }
            self.tree.push(node)?;
            if has_text_node {
                self.tree.push(node.text_child(index, node.texts))?;
            }
        }
        self.flush_now_and_then(sink)
    }
}
