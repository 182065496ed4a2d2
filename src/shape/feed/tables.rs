//! The `[tables.NAME]` sections of a feed file, as written. The planner checks what they mean.

use std::fmt;
use std::ops::Range;

use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::RowLimit;
use crate::error::Result;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableSection {
    pub from: Option<Spanned<OneOrMany>>,
    pub source_table: Option<Spanned<String>>,
    pub source_query: Option<Spanned<String>>,
    pub changes: Option<Spanned<Changes>>,
    #[serde(default)]
    pub sources: Vec<SourceSection>,
    pub columns: Option<ColumnSpecs>,
    pub all_columns: Option<Spanned<bool>>,
    #[serde(default)]
    pub require: IndexMap<String, Spanned<String>>,
    #[serde(default, deserialize_with = "one_table_of_deletes")]
    pub deletes: Option<Deletes>,
    pub mode: Option<Spanned<ModeName>>,
    pub key: Option<Spanned<OneOrMany>>,
    pub parent: Option<Spanned<String>>,
    pub ignore_changes: Option<Spanned<OneOrMany>>,
    pub delete_missing: Option<Spanned<DeleteMissing>>,
    pub scope: Option<Spanned<OneOrMany>>,
    pub history: Option<Spanned<bool>>,
    pub version: Option<Spanned<OneOrMany>>,
    pub pages: Option<Spanned<PagesSection>>,
    pub valid_from: Option<Spanned<String>>,
    pub valid_to: Option<Spanned<String>>,
    pub is_current: Option<Spanned<String>>,
    pub open_end: Option<Spanned<Scalar>>,
    pub overwrite: Option<Spanned<OneOrMany>>,
    pub snapshot: Option<Spanned<String>>,
    pub partial: Option<Spanned<String>>,
    pub former_key: Option<Spanned<FormerKeySection>>,
    pub watermark: Option<Spanned<OneOrMany>>,
    pub start: Option<Spanned<Scalar>>,
    pub lookback: Option<Spanned<Scalar>>,
    pub partitions: Option<Spanned<i64>>,
    pub chunk_rows: Option<Spanned<i64>>,
    pub max_deleted: Option<Spanned<RowLimit>>,
    pub max_updated: Option<Spanned<RowLimit>>,
}

pub type ColumnSpecs = IndexMap<Spanned<String>, Spanned<ColumnSpec>>;

/// An entry of `sources`: a `from` with columns that only its rows have.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceSection {
    pub from: Spanned<OneOrMany>,
    #[serde(default)]
    pub columns: ColumnSpecs,
}

/// The elements that each announce that the row with a key is deleted.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletes {
    pub from: Spanned<OneOrMany>,
    pub key: ColumnSpecs,
    pub version: Option<Spanned<ColumnSpec>>,
    #[serde(default)]
    pub soft: bool,
}

/// The derived code would also take a list, as the fields in their order, and then complain of its first item.
fn one_table_of_deletes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Deletes>, D::Error> {
    struct TableVisitor;
    impl<'de> Visitor<'de> for TableVisitor {
        type Value = Deletes;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("one table (whose from may be a list)")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Deletes, A::Error> {
            Deletes::deserialize(MapAccessDeserializer::new(map))
        }
    }
    deserializer.deserialize_any(TableVisitor).map(Some)
}

impl TableSection {
    /// The spans of the keys that say where the rows come from. A valid section has exactly one.
    pub(super) fn origins(&self) -> impl Iterator<Item = Range<usize>> {
        let sql = [&self.source_table, &self.source_query].into_iter().flatten().map(Spanned::span);
        self.row_paths().map(|(from, _)| from.span()).take(1).chain(sql)
    }

    pub fn source_span(&self) -> Range<usize> {
        self.origins().next().unwrap_or_default()
    }

    /// Each `from` of the table's rows, with the columns that only the rows from it have.
    pub fn row_paths(&self) -> impl Iterator<Item = (&Spanned<OneOrMany>, Option<&ColumnSpecs>)> {
        let sources = self.sources.iter().map(|source| (&source.from, Some(&source.columns)));
        self.from.iter().map(|from| (from, None)).chain(sources)
    }

    pub fn is_for_xml(&self) -> bool {
        self.row_paths().next().is_some()
    }

    pub fn mode_name(&self) -> ModeName {
        self.mode.as_ref().map_or(ModeName::Append, |mode| *mode.get_ref())
    }

