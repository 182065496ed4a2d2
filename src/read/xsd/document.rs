//! Parses one XSD file into a raw schema, keeping the location of each element.
//!
//! xsd-parser keeps no positions, so it receives a rewritten copy of the file with a number in every `id` attribute.
//! The copy also omits annotations, entities and local prefixes, which xsd-parser mishandles.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use quick_xml::escape::escape;
use roxmltree::{Node, ParsingOptions};
use xsd_parser::models::schema::QName;
use xsd_parser::models::schema::xs::Schema;
use xsd_parser::pipeline::parser::{Error as ParserError, Parser};

use super::constraints::RawConstraint;
use super::fingerprint::fingerprints;
use crate::error::{Error, Result};
use crate::problem::{Position, Quoted, suggestion};
use crate::read::model::{Name, XSD_NAMESPACE};
use crate::read::xml::{self, lexical};

/// Each element of XSD 1.0 and its attributes, besides `id`. Facets are not listed.
const GRAMMAR: [(&str, &str); 29] = [
    ("schema", "targetNamespace version elementFormDefault attributeFormDefault blockDefault finalDefault"),
    ("include", "schemaLocation"),
    ("redefine", "schemaLocation"),
    ("import", "schemaLocation namespace"),
    ("element", "name ref type minOccurs maxOccurs default fixed nillable abstract form block final substitutionGroup"),
    ("attribute", "name ref type use default fixed form"),
    ("complexType", "name mixed abstract block final"),
    ("simpleType", "name final"),
    ("complexContent", "mixed"),
    ("simpleContent", ""),
    ("extension", "base"),
    ("restriction", "base"),
    ("list", "itemType"),
    ("union", "memberTypes"),
    ("group", "name ref minOccurs maxOccurs"),
    ("attributeGroup", "name ref"),
    ("sequence", "minOccurs maxOccurs"),
    ("choice", "minOccurs maxOccurs"),
    ("all", "minOccurs maxOccurs"),
    ("any", "namespace processContents minOccurs maxOccurs"),
    ("anyAttribute", "namespace processContents"),
    ("notation", "name public system"),
    ("key", ""),
    ("keyref", ""),
    ("unique", ""),
    ("assert", ""),
    ("assertion", ""),
    ("annotation", ""),
    ("pattern", "value fixed"),
];
const FACETS: &str = "length minLength maxLength totalDigits fractionDigits minInclusive minExclusive maxInclusive maxExclusive whiteSpace enumeration";
const XSD_11: &str = "alternative openContent defaultOpenContent override explicitTimezone \
    notNamespace notQName defaultAttributes defaultAttributesApply inheritable targetNamespace";

type Prefixes = Arc<HashMap<String, String>>;

pub struct XsdDocument {
    pub schema: Schema,
    /// The target namespace, which a chameleon takes from the file that includes it.
    pub namespace: Arc<str>,
    pub is_chameleon: bool,
    pub source: XsdSource,
    /// The index of the feed's XSD through which this file was first reached.
    pub origin: usize,
    /// Computed only if another file defines one of the same names.
    fingerprints: OnceCell<HashMap<usize, blake3::Hash>>,
}

/// The file's text, and the offset and prefixes of each numbered element.
#[derive(Default)]
pub struct XsdSource {
    pub path: PathBuf,
    /// The position of the text in its file.
    start: Position,
    text: String,
    elements: Vec<(usize, Prefixes)>,
    /// The namespaces of the copy's prefixes `n0`, `n1` and so on.
    namespaces: IndexSet<String>,
    /// The identity constraints, by the number of the element that holds them. The copy omits them.
    constraints: HashMap<usize, Vec<RawConstraint>>,
    /// The location, as `file:line:column`, of the first XSD 1.1 assert or assertion.
    pub assertion: Option<String>,
}

impl XsdDocument {
    /// `including` is the namespace of the file that includes or redefines this one.
    pub fn read(path: &Path, including: Option<&str>) -> Result<Self> {
        Self::parse(path, Position::START, read_text(path)?, including)
    }

    /// Parses a schema that starts at `position` in a data file.
    pub fn inline(text: &str, position: Position) -> Result<Self> {
        let path = Path::new("the inline XSD");
        Self::parse(path, position, checked_text(path, text.as_bytes())?, None)
    }

