//! Tables that the user made are filled as they stand, and what they would refuse is a located problem.

use super::{generated_id, item_feed, list, load, load_with, sorted};
use crate::harness::{Engine, Sandbox, on_each_engine};

const PARTS: &str = "select code, name from item join part on item_id = item.id";

fn with_parts(s: &Sandbox, keys: &str) {
    let id = generated_id(s);
    s.sql(&format!("create table item (id {id}, code varchar(5))"));
    s.sql(&format!(
        "create table part (id {id}, item_id integer not null, name varchar(5),
         foreign key (item_id) references item (id))"
    ));
    s.sql("insert into item (code) values ('old')");
    let part = "[tables.part]\nfrom = '/list/item/part'\nparent = 'item'";
    let columns = "columns = { item_id = { ref = 'item', at = '..' }, name = '.' }";
    item_feed(s, &format!("{keys}\ncolumns.code = '@code'\n{part}\n{columns}"));
}

/// Each item is a code and its parts, a letter each.
fn kits(kits: &[(&str, &str)]) -> String {
    let parts = |names: &str| names.chars().map(|name| format!("<part>{name}</part>")).collect::<String>();
    let items: String =
        kits.iter().map(|(code, names)| format!("<item code='{code}'>{}</item>", parts(names))).collect();
    format!("<list>{items}</list>")
}

#[test]
fn children_find_the_generated_id_of_a_parent_with_a_key() {
    on_each_engine(|s| {
        with_parts(s, "mode = 'upsert'\nkey = 'code'\ndelete_missing = 'hard'");
        let before = (s.declared("item"), s.declared("part"));
        load(s, &kits(&[("a", "xy"), ("old", "z"), ("b", "w")])).succeeds();
        assert_eq!(sorted(s, PARTS), ["a|x", "a|y", "b|w", "old|z"]);
        load(s, &kits(&[("old", "zz"), ("a", "y")])).succeeds().reports("tables.item.unchanged", 2);
        assert_eq!(sorted(s, PARTS), ["a|y", "old|z", "old|z"]);
        assert_eq!(s.rows("select id from item where code in ('old', 'b')"), ["1"]);
        assert_eq!((s.declared("item"), s.declared("part")), before);
    });
}

#[test]
fn equal_parents_with_no_key_each_keep_their_own_children() {
    on_each_engine(|s| {
        with_parts(s, "");
        load(s, &kits(&[("old", "xy"), ("old", "z"), ("b", "w")])).succeeds();
        assert_eq!(sorted(s, PARTS), ["b|w", "old|x", "old|y", "old|z"]);
        let families = "select min(name), max(name) from item left join part on item_id = item.id group by item.id";
        assert_eq!(sorted(s, families), ["NULL|NULL", "w|w", "x|y", "z|z"]);
    });
}

#[test]
fn dimension_reuses_the_rows_that_are_there() {
    on_each_engine(|s| {
        s.sql(&format!("create table place (id {}, city varchar(9), zip varchar(5))", generated_id(s)));
        s.sql("insert into place (city) values ('Ely')");
        let place =
            "[tables.place]\nfrom = '/list/item'\nmode = 'dimension'\ncolumns = { city = '@city', zip = '@zip' }";
        item_feed(s, &format!("columns.place_id = {{ ref = 'place', at = '.' }}\n{place}"));
        load(s, &list(&["city='Ely'", "city='ELY'", "city='Ely' zip=''", "city='ELY'", ""])).succeeds();
        let places = s.rows("select city, zip from item left join place on place.id = place_id order by item._id");
        assert_eq!(places, ["Ely|NULL", "ELY|NULL", "Ely|", "ELY|NULL", "NULL|NULL"]);
        assert_eq!(s.count("place"), 3);
    });
}

#[test]
fn table_may_be_named_with_its_schema() {
    on_each_engine(|s| {
        // On MySQL a schema is a database, and a second one would outlive the test.
        let schema = match s.engine {
            Engine::Sqlite => "main".to_owned(),
            Engine::Postgres => s.sql("create schema sales").rows("select 'sales'").remove(0),
            Engine::Mysql => s.rows("select database()").remove(0),
        };
        s.sql(&format!("create table {schema}.item (code varchar(5) primary key, n integer)"));
        s.write("feed.toml", format!("[tables.'{schema}.item']\nfrom = '/list/item'\nmode = 'upsert'\nkey = 'code'"));
        load(s, &list(&["code='a' n='1'"])).succeeds();
        load(s, &list(&["code='a' n='2'", "code='b' n='3'"])).succeeds();
        assert_eq!(sorted(s, &format!("select * from {schema}.item")), ["a|2", "b|3"]);
    });
}

#[test]
fn value_that_a_column_would_refuse_is_a_located_problem() {
    on_each_engine(|s| {
        s.sql("create table item (code varchar(3) not null, price decimal(4,2))");
        item_feed(s, "columns = { code = '@code', price = '@price' }");
        let outcome = load(s, &list(&["code='äöü' price='99.99'", "code='abcd'", "", "code='a' price='0.125'"]));
        for (index, (line, name)) in [(2, "code"), (3, "code"), (4, "price")].into_iter().enumerate() {
            outcome.exits(1).reports(&format!("files.0.problems.{index}.line"), line);
            outcome.reports(&format!("files.0.problems.{index}.path"), format!("/list/item/@{name}"));
        }
        outcome.says("NOT NULL");
        assert_eq!(s.count("item"), 0);
    });
}

