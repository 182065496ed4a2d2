//! SIGTERM and SIGINT end every command, even one that waits for the database.

use std::process::Command;

use super::drop_folder::{ONCE, WATCH, assert_left_in_place, deliver, entries, files, log};
use super::process::{Process, release, start_held};
use crate::harness::{Engine, Sandbox, on_each_engine};

#[test]
fn idle_watcher_exits_0() {
    for signal in ["TERM", "INT"] {
        let s = &Sandbox::sqlite();
        deliver(s, "1.xml", log([1]));
        let mut watcher = Process::start(s, WATCH);
        watcher.until("the file is done", |_| s.path("in/done/1.xml").exists());
        watcher.stop(signal).succeeds();
    }
}

#[test]
fn watcher_under_nohup_outlives_its_terminal() {
    let s = &Sandbox::sqlite();
    deliver(s, "1.xml", log([1]));
    let mut nohup = Command::new("nohup");
    nohup
        .arg(env!("CARGO_BIN_EXE_xmlstage"))
        .args(WATCH.split(' '))
        .current_dir(s.path(""))
        .env("XMLSTAGE_DB", s.url());
    let mut watcher = Process::of(nohup, WATCH);
    watcher.until("the file is done", |_| s.path("in/done/1.xml").exists());
    watcher.signal("HUP");
    deliver(s, "2.xml", log([2]));
    watcher.until("the next is done", |_| s.path("in/done/2.xml").exists());
    watcher.stop("TERM").succeeds();
}

#[test]
fn watcher_that_is_stuck_in_a_load_exits_0_and_leaves_the_file() {
    on_each_engine(|s| {
        s.write("0.xml", log([0])).run("load 0.xml").succeeds();
        deliver(s, "1.xml", log([1]));
        start_held(s, WATCH, "entry").stop("TERM").succeeds();
        release(s);
        assert_left_in_place(s, &["1.xml"]);
        assert_eq!(entries(s), [0]);

        s.run(ONCE).succeeds();
        assert_eq!(entries(s), [0, 1]);
        assert_eq!(files(s, "in/done"), ["1.xml"]);
    });
}

#[test]
fn interrupted_merge_exits_130_and_its_load_stays_staged() {
    on_each_engine(|s| {
        s.write("0.xml", log([0])).run("load 0.xml").succeeds();
        s.write("1.xml", log([1])).run("stage 1.xml").succeeds();
        start_held(s, "merge", "entry").stop("INT").exits(130);
        release(s);
        assert_eq!(entries(s), [0]);

        s.run("merge").succeeds();
        assert_eq!(entries(s), [0, 1]);
    });
}

#[test]
fn interrupted_load_exits_130_and_the_next_run_marks_it_failed() {
    on_each_engine(|s| {
        // With a load waiting, staging is not emptied first, so the lock is met only by the new rows.
        s.write("0.xml", log([0])).run("stage 0.xml").succeeds();
        s.write("1.xml", log([1]));
        start_held(s, "load 1.xml", "stg_entry").stop("TERM").exits(130);
        release(s);

        s.run("load 1.xml").succeeds();
        assert_eq!(entries(s), [0, 1]);
        // SQLite held it before it had a row in the ledger.
        if s.engine != Engine::Sqlite {
            assert_eq!(s.rows("select status from xmlstage_loads order by id"), ["loaded", "failed", "loaded"]);
        }
    });
}
