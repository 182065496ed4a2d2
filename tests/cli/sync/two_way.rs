//! What two-way sync does with conflicts, constraints and triggers, and what it refuses.

use super::{Link, UPSERT, on_mixed_engines};
use crate::harness::{Engine, Sandbox};

const ROWS: &str = "select id, name from item order by id";

fn in_step(link: &Link<'_>) {
    link.in_both("create table item (id integer primary key, name varchar(5), revision integer)");
    link.source.sql("insert into item values (1, 'a', 1), (2, 'b', 1), (3, 'c', 1)");
    link.feed(&format!("{UPSERT}version = 'revision'")).sync("--two-way").succeeds();
}

#[test]
fn delete_against_an_edit_touches_neither_side_until_they_agree() {
    on_mixed_engines(|link| {
        in_step(link);
        link.source.sql("delete from item where id = 2").sql("update item set name = 'A' where id = 1");
        link.target.sql("update item set name = 'B', revision = 2 where id = 2");
        for _ in 0..2 {
            link.sync("--two-way")
                .exits(3)
                .says("conflict")
                .says("in the row where id = 2")
                .reports("files.0.rejected_records", 1);
        }
        assert_eq!(link.source.rows(ROWS), ["1|A", "3|c"]);
        assert_eq!(link.target.rows(ROWS), ["1|A", "2|B", "3|c"]);
        link.target.run("rejects --json").succeeds().reports("count", 1);
        link.target.sql("delete from item where id = 2");
        link.sync("--two-way").succeeds();
        assert_eq!(link.target.count("item"), 2);
        assert_eq!(link.target.rows("select count(*) from xmlstage_pairs"), ["2"]);
    });
}

#[test]
fn emptied_side_is_refused_as_a_mass_delete() {
    on_mixed_engines(|link| {
        in_step(link);
        link.target.sql("delete from item");
        link.sync("--two-way").exits(1).says("0 of the 3 rows in the source's item");
        assert_eq!(link.source.count("item"), 3);
        link.sync("--two-way --allow-mass-delete").succeeds().reports("source_tables.item.deleted", 3);
    });
}

#[test]
fn value_that_the_other_side_cannot_hold_fails_the_run_or_is_set_aside() {
    on_mixed_engines(|link| {
        link.target.sql("create table item (id integer primary key, name varchar(3))");
        link.source
            .sql("create table item (id integer primary key, name varchar(9))")
            .sql("insert into item values (1, 'a'), (2, 'too long')");
        link.target.sql("insert into item values (3, 'c')");
        link.feed(UPSERT).sync("--two-way").exits(1).says("item.name in the target").says("in the row where id = 2");
        assert_eq!((link.source.count("item"), link.target.count("item")), (2, 1));
        link.sync("--two-way --on-error reject-record").exits(3);
        assert_eq!((link.source.count("item"), link.target.count("item")), (3, 2));
    });
}

#[test]
fn rows_find_an_order_that_their_constraints_allow() {
    on_mixed_engines(|link| {
        link.in_both("create table item (id integer primary key, name varchar(5) unique, boss integer, foreign key (boss) references item (id))");
        link.source.sql("insert into item values (1, 'a', null), (2, 'b', 1), (3, 'c', 2), (4, 'd', 3), (5, 'e', 4)");
        link.feed(UPSERT).sync("--two-way").succeeds().reports("tables.item.inserted", 5);
        link.target
            .sql("delete from item where id = 5")
            .sql("delete from item where id = 4")
            .sql("insert into item values (6, 'e', 1)");
        link.sync("--two-way").succeeds();
        assert_eq!(link.source.rows(ROWS), ["1|a", "2|b", "3|c", "6|e"]);

        link.source.sql("insert into item values (7, 'x', null)");
        link.target.sql("insert into item values (8, 'x', null)");
        link.sync("--two-way").exits(1).says("id = 7").says("id = 8");
    });
}

#[test]
fn change_by_a_trigger_makes_no_echo() {
    let link = Link { source: &Sandbox::sqlite(), target: &Sandbox::sqlite() };
    in_step(&link);
    link.in_both("create trigger counted after update of name on item begin update item set revision = revision + 1 where id = new.id; end");
    link.target.sql("update item set name = 'A' where id = 1");
    link.sync("--two-way").succeeds().reports("source_tables.item.updated", 1).says("by a trigger perhaps");
    link.sync("--two-way").succeeds().reports("tables.item.unchanged", 3);
}

