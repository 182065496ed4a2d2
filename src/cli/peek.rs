//! Prints the result of `peek`.

use serde_json::json;

use super::format::{counted, indented, table};
use super::invocation::Invocation;
use super::terminal::{print, print_json, print_stderr};
use super::tool_args::PeekArgs;
use crate::command::peek::{self, Peek, PeekedNode};
use crate::error::Result;
use crate::ingest::Reading;
use crate::problem::Quoted;
use crate::shape::feed::{Settings, StoredSettings};
use crate::workers::Threads;

/// Returns the exit status.
pub fn run(args: PeekArgs, invocation: &Invocation, as_json: bool) -> Result<u8> {
    let mut keys = args.reading.keys;
    let has_infer_flag = keys.infer.is_some();
    keys.infer.get_or_insert(true);
    let settings = Settings::new(args.reading.feed.as_deref(), StoredSettings { keys, ..StoredSettings::default() })?;
    let needs_infer_flag = settings.infers() && !has_infer_flag;
    let peeked =
        peek::peek(&Reading::new(settings, args.reading.limits.into())?.with_threads(Threads::new(1)), &args.inputs)?;
    let commands = next_commands(&peeked, invocation, needs_infer_flag);
    peeked.problems.iter().for_each(|problem| print_stderr(problem));
    if as_json {
        let mut report = json!(peeked);
        report["commands"] = json!(commands);
        print_json(&report);
    } else if !peeked.elements.is_empty() {
        print_tree(&peeked);
        commands.iter().for_each(|command| print(&format!("  {command}")));
    }
    Ok(u8::from(!peeked.problems.is_empty()))
}

fn print_tree(peeked: &Peek) {
    let row = |node: &PeekedNode| {
        let samples: Vec<String> = node.samples.iter().map(|sample| Quoted(sample).to_string()).collect();
        [
            indented(&node.name, node.depth),
            node.count.to_string(),
            node.table.clone().unwrap_or_default(),
            node.column_type.clone().unwrap_or_default(),
            if node.is_shown_above { "(as above)".to_owned() } else { samples.join(", ") },
        ]
    };
    table(["element", ">count", "table", "type", "samples"], peeked.elements.iter().map(row));
    if peeked.omitted > 0 {
        print(&format!("{} not shown; xmlstage schema lists every column", counted(peeked.omitted, "more name")));
    }
    let megabytes = peeked.bytes as f64 / 1e6;
    if peeked.is_complete {
        print(&format!("read {}, {megabytes:.1} MB; to go on:", counted(peeked.files, "file")));
    } else {
        print(&format!("read only the first {megabytes:.1} MB, so the rest may add tables or change types; to go on:"));
    }
}

fn next_commands(peeked: &Peek, invocation: &Invocation, needs_infer_flag: bool) -> Vec<String> {
    let convert = invocation.for_command("convert");
    let infer: &[&str] = if needs_infer_flag { &["--infer"] } else { &[] };
    let out = ["--out", "lake"];
    let mut commands = Vec::new();
    if let Some(preset) = &peeked.preset {
        commands.push(convert.with_flags(&[&["--preset", preset], &out[..]].concat()));
    }
    commands.push(convert.with_flags(&[infer, &out].concat()));
    if let Some(rows) = &peeked.rows {
        commands.push(convert.with_flags(&[infer, &["--rows", rows], &out].concat()));
    }
    commands.push(invocation.for_command("load").with_flags(infer));
    commands
}
