//! The checked settings of a run: the keys of the feed file, overridden by the flags.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::choices::rows_file;
use super::preset::PRESET_HAS_TABLES;
use super::{
    AbsolutePath, ChosenType, FeedFile, Keys, ModeName, OnError, OnUnknown, Repeats, Staging, TableSection, Unmapped,
    Validate, parse_duration, zone,
};
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::read::infer::{InferenceRules, RowsInProse};
use crate::read::validate::ValidationRules;
use crate::read::xml::{HostPath, PayloadStep};
use crate::shape::layout::{MAX_NAME_BYTES, is_bookkeeping_table};
use crate::shape::xpath::PathPattern;
use crate::value::NullValues;

const MAX_PREFIX_BYTES: usize = 30;
const DEFAULT_KEEP_UNDO: Duration = Duration::from_secs(7 * 24 * 3600);

/// What a load stores of its run, so that it can be merged later with no file and no flag.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredSettings {
    pub keys: Keys,
    pub feed_path: String,
    pub feed_text: String,
    pub allow_mass_delete: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_mass_update: bool,
    /// Overrides the watermarks.
    pub since: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub stored: StoredSettings,
    pub file: FeedFile,
    pub validate: Validate,
    pub on_unknown: OnUnknown,
    /// The sorted paths, in local names, of the records that are rejected for a problem; none under `fail-file`.
    /// A sync has one empty path, since each row is a record.
    pub reject_record_paths: Vec<String>,
    pub empty_as_null: bool,
    pub null_values: NullValues,
    pub ignore_namespaces: bool,
    pub foreign_keys: bool,
    pub staging: Staging,
    pub zone: TimeZone,
    pub payload: Vec<Vec<PayloadStep>>,
    pub embedded: Vec<HostPath>,
    pub unmapped: Unmapped,
    pub ignored: Vec<AbsolutePath>,
    pub chosen_types: Vec<ChosenType>,
    pub has_loose_paths: bool,
    pub has_lineage: bool,
    pub keep_undo: Duration,
    /// The settings come from the ledger, so they must be accepted even where this release refuses a new feed.
    pub is_stored: bool,
}

impl Settings {
    pub fn new(feed: Option<&Path>, flags: StoredSettings) -> Result<Self> {
        Self::of_file(feed.map(FeedFile::read).transpose()?.unwrap_or_default(), flags)
    }

    pub fn of_file(mut file: FeedFile, mut flags: StoredSettings) -> Result<Self> {
        flags.keys = flags.keys.or(file.keys());
        if let Some(preset) = flags.keys.preset {
            if let Some((title, _)) = file.tables().first() {
                return Err(file.error(title.span(), PRESET_HAS_TABLES));
            }
            file = preset.file()?;
            // The user's `ignore` adds to the preset's.
            flags.keys.ignore.extend(file.keys().ignore);
            flags.keys = flags.keys.or(file.keys());
        }
        if !flags.keys.rows.is_empty() {
            if !file.tables().is_empty() {
                return Err(Error::Usage(format!("--rows: {} has tables of its own", file.path)));
            }
            file = rows_file(&flags.keys.rows, &file)?;
            flags.keys.staging.get_or_insert(Staging::Mapped);
        }
        super::formats::check(&file)?;
        let stored = StoredSettings { feed_path: file.path.clone(), feed_text: file.text.clone(), ..flags };
        let settings = Self::check(stored, file)?;
        let timezone = settings.keys().timezone.as_ref();
        if let Some(warning) = timezone.and_then(|name| zone::posix_sign_warning(name, &settings.zone)) {
            tracing::warn!("{warning}");
        }
        Ok(settings)
    }

    pub fn from_json(json: &str) -> Result<Self> {
        let stored: StoredSettings = serde_json::from_str(json)
            .map_err(|cause| Error::damaged_ledger(format_args!("a stored feed cannot be read: {cause}")))?;
        Ok(Self { is_stored: true, ..Self::from_stored(stored)? })
    }

    pub fn from_stored(stored: StoredSettings) -> Result<Self> {
        let file = FeedFile::parse(stored.feed_path.clone(), stored.feed_text.clone())?;
        Self::check(stored, file)
    }

    pub fn to_json(&self) -> Result<String> {
        // JSON cannot hold a path that is not UTF-8, and a merge opens none of these files.
        let lossy = |path: &mut PathBuf| *path = path.to_string_lossy().into_owned().into();
        let mut stored = self.stored.clone();
        stored.keys.xsd.iter_mut().chain(&mut stored.keys.dtd).for_each(lossy);
        serde_json::to_string(&stored).map_err(|cause| Error::internal(cause))
    }

