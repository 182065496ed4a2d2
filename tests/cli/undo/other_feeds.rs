//! An undo leaves no `ref` or lookup of another feed pointing at nothing.

use super::{SNAPSHOT, assert_refused, load_items};
use crate::harness::on_each_engine;
use crate::plans::{generated_id, item_feed};

const ORDERS: &str = "[tables.address]\nfrom = '/order/ship'\nmode = 'dimension'\ncolumns.city = '@city'
    [tables.fact]\nfrom = '/order'\ncolumns = { number = '@n', address_id = { ref = 'address', at = 'ship' } }";

#[test]
fn shared_dimension_keeps_the_row_that_another_feed_refers_to() {
    for keep_undo in ["7d", "0s"] {
        on_each_engine(|s| {
            s.sql(&format!("create table address (id {}, city varchar(9))", generated_id(s)));
            s.sql(&format!("create table fact (id {}, number integer, address_id integer)", generated_id(s)));
            s.write("feed.toml", ORDERS);
            let loads = [("a", "Essen"), ("a", "Bonn"), ("b", "Essen")];
            for ((feed, city), number) in loads.into_iter().zip(1..) {
                let keep = if feed == "b" { keep_undo } else { "7d" };
                s.write("a.xml", format!("<order n='{number}'><ship city='{city}'/></order>"));
                s.run(&format!("load a.xml --feed feed.toml --name {feed} --keep-undo {keep}")).succeeds();
            }
            s.run("undo 2").succeeds();
            assert_refused(s, "undo 1", "1 row of fact refers to what it added to address");
            s.run("undo 1 --force").succeeds();
        });
    }
}

#[test]
fn lookup_through_a_view_into_a_column_of_another_type_is_followed() {
    on_each_engine(|s| {
        item_feed(s, SNAPSHOT);
        ["a1", "a1 b2", "a1 b2 c3"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        s.script(
            "create view inner_view as select _id as number, k from item;
            create view catalogue as select number, k as code from inner_view;
            create table sale (item varchar(20));\n",
        );
        let feed = "name = 'sales'\n[tables.sale]\nfrom = '/sale'
            columns.item = { lookup = 'catalogue', match = { code = '@k' }, value = 'number' }";
        s.write("sales.toml", feed).write("sale.xml", "<sale k='b'/>");
        s.run("load sale.xml --feed sales.toml").succeeds();
        s.run("undo 3").succeeds();
        assert_refused(s, "undo 2", "1 row of sale refers to what it added to catalogue");
    });
}

#[test]
fn value_that_the_undo_brings_back_orphans_nothing() {
    on_each_engine(|s| {
        item_feed(s, "mode = 'replace'");
        ["a1", "a2"].into_iter().for_each(|items| _ = load_items(s, items, "").succeeds());
        let feed = "name = 'sales'\n[tables.sale]\nfrom = '/sale'
            columns.item = { lookup = 'item', match = { k = '@k' }, value = 'k' }";
        s.write("sales.toml", feed).write("sale.xml", "<sale k='a'/>");
        s.run("load sale.xml --feed sales.toml").succeeds();
        s.run("undo 2").succeeds();
        assert_refused(s, "undo 1", "1 row of sale refers");
    });
}

#[test]
fn reference_is_not_restored_to_a_row_that_has_gone() {
    on_each_engine(|s| {
        s.sql(&format!("create table address (id {}, city varchar(9))", generated_id(s)));
        s.sql("create table fact (number integer primary key, address_id integer)");
        s.write("feed.toml", format!("{ORDERS}\nmode = 'upsert'\nkey = 'number'"));
        for (feed, number, city) in [("a", 1, "Oslo"), ("a", 2, "Rome"), ("b", 9, "Rome"), ("b", 9, "Oslo")] {
            s.write("a.xml", format!("<order n='{number}'><ship city='{city}'/></order>"));
            s.run(&format!("load a.xml --feed feed.toml --name {feed}")).succeeds();
        }
        s.run("undo 2").succeeds();
        assert_refused(s, "undo 4", "fact.address_id at a row that address no longer has");
        s.run("undo 3 --and-later").succeeds();
        assert_eq!(s.rows("select number from fact"), ["1"]);
    });
}

#[test]
fn row_that_the_user_has_added_is_not_orphaned_where_no_foreign_key_protects_it() {
    on_each_engine(|s| {
        s.sql(&format!("create table address (id {}, city varchar(9))", generated_id(s)));
        s.sql(&format!("create table fact (id {}, number integer, address_id integer)", generated_id(s)));
        s.write("feed.toml", ORDERS).write("a.xml", "<order n='1'><ship city='Oslo'/></order>");
        s.run("load a.xml --feed feed.toml").succeeds();
        s.sql("insert into fact (number, address_id) select 99, id from address");
        assert_refused(s, "undo 1", "1 row of fact refers to what it added to address");
        s.sql("delete from fact where number = 99").run("undo 1").succeeds();
    });
}
