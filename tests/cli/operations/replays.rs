//! `undo --replay`.

use std::fs;

use super::{ITEMS, items, stored_items};
use crate::harness::{Sandbox, on_each_engine, pack, xsd};

const ONCE: &str = "watch in --once --settle 0s --feed feed.toml";

fn deliver_all(s: &Sandbox, name: &str, files: &[&str]) {
    for pairs in files {
        s.write(&format!("in/{name}"), items(pairs)).run(ONCE).succeeds();
    }
}

#[test]
fn files_of_one_name_are_found_in_done_through_several_replays() {
    on_each_engine(|s| {
        deliver_all(s.write("feed.toml", ITEMS), "day.xml", &["a=1", "a=100 x=0", "b=2 y=0", "b=3", "c=4"]);
        s.run("undo 2 --replay --json")
            .succeeds()
            .reports("undone.loads.3.id", 2)
            .reports("files.0.path", "in/day.xml");
        assert_eq!(stored_items(s), "a=1 b=3 c=4 y=0");
        s.run("undo 6 --replay").succeeds().says("3 loads undone").says("2 loaded");
        assert_eq!(stored_items(s), "a=1 b=3 c=4");
        s.run("undo 10 --replay").succeeds().says("load 10 (day.xml) is undone");
        s.run("undo 10 --replay").exits(2).says("it has been undone");
    });
}

#[test]
fn missing_or_changed_file_undoes_nothing() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS).write("1.xml", items("a=1")).write("2.xml", items("a=2"));
        s.run("load 1.xml 2.xml --feed feed.toml").succeeds();
        s.write("2.xml", items("a=3")).run("undo 1 --replay").exits(2).says("2.xml has changed");
        fs::remove_file(s.path("2.xml")).unwrap();
        s.run("undo 1 --replay").exits(2).says("load 2 (2.xml) cannot be replayed, so nothing is undone");
        assert_eq!(stored_items(s), "a=2");
        s.run("status --check").succeeds();
    });
}

#[test]
fn edit_that_the_later_files_cannot_be_loaded_under_undoes_nothing() {
    on_each_engine(|s| {
        let feed = "tables.item = { from = '/r/i', mode = 'dimension', columns = { k = '@k' } }";
        s.write("old.toml", feed).write("new.toml", feed.replace("'@k'", "'@k', n = '@n'"));
        (1..=4).for_each(|number| _ = s.write(&format!("{number}.xml"), items(&format!("k{number}=1"))));
        s.run("load 1.xml 2.xml 3.xml --feed old.toml").succeeds();
        s.run("load 4.xml --feed new.toml").succeeds();
        s.run("undo 2 --replay").exits(2).says("nothing is undone").says("the column n would be removed");
        assert_eq!(s.count("item"), 4);
        s.run("undo 3 --replay").succeeds();
    });
}

#[test]
fn xsd_that_now_refuses_a_later_file_undoes_nothing() {
    let s = &Sandbox::sqlite();
    s.write("r.xsd", xsd::list_of(&[("v", "int")]));
    s.write("1.xml", xsd::items(&["<v>1</v>"])).write("2.xml", xsd::items(&["<v>2</v>"]));
    s.run("load 1.xml 2.xml --xsd r.xsd").succeeds();
    s.write("r.xsd", xsd::list_of(&[("w", "int")])).run("undo 1 --replay").exits(2).says("nothing is undone: 2.xml:");
    assert_eq!(s.count("item"), 2);
}

#[test]
fn file_that_failed_after_the_wrong_one_is_named() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", ITEMS).write("1.xml", items("a=x")).write("2.xml", items("a=2")).write("3.xml", items("a=y"));
    s.run("load 1.xml 2.xml 3.xml --feed feed.toml").exits(1);
    s.run("undo 2 --replay").succeeds().says("load them again: 3.xml").never_says("1.xml");
}

#[test]
fn unfinished_replay_can_be_given_up() {
    let s = &Sandbox::sqlite();
    deliver_all(s.write("feed.toml", ITEMS), "day.xml", &["a=1", "x=0", "b=2"]);
    s.run("undo 2 --and-later").succeeds();
    // What a replay leaves if it is killed after its undo.
    s.sql("insert into xmlstage_replays select id, 2, feed_id from xmlstage_loads where id = 3");
    fs::remove_dir_all(s.path("in/done")).unwrap();
    s.run("undo 2 --replay").exits(2).says("--and-later");
    s.run("undo 2 --and-later").succeeds().says("given up");
    s.run("status --check").succeeds();
    assert_eq!(stored_items(s), "a=1");
}

#[test]
fn each_file_gets_its_own_settings_from_any_folder() {
    let s = &Sandbox::sqlite();
    s.write("feed/r.xsd", xsd::list_of(&[("v", "int")])).write("feed/1.xml", xsd::items(&["<v>1</v>"]));
    s.write("feed/2.xml", xsd::items(&["<v>N/A</v>"])).write("feed/3.xml", xsd::items(&["<v>3</v>"]));
    let in_feed = |arguments: &str| s.run_with(arguments, |command| command.current_dir(s.path("feed")));
    in_feed("load 1.xml --xsd r.xsd").succeeds();
    in_feed("load 2.xml --xsd r.xsd --null-values N/A").succeeds();
    in_feed("load 3.xml --xsd r.xsd").succeeds();
    in_feed("load 3.xml --xsd r.xsd --force").succeeds();
    s.run("undo 1 --replay").succeeds();
    assert_eq!(s.rows("select v from item order by _id"), ["NULL", "3", "3"]);
    s.run("undo 5 --replay").succeeds();
    assert_eq!(s.rows("select v from item order by _id"), ["3", "3"]);
}

