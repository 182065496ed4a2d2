//! Inputs and drop folders on an SFTP server.

use std::fs;

use super::servers::{Action, SftpServer};
use super::{large_log, ledger_text};
use crate::harness::{Sandbox, on_each_engine};
use crate::service::drop_folder::{NOTHING, deliver, entries, files, log};
use crate::service::process::Process;

#[test]
fn files_and_folders_are_loaded() {
    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::new(s) else { return };
    (1..=150).for_each(|id| _ = s.write(&format!("in/{id}.xml"), log([id])));
    s.write("in/sub/a b.xml", log([151])).write("elsewhere.xml", log([0])).write("large.xml", large_log());
    std::os::unix::fs::symlink("../elsewhere.xml", s.path("in/0.xml")).unwrap();
    s.run(&format!("load {}/in --recursive", server.url())).succeeds();
    assert_eq!(entries(s), (0..=151).collect::<Vec<usize>>());
    s.run(&format!("load sftp://{}{}", server.host(), s.path("large.xml").display())).succeeds();
    assert_eq!(s.count("entry"), 10_152);
    s.run(&format!("load {}/absent.xml", server.url())).exits(2).says("there is no such file or folder");
    s.run(&format!("watch {}/absent", server.url())).exits(2).says("there is no such folder");
}

#[test]
fn unknown_host_or_key_is_a_usage_error() {
    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::new(s) else { return };
    let load = format!("load {}/1.xml", server.url());
    s.write("1.xml", log([1]));
    server.trust(None);
    s.run(&load).exits(2).says("host key is unknown");
    server.trust(Some("stranger"));
    s.run(&load).exits(2).says("host key has changed");
    server.trust(Some("host"));
    server.log_in_with(s, "stranger");
    s.run(&load).exits(2).says("Permission denied");
    s.run("load sftp://127.0.0.1:1/1.xml").exits(4).says("Connection refused");
}

#[test]
fn password_is_used_and_never_shown() {
    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::with_password(s, "s3cr3t$'/") else { return };
    let load = |login: &str| s.run(&format!("load sftp://{login}@{}/1.xml --verbose", server.host()));
    s.write("1.xml", log([1]));
    load("etl:0ld-s3cr3t").exits(2).says("Permission denied").never_says("s3cr3t");
    load("etl:s3cr3t$'%2F").succeeds().never_says("s3cr3t");
    assert!(!ledger_text(s).contains("s3cr3t"));
    s.set("XMLSTAGE_SFTP_PASSWORD", "s3cr3t$'/");
    load("etl").succeeds().says("skipped");
    server.trust(None);
    load("etl").exits(2).says("host key is unknown");
}

#[test]
fn cut_connection_loads_nothing() {
    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::new(s) else { return };
    let (tap, url) = server.tap();
    tap.on_request(|_| Action::CutAfter(1_000_000));
    s.write("1.xml", large_log()).run(&format!("load {url}/1.xml")).exits(4).says("the connection has failed");
    assert_eq!(s.rows("select count(*) from xmlstage_loads"), ["0"]);
}

#[test]
fn watcher_files_what_it_loads_and_transfers_it_once() {
    on_each_engine(|s| {
        let Some(server) = SftpServer::new(s) else { return };
        let (tap, url) = server.tap();
        let once = format!("watch {url}/in --settle 1s --once --recursive");
        s.write("in/1.xml", log([1])).write("in/2.xml", "<log></entry>").write("in/sub/3.xml", large_log());
        s.run(&once).exits(1);
        assert!(tap.bytes_passed() < large_log().len() * 3 / 2);
        s.write("in/1.xml", log([4])).run(&once).succeeds();
        assert_eq!(files(s, "in"), NOTHING);
        assert_eq!(files(s, "in/done"), ["1.4.xml", "1.xml"]);
        assert_eq!(files(s, "in/done/sub"), ["3.xml"]);
        assert_eq!(files(s, "in/failed"), ["2.xml", "2.xml.errors.txt"]);
        s.run("undo 3 --replay").succeeds();
        assert_eq!(entries(s), [1, 4]);
    });
}

#[test]
fn watcher_waits_for_an_upload_and_reconnects() {
    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::new(s) else { return };
    let (tap, url) = server.tap();
    // Each connection lasts for only one large file.
    tap.on_request(|_| Action::CutAfter(large_log().len() * 3 / 2));
    deliver(s, "1.xml", "<log><entry id='1'/>");
    let mut watcher = Process::start(s, &format!("watch {url}/in --settle 1s"));
    watcher.until_it_says("1.xml is not complete");
    for name in ["1.xml", "2.xml"] {
        deliver(s, name, large_log() + &format!("<!-- {name} -->"));
        watcher.until("the file is filed", |_| fs::exists(s.path("in/done").join(name)).unwrap());
    }
    watcher.stop("TERM").succeeds();
    assert_eq!(s.rows("select status from xmlstage_loads"), ["loaded", "loaded"]);
    assert!(tap.count("SSH", "") > 1);
}

#[test]
fn name_that_is_not_utf8_is_refused() {
    use std::os::unix::ffi::OsStrExt;

    let s = &Sandbox::sqlite();
    let Some(server) = SftpServer::new(s) else { return };
    s.write("in/1.xml", log([1]));
    fs::write(s.path("in").join(std::ffi::OsStr::from_bytes(b"M\xe4rz.xml")), log([2])).unwrap();
    for command in ["load", "watch --once --settle 0s"] {
        s.run(&format!("{command} {}/in", server.url())).exits(2).says("its name is not UTF-8");
    }
}
