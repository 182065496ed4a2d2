//! Finds each element's declaration and type, and checks its text.

use std::borrow::Cow;

use super::ValidationRules;
use super::children::ChildMatch;
use super::findings::{FIT_HINT, Findings};
use super::frame::ElementFrame;
use super::identity::{KeyTracker, TypedText};
use crate::error::Result;
use crate::problem::{Problem, Quoted, Violation, abbreviated_list, suggestion};
use crate::read::model::{
    AttributeUse, BlockSet, Content, Element, Model, Name, PrefixScope, ProcessContents, SimpleType, Type, TypeId,
    ValueConstraint,
};
use crate::read::xml::{Attribute, Context, ElementPath, Tag, lexical};
use crate::value::{Capacity, Converter, NullValues, parse_boolean};

/// How an element relates to its parent's type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ElementRole {
    Root,
    /// The element's index among the children of the parent's type, and its position among the siblings of its name.
    Declared {
        child: usize,
        ordinal: u32,
    },
    /// The element matches a wildcard, is undeclared, or is inside an element that is not validated.
    Other,
}

/// What the model says of an element's text or of an attribute.
#[derive(Clone, Copy)]
pub struct DeclaredValue<'d> {
    /// `None` for an element's text.
    pub attribute: Option<&'d Name>,
    pub simple: &'d SimpleType,
    pub preset: Option<&'d ValueConstraint>,
}

impl<'d> From<&'d AttributeUse> for DeclaredValue<'d> {
    #[inline]
    fn from(declaration: &'d AttributeUse) -> Self {
        let AttributeUse { name, simple, value_constraint, .. } = declaration;
        Self { attribute: Some(name), simple, preset: value_constraint.as_ref() }
    }
}

pub struct Validator<'a> {
    pub model: &'a Model,
    pub rules: ValidationRules,
    pub findings: Findings,
    /// Set during a pass over a file, if the model has identity rules.
    pub keys: Option<Box<KeyTracker<'a>>>,
    /// Tests whether a value would fit its column type, ignoring the limits of any one engine.
    converter: Converter,
}

impl<'a> Validator<'a> {
    pub fn new(model: &'a Model, rules: ValidationRules) -> Self {
        let converter = Converter { zone: rules.zone.clone(), capacity: Capacity::UNLIMITED };
        Self { model, findings: Findings::new(&rules), rules, keys: None, converter }
    }

    /// Finds the declaration of an element, and reports a child that the parent's type does not declare.
    #[inline]
    pub fn admit(
        &mut self,
        parent: Option<&mut ElementFrame<'a>>,
        tag: &Tag<'_>,
        path: &ElementPath,
    ) -> (ElementRole, Option<&'a Element>, ProcessContents) {
        let model = self.model;
        let ignore_namespaces = self.rules.ignore_namespaces;
        let global = || model.global_element(tag.namespace, tag.local, ignore_namespaces).map(|id| model.element(id));
        let Some(parent) = parent else {
            return (
                ElementRole::Root,
                global(),
                if model.is_unchecked { ProcessContents::Skip } else { ProcessContents::Strict },
            );
        };
        parent.note_child();
        let Some((_, parent_type)) = parent.typed else { return (ElementRole::Other, None, ProcessContents::Skip) };
        let matched = match parent_type.content_model() {
            Some(content) => parent.children.admit(content, tag, ignore_namespaces, path, &mut self.findings),
            None => ChildMatch::Unknown,
        };
        match matched {
            ChildMatch::Declared { child, element, ordinal } => {
                (ElementRole::Declared { child, ordinal }, Some(model.element(element)), ProcessContents::Strict)
            }
            ChildMatch::Wildcard(ProcessContents::Skip) => (ElementRole::Other, None, ProcessContents::Skip),
            ChildMatch::Wildcard(process) => (ElementRole::Other, global(), process),
            ChildMatch::Unknown => {
                let declared = parent_type.children().iter().map(|child| &child.name);
                let violation = undeclared_name(tag.namespace, tag.local, "here", declared);
                self.findings.unknown(violation.at(tag.position, path));
                (ElementRole::Other, None, ProcessContents::Skip)
            }
        }
    }

