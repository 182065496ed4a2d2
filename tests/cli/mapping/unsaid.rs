//! What a load leaves out is said: records that no table takes, unmapped values, and all bad values of a record.

use serde_json::Value;

use super::load;
use crate::harness::{Sandbox, on_each_engine};

const FEED: &str = "loose_paths = true
    [tables.t]
    from = '/r/group/i[@k]'
    mode = 'upsert'
    key = 'k'
    columns = { k = '@k', vendor = '/r/@vendor' }
    deletes = { from = '/r/gone', key = { k = '@k' } }";

#[test]
fn file_of_records_that_no_table_takes_fails_in_every_command() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", FEED).write("a.xml", "<r>\n<article><tag/><tag/></article>\n<article/></r>");
    for command in ["check", "convert --out out", "stage", "load", "load --unmapped ignore"] {
        s.run(&format!("{command} a.xml --feed feed.toml --json")).exits(1).finds(&["3 /r/article unmapped"]);
    }
}

#[test]
fn file_with_no_rows_loads_if_the_feed_accounts_for_what_repeats() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", FEED);
    for (content, flags, status) in [
        ("<head/>", "", 0),
        ("<group/><group><name/></group>", "", 0),
        ("<group><i><a/><a/></i><i/></group>", "", 0),
        ("<x/><x/><gone k='1'/>", "", 0),
        ("<x/><x/><group><i k='1'/></group>", "", 0),
        ("<x/><x/><group><i/></group>", "", 0),
        ("<x/><x/><group/>", "", 1),
        ("<head><x/><x/></head>", "--ignore /r/head", 0),
        ("<x a='1'/><x a='1'/>", "--ignore /r/x[@a='1']", 0),
        ("<x a='2'/><x a='2'/>", "--ignore /r/x[@a='1']", 1),
        ("<group><j/><j/></group>", "", 1),
    ] {
        s.write("a.xml", format!("<r>{content}</r>"))
            .run(&format!("check a.xml --feed feed.toml {flags}"))
            .exits(status);
    }
}

#[test]
fn snapshot_of_renamed_records_deletes_nothing() {
    on_each_engine(|s| {
        let table = "from = '/r/i'\nmode = 'replace'\nscope = 'v'\ncolumns = { k = '@k', v = '../@v' }";
        load(s.write("feed.toml", format!("[tables.t]\n{table}")), "<r v='A'><i k='1'/></r>").succeeds();
        s.write("a.xml", "<r v='A'><item k='1'/><item k='2'/></r>");
        s.run("load a.xml --feed feed.toml --allow-mass-delete").exits(1).says("/r/item");
        assert_eq!(s.count("t"), 1);
    });
}

#[test]
fn threads_find_the_same_repeated_element() {
    let s = &Sandbox::sqlite();
    let groups = "<group/>\n".repeat(200);
    s.write("feed.toml", FEED).write("a.xml", format!("<r>{groups}<x/>\n{groups}<x/>\n{groups}</r>"));
    let check = "check a.xml --feed feed.toml --json --threads 3";
    s.run_with(check, |command| command.env("XMLSTAGE_PIECE_BYTES", "64")).exits(1).finds(&["402 /r/x unmapped"]);
    s.write("a.xml", format!("<r><x/><x/>\n{groups}<group><i/></group>\n{groups}</r>"));
    s.run_with(check, |command| command.env("XMLSTAGE_PIECE_BYTES", "64")).succeeds();
}

#[test]
fn unmapped_values_are_a_warning_of_their_file_and_are_logged_once() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", FEED).write("in/1.xml", "<r>\n<a b='1'>2</a></r>").write("in/2.xml", "<r/>");
    for command in ["check", "convert --out out", "load"] {
        let outcome = s.run(&format!("{command} in --feed feed.toml --json"));
        outcome.succeeds().reports("files.0.warnings.0.rule", "unmapped").reports("files.0.warnings.0.line", 2);
        outcome.reports("files.0.warnings.0.count", 2).reports("files.1.warnings", Value::Array(Vec::new()));
        assert_eq!(outcome.stderr.matches("values are unmapped").count(), 1);
    }
    let outcome = s.run("check in --feed feed.toml --json --unmapped ignore");
    outcome.reports("files.0.warnings", Value::Array(Vec::new()));
}

#[test]
fn load_names_each_bad_value_of_a_rejected_record_once_as_check_does() {
    let number = "{ path = '@n', type = 'integer' }";
    let feed = format!(
        "record = '/r/o'\non_error = 'reject-record'\n\
         tables.o = {{ from = '/r/o', mode = 'upsert', key = 'k', columns = {{ k = '@k', n = {number} }} }}\n\
         tables.c = {{ from = '/r/o/c', parent = 'o', columns = {{ n = {number} }}, require.plain = 'not(@odd)' }}"
    );
    let xml = "<r><o k='1' n='a'>\n<c n='b'/>\n<c n='1'/><c n='c'/><c n='c'/></o>
        <o k='2' n='2'><c n='2'/></o>\n<o k='3' n='3'><c n='d'/>\n<c n='4' odd=''/></o></r>";
    on_each_engine(|s| {
        let loaded = load(s.write("feed.toml", &feed), xml);
        loaded.exits(3).reports("files.0.problem_count", 6).reports("files.0.rejected_records", 2);
        let checked = s.run("check a.xml --feed feed.toml --json").json();
        loaded.reports("files.0.problems", checked["files"][0]["problems"].clone());
        assert_eq!(s.rows("select n from c"), ["2"]);
    });
}