#[test]
fn what_works_in_one_direction_only_is_refused() {
    let link = Link { source: &Sandbox::sqlite(), target: &Sandbox::sqlite() };
    link.source
        .sql("create table item (id integer, name text not null)")
        .sql("insert into item values (1, 'a'), (1, 'b')");
    let cases = [
        ("mode = 'replace'".to_owned(), "needs mode"),
        (format!("{UPSERT}watermark = 'id'"), "no watermark"),
        (format!("{UPSERT}columns = {{ id = 'id', name = {{ const = 'x' }} }}"), "one of the source's"),
        (format!("{UPSERT}columns = {{ id = 'id' }}"), "item.name is NOT NULL"),
    ];
    for (keys, message) in cases {
        link.feed(&keys).sync("--two-way").exits(2).says(message);
        assert!(link.target.tables().is_empty());
    }
    link.feed(UPSERT).sync("--two-way").exits(1).says("has the key more than once, in the row where id = 1");
    link.target.sql("drop table item");
    link.sync("").succeeds();
    link.sync("--two-way").exits(2).says("columns of a one-way load");
}

#[test]
fn delete_that_would_cascade_to_an_edited_row_is_a_conflict() {
    on_mixed_engines(|link| {
        link.in_both("create table item (id integer, kind integer, primary key (id, kind))").in_both(
            "create table part (id integer primary key, item integer, kind integer, name text,
             foreign key (item, kind) references item (id, kind) on delete cascade)",
        );
        link.source.sql("insert into item values (1, 0), (2, 0), (3, 0)");
        link.source.sql("insert into part values (1, 1, 0, 'a'), (2, 2, 0, 'b'), (3, 3, 0, 'c')");
        link.feed(&format!("mode = 'upsert'\nkey = ['id', 'kind']\n[tables.part]\nsource_table = 'part'\n{UPSERT}"));
        link.sync("--two-way").succeeds();
        link.target.sql("delete from part where id < 3").sql("delete from item where id < 3");
        link.source.sql("update part set name = 'edit' where id = 1");
        link.sync("--two-way").exits(3).says("rows in the source refer to it").reports("files.0.rejected_records", 2);
        assert_eq!(link.source.rows("select id, name from part order by id"), ["1|edit", "3|c"]);
        assert_eq!(link.source.rows("select id from item order by id"), ["1", "3"]);
    });
}

#[test]
fn lost_or_exchanged_table_does_not_empty_the_other_side() {
    on_mixed_engines(|link| {
        in_step(link);
        link.target.sql("delete from item");
        link.source.sql("insert into item values (4, 'd', 1)");
        link.sync("--two-way").exits(1).says("would delete 3 of the 4 rows in the source's item");
        link.target.sql("drop table item");
        link.sync("--two-way").succeeds().reports("tables.item.inserted", 4);

        let stranger = Link { source: &Sandbox::sqlite(), target: link.target };
        stranger.source.sql("create table item (id integer primary key, name text, revision integer)");
        stranger.source.sql("insert into item values (9, 'z', 1)");
        stranger.sync("--two-way").exits(1).says("--source has changed");
        assert_eq!((link.source.count("item"), link.target.count("item")), (4, 4));
    });
}

#[test]
fn columns_that_nobody_edited_keep_their_spelling() {
    let link = Link { source: &Sandbox::sqlite(), target: &Sandbox::sqlite() };
    link.source.sql("create table item (id integer primary key, name text, seen datetime)");
    link.source.sql("insert into item values (1, 'a', '2026-01-01T10:00:00+02:00')");
    link.feed(UPSERT).sync("--two-way").succeeds();
    link.target.sql("update item set name = 'b'");
    link.sync("--two-way").succeeds().never_says("warning:");
    assert_eq!(link.source.rows("select name || ' ' || seen from item"), ["b 2026-01-01T10:00:00+02:00"]);
}

#[test]
fn deferred_constraint_of_the_source_leaves_both_sides_as_they_were() {
    for &engine in Engine::available().iter().filter(|&&engine| engine == Engine::Postgres) {
        let link = Link { source: &Sandbox::new(engine), target: &Sandbox::sqlite() };
        link.source.sql("create table item (id integer primary key, name text unique deferrable initially deferred)");
        link.source.sql("insert into item values (1, 'a'), (2, 'b')");
        link.feed(UPSERT).sync("--two-way").succeeds();
        link.target.sql("update item set name = 'a'");
        link.source.sql("insert into item values (3, 'c')");
        link.sync("--two-way").exits(1).says("the source refuses the changes");
        assert_eq!(link.target.count("item"), 2);
    }
}
