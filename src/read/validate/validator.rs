//! Gives each element its declaration and type, and checks its text.

use std::borrow::Cow;

use super::Rules;
use super::children::Match;
use super::findings::Findings;
use super::frame::Frame;
use crate::problem::{Problem, Quoted, Violation, some_of, suggestion};
use crate::read::model::{Block, Content, Element, Model, Name, Preset, Process, SimpleType, TypeId};
use crate::read::xml::{Attribute, Context, Tag, lexical};
use crate::value::{Capacity, Converter, KEPT_BYTES, parse_boolean};

/// How an element relates to its parent's type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Root,
    /// The index among the children of the parent's type, and the place among those of that name.
    Declared {
        child: usize,
        ordinal: u32,
    },
    /// It matches a wildcard, is undeclared, or stands in an element that is not validated.
    Other,
}

pub struct Validator<'a> {
    pub model: &'a Model,
    pub rules: Rules,
    pub findings: Findings,
    /// Tells whether a value would fit its column on any engine.
    plain: Converter,
}

impl<'a> Validator<'a> {
    pub fn new(model: &'a Model, rules: Rules) -> Self {
        let plain = Converter { zone: rules.zone.clone(), capacity: Capacity::UNLIMITED };
        Self { model, findings: Findings::new(&rules), rules, plain }
    }

    /// Finds the declaration of an element. `None` with a problem of its own where there is none.
    #[inline]
    pub fn admit(
        &mut self,
        parent: Option<&mut Frame<'a>>,
        tag: &Tag<'_>,
        path: &str,
    ) -> (Standing, Option<&'a Element>, Process) {
        let (model, loose) = (self.model, self.rules.ignore_namespaces);
        let global = || model.global_element(tag.namespace, tag.local, loose).map(|id| model.element(id));
        let Some(parent) = parent else {
            return (Standing::Root, global(), if model.is_unchecked { Process::Skip } else { Process::Strict });
        };
        parent.note_child();
        let Some((_, parent_type)) = parent.typed else { return (Standing::Other, None, Process::Skip) };
        let content = parent_type.content_model();
        match content
            .map_or(Match::Unknown, |content| parent.children.admit(content, tag, loose, path, &mut self.findings))
        {
            Match::Declared { child, element, ordinal } => {
                (Standing::Declared { child, ordinal }, Some(model.element(element)), Process::Strict)
            }
            Match::Wildcard(Process::Skip) => (Standing::Other, None, Process::Skip),
            Match::Wildcard(process) => (Standing::Other, global(), process),
            Match::Unknown => {
                let violation = undeclared(tag, "here", parent_type.children().iter().map(|child| &child.name));
                self.findings.unknown(violation.at(tag.position, path));
                (Standing::Other, None, Process::Skip)
            }
        }
    }

    /// Why the model has no place for a root.
    pub fn undeclared_root(model: &Model, name: &Name) -> Violation {
        let violation = undeclared_name(&name.namespace, &name.local, "as a root", model.global_elements.keys());
        match violation.hint {
            None if !model.global_elements.is_empty() => violation
                .hint(format!("the XSD declares {}", some_of(model.global_elements.keys().map(|name| &name.local)))),
            _ => violation,
        }
    }

