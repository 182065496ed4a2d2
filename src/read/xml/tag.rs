//! Parses and checks a start tag, and resolves its names.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use quick_xml::escape::escape;
use quick_xml::events::BytesStart;
use quick_xml::events::attributes::AttrError;

use super::entities::Entities;
use super::plain::{LexedAttribute, StartTag};
use super::{Namespaces, ViolationAtOffset, XSI_NAMESPACE, lexical, malformed};
use crate::problem::{Position, Quoted, Violation};

/// Up to this many attributes are checked for duplicates pairwise, without sorting.
const MAX_PAIRWISE_ATTRIBUTES: usize = 16;

#[derive(Debug, Clone, Copy)]
pub struct Attribute<'a> {
    pub qname: &'a str,
    pub prefix: &'a str,
    pub namespace: &'a str,
    pub local: &'a str,
    pub value: &'a str,
    /// Bytes from the tag's name to this attribute.
    offset: usize,
}

impl Attribute<'_> {
    /// Whether this is one of the four `xsi:` attributes, which describe the element and are not data.
    #[inline]
    pub fn is_xsi(&self) -> bool {
        self.namespace == XSI_NAMESPACE
            && matches!(self.local, "type" | "nil" | "schemaLocation" | "noNamespaceSchemaLocation")
    }
}

pub struct Tag<'a> {
    pub prefix: &'a str,
    pub namespace: &'a str,
    pub local: &'a str,
    /// The position of the `<`.
    pub position: Position,
    pub(super) raw: &'a str,
    pub(super) list: &'a AttributeList,
    pub(super) scope: &'a Namespaces,
}

impl<'a> Tag<'a> {
    /// The attributes, without the namespace declarations.
    #[inline]
    pub fn attributes(&self) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
        self.list.attributes(self.scope)
    }

    #[inline]
    pub fn has_attributes(&self) -> bool {
        !self.list.entries.is_empty()
    }

    /// A quick pre-check: only a prefixed attribute can be an `xsi:` attribute.
    #[inline]
    pub fn has_prefixed_attribute(&self) -> bool {
        self.list.has_prefixes
    }

    #[inline]
    pub fn has_xsi_attribute(&self) -> bool {
        self.has_prefixed_attribute() && self.attributes().any(|attribute| attribute.is_xsi())
    }

    pub fn position_of(&self, attribute: &Attribute<'_>) -> Position {
        position_in(self.position, self.raw, attribute.offset)
    }
}

/// The position `offset` bytes into `raw`, the text after the `<` at `start`.
pub fn position_in(start: Position, raw: &str, offset: usize) -> Position {
    start.after(b"<").after(raw.as_bytes().get(..offset).unwrap_or_default())
}

/// The location of one attribute's name and value in [`AttributeList::text`].
#[derive(Debug)]
struct AttributeSpan {
    name: Range<usize>,
    prefix_length: usize,
    value: Range<usize>,
    offset: usize,
}

#[derive(Clone, Copy)]
pub enum AttributeSource<'t> {
    /// quick-xml has found the tag, but not yet its attributes.
    Unparsed(&'t BytesStart<'t>),
    Lexed(&'t [LexedAttribute]),
}

/// The attributes of the current tag. The buffers are reused for every tag.
#[derive(Debug, Default)]
pub struct AttributeList {
    text: String,
    entries: Vec<AttributeSpan>,
    declarations: Vec<AttributeSpan>,
    has_defaults: bool,
    /// Whether any of `entries` has a prefix.
    has_prefixes: bool,
}

impl AttributeList {
    /// Reads the attributes of `tag`, and puts its namespace declarations into `scope`.
    #[inline(always)]
    pub fn read(
        &mut self,
        tag: &StartTag<'_>,
        source: AttributeSource<'_>,
        entities: &mut Entities<'_>,
        scope: &mut Namespaces,
    ) -> Result<(), ViolationAtOffset> {
        self.text.clear();
        self.entries.clear();
        self.declarations.clear();
        self.has_defaults = false;
        self.has_prefixes = false;
        if tag.raw.len() == tag.qname.len() && !entities.may_repair && entities.doctype.defaults_of(tag.qname).is_none()
        {
            return Ok(());
        }
        match source {
            AttributeSource::Unparsed(raw) => self.parse(raw, entities)?,
            AttributeSource::Lexed(attributes) => self.take_lexed(tag.raw, attributes, entities)?,
        }
        self.complete(tag.qname, entities, scope)
    }

