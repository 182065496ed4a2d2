//! Notes which values a row has read, so that they count as mapped.

use std::cell::Cell;
use std::rc::Rc;

use super::Evaluator;
use crate::error::Result;
use crate::shape::map::site::Site;
use crate::shape::map::tree::{Flags, Node};

/// Each has the index of a node.
pub enum Touch {
    /// The node's own value.
    Own(usize),
    /// That and the texts of its descendants.
    Texts(usize),
    /// Those and the attributes of its descendants.
    Markup(usize),
    /// Those and its own attributes.
    Whole(usize),
    /// What its `_extra` holds.
    Extra(usize),
    /// What a cached expression has read, until that is marked.
    Shared(Rc<Cell<Vec<Touch>>>),
}

impl Evaluator<'_> {
    #[inline]
    pub fn mark_touched(&mut self) -> Result<()> {
        while let Some(touch) = self.memory.touched.pop() {
            self.mark(touch, Flags::MAPPED)?;
        }
        Ok(())
    }

    #[inline]
    pub fn mark(&mut self, touch: Touch, fate: Flags) -> Result<()> {
        match touch {
            Touch::Own(index) => {
                let &Node { flags, parent, .. } = self.tree.node(index)?;
                self.mark_node(if flags.has(Flags::TEXT) { parent } else { index }, fate)
            }
            Touch::Texts(index) => self.mark_within(index, fate, |node| !node.flags.has(Flags::ATTRIBUTE)),
            Touch::Markup(index) => {
                self.mark_within(index, fate, |node| !node.flags.has(Flags::ATTRIBUTE) || node.parent != index)
            }
            Touch::Whole(index) => self.mark_within(index, fate, |_| true),
            Touch::Extra(index) => self.mark_extra(index, fate),
            Touch::Shared(touches) => touches.take().into_iter().try_for_each(|touch| self.mark(touch, fate)),
        }
    }

    #[inline]
    fn mark_node(&mut self, index: usize, fate: Flags) -> Result<()> {
        let flags = self.tree.node(index)?.flags;
        // An element with no value can be ignored too.
        if (flags.has(Flags::VALUE) || fate.has(Flags::IGNORED)) && !flags.has(fate) {
            self.tree.node_mut(index)?.flags |= fate;
        }
        Ok(())
    }

    fn mark_within(&mut self, element: usize, fate: Flags, is_taken: impl Fn(&Node) -> bool) -> Result<()> {
        for index in element..self.tree.node(element)?.end {
            if is_taken(self.tree.node(index)?) {
                self.mark_node(index, fate)?;
            }
        }
        Ok(())
    }

    /// A descendant with a row has an `_extra` of its own.
    fn mark_extra(&mut self, element: usize, fate: Flags) -> Result<()> {
        let (mut index, end) = (element, self.tree.node(element)?.end);
        while index < end {
            let node = *self.tree.node(index)?;
            let site = self.traits(&node).standing.site;
            if index > element && matches!(site, Site::Row(_)) {
                index = node.end;
                continue;
            }
            if site == Site::Outside || node.flags.has(Flags::UNSTAGED) {
                self.mark_node(index, fate)?;
            }
            index += 1;
        }
        Ok(())
    }
}
