//! `load --dry-run` reports what the load then does, and leaves no trace.

use serde_json::Value;

use super::{SNAPSHOT, changes, load_items};
use crate::harness::{Engine, Outcome, Sandbox, on_each_engine, on_engine};
use crate::plans::{generated_id, item_feed, list};

/// Every table's columns and rows, the ledger's too.
fn everything(s: &Sandbox) -> Vec<String> {
    let describe = |table: String| {
        let mut rows = s.rows(&format!("select * from \"{table}\""));
        rows.sort();
        format!("{table} {:?} {rows:?}", s.declared(&table))
    };
    s.all_tables().into_iter().map(describe).collect()
}

/// Makes two dry runs and then the load. Returns the first.
#[track_caller]
fn foretells(s: &Sandbox, load: &str) -> Outcome {
    let before = everything(s);
    let [first, second] = [(); 2].map(|()| s.run(&format!("{load} --json --dry-run")));
    assert_eq!(everything(s), before, "{first}");
    let timeless = |outcome: &Outcome| {
        let mut report = outcome.json();
        report["seconds"] = Value::Null;
        report
    };
    assert_eq!(timeless(&first), timeless(&second));
    let real = s.run(&format!("{load} --json"));
    assert_eq!((&first.json()["tables"], first.status), (&real.json()["tables"], real.status), "{first}\n{real}");
    first
}

fn with_transactional_ddl(test: impl Fn(&Sandbox)) {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        on_engine(engine, &test);
    }
}

#[test]
fn mysql_refuses_to_create_or_alter_a_table() {
    on_engine(Engine::Mysql, |s| {
        item_feed(s, "mode = 'upsert'\nkey = 'k'");
        s.write("1.xml", list(&["k='a'"])).write("2.xml", list(&["k='b'"])).write("3.xml", list(&["k='a' n='1'"]));
        s.write("r1.xml", "<r><i t='a'/></r>")
            .write("r2.xml", "<r><i t='b'/></r>")
            .write("r3.xml", "<r><i u='c'/></r>");
        for (prefix, flags) in [("", "--feed feed.toml"), ("r", "")] {
            let refuses = |file: &str, action: &str| {
                let before = everything(s);
                s.run(&format!("load {prefix}{file} {flags} --dry-run")).exits(2).says(action).says("xmlstage check");
                assert_eq!(everything(s), before);
            };
            refuses("1.xml", "would create the table");
            s.run(&format!("load {prefix}1.xml {flags}")).succeeds();
            foretells(s, &format!("load {prefix}2.xml {flags}")).succeeds();
            refuses("3.xml", "would alter the table");
        }
    });
}

#[test]
fn files_build_on_each_other_though_they_make_and_widen_tables() {
    with_transactional_ddl(|s| {
        s.write("other.xml", "<other/>").run("load other.xml").succeeds();
        let parts = "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'";
        item_feed(s, &format!("mode = 'upsert'\nkey = 'k'\nhistory = true\ndelete_missing = 'hard'\n{parts}"));
        s.write("1.xml", "<list><item k='a'><part n='1'/></item><item k='b'><part n='2'/></item></list>");
        s.write("2.xml", "<list><item k='a' new='x'><part n='1'/><part n='3'/></item><item k='c'/></list>");
        s.write("3.xml", "<list><item k='c' newer='y'/><item k='d'/></list>");
        let first = foretells(s, "load 1.xml 2.xml 1.xml --feed feed.toml --foreign-keys");
        first.reports("dry_run", true).reports("files.0.status", "valid").reports("files.1.load_id", Value::Null);
        first.reports("files.2.reason", "the same content as an earlier file of this run").reports("change_count", 9);
        let next = foretells(s, "load 3.xml --feed feed.toml --foreign-keys");
        assert_eq!(changes(&next)[1], "item update {k:c} {k:c,new:null,newer:null} {k:c,new:null,newer:y}");
        s.run("load 3.xml --feed feed.toml --dry-run")
            .succeeds()
            .says("the same content as load 4")
            .says("nothing has changed");
    });
}

