//! XML that is escaped within an element.

use crate::harness::{Sandbox, on_each_engine};

#[test]
fn escaped_text_and_cdata_are_read_as_children() {
    on_each_engine(|s| {
        let escaped = "&lt;?xml version='1.0' encoding='utf-16'?&gt;&lt;item sku='A'&gt;1 &amp;amp; 2&lt;/item&gt;";
        s.write("a.xml", format!("<r><m>{escaped}</m><m>\n<![CDATA[<item sku='B'>3</item>]]></m><m>none</m></r>"));
        s.run("load a.xml --embedded //m").succeeds();
        assert_eq!(s.rows("select item_sku, item from m where item is not null order by 1"), ["A|1 & 2", "B|3"]);
        assert_eq!(s.rows("select value from m where value is not null"), ["none"]);
    });
}

#[test]
fn payload_may_lie_within_embedded_xml() {
    let s = &Sandbox::sqlite();
    let inner = "<![CDATA[<!DOCTYPE items [<!ENTITY e 'é'>]><items><item>&e;</item></items>]]>";
    s.write("a.xml", format!("<Envelope xmlns='urn:soap'><Result>{inner}</Result></Envelope>"));
    s.run("load a.xml --embedded /Envelope/Result --payload /Envelope/Result/items").succeeds();
    assert_eq!(s.rows("select item from items"), ["é"]);
}

#[test]
fn malformed_embedded_xml_is_a_problem_at_its_host() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<r><i><m>&lt;a>1&lt;/a></m></i>\n<i><m>&lt;a>\n&lt;b></m></i></r>");
    s.run("load a.xml --embedded /r/i/m").exits(1).says("a.xml:2:4: /r/i/m: in the embedded XML, the element \"b\"");
    let flags = "--embedded /r/i/m --on-error reject-record --record /r/i";
    s.run(&format!("check a.xml {flags}")).exits(3);
    s.run(&format!("load a.xml {flags}")).exits(3);
    assert_eq!(s.rows("select a from m"), ["1"]);
    assert_eq!(s.rows("select record_xml from xmlstage_rejects"), ["<i><m>&lt;a&gt;\n&lt;b&gt;</m></i>"]);
}

#[test]
fn embedded_xml_counts_against_the_limits() {
    let s = &Sandbox::sqlite();
    let bomb: String =
        (1..10).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10))).collect();
    let nested =
        (0..20).fold("x".to_owned(), |inner, _| format!("<m>{}</m>", inner.replace('&', "&amp;").replace('<', "&lt;")));
    for (inner, flags, message) in [
        ("<a><b><c/></b></a>".to_owned(), "--max-depth 4", "depth limit"),
        (
            format!("<!DOCTYPE a [<!ENTITY e0 'boom'>{bomb}]><a>&e9;</a>"),
            "--max-entity-mib 1",
            "entity expansion limit",
        ),
        (format!("<a>{}</a>", "<b/>".repeat(300_000)), "--max-value-mib 1", "limit of 1 MiB"),
        (nested, "", "nested past the limit of 16"),
    ] {
        s.write("a.xml", format!("<r><m><![CDATA[{inner}]]></m></r>"));
        s.run(&format!("check a.xml --embedded //m {flags}")).exits(1).says(message);
    }
}

#[test]
fn misspelt_host_gives_a_warning() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<r><body>&lt;a&gt;1&lt;/a&gt;</body></r>");
    s.run("load a.xml --embedded /r/bodi").succeeds().says("no text is read as XML");
    s.run("check a.xml --embedded /r/body").succeeds().never_says("no text is read as XML");
}
