//! Runs `watch`: logs its events, and after each batch lists its problems and runs the user's command.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use super::args::WatchArgs;
use super::problems_file::ProblemsFile;
use super::render::JsonReport;
use super::terminal::json_line;
use super::{exit_status, prepare, render};
use crate::command::service::{ServiceEvent, Shutdown};
use crate::command::watch::{self, WatchOptions};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::location::Location;
use crate::sql::engine::DbUrl;

/// The exit statuses, from the mildest to the worst.
const SEVERITY: [u8; 5] = [0, 3, 1, 2, 4];

struct BatchObserver {
    as_json: bool,
    after: Option<String>,
    problems: Option<ProblemsFile>,
    /// The worst exit status of any batch, or `None` before the first.
    worst: Option<u8>,
}

/// With `--once`, the exit status is the worst status of any batch.
pub fn run(db: Option<&str>, args: WatchArgs, shutdown: &Shutdown, as_json: bool) -> u8 {
    let started = Instant::now();
    let once = args.once;
    let mut observer = BatchObserver { as_json, after: args.after.clone(), problems: None, worst: None };
    let outcome = serve(db, args, shutdown, &mut observer);
    if outcome.is_err() || (once && observer.worst.is_none()) {
        render::event(&ServiceEvent::Run(&Report::default(), outcome.as_ref().err(), started.elapsed()), as_json);
    }
    match outcome {
        Err(error) => exit_status(&Report::default(), Some(&error)),
        Ok(()) if once => observer.worst.unwrap_or(0),
        Ok(()) => 0,
    }
}

fn serve(db: Option<&str>, args: WatchArgs, shutdown: &Shutdown, observer: &mut BatchObserver) -> Result<()> {
    // A service that silently fell back to a local database would move its input to `done/` as if it were loaded.
    let no_database = || Error::Usage("watch has no default database; give --db or set XMLSTAGE_DB".to_owned());
    let url = DbUrl::parse(db.ok_or_else(no_database)?)?;
    let reading = prepare(args.reading, args.guards.settings())?;
    let folder = Location::parse(&args.folder)?;
    observer.problems = args.problems.map(|path| ProblemsFile::create(&path, Some(&url), true)).transpose()?;
    let options = WatchOptions { once: args.once, settle: args.settle };
    watch::watch(&url, &reading, &folder, options, shutdown, &mut |event| observer.on_event(&event))
}

impl BatchObserver {
    fn on_event(&mut self, event: &ServiceEvent<'_>) {
        render::event(event, self.as_json);
        let &ServiceEvent::Run(report, error, elapsed) = event else { return };
        self.note(exit_status(report, error));
        if let Some(Err(error)) = self.problems.as_mut().map(|problems| problems.add(report)) {
            tracing::error!("{error}");
            self.note(exit_status(&Report::default(), Some(&error)));
        }
        if let Some(command) = self.after.as_ref().filter(|_| !report.files.is_empty())
            && let Err(cause) = run_hook(command, &json_line(&JsonReport::new(report, error, elapsed)))
        {
            tracing::error!("the command of --after has failed: {cause}");
            self.note(1);
        }
    }

    fn note(&mut self, status: u8) {
        let rank = |status: &u8| SEVERITY.iter().position(|known| known == status);
        self.worst = self.worst.into_iter().chain([status]).max_by_key(rank);
    }
}

/// Runs the user's command as it was given. All that comes from the files is in the report on its standard input.
fn run_hook(command: &str, report: &str) -> io::Result<()> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    // Standard output is kept for the reports of `--json`.
    let mut child = Command::new(shell).args([flag, command]).stdin(Stdio::piped()).stdout(io::stderr()).spawn()?;
    // A command need not read its input.
    let _ = child.stdin.take().map(|mut input| writeln!(input, "{report}"));
    let status = child.wait()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}
