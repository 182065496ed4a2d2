//! The command line: arguments in, rendering and an exit status out.

mod args;
mod changes;
mod log;
mod render;
mod signals;
mod terminal;
mod tool_args;
mod tools;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;

use args::{Cli, Command, LoadArgs, ReadArgs, SyncArgs, WatchArgs};
use clap::Parser;
use log::Style;

use self::args::{LibraryFlags, LoadFlags};
use crate::command::convert;
use crate::command::convert::ConvertOptions;
use crate::command::service::{Event, Shutdown};
use crate::command::sync::SyncJob;
use crate::command::watch::{self, WatchOptions};
use crate::destination::database::{LoadOptions, Loader};
use crate::destination::parquet::RowState;
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::shape::feed::{Settings, StoredSettings};
use crate::sql::engine::DbUrl;
use crate::store::journal::UndoOptions;
use crate::workers::Threads;
use crate::{command, progress};

/// The whole of the `xmlstage` program, which returns its exit status. It is no part of the library's interface.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let status = match Cli::try_parse_from(&arguments) {
        Ok(cli) => command::on_own_thread(|| run(cli)).unwrap_or(4),
        Err(usage) => render::usage(&usage, arguments.iter().any(|argument| argument == "--json")),
    };
    if let Some(cause) = terminal::lost_output() {
        terminal::note(&format!("error: cannot write to standard output: {cause}"));
        return 4;
    }
    status
}

fn run(cli: Cli) -> u8 {
    let (is_service, shutdown) = (
        matches!(cli.command, Command::Watch(_) | Command::Sync(SyncArgs { every: Some(_), .. })),
        Arc::new(Shutdown::default()),
    );
    let style = match (is_service, cli.json) {
        (false, _) => Style::Plain,
        (true, false) => Style::Timed,
        (true, true) => Style::JsonLines,
    };
    log::start(style, cli.verbose);
    if cli.quiet {
        terminal::be_quiet();
    } else if !is_service && !cli.verbose {
        progress::show();
    }
    signals::handle(is_service.then(|| shutdown.clone()), cli.json);
    let (started, mut report) = (Instant::now(), Report::default());
    let url = || DbUrl::parse(cli.db.as_deref().unwrap_or("xmlstage.db"));
    // A command that has printed its own result gives its exit status.
    let outcome: Result<Option<u8>> = match cli.command {
        Command::Load { args, dry_run, limit } => {
            let extent = if dry_run { Extent::DryRun { limit } } else { Extent::Load };
            url().and_then(|url| load(&url, args, extent, &mut report)).map(|()| None)
        }
        Command::Stage(args) => url().and_then(|url| load(&url, args, Extent::Stage, &mut report)).map(|()| None),
        Command::Diff { load, limit } => {
            url().and_then(|url| command::diff(&url, load, limit)).map(|diff| Some(changes::diff(&diff, cli.json)))
        }
        Command::Undo { load, and_later, force } => url()
            .and_then(|url| command::undo(&url, load, UndoOptions { and_later, force }))
            .map(|undone| Some(changes::undone(&undone, cli.json))),
        Command::Drop { feed, yes } => url()
            .and_then(|url| command::drop_feed(&url, &feed, yes))
            .map(|dropped| Some(changes::dropped(&dropped, cli.json))),
        Command::Merge { name } => {
            url().and_then(|url| command::merge_all(&url, name.as_deref(), &mut report)).map(|()| None)
        }
        Command::Discard { load } => url()
            .and_then(|url| command::discard(&url, load, &mut report))
            .map(|()| Some(render::discarded(&report, started.elapsed(), cli.json))),
        Command::Check { inputs, reading } => prepare(reading, StoredSettings::default())
            .and_then(|reading| command::check(&reading, &inputs, &mut report))
            .map(|()| None),
        Command::Convert { inputs, output, as_delivered, guards, reading } => prepare(reading, guards.settings())
            .and_then(|reading| {
                let state = if as_delivered { RowState::AsDelivered } else { RowState::Merged };
                let options = ConvertOptions { out: &output.out, force: output.force, state };
                convert::convert(&reading, &reading.files(&inputs)?, &options, &mut report)
            })
            .map(|()| {
                render::converted(&report, &output.out, started.elapsed(), cli.json);
                Some(exit_status(&report, None))
            }),
        Command::Export { output, name } => url()
            .and_then(|url| command::export(&url, name.as_deref(), &output.out, output.force, &mut report))
            .map(|()| {
                render::converted(&report, &output.out, started.elapsed(), cli.json);
                Some(0)
            }),
        Command::Watch(args) => Ok(Some(serve(cli.db.as_deref(), args, &shutdown, cli.json))),
        Command::Sync(args) => {
            url().and_then(|url| sync(&url, args, &shutdown, cli.json, &mut report)).map(|()| is_service.then_some(0))
        }
        Command::Status { limit } => url()
            .and_then(|url| command::overview(&url, limit as usize))
            .map(|overview| Some(render::overview(&overview, cli.json))),
        Command::Rejects { load, limit } => url()
            .and_then(|url| command::open_rejects(&url, load, limit as usize))
            .map(|(rejects, count)| Some(render::rejects(&rejects, count, cli.json))),
        Command::Init(args) => tools::init(args, cli.json).map(Some),
        Command::Schema(args) => tools::schema(args, cli.db.as_deref(), cli.json).map(Some),
        Command::Replay(args) => tools::replay(args, cli.json).map(Some),
        Command::Completions { shell } => Ok(Some(tools::completions(shell))),
        Command::Man { out } => tools::man(out.as_deref()).map(Some),
    };
    if let Ok(Some(status)) = outcome {
        return status;
    }
    render::report(&report, outcome.as_ref().err(), started.elapsed(), cli.json);
    exit_status(&report, outcome.as_ref().err())
}

