//! `--out` in a bucket.

use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::servers::{Action, Bucket};
use crate::harness::{Sandbox, on_each_engine};
use crate::service::drop_folder::log;

const OF_A_LOG: [&str; 6] = [
    "_SUCCESS",
    "_files/part-00000.parquet",
    "_views.sql",
    "_xmlstage",
    "entry/part-00000.parquet",
    "log/part-00000.parquet",
];

fn without_run_id(name: &str) -> String {
    regex::Regex::new(r"-[0-9a-f]{16}\.parquet$").unwrap().replace(name, ".parquet").into_owned()
}

fn names(bucket: &Bucket) -> Vec<String> {
    bucket.names("lake").iter().map(|name| without_run_id(name)).collect()
}

fn part(bucket: &Bucket, name: &str) -> Vec<u8> {
    let found = bucket.names("lake").into_iter().find(|found| without_run_id(found) == name).unwrap();
    bucket.get(&format!("lake/{found}"))
}

#[test]
fn bucket_gets_the_files_that_a_folder_gets() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    s.write("1.xml", log([1, 2])).run("convert 1.xml --out lake").succeeds();
    s.run(&format!("convert 1.xml --out {}/lake/", bucket.url)).succeeds().says("3 rows written to s3://drop/");
    assert_eq!(names(&bucket), OF_A_LOG);
    for name in OF_A_LOG.iter().filter(|name| name.ends_with(".parquet")) {
        assert_eq!(part(&bucket, name), fs::read(s.path("lake").join(name)).unwrap(), "{name}");
    }
    let views = String::from_utf8(bucket.get("lake/_views.sql")).unwrap();
    assert!(views.contains(&format!("read_parquet('{}/lake/entry/part-*.parquet'", bucket.url)), "{views}");
}

#[test]
fn export_writes_to_a_bucket() {
    on_each_engine(|s| {
        let Some(bucket) = Bucket::new(s) else { return };
        s.write("1.xml", log([1, 2])).run("load 1.xml").succeeds();
        s.run(&format!("export --out {}/lake", bucket.url)).succeeds();
        assert_eq!(names(&bucket), OF_A_LOG);
    });
}

#[test]
fn force_replaces_only_what_an_earlier_run_wrote() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let convert = format!("convert 1.xml --out {}/lake", bucket.url);
    s.write("1.xml", "<old><item/></old>").run(&convert).succeeds();
    bucket.put("lake/old/notes.txt", "mine");
    s.write("1.xml", log([1])).run(&convert).exits(2).says("is not empty; --force");
    s.run(&format!("{convert} --force")).succeeds();
    assert_eq!(names(&bucket), [&OF_A_LOG[..], &["old/notes.txt"]].concat());

    bucket.put("theirs/_SUCCESS", "").put("mixed/entry/part-00000.parquet", "theirs");
    s.run(&format!("convert 1.xml --force --out {}/theirs", bucket.url)).exits(2).says("another program");
    s.run(&format!("convert 1.xml --force --out {}/mixed", bucket.url)).exits(2).says("is in the way");
    assert_eq!(bucket.names("mixed"), ["entry/part-00000.parquet"]);
}

#[test]
fn failed_upload_leaves_the_old_parts_without_the_marker() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let convert = format!("convert 1.xml --force --out {}/lake", bucket.url);
    s.write("1.xml", log([1])).run(&convert).succeeds();
    let old = part(&bucket, "entry/part-00000.parquet");
    let tap = bucket.tap(s);
    tap.on_request(|request| match request.starts_with("PUT") && request.contains("_temporary") {
        true => Action::Refuse(500, "InternalError"),
        false => Action::Pass,
    });
    fs::create_dir(s.path("tmp")).unwrap();
    s.set("TMPDIR", "tmp").write("1.xml", log([2, 3])).run(&convert).exits(4);
    assert_eq!(names(&bucket), OF_A_LOG[1..]);
    assert_eq!(part(&bucket, "entry/part-00000.parquet"), old);
    assert_eq!(fs::read_dir(s.path("tmp")).unwrap().count(), 0);
    tap.pass_all();
    s.run(&convert).succeeds();
    assert_eq!(names(&bucket), OF_A_LOG);
}

#[test]
fn run_that_another_has_overtaken_publishes_and_removes_nothing() {
    let is_upload: fn(&str) -> bool = |request| request.starts_with("PUT") && request.contains("_temporary");
    let is_delete: fn(&str) -> bool = |request| request.starts_with("DELETE") || request.contains("?delete");
    // The first two deletes are of the marker, and the later ones of the old parts.
    for (is_held, passed) in [(is_upload, 0), (is_delete, 2)] {
        let s = &Sandbox::sqlite();
        let Some(bucket) = Bucket::new(s) else { return };
        let convert = format!("convert 1.xml --force --out {}/lake", bucket.url);
        s.write("1.xml", log([1])).run(&convert).succeeds();
        let tap = bucket.tap(s);
        let (arrive, arrival) = mpsc::channel();
        let (proceed, permission) = mpsc::channel::<()>();
        let (permission, seen) = (Mutex::new(permission), AtomicUsize::new(0));
        tap.on_request(move |request| {
            if is_held(request) && seen.fetch_add(1, Ordering::SeqCst) >= passed {
                let _ = arrive.send(());
                let _ = permission.lock().unwrap().recv();
            }
            Action::Pass
        });
        let slow = s.write("old.xml", "<old><item/></old>").spawn(&convert.replace("1.xml", "old.xml"));
        arrival.recv().unwrap();
        s.set("AWS_ENDPOINT_URL", &bucket.endpoint()).run(&convert).succeeds();
        drop(proceed);
        slow.wait().exits(2).says("another run is writing");
        assert_eq!(names(&bucket), OF_A_LOG);
    }
}

#[test]
fn table_name_stays_within_the_output() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    s.write("1.xml", log([1])).write("feed.toml", "tables.'a/b' = { from = '/log/entry' }");
    s.run(&format!("convert 1.xml --feed feed.toml --out {}/lake", bucket.url)).succeeds();
    assert!(names(&bucket).contains(&"a%2Fb/part-00000.parquet".to_owned()));
    s.run("convert 1.xml --out https://127.0.0.1:1/lake?s3cr3t")
        .exits(2)
        .says("a folder or a bucket")
        .never_says("s3cr3t");
}