    /// The table's `columns`, followed by the `columns` of its `sources`.
    pub fn listed_columns(&self) -> impl Iterator<Item = (&Spanned<String>, &Spanned<ColumnSpec>)> {
        self.columns.iter().chain(self.sources.iter().map(|source| &source.columns)).flatten()
    }

    /// Whether the table takes every column that folds into its element, or that its SQL source has.
    pub fn takes_all_columns(&self) -> bool {
        let lists_none = self.columns.is_none() && self.listed_columns().next().is_none();
        lists_none || self.all_columns.as_ref().is_some_and(|all| *all.get_ref())
    }
}

/// Says that the rows of a table are the pages of documents.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PagesSection {
    pub number: String,
    pub last: String,
    pub within: Option<String>,
}

/// How the rows that were stored before the key gained a column are recognised.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormerKeySection {
    pub columns: OneOrMany,
    #[serde(default)]
    pub cases: Vec<FormerCaseSection>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormerCaseSection {
    pub same: OneOrMany,
    pub sent: IndexMap<String, OneOrMany>,
    pub stored: IndexMap<String, OneOrMany>,
    pub not_stored: IndexMap<String, OneOrMany>,
}

/// An audit table, which logs the keys of the rows that change.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    pub table: Spanned<String>,
    pub key: OneOrMany,
    pub watermark: OneOrMany,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModeName {
    Append,
    Replace,
    Upsert,
    Scd2,
    Dimension,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeleteMissing {
    Soft,
    Hard,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    #[default]
    Error,
    Null,
    Insert,
}

/// Metadata about the load, or about a row's location in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meta {
    FileName,
    LoadId,
    LoadedAt,
    Line,
    Member,
}

impl Meta {
    /// Whether this is a row's location. A row that has only moved does not count as changed.
    pub fn is_lineage(self) -> bool {
        matches!(self, Self::Line | Self::Member)
    }
}

/// A column's source: a bare path, or a table of options.
#[derive(Debug, Clone)]
pub struct ColumnSpec(pub ColumnOptions);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnOptions {
    pub path: Option<String>,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub format: Option<OneOrMany>,
    pub first_year: Option<i16>,
    pub decimal_mark: Option<String>,
    #[serde(rename = "const")]
    pub constant: Option<Scalar>,
    pub meta: Option<Meta>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub at: Option<String>,
    pub lookup: Option<String>,
    #[serde(rename = "match")]
    pub matches: Option<IndexMap<String, ColumnSpec>>,
    pub value: Option<String>,
    pub missing: Option<Missing>,
    pub as_of: Option<Box<ColumnSpec>>,
    pub between: Option<[String; 2]>,
}

impl<'de> Deserialize<'de> for ColumnSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ColumnSpecVisitor;
        impl<'de> Visitor<'de> for ColumnSpecVisitor {
            type Value = ColumnOptions;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a path, or a table such as { path = \"…\", type = \"…\" } or { const = … }")
            }

            fn visit_str<E: Error>(self, path: &str) -> Result<ColumnOptions, E> {
                Ok(ColumnOptions { path: Some(path.to_owned()), ..ColumnOptions::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ColumnOptions, A::Error> {
                ColumnOptions::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(ColumnSpecVisitor).map(Self)
    }
}

/// A string or a list of strings.
#[derive(Debug, Clone, Default)]
pub struct OneOrMany(pub Vec<String>);

impl<'de> Deserialize<'de> for OneOrMany {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrManyVisitor;
        impl<'de> Visitor<'de> for OneOrManyVisitor {
            type Value = Vec<String>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_str<E: Error>(self, one: &str) -> Result<Vec<String>, E> {
                Ok(vec![one.to_owned()])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, many: A) -> Result<Vec<String>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(many))
            }
        }
        deserializer.deserialize_any(OneOrManyVisitor).map(Self)
    }
}

/// A single TOML value, in XSD's notation, and the name of the column type that it suggests.
#[derive(Debug, Clone)]
pub struct Scalar {
    pub text: String,
    pub type_name: &'static str,
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, type_name) = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => (text, "text"),
            toml::Value::Integer(number) => (number.to_string(), "bigint"),
            toml::Value::Float(number) => (number.to_string(), "decimal"),
            toml::Value::Boolean(truth) => (truth.to_string(), "boolean"),
            toml::Value::Datetime(time) if time.time.is_none() => (time.to_string(), "date"),
            toml::Value::Datetime(time) => (time.to_string(), if time.date.is_some() { "timestamp" } else { "text" }),
            _ => return Err(D::Error::custom("expected a single value, not a list or a table")),
        };
        Ok(Self { text, type_name })
    }
}
