//! Phase 1: which elements get tables, and how their rows are linked.

use crate::harness::{on_each_engine, xsd};

#[test]
fn each_element_type_has_a_table_linked_to_its_parent() {
    on_each_engine(|s| {
        s.with_samples().run("stage staff.xml --xsd staff.xsd --json").succeeds().reports("files.0.staged_rows", 11);
        assert_eq!(s.tables(), ["stg_department", "stg_employee", "stg_skill", "stg_skills", "stg_staff"]);
        let skills = "select d.code, e.staff_code, k.name, k._pos, k._line from stg_staff r
            join stg_department d on d._parent_id = r._id join stg_employee e on e._parent_id = d._id
            join stg_skills w on w._parent_id = e._id join stg_skill k on k._parent_id = w._id order by k._id";
        assert_eq!(s.rows(skills), ["OPS|S-001|routing|1|9", "OPS|S-001|customs|2|10", "OPS|S-002|forklift|1|17"]);
        assert_eq!(s.rows("select _parent_id, _load_id, _pos, _line from stg_staff"), ["NULL|1|1|2"]);
    });
}

#[test]
fn ids_are_unique_across_tables_and_files_and_rise_in_document_order() {
    on_each_engine(|s| {
        s.with_samples().run("stage day1.xml day2.xml --xsd orders.xsd").succeeds();
        let each: Vec<_> = s.tables().iter().map(|table| format!("select _id, _load_id, _line from {table}")).collect();
        let all = format!("({}) staged", each.join(" union all "));
        assert_eq!(s.rows(&format!("select count(*), count(distinct _id) from {all}")), ["39|39"]);
        let in_order_of = |key: &str| s.rows(&format!("select _id from {all} order by _load_id, {key}"));
        assert_eq!(in_order_of("_line, _id"), in_order_of("_id"));
    });
}

#[test]
fn position_counts_among_siblings_of_the_same_name() {
    on_each_engine(|s| {
        s.write("a.xml", "<r><g><a>1</a><b>2</b><a>3</a><b>4</b></g><g><b>5</b></g></r>").run("stage a.xml").succeeds();
        assert_eq!(s.rows("select value, _pos from stg_b order by _id"), ["2|1", "4|2", "5|1"]);
    });
}

