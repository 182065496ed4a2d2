//! The filters and the check of `status`.

use super::{ITEMS, items};
use crate::harness::{Sandbox, on_each_engine};

fn listed(s: &Sandbox, flags: &str) -> Vec<i64> {
    let report = s.run(&format!("status --json {flags}")).succeeds().json();
    report["loads"].as_array().unwrap().iter().map(|load| load["id"].as_i64().unwrap()).collect()
}

#[test]
fn filters_select_loads() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS)
            .write("1.xml", items("a=1"))
            .write("2.xml", items("a=x"))
            .write("3.xml", "<other/>");
        s.run("load 1.xml 2.xml --feed feed.toml").exits(1);
        s.run("load 3.xml").succeeds();
        s.sql("update xmlstage_loads set started_at = '2020-03-01 12:00:00' where id = 1");
        assert_eq!(listed(s, "--name items"), [2, 1]);
        assert_eq!(listed(s, "--status loaded"), [3, 1]);
        assert_eq!(listed(s, "--status failed,undone --status skipped"), [2]);
        assert_eq!(listed(s, "--since 1h --name items"), [2]);
        assert_eq!(listed(s, "--since 2020-02-29 --limit 5"), [3, 2, 1]);
        assert_eq!(listed(s, "--since 2020-03-03T00:00+02:00"), [3, 2]);
        s.run("status --name item").exits(2).says("did you mean \"items\"");
        s.run("status --since soon").exits(2).says("such as 24h");
    });
}

#[test]
fn check_fails_until_the_feed_is_well_again() {
    on_each_engine(|s| {
        let load = |name: &str, pairs: &str, flags: &str| {
            s.write(name, items(pairs)).run(&format!("{flags} {name} --feed feed.toml"))
        };
        s.write("feed.toml", ITEMS).run("status --check").exits(1).says("nothing has been loaded");
        load("1.xml", "a=1", "load").succeeds();
        s.run("status --check --max-age 1h").succeeds().says("all is well");
        s.run("status --check --max-age 0s").exits(1).says("the feed items: nothing has been loaded since 20");
        s.run("status --check --name itmes").exits(1).says("there is no feed");

        load("2.xml", "a=x", "load").exits(1);
        load("copy.xml", "a=1", "load").succeeds();
        s.write("other.xml", "<other/>").run("load other.xml").succeeds();
        s.run("status --check").exits(1).says("the feed items: load 2 (2.xml) has failed");
        s.run("status --check --name other --json").succeeds().reports("alerts", serde_json::json!([]));

        load("3.xml", "a=3", "stage").succeeds();
        s.run("status --check").exits(1).says("(3.xml) waits to be merged").never_says("2.xml");
        s.run("merge").succeeds();
        s.run("status --check --quiet").succeeds().never_says("well");
        load("4.xml", "a=x", "load --record /r/i --on-error reject-record").exits(3);
        s.run("status --check --json")
            .exits(1)
            .reports("alerts.0", "the feed items: 1 record is set aside; see xmlstage rejects");
    });
}

#[test]
fn file_with_no_readable_root_counts_for_the_feed_of_its_folder() {
    let s = &Sandbox::sqlite();
    s.write("a/1.xml", "<a/>").write("b/1.xml", "<b/>").run("load a b").succeeds();
    s.write("a/2.xml", "no XML").run("load a/2.xml").exits(1);
    s.run("status --check --name a").exits(1).says("2.xml");
    s.run("status --check --name b").succeeds();
    assert_eq!(s.run("status --check").exits(1).stdout.lines().count(), 1);
}
