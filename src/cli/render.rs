//! Prints reports as text or JSON.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::changes;
use super::format::{counted, counts, indented, table};
use super::invocation::{Invocation, command_line};
use super::terminal::{is_quiet, print, print_json, print_stderr, print_unless_quiet};
use crate::changes::Counts;
use crate::columnar::VIEWS;
use crate::command::service::ServiceEvent;
use crate::command::{LoadSummary, Overview};
use crate::destination::parquet::REJECTS;
use crate::error::Error;
use crate::ingest::{FileReport, Report};
use crate::load::Status;
use crate::location::Location;
use crate::shape::account::ValueCounts;
use crate::shape::described::TreeEntry;
use crate::store::ledger::rejects::Reject;

/// Past this many files, the closing table lists only those that need attention.
const MAX_LISTED_FILES: usize = 30;

/// Prints the error of a run that has no report.
pub fn failure(reason: &str, as_json: bool) {
    print_stderr(&format!("error: {reason}"));
    if as_json {
        print_json(&json!({ "files": [], "tables": {}, "error": reason }));
    }
}

/// Prints help, the version or a usage error. Returns the exit status.
pub fn usage(usage: &clap::Error, as_json: bool) -> u8 {
    if !usage.use_stderr() {
        let _ = usage.print();
        return 0;
    }
    usage_text(usage).lines().for_each(print_stderr);
    if as_json {
        print_json(&json!({ "files": [], "tables": {}, "error": usage_reason(usage) }));
    }
    2
}

/// Renders a usage error with passwords and tokens masked, since clap echoes a stray argument, which may be a URL.
fn usage_text(usage: &clap::Error) -> String {
    let secrets = regex::Regex::new(r"://\S*\?[^\s']*|://\S*@|(?i)password=[^\s'&]*");
    secrets.map_or(String::new(), |secret| secret.replace_all(&usage.render().to_string(), "…").into_owned())
}

/// A usage error as one line.
pub fn usage_reason(usage: &clap::Error) -> String {
    let text = usage_text(usage);
    let lines: Vec<&str> = text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
    lines.join(" ").trim_start_matches("error: ").to_owned()
}

#[derive(Serialize)]
pub struct JsonReport<'a> {
    #[serde(flatten)]
    report: &'a Report,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl<'a> JsonReport<'a> {
    pub fn new(report: &'a Report, error: Option<&Error>, elapsed: Duration) -> Self {
        Self { report, seconds: elapsed.as_millis() as f64 / 1000.0, error: error.map(Error::to_string) }
    }
}

fn print_json_report(report: &Report, error: Option<&Error>, elapsed: Duration) {
    print_json(&JsonReport::new(report, error, elapsed));
}

pub fn problems(report: &Report) {
    for file in &report.files {
        file.problems.summary(&file.path).iter().for_each(|line| print_stderr(line));
        file.unlogged_warnings()
            .for_each(|warning| print_stderr(&format!("warning: {}", warning.describe(&file.path))));
    }
}

/// Prints the result of `convert` or `export`, which has written to the folder `out`.
pub fn converted(report: &Report, out: &Location, elapsed: Duration, as_json: bool) {
    problems(report);
    if as_json {
        return print_json_report(report, None, elapsed);
    }
    if is_quiet() {
        return;
    }
    status_table(report, |file| match file.rejected_records {
        0 => warning(file),
        rejected => format!("{} set aside; see {}", counted(rejected, "record"), out.join(REJECTS)),
    });
    let others = print_tree(report);
    table(["table", ">rows"], others.map(|(name, counts)| [name.clone(), counts.inserted.to_string()]));
    let rows = counted(report.tables.values().map(|counts| counts.inserted).sum(), "row");
    let files = if report.files.is_empty() { String::new() } else { format!("{}; ", statuses(report)) };
    print(&format!("{files}{rows} written to {out} in {:.2} s{}", elapsed.as_secs_f64(), values(report)));
    let views = out.join(VIEWS).to_string();
    match out {
        _ if report.tables.is_empty() => {}
        Location::Local(_) => print(&format!("to query them: {}", command_line(["duckdb", "-init", &views]))),
        Location::Remote(_) => print(&format!("to query them, run the statements of {views} in DuckDB")),
    }
}

/// Prints the default tables that got rows as a tree. Returns the other tables.
fn print_tree(report: &Report) -> impl Iterator<Item = (&String, &Counts)> {
    let entries = || report.table_trees.values().flatten();
    // The depths of the listed ancestors, since a table with no rows is left out.
    let mut ancestors: Vec<usize> = Vec::new();
    let row = |entry: &TreeEntry| {
        ancestors.retain(|&depth| depth < entry.depth);
        let rows = report.tables.get(&entry.table)?.inserted;
        ancestors.push(entry.depth);
        let others = if entry.has_other_places { " and elsewhere" } else { "" };
        Some([indented(&entry.table, ancestors.len() - 1), rows.to_string(), format!("{}{others}", entry.path)])
    };
    table(["table", ">rows", "path"], entries().filter_map(row));
    let in_tree: HashSet<&String> = entries().map(|entry| &entry.table).collect();
    report.tables.iter().filter(move |(name, _)| !in_tree.contains(name))
}

