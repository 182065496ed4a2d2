//! The groups of flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};

use crate::error::Result;
use crate::ingest::Reading;
use crate::limits::Limits;
use crate::read::input::{Input, expand_inputs};
use crate::shape::feed::{Keys, StoredSettings};

#[derive(Debug, Args)]
pub struct InputArgs {
    /// Files, folders, URLs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The file name that standard input is recorded under
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = "Input")]
    pub stdin_name: Option<String>,
    /// Write every problem to this CSV file, for the files' sender
    #[arg(long, value_name = "FILE", help_heading = "Validation")]
    pub problems: Option<PathBuf>,
}

impl InputArgs {
    pub fn files(&self, reading: &Reading) -> Result<Vec<Input>> {
        let mut selection = reading.options.selection.clone();
        selection.stdin_name.clone_from(&self.stdin_name);
        expand_inputs(&self.inputs, &selection)
    }
}

#[derive(Debug, Args)]
pub struct GuardFlags {
    /// Proceed even if a table would be emptied or halved, or max_deleted is exceeded
    #[arg(long)]
    pub allow_mass_delete: bool,
    /// Proceed even if a table's max_updated is exceeded
    #[arg(long)]
    pub allow_mass_update: bool,
}

impl GuardFlags {
    pub fn settings(self) -> StoredSettings {
        let Self { allow_mass_delete, allow_mass_update } = self;
        StoredSettings { allow_mass_delete, allow_mass_update, ..StoredSettings::default() }
    }
}

#[derive(Debug, Args)]
pub struct ReadArgs {
    /// A feed file; flags override its keys
    #[arg(long, help_heading = "Tables", value_name = "FILE")]
    pub feed: Option<PathBuf>,
    /// How many threads do the work [default: one for each core]
    #[arg(long, value_name = "N", value_parser = up_to(1024), help_heading = "Input")]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub keys: Keys,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: LimitArgs,
}

fn up_to(max: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=max)
}

#[derive(Debug, Args)]
pub struct LimitArgs {
    /// Levels of nesting
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth, value_parser = up_to(1_000_000))]
    max_depth: usize,
    /// MiB in one value
    #[arg(long, value_name = "N", default_value_t = Limits::default().value_mib, value_parser = up_to(512))]
    max_value_mib: usize,
    /// MiB that entities may add, beyond five times the file
    #[arg(long, value_name = "N", default_value_t = Limits::default().entity_mib, value_parser = up_to(512))]
    #[arg(hide_short_help = true)]
    max_entity_mib: usize,
    /// Tables in a feed
    #[arg(long, value_name = "N", default_value_t = Limits::default().tables, value_parser = up_to(20_000))]
    max_tables: usize,
    /// Columns for one element type
    #[arg(long, value_name = "N", default_value_t = Limits::default().columns, value_parser = up_to(5000))]
    #[arg(hide_short_help = true)]
    max_columns: usize,
    /// MiB that one expression may hold
    #[arg(long, value_name = "N", default_value_t = Limits::default().expression_mib, value_parser = up_to(1024))]
    #[arg(hide_short_help = true)]
    max_expression_mib: usize,
    /// Millions of nodes that slow searches may look at
    #[arg(long, value_name = "N", default_value_t = Limits::default().million_visits, value_parser = up_to(1_000_000))]
    #[arg(hide_short_help = true)]
    max_million_visits: usize,
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        Self {
            depth: args.max_depth,
            value_mib: args.max_value_mib,
            entity_mib: args.max_entity_mib,
            tables: args.max_tables,
            columns: args.max_columns,
            expression_mib: args.max_expression_mib,
            million_visits: args.max_million_visits,
        }
    }
}
