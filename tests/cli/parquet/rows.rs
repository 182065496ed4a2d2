//! What `convert` writes.

use std::collections::BTreeMap;

use arrow_schema::{DataType, TimeUnit};

use super::{names_in, rows, schema, select, type_of};
use crate::harness::{Sandbox, pack, sample, xsd};

const PLAN: &str = "xsd = 'orders.xsd'
[tables.address]
from = ['/orders/order/shipTo', '/orders/order/billTo']
mode = 'dimension'
[tables.sale]
from = '/orders/order'
mode = 'upsert'
key = 'number'
columns = { number = '@number', ship_to = { ref = 'address', at = 'shipTo' } }
[tables.line]
from = '/orders/order/lines/line'
parent = 'sale'
";

/// Shows that the tables, their columns, their rows and the links to their parents are those of a load.
#[track_caller]
fn assert_as_loaded(s: &Sandbox, arguments: &str) {
    s.run(&format!("load {arguments}")).succeeds();
    s.run("export --out loaded").succeeds();
    s.run(&format!("convert {arguments} --out converted")).succeeds();
    assert_eq!(names_in(s, "converted"), names_in(s, "loaded"));
    assert_eq!(rows_with_ancestors(s, "converted"), rows_with_ancestors(s, "loaded"));
}

/// Every row without its ids and its checksum, followed by its ancestors. No two tables of a feed share an id.
fn rows_with_ancestors(s: &Sandbox, folder: &str) -> Vec<String> {
    let mut by_id = BTreeMap::new();
    for table in s.main_tables() {
        for mut row in rows(s, &format!("{folder}/{table}")) {
            row.remove("_hash");
            let [id, parent] =
                ["_id", "_parent_id"].map(|name| row.remove(name).map(|id| (row["_load_id"].clone(), id)));
            assert!(by_id.insert(id.unwrap(), (format!("{table} {row:?}"), parent)).is_none());
        }
    }
    let lineage = |row| {
        let ancestors =
            std::iter::successors(Some(row), |(_, parent): &&(String, Option<_>)| Some(&by_id[parent.as_ref()?]));
        ancestors.map(|(text, _)| text.as_str()).collect::<Vec<&str>>().join(" in ")
    };
    let mut all: Vec<String> = by_id.values().map(lineage).collect();
    all.sort();
    all
}

#[test]
fn default_tables_are_those_of_a_load() {
    assert_as_loaded(Sandbox::sqlite().with_samples(), "day1.xml day2.xml --xsd orders.xsd --lineage");
    assert_as_loaded(Sandbox::sqlite().with_samples(), "staff.xml --xsd staff.xsd");
    assert_as_loaded(Sandbox::sqlite().with_samples(), "day1.xml staff.xml day2.xml --infer");
}

#[test]
fn layout_grows_file_by_file_with_no_xsd() {
    for flags in ["", "--infer"] {
        let s = Sandbox::sqlite();
        s.write("in/1.xml", "<r><a n='1'><b>x</b></a></r>");
        s.write("in/2.xml", "<r><a n='two'><b>y</b><b>z</b><c>one <i>two</i> three</c></a><a>stray<b/></a></r>");
        s.write("in/3.xml.gz", pack::gzip("<r><a><c>plain</c><d><e>1.50</e></d></a></r>"));
        assert_as_loaded(&s, &format!("in {flags}"));
    }
}

#[test]
fn types_are_exact_and_each_field_has_its_path() {
    let s = Sandbox::sqlite();
    let fields = [
        ("a", "decimal totalDigits=5 fractionDigits=2"),
        ("b", "decimal"),
        ("c", "integer"),
        ("d", "date"),
        ("e", "dateTime"),
    ];
    s.write("a.xsd", xsd::list_of(&fields));
    let item = "<a>-1.5</a><b>0.000000000000000001</b><c>12345678901234567890123</c><d>1500-03-01</d><e>2026-05-04T09:15:00.000001+02:00</e>";
    s.write("a.xml", xsd::items(&[item])).run("convert a.xml --xsd a.xsd --out out").succeeds();
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|column| type_of(&s, "out/item", column)),
        [
            DataType::Decimal128(7, 2),
            DataType::Decimal128(38, 18),
            DataType::Decimal128(38, 0),
            DataType::Date32,
            DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        ]
    );
    assert_eq!(select(&s, "out/item", "a d e"), ["-1.50|1500-03-01|2026-05-04T07:15:00.000001Z"]);
    assert_eq!(schema(&s, "out/item").field_with_name("a").unwrap().metadata()["xml_path"], "/list/item/a");

    s.write("b.xml", xsd::items(&["<b>1</b>", "<b>0.0000000000000000001</b>"]));
    let outcome = s.run("convert b.xml --xsd a.xsd --out other --json");
    outcome.exits(1).reports("files.0.problems.0.line", 2).reports("files.0.problems.0.path", "/list/item/b");
}

