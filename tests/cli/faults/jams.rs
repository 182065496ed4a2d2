//! Whatever the database refuses fails one file, and the feed goes on.

use super::{assert_nothing_waits, document, feed, load, noise};
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine, xsd};

/// Has the database refuse the value `bad` in `TABLE.v`, with an error of the trigger's own choosing.
fn refuse_bad(s: &Sandbox, table: &str) {
    match s.engine {
        Engine::Sqlite => s.sql(&format!("create index by_json on {table} (json(case v when 'bad' then '{{' else '1' end))")),
        Engine::Postgres => s
            .sql("create function refuse() returns trigger language plpgsql as $$ begin raise 'no' using errcode = '57P01'; end $$")
            .sql(&format!(
                "create trigger refuse before insert or update on {table} for each row when (new.v = 'bad') execute function refuse()"
            )),
        Engine::Mysql => ["insert", "update"].iter().fold(s, |s, event| {
            s.sql(&format!(
                "create trigger refuse_{event} before {event} on {table} for each row
                 if new.v = 'bad' then signal sqlstate '70100' set message_text = 'no'; end if"
            ))
        }),
    };
}

#[test]
fn refused_insert_or_update_fails_its_file_at_the_rows_line() {
    on_each_engine(|s| {
        s.sql("create table t (k varchar(5), v varchar(5))");
        refuse_bad(s, "t");
        feed(s, "mode = 'upsert'\nkey = 'k'");
        load(s, &["k='a' v='1'", "k='b' v='2'", "k='c' v='bad'", "k='d' v='4'"]).exits(1).finds(&["3 /r/i database"]);
        load(s, &["k='a' v='1'", "k='b' v='2'"]).succeeds();
        load(s, &["k='a' v='3'", "k='b' v='bad'", "k='c' v='3'"]).exits(1).finds(&["2 /r/i database"]);
        assert_eq!(s.rows("select k, v from t order by k"), ["a|1", "b|2"]);
        assert_nothing_waits(s);
    });
}

#[test]
fn refusal_in_a_table_of_ours_is_located_too() {
    on_each_engine(|s| {
        load(feed(s, ""), &["v='1'"]).succeeds();
        refuse_bad(s, "t");
        load(s, &["v='2'", "v='bad'"]).exits(1).finds(&["2 /r/i database"]);
        assert_eq!(s.count("t"), 1);
    });
}

#[test]
fn only_the_guilty_one_of_the_files_merged_together_fails() {
    on_each_engine(|s| {
        s.write("0.xml", document(&["v='0'"])).run("load 0.xml").succeeds();
        refuse_bad(s, "i");
        for (name, value) in [(1, "1"), (2, "bad"), (3, "3"), (4, "4"), (5, "bad")] {
            s.write(&format!("in/{name}.xml"), document(&[&format!("v='0{name}'"), &format!("v='{value}'")]));
        }
        let run = s.run("load in --json");
        run.exits(1).finds(&["2 /r/i database", "2 /r/i database"]).reports("files.1.status", "failed");
        assert_eq!(s.rows("select v from i order by _id"), ["0", "01", "1", "03", "3", "04", "4"]);
        assert_nothing_waits(s);
    });
}

#[test]
fn view_that_cannot_be_written_is_the_set_ups_fault() {
    on_each_engine(|s| {
        s.sql("create table base (v varchar(5))").sql("create view t as select distinct v from base");
        load(feed(s, ""), &["v='1'"]).exits(2).reports("files.0.status", "failed");
        assert_nothing_waits(s);
        s.sql("drop view t").sql("create table t (v varchar(5))");
        load(s, &["v='1'"]).succeeds();
        assert_eq!(s.count("t"), 1);
    });
}

#[test]
fn check_option_of_a_view_fails_the_file() {
    for engine in [Engine::Postgres, Engine::Mysql] {
        on_engine(engine, |s| {
            s.sql("create table base (k integer)")
                .sql("create view t as select * from base where k < 3 with check option");
            load(feed(s, ""), &["k='1'", "k='7'"]).exits(1).finds(&["2 /r/i database"]);
            load(s, &["k='2'"]).succeeds();
            assert_eq!(s.rows("select k from base"), ["2"]);
        });
    }
}

#[test]
fn value_too_long_for_an_index_fails_the_file_and_loads_where_there_is_none() {
    on_engine(Engine::Postgres, |s| {
        let long = format!("k='{}'", noise(3000));
        s.sql("create table t (k text)").sql("create index by_k on t (k)");
        load(feed(s, "mode = 'upsert'\nkey = 'k'"), &["k='a'", &long]).exits(1).finds(&["2 /r/i database"]);
        s.sql("drop index by_k");
        load(s, &["k='a'", &long]).succeeds().reports("tables.t.inserted", 2);
    });
}