    fn parse(path: &Path, start: Position, text: String, including: Option<&str>) -> Result<Self> {
        let mut source = XsdSource { path: path.to_owned(), start, text: text.clone(), ..XsdSource::default() };
        let start = text.len() - text.trim_ascii_start().len();
        let tree = parse_tree(&text).map_err(|error| {
            let line = source.position_of(start).line + u64::from(error.pos().row) - 1;
            Error::Usage(format!("{}:{line}: the XSD is not well-formed XML here", path.display()))
        })?;
        if !tree.root_element().has_tag_name((XSD_NAMESPACE, "schema")) {
            let reason = format!("this is no XSD: its root is not <schema> in the namespace {XSD_NAMESPACE}");
            return Err(source.error_at(start + tree.root_element().range().start, reason));
        }
        let mut copy = String::new();
        source.copy(tree.root_element(), 0, start, &mut copy)?;
        let schema = source.parse(&copy)?;
        let is_chameleon = schema.target_namespace.is_none() && including.is_some();
        let namespace = schema.target_namespace.as_deref().or(including).unwrap_or_default().into();
        Ok(Self { schema, namespace, is_chameleon, source, origin: 0, fingerprints: OnceCell::new() })
    }

    /// The name that a `type`, `ref` or `base` attribute gives.
    pub fn resolve(&self, qname: &QName) -> Name {
        let index = qname.prefix().and_then(|prefix| str::from_utf8(prefix.get(1..)?).ok()?.parse().ok());
        let namespace = index.and_then(|index| self.source.namespaces.get_index(index)).map_or("", String::as_str);
        let local = String::from_utf8_lossy(qname.local_name());
        self.in_own_namespace(Name::new(namespace, &local))
    }

    /// In a chameleon, a reference with no namespace means the namespace of the including file.
    pub fn in_own_namespace(&self, name: Name) -> Name {
        let is_adopted = name.namespace.is_empty() && self.is_chameleon;
        if is_adopted { Name { namespace: self.namespace.clone(), ..name } } else { name }
    }

    /// The identity constraints within the element with this `id`.
    pub fn constraints_of(&self, id: &Option<String>) -> &[RawConstraint] {
        element_number(id).and_then(|number| self.source.constraints.get(&number)).map_or(&[], Vec::as_slice)
    }

    /// The prefixes declared at the element with this `id`.
    pub fn prefixes(&self, id: &Option<String>) -> Prefixes {
        self.source.element(id).map(|(_, prefixes)| prefixes.clone()).unwrap_or_default()
    }

    /// The hash of the top-level definition with this `id`. `None` for one within a `redefine`.
    pub fn fingerprint(&self, id: &Option<String>) -> Option<blake3::Hash> {
        let text = &self.source.text;
        let tree_start = text.len() - text.trim_ascii_start().len();
        let of_tree = || parse_tree(text).map(|tree| fingerprints(tree.root_element())).unwrap_or_default();
        self.fingerprints.get_or_init(of_tree).get(&self.offset_of(id).checked_sub(tree_start)?).copied()
    }

    /// The location of the element with this `id`, as `file:line:column`.
    pub fn place(&self, id: &Option<String>) -> String {
        self.source.place(self.offset_of(id))
    }

    pub fn error(&self, id: &Option<String>, reason: impl Display) -> Error {
        self.source.error_at(self.offset_of(id), reason)
    }

    fn offset_of(&self, id: &Option<String>) -> usize {
        self.source.element(id).map_or(0, |&(offset, _)| offset)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let bytes =
        fs::read(path).map_err(|cause| Error::Usage(format!("cannot read the XSD {}: {cause}", path.display())))?;
    checked_text(path, &bytes)
}

/// Decodes an XSD, after checking that it is well-formed and within the reader's limits.
fn checked_text(path: &Path, bytes: &[u8]) -> Result<String> {
    let checked = match xml::read(bytes, &xml::ReadOptions::default(), &mut ()) {
        Err(xml::Stop::Problem(problem)) => Err(problem),
        _ => xml::decode_all(bytes),
    };
    checked.map_err(|problem| Error::Usage(problem.describe(&path.to_string_lossy())))
}

/// Parses `text` without its leading white space, which roxmltree refuses before an XML declaration.
fn parse_tree(text: &str) -> Result<roxmltree::Document<'_>, roxmltree::Error> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    roxmltree::Document::parse_with_options(text.trim_ascii_start(), options)
}

