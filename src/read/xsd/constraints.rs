//! Reads and compiles the identity constraints of element declarations.

use std::collections::HashMap;

use roxmltree::Node;

use super::compiler::{XsdCompiler, XsdSite};
use super::document::resolve_qname;
use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::read::model::{
    ConstraintKind, ConstraintPath, Element, ElementId, IdentityConstraint, Name, PathNamespaces, SimpleType, Type,
    XSD_NAMESPACE,
};
use crate::read::xml::{XML_NAMESPACE, lexical};

/// A constraint as one XSD file states it.
pub struct RawConstraint {
    /// The byte offset in the file.
    offset: usize,
    name: String,
    kind: ConstraintKind,
    /// The key of a keyref.
    refer: Option<Name>,
    selector: ConstraintPath,
    fields: Vec<ConstraintPath>,
}

impl RawConstraint {
    /// Reads an `xs:key`, `xs:unique` or `xs:keyref`.
    pub fn read(node: Node<'_, '_>, offset: usize) -> Result<Self, String> {
        let element = node.tag_name().name();
        let required = |attribute: &str| {
            node.attribute(attribute).map(lexical::trim).ok_or_else(|| format!("xs:{element} needs a {attribute}"))
        };
        if !node.parent().is_some_and(|parent| parent.has_tag_name("element") && !parent.has_attribute("ref")) {
            return Err(format!("xs:{element} must stand in an xs:element that has a name"));
        }
        if node.has_attribute("ref") {
            return Err(format!("the attribute ref of xs:{element} is XSD 1.1, which is not supported"));
        }
        let (kind, refer) = match element {
            "key" => (ConstraintKind::Key, None),
            "unique" => (ConstraintKind::Unique, None),
            _ => (ConstraintKind::KeyRef, Some(resolve_qname(node, required("refer")?)?)),
        };
        let paths = |name: &str| -> Result<Vec<ConstraintPath>, String> {
            node.children().filter(|child| child.has_tag_name((XSD_NAMESPACE, name))).map(read_path).collect()
        };
        let fields = paths("field")?;
        let selector = match <[ConstraintPath; 1]>::try_from(paths("selector")?) {
            Ok([selector]) if !fields.is_empty() => selector,
            _ => return Err(format!("xs:{element} needs one xs:selector, and at least one xs:field")),
        };
        if selector.branches.iter().any(|branch| branch.attribute.is_some()) {
            return Err(format!("the selector {} must select elements", Quoted(&selector.text)));
        }
        Ok(Self { offset, name: required("name")?.to_owned(), kind, refer, selector, fields })
    }
}

fn read_path(node: Node<'_, '_>) -> Result<ConstraintPath, String> {
    let element = node.tag_name().name();
    let text = node.attribute("xpath").ok_or_else(|| format!("xs:{element} needs an xpath"))?;
    let of_prefix = &|prefix: &str| match prefix {
        "xml" => Some(XML_NAMESPACE.to_owned()),
        _ => node.lookup_namespace_uri(Some(prefix)).map(str::to_owned),
    };
    let inherited = |attribute: &str| node.ancestors().find_map(|above| above.attribute(attribute)).map(lexical::trim);
    let default = match inherited("xpathDefaultNamespace") {
        Some("##targetNamespace") => inherited("targetNamespace"),
        Some("##defaultNamespace") => node.default_namespace(),
        Some("##local") => None,
        named => named,
    };
    ConstraintPath::parse(text, PathNamespaces { of_prefix, default: default.unwrap_or_default() })
        .map_err(|reason| format!("in the {element} {}, {reason}", Quoted(text)))
}

/// A key or a unique constraint that a keyref may name.
struct NamedKey<'a> {
    index: usize,
    field_count: usize,
    site: XsdSite<'a>,
}

impl<'a> XsdCompiler<'a> {
    /// Call after all elements are compiled.
    pub fn compile_identity_rules(&mut self) -> Result<()> {
        let constraints_at = |&(element, site): &(ElementId, XsdSite<'a>)| {
            site.document.constraints_of(site.id).iter().map(move |raw| (element, site, raw))
        };
        let mut constraints: Vec<_> = self.element_sites.iter().flat_map(constraints_at).collect();
        constraints.sort_by_key(|(_, _, raw)| raw.refer.is_some());
        let mut keys: HashMap<Name, NamedKey<'a>> = HashMap::new();
        for (element, site, raw) in constraints {
            let key = match &raw.refer {
                Some(refer) => referred_key(raw, &site.document.in_own_namespace(refer.clone()), &keys),
                None => self.add_key(raw, site, &mut keys),
            };
            self.model.elements[element.0].constraints.push(IdentityConstraint {
                name: raw.name.as_str().into(),
                kind: raw.kind,
                key: key.map_err(|reason| site.document.source.error_at(raw.offset, reason))?,
                selector: raw.selector.clone(),
                fields: raw.fields.clone(),
            });
        }
        self.model.has_ids = self.uses_ids();
        Ok(())
    }

    fn add_key(
        &mut self,
        raw: &RawConstraint,
        site: XsdSite<'a>,
        keys: &mut HashMap<Name, NamedKey<'a>>,
    ) -> Result<usize, String> {
        let index = self.model.key_names.len();
        self.model.key_names.push(raw.name.as_str().into());
        let key = NamedKey { index, field_count: raw.fields.len(), site };
        // A file that redefines a type repeats the constraints in it.
        match keys.insert(Name::new(&site.document.namespace, &raw.name), key) {
            Some(earlier) if std::ptr::eq(earlier.site.document, site.document) => {
                Err(format!("{} is defined twice", Quoted(&raw.name)))
            }
            _ => Ok(index),
        }
    }

    fn uses_ids(&self) -> bool {
        let model = &self.model;
        let in_text = |of_type: &Type| of_type.text().is_some_and(SimpleType::may_have_ids);
        let of_elements = model.elements.iter().map(|element: &Element| model.type_of(element.type_id));
        let complex = model.types.iter().filter(|of_type| !of_type.is_simple);
        let global = model.global_attributes.values().filter(|attribute| *attribute.name.namespace != *XML_NAMESPACE);
        let mut attributes = complex.clone().flat_map(|of_type| &of_type.attributes).chain(global);
        of_elements.chain(complex).any(in_text) || attributes.any(|attribute| attribute.simple.may_have_ids())
    }
}

fn referred_key(keyref: &RawConstraint, refer: &Name, keys: &HashMap<Name, NamedKey<'_>>) -> Result<usize, String> {
    // Many XSDs leave the prefix out where the default namespace is another. That is harmless if only one key fits.
    let alike: Vec<&NamedKey<'_>> =
        keys.iter().filter(|(name, _)| name.local == refer.local).map(|(_, key)| key).collect();
    let Some(key) = keys.get(refer).or(if let [only] = alike[..] { Some(only) } else { None }) else {
        let namespace = Name::describe_namespace(&refer.namespace);
        let nearest = suggestion(&refer.local, keys.keys().map(|name| &*name.local));
        return Err(format!("the key {} is not defined in {namespace}{nearest}", Quoted(&refer.local)));
    };
    if key.field_count != keyref.fields.len() {
        let [keyref, key] = [&keyref.name, &*refer.local].map(Quoted);
        return Err(format!("the keyref {keyref} and its key {key} have different numbers of fields"));
    }
    Ok(key.index)
}
