//! The input and columns of a table that is filled from a SQL source, where a path is just a column's name.

use std::ops::Range;

use super::columns::Mapped;
use super::written::Planner;
use super::{ColumnPlan, Field, InRecord, Input, Source, Stream, column_index};
use crate::error::{Error, Result};
use crate::shape::layout::{SourceColumn, is_reserved_column};
use crate::shape::table::TableName;

impl Planner<'_> {
    /// Its stream has every column of the source, since any of them may be needed to name a row.
    pub(super) fn source_input(&self, table: &TableName, columns: &[Mapped]) -> Result<Input> {
        let known = self.source_columns(table, Range::default())?;
        let fields = known.iter().flat_map(|mapped| &mapped.sources).flat_map(Source::fields);
        Ok(Input {
            rows: Stream::new(table.to_string(), None, fields),
            scopes: None,
            scope_stream_columns: Vec::new(),
            sources: columns.iter().flat_map(|mapped| mapped.sources.first()).cloned().collect(),
            notations: vec![None; columns.len()],
            parent: None,
            deletes: false,
            path: self.source_label(table),
            in_record: if self.settings.rejected_unit.is_some() { InRecord::Always } else { InRecord::Never },
            has_own_records: false,
            has_given_positions: false,
            has_grouped_rows: false,
        })
    }

    /// The source's column of this name, in any letter case.
    pub(super) fn source_column(&self, table: &TableName, name: &str, span: Range<usize>) -> Result<Mapped> {
        let mut known = self.source_columns(table, span.clone())?;
        let found = column_index("the source", known.iter().map(|mapped| mapped.column.name()), name);
        found.map(|index| known.swap_remove(index)).map_err(|reason| self.file.error(span, reason))
    }

    /// All the source's columns under their own names, but for those that a table of ours cannot have.
    pub(super) fn all_source_columns(
        &self,
        table: &TableName,
        span: Range<usize>,
        is_users: bool,
    ) -> Result<Vec<Mapped>> {
        let mut columns = self.source_columns(table, span)?;
        for name in columns.iter_mut().map(|mapped| &mut mapped.column.stored.name).filter(|_| !is_users) {
            if name.starts_with('_') || is_reserved_column(&name.to_lowercase()) {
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

    fn source_columns(&self, table: &TableName, span: Range<usize>) -> Result<Vec<Mapped>> {
        let source = self.layout.source(&table.to_string());
        let source = source.ok_or_else(|| Error::internal(format_args!("the source of {table} is not known")))?;
        let label = self.source_label(table);
        let mapped = |SourceColumn { name, column_type, .. }: &SourceColumn| {
            let source = Source::Field(Field::of_source(name), format!("{label}.{name}"));
            Mapped::new(ColumnPlan::new(name, *column_type), vec![source], span.clone())
        };
        Ok(self.layout.sources[source].present_columns().map(mapped).collect())
    }
}
