//! A written table's mode and the keys that go with it, checked against its columns.

use toml::Spanned;

use super::columns::Mapped;
use super::written::Planner;
use super::{Increment, Level, Mode, Watermark, column_index};
use crate::error::{Error, Result};
use crate::shape::feed::{ModeName, OneOrMany, TableSection};
use crate::value::ColumnType;

type Names = Option<Spanned<OneOrMany>>;

impl Planner<'_> {
    /// `parent` is the index of the table that the section names as its parent.
    pub(super) fn mode(&self, section: &TableSection, parent: Option<usize>, columns: &mut [Mapped]) -> Result<Mode> {
        self.check_combination(section)?;
        let (key, version, scope) = (
            self.indexes(&section.key, columns)?,
            self.indexes(&section.version, columns)?,
            self.indexes(&section.scope, columns)?,
        );
        self.ordered_type(&section.version, "version", columns)?;
        let increment = Increment {
            scope,
            watermark: self.watermark(section, columns)?,
            delete_missing: section.delete_missing.as_ref().map(|how| *how.get_ref()),
        };
        let marks = increment.watermark.iter().flat_map(|watermark| &watermark.columns);
        let identifying: Vec<usize> =
            key.iter().chain(&version).chain(&increment.scope).chain(marks).copied().collect();
        // Lineage stays out of the checksum, but not where it tells rows apart.
        for &index in &identifying {
            columns[index].column.is_checksummed = true;
        }
        for index in self.indexes(&section.ignore_changes, columns)? {
            if let Some(names) = section.ignore_changes.as_ref().filter(|_| identifying.contains(&index)) {
                let reason = format!(
                    "ignore_changes cannot name {}, which is a key, scope, version or watermark column",
                    columns[index].column.name()
                );
                return Err(self.file.error(names.span(), reason));
            }
            columns[index].column.is_checksummed = false;
        }
        Ok(match (parent, section.mode.as_ref().map(|mode| *mode.get_ref())) {
            (Some(parent), _) => Mode::Child { parent, key, link: None },
            (_, None | Some(ModeName::Append)) => Mode::Append(increment),
            (_, Some(ModeName::Replace)) => Mode::Replace { scope: increment.scope },
            (_, Some(ModeName::Upsert)) => Mode::Upsert { key, version, increment },
            (_, Some(ModeName::Dimension)) => Mode::Dimension,
        })
    }

    /// A key that would do nothing is refused, since whoever wrote it expects something of it.
    fn check_combination(&self, section: &TableSection) -> Result<()> {
        fn span<T>(key: &Option<Spanned<T>>) -> Option<std::ops::Range<usize>> {
            key.as_ref().map(Spanned::span)
        }
        let (mode, is_child, has_mark) =
            (section.mode.as_ref().map(|mode| *mode.get_ref()), section.parent.is_some(), section.watermark.is_some());
        let is = |wanted: ModeName| !is_child && mode.unwrap_or(ModeName::Append) == wanted;
        let (is_append, is_upsert, is_dimension) =
            (is(ModeName::Append), is(ModeName::Upsert), is(ModeName::Dimension));
        let rules = [
            (span(&section.mode), !is_child, "a table with a parent has no mode of its own"),
            (span(&section.mode), !is_upsert || section.key.is_some(), "mode = \"upsert\" needs a key"),
            (span(&section.key), is_upsert || is_child, "key goes with mode = \"upsert\", or with parent"),
            (span(&section.version), is_upsert, "version goes with mode = \"upsert\""),
            (span(&section.watermark), is_append || is_upsert, "watermark goes with mode = \"append\" or \"upsert\""),
            (span(&section.partitions), !is_child, "partitions goes on the top table, and its children follow"),
            (span(&section.chunk_rows), !is_child, "chunk_rows goes on the top table, and its children follow"),
            (span(&section.start), has_mark, "start goes with watermark"),
            (span(&section.lookback), has_mark || section.changes.is_some(), "lookback goes with watermark or changes"),
            (span(&section.changes), !section.is_for_xml(), "changes goes with source_table or source_query"),
            (span(&section.changes), is_upsert && !has_mark, "changes goes with mode = \"upsert\", and no watermark"),
            (
                span(&section.delete_missing),
                is_upsert || has_mark,
                "delete_missing goes with mode = \"upsert\", or with watermark",
            ),
            (
                span(&section.scope),
                is(ModeName::Replace) || is_upsert || has_mark,
                "scope goes with mode = \"replace\" or \"upsert\", or with watermark",
            ),
            (
                span(&section.max_updated),
                is_upsert || is_child,
                "max_updated goes with mode = \"upsert\", or with parent",
            ),
            (
                span(&section.max_deleted),
                is(ModeName::Replace)
                    || is_child
                    || section.delete_missing.is_some()
                    || section.deletes.is_some()
                    || section.pages.is_some(),
                "max_deleted goes with delete_missing, deletes, pages, mode = \"replace\" or parent",
            ),
            (
                span(&section.ignore_changes),
                is_upsert || is_child || is_dimension || has_mark,
                "ignore_changes does nothing where rows are never compared",
            ),
        ];
        match rules.into_iter().find_map(|(span, holds, rule)| span.filter(|_| !holds).map(|span| (span, rule))) {
            Some((span, rule)) => Err(self.file.error(span, rule)),
            None => Ok(()),
        }
    }

    fn indexes(&self, names: &Names, columns: &[Mapped]) -> Result<Vec<usize>> {
        let Some(names) = names else { return Ok(Vec::new()) };
        let known = columns.iter().map(|mapped| mapped.column.name());
        let index = |name: &String| {
            column_index("this table", known.clone(), name).map_err(|reason| self.file.error(names.span(), reason))
        };
        let indexes: indexmap::IndexSet<usize> = names.get_ref().0.iter().map(index).collect::<Result<_>>()?;
        if indexes.is_empty() {
            Err(self.file.error(names.span(), "the list of columns is empty"))
        } else {
            Ok(indexes.into_iter().collect())
        }
    }

    /// The type of columns that order rows. As text, "10" would come before "9".
    fn ordered_type(&self, names: &Names, key: &str, columns: &[Mapped]) -> Result<Option<ColumnType>> {
        let indexes = self.indexes(names, columns)?;
        let Some((names, common)) = names
            .as_ref()
            .zip(indexes.iter().map(|&index| columns[index].column.stored.column_type).reduce(ColumnType::widen))
        else {
            return Ok(None);
        };
        let is_unseen = || {
            !self.is_strict
                && !self.settings.has_loose_paths
                && indexes.iter().all(|&index| columns[index].is_unseen)
                && self.has_xsd()
        };
        if common.is_exact_number()
            || matches!(common, ColumnType::Date | ColumnType::Timestamp | ColumnType::Double)
            || self.is_provisional
            || is_unseen()
        {
            return Ok(Some(common));
        }
        let reason = format!(
            "the {key} columns must all be numbers, all dates or all timestamps; give each a type, as in {{ path = \"@at\", type = \"timestamp\" }}"
        );
        Err(self.file.error(names.span(), reason))
    }

    fn watermark(&self, section: &TableSection, columns: &[Mapped]) -> Result<Option<Watermark>> {
        let Some(column_type) = self.ordered_type(&section.watermark, "watermark", columns)? else { return Ok(None) };
        let mut watermark = Watermark {
            columns: self.indexes(&section.watermark, columns)?,
            column_type,
            start: None,
            lookback: Level::default(),
            since: None,
        };
        if column_type.is_text() {
            return Ok(Some(watermark));
        }
        if let Some(start) = &section.start {
            watermark.start = Some(
                watermark
                    .level(&start.get_ref().text, &self.converter)
                    .map_err(|reason| self.file.error(start.span(), format!("start: {reason}")))?,
            );
        }
        if let Some(lookback) = &section.lookback {
            watermark.lookback = watermark
                .distance(&lookback.get_ref().text, &self.converter)
                .map_err(|reason| self.file.error(lookback.span(), format!("lookback: {reason}")))?;
        }
        if let Some(since) = &self.settings.stored.since {
            watermark.since = Some(
                watermark.level(since, &self.converter).map_err(|reason| Error::Usage(format!("--since: {reason}")))?,
            );
        }
        Ok(Some(watermark))
    }
}