/// The target namespace of an XSD file, if it is one.
pub fn target_namespace(path: &Path) -> Option<String> {
    let text = read_text(path).ok()?;
    let tree = parse_tree(&text).ok()?;
    Some(tree.root_element().attribute("targetNamespace").unwrap_or_default().trim().to_owned())
}

fn element_number(id: &Option<String>) -> Option<usize> {
    id.as_ref()?.parse().ok()
}

impl XsdSource {
    fn element(&self, id: &Option<String>) -> Option<&(usize, Prefixes)> {
        self.elements.get(element_number(id)?)
    }

    fn position_of(&self, offset: usize) -> Position {
        self.start.after(self.text.as_bytes().get(..offset).unwrap_or_default())
    }

    fn place(&self, offset: usize) -> String {
        let position = self.position_of(offset);
        format!("{}:{}:{}", self.path.display(), position.line, position.column)
    }

    pub fn error_at(&self, offset: usize, reason: impl Display) -> Error {
        Error::Usage(format!("{}: {reason}", self.place(offset)))
    }

    /// Writes `node` with each start tag on a separate line, so that a line number equals an `id`. `parent` is the
    /// number of the node's parent.
    fn copy(&mut self, node: Node<'_, '_>, parent: usize, shift: usize, out: &mut String) -> Result<()> {
        let name = node.tag_name().name();
        let offset = shift + node.range().start;
        let allowed = allowed_attributes(node).map_err(|reason| self.error_at(offset, reason))?;
        match name {
            "key" | "keyref" | "unique" => {
                let constraint = RawConstraint::read(node, offset).map_err(|reason| self.error_at(offset, reason))?;
                self.constraints.entry(parent).or_default().push(constraint);
            }
            "assert" | "assertion" if self.assertion.is_none() => self.assertion = Some(self.place(offset)),
            "assert" | "assertion" | "annotation" | "notation" => {}
            _ => {
                let number = self.elements.len();
                *out += &format!("\n<xs:{name} id=\"{number}\"");
                self.note(node, offset);
                // The default namespace of XPath matters only to what the copy omits.
                let is_needed = |name: &str| !matches!(name, "id" | "xpathDefaultNamespace");
                let unqualified = node.attributes().filter(|attribute| attribute.namespace().is_none());
                for attribute in unqualified.filter(|attribute| is_needed(attribute.name())) {
                    let value = self
                        .attribute(node, attribute.name(), attribute.value(), allowed)
                        .map_err(|reason| self.error_at(offset, reason))?;
                    *out += &format!(" {}=\"{}\"", attribute.name(), escape(value).replace('\n', "&#10;"));
                }
                out.push('>');
                node.children().filter(Node::is_element).try_for_each(|child| self.copy(child, number, shift, out))?;
                *out += &format!("</xs:{name}>");
            }
        }
        Ok(())
    }

    fn note(&mut self, node: Node<'_, '_>, offset: usize) {
        let declared = || node.namespaces().map(|namespace| (namespace.name().unwrap_or_default(), namespace.uri()));
        let is_same = |last: &&Prefixes| {
            last.len() == node.namespaces().len()
                && declared().all(|(prefix, uri)| last.get(prefix).is_some_and(|known| known == uri))
        };
        let shared = self.elements.last().map(|(_, last)| last).filter(is_same).cloned();
        let prefixes = shared
            .unwrap_or_else(|| Arc::new(declared().map(|(prefix, uri)| (prefix.to_owned(), uri.to_owned())).collect()));
        self.elements.push((offset, prefixes));
    }

    /// Validates an attribute, and returns its value in a form that xsd-parser can read.
    fn attribute(&mut self, node: Node<'_, '_>, name: &str, value: &str, allowed: &str) -> Result<String, String> {
        let element = node.tag_name().name();
        if !allowed.split(' ').any(|known| known == name) {
            return Err(unsupported(name, &format!("the attribute {name} of xs:{element}"), allowed.split(' ')));
        }
        let token = lexical::collapse(value);
        let one_of = |choices: &str| match choices.split(' ').any(|choice| choice == token) {
            true => Ok(token.to_string()),
            false => Err(format!("{name} is {}; it must be one of: {choices}", Quoted(value))),
        };
        match name {
            "fixed" if allowed.starts_with("value") => one_of("true false 1 0"),
            "value" | "default" | "fixed" => Ok(value.to_owned()),
            "nillable" | "abstract" | "mixed" => one_of("true false 1 0"),
            "form" | "elementFormDefault" | "attributeFormDefault" => one_of("qualified unqualified"),
            "use" => one_of("optional required prohibited"),
            "processContents" => one_of("strict lax skip"),
            "name" if !lexical::is_ncname(&token) => Err(format!("{} is not a valid name", Quoted(value))),
            "maxOccurs" if token == "unbounded" => Ok(token.into_owned()),
            "minOccurs" | "maxOccurs" => count(&token)
                .map(|count| count.min(u32::MAX as usize).to_string())
                .map_err(|reason| format!("{name}: {reason}")),
            "substitutionGroup" if token.contains(' ') => {
                Err("several heads of a substitution group are XSD 1.1, which is not supported".to_owned())
            }
            "memberTypes" => {
                let members = token.split_ascii_whitespace().map(|qname| self.qname(node, qname));
                Ok(members.collect::<Result<Vec<_>, _>>()?.join(" "))
            }
            "type" | "ref" | "base" | "itemType" | "substitutionGroup" => self.qname(node, &token),
            _ => Ok(token.into_owned()),
        }
    }

