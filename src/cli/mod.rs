//! The command line: arguments in, rendering and an exit status out.

mod args;
mod log;
mod render;
mod signals;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;

use crate::db::DbUrl;
use crate::error::{Error, Result};
use crate::feed::{Settings, StoredSettings};
use crate::ledger::Status;
use crate::pipeline::{self, LoadOptions, Loader, Reading, Report};
use crate::service::Brake;
use crate::sync::SyncJob;
use crate::watch::{self, WatchOptions};
use crate::xml;
use args::{Cli, Command, LoadArgs, ReadArgs, SyncArgs, WatchArgs};
use log::Style;

/// Schemas and layouts are walked by recursion, to a bounded depth.
const STACK_BYTES: usize = 256 << 20;

pub fn main() -> ExitCode {
    let status = match Cli::try_parse() {
        Ok(cli) => {
            let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(cli));
            worker.map_or(4, |worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        }
        Err(usage) => render::usage(&usage, std::env::args_os().any(|argument| argument == "--json")),
    };
    ExitCode::from(status)
}

fn run(cli: Cli) -> u8 {
    let (is_service, brake) = (
        matches!(cli.command, Command::Watch(_) | Command::Sync(SyncArgs { every: Some(_), .. })),
        Arc::new(Brake::default()),
    );
    let style = match (is_service, cli.json) {
        (false, _) => Style::Plain,
        (true, false) => Style::Timed,
        (true, true) => Style::JsonLines,
    };
    log::start(style, cli.verbose);
    signals::handle(is_service.then(|| brake.clone()), cli.json);
    let (started, mut report) = (Instant::now(), Report::default());
    let url = || DbUrl::parse(cli.db.as_deref().unwrap_or("xmlstage.db"));
    let outcome = match cli.command {
        Command::Load(args) => url().and_then(|url| load(&url, args, true, &mut report)),
        Command::Stage(args) => url().and_then(|url| load(&url, args, false, &mut report)),
        Command::Merge { name } => url().and_then(|url| pipeline::merge_all(&url, name.as_deref(), &mut report)),
        Command::Check { inputs, reading } => prepare(reading, StoredSettings::default())
            .and_then(|reading| pipeline::check(&reading, &inputs, &mut report)),
        Command::Watch(args) => return serve(cli.db.as_deref(), args, &brake, cli.json),
        Command::Sync(args) => match url().and_then(|url| sync(&url, args, &brake, cli.json, &mut report)) {
            Ok(()) if is_service => return 0,
            outcome => outcome,
        },
        Command::Status { limit } => match url().and_then(|url| pipeline::overview(&url, limit as usize)) {
            Ok(overview) => return render::overview(&overview, cli.json),
            Err(error) => Err(error),
        },
        Command::Rejects { load, limit } => {
            match url().and_then(|url| pipeline::open_rejects(&url, load, limit as usize)) {
                Ok((rejects, count)) => return render::rejects(&rejects, count, cli.json),
                Err(error) => Err(error),
            }
        }
    };
    render::report(&report, outcome.as_ref().err(), started.elapsed(), cli.json);
    exit_status(&report, outcome.as_ref().err())
}

fn prepare(args: ReadArgs, flags: StoredSettings) -> Result<Reading> {
    Reading::new(Settings::new(args.feed.as_deref(), StoredSettings { keys: args.keys, ..flags })?, args.limits.into())
}

fn load(url: &DbUrl, args: LoadArgs, merge: bool, report: &mut Report) -> Result<()> {
    let files = xml::expand_inputs(&args.inputs)?;
    let flags =
        StoredSettings { allow_mass_delete: args.allow_mass_delete, since: args.since, ..StoredSettings::default() };
    let mut reading = prepare(args.reading, flags)?;
    if args.retry_rejects {
        reading.settings.reject_records();
    }
    Loader::connect(url, &reading, LoadOptions { merge, force: args.force, retry_rejects: args.retry_rejects })?
        .run(&files, report)
}

fn sync(target: &DbUrl, args: SyncArgs, brake: &Brake, as_json: bool, report: &mut Report) -> Result<()> {
    let SyncArgs { keys, allow_mass_delete, since, .. } = args;
    let settings = Settings::new(
        Some(&args.feed),
        StoredSettings { keys, allow_mass_delete, since, ..StoredSettings::default() },
    )?;
    let job = SyncJob { source: &DbUrl::parse(&args.source)?, target, settings: &settings, is_two_way: args.two_way };
    match args.every {
        Some(interval) => {
            job.repeat(interval, brake, &mut |report, error, elapsed| render::batch(report, error, elapsed, as_json))
        }
        None => job.run(report),
    }
}

/// With `--once`, the exit status is the worst of its batches'.
fn serve(db: Option<&str>, args: WatchArgs, brake: &Brake, as_json: bool) -> u8 {
    let (started, mut worst, mut batches) = (Instant::now(), 0, 0_u64);
    let mut observe = |report: &Report, error: Option<&Error>, elapsed: std::time::Duration| {
        render::batch(report, error, elapsed, as_json);
        let rank = |status: &u8| [0, 3, 1, 2, 4].iter().position(|known| known == status);
        (worst, batches) = (std::cmp::max_by_key(worst, exit_status(report, error), rank), batches + 1);
    };
    let options = WatchOptions { once: args.once, settle: args.settle };
    // A service that quietly fell back on a local file would file its input away as loaded.
    let url = db
        .ok_or_else(|| Error::Usage("watch has no default database; give --db or set XMLSTAGE_DB".to_owned()))
        .and_then(DbUrl::parse);
    let outcome = url.and_then(|url| {
        let reading = prepare(
            args.reading,
            StoredSettings { allow_mass_delete: args.allow_mass_delete, ..StoredSettings::default() },
        )?;
        watch::watch(&url, &reading, &args.folder, options, brake, &mut observe)
    });
    if outcome.is_err() || (options.once && batches == 0) {
        render::batch(&Report::default(), outcome.as_ref().err(), started.elapsed(), as_json);
    }
    outcome.err().map_or(if options.once { worst } else { 0 }, |error| exit_status(&Report::default(), Some(&error)))
}

fn exit_status(report: &Report, error: Option<&Error>) -> u8 {
    match error {
        Some(Error::Usage(_)) => 2,
        Some(Error::Database(_) | Error::Disk(_) | Error::Data(_)) => 4,
        None if report.files.iter().any(|file| file.has_rule("feed")) => 2,
        None if report.files.iter().any(|file| file.status == Status::Failed) => 1,
        None if report.files.iter().any(|file| file.rejected_records > 0) => 3,
        None => 0,
    }
}
