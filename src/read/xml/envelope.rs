//! Finds the documents within an envelope, such as a SOAP message.

use std::sync::Arc;

use super::Tag;

/// One step of a `payload` path. What is `None` can be anything.
#[derive(Debug, Clone)]
pub struct PayloadStep {
    /// Any number of elements may come before it.
    pub is_deep: bool,
    pub namespace: Option<Arc<str>>,
    pub local: Option<Arc<str>>,
}

impl PayloadStep {
    fn accepts(&self, tag: &Tag<'_>) -> bool {
        self.local.as_deref().is_none_or(|local| local == tag.local)
            && self.namespace.as_deref().is_none_or(|namespace| namespace == tag.namespace)
    }
}

/// An open element of the envelope.
struct Wrapper<'a> {
    /// What is left of each path that it is on.
    rests: Vec<&'a [PayloadStep]>,
    has_text: bool,
}

#[derive(Default)]
pub struct Envelope<'a> {
    open: Vec<Wrapper<'a>>,
    pub has_had_payload: bool,
    /// The reader's path, while it has that of a payload instead.
    pub outer_path: String,
}

impl<'a> Envelope<'a> {
    /// How many of its elements are open.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// For an element outside every document. `false` if it is the root of one.
    pub fn enter(&mut self, paths: &'a [Vec<PayloadStep>], tag: &Tag<'_>) -> bool {
        let before =
            self.open.last().map_or_else(|| paths.iter().map(Vec::as_slice).collect(), |own| own.rests.clone());
        let mut rests = Vec::new();
        for rest in before {
            rests.extend(rest[0].is_deep.then_some(rest));
            rests.extend(rest[0].accepts(tag).then(|| &rest[1..]));
        }
        if rests.iter().any(|rest| rest.is_empty()) || (rests.is_empty() && self.open.is_empty()) {
            self.has_had_payload = true;
            return false;
        }
        rests.sort_by_key(|rest| rest.as_ptr());
        rests.dedup_by_key(|rest| rest.as_ptr());
        self.open.push(Wrapper { rests, has_text: false });
        true
    }

    pub fn note_text(&mut self) {
        self.open.last_mut().into_iter().for_each(|wrapper| wrapper.has_text = true);
    }

    /// Returns whether the element had a text of its own.
    pub fn leave(&mut self) -> bool {
        self.open.pop().is_some_and(|wrapper| wrapper.has_text)
    }
}
