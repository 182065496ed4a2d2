//! XSD's identity constraints, `xs:key`, `xs:unique` and `xs:keyref`, and the small subset of XPath that they use.

use std::fmt;
use std::sync::Arc;

use super::Name;
use crate::problem::Quoted;
use crate::read::xml::lexical;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConstraintKind {
    Key,
    Unique,
    KeyRef,
}

impl ConstraintKind {
    /// The name of the XSD element, which is also the rule of a violation.
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Unique => "unique",
            Self::KeyRef => "keyref",
        }
    }
}

#[derive(Debug, Clone)]
pub struct IdentityConstraint {
    pub name: Arc<str>,
    pub kind: ConstraintKind,
    /// An index into [`super::Model::key_names`]: the constraint's own, or for a keyref that of its key.
    pub key: usize,
    pub selector: ConstraintPath,
    pub fields: Vec<ConstraintPath>,
}

impl fmt::Display for IdentityConstraint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == ConstraintKind::Unique { "unique constraint" } else { self.kind.name() };
        write!(out, "the {kind} {}", Quoted(&self.name))
    }
}

/// A selector or a field.
#[derive(Debug, Clone)]
pub struct ConstraintPath {
    pub text: String,
    pub branches: Vec<PathBranch>,
}

/// One of the alternatives that `|` separates.
#[derive(Debug, Clone, Default)]
pub struct PathBranch {
    /// The path starts with `.//`.
    pub is_deep: bool,
    pub elements: Vec<NamePattern>,
    pub attribute: Option<NamePattern>,
}

/// A part that is `None` matches anything.
#[derive(Debug, Clone)]
pub struct NamePattern {
    namespace: Option<String>,
    local: Option<String>,
}

/// How the names in a path are resolved.
#[derive(Clone, Copy)]
pub struct PathNamespaces<'a> {
    pub of_prefix: super::PrefixScope<'a>,
    /// The namespace of element names with no prefix.
    pub default: &'a str,
}

impl NamePattern {
    #[inline]
    pub fn accepts(&self, name: &Name) -> bool {
        self.local.as_ref().is_none_or(|local| *local == *name.local)
            && self.namespace.as_ref().is_none_or(|namespace| name.is_in(namespace))
    }

    fn parse(text: &str, namespaces: PathNamespaces<'_>) -> Result<Self, String> {
        let namespace_of = |prefix: &str| match prefix {
            "" => Ok(namespaces.default.to_owned()),
            _ => (namespaces.of_prefix)(prefix).ok_or_else(|| format!("the prefix {} is not declared", Quoted(prefix))),
        };
        let text = lexical::trim(text);
        match (text.strip_suffix(":*"), lexical::split_qname(text)) {
            _ if text == "*" => Ok(Self { namespace: None, local: None }),
            (Some(prefix), _) if lexical::is_ncname(prefix) => {
                Ok(Self { namespace: Some(namespace_of(prefix)?), local: None })
            }
            (_, Some((prefix, local))) => {
                Ok(Self { namespace: Some(namespace_of(prefix)?), local: Some(local.to_owned()) })
            }
            _ if text.is_empty() => Err("a step is empty, and // may only follow a leading dot".to_owned()),
            _ => Err(format!("the step {} is neither a name, nor * nor a dot", Quoted(text))),
        }
    }
}

impl PathBranch {
    /// Whether the branch leads to the last of `names`, the elements from just below the context downwards.
    #[inline]
    fn reaches(&self, names: &[impl AsRef<Name>]) -> bool {
        (names.len() == self.elements.len() || (self.is_deep && names.len() > self.elements.len()))
            && self.elements.iter().rev().zip(names.iter().rev()).all(|(step, name)| step.accepts(name.as_ref()))
    }

    fn parse(text: &str, namespaces: PathNamespaces<'_>) -> Result<Self, String> {
        let after_dot = lexical::trim(text).strip_prefix('.').map(lexical::trim);
        let deep = after_dot.and_then(|rest| rest.strip_prefix("//"));
        let mut branch = Self { is_deep: deep.is_some(), ..Self::default() };
        for step in deep.unwrap_or(text).split('/').map(lexical::trim) {
            let on_axis = |axis: &str| lexical::trim(step.strip_prefix(axis)?).strip_prefix("::");
            if branch.attribute.is_some() {
                return Err("a step follows an attribute".to_owned());
            }
            if let Some(name) = step.strip_prefix('@').or_else(|| on_axis("attribute")) {
                branch.attribute = Some(NamePattern::parse(name, PathNamespaces { default: "", ..namespaces })?);
            } else if step != "." {
                branch.elements.push(NamePattern::parse(on_axis("child").unwrap_or(step), namespaces)?);
            }
        }
        Ok(branch)
    }
}

impl ConstraintPath {
    pub fn parse(text: &str, namespaces: PathNamespaces<'_>) -> Result<Self, String> {
        let branches = text.split('|').map(|branch| PathBranch::parse(branch, namespaces));
        Ok(Self { text: lexical::collapse(text).into_owned(), branches: branches.collect::<Result<_, _>>()? })
    }

    /// Whether the path selects the last of `names`, the elements from just below the context downwards.
    #[inline]
    pub fn selects_element(&self, names: &[impl AsRef<Name>]) -> bool {
        self.branches.iter().any(|branch| branch.attribute.is_none() && branch.reaches(names))
    }

    /// Whether the path selects this attribute of the last of `names`.
    #[inline]
    pub fn selects_attribute(&self, names: &[impl AsRef<Name>], attribute: &Name) -> bool {
        let is_named = |branch: &PathBranch| branch.attribute.as_ref().is_some_and(|name| name.accepts(attribute));
        self.branches.iter().any(|branch| is_named(branch) && branch.reaches(names))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ConstraintPath, String> {
        let of_prefix = &|prefix: &str| (prefix == "p").then(|| "urn:p".to_owned());
        ConstraintPath::parse(text, PathNamespaces { of_prefix, default: "" })
    }

    #[test]
    fn paths_select_by_name_and_depth() {
        for (path, names, is_selected) in [
            (".", "", true),
            ("a/b", "a b", true),
            ("a/b", "x a b", false),
            (". // a / ./ child::b", "x a b", true),
            (".//.", "x", true),
            ("a | */b", "x b", true),
            ("p:*", "{urn:p}a", true),
            ("a", "{urn:p}a", false),
            ("@a", "", false),
        ] {
            let names: Vec<Name> = names.split_whitespace().map(|name| name.to_owned().into()).collect();
            assert_eq!(parse(path).unwrap().selects_element(&names), is_selected, "{path}");
        }
    }

    #[test]
    fn paths_outside_the_subset_are_refused() {
        for path in ["", "/a", "//a", "a//b", "..", "a[1]", "@a/b", "q:a", "a|", "text()", "self::a"] {
            assert!(parse(path).is_err(), "{path}");
        }
    }
}
