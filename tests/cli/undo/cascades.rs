//! An undo takes no row of the user's along, by any foreign key or conflict rule.

use super::{SNAPSHOT, assert_refused, assert_undone, load_items};
use crate::harness::{Engine, on_each_engine, on_engine};
use crate::plans::{generated_id, item_feed, list, load};

const UPSERT: &str = "mode = 'upsert'\nkey = 'k'\n";

#[test]
fn row_that_refers_in_another_letter_case_is_found() {
    on_each_engine(|s| {
        let text = match s.engine {
            Engine::Sqlite => "text collate nocase",
            Engine::Postgres => {
                s.sql("create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
                "text collate loose"
            }
            Engine::Mysql => "varchar(5) collate utf8mb4_general_ci",
        };
        s.sql(&format!("create table item (k {text} primary key, n integer)"));
        s.sql(&format!("create table sale (k {text}, foreign key (k) references item (K) on delete cascade)"));
        item_feed(s, SNAPSHOT);
        load_items(s, "a1", "").succeeds();
        s.sql("insert into sale values ('A')");
        assert_refused(s, "undo 1", "1 row of sale refers to what it added to item");
    });
}

#[test]
fn key_to_the_same_table_stops_an_undo_only_for_the_rows_of_others() {
    for action in ["cascade", "set null"] {
        on_each_engine(|s| {
            s.sql(&format!(
                "create table item (k varchar(5) primary key, boss varchar(5),
                 foreign key (boss) references item (k) on delete {action})"
            ));
            item_feed(s, &format!("{UPSERT}columns = {{ k = '@k', boss = '@boss' }}"));
            load(s, &list(&["k='m'"])).succeeds();
            let second = list(&["k='a'", "k='b' boss='a'", "k='m' boss='b'"]);
            assert_undone(s, || _ = load(s, &second).succeeds());
            load(s, &second).succeeds();
            s.sql("insert into item values ('mine', 'b')");
            assert_refused(s, "undo 3", "1 row of item refers to what it added to item");
        });
    }
}

#[test]
fn cascade_behind_a_view_is_found() {
    on_each_engine(|s| {
        s.script(
            "create table stock (code varchar(5) primary key, n integer);
            create table sale (code varchar(5), foreign key (code) references stock (code) on delete cascade);
            create view item as select code as k, n from stock;\n",
        );
        if s.engine == Engine::Sqlite {
            s.sql("create trigger put instead of insert on item begin insert into stock values (new.k, new.n); end");
            s.sql("create trigger take instead of delete on item begin delete from stock where code = old.k; end");
        }
        item_feed(s, UPSERT);
        load_items(s, "a1", "").succeeds();
        s.sql("insert into sale values ('a')");
        assert_undone(s, || _ = load_items(s, "b1", "").succeeds());
        assert_refused(s, "undo 1", "1 row of sale refers to what it added to item");
    });
}

#[test]
fn reverted_key_cuts_no_row_loose() {
    on_each_engine(|s| {
        s.script(
            "create table item (k varchar(5) primary key, n integer unique);
            create table sale (n integer, foreign key (n) references item (n) on update set null);\n",
        );
        item_feed(s, SNAPSHOT);
        ["a1 b5", "a2 b5"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.sql("insert into sale values (2), (5)");
        assert_refused(s, "undo 2", "1 row of sale refers");
        s.sql("delete from sale where n = 2").run("undo 2").succeeds();
    });
}

#[test]
fn conflict_clause_drops_no_row() {
    for (clause, second) in [("replace", "a2 b5"), ("replace", "b5"), ("ignore", "a2 b5"), ("ignore", "b5")] {
        on_engine(Engine::Sqlite, |s| {
            s.sql(&format!("create table item (k text primary key, n integer unique on conflict {clause})"));
            item_feed(s, SNAPSHOT);
            ["a1 b5", second].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
            s.sql("insert into item values ('mine', 1)");
            assert_refused(s, "undo 2", "UNIQUE constraint failed");
            assert_refused(s, "undo 2 --force", "UNIQUE constraint failed");
        });
    }
}

#[test]
fn row_with_the_same_key_and_no_unique_index_is_not_taken_along() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5), n integer)");
        item_feed(s, SNAPSHOT);
        ["a1", "a2 b1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        for key in ["a", "b"] {
            s.sql(&format!("insert into item values ('{key}', 7)"));
            assert_refused(s, "undo 2", "1 row of item has been added");
            s.sql("delete from item where n = 7");
        }
        s.run("undo 2").succeeds();
    });
}

#[test]
fn row_with_the_keys_that_a_lookup_added_is_not_taken_along() {
    on_each_engine(|s| {
        s.sql(&format!("create table unit (id {}, code varchar(5))", generated_id(s)));
        item_feed(s, "columns.unit = { lookup = 'unit', match = { code = '@u' }, value = 'id', missing = 'insert' }");
        load(s, &list(&["u='kg'"])).succeeds();
        s.sql("insert into unit (code) values ('kg')");
        assert_refused(s, "undo 1", "1 row of unit has been added");
    });
}

#[test]
fn cascade_between_partitioned_tables_is_found() {
    on_engine(Engine::Postgres, |s| {
        s.sql(
            "create table item (k text primary key, n integer) partition by list (k);
             create table item_a partition of item for values in ('a'); create table item_rest partition of item default;
             create table sale (k text references item on delete cascade) partition by list (k);
             create table sale_all partition of sale default",
        );
        item_feed(s, UPSERT);
        load_items(s, "a1", "").succeeds();
        s.sql("insert into sale values ('a')");
        assert_undone(s, || _ = load_items(s, "a2 b1", "").succeeds());
        assert_refused(s, "undo 1", "1 row of sale_all refers");
    });
}
