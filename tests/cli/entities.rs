//! Entities from a DOCTYPE or `--dtd`, and that a document cannot make the loader open anything.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::harness::Sandbox;
use crate::harness::xsd::{XSI, schema};

#[test]
fn internal_entities_expand_in_text_attributes_and_markup() {
    let s = Sandbox::sqlite();
    let doctype = r#"<!DOCTYPE r [<!ENTITY co "Tarn &amp; Fell"><!ENTITY ltd "&co; Ltd"><!ENTITY b "<b>&#233;</b>">]>"#;
    s.write("a.xml", format!(r#"{doctype}<r by="&ltd;"><a>&ltd;!</a>&b;</r>"#)).run("load a.xml").succeeds();
    assert_eq!(s.rows(r#"select "by", a, b from r"#), ["Tarn & Fell Ltd|Tarn & Fell Ltd!|é"]);
}

#[test]
fn external_dtd_is_read_only_when_the_user_names_it() {
    let s = Sandbox::sqlite();
    s.write("names.dtd", "<!ELEMENT r ANY>\n<!ENTITY uuml '&#252;'>");
    s.write("a.xml", "<!DOCTYPE r SYSTEM 'names.dtd'><r><a>gr&uuml;n</a></r>");
    s.run("load a.xml").exits(1).says("uuml").says("--dtd");
    s.run("load a.xml --dtd names.dtd").succeeds();
    assert_eq!(s.rows("select a from r"), ["grün"]);
}

#[test]
fn external_entity_is_refused_and_its_file_stays_unread() {
    let s = Sandbox::sqlite();
    s.write("local.txt", "unread").write("local.dtd", "<!ENTITY e 'unread'>");
    for subset in ["<!ENTITY e SYSTEM 'local.txt'>", "<!ENTITY % p SYSTEM 'local.dtd'>%p;"] {
        s.write("a.xml", format!("<!DOCTYPE r [{subset}]><r>&e;</r>"));
        s.run("load a.xml").exits(1).says("entity").never_says("unread");
    }
    assert_eq!(s.count("r"), 0);
}

#[test]
fn urls_in_a_document_or_its_xsd_are_never_fetched() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (s, url) = (Sandbox::sqlite(), format!("http://{}/x", listener.local_addr().unwrap()));
    let import = format!(r#"<xs:import namespace="urn:x" schemaLocation="{url}"/>"#);
    s.write("a.xsd", schema(&format!(r#"{import}<xs:element name="r" type="xs:int"/>"#)));
    s.write("a.xml", format!(r#"<!DOCTYPE r SYSTEM "{url}"><r {XSI} xsi:noNamespaceSchemaLocation="{url}">1</r>"#));
    s.run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
