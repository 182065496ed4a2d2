//! Finds the documents within an envelope, such as a SOAP message.

use std::sync::Arc;

use super::Tag;

/// One step of a `payload` or `embedded` path. A part that is `None` matches anything.
#[derive(Debug, Clone)]
pub struct PayloadStep {
    /// Any number of ancestors may precede the step, as with `//`.
    pub is_deep: bool,
    pub namespace: Option<Arc<str>>,
    pub local: Option<Arc<str>>,
}

impl PayloadStep {
    fn accepts(&self, tag: &Tag<'_>) -> bool {
        self.accepts_local(tag.local) && self.namespace.as_deref().is_none_or(|namespace| namespace == tag.namespace)
    }

    pub(super) fn accepts_local(&self, name: &str) -> bool {
        self.local.as_deref().is_none_or(|local| local == name)
    }
}

/// An open element of the envelope.
struct EnvelopeElement<'a> {
    /// The unmatched remainder of each payload path that passes through the element.
    remainders: Vec<&'a [PayloadStep]>,
    has_text: bool,
}

#[derive(Default)]
pub struct Envelope<'a> {
    open: Vec<EnvelopeElement<'a>>,
    pub has_had_payload: bool,
}

impl<'a> Envelope<'a> {
    /// The number of open envelope elements.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Enters an element that is outside every payload. Returns `false` if the element is the root of a payload.
    pub fn enter(&mut self, paths: &'a [Vec<PayloadStep>], tag: &Tag<'_>) -> bool {
        let before = self
            .open
            .last()
            .map_or_else(|| paths.iter().map(Vec::as_slice).collect(), |parent| parent.remainders.clone());
        let mut remainders = Vec::new();
        for rest in before {
            remainders.extend(rest[0].is_deep.then_some(rest));
            remainders.extend(rest[0].accepts(tag).then(|| &rest[1..]));
        }
        if remainders.iter().any(|rest| rest.is_empty()) || (remainders.is_empty() && self.open.is_empty()) {
            self.has_had_payload = true;
            return false;
        }
        remainders.sort_by_key(|rest| rest.as_ptr());
        remainders.dedup_by_key(|rest| rest.as_ptr());
        self.open.push(EnvelopeElement { remainders, has_text: false });
        true
    }

    pub fn note_text(&mut self) {
        if let Some(wrapper) = self.open.last_mut() {
            wrapper.has_text = true;
        }
    }

    /// Returns whether the element directly contained text.
    pub fn leave(&mut self) -> bool {
        self.open.pop().is_some_and(|wrapper| wrapper.has_text)
    }
}
