//! `--problems`, and how the terminal shows many problems.

use std::fs;

use super::{ITEMS, items};
use crate::harness::{Sandbox, on_each_engine, pack, xsd};

fn listed(s: &Sandbox) -> Vec<String> {
    let mut reader = csv::Reader::from_path(s.path("p.csv")).unwrap();
    assert_eq!(reader.headers().unwrap(), vec!["file", "line", "column", "path", "key", "rule", "value", "message"]);
    reader.records().map(|record| record.unwrap().iter().collect::<Vec<&str>>().join("|")).collect()
}

fn bad_items(count: usize) -> String {
    items(&(0..count).map(|number| format!("K{number}=x{number} ")).collect::<String>())
}

#[test]
fn every_bad_value_is_listed_with_its_key() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS).write("in/bad.xml", bad_items(1500));
        let rejecting = "--record /r/i --on-error reject-record";
        for (command, status) in
            [("check", 1), ("convert --out lake", 1), ("load", 1), (&format!("load {rejecting}"), 3)]
        {
            let outcome = s.run(&format!("{command} in --feed feed.toml --problems p.csv"));
            outcome.exits(status).says("(1500 times, also in lines 3, 4, 5, 6, 7, …)");
            assert!(outcome.stderr.lines().count() <= 4, "{outcome}");
            let problems = listed(s);
            assert_eq!(problems.len(), 1500, "{command}");
            assert_eq!(
                problems[1499],
                "bad.xml|1501||/r/i/@n|k=K1499|type|x1499|\"x1499\" is not a valid integer (for item.n)"
            );
        }
    });
}

const ORDERS: &str = "xsd = 'r.xsd'
tables.item = { from = '/list/item', mode = 'upsert', key = 'id', columns = { id = 'id' } }
tables.part = { from = '/list/item/part', parent = 'item', key = 'no', columns = { no = '@no', size = '@size' } }";

#[test]
fn violation_of_the_xsd_has_the_keys_of_its_rows_on_any_number_of_threads() {
    let s = &Sandbox::sqlite();
    let attributes = "<xs:attribute name='no' type='xs:int'/><xs:attribute name='size' type='xs:int'/>";
    let part = format!("<xs:element name='part'><xs:complexType>{attributes}</xs:complexType></xs:element>");
    s.write("r.xsd", xsd::list(&xsd::sequence(&(part + &xsd::field("id", "int"))))).write("feed.toml", ORDERS);
    let item = |id: usize| format!("<part no='7' size='{}'/><id>{id}</id>", if id % 40 == 39 { "=1+1" } else { "1" });
    let contents: Vec<String> = (0..10_000).map(item).collect();
    s.write("1.zip", pack::zip(&[("a.xml", xsd::items(&contents.iter().map(String::as_str).collect::<Vec<&str>>()))]));
    let mut lists = Vec::new();
    for flags in ["--threads 1", "--threads 4", "--threads 4 --record /list/item --on-error reject-record"] {
        s.run(&format!("load 1.zip --feed feed.toml --problems p.csv {flags}")).says("250 problems in all");
        lists.push(listed(s));
    }
    assert_eq!(lists[0].len(), 250);
    assert!(
        lists[0][249].starts_with("1.zip/a.xml|") && lists[0][249].contains("|id=9999, no=7|type|'=1+1|"),
        "{}",
        lists[0][249]
    );
    assert!(lists.iter().all(|list| *list == lists[0]));
    assert!(!lists[0].concat().contains("--"));
}

#[test]
fn problems_survive_the_staging_of_default_tables() {
    on_each_engine(|s| {
        s.write("r.xsd", xsd::list_of(&[("n", "int")])).write("1.xml", xsd::items(&["<n>x</n>"; 300]));
        s.run("load 1.xml --xsd r.xsd --record /list/item --on-error reject-record --problems p.csv").exits(3);
        assert_eq!(listed(s).len(), 300);
    });
}

#[test]
fn terminal_shows_a_kind_that_comes_after_the_first_hundred() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", ITEMS).write("1.xml", bad_items(150).replace("</r>", "<i n='1'/></r>"));
    s.run("check 1.xml --feed feed.toml")
        .exits(1)
        .says("(150 times")
        .says("1.xml:152: /r/i/@k")
        .says("151 problems in all");
}

#[test]
fn list_replaces_only_an_earlier_list() {
    let s = &Sandbox::sqlite();
    s.write("1.xml", items("a=1")).write("2.xml", "<r>").run("check 2.xml --problems p.csv").exits(1);
    s.run("check 1.xml --problems p.csv").succeeds();
    assert_eq!(listed(s), [""; 0]);
    s.run("check --problems 1.xml 2.xml").exits(2).says("is no list of problems");
    assert_eq!(fs::read_to_string(s.path("1.xml")).unwrap(), items("a=1"));
    s.run("load 1.xml --problems absent/p.csv").exits(2).says("cannot write absent/p.csv");
}

#[test]
fn watcher_adds_to_the_list() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", ITEMS);
    for count in [120, 130] {
        s.write("in/1.xml", bad_items(count))
            .run("watch in --once --settle 0s --feed feed.toml --problems p.csv")
            .exits(1);
    }
    assert_eq!(listed(s).len(), 250);
}

#[test]
fn problem_of_a_mapped_row_names_its_archive_and_member() {
    on_each_engine(|s| {
        let members = [("1.xml", items("a=1")), ("sub/2.xml", items("b=x")), ("3.xml", items("c=3"))];
        s.write("feed.toml", ITEMS).write("in/day.zip", crate::harness::pack::zip(&members));
        let names_member = |command: &str| {
            s.run(&format!("{command} --problems p.csv")).exits(1).says("in/day.zip/sub/2.xml:");
            let list = std::fs::read_to_string(s.path("p.csv")).unwrap();
            assert!(list.contains("\nday.zip/sub/2.xml,"), "{command}: {list}");
        };
        for command in ["check", "load", "check --each-member", "load --each-member --lineage"] {
            names_member(&format!("{command} in --feed feed.toml"));
        }
        s.run("stage in --feed feed.toml").succeeds();
        names_member("merge");
        s.sql("create table mine (k varchar(9) primary key)");
        s.sql("insert into mine values ('b')");
        s.write("mine.toml", "name = 'mine'\ntables.mine = { from = '/r/i', columns = { k = '@k' } }");
        names_member("load in --feed mine.toml");
    });
}