    pub fn keys(&self) -> &Keys {
        &self.stored.keys
    }

    pub fn has_tables(&self) -> bool {
        !self.file.tables().is_empty()
    }

    /// Whether files are validated by an XSD, their own included.
    pub fn has_xsd(&self) -> bool {
        !self.keys().xsd.is_empty() || self.has_inline_xsd()
    }

    pub fn has_inline_xsd(&self) -> bool {
        self.keys().inline_xsd == Some(true)
    }

    /// Whether the feed's tables come from `rows`.
    pub fn has_rows(&self) -> bool {
        !self.keys().rows.is_empty()
    }

    /// Whether xmlstage chooses every column, as it does in the default tables and in those of `rows`.
    pub fn generates_columns(&self) -> bool {
        !self.has_tables() || self.has_rows()
    }

    /// Whether anything depends on the element types and columns that the XSD or the files have.
    pub fn needs_layout(&self) -> bool {
        !self.has_loose_paths || self.staging == Staging::All
    }

    /// Whether folds and types come from what the files show.
    pub fn infers(&self) -> bool {
        self.keys().infer == Some(true) && !self.has_xsd()
    }

    /// The patterns of the elements that the feed's tables take.
    pub fn row_patterns(&self) -> Vec<PathPattern> {
        self.file.tables().values().flat_map(|section| self.file.row_patterns(section)).collect()
    }

    pub fn inference_rules(&self) -> InferenceRules {
        let named = || self.row_patterns().into_iter().filter_map(|mut pattern| pattern.0.pop()?.test.local).collect();
        let rules = InferenceRules {
            ignore_namespaces: self.ignore_namespaces,
            empty_as_null: self.empty_as_null,
            null_values: self.null_values.clone(),
            folds: self.infers() || self.has_rows(),
            has_types: self.infers(),
            tells_places_apart: true,
            has_local_times: self.keys().timezone.is_none(),
            keeps_lists: self.infers() && !self.has_rows(),
            rows_in_prose: if self.has_rows() { RowsInProse::Named(named()) } else { RowsInProse::WithTables },
        };
        if self.generates_columns() { rules } else { rules.for_written_tables() }
    }

    pub fn validation_rules(&self) -> ValidationRules {
        ValidationRules {
            is_strict: self.validate == Validate::Full,
            keeps_unknown: self.on_unknown == OnUnknown::Keep,
            empty_as_null: self.empty_as_null,
            ignore_namespaces: self.ignore_namespaces,
            null_values: self.null_values.clone(),
            has_written_plan: self.has_tables(),
            zone: self.zone.clone(),
        }
    }

    /// Whether a file may undo what a later one did, so that loading it again can be right.
    pub fn takes_snapshots(&self) -> bool {
        let overwrites =
            |table: &TableSection| matches!(table.mode_name(), ModeName::Replace | ModeName::Upsert | ModeName::Scd2);
        self.keys().repeats != Some(Repeats::Skip) && self.file.tables().values().any(overwrites)
    }

    /// Whether the order in which files are loaded can change the rows, other than their ids.
    pub fn depends_on_order(&self) -> bool {
        let tables = self.file.tables();
        tables.values().any(|table| {
            let overwrites = match table.mode_name() {
                // Of two deliveries for one moment, the later wins.
                ModeName::Replace | ModeName::Scd2 => true,
                ModeName::Upsert => table.version.is_none(),
                ModeName::Append | ModeName::Dimension => false,
            };
            let mut lookups = table.listed_columns().filter_map(|(_, column)| column.get_ref().0.lookup.as_deref());
            overwrites
                || table.watermark.is_some()
                || table.delete_missing.is_some()
                || table.deletes.is_some()
                || table.partial.is_some()
                || table.history.as_ref().is_some_and(|history| *history.get_ref())
                || lookups.any(|name| tables.contains_key(name))
        })
    }

    /// Whether no table has a setting that requires each load to be merged separately.
    pub fn may_merge_in_groups(&self) -> bool {
        self.file.tables().values().all(|table| {
            let is_limited = table.max_deleted.is_some() || table.max_updated.is_some();
            !matches!(table.mode_name(), ModeName::Replace | ModeName::Scd2)
                && table.partial.is_none()
                && !is_limited
                && table.delete_missing.is_none()
                && table.partitions.is_none()
                && table.chunk_rows.is_none()
        })
    }

    /// Whether a row, or a problem that is found only in mapped rows, may name the archive member that it is from.
    pub fn needs_members(&self) -> bool {
        self.has_lineage || self.has_tables()
    }

    /// Whether a file would give different rows under the `other` settings, as far as the feed and the flags tell.
    pub fn maps_differently(&self, other: &Self) -> bool {
        self.mapping() != other.mapping()
    }

