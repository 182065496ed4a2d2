//! Objects and prefixes as inputs.

use std::sync::atomic::{AtomicBool, Ordering};

use super::large_log;
use super::servers::{Action, Bucket};
use crate::harness::{Sandbox, on_each_engine, pack};
use crate::service::drop_folder::{entries, log};

#[test]
fn prefix_is_loaded_like_a_folder() {
    on_each_engine(|s| {
        let Some(bucket) = Bucket::new(s) else { return };
        bucket.put("in/10.xml", log([10])).put("in/2.xml.gz", pack::gzip(log([2]))).put("in/notes.txt", "no XML");
        bucket
            .put("in/3.zip", pack::zip(&[("a.xml", log([3]))]))
            .put("in/sub/4.xml", log([4]))
            .put("inner.xml", log([0]));
        let url = format!("{}/in", bucket.url);
        s.run(&format!("load {url}")).succeeds().says("passed over notes.txt, sub/; --recursive reads subfolders");
        assert_eq!(entries(s), [2, 3, 10]);
        s.run(&format!("load {url}/ --recursive")).succeeds().says("1 loaded, 3 skipped");
        let last = s.rows("select file_name, file_path from xmlstage_loads where status = 'loaded' order by id").pop();
        assert_eq!(last.unwrap(), format!("4.xml|{url}/sub/4.xml"));
    });
}

#[test]
fn listing_of_several_pages_is_read_whole_and_each_object_once() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put_all((0..1100).map(|id| (format!("in/{id}.xml"), log([id]).into_bytes())));
    let tap = bucket.tap(s);
    s.run(&format!("load {}/in/ --infer", bucket.url)).succeeds().says("1100 loaded");
    assert_eq!(
        s.rows("select entry_id from log order by _id"),
        (0..1100).map(|id| id.to_string()).collect::<Vec<String>>()
    );
    assert_eq!((tap.count("GET", "continuation-token"), tap.count("GET", "/in/")), (1, 1100));
}

#[test]
fn large_object_is_transferred_once_for_all_passes() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put("in/1.xml", large_log()).put("in/2.xml", log([1]));
    let tap = bucket.tap(s);
    let commands = ["load --infer", "convert --infer --out lake", "check", "init --out feed", "schema"];
    for (earlier, command) in commands.iter().enumerate() {
        s.run(&format!("{command} {}/in/", bucket.url)).succeeds();
        assert_eq!(tap.count("GET", "/1.xml"), earlier + 1, "{command}");
    }
    assert_eq!(s.count("entry"), 10_001);
}

#[test]
fn peek_takes_only_the_start_of_an_object() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let entry = format!("<entry>{}</entry>", "x".repeat(1000));
    bucket.put("1.xml", format!("<log>{}</log>", entry.repeat(60_000)));
    let tap = bucket.tap(s);
    s.run(&format!("peek {}/1.xml --json", bucket.url)).succeeds().reports("is_complete", false);
    assert!(tap.bytes_passed() < 40_000_000, "{}", tap.bytes_passed());
}

#[test]
fn names_are_taken_as_they_are() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let names = ["1 a+b%20#.xml", "2 why?.xml", "3 Köln&'.xml", "4 ..%2F..%2Fup.xml"];
    bucket.put_all(names.iter().zip(1..).map(|(name, id)| (format!("in/{name}"), log([id]).into_bytes())));
    s.run(&format!("load {}/in", bucket.url)).succeeds();
    assert_eq!(s.rows("select file_name from xmlstage_loads order by id"), names);
    s.run_with("check", |command| command.arg(format!("{}/in/{}", bucket.url, names[0]))).succeeds();
    s.run("undo 1 --replay").succeeds();
    assert_eq!(entries(s), [2, 3, 4]);
    s.run(&format!("check {}/in/../in/", bucket.url)).exits(2).says("a step . or ..");
}

