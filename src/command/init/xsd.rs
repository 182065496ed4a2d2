//! Writes a grammar as an XSD, one file for each namespace.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use quick_xml::escape::escape;

use super::grammar::{Grammar, SampleShape, is_list_of};
use super::values::ValueStats;
use crate::read::infer::ValueKind;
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
struct XsdFile {
    name: String,
    prefix: String,
    imports: IndexSet<String>,
    globals: IndexMap<String, String>,
    types: String,
}

struct XsdWriter<'a> {
    grammar: &'a Grammar,
    /// The file of each namespace.
    files: IndexMap<String, XsdFile>,
    /// The type name of each shape that needs a complex type.
    type_names: Vec<Option<Name>>,
}

pub struct GeneratedXsd {
    /// The name and text of each file.
    pub files: Vec<(String, String)>,
    /// The names of the files that declare root elements.
    pub root_files: Vec<String>,
}

pub fn generate(grammar: &Grammar) -> GeneratedXsd {
    let mut writer = XsdWriter { grammar, files: IndexMap::new(), type_names: type_names(grammar) };
    let root_files: IndexSet<String> =
        grammar.roots.iter().map(|root| writer.file(&root.namespace).name.clone()).collect();
    for root in &grammar.roots {
        writer.global_element(root);
        // The roots' files import each other, so that any one of them accepts all the samples.
        for other in &grammar.roots {
            writer.qualified_name(&root.namespace, other);
        }
    }
    for ((name, shape), type_name) in grammar.shapes.iter().zip(writer.type_names.clone()) {
        if let Some(type_name) = type_name {
            writer.complex_type(name, shape, &type_name);
        }
    }
    for (name, users) in &grammar.derived {
        writer.derived_type(name, users[0]);
    }
    let files = writer.files.iter().map(|(namespace, file)| (file.name.clone(), writer.text(namespace, file)));
    GeneratedXsd { files: files.collect(), root_files: root_files.into_iter().collect() }
}

fn type_names(grammar: &Grammar) -> Vec<Option<Name>> {
    let mut taken: HashSet<Name> = grammar.derived.keys().cloned().collect();
    let name = |(element, shape): (&Name, &SampleShape)| {
        let is_complex = !shape.is_untyped && (shape.has_derived || shape.attributes.len() + shape.children.len() > 0);
        if !is_complex {
            return None;
        }
        let candidate =
            |count: usize| Name::new(&element.namespace, &format!("{}Type{}", element.local, "_".repeat(count)));
        (0..).map(candidate).find(|name| taken.insert(name.clone()))
    };
    grammar.shapes.iter().map(name).collect()
}

