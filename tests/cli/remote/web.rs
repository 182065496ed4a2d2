//! Inputs on a web server.

use super::servers::{Action, Tap, WebServer};
use super::{large_log, ledger_text};
use crate::harness::{Sandbox, pack};
use crate::service::drop_folder::{entries, log, read};

#[test]
fn files_are_downloaded_in_the_order_given() {
    let s = &Sandbox::sqlite();
    let Some(WebServer { http, .. }) = &WebServer::new(s) else { return };
    s.write("www/1.xml", log([1])).write("www/a b.xml.gz", pack::gzip(log([2]))).write("www/generated/3.xml", log([3]));
    s.write("4.xml", log([4]))
        .run(&format!("load {http}/generated/3.xml 4.xml {http}/a%20b.xml.gz {http}/latest"))
        .succeeds();
    assert_eq!(entries(s), [3, 4, 2, 1]);
    assert_eq!(s.rows("select file_name from xmlstage_loads order by id"), ["3.xml", "4.xml", "a b.xml.gz", "latest"]);
    s.run("undo 1 --replay").succeeds();
    assert_eq!(entries(s), [4, 2, 1]);
}

#[test]
fn token_and_password_are_sent_and_never_shown() {
    let s = &Sandbox::sqlite();
    let Some(WebServer { http, .. }) = &WebServer::new(s) else { return };
    s.write("www/signed/1.xml", log([1])).write("www/signed/bad.xml", "<log>").write("www/private/2.xml", log([2]));
    let private = http.replace("://", "://etl:s3cr3t%2F1@");
    let inputs = format!("{http}/signed/1.xml?token=s3cr3t&a=%2F {private}/private/2.xml");
    let bad = format!("{http}/signed/bad.xml?token=s3cr3t&a=%2F");
    s.run(&format!("load {inputs} {bad} --verbose --problems p.csv")).exits(1).says("--infer").never_says("s3cr3t");
    s.run(&format!("peek {inputs}")).succeeds().never_says("s3cr3t");
    s.run(&format!("convert {inputs} --out lake --json")).succeeds().never_says("s3cr3t");
    assert_eq!(entries(s), [1, 2]);
    assert!(ledger_text(s).contains(&format!("{http}/signed/1.xml|")));
    assert!(!(ledger_text(s) + &read(s, "p.csv")).contains("s3cr3t"));
    let files = crate::parquet::select(s, "lake/_files", "path");
    assert_eq!(files, [format!("{http}/signed/1.xml"), format!("{http}/private/2.xml")]);
    s.run(&format!("load {http}/signed/1.xml?token=0ld-s3cr3t")).exits(2).says("403 Forbidden").never_says("s3cr3t");
    s.run(&format!("load {}/private/2.xml", private.replace("%2F1", ""))).exits(2).says("401").never_says("s3cr3t");
    s.run(&format!("load {http}/busy.xml?token=s3cr3t")).exits(4).says("503").never_says("s3cr3t");
    s.run(&format!("load {http}/absent.xml?token=s3cr3t")).exits(2).says("no such file").never_says("s3cr3t");
}

#[test]
fn certificate_is_verified() {
    let s = &Sandbox::sqlite();
    let Some(WebServer { https, authority, .. }) = &WebServer::new(s) else { return };
    let load = format!("load {https}/1.xml");
    s.write("www/1.xml", log([1])).run(&load).exits(2).says("certificate is refused");
    s.set("SSL_CERT_FILE", authority)
        .run(&load.replace("127.0.0.1", "localhost"))
        .exits(2)
        .says("certificate is refused");
    s.run(&format!("load {https}/downgrade")).exits(2).says("not encrypted");
    s.run(&load).succeeds();
}

#[test]
fn cut_download_loads_nothing() {
    let s = &Sandbox::sqlite();
    let Some(server) = WebServer::new(s) else { return };
    s.write("www/1.xml", large_log()).write("www/generated/1.xml", large_log());
    let tap = Tap::before(server.port);
    tap.on_request(|_| Action::CutAfter(100_000));
    for path in ["1.xml", "generated/1.xml"] {
        s.run(&format!("load http://127.0.0.1:{}/{path}", tap.port)).exits(4).says("the connection has failed");
    }
    assert_eq!(s.rows("select count(*) from xmlstage_loads"), ["0"]);
    s.run(&format!("watch {}/", server.http)).exits(2).says("a web server has no folders");
}
