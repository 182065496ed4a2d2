//! Undo in the tables that xmlstage makes. The model tests cover each mode; these are the cases that they lack.

use super::{SNAPSHOT, assert_undone, load_items};
use crate::harness::{Sandbox, on_each_engine};
use crate::plans::{item_feed, list, load, load_with, sorted};
use crate::sync::{UPSERT, on_mixed_engines};

#[test]
fn default_tables_lose_one_load_of_a_batch_and_its_file_loads_again() {
    on_each_engine(|s| {
        const FLAGS: &str = "--xsd orders.xsd --foreign-keys --json";
        s.with_samples().run(&format!("load day1.xml day2.xml {FLAGS}")).succeeds();
        s.run("status --json").reports("loads.0.tables.order.inserted", 3).reports("loads.1.tables.orders.inserted", 1);
        let mut first = s.contents();
        first.retain(|row| row.contains("_load_id=\"1\""));
        s.run("undo 2 --json").succeeds().reports("loads.0.file_name", "day2.xml").reports("tables.order.inserted", 3);
        s.assert_contents(&first);
        s.run(&format!("load day1.xml day2.xml {FLAGS}"))
            .reports("files.0.status", "skipped")
            .reports("files.1.load_id", 3);
        s.run("undo 1 --and-later").succeeds().says("2 loads undone");
        s.assert_contents(&[]);
    });
}

#[test]
fn values_that_a_later_load_has_moved_to_a_new_table_go_with_their_own_load() {
    on_each_engine(|s| {
        s.write("1.xml", "<r><i><t>a</t></i></r>").write("2.xml", "<r><i><t>b</t><t>c</t></i></r>");
        s.run("load 1.xml").succeeds();
        s.run("load 2.xml").succeeds();
        s.run("undo 2").succeeds();
        assert_eq!(s.rows("select value from t"), ["a"]);
        s.run("undo 1").succeeds();
        s.assert_contents(&[]);
    });
}

#[test]
fn edited_feed_leaves_its_columns_but_the_old_checksums_come_back() {
    on_each_engine(|s| {
        let feed =
            |columns: &str| item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\ncolumns = {{ k = '@k', {columns} }}"));
        let first = list(&["k='a' n='1' x='u'", "k='b' n='2' x='v'"]);
        feed("n = '@n', x = '@x'");
        load(s, &first).succeeds();
        feed("n = '@n', y = '@y'");
        assert_undone(s, || _ = load(s, &list(&["k='a' n='9' y='w'"])).succeeds());
        assert_eq!(s.columns("item"), ["k", "n", "x", "y"]);
        feed("n = '@n', x = '@x'");
        load_with(s, &first, "--force").succeeds().reports("tables.item.unchanged", 2);
    });
}

#[test]
fn old_values_come_back_in_the_type_that_a_later_load_gave_their_column() {
    on_each_engine(|s| {
        let feed = |at: &str| item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\ncolumns = {{ k = '@k', at = {at} }}"));
        feed("{ path = '@at', type = 'timestamp' }");
        load(s, &list(&["k='a' at='2026-01-02T03:04:05.5Z'"])).succeeds();
        load(s, &list(&["k='a' at='2026-02-02T00:00:00Z'"])).succeeds();
        feed("'@at'");
        load(s, &list(&["k='a' at='soon'"])).succeeds();
        s.run("undo 2 --and-later").succeeds();
        assert_eq!(s.rows("select at, _load_id from item"), ["2026-01-02T03:04:05.5Z|1"]);
    });
}

#[test]
fn table_that_is_split_is_restored_and_shown_in_all_its_parts() {
    on_each_engine(|s| {
        let item = |key: &str, width: usize, value: &str| {
            format!("k='{key}' {}", (0..width).map(|n| format!("c{n}='{value}{n}' ")).collect::<String>())
        };
        item_feed(s, "mode = 'upsert'\nkey = 'k'\ndelete_missing = 'hard'");
        load(s, &list(&[&item("a", 3, "x"), &item("b", 3, "x")])).succeeds();
        assert_undone(s, || _ = load(s, &list(&[&item("a", 400, "y"), &item("c", 400, "y")])).succeeds());
        load(s, &list(&[&item("a", 400, "y"), &item("b", 400, "y")])).succeeds();
        assert_undone(s, || {
            load(s, &list(&[&item("a", 400, "z"), &item("c", 400, "z")])).succeeds();
            let diff = s.run("diff --json");
            diff.reports("changes.0.new.c399", "z399").reports("changes.1.old.c399", "y399");
            diff.reports("changes.1.new.c399", "z399").reports("changes.2.old.c399", "y399");
        });
    });
}

#[test]
fn row_that_one_load_deletes_and_brings_back_is_restored() {
    for soft in [false, true] {
        on_each_engine(|s| {
            let deletes = format!("deletes = {{ from = '/list/gone', key = {{ k = '@k' }}, soft = {soft} }}");
            item_feed(
                s,
                &format!("mode = 'upsert'\nkey = 'k'\nhistory = true\ncolumns = {{ k = '@k', n = '@n' }}\n{deletes}"),
            );
            load_with(s, &list(&["k='a' n='1'", "k='b' n='2'"]), "--lineage").succeeds();
            let second = "<list><gone k='a'/><gone k='b'/><item k='a' n='3'/></list>";
            assert_undone(s, || _ = load_with(s, second, "--lineage").succeeds());
        });
    }
}

