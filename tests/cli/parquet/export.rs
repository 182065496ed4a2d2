//! A database's main tables as Parquet.

use arrow_schema::DataType;

use super::{names_in, schema, select, type_of};
use crate::harness::{Engine, Outcome, Sandbox, on_each_engine, on_engine, sample};
use crate::plans::{item_feed, list, load_with};

#[test]
fn each_engine_gives_the_same_types_and_values() {
    on_each_engine(|s| {
        s.with_samples().write("feed.toml", sample("samples/orders/feed.toml").replace("../../schemas/", ""));
        s.run("load day1.xml day2.xml --feed feed.toml").succeeds();
        s.run("export --out out --json").succeeds().reports("tables.sales_order.inserted", 4);
        assert_eq!(
            names_in(s, "out"),
            ["_SUCCESS", "_files", "_views.sql", "_xmlstage", "address", "customer", "order_line", "sales_order"]
        );
        assert_eq!(type_of(s, "out/order_line", "price"), DataType::Decimal128(12, 2));
        assert!(select(s, "out/order_line", "sku price").contains(&"WRENCH-13|14.90".to_owned()));
        assert!(select(s, "out/sales_order", "number placed").contains(&"A-1001|2026-05-04T07:15:00Z".to_owned()));
        assert!(schema(s, "out/order_line").field_with_name("sku").unwrap().metadata()["xml_path"].ends_with("/sku"));
        assert_eq!(select(s, "out/_files", "name status"), ["day1.xml|loaded", "day2.xml|loaded"]);
    });
}

#[test]
fn table_of_the_user_goes_too_and_a_feed_can_be_named() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, n integer, remark varchar(9) default 'mine')");
        item_feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k', n = '@n' }");
        load_with(s, &list(&["k='a' n='1'"]), "").succeeds();
        s.write("other.xml", "<other/>").run("load other.xml").succeeds();
        s.run("export --out out --name list").succeeds();
        assert_eq!(select(s, "out/item", "k n remark"), ["a|1|mine"]);
        assert!(!s.path("out/other").exists());
        s.run("export --out none --name nobody").exits(2).says("there is no feed");
    });
}

#[test]
fn decimal_that_parquet_cannot_hold_becomes_text_with_a_warning() {
    on_each_engine(|s| {
        item_feed(s, "columns = { n = { path = '@n', type = 'decimal' } }");
        load_with(s, &list(&["n='1.5'", "n='0.1234567890123456789012'"]), "").succeeds();
        s.run("export --out out").succeeds().says("warning: ").says("item.n");
        assert_eq!(select(s, "out/item", "n"), ["1.5", "0.1234567890123456789012"]);
    });
}

#[test]
fn database_named_like_another_format_is_warned_of() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a/>").run("load a.xml --db lake.duckdb").succeeds().says("SQLite").says("convert");
}

/// Makes `item` with a column `v` that the feed does not fill, and exports it with these values in that column.
fn export_values(s: &Sandbox, declared: &str, values: &[&str]) -> Outcome {
    s.sql("drop table if exists item").sql(&format!("create table item (k varchar(5) primary key, v {declared})"));
    item_feed(s, "mode = 'upsert'\nkey = 'k'\ncolumns = { k = '@k' }");
    load_with(s, &list(&["k='new'"]), "--force").succeeds();
    s.sql("delete from item");
    for (index, value) in values.iter().enumerate() {
        s.sql(&format!("insert into item values ('{index}', {value})"));
    }
    s.run("export --out out --force")
}

#[test]
fn infinite_and_far_times_are_written_as_the_text_that_they_are() {
    on_engine(Engine::Postgres, |s| {
        let dates = ["infinity", "-infinity", "20226-03-01", "0044-03-15 BC", "9999-12-31"];
        let times = ["infinity", "-infinity", "294276-12-31 23:59:59+00", "2026-03-01 10:00:00.5+00"];
        for (declared, texts) in [("date", &dates[..]), ("timestamptz", &times), ("numeric", &["NaN", "1.5"])] {
            let literals: Vec<String> = texts.iter().map(|text| format!("'{text}'")).collect();
            let literals: Vec<&str> = literals.iter().map(String::as_str).collect();
            export_values(s, declared, &literals).succeeds().says("item.v is written as text");
            assert_eq!(select(s, "out/item", "v"), texts);
        }
    });
}

#[test]
fn zero_dates_and_numbers_in_a_boolean_are_written_as_text() {
    on_engine(Engine::Mysql, |s| {
        export_values(s, "date", &["'0000-00-00'", "'0000-03-01'", "'2026-03-01'"]).succeeds();
        assert_eq!(select(s, "out/item", "v"), ["0000-00-00", "0000-03-01", "2026-03-01"]);
        export_values(s, "boolean", &["1", "2"]).succeeds();
        assert_eq!(select(s, "out/item", "v"), ["1", "2"]);
    });
}

#[test]
fn blob_in_a_column_of_another_type_stays_a_blob() {
    let s = &Sandbox::sqlite();
    for declared in ["text", "integer", "date"] {
        export_values(s, declared, &["'x'", "x'00ff'", "7"]).succeeds().says("item.v is written as binary");
        assert_eq!(type_of(s, "out/item", "v"), DataType::Binary);
        assert_eq!(select(s, "out/item", "v"), ["[120]", "[0, 255]", "[55]"]);
    }
}

#[test]
fn times_that_sqlite_holds_as_text_lose_nothing() {
    let s = &Sandbox::sqlite();
    for (declared, text) in
        [("date", "2026-03-01T10:00:00"), ("date", "20226-03-01"), ("timestamp", "2026-03-01 10:00:00.123456789")]
    {
        export_values(s, declared, &[&format!("'{text}'")]).succeeds().says("item.v is written as text");
        assert_eq!(select(s, "out/item", "v"), [text]);
    }
}

#[test]
fn table_that_is_retyped_during_an_export_keeps_its_rows() {
    on_engine(Engine::Postgres, |s| {
        s.write("a.xml", "<a><x n='1'/><x n='2'/><y n='3'/><y n='4'/></a>").run("load a.xml --infer").succeeds();
        // The order is that in which a load could deadlock with an export that held `x` while it waited for `y`.
        s.sql("begin").sql("alter table y alter n type text");
        let export = s.spawn("export --out out");
        while s.rows("select count(*) from pg_locks where relation = 'y'::regclass and not granted") == ["0"] {
            std::thread::yield_now();
        }
        s.sql("alter table x alter n type text").sql("commit");
        export.wait().succeeds();
        assert_eq!([select(s, "out/x", "n"), select(s, "out/y", "n")], [["1", "2"], ["3", "4"]]);
    });
}

#[test]
fn table_that_is_rebuilt_during_an_export_is_read_from_a_new_snapshot() {
    on_engine(Engine::Mysql, |s| {
        s.write("a.xml", "<a><x n='1'/><x n='2'/></a>").run("load a.xml --infer").succeeds();
        s.sql("lock tables x write");
        let export = s.spawn("export --out out");
        let waiting = "select count(*) from information_schema.processlist \
                       where db = database() and state = 'Waiting for table metadata lock'";
        while s.rows(waiting) == ["0"] {
            std::thread::yield_now();
        }
        s.sql("alter table x modify n text").sql("unlock tables");
        export.wait().succeeds();
        assert_eq!(select(s, "out/x", "n"), ["1", "2"]);
    });
}
