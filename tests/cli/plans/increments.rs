//! Watermarks, the guards on deletion, returning snapshots, and records that the merge sets aside.

use super::{item_feed, list, load, load_with, sorted};
use crate::harness::on_each_engine;

const NUMBER: &str = "columns.n = { path = '@n', type = 'integer' }";
const SNAPSHOT: &str = "mode = 'upsert'\nkey = 'n'\ndelete_missing = 'hard'";
const REJECT: &str = "--on-error reject-record --record /list/item";

fn numbers(numbers: impl IntoIterator<Item = u32>) -> String {
    let items: String = numbers.into_iter().map(|n| format!("<item n='{n}'/>\n")).collect();
    format!("<list>{items}</list>")
}

#[test]
fn since_reaches_below_the_mark_for_one_run() {
    on_each_engine(|s| {
        item_feed(s, &format!("watermark = 'n'\n{NUMBER}"));
        load(s, &numbers([5, 9])).succeeds();
        load_with(s, &numbers([2, 3, 5]), "--since 3").succeeds().reports("tables.item.stale", 1);
        load(s, &numbers([4, 10])).succeeds().reports("tables.item.stale", 1);
        assert_eq!(s.rows("select n from item order by n"), ["3", "5", "9", "10"]);
    });
}

#[test]
fn key_may_serve_as_the_watermark_too() {
    on_each_engine(|s| {
        item_feed(s, &format!("mode = 'upsert'\nkey = 'n'\nwatermark = 'n'\n{NUMBER}"));
        load(s, &numbers([1, 2])).succeeds().reports("tables.item.inserted", 2);
    });
}

#[test]
fn status_shows_the_mark_of_each_scope() {
    on_each_engine(|s| {
        item_feed(s, &format!("watermark = 'n'\nscope = 'shop'\ncolumns.shop = '@shop'\n{NUMBER}"));
        load(s, &list(&["shop='a' n='4711'", "shop='b' n='815'", "shop='a' n='7'"])).succeeds();
        s.run("status").succeeds().says("shop=a").says("4711").says("shop=b").says("815");
        let outcome = s.run("status --json");
        outcome.succeeds().reports("watermarks.0.table", "item").reports("watermarks.0.mark", "4711");
    });
}

#[test]
fn watermark_that_is_null_or_far_ahead_is_a_problem() {
    on_each_engine(|s| {
        item_feed(s, "watermark = 'seen'\ncolumns.seen = { path = '@at', type = 'timestamp' }");
        let outcome = load(s, &list(&["at='2020-01-01T00:00:00Z'", "", "at='2999-01-01T00:00:00Z'"]));
        outcome.exits(1).reports("files.0.problems.0.line", 2).reports("files.0.problems.1.line", 3);
        outcome.says("has no value").says("more than a day ahead");
        load(s, &list(&["at='2019-01-01T00:00:00Z'"])).succeeds().reports("tables.item.inserted", 1);
    });
}

#[test]
fn append_past_a_mark_deletes_as_missing_only_in_its_window() {
    on_each_engine(|s| {
        item_feed(s, &format!("watermark = 'n'\nlookback = 2\ndelete_missing = 'hard'\n{NUMBER}"));
        load(s, &numbers([1, 7, 8, 8, 9])).succeeds();
        load(s, &numbers([8, 9, 10])).succeeds().reports("tables.item.deleted", 2);
        assert_eq!(s.rows("select n from item order by n"), ["1", "8", "9", "10"]);
    });
}

#[test]
fn file_that_would_empty_a_scope_is_refused() {
    on_each_engine(|s| {
        item_feed(s, &format!("mode = 'replace'\nscope = 'shop'\ncolumns.shop = '../@shop'\n{NUMBER}"));
        load(s, "<list shop='a'><item n='1'/></list>").succeeds();
        load(s, "<list shop='b'><item n='2'/></list>").succeeds();
        load(s, "<list shop='a'/>").exits(1).reports("files.0.status", "failed").says("--allow-mass-delete");
        assert_eq!(s.count("item"), 2);
        load_with(s, "<list shop='a'/>", "--allow-mass-delete").succeeds();
        assert_eq!(s.rows("select shop, n from item"), ["b|2"]);
    });
}

