//! Reads a feed file, and gives errors their line in it.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::choices::ROWS_FLAG;
use super::preset::PRESET_HAS_TABLES;
use super::tables::{OneOrMany, TableSection};
use super::{AbsolutePath, Keys, OnError, OnUnknown, Preset, Repeats, Staging, Unmapped, Validate, toml_errors};
use crate::error::{Error, Result};
use crate::location::require_local;
use crate::problem::Position;
use crate::shape::xpath::{self, Expr, PathPattern};
use crate::table::TableName;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FeedContents {
    name: Option<String>,
    prefix: Option<String>,
    db_schema: Option<String>,
    xsd: OneOrMany,
    inline_xsd: Option<bool>,
    validate: Option<Validate>,
    on_unknown: Option<OnUnknown>,
    on_error: Option<OnError>,
    record: OneOrMany,
    empty_as_null: Option<bool>,
    null_values: OneOrMany,
    ignore_namespaces: Option<bool>,
    encoding: Option<String>,
    dtd: Option<String>,
    timezone: Option<String>,
    foreign_keys: Option<bool>,
    staging: Option<Staging>,
    preset: Option<Preset>,
    payload: OneOrMany,
    embedded: OneOrMany,
    unmapped: Option<Unmapped>,
    ignore: OneOrMany,
    loose_paths: Option<bool>,
    include: OneOrMany,
    recursive: Option<bool>,
    each_member: Option<bool>,
    multi_document: Option<bool>,
    repair: Option<bool>,
    repeats: Option<Repeats>,
    infer: Option<bool>,
    lineage: Option<bool>,
    keep_undo: Option<String>,
    types: IndexMap<String, String>,
    rows: IndexMap<String, String>,
    namespaces: IndexMap<String, String>,
    tables: IndexMap<Spanned<String>, TableSection>,
}

#[derive(Debug, Clone, Default)]
pub struct FeedFile {
    pub path: String,
    pub text: String,
    contents: FeedContents,
}

impl FeedFile {
    pub fn read(path: &Path) -> Result<Self> {
        require_local(path)?;
        let bytes = std::fs::read(path)
            .map_err(|cause| Error::Usage(format!("cannot read the feed {}: {cause}", path.display())))?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self {
            path: path.to_string_lossy().into_owned(),
            text: text.into_owned(),
            contents: FeedContents::default(),
        };
        match file.text.find(char::REPLACEMENT_CHARACTER) {
            Some(offset) if is_garbled => {
                Err(file.error(offset..offset, "the file is not valid UTF-8; save it as UTF-8"))
            }
            _ => Self::parse(file.path, file.text),
        }
    }

    pub fn parse(path: String, text: String) -> Result<Self> {
        let file = Self { path, text, contents: FeedContents::default() };
        match toml::from_str(&file.text) {
            Ok(contents) => Self { contents, ..file }.check_origins(),
            Err(error) => Err(file.error(error.span().unwrap_or_default(), toml_errors::explain(&error, &file.text))),
        }
    }

    fn check_origins(self) -> Result<Self> {
        for (title, section) in self.tables() {
            if section.origins().count() == 0 && self.contents.preset.is_some() {
                return Err(self.error(title.span(), PRESET_HAS_TABLES));
            }
            if section.origins().count() != 1 {
                let reason = "give exactly one of from (or sources), source_table and source_query";
                return Err(self.error(title.span(), reason));
            }
            if section.is_for_xml() == self.is_for_sync() {
                let reason = "a feed takes its rows from XML or from a SQL source, not both";
                return Err(self.error(section.source_span(), reason));
            }
        }
        Ok(self)
    }

    /// Whether the feed's tables are filled from a SQL source.
    pub fn is_for_sync(&self) -> bool {
        self.tables().first().is_some_and(|(_, section)| !section.is_for_xml())
    }

    pub fn tables(&self) -> &IndexMap<Spanned<String>, TableSection> {
        &self.contents.tables
    }

