//! Writes a grammar as an XSD, one file for each namespace.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use quick_xml::escape::escape;

use super::grammar::{Grammar, Shape, is_list_of};
use super::values::Values;
use crate::read::infer::Kind;
use crate::read::model::{Name, XSD_NAMESPACE};
use crate::read::xml::XML_NAMESPACE;
use crate::shape::layout::{Namer, snake};

const HEADER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- Drawn from sample files by xmlstage init. Review it before you rely on it:
     * Everything is optional, and an element repeats only if it does in the samples or its parent is named as its list.
     * For headroom, each maxLength is at least twice the longest value seen, rounded up to 10, 20, 50, 100 and so on.
     * A number's pattern refuses leading zeros, so that a code such as 00417 is reported, not stored as 417.
       If that happens, make the type xs:string. -->
"#;

#[derive(Default)]
struct File {
    name: String,
    prefix: String,
    imports: IndexSet<String>,
    globals: IndexMap<String, String>,
    types: String,
}

struct Writer<'a> {
    grammar: &'a Grammar,
    /// By namespace.
    files: IndexMap<String, File>,
    /// Of each shape that needs a complex type.
    type_names: Vec<Option<Name>>,
}

/// Each file's name and text. The first are those of the roots' namespaces, and `.1` says how many those are.
pub fn write(grammar: &Grammar) -> (Vec<(String, String)>, usize) {
    let mut writer = Writer { grammar, files: IndexMap::new(), type_names: type_names(grammar) };
    grammar.roots.iter().for_each(|root| _ = writer.file(&root.namespace));
    let with_roots = writer.files.len();
    for root in &grammar.roots {
        writer.global_element(root);
        // So that any one of these files accepts all the samples.
        grammar.roots.iter().for_each(|other| _ = writer.refer(&root.namespace, other));
    }
    for ((name, shape), type_name) in grammar.shapes.iter().zip(writer.type_names.clone()) {
        type_name.into_iter().for_each(|type_name| writer.complex_type(name, shape, &type_name));
    }
    for (name, users) in &grammar.derived {
        writer.derived_type(name, users.first().copied().unwrap_or_default());
    }
    (
        writer.files.iter().map(|(namespace, file)| (file.name.clone(), writer.text(namespace, file))).collect(),
        with_roots,
    )
}

fn type_names(grammar: &Grammar) -> Vec<Option<Name>> {
    let mut taken: HashSet<Name> = grammar.derived.keys().cloned().collect();
    let name = |(element, shape): (&Name, &Shape)| {
        let is_complex = !shape.is_untyped && (shape.has_derived || shape.attributes.len() + shape.children.len() > 0);
        let mut wishes = (0_usize..).map(|count| format!("{}Type{}", element.local, "_".repeat(count)));
        is_complex.then(|| {
            wishes.find_map(|wish| Some(Name::new(&element.namespace, &wish)).filter(|name| taken.insert(name.clone())))
        })?
    };
    grammar.shapes.iter().map(name).collect()
}

