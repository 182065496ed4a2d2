//! `db_schema`.

use super::{ITEMS, items};
use crate::harness::{Engine, Sandbox, on_engine};

fn tables_in(s: &Sandbox, schema: &str) -> Vec<String> {
    s.rows(&format!("select tablename from pg_tables where schemaname = '{schema}' order by 1"))
}

#[test]
fn default_tables_stay_in_their_schema_as_they_grow() {
    on_engine(Engine::Postgres, |s| {
        s.write("1.xml", "<r><a><v>1</v><b><x>1</x></b></a><a><v>2</v></a></r>");
        s.write("2.xml", "<r><a><v>3</v><v>4</v><b><x>2</x></b><b><x>3</x></b></a><a/><b><x>4</x></b><b/></r>");
        s.run("load 1.xml --infer --db-schema Sales --foreign-keys --dry-run").succeeds();
        s.run("load 1.xml --infer --db-schema Sales --foreign-keys").succeeds().says("Sales.a");
        s.run("load 2.xml --infer").succeeds();
        let plain = &Sandbox::new(Engine::Postgres);
        for name in ["1.xml", "2.xml"] {
            plain.write(name, std::fs::read(s.path(name)).unwrap()).run(&format!("load {name} --infer")).succeeds();
        }
        assert_eq!((tables_in(s, "Sales"), s.main_tables()), (plain.main_tables(), Vec::new()));
        for table in plain.main_tables() {
            assert_eq!(
                s.rows(&format!("select * from \"Sales\".{table} order by 1")),
                plain.rows(&format!("select * from {table} order by 1"))
            );
        }
        s.run("diff").succeeds().says("Sales.a");
        s.run("export --out lake").succeeds();
        s.run("undo 2").succeeds();
        assert_eq!(s.rows("select count(*) from \"Sales\".a"), ["2"]);
        s.run("load 2.xml --infer --db-schema other").exits(2).says("has its tables in Sales");
        s.run("drop r --yes").succeeds();
        assert_eq!(tables_in(s, "Sales"), [""; 0]);
    });
}

#[test]
fn feeds_in_two_schemas_keep_the_same_names() {
    on_engine(Engine::Postgres, |s| {
        s.write("1.xml", items("a=1"));
        s.run("load 1.xml --name one --db-schema one").succeeds();
        s.run("load 1.xml --name two --db-schema two").succeeds();
        s.run("load 1.xml --name three --db-schema two").succeeds();
        s.run("load 1.xml --name four --db-schema public").succeeds();
        assert_eq!(tables_in(s, "one"), ["i", "r"]);
        assert_eq!(tables_in(s, "two"), ["i", "r", "three_i", "three_r"]);
        s.sql("create schema mine").sql("create table mine.i (a int)");
        s.run("load 1.xml --name five --db-schema mine").exits(2).says("mine.i that xmlstage did not make");
        s.run("load 1.xml --name four --db-schema two --force").exits(2).says("has its tables in public");
    });
}

const PRODUCTS: &str = "db_schema = 'star'
foreign_keys = true
tables.product = { from = '/catalog/p', mode = 'scd2', key = 'sku', valid_from = 'day', columns = { sku = '@sku', price = '@price', day = { path = '../@day', type = 'date' } } }
tables.tag = { from = '/catalog/p/tag', parent = 'product' }
tables.issue = { from = '/catalog', mode = 'upsert', key = 'day', history = true, columns = { day = '@day' } }";
const SALES: &str = "db_schema = 'star'
[tables.sale]
from = '/sales/s'
mode = 'upsert'
key = 'id'
columns.id = '@id'
columns.day = { path = '@day', type = 'date' }
columns.product_id = { lookup = 'product', match = { sku = '@sku' }, value = '_id', as_of = '@day' }
columns.shop_id = { lookup = 'shop', match = { code = '@shop' }, value = 'id' }";

#[test]
fn star_is_filled_and_taken_back_within_its_schema() {
    on_engine(Engine::Postgres, |s| {
        s.sql("create table shop (id int, code text)").sql("insert into shop values (7, 'A')");
        s.write("products.toml", PRODUCTS).write("sales.toml", SALES);
        for (day, price) in [(1, 10), (2, 12)] {
            s.write(
                &format!("{day}.xml"),
                format!("<catalog day='2026-05-0{day}'><p sku='X' price='{price}'><tag>t</tag></p></catalog>"),
            );
        }
        s.write("s.xml", "<sales><s id='1' day='2026-05-03' sku='X' shop='A'/></sales>");
        let prices = || s.rows("select price, shop_id from star.sale join star.product p on p._id = product_id");
        s.run("load 1.xml --feed products.toml").succeeds();
        s.run("load s.xml --feed sales.toml").succeeds();
        s.run("load 2.xml --feed products.toml").succeeds();
        assert_eq!(prices(), ["12|7"]);
        assert_eq!(tables_in(s, "star"), ["issue", "issue_history", "product", "sale", "tag"]);
        s.run("undo 3").succeeds();
        assert_eq!(prices(), ["10|7"]);
        s.run("undo 1").exits(2).says("star.sale");
        s.run("convert 1.xml --feed products.toml --out lake").succeeds();
        assert!(s.path("lake/product").exists());
        s.run("schema 1.xml --feed products.toml --tables main").succeeds().says("CREATE TABLE \"star\".\"product\"");
        s.sql(&format!("alter database {} set search_path = public, star", s.rows("select current_database()")[0]));
        s.run("drop sales --yes").succeeds();
        s.run("drop catalog --yes").succeeds();
        assert_eq!(tables_in(s, "star"), [""; 0]);
    });
}

#[test]
fn other_engines_warn_and_a_sync_refuses() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", ITEMS).write("1.xml", items("a=1"));
    s.run("load 1.xml --feed feed.toml --db-schema sales").succeeds().says("db_schema has no effect");
    assert_eq!(s.count("item"), 1);
    s.run("load 1.xml --db-schema a.b").exits(2).says("--db-schema: use at most");
    s.write("sync.toml", "db_schema = 'a'\ntables.t = { source_table = 'item', mode = 'replace' }");
    s.run("sync --feed sync.toml --source other.db").exits(2).says("sync.toml:1: db_schema");
}