    /// Everything that affects the rows, without the feed file's formatting and comments.
    fn mapping(&self) -> impl PartialEq {
        let keys = self.keys();
        let mut file: toml::Table = self.file.text.parse().unwrap_or_default();
        file.retain(|key, _| matches!(key, "tables" | "namespaces"));
        let sections = file.get_mut("tables").and_then(toml::Value::as_table_mut).into_iter().flatten();
        for section in sections.filter_map(|(_, section)| section.as_table_mut()) {
            section.retain(|key, _| {
                !matches!(key, "max_deleted" | "max_updated" | "partitions" | "chunk_rows" | "former_key")
            });
        }
        let schemas: Vec<_> = keys.xsd.iter().map(|path| path.file_name()).collect();
        let switches =
            [self.empty_as_null, self.ignore_namespaces, self.has_lineage, self.infers(), self.has_inline_xsd()];
        (
            file,
            schemas,
            switches,
            self.on_unknown,
            &keys.prefix,
            &keys.timezone,
            &keys.encoding,
            &keys.payload,
            &keys.types,
            &keys.null_values,
            &keys.embedded,
        )
    }

    /// A dry run reads its changes from the journal, and has no use for staged elements that no table takes.
    pub fn for_dry_run(&self) -> Self {
        let mut settings = Self { keep_undo: DEFAULT_KEEP_UNDO, ..self.clone() };
        settings.stored.keys.keep_undo = None;
        if settings.has_tables() {
            settings.stage_only_mapped_rows();
        }
        settings
    }

    pub fn stage_only_mapped_rows(&mut self) {
        self.staging = Staging::Mapped;
        self.stored.keys.staging = Some(Staging::Mapped);
    }

    /// Whether a merge needs the keys of rejected records, so that a retry respects later files.
    pub fn tracks_rejects(&self) -> bool {
        self.file.tables().values().any(|table| table.key.is_some() || table.watermark.is_some())
    }

    /// An error in a top-level key, located in the feed file unless a flag set the key.
    pub fn error(&self, key: &str, reason: impl Display) -> Error {
        let value_in = |keys: &Keys| serde_json::to_value(keys).ok().and_then(|keys| keys.get(key).cloned());
        let is_from_file = value_in(&self.file.keys()) == value_in(self.keys());
        match self.file.span_of(key) {
            Some(span) if is_from_file => self.file.error(span, format!("{key}: {reason}")),
            _ if key == "types" => Error::Usage(format!("--type: {reason}")),
            _ => Error::Usage(format!("--{}: {reason}", key.replace('_', "-"))),
        }
    }

    /// The local names in each path of `record`.
    pub fn record_steps(&self) -> Vec<Vec<&str>> {
        let paths = self.keys().record.iter().flat_map(|union| record_paths(union));
        paths
            .map(|path| path.split('/').skip(1).map(|step| step.rsplit(':').next().unwrap_or(step)).collect())
            .collect()
    }

    pub fn rejects_records(&self) -> bool {
        !self.reject_record_paths.is_empty()
    }

    /// Turns `reject-record` on, if there is a `record`.
    pub fn reject_records(&mut self) {
        self.reject_record_paths = self.record_steps().iter().map(|steps| format!("/{}", steps.join("/"))).collect();
        self.reject_record_paths.sort();
        if self.rejects_records() {
            self.stored.keys.on_error = Some(OnError::RejectRecord);
        }
    }

    /// A document may have only one kind of record, so that records never nest.
    fn check_record(&self) -> Result<(), String> {
        let mut paths = self.keys().record.iter().flat_map(|union| record_paths(union));
        if let Some(path) = paths.find(|path| !is_valid_record_path(path)) {
            return Err(format!("{} is not an absolute element path, such as /orders/order", Quoted(path)));
        }
        let mut roots = HashSet::new();
        match self.record_steps().iter().filter_map(|steps| steps.first()).find(|root| !roots.insert(**root)) {
            Some(root) => Err(format!("two paths start at <{root}>, but each root element can have only one")),
            None => Ok(()),
        }
    }

