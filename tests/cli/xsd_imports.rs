//! Schemas of several files and namespaces.

use crate::harness::Sandbox;
use crate::harness::xsd::{field, root, schema, schema_with, sequence};

const CODE: &str = r#"<xs:simpleType name="Code"><xs:restriction base="xs:string"><xs:maxLength value="3"/>
    </xs:restriction></xs:simpleType>"#;

fn in_namespace(name: &str, body: &str) -> String {
    schema_with(&format!(r#"targetNamespace="urn:{name}" xmlns="urn:{name}" xmlns:b="urn:b""#), body)
}

#[test]
fn forms_decide_which_names_are_qualified() {
    let s = Sandbox::sqlite();
    let particles = r#"<xs:element name="u" type="xs:int"/><xs:element name="q" type="xs:int" form="qualified"/>"#;
    s.write("a.xsd", in_namespace("a", &root("r", particles)));
    s.write("1.xml", "<x:r xmlns:x='urn:a'><u>1</u><q xmlns='urn:a'>2</q></x:r>")
        .run("load 1.xml --xsd a.xsd")
        .succeeds();
    s.write("2.xml", "<r xmlns='urn:a'><u>1</u><q>2</q></r>").run("load 2.xml --xsd a.xsd").exits(1).says("/r/u");
    assert_eq!(s.rows("select u, q from r"), ["1|2"]);
}

#[test]
fn chameleon_include_takes_each_namespace_that_includes_it() {
    let (s, include) = (Sandbox::sqlite(), r#"<xs:include schemaLocation="parts/code.xsd"/>"#);
    let root = root("r", r#"<xs:element name="x" type="Code"/><xs:element name="y" type="b:Code"/>"#);
    s.write("parts/code.xsd", schema(CODE)).write("b.xsd", in_namespace("b", include));
    s.write(
        "a.xsd",
        in_namespace("a", &format!(r#"{include}<xs:import namespace="urn:b" schemaLocation="b.xsd"/>{root}"#)),
    );
    s.write("a.xml", "<a:r xmlns:a='urn:a'><x>long</x><y>long</y></a:r>");
    s.run("check a.xml --xsd a.xsd --json").exits(1).finds(&["1 /r/x maxLength", "1 /r/y maxLength"]);
}

#[test]
fn files_may_include_each_other() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", schema(r#"<xs:include schemaLocation="b.xsd"/><xs:element name="r" type="Code"/>"#));
    s.write("b.xsd", schema(&format!(r#"<xs:include schemaLocation="./a.xsd"/>{CODE}"#)));
    s.write("a.xml", "<r>abc</r>").run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(s.rows("select value from r"), ["abc"]);
}

#[test]
fn import_by_url_or_with_no_location_is_found_beside_the_importing_file() {
    for location in ["", r#"schemaLocation="https://schemas.invalid/b.xsd""#, r#"schemaLocation="moved/b.xsd""#] {
        let s = Sandbox::sqlite();
        let body = format!(r#"<xs:import namespace="urn:b" {location}/><xs:element name="r" type="b:Code"/>"#);
        s.write("xsd/a.xsd", in_namespace("a", &body)).write("a.xml", "<r xmlns='urn:a'>abc</r>");
        s.run("check a.xml --xsd xsd/a.xsd").exits(2).says("urn:b");
        s.write("xsd/any-name.xsd", in_namespace("b", CODE)).run("check a.xml --xsd xsd/a.xsd").succeeds();
    }
}

#[test]
fn attributes_of_the_xml_namespace_need_no_file() {
    let s = Sandbox::sqlite();
    let import = r#"<xs:import namespace="http://www.w3.org/XML/1998/namespace"/>"#;
    let root = r#"<xs:element name="r"><xs:complexType><xs:attribute ref="xml:lang"/></xs:complexType></xs:element>"#;
    s.write("a.xsd", schema(&format!("{import}{root}"))).write("a.xml", "<r xml:lang='de'/>");
    s.run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(s.rows("select lang from r"), ["de"]);
}

#[test]
fn redefine_extends_a_type_wherever_it_is_used() {
    let s = Sandbox::sqlite();
    let old = format!(r#"<xs:complexType name="T">{}</xs:complexType>"#, sequence(&field("a", "int")));
    let extension = format!(r#"<xs:extension base="T">{}</xs:extension>"#, sequence(&field("b", "int")));
    let new =
        format!(r#"<xs:complexType name="T"><xs:complexContent>{extension}</xs:complexContent></xs:complexType>"#);
    s.write("old.xsd", schema(&format!(r#"{old}<xs:element name="r" type="T"/>"#)));
    s.write("a.xsd", schema(&format!(r#"<xs:redefine schemaLocation="old.xsd">{new}</xs:redefine>"#)));
    s.write("a.xml", "<r><a>1</a><b>2</b></r>").run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(s.rows("select a, b from r"), ["1|2"]);
}

#[test]
fn feed_may_name_several_xsds() {
    let s = Sandbox::sqlite();
    s.with_samples().write("feed.toml", "name = 'all'\nxsd = ['staff.xsd', 'b.xsd']");
    s.write("b.xsd", in_namespace("b", r#"<xs:element name="r" type="xs:int"/>"#))
        .write("b.xml", "<r xmlns='urn:b'>07</r>");
    s.run("load staff.xml b.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select company, value from staff, r"), ["Quillon Freight|7"]);
}

#[test]
fn two_xsds_of_a_feed_may_share_a_name_only_for_equal_definitions() {
    let s = Sandbox::sqlite();
    let vendor = |root: &str, code: &str| schema(&format!("<xs:element name='{root}' type='code'/>{code}"));
    let number = "<xs:simpleType name='code'><xs:restriction base='xs:int'/></xs:simpleType>";
    s.write("north.xsd", vendor("north", number)).write("a.xml", "<south>007</south>");
    let load = "load a.xml --xsd north.xsd --xsd south.xsd";

    s.write("south.xsd", vendor("south", &number.replace("xs:int", "xs:string")));
    s.run(load).exits(2).says("south.xsd:").says("\"code\" is defined differently at north.xsd:");

    let copy = "<xs:simpleType id='c' name='code'>\n<xs:annotation/>\
                <xs:restriction xmlns:x='http://www.w3.org/2001/XMLSchema' base='x:int'/></xs:simpleType>";
    s.write("south.xsd", format!("\n{}", vendor("south", copy))).run(load).succeeds();
    assert_eq!(s.rows("select value from south"), ["7"]);
}