#[test]
fn single_text_element_is_a_column_and_so_are_its_attributes() {
    on_each_engine(|s| {
        s.write("a.xml", r#"<r><price currency="EUR">5</price><flag on="y"/><tag k="1">a</tag><tag>b</tag></r>"#);
        s.run("stage a.xml").succeeds();
        assert_eq!(s.tables(), ["stg_flag", "stg_r", "stg_tag"]);
        assert_eq!(s.rows("select price, price_currency from stg_r"), ["5|EUR"]);
        assert_eq!(s.rows("select value, k from stg_tag order by _pos"), ["a|1", "b|NULL"]);
    });
}

#[test]
fn one_type_under_two_parents_shares_a_table() {
    on_each_engine(|s| {
        s.write("a.xml", r#"<r><buyer><site n="1"/></buyer><seller><site n="2"/></seller></r>"#);
        s.run("load a.xml").succeeds();
        assert_eq!(s.rows("select n from stg_site order by _id"), ["1", "2"]);
        assert_eq!(s.rows("select n, _parent_table from site order by _id"), ["1|buyer", "2|seller"]);
    });
}

#[test]
fn table_is_made_when_it_first_gets_a_row() {
    on_each_engine(|s| {
        s.write(
            "a.xsd",
            xsd::list(&xsd::sequence(r#"<xs:element name="tag" type="xs:int" minOccurs="0" maxOccurs="9"/>"#)),
        );
        s.write("a.xml", xsd::items(&[""])).run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(s.tables(), ["item", "list", "stg_item", "stg_list"]);
        s.write("b.xml", xsd::items(&["<tag>4</tag>"])).run("load b.xml --xsd a.xsd").succeeds();
        assert_eq!(s.rows("select value from tag"), ["4"]);
    });
}

#[test]
fn rows_keep_their_links_across_many_batches() {
    on_each_engine(|s| {
        let groups: String = (0..6000).map(|n| format!(r#"<g n="{n}"><e n="{n}"/><e n="{n}"/></g>"#)).collect();
        s.write("a.xml", format!("<r>{groups}</r>")).run("load a.xml").succeeds();
        assert_eq!(s.rows("select count(*) from e join g on g._id = e._parent_id where g.n = e.n"), ["12000"]);
    });
}

#[test]
fn every_declared_element_and_attribute_reaches_its_own_typed_column() {
    on_each_engine(|s| {
        s.write("a.xsd", xsd::schema(EVERY_WAY_TO_DECLARE));
        let item = r#"<item xsi:type="Derived" own="1" grouped="2" shared="3" added="4">
            <local>5</local><global>6</global><inGroup>7</inGroup><left>8</left><member>9</member>
            <measure unit="11">10</measure><bag><y>13</y><x>12</x></bag><extended>14</extended></item>"#;
        s.write("a.xml", format!("<list {}>{item}</list>", xsd::XSI));
        s.run("load a.xml --xsd a.xsd --on-unknown keep").succeeds().never_says("warning");
        let columns =
            "own grouped shared added local global in_group left member measure measure_unit bag_x bag_y extended";
        for (column, value) in columns.split(' ').zip(1..) {
            assert_eq!(s.rows(&format!("select \"{column}\" from item")), [value.to_string()], "{column}");
        }
        for table in s.tables() {
            for (column, declared) in s.declared(&table) {
                if column.ends_with("_extra") {
                    assert_eq!(s.rows(&format!("select count({column}) from {table}")), ["0"]);
                } else if !column.starts_with('_') {
                    assert!(declared.starts_with("int"), "{table}.{column} is {declared}");
                }
            }
        }
    });
}

/// The wildcards would take anything that the declarations missed.
const EVERY_WAY_TO_DECLARE: &str = r###"
<xs:attribute name="shared" type="xs:int"/>
<xs:attributeGroup name="Attributes"><xs:attribute name="grouped" type="xs:int"/></xs:attributeGroup>
<xs:element name="global" type="xs:int"/>
<xs:element name="head" type="xs:int" abstract="true"/>
<xs:element name="member" substitutionGroup="head"/>
<xs:group name="Group"><xs:sequence><xs:element name="inGroup" type="xs:int"/></xs:sequence></xs:group>
<xs:complexType name="Base">
  <xs:sequence>
    <xs:element name="local" type="xs:int"/><xs:element ref="global"/><xs:group ref="Group"/>
    <xs:choice><xs:element name="left" type="xs:int"/><xs:element name="right" type="xs:int"/></xs:choice>
    <xs:element ref="head"/>
    <xs:element name="measure"><xs:complexType><xs:simpleContent>
      <xs:extension base="xs:int"><xs:attribute name="unit" type="xs:int"/></xs:extension>
    </xs:simpleContent></xs:complexType></xs:element>
    <xs:element name="bag"><xs:complexType>
      <xs:all><xs:element name="x" type="xs:int"/><xs:element name="y" type="xs:int"/></xs:all>
    </xs:complexType></xs:element>
    <xs:any namespace="##other" processContents="skip" minOccurs="0"/>
  </xs:sequence>
  <xs:attribute name="own" type="xs:int"/><xs:attributeGroup ref="Attributes"/><xs:attribute ref="shared"/>
  <xs:anyAttribute processContents="skip"/>
</xs:complexType>
<xs:complexType name="Derived"><xs:complexContent><xs:extension base="Base">
  <xs:sequence><xs:element name="extended" type="xs:int"/></xs:sequence><xs:attribute name="added" type="xs:int"/>
</xs:extension></xs:complexContent></xs:complexType>
<xs:element name="list"><xs:complexType><xs:sequence>
  <xs:element name="item" type="Base" maxOccurs="unbounded"/>
</xs:sequence></xs:complexType></xs:element>"###;
