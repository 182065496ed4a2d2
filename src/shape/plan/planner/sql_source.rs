//! Plans the input and the columns of a table that is filled from a SQL source, where a path is a column's name.

use std::ops::Range;

use super::Planner;
use super::draft::ColumnDraft;
use super::names::is_reserved_column_name;
use crate::error::{Error, Result};
use crate::shape::layout::SourceColumn;
use crate::shape::plan::{ColumnPlan, ColumnSource, Field, InRecord, Input, PerColumn, Stream, column_index};
use crate::table::TableName;

impl Planner<'_> {
    /// The input's stream has every column of the source, since any of them may be needed to identify a row.
    pub(super) fn source_input(&self, table: &TableName, columns: &PerColumn<ColumnDraft>) -> Result<Input> {
        let known = self.source_columns(table, Range::default())?;
        let fields = known.iter().flat_map(|draft| &draft.sources).flat_map(ColumnSource::fields);
        Ok(Input {
            table: self.plan.tables.next_key(),
            partial: None,
            rows: Stream::new(table.to_string(), None, fields),
            scopes: None,
            scope_stream_columns: Vec::new(),
            sources: columns.iter().flat_map(|draft| draft.sources.first()).cloned().collect(),
            notations: vec![None; columns.len()].into(),
            parent: None,
            is_delete: false,
            path: self.source_label(table).into(),
            place: None,
            in_record: if self.settings.rejects_records() { InRecord::Always } else { InRecord::Never },
            rejects_without_parent: false,
            has_given_positions: false,
            has_grouped_rows: false,
        })
    }

    /// The source's column of this name, in any letter case.
    pub(super) fn source_column(&self, table: &TableName, name: &str, span: Range<usize>) -> Result<ColumnDraft> {
        let mut known = self.source_columns(table, span.clone())?;
        let found = column_index("the source", known.iter().map(|draft| draft.column.name()), name);
        found.map(|index| known.swap_remove(index)).map_err(|reason| self.file.error(span, reason))
    }

    /// All columns of the source. For a managed table, reserved names get the prefix `source_`.
    pub(super) fn all_source_columns(
        &self,
        table: &TableName,
        span: Range<usize>,
        is_user_table: bool,
    ) -> Result<Vec<ColumnDraft>> {
        let mut columns = self.source_columns(table, span)?;
        for name in columns.iter_mut().map(|draft| &mut draft.column.stored.name) {
            if !is_user_table && is_reserved_column_name(name) {
                *name = format!("source_{}", name.trim_start_matches('_'));
            }
        }
        Ok(columns)
    }

    fn source_label(&self, table: &TableName) -> String {
        let title = table.to_string();
        let named = self.file.tables().get(title.as_str()).and_then(|section| section.source_table.as_ref());
        named.map_or(title, |name| name.get_ref().clone())
    }

    fn source_columns(&self, table: &TableName, span: Range<usize>) -> Result<Vec<ColumnDraft>> {
        let source = self.layout.source(&table.to_string());
        let source = source.ok_or_else(|| Error::internal(format_args!("the source of {table} is not known")))?;
        let label = self.source_label(table);
        let draft = |SourceColumn { name, column_type, .. }: &SourceColumn| {
            let source =
                ColumnSource::Field(Field { name: name.clone(), selector: None }, format!("{label}.{name}").into());
            ColumnDraft::new(ColumnPlan::new(name, *column_type), vec![source], span.clone())
        };
        Ok(self.layout.sources[source].present_columns().map(draft).collect())
    }
}
