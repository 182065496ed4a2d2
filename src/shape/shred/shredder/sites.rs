//! Remembers how the elements at each path are validated and stored, so that this is worked out only once.
//!
//! A site is recorded from an element that has gone the long way. It applies to a later element at that path if the
//! element has no `xsi:` attribute, comes in a valid order, and has a parent of the same kind.

use super::{ElementTarget, Shredder};
use crate::read::model::{AttributeUse, Content, Element, SimpleType, Type, TypeId};
use crate::read::validate::{ElementFrame, ElementRole, SingleChild};
use crate::read::xml::{Context, Tag};
use crate::shape::shred::binding::ColumnSlot;

/// All that an element's children depend on, besides their paths.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::shape::shred) struct ParentKind {
    /// Ids and bindings count from 1 here, with 0 for none, so that two kinds are quick to compare.
    type_id: usize,
    row: usize,
    is_shredded: bool,
    is_in_prose: bool,
}

impl ParentKind {
    pub fn of(frame: &ElementFrame<'_>, target: &ElementTarget) -> Self {
        Self {
            type_id: frame.typed.map_or(0, |(id, _)| id.0 + 1),
            row: target.link.row.map_or(0, |binding| binding + 1),
            is_shredded: !target.is_opaque && target.link.is_bound(),
            is_in_prose: target.prose.is_some(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub parent: ParentKind,
    /// `None` if the parent is not validated.
    pub child: Option<SingleChild<'a>>,
    pub declaration: Option<&'a Element>,
    pub typed: Option<(TypeId, &'a Type)>,
    pub target: ElementTarget,
    /// Set if an element with no attributes and no children needs no frame here.
    pub leaf: Option<LeafSite<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct LeafSite<'a> {
    /// `None` if the element is not validated.
    pub simple: Option<&'a SimpleType>,
    /// The value's column in the parent's row.
    pub slot: Option<ColumnSlot>,
}

impl<'a> Shredder<'a> {
    /// Admits an element and sets up its frame, if its site applies. Returns its position among the siblings of its name.
    #[inline(always)]
    pub(super) fn open_at_site(&mut self, tag: &Tag<'_>, context: &Context) -> Option<u32> {
        let site = self.sites.get(context.path.known()?)?;
        if tag.has_xsi_attribute() || self.is_at_top_of_piece() {
            return None;
        }
        let [.., (parent, parent_target), (frame, target)] = self.frames.get_mut(..=self.depth)? else { return None };
        if parent_target.as_parent != site.parent {
            return None;
        }
        let ordinal = site.admit(parent)?;
        *target = site.target;
        self.validator.open_as(frame, site.declaration, site.typed, tag);
        Some(ordinal)
    }

    /// Call once the element's frame has been set up the long way.
    pub(super) fn record_site(&mut self, standing: ElementRole, tag: &Tag<'_>, context: &Context) -> Option<()> {
        let path = context.path.known()?;
        let [.., (parent, parent_target), (frame, target)] = self.frames.get(..=self.depth)? else { return None };
        // Each such element is a problem, which only the long way reports. Its frame may have been left with no type.
        let is_abstract =
            |element: &Element| element.is_abstract || self.validator.model.type_of(element.type_id).is_abstract;
        if self.options.skips_fast_paths
            || tag.has_xsi_attribute()
            || frame.declaration.is_some_and(is_abstract)
            || parent_target.as_parent.is_in_prose
        {
            return None;
        }
        let child = match standing {
            ElementRole::Declared { ordinal: 1, .. } => {
                let child = parent.single_child(tag, self.settings.ignore_namespaces)?;
                // Only the first occurrence goes to a column.
                Some(if target.link.column.is_some() { child.at_most_once() } else { child })
            }
            _ if parent.typed.is_none() => None,
            _ => return None,
        };
        let (declaration, typed, target) = (frame.declaration, frame.typed, *target);
        let site = Site { parent: parent_target.as_parent, child, declaration, typed, target, leaf: None };
        self.sites.insert(path, Site { leaf: self.leaf_site(&site), ..site });
        Some(())
    }

    fn leaf_site(&self, site: &Site<'a>) -> Option<LeafSite<'a>> {
        let ElementTarget { link, is_extra, is_record, .. } = site.target;
        if is_extra || is_record || link.row.is_some() || self.store.has_plain_text(link) {
            return None;
        }
        let Some((_, of_type)) = site.typed else { return Some(LeafSite { simple: None, slot: None }) };
        let Content::Simple(simple) = &of_type.content else { return None };
        let may_be_absent = |attribute: &AttributeUse| !attribute.required && attribute.value_constraint.is_none();
        let slot = match link.column {
            Some(binding) => Some(self.store.bindings.get(binding).text?),
            None => None,
        };
        let is_simple = site.declaration?.value_constraint.is_none() && of_type.attributes.iter().all(may_be_absent);
        is_simple.then_some(LeafSite { simple: Some(simple), slot })
    }
}

impl Site<'_> {
    /// Returns the element's position among the siblings of its name, or `None` if it may not come next.
    #[inline(always)]
    pub fn admit(&self, parent: &mut ElementFrame<'_>) -> Option<u32> {
        match &self.child {
            Some(child) => parent.admit_single(child),
            None => {
                parent.note_child();
                Some(1)
            }
        }
    }
}
