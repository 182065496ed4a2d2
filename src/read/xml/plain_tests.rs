//! The plain lexer and quick-xml give the same events, positions, paths and problems.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{Context, Handler, Keep, Kept, Leaf, ReadOptions, Stop, Tag, lexical, read};
use crate::problem::Position;

#[derive(Default)]
struct Transcript {
    events: String,
    /// Text is noted when its node ends, since either reader may find a fault before it passes on the text ahead of it.
    text: String,
    leaves: usize,
}

impl Transcript {
    fn note_start(&mut self, position: Position, context: &Context) {
        let text = std::mem::take(&mut self.text);
        self.events += &format!("{text}\n({} at {}:{} ", context.path, position.line, position.column);
    }
}

impl Handler for Transcript {
    fn start(&mut self, tag: &Tag<'_>, context: &Context) -> Result<Keep, Stop> {
        self.note_start(tag.position, context);
        for attribute in tag.attributes() {
            self.events += &format!("{{{}}}{}={:?} ", attribute.namespace, attribute.local, attribute.value);
        }
        self.events += &context.path.innermost().namespace;
        Ok(if tag.local == "kept" { Keep::Xml } else { Keep::Nothing })
    }

    fn text(&mut self, text: &str) {
        self.text += text;
    }

    fn leaf(&mut self, leaf: &Leaf<'_>, context: &Context) -> Result<bool, Stop> {
        self.leaves += 1;
        if self.leaves.is_multiple_of(5) || context.path.innermost().name.local() == "kept" {
            return Ok(false);
        }
        self.note_start(leaf.position, context);
        self.events += &format!("{}{})", context.path.innermost().namespace, leaf.text);
        Ok(true)
    }

    fn end(&mut self, _: &Context, kept: Kept<'_>) -> Result<(), Stop> {
        self.events += &format!("{})", std::mem::take(&mut self.text));
        if let Kept::Xml(xml) = kept {
            self.events += xml.outer;
        }
        Ok(())
    }
}

/// Returns how many leaves the plain lexer has offered.
fn compare(document: &[u8], repairs: bool) -> usize {
    let [expected, found] = [true, false].map(|skips_fast_paths| {
        let mut transcript = Transcript::default();
        let outcome = read(document, &ReadOptions { skips_fast_paths, repairs, ..Default::default() }, &mut transcript);
        transcript.events += &format!("\n{outcome:?}");
        transcript
    });
    assert_eq!(found.events, expected.events, "{}", String::from_utf8_lossy(document));
    found.leaves
}

const NAMES: [&str; 8] =
    ["a", "ab", "p:a", "kept", "語", "aé", "a-name-of-more-than-sixteen.1", "a-name-of-more-than-sixteen.2"];

const ATTRIBUTES: [&str; 12] = [
    "",
    "",
    "",
    " k='1'",
    " k=\"a value of more than sixteen bytes\" l=''",
    "\n  k='é'\tl=\"'>\" ",
    " k = '1'",
    " k='a\tb\r\nc'",
    " k='&lt;&#10;'",
    " xmlns='urn:d'",
    " xmlns:p='urn:q' p:k='1'",
    " é='1'",
];

const TEXTS: [&str; 13] = [
    "a",
    "a text of more than sixteen bytes",
    " ",
    "\n    ",
    "\r\n\t",
    "é😀",
    "]]",
    "a > b",
    "&amp;",
    "&#x20AC;",
    "<![CDATA[<&]]>",
    "<!-- < -->",
    "<?p x?>",
];

/// The content is repeated, since only a path that has occurred can be predicted.
fn documents() -> impl Strategy<Value = String> {
    let content = select(TEXTS.to_vec()).prop_map(str::to_owned).prop_recursive(4, 30, 4, |inner| {
        let tag = (select(NAMES.to_vec()), select(ATTRIBUTES.to_vec()), 0..6);
        (tag, vec(inner, 0..4)).prop_map(|((name, attributes, form), content)| match form {
            0 => format!("<{name}{attributes}/>"),
            1 => format!("<{name}{attributes}>{}</{name} >", content.concat()),
            _ => format!("<{name}{attributes}>{}</{name}>", content.concat()),
        })
    });
    vec(content, 1..6).prop_map(|content| format!("<r xmlns:p='urn:p'>{}</r>{:40}", content.concat().repeat(3), ""))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 1500,
        ..Default::default()
    })]

    #[test]
    fn good_documents_agree(document in documents()) {
        compare(document.as_bytes(), false);
    }

    #[test]
    fn damaged_documents_agree(
        document in documents(),
        place: Index,
        removed in 0..3_usize,
        damage in select(b"<>/&;:='\" \n]!?#1a\x01\xff".to_vec()),
        repairs: bool,
    ) {
        let mut bytes = document.into_bytes();
        let start = place.index(bytes.len() - removed);
        bytes.splice(start..start + removed, [damage]);
        compare(&bytes, repairs);
        compare(&bytes[..start], repairs);
    }

    #[test]
    fn collapsed_text_has_its_words_between_single_spaces(text in "[ab é \t\n\r]{0,60}|[abcdefgh ]{0,60}") {
        prop_assert_eq!(lexical::collapse(&text), Vec::from_iter(text.split_ascii_whitespace()).join(" "));
    }
}

#[test]
fn documents_agree_across_chunks_and_beyond_the_known_paths() {
    let record = |number: usize| format!("\n <n{} k='é'><a>{number}</a><b>&amp;</b></n{0}>", number % 5000);
    let document = format!("<r>{}</r>", (0..11_000).map(record).collect::<String>());
    assert!(compare(document.as_bytes(), false) > 3000);
}
