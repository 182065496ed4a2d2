//! The inputs of a table whose elements each announce that a key is deleted.

use super::columns::{Mapped, Unfinished};
use super::streams::Draft;
use super::written::Planner;
use super::{Input, Mode, Source, TablePlan, column_index};
use crate::error::Result;
use crate::shape::feed::{DeleteMissing, Deletes};

impl<'a> Planner<'a> {
    /// `columns` are the table's.
    pub(super) fn add_deletes(
        &mut self,
        table: &mut TablePlan,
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
            let (key, so_far) = (&mut keys[table.key()[found]], Unfinished { name: &table.name, columns });
            let mut own = self.mapped(name.get_ref(), &spec.get_ref().0, name.span(), &origins, so_far)?;
            if let Some((_, notation)) = &own.column.cast {
                key.notations = (0..origins.len()).map(|index| (index, notation.clone())).collect();
            }
            own.adopt(&key.column.stored);
            key.sources = own.sources;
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
        let title = format!("deletes of {}", table.name);
        let draft = Draft { title: &title, columns: &keys, spare_columns: &[], parent: None, requirements: &[] };
        table
            .inputs
            .extend(self.element_inputs(&draft, &origins).into_iter().map(|own| Input { deletes: true, ..own }));
        table.announced_deletes = Some(if deletes.soft { DeleteMissing::Soft } else { DeleteMissing::Hard });
        Ok(())
    }
}
