//! The commands that touch none of the user's databases. Each returns its exit status.

use std::path::Path;
use std::time::Instant;

use clap::CommandFactory;
use serde_json::json;

use super::args::Cli;
use super::tool_args::{DialectName, Format, InitArgs, ReplayArgs, SchemaArgs, Tables};
use super::{exit_status, prepare, render, terminal};
use crate::command::init::{self, InitOptions};
use crate::command::{replay, schema};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::problem::Problem;
use crate::shape::feed::StoredSettings;
use crate::sql::engine::{DbUrl, Engine, MYSQL, Postgres, Sqlite};

pub fn init(args: InitArgs, as_json: bool) -> Result<u8> {
    let (started, mut report) = (Instant::now(), Report::default());
    let options = InitOptions {
        out: &args.out,
        overwrites: args.force,
        takes_proposals: args.propose,
        limits: args.limits.into(),
    };
    let written = init::init(args.keys, &args.inputs, &options, &mut report)?;
    if !written.is_empty() {
        for file in &report.files {
            let left_out = |problem: &Problem| format!("{}; the sample is left out", problem.describe(&file.path));
            let warnings = file.warnings.iter().map(|warning| warning.describe(&file.path));
            warnings.chain(file.problems.listed.first().map(left_out)).for_each(|text| tracing::warn!("{text}"));
        }
    }
    let written: Vec<String> = written.iter().map(|path| path.to_string_lossy().into_owned()).collect();
    if as_json {
        terminal::say_json(&json!({ "files": report.files, "tables": {}, "written": written }));
    } else if written.is_empty() {
        render::report(&report, None, started.elapsed(), false);
        terminal::note("error: nothing was written, since a feed must load its samples");
    } else {
        written.iter().for_each(|path| terminal::tell(&format!("wrote {path}")));
    }
    Ok(if written.is_empty() { exit_status(&report, None) } else { 0 })
}

/// With no `--dialect`, that of `db` is meant.
pub fn schema(args: SchemaArgs, db: Option<&str>, as_json: bool) -> Result<u8> {
    let engine: &'static dyn Engine = match args.dialect {
        Some(DialectName::Sqlite) => &Sqlite,
        Some(DialectName::Postgres) => &Postgres,
        Some(DialectName::Mysql) => &MYSQL,
        None => db.map(DbUrl::parse).transpose()?.map_or(&Sqlite, |url| url.engine()),
    };
    let reading = prepare(args.reading, StoredSettings::default())?;
    let mut layout = schema::layout(&reading, &args.inputs, args.root.as_deref())?;
    let wanted = args.tables.unwrap_or(if args.format == Format::Sql { Tables::All } else { Tables::Main });
    let mut tables = if wanted == Tables::Main { Vec::new() } else { schema::staging_tables(&layout, engine) };
    if wanted != Tables::Staging {
        tables.extend(schema::main_tables(&mut layout, &reading)?);
    }
    let text = if args.format == Format::Sql { schema::sql(&tables, engine) } else { schema::mermaid(&tables) };
    if as_json {
        terminal::say_json(&json!({ "schema": text }))
    } else {
        text.lines().for_each(terminal::say)
    }
    Ok(0)
}

pub fn replay(mut args: ReplayArgs, as_json: bool) -> Result<u8> {
    args.reading.feed = args.reading.feed.or(Some(args.folder.join("feed.toml")).filter(|path| path.exists()));
    let flags = StoredSettings {
        allow_mass_delete: args.allow_mass_delete,
        allow_mass_update: args.allow_mass_update,
        ..StoredSettings::default()
    };
    let replayed = replay::replay(&prepare(args.reading, flags)?, &args.folder, args.update)?;
    let (differing, samples) = (replayed.differences.len() as u64, render::counted(replayed.samples as u64, "sample"));
    if as_json {
        terminal::say_json(&replayed);
    } else if args.update {
        for file in replayed.differences.iter().map(|difference| &difference.file) {
            terminal::tell(&format!("{} {file}", if Path::new(file).exists() { "updated" } else { "removed" }));
        }
        terminal::tell(&format!("{samples} replayed, {} updated", render::counted(differing, "file")));
    } else if differing == 0 {
        terminal::tell(&format!(
            "{samples} replayed, {} as expected",
            render::counted(replayed.expected.len() as u64, "file")
        ));
    } else {
        for difference in &replayed.differences {
            terminal::say(&format!("{}:", difference.file));
            difference.diff.lines().for_each(terminal::say_diff);
        }
        terminal::say(&format!(
            "{samples} replayed, {} not as expected; --update accepts the changes",
            render::counted(differing, "file")
        ));
    }
    Ok(u8::from(differing > 0 && !args.update))
}

pub fn completions(shell: clap_complete::Shell) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "xmlstage", &mut script);
    terminal::say_own(&script);
    0
}

/// Prints the main page, or writes that and one for each command to a folder.
pub fn man(folder: Option<&Path>) -> Result<u8> {
    let (command, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    let made = match folder {
        Some(folder) => std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder)),
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    terminal::say_own(&page);
    made.map(|()| 0).map_err(|cause| Error::Disk(format!("cannot write the manual: {cause}")))
}
