//! Validates an element's attributes and text, stores them in its row, and passes them to the mapper.

use std::borrow::Cow;

use quick_xml::escape::partial_escape;

use super::binding::{BindingPair, TypeBinding};
use super::shredder::Shredder;
use crate::error::Result;
use crate::limits::Limits;
use crate::problem::Violation;
use crate::read::model::Type;
use crate::read::validate::{CheckedAttribute, DeclaredValue};
use crate::read::xml::{self, CapturedXml, Context, Kept, Stop, Tag, lexical, markup};
use crate::shape::map::NodeValue;
use crate::value::ColumnType;

impl Shredder<'_> {
    /// `of_type` is `None` for an element that is not validated.
    pub(super) fn attributes(
        &mut self,
        of_type: Option<&Type>,
        link: BindingPair,
        tag: &Tag<'_>,
        context: &Context,
    ) -> Result<()> {
        if of_type.is_none() || tag.has_prefixed_attribute() {
            for sent in tag.attributes().filter(|sent| of_type.is_none() || sent.is_xsi()) {
                let is_null = sent.value.is_empty() && self.settings.empty_as_null;
                let value =
                    if is_null { NodeValue::Null } else { NodeValue::Value { text: sent.value, is_hex: false } };
                self.observer.attribute(&sent, value)?;
            }
        }
        let Some(of_type) = of_type else { return Ok(()) };
        let store = &mut self.store;
        let observer = &mut self.observer;
        let keeps_empty = !self.settings.empty_as_null;
        let mut observed = Ok(());
        let mut extra =
            self.validator.attributes(of_type, tag, context, &mut self.seen_attributes, &mut |validator, checked| {
                if observed.is_ok() {
                    observed = observer.checked_attribute(checked, validator);
                }
                let CheckedAttribute { declared: Some((index, declaration)), sent, text, locate } = checked else {
                    return false;
                };
                let blank = || sent.filter(|_| keeps_empty && declaration.simple.is_inferred()).map(|sent| sent.value);
                let Some(text) = text.or_else(blank) else { return false };
                store.put(link, |binding| binding.attributes[index], text, &mut validator.findings, locate)
            });
        if !link.is_bound() {
            return observed;
        }
        if tag.has_prefixed_attribute()
            && let Some(named) = tag.attributes().find(|sent| sent.local == "type" && sent.is_xsi())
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
    #[inline(always)]
    pub(super) fn store_text(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        let (frame, target) = &mut self.frames[self.depth];
        let is_container = frame.holds_only_children() && !target.is_opaque;
        if !(is_container || frame.typed.is_none()) || !matches!(kept, Kept::No) {
            return self.store_any_text(context, kept);
        }
        // Most elements that come this way have no text to check or store.
        self.validator.close(frame, &context.path);
        self.validator.close_keys(frame, &context.path)?;
        if let Some(binding) = target.link.row
            && let Err(violation) = self.store.describe_row(binding, target.link, &context.path, true)
        {
            self.validator.findings.problem(violation.at(frame.position, &context.path));
        }
        let Some((mapper, _)) = self.observer.active() else {
            return if frame.has_value() { Ok(self.observer.count()?) } else { Ok(()) };
        };
        let row = self.store.innermost().filter(|row| target.link.row.is_some() && !row.extra.is_empty());
        let value = if is_container { NodeValue::Absent } else { NodeValue::Unchecked };
        Ok(mapper.fill(value, frame.has_value(), [None, None, row.map(|row| &*row.extra)])?)
    }

    #[inline(never)]
    fn store_any_text(&mut self, context: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        let (frame, target) = &mut self.frames[self.depth];
        let simple = self.validator.close(frame, &context.path);
        let frame = &*frame;
        let link = target.link;
        let locate = |violation: Violation| violation.at(frame.position, &context.path);
        let has_text = || !lexical::is_blank(&frame.text);
        let is_bound = link.is_bound();
        let holds_elements = frame.typed.is_some_and(|(_, of_type)| of_type.content_model().is_some());
        let limits = &self.options.limits;
        // A space between two elements on one line is text; the white space that indents them is not.
        let is_spaced = || self.validator.model.has_xsd() && !frame.text.is_empty() && !frame.text.contains('\n');
        let is_markup = frame.has_children
            && is_bound
            && (target.is_opaque || (holds_elements && simple.is_some() && (has_text() || is_spaced())));
        let mut without_text = if frame.typed.is_some() { NodeValue::Null } else { NodeValue::Unchecked };
        let text = match simple {
            _ if is_markup => {
                let xml = stored_xml(kept, |xml| xml.inner, context, limits).map_err(locate)?;
                Some(if self.settings.generates_columns() { markup::with_plain_characters(xml) } else { xml })
            }
            Some(_) if frame.has_children && (holds_elements || frame.text_runs == 0) => None,
            // Undeclared elements split the text, and the joined parts are not a value that appears in the file.
            Some(_) if frame.text_runs > 1 => {
                if is_bound
                    && matches!(kept, Kept::Xml(_) | Kept::TooLong)
                    && let Some(row) = self.store.innermost_mut()
                {
                    row.extra.truncate(target.extra_mark);
                    row.extra += &stored_xml(kept, |xml| xml.outer, context, limits).map_err(locate)?;
                }
                None
            }
            Some(simple) => {
                let preset = frame.declaration.and_then(|element| element.value_constraint.as_ref());
                let raw: &str = if frame.text.is_empty()
                    && let Some(preset) = preset
                {
                    &preset.text
                } else {
                    &frame.text
                };
                let text =
                    self.validator.value(raw, DeclaredValue { attribute: None, simple, preset }, context, &locate);
                if text.is_none() && simple.is_inferred() && !self.settings.empty_as_null {
                    self.store.put(link, |binding| binding.text, raw, &mut self.validator.findings, &locate);
                }
                if text.is_none() && !self.validator.means_null(raw) {
                    without_text = NodeValue::Invalid;
                }
                text
            }
            None if frame.typed.is_some() => {
                if has_text() && is_bound {
                    self.store.add_extra(&[&partial_escape(&frame.text)]);
                }
                let is_present = !frame.is_nil && !frame.has_children && !self.settings.empty_as_null;
                let as_text = |binding: &TypeBinding| {
                    binding
                        .text
                        .filter(|slot| is_present && (slot.column_type == ColumnType::Text || slot.empty.is_some()))
                };
                let is_stored = self.store.put(link, as_text, "", &mut self.validator.findings, &locate);
                without_text = if is_stored { NodeValue::Value { text: "", is_hex: false } } else { NodeValue::Absent };
                None
            }
            None => None,
        };
        self.validator.close_keys(frame, &context.path)?;
        if is_bound
            && let Some(text) = &text
            && !self.store.put(link, |binding| binding.text, text, &mut self.validator.findings, &locate)
        {
            self.store.add_extra(&[&partial_escape(&**text)]);
        }
        if self.store.has_plain_text(link) {
            // The children of mixed content are markup even where there is no text between them.
            let has_markup = is_markup || (frame.has_children && simple.is_some());
            let plain_text = match kept {
                Kept::Xml(xml) if has_markup => Some(Cow::Owned(markup::plain_text(xml.inner))),
                _ if matches!(without_text, NodeValue::Value { .. }) => Some(Cow::Borrowed("")),
                _ => text.as_deref().map(Cow::Borrowed),
            };
            if let Some(plain_text) = plain_text {
                self.store.put(link, |binding| binding.plain_text, &plain_text, &mut self.validator.findings, &locate);
            }
        }
        if let Some(binding) = link.row {
            let is_present = !frame.is_nil || frame.has_children;
            let described = self.store.describe_row(binding, link, &context.path, is_present);
            described.unwrap_or_else(|violation| self.validator.findings.problem(locate(violation)));
        }

        let Some((mapper, _)) = self.observer.active() else {
            return if frame.has_value() { Ok(self.observer.count()?) } else { Ok(()) };
        };
        let value = match text.as_deref() {
            Some(xml) if is_markup => NodeValue::Markup(xml),
            Some(text) => NodeValue::Value { text, is_hex: simple.is_some_and(|simple| simple.is_hex()) },
            None => without_text,
        };
        let capture = mapper.capture();
        // XML that is too long is an error only if an expression reads it.
        let xml_if =
            |is_needed: bool, part| if is_needed { stored_xml(kept, part, context, limits).ok() } else { None };
        let inner = xml_if(capture.inner && !is_markup, |xml| xml.inner);
        let outer = xml_if(capture.outer, |xml| xml.outer);
        let row = self.store.innermost().filter(|row| link.row.is_some() && !row.extra.is_empty());
        Ok(mapper.fill(value, frame.has_value(), [inner.as_deref(), outer.as_deref(), row.map(|row| &*row.extra)])?)
    }
}

/// Returns a part of an element's XML as a standalone fragment.
pub(super) fn stored_xml<'k>(
    kept: Kept<'k>,
    part: fn(CapturedXml<'k>) -> &'k str,
    context: &Context,
    limits: &Limits,
) -> Result<Cow<'k, str>, Violation> {
    let Kept::Xml(xml) = kept else { return Err(limits.value_too_long()) };
    xml::standalone(part(xml), &context.namespaces, limits.value_bytes()).ok_or_else(|| limits.value_too_long())
}
