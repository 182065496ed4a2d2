//! Prints the results of `diff`, `undo` and `drop`, and the changes of a dry run. Each command's function returns the
//! exit status.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::format::{self, counted};
use super::render::{self, JsonReport};
use super::terminal::{is_quiet, print, print_diff, print_json, print_stderr, print_unless_quiet};
use crate::changes::{Action, Change, NamedValues, Preview};
use crate::command::{Diff, DroppedFeed, Undone};
use crate::error::Error;
use crate::ingest::Report;
use crate::problem::Quoted;

pub fn diff(diff: &Diff, as_json: bool) -> u8 {
    if as_json {
        print_json(diff);
        return 0;
    }
    print(&format!("load {} ({})", diff.load_id, diff.file_name));
    print("");
    format::counts(diff.tables.iter().map(|(name, counts)| (name.clone(), counts)));
    list(&diff.preview);
    0
}

/// Prints a line for each change, under the name of its table.
pub(super) fn list(preview: &Preview) {
    for changes in preview.changes.chunk_by(|previous, next| previous.table == next.table) {
        print(&changes[0].table);
        changes.iter().for_each(|change| print_diff(&line(change)));
        print("");
    }
    let shown = preview.changes.len() as u64;
    let total = counted(preview.change_count, "change");
    print(&if shown < preview.change_count { format!("{shown} of {total}; --limit shows more") } else { total });
}

/// Formats a change, such as `~ sku="A": price 10 -> 12`. Omits the unchanged values of an update, and the NULLs of an
/// insert or delete.
fn line(Change { action, key, old, new, .. }: &Change) -> String {
    let all_values = |row: &NamedValues| {
        let shown = row.iter().filter(|(name, value)| !value.is_null() && !key.contains_key(*name));
        shown.map(|(name, value)| format!("{name} {}", format_value(value))).collect::<Vec<String>>()
    };
    let values = match (old, new) {
        (Some(old), Some(new)) => {
            let changed =
                old.iter().filter_map(|(name, old)| Some((name, old, new.get(name).filter(|&new| new != old)?)));
            changed.map(|(name, old, new)| format!("{name} {} -> {}", format_value(old), format_value(new))).collect()
        }
        (Some(row), None) | (None, Some(row)) => all_values(row),
        (None, None) => Vec::new(),
    };
    let sign = match action {
        Action::Insert => '+',
        Action::Update => '~',
        Action::Delete => '-',
    };
    let key: Vec<String> = key.iter().map(|(name, value)| format!("{name}={}", format_value(value))).collect();
    let colon = if key.is_empty() || values.is_empty() { "" } else { ": " };
    format!("{sign} {}{colon}{}", key.join(" "), values.join(", "))
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) => Quoted(text).to_string(),
        other => other.to_string(),
    }
}

pub fn undone(undone: &Undone, as_json: bool) -> u8 {
    if as_json {
        print_json(undone);
        return 0;
    }
    let changed = undone.tables.iter().filter(|(_, counts)| counts.changed() > 0 && !is_quiet());
    let rows = changed.map(|(name, counts)| {
        [name.clone(), counts.inserted.to_string(), counts.updated.to_string(), counts.deleted.to_string()]
    });
    format::table(["table", ">removed", ">reverted", ">restored"], rows);
    match undone.loads.as_slice() {
        [last, .., first] => print_unless_quiet(&format!(
            "{} undone, from {} ({}) to {} ({})",
            counted(undone.loads.len() as u64, "load"),
            first.id,
            first.file_name,
            last.id,
            last.file_name
        )),
        loads => loads
            .iter()
            .for_each(|load| print_unless_quiet(&format!("load {} ({}) is undone", load.id, load.file_name))),
    }
    0
}

/// Prints the result of `undo --replay`, which an error may have ended at any step.
pub fn replayed(taken_back: &Undone, report: &Report, error: Option<&Error>, elapsed: Duration, as_json: bool) {
    #[derive(Serialize)]
    struct JsonReplay<'a> {
        undone: &'a Undone,
        #[serde(flatten)]
        report: JsonReport<'a>,
    }
    if !as_json {
        undone(taken_back, false);
        if !report.files.is_empty() || error.is_some() || taken_back.loads.is_empty() {
            render::report(report, error, elapsed, false);
        }
        return;
    }
    render::problems(report);
    print_json(&JsonReplay { undone: taken_back, report: JsonReport::new(report, error, elapsed) });
    error.iter().for_each(|error| print_stderr(&format!("error: {error}")));
}

pub fn dropped(dropped: &DroppedFeed, as_json: bool) -> u8 {
    let DroppedFeed { feed, tables, dropped } = dropped;
    let count = counted(tables.len() as u64, "table");
    let refusal = format!("this would remove the feed {feed}, with its loads and {count}, for good; --yes goes ahead");
    match (as_json, dropped) {
        (true, true) => print_json(&json!({ "feed": feed, "tables": tables, "dropped": true })),
        (true, false) => print_json(&json!({ "feed": feed, "tables": tables, "dropped": false, "error": refusal })),
        (false, true) => print_unless_quiet(&format!("the feed {feed} is dropped, with {count}")),
        (false, false) => tables.iter().for_each(|table| print(table)),
    }
    if *dropped {
        return 0;
    }
    print_stderr(&format!("error: {refusal}"));
    2
}
