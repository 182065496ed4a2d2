//! Drops many files on a running watcher, some bad and some written slowly. Fails if any is misfiled, if rows are
//! missing, or if the watcher's memory or open files keep growing. Needs Linux, for `/proc`.
//!
//! `cargo bench --bench drop_folder [-- COUNT]` drops 20,000 files unless given a count. `XMLSTAGE_DB` names a database
//! to use in place of a temporary SQLite file; each run leaves its own `drop_*` tables there. `XMLSTAGE_BIN` names
//! another build of the program.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROWS_PER_FILE: usize = 5;
const SETTLE: &str = "1s";
/// A slow file grows once a tick, for longer than the settle time.
const TICK: Duration = Duration::from_millis(50);
const SLOW_PIECES: usize = 30;
/// The backlog is capped, so that batches are alike from start to end and only a leak can show as growth.
const MOST_WAITING: usize = 500;
/// How long the watcher may go without filing anything.
const PATIENCE: Duration = Duration::from_secs(120);
/// How far the last quarter's median may lie above the second's. The first quarter is for warming up.
const MEMORY_SLACK_KIB: usize = 2048;
const OPEN_FILES_SLACK: usize = 4;

fn is_bad(number: usize) -> bool {
    number % 50 == 7
}

fn is_slow(number: usize) -> bool {
    number % 100 == 13
}

fn file_name(number: usize) -> String {
    format!("{number}.xml")
}

fn ids(number: usize) -> std::ops::Range<usize> {
    number * ROWS_PER_FILE..(number + 1) * ROWS_PER_FILE
}

fn document(number: usize) -> String {
    let entries: String =
        ids(number).map(|id| format!("<entry id=\"{id}\"><text>note {id}</text></entry>\n")).collect();
    format!("<log>\n{entries}{}", if is_bad(number) { "" } else { "</log>\n" })
}

struct Sample {
    filed: usize,
    memory_kib: usize,
    open_files: usize,
}

/// Killed when dropped.
struct Watcher {
    child: Child,
    log: PathBuf,
}

impl Watcher {
    fn start(inbox: &Path, url: &str, feed: &str) -> Result<Self> {
        let program = env::var_os("XMLSTAGE_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_xmlstage").into());
        let log = inbox.with_file_name("watch.log");
        let mut command = Command::new(program);
        command.arg("watch").arg(inbox).args(["--settle", SETTLE, "--name", feed, "--prefix", &format!("{feed}_")]);
        command.env("XMLSTAGE_DB", url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        Ok(Self { child: command.spawn()?, log })
    }

    fn sample(&mut self, filed: usize) -> Result<Sample> {
        if let Some(status) = self.child.try_wait()? {
            return Err(self.failure(&format!("the watcher ended with {status}")));
        }
        let process = PathBuf::from(format!("/proc/{}", self.child.id()));
        let status = fs::read_to_string(process.join("status"))?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("/proc gives no VmRSS")?;
        let memory_kib = resident.trim_end_matches("kB").trim().parse()?;
        Ok(Sample { filed, memory_kib, open_files: fs::read_dir(process.join("fd"))?.count() })
    }

    fn stop(mut self) -> Result<()> {
        Command::new("sh").args(["-c", &format!("kill -s TERM {}", self.child.id())]).status()?;
        let status = self.child.wait()?;
        if status.success() { Ok(()) } else { Err(self.failure(&format!("SIGTERM ended the watcher with {status}"))) }
    }

    fn failure(&self, what: &str) -> Box<dyn Error> {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        format!("{what}; its log ends:\n{}", lines[lines.len().saturating_sub(10)..].join("\n")).into()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The files in a folder that are not hidden.
fn names(folder: &Path) -> BTreeSet<String> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = found.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| entry.file_name().to_string_lossy().into_owned()).filter(|name| !name.starts_with('.')).collect()
}

fn write_slowly(mut file: File, text: &str) -> std::io::Result<()> {
    text.as_bytes().chunks(text.len().div_ceil(SLOW_PIECES)).try_for_each(|piece| {
        thread::sleep(TICK);
        file.write_all(piece)
    })
}

/// Keeps the folder topped up until every file has left it, with a sample of the watcher each tick.
fn drop_files(inbox: &Path, count: usize, watcher: &mut Watcher) -> Result<Vec<Sample>> {
    let most_waiting = (count / 16).clamp(1, MOST_WAITING);
    let (mut samples, mut writers) = (Vec::new(), Vec::new());
    let (mut dropped, mut filed, mut last_progress) = (0, 0, Instant::now());
    while filed < count {
        samples.push(watcher.sample(filed)?);
        while dropped < count.min(filed + most_waiting) {
            let (path, text) = (inbox.join(file_name(dropped)), document(dropped));
            if is_slow(dropped) {
                let file = File::create(path)?;
                writers.push(thread::spawn(move || write_slowly(file, &text)));
            } else {
                fs::write(path, text)?;
            }
            dropped += 1;
        }
        thread::sleep(TICK);
        let gone = dropped.saturating_sub(names(inbox).len());
        if gone > filed {
            (filed, last_progress) = (gone, Instant::now());
        } else if last_progress.elapsed() > PATIENCE {
            return Err(watcher.failure(&format!("the watcher is stuck after {filed} files")));
        }
    }
    writers.into_iter().try_for_each(|writer| writer.join().expect("a writer panicked"))?;
    Ok(samples)
}

