//! A database's main tables as Parquet.

use arrow_schema::DataType;

use super::{names_in, schema, select, type_of};
use crate::harness::{Sandbox, on_each_engine, sample};
use crate::plans::{item_feed, list, load_with};

#[test]
fn each_engine_gives_the_same_types_and_values() {
    on_each_engine(|s| {
        s.with_samples().write("feed.toml", sample("samples/orders/feed.toml").replace("../../schemas/", ""));
        s.run("load day1.xml day2.xml --feed feed.toml").succeeds();
        s.run("export --out out --json").succeeds().reports("tables.sales_order.inserted", 4);
        assert_eq!(
            names_in(s, "out"),
            ["_SUCCESS", "_files", "_xmlstage", "address", "customer", "order_line", "sales_order"]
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
