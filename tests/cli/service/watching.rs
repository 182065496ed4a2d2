//! `watch` takes files when they are whole, loads them in order and files them away.

mod turns;

use std::fs::{self, File};
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::drop_folder::{NOTHING, ONCE, WATCH, assert_left_in_place, deliver, entries, files, log, read};
use super::process::{Process, release, start_held};
use crate::harness::{Sandbox, on_each_engine, sample};

const CUT_SHORT: &str = "<log>\n<entry id=\"99\"/>";

#[test]
fn backlog_loads_in_natural_order_and_a_bad_file_holds_up_nothing() {
    on_each_engine(|s| {
        s.write("in/1.xml", log([1])).write("in/2.XML", log([2])).write("in/3.xml", CUT_SHORT);
        s.write("in/10.xml", log([10])).run(ONCE).exits(1);
        assert_eq!(entries(s), [1, 2, 10]);
        assert_eq!(files(s, "in"), NOTHING);
        assert_eq!(files(s, "in/done"), ["1.xml", "10.xml", "2.XML"]);
        assert_eq!(files(s, "in/failed"), ["3.xml", "3.xml.errors.txt"]);
        assert_eq!(read(s, "in/failed/3.xml"), CUT_SHORT);
        // What has been filed is not taken again.
        s.run(ONCE).succeeds();
        assert_eq!(s.rows("select count(*) from xmlstage_loads"), ["4"]);
    });
}

#[test]
fn hidden_files_uploads_in_progress_and_subfolders_are_left_alone() {
    let s = &Sandbox::sqlite();
    let ignored = [".2.xml", "3.xml.part", "4.xml.tmp", "5.xml.filepart", "notes.txt", "old/6.xml", "7.xml/8.xml"];
    ignored.iter().for_each(|name| _ = s.write(&format!("in/{name}"), log([0])));
    s.write("in/1.xml", log([1])).run(ONCE).succeeds();
    assert_eq!(entries(s), [1]);
    ignored.iter().for_each(|name| assert_eq!(read(s, &format!("in/{name}")), log([0])));
}

#[test]
fn upload_is_taken_once_it_has_its_final_name() {
    let s = &Sandbox::sqlite();
    s.write("in/1.xml.part", log([1])).write("in/2.xml", log([2]));
    let mut watcher = Process::start(s, WATCH);
    watcher.until("the whole file is done", |_| s.path("in/done/2.xml").exists());
    fs::rename(s.path("in/1.xml.part"), s.path("in/1.xml")).unwrap();
    watcher.until("the upload is done", |_| s.path("in/done/1.xml").exists());
    assert_eq!(entries(s), [2, 1]);
}

#[test]
fn file_is_not_taken_while_it_grows_even_for_longer_than_the_settle_time() {
    assert!((0..5).any(|_| grows_without_a_stall()), "the machine stalled the writer in every try");
}

/// `false` if the machine stalled the writer, so that the watcher would be right to take the file.
fn grows_without_a_stall() -> bool {
    const SETTLE: Duration = Duration::from_secs(1);
    let s = &Sandbox::sqlite();
    deliver(s, "0.xml", log([0]));
    let mut watcher = Process::start(s, "watch in --settle 1s");
    watcher.until("it is at work", |_| s.path("in/done/0.xml").exists());

    let mut last_write = Instant::now();
    let mut file = File::create(s.path("in/1.xml")).unwrap();
    for piece in log(1..20).as_bytes().chunks(7) {
        thread::sleep(Duration::from_millis(50));
        let this_write = Instant::now();
        file.write_all(piece).unwrap();
        if last_write.elapsed() >= SETTLE {
            return false;
        }
        last_write = this_write;
    }
    watcher.until("the file is filed", |_| !s.path("in/1.xml").exists());
    assert_eq!(files(s, "in/failed"), NOTHING);
    assert_eq!(entries(s), (0..20).collect::<Vec<_>>());
    true
}

#[test]
fn name_that_is_taken_gets_the_load_id_and_nothing_is_overwritten() {
    let s = &Sandbox::sqlite();
    for (content, status) in [(&*log([1]), 0), (&log([2]), 0), (CUT_SHORT, 1), ("<log><other>", 1)] {
        s.write("in/1.xml", content).run(ONCE).exits(status);
    }
    assert_eq!(files(s, "in/done"), ["1.2.xml", "1.xml"]);
    assert_eq!([read(s, "in/done/1.xml"), read(s, "in/done/1.2.xml")], [log([1]), log([2])]);
    assert_eq!(files(s, "in/failed"), ["1.4.xml", "1.4.xml.errors.txt", "1.xml", "1.xml.errors.txt"]);
    assert_eq!([read(s, "in/failed/1.xml"), read(s, "in/failed/1.4.xml")], [CUT_SHORT, "<log><other>"]);
}

#[test]
fn every_repeat_is_kept_in_done_and_none_is_loaded() {
    let s = &Sandbox::sqlite();
    for _ in 0..4 {
        s.write("in/1.xml", log([1])).run(ONCE).succeeds();
    }
    assert_eq!(entries(s), [1]);
    assert_eq!(files(s, "in/done").len(), 4);
}

