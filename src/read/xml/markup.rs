//! Rewrites the inner XML of text with markup, so that it can be searched.

use std::borrow::Cow;

use quick_xml::escape::{partial_escape, resolve_xml_entity};
use quick_xml::events::Event;

use super::fragment::split_leading_feff;
use super::lexical;

/// A parser would change these characters if they stood for themselves.
const ESCAPED_IN_TEXT: &[char] = &['\r'];
const ESCAPED_IN_TAGS: &[char] = &['"', '\'', '\t', '\n', '\r'];

/// Returns equivalent XML in which references and CDATA sections are replaced by their characters. `<`, `>` and `&`
/// stay escaped.
pub fn with_plain_characters(xml: Cow<'_, str>) -> Cow<'_, str> {
    if !xml.contains('&') && !xml.contains("<![CDATA[") {
        return xml;
    }
    Cow::Owned(rewrite(&xml, |event, raw, out| match event {
        Event::CData(text) => out.push_str(&partial_escape(&**text)),
        Event::GeneralRef(_) => push_resolved(raw, ESCAPED_IN_TEXT, out),
        Event::Start(_) | Event::Empty(_) => push_resolved(raw, ESCAPED_IN_TAGS, out),
        _ => out.push_str(raw),
    }))
}

/// The text of all elements in the XML, without the markup.
pub fn plain_text(xml: &str) -> String {
    rewrite(xml, |event, raw, out| match event {
        Event::Text(_) => out.push_str(raw),
        Event::CData(text) => out.push_str(text),
        Event::GeneralRef(name) => out.extend(character_of(name)),
        _ => {}
    })
}

/// Calls `write` with each event of well-formed XML, the event's source text, and the output.
fn rewrite(xml: &str, write: impl Fn(&Event<'_>, &str, &mut String)) -> String {
    let (leading, xml) = split_leading_feff(xml);
    let mut out = String::with_capacity(leading.len() + xml.len()) + leading;
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut start = 0;
    while let Ok(event) = reader.read_event()
        && !matches!(event, Event::Eof)
    {
        let end = reader.buffer_position() as usize;
        write(&event, &xml[start..end], &mut out);
        start = end;
    }
    out
}

/// Appends `raw` with its references resolved, except those for markup characters and for the characters in `escaped`.
fn push_resolved(raw: &str, escaped: &[char], out: &mut String) {
    let mut rest = raw;
    while let Some((before, reference)) = rest.split_once('&')
        && let Some((name, after)) = reference.split_once(';')
    {
        out.push_str(before);
        match character_of(name).filter(|c| !escaped.contains(c)) {
            Some(c) => out.push_str(&partial_escape(&*c.encode_utf8(&mut [0; 4]))),
            None => out.extend(["&", name, ";"]),
        }
        rest = after;
    }
    out.push_str(rest);
}

fn character_of(reference: &str) -> Option<char> {
    match resolve_xml_entity(reference) {
        Some(text) => text.chars().next(),
        None => char::from_u32(lexical::code_point_of(reference)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_markup_characters_stay_escaped() {
        for (xml, searchable, text) in [
            ("Troms&#xf8; <i>&amp; &#38; &#60;</i>", "Tromsø <i>&amp; &amp; &lt;</i>", "Tromsø & & <"),
            ("&quot;a&apos;<br/>&#13;", "\"a'<br/>&#13;", "\"a'\r"),
            ("<a t=\"&#248;&quot;&#10;\">x</a>", "<a t=\"ø&quot;&#10;\">x</a>", "x"),
            ("<b/><![CDATA[1 < 2 &#248;]]><!-- &#248; -->", "<b/>1 &lt; 2 &amp;#248;<!-- &#248; -->", "1 < 2 &#248;"),
        ] {
            assert_eq!(with_plain_characters(xml.into()), searchable);
            assert_eq!(plain_text(xml), text);
            assert_eq!(plain_text(searchable), text);
        }
    }
}
