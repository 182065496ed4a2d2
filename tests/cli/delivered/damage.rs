//! Files that are not quite XML: many documents in one, and the usual damage.

use super::ids;
use crate::harness::{Sandbox, on_each_engine};

#[test]
fn joined_documents_and_records_with_no_root_load_on_request() {
    let document =
        |id: &str| format!("\u{FEFF}<?xml version='1.0'?>\n<!DOCTYPE e [<!ENTITY n '{id}'>]>\n<e id='&n;'/>\n");
    for text in [document("1") + &document("2"), "<e id='1'/>\n<!-- - -->\n<e id='2'/>".to_owned()] {
        let s = Sandbox::sqlite();
        s.write("a.xml", text).run("load a.xml").exits(1).says("--multi-document");
        s.run("load a.xml --multi-document").succeeds();
        assert_eq!(ids(&s), ["1", "2"]);
    }
}

#[test]
fn joined_document_that_is_cut_off_or_in_another_encoding_fails_the_file() {
    let s = Sandbox::sqlite();
    for (text, reason) in [
        ("<e><f>\n<?xml version='1.0'?><e/>", "a.xml:2:1: /e/f: the file is cut off"),
        ("<e/>\n<?xml version='1.0'?>", "no root element"),
        ("<?xml version='1.0' encoding='latin1'?><e/>\n<?xml version='1.0'?><e/>", "a.xml:2:1: this document declares"),
    ] {
        s.write("a.xml", text).run("check a.xml --multi-document --repair").exits(1).says(reason);
    }
}

#[test]
fn bad_document_is_set_aside_as_a_record() {
    let s = Sandbox::sqlite();
    let feed = "multi_document = true\nrecord = '/e'\non_error = 'reject-record'\n\
                [tables.e]\nfrom = '/e'\ncolumns = { id = { path = '@id', type = 'integer' } }";
    s.write("feed.toml", feed).write("a.xml", "<e id='1'/>\n<e id='x'/>\n<e id='3'/>");
    s.run("load a.xml --feed feed.toml").exits(3).says("a.xml:2");
    assert_eq!(ids(&s), ["1", "3"]);
}

#[test]
fn each_kind_of_damage_is_refused_with_the_flag_and_then_repaired_with_a_warning() {
    let cases: [(&[u8], &str, &str); 9] = [
        (b"a\x0Eb\x0C", "a\u{E}b\u{C}", "kept as sent (4 times)"),
        (b"a&#x0E;b", "a\u{E}b", "kept as sent (2 times)"),
        (b"&#55357;&#56832;!", "\u{1F600}!", "joined"),
        (b"&#xD83D;x&#xDE00;", "\u{FFFD}x\u{FFFD}", "U+FFFD (4 times)"),
        (b"a\0b&#0;", "a\u{FFFD}b\u{FFFD}", "NUL"),
        (b"a\xFFb", "a\u{FFFD}b", "invalid in the file's encoding"),
        (b"AT&T &amp; & &#x; R&D, too; &", "AT&T & & &#x; R&D, too; &", "bare \"&\" is read as text (10 times)"),
        (b"?a=1&b=2", "?a=1&b=2", "bare"),
        (b"&nbsp;", "&nbsp;", "not declared"),
    ];
    on_each_engine(|s| {
        for (sent, stored, warning) in cases {
            s.write("a.xml", [b"<r>\n<e a='", sent, b"'>", sent, b"</e></r>"].concat());
            s.run("check a.xml").exits(1).says("a.xml:2:").says("--repair");
            s.run("check a.xml --repair").succeeds().says(warning);
            s.run("load a.xml --repair").succeeds().says("warning: a.xml:2:").says(warning);
            assert_eq!(s.rows("select e, e_a from r order by _id desc limit 1"), [format!("{stored}|{stored}")]);
        }
    });
}

#[test]
fn markup_that_is_stored_is_repaired_too() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<r xmlns:x='urn:x'><p>R&D <a href='?x&y'>&#55357;&#56832;</a> end</p></r>");
    s.run("load a.xml --repair").succeeds();
    assert_eq!(s.rows("select p from r"), ["R&amp;D <a href=\"?x&amp;y\">\u{1F600}</a> end"]);
}

#[test]
fn fault_in_a_doctype_has_its_own_line_and_can_be_skipped() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<!DOCTYPE e [\n<!ATTLIST e id CDATA #IMPLIED>\n>\n]>\n<e id='1'/>");
    s.run("load a.xml").exits(1).says("a.xml:3:1").says("--repair");
    s.run("load a.xml --repair").succeeds().says("a.xml:3:1: the DOCTYPE");
    assert_eq!(ids(&s), ["1"]);
}

#[test]
fn cut_off_or_badly_nested_xml_is_not_repaired() {
    let s = Sandbox::sqlite();
    for text in ["<r><e id='1'/>", "<r><e>a &", "<r><a><b></a></b></r>"] {
        s.write("a.xml", text).run("load a.xml --repair").exits(1).never_says("--repair");
    }
}

#[test]
fn xml_1_1_may_refer_to_control_characters() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<?xml version='1.1'?><e id='&#1;'>&#xC;</e>").run("load a.xml").succeeds().never_says("warning");
    assert_eq!(s.rows("select id, value from e"), ["\u{1}|\u{C}"]);
    s.write("a.xml", "<?xml version='1.1'?><e>&#0;</e>").run("load a.xml").exits(1);
}

#[test]
fn doctype_that_never_ends_has_the_line_of_its_fault() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<!DOCTYPE a [\n<!ENTITY n 'x'>\n<!ATTLIST a b CDATA #IMPLIED\n]>\n<a>1</a>");
    s.run("check a.xml").exits(1).says("a.xml:3:").says("the DOCTYPE never ends");
}

#[test]
fn file_of_many_documents_may_have_several_roots() {
    on_each_engine(|s| {
        s.write("1.xml", "<grant id='1'/>\n<listing id='2'/>\n<grant id='3'/>");
        s.write("2.xml", "<grant id='4'/>\n<listing id='5'/>\n<notice id='6'/>");
        s.run("load 1.xml --multi-document --infer").succeeds();
        s.run("load 2.xml --multi-document --infer").succeeds();
        assert_eq!([s.count("grant"), s.count("listing"), s.count("notice")], [3, 2, 1]);
    });
}