    fn parse(&mut self, tag: &BytesStart<'_>, entities: &mut Entities<'_>) -> Result<(), ViolationAtOffset> {
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(syntax_fault)?;
            let offset = attribute.key.0.as_ptr().addr().wrapping_sub(tag.as_ptr().addr());
            if !tag.as_bytes().get(offset.wrapping_sub(1)).is_some_and(|&byte| lexical::is_space(byte)) {
                return Err((malformed("a space is missing before this attribute"), offset));
            }
            self.add(attribute.key.0, &attribute.value, offset, entities).map_err(|violation| (violation, offset))?;
        }
        Ok(())
    }

    fn take_lexed(
        &mut self,
        raw: &str,
        attributes: &[LexedAttribute],
        entities: &mut Entities<'_>,
    ) -> Result<(), ViolationAtOffset> {
        // Names and literal values are found at their places in this copy.
        self.text.push_str(raw);
        for LexedAttribute { name, prefix_length, value, is_literal } in attributes {
            let offset = name.start;
            let mut value = value.clone();
            if !is_literal {
                let start = self.text.len();
                entities.attribute_value(&raw[value], &mut self.text).map_err(|violation| (violation, offset))?;
                value = start..self.text.len();
            }
            self.push(AttributeSpan { name: name.clone(), prefix_length: *prefix_length, value, offset });
        }
        Ok(())
    }

    /// Adds the defaults of the DTD, declares the namespaces, and checks the names.
    #[inline(always)]
    fn complete(
        &mut self,
        element: &str,
        entities: &mut Entities<'_>,
        scope: &mut Namespaces,
    ) -> Result<(), ViolationAtOffset> {
        if entities.doctype.defaults_of(element).is_some() {
            self.add_defaults(element, entities).map_err(|violation| (violation, 0))?;
        }
        for entry in &self.declarations {
            let name = &self.text[entry.name.clone()];
            let uri = &self.text[entry.value.clone()];
            let prefix = name.strip_prefix("xmlns:").unwrap_or_default();
            if !prefix.is_empty() && uri.is_empty() {
                return Err((malformed(format!("{} declares an empty namespace", Quoted(name))), entry.offset));
            }
            scope.declare(prefix, uri);
        }
        if entities.may_repair {
            self.declare_missing_prefixes(element, entities, scope).map_err(|violation| (violation, 0))?;
        }
        self.check_names(scope)
    }

    /// Adds declarations to the tag, so that its captured XML is well-formed too.
    fn declare_missing_prefixes(
        &mut self,
        element: &str,
        entities: &mut Entities<'_>,
        scope: &mut Namespaces,
    ) -> Result<(), Violation> {
        let of_element = element.split_once(':').map(|(prefix, _)| prefix);
        let used = of_element.into_iter().chain(self.attributes(scope).map(|attribute| attribute.prefix));
        let missing: BTreeSet<String> =
            used.filter(|prefix| scope.resolve(prefix).is_none()).map(str::to_owned).collect();
        for prefix in missing {
            let namespace = entities.repair_prefix(&prefix);
            self.add(&format!("xmlns:{prefix}"), &escape(&namespace), 0, entities)?;
            scope.declare(&prefix, &namespace);
        }
        Ok(())
    }

    fn add(
        &mut self,
        name: &str,
        raw_value: &str,
        offset: usize,
        entities: &mut Entities<'_>,
    ) -> Result<(), Violation> {
        let (prefix, _) = lexical::split_qname(name)
            .ok_or_else(|| malformed(format!("{} is not a valid attribute name", Quoted(name))))?;
        let start = self.text.len();
        self.text.push_str(name);
        let middle = self.text.len();
        entities.attribute_value(raw_value, &mut self.text)?;
        let value = middle..self.text.len();
        self.push(AttributeSpan { name: start..middle, prefix_length: prefix.len(), value, offset });
        Ok(())
    }

    #[inline]
    fn push(&mut self, entry: AttributeSpan) {
        if matches!(self.text.as_bytes()[entry.name.clone()].strip_prefix(b"xmlns"), Some([] | [b':', ..])) {
            self.declarations.push(entry);
        } else {
            self.has_prefixes |= entry.prefix_length > 0;
            self.entries.push(entry);
        }
    }

    fn add_defaults(&mut self, element: &str, entities: &mut Entities<'_>) -> Result<(), Violation> {
        let dtd = entities.doctype.clone();
        let given: HashSet<String> = self.all().map(|(name, _)| name.to_owned()).collect();
        for (name, value) in dtd.defaults_of(element).into_iter().flatten().filter(|(name, _)| !given.contains(*name)) {
            entities.budget.spend(value.len())?;
            self.add(name, value, 0, entities)?;
            self.has_defaults = true;
        }
        Ok(())
    }

    /// Checks that every prefix is declared and that no name appears twice.
    fn check_names(&self, scope: &Namespaces) -> Result<(), ViolationAtOffset> {
        if self.has_prefixes
            && let Some(unbound) = self.attributes(scope).find(|attribute| scope.resolve(attribute.prefix).is_none())
        {
            return Err((undeclared_prefix(unbound.prefix), unbound.offset));
        }
        if self.declarations.len() < 2 && self.has_few_distinct_names() {
            return Ok(());
        }
        let declarations =
            self.declarations.iter().map(|entry| (&self.text[entry.name.clone()], "xmlns", entry.offset));
        let mut names: Vec<(&str, &str, usize)> = self
            .attributes(scope)
            .map(|attribute| (attribute.local, attribute.namespace, attribute.offset))
            .chain(declarations)
            .collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) {
            Some(pair) => Err((malformed(format!("the attribute {} is given twice", Quoted(pair[1].0))), pair[1].2)),
            None => Ok(()),
        }
    }

    /// The usual case, which needs no sorting.
    fn has_few_distinct_names(&self) -> bool {
        let name = |entry: &AttributeSpan| &self.text.as_bytes()[entry.name.clone()];
        let is_new =
            |index: usize| self.entries[..index].iter().all(|earlier| name(earlier) != name(&self.entries[index]));
        self.entries.len() < 2
            || (!self.has_prefixes
                && self.entries.len() <= MAX_PAIRWISE_ATTRIBUTES
                && (0..self.entries.len()).all(is_new))
    }

    #[inline]
    fn attributes<'a>(&'a self, scope: &'a Namespaces) -> impl Iterator<Item = Attribute<'a>> {
        self.entries.iter().map(move |entry| {
            let qname = &self.text[entry.name.clone()];
            let (prefix, namespace, local) = match entry.prefix_length {
                0 => ("", "", qname),
                length => (&qname[..length], scope.resolve(&qname[..length]).unwrap_or_default(), &qname[length + 1..]),
            };
            Attribute { qname, prefix, namespace, local, value: &self.text[entry.value.clone()], offset: entry.offset }
        })
    }

    fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.declarations.iter().chain(&self.entries);
        entries.map(|entry| (&self.text[entry.name.clone()], &self.text[entry.value.clone()]))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn has_value_over(&self, bytes: usize) -> bool {
        self.text.len() > bytes && self.entries.iter().any(|entry| entry.value.len() > bytes)
    }

    /// Rewrites the tag if it cannot be parsed as written without the document's DTD.
    pub fn without_dtd(&self, tag: &StartTag<'_>, entities: &Entities<'_>) -> Option<String> {
        (self.has_defaults || entities.are_needed_by(tag.raw)).then(|| {
            let mut out = tag.qname.to_owned();
            self.all().for_each(|(name, value)| write_attribute(&mut out, name, value));
            out
        })
    }
}

/// Writes ` name="value"` so that a parser reads back the same value.
pub fn write_attribute(out: &mut String, name: &str, value: &str) {
    let value = escape(value).replace('\t', "&#9;").replace('\n', "&#10;").replace('\r', "&#13;");
    out.extend([" ", name, "=\"", &value, "\""]);
}

pub fn undeclared_prefix(prefix: &str) -> Violation {
    malformed(format!("the namespace prefix {} is not declared", Quoted(prefix))).hint("--repair accepts it")
}

fn syntax_fault(error: AttrError) -> ViolationAtOffset {
    let (message, offset) = match error {
        AttrError::ExpectedName(offset) | AttrError::Duplicated(offset, _) => {
            ("an attribute's name is missing", offset)
        }
        AttrError::ExpectedEq(offset) | AttrError::ExpectedValue(offset) => ("an attribute has no value", offset),
        AttrError::UnquotedValue(offset) | AttrError::ExpectedQuote(offset, _) => {
            ("an attribute's value must stand in quotes", offset)
        }
    };
    (malformed(message), offset)
}
