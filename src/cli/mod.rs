//! The command line: parses the arguments, runs a command, prints its result and returns the exit status.

mod args;
mod changes;
mod format;
mod invocation;
mod log;
mod peek;
mod problems_file;
mod render;
mod shared_args;
mod signals;
mod status_args;
mod terminal;
mod tool_args;
mod tools;
mod watch;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use args::{Cli, Command, LibraryFlags, LoadArgs, LoadFlags, SyncArgs};
use clap::Parser;
use invocation::Invocation;
use log::LogStyle;
use problems_file::ProblemsFile;
use shared_args::{InputArgs, ReadArgs};
use status_args::LibraryStatusFlags;

use crate::command::convert::{self, ConvertOptions};
use crate::command::service::Shutdown;
use crate::command::sync::SyncJob;
use crate::command::{StatusQuery, Undone};
use crate::destination::database::{LoadOptions, Loader};
use crate::destination::parquet::RowState;
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::location::Location;
use crate::read::input::Input;
use crate::shape::feed::{Settings, StoredSettings};
use crate::sql::engine::DbUrl;
use crate::store::journal::UndoOptions;
use crate::workers::Threads;
use crate::{command, progress};

/// Runs the `xmlstage` program and returns its exit status. This is not part of the library's public interface.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let status = match Cli::try_parse_from(&arguments) {
        Ok(cli) => command::on_dedicated_thread(|| run(cli, &Invocation::new(&arguments))).unwrap_or(4),
        Err(usage) => render::usage(&usage, arguments.iter().any(|argument| argument == "--json")),
    };
    if let Some(cause) = terminal::stdout_error() {
        terminal::print_stderr(&format!("error: cannot write to standard output: {cause}"));
        return 4;
    }
    status
}

fn run(cli: Cli, invocation: &Invocation) -> u8 {
    let is_service = matches!(cli.command, Command::Watch(_) | Command::Sync(SyncArgs { every: Some(_), .. }));
    let shutdown = Arc::new(Shutdown::default());
    let style = match (is_service, cli.json) {
        (false, _) => LogStyle::Plain,
        (true, false) => LogStyle::Timed,
        (true, true) => LogStyle::JsonLines,
    };
    log::start(style, cli.verbose);
    if cli.quiet {
        terminal::set_quiet();
    } else if !is_service && !cli.verbose {
        progress::show();
    }
    signals::handle(is_service.then(|| shutdown.clone()), cli.json);
    let as_json = cli.json;
    let started = Instant::now();
    let mut report = Report::default();
    let error = match dispatch(cli, invocation, &shutdown, started, &mut report) {
        Ok(Some(status)) => return status,
        outcome => outcome.err(),
    };
    render::report(&report, error.as_ref(), started.elapsed(), as_json);
    if error.is_none() {
        render::infer_hint(&report, invocation);
    }
    exit_status(&report, error.as_ref())
}

/// Runs the command. Returns the exit status if the command has printed its own result, and `None` if `report` is
/// still to be printed.
fn dispatch(
    cli: Cli,
    invocation: &Invocation,
    shutdown: &Shutdown,
    started: Instant,
    report: &mut Report,
) -> Result<Option<u8>> {
    let url = || DbUrl::parse(cli.db.as_deref().unwrap_or("xmlstage.db"));
    let status = match cli.command {
        Command::Load { args, dry_run, limit } => {
            let kind = if dry_run { LoadCommand::DryRun { limit } } else { LoadCommand::Load };
            load(&url()?, args, kind, report)?;
            None
        }
        Command::Stage(args) => {
            load(&url()?, args, LoadCommand::Stage, report)?;
            None
        }
        Command::Diff { load, limit } => Some(changes::diff(&command::diff(&url()?, load, limit)?, cli.json)),
        Command::Undo { load, replay: true, force, .. } => {
            let mut undone = Undone::default();
            let error = command::undo_and_replay(&url()?, load, force, &mut undone, report).err();
            changes::replayed(&undone, report, error.as_ref(), started.elapsed(), cli.json);
            Some(exit_status(report, error.as_ref()))
        }
        Command::Undo { load, and_later, force, .. } => {
            Some(changes::undone(&command::undo(&url()?, load, UndoOptions { and_later, force })?, cli.json))
        }
        Command::Drop { feed, yes } => Some(changes::dropped(&command::drop_feed(&url()?, &feed, yes)?, cli.json)),
        Command::Merge { name, problems } => {
            let url = url()?;
            with_problems(problems.as_deref(), Some(&url), report, |report| {
                command::merge_all(&url, name.as_deref(), report)
            })?;
            None
        }
        Command::Discard { load } => {
            command::discard(&url()?, load, report)?;
            Some(render::discarded(report, started.elapsed(), cli.json))
        }
        Command::Check { input, reading } => {
            let reading = prepare(reading, StoredSettings::default())?;
            with_files(&input, &reading, None, report, |files, report| command::check(&reading, files, report))?;
            None
        }
        Command::Convert { input, output, as_delivered, guards, reading } => {
            let reading = prepare(reading, guards.settings())?;
            let state = if as_delivered { RowState::AsDelivered } else { RowState::Merged };
            let out = Location::parse(&output.out)?;
            let options = ConvertOptions { out: &out, force: output.force, state };
            with_files(&input, &reading, None, report, |files, report| {
                convert::convert(&reading, files, &options, report)
            })?;
            render::converted(report, &out, started.elapsed(), cli.json);
            Some(exit_status(report, None))
        }
        Command::Export { output, name } => {
            let out = Location::parse(&output.out)?;
            command::export(&url()?, name.as_deref(), &out, output.force, report)?;
            render::converted(report, &out, started.elapsed(), cli.json);
            Some(0)
        }
        Command::Watch(args) => Some(watch::run(cli.db.as_deref(), args, shutdown, cli.json)),
        Command::Sync(args) => {
            let is_service = args.every.is_some();
            sync(&url()?, args, shutdown, cli.json, report)?;
            is_service.then_some(0)
        }
        Command::Status(args) => Some(render::overview(&command::overview(&url()?, &args.into())?, cli.json)),
        Command::Rejects { load: Some(load), dismiss: true, .. } => {
            Some(render::dismissed(command::dismiss_rejects(&url()?, load)?, cli.json))
        }
        Command::Rejects { load, limit, .. } => {
            let (rejects, count) = command::open_rejects(&url()?, load, limit as usize)?;
            Some(render::rejects(&rejects, count, cli.json))
        }
        Command::Peek(args) => Some(peek::run(args, invocation, cli.json)?),
        Command::Init(args) => Some(tools::init(args, cli.json)?),
        Command::Schema(args) => Some(tools::schema(args, cli.db.as_deref(), cli.json)?),
        Command::Replay(args) => Some(tools::replay(args, cli.json)?),
        Command::Completions { shell } => Some(tools::completions(shell)),
        Command::Man { out } => Some(tools::man(out.as_deref())?),
    };
    Ok(status)
}