#[test]
fn failed_file_leaves_no_rows_and_a_repeat_is_skipped() {
    let s = Sandbox::sqlite();
    let day2 = sample("samples/orders/day2.xml");
    s.with_samples().write("bad.xml", day2.replace("</orders>", "<bogus/></orders>")).write("again.xml", &day2);
    s.run("convert bad.xml day2.xml again.xml --xsd orders.xsd --out out").exits(1).says("bad.xml:");
    assert_eq!(
        select(&s, "out/_files", "load_id name status"),
        ["1|bad.xml|failed", "2|day2.xml|loaded", "NULL|again.xml|skipped"]
    );
    assert_eq!(select(&s, "out/order", "_load_id"), ["2", "2", "2"]);
}

#[test]
fn record_that_is_set_aside_takes_its_children_and_dimensions_along() {
    for flags in ["--xsd orders.xsd", "--feed feed.toml"] {
        let s = Sandbox::sqlite();
        s.with_samples()
            .write("feed.toml", PLAN)
            .write("a.xml", sample("samples/orders/day1.xml").replace("22.50", "dear"));
        s.run(&format!("convert a.xml {flags} --out out --record /orders/order --on-error reject-record")).exits(3);
        assert_eq!(select(&s, "out/_rejects", "load_id ordinal"), ["1|2"]);
        assert!(!select(&s, "out/line", "sku").contains(&"ROPE-20M".to_owned()));
        if flags.contains("feed") {
            assert_eq!(select(&s, "out/address", "city"), ["Köln", "Dresden"]);
        }
    }
}

#[test]
fn as_delivered_gives_every_row_and_each_dimension_row_once() {
    let s = Sandbox::sqlite();
    s.with_samples().write("feed.toml", PLAN);
    s.run("convert day1.xml day2.xml --feed feed.toml --out both --as-delivered").succeeds();
    assert_eq!(select(&s, "both/sale", "number").len(), 6);
    assert_eq!(select(&s, "both/address", "city"), ["Köln", "Leeds", "Dresden"]);
    let (addresses, sales) = (select(&s, "both/address", "_id"), select(&s, "both/sale", "_id"));
    assert_eq!(select(&s, "both/sale", "ship_to")[..3], addresses);
    assert_eq!(
        select(&s, "both/line", "_parent_id _pos")[..3],
        [(0, 1), (0, 2), (1, 1)].map(|(sale, place)| format!("{}|{place}", sales[sale]))
    );

    s.run("convert day2.xml --feed feed.toml --out second").succeeds();
    assert!(select(&s, "second/address", "_id").iter().all(|id| addresses.contains(id)));
    s.run("load day1.xml --feed feed.toml").succeeds();
    s.run("export --out loaded").succeeds();
    assert_eq!(select(&s, "loaded/address", "_hash city"), select(&s, "both/address", "_hash city"));
}

#[test]
fn lookup_is_refused_with_its_place() {
    let s = Sandbox::sqlite();
    s.with_samples().write(
        "feed.toml",
        sample("samples/orders/feed.toml").replace("../../schemas/", "").replace("lookup = \"", "lookup = \"other_"),
    );
    s.run("convert day1.xml --feed feed.toml --out out").exits(2).says("feed.toml:").says("a lookup needs a database");
    assert!(!s.path("out").exists());
}

#[test]
fn snapshot_may_return_to_an_earlier_state() {
    let s = Sandbox::sqlite();
    s.write("feed.toml", "[tables.a]\nfrom = '/a'\nmode = 'replace'");
    for (number, state) in [1, 2, 1, 1].iter().enumerate() {
        s.write(&format!("in/{number}.xml"), format!("<a n='{state}'/>"));
    }
    s.run("convert in --feed feed.toml --out out").succeeds();
    assert_eq!(select(&s, "out/a", "_load_id n"), ["3|1"]);
    s.run("convert in --feed feed.toml --out all --as-delivered").succeeds();
    assert_eq!(select(&s, "all/a", "_load_id n"), ["1|1", "2|2", "3|1"]);
}

#[test]
fn inferred_column_of_a_written_plan_stays_when_its_element_repeats() {
    let s = Sandbox::sqlite();
    s.write("1.xml", "<r><i><a>1</a></i><i><a>2</a></i></r>").write("2.xml", "<r><i><a>3</a><a>4</a></i></r>");
    assert_as_loaded(s.write("feed.toml", "[tables.i]\nfrom = '/r/i'"), "1.xml 2.xml --feed feed.toml --infer");
}
