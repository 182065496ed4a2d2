//! The commands and their flags.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand};

use super::shared_args::{GuardFlags, InputArgs, ReadArgs};
use super::status_args::StatusArgs;
use super::tool_args::{InitArgs, PeekArgs, ReplayArgs, SchemaArgs};
use crate::shape::feed::{Keys, parse_duration};

const EXIT_STATUSES: &str = "Exit status:
  0  Success
  1  A file has failed
  2  The usage, the feed file or the XSD is wrong
  3  The files are loaded, but some records were rejected
  4  The database, the disk or the network has failed, so trying again may help";

const FIRST_STEPS: [&str; 3] =
    ["load orders.xml --xsd orders.xsd", "load statements/ --preset camt", "convert dump.xml.gz --infer --out lake/"];

/// Formats example command lines, which are given without the program's name.
fn examples(commands: &[&str]) -> String {
    commands.iter().fold("Examples:".to_owned(), |text, command| format!("{text}\n  xmlstage {command}"))
}

/// The feed keys that do not apply to a sync, and are hidden from its help.
const XML_KEYS: [&str; 24] = [
    "db_schema",
    "inline_xsd",
    "embedded",
    "types",
    "rows",
    "lineage",
    "include",
    "recursive",
    "each_member",
    "multi_document",
    "repair",
    "infer",
    "preset",
    "payload",
    "unmapped",
    "ignore",
    "loose_paths",
    "xsd",
    "validate",
    "on_unknown",
    "record",
    "ignore_namespaces",
    "encoding",
    "dtd",
];

/// Loads vendor XML feeds into SQLite, PostgreSQL or MySQL: every value exactly, or a report of which one it did not.
#[derive(Debug, Parser)]
#[command(name = "xmlstage", version, disable_help_flag = true)]
#[command(after_help = format!("{EXIT_STATUSES}\n\n{}", examples(&FIRST_STEPS)))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// A SQLite path, postgres://… or mysql://… [default: xmlstage.db]
    #[arg(
        long,
        global = true,
        help_heading = "General",
        env = "XMLSTAGE_DB",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub db: Option<String>,
    /// Print one JSON object on stdout, on failure too
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,
    /// Show the SQL that is run, on stderr
    #[arg(long, short, global = true, help_heading = "General")]
    pub verbose: bool,
    /// Show only problems and warnings
    #[arg(long, short, global = true, help_heading = "General", conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print help; `xmlstage help COMMAND` explains each value too
    #[arg(long, short, global = true, help_heading = "General", action = ArgAction::HelpShort)]
    help: Option<bool>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Stage files, then merge them into the main tables
    #[command(after_help = examples(&["load statement.xml --xsd camt.053.xsd", "load dump.xml.gz --infer --db dump.db", "load drop/ --feed feed.toml --db postgres://etl@localhost/warehouse"]))]
    Load {
        #[command(flatten)]
        args: LoadArgs,
        /// Show what the load would change, and change nothing
        #[arg(long, help_heading = "Dry run")]
        dry_run: bool,
        /// How many changes to show
        #[arg(long, default_value_t = 100, value_name = "N", requires = "dry_run", help_heading = "Dry run")]
        limit: u32,
    },
    /// Stream files into the staging tables only
    #[command(after_help = examples(&["stage drop/ --feed feed.toml"]))]
    Stage(LoadArgs),
    /// Merge the staged loads, each with the settings that it was staged with
    #[command(after_help = examples(&["merge --db postgres://etl@localhost/warehouse", "merge --name orders"]))]
    Merge {
        /// Merge this feed only
        #[arg(long)]
        name: Option<String>,
        /// Write every problem to this CSV file, for the files' sender
        #[arg(long, value_name = "FILE")]
        problems: Option<PathBuf>,
    },
    /// Drop a staged load, and mark it failed
    #[command(after_help = examples(&["discard 7"]))]
    Discard {
        /// The load's id, as status shows it
        load: i64,
    },
    /// Show what a load changed, with old and new values
    #[command(after_help = examples(&["diff", "diff 7 --limit 20"]))]
    Diff {
        /// The load's id, as status shows it [default: the last]
        load: Option<i64>,
        /// How many changes to show
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: u32,
    },
    /// Revert a load
    #[command(after_help = examples(&["undo 7", "undo 7 --and-later", "undo 7 --replay"]))]
    Undo {
        /// The load's id, as status shows it
        load: i64,
        /// Revert the feed's later loads too
        #[arg(long)]
        and_later: bool,
        /// Revert the later loads too, then load their files again
        #[arg(long, conflicts_with = "and_later")]
        replay: bool,
        /// Overwrite what others have changed in the load's rows since
        #[arg(long)]
        force: bool,
    },
    /// Remove the tables that xmlstage made for a feed, and its loads from the ledger
    #[command(after_help = examples(&["drop orders --yes"]))]
    Drop {
        /// The feed's name, as status shows it
        feed: String,
        /// Go ahead; without this, the tables are only listed
        #[arg(long)]
        yes: bool,
    },
    /// Show the elements, types and sample values at the start of files, and write nothing
    #[command(after_help = examples(&["peek dump.xml.gz"]))]
    Peek(PeekArgs),
    /// Validate files, with no database
    #[command(after_help = examples(&["check statement.xml --xsd camt.053.xsd", "check drop/ --feed feed.toml --json"]))]
    Check {
        #[command(flatten)]
        input: InputArgs,
        #[command(flatten)]
        reading: ReadArgs,
    },
    /// Write the tables of files as Parquet, with no database
    #[command(after_help = examples(&["convert dump.xml.gz --infer --out lake/", "convert invoices/ --preset einvoice --out lake/ --force"]))]
    Convert {
        #[command(flatten)]
        input: InputArgs,
        #[command(flatten)]
        output: OutputArgs,
        /// Write every incoming row, without applying keys, versions and deletes
        #[arg(long)]
        as_delivered: bool,
        #[command(flatten)]
        guards: GuardFlags,
        #[command(flatten)]
        reading: ReadArgs,
    },
    /// Write a database's main tables as Parquet
    #[command(after_help = examples(&["export --db postgres://etl@localhost/warehouse --out lake/"]))]
    Export {
        #[command(flatten)]
        output: OutputArgs,
        /// Export only this feed's tables
        #[arg(long)]
        name: Option<String>,
    },
    /// Load the files that land in a folder, and move each to done/ or failed/
    #[command(after_help = examples(&["watch /srv/drop --feed feed.toml --db postgres://etl@localhost/warehouse", "watch s3://bank/drop --preset camt --db bank.db --once"]))]
    Watch(WatchArgs),
    /// Load SQL tables of another database, or keep two tables in sync
    #[command(after_help = examples(&["sync --feed feed.toml --source mysql://reader@localhost/erp --every 5m", "sync --feed feed.toml --source erp.db --two-way"]))]
    #[command(mut_args(|arg| if XML_KEYS.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }))]
    Sync(SyncArgs),
    /// Show the recent loads and the watermarks, or check the feeds' health
    #[command(after_help = examples(&["status --status failed --since 7d", "status --check --name orders --max-age 26h"]))]
    Status(StatusArgs),
    /// Show the rejected records and their reasons
    #[command(after_help = examples(&["rejects --load 7 --json", "rejects --load 7 --dismiss"]))]
    Rejects {
        /// Show only this load's rejected records
        #[arg(long, value_name = "ID")]
        load: Option<i64>,
        /// Close that load's rejects without loading them, as after a corrected file has arrived
        #[arg(long, requires = "load")]
        dismiss: bool,
        /// How many to show
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: u32,
    },
    /// Write a feed file, and an XSD if there is none, from sample files
    #[command(after_help = examples(&["init samples/ --out feed/", "init --preset camt --out feed/"]))]
    Init(InitArgs),
    /// Print a feed's tables as DDL, an ER diagram or dbt sources, with no database
    #[command(after_help = examples(&["schema --feed feed.toml --dialect postgres", "schema sample.xml --infer --format mermaid"]))]
    Schema(SchemaArgs),
    /// Load samples into a temporary database, and compare its tables with DIR/expected
    #[command(after_help = examples(&["replay samples/ --feed feed.toml --update"]))]
    Replay(ReplayArgs),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/xmlstage"]))]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = examples(&["man --out ~/.local/share/man/man1"]))]
    Man {
        /// Write it to this folder, with a page for each command
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct OutputArgs {
    /// The folder or bucket URL to write to, with a folder in it for each table
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Replace what xmlstage has written there before
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Args)]
pub struct LoadArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub flags: LoadFlags,
}