fn check_filing(inbox: &Path, count: usize) -> Vec<String> {
    let (bad, good): (Vec<usize>, Vec<usize>) = (0..count).partition(|&number| is_bad(number));
    let done: BTreeSet<String> = good.into_iter().map(file_name).collect();
    let failed = bad.into_iter().map(file_name).flat_map(|name| [format!("{name}.errors.txt"), name]).collect();
    let check = |(folder, expected): (&str, BTreeSet<String>)| {
        let found = names(&inbox.join(folder));
        let wrong: Vec<&String> = found.symmetric_difference(&expected).collect();
        let first = &wrong[..wrong.len().min(5)];
        (!wrong.is_empty()).then(|| format!("{} files are missing or stray in {folder}/: {first:?}", wrong.len()))
    };
    [("done", done), ("failed", failed)].into_iter().filter_map(check).collect()
}

fn query_texts(url: &str, sql: &str) -> Result<Vec<String>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(match url.split_once(':').map(|(scheme, _)| scheme) {
        Some("postgres" | "postgresql") => runtime.block_on(async {
            sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut PgConnection::connect(url).await?).await
        })?,
        Some("mysql" | "mariadb") => {
            // A text column with a binary collation comes back as bytes.
            let values: Vec<Vec<u8>> = runtime.block_on(async {
                sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut MySqlConnection::connect(url).await?).await
            })?;
            values.into_iter().map(String::from_utf8).collect::<std::result::Result<_, _>>()?
        }
        _ => {
            let path = url.trim_start_matches("sqlite:").trim_start_matches("//");
            let connection = rusqlite::Connection::open(path)?;
            connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?
        }
    })
}

fn check_rows(url: &str, feed: &str, count: usize) -> Result<Option<String>> {
    let texts = query_texts(url, &format!("SELECT id FROM {feed}_entry"))?;
    let mut found = texts.iter().map(|id| id.parse()).collect::<std::result::Result<Vec<usize>, _>>()?;
    found.sort_unstable();
    let expected: Vec<usize> = (0..count).filter(|&number| !is_bad(number)).flat_map(ids).collect();
    Ok((found != expected).then(|| format!("the {} rows are not the {} that were sent", found.len(), expected.len())))
}

/// Prints each quarter of the files. Medians are compared, since a peak depends on the moment of a sample.
fn check_growth(samples: &[Sample], count: usize) -> Vec<String> {
    let median_and_peak = |quarter: usize, measure: fn(&Sample) -> usize| {
        let within = samples.iter().filter(|sample| sample.filed * 4 / count == quarter);
        let mut values: Vec<usize> = within.map(measure).collect();
        values.sort_unstable();
        (values.get(values.len() / 2).copied().unwrap_or(0), values.last().copied().unwrap_or(0))
    };
    let memory = [0, 1, 2, 3].map(|quarter| median_and_peak(quarter, |sample| sample.memory_kib));
    let open_files = [0, 1, 2, 3].map(|quarter| median_and_peak(quarter, |sample| sample.open_files));
    println!("quarter  memory in KiB (median, peak)  open files (median, peak)");
    for (quarter, (memory, open)) in (1..).zip(memory.iter().zip(&open_files)) {
        println!("{quarter:>7}  {:>21} {:>6}  {:>18} {:>6}", memory.0, memory.1, open.0, open.1);
    }
    let check = |(what, quarters, slack): (&str, [(usize, usize); 4], usize)| {
        let (second, last) = (quarters[1].0, quarters[3].0);
        (last > second + slack)
            .then(|| format!("{what} grew from {second} in the second quarter to {last} in the last"))
    };
    let measures = [("memory in KiB", memory, MEMORY_SLACK_KIB), ("open files", open_files, OPEN_FILES_SLACK)];
    measures.into_iter().filter_map(check).collect()
}

/// Returns what went wrong.
fn run() -> Result<Vec<String>> {
    // Cargo adds `--bench`.
    let count = env::args().skip(1).find(|word| !word.starts_with('-')).map_or(Ok(20_000), |word| word.parse())?;
    if count < 16 {
        return Err("the count must be 16 or more".into());
    }
    let folder = tempfile::tempdir()?;
    let inbox = folder.path().join("in");
    fs::create_dir(&inbox)?;
    let url = env::var("XMLSTAGE_DB").unwrap_or_else(|_| folder.path().join("bench.db").display().to_string());
    let feed = format!("drop_{}", SystemTime::UNIX_EPOCH.elapsed()?.as_millis());

    let (started, mut watcher) = (Instant::now(), Watcher::start(&inbox, &url, &feed)?);
    let samples = drop_files(&inbox, count, &mut watcher)?;
    let seconds = started.elapsed().as_secs_f64();
    watcher.stop()?;
    let [bad, slow] = [is_bad, is_slow].map(|is| (0..count).filter(|&number| is(number)).count());
    println!("{count} files ({bad} bad, {slow} slow) in {seconds:.1} s, paced by a settle time of {SETTLE}");

    let mut faults = check_growth(&samples, count);
    faults.extend(check_filing(&inbox, count));
    faults.extend(check_rows(&url, &feed, count)?);
    Ok(faults)
}

fn main() -> ExitCode {
    let faults = run().unwrap_or_else(|error| vec![error.to_string()]);
    if faults.is_empty() {
        println!("every file is in the right folder, every row is loaded once, and nothing grew");
        return ExitCode::SUCCESS;
    }
    faults.iter().for_each(|fault| eprintln!("error: {fault}"));
    ExitCode::FAILURE
}