pub fn report(report: &Report, error: Option<&Error>, elapsed: Duration, as_json: bool) {
    problems(report);
    if as_json {
        print_json_report(report, error, elapsed);
    } else if !is_quiet() && (error.is_none() || !report.files.is_empty()) {
        summary(report, elapsed);
    }
    if let Some(error) = error {
        print_stderr(&format!("error: {error}"));
    }
}

/// After the first load of a feed with no XSD, suggests the same command with `--infer`, into a new database.
pub fn infer_hint(report: &Report, invocation: &Invocation) {
    if !report.could_infer || is_quiet() || report.staged.is_empty() {
        return;
    }
    let numbered = (2..).map(|number| format!("inferred-{number}.db"));
    let database = std::iter::once("inferred.db".to_owned()).chain(numbered).find(|name| !Path::new(name).exists());
    let command = invocation.with_flags(&["--infer", "--db", &database.unwrap_or_default()]);
    print_stderr(&format!("hint: with no XSD, every column is text; for fewer tables, with types: {command}"));
}

/// Logs a service's event: a line for each file, and with `--json` the report of each run.
pub fn event(event: &ServiceEvent<'_>, as_json: bool) {
    match *event {
        ServiceEvent::File(file) => log_file(file),
        ServiceEvent::Run(report, error, elapsed) => {
            if let Some(error) = error {
                tracing::error!("{error}");
            }
            if as_json {
                print_json_report(report, error, elapsed);
            }
        }
    }
}

fn log_file(file: &FileReport) {
    file.unlogged_warnings().for_each(|warning| tracing::warn!("{}", warning.describe(&file.path)));
    let first = file.problems.listed.first().map(|first| first.describe(&file.path)).unwrap_or_default();
    let detail = match (file.status, file.rejected_records) {
        (Status::Skipped, _) => file.reason.clone().unwrap_or_default(),
        (Status::Failed, _) => format!("{}; {first}", counted(file.problems.count, "problem")),
        (_, 0) => counted(file.staged_rows, "staged row"),
        (_, rejected) => {
            format!("{}, {} set aside; {first}", counted(file.staged_rows, "staged row"), counted(rejected, "record"))
        }
    };
    let path = file.path.as_str();
    let status = file.status.name();
    let load_id = file.load_id.unwrap_or(0);
    if is_quiet() && file.problems.is_empty() {
        return;
    }
    tracing::info!(
        path,
        load_id,
        status,
        staged_rows = file.staged_rows,
        rejected_records = file.rejected_records,
        "{path}: {status} (load {load_id}): {detail}"
    );
}

fn listed_files(report: &Report) -> impl Iterator<Item = &FileReport> {
    report.files.iter().filter(|file| report.files.len() <= MAX_LISTED_FILES || !file.problems.is_empty())
}

fn warning(file: &FileReport) -> String {
    match (&file.reason, file.rejected_records, file.problems.count) {
        (Some(reason), ..) => reason.clone(),
        (_, 0, 0) => String::new(),
        (_, 0, problems) => counted(problems, "problem"),
        (_, rejected, _) if file.load_id.is_none() => format!("{} would be set aside", counted(rejected, "record")),
        (_, rejected, _) => format!("{} set aside; see xmlstage rejects", counted(rejected, "record")),
    }
}

/// Counts the files by status, such as `2 loaded, 1 failed`.
fn statuses(report: &Report) -> String {
    let statuses = [Status::Valid, Status::Loaded, Status::Staged, Status::Skipped, Status::Failed].into_iter();
    let counts =
        statuses.map(|status| (report.files.iter().filter(|file| file.status == status).count(), status.name()));
    let counts: Vec<String> =
        counts.filter(|&(count, _)| count > 0).map(|(count, status)| format!("{count} {status}")).collect();
    if counts.is_empty() { "nothing to do".to_owned() } else { counts.join(", ") }
}

/// The value counts at the end of the summary line. Empty if no value was read.
fn values(report: &Report) -> String {
    match report.values() {
        ValueCounts { read: 0, .. } => String::new(),
        ValueCounts { read, mapped, unmapped, rejected } => {
            format!("; {} read: {mapped} mapped, {unmapped} unmapped, {rejected} rejected", counted(read, "value"))
        }
    }
}

/// Prints the table of files that have no load id.
fn status_table(report: &Report, warning: impl Fn(&FileReport) -> String) {
    let rows = listed_files(report).map(|file| [file.path.clone(), file.status.name().to_owned(), warning(file)]);
    table(["file", "status", ""], rows);
}

