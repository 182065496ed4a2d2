//! The rows and columns of a table that is filled from a SQL source, where a path is just a column's name.

use std::ops::Range;

use super::columns::Mapped;
use super::path::{Move, NameTest, Path};
use super::resolve::Resolver;
use super::written::{Element, Planner};
use super::{ColumnPlan, Field, Selector, Source, column_index};
use crate::error::Result;
use crate::shape::layout::is_reserved_column;

impl Planner<'_> {
    pub(super) fn source_elements(&mut self, title: &str) -> Vec<Element> {
        let name = NameTest { namespace: None, local: title.to_owned() };
        let path = Path { is_absolute: true, moves: vec![Move::Child(name.clone(), Vec::new())] };
        self.current_paths.push(vec![name.clone()]);
        let routes = Resolver { layout: self.layout }.routes(&path).into_iter().flatten();
        routes.map(|(route, place)| Element { route, place, names: vec![name.clone()] }).collect()
    }

    /// The source's column of this name, in any letter case.
    pub(super) fn source_column(&self, name: &str, span: Range<usize>, elements: &[Element]) -> Result<Mapped> {
        let mut known = self.source_columns(span.clone(), elements);
        let found = column_index("the source", known.iter().map(|mapped| mapped.column.name()), name);
        found.map(|index| known.swap_remove(index)).map_err(|reason| self.file.error(span, reason))
    }

    /// All the source's columns under their own names, but for those that a table of ours cannot have.
    pub(super) fn all_source_columns(&self, span: Range<usize>, elements: &[Element], is_users: bool) -> Vec<Mapped> {
        let mut columns = self.source_columns(span, elements);
        for name in columns.iter_mut().map(|mapped| &mut mapped.column.stored.name).filter(|_| !is_users) {
            if name.starts_with('_') || is_reserved_column(&name.to_lowercase()) {
                *name = format!("source_{}", name.trim_start_matches('_'));
            }
        }
        columns
    }

    fn source_columns(&self, span: Range<usize>, elements: &[Element]) -> Vec<Mapped> {
        let Some(table) = elements.first().map(|element| &self.layout.tables[element.route.table()]) else {
            return Vec::new();
        };
        let label = self.file.tables().get(&*table.element.local).and_then(|section| section.source_table.as_ref());
        let label = label.map_or(&*table.element.local, |name| name.get_ref());
        let mapped = |(index, name): (usize, &str)| {
            let selector = Selector { from: 0, steps: Vec::new(), guard: Vec::new(), field: Field::Column(index) };
            Mapped {
                column: ColumnPlan::new(name, table.columns[index].column_type),
                sources: vec![Source::Staged(selector, format!("{label}.{name}"))],
                span: span.clone(),
            }
        };
        table.source_columns().map(mapped).collect()
    }
}
