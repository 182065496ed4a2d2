//! The short way for a leaf that has at most a column in its parent's row. It needs no frame.

use super::Shredder;
use super::sites::{LeafSite, Site};
use crate::problem::Violation;
use crate::read::xml::{Context, Leaf, Stop, lexical};
use crate::shape::map::{LeafNode, NodeValue};

impl Shredder<'_> {
    /// Returns `false`, with nothing changed, if the element has to go the long way.
    #[inline(always)]
    pub(super) fn take_leaf(&mut self, leaf: &Leaf<'_>, context: &Context) -> Result<bool, Stop> {
        let Leaf { path, position, text: raw } = *leaf;
        let Some(site @ Site { leaf: Some(LeafSite { simple, slot }), .. }) = self.sites.get(path) else {
            return Ok(false);
        };
        if self.is_at_top_of_piece() {
            return Ok(false);
        }
        if let Some(keys) = &mut self.validator.keys
            && !site.declaration.zip(*simple).is_some_and(|(element, simple)| keys.ignores_leaf(element, simple))
        {
            return Ok(false);
        }
        let mut mapped_path = None;
        if let Some(mapper) = &self.observer.mapper {
            self.observer.has_failed = self.has_failed();
            mapped_path = mapper.leaf_path(path);
            if mapped_path.is_none() {
                return Ok(false);
            }
        }
        let (parent, parent_target) = &mut self.frames[self.depth - 1];
        if parent_target.as_parent != site.parent || site.admit(parent).is_none() {
            return Ok(false);
        }

        let locate = |violation: Violation| violation.at(position, &context.path);
        let text = simple.and_then(|simple| self.validator.leaf_value(raw, simple, context, &locate));
        if let Some(slot) = slot {
            let keeps_blank = || simple.is_some_and(|simple| simple.is_inferred()) && !self.settings.empty_as_null;
            if let Some(sent) = text.as_deref().or_else(|| keeps_blank().then_some(raw)) {
                self.store.put_at(slot, sent, &mut self.validator.findings, &locate);
                self.store.check_row_size().map_err(locate)?;
            }
        }
        let is_value = !lexical::is_blank(raw);
        let record = self.observer.record;
        let Some((path, (mapper, account))) = mapped_path.and_then(|path| Some((path, self.observer.active()?))) else {
            return if is_value { Ok(self.observer.count().map(|()| true)?) } else { Ok(true) };
        };
        let value = match (simple, &text) {
            (None, _) => NodeValue::Unchecked,
            (Some(simple), Some(text)) => NodeValue::Value { text, is_hex: simple.is_hex() },
            (Some(_), None) if self.validator.means_null(raw) => NodeValue::Null,
            (Some(_), None) => NodeValue::Invalid,
        };
        let node = LeafNode { path, line: position.line, record, raw, value, is_value };
        mapper.leaf(&node, self.store.batches.sink, account)?;
        Ok(true)
    }
}