/// The flags of `load`, which the library parses without a command.
#[derive(Debug, Parser)]
#[command(name = "xmlstage", about = None, long_about = None, no_binary_name = true, disable_help_flag = true)]
pub struct LibraryFlags {
    #[command(flatten)]
    pub flags: LoadFlags,
}

#[derive(Debug, Args)]
pub struct LoadFlags {
    /// Load a file even if its content has been loaded before
    #[arg(long)]
    pub force: bool,
    /// Load only the records that an earlier load of each file rejected
    #[arg(long, conflicts_with = "force")]
    pub retry_rejects: bool,
    #[command(flatten)]
    pub guards: GuardFlags,
    /// Use this time or number in place of the stored watermarks
    #[arg(long, value_name = "MARK", allow_hyphen_values = true)]
    pub since: Option<String>,
    #[command(flatten)]
    pub reading: ReadArgs,
}

#[derive(Debug, Args)]
pub struct WatchArgs {
    /// The drop folder: a path, a bucket URL or sftp://…. The database must be named, by --db or XMLSTAGE_DB
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Drain the folder and exit
    #[arg(long)]
    pub once: bool,
    /// How long a file's size and modification time must stay unchanged before it is loaded
    #[arg(long, default_value = "5s", value_name = "TIME", value_parser = parse_duration)]
    pub settle: Duration,
    /// Run this shell command after each batch, with the batch's JSON report on its standard input
    #[arg(long, value_name = "COMMAND")]
    pub after: Option<String>,
    /// Append every problem to this CSV file, for the files' sender
    #[arg(long, value_name = "FILE")]
    pub problems: Option<PathBuf>,
    #[command(flatten)]
    pub guards: GuardFlags,
    #[command(flatten)]
    pub reading: ReadArgs,
}

#[derive(Debug, Args)]
pub struct SyncArgs {
    /// The feed file, whose tables have source_table or source_query
    #[arg(long, value_name = "FILE")]
    pub feed: PathBuf,
    /// The database to read: a SQLite path, postgres://… or mysql://…
    #[arg(long, env = "XMLSTAGE_SOURCE", hide_env_values = true, value_name = "URL")]
    pub source: String,
    /// Copy inserts, updates and deletes in both directions
    #[arg(long)]
    pub two_way: bool,
    /// Run again at this interval, such as 5m, until stopped
    #[arg(long, value_name = "TIME", value_parser = interval)]
    pub every: Option<Duration>,
    #[command(flatten)]
    pub guards: GuardFlags,
    /// Use this time or number in place of the stored watermarks, for this run
    #[arg(long, value_name = "MARK", allow_hyphen_values = true, conflicts_with = "every")]
    pub since: Option<String>,
    #[command(flatten)]
    pub keys: Keys,
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text)
        .and_then(|length| if length.is_zero() { Err("the interval must be longer than 0") } else { Ok(length) })
}