    /// The section that describes a table. The table's name may have the feed's schema where the title has none.
    pub fn section_of(&self, table: &TableName) -> Option<(&Spanned<String>, &TableSection)> {
        let titled = |title: &str| self.tables().get_key_value(title);
        titled(&table.to_string()).or_else(|| titled(&table.name))
    }

    /// The patterns of the elements that a table takes. The planner reports a path that does not parse.
    pub fn row_patterns(&self, section: &TableSection) -> Vec<PathPattern> {
        let paths = section.row_paths().flat_map(|(from, _)| &from.get_ref().0);
        paths.flat_map(|text| AbsolutePath::parse(text, self)).flat_map(|path| path.patterns).collect()
    }

    pub fn namespaces(&self) -> &IndexMap<String, String> {
        &self.contents.namespaces
    }

    /// Parses an expression, resolving prefixes with the feed's namespaces.
    pub fn expression(&self, text: &str) -> Result<Expr, String> {
        let namespaces = |prefix: &str| self.contents.namespaces.get(prefix).map(String::as_str);
        xpath::parse(text, &namespaces).map_err(|mistake| mistake.describe(text))
    }

    /// The location of a span, as `feed.toml:line`.
    pub fn location(&self, span: Range<usize>) -> String {
        if self.path == ROWS_FLAG {
            return self.path.clone();
        }
        let before = self.text.as_bytes().get(..span.start).unwrap_or_default();
        format!("{}:{}", self.path, Position::START.after(before).line)
    }

    pub fn error(&self, span: Range<usize>, reason: impl Display) -> Error {
        Error::Usage(format!("{}: {reason}", self.location(span)))
    }

    /// The span of a top-level key's value.
    pub fn span_of(&self, key: &str) -> Option<Range<usize>> {
        Some(toml::de::DeTable::parse(&self.text).ok()?.get_ref().get(key)?.span())
    }

    /// The top-level keys, with paths made relative to the working folder.
    pub(super) fn keys(&self) -> Keys {
        let folder = Path::new(&self.path).parent().unwrap_or(Path::new(""));
        let resolve = |path: &String| -> PathBuf { folder.join(path.replace('\\', "/")) };
        let as_flags = |pairs: &IndexMap<_, _>| pairs.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let contents = self.contents.clone();
        Keys {
            name: contents.name,
            prefix: contents.prefix,
            db_schema: contents.db_schema,
            xsd: contents.xsd.0.iter().map(resolve).collect(),
            inline_xsd: contents.inline_xsd,
            validate: contents.validate,
            on_unknown: contents.on_unknown,
            on_error: contents.on_error,
            record: (!contents.record.0.is_empty()).then(|| contents.record.0.join(" | ")),
            empty_as_null: contents.empty_as_null,
            null_values: contents.null_values.0,
            ignore_namespaces: contents.ignore_namespaces,
            encoding: contents.encoding,
            dtd: contents.dtd.as_ref().map(resolve),
            timezone: contents.timezone,
            foreign_keys: contents.foreign_keys,
            staging: contents.staging,
            preset: contents.preset,
            payload: contents.payload.0,
            embedded: contents.embedded.0,
            unmapped: contents.unmapped,
            ignore: contents.ignore.0,
            loose_paths: contents.loose_paths,
            include: contents.include.0,
            recursive: contents.recursive,
            each_member: contents.each_member,
            multi_document: contents.multi_document,
            repair: contents.repair,
            repeats: contents.repeats,
            infer: contents.infer,
            types: as_flags(&contents.types),
            rows: as_flags(&contents.rows),
            lineage: contents.lineage,
            keep_undo: contents.keep_undo,
        }
    }
}

impl Preset {
    pub fn file(self) -> Result<FeedFile> {
        let (name, text) = self.source();
        FeedFile::parse(format!("presets/{name}"), text.to_owned())
    }
}
