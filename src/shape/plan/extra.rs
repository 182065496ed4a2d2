//! The elements whose `_extra` a plan carries into a main table.

use super::{Plan, Reading, Source};
use crate::shape::layout::Layout;
use crate::shape::xpath::{Pattern, Reach, Use};

#[derive(Debug, Default, Clone)]
pub struct ExtraColumns {
    layout: Layout,
    patterns: Vec<Pattern>,
}

impl ExtraColumns {
    pub fn of(plan: &Plan, layout: Layout) -> Self {
        let mut patterns = Vec::new();
        for input in plan.tables.iter().flat_map(|table| &table.inputs) {
            let Some(selection) = &input.rows.selection else { continue };
            for selector in input.sources.iter().flat_map(Source::selectors).filter(|own| own.reading == Reading::Extra)
            {
                patterns.extend(
                    Reach::default()
                        .add(&selector.expression, &selection.patterns, Use::Presence)
                        .into_iter()
                        .flatten(),
                );
            }
        }
        Self { layout, patterns }
    }

    /// Whether undeclared content at a path reaches a main table. It is staged with the nearest element that has a row.
    pub fn keep(&self, path: &str) -> bool {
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
        let holder = Pattern::of_path(&self.layout.path(&chain));
        self.patterns.iter().any(|pattern| pattern.overlaps(&holder))
    }
}
