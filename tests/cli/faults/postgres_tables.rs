//! PostgreSQL's own types and collations change no value.

use super::{REJECT, feed, load, load_with};
use crate::harness::{Engine, on_engine};

#[test]
fn value_that_a_type_would_cut_or_round_is_set_aside() {
    let cases = [
        ("country", "DE", "GERMANY"),
        ("price", "1.24", "1.239"),
        ("country[]", "{DE,FR}", "{DE,FRANCE}"),
        ("varchar(3)[]", "{DE}", "{\"DE  \"}"),
        ("prices", "{1.20}", "{1.239}"),
        ("real[]", "{0.1}", "{0.123456789}"),
        ("date[]", "{2026-01-01}", "{\"2026-01-01 10:00\"}"),
        ("timestamp[]", "{\"2026-01-01 10:00:00\"}", "{2026-01-01T10:00:00+02:00}"),
        ("daterange", "[2026-01-01,2026-01-03)", "[2026-01-01 10:00,2026-01-03)"),
        ("oid", "7", "-1"),
        ("bit(3)", "101", "10"),
        ("bit(3)", "101", "1011"),
        ("varbit(3)", "10", "1011"),
        ("time", "10:00:00", "10:00:00+02:00"),
        ("time", "10:00:00", "2026-01-01 10:00:00"),
        ("time(1)[]", "{10:00:00.5}", "{10:00:00.55}"),
        ("interval day", "2 days", "P1DT5H"),
        ("interval year", "1 year", "P1Y2M"),
        ("\"char\"", "a", "ab"),
        ("name", "short", &"n".repeat(64)),
        ("jsonb", "{\"a\": 1}", "{\"a\": 1, \"a\": 2}"),
        ("mood", "calm", "Calm"),
        ("offer", "(1.20,DE,,,)", "(1.239,DE,,,)"),
        ("offer", r#"(,"a,""",,,)"#, r#"(,"DE  ",,,)"#),
        ("offer", "(,,2026-01-01,,)", r#"(,,"2026-01-01 10:00",,)"#),
        ("offer", "(,,,10:00:00,)", "(,,,2026-01-01 10:00:00,)"),
        ("offer", r#"(,,,,"{""a"": 1}")"#, r#"(,,,,"{""a"": 1, ""a"": 2}")"#),
        ("offer[]", r#"{"(1.20,,,,)",NULL}"#, r#"{"(1.20,,,,)","(1.239,,,,)"}"#),
        ("deal", r#"("(1.20,,,,)",0.1,)"#, r#"("(1.239,,,,)",0.1,)"#),
        ("deal", "(,0.1,)", "(,0.123456789,)"),
        ("deal", r#"(,,"2026-01-01 10:00:00")"#, "(,,now)"),
        ("offer", "(,,2026-01-02,,)", "(,,01/02/2026,,)"),
        ("offer", "(1.00,,,,)", "(one,,,,)"),
    ];
    on_engine(Engine::Postgres, |s| {
        s.sql("create domain code as varchar(3); create domain country as code");
        s.sql("create domain amount as numeric(8,2); create domain price as amount; create domain prices as price[]");
        s.sql("create type feeling as enum ('calm'); create domain mood as feeling");
        s.sql("create type offer as (price price, country varchar(3), day date, at time, terms jsonb)");
        s.sql("create type terms as (offer offer, share real, closed timestamp); create domain deal as terms");
        feed(s, "mode = 'upsert'\nkey = 'k'");
        for (declared, exact, lossy) in cases {
            s.sql(&format!("drop table if exists t; create table t (k integer, v {declared})"));
            let (exact_row, lossy_row) = (format!("k='1' v='{exact}'"), format!("k='2' v='{lossy}'"));
            let run = load_with(s, &[&exact_row, &lossy_row], &format!("{REJECT} --force"));
            run.exits(3).reports("files.0.problems.0.line", 2).reports("files.0.problems.0.path", "/r/i/@v");
            assert_eq!(s.rows("select v::text from t"), [exact], "{declared}");
            load_with(s, &[&exact_row], "--force").succeeds().reports("tables.t.unchanged", 1);
        }
    });
}

#[test]
fn text_that_is_no_value_of_the_type_is_located() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create table t (v inet, p point)");
        load(feed(s, "mode = 'upsert'\nkey = 'v'"), &["v='10.0.0.1'", "v='nowhere'"])
            .exits(1)
            .finds(&["2 /r/i/@v database"]);
        load(s, &["v='10.0.0.1' p='(1,2)'"]).succeeds();
        load(s, &["v='10.0.0.1' p='(1,3)'"]).succeeds().reports("tables.t.updated", 1);
    });
}

#[test]
fn nondeterministic_collation_merges_no_two_keys_and_hides_no_change() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
        s.sql("create table t (k text collate loose, v text collate loose)");
        load(feed(s, "mode = 'upsert'\nkey = 'k'\ndelete_missing = 'hard'"), &["k='a' v='x'", "k='b' v='x'"])
            .succeeds();
        load(s, &["k='a' v='X'", "k='A' v='y'", "k='B' v='z'"]).succeeds();
        assert_eq!(s.rows("select k, v from t order by k collate \"C\""), ["A|y", "B|z", "a|X"]);

        s.sql("drop table t; create table t (k text collate loose primary key, v text)");
        load(s, &["k='a'", "k='A'"]).exits(1).finds(&["2 /r/i key"]);
        load(s, &["k='a'", "k='b'"]).succeeds();
        load(s, &["k='A'", "k='b'"]).succeeds();
        assert_eq!(s.rows("select k from t order by k"), ["A", "b"]);
    });
}

