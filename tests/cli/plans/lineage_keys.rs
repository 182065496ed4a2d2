//! A row's line or archive member stays out of its checksum, unless it is part of a key, a scope or a version.

use super::{item_feed, list, load, sorted};
use crate::harness::{Sandbox, on_each_engine, pack};

fn load_member(s: &Sandbox, member: &str, xml: &str) {
    s.write("a.zip", pack::zip(&[(member, xml)])).run("load a.zip --feed feed.toml").succeeds();
}

#[test]
fn equal_rows_of_two_members_stay_apart_by_their_key() {
    on_each_engine(|s| {
        item_feed(
            s,
            "mode = 'upsert'\nkey = ['shop', 'sku']\ncolumns = { shop = { meta = 'member' }, sku = '@sku' }
            [tables.lot]\nfrom = '/list/item/lot'\nparent = 'item'\ncolumns.code = '@code'",
        );
        load_member(s, "north.xml", "<list><item sku='A'><lot code='N'/></item></list>");
        load_member(s, "south.xml", "<list><item sku='A'><lot code='S'/></item></list>");
        let lots = "select shop, code from item join lot on lot._parent_id = item._id";
        assert_eq!(sorted(s, lots), ["north.xml|N", "south.xml|S"]);
    });
}

#[test]
fn overlap_of_one_member_is_not_matched_with_the_rows_of_another() {
    on_each_engine(|s| {
        item_feed(
            s,
            "watermark = 'n'\nscope = 'shop'\ncolumns = { shop = { meta = 'member' }, n = { path = '@n', type = 'integer' } }",
        );
        load_member(s, "north.xml", &list(&["n='1'"]));
        load_member(s, "south.xml", &list(&["n='1'", "n='2'"]));
        assert_eq!(sorted(s, "select shop, n from item"), ["north.xml|1", "south.xml|1", "south.xml|2"]);
    });
}

#[test]
fn line_that_is_a_version_is_kept_up_to_date() {
    on_each_engine(|s| {
        item_feed(s, "mode = 'upsert'\nkey = 'k'\nversion = 'at'\ncolumns = { k = '@k', at = { meta = 'line' } }");
        load(s, &list(&["k='a'"])).succeeds();
        load(s, &list(&["k='b'", "k='a'"])).succeeds();
        assert_eq!(sorted(s, "select k, \"at\" from item"), ["a|2", "b|1"]);
    });
}

#[test]
fn equal_content_is_no_repeat_where_its_name_is_its_version() {
    let s = &Sandbox::sqlite();
    let day = "{ meta = 'file_name', type = 'date', format = '%Y-%m-%d.xml' }";
    item_feed(
        s,
        &format!("mode = 'upsert'\nkey = 'k'\nversion = 'day'\ncolumns = {{ k = '@k', n = '@n', day = {day} }}"),
    );
    for (day, number) in [(1, 5), (3, 5), (2, 6)] {
        let name = format!("2026-03-0{day}.xml");
        s.write(&name, list(&[&format!("k='a' n='{number}'")]))
            .run(&format!("load {name} --feed feed.toml"))
            .succeeds();
    }
    assert_eq!(s.rows("select n, day from item"), ["5|2026-03-03"]);
}

#[test]
fn lookup_matches_on_a_member_that_no_column_takes() {
    let s = &Sandbox::sqlite();
    s.sql("create table shop (id integer primary key, file text)").sql("insert into shop values (7, 'north.xml')");
    item_feed(s, "columns.shop_id = { lookup = 'shop', match = { file = { meta = 'member' } }, value = 'id' }");
    load_member(s, "north.xml", &list(&[""]));
    assert_eq!(s.rows("select shop_id from item"), ["7"]);
}
