//! Prints the result of `peek`.

use indicatif::DecimalBytes;
use serde_json::json;

use super::format::{counted, indented, table};
use super::invocation::Invocation;
use super::terminal::{print, print_json, print_stderr};
use super::tool_args::PeekArgs;
use crate::command::peek::{self, Peek, PeekedNode};
use crate::error::Result;
use crate::ingest::Reading;
use crate::problem::Quoted;
use crate::read::input::Input;
use crate::shape::feed::{Keys, Settings, StoredSettings};
use crate::workers::Threads;

/// The sets of flags that may make a malformed file readable, in the order in which they are tried.
const REMEDIES: [&[&str]; 3] = [&[MULTI_DOCUMENT], &[REPAIR], &[MULTI_DOCUMENT, REPAIR]];
const MULTI_DOCUMENT: &str = "--multi-document";
const REPAIR: &str = "--repair";

/// Returns the exit status.
pub fn run(args: PeekArgs, invocation: &Invocation, as_json: bool) -> Result<u8> {
    let mut keys = args.reading.keys;
    let limits = args.reading.limits.into();
    let prepare = |keys: &Keys| {
        let flags = StoredSettings { keys: keys.clone(), ..StoredSettings::default() };
        let settings = Settings::new(args.reading.feed.as_deref(), flags)?;
        Reading::new(settings, limits).map(|reading| reading.with_threads(Threads::new(1)))
    };
    // The flags that the default tables need, beyond those that the user gave.
    let mut flags = Vec::new();
    let mut reading = prepare(&keys)?;
    if !reading.settings.has_xsd() && reading.settings.keys().infer.is_none() {
        flags.push("--infer");
        keys.infer = Some(true);
        reading = prepare(&keys)?;
    }
    let paths = reading.files(&args.inputs)?;
    let can_read_again = !paths.iter().any(Input::is_pipe);
    let mut peeked = peek::peek(&reading, &paths)?;
    let problems = peeked.problems.clone();
    let mut best_remedy: &[&str] = &[];
    for remedy in REMEDIES {
        if peeked.problems.is_empty() || !can_read_again {
            break;
        }
        let attempt = peek::peek(&prepare(&with_remedy(&keys, remedy))?, &paths);
        if let Some(better) = attempt.ok().filter(|attempt| attempt.problems.len() < peeked.problems.len()) {
            best_remedy = remedy;
            peeked = better;
        }
    }
    flags.extend(best_remedy);
    keys = with_remedy(&keys, best_remedy);
    if peeked.has_versions && keys.ignore_namespaces.is_none() {
        flags.push("--ignore-namespaces");
        keys.ignore_namespaces = Some(true);
        if can_read_again {
            peeked = Peek { preset: peeked.preset, ..peek::peek(&prepare(&keys)?, &paths)? };
        }
    }
    peeked.problems = problems;
    flags.extend(peeked.feed_name.iter().flat_map(|name| ["--name", name]));
    let commands = next_commands(&peeked, invocation, &flags);
    peeked.problems.iter().for_each(|problem| print_stderr(problem));
    if as_json {
        let mut report = json!(peeked);
        report["commands"] = json!(commands);
        print_json(&report);
    } else if !peeked.elements.is_empty() {
        print_tree(&peeked, &invocation.for_command("schema").with_flags(&flags));
        commands.iter().for_each(|command| print(&format!("  {command}")));
    }
    Ok(u8::from(!peeked.problems.is_empty()))
}

/// Turns on the keys of `remedy` that the user has not set.
fn with_remedy(keys: &Keys, remedy: &[&str]) -> Keys {
    Keys {
        multi_document: keys.multi_document.or(remedy.contains(&MULTI_DOCUMENT).then_some(true)),
        repair: keys.repair.or(remedy.contains(&REPAIR).then_some(true)),
        ..keys.clone()
    }
}

fn print_tree(peeked: &Peek, schema_command: &str) {
    let row = |node: &PeekedNode| {
        let samples: Vec<String> = node.samples.iter().map(|sample| Quoted(sample).to_string()).collect();
        [
            indented(&node.name, node.depth),
            node.count.to_string(),
            node.table.clone().unwrap_or_default(),
            node.column_type.clone().unwrap_or_default(),
            node.same_as.as_ref().map_or_else(|| samples.join(", "), |path| format!("as {path}")),
        ]
    };
    table(["element", ">count", "table", "type", "samples"], peeked.elements.iter().map(row));
    if peeked.omitted > 0 {
        print(&format!("{} not shown; to list every column: {schema_command}", counted(peeked.omitted, "more name")));
    }
    let size = DecimalBytes(peeked.bytes);
    if peeked.is_complete {
        print(&format!("read {}, {size}; to go on:", counted(peeked.files, "file")));
    } else if peeked.is_budget_spent {
        print(&format!("read only the first {size}, so the rest may add tables or change types; to go on:"));
    } else {
        print(&format!(
            "read {}, but a malformed one only up to its problem; to go on:",
            counted(peeked.files, "file")
        ));
    }
}

fn next_commands(peeked: &Peek, invocation: &Invocation, flags: &[&str]) -> Vec<String> {
    let convert = invocation.for_command("convert");
    let mut commands = Vec::new();
    if let Some(preset) = &peeked.preset {
        let remedies: Vec<&str> =
            flags.iter().copied().filter(|flag| [MULTI_DOCUMENT, REPAIR].contains(flag)).collect();
        let out = format!("lake-{preset}");
        commands.push(convert.with_flags(&[&remedies[..], &["--preset", preset, "--out", &out]].concat()));
    }
    commands.push(convert.with_flags(&[flags, &["--out", "lake"]].concat()));
    if let Some(rows) = &peeked.rows {
        commands.push(convert.with_flags(&[flags, &["--rows", rows, "--out", "lake-rows"]].concat()));
    }
    commands.push(invocation.for_command("load").with_flags(flags));
    commands
}
