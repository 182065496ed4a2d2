//! Checks an element's attributes, and supplies the defaults of those that are absent.

use super::validator::{DeclaredValue, Validator};
use crate::problem::{Problem, Quoted, Violation, suggestion};
use crate::read::model::{AttributeUse, Name, ProcessContents, SimpleType, Type};
use crate::read::xml::{Attribute, Context, Tag};

/// An attribute that has been checked.
#[derive(Clone, Copy)]
pub struct CheckedAttribute<'c> {
    /// The attribute's index in its element's type, and its declaration.
    pub declared: Option<(usize, &'c AttributeUse)>,
    /// The attribute as it appears in the file, or `None` for a default.
    pub sent: Option<&'c Attribute<'c>>,
    /// The normalised value, or `None` for NULL or after a problem.
    pub text: Option<&'c str>,
    /// Attaches the attribute's location to a violation.
    pub locate: &'c dyn Fn(Violation) -> Problem,
}

/// Receives a checked attribute, and returns whether its value has a column.
pub type AttributeCallback<'s, 'a> = &'s mut dyn FnMut(&mut Validator<'a>, CheckedAttribute<'_>) -> bool;

impl<'a> Validator<'a> {
    /// Passes each value to `store`, and returns the attributes that have no column.
    #[inline]
    pub fn attributes<'t>(
        &mut self,
        of_type: &Type,
        tag: &Tag<'t>,
        context: &Context,
        seen: &mut Vec<bool>,
        store: AttributeCallback<'_, 'a>,
    ) -> Vec<Attribute<'t>> {
        let mut extra = Vec::new();
        seen.clear();
        seen.resize(of_type.attributes.len(), false);
        let mut next = 0;
        for attribute in tag.attributes().filter(|attribute| !attribute.is_xsi()) {
            let locate = |violation: Violation| {
                violation.at(tag.position_of(&attribute), format!("{}/@{}", context.path, attribute.local))
            };
            let Some(index) = self.declared(of_type, &attribute, tag, next) else {
                self.undeclared(of_type, &attribute, context, &locate);
                let text = Some(attribute.value);
                store(self, CheckedAttribute { declared: None, sent: Some(&attribute), text, locate: &locate });
                extra.push(attribute);
                continue;
            };
            seen[index] = true;
            next = index + 1;
            let declaration = &of_type.attributes[index];
            let text = self.value(attribute.value, declaration.into(), context, &locate);
            let declared = Some((index, declaration));
            let checked = CheckedAttribute { declared, sent: Some(&attribute), text: text.as_deref(), locate: &locate };
            if !store(self, checked) && text.is_some() {
                extra.push(attribute);
            }
        }
        for (index, absent) in of_type.attributes.iter().enumerate().filter(|&(index, _)| !seen[index]) {
            let locate =
                |violation: Violation| violation.at(tag.position, format!("{}/@{}", context.path, absent.name.local));
            if absent.required {
                let message = format!("the required attribute {} is missing", absent.name.local);
                self.findings.invalid(locate(Violation::new("required", message)));
            } else if let Some(preset) = &absent.value_constraint
                && let Some(text) = self.value(&preset.text, absent.into(), context, &locate)
            {
                let declared = Some((index, absent));
                store(self, CheckedAttribute { declared, sent: None, text: Some(&text), locate: &locate });
            }
        }
        extra
    }

    /// The index of an attribute's declaration. The search starts at `next`, as attributes mostly come in order.
    #[inline]
    fn declared(&self, of_type: &Type, attribute: &Attribute<'_>, tag: &Tag<'_>, next: usize) -> Option<usize> {
        let declared = &of_type.attributes;
        let exact = (next..declared.len())
            .chain(0..next)
            .find(|&index| declared[index].name.is(attribute.namespace, attribute.local));
        if exact.is_some() || !self.rules.ignore_namespaces {
            return exact;
        }
        let index = declared.iter().position(|declaration| *declaration.name.local == *attribute.local)?;
        let is_unambiguous = tag.attributes().filter(|other| other.local == attribute.local).count() == 1;
        is_unambiguous.then_some(index)
    }

    fn undeclared(
        &mut self,
        of_type: &Type,
        attribute: &Attribute<'_>,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) {
        let wildcard = of_type.any_attribute.as_ref().filter(|wildcard| wildcard.allows(attribute.namespace));
        let name = Name::new(attribute.namespace, attribute.local);
        let global = self.model.global_attributes.get(&name);
        match (wildcard.map(|wildcard| wildcard.process), global) {
            (Some(ProcessContents::Skip), _) | (Some(ProcessContents::Lax), None) => {
                // The attribute has no type to check, but may be the field of a key.
                let as_text = DeclaredValue { attribute: Some(&name), simple: SimpleType::string(), preset: None };
                self.value(attribute.value, as_text, context, locate);
            }
            (Some(_), Some(global)) => {
                // The value is only validated, since it has no column.
                self.value(attribute.value, global.into(), context, locate);
            }
            (Some(ProcessContents::Strict), None) | (None, _) => {
                let names = of_type.attributes.iter().take(50).map(|declaration| &*declaration.name.local);
                let nearest = suggestion(attribute.local, names);
                let message = format!(
                    "the XSD does not declare the attribute {} (with the value {}){nearest}",
                    attribute.qname,
                    Quoted(attribute.value)
                );
                self.findings.unknown(locate(Violation::new("unknown", message).with_value(attribute.value)));
            }
        }
    }
}
