//! Several processes at work on one feed.

use crate::harness::{Outcome, Sandbox, on_each_engine};

fn document(attribute: &str) -> String {
    let groups: String = (0..1500).map(|n| format!(r#"<g {attribute}="{n}"><e n="{n}"/></g>"#)).collect();
    format!("<r>{groups}</r>")
}

fn all_at_once(s: &Sandbox, commands: &[&str]) -> Vec<Outcome> {
    let running: Vec<_> = commands.iter().map(|command| s.spawn(command)).collect();
    running.into_iter().map(|process| process.wait()).inspect(|outcome| _ = outcome.succeeds()).collect()
}

#[test]
fn processes_load_different_files_into_a_new_database_at_once() {
    on_each_engine(|s| {
        s.write("a.xml", document("a")).write("b.xml", document("b")).write("c.xml", document("c"));
        all_at_once(s, &["load a.xml", "load b.xml", "load c.xml"]);
        assert_eq!(s.rows("select status from xmlstage_loads"), ["loaded"; 3]);
        assert_eq!(s.rows("select count(a), count(b), count(c), count(distinct _id) from g"), ["1500|1500|1500|4500"]);
        let linked = "select count(*) from e join g on g._id = e._parent_id where g._load_id = e._load_id";
        assert_eq!(s.rows(linked), ["4500"]);
    });
}

#[test]
fn file_given_to_two_processes_is_loaded_once() {
    on_each_engine(|s| {
        s.write("a.xml", document("a"));
        let outcomes = all_at_once(s, &["load a.xml --json"; 2]);
        assert_eq!(outcomes.iter().filter(|outcome| outcome.json()["files"][0]["status"] == "skipped").count(), 1);
        assert_eq!(s.count("g"), 1500);
    });
}

#[test]
fn two_merges_apply_a_staged_load_once() {
    on_each_engine(|s| {
        s.write("a.xml", document("a")).run("stage a.xml").succeeds();
        all_at_once(s, &["merge"; 2]);
        assert_eq!(s.count("g"), 1500);
    });
}
