//! The validation state of an open element.

use super::children::{ChildMatch, ChildSequence, SingleChild};
use crate::problem::Position;
use crate::read::model::{Element, ElementId, Type, TypeId};
use crate::read::xml::{Tag, lexical};
use crate::value::MAX_RETAINED_BYTES;

/// Exceeds the highest limit for one value, so that text which is truncated here is refused later.
const MAX_TEXT: usize = 513 << 20;

/// An open element. Frames are reused, to avoid allocating their buffers again.
#[derive(Default)]
pub struct ElementFrame<'a> {
    /// `None` if the element is not validated.
    pub typed: Option<(TypeId, &'a Type)>,
    pub declaration: Option<&'a Element>,
    pub position: Position,
    pub is_nil: bool,
    pub has_children: bool,
    /// Whether `text` collects all text. Otherwise it skips the white space between elements.
    pub(super) collects_all_text: bool,
    pub text: String,
    /// The number of runs of non-blank text between the children.
    pub text_runs: usize,
    in_run: bool,
    pub(super) children: ChildSequence,
}

impl<'a> ElementFrame<'a> {
    /// Prepares the frame for a new element, which has no type yet.
    #[inline]
    pub(super) fn reset(&mut self, declaration: Option<&'a Element>, position: Position) {
        self.typed = None;
        self.declaration = declaration;
        self.position = position;
        self.is_nil = false;
        self.has_children = false;
        self.collects_all_text = false;
        self.text.clear();
        self.text.shrink_to(MAX_RETAINED_BYTES);
        self.text_runs = 0;
        self.in_run = false;
    }

    #[inline(always)]
    pub(super) fn set_type(&mut self, type_id: TypeId, of_type: &'a Type) {
        self.typed = Some((type_id, of_type));
        self.collects_all_text = of_type.content_model().is_none_or(|content| content.mixed);
        if let Some(content) = of_type.content_model() {
            self.children.reset(content);
        }
    }

    #[inline]
    pub fn add_text(&mut self, text: &str) {
        if !self.has_children && self.collects_all_text {
            return self.text.push_str(text);
        }
        if !self.in_run && !lexical::is_blank(text) {
            // A line break separates the runs of stray text.
            self.text.extend((!self.collects_all_text && self.text_runs > 0).then_some('\n'));
            self.in_run = true;
            self.text_runs += 1;
        }
        if self.typed.is_some() && (self.collects_all_text || self.in_run) && self.text.len() <= MAX_TEXT {
            self.text.push_str(text);
        }
    }

    /// [`Self::add_text`] for white space.
    #[inline]
    pub fn add_blank(&mut self, text: &str) {
        if self.collects_all_text || self.in_run {
            self.add_text(text);
        }
    }

    /// Returns a copy for validating further children, or `None` if the text between them matters.
    pub fn for_children(&self) -> Option<Self> {
        let Self { typed, declaration, position, .. } = *self;
        let children = self.children.clone();
        let copy = Self { typed, declaration, position, has_children: true, children, ..Self::default() };
        (!self.collects_all_text).then_some(copy)
    }

    /// The index of the child that a tag names, if that does not depend on the children before.
    pub fn child_named(&self, tag: &Tag<'_>, ignore_namespaces: bool) -> Option<usize> {
        self.children.named(self.typed?.1.content_model()?, tag, ignore_namespaces)
    }

    /// Accepts a child if it may come next. Returns its declaration and its position among the siblings of its name.
    #[inline]
    pub fn admit_in_order(&mut self, child: usize) -> Option<(ElementId, u32)> {
        match self.children.admit_in_order(self.typed?.1.content_model()?, child)? {
            ChildMatch::Declared { element, ordinal, .. } => Some((element, ordinal)),
            ChildMatch::Wildcard(_) | ChildMatch::Unknown => None,
        }
    }

    /// Like [`Self::admit_in_order`], for a child that is declared in one place. Returns its position.
    #[inline(always)]
    pub fn admit_single(&mut self, child: &SingleChild<'_>) -> Option<u32> {
        let ordinal = self.children.admit_single(child)?;
        self.note_child();
        Some(ordinal)
    }

    /// The child that a tag names, if the type declares it in one place only.
    pub fn single_child(&self, tag: &Tag<'_>, ignore_namespaces: bool) -> Option<SingleChild<'a>> {
        SingleChild::of(self.typed?.1.content_model()?, self.child_named(tag, ignore_namespaces)?)
    }

    /// Continues from the children that a copy has accepted.
    pub fn adopt_children(&mut self, copy: Self) {
        self.children = copy.children;
    }

    /// Whether the element has children and no text, and its type allows none.
    #[inline]
    pub fn holds_only_children(&self) -> bool {
        self.typed.is_some() && self.has_children && !self.collects_all_text && self.text.is_empty()
    }

    /// Whether the element directly contains non-blank text.
    #[inline]
    pub fn has_value(&self) -> bool {
        self.text_runs > 0 || !lexical::is_blank(&self.text)
    }

    #[inline]
    pub fn note_child(&mut self) {
        if !std::mem::replace(&mut self.has_children, true) && self.collects_all_text {
            self.text_runs = usize::from(!lexical::is_blank(&self.text));
        }
        self.in_run = false;
    }
}