    /// Sets up `frame` for an element, taking its `xsi:type` and `xsi:nil` into account.
    #[inline]
    pub fn open(
        &mut self,
        frame: &mut Frame<'a>,
        declaration: Option<&'a Element>,
        process: Process,
        tag: &Tag<'_>,
        context: &Context,
    ) {
        (frame.declaration, frame.position, frame.is_nil, frame.has_children) =
            (declaration, tag.position, false, false);
        frame.text.clear();
        frame.text.shrink_to(KEPT_BYTES);
        (frame.typed, frame.takes_text, frame.text_runs, frame.in_run) = (None, false, 0, false);
        if process == Process::Skip {
            return;
        }
        let declared = (declaration.map_or(Model::ANY_TYPE, |element| element.type_id), declaration.is_some());
        let typed =
            if tag.has_prefixed_attribute() { self.follow_xsi(frame, declared, tag, context) } else { Some(declared) };
        let Some((type_id, is_typed)) = typed else { return };
        let of_type = self.model.type_of(type_id);
        let fault = match declaration {
            None if !is_typed && process == Process::Strict => {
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
                // What the missing type would declare cannot be told from undeclared content.
                "abstract" if self.findings.is_strict() => return self.findings.invalid(problem),
                _ => self.findings.invalid(problem),
            }
        }
        frame.typed = Some((type_id, of_type));
        frame.takes_text = of_type.content_model().is_none();
        if let Some(content) = of_type.content_model() {
            frame.takes_text = content.mixed;
            frame.children.reset(content);
        }
    }

    /// Takes the element's type and whether anything has named it, and gives the same after its `xsi:` attributes.
    /// `None` after a problem that leaves it with no type.
    fn follow_xsi(
        &mut self,
        frame: &mut Frame<'a>,
        (mut type_id, mut is_typed): (TypeId, bool),
        tag: &Tag<'_>,
        context: &Context,
    ) -> Option<(TypeId, bool)> {
        for attribute in tag.attributes().filter(Attribute::is_for_validators) {
            let located = |violation: Violation| {
                violation.at(tag.position_of(&attribute), format!("{}/@{}", context.path, attribute.qname))
            };
            let outcome = match attribute.local {
                "type" if self.model.has_xsd() => {
                    let Ok(named) = self
                        .named_type(attribute.value, context)
                        .map_err(|violation| self.findings.problem(located(violation)))
                    else {
                        return None;
                    };
                    let block = frame.declaration.map_or_else(Block::default, |element| element.block);
                    if !self.model.derives(named, type_id, block) {
                        let message =
                            format!("the type {} may not stand in for the declared one", Quoted(attribute.value));
                        self.findings.problem(located(Violation::new("xsi:type", message)));
                        return None;
                    }
                    (type_id, is_typed) = (named, true);
                    Ok(())
                }
                "nil" => self.nil(attribute.value, frame),
                _ => Ok(()),
            };
            outcome.unwrap_or_else(|violation| self.findings.invalid(located(violation)));
        }
        Some((type_id, is_typed))
    }

    fn named_type(&self, text: &str, context: &Context) -> Result<TypeId, Violation> {
        let (prefix, local) = lexical::split_qname(lexical::trim(text)).unwrap_or_default();
        let exact = context
            .namespaces
            .resolve(prefix)
            .and_then(|namespace| self.model.named_types.get(&Name::new(namespace, local)));
        let loose = || {
            self.model
                .named_types
                .iter()
                .filter(|(name, _)| *name.local == *local && self.rules.ignore_namespaces)
                .map(|(_, id)| id)
                .max()
        };
        exact
            .or_else(loose)
            .copied()
            .ok_or_else(|| Violation::new("xsi:type", format!("the type {} is not defined in the XSD", Quoted(text))))
    }

