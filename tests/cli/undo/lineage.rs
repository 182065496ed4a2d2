//! `lineage`, and `meta = "line"` and `"member"`.

use super::SNAPSHOT;
use crate::harness::{Sandbox, on_each_engine, pack};
use crate::plans::{item_feed, list, load_with, sorted};

fn write_archives(s: &Sandbox) {
    s.write("1.zip", pack::zip(&[("n/a.xml", list(&["k='a'", "k='b'"])), ("s/c.xml", list(&["k='c'"]))]));
    s.write("2.xml", list(&["k='d'"])).write("3.zip", pack::zip(&[("e.xml", list(&["k='e'"]))]));
}

const PLACES: [&str; 5] = ["a|1|n/a.xml", "b|2|n/a.xml", "c|1|s/c.xml", "d|1|NULL", "e|1|e.xml"];

#[test]
fn default_tables_name_the_line_and_member_of_each_row() {
    on_each_engine(|s| {
        write_archives(s);
        s.run("stage 1.zip 2.xml 3.zip --lineage").succeeds();
        s.run("merge").succeeds();
        assert_eq!(sorted(s, "select k, _line, _member from item"), PLACES);
    });
}

#[test]
fn any_table_takes_them_as_meta_columns() {
    on_each_engine(|s| {
        write_archives(s);
        s.sql("create table item (k varchar(5), line integer, source varchar(20))");
        item_feed(s, "columns = { k = '@k', line = { meta = 'line' }, source = { meta = 'member' } }");
        s.run("load 1.zip 2.xml 3.zip --feed feed.toml --staging mapped --lineage").succeeds();
        assert_eq!(sorted(s, "select * from item"), PLACES);
    });
}

#[test]
fn row_keeps_the_line_of_the_load_that_last_wrote_it() {
    on_each_engine(|s| {
        let kinds = "[tables.kind]\nfrom = '/list/item'\nmode = 'dimension'\ncolumns = { n = '@n' }";
        item_feed(s, &format!("{}{kinds}", SNAPSHOT.replace("hard", "soft")));
        let lines = || sorted(s, "select k, _load_id, _line from item");
        load_with(s, &list(&["k='a' n='1'"]), "").succeeds();
        load_with(s, &list(&["k='b' n='2'", "k='c'", "k='d'", "k='a' n='1'"]), "--lineage")
            .reports("tables.item.unchanged", 1);
        load_with(s, &list(&["k='c'", "k='a' n='1'", "k='b' n='1'"]), "--lineage").reports("tables.item.updated", 1);
        assert_eq!(lines(), ["a|1|NULL", "b|3|3", "c|2|2", "d|3|NULL"]);
        assert_eq!(sorted(s, "select n, _line from kind"), ["1|NULL", "2|1"]);
        load_with(s, &list(&["k='c'", "k='b' n='2'"]), "").succeeds().reports("tables.item.updated", 1);
        assert_eq!(lines()[1..3], ["b|4|NULL", "c|2|2"]);
    });
}
