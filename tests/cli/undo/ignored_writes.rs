//! An undo whose writes a trigger or a policy ignores is refused.

use super::{SNAPSHOT, assert_refused, assert_undone, load_items};
use crate::harness::{Engine, Sandbox, on_each_engine};
use crate::plans::item_feed;

/// Has `item` silently ignore one kind of write. MySQL cannot skip a row, but a trigger can change what is stored.
fn ignore(s: &Sandbox, event: &str) {
    s.sql(&match s.engine {
        Engine::Sqlite => format!("create trigger veto before {event} on item begin select raise(ignore); end"),
        Engine::Postgres => format!(
            "create function veto() returns trigger language plpgsql as $$ begin return null; end $$;
             create trigger veto before {event} on item for each row execute function veto()"
        ),
        Engine::Mysql => format!("create trigger veto before {event} on item for each row set new.n = 9"),
    });
}

#[test]
fn ignored_write_refuses_even_a_forced_undo() {
    for is_users_table in [false, true] {
        for (event, verb) in [("delete", "removed"), ("update", "restored"), ("insert", "restored")] {
            on_each_engine(|s| {
                if s.engine == Engine::Mysql && event == "delete" {
                    return;
                }
                if is_users_table {
                    s.sql("create table item (k varchar(5) primary key, n integer)");
                }
                item_feed(s, SNAPSHOT);
                ["a1 b1", "a2 c1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
                ignore(s, event);
                let reason = format!("a trigger or a policy keeps 1 row of item from being {verb}");
                assert_refused(s, "undo 2", &reason);
                assert_refused(s, "undo 2 --force", &reason);
            });
        }
    }
}

#[test]
fn ignored_revival_of_a_row_is_noticed() {
    on_each_engine(|s| {
        if s.engine != Engine::Mysql {
            item_feed(s, &SNAPSHOT.replace("hard", "soft"));
            ["a1 b1", "a1"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
            ignore(s, "update");
            assert_refused(s, "undo 2", "keeps 1 row of item from being restored");
        }
    });
}

#[test]
fn ignored_delete_from_a_default_table_is_noticed() {
    on_each_engine(|s| {
        if s.engine != Engine::Mysql {
            s.write("a.xml", "<list><item n='1'/><item n='2'/></list>").run("load a.xml").succeeds();
            ignore(s, "delete");
            assert_refused(s, "undo 1", "keeps 2 rows of item from being removed");
        }
    });
}

#[test]
fn trigger_that_only_writes_another_column_stops_nothing() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer, twice integer)");
        s.sql("insert into item values ('a', 1, 2)");
        s.sql(match s.engine {
            Engine::Sqlite => {
                "create trigger t after update of n on item begin update item set twice = 2 * n where k = new.k; end"
            }
            Engine::Postgres => {
                "create function t() returns trigger language plpgsql as $$ begin new.twice = 2 * new.n; return new; end $$;
                 create trigger t before update on item for each row execute function t()"
            }
            Engine::Mysql => "create trigger t before update on item for each row set new.twice = 2 * new.n",
        });
        item_feed(s, SNAPSHOT);
        assert_undone(s, || _ = load_items(s, "a4 b1", "").succeeds());
    });
}
