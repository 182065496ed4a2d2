//! A row that loses to a different one with its key is named, unless a version decides.

use super::{item_feed, list, load};
use crate::harness::{Outcome, Sandbox, on_each_engine};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\ncolumns.k = '@k'\ncolumns.price = '@price'\n";

fn warnings(outcome: &Outcome) -> Vec<String> {
    let report = outcome.succeeds().json();
    let all = report["files"].as_array().unwrap().iter().flat_map(|file| file["warnings"].as_array().unwrap());
    let of_keys = all.filter(|warning| warning["rule"] == "duplicateKey");
    of_keys.map(|warning| warning["message"].as_str().unwrap().to_owned()).collect()
}

fn gives_way(table: &str, key: &str, loser: u32, winner: u32, difference: &str) -> String {
    format!(
        "the row of {table} with {key} on line {loser} gives way to the one on line {winner}, which has {difference}"
    )
}

#[test]
fn each_different_row_is_named_with_its_key_and_both_lines() {
    for is_users in [false, true] {
        on_each_engine(|s| {
            if is_users {
                s.sql("create table item (k varchar(5) primary key, price varchar(5))");
            }
            item_feed(s, UPSERT);
            let rows =
                ["k='a' price='1'", "k='b' price='1'", "k='c'", "k='a' price='2'", "k='b' price='1'", "k='c' price=''"];
            let expected = [
                gives_way("item", r#"k = "a""#, 1, 4, "other values"),
                gives_way("item", r#"k = "c""#, 3, 6, "other values"),
            ];
            assert_eq!(warnings(&load(s, &list(&rows))), expected);
        });
    }
}

#[test]
fn only_equal_versions_leave_it_undecided() {
    on_each_engine(|s| {
        item_feed(s, &format!("version = 'v'\n{UPSERT}columns.v = {{ path = '@v', type = 'integer' }}"));
        let rows = ["k='a' v='2'", "k='a' v='1'", "k='b' v='1' price='1'", "k='b' v='1' price='2'"];
        assert_eq!(warnings(&load(s, &list(&rows))), [gives_way("item", r#"k = "b""#, 3, 4, "other values")]);
    });
}

fn family_feed(s: &Sandbox, part_key: &str) {
    item_feed(
        s,
        &format!(
            "{UPSERT}[tables.part]\nfrom = '/list/item/part'\nparent = 'item'\n{part_key}
            columns = {{ n = '@n', size = '@size' }}
            [tables.tag]\nfrom = '/list/item/part/tag'\nparent = 'part'\ncolumns.tag = '.'"
        ),
    );
}

#[test]
fn equal_rows_differ_by_their_descendants() {
    on_each_engine(|s| {
        family_feed(s, "");
        let item = |key: &str, parts: &str| format!("<item k='{key}'>{parts}</item>\n");
        let items = [
            item("same", "<part n='1'><tag>x</tag></part>"),
            item("same", "<part n='1'><tag>x</tag></part>"),
            item("fewer", "<part n='1'/><part n='2'/>"),
            item("fewer", "<part n='1'/>"),
            item("moved", "<part n='1'><tag>x</tag></part><part n='2'/>"),
            item("moved", "<part n='1'/><part n='2'><tag>x</tag></part>"),
        ];
        let expected = [
            gives_way("item", r#"k = "fewer""#, 3, 4, "other children"),
            gives_way("item", r#"k = "moved""#, 5, 6, "other children"),
        ];
        assert_eq!(warnings(&load(s, &format!("<list>{}</list>", items.concat()))), expected);
    });
}

#[test]
fn keyed_children_of_one_parent_are_named_too() {
    on_each_engine(|s| {
        family_feed(s, "key = 'n'");
        let xml = "<list><item k='a'><part n='1' size='S'/>\n<part n='1' size='L'/></item>
            <item k='b'><part n='1' size='M'/></item></list>";
        assert_eq!(warnings(&load(s, xml)), [gives_way("part", r#"n = "1""#, 1, 2, "other values")]);
    });
}

#[test]
fn small_files_of_one_run_each_get_their_own_warnings() {
    on_each_engine(|s| {
        item_feed(s, UPSERT);
        s.write("1.xml", list(&["k='a' price='1'"])).write("2.xml", list(&["k='b' price='1'", "k='b' price='2'"]));
        s.write("3.xml", list(&["k='a' price='2'"]));
        let outcome = s.run("load 1.xml 2.xml 3.xml --feed feed.toml --json");
        assert_eq!(warnings(&outcome).len(), 1);
        outcome.reports("files.1.warnings.0.rule", "duplicateKey");
    });
}
