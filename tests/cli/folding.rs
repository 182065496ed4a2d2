//! Phase 2 with no written plan: which children fold into their parent's main table.

use crate::harness::on_each_engine;
use crate::harness::xsd::{field, items, list, list_element, root, schema, sequence};

#[test]
fn single_children_fold_and_wrappers_vanish() {
    on_each_engine(|s| {
        let run = s.with_samples().run("load day1.xml --xsd orders.xsd --json");
        run.succeeds().reports("tables.order.inserted", 3).reports("tables.line.inserted", 4);
        assert_eq!(s.main_tables(), ["line", "order", "orders"]);
        assert_eq!(
            s.rows(
                r#"select number, placed, customer_code, ship_to_postal_code, bill_to_city from "order" order by 1"#
            ),
            [
                "A-1001|2026-05-04 07:15:00|C-100|50667|Köln",
                "A-1002|2026-05-04 10:40:00|C-200|LS11 5PS|NULL",
                "A-1003|2026-05-04 14:05:00|C-100|01067|Köln"
            ]
        );
        let lines = r#"select o.number, l._pos, l.price, l.price_currency from line l
            join "order" o on o._id = l._parent_id order by l._id"#;
        assert_eq!(s.rows(lines), ["A-1001|1|0.35|EUR", "A-1001|2|14.9|EUR", "A-1002|1|22.5|GBP", "A-1003|1|119|EUR"]);
    });
}

#[test]
fn main_row_keeps_its_staged_id() {
    on_each_engine(|s| {
        s.with_samples().run("load staff.xml --xsd staff.xsd").succeeds();
        let same = "select e.staff_code, e.part_time, e.hired from employee e
            join stg_employee t on t._id = e._id and t.staff_code = e.staff_code order by 1";
        assert_eq!(s.rows(same), ["S-001|0|2019-04-01", "S-002|1|2023-09-18", "S-003|0|2021-01-11"]);
    });
}

#[test]
fn later_files_are_appended() {
    on_each_engine(|s| {
        s.with_samples().run("load day1.xml --xsd orders.xsd").succeeds();
        s.run("load day2.xml --xsd orders.xsd").succeeds();
        assert_eq!(
            s.rows(r#"select _load_id, number from "order" order by _id"#),
            ["1|A-1001", "1|A-1002", "1|A-1003", "2|A-1001", "2|A-1003", "2|A-1004"]
        );
    });
}

#[test]
fn nothing_folds_without_an_xsd() {
    on_each_engine(|s| {
        s.with_samples().run("load day1.xml").succeeds();
        assert_eq!(s.main_tables(), ["bill_to", "customer", "line", "lines", "order", "orders", "ship_to"]);
    });
}

#[test]
fn recursive_child_keeps_its_table() {
    on_each_engine(|s| {
        let part = r#"<xs:element name="part" type="Part" minOccurs="0"/>"#;
        let definition =
            format!(r#"<xs:complexType name="Part">{}</xs:complexType>"#, sequence(&(field("n", "int") + part)));
        s.write("a.xsd", schema(&(definition + &list_element(&sequence(part)))));
        s.write("a.xml", items(&["<part><n>1</n><part><n>2</n></part></part>"]))
            .run("load a.xml --xsd a.xsd")
            .succeeds();
        assert_eq!(s.rows("select n, _parent_table from part order by _id"), ["1|item", "2|part"]);
    });
}

#[test]
fn child_that_would_pass_100_columns_keeps_its_table() {
    on_each_engine(|s| {
        let child = |name| root(name, &(0..60).map(|n| field(&format!("f{n}"), "int")).collect::<String>());
        s.write("a.xsd", list(&sequence(&(child("near") + &child("far")))));
        s.write("a.xml", items(&["<near><f0>1</f0></near><far><f0>2</f0></far>"]));
        s.run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(s.rows("select i.near_f0, f.f0 from item i join far f on f._parent_id = i._id"), ["1|2"]);
    });
}

#[test]
fn child_that_would_give_two_routes_to_one_table_keeps_its_own() {
    on_each_engine(|s| {
        let party = r#"<xs:complexType name="Party">
            <xs:sequence><xs:element name="phone" type="xs:string" maxOccurs="9"/></xs:sequence></xs:complexType>"#;
        let both = sequence(r#"<xs:element name="buyer" type="Party"/><xs:element name="seller" type="Party"/>"#);
        s.write("a.xsd", schema(&(list_element(&both) + party)));
        s.write("a.xml", items(&["<buyer><phone>1</phone></buyer><seller><phone>2</phone></seller>"]));
        s.run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(s.rows("select p.value from phone p join seller x on x._id = p._parent_id"), ["2"]);
        assert_eq!(s.rows("select count(distinct _parent_id) from phone"), ["2"]);
    });
}

#[test]
fn folded_type_and_extra_take_the_name_of_their_element() {
    on_each_engine(|s| {
        let types = r#"<xs:complexType name="Place"><xs:anyAttribute processContents="skip"/></xs:complexType>
            <xs:complexType name="Dock"><xs:complexContent><xs:extension base="Place">
              <xs:attribute name="gate" type="xs:int"/></xs:extension></xs:complexContent></xs:complexType>"#;
        s.write("a.xsd", schema(&(list_element(&sequence(r#"<xs:element name="shipTo" type="Place"/>"#)) + types)));
        s.write("a.xml", items(&[r#"<shipTo xsi:type="Dock" gate="4" floor="2"/>"#]));
        s.run("load a.xml --xsd a.xsd").succeeds();
        assert_eq!(
            s.rows("select ship_to_type, ship_to_gate, ship_to_extra from item"),
            [r#"Dock|4|<attributes floor="2"/>"#]
        );
    });
}
