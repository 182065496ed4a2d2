//! Versions and deltas in `convert` and `sync`.

use super::{DELETES, TAGS, catalog, catalog_feed, months};
use crate::harness::Sandbox;
use crate::parquet::select;
use crate::sync::on_mixed_engines;

#[test]
fn convert_gives_the_star_that_a_load_gives() {
    let s = &Sandbox::sqlite();
    let sale = "[tables.sale]\nfrom = '/catalog/s'\n[tables.sale.columns]\nsku = '@sku'\nsold_on = { path = '@day', type = 'date' }\n\
        price = { lookup = 'product', match = { sku = '@sku' }, as_of = '@day', value = 'price', missing = 'insert' }";
    catalog_feed(s, &format!("partial = '@brief'\n{DELETES}{TAGS}{sale}"));
    s.write(
        "in/1.xml",
        catalog(1, "<p sku='A' name='Bolt' price='10'><tag>steel</tag></p><s sku='A' day='2026-02-15'/>"),
    );
    s.write("in/2.xml", catalog(3, "<gone sku='A'/><s sku='B' day='2026-02-15'/>"));
    s.write("in/3.xml", catalog(2, "<p sku='A' price='12' brief=''/>"));
    s.run("check in --feed catalog.toml").succeeds();
    s.run("convert in --feed catalog.toml --out out").succeeds();
    let sorted = |table: &str, columns: &str| {
        let mut rows = months(select(s, &format!("out/{table}"), columns));
        rows.sort();
        rows
    };
    let versions = ["A|Bolt|10|1|2", "A|Bolt|12|2|3", "B|NULL|NULL|1900-01-01|NULL"];
    assert_eq!(sorted("product", "sku name price since _valid_to"), versions);
    assert_eq!(sorted("tag", "label"), ["steel", "steel"]);
    assert_eq!(sorted("sale", "sku price"), ["A|12", "B|NULL"]);
}

#[test]
fn convert_of_one_file_fills_the_bounds() {
    let s = &Sandbox::sqlite();
    catalog_feed(s, "open_end = 9999-12-31\n");
    s.write("c.xml", catalog(1, "<p sku='A' price='10'/>"))
        .run("convert c.xml --feed catalog.toml --out out")
        .succeeds();
    assert_eq!(select(s, "out/product", "sku _valid_to _is_current"), ["A|9999-12-31|true"]);
    s.run("convert c.xml --feed catalog.toml --out raw --as-delivered").succeeds();
    assert_eq!(select(s, "raw/product", "sku price"), ["A|10"]);
}

#[test]
fn sync_keeps_a_version_for_each_change_of_the_source() {
    on_mixed_engines(|link| {
        let (source, target) = (link.source, link.target);
        source.sql("create table item (id integer primary key, price integer, changed date)");
        source.sql("insert into item values (1, 10, '2026-01-01'), (2, 5, '2026-01-01')");
        link.feed("mode = 'scd2'\nkey = 'id'\nvalid_from = 'changed'\ndelete_missing = 'hard'").sync("").succeeds();
        let before = target.contents();
        source
            .sql("update item set price = 12, changed = '2026-02-01' where id = 1")
            .sql("delete from item where id = 2");
        link.sync("").succeeds();
        link.sync("").succeeds().reports("tables.item.inserted", 0).reports("tables.item.deleted", 0);
        let rows = target.rows("select id, price, changed, _is_current from item order by 1, 3");
        assert_eq!(months(rows), ["1|10|1|0", "1|12|2|1", "2|5|1|0"]);
        source.sql("insert into item values (2, 5, '2026-01-01')");
        link.sync("").succeeds();
        link.sync("").succeeds().reports("tables.item.inserted", 0).reports("tables.item.updated", 0);
        assert_eq!(target.rows("select id, price from item where _valid_to is null order by 1"), ["1|12", "2|5"]);
        target.run("undo 2 --and-later").succeeds();
        target.assert_contents(&before);
    });
}

#[test]
fn synced_facts_join_their_own_day() {
    on_mixed_engines(|link| {
        let (source, target) = (link.source, link.target);
        catalog_feed(target, "");
        super::load_catalog(target, 1, "<p sku='A' price='10'/>").succeeds();
        source.sql("create table item (id integer primary key, sku varchar(5), sold_on date)");
        source.sql("insert into item values (1, 'A', '2026-01-15'), (2, 'A', '2026-02-15')");
        let lookup = "{ lookup = 'product', match = { sku = 'sku' }, as_of = 'sold_on', value = '_id' }";
        link.feed(&format!("mode = 'upsert'\nkey = 'id'\nall_columns = true\ncolumns.product_id = {lookup}"))
            .sync("")
            .succeeds();
        super::load_catalog(target, 2, "<p sku='A' price='12'/>").succeeds();
        assert_eq!(
            target.rows("select price from item join product p on p._id = product_id order by id"),
            ["10", "12"]
        );
        link.sync("").succeeds().reports("tables.item.updated", 0);
    });
}