fn prepare(args: ReadArgs, flags: StoredSettings) -> Result<Reading> {
    let settings = Settings::new(args.feed.as_deref(), StoredSettings { keys: args.keys, ..flags })?;
    let threads = args.threads.map_or_else(Threads::for_each_core, Threads::new);
    Ok(Reading::new(settings, args.limits.into())?.with_threads(threads))
}

/// How far a run takes its files.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Stage,
    Load,
    DryRun { limit: u32 },
}

/// The options say to merge.
fn prepare_load(flags: LoadFlags) -> Result<(Reading, LoadOptions)> {
    let LoadFlags { force, retry_rejects, guards, since, reading } = flags;
    let mut reading = prepare(reading, StoredSettings { since, ..guards.settings() })?;
    if retry_rejects {
        reading.settings.reject_records();
    }
    Ok((reading, LoadOptions { merge: true, force, retry_rejects, ..LoadOptions::default() }))
}

/// Reads the flags of `load` for the library.
pub fn parse_flags(flags: Vec<OsString>) -> Result<(Reading, LoadOptions)> {
    let parsed = LibraryFlags::try_parse_from(flags).map_err(|usage| Error::Usage(render::usage_reason(&usage)))?;
    prepare_load(parsed.flags)
}

fn load(url: &DbUrl, args: LoadArgs, extent: Extent, report: &mut Report) -> Result<()> {
    let (reading, options) = prepare_load(args.flags)?;
    let (files, options) = (reading.files(&args.inputs)?, LoadOptions { merge: extent != Extent::Stage, ..options });
    match extent {
        Extent::DryRun { limit } => command::dry_run(url, &reading, &files, options, limit, report),
        Extent::Stage | Extent::Load => Loader::connect(url, &reading, options)?.run(&files, report),
    }
}

fn sync(target: &DbUrl, args: SyncArgs, shutdown: &Shutdown, as_json: bool, report: &mut Report) -> Result<()> {
    let SyncArgs { keys, guards, since, .. } = args;
    let settings = Settings::new(Some(&args.feed), StoredSettings { keys, since, ..guards.settings() })?;
    let job = SyncJob { source: &DbUrl::parse(&args.source)?, target, settings: &settings, is_two_way: args.two_way };
    match args.every {
        Some(interval) => job.repeat(interval, shutdown, &mut |event| render::event(&event, as_json)),
        None => job.run(report),
    }
}

/// With `--once`, the exit status is the worst of its batches'.
fn serve(db: Option<&str>, args: WatchArgs, shutdown: &Shutdown, as_json: bool) -> u8 {
    let (started, mut worst, mut batches) = (Instant::now(), 0, 0_u64);
    let mut observe = |event: Event<'_>| {
        render::event(&event, as_json);
        let Event::Run(report, error, _) = event else { return };
        let rank = |status: &u8| [0, 3, 1, 2, 4].iter().position(|known| known == status);
        (worst, batches) = (std::cmp::max_by_key(worst, exit_status(report, error), rank), batches + 1);
    };
    let options = WatchOptions { once: args.once, settle: args.settle };
    // A service that quietly fell back on a local file would file its input away as loaded.
    let url = db
        .ok_or_else(|| Error::Usage("watch has no default database; give --db or set XMLSTAGE_DB".to_owned()))
        .and_then(DbUrl::parse);
    let outcome = url.and_then(|url| {
        let reading = prepare(args.reading, args.guards.settings())?;
        watch::watch(&url, &reading, &args.folder, options, shutdown, &mut observe)
    });
    if outcome.is_err() || (options.once && batches == 0) {
        render::event(&Event::Run(&Report::default(), outcome.as_ref().err(), started.elapsed()), as_json);
    }
    outcome.err().map_or(if options.once { worst } else { 0 }, |error| exit_status(&Report::default(), Some(&error)))
}

fn exit_status(report: &Report, error: Option<&Error>) -> u8 {
    match error {
        Some(Error::Usage(_) | Error::SetUp(_) | Error::Internal { .. } | Error::Indivisible) => 2,
        Some(Error::Database(_) | Error::Disk(_)) => 4,
        Some(Error::Interrupted) => 130,
        Some(Error::Data(_) | Error::RefusedRow(_)) => 1,
        None if report.files.iter().any(|file| file.has_rule("feed")) => 2,
        None if report.files.iter().any(|file| file.status == Status::Failed) => 1,
        None if report.files.iter().any(|file| file.rejected_records > 0) => 3,
        None => 0,
    }
}
