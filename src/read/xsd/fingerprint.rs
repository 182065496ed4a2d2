//! Hashes the top-level definitions of an XSD file, to tell a copy of a definition from another with the same name.

use std::collections::HashMap;

use roxmltree::Node;

const QNAME_ATTRIBUTES: [&str; 7] = ["type", "ref", "base", "itemType", "memberTypes", "substitutionGroup", "refer"];

/// The hash of each child of `schema`, by its offset. Layout, prefixes, ids and annotations do not count.
pub fn fingerprints(schema: Node<'_, '_>) -> HashMap<usize, blake3::Hash> {
    let fingerprint = |definition: Node<'_, '_>| {
        let mut hasher = blake3::Hasher::new();
        add_element(definition, &mut hasher);
        (definition.range().start, hasher.finalize())
    };
    schema.children().filter(Node::is_element).map(fingerprint).collect()
}

fn add_element(node: Node<'_, '_>, hasher: &mut blake3::Hasher) {
    let mut attributes: Vec<(&str, Vec<&str>)> = node
        .attributes()
        .filter(|attribute| attribute.namespace().is_none() && attribute.name() != "id")
        .map(|attribute| (attribute.name(), significant_parts(attribute.name(), attribute.value())))
        .collect();
    attributes.sort();
    hasher.update(format!("<{} {attributes:?}", node.tag_name().name()).as_bytes());
    for child in node.children().filter(|child| child.is_element() && child.tag_name().name() != "annotation") {
        add_element(child, hasher);
    }
    hasher.update(b">");
}

fn significant_parts<'a>(attribute: &str, value: &'a str) -> Vec<&'a str> {
    if !QNAME_ATTRIBUTES.contains(&attribute) {
        return vec![value];
    }
    value.split_ascii_whitespace().filter_map(|qname| qname.rsplit(':').next()).collect()
}
