//! The output folder after a refusal, a kill and a full disk.

use std::fs;
use std::process::Command;

use ::parquet::file::reader::{FileReader, SerializedFileReader};

use super::{names_in, parts, select};
use crate::harness::{Outcome, Sandbox};

fn many_items(count: usize) -> String {
    let items: String =
        (0..count).map(|number| format!("<item n='{}'/>", blake3::hash(&number.to_be_bytes()))).collect();
    format!("<list>{items}</list>")
}

#[test]
fn force_removes_only_what_an_earlier_run_wrote() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a><x n='1'/></a>").write("b.xml", "<b n='2'/>").run("convert a.xml --out out").succeeds();
    assert_eq!(names_in(&s, "out"), ["_SUCCESS", "_files", "_views.sql", "_xmlstage", "a", "x"]);
    s.write("out/notes.txt", "mine").write("out/x/mine.parquet", "mine");
    s.run("convert b.xml --out out").exits(2).says("--force");
    s.run("convert b.xml --out out --force").succeeds();
    assert_eq!(names_in(&s, "out"), ["_SUCCESS", "_files", "_views.sql", "_xmlstage", "b", "notes.txt", "x"]);
    assert_eq!(names_in(&s, "out/x"), ["mine.parquet"]);
    assert_eq!(select(&s, "out/b", "n"), ["2"]);
}

#[test]
fn run_whose_every_file_fails_is_no_success() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a>").run("convert a.xml --out out").exits(1);
    assert!(!s.path("out/_SUCCESS").exists());
    assert_eq!(select(&s, "out/_files", "status"), ["failed"]);
}

#[test]
fn names_stay_within_the_folder() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a n='1'/>").write("feed.toml", "[tables.'sub/x']\nfrom = '/a'");
    s.run("convert a.xml --feed feed.toml --out out").succeeds();
    assert_eq!(select(&s, "out/sub%2Fx", "n"), ["1"]);
    s.write("b.xml", "<_files n='1'><_.. n='2'/></_files>").run("convert b.xml --out other").succeeds();
    assert_eq!(select(&s, "other/_files", "name"), ["b.xml"]);
}

#[test]
fn killed_run_leaves_nothing_that_a_reader_would_take() {
    let s = Sandbox::sqlite();
    s.write("a.xml", many_items(100_000)).write("b.xml", "<b n='1'/>");
    let mut child = s.command("convert a.xml --out out").spawn().unwrap();
    while fs::read_dir(s.path("out/_temporary")).map_or(0, Iterator::count) == 0 {
        assert!(child.try_wait().unwrap().is_none());
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(names_in(&s, "out"), ["_temporary", "_xmlstage"]);
    s.run("convert b.xml --out out --force").succeeds();
    assert_eq!(names_in(&s, "out"), ["_SUCCESS", "_files", "_views.sql", "_xmlstage", "b"]);
}

#[cfg(unix)]
#[test]
fn disk_that_takes_no_more_gives_exit_4_and_leaves_nothing() {
    let s = Sandbox::sqlite();
    s.write("a.xml", many_items(20_000));
    let script = "trap '' XFSZ; ulimit -f 100; exec \"$0\" convert a.xml --out out";
    let output =
        Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_xmlstage")]).current_dir(s.path("")).output();
    Outcome::new(script, output.unwrap()).exits(4).says("cannot write");
    assert!(names_in(&s, "out").is_empty());
}

#[test]
fn forced_run_that_converts_nothing_keeps_the_earlier_tables() {
    let s = Sandbox::sqlite();
    s.write("a.xml", "<a n='1'/>").write("cut.xml", "<a").write("empty/notes.txt", "");
    s.run("convert a.xml --out out").succeeds();
    s.run("convert empty --out out --force").succeeds().says("the tables of the earlier run stay");
    s.run("convert cut.xml --out out --force").exits(1);
    s.write("feed.toml", "[tables._x]\nfrom = '/a'").run("convert a.xml --feed feed.toml --out out --force").exits(2);
    assert_eq!(names_in(&s, "out"), ["_files", "_views.sql", "_xmlstage", "a"]);
    assert_eq!(select(&s, "out/a", "n"), ["1"]);
    s.run("convert a.xml --out out --force").succeeds().never_says("warning");
    s.run("convert a.xml --out s3://key:secret@bucket").exits(2).never_says("secret");
}

#[test]
fn run_that_finds_no_file_is_no_success() {
    let s = Sandbox::sqlite();
    s.write("empty/notes.txt", "").run("convert empty --out out").succeeds().says("holds no .xml file");
    assert!(!s.path("out/_SUCCESS").exists());
    s.run("convert empty --preset camt --out other").succeeds();
    assert!(!s.path("other/_SUCCESS").exists());
    s.write("a.xml", "<a n='1'/>").run("convert a.xml --out out").succeeds();
}

#[test]
fn doubles_have_no_statistics_that_would_hide_nan() {
    let s = Sandbox::sqlite();
    s.write("feed.toml", "[tables.t]\nfrom = '/a/x'\ncolumns = { k = '@k', v = { path = '@v', type = 'double' } }");
    s.write("a.xml", "<a><x k='a' v='1'/><x k='b' v='NaN'/></a>");
    s.run("convert a.xml --feed feed.toml --out out").succeeds();
    let reader = SerializedFileReader::new(parts(&s, "out/t").remove(0)).unwrap();
    let has_statistics = |name: &str| {
        let mut columns = reader.metadata().row_group(0).columns().iter();
        let column = columns.find(|column| column.column_descr().name() == name).unwrap();
        column.statistics().is_some() || column.column_index_offset().is_some()
    };
    assert!(has_statistics("k") && !has_statistics("v"));
}
