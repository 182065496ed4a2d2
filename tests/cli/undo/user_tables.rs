//! Undo in tables that the user has made.

use super::{SNAPSHOT, assert_undone, load_items};
use crate::harness::{Engine, Sandbox, on_each_engine};
use crate::plans::{generated_id, item_feed, list, load, sorted};

const COLUMNS: &str = "columns = { k = '@k', n = '@n' }";

#[test]
fn deleted_row_comes_back_with_its_id_and_every_value_of_any_type() {
    on_each_engine(|s| {
        let (columns, values) = match s.engine {
            Engine::Sqlite => (
                "a, b real, c datetime, d blob, e text collate nocase",
                "'007', 0.1, '2026-01-02T03:04:05Z', x'00ff', 'Ä '",
            ),
            Engine::Postgres => {
                s.script("create type mood as enum ('up');\ncreate domain small as integer not null default 1;\n");
                ("a json, b real, c mood, d integer[], e small", "'{\"a\" : 1}', 0.1234567, 'up', '{1,NULL}', 2")
            }
            Engine::Mysql => (
                "a json, b float, c timestamp null, d bit(3), e varchar(5) character set latin1",
                "'{\"a\": 1}', 0.1234567, '2026-01-02 03:04:05', b'101', 'Ä '",
            ),
        };
        let (id, twice) = (generated_id(s), "twice integer generated always as (2 * n) stored");
        s.sql(&format!("create table item (id {id}, k varchar(5), n integer, {columns}, {twice})"));
        s.sql(&format!("insert into item (k, n, a, b, c, d, e) values ('a', 1, {values}), ('b', 2, {values})"));
        item_feed(s, SNAPSHOT);
        assert_undone(s, || {
            load_items(s, "a5 c6", "").succeeds();
            s.run("diff --json").succeeds().reports("change_count", 3);
        });
    });
}

#[test]
fn appended_rows_are_found_by_their_ids_load_by_load() {
    on_each_engine(|s| {
        s.sql(&format!("create table item (id {}, k varchar(5), n integer)", generated_id(s)));
        item_feed(s, COLUMNS);
        (1..=6)
            .for_each(|id| _ = s.write(&format!("in/{id}.xml"), list(&[&format!("k='a' n='{id}'"), "k='same' n='0'"])));
        s.run("load in --feed feed.toml").succeeds();
        s.sql("insert into item (k, n) values ('same', 0)");
        let ids = s.rows("select id from item order by id");
        s.run("undo 4 --and-later").succeeds();
        assert_eq!(s.rows("select id from item order by id"), [&ids[..6], &ids[12..]].concat());
    });
}

#[test]
fn rows_that_several_writers_append_are_found() {
    on_each_engine(|s| {
        s.sql(&format!("create table item (id {}, k varchar(5), n integer)", generated_id(s)));
        item_feed(s, &format!("partitions = 3\nchunk_rows = 4\n{COLUMNS}"));
        load_items(s, "a1", "").succeeds();
        assert_undone(s, || _ = load_items(s, &"b1 ".repeat(90), "").succeeds());
    });
}

#[test]
fn table_needs_no_primary_key_if_it_has_a_key_or_a_parent() {
    on_each_engine(|s| {
        s.script(&format!(
            "create table item (id {}, k varchar(5));
            create table part (item_id integer references item (id), n integer);
            create table seen (k varchar(5), n integer);\n",
            generated_id(s)
        ));
        let others = "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'
            columns = { n = '.', item_id = { ref = 'item', at = '..' } }\n[tables.seen]\nfrom = '/list/item'";
        item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\ncolumns = {{ k = '@k' }}\n{others}\n{SNAPSHOT}"));
        load(s, "<list><item k='a' n='1'><part>1</part><part>1</part></item><item k='b'/></list>").succeeds();
        let second = "<list><item k='a' n='2'><part>2</part></item><item k='A'><part>1</part></item></list>";
        assert_undone(s, || _ = load(s, second).succeeds());
        load(s, second).succeeds();
        s.sql("insert into part values (1, 7)");
        s.run("undo 3").exits(2).says("1 row of part has been added");
    });
}

