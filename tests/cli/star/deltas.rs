//! `snapshot` and `partial` in `upsert` tables.

use crate::harness::{Outcome, Sandbox, on_each_engine};
use crate::plans::{generated_id, load, load_with, sorted};

const COLUMNS: &str = "columns = { sku = '@sku', name = 'name', price = { path = 'price', type = 'integer' }";

/// `keys` are further keys of `product`.
fn feed(s: &Sandbox, keys: &str) {
    let sent = if keys.contains("version") { ", sent = { path = '../@sent', type = 'integer' }" } else { "" };
    s.write(
        "feed.toml",
        format!(
            "loose_paths = true\n[tables.product]\nfrom = '/catalog/p'\nmode = 'upsert'\nkey = 'sku'\n\
             partial = \"../@kind = 'delta'\"\n{COLUMNS}{sent} }}\n{keys}\n\
             [tables.tag]\nfrom = '/catalog/p/tag'\nparent = 'product'\n\
             columns = {{ product_id = {{ ref = 'product', at = '..' }}, label = '.' }}"
        ),
    );
}

const SNAPSHOT: &str = "delete_missing = 'hard'\nsnapshot = \"@kind = 'full'\"";
const BOLT: &str = "<p sku='A'><name>Bolt</name><price>10</price><tag>steel</tag><tag>small</tag></p>";
const NUT: &str = "<p sku='B'><name>Nut</name><price>5</price></p>";

fn document(kind: &str, sent: u32, rows: &str) -> String {
    format!(
        "<catalog xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' kind='{kind}' sent='{sent}'>{rows}</catalog>"
    )
}

fn send(s: &Sandbox, kind: &str, sent: u32, rows: &str) -> Outcome {
    load(s, &document(kind, sent, rows))
}

fn products(s: &Sandbox) -> Vec<String> {
    sorted(s, "select sku, name, price from product")
}

fn tags(s: &Sandbox) -> Vec<String> {
    sorted(s, "select label from tag")
}

#[test]
fn partial_row_keeps_what_it_lacks_and_clears_what_is_empty_or_nil() {
    on_each_engine(|s| {
        feed(s, "history = true");
        send(s, "full", 1, &format!("{BOLT}{NUT}")).succeeds();
        let before = s.contents();
        send(s, "delta", 2, "<p sku='A'><price>11</price></p><p sku='B'/><p sku='C'><price>1</price></p>")
            .succeeds()
            .reports("tables.product.updated", 1)
            .reports("tables.product.unchanged", 1);
        assert_eq!(products(s), ["A|Bolt|11", "B|Nut|5", "C|NULL|1"]);
        assert_eq!(tags(s), ["small", "steel"]);
        assert_eq!(sorted(s, "select name, price from product_history where sku = 'A'"), ["Bolt|10", "Bolt|11"]);
        send(s, "delta", 3, "<p sku='A'><price/><tag>zinc</tag></p><p sku='B'><name xsi:nil='true'/></p>").succeeds();
        assert_eq!(products(s), ["A|Bolt|NULL", "B|NULL|5", "C|NULL|1"]);
        assert_eq!(tags(s), ["zinc"]);
        s.run("undo 2 --and-later").succeeds();
        s.assert_contents(&before);
    });
}

#[test]
fn partial_rows_of_one_file_add_up() {
    on_each_engine(|s| {
        feed(s, "");
        send(s, "full", 1, BOLT).succeeds();
        let rows = "<p sku='A'><name>Screw</name><tag>zinc</tag></p><p sku='A'><price>11</price></p>";
        send(s, "delta", 2, rows).succeeds().never_says("duplicateKey");
        assert_eq!(products(s), ["A|Screw|11"]);
        assert_eq!(tags(s), ["zinc"]);
    });
}

#[test]
fn partial_row_in_a_user_table_needs_no_value_that_is_stored() {
    on_each_engine(|s| {
        s.sql(&format!(
            "create table product (id {}, sku varchar(5) unique, name varchar(9) not null, price integer)",
            generated_id(s)
        ));
        s.sql(
            "create table tag (product_id integer, label varchar(9), foreign key (product_id) references product (id))",
        );
        feed(s, "");
        send(s, "full", 1, BOLT).succeeds();
        let rows = "<p sku='A'><price>11</price></p>\n<p sku='C'><price>1</price></p>";
        send(s, "delta", 2, rows).exits(1).reports("files.0.problems.0.line", 2).says("no stored row");
        load_with(s, &document("delta", 2, rows), "--on-error reject-record --record /catalog/p").exits(3);
        assert_eq!(products(s), ["A|Bolt|11"]);
        assert_eq!(tags(s), ["small", "steel"]);
    });
}