#[test]
fn character_that_the_encoding_lacks_fails_its_file_alone() {
    on_engine(Engine::Postgres, |_| {
        for (encoding, lacking, problems) in [
            ("LATIN1", "5 €", ["2 /r/i/@v fit", "0  database"]),
            ("WIN1251", "ж ü", ["2 /r/i/@v fit", "0  database"]),
            ("EUC_JP", "5 €", ["0  database", "0  database"]),
        ] {
            let s = Sandbox::with_encoding(Engine::Postgres, encoding);
            s.write("in/1.xml", document(&["v='§'"]))
                .write("in/2 €🙂.xml", document(&["v='b'", &format!("v='{lacking}'")]));
            s.write("in/3.xml", "<r><한/><한/></r>").write("in/4.xml", document(&["v='d'"]));
            s.run("load in/1.xml").succeeds();
            s.run("watch in --once --settle 0s --json").exits(1).finds(&problems);
            assert_eq!(s.rows("select v from i order by _id"), ["§", "d"]);
            assert!(s.path("in/failed/2 €🙂.xml").exists() && s.path("in/failed/3.xml").exists());
            assert_nothing_waits(&s);
        }
    });
}

#[test]
fn sql_ascii_takes_any_character_that_its_bytes_leave_room_for() {
    on_engine(Engine::Postgres, |_| {
        let s = Sandbox::with_encoding(Engine::Postgres, "SQL_ASCII");
        s.write("a.xsd", xsd::list_of(&[("name", "string maxLength=4")]));
        s.write("1.xml", xsd::items(&["<name>Köln</name>"])).write("2.xml", xsd::items(&["<name>Öl</name>"]));
        s.run("load 1.xml 2.xml --xsd a.xsd --json").exits(1).finds(&["1 /list/item/name fit"]).says("counts bytes");
        assert_eq!(s.rows("select name from item"), ["Öl"]);
    });
}

#[test]
fn view_on_a_column_holds_up_only_the_files_that_need_it_widened() {
    let fields =
        |length: u32, number: &str| xsd::list_of(&[("name", &format!("string maxLength={length}")), ("n", number)]);
    for tables in ["", "[tables.item]\nfrom = '/list/item'\nhistory = true"] {
        on_engine(Engine::Postgres, |s| {
            let load =
                |content: &str| s.write("a.xml", xsd::items(&[content])).run("load a.xml --feed feed.toml --xsd a.xsd");
            s.write("feed.toml", tables).write("a.xsd", fields(3, "int"));
            load("<name>one</name><n>1</n>").succeeds();
            s.sql("create view names as select name, n from item").write("a.xsd", fields(9, "string"));
            load("<name>two   </name>").exits(2).says("view names").says("\"two   \" on line 1");
            load("<name>two</name><n>02</n>").exits(2).says("item.n must be widened");
            load("<name>two</name><n>2</n>").succeeds();
            assert_eq!(s.rows("select * from names order by n"), ["one|1", "two|2"]);
            s.sql("drop view names");
            load("<name>three</name><n>03</n>").succeeds();
            assert_eq!(s.rows("select name, n from item order by _id"), ["one|1", "two|2", "three|03"]);
        });
    }
}

#[test]
fn discard_drops_a_staged_load_and_no_other() {
    on_each_engine(|s| {
        s.run("discard 1").exits(2).says("no load 1");
        s.write("1.xml", document(&["v='wrong'"]))
            .write("2.xml", document(&["v='right'"]))
            .run("stage 1.xml 2.xml")
            .succeeds();
        s.run("status").succeeds().says("waits for load 1 (1.xml)");
        s.run("discard 1 --json").succeeds().reports("files.0.status", "failed");
        assert_eq!(s.rows("select v from stg_i"), ["right"]);
        s.run("status --json").succeeds().reports("next_to_merge.0.id", 2);
        s.run("merge").succeeds();
        s.run("discard 2").exits(2).says("is loaded");
        s.run("discard 1").exits(2).says("is failed");
        s.run("load 1.xml").succeeds();
        assert_eq!(s.rows("select v from i order by _id"), ["right", "wrong"]);
    });
}

#[test]
fn load_whose_stored_feed_cannot_be_read_fails() {
    on_each_engine(|s| {
        s.write("1.xml", document(&["v='1'"])).run("stage 1.xml").succeeds();
        s.sql("update xmlstage_settings set content = 'no JSON'");
        s.run("merge").exits(2).says("damaged");
        assert_nothing_waits(s);
    });
}