#[test]
fn row_that_breaks_a_unique_index_or_foreign_key_is_a_located_problem() {
    on_each_engine(|s| {
        s.sql("create table unit (id integer primary key)").sql("insert into unit values (1)");
        s.sql("create table item (code varchar(3) unique, unit integer, foreign key (unit) references unit (id))");
        s.sql("insert into item values ('old', 1)");
        item_feed(s, "columns = { code = '@code', unit = '@unit' }");
        let xml = list(&["code='a' unit='1'", "code='a'", "code='old'", "code='b' unit='2'", "", ""]);
        load(s, &xml).exits(1).finds(&["2 /list/item key", "3 /list/item key", "4 /list/item key"]);
        assert_eq!(s.count("item"), 1);
        load_with(s, &xml, "--on-error reject-record --record /list/item").exits(3);
        assert_eq!(sorted(s, "select code, unit from item"), ["NULL|NULL", "NULL|NULL", "a|1", "old|1"]);
    });
}

#[test]
fn key_that_several_stored_rows_have_is_a_located_problem() {
    on_each_engine(|s| {
        s.sql("create table item (code varchar(3), n integer)").sql("insert into item values ('a', 1), ('a', 2)");
        item_feed(s, "mode = 'upsert'\nkey = 'code'");
        load(s, &list(&["code='b' n='3'", "code='a' n='4'"])).exits(1).finds(&["2 /list/item key"]);
        assert_eq!(sorted(s, "select code, n from item"), ["a|1", "a|2"]);
    });
}

#[test]
fn feed_that_does_not_fit_the_table_is_refused() {
    on_each_engine(|s| {
        s.sql("create table item (code varchar(3) not null, colour varchar(9))");
        let cases = [
            ("columns.code = '@code'\ncolumns.color = '@colour'", "feed.toml:4", "colour"),
            ("columns.colour = '@colour'", "feed.toml:1", "item.code is NOT NULL"),
            ("mode = 'upsert'\nkey = 'code'\ndelete_missing = 'soft'", "feed.toml:1", "_deleted_at"),
        ];
        for (keys, place, reason) in cases {
            item_feed(s, keys);
            load(s, &list(&["code='a' colour='red'"])).exits(2).says(place).says(reason);
        }
        assert_eq!((s.tables(), s.declared("item").len()), (vec!["item".to_owned()], 2));
    });
}

const FAMILY: &str = "
    [tables.part]
    from = '/r/box/part'
    parent = 'box'
    key = 'name'
    columns = { name = '@name', box = { ref = 'box', at = '..' } }
    [tables.box]
    from = '/r/box'
    mode = 'upsert'
    key = 'code'
    columns = { code = '@code' }
";

fn with_family<'s>(s: &'s Sandbox, more: &str) -> &'s Sandbox {
    s.sql("create table box (code integer primary key)");
    s.sql("create table part (name varchar(5) primary key, box integer not null)");
    s.write("feed.toml", format!("{FAMILY}{more}"))
}

#[test]
fn children_of_a_stale_parent_need_no_id_for_it() {
    on_each_engine(|s| {
        with_family(s, "watermark = 'code'\nstart = 5");
        s.write("1.xml", "<r><box code='1'><part name='a'/></box><box code='6'><part name='b'/></box></r>");
        s.run("load 1.xml --feed feed.toml").succeeds();
        assert_eq!(s.rows("select name, box from part"), ["b|6"]);
    });
}

#[test]
fn child_that_brings_its_own_id_can_move_to_another_parent() {
    on_each_engine(|s| {
        with_family(s, "").write("1.xml", "<r><box code='1'/><box code='2'><part name='a'/></box></r>");
        s.write("2.xml", "<r><box code='1'><part name='a'/></box><box code='2'/></r>");
        s.run("load 1.xml 2.xml --feed feed.toml").succeeds();
        assert_eq!(s.rows("select name, box from part"), ["a|1"]);
    });
}

#[test]
fn table_that_refers_to_itself_is_not_written_in_chunks() {
    on_each_engine(|s| {
        s.sql(
            "create table box (code integer primary key, inside integer, foreign key (inside) references box (code))",
        );
        s.write("feed.toml", "[tables.box]\nfrom = '/r/box'\npartitions = 2").write("1.xml", "<r><box code='1'/></r>");
        s.run("load 1.xml --feed feed.toml").exits(2).says("inside refers to rows of its own");
    });
}

#[test]
fn reject_takes_along_the_chain_of_rows_that_wanted_its_unique_value() {
    on_each_engine(|s| {
        s.sql("create table item (k integer primary key, seat integer unique)");
        item_feed(s, "mode = 'upsert'\nkey = 'k'");
        let seats = |seat: &dyn Fn(usize) -> String| {
            let items: Vec<String> = (1..=200).map(|k| format!("k='{k}' seat='{}'", seat(k))).collect();
            list(&items.iter().map(String::as_str).collect::<Vec<&str>>())
        };
        load(s, &seats(&|k| k.to_string())).succeeds();
        let moved = seats(&|k| if k == 200 { "none".to_owned() } else { (k + 1).to_string() });
        let outcome = load_with(s, &moved, "--on-error reject-record --record /list/item --verbose");
        outcome.exits(3).reports("files.0.rejected_records", 200);
        assert_eq!(s.rows("select count(*) from item where k = seat"), ["200"]);
        assert!(outcome.stderr.matches("ROLLBACK").count() < 10, "each link has had a pass of its own");
    });
}
