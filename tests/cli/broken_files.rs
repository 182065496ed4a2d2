//! A file that is not well-formed, or not valid, loads nothing and says where it broke.

use crate::harness::xsd::{items, list_of};
use crate::harness::{Sandbox, on_each_engine, sample};

#[test]
fn broken_file_is_marked_failed_and_the_others_load() {
    on_each_engine(|s| {
        s.write("1.xml", r#"<r><e n="1"/></r>"#).write("2.xml", r#"<r><e n="2"/><late n="2"/>"#).write("3.xml", "");
        s.write("4.xml", r#"<r><e n="4"/></r>"#)
            .run("load 1.xml 2.xml 3.xml 4.xml")
            .exits(1)
            .says("cut off")
            .says("empty");
        assert_eq!(
            s.rows("select file_name, status from xmlstage_loads order by id"),
            ["1.xml|loaded", "2.xml|failed", "3.xml|failed", "4.xml|loaded"]
        );
        assert_eq!(s.rows("select n from e order by n"), ["1", "4"]);
        assert_eq!(s.main_tables(), ["e", "r"]);
    });
}

#[test]
fn fault_at_the_end_of_a_long_file_leaves_no_staged_row() {
    on_each_engine(|s| {
        let mut contents = vec!["<v>1</v>"; 20_000];
        contents.push("<v>x</v>");
        s.write("a.xsd", list_of(&[("v", "int")])).write("a.xml", items(&contents));
        s.run("load a.xml --xsd a.xsd --json").exits(1).finds(&["20001 /list/item/v type"]);
        assert_eq!((s.count("stg_item"), s.count("item")), (0, 0));
    });
}

#[test]
fn malformed_file_has_one_problem_on_the_line_of_the_fault() {
    let s = Sandbox::sqlite();
    for fault in
        ["<a>R&D</a>", "<a></b>", "<a x=1/>", "<a x='1' x='2'/>", "<p:a/>", "&nbsp;", "\u{1}", "1 < 2", "</r><r>"]
    {
        let run = s.write("a.xml", format!("<r>\n<ok/>\n{fault}\n</r>")).run("load a.xml --json");
        run.exits(1).reports("files.0.problem_count", 1).reports("files.0.problems.0.line", 3).says("a.xml:3:");
    }
}

#[test]
fn file_that_is_not_xml_is_refused() {
    let s = Sandbox::sqlite();
    let contents: [&[u8]; 5] = [b"{\"a\": 1}", b"\0\0\0\0", b"\x1f\x8b\x08\0cut", b"PK\x03\x04cut", b"<!-- only -->"];
    for content in contents {
        s.write("a.xml", content).run("load a.xml --json").exits(1).reports("files.0.status", "failed");
    }
    assert!(s.tables().is_empty());
}

#[test]
fn each_fault_is_one_problem_with_its_line_and_path() {
    let s = Sandbox::sqlite();
    let faults = [
        ("2026-05-04T09:15:00+02:00", "yesterday"),
        ("<quantity>2</quantity>", ""),
        (r#"code="C-200""#, r#"code="C-20000000000""#),
        ("<country>GB", "<country>gb"),
        (r#" currency="GBP""#, ""),
        ("<note>", "<gift><wrap/></gift><note>"),
    ];
    let broken = faults.iter().fold(sample("samples/orders/day1.xml"), |text, (from, to)| text.replace(from, to));
    s.with_samples().write("a.xml", broken).run("check a.xml --xsd orders.xsd --json").exits(1).finds(&[
        "4 /orders/order/@placed type",
        "11 /orders/order/lines/line minOccurs",
        "16 /orders/order/customer/@code maxLength",
        "17 /orders/order/shipTo/country pattern",
        "19 /orders/order/lines/line/price/@currency required",
        "27 /orders/order/gift unknown",
    ]);
}

#[test]
fn all_problems_are_counted_and_the_first_100_listed() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("v", "int")])).write("a.xml", items(&["<v>x</v>"; 130]));
    let run = s.run("load a.xml --xsd a.xsd --json");
    run.exits(1).reports("files.0.problem_count", 130).reports("files.0.problems.99.line", 100).says("130 problems");
    run.says("a.xml:1:").says("130 times, also in lines 2, 3").never_says("a.xml:2:");
    assert_eq!(run.json()["files"][0]["problems"].as_array().unwrap().len(), 100);
}

#[test]
fn few_like_problems_each_show_their_value() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("v", "int")])).write("a.xml", items(&["<v>one</v>", "<v>two</v>", "<v>three</v>"]));
    s.run("check a.xml --xsd a.xsd").exits(1).says("\"one\"").says("\"two\"").says("\"three\"").never_says("in all");
}

#[test]
fn control_characters_of_a_value_do_not_reach_the_terminal() {
    let s = Sandbox::sqlite();
    s.write("a.xsd", list_of(&[("v", "int")])).write("a.xml", items(&["<v>&#x9b;2J</v>"]));
    s.run("check a.xml --xsd a.xsd --json").exits(1).says("2J").never_says("\u{9b}");
}

#[test]
fn root_that_the_xsd_does_not_declare_is_named() {
    Sandbox::sqlite().with_samples().run("load staff.xml --xsd orders.xsd").exits(1).says("<staff>").says("orders");
}
