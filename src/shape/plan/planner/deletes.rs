//! Plans a table's `deletes`: the inputs whose elements each announce that a key is deleted.

use std::ops::Range;

use super::Planner;
use super::draft::{ColumnDraft, FromPath, PartialTable, TableDraft};
use crate::error::Result;
use crate::shape::feed::{ColumnOptions, DeleteMissing, Deletes, TableSection};
use crate::shape::plan::{ColumnSource, FieldReading, Input, PerColumn, TablePlan, column_index};

impl<'a> Planner<'a> {
    /// `row_columns` are the table's columns, with their sources in the inputs of rows.
    pub(super) fn add_deletes(
        &mut self,
        table: &mut TablePlan,
        section: &TableSection,
        deletes: &'a Deletes,
        row_columns: &PerColumn<ColumnDraft>,
    ) -> Result<()> {
        let file = self.file;
        let error = |reason: String| file.error(deletes.from.span(), reason);
        if !table.is_keyed() || file.is_for_sync() {
            return Err(error("deletes goes with from and mode = \"upsert\" or \"scd2\"".to_owned()));
        }
        let origins = self.origins([(&deletes.from, None)].into_iter())?;
        let partial = PartialTable { name: &table.name, columns: &row_columns.raw };
        let null = |draft: &ColumnDraft| ColumnDraft::null(draft.column.clone(), origins.len(), draft.span.clone());
        let mut columns: PerColumn<ColumnDraft> = row_columns.iter().map(null).collect();
        for (name, spec) in &deletes.key {
            let names = table.key().iter().map(|&id| table.columns[id].name());
            let found = column_index("the key", names, name.get_ref()).map_err(|why| file.error(name.span(), why))?;
            self.bind_to_deletes(&mut columns[table.key()[found]], &spec.get_ref().0, name.span(), &origins, partial)?;
        }
        for &id in table.key() {
            if matches!(columns[id].sources[0], ColumnSource::Null) {
                let [fixed @ (ColumnSource::Constant(_) | ColumnSource::Meta(_))] = row_columns[id].sources.as_slice()
                else {
                    return Err(error(format!(
                        "the key of deletes lacks {}; to delete several rows at once, such as an order's lines, \
                         give them a parent table and put deletes there",
                        table.columns[id].name()
                    )));
                };
                columns[id].sources.fill(fixed.clone());
            }
        }
        // A version column that is part of the key has its source already.
        let mut versions = table.ordering_columns().iter().copied().filter(|id| !table.key().contains(id));
        if let Some(spec) = &deletes.version {
            let first = versions.next().ok_or_else(|| file.error(spec.span(), "deletes.version goes with version"))?;
            self.bind_to_deletes(&mut columns[first], &spec.get_ref().0, spec.span(), &origins, partial)?;
        } else {
            for id in versions {
                self.inherit_version(&mut columns[id], &row_columns[id], section, &origins, partial);
            }
        }
        let title = format!("deletes of {}", table.name);
        let draft = TableDraft { title, columns: &columns, spare_columns: &[], parent: None, requirements: &[] };
        let inputs = self.element_inputs(&draft, &origins);
        table.inputs.extend(inputs.into_iter().map(|input| Input { is_delete: true, ..input }));
        table.announced_deletes = Some(if deletes.soft { DeleteMissing::Soft } else { DeleteMissing::Hard });
        Ok(())
    }

    /// Sets a column's sources in the inputs of deletes.
    fn bind_to_deletes(
        &mut self,
        draft: &mut ColumnDraft,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[FromPath<'_>],
        partial: PartialTable<'_>,
    ) -> Result<()> {
        let mut bound = self.column(draft.column.name(), options, span, origins, partial)?;
        if let Some((_, notation)) = &bound.column.cast {
            draft.notations.fill(Some(notation.clone()));
        }
        bound.adopt(&draft.column.stored);
        draft.sources = bound.sources;
        Ok(())
    }

    /// Reads a version from the delete elements in the way that `row_column` reads it from the rows. The user has not
    /// asked for this, so it is no error if those elements cannot have a version.
    fn inherit_version(
        &mut self,
        draft: &mut ColumnDraft,
        row_column: &ColumnDraft,
        section: &TableSection,
        origins: &[FromPath<'_>],
        partial: PartialTable<'_>,
    ) {
        let name = row_column.column.name();
        match section.listed_columns().find(|(listed, _)| listed.get_ref().eq_ignore_ascii_case(name)) {
            Some((_, spec)) if spec.get_ref().0.lookup.is_some() || spec.get_ref().0.reference.is_some() => {}
            Some((_, spec)) => {
                let warnings = self.plan.unmatched_paths.len();
                if self.bind_to_deletes(draft, &spec.get_ref().0, spec.span(), origins, partial).is_err() {
                    draft.sources.fill(ColumnSource::Null);
                }
                self.plan.unmatched_paths.truncate(warnings);
            }
            None => {
                let first_with_path = row_column.sources.iter().find(|source| source.path().is_some());
                if let Some(ColumnSource::Field(field, path)) = first_with_path {
                    draft
                        .sources
                        .fill(ColumnSource::Field(field.clone().with_reading(FieldReading::AsSent), path.clone()));
                }
            }
        }
        for source in &mut draft.sources {
            if let ColumnSource::Field(field, _) = source {
                *field = field.clone().optional();
            }
        }
    }
}