#[test]
fn errors_file_gives_each_problem_with_its_place() {
    let s = &Sandbox::sqlite();
    let text = sample("samples/orders/day1.xml").replace("14.90", "14,90").replace("<country>DE", "<country>de");
    let line = text.lines().position(|line| line.contains("14,90")).unwrap() + 1;
    s.with_samples().write("in/a.xml", text).run(&format!("{ONCE} --xsd orders.xsd")).exits(1);
    let errors = read(s, "in/failed/a.xml.errors.txt");
    for expected in [&format!("a.xml:{line}:"), "/orders/order/lines/line/price", "14,90", "country"] {
        assert!(errors.contains(expected), "expected {expected:?} in\n{errors}");
    }
}

#[test]
fn file_with_rejected_records_is_done_and_once_exits_with_the_worst_status() {
    let s = &Sandbox::sqlite();
    let once = format!("{ONCE} --xsd orders.xsd --on-error reject-record --record /orders/order");
    let with_price = |price: &str| sample("samples/orders/day1.xml").replace("14.90", price);
    s.with_samples().write("in/a.xml", with_price("14,90")).run(&once).exits(3);
    s.write("in/b.xml", "<orders>").write("in/c.xml", with_price("dear")).run(&once).exits(1);
    assert_eq!(files(s, "in/done"), ["a.xml", "c.xml"]);
}

#[test]
fn each_file_gets_one_line_of_log() {
    let s = &Sandbox::sqlite();
    for flag in ["", "--json"] {
        s.write("in/good.xml", log([flag.len()])).write("in/bad.xml", CUT_SHORT);
        let outcome = s.run(&format!("{ONCE} {flag}"));
        for (name, status) in [("good.xml", "loaded"), ("bad.xml", "failed")] {
            let lines: Vec<&str> = outcome.exits(1).stderr.lines().filter(|line| line.contains(name)).collect();
            assert!(matches!(lines[..], [line] if line.contains(status)), "{name}\n{outcome}");
        }
        if flag == "--json" {
            let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("{outcome}"));
            assert!(outcome.stderr.lines().map(parse).all(|line| line.is_object()));
            let reported = outcome.stdout.lines().map(|line| parse(line)["files"].as_array().unwrap().len());
            assert_eq!(reported.sum::<usize>(), 2);
        }
    }
}

#[test]
fn file_replaced_while_it_loads_is_not_filed_as_the_one_that_was_loaded() {
    // A small file is read once and kept. A large one is opened again for each pass.
    let large = |id: usize| log([id]) + &"\n".repeat(200_000);
    on_each_engine(|s| {
        s.write("0.xml", log([0])).run("load 0.xml").succeeds();
        deliver(s, "1.xml", large(1));
        let mut watcher = start_held(s, WATCH, "entry");
        deliver(s, "1.xml", large(2));
        release(s);
        watcher.until("the file is filed", |_| !s.path("in/1.xml").exists());
        watcher.stop("TERM").succeeds();
        assert_eq!(read(s, "in/done/1.xml").trim_end(), log([2]));
        // The first version is loaded only if it had been read by then.
        assert!(matches!(entries(s)[..], [0, 2] | [0, 1, 2]), "{:?}", entries(s));

        // Either way the ledger knows which contents it has.
        s.write("first.xml", large(1)).write("second.xml", large(2)).run("load first.xml second.xml").succeeds();
        assert_eq!(s.rows("select id from entry order by 1"), ["0", "1", "2"]);
    });
}

#[test]
fn file_that_vanishes_while_it_loads_does_not_stop_the_watcher() {
    on_each_engine(|s| {
        s.write("0.xml", log([0])).run("load 0.xml").succeeds();
        s.write("in/1.xml", log([1])).write("in/2.xml", log([2]));
        let mut watcher = start_held(s, WATCH, "entry");
        fs::remove_file(s.path("in/1.xml")).unwrap();
        release(s);
        watcher.until("the next file is done", |_| s.path("in/done/2.xml").exists());
        watcher.stop("TERM").succeeds();
        assert!(matches!(entries(s)[..], [0, 2] | [0, 1, 2]), "{:?}", entries(s));
        assert_left_in_place(s, &[]);
    });
}

#[test]
fn two_watchers_on_one_folder_load_and_file_each_file_once() {
    on_each_engine(|s| {
        fs::create_dir(s.path("in")).unwrap();
        let mut watchers = [Process::start(s, WATCH), Process::start(s, WATCH)];
        let names: Vec<String> = (0..30).map(|id| format!("{id:02}.xml")).collect();
        for wave in [0..10, 10..20, 20..30] {
            deliver(s, &format!("bad{}.xml", wave.start), CUT_SHORT);
            wave.for_each(|id| deliver(s, &names[id], log([id])));
            watchers.iter_mut().for_each(|watcher| watcher.until("all are filed", |_| files(s, "in").is_empty()));
        }
        watchers.into_iter().for_each(|watcher| _ = watcher.stop("TERM").succeeds());
        let mut loaded = entries(s);
        loaded.sort_unstable();
        assert_eq!(loaded, (0..30).collect::<Vec<_>>());
        assert_eq!(files(s, "in/done"), names);
        let failed = [0, 10, 20].map(|n| [format!("bad{n}.xml"), format!("bad{n}.xml.errors.txt")]);
        assert_eq!(files(s, "in/failed"), failed.concat());
    });
}

