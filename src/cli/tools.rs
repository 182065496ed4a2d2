//! The commands that use none of the user's databases. Each function returns the exit status.

use std::path::Path;
use std::time::Instant;

use clap::CommandFactory;
use serde_json::json;

use super::args::Cli;
use super::format::counted;
use super::tool_args::{DialectName, InitArgs, ReplayArgs, SchemaArgs, SchemaFormat, TableChoice};
use super::{exit_status, prepare, render, terminal};
use crate::command::init::{self, InitOptions};
use crate::command::schema::DbtSource;
use crate::command::{replay, schema};
use crate::error::{Error, Result};
use crate::ingest::Report;
use crate::problem::Problem;
use crate::shape::feed::StoredSettings;
use crate::sql::engine::{DbUrl, Engine, MYSQL, Postgres, Sqlite};

pub fn init(args: InitArgs, as_json: bool) -> Result<u8> {
    let started = Instant::now();
    let mut report = Report::default();
    let options = InitOptions {
        out: &args.out,
        overwrites: args.force,
        enables_proposals: args.propose,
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
        terminal::print_json(&json!({ "files": report.files, "tables": {}, "written": written }));
    } else if written.is_empty() {
        render::report(&report, None, started.elapsed(), false);
        terminal::print_stderr("error: nothing was written, since a feed must load its samples");
    } else {
        written.iter().for_each(|path| terminal::print_unless_quiet(&format!("wrote {path}")));
    }
    Ok(if written.is_empty() { exit_status(&report, None) } else { 0 })
}

/// With no `--dialect`, the dialect is that of `db`.
pub fn schema(args: SchemaArgs, db: Option<&str>, as_json: bool) -> Result<u8> {
    let reading = prepare(args.reading, StoredSettings::default())?;
    let db_schema = reading.settings.keys().db_schema.clone();
    let url = db.filter(|_| args.dialect.is_none()).map(DbUrl::parse).transpose()?;
    let named_engine: Option<&'static dyn Engine> = match args.dialect {
        Some(DialectName::Sqlite) => Some(&Sqlite),
        Some(DialectName::Postgres) => Some(&Postgres),
        Some(DialectName::Mysql) => Some(&MYSQL),
        None => url.map(|url| url.engine()).or(db_schema.as_ref().map(|_| &Postgres as &dyn Engine)),
    };
    let engine = named_engine.unwrap_or(&Sqlite);
    let mut layout = schema::layout(&reading, &args.inputs, &args.root)?;
    layout.set_schema(db_schema.filter(|_| engine.capabilities().has_schemas));
    let wanted =
        args.tables.unwrap_or(if args.format == SchemaFormat::Sql { TableChoice::All } else { TableChoice::Main });
    let mut tables =
        if wanted == TableChoice::Staging { Vec::new() } else { schema::main_tables(&mut layout, &reading)? };
    if wanted != TableChoice::Main {
        tables.extend(schema::staging_tables(&layout, engine));
    }
    let text = match args.format {
        SchemaFormat::Sql => schema::sql(&tables, engine),
        SchemaFormat::Mermaid => schema::mermaid(&tables),
        SchemaFormat::Dbt => {
            let default_schema = named_engine.and_then(|engine| engine.capabilities().default_schema);
            let feeds = &schema::feed_names(&layout, &reading)?;
            schema::dbt_sources(&tables, &DbtSource { feeds, engine, default_schema })
        }
    };
    if as_json {
        terminal::print_json(&json!({ "schema": text }))
    } else {
        text.lines().for_each(terminal::print)
    }
    Ok(0)
}

pub fn replay(mut args: ReplayArgs, as_json: bool) -> Result<u8> {
    args.reading.feed = args.reading.feed.or(Some(args.folder.join("feed.toml")).filter(|path| path.exists()));
    let replayed = replay::replay(&prepare(args.reading, args.guards.settings())?, &args.folder, args.update)?;
    let samples = counted(replayed.samples as u64, "sample");
    let differing = counted(replayed.differences.len() as u64, "file");
    if as_json {
        terminal::print_json(&replayed);
    } else if args.update {
        for file in replayed.differences.iter().map(|difference| &difference.file) {
            let action = if Path::new(file).exists() { "updated" } else { "removed" };
            terminal::print_unless_quiet(&format!("{action} {file}"));
        }
        terminal::print_unless_quiet(&format!("{samples} replayed, {differing} updated"));
    } else if replayed.differences.is_empty() {
        let expected = counted(replayed.expected.len() as u64, "file");
        terminal::print_unless_quiet(&format!("{samples} replayed, {expected} as expected"));
    } else {
        for difference in &replayed.differences {
            terminal::print(&format!("{}:", difference.file));
            difference.diff.lines().for_each(terminal::print_diff);
        }
        terminal::print(&format!("{samples} replayed, {differing} not as expected; --update accepts the changes"));
    }
    Ok(u8::from(!replayed.differences.is_empty() && !args.update))
}

pub fn completions(shell: clap_complete::Shell) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "xmlstage", &mut script);
    terminal::print_raw(&script);
    0
}

/// Prints the main man page, or writes it and a page for each command to `folder`.
pub fn man(folder: Option<&Path>) -> Result<u8> {
    let command = Cli::command().disable_help_subcommand(true);
    let mut page = Vec::new();
    let result = match folder {
        Some(folder) => std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder)),
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    terminal::print_raw(&page);
    result.map(|()| 0).map_err(|cause| Error::Disk(format!("cannot write the manual: {cause}")))
}
