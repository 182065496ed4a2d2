//! The elements whose `_extra` a plan carries into a main table.

use super::{ColumnSource, FieldReading, Plan};
use crate::shape::layout::Layout;
use crate::shape::xpath::{PathPattern, Reach, ResultUse};

#[derive(Debug, Default, Clone)]
pub struct ExtraColumns {
    layout: Layout,
    patterns: Vec<PathPattern>,
}

impl ExtraColumns {
    pub fn of(plan: &Plan, layout: Layout) -> Self {
        let mut patterns = Vec::new();
        for input in plan.tables.iter().flat_map(|table| &table.inputs) {
            let Some(selection) = &input.rows.selection else { continue };
            for selector in input.sources.iter().flat_map(ColumnSource::selectors) {
                if selector.reading == FieldReading::Extra {
                    let selected = Reach::default().add(&selector.expression, &selection.patterns, ResultUse::Presence);
                    patterns.extend(selected.into_iter().flatten());
                }
            }
        }
        Self { layout, patterns }
    }

    /// Whether undeclared content at a path reaches a main table. Such content is staged with the nearest
    /// element that has a row.
    pub fn keeps(&self, path: &str) -> bool {
        let mut chain: Vec<usize> = Vec::new();
        for step in path.split('/').skip(1) {
            let candidates = match chain.last() {
                Some(&parent) => self.layout.tables[parent].children.iter().map(|edge| edge.table).collect(),
                None => self.layout.roots.clone(),
            };
            match candidates.into_iter().find(|&table| &*self.layout.tables[table].element.local == step) {
                Some(table) => chain.push(table),
                None => break,
            }
        }
        let holder = PathPattern::of_path(&self.layout.path(&chain));
        self.patterns.iter().any(|pattern| pattern.overlaps(&holder))
    }
}