    /// The violation for a root element that the model does not declare.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        let violation = undeclared_name(&name.namespace, &name.local, "as a root", model.global_elements.keys());
        match violation.hint {
            None if !model.global_elements.is_empty() => violation.hint(format!(
                "the XSD declares {}",
                abbreviated_list(model.global_elements.keys().map(|name| &name.local))
            )),
            _ => violation,
        }
    }

    /// Sets up `frame` for an element, taking its `xsi:type` and `xsi:nil` into account.
    #[inline]
    pub fn open(
        &mut self,
        frame: &mut ElementFrame<'a>,
        declaration: Option<&'a Element>,
        process: ProcessContents,
        tag: &Tag<'_>,
        context: &Context,
    ) {
        frame.reset(declaration, tag.position);
        if process != ProcessContents::Skip {
            self.assign_type(frame, process, tag, context);
        }
        if let Some(keys) = &mut self.keys {
            keys.open(frame, tag);
        }
    }

    /// [`Self::open`] for an element that is known to be valid with this declaration and type.
    #[inline(always)]
    pub fn open_as(
        &mut self,
        frame: &mut ElementFrame<'a>,
        declaration: Option<&'a Element>,
        typed: Option<(TypeId, &'a Type)>,
        tag: &Tag<'_>,
    ) {
        frame.reset(declaration, tag.position);
        if let Some((type_id, of_type)) = typed {
            frame.set_type(type_id, of_type);
        }
        if let Some(keys) = &mut self.keys {
            keys.open(frame, tag);
        }
    }

    #[inline]
    fn assign_type(
        &mut self,
        frame: &mut ElementFrame<'a>,
        process: ProcessContents,
        tag: &Tag<'_>,
        context: &Context,
    ) {
        let declaration = frame.declaration;
        let mut type_id = declaration.map_or(Model::ANY_TYPE, |element| element.type_id);
        let mut has_xsi_type = false;
        if tag.has_prefixed_attribute() {
            match self.apply_xsi(frame, type_id, tag, context) {
                Ok(named) => {
                    has_xsi_type = named.is_some();
                    type_id = named.unwrap_or(type_id);
                }
                Err(problem) => return self.findings.problem(*problem),
            }
        }
        let of_type = self.model.type_of(type_id);
        let fault = match declaration {
            None if !has_xsi_type && process == ProcessContents::Strict => {
                Some(("unknown", "is not declared in the XSD, as its wildcard demands"))
            }
            Some(element) if element.is_abstract => {
                Some(("abstract", "is abstract, so another element must stand in for it"))
            }
            _ if of_type.is_abstract => {
                Some(("abstract", "has an abstract type, so it needs an xsi:type that names a concrete one"))
            }
            _ => None,
        };
        if let Some((rule, reason)) = fault {
            let problem = Violation::new(rule, format!("<{}> {reason}", tag.local)).at(tag.position, &context.path);
            match rule {
                "unknown" if self.findings.is_strict() => self.findings.unknown(problem),
                // The content of the missing concrete type would be reported as undeclared, so it is not validated.
                "abstract" if self.findings.is_strict() => return self.findings.invalid(problem),
                _ => self.findings.invalid(problem),
            }
        }
        frame.set_type(type_id, of_type);
    }

    /// Applies an element's `xsi:nil`, and returns the type that its `xsi:type` names, if it has one.
    fn apply_xsi(
        &mut self,
        frame: &mut ElementFrame<'a>,
        declared: TypeId,
        tag: &Tag<'_>,
        context: &Context,
    ) -> Result<Option<TypeId>, Box<Problem>> {
        let mut named = None;
        for attribute in tag.attributes().filter(Attribute::is_xsi) {
            let located = |violation: Violation| {
                violation.at(tag.position_of(&attribute), format!("{}/@{}", context.path, attribute.qname))
            };
            if attribute.local == "type" && self.model.has_xsd() {
                named = Some(self.xsi_type(attribute.value, declared, frame, context).map_err(located)?);
            } else if attribute.local == "nil"
                && let Err(violation) = self.nil(attribute.value, frame)
            {
                self.findings.invalid(located(violation));
            }
        }
        Ok(named)
    }

    /// Resolves an `xsi:type`, which must be derived from the type `base` of the element.
    fn xsi_type(
        &self,
        text: &str,
        base: TypeId,
        frame: &ElementFrame<'a>,
        context: &Context,
    ) -> Result<TypeId, Violation> {
        let invalid = |reason: &str| Violation::new("xsi:type", format!("the type {} {reason}", Quoted(text)));
        let (prefix, local) = lexical::split_qname(lexical::trim(text)).unwrap_or_default();
        let types = &self.model.named_types;
        let mut found = context.namespaces.resolve(prefix).and_then(|uri| types.get(&Name::new(uri, local)));
        if found.is_none() && self.rules.ignore_namespaces {
            found = types.iter().filter(|(name, _)| *name.local == *local).map(|(_, id)| id).max();
        }
        let &id = found.ok_or_else(|| invalid("is not defined in the XSD"))?;
        let block = frame.declaration.map_or_else(BlockSet::default, |element| element.block);
        if self.model.derives(id, base, block) { Ok(id) } else { Err(invalid("may not stand in for the declared one")) }
    }

    fn nil(&self, text: &str, frame: &mut ElementFrame<'a>) -> Result<(), Violation> {
        let fault = |message: String| Err(Violation::new("nillable", message));
        let Some(is_nil) = parse_boolean(lexical::trim(text)) else {
            return fault(format!("{} is not a valid boolean", Quoted(text)));
        };
        frame.is_nil = is_nil;
        match frame.declaration {
            Some(element) if !element.nillable => fault("the XSD does not let this element be nil".to_owned()),
            Some(element) if is_nil && element.is_fixed() => {
                fault("an element with a fixed value cannot be nil".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Checks everything but the text of an element that ends. Returns the type of its text, if any is allowed.
    #[inline]
    pub fn close(&mut self, frame: &mut ElementFrame<'a>, path: &ElementPath) -> Option<&'a SimpleType> {
        let (_, of_type) = frame.typed?;
        let located = |rule: &str, message: String| Violation::new(rule, message).at(frame.position, path);
        let simple = of_type.text();
        if frame.is_nil {
            let is_empty = !frame.has_children
                && (frame.text.is_empty() || (!self.model.has_xsd() && lexical::is_blank(&frame.text)));
            if is_empty {
                return None;
            }
            // Without an XSD no rule is broken, and the content is loaded as it is.
            let problem = located("nillable", "the element is nil but not empty".to_owned());
            if self.model.has_xsd() { self.findings.invalid(problem) } else { self.findings.warn(problem) }
        }
        if simple.is_none() && !frame.text.is_empty() {
            match lexical::trim(&frame.text) {
                "" if !self.model.has_xsd() || frame.has_children => {}
                "" => {
                    let message = "the element holds white space, but the XSD says that it is empty";
                    self.findings.invalid(located("empty", message.to_owned()));
                }
                text => {
                    let message = format!("the text {} stands where the XSD allows none", Quoted(text));
                    self.findings.unknown(Violation::new("unknown", message).with_value(text).at(frame.position, path));
                }
            }
        }
        if let Content::Elements(content) = &of_type.content {
            if frame.has_children && frame.declaration.is_some_and(Element::is_fixed) {
                let message = "an element with a fixed value cannot have child elements";
                self.findings.invalid(located("fixed", message.to_owned()));
            }
            frame.children.finish(content, frame.position, path, &mut self.findings);
        }
        simple
    }

    /// Checks the identity constraints that end with an element. Call after its text has been checked.
    #[inline]
    pub fn close_keys(&mut self, frame: &ElementFrame<'a>, path: &ElementPath) -> Result<()> {
        self.keys.as_mut().map_or(Ok(()), |keys| keys.close(frame, path, &mut self.findings))
    }

    /// Validates a value, and returns its normalised text, or `None` for NULL or after a problem.
    #[inline]
    pub fn value<'t>(
        &mut self,
        raw: &'t str,
        declared: DeclaredValue<'_>,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> Option<Cow<'t, str>> {
        let DeclaredValue { attribute, simple, preset } = declared;
        let scope = &|prefix: &str| match preset {
            Some(preset) if std::ptr::eq(raw, preset.text.as_str()) => preset.prefixes.get(prefix).cloned(),
            _ => context.namespaces.resolve(prefix).map(str::to_owned),
        };
        let text = match preset.is_none() && self.accepts_unchanged(raw, simple) {
            true => Some(Cow::Borrowed(raw)),
            false => self.checked_value(raw, simple, preset, scope, locate),
        };
        if let Some(keys) = &mut self.keys {
            keys.value(attribute, TypedText { simple, text: text.as_deref(), scope }, &mut self.findings, locate);
        }
        text
    }

    /// [`Self::value`] for the text of an element that has no default, and that no key concerns.
    #[inline]
    pub fn leaf_value<'t>(
        &mut self,
        raw: &'t str,
        simple: &SimpleType,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> Option<Cow<'t, str>> {
        if self.accepts_unchanged(raw, simple) {
            return Some(Cow::Borrowed(raw));
        }
        self.checked_value(raw, simple, None, &|prefix| context.namespaces.resolve(prefix).map(str::to_owned), locate)
    }

    /// A fast test that passes most valid texts that need no normalising.
    #[inline(always)]
    fn accepts_unchanged(&self, raw: &str, simple: &SimpleType) -> bool {
        simple.accepts_unchanged(raw) || (self.rules.null_values.is_empty() && simple.accepts_number(raw))
    }

    /// Whether a text for which [`Self::value`] has returned `None` stands for NULL, and was not refused.
    pub fn means_null(&self, raw: &str) -> bool {
        lexical::is_blank(raw) || self.rules.null_values.contains(raw)
    }

    #[inline(never)]
    fn checked_value<'t>(
        &mut self,
        raw: &'t str,
        simple: &SimpleType,
        preset: Option<&ValueConstraint>,
        scope: PrefixScope<'_>,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> Option<Cow<'t, str>> {
        let text = simple.normalise(raw, scope);
        if text.is_empty() && (self.rules.empty_as_null || simple.is_inferred()) {
            return None;
        }
        // The column of an inferred type may have become text, so the row store decides there.
        if self.rules.null_values.contains(&text) && !simple.column_type().is_text() && !simple.is_inferred() {
            return None;
        }
        let checked = simple
            .check(&text, scope)
            .and_then(|()| preset.map_or(Ok(()), |preset| simple.check_fixed(&text, preset, scope)));
        let Err(mut violation) = checked else { return Some(text) };
        // A type such as `xs:time` is stored as text, but a placeholder is no value of it either.
        if self.rules.null_values.contains(&text) && !simple.is_string() {
            return None;
        }
        let fits = self.converter.convert(&text, simple.column_type(), &mut None).is_ok();
        if text.is_empty() {
            violation.hint = Some("--empty-as-null loads an empty value as NULL".to_owned());
        } else if fits {
            violation.hint.get_or_insert_with(|| FIT_HINT.to_owned());
        }
        let violation = NullValues::suggest(violation, &text, simple.column_type());
        if fits {
            self.findings.invalid(locate(violation))
        } else {
            self.findings.problem(locate(violation))
        }
        (fits && !self.findings.is_strict()).then_some(text)
    }
}

#[cold]
fn undeclared_name<'n>(
    namespace: &str,
    local: &str,
    place: &str,
    declared: impl Iterator<Item = &'n Name> + Clone,
) -> Violation {
    match declared.clone().find(|name| *name.local == *local) {
        Some(name) => {
            let found = Name::describe_namespace(namespace);
            let wanted = Name::describe_namespace(&name.namespace);
            Violation::new("unknown", format!("<{local}> is in {found}, but the XSD declares it in {wanted}"))
                .hint("--ignore-namespaces matches elements by their local names")
        }
        None => {
            // Comparing with every name of a large type would make a file of unknown elements slow.
            let nearest = suggestion(local, declared.take(50).map(|name| &*name.local));
            Violation::new("unknown", format!("the XSD does not declare <{local}> {place}{nearest}"))
        }
    }
}
