//! Matches the selectors and fields of identity constraints against the open elements, and gathers the fields' values.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::read::model::{IdentityConstraint, Name, PrefixScope, SimpleType};

/// An open element that declares constraints.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub id: u64,
    /// The number of open elements, this one included.
    pub depth: usize,
    pub constraints: &'a [IdentityConstraint],
}

/// An open element that a selector has matched.
#[derive(Clone)]
pub struct Target<'a> {
    pub constraint: &'a IdentityConstraint,
    pub scope: Scope<'a>,
    pub serial: u64,
    /// The serial number of the element's first target.
    pub element: u64,
    depth: usize,
    pub fields: Vec<FieldValue>,
}

#[derive(Clone, Default)]
pub enum FieldValue {
    #[default]
    Missing,
    /// The field's element is open, at this depth.
    Open(usize),
    /// The field has no value to compare: it is invalid, which is reported already, or the feed reads it as NULL.
    Unusable,
    Several,
    Complex,
    Value {
        identity: Vec<u8>,
        /// The text for a message, if the pass reports faults.
        text: String,
    },
}

/// A checked value of an element or an attribute.
#[derive(Clone, Copy)]
pub struct TypedText<'t> {
    pub simple: &'t SimpleType,
    /// The normalised text, or `None` for NULL or after a problem.
    pub text: Option<&'t str>,
    pub scope: PrefixScope<'t>,
}

#[derive(Clone, Default)]
pub struct ConstraintMatcher<'a> {
    names: Vec<Cow<'a, Name>>,
    pub scopes: Vec<Scope<'a>>,
    targets: Vec<Target<'a>>,
    /// Some constraint so far has a field that is an element. Most have only attributes.
    has_element_fields: bool,
    pub keeps_texts: bool,
    /// In a fork, the number of targets that are open around its piece.
    outer_targets: usize,
    /// The piece holds a field of a target around it.
    pub has_outer_field: bool,
}

/// Returns a number that no other scope has, on any thread.
pub fn new_scope_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl<'a> ConstraintMatcher<'a> {
    pub fn fork(&self) -> Self {
        Self { outer_targets: self.targets.len(), ..self.clone() }
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.names.len()
    }

    /// Enters an element. Nothing matches one that is not validated. Each new target takes a number from `next_serial`.
    #[inline]
    pub fn open(&mut self, name: Cow<'a, Name>, validated: Option<&'a [IdentityConstraint]>, next_serial: &mut u64) {
        self.names.push(name);
        let Some(constraints) = validated else { return };
        let depth = self.depth();
        if !constraints.is_empty() {
            self.scopes.push(Scope { id: new_scope_id(), depth, constraints });
            let mut branches =
                constraints.iter().flat_map(|constraint| &constraint.fields).flat_map(|field| &field.branches);
            self.has_element_fields |= branches.any(|branch| branch.attribute.is_none());
        }
        let element = *next_serial;
        for &scope in &self.scopes {
            let names = &self.names[scope.depth..];
            for constraint in scope.constraints.iter().filter(|constraint| constraint.selector.selects_element(names)) {
                let fields = vec![FieldValue::Missing; constraint.fields.len()];
                self.targets.push(Target { constraint, scope, serial: *next_serial, element, depth, fields });
                *next_serial += 1;
            }
        }
        if self.has_element_fields {
            self.fill_fields(None, || FieldValue::Open(depth));
        }
    }

    /// Whether a selector or a field would match a child of the innermost element.
    #[inline]
    pub fn selects_child(&mut self, name: &'a Name) -> bool {
        self.names.push(Cow::Borrowed(name));
        let is_target = |scope: &Scope<'_>| {
            scope.constraints.iter().any(|constraint| constraint.selector.selects_element(&self.names[scope.depth..]))
        };
        let is_field = |target: &Target<'_>| {
            target.constraint.fields.iter().any(|path| path.selects_element(&self.names[target.depth..]))
        };
        let is_selected =
            self.scopes.iter().any(is_target) || (self.has_element_fields && self.targets.iter().any(is_field));
        self.names.pop();
        is_selected
    }

    #[inline]
    pub fn attribute(&mut self, name: &Name, value: TypedText<'_>) {
        let keeps_texts = self.keeps_texts;
        self.fill_fields(Some(name), || value.to_field(keeps_texts));
    }

    /// Sets each field that selects the innermost element, or this attribute of it.
    #[inline]
    fn fill_fields(&mut self, attribute: Option<&Name>, value: impl Fn() -> FieldValue) {
        for (index, target) in self.targets.iter_mut().enumerate() {
            let names = &self.names[target.depth..];
            for (path, field) in target.constraint.fields.iter().zip(&mut target.fields) {
                if attribute.map_or_else(|| path.selects_element(names), |name| path.selects_attribute(names, name)) {
                    *field = if matches!(field, FieldValue::Missing) { value() } else { FieldValue::Several };
                    self.has_outer_field |= index < self.outer_targets;
                }
            }
        }
    }

    /// Sets the fields that wait for the content of the innermost element.
    #[inline]
    pub fn fill_open_fields(&mut self, value: impl Fn() -> FieldValue) {
        if !self.has_element_fields {
            return;
        }
        let depth = self.depth();
        let fields = self.targets.iter_mut().flat_map(|target| &mut target.fields);
        fields
            .filter(|field| matches!(field, FieldValue::Open(open) if *open == depth))
            .for_each(|field| *field = value());
    }

    /// Takes the next target that ends with the innermost element.
    #[inline]
    pub fn take_ended(&mut self) -> Option<Target<'a>> {
        let depth = self.depth();
        match self.targets.iter().rev().take_while(|target| target.depth == depth).count() {
            0 => None,
            ended => Some(self.targets.remove(self.targets.len() - ended)),
        }
    }

    #[inline]
    pub fn close(&mut self) {
        let depth = self.depth();
        self.scopes.pop_if(|scope| scope.depth == depth);
        self.names.pop();
    }
}

impl TypedText<'_> {
    pub fn to_field(self, keeps_text: bool) -> FieldValue {
        let mut identity = Vec::with_capacity(self.text.map_or(0, |text| text.len() + 2));
        match self.text.filter(|text| self.simple.write_identity(text, self.scope, &mut identity).is_some()) {
            Some(text) => {
                FieldValue::Value { identity, text: if keeps_text { text.to_owned() } else { String::new() } }
            }
            None => FieldValue::Unusable,
        }
    }
}
