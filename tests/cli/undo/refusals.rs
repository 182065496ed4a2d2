//! An undo that cannot be done says why, and changes nothing.

use super::{SNAPSHOT, assert_refused, load_items};
use crate::harness::{Engine, on_each_engine, on_engine};
use crate::plans::{item_feed, list};
use crate::sync::{UPSERT, on_mixed_engines};

#[test]
fn load_must_be_loaded_and_nothing_may_wait() {
    on_each_engine(|s| {
        s.run("undo 1").exits(2).says("there is no load 1");
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "").succeeds();
        load_items(s, "ax", "").exits(1);
        s.write("b.xml", list(&["k='a' n='2'"])).run("stage b.xml --feed feed.toml").succeeds();
        assert_refused(s, "undo 9", "there is no load 9");
        assert_refused(s, "undo 2", "its status is failed");
        assert_refused(s, "undo 3", "xmlstage discard 3");
        assert_refused(s, "undo 1 --and-later", "load 3 (b.xml) waits to be merged");
        s.run("merge").succeeds();
        assert_refused(s, "undo 1", "load 3 (b.xml) has come after it; --and-later");
        s.run("undo 3").succeeds();
        assert_refused(s, "undo 3", "it has been undone");
    });
}

#[test]
fn foreign_key_of_the_user_forbids_even_a_forced_undo() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        ["a1", "a1 b1", "a2 b1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.sql("create table note (item_id bigint, foreign key (item_id) references item (_id))");
        s.sql("insert into note select _id from item where k = 'b'");
        assert_refused(s, "undo 2 --and-later --force", "the database refuses it");
    });
}

#[test]
fn edit_of_a_row_in_a_table_of_ours_is_noticed() {
    on_each_engine(|s| {
        item_feed(s, &SNAPSHOT.replace("hard", "soft"));
        load_items(s, "a1 b1 c1", "").succeeds();
        let before = s.contents();
        for (key, id) in [("a", 2), ("c", 3)] {
            load_items(s, "a2 b1", "").succeeds();
            s.sql(&format!("update item set n = 7 where k = '{key}'"));
            assert_refused(s, &format!("undo {id}"), &format!("where k = \"{key}\"; --force"));
            s.run(&format!("undo {id} --force")).succeeds();
            s.assert_contents(&before);
        }
    });
}

#[test]
fn rows_with_nothing_to_identify_them_are_shown_but_not_taken_back() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5), n integer)");
        item_feed(s, "");
        load_items(s, "a1", "").succeeds();
        s.run("diff --json").succeeds().reports("changes.0.new.k", "a");
        assert_refused(s, "undo 1 --force", "nothing identifies the rows that it added to item");
    });
}

#[test]
fn two_way_sync_has_counts_but_no_undo() {
    on_mixed_engines(|link| {
        link.source.script("create table item (id integer primary key);\ninsert into item values (1);\n");
        link.feed(UPSERT).sync("--two-way").succeeds();
        link.target.run("status --json").reports("loads.0.tables.item.inserted", 1);
        assert_refused(link.target, "undo 1", "it is a two-way sync");
    });
}

#[test]
fn table_that_cannot_roll_back_has_no_undo_and_no_dry_run() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table item (k varchar(5) primary key, n integer)");
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "").succeeds();
        s.sql("alter table item engine = MyISAM");
        assert_refused(s, "undo 1", "item is stored by MyISAM");
        s.write("a.xml", list(&["k='a' n='2'"]));
        assert_refused(s, "load a.xml --feed feed.toml --dry-run", "MyISAM");
    });
}

#[test]
fn rows_that_a_cascade_would_take_along_need_force() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        ["a1", "a1 b1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.sql("create table note (item_id bigint, foreign key (item_id) references item (_id) on delete cascade)");
        s.sql("insert into note select _id from item");
        assert_refused(s, "undo 2", "1 row of note refers to what it added to item");
        s.run("undo 2 --force").succeeds();
        assert_eq!((s.count("item"), s.count("note")), (1, 1));
    });
}

#[test]
fn rows_that_another_feed_has_looked_up_need_force() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        ["a1", "a1 b1", "a1 b1 c1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        let feed = "name = 'sales'\n[tables.sale]\nfrom = '/sale'\n\
                    columns = { item = { lookup = 'item', match = { k = '@k' }, value = '_id' } }";
        s.write("sales.toml", feed)
            .write("sale.xml", "<sale k='b'/>")
            .run("load sale.xml --feed sales.toml")
            .succeeds();
        s.run("undo 3").succeeds();
        assert_refused(s, "undo 2", "1 row of sale refers to what it added to item");
    });
}

#[test]
fn deleted_rows_lose_no_renamed_column_unnoticed() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer, remark varchar(5))");
        item_feed(s, SNAPSHOT);
        ["a1 b1", "a1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.sql("alter table item rename column remark to note");
        assert_refused(s, "undo 2", "item no longer has the column remark");
        s.run("undo 2 --force").succeeds();
        assert_eq!(s.count("item"), 2);
    });
}

#[test]
fn dry_run_does_not_write_through_a_view_to_a_table_that_cannot_roll_back() {
    on_engine(Engine::Mysql, |s| {
        s.sql("create table stored_item (k varchar(5) primary key, n integer) engine = MyISAM");
        s.sql("create view item as select * from stored_item");
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "--dry-run").exits(2).says("MyISAM");
        assert_eq!(s.count("stored_item"), 0);
    });
}
