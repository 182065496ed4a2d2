//! `diff`, and the counts in `status`.

use super::{SNAPSHOT, changes, load_items};
use crate::harness::{Sandbox, on_each_engine};
use crate::plans::{item_feed, list, load};

#[test]
fn children_are_named_by_their_parents_and_a_load_shows_its_own_values_after_later_ones() {
    on_each_engine(|s| {
        let parts = "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'\ncolumns = { p = { path = '.', type = 'decimal(8,2)' } }";
        item_feed(s, &format!("{SNAPSHOT}{parts}"));
        load(s, "<list><item k='a' n='1'><part>1.50</part></item><item k='b'><part>2</part></item></list>").succeeds();
        load(s, "<list><item k='a' n='2'><part>150</part></item><item k='c' n='3'/><item k='d'/></list>").succeeds();
        let expected = [
            "item insert {k:c} null {k:c,n:3}",
            "item insert {k:d} null {k:d,n:null}",
            "item update {k:a} {k:a,n:1} {k:a,n:2}",
            "item delete {k:b} {k:b,n:null} null",
            "part update {_pos:1,item.k:a} {p:1.5} {p:150}",
            "part delete {_pos:1,item.k:b} {p:2} null",
        ];
        assert_eq!(changes(s.run("diff --json").succeeds()), expected);
        s.run("diff").succeeds().says("~ k=\"a\": n 1 -> 2").says("- item.k=\"b\" _pos=1: p \"2\"").says("6 changes");
        load_items(s, "a7 c7", "").succeeds();
        assert_eq!(changes(s.run("diff 2 --json").succeeds()), expected);
    });
}

#[test]
fn limit_leaves_room_for_each_kind_of_change() {
    let s = &Sandbox::sqlite();
    item_feed(s, SNAPSHOT);
    load_items(s, "a1 b1", "").succeeds();
    load_items(s, "a2 c1 d1 e1 f1", "").succeeds();
    let diff = s.run("diff --limit 3 --json");
    diff.reports("change_count", 6).reports("changes.1.action", "update").reports("changes.2.action", "delete");
    s.run("diff --limit 0").succeeds().says("0 of 6 changes; --limit shows more");
    s.run("status").succeeds().says("inserted  updated  deleted");
}

#[test]
fn default_tables_show_their_new_rows_and_text_stays_text() {
    let s = &Sandbox::sqlite();
    s.run("diff").exits(2).says("no load is in the main tables");
    s.write("a.xml", list(&["k='one&#10;two&#x202E;'"])).run("load a.xml").succeeds();
    s.run("diff").succeeds().says(r#"k "one\ntwo\u{202e}""#);
    s.run("diff 1 --json").reports("changes.1.table", "item").reports("changes.1.new.k", "one\ntwo\u{202E}");
}
