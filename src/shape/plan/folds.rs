//! The default plan for a run with no database: where each value of an element goes in the row of its main table.

use std::collections::HashMap;

use super::CopyTable;
use crate::shape::layout::Layout;

pub struct FoldPlan {
    pub tables: Vec<FoldTable>,
    /// For each element type of the layout, the index of its table if it has one.
    pub by_element: Vec<Option<usize>>,
}

/// Columns are given by their index in the table's rows. The first column is `_id`.
pub struct FoldTable {
    pub name: String,
    pub width: usize,
    pub parent_id: Option<usize>,
    pub parent_table: Option<usize>,
    pub load_id: Option<usize>,
    pub position: Option<usize>,
    pub line: Option<usize>,
    pub member: Option<usize>,
    /// The table's element, followed by the elements that fold into it.
    pub folds: Vec<Fold>,
}

/// An element type at one place within a main table's element.
pub struct Fold {
    /// Each element type that folds into this one, with its index among the table's folds.
    pub children: Vec<(usize, usize)>,
    /// For each column of the element type, its index in the main table's rows.
    pub columns: Vec<Option<usize>>,
}

impl FoldPlan {
    pub fn new<'a>(layout: &Layout, tables: impl Iterator<Item = &'a CopyTable>) -> Self {
        let mut plan = Self { tables: Vec::new(), by_element: vec![None; layout.tables.len()] };
        for table in tables {
            plan.by_element[table.element] = Some(plan.tables.len());
            plan.tables.push(FoldTable::new(layout, table));
        }
        plan
    }
}

impl FoldTable {
    fn new(layout: &Layout, table: &CopyTable) -> Self {
        let indexes: HashMap<&str, usize> = table.spec.columns.iter().map(|(name, _)| name.as_str()).zip(0..).collect();
        let index_of = |name: &str| indexes.get(name).copied();
        let routes = layout.folded_tables(table.element);
        let fold = |route: &[usize], element: usize| {
            let is_child = |other: &[usize]| other.len() == route.len() + 1 && other.starts_with(route);
            let children = routes.iter().enumerate().filter(|(_, (other, _))| is_child(other));
            let mut columns = vec![None; layout.tables[element].columns.len()];
            for (name, folded) in table.columns.iter().filter(|(_, folded)| folded.route == route) {
                columns[folded.column] = index_of(name);
            }
            Fold { children: children.map(|(index, &(_, child))| (child, index)).collect(), columns }
        };
        Self {
            name: table.spec.name.to_string(),
            width: table.spec.columns.len(),
            parent_id: index_of("_parent_id"),
            parent_table: index_of("_parent_table"),
            load_id: index_of("_load_id"),
            position: index_of("_pos"),
            line: index_of("_line"),
            member: index_of("_member"),
            folds: routes.iter().map(|(route, element)| fold(route, *element)).collect(),
        }
    }
}
