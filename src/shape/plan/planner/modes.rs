//! Plans a table's mode and the keys that go with it, checking them against its columns.

use std::ops::Range;

use indexmap::IndexSet;
use toml::Spanned;

use super::Planner;
use super::draft::ColumnDrafts;
use crate::error::{Error, Result};
use crate::shape::feed::{ModeName, OneOrMany, TableSection};
use crate::shape::plan::{ColumnId, Increment, Mode, TableId, Watermark, WatermarkValue, column_index};
use crate::value::ColumnType;

type ColumnNames = Option<Spanned<OneOrMany>>;
impl Planner<'_> {
    pub(super) fn mode(
        &self,
        section: &TableSection,
        parent: Option<TableId>,
        columns: &mut ColumnDrafts,
    ) -> Result<Mode> {
        self.check_combination(section)?;
        let key = self.column_ids(&section.key, columns)?;
        let version = self.column_ids(&section.version, columns)?;
        let scope = self.column_ids(&section.scope, columns)?;
        self.ordering_type(&section.version, "version", columns)?;
        let watermark = self.watermark(section, columns)?;
        let watermark_columns = watermark.iter().flat_map(|watermark| &watermark.columns);
        let identifying: Vec<_> = key.iter().chain(&version).chain(&scope).chain(watermark_columns).copied().collect();
        // Lineage is excluded from the checksum, except where it distinguishes rows.
        for &id in &identifying {
            columns[id].column.is_checksummed = true;
        }
        for id in self.column_ids(&section.ignore_changes, columns)? {
            if identifying.contains(&id)
                && let Some(names) = &section.ignore_changes
            {
                let name = columns[id].column.name();
                let reason =
                    format!("ignore_changes cannot name {name}, which is a key, scope, version or watermark column");
                return Err(self.file.error(names.span(), reason));
            }
            columns[id].column.is_checksummed = false;
        }
        let delete_missing = section.delete_missing.as_ref().map(|how| *how.get_ref());
        let increment = Increment { scope, watermark, delete_missing };
        Ok(match (parent, section.mode_name()) {
            (Some(parent), _) => Mode::Child { parent, key, link: None },
            (None, ModeName::Append) => Mode::Append(increment),
            (None, ModeName::Replace) => Mode::Replace { scope: increment.scope },
            (None, ModeName::Upsert) => Mode::Upsert { key, version, increment },
            (None, ModeName::Scd2) => Mode::Scd2(Box::new(self.scd2(section, key, increment, columns)?)),
            (None, ModeName::Dimension) => Mode::Dimension,
        })
    }

    /// Refuses a key that would have no effect, since its author expects one.
    fn check_combination(&self, section: &TableSection) -> Result<()> {
        fn span<T>(key: &Option<Spanned<T>>) -> Option<Range<usize>> {
            key.as_ref().map(Spanned::span)
        }
        let is_child = section.parent.is_some();
        let has_mode = |mode: ModeName| !is_child && section.mode_name() == mode;
        let is_append = has_mode(ModeName::Append);
        let is_replace = has_mode(ModeName::Replace);
        let is_upsert = has_mode(ModeName::Upsert);
        let is_scd2 = has_mode(ModeName::Scd2);
        let is_keyed = is_upsert || is_scd2;
        let has_mark = section.watermark.is_some();
        let has_deletes = section.delete_missing.is_some() || section.deletes.is_some() || section.pages.is_some();
        let rules = [
            (span(&section.mode), !is_child, "a table with a parent has no mode of its own"),
            (span(&section.mode), !is_upsert || section.key.is_some(), "mode = \"upsert\" needs a key"),
            (
                span(&section.mode),
                !is_scd2 || (section.key.is_some() && section.valid_from.is_some()),
                "mode = \"scd2\" needs a key and valid_from",
            ),
            (span(&section.key), is_keyed || is_child, "key goes with mode = \"upsert\" or \"scd2\", or with parent"),
            (span(&section.valid_from), is_scd2, "valid_from goes with mode = \"scd2\""),
            (span(&section.valid_to), is_scd2, "valid_to goes with mode = \"scd2\""),
            (span(&section.is_current), is_scd2, "is_current goes with mode = \"scd2\""),
            (span(&section.open_end), is_scd2, "open_end goes with mode = \"scd2\""),
            (span(&section.overwrite), is_scd2, "overwrite goes with mode = \"scd2\""),
            (span(&section.snapshot), section.delete_missing.is_some(), "snapshot goes with delete_missing"),
            (span(&section.snapshot), section.is_for_xml(), "snapshot tests a document, so it is for XML"),
            (span(&section.partial), is_keyed, "partial goes with mode = \"upsert\" or \"scd2\""),
            (span(&section.partial), section.is_for_xml(), "partial is for XML, since a source's row has every column"),
            (
                span(&section.partial),
                section.pages.is_none() && section.former_key.is_none(),
                "a partial row finds its stored row by the key alone, so partial does not go with pages or former_key",
            ),
            (span(&section.version), !is_scd2, "mode = \"scd2\" takes no version, since valid_from orders its rows"),
            (span(&section.version), is_upsert, "version goes with mode = \"upsert\""),
            (
                span(&section.watermark),
                is_append || is_keyed,
                "watermark goes with mode = \"append\", \"upsert\" or \"scd2\"",
            ),
            (span(&section.partitions), !is_child, "partitions goes on the top table, and its children follow"),
            (span(&section.chunk_rows), !is_child, "chunk_rows goes on the top table, and its children follow"),
            (span(&section.start), has_mark, "start goes with watermark"),
            (span(&section.lookback), has_mark || section.changes.is_some(), "lookback goes with watermark or changes"),
            (span(&section.changes), !section.is_for_xml(), "changes goes with source_table or source_query"),
            (
                span(&section.changes),
                is_keyed && !has_mark,
                "changes goes with mode = \"upsert\" or \"scd2\", and no watermark",
            ),
            (
                span(&section.delete_missing),
                is_keyed || has_mark,
                "delete_missing goes with mode = \"upsert\" or \"scd2\", or with watermark",
            ),
            (
                span(&section.scope),
                is_replace || is_keyed || has_mark,
                "scope goes with mode = \"replace\", \"upsert\" or \"scd2\", or with watermark",
            ),
            (
                span(&section.max_updated),
                is_keyed || is_child,
                "max_updated goes with mode = \"upsert\" or \"scd2\", or with parent",
            ),
            (
                span(&section.max_deleted),
                is_replace || is_child || has_deletes,
                "max_deleted goes with delete_missing, deletes, pages, mode = \"replace\" or parent",
            ),
            (
                span(&section.ignore_changes),
                is_keyed || is_child || has_mode(ModeName::Dimension) || has_mark,
                "ignore_changes does nothing where rows are never compared",
            ),
        ];
        for (span, holds, rule) in rules {
            if !holds && let Some(span) = span {
                return Err(self.file.error(span, rule));
            }
        }
        Ok(())
    }

    pub(super) fn column_ids(&self, names: &ColumnNames, columns: &ColumnDrafts) -> Result<Vec<ColumnId>> {
        let Some(names) = names else { return Ok(Vec::new()) };
        if names.get_ref().0.is_empty() {
            return Err(self.file.error(names.span(), "the list of columns is empty"));
        }
        let known = columns.iter().map(|draft| draft.column.name());
        let indexes = names.get_ref().0.iter().map(|name| column_index("this table", known.clone(), name));
        let indexes: Result<IndexSet<usize>, String> = indexes.collect();
        Ok(indexes.map_err(|reason| self.file.error(names.span(), reason))?.into_iter().map(ColumnId::from).collect())
    }

    /// The common type of the columns that order rows. Text is refused, since "10" would sort before "9".
    fn ordering_type(&self, names: &ColumnNames, key: &str, columns: &ColumnDrafts) -> Result<Option<ColumnType>> {
        let ids = self.column_ids(names, columns)?;
        let common = ids.iter().map(|&id| columns[id].column.stored.column_type).reduce(ColumnType::widen);
        let (Some(names), Some(common)) = (names, common) else { return Ok(None) };
        let is_ordered =
            common.is_exact_number() || matches!(common, ColumnType::Date | ColumnType::Timestamp | ColumnType::Double);
        let xsd_may_give_type = !self.is_strict
            && !self.settings.has_loose_paths
            && self.settings.has_xsd()
            && ids.iter().all(|&id| columns[id].is_unseen);
        if is_ordered || self.is_provisional || xsd_may_give_type {
            return Ok(Some(common));
        }
        let reason = format!(
            "the {key} columns must all be numbers, all dates or all timestamps; give each a type, as in {{ path = \"@at\", type = \"timestamp\" }}"
        );
        Err(self.file.error(names.span(), reason))
    }

    fn watermark(&self, section: &TableSection, columns: &ColumnDrafts) -> Result<Option<Watermark>> {
        let Some(column_type) = self.ordering_type(&section.watermark, "watermark", columns)? else { return Ok(None) };
        let columns = self.column_ids(&section.watermark, columns)?;
        let mut watermark =
            Watermark { columns, column_type, start: None, lookback: WatermarkValue::default(), since: None };
        if column_type.is_text() {
            return Ok(Some(watermark));
        }
        if let Some(start) = &section.start {
            let error = |reason| self.file.error(start.span(), format!("start: {reason}"));
            watermark.start = Some(watermark.parse_value(&start.get_ref().text, &self.converter).map_err(error)?);
        }
        if let Some(lookback) = &section.lookback {
            let error = |reason| self.file.error(lookback.span(), format!("lookback: {reason}"));
            watermark.lookback = watermark.parse_lookback(&lookback.get_ref().text, &self.converter).map_err(error)?;
        }
        if let Some(since) = &self.settings.stored.since {
            let error = |reason| Error::Usage(format!("--since: {reason}"));
            watermark.since = Some(watermark.parse_value(since, &self.converter).map_err(error)?);
        }
        Ok(Some(watermark))
    }
}