#[test]
fn files_of_one_run_give_what_they_give_one_by_one() {
    on_each_engine(|s| {
        feed(s, SNAPSHOT);
        s.write("in/1.xml", document("full", 1, &format!("{BOLT}{NUT}")));
        s.write("in/2.xml", document("delta", 2, "<p sku='A'><price>11</price></p>"));
        s.write("in/3.xml", document("delta", 3, "<p sku='A'><name>Screw</name></p>"));
        s.write("in/4.xml", document("delta", 4, "")).run("load in --feed feed.toml").succeeds();
        assert_eq!(products(s), ["A|Screw|11", "B|Nut|5"]);
        send(s, "full", 5, NUT).succeeds().reports("tables.product.deleted", 1);
        assert_eq!((s.count("product"), s.count("tag")), (1, 0));
    });
}

#[test]
fn late_snapshot_keeps_newer_delta_rows_and_an_older_delta_is_stale() {
    on_each_engine(|s| {
        feed(s, &format!("version = 'sent'\n{SNAPSHOT}"));
        send(s, "full", 1, &format!("{BOLT}{NUT}")).succeeds();
        send(s, "delta", 4, "<p sku='C'><price>1</price></p>").succeeds();
        send(s, "full", 3, BOLT).succeeds();
        assert_eq!(products(s), ["A|Bolt|10", "C|NULL|1"]);
        send(s, "delta", 2, "<p sku='B'><price>6</price></p>").succeeds().reports("tables.product.stale", 1);
        assert_eq!(products(s), ["A|Bolt|10", "C|NULL|1"]);
    });
}

#[test]
fn staged_delta_deletes_nothing_when_it_is_merged_later() {
    on_each_engine(|s| {
        feed(s, SNAPSHOT);
        s.write("1.xml", document("full", 1, &format!("{BOLT}{NUT}")));
        s.write("2.xml", document("delta", 2, "<p sku='A'><price>11</price></p>"));
        s.run("stage 1.xml 2.xml --feed feed.toml").succeeds();
        s.run("merge").succeeds();
        assert_eq!(products(s), ["A|Bolt|11", "B|Nut|5"]);
    });
}

#[test]
fn expression_is_kept_unless_the_row_mentions_its_own_paths() {
    let s = &Sandbox::sqlite();
    let columns = "columns = { sku = '@sku', label = \"concat(@sku, '-', name)\", unit = '(unit, ../@unit)[1]', area = 'x * y', x = 'x' }";
    s.write(
        "feed.toml",
        format!("[tables.p]\nfrom = '/c/p'\nmode = 'upsert'\nkey = 'sku'\npartial = '../@delta'\n{columns}"),
    );
    load(s, "<c unit='kg'><p sku='A'><name>Bolt</name><unit>g</unit><x>2</x><y>3</y></p></c>").succeeds();
    load(s, "<c unit='kg' delta=''><p sku='A'><x>4</x></p></c>").succeeds();
    assert_eq!(s.rows("select label, unit, area, x from p"), ["A-Bolt|g|6|4"]);
    load(s, "<c delta=''><p sku='A'><name>Pin</name><unit>t</unit><x>4</x><y>5</y></p></c>").succeeds();
    assert_eq!(s.rows("select label, unit, area, x from p"), ["A-Pin|t|20|4"]);
}

#[test]
fn default_of_the_xsd_changes_nothing_and_a_nil_parent_clears() {
    let s = &Sandbox::sqlite();
    let xsd = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="p"><xs:complexType><xs:sequence>
        <xs:element name="size" minOccurs="0" nillable="true"><xs:complexType><xs:sequence><xs:element name="w" type="xs:int"/>
        </xs:sequence></xs:complexType></xs:element></xs:sequence><xs:attribute name="sku"/><xs:attribute name="note"/>
        <xs:attribute name="delta"/><xs:attribute name="unit" type="xs:string" default="kg"/></xs:complexType></xs:element></xs:schema>"#;
    s.write("p.xsd", xsd)
        .write("feed.toml", "xsd = 'p.xsd'\n[tables.p]\nfrom = '/p'\nmode = 'upsert'\nkey = 'sku'\npartial = '@delta'");
    load(s, "<p sku='A' unit='g' note='x'><size><w>3</w></size></p>").succeeds();
    load(s, "<p sku='A' delta='1' note=''/>").succeeds();
    assert_eq!(s.rows("select unit, size_w, note from p"), ["g|3|"]);
    load(s, "<p sku='A' delta='1' xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'><size xsi:nil='true'/></p>")
        .succeeds();
    assert_eq!(s.rows("select unit, size_w from p"), ["g|NULL"]);
}