#[test]
fn missing_object_or_bucket_is_a_usage_error() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    s.run(&format!("load {}/1.xml", bucket.url)).exits(2).says("/1.xml: there is no such object or prefix");
    s.run(&format!("load {}/*.xml", bucket.url)).exits(2).says("--include GLOB");
    s.run(&format!("load {}/in/", bucket.url)).succeeds().says("holds no .xml file");
    for command in ["load s3://absent/1.xml", "load s3://absent", "watch s3://absent/in", "export --out s3://absent/a"]
    {
        s.run(command).exits(2).says("there is no such bucket");
    }
}

#[test]
fn cut_transfer_is_resumed() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put("1.xml", large_log());
    let tap = bucket.tap(s);
    let is_first = AtomicBool::new(true);
    tap.on_request(move |request| match request.starts_with("GET") && is_first.swap(false, Ordering::SeqCst) {
        true => Action::CutAfter(2_000_000),
        false => Action::Pass,
    });
    s.run(&format!("load {}/1.xml", bucket.url)).succeeds();
    assert_eq!((s.count("entry"), tap.count("GET", "/1.xml")), (10_000, 2));
    assert!(tap.bytes_passed() < large_log().len() + 10_000);
}

#[test]
fn failing_server_is_transient_and_loads_nothing() {
    for (action, cause) in [
        (Action::CutAfter(50_000), "the connection has failed"),
        (Action::Refuse(503, "SlowDown"), "503 Service Unavailable (SlowDown)"),
        (Action::Refuse(429, "TooManyRequests"), "429"),
    ] {
        let s = &Sandbox::sqlite();
        let Some(bucket) = Bucket::new(s) else { return };
        bucket.put("1.xml", large_log());
        let tap = bucket.tap(s);
        tap.on_request(move |request| if request.starts_with("GET") { action } else { Action::Pass });
        let load = format!("load {}/1.xml", bucket.url);
        s.run(&load).exits(4).says(&format!("cannot read {}/1.xml: ", bucket.url)).says(cause);
        assert_eq!((s.count("entry"), s.rows("select id from xmlstage_loads").len()), (0, 0));
        tap.pass_all();
        s.run(&load).succeeds();
    }
}

#[test]
fn object_that_is_replaced_while_it_is_read_fails_that_try() {
    // The first request finds the new version in place of the listed one, and the second would resume with it.
    for replaced_at in [1, 2] {
        let s = &Sandbox::sqlite();
        let Some(bucket) = Bucket::new(s) else { return };
        bucket.put("1.xml", large_log());
        let tap = bucket.tap(s);
        let requests = std::sync::atomic::AtomicUsize::new(0);
        let vendor = bucket.clone();
        tap.on_request(move |request| {
            if !request.starts_with("GET") {
                return Action::Pass;
            }
            if requests.fetch_add(1, Ordering::SeqCst) + 1 < replaced_at {
                return Action::CutAfter(1_000_000);
            }
            vendor.put("1.xml", large_log().replace("xx", "yy"));
            Action::Pass
        });
        let load = format!("load {}/1.xml", bucket.url);
        s.run(&load).exits(4);
        assert_eq!(s.count("entry"), 0);
        tap.pass_all();
        s.run(&load).succeeds();
        assert_eq!(s.rows("select distinct substr(padding, 1, 2) from entry"), ["yy"]);
    }
}

#[test]
fn url_in_a_document_or_an_xsd_is_never_fetched() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let tap = bucket.tap(s);
    let target = format!("http://127.0.0.1:{}/fetched", tap.port);
    let instance =
        format!("xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' xsi:noNamespaceSchemaLocation='{target}'");
    bucket.put("1.xml", format!("<!DOCTYPE log SYSTEM '{target}'><log {instance}><entry id='1'/></log>"));
    s.run(&format!("load {}/1.xml", bucket.url)).succeeds();
    s.write("a.xsd", crate::harness::xsd::schema(&format!("<xs:include schemaLocation='{target}'/>")));
    s.run(&format!("check {}/1.xml --xsd a.xsd", bucket.url)).exits(2);
    for flag in ["--xsd", "--dtd", "--feed"] {
        s.run(&format!("check {}/1.xml {flag} {target}?s3cr3t", bucket.url))
            .exits(2)
            .says("local path")
            .never_says("s3cr3t");
    }
    assert_eq!(tap.count("", "fetched"), 0);
}