    fn check(stored: StoredSettings, file: FeedFile) -> Result<Self> {
        let keys = stored.keys.clone();
        let mut settings = Self {
            stored,
            file,
            validate: keys.validate.unwrap_or_default(),
            on_unknown: keys.on_unknown.unwrap_or_default(),
            reject_record_paths: Vec::new(),
            empty_as_null: keys.empty_as_null == Some(true),
            null_values: NullValues::new(&keys.null_values),
            ignore_namespaces: keys.ignore_namespaces == Some(true),
            foreign_keys: keys.foreign_keys == Some(true),
            staging: keys.staging.unwrap_or_default(),
            zone: TimeZone::UTC,
            payload: Vec::new(),
            embedded: Vec::new(),
            unmapped: keys.unmapped.unwrap_or_default(),
            ignored: Vec::new(),
            chosen_types: Vec::new(),
            has_loose_paths: keys.loose_paths == Some(true),
            has_lineage: keys.lineage == Some(true),
            keep_undo: DEFAULT_KEEP_UNDO,
            is_stored: false,
        };
        if let Some(text) = &keys.keep_undo {
            settings.keep_undo = parse_duration(text).map_err(|why| settings.error("keep_undo", why))?;
        }
        if settings.has_lineage && settings.file.is_for_sync() {
            return Err(settings.error("lineage", "the rows of a SQL source have no line; map its key instead"));
        }
        for text in &keys.payload {
            let paths =
                AbsolutePath::for_payload(text, &settings.file).map_err(|why| settings.error("payload", why))?;
            settings.payload.extend(paths);
        }
        for text in &keys.embedded {
            let paths =
                AbsolutePath::for_embedded(text, &settings.file).map_err(|why| settings.error("embedded", why))?;
            settings.embedded.extend(paths);
        }
        if settings.has_inline_xsd() && !keys.xsd.is_empty() {
            return Err(settings.error("inline_xsd", "the files have their own XSD, so the feed takes no xsd"));
        }
        for text in &keys.ignore {
            let path = AbsolutePath::for_ignore(text, &settings.file).map_err(|why| settings.error("ignore", why))?;
            settings.ignored.push(path);
        }
        for entry in &keys.types {
            if !settings.generates_columns() {
                return Err(
                    settings.error("types", "this is for default tables; a column in [tables] has its own type")
                );
            }
            let chosen = ChosenType::parse(entry, &settings.file).map_err(|why| settings.error("types", why))?;
            settings.chosen_types.push(chosen);
        }
        if settings.has_rows() && settings.has_loose_paths {
            return Err(settings.error("loose_paths", "--rows takes its columns from the XSD or the files"));
        }
        if settings.staging == Staging::Mapped && !settings.has_tables() {
            return Err(settings.error("staging", "mapped needs a feed with [tables], which say what is mapped"));
        }
        if keys.name.as_ref().is_some_and(|name| name.trim().is_empty() || name.contains(char::is_control)) {
            return Err(settings.error("name", "a feed's name cannot be empty or hold control characters"));
        }
        if !keys.prefix.as_deref().is_none_or(is_valid_prefix) {
            let rule = format!(
                "use at most {MAX_PREFIX_BYTES} lower-case letters, digits and underscores, not starting with _, xmlstage_ or sqlite_"
            );
            return Err(settings.error("prefix", rule));
        }
        if let Some(schema) = &keys.db_schema {
            if settings.file.is_for_sync() {
                let reason = "a sync names the schema in each table's title, as in [tables.\"sales.orders\"]";
                return Err(settings.error("db_schema", reason));
            }
            if !is_valid_schema(schema) {
                let rule =
                    format!("use at most {MAX_NAME_BYTES} letters, digits and underscores, not starting with pg_");
                return Err(settings.error("db_schema", rule));
            }
        }
        if let Some(name) = &keys.timezone {
            let hint = "name one such as Europe/Berlin, or an offset such as +01:00";
            let unknown = || settings.error("timezone", format!("{} is no time zone; {hint}", Quoted(name)));
            settings.zone = zone::parse(name).ok_or_else(unknown)?;
        }
        settings.check_record().map_err(|reason| settings.error("record", reason))?;
        if keys.on_error == Some(OnError::RejectRecord) {
            settings.reject_records();
            if settings.file.is_for_sync() {
                settings.reject_record_paths = vec![String::new()];
            }
            if !settings.rejects_records() {
                let reason = "reject-record needs --record, the path of the unit to set aside";
                return Err(settings.error("on_error", reason));
            }
        }
        Ok(settings)
    }
}

fn is_valid_prefix(prefix: &str) -> bool {
    let is_plain = prefix.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    is_plain && prefix.len() <= MAX_PREFIX_BYTES && !prefix.starts_with('_') && !is_bookkeeping_table(prefix)
}

fn is_valid_schema(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with("pg_")
}

fn record_paths(union: &str) -> impl Iterator<Item = &str> {
    union.split('|').map(str::trim)
}

fn is_valid_record_path(path: &str) -> bool {
    path.starts_with('/') && !path.ends_with('/') && !path.contains("//") && !path.contains(['[', '@', '*'])
}
