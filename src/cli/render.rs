//! Reports as tables, lines and JSON.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::changes;
use super::terminal::{is_quiet, note, say, say_json, tell};
use crate::changes::Counts;
use crate::command::service::Event;
use crate::command::{LoadSummary, Overview};
use crate::destination::parquet::REJECTS;
use crate::error::Error;
use crate::ingest::{FileReport, Report};
use crate::load::Status;
use crate::problem::Printable;
use crate::shape::account::ValueCounts;
use crate::store::ledger::rejects::Reject;

/// Past this many files, the closing table lists only those that need attention.
const MAX_FILES: usize = 30;

/// The end of a run that has no report.
pub fn failure(reason: &str, as_json: bool) {
    note(&format!("error: {reason}"));
    if as_json {
        say_json(&json!({ "files": [], "tables": {}, "error": reason }));
    }
}

/// A heading that starts with `>` is that of a column of numbers.
pub(super) fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| Printable(&cell).to_string())).collect();
    if rows.is_empty() {
        return;
    }
    let titles = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().chain([&titles]).map(|row| row[column].width()).max().unwrap_or(0));
    for row in std::iter::once(&titles).chain(&rows) {
        let cells = row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
            let padding = " ".repeat(width - cell.width());
            if heading.starts_with('>') { format!("{padding}{cell}") } else { format!("{cell}{padding}") }
        });
        say(cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    say("");
}

pub(super) fn counts<'a>(tables: impl Iterator<Item = (String, &'a Counts)>) {
    let rows = tables.map(|(name, counts)| {
        let [inserted, updated, deleted, unchanged, stale] =
            [counts.inserted, counts.updated, counts.deleted, counts.unchanged, counts.stale]
                .map(|count| count.to_string());
        [name, inserted, updated, deleted, unchanged, stale]
    });
    table(["table", ">inserted", ">updated", ">deleted", ">unchanged", ">stale"], rows);
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Help, the version, or what is wrong with the arguments. Returns the exit status.
pub fn usage(usage: &clap::Error, as_json: bool) -> u8 {
    if !usage.use_stderr() {
        let _ = usage.print();
        return 0;
    }
    usage_text(usage).lines().for_each(note);
    if as_json {
        say_json(&json!({ "files": [], "tables": {}, "error": usage_reason(usage) }));
    }
    2
}

/// clap repeats a stray argument, which may be a URL with a password in it.
fn usage_text(usage: &clap::Error) -> String {
    let secrets = regex::Regex::new(r"://[^\s]*@|(?i)password=[^\s'&]*");
    secrets.map_or(String::new(), |secret| secret.replace_all(&usage.render().to_string(), "…").into_owned())
}

/// What is wrong with the arguments, on one line.
pub fn usage_reason(usage: &clap::Error) -> String {
    let text = usage_text(usage);
    let lines: Vec<&str> = text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
    lines.join(" ").trim_start_matches("error: ").to_owned()
}

fn say_report(report: &Report, error: Option<&Error>, elapsed: Duration) {
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        report: &'a Report,
        seconds: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }
    say_json(&Whole { report, seconds: elapsed.as_millis() as f64 / 1000.0, error: error.map(Error::to_string) });
}

fn problems(report: &Report) {
    for file in &report.files {
        file.problems.lines(&file.path).iter().for_each(|line| note(line));
        file.unlogged_warnings().for_each(|warning| note(&format!("warning: {}", warning.describe(&file.path))));
    }
}

/// The end of `convert` or `export`, which has written to the folder `out`.
pub fn converted(report: &Report, out: &Path, elapsed: Duration, as_json: bool) {
    problems(report);
    if as_json {
        return say_report(report, None, elapsed);
    }
    if is_quiet() {
        return;
    }
    let remark = |file: &FileReport| match file.rejected_records {
        0 => remark(file),
        rejected => format!("{} set aside; see {}", counted(rejected, "record"), out.join(REJECTS).display()),
    };
    table(
        ["file", "status", ""],
        shown(report).map(|file| [file.path.clone(), file.status.name().to_owned(), remark(file)]),
    );
    table(["table", ">rows"], report.tables.iter().map(|(name, counts)| [name.clone(), counts.inserted.to_string()]));
    let rows = counted(report.tables.values().map(|counts| counts.inserted).sum(), "row");
    let files = if report.files.is_empty() { String::new() } else { format!("{}; ", statuses(report)) };
    say(&format!("{files}{rows} written to {} in {:.2} s{}", out.display(), elapsed.as_secs_f64(), values(report)));
}

pub fn report(report: &Report, error: Option<&Error>, elapsed: Duration, as_json: bool) {
    problems(report);
    if as_json {
        say_report(report, error, elapsed);
    } else if !is_quiet() && (error.is_none() || !report.files.is_empty()) {
        summary(report, elapsed);
    }
    if report.could_infer && !is_quiet() && !report.staged.is_empty() {
        note("hint: with no XSD, every column is text; into a new database, --infer gives fewer tables, with types");
    }
    error.into_iter().for_each(|error| note(&format!("error: {error}")));
}

