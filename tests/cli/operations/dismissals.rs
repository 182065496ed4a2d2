//! `rejects --dismiss`, and how it meets retries and undo.

use super::{ITEMS, items, stored_items};
use crate::harness::{Sandbox, on_each_engine};

const FLAGS: &str = "--feed feed.toml --on-error reject-record --record /r/i";

fn load_with_reject(s: &Sandbox) {
    s.write("feed.toml", ITEMS).write("1.xml", items("a=1 b=many"));
    s.run(&format!("load 1.xml {FLAGS}")).exits(3);
}

#[test]
fn dismissed_rejects_raise_no_alert_and_are_not_retried() {
    on_each_engine(|s| {
        load_with_reject(s);
        s.write("2.xml", items("b=2 c=few")).run(&format!("load 2.xml {FLAGS}")).exits(3);
        s.run("rejects --load 1 --dismiss --json").succeeds().reports("dismissed", 1);
        s.run("rejects --json").reports("count", 1).reports("rejects.0.load_id", 2);
        s.run("rejects --load 2 --dismiss").succeeds().says("1 rejected record dismissed");
        s.run("status --check").succeeds();
        s.run(&format!("load 1.xml {FLAGS} --retry-rejects")).succeeds().says("nothing to retry");
        s.run("rejects --load 1 --dismiss --json").succeeds().reports("dismissed", 0);
        assert_eq!(s.rows("select load_id, retried_by from xmlstage_rejects order by 1"), ["1|1", "2|2"]);
        assert_eq!(s.rows("select count(*) from xmlstage_reject_keys"), ["0"]);
        assert_eq!(stored_items(s), "a=1 b=2");
    });
}

#[test]
fn undo_of_a_dismissed_retry_reopens_the_original_rejects() {
    on_each_engine(|s| {
        load_with_reject(s);
        s.run(&format!("load 1.xml {FLAGS} --retry-rejects")).exits(3);
        s.run("rejects --load 1 --dismiss --json").succeeds().reports("dismissed", 1);
        assert_eq!(s.rows("select count(*) from xmlstage_reject_keys"), ["0"]);
        s.run("undo 2").succeeds();
        s.run("rejects --json").reports("count", 1).reports("rejects.0.load_id", 1);
        assert_eq!(s.rows("select load_id from xmlstage_reject_keys"), ["1"]);
    });
}

#[test]
fn replay_of_dismissed_records_needs_force() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS).write("0.xml", items("z=0")).run(&format!("load 0.xml {FLAGS}")).succeeds();
        load_with_reject(s);
        s.run("rejects --load 2 --dismiss").succeeds();
        s.run("undo 1 --replay").exits(2).says("load 2 (1.xml) cannot be replayed").says("dismissed");
        assert_eq!(stored_items(s), "a=1 z=0");
        s.run("undo 1 --replay --force").exits(3);
        assert_eq!(stored_items(s), "a=1");
    });
}

#[test]
fn dismissal_is_refused_while_a_load_is_unmerged() {
    let s = Sandbox::sqlite();
    load_with_reject(&s);
    s.run(&format!("stage 1.xml {FLAGS} --retry-rejects")).succeeds();
    s.run("rejects --load 1 --dismiss").exits(2).says("load 2 of the feed items is not merged yet");
    s.run("rejects --load 2 --dismiss").exits(2).says("only the rejects of a merged load");
    s.run("rejects --load 9 --dismiss").exits(2).says("there is no load 9");
    s.run("rejects --dismiss").exits(2).says("--load");
}
