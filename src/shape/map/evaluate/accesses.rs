//! Records which values a row has read, so that they count as mapped.

use std::cell::Cell;
use std::rc::Rc;

use super::Evaluator;
use crate::error::Result;
use crate::shape::map::resolve::LayoutSite;
use crate::shape::map::tree::{Flags, Node};

/// What a row has read of the node with the given index.
pub enum Access {
    /// The node's own value.
    Value(usize),
    /// The node's value and its descendants' texts.
    Texts(usize),
    /// As `Texts`, plus the descendants' attributes.
    Markup(usize),
    /// As `Markup`, plus the node's own attributes.
    Whole(usize),
    /// The content of the node's `_extra`.
    Extra(usize),
    /// The accesses of a cached expression. The list is emptied when it is first marked.
    Shared(Rc<Cell<Vec<Access>>>),
}

impl Evaluator<'_> {
    #[inline]
    pub fn mark_accessed(&mut self) -> Result<()> {
        while let Some(access) = self.state.accessed.pop() {
            self.mark(access, Flags::MAPPED)?;
        }
        Ok(())
    }

    #[inline]
    pub fn mark(&mut self, access: Access, status: Flags) -> Result<()> {
        match access {
            Access::Value(index) => {
                let &Node { flags, parent, .. } = self.tree.node(index)?;
                self.mark_node(if flags.has_any(Flags::TEXT) { parent } else { index }, status)
            }
            Access::Texts(index) => self.mark_within(index, status, |node| !node.flags.has_any(Flags::ATTRIBUTE)),
            Access::Markup(index) => {
                self.mark_within(index, status, |node| !node.flags.has_any(Flags::ATTRIBUTE) || node.parent != index)
            }
            Access::Whole(index) => self.mark_within(index, status, |_| true),
            Access::Extra(index) => self.mark_extra(index, status),
            Access::Shared(accesses) => accesses.take().into_iter().try_for_each(|access| self.mark(access, status)),
        }
    }

    #[inline]
    fn mark_node(&mut self, index: usize, status: Flags) -> Result<()> {
        let flags = self.tree.node(index)?.flags;
        // An element with no value can be ignored too.
        if (flags.has_any(Flags::VALUE) || status.has_any(Flags::IGNORED)) && !flags.has_any(status) {
            self.tree.node_mut(index)?.flags |= status;
        }
        Ok(())
    }

    fn mark_within(&mut self, element: usize, status: Flags, is_included: impl Fn(&Node) -> bool) -> Result<()> {
        for index in element..self.tree.node(element)?.end {
            if is_included(self.tree.node(index)?) {
                self.mark_node(index, status)?;
            }
        }
        Ok(())
    }

    /// Skips descendants that have a row, since each has its own `_extra`.
    fn mark_extra(&mut self, element: usize, status: Flags) -> Result<()> {
        let mut index = element;
        let end = self.tree.node(element)?.end;
        while index < end {
            let node = *self.tree.node(index)?;
            let site = self.info(&node).resolved.site;
            if index > element && matches!(site, LayoutSite::Row(_)) {
                index = node.end;
                continue;
            }
            if site == LayoutSite::Outside || node.flags.has_any(Flags::UNSTAGED) {
                self.mark_node(index, status)?;
            }
            index += 1;
        }
        Ok(())
    }
}