#[test]
fn ids_that_the_database_gives_and_the_facts_of_the_load_are_not_shown() {
    on_each_engine(|s| {
        let id = generated_id(s);
        s.script(&format!(
            "create table unit (id {id}, code varchar(5));\ninsert into unit (code) values ('kg');
            create table item (id {id}, unit_id integer, by_load bigint);
            create table part (id {id}, item_id integer references item (id));\n"
        ));
        item_feed(
            s,
            "columns.unit_id = { lookup = 'unit', match = { code = '@u' }, value = 'id', missing = 'insert' }
            columns.by_load = { meta = 'load_id' }
            [tables.part]\nfrom = '/list/item/part'\nparent = 'item'\ncolumns.item_id = { ref = 'item', at = '..' }",
        );
        s.write("0.xml", "<list/>").run("load 0.xml --feed feed.toml").succeeds();
        s.write("1.xml", "<list><item u='kg'/><item u='m'><part/></item></list>");
        let expected = [
            "unit insert {code:m} null {code:m}",
            "item insert {id:(new)} null {by_load:(new),unit_id:1}",
            "item insert {id:(new)} null {by_load:(new),unit_id:(new)}",
            "part insert {id:(new),item_id:(new)} null {item_id:(new)}",
        ];
        assert_eq!(changes(&foretells(s, "load 1.xml --feed feed.toml")), expected);
    });
}

#[test]
fn refusals_rejects_retries_and_chunks_come_out_as_in_the_load() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer check (n < 9))");
        item_feed(s, &format!("partitions = 2\nchunk_rows = 1\n{SNAPSHOT}"));
        load_items(s, "a1 b1", "").succeeds();
        s.write("empty.xml", "<list/>").write("good.xml", list(&["k='a' n='2'", "k='c' n='2'"]));
        foretells(s, "load empty.xml good.xml --feed feed.toml").exits(1).says("--allow-mass-delete");
        item_feed(s, SNAPSHOT);
        s.write("bad.xml", list(&["k='a' n='3'", "k='c' n='9'"]))
            .write("odd.xml", list(&["k='a' n='4'", "k='c' n='x'"]));
        foretells(s, "load bad.xml --feed feed.toml").finds(&["2 /list/item database"]);
        let odd = "load odd.xml --feed feed.toml --on-error reject-record --record /list/item";
        foretells(s, odd).exits(3).reports("files.0.rejected_records", 1);
        foretells(s, &format!("{odd} --retry-rejects")).exits(3);
    });
}

#[test]
fn default_tables_are_foretold_and_a_repeat_is_known() {
    with_transactional_ddl(|s| {
        s.write("1.xml", "<r><i><t>a</t></i></r>").write("2.xml", "<r><i x='1'><t>b</t><t>c</t></i></r>");
        s.run("load 1.xml").succeeds();
        let dry = foretells(s, "load 1.xml 2.xml");
        dry.reports("files.0.status", "skipped").reports("files.0.load_id", 1).reports("changes.3.new.value", "c");
    });
}

#[test]
fn no_database_is_made_and_no_waiting_load_is_merged() {
    let s = &Sandbox::sqlite();
    item_feed(s, SNAPSHOT);
    load_items(s, "a1", "--dry-run").succeeds().reports("tables.item.inserted", 1);
    assert!(!std::path::Path::new(s.url()).exists());
    s.run("stage a.xml --feed feed.toml").succeeds();
    load_items(s, "a2", "--dry-run").exits(2).says("load 1 (a.xml) waits to be merged");
}

#[test]
fn new_database_gets_no_ledger() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer)");
        item_feed(s, SNAPSHOT);
        load_items(s, "ax", "--dry-run").exits(1);
        s.write("other.xml", "<other n='1'/>").run("load other.xml --dry-run").exits(if s.engine == Engine::Mysql {
            2
        } else {
            0
        });
        assert_eq!(s.all_tables(), ["item"]);
        s.write("a.xml", list(&["k='a' n='1'"]));
        foretells(s, "load a.xml --feed feed.toml").succeeds().reports("change_count", 1);
    });
}

#[test]
fn first_load_beside_dry_runs_keeps_its_ledger() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer)");
        item_feed(s, SNAPSHOT);
        s.write("a.xml", list(&["k='a' n='1'"]));
        let runs = ["--dry-run", "", "--dry-run"].map(|flag| s.spawn(&format!("load a.xml --feed feed.toml {flag}")));
        let [_, load, _] = runs.map(|run| run.wait());
        load.succeeds();
        assert_eq!(s.rows("select id, status from xmlstage_loads"), ["1|loaded"]);
    });
}