#[test]
fn update_of_the_primary_key_or_of_a_chain_of_unique_values_is_reverted() {
    on_each_engine(|s| {
        s.script("create table item (n integer primary key, k varchar(5));\ninsert into item values (1, 'c'), (2, 'b'), (3, 'a');\n");
        item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\n{COLUMNS}"));
        assert_undone(s, || _ = load_items(s, "a7 b8 d9", "").succeeds());
        // Each row takes the value that the one before has given up, a chunk at a time.
        item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\nchunk_rows = 1\n{COLUMNS}"));
        assert_undone(s, || _ = load_items(s, "a4 b3 c2", "").succeeds());
    });
}

#[test]
fn rows_that_refer_to_one_another_go_and_come_back_in_an_order_that_works() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, boss varchar(5), foreign key (boss) references item (k))");
        item_feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', boss = '@boss' }");
        load(s, &list(&["k='m'"])).succeeds();
        let second = list(&["k='c' boss='b'", "k='a'", "k='b' boss='a'", "k='d' boss='c'", "k='m' boss='d'"]);
        assert_undone(s, || _ = load(s, &second).succeeds());
    });
}

#[test]
fn rows_that_lookups_have_added_go_but_one_that_only_looks_alike_stays() {
    on_each_engine(|s| {
        s.sql(&format!("create table unit (id {}, code varchar(5))", generated_id(s)));
        s.sql("insert into unit (code) values ('KG')");
        item_feed(
            s,
            "columns = { unit_id = { lookup = 'unit', match = { code = '@u' }, value = 'id', missing = 'insert' } }",
        );
        ["m", "kg", "l"]
            .into_iter()
            .zip(1..)
            .for_each(|(unit, id)| _ = s.write(&format!("in/{id}.xml"), list(&["u='m'", &format!("u='{unit}'")])));
        s.run("load in --feed feed.toml").succeeds();
        s.run("diff 2 --json").reports("changes.0.key.code", "kg").reports("tables.unit.inserted", 1);
        s.run("undo 2 --and-later").succeeds();
        assert_eq!(sorted(s, "select code from unit"), ["KG", "m"]);
    });
}

fn with_remarks(s: &Sandbox) {
    s.sql(&format!("create table item (id {}, k varchar(5), n integer, remark varchar(9))", generated_id(s)));
    item_feed(s, SNAPSHOT);
    load_items(s, "a1 b1 c1", "").succeeds();
}

#[test]
fn edit_of_a_column_that_the_load_does_not_write_is_kept() {
    on_each_engine(|s| {
        with_remarks(s);
        load_items(s, "a2 b1 c1", "").succeeds();
        s.sql("update item set remark = 'mine'");
        s.run("undo 2").succeeds().never_says("warning");
        assert_eq!(s.rows("select n, remark from item where k = 'a'"), ["1|mine"]);
    });
}

#[test]
fn any_other_edit_refuses_the_undo_unless_it_is_forced() {
    let edits = [
        ("update item set n = 7 where k = 'a'", "changed or deleted by someone else after load 2, where k = \"a\""),
        ("delete from item where k = 'a'", "changed or deleted"),
        ("update item set remark = 'mine' where k = 'd'", "where k = \"d\""),
        ("insert into item (k, n) values ('c', 7)", "added again"),
    ];
    on_each_engine(|s| {
        with_remarks(s);
        let before = s.contents();
        for ((edit, reason), id) in edits.into_iter().zip(2..) {
            load_items(s, "a2 b1 d1", "").succeeds();
            let edited = s.sql(edit).contents();
            s.run(&format!("undo {id}"))
                .exits(2)
                .says(&reason.replace("load 2", &format!("load {id}")))
                .says("--force");
            s.assert_contents(&edited);
            s.run(&format!("undo {id} --force")).succeeds();
            s.assert_contents(&before);
        }
    });
}

#[test]
fn cascade_of_the_user_is_warned_of() {
    on_each_engine(|s| {
        with_remarks(s);
        s.sql("create table note (item_id integer, foreign key (item_id) references item (id) on delete cascade)");
        s.sql("insert into note values (3)");
        load_items(s, "a1 b1", "").succeeds();
        s.run("undo 2")
            .succeeds()
            .says("warning: undo does not restore what the triggers or cascading foreign keys of item");
        assert_eq!((s.count("item"), s.count("note")), (3, 0));
    });
}