enum SimpleTypeXml {
    BuiltIn(&'static str),
    /// An `xs:restriction` element.
    Restriction(String),
}

fn simple_type(name: &str, values: &ValueStats) -> SimpleTypeXml {
    let (base, facet, comment) = match values.kind(name) {
        ValueKind::Boolean => return SimpleTypeXml::BuiltIn("xs:boolean"),
        ValueKind::Date => return SimpleTypeXml::BuiltIn("xs:date"),
        ValueKind::DateTime | ValueKind::LocalDateTime => return SimpleTypeXml::BuiltIn("xs:dateTime"),
        ValueKind::Integer => ("long", r#"pattern value="-?(0|[1-9][0-9]*)""#.to_owned(), String::new()),
        ValueKind::Decimal => ("decimal", r#"pattern value="-?(0|[1-9][0-9]*)?(\.[0-9]+)?""#.to_owned(), String::new()),
        ValueKind::Text => (
            "string",
            format!(r#"maxLength value="{}""#, values.max_length()),
            format!("<!-- longest seen: {} -->", values.longest),
        ),
    };
    SimpleTypeXml::Restriction(format!(r#"<xs:restriction base="xs:{base}"><xs:{facet}/>{comment}</xs:restriction>"#))
}

/// An `xs:element` or `xs:attribute` of a simple type.
fn simple_declaration(tag: &str, name: &str, extra_attributes: &str, values: &ValueStats) -> String {
    match simple_type(name, values) {
        SimpleTypeXml::BuiltIn(built_in) => format!(r#"<xs:{tag} name="{name}" type="{built_in}"{extra_attributes}/>"#),
        SimpleTypeXml::Restriction(restriction) => {
            format!(
                "<xs:{tag} name=\"{name}\"{extra_attributes}>\n  <xs:simpleType>{restriction}</xs:simpleType>\n</xs:{tag}>"
            )
        }
    }
}

/// An XSD element with `children` indented inside it. Each of the `attributes` starts with a space.
fn xs_element(tag: &str, attributes: &str, children: impl IntoIterator<Item = String>) -> String {
    let mut inner = String::new();
    for child in children {
        inner.extend(child.lines().map(|line| format!("  {line}\n")));
    }
    if inner.is_empty() {
        format!("<xs:{tag}{attributes}/>")
    } else {
        format!("<xs:{tag}{attributes}>\n{inner}</xs:{tag}>")
    }
}

impl SampleShape {
    fn has_simple_content(&self) -> bool {
        self.children.is_empty() && (self.text.longest > 0 || self.attributes.is_empty())
    }

    fn mixed(&self) -> &'static str {
        if self.has_text && !self.children.is_empty() { r#" mixed="true""# } else { "" }
    }
}

impl XsdWriter<'_> {
    fn file(&mut self, namespace: &str) -> &mut XsdFile {
        if !self.files.contains_key(namespace) {
            let is_free = |prefix: &&String| *prefix != "xs" && self.files.values().all(|file| file.prefix != **prefix);
            let numbered = (1_usize..).map(|number| format!("ns{number}")).find(|prefix| is_free(&prefix));
            let prefix = self.grammar.prefixes.get(namespace).filter(is_free).cloned().or(numbered).unwrap_or_default();
            let root = self.grammar.roots.iter().find(|root| *root.namespace == *namespace);
            let stems = self.files.values().map(|file| file.name.trim_end_matches(".xsd"));
            let name = Namer::new(stems, 60).pick(&[snake(root.map_or(&prefix, |root| &root.local))]) + ".xsd";
            self.files.insert(namespace.to_owned(), XsdFile { name, prefix, ..XsdFile::default() });
        }
        &mut self.files[namespace]
    }

    /// Returns `name` as it is written in the file of `namespace`, and adds the import that it needs.
    fn qualified_name(&mut self, namespace: &str, name: &Name) -> String {
        let prefix = self.file(&name.namespace).prefix.clone();
        self.file(namespace).imports.extend((*name.namespace != *namespace).then(|| name.namespace.to_string()));
        if name.namespace.is_empty() { name.local.to_string() } else { format!("{prefix}:{}", name.local) }
    }

    /// The declaration of an element, in the file of its own namespace.
    fn element(&mut self, name: &Name, occurs: &str, text: &ValueStats) -> String {
        let index = self.grammar.shape_of(name);
        let shape = &self.grammar.shapes[index];
        let extra_attributes = format!("{occurs}{}", if shape.is_nillable { r#" nillable="true""# } else { "" });
        let type_name = match self.type_names[index].clone() {
            Some(type_name) => self.qualified_name(&name.namespace, &type_name),
            None if shape.is_untyped => "xs:anyType".to_owned(),
            None => return simple_declaration("element", &name.local, &extra_attributes, text),
        };
        format!(r#"<xs:element name="{}" type="{type_name}"{extra_attributes}/>"#, name.local)
    }

    fn global_element(&mut self, name: &Name) {
        let declaration = self.element(name, "", &self.grammar.shapes[self.grammar.shape_of(name)].text);
        self.file(&name.namespace).globals.insert(name.local.to_string(), declaration);
    }

    /// An element of another namespace must be declared in that namespace's file, and is referenced here.
    fn child(&mut self, namespace: &str, name: &Name, occurs: &str, text: &ValueStats) -> String {
        if *name.namespace == *namespace {
            return self.element(name, occurs, text);
        }
        self.global_element(name);
        format!(r#"<xs:element ref="{}"{occurs}/>"#, self.qualified_name(namespace, name))
    }

    fn attribute(&mut self, namespace: &str, name: &Name, values: &ValueStats) -> String {
        let Some(all_values) = self.grammar.qualified.get(name) else {
            return simple_declaration("attribute", &name.local, "", values);
        };
        self.file(&name.namespace)
            .globals
            .insert(format!("@{}", name.local), simple_declaration("attribute", &name.local, "", all_values));
        format!(r#"<xs:attribute ref="{}"/>"#, self.qualified_name(namespace, name))
    }

    fn content_model(&mut self, element: &Name, shape: &SampleShape) -> String {
        let children: Vec<_> = shape.children.iter().collect();
        let repeats = |index: usize| children[index].1.repeats || is_list_of(&element.local, &children[index].0.local);
        let mut declare = |index: usize, occurs: &str| {
            self.child(&element.namespace, children[index].0, occurs, &children[index].1.text)
        };
        let once = r#" minOccurs="0""#;
        let many = r#" minOccurs="0" maxOccurs="unbounded""#;
        // xmllint refuses to extend a type that has an `all` group.
        if !shape.has_derived && !(0..children.len()).any(repeats) {
            return xs_element("all", "", (0..children.len()).map(|index| declare(index, once)));
        }
        let particle = |group: Vec<usize>| match group[..] {
            [only] => declare(only, if repeats(only) { many } else { once }),
            _ => xs_element("choice", many, group.into_iter().map(|index| declare(index, ""))),
        };
        xs_element("sequence", "", shape.groups().into_iter().map(particle))
    }

    fn complex_type(&mut self, element: &Name, shape: &SampleShape, name: &Name) {
        let namespace = &*name.namespace;
        let mut text_type = String::new();
        let mut parts: Vec<String> =
            (!shape.children.is_empty()).then(|| self.content_model(element, shape)).into_iter().collect();
        parts.extend(shape.attributes.iter().map(|(name, values)| self.attribute(namespace, name, values)));
        if shape.has_simple_content() {
            let base = match simple_type(&element.local, &shape.text) {
                SimpleTypeXml::BuiltIn(built_in) => built_in.to_owned(),
                SimpleTypeXml::Restriction(restriction) => {
                    let base = Name::new(namespace, &format!("{}.text", name.local));
                    text_type = xs_element("simpleType", &format!(r#" name="{}""#, base.local), [restriction]) + "\n";
                    self.qualified_name(namespace, &base)
                }
            };
            let extension = xs_element("extension", &format!(r#" base="{base}""#), parts);
            parts = vec![xs_element("simpleContent", "", [extension])];
        }
        let definition = xs_element("complexType", &format!(r#" name="{}"{}"#, name.local, shape.mixed()), parts);
        self.file(namespace).types += &format!("\n{text_type}{definition}\n");
    }

    /// Defines a type that `xsi:type` names. Its base type has all content that was seen in any of the derived types.
    fn derived_type(&mut self, name: &Name, shape: usize) {
        let base = self.type_names[shape].clone();
        let shape = &self.grammar.shapes[shape];
        let named = format!(r#" name="{}""#, name.local);
        let definition = match base.map(|base| self.qualified_name(&name.namespace, &base)) {
            Some(base) => {
                let content = if shape.has_simple_content() { "simpleContent" } else { "complexContent" };
                let extension = format!(r#"<xs:extension base="{base}"/>"#);
                xs_element("complexType", &(named + shape.mixed()), [xs_element(content, "", [extension])])
            }
            None => {
                let any = r#"<xs:any processContents="skip" minOccurs="0" maxOccurs="unbounded"/>"#.to_owned();
                let any_attribute = r#"<xs:anyAttribute processContents="skip"/>"#.to_owned();
                let content = [xs_element("sequence", "", [any]), any_attribute];
                xs_element("complexType", &(named + r#" mixed="true""#), content)
            }
        };
        self.file(&name.namespace).types += &format!("\n{definition}\n");
        // A validator finds the type only if the roots' files import its file.
        for root in &self.grammar.roots {
            self.qualified_name(&root.namespace, name);
        }
    }

    fn text(&self, namespace: &str, file: &XsdFile) -> String {
        let is_declared = |uri: &&str| !uri.is_empty() && *uri != XML_NAMESPACE;
        let bound = std::iter::once(namespace).chain(file.imports.iter().map(String::as_str)).filter(is_declared);
        let mut open = format!(r#" xmlns:xs="{XSD_NAMESPACE}""#);
        open.extend(bound.map(|uri| format!("\n           xmlns:{}=\"{}\"", self.files[uri].prefix, escape(uri))));
        if !namespace.is_empty() {
            open += &format!("\n           targetNamespace=\"{}\" elementFormDefault=\"qualified\"", escape(namespace));
        }
        let imports = file.imports.iter().map(|other| {
            let named = if other.is_empty() { String::new() } else { format!(r#" namespace="{}""#, escape(other)) };
            format!(r#"<xs:import{named} schemaLocation="{}"/>"#, self.files[other].name)
        });
        let schema =
            xs_element("schema", &open, imports.chain(file.globals.values().cloned()).chain([file.types.clone()]));
        format!("{HEADER}{}\n", schema.replace("\n  \n", "\n\n"))
    }
}
