//! The attributes and the text of an element: validated, stored in its row, and shown to the mapper.

use std::borrow::Cow;

use quick_xml::escape::partial_escape;

use super::binding::{Binding, Link};
use super::shredder::Shredder;
use crate::error::Result;
use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::model::Type;
use crate::read::validate::Checked;
use crate::read::xml::{self, Attribute, Context, Fragment, Kept, Stop, Tag, lexical};
use crate::shape::map::OwnText;
use crate::value::ColumnType;

impl Shredder<'_> {
    /// `of_type` is `None` for an element that is not validated.
    pub(super) fn attributes(
        &mut self,
        of_type: Option<&Type>,
        link: Link,
        tag: &Tag<'_>,
        context: &Context,
    ) -> Result<()> {
        if of_type.is_none() || tag.has_prefixed_attribute() {
            for sent in tag.attributes().filter(|sent| of_type.is_none() || sent.is_for_validators()) {
                let is_null = sent.value.is_empty() && self.settings.empty_as_null;
                let own = if is_null { OwnText::Null } else { OwnText::Value { text: sent.value, is_hex: false } };
                self.observer.attribute(&sent, own)?;
            }
        }
        let Some(of_type) = of_type else { return Ok(()) };
        let (store, observer, mut observed) = (&mut self.store, &mut self.observer, Ok(()));
        let mut extra =
            self.validator.attributes(of_type, tag, context, &mut self.seen_attributes, &mut |validator, own| {
                if observed.is_ok() {
                    observed = observer.checked_attribute(own);
                }
                let Checked { declared: Some((index, _)), text: Some(text), locate, .. } = own else { return false };
                store.put(link, |binding| binding.attributes[index], text, &mut validator.findings, locate)
            });
        if link.row.is_none() && link.column.is_none() {
            return observed;
        }
        if tag.has_prefixed_attribute()
            && let Some(named) =
                tag.attributes().find(|attribute| attribute.local == "type" && Attribute::is_for_validators(attribute))
        {
            let local = lexical::trim(named.value).rsplit(':').next().unwrap_or_default();
            let locate = |violation: Violation| violation.at(tag.position, &context.path);
            if !store.put(link, |binding| binding.type_name, local, &mut self.validator.findings, &locate) {
                extra.push(named);
            }
        }
        if !extra.is_empty() {
            let attributes = xml::attributes_element(&extra, &context.namespaces);
            match link.row {
                Some(_) => store.add_extra(&[&attributes]),
                None => store.add_extra(&["<", tag.local, ">", &attributes, "</", tag.local, ">"]),
            }
        }
        observed
    }

    /// Validates and stores the text of the element that ends.
    #[inline]
    pub(super) fn own_text(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        let (frame, target) = &mut self.frames[self.depth];
        let simple = self.validator.close(frame, &context.path);
        let (frame, link) = (&*frame, target.link);
        let locate = |violation: Violation| violation.at(frame.position, &context.path);
        let has_text = || !lexical::is_blank(&frame.text);
        let is_linked = link.row.is_some() || link.column.is_some();
        let holds_elements = frame.typed.is_some_and(|(_, of_type)| of_type.content_model().is_some());
        let limits = &self.options.limits;
        // A space between two elements on one line is text; the white space that indents them is not.
        let is_spaced = || self.validator.model.has_xsd() && !frame.text.is_empty() && !frame.text.contains('\n');
        let is_markup = frame.has_children
            && is_linked
            && (target.is_opaque || (holds_elements && simple.is_some() && (has_text() || is_spaced())));
        let mut without_text = if frame.typed.is_some() { OwnText::Null } else { OwnText::Unchecked };
        let text = match simple {
            _ if is_markup => Some(stored_xml(kept, |xml| xml.inner, context, limits).map_err(locate)?),
            Some(_) if frame.has_children && (holds_elements || frame.text_runs == 0) => None,
            // Undeclared elements cut the text into pieces, and those together are not a value that the file has.
            Some(_) if frame.text_runs > 1 => {
                if let (Some(row), Kept::Xml(_) | Kept::TooLong) =
                    (self.store.rows[..self.store.depth].last_mut().filter(|_| is_linked), kept)
                {
                    row.extra.truncate(target.extra_mark);
                    row.extra += &stored_xml(kept, |xml| xml.outer, context, limits).map_err(locate)?;
                }
                None
            }
            Some(simple) => {
                let preset = frame.declaration.and_then(|element| element.preset.as_ref());
                let raw = preset.filter(|_| frame.text.is_empty()).map_or(frame.text.as_str(), |preset| &preset.text);
                self.validator.value(raw, simple, preset, context, &locate)
            }
            None if frame.typed.is_some() => {
                if has_text() && is_linked {
                    self.store.add_extra(&[&partial_escape(&frame.text)]);
                }
                let is_present = !frame.is_nil && !frame.has_children && !self.settings.empty_as_null;
                let as_text = |binding: &Binding| {
                    binding.text.filter(|&(_, column_type)| is_present && column_type == ColumnType::Text)
                };
                let is_stored = self.store.put(link, as_text, "", &mut self.validator.findings, &locate);
                without_text = if is_stored { OwnText::Value { text: "", is_hex: false } } else { OwnText::Absent };
                None
            }
            None => None,
        };
        if let Some(text) = text.as_ref().filter(|_| is_linked)
            && !self.store.put(link, |binding| binding.text, text, &mut self.validator.findings, &locate)
        {
            self.store.add_extra(&[&partial_escape(&**text)]);
        }

        let Some((mapper, _)) = self.observer.active() else {
            return if frame.has_value() { Ok(self.observer.count()?) } else { Ok(()) };
        };
        let own = match text.as_deref() {
            Some(xml) if is_markup => OwnText::Markup(xml),
            Some(text) => OwnText::Value { text, is_hex: simple.is_some_and(|simple| simple.is_hex()) },
            None => without_text,
        };
        let capture = mapper.capture();
        let inner = (capture.inner && !is_markup).then(|| stored_xml(kept, |xml| xml.inner, context, limits).ok());
        let outer = capture.outer.then(|| stored_xml(kept, |xml| xml.outer, context, limits).ok());
        let row = self.store.rows[..self.store.depth].last().filter(|row| link.row.is_some() && !row.extra.is_empty());
        let (inner, outer) = (inner.flatten(), outer.flatten());
        Ok(mapper.fill(own, frame.has_value(), [inner.as_deref(), outer.as_deref(), row.map(|row| &*row.extra)])?)
    }
}

/// A part of an element's XML, made readable on its own.
pub(super) fn stored_xml<'k>(
    kept: Kept<'k>,
    part: fn(Fragment<'k>) -> &'k str,
    context: &Context,
    limits: &Limits,
) -> Result<Cow<'k, str>, Violation> {
    let Kept::Xml(xml) = kept else { return Err(limits.value_too_long()) };
    xml::standalone(part(xml), &context.namespaces, limits.value_bytes()).ok_or_else(|| limits.value_too_long())
}
