//! A server crashes between `stage` and `merge`.

use super::drop_folder::log;
use super::server::Server;
use crate::harness::Sandbox;

#[test]
fn staged_and_merged_loads_outlive_a_crash_of_a_server_that_requires_tls() {
    let (s, Some(server)) = (Sandbox::sqlite(), Server::new()) else { return };
    let run = |command: &str| s.run(&format!("{command} --db {}", server.url("require")));
    s.write("1.xml", log(0..100)).write("2.xml", log(100..3000));
    s.run(&format!("load 1.xml --db {}", server.url("disable"))).exits(4).never_says(&server.password);
    run("load 1.xml").succeeds();
    run("stage 2.xml").succeeds();

    server.crash();
    run("merge").exits(4);
    server.start();
    assert_eq!(server.query("select status from xmlstage_loads order by id"), "loaded\nstaged");
    run("merge").succeeds();

    server.crash();
    server.start();
    assert_eq!(server.query("select status from xmlstage_loads order by id"), "loaded\nloaded");
    assert_eq!(server.query("select count(*), count(distinct id) from entry"), "3000|3000");
    run("load 2.xml --json").succeeds().reports("files.0.status", "skipped");
}
