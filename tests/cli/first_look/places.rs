//! Which uses of a name share a table under `infer`, and what the tables are called.

use super::{document, load};
use crate::harness::{Sandbox, on_each_engine};

fn list(parent: &str, item: &str) -> String {
    format!("<{parent}><item>{item}</item><item>{item}</item></{parent}>")
}

#[test]
fn unlike_uses_of_a_name_get_their_own_tables_and_the_usual_one_keeps_the_name() {
    let s = Sandbox::sqlite();
    let person = "<name>n</name><party>p</party>";
    load(&s, &[&[list("sponsors", person), list("cosponsors", person), list("laws", "<no>1</no>")].concat()])
        .succeeds();
    let item_tables = || s.main_tables().into_iter().filter(|name| name.ends_with("item")).collect::<Vec<String>>();
    assert_eq!(item_tables(), ["item", "laws_item"]);
    load(&s, &[&[list("voters", person), list("notes", "text")].concat()]).succeeds();
    assert_eq!(item_tables(), ["item", "laws_item", "notes_item"]);
    assert_eq!(s.count("item"), 6);
}

#[test]
fn stored_rows_get_their_paths_when_a_table_gains_a_place() {
    on_each_engine(|s| {
        let nested = "<tag>a</tag><tag>b</tag>";
        load(s, &[&list("first", nested)]).succeeds();
        assert!(!s.declared("tag").iter().any(|(name, _)| name == "_path"));
        s.write("b.xml", document(&[&list("first", "<tag>c</tag>")])).run("stage b.xml --infer").succeeds();
        load(s, &[&list("second", &format!("<tag>d</tag>{}", list("first", nested)))]).succeeds();
        assert_eq!(
            s.rows("select _path, count(*) from tag group by _path order by _path"),
            ["/rs/r/first/item/tag|6", "/rs/r/second/item/first/item/tag|8", "/rs/r/second/item/tag|2"]
        );
    });
}

#[test]
fn rows_that_move_to_a_shared_table_get_their_paths() {
    on_each_engine(|s| {
        load(s, &["<a><tag>1</tag><tag>2</tag></a><b><tag>3</tag></b>"]).succeeds();
        load(s, &["<b><tag>4</tag><tag>5</tag></b>"]).succeeds();
        assert_eq!(s.rows("select value from tag where _path = '/rs/r/b/tag' order by value"), ["3", "4", "5"]);
        assert_eq!(s.rows("select value from tag where _path = '/rs/r/a/tag' order by value"), ["1", "2"]);
    });
}

#[test]
fn sibling_between_repeats_is_found_on_any_number_of_threads() {
    let steps = "<step><n>1</n></step>".repeat(60_000);
    let s = Sandbox::sqlite();
    s.write("a.xml", format!("<log><head>h</head>{steps}<pause>p</pause>{steps}<tail>t</tail></log>"));
    for threads in [1, 4] {
        let converted = s.run(&format!("convert a.xml --infer --out out --force --json --threads {threads}"));
        let tables = converted.succeeds().json()["tables"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert!(tables.len() == 3 && tables.contains(&"pause".to_owned()), "{tables:?}");
    }
}

#[test]
fn table_that_is_named_after_a_parent_holds_only_its_rows() {
    let s = Sandbox::sqlite();
    let sponsor = "<sponsors><item><id>A</id></item></sponsors>";
    load(&s, &[&[sponsor.to_owned(), list("cosponsors", "<id>B</id>"), list("actions", "<day>1</day>")].concat()])
        .succeeds();
    assert_eq!(s.main_tables(), ["actions_item", "cosponsors_item", "r", "rs"]);
    assert_eq!(s.rows("select id from cosponsors_item"), ["B", "B"]);
}