    fn qname(&mut self, node: Node<'_, '_>, text: &str) -> Result<String, String> {
        let Name { namespace, local } = resolve_qname(node, text)?;
        Ok(format!("n{}:{local}", self.namespaces.insert_full(namespace.to_string()).0))
    }

    fn parse(&self, copy: &str) -> Result<Schema> {
        let copy = copy.trim_start().replacen(' ', &format!(" xmlns:xs=\"{XSD_NAMESPACE}\" "), 1);
        let parser = Parser::new().resolve_includes(false).add_schema_from_str(&copy).map_err(|error| {
            let read = match &error {
                ParserError::XmlError(located) => located.error.position.unwrap_or(0) as usize,
                _ => 0,
            };
            let index = copy.bytes().take(read.saturating_sub(1)).filter(|&byte| byte == b'\n').count();
            let element = copy.lines().nth(index).and_then(|line| line.get(1..)?.split(' ').next()).unwrap_or_default();
            let reason = format!(
                "{element} is out of place here, lacks a part that it must have, or has a wrong attribute value"
            );
            self.error_at(self.elements.get(index).map_or(0, |&(offset, _)| offset), reason)
        })?;
        let mut schemas = parser.finish();
        let (_, info) = schemas.schemas_mut().next().ok_or_else(|| self.error_at(0, "the file holds no schema"))?;
        Ok(Schema { content: std::mem::take(&mut info.schema.content), ..info.schema.clone() })
    }
}

/// Resolves a name in an attribute of `node`.
pub fn resolve_qname(node: Node<'_, '_>, text: &str) -> Result<Name, String> {
    let (prefix, local) = lexical::split_qname(text).ok_or_else(|| format!("{} is not a valid name", Quoted(text)))?;
    let namespace = match prefix {
        "" => node.default_namespace().unwrap_or_default(),
        "xml" => xml::XML_NAMESPACE,
        _ => node
            .lookup_namespace_uri(Some(prefix))
            .ok_or_else(|| format!("the prefix of {} is not declared", Quoted(text)))?,
    };
    Ok(Name::new(namespace, local))
}

fn allowed_attributes(node: Node<'_, '_>) -> Result<&'static str, String> {
    let name = node.tag_name().name();
    if node.tag_name().namespace() != Some(XSD_NAMESPACE) {
        return Err(format!("the element {name} is not in the namespace of XSD"));
    }
    let facets = FACETS.split(' ').map(|facet| (facet, "value fixed"));
    let known = GRAMMAR.into_iter().chain(facets);
    match known.clone().find(|&(element, _)| element == name) {
        Some((_, attributes)) => Ok(attributes),
        None => Err(unsupported(name, &format!("xs:{name}"), known.map(|(element, _)| element))),
    }
}

fn unsupported<'a>(name: &str, subject: &str, known: impl Iterator<Item = &'a str>) -> String {
    match XSD_11.split(' ').any(|feature| feature == name) {
        true => format!("{subject} is XSD 1.1, which is not supported"),
        false => format!("{subject} is not part of XSD{}", suggestion(name, known)),
    }
}

/// Parses a non-negative integer, saturating at `usize::MAX`.
pub fn count(text: &str) -> Result<usize, String> {
    let digits = lexical::trim(text).trim_start_matches('+');
    match !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        true => Ok(digits.parse().unwrap_or(usize::MAX)),
        false => Err(format!("{} is not a whole number of 0 or more", Quoted(text))),
    }
}
