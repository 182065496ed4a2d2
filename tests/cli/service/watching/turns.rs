//! Where order matters, no file overtakes one that stays in the folder or is still being written.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::super::drop_folder::{NOTHING, ONCE, assert_left_in_place, deliver, entries, files, log};
use super::super::process::Process;
use super::UPSERT;
use crate::harness::{Engine, Sandbox, on_each_engine, on_engine, pack};

/// A file that is cut off gets 100 s, which `--once` does not wait for.
const PATIENT: &str = "watch in --once --settle 1s";

fn entry(n: &str) -> String {
    format!("<log><entry id='1' n='{n}'/></log>")
}

fn make_old(s: &Sandbox, name: &str) {
    let file = File::options().write(true).open(s.path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
}

#[test]
fn file_that_the_feed_refuses_holds_up_later_ones() {
    on_each_engine(|s| {
        s.write("feed.toml", UPSERT).write("in/1.xml", entry("a")).write("in/2.xml", entry("b"));
        s.write("in/3.xml", entry("c").replace("log", "logs")).write("in/4.xml", entry("d"));
        s.run(&format!("{ONCE} --feed feed.toml")).exits(2);
        assert_left_in_place(s, &["3.xml", "4.xml"]);
        assert_eq!(s.rows("select n from entry"), ["b"]);
        s.write("in/3.xml", entry("c")).run(&format!("{ONCE} --feed feed.toml")).succeeds();
        assert_eq!(s.rows("select n from entry"), ["d"]);
    });
}

#[test]
fn file_that_the_merge_cannot_take_yet_holds_up_the_rest_of_its_group() {
    on_engine(Engine::Postgres, |s| {
        let feed = |length: usize| UPSERT.replace("'@n'", &format!("{{ path = '@n', type = 'varchar({length})' }}"));
        let once = format!("{ONCE} --feed feed.toml");
        s.write("feed.toml", feed(2)).write("in/0.xml", entry("0")).run(&once).succeeds();
        s.sql("create view model as select * from entry").write("feed.toml", feed(20));
        for (index, n) in ["a", "b", "too long", "d", "e"].into_iter().enumerate() {
            s.write(&format!("in/{}.xml", index + 1), entry(n));
        }
        s.run(&once).exits(2);
        assert_left_in_place(s, &["3.xml", "4.xml", "5.xml"]);
        assert_eq!(s.rows("select n from entry"), ["b"]);

        let loads = || s.rows("select id from xmlstage_loads").len();
        let loads_before = loads();
        s.run(&once).exits(2);
        assert_eq!(loads(), loads_before + 1);
        s.sql("drop view model").run(&once).succeeds();
        assert_eq!(s.rows("select n from entry"), ["e"]);
    });
}

#[test]
fn stalled_upload_keeps_its_turn_until_it_is_whole() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", UPSERT).write("in/1.xml", "<log><entry id='1'").write("in/2.xml", entry("b"));
    let mut watcher = Process::start(s, "watch in --settle 1s --feed feed.toml");
    watcher.until_it_says("1.xml is not complete");
    assert_left_in_place(s, &["1.xml", "2.xml"]);
    deliver(s, "1.xml", entry("a"));
    watcher.until("both are filed", |_| files(s, "in").is_empty());
    assert_eq!(s.rows("select file_name, status from xmlstage_loads order by id"), ["1.xml|loaded", "2.xml|loaded"]);
}

#[test]
fn cut_off_file_fails_only_once_it_has_stood_still_for_long() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", UPSERT).write("in/1.xml", "<log>").write("in/2.xml", entry("b"));
    s.run(&format!("{PATIENT} --feed feed.toml")).succeeds().says("later files wait");
    assert_left_in_place(s, &["1.xml", "2.xml"]);
    make_old(s, "in/1.xml");
    s.run(&format!("{PATIENT} --feed feed.toml")).exits(1).says("cut off");
    assert_eq!(files(s, "in/done"), ["2.xml"]);

    s.write("in/3.xml", "<log>").run("watch in --once --settle 5ms --feed feed.toml").exits(1);
    assert_eq!(files(s, "in"), NOTHING);
}

#[test]
fn upload_under_a_temporary_name_keeps_its_turn_until_it_is_abandoned() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", UPSERT).write("in/1.xml.part", entry("a")).write("in/2.xml", entry("b"));
    s.run(&format!("{PATIENT} --feed feed.toml")).succeeds();
    assert_left_in_place(s, &["1.xml.part", "2.xml"]);
    make_old(s, "in/1.xml.part");
    s.run(&format!("{PATIENT} --feed feed.toml")).succeeds();
    assert_left_in_place(s, &["1.xml.part"]);
}

#[test]
fn upload_by_rsync_has_the_turn_of_its_final_name() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", UPSERT).write("in/.2.xml.Ab3dEf", entry("b"));
    s.write("in/1.xml", entry("a")).write("in/3.xml", entry("c"));
    s.run(&format!("{PATIENT} --feed feed.toml")).succeeds();
    assert!(s.path("in/done/1.xml").exists());
    assert_left_in_place(s, &["3.xml"]);
}

#[test]
fn versions_let_a_file_overtake() {
    let s = &Sandbox::sqlite();
    let feed = UPSERT.replace("'@n'", "{ path = '@n', type = 'integer' }") + "\nversion = 'n'";
    s.write("feed.toml", feed).write("in/1.xml", "<log>").write("in/2.xml", entry("2"));
    s.run(&format!("{PATIENT} --feed feed.toml")).succeeds();
    assert_left_in_place(s, &["1.xml"]);
}

#[test]
fn file_that_ends_anywhere_too_early_stays_and_a_malformed_one_fails_at_once() {
    let s = &Sandbox::sqlite();
    let xml = "<?xml version='1.0' encoding='UTF-8'?>\n<!DOCTYPE log [<!ENTITY e 'x'>]><!-- c --><?p i?>\
               <log a='é'>&amp;&#233;é€<![CDATA[x]]><log/><b></b></log>";
    let gzipped = pack::gzip(xml);
    let zipped = pack::zip(&[("a.xml", xml)]);
    let mut names = Vec::new();
    for (ending, whole, first) in [("xml", xml.as_bytes(), 0), ("xml.gz", &gzipped, 8), ("zip", &zipped, 8)] {
        for length in first..whole.len() {
            names.push(format!("{length}.{ending}"));
            s.write(&format!("in/{length}.{ending}"), &whole[..length]);
        }
    }
    fs::write(s.path("in/bad.xml"), "<log><a></log>").unwrap();
    s.write("in/json.xml", "{\"log\": 1}").write("in/whole.xml", log([1])).run(PATIENT).exits(1);
    names.sort();
    assert_eq!(files(s, "in/failed"), ["bad.xml", "bad.xml.errors.txt", "json.xml", "json.xml.errors.txt"]);
    assert_eq!(files(s, "in"), names);
    assert_eq!(entries(s), [1]);
}
