//! The names of tables, columns and feeds, and what happens when they clash.

use crate::harness::xsd::{field, items, list, root, sequence};
use crate::harness::{Sandbox, on_each_engine};

/// Every value of the one row of `table`, sorted.
fn values(s: &Sandbox, table: &str) -> Vec<String> {
    let mut values: Vec<_> =
        s.columns(table).iter().flat_map(|name| s.rows(&format!(r#"select "{name}" from "{table}""#))).collect();
    values.sort();
    values
}

#[test]
fn clashing_columns_take_attr_a_prefix_or_a_number() {
    on_each_engine(|s| {
        s.write("a.xml", r#"<r xmlns:g="urn:g" unitCost="1"><unitCost>2</unitCost><g:unitCost>3</g:unitCost><unit-cost>4</unit-cost></r>"#);
        s.run("load a.xml").succeeds();
        assert_eq!(s.rows("select unit_cost_attr, unit_cost, g_unit_cost, unit_cost_2 from r"), ["1|2|3|4"]);
    });
}

#[test]
fn name_once_given_never_changes() {
    on_each_engine(|s| {
        s.write("1.xml", r#"<r code="a" xmlns:g="urn:g"><g:code>g</g:code></r>"#).run("load 1.xml").succeeds();
        let query = format!("select {} from r order by _id", s.columns("r").join(", "));
        let first = s.rows(&query).remove(0);
        s.write("2.xml", r#"<r code="a" xmlns:h="urn:g"><code>new</code><h:code>g</h:code></r>"#)
            .run("load 2.xml")
            .succeeds();
        assert_eq!(s.rows(&query), [first.as_str(); 2]);
        assert_eq!(s.columns("r").len(), 3);
    });
}

#[test]
fn reserved_words_and_system_columns_are_usable() {
    on_each_engine(|s| {
        s.write("a.xml", r#"<select from="1" _id="2" xmin="3" ctid="4" rowid="5" DB_ROW_ID="6" _="7"/>"#);
        s.run("load a.xml").succeeds();
        assert_eq!(values(s, "select"), ["1", "2", "3", "4", "5", "6", "7"]);
    });
}

#[test]
fn element_cannot_take_the_name_of_a_ledger_staging_or_system_table() {
    on_each_engine(|s| {
        s.write("a.xml", r#"<r><xmlstage_loads n="1"/><stg_r n="2"/><sqlite_master n="3"/><pg_class n="4"/></r>"#);
        s.run("load a.xml --json").succeeds().reports("files.0.staged_rows", 5);
        assert_eq!((s.count("stg_r"), s.tables().len()), (1, 10));
        assert_eq!(s.rows("select status from xmlstage_loads"), ["loaded"]);
    });
}

#[test]
fn names_outside_ascii_are_kept() {
    on_each_engine(|s| {
        s.write("a.xml", "<注文><Größe>1</Größe><ЦенаТовара>2</ЦенаТовара><cote>3</cote><côte>4</côte></注文>");
        s.run("load a.xml").succeeds();
        assert_eq!(s.rows(r#"select "größe", "цена_товара" from "注文""#), ["1|2"]);
        assert_eq!(values(s, "注文"), ["1", "2", "3", "4"]);
    });
}

#[test]
fn overlong_names_are_cut_to_63_bytes_and_stay_apart() {
    on_each_engine(|s| {
        let (latin, wide) = ("long".repeat(20), "長".repeat(30));
        let columns = format!("{latin}A='1' {latin}B='2' {wide}A='3' {wide}B='4'");
        s.write("a.xml", format!("<r {columns}><{latin}A n='5'/><{latin}B n='6'/></r>")).run("load a.xml").succeeds();
        assert!(s.tables().iter().chain(&s.columns("r")).all(|name| name.len() <= 63));
        let mut all: Vec<String> = s.main_tables().iter().flat_map(|table| values(s, table)).collect();
        all.sort();
        assert_eq!(all, ["1", "2", "3", "4", "5", "6"]);
    });
}

#[test]
fn folded_name_that_is_too_long_drops_its_leading_steps() {
    let (s, outer, inner) = (Sandbox::sqlite(), "o".repeat(40), "i".repeat(40));
    s.write("a.xsd", list(&sequence(&root(&outer, &root(&inner, &field("city", "string"))))));
    s.write("a.xml", items(&[&format!("<{outer}><{inner}><city>x</city></{inner}></{outer}>")]));
    s.run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(s.columns("item"), [format!("{inner}_city")]);
}

#[test]
fn second_type_of_one_name_takes_the_name_of_its_parent() {
    let s = Sandbox::sqlite();
    let holder = |name, kind| root(name, &format!(r#"<xs:element name="code" type="xs:{kind}" maxOccurs="9"/>"#));
    s.write("a.xsd", list(&sequence(&(holder("bank", "int") + &holder("shop", "string")))));
    s.write("a.xml", items(&["<bank><code>1</code></bank><shop><code>x</code></shop>"]));
    s.run("load a.xml --xsd a.xsd").succeeds();
    assert_eq!(s.rows("select c.value, o.value from stg_code c, stg_shop_code o"), ["1|x"]);
}

#[test]
fn later_feed_puts_its_name_before_a_table_name_that_is_taken() {
    on_each_engine(|s| {
        s.write("a.xml", "<a><item n='1'/></a>").run("load a.xml").succeeds();
        s.write("b.xml", "<b><item n='2'/></b>").run("load b.xml").succeeds();
        s.write("b.xml", "<b><item n='3'/><b_item n='4'/></b>").run("load b.xml").succeeds();
        assert_eq!(s.rows("select i.n, o.n from item i, b_item o order by 2"), ["1|2", "1|3"]);
        assert_eq!(s.rows("select n from b_b_item"), ["4"]);
    });
}

#[test]
fn table_of_the_user_is_never_taken_over() {
    on_each_engine(|s| {
        s.sql("create table item (mine integer)").sql("insert into item values (5)");
        s.write("a.xml", "<a><item n='1'/></a>").run("load a.xml").exits(2).says("item").says("--prefix");
        assert_eq!(s.rows("select * from item"), ["5"]);
    });
}

#[test]
fn unnamed_feed_refuses_a_root_from_another_namespace() {
    on_each_engine(|s| {
        s.write("a.xml", "<Document xmlns='urn:a' n='1'/>").run("load a.xml").succeeds();
        s.write("b.xml", "<Document xmlns='urn:b' n='2'/>").run("load b.xml").exits(1).says("--name with a new name");
        s.run("load b.xml --name b").succeeds();
        assert_eq!(s.rows("select d.n, b.n from document d, b_document b"), ["1|2"]);
    });
}

#[test]
fn named_feed_takes_several_roots() {
    on_each_engine(|s| {
        s.write("a.xml", "<invoice><item n='1'/></invoice>").write("b.xml", "<credit><item n='2'/></credit>");
        s.run("load a.xml --name billing").succeeds();
        s.run("load b.xml --name billing").succeeds();
        assert_eq!(s.rows("select n, _parent_table from item order by n"), ["1|invoice", "2|credit"]);
    });
}
