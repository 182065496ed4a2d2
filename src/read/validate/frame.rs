//! What validation knows of an open element.

use super::children::{Children, Match};
use crate::problem::Position;
use crate::read::model::{Element, ElementId, Type, TypeId};
use crate::read::xml::{Tag, lexical};

/// An open element. Frames are used again, so that their buffers are too.
#[derive(Default)]
pub struct Frame<'a> {
    /// `None` if the element is not validated.
    pub typed: Option<(TypeId, &'a Type)>,
    pub declaration: Option<&'a Element>,
    pub position: Position,
    pub is_nil: bool,
    pub has_children: bool,
    /// Whether `text` takes all the text, or only what is not white space between elements.
    pub(super) takes_text: bool,
    pub text: String,
    /// How many stretches of text with more than white space the children have left, and whether one is under way.
    pub text_runs: usize,
    pub(super) in_run: bool,
    pub(super) children: Children,
}

impl Frame<'_> {
    #[inline]
    pub fn add_text(&mut self, text: &str) {
        if !self.has_children && self.takes_text {
            return self.text.push_str(text);
        }
        if !self.in_run && !lexical::is_blank(text) {
            // Stretches of stray text stay apart.
            self.text.extend((!self.takes_text && self.text_runs > 0).then_some('\n'));
            (self.in_run, self.text_runs) = (true, self.text_runs + 1);
        }
        if self.typed.is_some() && (self.takes_text || self.in_run) && self.text.len() <= MAX_TEXT {
            self.text.push_str(text);
        }
    }

    /// A copy for validating further children, unless the text between them matters.
    pub fn for_children(&self) -> Option<Self> {
        let Self { typed, declaration, position, .. } = *self;
        let children = self.children.clone();
        (!self.takes_text).then(|| Self {
            typed,
            declaration,
            position,
            has_children: true,
            children,
            ..Self::default()
        })
    }

    /// The index of the child that a tag names, if that does not depend on the children before.
    pub fn child_named(&self, tag: &Tag<'_>, ignore_namespaces: bool) -> Option<usize> {
        let content = self.typed?.1.content_model()?;
        content.find(tag.namespace, tag.local, 0).or_else(|| match content.with_local_name(tag.local) {
            &[only] if ignore_namespaces => Some(only),
            _ => None,
        })
    }

    /// Takes the child with this index if it may come next. Returns its declaration, and its place among those of its name.
    pub fn admit_in_order(&mut self, child: usize) -> Option<(ElementId, u32)> {
        match self.children.admit_in_order(self.typed?.1.content_model()?, child)? {
            Match::Declared { element, ordinal, .. } => Some((element, ordinal)),
            Match::Wildcard(_) | Match::Unknown => None,
        }
    }

    /// Takes over the children that a copy has taken.
    pub fn follow(&mut self, copy: Self) {
        self.children = copy.children;
    }

    /// Whether it has a text of its own that is not blank.
    #[inline]
    pub fn has_value(&self) -> bool {
        self.text_runs > 0 || !lexical::is_blank(&self.text)
    }

    #[inline]
    pub(super) fn note_child(&mut self) {
        if !std::mem::replace(&mut self.has_children, true) && self.takes_text {
            self.text_runs = usize::from(!lexical::is_blank(&self.text));
        }
        self.in_run = false;
    }
}

/// Past the highest limit for one value, so that text which is cut here is refused later.
const MAX_TEXT: usize = 513 << 20;
