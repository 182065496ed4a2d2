//! Damaged documents, XSDs and patterns are loaded or refused, and never crash the program.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::harness::{Outcome, Sandbox, for_seeded_cases, sample, xsd};

const MARKUP: [&str; 14] = [
    "",
    "<",
    ">",
    "&",
    "\"",
    "\0",
    "]]>",
    "<!--",
    "<![CDATA[",
    "&#xD800;",
    "<a/>",
    "x:",
    "é😀",
    "<?xml version='1.0'?>",
];
const VALUES: [&str; 14] = [
    "",
    "0",
    "-1",
    "99999999999999999999",
    "unbounded",
    "xs:anyType",
    "xs:NMTOKENS",
    "xs:double",
    "Order",
    "Code",
    "Price",
    "order",
    "a:b",
    "é",
];

/// Bytes overwritten with pieces of markup.
fn damaged(text: String) -> impl Strategy<Value = Vec<u8>> {
    vec((any::<Index>(), 0..12_usize, select(&MARKUP[..])), 1..3).prop_map(move |edits| {
        let mut bytes = text.clone().into_bytes();
        for (place, length, piece) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), piece.bytes());
        }
        bytes
    })
}

/// Attribute values swapped, which leaves the text well-formed and so reaches past the reader.
fn revalued(text: String) -> impl Strategy<Value = Vec<u8>> {
    vec((any::<Index>(), select(&VALUES[..])), 1..3).prop_map(move |edits| {
        let mut pieces: Vec<&str> = text.split('"').collect();
        for (place, value) in edits {
            let quoted = place.index(pieces.len() / 2) * 2 + 1;
            pieces[quoted] = value;
        }
        pieces.join("\"").into_bytes()
    })
}

fn mutated(path: &str) -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![damaged(sample(path)), revalued(sample(path))]
}

#[track_caller]
fn assert_orderly(run: &Outcome, statuses: &[i32]) {
    assert!(run.status.is_some_and(|status| statuses.contains(&status)), "{run}");
    assert!(run.never_says("panicked").json().is_object());
}

#[test]
fn damaged_document_loads_whole_or_not_at_all() {
    for_seeded_cases(
        80,
        (mutated("samples/orders/day1.xml"), select(&["", "--xsd orders.xsd"][..])),
        |(bytes, flags)| {
            let s = Sandbox::sqlite();
            let run = s.with_samples().write("a.xml", bytes).run(&format!("load a.xml --json {flags}"));
            assert_orderly(&run, &[0, 1]);
            let rows: usize = s.tables().iter().map(|table| s.count(table)).sum();
            assert_eq!(rows > 0, run.status == Some(0), "{run}");
        },
    );
}

#[test]
fn damaged_xsd_is_used_or_refused() {
    for_seeded_cases(120, mutated("schemas/orders.xsd"), |bytes| {
        let run = Sandbox::sqlite().with_samples().write("a.xsd", bytes).run("load day1.xml --xsd a.xsd --json");
        assert_orderly(&run, &[0, 1, 2]);
    });
}

#[test]
fn any_pattern_is_used_or_refused() {
    let pieces: Vec<&str> =
        r"a é [ ] [^ -[ - ( ) | * ? { } {2,1} {9999} \ \i \C \p{L} \P{IsGreek} \p{ ^ $ .".split(' ').collect();
    for_seeded_cases(80, vec(select(pieces), 1..7), |pieces| {
        let s = Sandbox::sqlite();
        s.write("a.xsd", xsd::list_of(&[("v", &format!("string pattern={}", pieces.concat()))]));
        assert_orderly(&s.write("a.xml", xsd::items(&["<v>a</v>"])).run("check a.xml --xsd a.xsd --json"), &[0, 1, 2]);
    });
}