#[test]
fn marks_go_back_to_those_of_a_load_within_a_group() {
    on_each_engine(|s| {
        item_feed(s, "watermark = 'n'\ncolumns = { n = { path = '@n', type = 'integer' } }");
        (1..=5).for_each(|id| _ = s.write(&format!("in/{id}.xml"), list(&[&format!("n='{id}0'")])));
        s.run("load in --feed feed.toml").succeeds();
        assert!(s.rows("select id from xmlstage_journal").len() < 3);
        for (load, mark) in [(5, "40|4"), (3, "20|2")] {
            s.run(&format!("undo {load} --and-later")).succeeds();
            assert_eq!(s.rows("select mark, load_id from xmlstage_watermarks"), [mark]);
        }
        assert_eq!(sorted(s, "select n from item"), ["10", "20"]);
    });
}

#[test]
fn chunks_of_a_failed_load_go_alone_or_with_an_earlier_one_and_are_not_added_twice() {
    on_each_engine(|s| {
        item_feed(s, "chunk_rows = 1\ncolumns = { k = '@k', n = '@n' }");
        s.sql("create table item (k varchar(5) primary key, n integer check (n < 9))");
        let empty = s.contents();
        load_items(s, "a1", "").succeeds();
        assert_undone(s, || _ = load_items(s, "b1 c9", "").exits(1));
        s.run("undo 2").exits(2).says("its status is failed");
        load_items(s, "b1 c9", "").exits(1);
        assert_undone(s, || _ = load_items(s, "b1 c2", "").succeeds());
        s.run("undo 1").exits(2).says("load 3 (a.xml) has come after it");
        s.run("undo 1 --and-later").succeeds();
        s.assert_contents(&empty);
    });
}

#[test]
fn one_way_sync_is_undone_with_its_mark_and_reads_the_rows_again() {
    on_mixed_engines(|link| {
        link.source.script(
            "create table item (id integer primary key, n integer);\ninsert into item values (1, 1), (2, 2);\n",
        );
        link.feed(&format!("{UPSERT}watermark = 'n'")).sync("").succeeds();
        link.source.sql("update item set n = 900 where id = 1");
        assert_undone(link.target, || _ = link.sync("").succeeds());
        link.source.sql("update item set n = 3 where id = 1");
        link.sync("").succeeds().reports("tables.item.updated", 1);
    });
}

#[test]
fn old_rows_are_purged_as_loads_run() {
    let copies = |s: &Sandbox| {
        let entries = s.rows("select content from xmlstage_journal").concat();
        let shadow = entries.split('"').find(|name| name.starts_with("xmlstage_undo_")).unwrap().to_owned();
        (s.rows(&format!("select distinct _undo_load from {shadow} order by 1")), shadow)
    };
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        ["a1 b1", "a2 b1", "a3 b1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.sql("update xmlstage_journal set written_at = '2020-01-01 00:00:00' where id < 3");
        s.run("undo 2 --and-later").exits(2).says("older than keep_undo");
        load_items(s, "a4 b1", "").succeeds();
        let (loads, shadow) = copies(s);
        assert_eq!(loads, ["3", "4"]);
        s.run("diff 2").exits(2).says("older than keep_undo");
        load_items(s, "a5 b1", "--keep-undo 0s").succeeds();
        assert!(s.rows("select id from xmlstage_journal").is_empty());
        assert!(!s.all_tables().contains(&shadow));
        s.run("undo 5").exits(2).says("keep_undo = \"0s\"");
        s.run("status --json").reports("loads.0.tables.item.updated", 1);
    });
}

#[test]
fn history_that_a_load_has_switched_on_again_stops_where_it_did() {
    on_each_engine(|s| {
        let with_history = format!("history = true\n{SNAPSHOT}");
        item_feed(s, &with_history);
        load_items(s, "a1 z1", "").succeeds();
        item_feed(s, SNAPSHOT);
        load_items(s, "a2", "").succeeds();
        item_feed(s, &with_history);
        assert_undone(s, || _ = load_items(s, "a3", "").succeeds());
    });
}

#[test]
fn files_that_delete_children_merge_together_and_are_undone_apart() {
    on_each_engine(|s| {
        s.write(
            "feed.toml",
            "name = 'f'\n[tables.o]\nfrom = '/o'\nmode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k' }\n\
             [tables.l]\nfrom = '/o/l'\nparent = 'o'\ncolumns = { n = '@n' }\n\
             [tables.t]\nfrom = '/o/l/t'\nparent = 'l'\ncolumns = { n = '@n' }",
        );
        let line = "<l n='1'><t n='1'/><t n='2'/></l>";
        for key in 1..=30 {
            s.write(&format!("old/{key:02}.xml"), format!("<o k='{key}'>{line}{line}</o>"));
            s.write(&format!("new/{key:02}.xml"), format!("<o k='{key}'>{line}</o>"));
        }
        let first = s.run("load old --feed feed.toml --verbose");
        let before = s.contents();
        let second = s.run("load new --feed feed.toml --verbose --json");
        second.succeeds().reports("tables.l.deleted", 30).reports("tables.t.deleted", 60);
        assert!(second.stderr.lines().count() < 3 * first.stderr.lines().count());
        s.run("diff 45 --json").succeeds().reports("tables.l.deleted", 1).reports("tables.t.deleted", 2);
        s.run("undo 60").succeeds();
        assert_eq!((s.count("l"), s.count("t")), (31, 62));
        s.run("undo 31 --and-later").succeeds();
        s.assert_contents(&before);
    });
}
