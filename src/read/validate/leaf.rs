//! Finds the declaration of a leaf that needs no frame, since its value is all there is to check.

use super::frame::ElementFrame;
use super::validator::Validator;
use crate::read::model::{AttributeUse, Content, SimpleType, TypeId};
use crate::read::xml::Tag;

#[derive(Clone, Copy)]
pub struct SimpleLeaf<'a> {
    /// The element's index among the children of the parent's type.
    pub child: usize,
    pub type_id: TypeId,
    pub simple: &'a SimpleType,
    /// The parent has had no such child before.
    pub is_first: bool,
}

impl<'a> Validator<'a> {
    /// `tag` has no attributes. The caller must still admit the child to `parent`.
    #[inline(always)]
    pub fn simple_leaf(&mut self, parent: &ElementFrame<'a>, tag: &Tag<'_>) -> Option<SimpleLeaf<'a>> {
        let content = parent.typed?.1.content_model()?;
        let child = parent.children.named(content, tag, self.rules.ignore_namespaces)?;
        let &[(_, id)] = content.children[child].places.as_slice() else { return None };
        let element = self.model.element(id);
        let of_type = self.model.type_of(element.type_id);
        let Content::Simple(simple) = &of_type.content else { return None };
        let may_be_absent = |attribute: &AttributeUse| !attribute.required && attribute.value_constraint.is_none();
        let is_simple = !element.is_abstract
            && !of_type.is_abstract
            && element.value_constraint.is_none()
            && of_type.attributes.iter().all(may_be_absent)
            && self.keys.as_mut().is_none_or(|keys| keys.ignores_leaf(element, simple));
        is_simple.then(|| SimpleLeaf {
            child,
            type_id: element.type_id,
            simple,
            is_first: !parent.children.has_had(child),
        })
    }
}