fn summary(report: &Report, elapsed: Duration) {
    if report.files.iter().all(|file| file.load_id.is_none()) {
        status_table(report, warning);
    } else {
        let load = |file: &FileReport| file.load_id.map(|id| id.to_string()).unwrap_or_default();
        let rows = listed_files(report).map(|file| {
            [file.path.clone(), load(file), file.status.name().to_owned(), file.staged_rows.to_string(), warning(file)]
        });
        table(["file", ">load", "status", ">staged rows", ""], rows);
    }
    let in_source = report.source_tables.iter().map(|(name, counts)| (format!("{name} (source)"), counts));
    counts(print_tree(report).map(|(name, counts)| (name.clone(), counts)).chain(in_source));
    if let Some(preview) = &report.preview {
        changes::list(preview);
    }
    if report.files.iter().any(|file| file.status == Status::Staged) {
        table(["table", ">rows"], report.staged.iter().map(|(name, rows)| [name.clone(), rows.to_string()]));
    }
    print(&format!("{} in {:.2} s{}", statuses(report), elapsed.as_secs_f64(), values(report)));
    if report.dry_run {
        print("this was a dry run, so nothing has changed");
    }
}

pub fn discarded(report: &Report, elapsed: Duration, as_json: bool) -> u8 {
    if as_json {
        print_json_report(report, None, elapsed);
        return 0;
    }
    for file in &report.files {
        let reason = file.problems.listed.first().map_or("", |problem| &problem.violation.message);
        print_unless_quiet(&format!("load {} ({}) is now failed: {reason}", file.load_id.unwrap_or(0), file.path));
    }
    0
}

pub fn overview(overview: &Overview, as_json: bool) -> u8 {
    if as_json {
        print_json(overview);
    } else if let Some(alerts) = &overview.alerts {
        alerts.iter().for_each(|alert| print(alert));
        if alerts.is_empty() {
            print_unless_quiet("all is well");
        }
    } else {
        loads(overview);
    }
    u8::from(overview.alerts.as_ref().is_some_and(|alerts| !alerts.is_empty()))
}

fn loads(overview: &Overview) {
    let row = |load: &LoadSummary| {
        let total = |count: fn(&Counts) -> u64| {
            load.tables.as_ref().map(|tables| tables.values().map(count).sum::<u64>().to_string()).unwrap_or_default()
        };
        [
            load.id.to_string(),
            load.feed.clone().unwrap_or_default(),
            load.file_name.clone(),
            load.status.name().to_owned(),
            load.staged_rows.to_string(),
            load.rejected_records.to_string(),
            total(|counts| counts.inserted),
            total(|counts| counts.updated),
            total(|counts| counts.deleted),
            load.started_at.get(..19).unwrap_or_default().replace('T', " "),
            load.seconds.map(|seconds| format!("{seconds:.2}")).unwrap_or_default(),
            load.reason.clone().unwrap_or_default(),
        ]
    };
    table(
        [
            ">load",
            "feed",
            "file",
            "status",
            ">staged rows",
            ">rejected",
            ">inserted",
            ">updated",
            ">deleted",
            "started (UTC)",
            ">seconds",
            "",
        ],
        overview.loads.iter().map(row),
    );
    let marks =
        overview.watermarks.iter().map(|mark| [&mark.feed, &mark.table, &mark.scope, &mark.mark].map(String::clone));
    table(["feed", "table", "scope", "watermark"], marks);
    print(&format!(
        "{} waiting to be merged, {} set aside",
        counted(overview.waiting, "load"),
        counted(overview.open_rejects, "record")
    ));
    for LoadSummary { id, file_name, feed, .. } in &overview.next_to_merge {
        let feed = feed.as_deref().unwrap_or_default();
        let advice = format!("run xmlstage merge, or xmlstage discard {id}");
        print(&format!("the feed {feed} waits for load {id} ({file_name}): {advice}"));
    }
}

pub fn dismissed(count: u64, as_json: bool) -> u8 {
    if as_json {
        print_json(&json!({ "dismissed": count }));
    } else {
        print_unless_quiet(&format!("{} dismissed", counted(count, "rejected record")));
    }
    0
}

pub fn rejects(rejects: &[Reject], count: u64, as_json: bool) -> u8 {
    if as_json {
        print_json(&json!({ "rejects": rejects, "count": count }));
        return 0;
    }
    for reject in rejects {
        let Reject { load_id, ordinal, file_name, line, path, .. } = reject;
        let mut reasons = reject.reason.lines();
        let first = reasons.next().unwrap_or_default();
        print(&format!("load {load_id}, record {ordinal}: {file_name}:{line}: {path}: {first}"));
        reasons.for_each(|reason| print(&format!("  {reason}")));
    }
    let more = if count > rejects.len() as u64 {
        format!("; --limit shows more than these {}", rejects.len())
    } else {
        String::new()
    };
    print(&format!("{} set aside{more}", counted(count, "record")));
    0
}
