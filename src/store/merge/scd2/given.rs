//! Which values and children a partial row gives. It takes the others from the row before it in the vendor's time, so
//! a late delivery can change a version that a partial row has started.

use crate::shape::plan::{ColumnId, Plan, TableId};
use crate::store::ledger::observations::GivenNames;
use crate::store::merge::diff::WorkRowView;

#[derive(Clone)]
pub struct Given {
    columns: Vec<bool>,
    /// In the order of the table's child tables.
    child_tables: Vec<bool>,
}

impl Given {
    /// `None` if the row is complete.
    pub fn of_row(plan: &Plan, table: TableId, row: WorkRowView<'_>) -> Option<Self> {
        let absent = row.absent()?;
        Some(Self {
            columns: plan.tables[table].columns.keys().map(|id| absent.get(usize::from(id)) != Some(&1)).collect(),
            child_tables: plan.children(table).map(|child| row.kept() & plan.child_bit(child) == 0).collect(),
        })
    }

    pub fn from_names(plan: &Plan, table: TableId, GivenNames(columns, tables): &GivenNames) -> Self {
        let key = plan.tables[table].key();
        let mapped = plan.tables[table].columns.iter_enumerated();
        Self {
            columns: mapped
                .map(|(id, column)| key.contains(&id) || columns.iter().any(|name| name == column.name()))
                .collect(),
            child_tables: plan
                .children(table)
                .map(|child| tables.contains(&plan.tables[child].name.to_string()))
                .collect(),
        }
    }

    /// Leaves out the key, which every row gives.
    pub fn names(&self, plan: &Plan, table: TableId) -> GivenNames {
        let key = plan.tables[table].key();
        let columns =
            plan.tables[table].columns.iter_enumerated().filter(|(id, _)| self.has_column(*id) && !key.contains(id));
        let tables = plan.children(table).zip(&self.child_tables).filter(|(_, is_given)| **is_given);
        GivenNames(
            columns.map(|(_, column)| column.name().to_owned()).collect(),
            tables.map(|(child, _)| plan.tables[child].name.to_string()).collect(),
        )
    }

    pub fn has_column(&self, column: ColumnId) -> bool {
        self.columns[usize::from(column)]
    }

    pub fn has_child_table(&self, index: usize) -> bool {
        self.child_tables[index]
    }

    /// What two rows for one moment give together.
    pub fn union(&self, other: &Self) -> Self {
        let either = |left: &[bool], right: &[bool]| left.iter().zip(right).map(|(left, right)| left | right).collect();
        Self {
            columns: either(&self.columns, &other.columns),
            child_tables: either(&self.child_tables, &other.child_tables),
        }
    }
}
