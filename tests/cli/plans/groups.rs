//! Small files are merged together, and each keeps its own ledger row and its own failure.

use super::{item_feed, list, sorted};
use crate::harness::{Sandbox, on_each_engine};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', n = { path = '@n', type = 'integer' } }";

fn write_files(s: &Sandbox, count: usize) {
    (1..=count).for_each(|id| _ = s.write(&format!("in/{id}.xml"), list(&[&format!("k='{id}' n='{id}'")])));
}

#[test]
fn statements_do_not_grow_with_the_number_of_files() {
    on_each_engine(|outer| {
        let [few, many] = [20, 200].map(|count| {
            let s = &Sandbox::new(outer.engine);
            item_feed(s, UPSERT);
            write_files(s, count);
            let outcome = s.run("load in --feed feed.toml --verbose --json");
            outcome.succeeds().reports("tables.item.inserted", count);
            assert_eq!(s.rows("select count(*) from item where _load_id = n"), [count.to_string()]);
            outcome.stderr.lines().count()
        });
        assert!(many < 2 * few, "{few} lines of SQL for 20 files, and {many} for 200");
    });
}

#[test]
fn file_that_the_merge_or_the_database_refuses_fails_alone() {
    on_each_engine(|s| {
        item_feed(s, UPSERT);
        s.sql("create table item (k varchar(5) primary key, n integer check (n < 100))");
        write_files(s, 9);
        s.write("in/3.xml", list(&["k='3' n='3'", "k='x' n='three'"])).write("in/7.xml", list(&["k='7' n='700'"]));
        let outcome = s.run("load in --feed feed.toml --json");
        outcome.exits(1).reports("files.2.problems.0.line", 2).reports("tables.item.inserted", 7);
        assert_eq!(s.rows("select id from xmlstage_loads where status <> 'loaded' order by id"), ["3", "7"]);
        assert_eq!(sorted(s, "select k from item"), ["1", "2", "4", "5", "6", "8", "9"]);
    });
}

#[test]
fn key_that_several_files_change_is_counted_and_versioned_for_each() {
    on_each_engine(|s| {
        item_feed(s, &format!("history = true\n{UPSERT}"));
        for (id, n) in [1, 1, 2, 2, 1].iter().enumerate() {
            s.write(&format!("in/{id}.xml"), format!("<!-- {id} -->{}", list(&[&format!("k='a' n='{n}'")])));
        }
        let outcome = s.run("load in --feed feed.toml --json");
        outcome.succeeds().reports("tables.item.inserted", 1).reports("tables.item.updated", 2);
        outcome.reports("tables.item.unchanged", 2);
        assert_eq!(s.rows("select _load_id, n from item_history order by _valid_from"), ["1|1", "3|2", "5|1"]);
    });
}
