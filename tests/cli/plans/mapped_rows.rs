//! A written plan is evaluated while the file is read, and its rows wait in staging for the merge.

use super::{item_feed, list, load_with, sorted};
use crate::harness::{Sandbox, on_each_engine};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', v = '@v' }";

#[test]
fn mapped_staging_makes_no_element_tables_and_needs_no_file_to_merge() {
    on_each_engine(|s| {
        item_feed(s, UPSERT);
        s.write("a.xml", list(&["k='a' v='1'", "k='b' v='2'"]));
        s.run("stage a.xml --feed feed.toml --staging mapped --json").succeeds().reports("files.0.staged_rows", 2);
        std::fs::remove_file(s.path("a.xml")).unwrap();
        s.run("merge --json").succeeds().reports("tables.item.inserted", 2);
        assert_eq!(s.tables(), ["item"]);
    });
}

#[test]
fn feed_may_change_between_the_two_kinds_of_staging() {
    on_each_engine(|s| {
        item_feed(s, UPSERT);
        for (version, staging) in ["mapped", "all", "mapped"].iter().enumerate() {
            s.write("a.xml", list(&[&format!("k='a' v='{version}'"), &format!("k='{version}'")]));
            s.run(&format!("stage a.xml --feed feed.toml --staging {staging}")).succeeds();
        }
        assert_eq!(s.count("stg_item"), 2);
        s.run("merge").succeeds();
        assert_eq!(sorted(s, "select k, v from item"), ["0|NULL", "1|NULL", "2|NULL", "a|2"]);
    });
}

#[test]
fn mapped_staging_is_refused_with_no_tables() {
    Sandbox::sqlite().write("a.xml", "<a/>").run("load a.xml --staging mapped").exits(2).says("[tables]");
}

#[test]
fn load_that_has_lost_its_mapped_rows_fails_even_if_its_elements_are_staged() {
    on_each_engine(|s| {
        item_feed(s, UPSERT);
        for staging in ["mapped", "all"] {
            s.write("a.xml", list(&[&format!("k='{staging}'")]));
            s.run(&format!("stage a.xml --feed feed.toml --staging {staging}")).succeeds();
            s.sql("delete from xmlstage_mapped_1").run("merge").exits(1).says("not all are there");
        }
        assert_eq!(s.count("item"), 0);
    });
}

#[test]
fn elements_of_the_first_release_are_replayed_after_a_later_file_has_given_one_a_table() {
    on_each_engine(|s| {
        item_feed(s, "columns = { k = '@k', tag = 'tag[1]' }");
        s.write("1.xml", "<list><item k='a'><tag>x</tag></item><item k='b'/></list>");
        s.write("2.xml", "<list><item k='c'><tag>y</tag><tag>z</tag></item></list>");
        s.run("stage 1.xml --feed feed.toml").succeeds();
        s.run("stage 2.xml --feed feed.toml").succeeds();
        s.sql("update xmlstage_loads set started_at = '2020-01-01 00:00:00'");
        s.sql("delete from xmlstage_mapped_1").run("merge").succeeds();
        assert_eq!(sorted(s, "select k, tag from item"), ["a|x", "b|NULL", "c|y"]);
    });
}

#[test]
fn rows_that_wait_for_a_trailer_outgrow_memory() {
    let s = &Sandbox::sqlite();
    item_feed(s, "columns = { k = '@k', v = '@v', total = '../trailer/@total' }");
    let filler = "v".repeat(2000);
    let items: String = (0..20_000).map(|k| format!("<item k='{k}' v='{k}{filler}'/>")).collect();
    load_with(s, &format!("<list>{items}<trailer total='7'/></list>"), "--staging mapped").succeeds();
    assert_eq!(
        s.rows(&format!("select count(distinct k) from item where total = '7' and v = k || '{filler}'")),
        ["20000"]
    );
}
