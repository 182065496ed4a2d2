//! Turns the feed file and the flags of a run into settings.

mod choices;
mod duration;
mod file;
mod formats;
mod limit;
mod metadata;
mod paths;
mod preset;
mod settings;
mod tables;
mod toml_errors;
pub mod zone;

use std::path::PathBuf;

pub use choices::ChosenType;
pub use duration::parse_duration;
pub use file::FeedFile;
pub use limit::RowLimit;
pub use paths::AbsolutePath;
pub use preset::Preset;
use serde::{Deserialize, Serialize};
pub use settings::{Settings, StoredSettings};
pub use tables::{
    Changes, ColumnOptions, ColumnSpecs, DeleteMissing, Deletes, FormerCaseSection, FormerKeySection, Meta, Missing,
    ModeName, OneOrMany, PagesSection, TableSection,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Validate {
    /// Every violation of the XSD is a problem.
    #[default]
    Full,
    /// Only a value that its column cannot hold is a problem.
    Fit,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OnUnknown {
    /// Undeclared content is a problem.
    #[default]
    Error,
    /// Undeclared content goes to the _extra column, with a warning.
    Keep,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OnError {
    /// A file with a problem loads nothing.
    #[default]
    FailFile,
    /// A record with a problem is rejected, and the rest loads.
    RejectRecord,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Staging {
    /// Every element goes to a stg_ table.
    #[default]
    All,
    /// Only the rows that the feed's tables take are staged.
    Mapped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Unmapped {
    /// One warning names the paths of the unmapped values.
    #[default]
    Warn,
    /// Unmapped values are only counted.
    Ignore,
    /// The file fails.
    Error,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Repeats {
    /// A feed that replaces or upserts rows loads a new copy of an older file, since a snapshot may return to that state.
    #[default]
    Auto,
    /// Content that has been loaded is never loaded again.
    Skip,
}

/// The top-level keys of a feed, which are flags too. They are stored with each load.
#[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Keys {
    /// The feed's name in the database [default: that of the root element]
    #[arg(long, help_heading = "Tables")]
    pub name: Option<String>,
    /// A prefix for generated table names
    #[arg(long, help_heading = "Tables")]
    pub prefix: Option<String>,
    /// The PostgreSQL schema for a new feed's main tables
    #[arg(long, help_heading = "Tables", value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub db_schema: Option<String>,
    /// An XSD to validate by, and to derive tables from (repeatable)
    #[arg(long, help_heading = "Tables", value_name = "FILE")]
    pub xsd: Vec<PathBuf>,
    /// Use the xs:schema within each file as its XSD
    #[arg(long, help_heading = "Tables", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inline_xsd: Option<bool>,
    /// Enforce the whole XSD, or only that values fit their columns [default: full]
    #[arg(long, help_heading = "Validation", value_name = "HOW")]
    pub validate: Option<Validate>,
    /// What to do with undeclared content [default: error]
    #[arg(long, help_heading = "Validation", value_name = "WHAT")]
    pub on_unknown: Option<OnUnknown>,
    /// Whether a problem fails its file or rejects its record [default: fail-file]
    #[arg(long, help_heading = "Validation", value_name = "WHAT")]
    pub on_error: Option<OnError>,
    /// The element that reject-record rejects, such as /orders/order; join the paths for several roots with |
    #[arg(long, help_heading = "Validation", value_name = "PATH")]
    pub record: Option<String>,
    /// Load empty elements and attributes as NULL
    #[arg(long, help_heading = "Validation", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub empty_as_null: Option<bool>,
    /// A text that means NULL in any column that is not text, such as N/A (repeatable)
    #[arg(long, help_heading = "Validation", value_name = "TEXT", allow_hyphen_values = true)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub null_values: Vec<String>,
    /// Match elements by their local names alone
    #[arg(long, help_heading = "Validation", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub ignore_namespaces: Option<bool>,
    /// Read files in this encoding, whatever they declare
    #[arg(long, help_heading = "Input", value_name = "NAME")]
    pub encoding: Option<String>,
    /// A local file of entity declarations
    #[arg(long, help_heading = "Input", value_name = "FILE")]
    pub dtd: Option<PathBuf>,
    /// The zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, help_heading = "Validation", value_name = "ZONE", allow_hyphen_values = true)]
    pub timezone: Option<String>,
    /// Declare foreign keys on the main tables
    #[arg(long, help_heading = "Tables", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub foreign_keys: Option<bool>,
    /// Which rows are staged [default: all]
    #[arg(long, help_heading = "Tables", value_name = "WHAT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staging: Option<Staging>,
    /// A built-in feed
    #[arg(long, help_heading = "Tables", value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// The documents in an envelope, such as /Envelope/Body/* (repeatable)
    #[arg(long, help_heading = "Mapping", value_name = "PATH")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub payload: Vec<String>,
    /// An element whose text is XML, which is read as its children (repeatable)
    #[arg(long, help_heading = "Input", value_name = "PATH")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub embedded: Vec<String>,
    /// What to do about values that no table takes [default: warn]
    #[arg(long, help_heading = "Mapping", value_name = "WHAT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmapped: Option<Unmapped>,
    /// A subtree that may stay unmapped (repeatable)
    #[arg(long, help_heading = "Mapping", value_name = "PATH")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// Do not check paths against the XSD or the files
    #[arg(long, help_heading = "Mapping", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loose_paths: Option<bool>,
    /// Which files of a folder or an archive are read (repeatable)
    #[arg(long, help_heading = "Input", value_name = "GLOB")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// Read folders to any depth
    #[arg(long, help_heading = "Input", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recursive: Option<bool>,
    /// Make each member of an archive a load of its own
    #[arg(long, help_heading = "Input", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each_member: Option<bool>,
    /// A file may hold many documents, or records with no root
    #[arg(long, help_heading = "Input", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multi_document: Option<bool>,
    /// Repair stray characters, undeclared prefixes and a broken DOCTYPE, with warnings
    #[arg(long, help_heading = "Input", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<bool>,
    /// What to do with a copy of a file that has been loaded [default: auto]
    #[arg(long, help_heading = "Input", value_name = "WHAT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    /// With no XSD, infer tables and types from the files
    #[arg(long, help_heading = "Tables", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub infer: Option<bool>,
    /// Choose the type of a column, such as /orders/order/@total=double (repeatable)
    #[arg(long = "type", alias = "types", help_heading = "Tables", value_name = "PATH=TYPE")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    /// Make only this table, with a row for each match, such as line=//line (repeatable)
    #[arg(long, help_heading = "Tables", value_name = "NAME=PATH")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<String>,
    /// Store the line and archive member that each row came from
    #[arg(long, help_heading = "Tables", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<bool>,
    /// How long a load can be undone; 0s keeps no old values [default: 7d]
    #[arg(long, help_heading = "Tables", value_name = "TIME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_undo: Option<String>,
}

impl Keys {
    /// Takes each key that is not set here from `other`.
    fn or(self, other: Self) -> Self {
        Self {
            name: self.name.or(other.name),
            prefix: self.prefix.or(other.prefix),
            db_schema: self.db_schema.or(other.db_schema),
            xsd: if self.xsd.is_empty() { other.xsd } else { self.xsd },
            inline_xsd: self.inline_xsd.or(other.inline_xsd),
            validate: self.validate.or(other.validate),
            on_unknown: self.on_unknown.or(other.on_unknown),
            on_error: self.on_error.or(other.on_error),
            record: self.record.or(other.record),
            empty_as_null: self.empty_as_null.or(other.empty_as_null),
            null_values: if self.null_values.is_empty() { other.null_values } else { self.null_values },
            ignore_namespaces: self.ignore_namespaces.or(other.ignore_namespaces),
            encoding: self.encoding.or(other.encoding),
            dtd: self.dtd.or(other.dtd),
            timezone: self.timezone.or(other.timezone),
            foreign_keys: self.foreign_keys.or(other.foreign_keys),
            staging: self.staging.or(other.staging),
            preset: self.preset.or(other.preset),
            payload: if self.payload.is_empty() { other.payload } else { self.payload },
            embedded: if self.embedded.is_empty() { other.embedded } else { self.embedded },
            unmapped: self.unmapped.or(other.unmapped),
            ignore: if self.ignore.is_empty() { other.ignore } else { self.ignore },
            loose_paths: self.loose_paths.or(other.loose_paths),
            include: if self.include.is_empty() { other.include } else { self.include },
            recursive: self.recursive.or(other.recursive),
            each_member: self.each_member.or(other.each_member),
            multi_document: self.multi_document.or(other.multi_document),
            repair: self.repair.or(other.repair),
            repeats: self.repeats.or(other.repeats),
            infer: self.infer.or(other.infer),
            types: if self.types.is_empty() { other.types } else { self.types },
            rows: if self.rows.is_empty() { other.rows } else { self.rows },
            lineage: self.lineage.or(other.lineage),
            keep_undo: self.keep_undo.or(other.keep_undo),
        }
    }
}