#[test]
fn large_table_may_lose_half_its_rows_but_no_more() {
    on_each_engine(|s| {
        item_feed(s, &format!("{SNAPSHOT}\n{NUMBER}"));
        load(s, &numbers(0..1000)).succeeds();
        load(s, &numbers(0..499)).exits(1).says("499 of the 1000 rows");
        load(s, &numbers(0..500)).succeeds().reports("tables.item.deleted", 500);
        load(s, &numbers(0..1)).succeeds().reports("tables.item.deleted", 499);
    });
}

#[test]
fn snapshot_may_return_to_an_earlier_state_without_appending_again() {
    on_each_engine(|s| {
        item_feed(s, &format!("{SNAPSHOT}\n{NUMBER}\n[tables.seen]\nfrom = '/list/item'\n{NUMBER}"));
        for (name, number) in [("1", 1), ("2", 2), ("3", 1), ("4", 1)] {
            s.write(&format!("in/{name}.xml"), numbers([number]));
        }
        let outcome = s.run("load in --feed feed.toml --json");
        outcome.succeeds().reports("files.2.status", "loaded").reports("files.3.status", "skipped");
        s.run("load in/2.xml --feed feed.toml --json").succeeds().reports("files.0.status", "skipped");
        assert_eq!(s.rows("select n from item"), ["1"]);
        assert_eq!(sorted(s, "select n from seen"), ["1", "2"]);
    });
}

#[test]
fn rejected_record_is_not_deleted_as_missing_and_holds_the_mark() {
    on_each_engine(|s| {
        let tick = "columns.tick = { path = '@n', type = 'integer' }";
        item_feed(s, &format!("{SNAPSHOT}\nwatermark = 'tick'\nlookback = 9\n{NUMBER}\n{tick}"));
        load(s, &numbers([1, 2])).succeeds();
        let outcome = load_with(s, &list(&["n='two'", "n='3'", ""]), REJECT);
        outcome.exits(3).reports("files.0.rejected_records", 2).reports("tables.item.deleted", 0);
        assert_eq!(sorted(s, "select n from item"), ["1", "2", "3"]);
        s.run("status --json").succeeds().reports("watermarks.0.mark", "2");
    });
}

#[test]
fn rejected_record_fails_a_replace() {
    on_each_engine(|s| {
        item_feed(s, &format!("mode = 'replace'\n{NUMBER}"));
        load(s, &numbers([1])).succeeds();
        load_with(s, &list(&["n='2'", "n='x'"]), REJECT).exits(1).reports("files.0.status", "failed");
        assert_eq!(s.rows("select n from item"), ["1"]);
    });
}

#[test]
fn problem_in_a_child_sets_its_record_aside_in_every_table() {
    on_each_engine(|s| {
        let part = "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'";
        let maker = "[tables.maker]\nfrom = '/list/item/maker'\nmode = 'dimension'";
        item_feed(s, &format!("{NUMBER}\n{part}\n{NUMBER}\n{maker}"));
        let xml = "<list><item n='1'><maker name='a'/><part n='11'/></item>
            <item n='2'><maker name='b'/><part n='21'/>
            <part n='x'/></item></list>";
        load_with(s, xml, REJECT).exits(3).finds(&["3 /list/item/part/@n type"]);
        assert_eq!(s.rows("select item.n, part.n, maker.name from item, part, maker"), ["1|11|a"]);
        assert_eq!(s.rows("select ordinal from xmlstage_rejects"), ["2"]);
    });
}

#[test]
fn refused_file_does_not_hold_up_those_after_it() {
    on_each_engine(|s| {
        item_feed(s, &format!("watermark = 'n'\n{NUMBER}"));
        s.write("in/1.xml", numbers([1])).write("in/2.xml", list(&["n='9'", "n='x'"])).write("in/3.xml", numbers([3]));
        s.run("load in --feed feed.toml --json").exits(1).reports("files.1.status", "failed");
        assert_eq!(sorted(s, "select n from item"), ["1", "3"]);
    });
}
