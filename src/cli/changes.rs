//! The results of `diff`, `undo` and `drop`, and the changes of a dry run. Each function returns the exit status.

use serde_json::{Value, json};

use super::render::{self, counted};
use super::terminal::{is_quiet, note, say, say_diff, say_json, tell};
use crate::changes::{Action, Change, Preview, Values};
use crate::command::{Diff, Dropped, Undone};
use crate::problem::Quoted;

pub fn diff(diff: &Diff, as_json: bool) -> u8 {
    if as_json {
        say_json(diff);
        return 0;
    }
    say(&format!("load {} ({})", diff.load_id, diff.file_name));
    say("");
    render::counts(diff.tables.iter().map(|(name, counts)| (name.clone(), counts)));
    list(&diff.preview);
    0
}

/// A line for each change, under the name of its table.
pub(super) fn list(preview: &Preview) {
    for changes in preview.changes.chunk_by(|one, next| one.table == next.table) {
        say(&changes[0].table);
        changes.iter().for_each(|change| say_diff(&line(change)));
        say("");
    }
    let (shown, all) = (preview.changes.len() as u64, counted(preview.change_count, "change"));
    say(&if shown < preview.change_count { format!("{shown} of {all}; --limit shows more") } else { all });
}

/// Such as `~ sku="A": price 10 -> 12`. It leaves out the values that an update keeps, and the NULLs of other rows.
fn line(Change { action, key, old, new, .. }: &Change) -> String {
    let whole = |row: &Values| {
        let shown = row.iter().filter(|(name, value)| !value.is_null() && !key.contains_key(*name));
        shown.map(|(name, value)| format!("{name} {}", spell(value))).collect::<Vec<String>>()
    };
    let values = match (old, new) {
        (Some(old), Some(new)) => {
            let changed =
                old.iter().filter_map(|(name, old)| Some((name, old, new.get(name).filter(|&new| new != old)?)));
            changed.map(|(name, old, new)| format!("{name} {} -> {}", spell(old), spell(new))).collect()
        }
        (Some(row), None) | (None, Some(row)) => whole(row),
        (None, None) => Vec::new(),
    };
    let sign = match action {
        Action::Insert => '+',
        Action::Update => '~',
        Action::Delete => '-',
    };
    let key: Vec<String> = key.iter().map(|(name, value)| format!("{name}={}", spell(value))).collect();
    let colon = if key.is_empty() || values.is_empty() { "" } else { ": " };
    format!("{sign} {}{colon}{}", key.join(" "), values.join(", "))
}

fn spell(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::String(text) => Quoted(text).to_string(),
        other => other.to_string(),
    }
}

pub fn undone(undone: &Undone, as_json: bool) -> u8 {
    if as_json {
        say_json(undone);
        return 0;
    }
    let changed = undone.tables.iter().filter(|(_, counts)| counts.changed() > 0 && !is_quiet());
    let rows = changed
        .map(|(name, own)| [name.clone(), own.inserted.to_string(), own.updated.to_string(), own.deleted.to_string()]);
    render::table(["table", ">removed", ">reverted", ">restored"], rows);
    match undone.loads.as_slice() {
        [last, .., first] => tell(&format!(
            "{} undone, from {} ({}) to {} ({})",
            counted(undone.loads.len() as u64, "load"),
            first.id,
            first.file_name,
            last.id,
            last.file_name
        )),
        loads => loads.iter().for_each(|load| tell(&format!("load {} ({}) is undone", load.id, load.file_name))),
    }
    0
}

pub fn dropped(dropped: &Dropped, as_json: bool) -> u8 {
    let Dropped { feed, tables, dropped } = dropped;
    let count = counted(tables.len() as u64, "table");
    let refusal = format!("this would remove the feed {feed}, with its loads and {count}, for good; --yes goes ahead");
    match (as_json, dropped) {
        (true, true) => say_json(&json!({ "feed": feed, "tables": tables, "dropped": true })),
        (true, false) => say_json(&json!({ "feed": feed, "tables": tables, "dropped": false, "error": refusal })),
        (false, true) => tell(&format!("the feed {feed} is dropped, with {count}")),
        (false, false) => tables.iter().for_each(|table| say(table)),
    }
    if *dropped {
        return 0;
    }
    note(&format!("error: {refusal}"));
    2
}