#[test]
fn limits_are_those_of_the_first_run() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", format!("unmapped = 'ignore'\nloose_paths = true\nstaging = 'mapped'\n{ITEMS}"));
    s.write("1.xml", items("a=1"))
        .write("2.xml", items("b=2").replace("</r>", &format!("{}{}</r>", "<d>".repeat(300), "</d>".repeat(300))));
    s.run("load 1.xml 2.xml --feed feed.toml --max-depth 400").succeeds();
    s.run("undo 1 --replay").succeeds();
    assert_eq!(stored_items(s), "b=2");
}

#[test]
fn member_is_taken_out_of_its_archive() {
    on_each_engine(|s| {
        let members =
            [("1.xml", items("a=1")), ("2.xml", items("x=0")), ("sub/3.xml", items("a=3")), ("4.xml", items("b=4"))];
        s.write("feed.toml", format!("each_member = true\n{ITEMS}")).write("in/day.zip", pack::zip(&members));
        s.run(ONCE).succeeds();
        let wrong = &s.rows("select id from xmlstage_loads where file_name = '2.xml'")[0];
        s.run(&format!("undo {wrong} --replay")).succeeds();
        assert_eq!(stored_items(s), "a=3 b=4");
        assert_eq!(s.rows("select count(*) from xmlstage_loads where status = 'loaded'"), ["3"]);
    });
}

#[test]
fn retry_is_replayed_as_a_retry() {
    on_each_engine(|s| {
        let load = "load --feed feed.toml --record /r/i --on-error reject-record";
        s.write("feed.toml", ITEMS).write("1.xml", items("x=0 y=none")).write("2.xml", items("a=1 b=none"));
        s.run(&format!("{load} 1.xml 2.xml")).exits(3);
        s.run(&format!("{load} 1.xml 2.xml --retry-rejects --null-values none")).succeeds();
        fs::remove_file(s.path("1.xml")).unwrap();
        s.run("undo 1 --replay").exits(3);
        assert_eq!(stored_items(s), "a=1 b=NULL");
        s.run("rejects").succeeds().says("0 records set aside");
    });
}

#[test]
fn snapshot_that_returns_to_an_earlier_state_is_loaded_again() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS);
        for (name, pairs) in [("1.xml", "a=1"), ("2.xml", "x=0"), ("3.xml", "a=3"), ("4.xml", "a=1")] {
            deliver_all(s, name, &[pairs]);
        }
        s.run("undo 2 --replay").succeeds();
        assert_eq!(stored_items(s), "a=1");
    });
}

#[test]
fn pipe_is_replayed_from_the_file_of_its_name() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", ITEMS).write("1.xml", items("x=0")).run("load 1.xml --feed feed.toml").succeeds();
    s.run_with("load - --feed feed.toml --stdin-name in/2.xml", |command| command.write_stdin(items("a=2"))).succeeds();
    assert_eq!(s.rows("select file_name, file_path from xmlstage_loads where id = 2"), ["2.xml|in/2.xml"]);
    s.run("undo 1 --replay").exits(2).says("in/2.xml is neither there nor in done/");
    s.write("in/2.xml", items("a=2")).run("undo 1 --replay").succeeds();
    assert_eq!(stored_items(s), "a=2");
    s.run("load 1.xml --stdin-name 3.xml").exits(2).says("no input is -");
}

#[cfg(unix)]
#[test]
fn killed_replay_is_finished_by_the_same_command() {
    use crate::service::process::{kill_at_step, opens_step};

    let prepare = |s: &Sandbox| {
        s.write(
            "feed.toml",
            format!("{ITEMS}\ntables.log = {{ from = '/r/i', mode = 'append', columns = {{ k = '@k' }} }}"),
        );
        deliver_all(s, "day.xml", &["a=1", "x=0"]);
        for (number, flag) in [(3, "--keep-undo 5d"), (4, "")] {
            s.write(&format!("{number}.xml"), items(&format!("a={number} k{number}=1")));
            s.run(&format!("load {number}.xml --feed feed.toml {flag}")).succeeds();
        }
    };
    on_each_engine(|s| {
        prepare(s);
        let steps =
            s.run("undo 2 --replay --verbose").succeeds().stderr.lines().filter(|line| opens_step(line)).count();
        for (turn, step) in (0..steps - 5).step_by(steps / 7).enumerate() {
            let s = &Sandbox::new(s.engine);
            prepare(s);
            kill_at_step(s, "undo 2 --replay", step);
            // Every other time, a new file comes in before the replay is finished.
            let is_overtaken = turn % 2 == 1;
            if is_overtaken {
                s.write("5.xml", items("a=5")).run("load 5.xml --feed feed.toml").succeeds();
            }
            let again = s.run("undo 2 --replay");
            assert!(again.status == Some(0) || again.stderr.contains("it has been undone"), "step {step}: {again}");
            assert_eq!(stored_items(s), format!("a={} k3=1 k4=1", 4 + usize::from(is_overtaken)), "step {step}");
            assert_eq!(s.count("log"), 5 + usize::from(is_overtaken), "step {step}");
            s.run("status --check").succeeds();
        }
    });
}
