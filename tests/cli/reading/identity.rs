//! Keys, unique constraints, keyrefs and IDs.

use crate::harness::{Sandbox, on_each_engine, xsd};

const SALES: &str = r#"<xs:element name="r"><xs:complexType><xs:sequence>
<xs:element name="sale" maxOccurs="unbounded"><xs:complexType>
  <xs:attribute name="id" type="xs:int"/><xs:attribute name="item" type="xs:token"/>
</xs:complexType></xs:element>
<xs:element name="item" minOccurs="0" maxOccurs="unbounded"><xs:complexType><xs:sequence>
  <xs:element name="code" type="xs:string" minOccurs="0" maxOccurs="2"/>
</xs:sequence></xs:complexType></xs:element>
</xs:sequence></xs:complexType>
<xs:unique name="oneSale"><xs:selector xpath="sale"/><xs:field xpath="@id"/></xs:unique>
<xs:key name="items"><xs:selector xpath=".//item"/><xs:field xpath="code"/></xs:key>
<xs:keyref name="knownItem" refer="items"><xs:selector xpath="sale"/><xs:field xpath="@item"/></xs:keyref>
</xs:element>"#;

const BROKEN: &str =
    "<r>\n<sale id='1' item=' A '/>\n<sale id='+01' item='A'/>\n<sale id='2' item='Z'/>\n<sale/><sale/>
<item><code>A</code></item></r>";

fn sales(s: &Sandbox, xml: &str) {
    s.write("a.xsd", xsd::schema(SALES)).write("a.xml", xml);
}

#[test]
fn later_duplicate_and_broken_reference_fail_the_file() {
    on_each_engine(|s| {
        sales(s, BROKEN);
        s.run("load a.xml --xsd a.xsd --json").exits(1).reports("files.0.problem_count", 2);
        s.run("check a.xml --xsd a.xsd")
            .exits(1)
            .says("a.xml:3:1: /r/sale: \"+01\" breaks the unique constraint \"oneSale\": it is already used on line 2")
            .says("a.xml:4:1: /r/sale: \"Z\" breaks the keyref \"knownItem\"");
        s.run("load a.xml --xsd a.xsd --validate fit").succeeds().says("oneSale").says("knownItem");
        assert_eq!(s.count("sale"), 5);
    });
}

#[test]
fn records_that_break_a_constraint_are_rejected_and_can_be_retried() {
    on_each_engine(|s| {
        sales(s, BROKEN);
        let flags = "--xsd a.xsd --on-error reject-record --record /r/sale";
        s.run(&format!("load a.xml {flags}")).exits(3);
        assert_eq!(s.rows("select id from sale where id is not null"), ["1"]);
        s.run("rejects").says("oneSale").says("knownItem");
        s.run(&format!("load a.xml {flags} --retry-rejects --validate fit")).succeeds();
        assert_eq!(s.count("sale"), 5);
    });
}

#[test]
fn key_needs_exactly_one_value_for_each_field() {
    let s = &Sandbox::sqlite();
    sales(s, "<r><sale/>\n<item/>\n<item><code>A</code><code>B</code></item></r>");
    s.run("convert a.xml --xsd a.xsd --out out")
        .exits(1)
        .says("a.xml:2:1: /r/item: the field \"code\" of the key \"items\" is missing")
        .says("a.xml:3:1: /r/item: the field \"code\" of the key \"items\" occurs more than once");
}

#[test]
fn each_document_has_its_own_keys() {
    let s = &Sandbox::sqlite();
    let document = "<r><sale id='1' item='A'/><item><code>A</code></item></r>";
    sales(s, &document.repeat(2));
    s.run("check a.xml --xsd a.xsd --multi-document").succeeds();
    sales(s, &format!("{document}\n<r><sale item='A'/></r>"));
    s.run("check a.xml --xsd a.xsd --multi-document").exits(1).says("a.xml:2:4");
}