    fn nil(&self, text: &str, frame: &mut Frame<'a>) -> Result<(), Violation> {
        let fault = |message: String| Err(Violation::new("nillable", message));
        let Some(is_nil) = parse_boolean(lexical::trim(text)) else {
            return fault(format!("{} is not a valid boolean", Quoted(text)));
        };
        frame.is_nil = is_nil;
        match frame.declaration {
            Some(element) if !element.nillable => fault("the XSD does not let this element be nil".to_owned()),
            Some(Element { preset: Some(Preset { is_fixed: true, .. }), .. }) if is_nil => {
                fault("an element with a fixed value cannot be nil".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Checks an element that ends, all but its text. Returns the type that its text has, if it may have any.
    #[inline]
    pub fn close(&mut self, frame: &mut Frame<'a>, path: &str) -> Option<&'a SimpleType> {
        let (_, of_type) = frame.typed?;
        let located = |rule: &str, message: String| Violation::new(rule, message).at(frame.position, path);
        let simple = of_type.text();
        if frame.is_nil {
            let is_empty = !frame.has_children
                && (frame.text.is_empty() || (!self.model.has_xsd() && lexical::is_blank(&frame.text)));
            if is_empty {
                return None;
            }
            // Without an XSD there is no rule to break, and the content is loaded as it stands.
            let problem = located("nillable", "the element is nil but not empty".to_owned());
            if self.model.has_xsd() { self.findings.invalid(problem) } else { self.findings.warn(problem) }
        }
        if simple.is_none() && !frame.text.is_empty() {
            match lexical::trim(&frame.text) {
                "" if !self.model.has_xsd() || frame.has_children => {}
                "" => self.findings.invalid(located(
                    "empty",
                    "the element holds white space, but the XSD says that it is empty".to_owned(),
                )),
                text => self
                    .findings
                    .unknown(located("unknown", format!("the text {} stands where the XSD allows none", Quoted(text)))),
            }
        }
        if let Content::Elements(content) = &of_type.content {
            if frame.has_children
                && frame
                    .declaration
                    .is_some_and(|element| element.preset.as_ref().is_some_and(|preset| preset.is_fixed))
            {
                self.findings
                    .invalid(located("fixed", "an element with a fixed value cannot have child elements".to_owned()));
            }
            frame.children.finish(content, frame.position, path, &mut self.findings);
        }
        simple
    }

    /// The normalised text of a value that is to be loaded; `None` for NULL or after a problem.
    #[inline]
    pub fn value<'t>(
        &mut self,
        raw: &'t str,
        simple: &SimpleType,
        preset: Option<&Preset>,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> Option<Cow<'t, str>> {
        if simple.takes_as_it_is(raw) && preset.is_none() {
            return Some(Cow::Borrowed(raw));
        }
        self.checked_value(raw, simple, preset, context, locate)
    }

    fn checked_value<'t>(
        &mut self,
        raw: &'t str,
        simple: &SimpleType,
        preset: Option<&Preset>,
        context: &Context,
        locate: &dyn Fn(Violation) -> Problem,
    ) -> Option<Cow<'t, str>> {
        let scope = |prefix: &str| match preset {
            Some(preset) if std::ptr::eq(raw, preset.text.as_str()) => preset.prefixes.get(prefix).cloned(),
            _ => context.namespaces.resolve(prefix).map(str::to_owned),
        };
        let text = simple.normalise(raw, &scope);
        if text.is_empty() && (self.rules.empty_as_null || simple.is_inferred()) {
            return None;
        }
        let checked = simple
            .check(&text, &scope)
            .and_then(|()| preset.map_or(Ok(()), |preset| simple.check_fixed(&text, preset, &scope)));
        let Err(mut violation) = checked else { return Some(text) };
        if text.is_empty() {
            violation.hint = Some("--empty-as-null loads an empty value as NULL".to_owned());
        }
        let fits = self.plain.convert(&text, simple.column_type(), &mut None).is_ok();
        if fits {
            self.findings.invalid(locate(violation))
        } else {
            self.findings.problem(locate(violation))
        }
        (fits && !self.findings.is_strict()).then_some(text)
    }
}

#[cold]
fn undeclared<'n>(tag: &Tag<'_>, place: &str, declared: impl Iterator<Item = &'n Name> + Clone) -> Violation {
    undeclared_name(tag.namespace, tag.local, place, declared)
}

fn undeclared_name<'n>(
    namespace: &str,
    local: &str,
    place: &str,
    declared: impl Iterator<Item = &'n Name> + Clone,
) -> Violation {
    match declared.clone().find(|name| *name.local == *local) {
        Some(name) => {
            let (found, wanted) = (Name::describe_namespace(namespace), Name::describe_namespace(&name.namespace));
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