#[test]
fn two_way_sync_sends_no_value_that_would_be_cut() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create table t (k integer primary key, v bit(3)); create table other (k integer primary key, v text)");
        s.sql("insert into other values (1, '101'), (2, '1011')");
        s.write("feed.toml", "[tables.t]\nsource_table = 'other'\nmode = 'upsert'\nkey = 'k'");
        let run = s.run(&format!("sync --feed feed.toml --two-way --on-error reject-record --source {}", s.url()));
        run.exits(3).says("\"1011\" cannot be stored exactly");
        assert_eq!(s.rows("select k, v::text from t"), ["1|101"]);
    });
}

#[test]
fn table_of_the_same_name_later_in_the_search_path_is_left_alone() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create schema etl; create table public.i (v text); create table public.stg_i (v text)");
        s.sql("insert into i values ('mine'); insert into stg_i values ('mine')");
        for value in ["1", "2"] {
            s.write("a.xml", format!("<r><i v='{value}'/></r>"));
            s.run_with("load a.xml", |command| command.env("PGOPTIONS", "-c search_path=etl,public")).succeeds();
        }
        assert_eq!(s.rows("select v from etl.i order by v"), ["1", "2"]);
        assert_eq!(s.rows("select * from public.i union all select * from public.stg_i"), ["mine", "mine"]);
    });
}

#[test]
fn logins_with_different_search_paths_merge_a_load_once() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create schema other; create table t (v text)");
        s.sql("create function slow() returns trigger language plpgsql as $$ begin perform pg_sleep(1); return new; end $$");
        s.sql("create trigger slow before insert on t for each row execute function slow()");
        feed(s, "").write("a.xml", "<r><i v='1'/></r>").run("stage a.xml --feed feed.toml").succeeds();
        let plain = s.spawn("merge");
        s.run_with("merge", |command| command.env("PGOPTIONS", "-c search_path=other,public")).succeeds();
        plain.wait().succeeds();
        assert_eq!(s.count("t"), 1);
    });
}

#[test]
fn time_in_a_composite_is_read_as_in_a_column() {
    on_engine(Engine::Postgres, |s| {
        s.sql(
            "create type visit as (note text, at timestamptz); create table t (k integer, v visit, plain timestamptz)",
        );
        let rows = [
            r#"k='1' v='("a,""b",2026-03-01T12:00:00)' plain='2026-03-01T12:00:00'"#,
            r#"k='2' v='(,"2026-03-01 12:00:00+01")' plain='2026-03-01T11:00:00Z'"#,
        ];
        load_with(feed(s, ""), &rows, "--timezone Asia/Tokyo").succeeds();
        assert_eq!(s.rows("select (v).note, (v).at = plain from t order by k"), [r#"a,"b|1"#, "NULL|1"]);
    });
}
