//! The flags of `peek`, `init`, `schema` and `replay`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::shared_args::{GuardFlags, LimitArgs, ReadArgs};
use crate::shape::feed::Keys;

/// The feed keys that have no effect on `peek`, and are hidden from its help.
const NOT_FOR_PEEK: [&str; 12] = [
    "preset",
    "rows",
    "db_schema",
    "foreign_keys",
    "staging",
    "lineage",
    "keep_undo",
    "repeats",
    "on_error",
    "record",
    "unmapped",
    "ignore",
];

#[derive(Debug, Args)]
#[command(mut_args(|arg| if NOT_FOR_PEEK.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }))]
pub struct PeekArgs {
    /// Files, folders, URLs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadArgs,
}

#[derive(Debug, Args)]
pub struct InitArgs {
    /// Sample files, folders, URLs, or - for standard input
    #[arg(required_unless_present = "preset", conflicts_with = "preset", value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The folder for feed.toml, and for the XSD unless --xsd or --infer is given
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Overwrite the files if they exist
    #[arg(long)]
    pub force: bool,
    /// Enable the proposed tables, instead of writing them as comments
    #[arg(long, conflicts_with = "preset")]
    pub propose: bool,
    #[command(flatten)]
    pub keys: Keys,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: LimitArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SchemaFormat {
    Sql,
    Mermaid,
    Dbt,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum DialectName {
    Sqlite,
    #[value(alias = "postgresql")]
    Postgres,
    #[value(alias = "mariadb")]
    Mysql,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TableChoice {
    Main,
    Staging,
    All,
}

#[derive(Debug, Args)]
pub struct SchemaArgs {
    /// Sample files or folders, which show the roots and, with no XSD, the structure
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// DDL, an ER diagram, or the sources.yml of a dbt project
    #[arg(long, default_value = "sql")]
    pub format: SchemaFormat,
    /// The engine to write DDL for [default: that of --db, or else sqlite]
    #[arg(long)]
    pub dialect: Option<DialectName>,
    /// Which tables to show [default: all for sql, otherwise main]
    #[arg(long, value_name = "WHICH")]
    pub tables: Option<TableChoice>,
    /// The root element, for an XSD that offers several (repeatable)
    #[arg(long, value_name = "NAME", conflicts_with = "inputs")]
    pub root: Vec<String>,
    #[command(flatten)]
    pub reading: ReadArgs,
}

#[derive(Debug, Args)]
pub struct ReplayArgs {
    /// The samples, with expected/ and perhaps feed.toml and setup.sql beside them
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Write the files in DIR/expected to match
    #[arg(long)]
    pub update: bool,
    #[command(flatten)]
    pub guards: GuardFlags,
    #[command(flatten)]
    pub reading: ReadArgs,
}
