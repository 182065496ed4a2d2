//! Before and after a wrong file: `load --dry-run`, limits, `diff`, `undo`, lineage and `drop`.

mod cascades;
mod diffs;
mod dropping;
mod dry_runs;
mod ignored_writes;
mod journal;
mod limits;
mod lineage;
mod other_feeds;
mod own_tables;
mod refusals;
mod user_tables;

use serde_json::Value;

use crate::harness::{Outcome, Sandbox};
use crate::plans::{list, load_with};

const SNAPSHOT: &str = "mode = 'upsert'\nkey = 'k'\ndelete_missing = 'hard'\ncolumns = { k = '@k', n = { path = '@n', type = 'integer' } }\n";

/// Loads a list of items, each given as `KEY` and a digit for its `n`.
fn load_items(s: &Sandbox, items: &str, flags: &str) -> Outcome {
    let item = |own: &str| format!("k='{}' n='{}'", &own[..own.len() - 1], &own[own.len() - 1..]);
    let attributes: Vec<String> = items.split_whitespace().map(item).collect();
    load_with(s, &list(&attributes.iter().map(String::as_str).collect::<Vec<&str>>()), flags)
}

/// Shows that undoing the last load takes back all that `load` has done, which must be something.
#[track_caller]
fn assert_undone(s: &Sandbox, load: impl FnOnce()) {
    let before = s.contents();
    load();
    assert_ne!(s.contents(), before);
    let id = &s.rows("select max(id) from xmlstage_loads")[0];
    s.run(&format!("undo {id}")).succeeds();
    s.assert_contents(&before);
}

/// The `changes` of a report, each as `TABLE ACTION KEY OLD NEW`.
fn changes(outcome: &Outcome) -> Vec<String> {
    let brief = |change: &Value| {
        let [table, action, key, old, new] = ["table", "action", "key", "old", "new"].map(|field| &change[field]);
        format!("{table} {action} {key} {old} {new}").replace('"', "")
    };
    outcome.json()["changes"].as_array().unwrap().iter().map(brief).collect()
}

/// Shows that a command exits 2 and changes nothing.
#[track_caller]
fn assert_refused(s: &Sandbox, command: &str, reason: &str) {
    let statuses = || s.rows("select id, status from xmlstage_loads order by id");
    let before = (s.contents(), statuses());
    s.run(command).exits(2).says(reason);
    assert_eq!((s.contents(), statuses()), before);
}