#[test]
fn watcher_needs_a_database_and_a_folder() {
    let s = &Sandbox::sqlite();
    s.run(ONCE).exits(2);
    s.write("in/1.xml", log([1])).run_with(ONCE, |command| command.env_remove("XMLSTAGE_DB")).exits(2).says("--db");
    assert_left_in_place(s, &["1.xml"]);
    assert!(!s.path("xmlstage.db").exists());
}

#[test]
fn forgotten_xsd_leaves_a_good_file_in_place() {
    let s = &Sandbox::sqlite();
    s.with_samples().run("load day1.xml --xsd orders.xsd").succeeds();
    s.write("in/day2.xml", sample("samples/orders/day2.xml")).run(ONCE).exits(2).says("--xsd");
    assert_left_in_place(s, &["day2.xml"]);
}

#[test]
fn damaged_database_leaves_a_good_file_in_place() {
    let s = &Sandbox::sqlite();
    s.write("test.db", "not a database\n".repeat(100)).write("in/1.xml", log([1])).run(ONCE).exits(4);
    assert_left_in_place(s, &["1.xml"]);
}

#[test]
fn file_waits_in_place_until_the_table_that_its_feed_needs_is_made() {
    let feed = r#"
        [tables.entry]
        from = "/log/entry"
        columns = { id = "@id", label = { lookup = "known", match = { code = "@id" }, value = "label", missing = "null" } }
    "#;
    on_each_engine(|s| {
        s.write("feed.toml", feed).write("in/1.xml", log([1]));
        s.run(&format!("{ONCE} --feed feed.toml")).exits(2).says("known");
        assert_left_in_place(s, &["1.xml"]);

        let mut watcher = Process::start(s, &format!("{WATCH} --feed feed.toml"));
        watcher.until_it_says("known");
        assert_left_in_place(s, &["1.xml"]);
        s.sql("create table known (code varchar(5) primary key, label varchar(20))");
        watcher.until("the file is done", |_| s.path("in/done/1.xml").exists());
        assert_eq!(entries(s), [1]);
    });
}

const UPSERT: &str =
    "[tables.entry]\nfrom = '/log/entry'\nmode = 'upsert'\nkey = 'id'\ncolumns = { id = '@id', n = '@n' }";

#[test]
fn copy_of_a_snapshot_that_was_skipped_is_not_loaded_over_a_later_one() {
    on_each_engine(|s| {
        let (old, new) = ("<log><entry id='1' n='old'/></log>", "<log><entry id='1' n='new'/></log>");
        s.write("feed.toml", UPSERT).write("in/1.xml", old).write("in/2.xml", old).write("in/3.xml", new);
        s.run("load in --feed feed.toml").succeeds();
        s.run(&format!("{ONCE} --feed feed.toml")).succeeds();
        assert_eq!(s.rows("select n from entry"), ["new"]);
        assert_eq!(s.rows("select status from xmlstage_loads order by id"), ["loaded", "skipped", "loaded"]);
    });
}

#[test]
fn each_file_is_filed_and_logged_before_the_batch_ends() {
    let s = &Sandbox::sqlite();
    (1..=300).for_each(|id| _ = s.write(&format!("in/{id}.xml"), format!("<log><entry id='{id}' n='a'/></log>")));
    // Snapshots are merged one at a time.
    s.write("feed.toml", UPSERT.replace("columns", "scope = 'id'\ndelete_missing = 'hard'\ncolumns"));
    let mut watcher = Process::start(s, &format!("{ONCE} --feed feed.toml"));
    watcher.until_it_says("2.xml: loaded");
    watcher.stop("TERM").succeeds();
    assert_eq!(files(s, "in/done").len(), s.count("entry"));
    assert!(s.count("entry") < 300);
}

#[test]
fn file_with_a_root_that_no_table_takes_fails_and_a_misspelt_root_holds_the_files() {
    let s = &Sandbox::sqlite();
    s.write("in/1.xml", "<html>502</html>").write("in/2.xml", "<log><entry id='1' n='a'/></log>");
    s.write("feed.toml", UPSERT).run("check in --feed feed.toml").exits(1).says("the root is <html>");
    s.run(&format!("{ONCE} --feed feed.toml")).exits(1);
    assert!(read(s, "in/failed/1.xml.errors.txt").contains("1.xml:1:1: /html: the root is <html>"));
    assert_eq!(files(s, "in/done"), ["2.xml"]);

    s.write("in/3.xml", log([3])).write("feed.toml", UPSERT.replace("/log", "/logs"));
    s.run(&format!("{ONCE} --feed feed.toml")).exits(2);
    assert_eq!(files(s, "in"), ["3.xml"]);
}
