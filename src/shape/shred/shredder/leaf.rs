//! The short way for a leaf that is in its place, and has at most a column in its parent's row. It needs no frame.

use quick_xml::escape::partial_escape;

use super::Shredder;
use crate::problem::Violation;
use crate::read::validate::SimpleLeaf;
use crate::read::xml::{Context, Stop, Tag, lexical};
use crate::shape::map::{Leaf, NodeValue};
use crate::shape::shred::binding::BindingPair;
use crate::shape::shred::observer::name_of;

/// How a leaf is validated and stored.
enum LeafPlace<'a> {
    Unchecked,
    Declared(SimpleLeaf<'a>, BindingPair),
}

impl<'a> Shredder<'a> {
    /// Returns `false`, with nothing changed, if the element has to go the long way.
    #[inline]
    pub(super) fn take_leaf(&mut self, tag: &Tag<'_>, raw: &str, context: &Context) -> Result<bool, Stop> {
        let Some(place) = self.leaf_place(tag, context) else { return Ok(false) };
        self.observer.has_failed = self.has_failed();
        let mut path = None;
        if let Some((mapper, _)) = self.observer.active() {
            path = mapper.leaf_path(name_of(tag))?;
            if path.is_none() {
                return Ok(false);
            }
        }
        let parent = &mut self.frames[self.depth - 1].0;
        if matches!(place, LeafPlace::Declared(leaf, _) if parent.admit_in_order(leaf.child).is_none()) {
            return Ok(false);
        }
        parent.note_child();

        let text;
        let value = match place {
            LeafPlace::Unchecked => NodeValue::Unchecked,
            LeafPlace::Declared(SimpleLeaf { simple, .. }, link) => {
                let locate = |violation: Violation| violation.at(tag.position, &context.path);
                text = self.validator.leaf_value(raw, simple, context, &locate);
                if link.is_bound() {
                    let blank = (simple.is_inferred() && !self.settings.empty_as_null).then_some(raw);
                    let findings = &mut self.validator.findings;
                    if let Some(sent) = text.as_deref().or(blank)
                        && !self.store.put(link, |binding| binding.text, sent, findings, &locate)
                        && text.is_some()
                    {
                        self.store.add_extra(&[&partial_escape(sent)]);
                    }
                    self.check_row_size().map_err(locate)?;
                }
                match &text {
                    Some(text) => NodeValue::Value { text, is_hex: simple.is_hex() },
                    None if self.validator.means_null(raw) => NodeValue::Null,
                    None => NodeValue::Invalid,
                }
            }
        };
        let is_value = !lexical::is_blank(raw);
        let record = self.observer.record;
        match self.observer.active().zip(path) {
            Some(((mapper, account), path)) => {
                let leaf = Leaf { path, line: tag.position.line, record, raw, value, is_value };
                mapper.leaf(&leaf, self.store.batches.sink, account)?;
            }
            None if is_value => self.observer.count()?,
            None => {}
        }
        Ok(true)
    }

    #[inline(always)]
    fn leaf_place(&mut self, tag: &Tag<'_>, context: &Context) -> Option<LeafPlace<'a>> {
        let (parent, target) = self.frames.get(self.depth.checked_sub(1)?)?;
        if target.prose.is_some() || self.is_at_top_of_piece() || self.is_record_path(context) {
            return None;
        }
        if parent.typed.is_none() {
            return self.validator.keys.is_none().then_some(LeafPlace::Unchecked);
        }
        let leaf = self.validator.simple_leaf(parent, tag)?;
        if target.is_opaque || !target.link.is_bound() {
            return Some(LeafPlace::Declared(leaf, BindingPair::default()));
        }
        let link = self.store.bindings.child(target.link.row?, leaf.child, leaf.type_id);
        let is_only_column = link.row.is_none() && link.column.is_some() && !self.store.has_plain_text(link);
        (is_only_column && leaf.is_first).then_some(LeafPlace::Declared(leaf, link))
    }
}
