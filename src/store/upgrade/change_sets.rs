//! The first release knew an element in a change set by two columns, `_src` and `_leaf`. Now `_src` holds its key.

use crate::error::Result;
use crate::shape::layout::{Layout, Part};
use crate::shape::plan::{Plan, Spot, TablePlan};
use crate::shape::table::{Table, TableName};
use crate::sql::db::Db;

/// Such a key is the id of a row times this. That of a simple child adds its `_leaf`.
const KEYS_PER_ID: i64 = 1 << 20;

/// Readies a merge that stopped between its chunks. `work_name` gives the work table of the plan's table with an index.
/// A row that is done has no `_leaf`, so this can be repeated.
pub fn rekey_change_sets(
    db: &mut Db,
    plan: &Plan,
    layout: &Layout,
    work_name: impl Fn(usize) -> TableName,
) -> Result<()> {
    let mut statements = Vec::new();
    for (index, table) in plan.tables.iter().enumerate().filter(|(_, table)| table.chunking.is_some()) {
        let name = work_name(index);
        let (work, states) = (db.table(&name)?, db.table(&name.with_suffix("_state"))?);
        if work.column("_leaf").is_none() {
            continue;
        }
        if let Some(parent) = table.parent() {
            // A simple child is a parent only to rows of the same element.
            let of_parent = leaves(&plan.tables[parent], layout);
            for (_, leaf) in leaves(table, layout).into_iter().filter(|own| of_parent.contains(own)) {
                let rekeyed = format!("_parent_src = _parent_src * {KEYS_PER_ID} + {leaf}, ");
                statements.push(rekey(&work, &rekeyed, &format!("_leaf = {leaf}")));
            }
            statements.push(rekey(&work, &format!("_parent_src = _parent_src * {KEYS_PER_ID}, "), "_leaf IS NOT NULL"));
        }
        statements.extend([&work, &states].map(|table| rekey(table, "", "_leaf IS NOT NULL")));
    }
    db.transaction(|db| db.execute_all(&statements.into_iter().flatten().collect::<Vec<String>>()))
}

/// The simple children that a table takes, each as its table in the layout and its `_leaf`.
fn leaves(table: &TablePlan, layout: &Layout) -> Vec<(usize, usize)> {
    let leaf = |spot: &Spot| {
        let Spot::Element(own) = spot else { return None };
        Some((own.table, 1 + layout.tables[own.table].column(Some(own.leaf.as_ref()?), &Part::Text)?))
    };
    table.inputs.iter().flat_map(|input| &input.rows.selection).flat_map(|own| &own.spots).filter_map(leaf).collect()
}

/// `further` are assignments, each followed by a comma.
fn rekey(table: &Table, further: &str, condition: &str) -> Option<String> {
    let name = table.parts.first()?.name.sql();
    Some(format!("UPDATE {name} SET {further}_src = _src * {KEYS_PER_ID} + _leaf, _leaf = NULL WHERE {condition}"))
}
