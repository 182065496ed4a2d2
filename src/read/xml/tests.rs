//! Unit tests of the reader: its events, its positions, and the checks that quick-xml omits.

use std::io::{self, Read};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Context, Handler, Keep, Kept, ReadOptions, Stop, Tag, read};
use crate::problem::Problem;

/// Writes events as `({namespace}name attribute=value:text)`.
#[derive(Debug, Default, PartialEq)]
struct Transcript {
    events: String,
    starts: Vec<(u64, u64)>,
}

impl Handler for Transcript {
    fn start(&mut self, tag: &Tag<'_>, _: &Context) -> Result<Keep, Stop> {
        let attributes: String =
            tag.attributes().map(|attribute| format!(" {}={}", attribute.local, attribute.value)).collect();
        self.events += &format!("({{{}}}{}{attributes}:", tag.namespace, tag.local);
        self.starts.push((tag.position.line, tag.position.column));
        Ok(Keep::Nothing)
    }

    fn text(&mut self, text: &str) {
        self.events += text;
    }

    fn end(&mut self, _: &Context, _: Kept<'_>) -> Result<(), Stop> {
        self.events.push(')');
        Ok(())
    }
}

/// Returns at most so many bytes per read, as a pipe may.
struct ShortReads<'a>(&'a [u8], usize);

impl Read for ShortReads<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}

fn transcribe(source: impl Read) -> Result<Transcript, Box<Problem>> {
    let mut transcript = Transcript::default();
    match read(source, &ReadOptions::default(), &mut transcript) {
        Err(Stop::Problem(problem)) => Err(problem),
        _ => Ok(transcript),
    }
}

fn events(document: &str) -> String {
    transcribe(document.as_bytes()).unwrap().events
}

/// Builds the transcript with an independent parser.
fn events_by_roxmltree(node: roxmltree::Node<'_, '_>) -> String {
    if !node.is_element() {
        return if node.is_text() { node.text().unwrap_or_default().to_owned() } else { String::new() };
    }
    let name = node.tag_name();
    let attributes: String =
        node.attributes().map(|attribute| format!(" {}={}", attribute.name(), attribute.value())).collect();
    let content: String = node.children().map(events_by_roxmltree).collect();
    format!("({{{}}}{}{attributes}:{content})", name.namespace().unwrap_or_default(), name.name())
}

fn documents() -> impl Strategy<Value = String> {
    let texts = ["a", " ", "\n", "\r\n", "é", "😀", "&amp;", "&#x20AC;", "<![CDATA[<&]]>", "<!-- < -->", "<?p x?>"];
    let attributes =
        ["", " k='a\tb\r\nc'", " k=\"&lt;'>&#10;\"", " xmlns='urn:d'", " xmlns=''", " xmlns:p='urn:q' p:k=''"];
    let content = select(texts.to_vec()).prop_map(str::to_owned).prop_recursive(4, 40, 5, move |inner| {
        (select(vec!["a", "p:b", "語"]), select(attributes.to_vec()), vec(inner, 0..5))
            .prop_map(|(name, attributes, content)| format!("<{name}{attributes}>{}</{name} >", content.concat()))
    });
    vec(content, 0..4).prop_map(|content| format!("<r xmlns:p='urn:p'>{}</r>", content.concat()))
}

#[test]
fn text_around_references_keeps_its_spaces() {
    assert_eq!(events("<a> x &amp; <![CDATA[ &lt; ]]> &#121; </a>"), "({}a: x &  &lt;  y )");
}

#[test]
fn line_ends_are_normalised_unless_written_as_references() {
    assert_eq!(events("<a k='1\r\n2&#10;'>1\r\n2\r3&#13;</a>"), "({}a k=1 2\n:1\n2\n3\r)");
}

#[test]
fn namespace_declaration_ends_with_its_element() {
    assert_eq!(events("<a xmlns='u'><b xmlns='v'/><c/></a>"), "({u}a:({v}b:)({u}c:))");
    assert!(transcribe(&b"<a><b xmlns:p='u'/><p:c/></a>"[..]).is_err());
}

#[test]
fn columns_count_characters_and_not_the_byte_order_mark() {
    let transcript = transcribe("\u{feff}<a>é😀<b/>\r\n\t<c/></a>".as_bytes()).unwrap();
    assert_eq!(transcript.starts, [(1, 1), (1, 6), (2, 2)]);
}

#[test]
fn positions_hold_across_chunks() {
    let document = format!("<a>{}</a>", "é\r\n <b/>".repeat(50_000));
    let starts = transcribe(document.as_bytes()).unwrap().starts;
    assert!(starts[1..].iter().copied().eq((2..50_002).map(|line| (line, 2))));
}

#[test]
fn faults_that_quick_xml_lets_through_are_refused() {
    for document in [
        "<a>",
        "<a/><a/>",
        "<a/>text",
        "<a>\u{1}</a>",
        "<a>&#1;</a>",
        "<a>&#xD800;</a>",
        "<a>\u{ffff}</a>",
        "<a>&undefined;</a>",
        "<p:a/>",
        "<a p:k='1'/>",
        "<1a/>",
        "<a k='1' k='2'/>",
        "<a xmlns:p='u' xmlns:q='u' p:k='1' q:k='2'/>",
        "<a/><?xml version='1.0' encoding='latin1'?>",
        "<a/><!DOCTYPE a>",
    ] {
        assert!(transcribe(document.as_bytes()).is_err(), "{document}");
    }
}

#[test]
fn fault_is_placed_by_line_column_and_path() {
    let problem = transcribe(&b"<a>\n<b>R&D;</b></a>"[..]).unwrap_err();
    assert_eq!((problem.position.line, problem.position.column, problem.path.as_str()), (2, 5, "/a/b"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn events_agree_with_roxmltree(document in documents()) {
        let tree = roxmltree::Document::parse(&document).unwrap();
        prop_assert_eq!(events(&document), events_by_roxmltree(tree.root_element()));
    }

    #[test]
    fn encoding_and_size_of_reads_change_nothing(document in documents(), step in 1..9_usize) {
        let utf16: Vec<u8> = format!("\u{feff}{document}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let whole = transcribe(document.as_bytes());
        prop_assert_eq!(&transcribe(ShortReads(document.as_bytes(), step)), &whole);
        prop_assert_eq!(&transcribe(ShortReads(&utf16, step)), &whole);
    }

    #[test]
    fn document_cut_anywhere_is_refused(document in documents(), end: prop::sample::Index) {
        prop_assert!(transcribe(&document.as_bytes()[..end.index(document.len())]).is_err());
    }

    #[test]
    fn damaged_document_is_read_or_has_a_placed_fault(document in documents(), place: prop::sample::Index, byte: u8) {
        let mut bytes = document.into_bytes();
        *place.get_mut(&mut bytes) = byte;
        match transcribe(&bytes[..]) {
            Ok(transcript) => prop_assert!(transcript.events.ends_with(')')),
            Err(problem) => prop_assert!(problem.position.line > 0 && problem.position.column > 0),
        }
    }
}
