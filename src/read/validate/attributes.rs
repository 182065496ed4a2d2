//! Checks an element's attributes, and supplies the defaults of those that are absent.

use super::validator::Validator;
use crate::problem::{Problem, Quoted, Violation, suggestion};
use crate::read::model::{AttributeUse, Name, Process, Type};
use crate::read::xml::{Attribute, Context, Tag};

/// An attribute that has been checked.
#[derive(Clone, Copy)]
pub struct Checked<'c> {
    /// Its index among those of its element's type, and its declaration.
    pub declared: Option<(usize, &'c AttributeUse)>,
    /// `None` for a default.
    pub sent: Option<&'c Attribute<'c>>,
    /// Normalised. `None` for NULL, or after a problem.
    pub text: Option<&'c str>,
    /// Places a problem at it.
    pub locate: &'c dyn Fn(Violation) -> Problem,
}

/// Returns whether the value has a column.
pub type Store<'s, 'a> = &'s mut dyn FnMut(&mut Validator<'a>, Checked<'_>) -> bool;

impl<'a> Validator<'a> {
    /// Passes each value to `store`, and returns the attributes that it has no column for.
    #[inline]
    pub fn attributes<'t>(
        &mut self,
        of_type: &Type,
        tag: &Tag<'t>,
        context: &Context,
        seen: &mut Vec<bool>,
        store: Store<'_, 'a>,
    ) -> Vec<Attribute<'t>> {
        let mut extra = Vec::new();
        seen.clear();
        seen.resize(of_type.attributes.len(), false);
        let mut next = 0;
        for attribute in tag.attributes().filter(|attribute| !attribute.is_for_validators()) {
            let locate = |violation: Violation| {
                violation.at(tag.position_of(&attribute), format!("{}/@{}", context.path, attribute.local))
            };
            let Some(index) = self.declared(of_type, &attribute, tag, next) else {
                self.undeclared(of_type, &attribute, context, &locate);
                store(
                    self,
                    Checked { declared: None, sent: Some(&attribute), text: Some(attribute.value), locate: &locate },
                );
                extra.push(attribute);
                continue;
            };
            (seen[index], next) = (true, index + 1);
            let own = &of_type.attributes[index];
            let text = self.value(attribute.value, &own.simple, own.preset.as_ref(), context, &locate);
            let checked = Checked {
                declared: Some((index, own)),
                sent: Some(&attribute),
                text: text.as_deref(),
                locate: &locate,
            };
            if !store(self, checked) && text.is_some() {
                extra.push(attribute);
            }
        }
        for (index, absent) in of_type.attributes.iter().enumerate().filter(|&(index, _)| !seen[index]) {
            let locate =
                |violation: Violation| violation.at(tag.position, format!("{}/@{}", context.path, absent.name.local));
            if absent.required {
                self.findings.invalid(locate(Violation::new(
                    "required",
                    format!("the required attribute {} is missing", absent.name.local),
                )));
            } else if let Some(preset) = &absent.preset
                && let Some(text) = self.value(&preset.text, &absent.simple, Some(preset), context, &locate)
            {
                store(
                    self,
                    Checked { declared: Some((index, absent)), sent: None, text: Some(&text), locate: &locate },
                );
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
        let is_alone = || tag.attributes().filter(|other| other.local == attribute.local).count() == 1;
        exact.or_else(|| {
            declared
                .iter()
                .position(|each| self.rules.ignore_namespaces && *each.name.local == *attribute.local)
                .filter(|_| is_alone())
        })
    }

    fn undeclared(
        &mut self,
        of_type: &Type,
        attribute: &Attribute<'_>,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) {
        let wildcard = of_type.any_attribute.as_ref().filter(|wildcard| wildcard.allows(attribute.namespace));
        let global = self.model.global_attributes.get(&Name::new(attribute.namespace, attribute.local));
        match (wildcard.map(|wildcard| wildcard.process), global) {
            (Some(Process::Skip), _) | (Some(Process::Lax), None) => {}
            (Some(_), Some(global)) => {
                drop(self.value(attribute.value, &global.simple, global.preset.as_ref(), context, locate))
            }
            (Some(Process::Strict), None) | (None, _) => {
                let nearest =
                    suggestion(attribute.local, of_type.attributes.iter().take(50).map(|each| &*each.name.local));
                let message = format!(
                    "the XSD does not declare the attribute {} (with the value {}){nearest}",
                    attribute.qname,
                    Quoted(attribute.value)
                );
                self.findings.unknown(locate(Violation::new("unknown", message)));
            }
        }
    }
}
