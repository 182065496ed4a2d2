//! Several feeds, and the user, write to one table.

use super::{generated_id, item_feed, list, load, load_with, sorted};
use crate::harness::{Engine, on_each_engine, on_engine};

#[test]
fn feeds_that_run_at_once_store_each_row_of_a_dimension_once() {
    on_each_engine(|s| {
        let id = generated_id(s);
        s.script(&format!(
            "create table item (id {id}, city varchar(9));\ncreate table land (id {id}, code varchar(9));\n"
        ));
        s.write(
            "feed.toml",
            "[tables.item]\nfrom = '/list/item'\nmode = 'dimension'\ncolumns.city = '@city'\nchunk_rows = 1000
            [tables.visit]\nfrom = '/list/item'
            columns.land_id = { lookup = 'land', match = { code = '@city' }, value = 'id', missing = 'insert' }",
        );
        s.sql("create table visit (land_id integer)");
        let items: String = (0..3000).map(|number| format!("<item city='C{number}'/>")).collect();
        s.write("a.xml", format!("<list>{items}</list>"));
        let running = ["a", "b", "c"].map(|name| s.spawn(&format!("load a.xml --feed feed.toml --name {name}")));
        for process in running {
            process.wait().succeeds();
        }
        assert_eq!([s.count("item"), s.count("land"), s.count("visit")], [3000, 3000, 9000]);
    });
}

#[test]
fn feed_that_writes_through_a_view_takes_turns_with_one_that_names_its_table() {
    for engine in [Engine::Postgres, Engine::Mysql] {
        on_engine(engine, |s| {
            s.sql("create table item (city varchar(9))").sql("create view city as select city from item");
            let items: String = (0..5000).map(|number| format!("<item city='C{number}'/>")).collect();
            s.write("a.xml", format!("<list>{items}</list>"));
            let running = ["item", "city"].map(|table| {
                let feed = format!("[tables.{table}]\nfrom = '/list/item'\nmode = 'dimension'\ncolumns.city = '@city'");
                s.write(&format!("{table}.toml"), feed).spawn(&format!("load a.xml --feed {table}.toml --name {table}"))
            });
            for process in running {
                process.wait().succeeds();
            }
            assert_eq!(s.count("item"), 5000);
        });
    }
}

const MARKED: &str = "watermark = 'n'\ncolumns.n = { path = '@n', type = 'integer' }";

#[test]
fn watermark_ends_when_its_table_is_emptied_or_dropped() {
    on_each_engine(|s| {
        item_feed(s, MARKED);
        load(s, &list(&["n='9'"])).succeeds();
        s.sql("delete from item");
        load(s, &list(&["n='5'"])).succeeds().reports("tables.item.inserted", 1);
        load(s, &list(&["n='4'", "n='6'"])).succeeds().reports("tables.item.stale", 1);
        s.sql("drop table item");
        load(s, &list(&["n='1'"])).succeeds().reports("tables.item.inserted", 1);
    });
}

#[test]
fn emptied_table_ends_the_watermarks_of_every_feed() {
    on_each_engine(|s| {
        s.sql("create table item (n integer)");
        item_feed(s, MARKED);
        load_with(s, &list(&["n='9'"]), "--name a --staging mapped").succeeds();
        s.sql("delete from item");
        load_with(s, &list(&["n='1'"]), "--name b --staging mapped").succeeds();
        load_with(s, &list(&["n='2'"]), "--name a --staging mapped").succeeds();
        assert_eq!(sorted(s, "select n from item"), ["1", "2"]);
    });
}

#[test]
fn delete_of_one_feed_holds_against_the_older_row_of_another() {
    on_each_engine(|s| {
        s.sql("create table item (k varchar(5) primary key, v integer)");
        let keys = "mode = 'upsert'\nkey = 'k'\nversion = 'v'\ncolumns = { k = '@k', v = '@v' }";
        item_feed(s, &format!("{keys}\ndeletes = {{ from = '/list/gone', key = {{ k = '@k' }} }}"));
        load_with(s, "<list><gone k='a' v='5'/></list>", "--name deletes").succeeds();
        item_feed(s, keys);
        load_with(s, &list(&["k='a' v='4'", "k='b' v='4'"]), "--name rows").succeeds();
        assert_eq!(s.rows("select k from item"), ["b"]);
    });
}
