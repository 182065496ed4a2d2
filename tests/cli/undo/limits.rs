//! `max_deleted` and `max_updated`.

use super::{SNAPSHOT, load_items};
use crate::harness::{Sandbox, on_each_engine};
use crate::plans::{item_feed, list, load, load_with};
use crate::sync::{UPSERT, on_mixed_engines};

#[test]
fn load_may_reach_a_limit_and_passes_it_only_with_its_own_flag() {
    on_each_engine(|s| {
        item_feed(s, &format!("max_deleted = '25%'\nmax_updated = 1\n{SNAPSHOT}"));
        load_items(s, "a1 b1 c1 d1", "").succeeds();
        let before = s.contents();
        let refused = load_items(s, "a1 b1 x1 y1", "--allow-mass-update");
        refused
            .exits(1)
            .says("would delete 2 of the 4 rows of item, past max_deleted = \"25%\"")
            .says("--allow-mass-delete");
        let refused = load_items(s, "a2 b2 c1 d1", "--allow-mass-delete");
        refused.exits(1).reports("files.0.problems.0.rule", "massUpdate").says("past max_updated = 1");
        s.assert_contents(&before);
        load_items(s, "a2 b1 c1", "").succeeds();
        load_items(s, "a3 b3", "--allow-mass-delete --allow-mass-update").succeeds();
    });
}

#[test]
fn share_is_of_the_scopes_that_the_file_delivers() {
    on_each_engine(|s| {
        item_feed(s, "mode = 'upsert'\nkey = 'k'\nscope = 'v'\nmax_updated = '50%'");
        load(s, &list(&["k='a' v='1' n='1'", "k='b' v='2'", "k='c' v='2'", "k='d'"])).succeeds();
        load(s, &list(&["k='a' v='1' n='2'"])).exits(1).says("1 of the 1 rows of item in its scopes");
        load(s, &list(&["k='a' v='1' n='2'", "k='d'"])).succeeds();
    });
}

#[test]
fn replaced_table_counts_what_it_loses_and_children_count_those_that_go_with_a_parent() {
    for chunks in ["", "chunk_rows = 1\n"] {
        on_each_engine(|s| {
            let parts =
                "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'\nmax_deleted = 1\ncolumns = { n = '.' }";
            let all = "[tables.seen]\nfrom = '/list/item'\nmode = 'replace'\nmax_deleted = 1\ncolumns = { k = '@k' }";
            item_feed(s, &format!("{chunks}{SNAPSHOT}{parts}\n{all}"));
            load(s, "<list><item k='a'><part/></item><item k='b'><part/></item><item k='c'/></list>").succeeds();
            load(s, "<list><item k='a'/><item k='c'/></list>").exits(1).says("delete 2 rows of part");
            load(s, "<list><item k='a'><part/></item></list>").exits(1).says("lose 2 rows of seen");
            load(s, "<list><item k='a'><part/></item><item k='c'/></list>").succeeds();
        });
    }
}

#[test]
fn each_of_many_small_files_is_judged_by_itself_and_a_staged_load_keeps_its_flag() {
    let s = &Sandbox::sqlite();
    item_feed(s, "mode = 'upsert'\nkey = 'k'\nmax_updated = 1");
    load_items(s, "a1 b1", "").succeeds();
    s.write("in/1.xml", list(&["k='a' n='2'"])).write("in/2.xml", list(&["k='b' n='2'"]));
    s.run("stage in --feed feed.toml").succeeds();
    s.write("3.xml", list(&["k='a' n='3'", "k='b' n='3'"]))
        .run("stage 3.xml --feed feed.toml --allow-mass-update")
        .succeeds();
    s.run("merge --json").succeeds().reports("tables.item.updated", 4);
}

#[test]
fn sync_is_limited_one_way_and_refuses_limits_both_ways() {
    on_mixed_engines(|link| {
        link.source.script("create table item (id integer primary key, n integer);\ninsert into item values (1, 1);\n");
        link.feed(&format!("{UPSERT}max_updated = 0"))
            .sync("--two-way")
            .exits(2)
            .says("takes no max_deleted or max_updated");
        link.sync("").succeeds();
        link.source.sql("update item set n = 2");
        link.sync("").exits(1).says("max_updated");
        link.sync("--allow-mass-update").succeeds();
    });
}

#[test]
fn limit_that_is_malformed_or_could_do_nothing_is_refused() {
    let s = &Sandbox::sqlite();
    for limit in ["-1", "'101%'", "'half'", "0.5", "'-1%'", "'%'"] {
        item_feed(s, &format!("max_deleted = {limit}\n{SNAPSHOT}"));
        load_items(s, "a1", "").exits(2).says("feed.toml:3: expected a count of rows");
    }
    item_feed(s, "max_updated = 1");
    load_items(s, "a1", "").exits(2).says("feed.toml:3: max_updated goes with");
    item_feed(s, "mode = 'upsert'\nkey = 'k'\nmax_deleted = '0.5%'");
    load_items(s, "a1", "").exits(2).says("feed.toml:5: max_deleted goes with");
    load_with(s, "<list/>", "--keep-undo 7").exits(2).says("--keep-undo: give a length of time");
}