#[test]
fn keyref_sees_the_keys_of_descendants_unless_two_share_the_value() {
    let body = r#"<xs:element name="r"><xs:complexType><xs:sequence>
    <xs:element name="g" maxOccurs="unbounded"><xs:complexType><xs:sequence>
      <xs:element name="k" type="xs:decimal" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType><xs:key name="k"><xs:selector xpath="k"/><xs:field xpath="."/></xs:key></xs:element>
    <xs:element name="use" type="xs:int"/>
    </xs:sequence></xs:complexType>
    <xs:keyref name="u" refer="k"><xs:selector xpath="use"/><xs:field xpath="."/></xs:keyref></xs:element>"#;
    let s = &Sandbox::sqlite();
    s.write("a.xsd", xsd::schema(body));
    for (used, status) in [(2, 0), (1, 1), (3, 1)] {
        s.write("a.xml", format!("<r><g><k>1</k></g><g><k>1</k><k>2.0</k></g><use>{used}</use></r>"));
        s.run("check a.xml --xsd a.xsd").exits(status);
    }
}

#[test]
fn ids_are_unique_and_references_find_them() {
    let item = r#"<xs:complexType><xs:attribute name="id" type="xs:ID"/><xs:attribute name="see" type="xs:IDREFS"/>
    </xs:complexType>"#;
    let s = &Sandbox::sqlite();
    s.write("a.xsd", xsd::schema(&xsd::root("r", &format!("<xs:element name='i' maxOccurs='9'>{item}</xs:element>"))));
    s.write("a.xml", "<r><i id='a' see='b a'/><i id='b'/></r>").run("check a.xml --xsd a.xsd").succeeds();
    s.write("a.xml", "<r><i id='a' see='a c'/>\n<i id='a'/></r>")
        .run("check a.xml --xsd a.xsd")
        .exits(1)
        .says("/r/i/@see: no element has the ID \"c\"")
        .says("a.xml:2:4: /r/i/@id: the ID \"a\" is already used on line 1");
}

#[test]
fn wrong_constraint_is_refused_at_its_line() {
    let s = &Sandbox::sqlite();
    s.write("a.xml", "<r/>");
    for (old, new, message) in [
        (".//item", "item[1]", "the step \"item[1]\""),
        (".//item", "p:item", "the prefix \"p\" is not declared"),
        (".//item", "@item", "must select elements"),
        ("refer=\"items\"", "refer=\"item\"", "did you mean \"items\""),
        ("<xs:field xpath=\"code\"/>", "<xs:field xpath='a'/><xs:field xpath='b'/>", "different numbers of fields"),
        ("name=\"oneSale\"", "name=\"items\"", "defined twice"),
    ] {
        s.write("a.xsd", xsd::schema(&SALES.replace(old, new)));
        s.run("check a.xml --xsd a.xsd").exits(2).says("a.xsd:1").says(message);
    }
}

#[test]
fn init_proposes_the_key_of_the_xsd() {
    let body = r#"<xs:element name="r"><xs:complexType><xs:sequence>
    <xs:element name="rate" maxOccurs="unbounded"><xs:complexType>
      <xs:sequence><xs:element name="day" type="xs:date"/><xs:element name="id" type="xs:int"/></xs:sequence>
      <xs:attribute name="currency" type="xs:string"/>
    </xs:complexType></xs:element></xs:sequence></xs:complexType>
    <xs:key name="daily"><xs:selector xpath="rate"/><xs:field xpath="@currency"/><xs:field xpath="day"/></xs:key>
    </xs:element>"#;
    let rate =
        |id: u8, currency: &str| format!("<rate currency='{currency}'><day>2026-01-01</day><id>{id}</id></rate>");
    let s = &Sandbox::sqlite();
    s.write("a.xsd", xsd::schema(body)).write("a.xml", format!("<r>{}{}</r>", rate(1, "EUR"), rate(2, "NOK")));
    s.run("init a.xml --xsd a.xsd --out feed").succeeds();
    let feed = std::fs::read_to_string(s.path("feed/feed.toml")).unwrap();
    assert!(feed.contains("key = [\"currency\", \"day\"]") && feed.contains("the key \"daily\" of the XSD"), "{feed}");
}
