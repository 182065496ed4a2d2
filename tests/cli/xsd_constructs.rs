//! Each construct of XSD 1.0 keeps its data.

use crate::harness::xsd::{XSI, items, list, root, schema, sequence};
use crate::harness::{Outcome, Sandbox, on_each_engine};

fn load(s: &Sandbox, xsd: &str, document: &str) -> Outcome {
    s.write("a.xsd", xsd).write("a.xml", document).run("load a.xml --xsd a.xsd --json")
}

fn vehicles() -> String {
    let types = r#"
    <xs:complexType name="Vehicle" abstract="true">
      <xs:sequence><xs:element name="plate" type="xs:string"/></xs:sequence><xs:attribute name="seats" type="xs:int"/>
    </xs:complexType>
    <xs:complexType name="Truck"><xs:complexContent><xs:extension base="Vehicle">
      <xs:sequence><xs:element name="axles" type="xs:int"/></xs:sequence>
    </xs:extension></xs:complexContent></xs:complexType>
    <xs:complexType name="Trailer"><xs:complexContent><xs:restriction base="Vehicle">
      <xs:sequence><xs:element name="plate" type="xs:string"/></xs:sequence><xs:attribute name="seats" use="prohibited"/>
    </xs:restriction></xs:complexContent></xs:complexType>
    <xs:complexType name="Depot"/>"#;
    schema(&(root("r", r#"<xs:element name="v" type="Vehicle" maxOccurs="9"/>"#) + types))
}

#[test]
fn table_holds_the_columns_of_derived_types() {
    on_each_engine(|s| {
        let truck = "<v xsi:type='Truck' seats='2'><plate>A</plate><axles>3</axles></v>";
        load(s, &vehicles(), &format!("<r {XSI}>{truck}<v xsi:type='Trailer'><plate>B</plate></v></r>")).succeeds();
        assert_eq!(
            s.rows("select _type, plate, seats, axles from v order by _id"),
            ["Truck|A|2|3", "Trailer|B|NULL|NULL"]
        );
    });
}

#[test]
fn abstract_type_is_a_problem_at_each_occurrence() {
    let xsd = vehicles().replace("maxOccurs=\"9\"", "").replace("name=\"r\"", "name=\"o\"");
    let xsd = xsd.replace("</xs:schema>", &(root("r", r#"<xs:element ref="o" maxOccurs="9"/>"#) + "</xs:schema>"));
    let document = format!("<r>{}</r>", "<o><v><plate>A</plate></v></o>\n".repeat(3));
    load(&Sandbox::sqlite(), &xsd, &document).exits(1).finds(&[
        "1 /r/o/v abstract",
        "2 /r/o/v abstract",
        "3 /r/o/v abstract",
    ]);
}

#[test]
fn abstract_unrelated_and_restricted_types_are_enforced() {
    for (attributes, problem) in [
        ("", "1 /r/v abstract"),
        ("xsi:type='Depot'", "1 /r/v/@xsi:type xsi:type"),
        ("xsi:type='Absent'", "1 /r/v/@xsi:type xsi:type"),
        ("xsi:type='Trailer' seats='1'", "1 /r/v/@seats unknown"),
    ] {
        let document = format!("<r {XSI}><v {attributes}><plate>A</plate></v></r>");
        load(&Sandbox::sqlite(), &vehicles(), &document).exits(1).finds(&[problem]);
    }
}

#[test]
fn members_of_a_substitution_group_get_tables_of_their_own() {
    on_each_engine(|s| {
        let group = r#"<xs:element name="fee" type="xs:decimal" abstract="true"/>
            <xs:element name="toll" substitutionGroup="fee"/><xs:element name="ferry" type="xs:int" substitutionGroup="toll"/>"#;
        let xsd = schema(&(root("r", r#"<xs:element ref="fee" maxOccurs="9"/>"#) + group));
        load(s, &xsd, "<r><toll>1.5</toll><ferry>2</ferry></r>").succeeds();
        assert_eq!(s.rows("select t.value, f.value from toll t, ferry f"), ["1.5|2"]);
    });
}

#[test]
fn abstract_element_in_a_document_is_one_problem_that_says_so() {
    let group = r#"<xs:element name="fee" type="xs:int" abstract="true"/>
        <xs:element name="toll" substitutionGroup="fee"/>"#;
    let xsd = schema(&(root("r", r#"<xs:element ref="fee"/>"#) + group));
    load(&Sandbox::sqlite(), &xsd, "<r><fee>1</fee></r>").exits(1).finds(&["1 /r/fee abstract"]);
}

#[test]
fn recursive_element_links_to_its_own_table() {
    on_each_engine(|s| {
        let xsd = schema(&root(
            "part",
            r#"<xs:element name="n" type="xs:int"/><xs:element ref="part" minOccurs="0" maxOccurs="9"/>"#,
        ));
        load(s, &xsd, "<part><n>1</n><part><n>2</n><part><n>3</n></part></part><part><n>4</n></part></part>")
            .succeeds();
        let tree = "select c.n, p.n from part c left join part p on p._id = c._parent_id order by 1";
        assert_eq!(s.rows(tree), ["1|NULL", "2|1", "3|2", "4|1"]);
    });
}

#[test]
fn element_repeats_through_its_group_or_by_standing_twice() {
    on_each_engine(|s| {
        let group = r#"<xs:group name="G"><xs:choice>
            <xs:element name="a" type="xs:int"/><xs:element name="b" type="xs:int"/></xs:choice></xs:group>"#;
        let twice = r#"<xs:element name="c" type="xs:int"/>"#;
        let xsd = schema(&(root("r", &format!(r#"{twice}<xs:group ref="G" maxOccurs="9"/>{twice}"#)) + group));
        load(s, &xsd, "<r><c>1</c><a>2</a><b>3</b><a>4</a><c>5</c></r>").succeeds();
        let all = ["a", "b", "c"].map(|table| format!("select _id, value from {table}")).join(" union all ");
        assert_eq!(s.rows(&format!("select value from ({all}) t order by _id")), ["1", "2", "3", "4", "5"]);
    });
}

#[test]
fn wildcard_content_is_stored_with_only_the_namespaces_it_uses() {
    on_each_engine(|s| {
        let xsd = list(&sequence("<xs:any namespace='##other' processContents='lax'/>"));
        let document =
            r#"<list xmlns:x="urn:x" xmlns:idle="urn:idle"><item><x:a><x:b>1 &lt; 2</x:b></x:a></item></list>"#;
        load(s, &xsd, document).succeeds().never_says("warning:");
        assert_eq!(s.rows("select _extra from item"), [r#"<x:a xmlns:x="urn:x"><x:b>1 &lt; 2</x:b></x:a>"#]);
    });
}

#[test]
fn element_with_no_type_keeps_whatever_it_holds() {
    let s = Sandbox::sqlite();
    load(&s, &schema(r#"<xs:element name="r"/>"#), "<r k='7'><a>8</a></r>").succeeds();
    let row = s.rows("select * from r").concat();
    assert!(row.contains(r#"k="7""#) && row.contains("<a>8</a>"), "{row}");
}

#[test]
fn mixed_content_is_kept_whole_and_shredded_too() {
    on_each_engine(|s| {
        let paragraph = r#"<xs:element name="p" maxOccurs="9"><xs:complexType mixed="true"><xs:sequence>
            <xs:element name="em" type="xs:string" minOccurs="0" maxOccurs="9"/></xs:sequence></xs:complexType></xs:element>"#;
        load(s, &schema(&root("r", paragraph)), "<r><p>a &amp; <em>b</em><em>c</em>!</p><p>d &amp; e</p></r>")
            .succeeds();
        assert_eq!(s.rows("select value from p order by _id"), ["a &amp; <em>b</em><em>c</em>!", "d & e"]);
        assert_eq!(s.rows("select value from em order by _id"), ["b", "c"]);
    });
}

#[test]
fn lists_and_unions_are_checked_and_stored_as_text() {
    on_each_engine(|s| {
        let xsd = list(&sequence(
            r#"<xs:element name="l"><xs:simpleType><xs:list itemType="xs:int"/></xs:simpleType></xs:element>
            <xs:element name="u"><xs:simpleType><xs:union memberTypes="xs:int xs:date"/></xs:simpleType></xs:element>"#,
        ));
        load(s, &xsd, &items(&["<l> 1   02 </l><u>007</u>", "<l/><u>2026-01-02</u>"])).succeeds();
        assert_eq!(s.rows("select l, u from item order by _id"), ["1 02|007", "|2026-01-02"]);
        load(s, &xsd, &items(&["<l>1 x</l><u>x</u>"])).exits(1).reports("files.0.problem_count", 2);
    });
}

#[test]
fn restricted_simple_content_keeps_its_attributes_and_fixed_values_apply() {
    let types = r#"<xs:complexType name="Amount"><xs:simpleContent><xs:extension base="xs:decimal">
          <xs:attribute name="unit" type="xs:string" fixed="EUR"/></xs:extension></xs:simpleContent></xs:complexType>
        <xs:complexType name="Small"><xs:simpleContent><xs:restriction base="Amount">
          <xs:maxInclusive value="9"/></xs:restriction></xs:simpleContent></xs:complexType>"#;
    let (s, xsd) = (Sandbox::sqlite(), schema(&(root("r", r#"<xs:element name="fee" type="Small"/>"#) + types)));
    load(&s, &xsd, "<r><fee>1.5</fee></r>").succeeds();
    assert_eq!(s.rows("select fee, fee_unit from r"), ["1.5|EUR"]);
    load(&s, &xsd, "<r><fee unit='GBP'>10</fee></r>").exits(1).reports("files.0.problem_count", 2);
}
