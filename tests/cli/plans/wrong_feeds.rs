//! A wrong feed is refused before any write, with its line and the nearest valid name.

use super::{item_feed, list, load};
use crate::harness::Sandbox;

/// `keys` follow `[tables.sale]` and its `from`, so start on line 3.
#[track_caller]
fn assert_refused(s: &Sandbox, keys: &str, line: u32, reason: &str) {
    s.with_samples().write("feed.toml", format!("[tables.sale]\nfrom = '/orders/order'\n{keys}"));
    let before = s.tables();
    let outcome = s.run("load day1.xml --feed feed.toml --xsd orders.xsd");
    outcome.exits(2).says(&format!("feed.toml:{line}")).says(reason);
    assert_eq!(s.tables(), before, "{keys}");
}

#[test]
fn misspelt_name_is_answered_with_the_nearest() {
    let s = &Sandbox::sqlite();
    s.sql("create table country (id integer, iso varchar(2))");
    let lookup = |table: &str, column: &str| {
        format!("columns.c = {{ lookup = '{table}', match = {{ iso = 'shipTo/country' }}, value = '{column}' }}")
    };
    let cases = [
        ("columns.city = 'shipTo/citty'", 3, "city"),
        ("columns.number = '@numbr'", 3, "number"),
        ("mode = 'upsert'\nkey = 'nmber'", 4, "number"),
        ("mode = 'upsret'", 3, "upsert"),
        ("histroy = true", 3, "history"),
        ("columns.n = { path = '@number', type = 'intger' }", 3, "integer"),
        ("[tables.line]\nfrom = '/orders/order/lines/lin'", 4, "line"),
        ("[tables.line]\nfrom = '/orders/order/lines/line'\nparent = 'sales'", 5, "sale"),
        (&lookup("country", "ids"), 3, "id"),
        (&lookup("contry", "id"), 3, "country"),
    ];
    let is_suggested = |name: &str| format!("did you mean {name:?}");
    for (keys, line, nearest) in cases {
        assert_refused(s, keys, line, &is_suggested(nearest));
    }
}

#[test]
fn keys_that_make_no_sense_together_are_refused() {
    let s = Sandbox::sqlite();
    let child = "[tables.line]\nfrom = '/orders/order/lines/line'";
    let cases = [
        ("mode = 'upsert'", 3, "needs a key"),
        ("key = 'number'", 3, "key goes with"),
        ("delete_missing = 'soft'", 3, "delete_missing goes with"),
        ("lookback = '1h'", 3, "lookback goes with watermark"),
        ("watermark = 'status'", 3, "must all be numbers"),
        ("watermark = 'placed'\nlookback = 'soon'", 4, "length of time"),
        ("mode = 'upsert'\nkey = 'number'\nignore_changes = 'number'", 5, "ignore_changes cannot name number"),
        ("mode = 'dimension'", 2, "must list its columns"),
        ("columns.n = { path = '@number', const = 1 }", 3, "exactly one of"),
        ("columns.n = { const = 'x', type = 'integer' }", 3, "\"x\""),
        ("columns._id = '@number'", 3, "is kept for"),
        ("columns.n = '../../@vendor'", 3, "above the root"),
        ("columns.n = { ref = 'sale', at = '.' }", 3, "circle"),
        (&format!("{child}\nparent = 'sale'\nmode = 'replace'"), 6, "no mode of its own"),
        (
            &format!("mode = 'replace'\n{child}\ncolumns.s = {{ ref = 'sale', at = '../..' }}"),
            6,
            "only its own children",
        ),
    ];
    for (keys, line, reason) in cases {
        assert_refused(&s, keys, line, reason);
    }
}

#[test]
fn feed_with_tables_is_not_run_without_them() {
    let s = &Sandbox::sqlite();
    item_feed(s, "");
    load(s, &list(&["n='1'"])).succeeds();
    s.write("b.xml", list(&["n='2'"])).run("load b.xml").exits(2).says("--feed");
    assert_eq!((s.main_tables().len(), s.count("item")), (1, 1));
}

#[test]
fn since_needs_a_watermark_and_a_value_of_its_type() {
    let s = Sandbox::sqlite();
    s.write("a.xml", list(&["n='1'"]));
    for keys in ["", "watermark = 'n'\ncolumns.n = { path = '@n', type = 'integer' }"] {
        item_feed(&s, keys);
        s.run("load a.xml --feed feed.toml --since monday").exits(2).says("--since");
    }
}
