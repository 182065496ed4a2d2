//! Makes XML fragments self-contained by adding the namespace declarations that they use.

use std::borrow::Cow;
use std::collections::BTreeSet;

use quick_xml::events::{BytesStart, Event};

use super::tag::write_attribute;
use super::{Attribute, Namespaces, XSI_NAMESPACE};

/// Returns `xml` as written, with each top-level element declaring the namespaces that it inherits from `scope`.
/// Returns `None` if the result exceeds `max_bytes`.
pub fn standalone<'a>(xml: &'a str, scope: &Namespaces, max_bytes: usize) -> Option<Cow<'a, str>> {
    if scope.is_empty() {
        return Some(Cow::Borrowed(xml));
    }
    let (leading, xml) = split_leading_feff(xml);
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut out = String::with_capacity(leading.len() + xml.len()) + leading;
    let mut inner_scope = Namespaces::default();
    let mut marks = Vec::new();
    let mut used = BTreeSet::new();
    while out.len() <= max_bytes {
        let start = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                marks.push((inner_scope.mark(), start, start + 1 + tag.name().0.len()));
                note_prefixes(&tag, scope, &mut inner_scope, &mut used);
            }
            Ok(Event::End(_)) => {
                let Some((mark, opening, name_end)) = marks.pop() else { break };
                inner_scope.return_to(mark);
                if marks.is_empty() {
                    out.push_str(&xml[opening..name_end]);
                    declare(&mut out, std::mem::take(&mut used).iter().map(String::as_str), scope);
                    out.push_str(&xml[name_end..reader.buffer_position() as usize]);
                }
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) if marks.is_empty() => out.push_str(&xml[start..reader.buffer_position() as usize]),
            Ok(_) => {}
        }
    }
    (out.len() <= max_bytes).then_some(Cow::Owned(out))
}

/// Returns the XML of one element, with a declaration of every prefix in `scope`, since its values may use any.
pub fn with_all_prefixes(element: &str, scope: &Namespaces) -> String {
    let Ok(Event::Start(tag) | Event::Empty(tag)) = quick_xml::Reader::from_str(element).read_event() else {
        return element.to_owned();
    };
    let mut own = Namespaces::default();
    note_prefixes(&tag, scope, &mut own, &mut BTreeSet::new());
    let inherited: BTreeSet<&str> =
        scope.prefixes().filter(|prefix| own.resolve(prefix).is_none_or(str::is_empty)).collect();
    let (opening, rest) = element.split_at(1 + tag.name().0.len());
    let mut out = opening.to_owned();
    declare(&mut out, inherited.into_iter(), scope);
    out + rest
}

/// Inside a document U+FEFF is text, but at the start of a fragment quick-xml would drop it as a byte order mark.
pub(super) fn split_leading_feff(xml: &str) -> (&str, &str) {
    xml.split_at(xml.len() - xml.trim_start_matches('\u{FEFF}').len())
}

/// Adds to `used` the prefixes in `tag` that nothing within the fragment declares.
fn note_prefixes(tag: &BytesStart<'_>, scope: &Namespaces, inner_scope: &mut Namespaces, used: &mut BTreeSet<String>) {
    let prefix_of = |name: &str| name.split_once(':').map_or("", |(prefix, _)| prefix).to_owned();
    let mut prefixes = vec![prefix_of(tag.name().0)];
    for attribute in tag.attributes().with_checks(false).flatten() {
        match attribute.key.0.split_once(':') {
            Some(("xmlns", prefix)) => inner_scope.declare(prefix, "declared"),
            None if attribute.key.0 == "xmlns" => inner_scope.declare("", "declared"),
            Some((prefix, local)) => {
                prefixes.push(prefix.to_owned());
                if local == "type" && scope.resolve(prefix).is_none_or(|uri| uri == XSI_NAMESPACE) {
                    prefixes.push(prefix_of(attribute.value.trim()));
                }
            }
            None => {}
        }
    }
    used.extend(prefixes.into_iter().filter(|prefix| inner_scope.resolve(prefix).is_none_or(str::is_empty)));
}

fn declare<'a>(out: &mut String, prefixes: impl Iterator<Item = &'a str>, scope: &Namespaces) {
    for prefix in prefixes.filter(|&prefix| prefix != "xml") {
        if let Some(uri) = scope.resolve(prefix).filter(|uri| !uri.is_empty()) {
            write_attribute(out, &["xmlns", if prefix.is_empty() { "" } else { ":" }, prefix].concat(), uri);
        }
    }
}

/// Builds an empty `<attributes/>` element to hold the attributes that have no column.
pub fn attributes_element(attributes: &[Attribute<'_>], scope: &Namespaces) -> String {
    let mut out = String::from("<attributes");
    let types = attributes.iter().filter(|attribute| attribute.is_xsi());
    let type_prefixes = types.filter_map(|attribute| Some(attribute.value.trim().split_once(':')?.0));
    let prefixes = attributes.iter().map(|attribute| attribute.prefix).chain(type_prefixes);
    let distinct: BTreeSet<&str> = prefixes.filter(|prefix| !prefix.is_empty()).collect();
    declare(&mut out, distinct.into_iter(), scope);
    for attribute in attributes {
        write_attribute(&mut out, attribute.qname, attribute.value);
    }
    out + "/>"
}
