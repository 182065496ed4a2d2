//! Where a column's value comes from: paths, casts, constants and facts about the load.

use super::{item_feed, list, load, load_with, sorted};
use crate::harness::xsd::{items, list_of};
use crate::harness::{Sandbox, on_each_engine};

#[test]
fn paths_lead_down_up_and_from_the_root() {
    on_each_engine(|s| {
        item_feed(s, "columns = { no = '@no', city = 'to/city', shop = '../@shop', day = '/list/head/day' }");
        let xml = "<list shop='S'><item no='1'><to><city>Ely</city></to></item><item no='2'/>
            <head><day>Mon</day></head></list>";
        load(s, xml).succeeds().never_says("warning:");
        assert_eq!(sorted(s, "select no, city, shop, day from item"), ["1|Ely|S|Mon", "2|NULL|S|Mon"]);
    });
}

#[test]
fn predicates_pick_by_position_attribute_or_child_and_compare_exactly() {
    on_each_engine(|s| {
        item_feed(s, r#"columns = { a = "p[2]/v", b = "p[@k='x']/v", c = "p[n='y']/v", d = "p[@k='z']/v" }"#);
        let pairs = "<p k='X'><n>y</n><v>1</v></p><p k='x '><n>Y</n><v>2</v></p><p k='x'><n>y </n><v>3</v></p>";
        load(s, &items(&[pairs])).succeeds();
        assert_eq!(s.rows("select a, b, c, d from item"), ["2|3|1|NULL"]);
    });
}

#[test]
fn prefixes_tell_namespaces_apart() {
    let s = &Sandbox::sqlite();
    item_feed(s, "columns = { a = 'g:id', b = 'h:id' }\n[namespaces]\ng = 'urn:g'\nh = 'urn:h'");
    load(s, &items(&["<id xmlns='urn:h'>2</id><x:id xmlns:x='urn:g'>1</x:id>"])).succeeds();
    assert_eq!(s.rows("select a, b from item"), ["1|2"]);
}

#[test]
fn path_that_matches_twice_is_a_problem() {
    on_each_engine(|s| {
        item_feed(s, "columns = { tag = 'tag' }");
        let outcome = load(s, &items(&["<tag>a</tag>", "<tag>a</tag><tag>b</tag>"]));
        outcome.exits(1).reports("files.0.problems.0.line", 2).says("matches 2 times");
        assert_eq!(s.count("item"), 0);
    });
}

const CASTS: &str = "[tables.item.columns]
    whole = { path = '@whole', type = 'integer' }
    price = { path = '@price', type = 'decimal(5,2)', decimal_mark = ',' }
    flag = { path = '@flag', type = 'boolean' }
    day = { path = '@day', type = 'date', format = '%d.%m.%Y' }
    seen = { path = '@seen', type = 'timestamp', format = '%Y%m%d %H%M' }
    code = { path = '@code', type = 'varchar(3)' }";

#[test]
fn casts_read_a_senders_notation_in_the_feeds_time_zone() {
    on_each_engine(|s| {
        item_feed(s, CASTS);
        let xml = list(&["whole='007' price='-1,50' flag='true' day='29.02.2024' seen='20240701 1230' code='äöü'", ""]);
        load_with(s, &xml, "--timezone Europe/Berlin").succeeds();
        let expected = ["7|-1.5|1|2024-02-29|2024-07-01 10:30:00|äöü", "NULL|NULL|NULL|NULL|NULL|NULL"];
        assert_eq!(sorted(s, "select whole, price, flag, day, seen, code from item"), expected);
    });
}

#[test]
fn value_that_a_cast_would_round_or_cut_is_a_located_problem() {
    on_each_engine(|s| {
        item_feed(s, CASTS);
        let wrong =
            ["whole='1.5'", "whole='2147483648'", "price='1,005'", "price='1.000'", "day='29.02.2023'", "code='abcd'"];
        let outcome = load(s, &list(&wrong));
        for (index, attribute) in wrong.iter().enumerate() {
            let path = format!("/list/item/@{}", attribute.split('=').next().unwrap());
            outcome.exits(1).reports(&format!("files.0.problems.{index}.line"), index + 1);
            outcome.reports(&format!("files.0.problems.{index}.path"), path);
        }
        assert_eq!(s.count("item"), 0);
    });
}

#[test]
fn constants_and_facts_about_the_load_fill_columns() {
    on_each_engine(|s| {
        let columns = r#"[tables.item.columns]
            origin = { const = "O'Neill \\ Co" }
            factor = { const = 2.5 }
            since = { const = 2024-02-29 }
            file = { meta = 'file_name' }
            batch = { meta = 'load_id' }
            loaded = { meta = 'loaded_at' }"#;
        item_feed(s, columns);
        s.write("in/1.xml", list(&["no='1'"])).write("in/2.xml", list(&["no='2'"]));
        let before = jiff::Timestamp::now().to_string().replace('T', " ");
        s.run("load in --feed feed.toml").succeeds();
        assert_eq!(s.rows("select distinct origin, factor, since from item"), [r"O'Neill \ Co|2.5|2024-02-29"]);
        assert_eq!(sorted(s, "select file, batch from item"), ["1.xml|1", "2.xml|2"]);
        let times = s.rows("select loaded from item order by batch");
        assert!(before[..19] <= times[0][..19] && times[0] < times[1], "{before} {times:?}");
    });
}

#[test]
fn table_with_no_listed_columns_follows_the_xsd() {
    on_each_engine(|s| {
        item_feed(s, "mode = 'upsert'\nkey = 'id'");
        s.write("1.xsd", list_of(&[("id", "int"), ("name", "string maxLength=3")]));
        s.write("2.xsd", list_of(&[("id", "long"), ("name", "string maxLength=9"), ("unitPrice", "decimal")]));
        let first = "<id>1</id><name>nut</name>";
        load_with(s, &items(&[first]), "--xsd 1.xsd").succeeds();
        let second = "<id>5000000000</id><name>wing nut</name><unitPrice>0.25</unitPrice>";
        load_with(s, &items(&[first, second]), "--xsd 2.xsd").succeeds().reports("tables.item.unchanged", 1);
        assert_eq!(s.columns("item"), ["id", "name", "unit_price"]);
        assert_eq!(sorted(s, "select id, name, unit_price from item"), ["1|nut|NULL", "5000000000|wing nut|0.25"]);
    });
}

#[test]
fn unmapped_path_is_warned_of_once_and_only_if_it_holds_data() {
    let s = Sandbox::sqlite();
    item_feed(&s, "columns = { id = 'id' }");
    s.write("list.xsd", list_of(&[("id", "int"), ("colour", "string"), ("weight", "int")]));
    s.write("in/1.xml", items(&["<id>1</id><colour>red</colour>"])).write("in/2.xml", items(&["<colour>tan</colour>"]));
    let outcome = s.run("load in --feed feed.toml --xsd list.xsd");
    outcome.succeeds().never_says("weight").never_says("/list/item/id");
    assert_eq!(outcome.stderr.matches("/list/item/colour").count(), 1, "{outcome}");
    assert_eq!(s.columns("item"), ["id"]);
}

#[test]
fn mapped_element_that_starts_to_repeat_is_not_called_unmapped() {
    let s = Sandbox::sqlite();
    item_feed(&s, "columns = { name = '.' }");
    load(&s, &items(&["a"])).succeeds();
    load(&s, &items(&["b", "c"])).succeeds().never_says("no table maps it");
    assert_eq!(sorted(&s, "select name from item"), ["a", "b", "c"]);
}