/// A built-in type, or else the restriction that makes one.
fn simple_type(name: &str, values: &Values) -> Result<&'static str, String> {
    let (base, facet, remark) = match values.kind(name) {
        Kind::Boolean => return Ok("xs:boolean"),
        Kind::Date => return Ok("xs:date"),
        Kind::DateTime => return Ok("xs:dateTime"),
        Kind::Integer => ("long", r#"pattern value="-?(0|[1-9][0-9]*)""#.to_owned(), String::new()),
        Kind::Decimal => ("decimal", r#"pattern value="-?(0|[1-9][0-9]*)?(\.[0-9]+)?""#.to_owned(), String::new()),
        Kind::Text => (
            "string",
            format!(r#"maxLength value="{}""#, values.max_length()),
            format!("<!-- longest seen: {} -->", values.longest),
        ),
    };
    Err(format!(r#"<xs:restriction base="xs:{base}"><xs:{facet}/>{remark}</xs:restriction>"#))
}

/// An `xs:element` or `xs:attribute` of a simple type.
fn simple(tag: &str, name: &str, more: &str, values: &Values) -> String {
    match simple_type(name, values) {
        Ok(built_in) => format!(r#"<xs:{tag} name="{name}" type="{built_in}"{more}/>"#),
        Err(restriction) => {
            format!("<xs:{tag} name=\"{name}\"{more}>\n  <xs:simpleType>{restriction}</xs:simpleType>\n</xs:{tag}>")
        }
    }
}

/// `open` is the start tag's name and attributes.
fn nest(open: &str, parts: impl IntoIterator<Item = String>) -> String {
    let inner: String =
        parts.into_iter().flat_map(|part| part.lines().map(|line| format!("  {line}\n")).collect::<Vec<_>>()).collect();
    let tag = open.split(' ').next().unwrap_or(open);
    if inner.is_empty() { format!("<xs:{open}/>") } else { format!("<xs:{open}>\n{inner}</xs:{tag}>") }
}

impl Shape {
    fn has_simple_content(&self) -> bool {
        self.children.is_empty() && (self.text.longest > 0 || self.attributes.is_empty())
    }

    fn mixed(&self) -> &'static str {
        if self.has_words && !self.children.is_empty() { r#" mixed="true""# } else { "" }
    }
}

impl Writer<'_> {
    fn file(&mut self, namespace: &str) -> &mut File {
        if !self.files.contains_key(namespace) {
            let is_free = |prefix: &&String| *prefix != "xs" && self.files.values().all(|file| file.prefix != **prefix);
            let numbered = (1_usize..).map(|number| format!("ns{number}")).find(|prefix| is_free(&prefix));
            let prefix = self.grammar.prefixes.get(namespace).filter(is_free).cloned().or(numbered).unwrap_or_default();
            let root = self.grammar.roots.iter().find(|root| *root.namespace == *namespace);
            let stems = self.files.values().map(|file| file.name.trim_end_matches(".xsd"));
            let name = Namer::new(stems, 60).pick(&[snake(root.map_or(&prefix, |root| &root.local))]) + ".xsd";
            self.files.insert(namespace.to_owned(), File { name, prefix, ..File::default() });
        }
        &mut self.files[namespace]
    }

    /// A name as the file of `namespace` writes it.
    fn refer(&mut self, namespace: &str, name: &Name) -> String {
        let prefix = self.file(&name.namespace).prefix.clone();
        self.file(namespace).imports.extend((*name.namespace != *namespace).then(|| name.namespace.to_string()));
        if name.namespace.is_empty() { name.local.to_string() } else { format!("{prefix}:{}", name.local) }
    }

    /// The declaration of an element, in the file of its own namespace.
    fn element(&mut self, name: &Name, occurs: &str, text: &Values) -> String {
        let index = self.grammar.shape_of(name);
        let shape = &self.grammar.shapes[index];
        let more = format!("{occurs}{}", if shape.is_nillable { r#" nillable="true""# } else { "" });
        let type_name = match self.type_names[index].clone() {
            Some(type_name) => self.refer(&name.namespace, &type_name),
            None if shape.is_untyped => "xs:anyType".to_owned(),
            None => return simple("element", &name.local, &more, text),
        };
        format!(r#"<xs:element name="{}" type="{type_name}"{more}/>"#, name.local)
    }

    fn global_element(&mut self, name: &Name) {
        let declaration = self.element(name, "", &self.grammar.shapes[self.grammar.shape_of(name)].text);
        self.file(&name.namespace).globals.insert(name.local.to_string(), declaration);
    }

    /// An element of another namespace can only be declared in that one's file.
    fn child(&mut self, namespace: &str, name: &Name, occurs: &str, text: &Values) -> String {
        if *name.namespace == *namespace {
            return self.element(name, occurs, text);
        }
        self.global_element(name);
        format!(r#"<xs:element ref="{}"{occurs}/>"#, self.refer(namespace, name))
    }

    fn attribute(&mut self, namespace: &str, name: &Name, values: &Values) -> String {
        let Some(everywhere) = self.grammar.qualified.get(name) else {
            return simple("attribute", &name.local, "", values);
        };
        self.file(&name.namespace)
            .globals
            .insert(format!("@{}", name.local), simple("attribute", &name.local, "", everywhere));
        format!(r#"<xs:attribute ref="{}"/>"#, self.refer(namespace, name))
    }

    fn content_model(&mut self, element: &Name, shape: &Shape) -> String {
        let children: Vec<_> = shape.children.iter().collect();
        let repeats = |index: usize| children[index].1.repeats || is_list_of(&element.local, &children[index].0.local);
        let mut declare = |index: usize, occurs: &str| {
            self.child(&element.namespace, children[index].0, occurs, &children[index].1.text)
        };
        let (once, many) = (r#" minOccurs="0""#, r#" minOccurs="0" maxOccurs="unbounded""#);
        // xmllint refuses to extend a type that has an `all` group.
        if !shape.has_derived && !(0..children.len()).any(repeats) {
            return nest("all", (0..children.len()).map(|index| declare(index, once)));
        }
        let particle = |group: Vec<usize>| match group[..] {
            [only] => declare(only, if repeats(only) { many } else { once }),
            _ => nest(&format!("choice{many}"), group.into_iter().map(|index| declare(index, ""))),
        };
        nest("sequence", shape.groups().into_iter().map(particle))
    }

    fn complex_type(&mut self, element: &Name, shape: &Shape, name: &Name) {
        let (namespace, mut before) = (&*name.namespace, String::new());
        let mut parts: Vec<String> =
            (!shape.children.is_empty()).then(|| self.content_model(element, shape)).into_iter().collect();
        parts.extend(shape.attributes.iter().map(|(name, values)| self.attribute(namespace, name, values)));
        if shape.has_simple_content() {
            let base = simple_type(&element.local, &shape.text).map(str::to_owned).unwrap_or_else(|restriction| {
                let own = Name::new(namespace, &format!("{}.text", name.local));
                before = nest(&format!(r#"simpleType name="{}""#, own.local), [restriction]) + "\n";
                self.refer(namespace, &own)
            });
            parts = vec![nest("simpleContent", [nest(&format!(r#"extension base="{base}""#), parts)])];
        }
        let definition = nest(&format!(r#"complexType name="{}"{}"#, name.local, shape.mixed()), parts);
        self.file(namespace).types += &format!("\n{before}{definition}\n");
    }

    /// A type that `xsi:type` names. Its base has all that was seen in any of them.
    fn derived_type(&mut self, name: &Name, shape: usize) {
        let (base, shape) = (self.type_names[shape].clone(), &self.grammar.shapes[shape]);
        let open = format!(r#"complexType name="{}""#, name.local);
        let definition = match base.map(|base| self.refer(&name.namespace, &base)) {
            Some(base) => {
                let content = if shape.has_simple_content() { "simpleContent" } else { "complexContent" };
                nest(&(open + shape.mixed()), [nest(content, [nest(&format!(r#"extension base="{base}""#), [])])])
            }
            None => {
                let any = nest(r#"any processContents="skip" minOccurs="0" maxOccurs="unbounded""#, []);
                nest(
                    &(open + r#" mixed="true""#),
                    [nest("sequence", [any]), nest(r#"anyAttribute processContents="skip""#, [])],
                )
            }
        };
        self.file(&name.namespace).types += &format!("\n{definition}\n");
        // A validator looks for it among the files that the roots' import.
        self.grammar.roots.iter().for_each(|root| drop(self.refer(&root.namespace, name)));
    }

    fn text(&self, namespace: &str, file: &File) -> String {
        let is_declared = |own: &&str| !own.is_empty() && *own != XML_NAMESPACE;
        let bound = std::iter::once(namespace).chain(file.imports.iter().map(String::as_str)).filter(is_declared);
        let mut open = format!(r#"schema xmlns:xs="{XSD_NAMESPACE}""#);
        open.extend(bound.map(|own| format!("\n           xmlns:{}=\"{}\"", self.files[own].prefix, escape(own))));
        if !namespace.is_empty() {
            open += &format!("\n           targetNamespace=\"{}\" elementFormDefault=\"qualified\"", escape(namespace));
        }
        let imports = file.imports.iter().map(|other| {
            let named = if other.is_empty() { String::new() } else { format!(r#" namespace="{}""#, escape(other)) };
            format!(r#"<xs:import{named} schemaLocation="{}"/>"#, self.files[other].name)
        });
        let schema = nest(&open, imports.chain(file.globals.values().cloned()).chain([file.types.clone()]));
        format!("{HEADER}{}\n", schema.replace("\n  \n", "\n\n"))
    }
}
