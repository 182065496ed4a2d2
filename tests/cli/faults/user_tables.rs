//! Ordinary tables of the user's: with triggers that drop rows, foreign keys to themselves and borrowed type names.

use super::{REJECT, document, feed, load, load_with};
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine};

/// Has the database pass over every write of a row whose `v` is `skip`.
fn skip_rows(s: &Sandbox, table: &str) {
    if s.engine == Engine::Postgres {
        s.sql("create function skip() returns trigger language plpgsql as $$ begin return null; end $$");
    }
    for (event, row) in [("insert", "new"), ("update", "new"), ("delete", "old")] {
        let action =
            if s.engine == Engine::Postgres { "execute function skip()" } else { "begin select raise(ignore); end" };
        s.sql(&format!(
            "create trigger skip_{event} before {event} on {table} for each row when ({row}.v = 'skip') {action}"
        ));
    }
}

#[test]
fn writes_that_a_trigger_drops_are_warned_of_and_not_counted() {
    for (engine, chunks) in [(Engine::Sqlite, ""), (Engine::Postgres, ""), (Engine::Postgres, "chunk_rows = 1")] {
        on_engine(engine, |s| {
            s.sql("create table t (k integer primary key, v text)").sql("insert into t values (1, 'a'), (9, 'skip')");
            skip_rows(s, "t");
            feed(s, &format!("mode = 'upsert'\nkey = 'k'\ndelete_missing = 'hard'\n{chunks}"));
            let run = load(s, &["k='1' v='skip'", "k='2' v='skip'", "k='3' v='c'"]);
            run.succeeds().reports("files.0.warnings.0.rule", "ignored");
            run.reports("tables.t.inserted", 1).reports("tables.t.updated", 0).reports("tables.t.deleted", 0);
            run.says("did not insert 1 row or update 1 row or delete 1 row of t");
        });
    }
}

#[test]
fn trigger_on_a_table_of_ours_is_warned_of_too() {
    for (engine, tables) in
        [Engine::Sqlite, Engine::Postgres].into_iter().flat_map(|own| [(own, ""), (own, "[tables.i]\nfrom = '/r/i'")])
    {
        on_engine(engine, |s| {
            load(s.write("feed.toml", tables), &["v='a'"]).succeeds().never_says("did not");
            skip_rows(s, "i");
            load(s, &["v='b'", "v='skip'"])
                .succeeds()
                .says("did not insert 1 row of i")
                .reports("tables.i.inserted", 1);
        });
    }
}

#[test]
fn on_conflict_ignore_is_warned_of_and_a_view_with_a_trigger_is_not() {
    let s = &Sandbox::sqlite();
    s.sql("create table t (v text, day text default 'today' unique on conflict ignore)");
    load(feed(s, ""), &["v='a'", "v='b'"]).succeeds().says("did not insert 1 row");
    s.sql("alter table t rename to base").sql("create view t as select v from base");
    s.sql("create trigger put instead of insert on t begin insert into base values (new.v, new.v); end");
    load(s, &["v='c'"]).succeeds().never_says("did not").reports("tables.t.inserted", 1);
}

#[test]
fn foreign_key_to_the_same_table_sets_aside_only_the_rows_that_dangle() {
    on_each_engine(|s| {
        s.sql("create table t (k integer primary key, boss integer, foreign key (boss) references t (k))");
        feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', boss = '@boss' }");
        let rows = ["k='3' boss='2'", "k='2' boss='1'", "k='1' boss='1'", "k='5' boss='4'", "k='4' boss='9'"];
        load(s, &rows).exits(1).finds(&["5 /r/i key"]);
        load_with(s, &rows, REJECT).exits(3).reports("files.0.rejected_records", 2);
        load(s, &["k='2' boss='6'", "k='6' boss='1'"]).succeeds();
        assert_eq!(s.rows("select k, boss from t order by k"), ["1|1", "2|6", "3|2", "6|1"]);
    });
}

#[test]
fn sqlite_takes_the_type_names_of_other_databases() {
    let s = &Sandbox::sqlite();
    s.sql("create table t (ratio float8, price number(10,2), big unsigned big int)");
    load(feed(s, ""), &["ratio='0.25' price='9.90' big='7'"]).succeeds();
    load(s, &["price='9.999'"]).exits(1).finds(&["1 /r/i/@price fit"]);
    assert_eq!(s.rows("select ratio, typeof(ratio), price, big from t"), ["0.25|real|9.9|7"]);

    s.sql("drop table t").sql("create table t (v any) strict");
    s.write("b.xml", document(&["v='007'", "v='1.50'"])).run("load b.xml --feed feed.toml").succeeds();
    assert_eq!(s.rows("select v from t"), ["007", "1.50"]);
}
