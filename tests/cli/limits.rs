//! Input past a limit is refused by name, and leaves the stored model as it was.

use crate::harness::{Sandbox, on_each_engine};

fn nested(levels: usize) -> String {
    format!("{}x{}", "<n>".repeat(levels), "</n>".repeat(levels))
}

/// `content` stands in a root that also brings a new attribute, which must not be remembered.
#[track_caller]
fn assert_refused(s: &Sandbox, doctype: &str, content: &str, flags: &str, named: &str) {
    s.write("good.xml", "<r a='1'/>").run("load good.xml").succeeds();
    let model = || (s.rows("select content from xmlstage_catalog order by piece"), s.tables(), s.columns("stg_r"));
    let before = model();
    let run = s.write("a.xml", format!("{doctype}<r b='2'>{content}</r>")).run(&format!("load a.xml --json {flags}"));
    run.exits(1).reports("files.0.problems.0.rule", "limit").says(named);
    assert!(run.json()["files"][0]["problems"][0]["message"].as_str().unwrap().contains("limit"), "{run}");
    assert_eq!(model(), before);
}

#[test]
fn nesting_stops_at_256_levels_unless_raised() {
    on_each_engine(|s| {
        assert_refused(s, "", &nested(256), "", "--max-depth");
        s.run("load a.xml --max-depth 257").succeeds();
        s.write("b.xml", format!("<r>{}</r>", nested(255))).run("load b.xml").succeeds();
    });
}

#[test]
fn value_stops_at_64_mib() {
    assert_refused(&Sandbox::sqlite(), "", &format!("<v>{}</v>", "x".repeat((64 << 20) + 1)), "", "64 MiB");
}

#[test]
fn value_limit_holds_for_attributes_cdata_and_text_in_pieces() {
    let (s, half) = (Sandbox::sqlite(), "x".repeat(1 << 19));
    for content in [
        format!("<v a='{half}{half}x'/>"),
        format!("<v><![CDATA[{half}{half}x]]></v>"),
        format!("<v>{half}&amp;{half}</v>"),
    ] {
        assert_refused(&s, "", &content, "--max-value-mib 1", "--max-value-mib");
    }
    s.write("b.xml", format!("<r><v>{half}{half}</v></r>")).run("load b.xml --max-value-mib 1").succeeds();
}

#[test]
fn entity_expansion_is_bounded() {
    let levels: String = (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
    let doctype = format!("<!DOCTYPE r [<!ENTITY e0 '{}'>{levels}]>", "x".repeat(1000));
    for content in ["&e9;", "<v a='&e9;'/>"] {
        assert_refused(&Sandbox::sqlite(), &doctype, content, "", "--max-entity-mib");
    }
}

#[test]
fn entity_that_refers_to_itself_is_refused() {
    assert_refused(&Sandbox::sqlite(), "<!DOCTYPE r [<!ENTITY a '&b;'><!ENTITY b '&a;'>]>", "&a;", "", "itself");
}

#[test]
fn feed_stops_at_2000_tables() {
    let tables: String = (0..2000).map(|n| format!("<t{n} a='1'/>")).collect();
    on_each_engine(|s| assert_refused(s, "", &tables, "", "2000 tables"));
}

#[test]
fn table_limit_counts_the_tables_of_earlier_files() {
    let s = Sandbox::sqlite();
    s.write("old.xml", "<r><x a='1'/><y a='1'/></r>").run("load old.xml --max-tables 3").succeeds();
    assert_refused(&s, "", "<z a='1'/>", "--max-tables 3", "--max-tables");
}

#[test]
fn element_type_stops_at_1500_columns_unless_raised() {
    let columns: String = (0..1501).map(|n| format!("<c{n}>1</c{n}>")).collect();
    let s = Sandbox::sqlite();
    assert_refused(&s, "", &format!("<e>{columns}</e>"), "", "1500 columns");
    s.run("load a.xml --max-columns 1600").succeeds();
    assert_eq!(s.rows("select c1500 from e"), ["1"]);
}
