//! A load that holds others up is named.

use super::drop_folder::log;
use super::process::{Process, release, start_held};
use crate::harness::{Engine, on_engine};

#[test]
fn transient_error_leaves_the_load_staged_and_names_it() {
    on_engine(Engine::Postgres, |s| {
        s.write("0.xml", log([0])).write("1.xml", log([1])).run("load 0.xml").succeeds();
        s.sql("begin").sql("lock table entry in exclusive mode");
        let run = s.run_with("load 1.xml", |command| command.env("PGOPTIONS", "-c lock_timeout=200"));
        run.exits(4).says("load 2 (1.xml) stays staged").says("xmlstage discard 2");
        release(s);
        s.run("merge").succeeds();
        assert_eq!(s.count("entry"), 2);
    });
}

#[test]
fn load_that_another_process_is_staging_is_named_and_cannot_be_discarded() {
    on_engine(Engine::Postgres, |s| {
        s.write("0.xml", log([0])).run("stage 0.xml").succeeds();
        s.write("1.xml", log([1])).write("2.xml", "<log/>");
        let mut stager = start_held(s, "stage 1.xml", "stg_entry");
        stager.suspend();
        release(s);
        let mut waiter = Process::start(s, "load 2.xml");
        waiter.until_it_says("waiting, since load 2 (1.xml) is still being staged");
        s.run("merge").succeeds().says("load 3 (2.xml) stays staged, since load 2 (1.xml)");
        s.run("discard 2").exits(2).says("still being staged");
        stager.signal("CONT");
        stager.wait().succeeds();
        waiter.wait().succeeds();
        assert_eq!(s.count("entry"), 2);
    });
}
