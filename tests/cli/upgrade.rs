//! Databases that a release wrote open whole. `tests/released/make-dumps` tells what is in them.

mod release_0_2;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Engine, Sandbox, on_each_engine, sample};

/// The database of release 0.1.
fn restore(s: &Sandbox) {
    restore_dump(s, "v1");
}

fn restore_dump(s: &Sandbox, folder: &str) {
    let dump = |engine: &str| sample(&format!("tests/released/{folder}/{engine}.sql"));
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/files")).unwrap() {
        let entry = entry.unwrap();
        s.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    match s.engine {
        Engine::Sqlite => s.script(&dump("sqlite")),
        Engine::Postgres => s.script(&dump("postgres")),
        Engine::Mysql => {
            let collation = if s.is_mariadb() { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" };
            s.sql("set @mode = @@sql_mode, sql_mode = ''");
            s.script(&dump("mysql").replace("utf8mb4_nopad_bin", collation));
            s.sql("set sql_mode = @mode")
        }
    };
}

fn main_rows(s: &Sandbox) -> BTreeMap<String, Vec<String>> {
    let sorted = |table: &String| {
        let mut rows = s.rows(&format!("select * from \"{table}\""));
        rows.sort();
        rows
    };
    s.main_tables().iter().map(|table| (table.clone(), sorted(table))).collect()
}

#[test]
fn ledger_opens_with_its_loads_rejects_and_marks_and_changes_no_row() {
    on_each_engine(|s| {
        restore(s);
        let before = main_rows(s);
        let status = s.run("status --json");
        status.succeeds().reports("waiting", 3).reports("open_rejects", 1).reports("loads.9.file_name", "day1.xml");
        status.reports("watermarks.0.mark", "1").reports("watermarks.1.mark", "3");
        s.run("rejects --json").succeeds().reports("rejects.0.file_name", "day3.xml");
        s.run("load log1.xml --name other --prefix other_").succeeds();
        assert!(before.iter().all(|(table, rows)| main_rows(s)[table] == *rows));
    });
}

#[test]
fn load_of_the_release_cannot_be_undone_but_one_that_it_left_staged_can() {
    on_each_engine(|s| {
        restore(s);
        s.run("undo 1 --and-later").exits(2).says("an earlier release");
        let (before, waiting) = (main_rows(s), s.rows("select min(id) from xmlstage_loads where status = 'staged'"));
        let feed = s.rows(&format!(
            "select name from xmlstage_feeds f join xmlstage_loads l on f.id = feed_id where l.id = {}",
            waiting[0]
        ));
        s.run(&format!("merge --name {}", feed[0])).succeeds();
        assert_ne!(main_rows(s), before);
        s.run(&format!("undo {} --and-later", waiting[0])).succeeds();
        assert_eq!(main_rows(s), before);
    });
}

#[test]
fn loads_that_wait_are_merged_and_stored_checksums_still_match() {
    on_each_engine(|s| {
        restore(s);
        let history = s.rows("select * from item_history order by _id, _valid_from");
        let merged = s.run("merge --json");
        merged.succeeds().reports("tables.item.unchanged", 2).reports("tables.item.inserted", 1);
        merged
            .reports("tables.item.updated", 0)
            .reports("tables.part.unchanged", 2)
            .reports("tables.place.inserted", 0);
        assert_eq!(s.rows("select n from reading order by n"), ["1", "2", "3", "4", "5"]);
        assert_eq!(s.rows("select seq from event order by seq"), ["1", "2", "3", "4"]);
        assert_eq!(s.rows("select id, \"text\" from entry order by id"), ["1|first", "2|second"]);
        let live = "select sku, price from item where _deleted_at is null order by sku";
        assert_eq!(s.rows(live), ["a|10.5", "b|0.1234567890123456789", "d|4"]);
        assert_eq!(s.rows("select * from item_history where sku <> 'd' order by _id, _valid_from"), history);

        s.sql("insert into unit values (2, 'm')").run("load day3.xml --feed shop.toml --retry-rejects").succeeds();
        assert_eq!(s.rows("select unit_id from item where sku = 'c'"), ["2"]);
        s.run("load log1.xml --json").succeeds().reports("files.0.status", "skipped");
    });
}

#[test]
fn merge_that_stopped_between_chunks_can_be_discarded() {
    on_each_engine(|s| {
        restore(s);
        s.run("discard 10").succeeds().says("earlier chunks stay");
        s.run("merge").succeeds();
        assert_eq!(s.count("reading"), 4);
    });
}

#[test]
fn syncs_go_on_from_their_marks_and_pairs() {
    on_each_engine(|s| {
        restore(s);
        s.sql("update erp_person set name = 'deux' where id = 2").sql("insert into erp_log values (2, 2)");
        let audited = s.run(&format!("sync --feed audit.toml --json --source {}", s.url()));
        // A mark that was not recognised would have all three rows read.
        audited.succeeds().reports("files.0.staged_rows", 2).reports("tables.person.updated", 1);

        s.sql("update contact set name = 'uno' where id = 1").sql("delete from crm_contact where id = 2");
        s.run(&format!("sync --feed two_way.toml --two-way --source {}", s.url())).succeeds();
        assert_eq!([s.rows("select * from contact"), s.rows("select * from crm_contact")], [["1|uno"], ["1|uno"]]);
    });
}

#[test]
fn catalog_only_adds_to_what_the_release_wrote() {
    let (released, fresh) = (Sandbox::sqlite(), Sandbox::sqlite());
    restore(&released);
    fresh.with_samples();
    for name in ["shop.toml", "day1.xml", "day2.xml", "day3.xml", "log1.xml"] {
        fresh.write(name, fs::read(released.path(name)).unwrap());
    }
    fresh.sql("create table unit (id integer, code text)").sql("insert into unit values (1, 'kg')");
    fresh.run("load day1.xml day2.xml day3.xml --feed shop.toml").exits(3);
    fresh.run("load log1.xml").succeeds();
    fresh.run("load staff.xml --xsd staff.xsd").succeeds();
    let catalogs = "select content from xmlstage_catalog join xmlstage_feeds on id = feed_id order by name";
    let written = released.rows(&catalogs.replace("order", "where name in ('log', 'shop', 'staff') order"));
    assert_eq!(written.len(), 3);
    for (now, then) in fresh.rows(catalogs).iter().zip(&written) {
        assert!(extends(&now.parse().unwrap(), &then.parse().unwrap()), "{now}\n{then}");
    }
}

/// Whether `now` has all that `then` has. Objects may have more keys, and lists more items at their ends.
fn extends(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => fields.iter().all(|(key, value)| extends(&now[key], value)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| extends(&now[index], item)),
        _ => now == then,
    }
}

#[test]
fn dry_run_on_an_old_ledger_asks_for_a_merge() {
    on_each_engine(|s| {
        restore(s);
        s.write("new.xml", "<fresh a='1'/>").run("load new.xml --dry-run").exits(2).says("run xmlstage merge first");
        assert_eq!(s.rows("select max(version) from xmlstage_migrations"), ["1"]);
    });
}
