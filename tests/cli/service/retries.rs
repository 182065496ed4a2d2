//! `--retry-rejects` loads the records that were set aside, and only those.

use crate::harness::{Sandbox, on_each_engine, xsd};

const LOAD: &str = "load a.xml --xsd list.xsd --on-error reject-record --record /list/item --json";

fn allow_names_of(s: &Sandbox, length: usize) {
    s.write("list.xsd", xsd::list_of(&[("name", &format!("string maxLength={length}"))]));
}

/// Each open reject as `load.ordinal`.
fn open_rejects(s: &Sandbox) -> Vec<String> {
    let report = s.run("rejects --json").succeeds().json();
    let rejects = report["rejects"].as_array().unwrap();
    rejects.iter().map(|reject| format!("{}.{}", reject["load_id"], reject["ordinal"])).collect()
}

#[test]
fn default_plan_takes_each_record_once_under_its_original_parent() {
    on_each_engine(|s| {
        let retry = format!("{LOAD} --retry-rejects");
        allow_names_of(s, 3);
        s.write("a.xml", xsd::items(&["<name>one</name>", "<name>four</name>", "<name>eleven</name>"]));
        s.run(LOAD).exits(3);
        assert_eq!(open_rejects(s), ["1.2", "1.3"]);
        s.write("b.xml", xsd::items(&["<name>two</name>"])).run(&LOAD.replace("a.xml", "b.xml")).succeeds();

        allow_names_of(s, 4);
        s.run(&retry).exits(3).reports("files.0.rejected_records", 1);
        assert_eq!(open_rejects(s), ["3.3"]);

        allow_names_of(s, 6);
        s.run(&retry).succeeds().reports("tables.item.inserted", 1);
        s.run(&retry).succeeds().reports("files.0.status", "skipped");
        assert!(open_rejects(s).is_empty());
        assert_eq!(s.count("list"), 2);
        let items =
            "select l._load_id, i._pos, i.name from item i left join list l on l._id = i._parent_id order by 1, 2";
        assert_eq!(s.rows(items), ["1|1|one", "1|2|four", "1|3|eleven", "2|1|two"]);
    });
}

#[test]
fn racing_retries_load_a_record_once() {
    on_each_engine(|s| {
        allow_names_of(s, 3);
        s.write("a.xml", xsd::items(&["<name>one</name>", "<name>four</name>"])).run(LOAD).exits(3);
        allow_names_of(s, 4);
        let retry = format!("{LOAD} --retry-rejects");
        [s.spawn(&retry), s.spawn(&retry)].into_iter().for_each(|retry| _ = retry.wait().succeeds());
        assert_eq!(s.rows("select name from item order by _pos"), ["one", "four"]);
    });
}

/// `tables` stands below the keys that set an `item` aside. The table `unit` starts with the code `kg` alone.
fn with_plan(s: &Sandbox, tables: &str) {
    let unit = r#"{ lookup = "unit", match = { code = "@unit" }, value = "id" }"#;
    let keys = "record = \"/stock/item\"\non_error = \"reject-record\"";
    s.write("feed.toml", format!("{keys}\n{}", tables.replace("UNIT", unit)));
    s.sql("create table unit (id integer primary key, code varchar(5))").sql("insert into unit values (1, 'kg')");
}

/// Items are given as `sku unit`, and each has a `bin` named after its vendor.
fn stock(vendor: &str, items: &[&str]) -> String {
    let item = |item: &&str| {
        let (sku, unit) = item.split_once(' ').unwrap();
        format!(r#"<item sku="{sku}" unit="{unit}"><bin at="{vendor}-{sku}"/></item>"#)
    };
    format!(r#"<stock vendor="{vendor}">{}</stock>"#, items.iter().map(item).collect::<String>())
}

#[test]
fn written_plan_takes_each_record_once_under_its_original_parent() {
    let tables = r#"
        [tables.delivery]
        from = "/stock"
        columns = { vendor = "@vendor" }
        [tables.item]
        from = "/stock/item"
        parent = "delivery"
        columns = { sku = "@sku", unit_id = UNIT }
    "#;
    on_each_engine(|s| {
        with_plan(s, tables);
        s.write("a.xml", stock("north", &["a kg", "b m", "c l"])).run("load a.xml --feed feed.toml").exits(3);
        s.write("b.xml", stock("south", &["d kg"])).run("load b.xml --feed feed.toml").succeeds();
        let retry = "load a.xml --feed feed.toml --retry-rejects";
        s.sql("insert into unit values (2, 'm')").run(retry).exits(3);
        assert_eq!(open_rejects(s), ["3.3"]);
        s.sql("insert into unit values (3, 'l')").run(retry).succeeds();
        s.run(retry).succeeds();
        assert!(open_rejects(s).is_empty());
        assert_eq!(s.rows("select vendor from delivery order by 1"), ["north", "south"]);
        let items = "select vendor, sku, unit_id from item i left join delivery d on d._id = i._parent_id order by 2";
        assert_eq!(s.rows(items), ["north|a|1", "north|b|2", "north|c|3", "south|d|1"]);
    });
}

#[test]
fn retry_neither_overwrites_nor_deletes_what_a_later_load_wrote() {
    let tables = r#"
        [tables.item]
        from = "/stock/item"
        mode = "upsert"
        key = ["sku"]
        delete_missing = "hard"
        columns = { sku = "@sku", unit_id = UNIT }
        [tables.bin]
        from = "/stock/item/bin"
        parent = "item"
        columns = { place = "@at" }
    "#;
    on_each_engine(|s| {
        with_plan(s, tables);
        s.write("a.xml", stock("old", &["a kg", "b m", "c m"])).run("load a.xml --feed feed.toml").exits(3);
        s.write("b.xml", stock("new", &["a kg", "b kg", "d kg", "e l"])).run("load b.xml --feed feed.toml").exits(3);
        assert_eq!(open_rejects(s), ["2.4", "1.2", "1.3"]);
        s.sql("insert into unit values (2, 'm')").run("load a.xml --feed feed.toml --retry-rejects").succeeds();
        let items = "select sku, unit_id, place from item i left join bin b on b._parent_id = i._id order by 1";
        assert_eq!(s.rows(items), ["a|1|new-a", "b|1|new-b", "c|2|old-c", "d|1|new-d"]);
        assert_eq!(open_rejects(s), ["2.4"]);
    });
}