/// What a service tells: a line in the log for each file, and with `--json` each run's report.
pub fn event(event: &Event<'_>, as_json: bool) {
    match *event {
        Event::File(file) => log_file(file),
        Event::Run(report, error, elapsed) => {
            error.into_iter().for_each(|error| tracing::error!("{error}"));
            if as_json {
                say_report(report, error, elapsed);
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
    let (path, status, load_id) = (file.path.as_str(), file.status.name(), file.load_id.unwrap_or(0));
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

fn shown(report: &Report) -> impl Iterator<Item = &FileReport> {
    report.files.iter().filter(|file| report.files.len() <= MAX_FILES || !file.problems.is_empty())
}

fn remark(file: &FileReport) -> String {
    match (&file.reason, file.rejected_records, file.problems.count) {
        (Some(reason), ..) => reason.clone(),
        (_, 0, 0) => String::new(),
        (_, 0, problems) => counted(problems, "problem"),
        (_, rejected, _) if file.load_id.is_none() => format!("{} would be set aside", counted(rejected, "record")),
        (_, rejected, _) => format!("{} set aside; see xmlstage rejects", counted(rejected, "record")),
    }
}

/// Such as `2 loaded, 1 failed`.
fn statuses(report: &Report) -> String {
    let statuses = [Status::Valid, Status::Loaded, Status::Staged, Status::Skipped, Status::Failed].into_iter();
    let counts =
        statuses.map(|status| (report.files.iter().filter(|file| file.status == status).count(), status.name()));
    let counts: Vec<String> =
        counts.filter(|&(count, _)| count > 0).map(|(count, status)| format!("{count} {status}")).collect();
    if counts.is_empty() { "nothing to do".to_owned() } else { counts.join(", ") }
}

/// To follow the time in the last line. Nothing if no value was read.
fn values(report: &Report) -> String {
    match report.values() {
        ValueCounts { read: 0, .. } => String::new(),
        ValueCounts { read, mapped, unmapped, rejected } => {
            format!("; {} read: {mapped} mapped, {unmapped} unmapped, {rejected} rejected", counted(read, "value"))
        }
    }
}

fn summary(report: &Report, elapsed: Duration) {
    let shown = shown(report);
    if report.files.iter().all(|file| file.load_id.is_none()) {
        table(
            ["file", "status", ""],
            shown.map(|file| [file.path.clone(), file.status.name().to_owned(), remark(file)]),
        );
    } else {
        let load = |file: &FileReport| file.load_id.map(|id| id.to_string()).unwrap_or_default();
        let rows = shown.map(|file| {
            [file.path.clone(), load(file), file.status.name().to_owned(), file.staged_rows.to_string(), remark(file)]
        });
        table(["file", ">load", "status", ">staged rows", ""], rows);
    }
    let in_source = report.source_tables.iter().map(|(name, counts)| (format!("{name} (source)"), counts));
    counts(report.tables.iter().map(|(name, counts)| (name.clone(), counts)).chain(in_source));
    report.preview.iter().for_each(changes::list);
    if report.files.iter().any(|file| file.status == Status::Staged) {
        table(["table", ">rows"], report.staged.iter().map(|(name, rows)| [name.clone(), rows.to_string()]));
    }
    say(&format!("{} in {:.2} s{}", statuses(report), elapsed.as_secs_f64(), values(report)));
    if report.dry_run {
        say("this was a dry run, so nothing has changed");
    }
}

pub fn discarded(report: &Report, elapsed: Duration, as_json: bool) -> u8 {
    if as_json {
        say_report(report, None, elapsed);
        return 0;
    }
    for file in &report.files {
        let reason = file.problems.listed.first().map_or("", |problem| &problem.violation.message);
        tell(&format!("load {} ({}) is now failed: {reason}", file.load_id.unwrap_or(0), file.path));
    }
    0
}

pub fn overview(overview: &Overview, as_json: bool) -> u8 {
    if as_json {
        say_json(overview);
        return 0;
    }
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
            total(|own| own.inserted),
            total(|own| own.updated),
            total(|own| own.deleted),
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
    say(&format!(
        "{} waiting to be merged, {} set aside",
        counted(overview.waiting, "load"),
        counted(overview.open_rejects, "record")
    ));
    for LoadSummary { id, file_name, feed, .. } in &overview.next_to_merge {
        let feed = feed.as_deref().unwrap_or_default();
        say(&format!(
            "the feed {feed} waits for load {id} ({file_name}): run xmlstage merge, or xmlstage discard {id}"
        ));
    }
    0
}

pub fn rejects(rejects: &[Reject], count: u64, as_json: bool) -> u8 {
    if as_json {
        say_json(&json!({ "rejects": rejects, "count": count }));
        return 0;
    }
    for reject in rejects {
        let mut reasons = reject.reason.lines();
        let first = reasons.next().unwrap_or_default();
        say(&format!(
            "load {}, record {}: {}:{}: {}: {first}",
            reject.load_id, reject.ordinal, reject.file_name, reject.line, reject.path
        ));
        reasons.for_each(|reason| say(&format!("  {reason}")));
    }
    let more = if count > rejects.len() as u64 {
        format!("; --limit shows more than these {}", rejects.len())
    } else {
        String::new()
    };
    say(&format!("{} set aside{more}", counted(count, "record")));
    0
}
