//! The inputs of a table whose elements each announce that a key is deleted.

use std::ops::Range;

use super::columns::{Mapped, Unfinished};
use super::origins::Origin;
use super::streams::Draft;
use super::written::Planner;
use super::{Input, Mode, Reading, Source, TablePlan, column_index};
use crate::error::Result;
use crate::shape::feed::{ColumnOptions, DeleteMissing, Deletes, TableSection};

impl<'a> Planner<'a> {
    /// `columns` are the table's.
    pub(super) fn add_deletes(
        &mut self,
        table: &mut TablePlan,
        section: &TableSection,
        deletes: &'a Deletes,
        columns: &[Mapped],
    ) -> Result<()> {
        let file = self.file;
        let wrong = |reason: String| file.error(deletes.from.span(), reason);
        if !matches!(table.mode, Mode::Upsert { .. }) || file.is_for_sync() {
            return Err(wrong("deletes goes with from and mode = \"upsert\"".to_owned()));
        }
        let origins = self.origins([(&deletes.from, None)].into_iter())?;
        let blank = |own: &Mapped| Mapped::new(own.column.clone(), vec![Source::Null; origins.len()], own.span.clone());
        let mut keys: Vec<Mapped> = columns.iter().map(blank).collect();
        for (name, spec) in &deletes.key {
            let names = table.key().iter().map(|&index| table.columns[index].name());
            let found = column_index("the key", names, name.get_ref()).map_err(|why| file.error(name.span(), why))?;
            let so_far = Unfinished { name: &table.name, columns };
            self.read_at_deletes(&mut keys[table.key()[found]], &spec.get_ref().0, name.span(), &origins, so_far)?;
        }
        for &index in table.key() {
            match (&keys[index].sources[0], columns[index].sources.as_slice()) {
                (Source::Null, [fixed @ (Source::Constant(_) | Source::Meta(_))]) => {
                    keys[index].sources.fill(fixed.clone())
                }
                (Source::Null, _) => {
                    return Err(wrong(format!("the key of deletes lacks {}", table.columns[index].name())));
                }
                _ => {}
            }
        }
        // A version that is part of the key has its source from there.
        let versions = table.version().iter().copied().filter(|index| !table.key().contains(index));
        let so_far = Unfinished { name: &table.name, columns };
        match (&deletes.version, versions.clone().next()) {
            (Some(spec), Some(first)) => {
                self.read_at_deletes(&mut keys[first], &spec.get_ref().0, spec.span(), &origins, so_far)?;
            }
            (Some(spec), None) => return Err(file.error(spec.span(), "deletes.version goes with version")),
            (None, _) => {
                for index in versions {
                    self.inherit_version(&mut keys[index], &columns[index], section, &origins, so_far);
                }
            }
        }
        let title = format!("deletes of {}", table.name);
        let draft = Draft { title: &title, columns: &keys, spare_columns: &[], parent: None, requirements: &[] };
        table
            .inputs
            .extend(self.element_inputs(&draft, &origins).into_iter().map(|own| Input { deletes: true, ..own }));
        table.announced_deletes = Some(if deletes.soft { DeleteMissing::Soft } else { DeleteMissing::Hard });
        Ok(())
    }

    /// Gives a column its sources at the deleting elements.
    fn read_at_deletes(
        &mut self,
        column: &mut Mapped,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[Origin<'_>],
        so_far: Unfinished<'_>,
    ) -> Result<()> {
        let mut mapped = self.mapped(column.column.name(), options, span, origins, so_far)?;
        if let Some((_, notation)) = &mapped.column.cast {
            column.notations = (0..origins.len()).map(|index| (index, notation.clone())).collect();
        }
        mapped.adopt(&column.column.stored);
        column.sources = mapped.sources;
        Ok(())
    }

    /// Reads a version at the deleting elements as `of_rows` reads it at the rows. The user has not asked for that, so
    /// it is no mistake if those elements cannot have one.
    fn inherit_version(
        &mut self,
        column: &mut Mapped,
        of_rows: &Mapped,
        section: &TableSection,
        origins: &[Origin<'_>],
        so_far: Unfinished<'_>,
    ) {
        let name = of_rows.column.name();
        match section.listed_columns().find(|(listed, _)| listed.get_ref().eq_ignore_ascii_case(name)) {
            Some((_, spec)) if spec.get_ref().0.lookup.is_some() || spec.get_ref().0.reference.is_some() => {}
            Some((_, spec)) => {
                let warnings = self.unmatched.len();
                if self.read_at_deletes(column, &spec.get_ref().0, spec.span(), origins, so_far).is_err() {
                    column.sources.fill(Source::Null);
                }
                self.unmatched.truncate(warnings);
            }
            None => {
                if let Some(Source::Field(field, path)) = of_rows.sources.iter().find(|source| source.path().is_some())
                {
                    column.sources.fill(Source::Field(field.clone().with_reading(Reading::AsSent), path.clone()));
                }
            }
        }
        for source in &mut column.sources {
            if let Source::Field(field, _) = source {
                *field = field.clone().optional();
            }
        }
    }
}
