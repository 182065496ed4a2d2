//! `drop`, and the advice that leads to it.

use super::{SNAPSHOT, load_items};
use crate::harness::{Sandbox, on_each_engine};
use crate::plans::{item_feed, sorted};

/// The count of rows in each table.
fn sizes(s: &Sandbox) -> Vec<String> {
    s.all_tables()
        .iter()
        .map(|table| format!("{table} {}", s.rows(&format!("select count(*) from \"{table}\""))[0]))
        .collect()
}

#[test]
fn feed_goes_without_a_trace_and_other_feeds_and_the_tables_of_the_user_stay() {
    on_each_engine(|s| {
        s.with_samples().run("load day1.xml --xsd orders.xsd").succeeds();
        s.script("create table mine (k varchar(5) primary key);\ninsert into mine values ('a'), ('b');\n");
        let before = sizes(s);
        let others = "[tables.part]\nfrom = '/list/item'\nparent = 'item'\n[tables.mine]\nfrom = '/list/item'\nmode = 'upsert'\nkey = 'k'";
        item_feed(s, &format!("history = true\nwatermark = 'n'\n{SNAPSHOT}{others}"));
        let flags = "--foreign-keys --on-error reject-record --record /list/item";
        load_items(s, "a1 b1", flags).succeeds();
        load_items(s, "a2 bx", flags).exits(3);
        s.run("stage a.xml --feed feed.toml --force").succeeds();
        let listed = s.run("drop list --json");
        listed
            .exits(2)
            .reports("dropped", false)
            .reports("tables", ["item", "item_history", "part", "stg_item", "stg_list"]);
        s.run("drop lsit --yes").exits(2).says("did you mean \"list\"");
        s.run("drop list --yes").succeeds().says("5 tables");
        assert_eq!(sizes(s), before);
        load_items(s, "a1 b1", flags).succeeds().reports("tables.item.inserted", 2);
    });
}

#[test]
fn table_of_the_user_that_has_taken_a_name_of_ours_stays() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "").succeeds();
        s.script("drop table item;\ncreate table item (k varchar(5));\ninsert into item values ('mine');\n");
        s.run("drop list --yes").succeeds();
        assert_eq!((s.tables(), sorted(s, "select k from item")), (vec!["item".to_owned()], vec!["mine".to_owned()]));
    });
}

#[test]
fn foreign_key_of_the_user_refuses_it_before_any_table_is_gone() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "").succeeds();
        s.sql("create table note (item_id bigint, foreign key (item_id) references item (_id) on delete cascade)");
        let before = sizes(s.sql("insert into note select _id from item"));
        s.run("drop list --yes").exits(2).says("a foreign key of note refers to its table item");
        assert_eq!(sizes(s), before);
    });
}

#[test]
fn skipped_file_says_that_the_feed_has_changed_and_how_to_start_again() {
    let s = &Sandbox::sqlite();
    item_feed(s, SNAPSHOT);
    load_items(s, "a1", "").succeeds();
    item_feed(s, &format!("# Only a comment, and a limit.\nmax_updated = 5\n{SNAPSHOT}"));
    load_items(s, "a1", "--staging mapped").succeeds().reports("files.0.status", "skipped").never_says("has changed");
    item_feed(s, &SNAPSHOT.replace("integer", "bigint"));
    let skipped = load_items(s, "a1", "");
    skipped.succeeds().says("xmlstage undo 1").reports(
        "files.0.reason",
        "the same content as load 1 (a.xml), but the feed has changed since; xmlstage undo 1 takes that load back, and xmlstage drop list starts again",
    );
}
