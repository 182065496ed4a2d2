//! Finds the shapes that get rows or columns. Within running text, these are only the elements that have a table.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::shapes::{ElementShape, ShapeKey};
use super::{InferenceRules, RowsInProse, Shapes};
use crate::read::model::Name;

/// How a shape is reached from a root.
pub(super) struct ShapeReach<'a> {
    /// The name of the first parent, or `None` for a root.
    pub parent: Option<&'a Name>,
    /// The element repeats, or gets rows since it stands within text.
    pub repeats: bool,
}

/// Shapes are given by their indexes.
#[derive(Default)]
pub(super) struct Reachable<'a> {
    /// Ordered from the roots down.
    pub shapes: IndexMap<usize, ShapeReach<'a>>,
    /// For each shape of prose, the shapes that get rows within it.
    pub rows_in_prose: HashMap<usize, Vec<usize>>,
}

impl Shapes {
    pub(super) fn reachable(&self, rules: &InferenceRules) -> Reachable<'_> {
        let mut with_tables: HashSet<&Name> = HashSet::new();
        // The children of a row within prose may have tables too.
        loop {
            let gets_rows = |name: &Name| match &rules.rows_in_prose {
                RowsInProse::Never => false,
                RowsInProse::WithTables => with_tables.contains(name),
                RowsInProse::Named(names) => names.contains(&name.local),
            };
            let reachable = self.walk(rules, &gets_rows);
            let known = with_tables.len();
            for (&index, reach) in &reachable.shapes {
                let has_table = |(_, shape): &(_, &ElementShape)| reach.repeats || (!rules.folds && shape.is_complex());
                with_tables.extend(self.shapes.get_index(index).filter(has_table).map(|(key, _)| &key.name));
            }
            if with_tables.len() == known || rules.rows_in_prose != RowsInProse::WithTables {
                return reachable;
            }
        }
    }

    fn walk(&self, rules: &InferenceRules, gets_rows: &dyn Fn(&Name) -> bool) -> Reachable<'_> {
        let mut reachable = Reachable::default();
        let roots = self.roots.iter().filter_map(|root| self.root_index(root));
        reachable.shapes.extend(roots.map(|root| (root, ShapeReach { parent: None, repeats: false })));
        let mut next = 0;
        while let Some((&index, _)) = reachable.shapes.get_index(next)
            && let Some((key, shape)) = self.shapes.get_index(index)
        {
            next += 1;
            let child = |(name, &repeats): (&Name, &bool)| {
                let is_within_text = shape.seen.has_mixed && !self.is_from_release_2 && gets_rows(name);
                Some((self.shapes.get_index_of(&ShapeKey::child(&key.name, name, rules))?, repeats || is_within_text))
            };
            let rows = self.rows_within(shape, rules, gets_rows);
            for (child, repeats) in shape.children.iter().filter_map(child).chain(rows.iter().map(|&row| (row, true))) {
                let first_reach = ShapeReach { parent: Some(&key.name), repeats };
                reachable.shapes.entry(child).or_insert(first_reach).repeats |= repeats;
            }
            if !shape.markup.is_empty() {
                reachable.rows_in_prose.insert(index, rows);
            }
        }
        reachable
    }

    pub(super) fn root_index(&self, root: &Name) -> Option<usize> {
        self.shapes.get_index_of(&ShapeKey { name: root.clone(), parent: None })
    }

    /// The outermost elements within prose that get rows, at any depth of other markup.
    fn rows_within(
        &self,
        prose: &ElementShape,
        rules: &InferenceRules,
        gets_rows: &dyn Fn(&Name) -> bool,
    ) -> Vec<usize> {
        let mut names: IndexSet<&Name> = prose.markup.iter().collect();
        let mut rows = Vec::new();
        let mut next = 0;
        while let Some(&name) = names.get_index(next) {
            next += 1;
            match self.shapes.get_full(&ShapeKey::in_prose(name, rules)) {
                Some((index, ..)) if gets_rows(name) => rows.push(index),
                Some((_, _, shape)) => names.extend(shape.markup.iter().chain(shape.children.keys())),
                None => {}
            }
        }
        rows
    }
}
