//! Where the name of a file or a member identifies rows, equal content under another name is no repeat.

use std::fs;

use crate::harness::{Sandbox, on_each_engine, pack};

const XML: &str = "<r><i k='1' n='1'/></r>";

fn feed(meta: &str, keys: &str) -> String {
    format!("[tables.t]\nfrom = '/r/i'\n{keys}\ncolumns = {{ shop = {{ meta = '{meta}' }}, k = '@k' }}")
}

const KEYED: &str = "mode = 'upsert'\nkey = ['shop', 'k']";

#[test]
fn equal_member_is_a_repeat_only_under_the_same_name() {
    on_each_engine(|s| {
        s.write("feed.toml", format!("repeats = 'skip'\n{}", feed("member", KEYED)));
        for (index, member) in ["north.xml", "south.xml", "north.xml"].into_iter().enumerate() {
            s.write(&format!("in/{index}.zip"), pack::zip(&[(member, XML)]));
        }
        for command in ["convert in --out out", "load in"] {
            let outcome = s.run(&format!("{command} --feed feed.toml --json"));
            outcome.succeeds().reports("tables.t.inserted", 2).reports("files.2.status", "skipped");
        }
        assert_eq!(s.rows("select shop from t order by 1"), ["north.xml", "south.xml"]);
    });
}

#[test]
fn equal_file_under_another_name_is_a_repeat_unless_the_name_identifies_rows() {
    for (keys, rows) in [(KEYED, 2), ("mode = 'replace'\nscope = 'shop'", 2), ("mode = 'dimension'", 2), ("", 1)] {
        let s = &Sandbox::sqlite();
        s.write("feed.toml", feed("file_name", keys)).write("in/north.xml", XML).write("in/south.xml", XML);
        s.run("load in --feed feed.toml").succeeds();
        s.run("load in --feed feed.toml").succeeds().says("2 skipped");
        assert_eq!(s.count("t"), rows, "{keys}");
    }
}

#[test]
fn file_that_the_ledger_knows_by_its_content_alone_is_still_known() {
    let s = &Sandbox::sqlite();
    let xml = "<r><i k='1'/><i/></r>";
    s.write("feed.toml", format!("record = '/r/i'\non_error = 'reject-record'\n{}", feed("file_name", KEYED)));
    s.write("north.xml", xml).run("load north.xml --feed feed.toml").exits(3);
    s.write("plain.xml", xml).run("load plain.xml --name plain --prefix plain_").succeeds();
    s.sql("update xmlstage_loads set content_hash = (select content_hash from xmlstage_loads where id = 2)");

    s.run("load north.xml --feed feed.toml").succeeds().says("1 skipped");
    s.run("load north.xml --feed feed.toml --retry-rejects").exits(3);
    fs::copy(s.path("north.xml"), s.path("south.xml")).unwrap();
    s.run("load south.xml --feed feed.toml").exits(3);
    assert_eq!(s.count("t"), 2);
}