fn prepare(args: ReadArgs, flags: StoredSettings) -> Result<Reading> {
    let settings = Settings::new(args.feed.as_deref(), StoredSettings { keys: args.keys, ..flags })?;
    let threads = args.threads.map_or_else(Threads::per_core, Threads::new);
    Ok(Reading::new(settings, args.limits.into())?.with_threads(threads))
}

/// The commands that share the flags of `load`.
#[derive(Clone, Copy, PartialEq)]
enum LoadCommand {
    Stage,
    Load,
    DryRun { limit: u32 },
}

/// The returned options have `merge` set.
fn prepare_load(flags: LoadFlags) -> Result<(Reading, LoadOptions)> {
    let LoadFlags { force, retry_rejects, guards, since, reading } = flags;
    let mut reading = prepare(reading, StoredSettings { since, ..guards.settings() })?;
    if retry_rejects {
        reading.settings.reject_records();
    }
    Ok((reading, LoadOptions { merge: true, force, retry_rejects, ..LoadOptions::default() }))
}

/// Parses the flags of `load` for the library.
pub fn parse_flags(flags: Vec<OsString>) -> Result<(Reading, LoadOptions)> {
    let parsed = LibraryFlags::try_parse_from(flags).map_err(|usage| Error::Usage(render::usage_reason(&usage)))?;
    prepare_load(parsed.flags)
}

/// Parses the flags of `status` for the library.
pub fn parse_status_flags(flags: Vec<OsString>) -> Result<StatusQuery> {
    let parsed =
        LibraryStatusFlags::try_parse_from(flags).map_err(|usage| Error::Usage(render::usage_reason(&usage)))?;
    Ok(parsed.flags.into())
}

fn load(url: &DbUrl, args: LoadArgs, kind: LoadCommand, report: &mut Report) -> Result<()> {
    let (reading, options) = prepare_load(args.flags)?;
    let options = LoadOptions { merge: kind != LoadCommand::Stage, ..options };
    with_files(&args.input, &reading, Some(url), report, |files, report| match kind {
        LoadCommand::DryRun { limit } => command::dry_run(url, &reading, files, options, limit, report),
        LoadCommand::Stage | LoadCommand::Load => Loader::connect(url, &reading, options)?.run(files, report),
    })
}

/// Runs `work` on the inputs' files, and writes the problems that it has found if the flags ask for that.
fn with_files(
    input: &InputArgs,
    reading: &Reading,
    database: Option<&DbUrl>,
    report: &mut Report,
    work: impl FnOnce(&[Input], &mut Report) -> Result<()>,
) -> Result<()> {
    let files = input.files(reading)?;
    with_problems(input.problems.as_deref(), database, report, |report| work(&files, report))
}

fn with_problems(
    path: Option<&Path>,
    database: Option<&DbUrl>,
    report: &mut Report,
    work: impl FnOnce(&mut Report) -> Result<()>,
) -> Result<()> {
    let problems = path.map(|path| ProblemsFile::create(path, database, false)).transpose()?;
    let outcome = work(report);
    outcome.and(problems.map_or(Ok(()), |mut problems| problems.add(report)))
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
