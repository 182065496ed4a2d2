//! `reject-record` sets a bad record aside whole and loads the rest.

use crate::harness::{Sandbox, on_each_engine, sample};

const LOAD: &str = "load a.xml --xsd orders.xsd --on-error reject-record --record /orders/order --json";

fn day1_with(s: &Sandbox, from: &str, to: &str) -> String {
    let text = sample("samples/orders/day1.xml").replace(from, to);
    s.with_samples().write("a.xml", &text);
    text
}

#[test]
fn record_is_set_aside_with_all_below_it_and_its_xml() {
    on_each_engine(|s| {
        let text = day1_with(s, "14.90", "14,90");
        s.run(LOAD).exits(3).reports("files.0.status", "loaded").reports("files.0.rejected_records", 1);
        assert_eq!(s.rows(r#"select number from "order" order by 1"#), ["A-1002", "A-1003"]);
        assert_eq!(s.rows("select sku from stg_line order by 1"), ["ROPE-20M", "VICE-125"]);
        let record = &text[text.find("<order ").unwrap()..text.find("</order>").unwrap() + "</order>".len()];
        assert_eq!(s.rows("select load_id, ordinal, record_xml from xmlstage_rejects"), [format!("1|1|{record}")]);
    });
}

#[test]
fn rejects_shows_each_record_with_its_reason() {
    on_each_engine(|s| {
        day1_with(s, "<country>DE", "<country>de");
        s.run(LOAD).exits(3).reports("files.0.rejected_records", 2);
        s.run("rejects").succeeds().says("load 1, record 3: a.xml:").says("country").says("2 records set aside");
        s.run("rejects --json --limit 1").succeeds().reports("count", 2).reports("rejects.0.ordinal", 1);
        s.run("rejects --json --load 2").succeeds().reports("count", 0);
    });
}

#[test]
fn record_larger_than_a_batch_leaves_no_row_behind() {
    on_each_engine(|s| {
        let line = r#"<line no="9"><sku>X</sku><quantity>1</quantity><price currency="EUR">1</price></line>"#;
        day1_with(s, r#"<line no="2">"#, &format!(r#"{}<line no="two">"#, line.repeat(12_000)));
        s.run(LOAD).exits(3);
        assert_eq!((s.count("stg_line"), s.count("line")), (2, 2));
    });
}

#[test]
fn problem_outside_any_record_fails_the_file() {
    on_each_engine(|s| {
        let text = day1_with(s, "14.90", "14,90");
        for broken in [text.replace(r#" vendor="FERROVANE""#, ""), text.replace("</orders>", "")] {
            s.write("a.xml", broken).run(LOAD).exits(1).reports("files.0.status", "failed");
        }
        assert_eq!(s.count("order"), 0);
        assert_eq!(s.rows("select count(*) from xmlstage_rejects"), ["0"]);
    });
}

#[test]
fn refused_file_outranks_a_rejected_record() {
    let s = Sandbox::sqlite();
    day1_with(&s, "14.90", "14,90");
    s.write("cut.xml", "<orders>").run(&format!("{LOAD} cut.xml")).exits(1).reports("files.0.rejected_records", 1);
}

#[test]
fn record_path_that_the_xsd_lacks_is_wrong_usage() {
    let s = Sandbox::sqlite();
    s.with_samples();
    s.run("load day1.xml --xsd orders.xsd --on-error reject-record --record /orders/ordre").exits(2).says("ordre");
}
