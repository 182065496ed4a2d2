//! Samples as a regression test of a feed.

use std::fs;

use super::read;
use crate::harness::Sandbox;

const FEED: &str = "
    [tables.item]
    from = '/list/item'
    mode = 'upsert'
    key = 'id'
    history = true
    delete_missing = 'soft'
    columns.id = '@id'
    columns.note = '@note'
    columns.at = { meta = 'loaded_at' }
    columns.unit = { lookup = 'unit', match = { name = '@unit' }, value = 'id', missing = 'insert' }";

fn recorded() -> Sandbox {
    let s = Sandbox::sqlite();
    s.write("t/feed.toml", FEED);
    s.write("t/setup.sql", "\u{FEFF}create table unit (id integer primary key, name text, made timestamp default current_timestamp);\r\ninsert into unit (name) values ('kg');");
    s.write(
        "t/1.xml",
        "<list><item id='a' note='' unit='kg'/><item id='b'/><item id='c' note='x,&quot;&#10;y' unit='m'/></list>",
    );
    s.write("t/2.xml", "<list><item id='a' note='' unit='kg'/><item id='c' note='x,&quot;&#10;y' unit='m'/></list>");
    s.write("t/10.xml", "<list>\n<item/></list>");
    s.run("replay t").exits(1).says("the file is missing");
    s.run("replay t --update").succeeds();
    s
}

#[test]
fn samples_of_the_project_give_their_expected_tables() {
    let s = Sandbox::sqlite();
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples")).unwrap() {
        s.run_with("replay", |command| command.arg(folder.unwrap().path())).succeeds().says("as expected");
    }
}

#[test]
fn files_have_no_clock_times_and_tell_null_from_empty_text() {
    let s = recorded();
    let expected = "_id,_load_id,_deleted_at,id,note,at,unit\n5,2,,a,\"\",1970-01-01 00:00:02,1\n\
                    6,2,1970-01-01 00:00:02,b,,1970-01-01 00:00:01,\n7,2,,c,\"x,\"\"\ny\",1970-01-01 00:00:02,2\n";
    assert_eq!(read(&s, "t/expected/item.csv"), expected);
    assert_eq!(read(&s, "t/expected/unit.csv"), "id,name\n1,kg\n2,m\n");
    assert_eq!(
        read(&s, "t/expected/10.xml.problems.txt"),
        "10.xml:2: /list/item/@id: the key has no value (for item.id)\n"
    );
    s.run("replay t --json").succeeds().reports("expected.2", "item_history.csv");
    assert!(!s.path("test.db").exists() && !s.path("xmlstage.db").exists());
}

#[test]
fn checkout_with_crlf_compares_equal() {
    let s = recorded();
    for file in fs::read_dir(s.path("t/expected")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace('\n', "\r\n")).unwrap();
    }
    s.run("replay t").succeeds();
}

#[test]
fn changed_value_new_failure_and_lost_failure_are_mismatches() {
    let s = recorded();
    s.write("t/2.xml", "<list><item id='a' unit='kg'/><item id='c' note='\u{9B}'/></list>");
    s.run("replay t").exits(1).says("item.csv").says("-5,2,,a,\"\",").says("+5,2,,a,,").never_says("\u{9B}");
    s.run("replay t --update").succeeds();
    s.write("t/3.xml", "<list>").run("replay t").exits(1).says("3.xml.problems.txt");
    fs::remove_file(s.path("t/3.xml")).and_then(|()| fs::remove_file(s.path("t/10.xml"))).unwrap();
    s.run("replay t").exits(1).says("the samples give nothing for this file");
    s.run("replay t --update").succeeds();
    assert!(!s.path("t/expected/10.xml.problems.txt").exists());
}

#[test]
fn wrong_setup_or_empty_folder_is_wrong_usage() {
    let s = recorded();
    s.write("t/setup.sql", "create tabel x").run("replay t --update").exits(2).says("setup.sql").says("tabel");
    s.run("replay t/expected").exits(2).says("no .xml");
}
