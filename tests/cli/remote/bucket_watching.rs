//! A prefix as a drop folder.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use super::servers::{Action, Bucket};
use crate::harness::{Sandbox, on_each_engine};
use crate::service::drop_folder::{entries, log};
use crate::service::process::Process;

const SNAPSHOT: &str = "tables.entry = { from = '/log/entry', mode = 'replace' }";

fn watch(bucket: &Bucket) -> String {
    format!("watch {}/in --settle 0s", bucket.url)
}

#[test]
fn objects_are_filed_by_their_outcome() {
    on_each_engine(|s| {
        let Some(bucket) = Bucket::new(s) else { return };
        let once = format!("{} --once --recursive", watch(&bucket));
        bucket.put("in/1.xml", log([1])).put("in/2.xml", "<log><entry").put("in/sub/3.xml", log([3]));
        s.run(&once).exits(1);
        bucket.put("in/1.xml", log([4]));
        s.run(&once).succeeds();
        assert_eq!(entries(s), [1, 3, 4]);
        let filed = ["done/1.4.xml", "done/1.xml", "done/sub/3.xml", "failed/2.xml", "failed/2.xml.errors.txt"];
        assert_eq!(bucket.names("in"), filed);
        s.run("undo 1 --replay").succeeds();
        assert_eq!(entries(s), [3, 4]);
    });
}

#[test]
fn kill_between_the_commit_and_the_move_loads_nothing_twice() {
    // The watcher dies before the copy to done/, or between the copy and the delete.
    for method in ["PUT", "POST"] {
        on_each_engine(|s| {
            let Some(bucket) = Bucket::new(s) else { return };
            let once = format!("{} --once --feed feed.toml", watch(&bucket));
            s.write("feed.toml", SNAPSHOT);
            bucket.put("in/1.xml", log([1])).put("in/2.xml", log([2]));
            let tap = bucket.tap(s);
            let (arrive, arrival) = mpsc::channel();
            tap.on_request(move |request| match request.starts_with(method) && arrive.send(()).is_ok() {
                true => Action::Refuse(503, "SlowDown"),
                false => Action::Pass,
            });
            let watcher = Process::start(s, &once);
            arrival.recv().unwrap();
            drop(watcher);
            assert_eq!(entries(s), [1]);
            tap.pass_all();
            s.run(&once).succeeds();
            assert_eq!(entries(s), [2]);
            assert_eq!(
                s.rows("select file_name from xmlstage_loads where status = 'loaded' order by id"),
                ["1.xml", "2.xml"]
            );
            assert_eq!(bucket.names("in"), ["done/1.xml", "done/2.xml"]);
        });
    }
}

#[test]
fn two_watchers_load_each_object_once_and_in_order() {
    on_each_engine(|s| {
        let Some(bucket) = Bucket::new(s) else { return };
        s.write("feed.toml", SNAPSHOT);
        bucket.put_all((0..20).map(|id| (format!("in/{id}.xml"), log([id]).into_bytes())));
        let watchers = [(); 2].map(|()| s.spawn(&format!("{} --once --feed feed.toml", watch(&bucket))));
        for watcher in watchers {
            watcher.wait().succeeds();
        }
        let loaded: Vec<String> = (0..20).map(|id| format!("{id}.xml|loaded")).collect();
        assert_eq!(s.rows("select file_name, status from xmlstage_loads order by id"), loaded);
        assert_eq!(bucket.names("in/done").len(), 20);
    });
}

#[test]
fn object_that_is_replaced_after_its_load_is_loaded_again() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put("in/1.xml", log([1]));
    let tap = bucket.tap(s);
    let vendor = bucket.clone();
    let is_first = AtomicBool::new(true);
    tap.on_request(move |request| {
        if request.starts_with("PUT") && is_first.swap(false, Ordering::SeqCst) {
            vendor.put("in/1.xml", log([2]));
        }
        Action::Pass
    });
    s.run(&format!("{} --once", watch(&bucket))).succeeds();
    assert_eq!(entries(s), [1, 2]);
    assert_eq!(bucket.names("in"), ["done/1.xml"]);
}

#[test]
fn watcher_outlasts_an_outage_of_the_store() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    let tap = bucket.tap(s);
    tap.on_request(|_| Action::Refuse(503, "ServiceUnavailable"));
    bucket.put("in/1.xml", log([1]));
    let mut watcher = Process::start(s, &watch(&bucket));
    watcher.until_it_says("trying again");
    tap.pass_all();
    watcher.until("the object is filed", |_| bucket.names("in") == ["done/1.xml"]);
    watcher.stop("TERM").succeeds();
    assert_eq!(entries(s), [1]);
}

#[test]
fn login_that_cannot_write_leaves_the_object_in_place() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    bucket.put("in/1.xml", log([1]));
    s.set("AWS_ACCESS_KEY_ID", "READERKEY").set("AWS_SECRET_ACCESS_KEY", "reader-secret");
    s.run(&format!("{} --once", watch(&bucket))).exits(2).says("cannot move").says("403");
    assert_eq!(bucket.names("in"), ["1.xml"]);
    bucket.remove("in/1.xml");
    assert_eq!(entries(s), [1]);
}

#[test]
fn prefix_that_may_be_misspelt_is_named() {
    let s = &Sandbox::sqlite();
    let Some(bucket) = Bucket::new(s) else { return };
    s.run(&format!("{} --once", watch(&bucket))).succeeds().says("has no objects so far");
    bucket.put("1.xml", log([1]));
    s.run(&format!("watch {}/1.xml --once", bucket.url)).exits(2).says("it is an object");
}
