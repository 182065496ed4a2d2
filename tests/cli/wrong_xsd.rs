//! A wrong XSD, or one that needs XSD 1.1, exits 2 with its file and line.

use crate::harness::xsd::{field, list, list_of, schema, sequence};
use crate::harness::{Outcome, Sandbox};

/// The fault stands on line 2.
#[track_caller]
fn refusal(xsd: &str) -> Outcome {
    let s = Sandbox::sqlite();
    let run = s.write("a.xsd", xsd).write("a.xml", "<list><item/></list>").run("load a.xml --xsd a.xsd");
    assert!(run.status == Some(2) && run.stderr.contains("a.xsd:2"), "{xsd}\n{run}");
    assert!(s.tables().is_empty());
    run
}

#[test]
fn reference_to_nothing_is_named() {
    for content in [
        &sequence(r#"<xs:element name="a" type="Absent"/>"#),
        &sequence(r#"<xs:element ref="Absent"/>"#),
        r#"<xs:group ref="Absent"/>"#,
        r#"<xs:attributeGroup ref="Absent"/>"#,
        r#"<xs:attribute name="a" type="Absent:int"/>"#,
        r#"<xs:complexContent><xs:extension base="Absent"/></xs:complexContent>"#,
    ] {
        refusal(&list(content)).says("Absent");
    }
    refusal(&schema(r#"<xs:include schemaLocation="absent.xsd"/>"#)).says("absent.xsd");
}

#[test]
fn wrong_facet_is_refused() {
    for kind in [
        "string maxLength=many",
        "string pattern=[a",
        "string pattern=(?i)a",
        "int maxInclusive=x",
        "date totalDigits=2",
    ] {
        refusal(&list_of(&[("v", kind)])).says("error");
    }
}

#[test]
fn wrong_structure_is_refused() {
    refusal(&list("<xs:sequence>")).says("sequence");
    refusal(&list("<xs:sequense/>")).says("sequense");
    refusal(&list(&sequence(r#"<xs:element name="a" maxOccurs="lots"/>"#))).says("lots");
    refusal(&list(&sequence(r#"<xs:element name="a" minOccurs="3" maxOccurs="2"/>"#))).says("minOccurs");
    refusal(&list(r#"<xs:attribute name="a" type="xs:int" default="none"/>"#)).says("none");
    refusal("\n<list/>").says("schema");
}

#[test]
fn circular_definition_is_refused() {
    for definition in [
        r#"<xs:simpleType name="Loop"><xs:restriction base="Loop"/></xs:simpleType>"#,
        r#"<xs:complexType name="Loop"><xs:complexContent><xs:extension base="Loop"/></xs:complexContent></xs:complexType>"#,
        r#"<xs:group name="G"><xs:sequence><xs:group ref="G"/></xs:sequence></xs:group><xs:complexType name="Loop"><xs:group ref="G"/></xs:complexType>"#,
    ] {
        refusal(&schema(&format!(r#"{definition}<xs:element name="list" type="Loop"/>"#))).says("itself");
    }
}

#[test]
fn fault_in_an_included_file_names_that_file() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", schema(r#"<xs:include schemaLocation="b.xsd"/>"#)).write("a.xml", "<r/>");
    s.write("b.xsd", schema("\n\n<xs:element name='r' type='Absent'/>"));
    s.run("check a.xml --xsd a.xsd").exits(2).says("b.xsd:4");
}

#[test]
fn features_of_xsd_1_1_are_refused_by_name() {
    for (xsd, name) in [
        (list("<xs:openContent><xs:any/></xs:openContent>"), "openContent"),
        (list(&sequence(r#"<xs:element name="a"><xs:alternative type="xs:int"/></xs:element>"#)), "alternative"),
        (list(&sequence(r#"<xs:any notNamespace="urn:a"/>"#)), "notNamespace"),
        (list(&sequence(&field("a", "dateTimeStamp"))), "dateTimeStamp"),
        (list(&sequence(&field("a", "date explicitTimezone=required"))), "explicitTimezone"),
        (list(r#"<xs:all><xs:element name="a" maxOccurs="2"/></xs:all>"#), "xs:all"),
        (schema(r#"<xs:override schemaLocation="b.xsd"/>"#), "override"),
    ] {
        refusal(&xsd).says("XSD 1.1").says(name);
    }
}
